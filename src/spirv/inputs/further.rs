//! More sets of inputs for the comparison of two modules, to reach the code behind branches and specialisation constants.

use super::made_up;
use crate::machine::{ConstantInput, Inputs, Words};
use crate::module::{Operands, Parsed, View};
use spirv::{Decoration, Op};
use std::collections::BTreeSet;

/// No further set of inputs is tried once the reference has taken so many steps, over all its lanes and runs.
pub const MAX_WORK: u64 = 1 << 22;
const ROUNDS: u32 = 4;
/// More than the seeds that the sets of one round take.
const SEEDS_PER_ROUND: u32 = 64;

/// They have all that is `given`. Each round is only made up when it is reached.
pub fn further_sets<'a>(
    ours: &'a [Parsed],
    theirs: &[Parsed],
    given: Inputs,
) -> impl Iterator<Item = Inputs> + use<'a> {
    // A constant that only the reference has may have been frozen at its default.
    let mut open = &constants(ours) & &constants(theirs);
    open.retain(|&(id, _)| given.constants.iter().all(|constant| constant.id != id));
    let rounds = if open.is_empty() && !ours.iter().any(makes_choices) { 0 } else { ROUNDS };
    (1..=rounds).flat_map(move |round| {
        // In the last round the defaults meet further inputs.
        let varied = open.iter().filter(|_| round < ROUNDS).map(|&(id, kind)| {
            // 0 is no length for an array or a workgroup.
            let small = 1 + (id % 3 + round) % 3;
            let value = match kind {
                Kind::Bool => [0, 1, id % 2][round as usize % 3],
                Kind::Integer => small,
                Kind::Float => (0.75 * small as f32).to_bits(),
            };
            ConstantInput { id, words: Words(vec![value]) }
        });
        let mut given = given.clone();
        given.seed = given.seed.wrapping_add(round * SEEDS_PER_ROUND);
        given.constants.extend(varied);
        made_up(ours, &given).unwrap_or_default()
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Bool,
    Integer,
    /// Of 32 bits.
    Float,
}

/// The specialisation constants that can be varied, by their `SpecId`.
fn constants(modules: &[Parsed]) -> BTreeSet<(u32, Kind)> {
    let mut all = BTreeSet::new();
    for view in modules.iter().map(|module| View::new(module.module())) {
        for (constant, _) in view.decorated(Decoration::SpecId) {
            let kind = view.definition(view.type_of(constant)).and_then(|ty| match ty.op() {
                Op::TypeBool => Some(Kind::Bool),
                Op::TypeInt => Some(Kind::Integer),
                Op::TypeFloat if ty.literal(0) == Some(32) => Some(Kind::Float),
                _ => None,
            });
            all.extend(view.number((constant, None), Decoration::SpecId).zip(kind));
        }
    }
    all
}

fn makes_choices(module: &Parsed) -> bool {
    let chooses = |op| matches!(op, Op::BranchConditional | Op::Switch | Op::Select);
    module.module().all_inst_iter().any(|inst| chooses(inst.op()))
}
