//! Steps on blocks and constructs.

use super::edit::{Edit, retain_code};
use super::graph::{
    Graph, branch, is_loop_header, is_merge, label, merge_of, redirect, set_terminator, structural_blocks, successors,
};
use super::sweep::has_effect;
use crate::module::Operands;
use rspirv::dr::{Block, Function, Instruction, Module, Operand};
use rspirv::grammar::reflect::is_block_terminator;
use spirv::{Op, StorageClass, Word};

fn blocks(module: &mut Module) -> impl Iterator<Item = &mut Block> {
    module.functions.iter_mut().flat_map(|function| &mut function.blocks)
}

fn ends_with(block: &Block, op: Op) -> bool {
    block.instructions.last().is_some_and(|terminator| terminator.op() == op)
}

/// The block no longer heads a construct, and ends so.
fn end_plainly(block: &mut Block, terminator: Instruction) {
    block.instructions.retain(|inst| !is_merge(inst));
    set_terminator(block, terminator);
}

/// A loop stays one.
fn take_edge(block: &mut Block, target: Word) {
    block.instructions.retain(|inst| inst.op() != Op::SelectionMerge);
    set_terminator(block, branch(target));
}

/// Goes straight from a header to its merge block.
pub fn skip_constructs(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for block in blocks(module) {
        if let Some(merge) = merge_of(block).map(|merge| merge.id(0))
            && edit.takes_next()
        {
            end_plainly(block, branch(merge));
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    First,
    Last,
}

pub fn decide_branches(module: &mut Module, edit: &mut Edit<'_, '_>, arm: Arm) {
    for block in blocks(module).filter(|block| !ends_with(block, Op::Branch)) {
        let targets = successors(block);
        let target = if arm == Arm::First { targets.first() } else { targets.last() };
        if let Some(&target) = target
            && edit.takes_next()
        {
            take_edge(block, target);
        }
    }
}

pub fn drop_switch_cases(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let terminators = blocks(module).filter_map(|block| block.instructions.last_mut());
    for switch in terminators.filter(|inst| inst.op() == Op::Switch) {
        let cases = switch.operands.split_off(2);
        switch.operands.extend(cases.chunks(2).filter(|_| !edit.takes_next()).flatten().cloned());
    }
}

/// Cuts a function short at the end of a block.
pub fn return_early(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for function in &mut module.functions {
        let Some(ty) = function.def.as_ref().and_then(|def| def.result_type) else { continue };
        for block in function.blocks.iter_mut().filter(|block| !successors(block).is_empty()) {
            if edit.takes_next() {
                let value = Vec::from_iter(edit.zero(ty).map(Operand::IdRef));
                let op = if value.is_empty() { Op::Return } else { Op::ReturnValue };
                end_plainly(block, Instruction::new(op, None, None, value));
            }
        }
    }
}

/// The back edge leaves the loop, and its other exits are not taken.
pub fn run_loops_once(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for function in &mut module.functions {
        let graph = Graph::new(function);
        for header in 0..function.blocks.len() {
            let block = &function.blocks[header];
            let Some(merge) = merge_of(block).filter(|_| is_loop_header(block)).map(|merge| merge.id(0)) else {
                continue;
            };
            let Some(&latch) = graph.predecessors[header].iter().max().filter(|_| edit.takes_next()) else { continue };
            function.blocks[header].instructions.retain(|inst| !is_merge(inst));
            for &exit in graph.positions.get(&merge).into_iter().flat_map(|&merge| &graph.predecessors[merge]) {
                if let Some(other) = successors(&function.blocks[exit]).into_iter().find(|&target| target != merge) {
                    take_edge(&mut function.blocks[exit], other);
                }
            }
            set_terminator(&mut function.blocks[latch], branch(merge));
        }
    }
}

/// No effect is left, no loop repeats, and nothing depends on memory that is no longer written.
pub fn hollow_out(module: &mut Module, edit: &mut Edit<'_, '_>) {
    if !edit.takes_next() {
        return;
    }
    let view = edit.view;
    // An output that is no longer written would be undefined.
    view.globals().filter(|global| global.class == StorageClass::Output).for_each(|output| edit.remove(output.id));
    let loop_ends: Vec<_> = view.code().filter(|inst| inst.op() == Op::LoopMerge).map(|merge| merge.id(0)).collect();
    retain_code(module, |inst| {
        if inst.op() == Op::BranchConditional
            && let Some(exit) = [1, 2].into_iter().find(|&arm| loop_ends.contains(&inst.id(arm)))
            && let Some(condition) = edit.scalar(view.type_of(inst.id(0)), u64::from(exit == 1))
        {
            inst.operands[0] = Operand::IdRef(condition);
        }
        let is_load_of_value = inst.op() == Op::Load && inst.result_type.is_some_and(|ty| edit.has_constants(ty));
        is_block_terminator(inst.op()) || is_merge(inst) || !has_effect(view, inst) && !is_load_of_value
    });
}

/// A loop of a header and its continue target becomes one block, which branches to itself.
pub fn fold_latches(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for function in &mut module.functions {
        let graph = Graph::new(function);
        for latch in 1..function.blocks.len() {
            let [header] = graph.predecessors[latch][..] else { continue };
            let (header_label, latch_label) = (label(&function.blocks[header]), label(&function.blocks[latch]));
            if merge_of(&function.blocks[header]).is_some_and(|merge| merge.id(1) == latch_label)
                && successors(&function.blocks[latch]) == [header_label]
                && edit.takes_next()
            {
                let mut body = std::mem::take(&mut function.blocks[latch].instructions);
                body.pop();
                let instructions = &mut function.blocks[header].instructions;
                let merge = instructions.len() - 2;
                instructions.splice(merge..merge, body);
                edit.replace(latch_label, header_label);
            }
        }
        function.blocks.retain(|block| !block.instructions.is_empty());
    }
}

/// Runs both arms, one after the other.
pub fn flatten_selections(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for function in &mut module.functions {
        let graph = Graph::new(function);
        for header in 0..function.blocks.len() {
            let block = &function.blocks[header];
            let (Some(merge), &[first, second]) = (merge_of(block), &successors(block)[..]) else { continue };
            let (is_selection, merge) = (merge.op() == Op::SelectionMerge, merge.id(0));
            let (Some(start), Some(&end)) = (graph.positions.get(&first), graph.positions.get(&merge)) else {
                continue;
            };
            let is_in_first_arm = |&&exit: &&usize| graph.dominators(exit).any(|block| block == *start);
            let exits: Vec<_> = graph.predecessors[end].iter().filter(is_in_first_arm).collect();
            if let [&exit] = exits[..]
                && is_selection
                && second != merge
                && edit.takes_next()
            {
                redirect(&mut function.blocks[exit], merge, second);
                take_edge(&mut function.blocks[header], first);
            }
        }
    }
}

/// Edges go past a block that only branches.
pub fn skip_empty_blocks(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for function in &mut module.functions {
        let structural = structural_blocks(function);
        for position in 1..function.blocks.len() {
            let (empty, instructions) = (label(&function.blocks[position]), &function.blocks[position].instructions);
            if let [only] = &instructions[..]
                && only.op() == Op::Branch
                && !structural.contains(&empty)
                && edit.takes_next()
            {
                let target = only.id(0);
                function.blocks.iter_mut().for_each(|block| redirect(block, empty, target));
            }
        }
    }
}

/// Appends a block to the only one that leads to it. `is_structural` chooses merge blocks and continue targets, whose
/// role passes to the joined block, or else all others.
pub fn join_blocks(module: &mut Module, edit: &mut Edit<'_, '_>, is_structural: bool) {
    for function in &mut module.functions {
        let (graph, structural) = (Graph::new(function), structural_blocks(function));
        for second in (1..function.blocks.len()).rev() {
            let [first] = graph.predecessors[second][..] else { continue };
            let has_role = |position: usize| structural.contains(&label(&function.blocks[position]));
            if first < second
                && has_role(second) == is_structural
                && !(has_role(first) && has_role(second))
                && can_join(&function.blocks[first], &function.blocks[second])
                && edit.takes_next()
            {
                join(function, first, second, edit);
            }
        }
        function.blocks.retain(|block| !block.instructions.is_empty());
    }
}

fn can_join(first: &Block, second: &Block) -> bool {
    let can_end_header = merge_of(second).is_none() && !successors(second).is_empty();
    ends_with(first, Op::Branch) && merge_of(first).is_none_or(|merge| can_end_header && merge.id(0) != label(second))
}

fn join(function: &mut Function, first: usize, second: usize, edit: &mut Edit<'_, '_>) {
    let rest = std::mem::take(&mut function.blocks[second].instructions);
    for phi in rest.iter().filter(|inst| inst.op() == Op::Phi) {
        edit.replace(phi.result_id.unwrap_or(0), phi.id(0));
    }
    edit.replace(label(&function.blocks[second]), label(&function.blocks[first]));
    let instructions = &mut function.blocks[first].instructions;
    instructions.pop();
    let merge = instructions.pop_if(|inst| is_merge(inst));
    instructions.extend(rest);
    let terminator = instructions.pop();
    instructions.extend(merge.into_iter().chain(terminator));
}
