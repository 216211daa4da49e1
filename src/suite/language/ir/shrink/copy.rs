//! Copies the blocks of one function into another.

use shadewright_recompiler::ir::{Arena, Block, BlockData, Function, Merge, Value, Values};

/// Appends the blocks of `from` to `to`, and gives the copy of its entry.
pub fn append_blocks(from: &Function, to: &mut Function) -> Block {
    let first = to.blocks.len() as u32;
    let moved = |block: Block| Block(first + block.0);
    // A use may come before its definition, so operands are mapped once all values exist.
    let mut copies: Arena<Value, Option<Value>> = Arena::filled(from.value_count(), None);
    for &value in from.blocks.items().iter().flat_map(|block| block.params.iter().chain(&block.body)) {
        let inst = from.inst(value);
        copies[value] = Some(to.create(inst.op, inst.ty, inst.flags, inst.imm, from.args(value)));
    }
    // A step may leave the use of a value that is gone. No block lists its copy either, so the verifier rejects it.
    let copy = |to: &mut Function, value: Value| match (copies[value], from.lane_bits(value), from.inst(value)) {
        (Some(copy), ..) => copy,
        (_, Some(bits), inst) => to.constant_of_lanes(inst.ty, &bits),
        (.., inst) => to.create(inst.op, inst.ty, inst.flags, inst.imm, &[]),
    };
    for block in from.blocks.items() {
        let params = block.params.iter().map(|&param| copy(to, param)).collect();
        let mut body = Vec::with_capacity(block.body.len());
        for &value in &block.body {
            let args: Values = from.args(value).iter().map(|&arg| copy(to, arg)).collect();
            let value = copy(to, value);
            to.args_mut(value).copy_from_slice(&args);
            body.push(value);
        }
        let mut terminator = block.terminator.clone();
        terminator.map_uses(|value| copy(to, value));
        terminator.edges_mut().iter_mut().for_each(|edge| edge.target = moved(edge.target));
        let merge = match block.merge {
            Merge::None => Merge::None,
            Merge::Selection(merge) => Merge::Selection(moved(merge)),
            Merge::Loop { exit, latch } => Merge::Loop { exit: moved(exit), latch: latch.map(moved) },
        };
        to.blocks.push(BlockData {
            params,
            body,
            terminator,
            merge,
            loop_hints: block.loop_hints.clone(),
            flatten: block.flatten,
        });
    }
    Block(first)
}

/// Forgets the values that no block lists, which would slow every later run.
pub fn compact(func: &mut Function) {
    let mut fresh = Function::new(func.result);
    (fresh.name, fresh.blocks) = (func.name.clone(), Arena::default());
    append_blocks(func, &mut fresh);
    *func = fresh;
}
