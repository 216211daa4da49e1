//! Gives loops the short forms that SPIR-V allows and that drivers know from glslang: a `break` or `continue` needs no
//! selection, the header may test, and the last block of the body may be the latch.

use crate::ir::{Arena, Block, Function, Merge, Op, Terminator};

#[derive(Clone, Copy, Default)]
struct Role {
    /// The edges that lead to the block, and where the last of them starts.
    sources: u32,
    source: Option<Block>,
    is_merge: bool,
    /// It is the exit or the latch of a loop.
    ends_iteration: bool,
}

type Roles = Arena<Block, Role>;

pub fn tidy_loops(func: &mut Function) {
    if !func.blocks.items().iter().any(|block| matches!(block.merge, Merge::Loop { .. })) {
        return;
    }
    let mut roles = roles(func);
    for block in func.blocks.handles() {
        drop_selection_of_exit(func, &mut roles, block);
    }
    for block in func.blocks.handles() {
        join_successors(func, &mut roles, block);
    }
    for block in func.blocks.handles() {
        drop_empty_latch(func, &roles, block);
    }
}

fn roles(func: &Function) -> Roles {
    let mut roles = Arena::filled(func.blocks.len(), Role::default());
    for (block, data) in func.blocks.iter() {
        for edge in data.terminator.edges() {
            roles[edge.target].sources += 1;
            roles[edge.target].source = Some(block);
        }
        if let Some(merge) = data.merge.block() {
            roles[merge].is_merge = true;
        }
        if let Merge::Loop { exit, latch: Some(latch) } = data.merge {
            roles[exit].ends_iteration = true;
            roles[latch].ends_iteration = true;
        }
    }
    roles
}

/// Invocations that part at such a branch do not meet at its merge block, so the selection says nothing.
fn drop_selection_of_exit(func: &mut Function, roles: &mut Roles, block: Block) {
    let data = &func.blocks[block];
    let (Merge::Selection(merge), Terminator::Branch { edges, .. }, None) =
        (data.merge, &data.terminator, data.flatten)
    else {
        return;
    };
    let leaving = edges.iter().filter(|edge| roles[edge.target].ends_iteration).count();
    let to_merge = edges.iter().filter(|edge| edge.target == merge).count();
    if leaving > 0 && leaving + to_merge == 2 && roles[merge].sources as usize == to_merge {
        // A merge block that nothing reaches may still be all that leads to later ones.
        if to_merge == 0 && !matches!(func.blocks[merge].terminator, Terminator::Unreachable) {
            return;
        }
        func.blocks[block].merge = Merge::None;
        roles[merge].is_merge = false;
    }
}

fn join_successors(func: &mut Function, roles: &mut Roles, block: Block) {
    while let Terminator::Jump(edge) = &func.blocks[block].terminator {
        let (target, is_header) = (edge.target, func.blocks[block].merge != Merge::None);
        let (role, next) = (roles[target], &func.blocks[target]);
        let suits_header = next.merge == Merge::None && !next.terminator.edges().is_empty();
        let is_plain = role.sources == 1 && !role.is_merge && !role.ends_iteration && next.params.is_empty();
        if !is_plain || (is_header && !suits_header) {
            return;
        }
        let next = std::mem::take(&mut func.blocks[target]);
        next.terminator.edges().iter().for_each(|edge| roles[edge.target].source = Some(block));
        let data = &mut func.blocks[block];
        data.body.extend(next.body);
        (data.terminator, data.flatten) = (next.terminator, next.flatten);
        if !is_header {
            data.merge = next.merge;
        }
    }
}

fn drop_empty_latch(func: &mut Function, roles: &Roles, header: Block) {
    let Merge::Loop { exit, latch: Some(latch) } = func.blocks[header].merge else { return };
    let (Role { sources: 1, source: Some(last), .. }, data) = (roles[latch], &func.blocks[latch]) else { return };
    let Terminator::Jump(back) = &data.terminator else { return };
    let only_repeats_or_leaves =
        func.blocks[last].terminator.edges().iter().all(|edge| edge.target == latch || edge.target == exit);
    if !data.body.is_empty() || !data.params.is_empty() || !only_repeats_or_leaves {
        return;
    }
    if last == header || can_be_latch(func, roles, last, header) {
        let back = back.clone();
        for edge in func.blocks[last].terminator.edges_mut().iter_mut().filter(|edge| edge.target == latch) {
            *edge = back.clone();
        }
        func.blocks[header].merge = Merge::Loop { exit, latch: Some(last) };
    }
}

fn can_be_latch(func: &Function, roles: &Roles, block: Block, header: Block) -> bool {
    let (role, data) = (roles[block], &func.blocks[block]);
    let is_no_arm = role.source.is_some_and(|source| source == header || func.blocks[source].merge == Merge::None);
    // A function may discard, which no continue construct should.
    let has_call = data.body.iter().any(|&value| func.op(value) == Op::Call);
    role.sources == 1 && !role.is_merge && data.merge == Merge::None && is_no_arm && !has_call
}
