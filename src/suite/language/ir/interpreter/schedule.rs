//! The order in which a function's blocks get their turn, so that lanes meet again wherever they can.
//!
//! Every edge leads forward, except to the head of a cycle that holds its source, and the blocks of each cycle are
//! contiguous. Lanes that go round again wait until all have finished the iteration, and lanes that leave wait until
//! the cycle is empty. This works for any graph: the head of an irreducible cycle is the entry that comes first.

use shadewright_recompiler::ir::cfg::{Dominators, Predecessors, reverse_postorder};
use shadewright_recompiler::ir::{Arena, Block, Function, Merge};

#[derive(Clone, Copy)]
pub(super) enum Turn {
    Run(Block),
    /// The end of the cycle with this head.
    Repeat(Block),
    /// The last turn, for the lanes that have returned.
    Leave,
}

/// A block's indices in [`Schedule::turns`].
#[derive(Clone, Copy, Default)]
struct Turns {
    run: usize,
    repeat: usize,
}

pub(super) struct Schedule {
    pub turns: Vec<Turn>,
    of_block: Arena<Block, Turns>,
}

impl Schedule {
    /// Loop merges only change where lanes meet, so they can be ignored if no operation could tell.
    pub fn new(func: &Function, honours_merges: bool) -> Self {
        let predecessors = Predecessors::new(func);
        let mut held = Arena::filled(func.blocks.len(), Vec::new());
        if honours_merges {
            hold_until_merges(func, &predecessors, &mut held);
        }
        let sources =
            |block| predecessors.of(block).iter().map(|incoming| incoming.from).chain(held[block].iter().copied());
        let mut turns = nest_cycles(reverse_postorder(func).into_vec(), func.blocks.len(), sources);
        turns.push(Turn::Leave);
        let mut of_block = Arena::filled(func.blocks.len(), Turns::default());
        for (index, &turn) in turns.iter().enumerate() {
            match turn {
                Turn::Run(block) => of_block[block].run = index,
                Turn::Repeat(head) => of_block[head].repeat = index,
                Turn::Leave => {}
            }
        }
        Self { turns, of_block }
    }

    pub fn run_turn(&self, block: Block) -> usize {
        self.of_block[block].run
    }

    /// The turn that lanes wait for, once they have jumped to `target` during turn `now`.
    pub fn turn_after_jump(&self, now: usize, target: Block) -> usize {
        let Turns { run, repeat } = self.of_block[target];
        if run > now { run } else { repeat }
    }

    pub fn leave_turn(&self) -> usize {
        self.turns.len() - 1
    }
}

/// Splits `order` into strongly connected components as Kosaraju does, and each of those again without its head.
fn nest_cycles<I: Iterator<Item = Block>>(order: Vec<Block>, count: usize, sources: impl Fn(Block) -> I) -> Vec<Turn> {
    // The depth of the region in which a block still has to find its component; 0 once it has its turn.
    let mut depth_of = Arena::filled(count, 0);
    order.iter().for_each(|&block| depth_of[block] = 1);
    let mut turns = Vec::with_capacity(order.len() + 1);
    let mut open: Vec<(Block, usize)> = Vec::new();
    let mut flood = Vec::new();
    let mut next = 0;
    loop {
        let depth = open.len() + 1;
        let Some(skipped) = order[next..].iter().position(|&block| depth_of[block] == depth) else {
            let Some((head, resume)) = open.pop() else { return turns };
            turns.push(Turn::Repeat(head));
            next = resume;
            continue;
        };
        let block = order[next + skipped];
        next += skipped + 1;
        turns.push(Turn::Run(block));
        if sources(block).any(|source| depth_of[source] == depth) {
            open.push((block, next));
            flood.push(block);
        }
        depth_of[block] = 0;
        while let Some(member) = flood.pop() {
            for source in sources(member) {
                if depth_of[source] == depth {
                    depth_of[source] = depth + 1;
                    flood.push(source);
                }
            }
        }
    }
}

/// Lists, for each loop that names its merge, the blocks before that merge. They count as part of the cycle even if
/// they only leave it, so lanes that break in different iterations do not meet there.
fn hold_until_merges(func: &Function, predecessors: &Predecessors, held: &mut Arena<Block, Vec<Block>>) {
    let dominators = Dominators::new(func, predecessors);
    let mut is_after = Arena::default();
    for &head in dominators.order() {
        let is_inside = |block| block != head && dominators.dominates(head, block);
        if !matches!(func.blocks[head].merge, Merge::Loop { exit, .. } if is_inside(exit)) {
            continue;
        }
        let enclosing =
            std::iter::successors(Some(head), |&block| (block != Function::ENTRY).then(|| dominators.parent(block)));
        let mut flood: Vec<Block> = enclosing.filter_map(|block| func.blocks[block].merge.block()).collect();
        is_after.refill(func.blocks.len(), false);
        while let Some(block) = flood.pop() {
            if is_inside(block) && !std::mem::replace(&mut is_after[block], true) {
                flood.extend(func.blocks[block].terminator.edges().iter().map(|edge| edge.target));
            }
        }
        held[head].extend(dominators.order().iter().filter(|&&block| is_inside(block) && !is_after[block]));
    }
}
