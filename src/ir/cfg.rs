//! Orders of blocks, predecessors and dominators. Nothing here recurses.

use super::{Arena, Block, Edge, Function, Handle};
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

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    rank: u32,
    parent: Block,
    /// The subtree is `first..first + size` in a preorder of the tree.
    first: u32,
    size: u32,
}

/// The dominator tree of the blocks that the entry reaches.
pub struct Dominators {
    order: Table<Block>,
    nodes: Arena<Block, Node>,
}

impl Dominators {
    /// Iterates to a fixed point, as Cooper, Harvey and Kennedy describe.
    pub fn new(func: &Function, predecessors: &Predecessors) -> Self {
        let order = reverse_postorder(func);
        let unreached = Node { rank: UNREACHED, parent: Function::ENTRY, first: UNREACHED, size: 1 };
        let mut tree = Self { order, nodes: Arena::filled(func.blocks.len(), unreached) };
        tree.nodes[Function::ENTRY].rank = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for rank in 1..tree.order.len() {
                let block = tree.order[rank];
                // Latest first: in a chain of early exits each step up then meets the next source.
                let sources = predecessors.of(block).iter().rev().map(|incoming| incoming.from);
                let parent = sources.filter(|&from| tree.is_reachable(from)).reduce(|a, b| tree.common_dominator(a, b));
                let parent = parent.expect("an earlier block leads here");
                let node = &mut tree.nodes[block];
                changed |= node.rank == UNREACHED || node.parent != parent;
                (node.rank, node.parent) = (rank as u32, parent);
            }
        }
        tree.number_subtrees();
        tree
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self.nodes[a].rank > self.nodes[b].rank { a = self.nodes[a].parent } else { b = self.nodes[b].parent }
        }
        a
    }

    fn number_subtrees(&mut self) {
        for &block in self.order[1..].iter().rev() {
            let Node { parent, size, .. } = self.nodes[block];
            self.nodes[parent].size += size;
        }
        let mut next_child = Arena::filled(self.nodes.len(), 1);
        self.nodes[Function::ENTRY].first = 0;
        for &block in &self.order[1..] {
            let Node { parent, size, .. } = self.nodes[block];
            self.nodes[block].first = next_child[parent];
            next_child[block] = next_child[parent] + 1;
            next_child[parent] += size;
        }
    }

    /// The reachable blocks in [`reverse_postorder`].
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].rank != UNREACHED
    }

    /// The immediate dominator; the entry is its own.
    pub fn parent(&self, block: Block) -> Block {
        self.nodes[block].parent
    }

    /// How many blocks `block` dominates, itself among them.
    pub fn subtree_size(&self, block: Block) -> u32 {
        self.nodes[block].size
    }

    /// The position of a reachable block in a preorder of the tree.
    pub fn preorder(&self, block: Block) -> u32 {
        self.nodes[block].first
    }

    /// A block dominates itself. False unless both are reachable.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.nodes[a], &self.nodes[b]);
        a.rank != UNREACHED && b.rank != UNREACHED && b.first.wrapping_sub(a.first) < a.size
    }
}
