//! Clears away what a step has left unused. What was unused before it stays, since the fault may lie there.

use super::Sweep;
use super::edit::{is_annotation, retain, retain_definitions, used_operands};
use super::repair::defined_ids;
use crate::module::{Operands, View};
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Op, Word};

/// Whether an instruction of a block does more than give its result.
pub fn has_effect(view: &View<'_>, inst: &Instruction) -> bool {
    let is_of_type = |ty, op| view.defined_by(ty, op).is_some();
    match (inst.op(), inst.result_type) {
        (_, None) | (Op::FunctionCall | Op::ReportIntersectionKHR | Op::RayQueryProceedKHR, _) => true,
        (Op::ExtInst, Some(ty)) => {
            is_of_type(ty, Op::TypeVoid) || inst.ids_from(1).any(|id| is_of_type(view.type_of(id), Op::TypePointer))
        }
        _ => inst.class.opname.starts_with("Atomic"),
    }
}

fn uses(inst: &Instruction) -> impl Iterator<Item = Word> {
    // The constant sets the size of a workgroup just by being there.
    let sets_size = inst.operands.get(2) == Some(&Operand::BuiltIn(BuiltIn::WorkgroupSize));
    let used = if sets_size { &inst.operands[..1] } else { &inst.operands[used_operands(inst)] };
    used.iter().filter_map(Operand::id_ref_any).chain(inst.result_type)
}

pub fn used_ids(module: &Module) -> FxHashSet<Word> {
    let mut used = FxHashSet::default();
    module.all_inst_iter().for_each(|inst| used.extend(uses(inst)));
    used
}

/// `before` shows the module as the step found it.
pub fn sweep(module: &mut Module, before: &View<'_>, sweep: Sweep) {
    let used_before = if sweep == Sweep::Orphans { used_ids(before.module) } else { FxHashSet::default() };
    let live = live_ids(module, |id| before.definition(id).is_some() && !used_before.contains(&id));
    retain_definitions(module, |id| live.contains(&id));
    forget_the_undefined(module);
}

fn live_ids(module: &Module, is_kept: impl Fn(Word) -> bool) -> FxHashSet<Word> {
    let view = View::new(module);
    let functions: FxHashMap<_, _> = module.functions.iter().filter_map(|it| Some((it.def_id()?, it))).collect();
    let mut pending: Vec<_> = functions.keys().copied().filter(|&id| is_kept(id)).collect();
    module.global_inst_iter().for_each(|inst| match inst.result_id {
        Some(id) => pending.extend(is_kept(id).then_some(id)),
        None => pending.extend(uses(inst)),
    });
    let mut live = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if !live.insert(id) {
            continue;
        }
        pending.extend(view.definition(id).into_iter().flat_map(uses));
        for inst in functions.get(&id).into_iter().flat_map(|function| function.all_inst_iter()) {
            match inst.result_id {
                Some(id) if is_kept(id) || inst.op() == Op::FunctionParameter || has_effect(&view, inst) => {
                    pending.push(id);
                }
                Some(_) => {}
                None => pending.extend(uses(inst)),
            }
        }
    }
    live
}

/// Drops names and decorations of what is gone, and takes it out of lists.
fn forget_the_undefined(module: &mut Module) {
    let defined = defined_ids(module);
    retain(module, |inst| {
        if matches!(inst.op(), Op::EntryPoint | Op::GroupDecorate) {
            inst.operands.retain(|operand| operand.id_ref_any().is_none_or(|id| defined.contains(&id)));
        }
        match inst.op() {
            Op::GroupMemberDecorate => inst.ids_from(1).all(|id| defined.contains(&id)),
            op => !is_annotation(op) || defined.contains(&inst.id(0)),
        }
    });
}
