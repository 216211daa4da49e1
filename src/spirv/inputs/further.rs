//! More sets of inputs for the comparison of two modules, to reach the code behind branches and specialisation constants.

use super::made_up;
use crate::machine::{ConstantInput, Inputs, Words};
use crate::module::{Operands, Parsed, View};
use spirv::{Decoration, Op};
use std::collections::BTreeSet;

const ROUNDS: u32 = 4;
/// More than the seeds that the sets of one round take.
const SEEDS_PER_ROUND: u32 = 64;

/// They have the entry points and the constants of `first`. Each round is only made up when it is reached.
pub fn further_sets<'a>(
    ours: &'a [Parsed],
    theirs: &[Parsed],
    first: &'a Inputs,
) -> impl Iterator<Item = Inputs> + use<'a> {
    // A constant that only the reference has may have been frozen at its default.
    let mut open = &integer_constants(ours) & &integer_constants(theirs);
    open.retain(|&(id, _)| first.constants.iter().all(|given| given.id != id));
    let rounds = if open.is_empty() && !ours.iter().any(makes_choices) { 0 } else { ROUNDS };
    (1..=rounds).flat_map(move |round| {
        // 0 is no length for an array or a workgroup. In the last round the defaults meet further inputs.
        let varied = open.iter().filter(|_| round < ROUNDS).map(|&(id, is_bool)| {
            let value = if is_bool { [0, 1, id % 2][round as usize % 3] } else { 1 + (id % 3 + round) % 3 };
            ConstantInput { id, words: Words(vec![value]) }
        });
        let given = Inputs {
            seed: first.seed.wrapping_add(round * SEEDS_PER_ROUND),
            entry_points: first.entry_points.clone(),
            constants: first.constants.iter().cloned().chain(varied).collect(),
            ..Inputs::default()
        };
        made_up(ours, &given).unwrap_or_default()
    })
}

/// The `SpecId` of each integer or Boolean constant, and whether it is a Boolean.
fn integer_constants(modules: &[Parsed]) -> BTreeSet<(u32, bool)> {
    let mut all = BTreeSet::new();
    for view in modules.iter().map(|module| View::new(module.module())) {
        for (constant, _) in view.decorated(Decoration::SpecId) {
            let ty = view.definition(view.type_of(constant)).map(Operands::op);
            if let (Some(id), Some(Op::TypeInt | Op::TypeBool)) =
                (view.number((constant, None), Decoration::SpecId), ty)
            {
                all.insert((id, ty == Some(Op::TypeBool)));
            }
        }
    }
    all
}

fn makes_choices(module: &Parsed) -> bool {
    module.module().all_inst_iter().any(|inst| matches!(inst.op(), Op::BranchConditional | Op::Switch | Op::Select))
}
