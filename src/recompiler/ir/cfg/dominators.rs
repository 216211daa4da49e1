//! The dominator tree.

use super::{Predecessors, Table};
use crate::ir::{Arena, Block, Function};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    /// The subtree is `first..first + size` in a preorder of the tree.
    first: u32,
    size: u32,
}

/// A block in a depth-first search. Each field but the first is the number of a vertex, in preorder.
struct Vertex {
    block: Block,
    parent: u32,
    semidominator: u32,
    dominator: u32,
    /// The forest of finished vertices, with its paths shortened: `least` has the least semidominator below `ancestor`.
    ancestor: u32,
    least: u32,
    /// A list of the vertices whose semidominator this is.
    first_waiting: u32,
    next_waiting: u32,
}

/// Lengauer and Tarjan's algorithm. Iterating to a fixed point is shorter, but quadratic on long chains of exits.
struct Search {
    vertices: Vec<Vertex>,
    path: Table<u32>,
}

impl Search {
    fn add(&mut self, block: Block, parent: u32) -> u32 {
        let own = self.vertices.len() as u32;
        let (first_waiting, next_waiting) = (UNREACHED, UNREACHED);
        let (semidominator, dominator, ancestor, least) = (own, parent, parent, own);
        self.vertices.push(Vertex {
            block,
            parent,
            semidominator,
            dominator,
            ancestor,
            least,
            first_waiting,
            next_waiting,
        });
        own
    }

    fn at(&mut self, number: u32) -> &mut Vertex {
        &mut self.vertices[number as usize]
    }

    fn find_dominators<I: Iterator<Item = u32>>(&mut self, sources: impl Fn(Block) -> I) {
        for own in (1..self.vertices.len() as u32).rev() {
            let mut semidominator = self.at(own).parent;
            for source in sources(self.at(own).block).filter(|&source| source != UNREACHED) {
                let least = if source <= own { source } else { self.least_above(source, own + 1) };
                semidominator = semidominator.min(self.at(least).semidominator);
            }
            self.at(own).semidominator = semidominator;
            self.at(own).next_waiting = std::mem::replace(&mut self.at(semidominator).first_waiting, own);
            let parent = self.at(own).parent;
            let mut waiting = std::mem::replace(&mut self.at(parent).first_waiting, UNREACHED);
            while waiting != UNREACHED {
                let least = self.least_above(waiting, own);
                self.at(waiting).dominator = if self.at(least).semidominator < parent { least } else { parent };
                waiting = self.at(waiting).next_waiting;
            }
        }
        for own in 1..self.vertices.len() as u32 {
            let Vertex { dominator, semidominator, .. } = *self.at(own);
            if dominator != semidominator {
                self.at(own).dominator = self.at(dominator).dominator;
            }
        }
    }

    /// Of `vertex` and its ancestors from the number `finished` on, the one with the least semidominator.
    fn least_above(&mut self, mut vertex: u32, finished: u32) -> u32 {
        while self.at(vertex).ancestor >= finished {
            self.path.push(vertex);
            vertex = self.at(vertex).ancestor;
        }
        let Vertex { ancestor, mut least, .. } = *self.at(vertex);
        while let Some(below) = self.path.pop() {
            let own = self.at(below).least;
            least = if self.at(own).semidominator <= self.at(least).semidominator { own } else { least };
            (self.at(below).ancestor, self.at(below).least) = (ancestor, least);
        }
        least
    }
}

/// The dominator tree of the blocks that the entry reaches.
pub struct Dominators {
    order: Table<Block>,
    nodes: Arena<Block, Node>,
}

impl Dominators {
    pub fn new(func: &Function, predecessors: &Predecessors) -> Self {
        let unreached = Node { parent: Function::ENTRY, first: UNREACHED, size: 1 };
        let mut tree =
            Self { order: Table::with_capacity(func.blocks.len()), nodes: Arena::filled(func.blocks.len(), unreached) };
        let mut search = tree.search(func);
        search.find_dominators(|block| predecessors.of(block).iter().map(|edge| tree.nodes[edge.from].first));
        for vertex in &search.vertices {
            tree.nodes[vertex.block].parent = search.vertices[vertex.dominator as usize].block;
        }
        tree.number_subtrees();
        tree
    }

    /// Fills in the order, and leaves each block's number in the search in its `first`.
    fn search(&mut self, func: &Function) -> Search {
        let mut search = Search { vertices: Vec::with_capacity(func.blocks.len()), path: Table::new() };
        let mut stack = Table::new();
        let mut next = Some((Function::ENTRY, 0));
        loop {
            if let Some((block, parent)) = next.take() {
                self.nodes[block].first = search.add(block, parent);
                stack.push((block, func.blocks[block].terminator.edges().iter()));
            }
            let Some((block, edges)) = stack.last_mut() else { break };
            next =
                edges.rfind(|edge| !self.is_reachable(edge.target)).map(|edge| (edge.target, self.nodes[*block].first));
            if next.is_none() {
                self.order.push(*block);
                stack.pop();
            }
        }
        self.order.reverse();
        search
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

    /// The reachable blocks in [reverse postorder](super::reverse_postorder).
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].first != UNREACHED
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
        a.first != UNREACHED && b.first != UNREACHED && b.first.wrapping_sub(a.first) < a.size
    }
}

#[cfg(test)]
mod tests {
    use super::{Dominators, Predecessors};
    use crate::ir::cfg::{reverse_postorder, reverse_postorder_by};
    use crate::ir::{Block, Function, Terminator, Type};

    #[test]
    fn a_block_dominates_those_that_cannot_be_reached_without_it() {
        let mut state = 1u32;
        let mut below = |end: u32| {
            state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
            (state >> 16) % end
        };
        for _ in 0..500 {
            let (mut func, count) = (Function::new(Type::VOID), 2 + below(14));
            let selector = func.constant(Type::I32, 0);
            (1..count).for_each(|_| _ = func.add_block());
            for block in func.blocks.items_mut() {
                let edges: Vec<_> = (0..=below(3)).map(|_| Block(1 + below(count - 1)).into()).collect();
                block.terminator = Terminator::Switch { selector, cases: (1..edges.len() as u32).collect(), edges };
            }
            let tree = Dominators::new(&func, &Predecessors::new(&func));
            assert_eq!(tree.order(), &reverse_postorder(&func)[..]);
            for &wall in tree.order() {
                let target = |block, nth: usize| func.blocks[block].terminator.edges().get(nth).map(|edge| edge.target);
                let around =
                    reverse_postorder_by(count as usize, |block, nth| target(block, nth).filter(|_| block != wall));
                for &block in tree.order() {
                    assert_eq!(tree.dominates(wall, block), block == wall || !around.contains(&block), "{func:?}");
                }
            }
        }
    }
}
