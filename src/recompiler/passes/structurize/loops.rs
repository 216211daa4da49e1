//! The natural loops of a reducible graph whose blocks are in reverse postorder.

use crate::ir::cfg::{Incoming, Predecessors};
use crate::ir::{Arena, Block, Edge, Function, Terminator, Values};
use crate::passes::rewrite::sort_blocks;

/// Afterwards each header ends in a jump, and has one back edge: the jump of a latch that is another block.
pub fn isolate_headers_and_latches(func: &mut Function) {
    let (predecessors, count) = (Predecessors::new(func), func.blocks.len());
    let mut headers = Vec::new();
    for header in func.blocks.handles() {
        let incoming = predecessors.of(header);
        let back_edges = &incoming[incoming.partition_point(|edge| edge.from < header)..];
        if back_edges.is_empty() {
            continue;
        }
        headers.push(header);
        // A block where `continue`s meet is the latch that the source had.
        let is_latch = |edge: &Incoming| {
            edge.from != header
                && predecessors.of(edge.from).len() > 1
                && matches!(func.blocks[edge.from].terminator, Terminator::Jump(_))
        };
        if !matches!(back_edges, [only] if is_latch(only)) {
            add_latch(func, header, back_edges);
        }
    }
    for header in headers {
        if matches!(func.blocks[header].terminator, Terminator::Jump(_)) {
            continue;
        }
        let body = func.add_block();
        let ending = func.blocks[header].take_ending();
        func.blocks[body].set_ending(ending);
        func.blocks[header].terminator = Terminator::Jump(body.into());
    }
    if func.blocks.len() != count {
        sort_blocks(func);
    }
}

fn add_latch(func: &mut Function, header: Block, back_edges: &[Incoming]) {
    let latch = func.add_block();
    let mut args = Values::new();
    for incoming in back_edges {
        let edge = &mut func.blocks[incoming.from].terminator.edges_mut()[incoming.edge as usize];
        edge.target = latch;
        if back_edges.len() == 1 {
            args = std::mem::take(&mut edge.args);
        }
    }
    if back_edges.len() > 1 {
        args =
            func.blocks[header].params.clone().into_iter().map(|param| func.add_param(latch, func.ty(param))).collect();
    }
    func.blocks[latch].terminator = Terminator::Jump(Edge { target: header, args });
}

/// A loop is named by its header.
pub struct Loops {
    pub predecessors: Predecessors,
    /// The innermost loop around each block; for a header, that is the loop around its own.
    pub around: Arena<Block, Option<Block>>,
    pub latch_of: Arena<Block, Option<Block>>,
}

impl Loops {
    pub fn new(func: &Function) -> Self {
        let predecessors = Predecessors::new(func);
        let last_source = |header| predecessors.of(header).last().map(|edge| edge.from).filter(|&from| from > header);
        let latch_of: Arena<Block, _> = func.blocks.handles().map(last_source).collect();
        let mut around = Arena::filled(func.blocks.len(), None);
        // The outermost loop so far that holds each block. Inner loops come first, and then count as one block.
        let mut outermost: Arena<Block, Block> = func.blocks.handles().collect();
        let mut pending = Vec::new();
        for (header, &latch) in latch_of.iter().rev() {
            pending.extend(latch);
            while let Some(mut block) = pending.pop() {
                while outermost[block] != block {
                    outermost[block] = outermost[outermost[block]];
                    block = outermost[block];
                }
                if block != header {
                    (around[block], outermost[block]) = (Some(header), header);
                    pending.extend(predecessors.of(block).iter().map(|edge| edge.from));
                }
            }
        }
        Self { predecessors, around, latch_of }
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.latch_of[block].is_some()
    }

    pub fn is_latch(&self, block: Block) -> bool {
        self.around[block].is_some_and(|header| self.latch_of[header] == Some(block))
    }

    pub fn contains(&self, header: Block, block: Block) -> bool {
        std::iter::successors(Some(block), |&inner| self.around[inner]).any(|around| around == header)
    }

    /// The edges into a block, without its back edge.
    pub fn entries(&self, block: Block) -> &[Incoming] {
        let incoming = self.predecessors.of(block);
        &incoming[..incoming.len() - usize::from(self.is_header(block))]
    }

    /// The outermost loop that is left on the way from `from` to the later block `to`.
    pub fn left_between(&self, from: Block, to: Block) -> Option<Block> {
        let home = self.around[to];
        let innermost = if home == Some(from) { home } else { self.around[from] };
        std::iter::successors(innermost, |&header| self.around[header])
            .take_while(|&header| Some(header) != home)
            .last()
    }
}
