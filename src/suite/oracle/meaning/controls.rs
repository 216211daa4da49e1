//! A loop or a selection that stays keeps its control.

use super::side::Side;
use super::{Breaches, Pair, Rule};
use rspirv::dr::{Instruction, Operand};
use rustc_hash::FxHashMap;
use shadewright_spirv::module::{Operands, code_of};
use spirv::{LoopControl, Op, SelectionControl, StorageClass, Word};

/// A copy of no more vectors than this is never worth a loop.
const SMALL_AGGREGATE: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Control {
    Unroll,
    DontUnroll,
    Flatten,
    DontFlatten,
}

impl Control {
    const ALL: [Self; 4] = [Self::Unroll, Self::DontUnroll, Self::Flatten, Self::DontFlatten];

    fn is_on(self, merge: &Instruction) -> bool {
        merge.operands.iter().any(|operand| match (self, operand) {
            (Self::Unroll, Operand::LoopControl(mask)) => mask.contains(LoopControl::UNROLL),
            (Self::DontUnroll, Operand::LoopControl(mask)) => mask.contains(LoopControl::DONT_UNROLL),
            (Self::Flatten, Operand::SelectionControl(mask)) => mask.contains(SelectionControl::FLATTEN),
            (Self::DontFlatten, Operand::SelectionControl(mask)) => mask.contains(SelectionControl::DONT_FLATTEN),
            _ => false,
        })
    }

    fn rule(self) -> Rule {
        if matches!(self, Self::Unroll | Self::DontUnroll) { Rule::LoopControl } else { Rule::SelectionControl }
    }
}

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    let Pair { source, output, sure, .. } = pair;
    let may_gain_loops = pair.is_lowered || moves_large_aggregates(source);
    // An output may be kept in a value until the end, and then a choice of values does for the construct.
    let is_lasting_store =
        |inst: &Instruction| sure.lasts(inst) && source.view.class_of(inst.id(0)) != Some(StorageClass::Output);
    for control in Control::ALL {
        let has_it = |side: &Side<'_>| side.code.iter().any(|inst| control.is_on(inst));
        let (is_of_loops, rule) = (control.rule() == Rule::LoopControl, control.rule());
        match (has_it(source), has_it(output)) {
            (false, true) if !(is_of_loops && may_gain_loops) => {
                breaches.add(rule, format!("the output has {control:?}, which the source has not"));
            }
            (true, false) => {
                let mut marked = sure.constructs.iter().filter(|construct| control.is_on(construct.merge));
                let guards_store = marked.any(|construct| construct.guarded.iter().any(|&inst| is_lasting_store(inst)));
                let has_spare_loop = is_of_loops
                    && !may_gain_loops
                    && output.with_op(Op::LoopMerge).count() as u64 > inlined_loops_without(source, control);
                if guards_store || has_spare_loop {
                    breaches.add(rule, format!("a construct with {control:?} has stayed, but its control has not"));
                }
            }
            _ => {}
        }
    }
}

/// How many loops without the control there would be if every call were inlined. One that returns from several places
/// may be wrapped in a loop for that.
fn inlined_loops_without(side: &Side<'_>, control: Control) -> u64 {
    let (mut counts, mut count) = (FxHashMap::<Word, u64>::default(), 0);
    for function in side.functions.iter().rev() {
        let returns = code_of(function).filter(|inst| matches!(inst.op(), Op::Return | Op::ReturnValue)).count();
        let loops = code_of(function).map(|inst| match inst.op() {
            Op::LoopMerge => u64::from(!control.is_on(inst)),
            Op::FunctionCall => counts.get(&inst.id(0)).copied().unwrap_or(0),
            _ => 0,
        });
        count = loops.fold(u64::from(returns > 1), u64::saturating_add);
        counts.insert(function.def_id().unwrap_or(0), count);
    }
    count
}

fn moves_large_aggregates(side: &Side<'_>) -> bool {
    let vectors = side.view.fold_types(|inst, known: &FxHashMap<Word, u64>| {
        let part = |id: Word| known.get(&id).copied().unwrap_or(1);
        match inst.op() {
            // A length that can be specialised may be any.
            Op::TypeArray => Some(part(inst.id(0)).saturating_mul(side.view.length(inst).unwrap_or(u32::MAX).into())),
            Op::TypeMatrix => inst.literal(1).map(u64::from),
            Op::TypeStruct => Some(inst.ids_from(0).map(part).fold(0, u64::saturating_add)),
            _ => None,
        }
    });
    let mut all = side.code.iter().copied().chain(&side.view.module.types_global_values);
    all.any(|inst| {
        let moved = match inst.op() {
            Op::Load | Op::Store | Op::CopyMemory => side.pointee_of(inst.id(0)),
            Op::Variable => side.view.type_of(inst.id(1)),
            _ => return false,
        };
        vectors.get(&moved).is_some_and(|&count| count > SMALL_AGGREGATE)
    })
}
