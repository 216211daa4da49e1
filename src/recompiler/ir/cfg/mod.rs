//! Orders of blocks, predecessors and dominators. Nothing here recurses.

mod dominators;

pub use dominators::Dominators;

use super::{Block, Edge, Function, Handle};
use smallvec::{SmallVec, smallvec};

/// Most functions have few blocks, and these tables then need no allocation.
type Table<T> = SmallVec<[T; 16]>;

/// The blocks that the entry reaches, each before its successors unless an edge closes a cycle. The first edge of a
/// branch comes first.
pub fn reverse_postorder(func: &Function) -> Table<Block> {
    reverse_postorder_by(func.blocks.len(), |block, nth| {
        func.blocks[block].terminator.edges().iter().nth_back(nth).map(|edge| edge.target)
    })
}

/// As [`reverse_postorder`], over any successors. Those that `successor` gives first come last.
pub fn reverse_postorder_by(count: usize, successor: impl Fn(Block, usize) -> Option<Block>) -> Table<Block> {
    let mut seen = SmallVec::<[bool; 64]>::from_elem(false, count);
    let seen = seen.as_mut_slice();
    let mut order = Table::with_capacity(count);
    let mut stack: Table<_> = smallvec![(Function::ENTRY, 0)];
    seen[0] = true;
    while let Some((block, nth)) = stack.last_mut() {
        let Some(next) = successor(*block, *nth) else {
            order.push(*block);
            stack.pop();
            continue;
        };
        *nth += 1;
        if !std::mem::replace(&mut seen[next.index()], true) {
            stack.push((next, 0));
        }
    }
    order.reverse();
    order
}

/// Puts the blocks in reverse postorder, and drops those that nothing reaches.
pub fn sort_blocks(func: &mut Function) {
    if func.blocks.len() == 1 {
        return;
    }
    let order = reverse_postorder(func);
    if !order.iter().copied().eq(func.blocks.handles()) {
        func.reorder_blocks(&order);
    }
}

/// One edge, named by where it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incoming {
    pub from: Block,
    /// Its position among the terminator's edges.
    pub edge: u32,
}

impl Incoming {
    pub fn get(self, func: &Function) -> &Edge {
        &func.blocks[self.from].terminator.edges()[self.edge as usize]
    }
}

/// The edges into each block, in the order of their sources.
pub struct Predecessors {
    starts: Vec<u32>,
    edges: Vec<Incoming>,
}

impl Predecessors {
    pub fn new(func: &Function) -> Self {
        let mut starts = vec![0u32; func.blocks.len() + 2];
        for edge in func.blocks.items().iter().flat_map(|block| block.terminator.edges()) {
            starts[edge.target.index() + 2] += 1;
        }
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut edges = vec![Incoming { from: Function::ENTRY, edge: 0 }; starts[starts.len() - 1] as usize];
        for (from, block) in func.blocks.iter() {
            for (position, edge) in block.terminator.edges().iter().enumerate() {
                let next = &mut starts[edge.target.index() + 1];
                edges[*next as usize] = Incoming { from, edge: position as u32 };
                *next += 1;
            }
        }
        Self { starts, edges }
    }

    pub fn of(&self, block: Block) -> &[Incoming] {
        &self.edges[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}
