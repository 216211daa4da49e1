//! More sets of inputs for the comparison of two modules, to reach the code behind branches and specialisation constants.

use super::searched;
use super::tries::{Effort, Round};
use crate::machine::{ConstantInput, Inputs, Words};
use crate::module::{Operands, Parsed, View};
use spirv::{Decoration, Op};
use std::collections::{BTreeMap, BTreeSet};

/// No further set of inputs is tried once the reference has taken so many steps, over all its lanes and runs.
pub const MAX_WORK: u64 = 1 << 22;
/// Those that give the constants other values than their defaults.
const VARIED_ROUNDS: u32 = 3;
const USUAL_WIDTH: u32 = 64;
/// More than the seeds that the sets of one round take.
const SEEDS_PER_ROUND: u32 = 64;

/// They have all that is `given`, and the modules are defined on them. Each round is only made up when it is reached,
/// and those with varied constants share the means of one search.
pub fn further_sets<'a>(
    ours: &'a [Parsed],
    theirs: &[Parsed],
    given: Inputs,
) -> impl Iterator<Item = Inputs> + use<'a> {
    // A constant that only the reference has may have been frozen at its default.
    let (mut open, of_candidate) = (constants(ours), constants(theirs));
    open.retain(|key, _| of_candidate.contains_key(key) && given.constants.iter().all(|it| it.id != key.0));
    let mut rounds: Vec<(Round, Vec<ConstantInput>)> = Vec::new();
    if !open.is_empty() || ours.iter().any(makes_choices) {
        for round in 1..=VARIED_ROUNDS {
            rounds.push((Round::Further, open.keys().map(|&key| varied(key, round)).collect()));
        }
        // In the last round the defaults meet further inputs, if they make sense.
        let likely = likely_constants(ours, &open);
        rounds.push((if likely.is_empty() { Round::Further } else { Round::Likely }, likely));
    }
    let (mut effort, mut last_constants) = (Effort::of(Round::Further), None);
    rounds.into_iter().zip(1u32..).flat_map(move |((round, constants), number)| {
        if effort.was_in_vain && last_constants.as_ref() == Some(&constants) {
            return Vec::new();
        }
        if round == Round::Likely {
            effort = Effort::of(round);
        }
        last_constants = Some(constants.clone());
        let mut given = given.clone();
        given.seed = given.seed.wrapping_add(number * SEEDS_PER_ROUND);
        given.constants.extend(constants);
        searched(ours, &given, &mut effort).map(|(defined, _)| defined).unwrap_or_default()
    })
}

/// GLSL declares a workgroup's width apart from any constant with the same id, and with a default of 1. Such a shader
/// may only make sense once the id is given. It gets the greatest of its defaults, or else a usual width.
fn likely_constants(modules: &[Parsed], open: &Constants) -> Vec<ConstantInput> {
    let width = modules.iter().find_map(id_of_width);
    let mut likely = Vec::new();
    for (&(id, _), defaults) in open.iter().filter(|((_, kind), _)| *kind == Kind::Integer) {
        let value = match defaults.last() {
            Some(&greatest) if defaults.len() > 1 => greatest,
            Some(1) if width == Some(id) => USUAL_WIDTH,
            _ => continue,
        };
        likely.push(ConstantInput { id, words: Words(vec![value]) });
    }
    likely
}

/// The `SpecId` of a workgroup's width.
fn id_of_width(module: &Parsed) -> Option<u32> {
    let view = View::new(module.module());
    let [width, ..] = view.workgroup_size_ids(&view.module.execution_modes.iter().collect::<Vec<_>>())?;
    view.number((width, None), Decoration::SpecId)
}

fn varied((id, kind): (u32, Kind), round: u32) -> ConstantInput {
    // 0 is no length for an array or a workgroup.
    let small = 1 + (id % 3 + round) % 3;
    let value = match kind {
        Kind::Bool => [0, 1, id % 2][round as usize % 3],
        Kind::Integer => small,
        Kind::Float => (0.75 * small as f32).to_bits(),
    };
    ConstantInput { id, words: Words(vec![value]) }
}

/// The defaults of the specialisation constants that can be varied, by their `SpecId`.
type Constants = BTreeMap<(u32, Kind), BTreeSet<u32>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Bool,
    Integer,
    /// Of 32 bits.
    Float,
}

fn constants(modules: &[Parsed]) -> Constants {
    let mut all = Constants::new();
    for view in modules.iter().map(|module| View::new(module.module())) {
        for (constant, _) in view.decorated(Decoration::SpecId) {
            let kind = view.definition(view.type_of(constant)).and_then(|ty| match ty.op() {
                Op::TypeBool => Some(Kind::Bool),
                Op::TypeInt => Some(Kind::Integer),
                Op::TypeFloat if ty.literal(0) == Some(32) => Some(Kind::Float),
                _ => None,
            });
            if let Some(key) = view.number((constant, None), Decoration::SpecId).zip(kind) {
                all.entry(key).or_default().extend(view.definition(constant).and_then(|inst| inst.literal(0)));
            }
        }
    }
    all
}

fn makes_choices(module: &Parsed) -> bool {
    let chooses = |op| matches!(op, Op::BranchConditional | Op::Switch | Op::Select);
    module.module().all_inst_iter().any(|inst| chooses(inst.op()))
}
