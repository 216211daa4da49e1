//! Mends what a step has left dangling: blocks that lost their edges, phis, and uses of what is gone.

use super::edit::{Edit, retain, used_operands};
use super::graph::{Graph, branch, label, merge_of, successors};
use crate::module::Operands;
use rspirv::dr::{Function, Instruction, Module, Operand};
use rspirv::grammar::reflect::is_block_terminator;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};

pub fn repair(module: &mut Module, edit: &mut Edit<'_, '_>) {
    edit.settle(module);
    let unreached = unreached_blocks(edit.view.module);
    for function in &mut module.functions {
        drop_lost_blocks(function, &unreached);
        mend_phis(function, edit);
    }
    edit.settle(module);
    while mend_uses(module, edit) {
        edit.settle(module);
    }
    edit.settle(module);
    order_globals(module);
}

fn unreached_blocks(module: &Module) -> FxHashSet<Word> {
    let mut unreached = FxHashSet::default();
    for function in &module.functions {
        let graph = Graph::new(function);
        let blocks = function.blocks.iter().enumerate();
        unreached.extend(blocks.filter(|&(position, _)| !graph.is_reached(position)).map(|(_, block)| label(block)));
    }
    unreached
}

/// A merge block or continue target has to stay while its header does, but nothing need be in it. Code that nothing
/// reached before the step is left as it is, since the fault may lie there.
fn drop_lost_blocks(function: &mut Function, unreached_before: &FxHashSet<Word>) {
    let graph = Graph::new(function);
    let was_unreached = |block| unreached_before.contains(&label(block));
    let is_root =
        |(position, block)| graph.is_reached(position) || was_unreached(block) && block.instructions.len() > 1;
    let mut stays: Vec<_> = function.blocks.iter().enumerate().map(is_root).collect();
    let mut pending: Vec<_> = (0..stays.len()).filter(|&position| stays[position]).collect();
    while let Some(position) = pending.pop() {
        let block = &function.blocks[position];
        let mut needed: Vec<_> = successors(block).into_iter().map(|target| (target, None)).collect();
        if let Some(merge) = merge_of(block) {
            needed.push((merge.id(0), Some(Instruction::new(Op::Unreachable, None, None, vec![]))));
            needed.push((merge.id(1), Some(branch(label(block)))));
        }
        for (target, stub) in needed {
            let Some(&target) = graph.positions.get(&target).filter(|&&target| !stays[target]) else { continue };
            if let Some(stub) = stub {
                function.blocks[target].instructions = vec![stub];
            }
            stays[target] = true;
            pending.push(target);
        }
    }
    let mut stays = stays.into_iter();
    function.blocks.retain(|_| stays.next() == Some(true));
}

/// A new edge brings the value of one that is gone.
fn mend_phis(function: &mut Function, edit: &mut Edit<'_, '_>) {
    let graph = Graph::new(function);
    let labels: Vec<_> = function.blocks.iter().map(label).collect();
    for (block, predecessors) in function.blocks.iter_mut().zip(&graph.predecessors) {
        let parents: Vec<_> = predecessors.iter().map(|&from| labels[from]).collect();
        for phi in block.instructions.iter_mut().filter(|inst| inst.op() == Op::Phi) {
            let entries: Vec<_> = (0..phi.operands.len() / 2).map(|n| (phi.id(2 * n), phi.id(2 * n + 1))).collect();
            let (mut kept, lost): (Vec<_>, Vec<_>) = entries.iter().partition(|(_, parent)| parents.contains(parent));
            for &parent in parents.iter().filter(|&&parent| entries.iter().all(|entry| entry.1 != parent)) {
                let value = lost.first().map(|&(value, _)| value).or_else(|| edit.zero(phi.result_type?));
                kept.extend(value.map(|value| (value, parent)));
            }
            match (phi.result_id, &kept[..]) {
                _ if kept == entries => {}
                (Some(id), []) => edit.remove(id),
                (Some(id), &[(value, _)]) => edit.replace(id, value),
                _ => {
                    phi.operands =
                        kept.iter().flat_map(|&(value, parent)| [value, parent]).map(Operand::IdRef).collect()
                }
            }
        }
    }
}

pub fn defined_ids(module: &Module) -> FxHashSet<Word> {
    let mut defined = FxHashSet::default();
    module.all_inst_iter().for_each(|inst| defined.extend(inst.result_id));
    defined
}

/// A zero stands in for a value that is gone. Where its type has none the user goes too, and this says so.
fn mend_uses(module: &mut Module, edit: &mut Edit<'_, '_>) -> bool {
    let (view, defined) = (edit.view, defined_ids(module));
    let mut has_dropped = false;
    retain(module, |inst| {
        let (used, mut is_whole) = (used_operands(inst), true);
        for id in inst.operands[used].iter_mut().filter_map(Operand::id_ref_any_mut) {
            if !defined.contains(id) && view.definition(*id).is_some() {
                match edit.zero(view.type_of(*id)).filter(|&zero| !edit.is_removed(zero)) {
                    Some(zero) => *id = zero,
                    None => is_whole = false,
                }
            }
        }
        let stays = is_whole || is_block_terminator(inst.op());
        has_dropped |= !stays;
        stays
    });
    has_dropped
}

/// Moves each declaration before its first use, and otherwise keeps their order.
fn order_globals(module: &mut Module) {
    let globals = std::mem::take(&mut module.types_global_values);
    let mut positions: FxHashMap<_, _> =
        globals.iter().enumerate().filter_map(|(position, inst)| Some((inst.result_id?, position))).collect();
    // What is declared forward can be named before its definition.
    for forward in globals.iter().filter(|inst| inst.op() == Op::TypeForwardPointer) {
        positions.remove(&forward.id(0));
    }
    let mut is_visited = vec![false; globals.len()];
    let mut pending: Vec<_> = (0..globals.len()).rev().map(|position| (position, false)).collect();
    while let Some((position, is_ready)) = pending.pop() {
        let inst = &globals[position];
        if is_ready {
            module.types_global_values.push(inst.clone());
        } else if !std::mem::replace(&mut is_visited[position], true) {
            pending.push((position, true));
            if inst.op() != Op::ExtInstWithForwardRefsKHR {
                let needed = inst.ids_from(0).chain(inst.result_type).filter_map(|id| positions.get(&id));
                pending.extend(needed.map(|&position| (position, false)));
            }
        }
    }
}
