//! Removes the loops that have no effect, give no value, and can only go on to one block. Every loop is taken to end.

use super::rewrite::sort_blocks;
use super::{Rewrite, Rewrites};
use crate::ir::cfg::Predecessors;
use crate::ir::{Arena, Block, Form, Function, ImageUse, Merge, Op, Program, Terminator, Traits, Value, VariableKind};

/// What is known of the blocks of a loop, with those of the loops in it.
#[derive(Clone, Copy, Default)]
struct Loop {
    is_needed: bool,
    /// It holds something observable, so the loops around it are needed too.
    is_observable: bool,
    exit: Option<Block>,
}

pub fn opt_dead_loops(program: &mut Program) -> Rewrites {
    let func = program.main();
    let closes_loop =
        |(block, data): (Block, &crate::ir::BlockData)| data.terminator.edges().iter().any(|it| it.target <= block);
    if !func.blocks.iter().any(closes_loop) {
        return Rewrites::default();
    }
    let predecessors = Predecessors::new(func);
    let Some(nest) = Nest::of(func, &predecessors) else { return Rewrites::default() };
    let loops = judge(program, &nest);
    let unneeded = loops.iter().filter_map(|(header, it)| Some((header, it.exit.filter(|_| !it.is_needed)?)));
    let dead: Vec<(Block, Block)> = unneeded.filter(|&(header, exit)| meets_at(func, header, exit)).collect();
    let func = program.main_mut();
    for &(header, exit) in &dead {
        let data = &mut func.blocks[header];
        (data.terminator, data.merge, data.flatten) = (Terminator::Jump(exit.into()), Merge::None, None);
        data.loop_hints.clear();
    }
    if !dead.is_empty() {
        sort_blocks(func);
    }
    Rewrite::DeadLoop.when(!dead.is_empty())
}

/// Whether all invocations meet at the loop's exit. Code before its merge point runs for each iteration's leavers apart.
fn meets_at(func: &Function, header: Block, exit: Block) -> bool {
    let data = &func.blocks[exit];
    func.blocks[header].merge.block().is_none_or(|merge| {
        merge == exit
            || data.body.is_empty() && matches!(&data.terminator, Terminator::Jump(edge) if edge.target == merge)
    })
}

struct Nest {
    /// The header of the innermost loop that holds each block. A header is in its own.
    innermost: Arena<Block, Option<Block>>,
    /// For a header: that of the loop around its own.
    outer: Arena<Block, Option<Block>>,
}

impl Nest {
    /// `None` if a cycle has several entries.
    fn of(func: &Function, predecessors: &Predecessors) -> Option<Self> {
        let mut nest =
            Self { innermost: Arena::filled(func.blocks.len(), None), outer: Arena::filled(func.blocks.len(), None) };
        // Inner loops come first, and then count as one block.
        let mut outermost: Arena<Block, Block> = func.blocks.handles().collect();
        let mut pending = Vec::new();
        for header in func.blocks.handles().rev() {
            pending.extend(predecessors.of(header).iter().map(|edge| edge.from).filter(|&from| from >= header));
            nest.innermost[header] = (!pending.is_empty()).then_some(header);
            while let Some(mut block) = pending.pop() {
                while outermost[block] != block {
                    outermost[block] = outermost[outermost[block]];
                    block = outermost[block];
                }
                if block < header {
                    return None;
                } else if block != header {
                    outermost[block] = header;
                    let link = if nest.innermost[block].is_some() { &mut nest.outer } else { &mut nest.innermost };
                    link[block] = Some(header);
                    pending.extend(predecessors.of(block).iter().map(|edge| edge.from));
                }
            }
        }
        Some(nest)
    }

    /// Calls `visit` for each loop that holds `from` but not `to`.
    fn for_loops_left(&self, from: Block, to: Block, mut visit: impl FnMut(Block)) {
        let (mut left, mut entered) = (self.innermost[from], self.innermost[to]);
        // A header comes after those of the loops around it.
        while let Some(header) = left.filter(|_| left != entered) {
            if let Some(other) = entered.filter(|&other| other > header) {
                entered = self.outer[other];
            } else {
                visit(header);
                left = self.outer[header];
            }
        }
    }
}

fn judge(program: &Program, nest: &Nest) -> Arena<Block, Loop> {
    let func = program.main();
    let mut loops = Arena::filled(func.blocks.len(), Loop::default());
    let mut defined_in = Arena::filled(func.value_count(), Function::ENTRY);
    for (block, data) in func.blocks.iter() {
        let own_loop = nest.innermost[block];
        if own_loop.is_some() {
            data.params.iter().chain(&data.body).for_each(|&value| defined_in[value] = block);
        }
        if own_loop.is_some_and(|header| !loops[header].is_observable)
            && data.body.iter().any(|&it| is_observable(program, it))
        {
            nest.for_loops_left(block, Function::ENTRY, |header| {
                (loops[header].is_needed, loops[header].is_observable) = (true, true);
            });
        }
        let operands = data.body.iter().flat_map(|&value| func.args(value)).copied().chain(data.terminator.uses());
        for source in
            operands.map(|value| defined_in[value]).filter(|&source| source != Function::ENTRY && source != block)
        {
            nest.for_loops_left(source, block, |header| loops[header].is_needed = true);
        }
        for edge in data.terminator.edges() {
            nest.for_loops_left(block, edge.target, |header| {
                let is_another = loops[header].exit.replace(edge.target).is_some_and(|exit| exit != edge.target);
                loops[header].is_needed |= is_another || !edge.args.is_empty();
            });
        }
    }
    loops
}

/// Whether it has an effect, or may be how the loop waits for another invocation.
fn is_observable(program: &Program, value: Value) -> bool {
    let inst = program.main().inst(value);
    let var = match inst.op.row().form {
        _ if inst.op.is(Traits::EFFECT) || matches!(inst.op, Op::AtomicLoad | Op::ImageAtomicLoad) => return true,
        Form::Access(_) => inst.access().var,
        Form::Image(_) => inst.image_access().image,
        _ => return false,
    };
    match &program.variables[var].kind {
        VariableKind::Workgroup(_) => true,
        VariableKind::Storage(buffer) => buffer.coherent || buffer.volatile,
        VariableKind::Image(image) => {
            matches!(image.usage, ImageUse::Storage { coherent, volatile, .. } if coherent || volatile)
        }
        _ => false,
    }
}
