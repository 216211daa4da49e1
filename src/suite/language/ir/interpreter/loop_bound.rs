//! Where `max_loop_iterations` ends each loop, as docs/hosts.md has it.

use rustc_hash::{FxHashMap, FxHashSet};
use shadewright_recompiler::ir::cfg::{Dominators, Predecessors, reverse_postorder};
use shadewright_recompiler::ir::{Block, Function, Terminator};

/// The places in one function at which an invocation counts its visits.
#[derive(Default)]
pub(super) struct Checkpoints {
    /// The blocks that end in a loop's test, and which of the two edges leaves the loop.
    pub tests: FxHashMap<Block, usize>,
    /// The heads of the loops that have no test.
    pub heads: FxHashSet<Block>,
}

struct Loop {
    head: Block,
    latches: Vec<Block>,
    /// `None` if it can be entered elsewhere than at its head.
    blocks: Option<FxHashSet<Block>>,
}

impl Checkpoints {
    /// `source_blocks` leave out the loops that the definitions of composed operations have.
    pub fn new(func: &Function, source_blocks: &FxHashSet<Block>) -> Self {
        let predecessors = Predecessors::new(func);
        let (dominators, order) = (Dominators::new(func, &predecessors), reverse_postorder(func));
        let loops = find_loops(&order, &predecessors, &dominators);
        let mut checkpoints = Self::default();
        for own in loops.iter().filter(|own| source_blocks.contains(&own.head)) {
            let inner = || loops.iter().filter(|other| other.head != own.head && own.holds(other.head));
            let is_on_each_turn = |block| own.latches.iter().all(|&latch| dominators.dominates(block, latch));
            let tests: Vec<(Block, usize)> = (order.iter().copied())
                .filter(|&block| own.holds(block) && is_on_each_turn(block) && !inner().any(|it| it.holds(block)))
                .filter_map(|block| Some((block, own.way_out(func, block)?)))
                .collect();
            match tests.iter().find(|(block, _)| own.latches.contains(block)).or(tests.first()) {
                Some(&(block, edge)) => _ = checkpoints.tests.insert(block, edge),
                None => _ = checkpoints.heads.insert(own.head),
            }
        }
        checkpoints
    }
}

impl Loop {
    fn holds(&self, block: Block) -> bool {
        self.blocks.as_ref().is_some_and(|blocks| blocks.contains(&block))
    }

    fn way_out(&self, func: &Function, block: Block) -> Option<usize> {
        let Terminator::Branch { edges, .. } = &func.blocks[block].terminator else { return None };
        edges.iter().position(|edge| {
            let target = &func.blocks[edge.target];
            let is_dead_end = target.body.is_empty() && target.terminator == Terminator::Unreachable;
            !self.holds(edge.target) && !is_dead_end
        })
    }
}

fn find_loops(order: &[Block], predecessors: &Predecessors, dominators: &Dominators) -> Vec<Loop> {
    let rank: FxHashMap<Block, usize> = order.iter().copied().zip(0..).collect();
    let sources = |block| predecessors.of(block).iter().map(|edge| edge.from).filter(|from| rank.contains_key(from));
    let mut loops = Vec::new();
    for &head in order {
        let latches: Vec<Block> = sources(head).filter(|from| rank[from] >= rank[&head]).collect();
        if latches.is_empty() {
            continue;
        }
        let blocks = latches.iter().all(|&latch| dominators.dominates(head, latch)).then(|| {
            let (mut blocks, mut flood) = (FxHashSet::from_iter([head]), latches.clone());
            while let Some(block) = flood.pop() {
                if blocks.insert(block) {
                    flood.extend(sources(block));
                }
            }
            blocks
        });
        loops.push(Loop { head, latches, blocks });
    }
    loops
}
