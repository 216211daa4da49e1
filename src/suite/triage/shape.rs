//! The few words that say what a reduced program is about.

use super::failure::SameFailure;
use crate::case::Case;
use crate::language::ir::generator::{substitute_operation, substitutes};
use crate::reduce::Judge;
use shadewright_recompiler::ir::{
    AccessForm, Form, Function, Op, Program, Role, Stage, Terminator, Traits, Value, VariableKind,
};
use std::collections::BTreeSet;

/// How many other operations are tried in the place of one.
const SIBLINGS: usize = 6;
/// A reduced program with more operations than this is about how they combine, not about any of them.
const MAX_OPERATIONS: usize = 3;

#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    /// Those that the failure needs: it goes when most others take their place.
    pub operations: BTreeSet<Op>,
    /// Their names, or without any the most telling of the program's other traits.
    pub words: BTreeSet<&'static str>,
}

impl Shape {
    /// Of a reduced case in the IR.
    pub fn of(case: &Case, judge: &mut SameFailure<'_>) -> Self {
        let [plumbing, others] = [true, false].map(|wanted| {
            let of_kind = instructions(case).filter(|&(_, func, value)| is_plumbing(func, value) == wanted);
            of_kind.map(|(_, func, value)| func.op(value)).collect::<BTreeSet<_>>()
        });
        let mut operations: BTreeSet<_> = others.iter().copied().filter(|&op| is_needed(judge, case, op)).collect();
        if operations.len() > MAX_OPERATIONS {
            operations.clear();
        }
        let tiers = [
            operations.iter().map(|op| op.name()).collect(),
            control_flow(case).into_iter().collect(),
            others.iter().filter_map(|&op| family(op)).collect(),
            variables(case).collect(),
            plumbing.iter().filter(|op| !matches!(op, Op::Load | Op::Store)).map(|op| op.name()).collect(),
        ];
        Self { operations, words: tiers.into_iter().find(|words: &BTreeSet<_>| !words.is_empty()).unwrap_or_default() }
    }
}

pub(super) fn instructions(case: &Case) -> impl Iterator<Item = (&Program, &Function, Value)> {
    let functions = case
        .source
        .programs()
        .iter()
        .flat_map(|program| program.functions.items().iter().map(move |func| (program, func)));
    functions.flat_map(|(program, func)| func.instructions().map(move |value| (program, func, value)))
}

/// What any program needs to get a value in or out.
fn is_plumbing(func: &Function, value: Value) -> bool {
    let args = func.args(value);
    match func.op(value) {
        Op::Load | Op::Store | Op::Bitcast | Op::Construct | Op::Extract | Op::EmitVertex => true,
        Op::Select => args[1..].iter().all(|&arg| func.is_constant(arg)),
        Op::INe => func.op(args[0]) == Op::Load && func.lane_bits(args[1]) == Some([0; 4]),
        _ => false,
    }
}

/// The case with another operation in the place of each `op`: the `nth` that fits, or the last.
pub(super) fn with_substitute(case: &Case, op: Op, nth: usize) -> Case {
    let mut changed = case.clone();
    for Program { stage, functions, .. } in changed.source.programs_mut() {
        for func in functions.items_mut() {
            for value in func.instructions().filter(|&value| func.op(value) == op).collect::<Vec<_>>() {
                if let Some(&other) = siblings(func, value, *stage).iter().take(nth + 1).next_back() {
                    substitute_operation(func, value, other);
                }
            }
        }
    }
    changed
}

/// Those that need no guard, which would bring in further operations.
fn siblings(func: &Function, value: Value, stage: Stage) -> Vec<Op> {
    let is_guarded = |op: &Op| op.is(Traits::PARTIAL) && matches!(op.row().form, Form::Plain(_));
    substitutes(func, value, stage).filter(|op| !is_guarded(op)).collect()
}

fn is_needed(judge: &mut SameFailure<'_>, case: &Case, op: Op) -> bool {
    let counts = instructions(case).filter(|&(_, func, value)| func.op(value) == op);
    let count = counts.map(|(program, func, value)| siblings(func, value, program.stage).len()).max().unwrap_or(0);
    let tried = count.min(SIBLINGS);
    let mut fails = |nth: &usize| judge.judge(&with_substitute(case, op, nth * count / tried)).is_some();
    let enough = tried.div_ceil(3).max(tried.min(2)).max(1);
    (0..tried).filter(&mut fails).take(enough).count() < enough
}

fn control_flow(case: &Case) -> Option<&'static str> {
    let functions = case.source.programs().iter().flat_map(|program| program.functions.items());
    let kinds = functions.flat_map(|func| func.blocks.iter()).filter_map(|(block, data)| match &data.terminator {
        terminator if terminator.edges().iter().any(|edge| edge.target <= block) => Some((3, "loop")),
        Terminator::Discard => Some((2, "discard")),
        Terminator::Terminate => Some((2, "terminate")),
        Terminator::Switch { .. } => Some((1, "switch")),
        Terminator::Branch { .. } => Some((0, "branch")),
        _ => None,
    });
    kinds.max().map(|(_, name)| name)
}

fn family(op: Op) -> Option<&'static str> {
    match op.row().form {
        Form::Access(AccessForm::Atomic(_) | AccessForm::CompareExchange) => Some("atomic"),
        Form::Image(_) => Some("image"),
        _ if op.is(Traits::CONVERGENT) => Some("convergent"),
        Form::Plain(_) => Some("arithmetic"),
        _ => None,
    }
}

fn variables(case: &Case) -> impl Iterator<Item = &'static str> {
    case.source.programs().iter().flat_map(|program| program.variables.items()).filter_map(|variable| {
        match (&variable.kind, variable.kind.attribute().map(|attribute| attribute.role)) {
            (_, Some(Role::BuiltIn(builtin))) => Some(builtin.name()),
            (VariableKind::Input(_), _) => Some("input"),
            (VariableKind::Output(_), _) => Some("output"),
            (VariableKind::Local(_), _) => Some("local"),
            (VariableKind::Workgroup(_), _) => Some("workgroup"),
            (VariableKind::Uniform(_), _) => Some("uniform"),
            (VariableKind::PushConstants { .. }, _) => Some("push_constants"),
            (VariableKind::Storage(_) | VariableKind::Image(_) | VariableKind::Sampler(_), _) => None,
        }
    })
}
