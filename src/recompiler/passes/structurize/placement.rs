//! Puts each block under an owner: as an arm inside the owner's construct, or as a follower after it.
//!
//! The owner starts as the nearest block that all sources are under, as a dominator is. A block then rises out of the
//! loops that it leaves, and to the header that names it as its merge point. So each edge leads to an arm of its own
//! block, to a later follower of a block above it, or to a latch.

use super::loops::Loops;
use crate::ir::cfg::Dominators;
use crate::ir::{Arena, Block, Function, Merge, Terminator};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Arm,
    Follower,
    Latch,
}

pub struct Placement {
    /// The entry is its own.
    pub owner: Arena<Block, Block>,
    pub position: Arena<Block, Position>,
    /// In the order in which they run.
    pub followers: Arena<Block, SmallVec<[Block; 1]>>,
    /// Each block's depth, and an owner further up. The distances are those of a skew-binary number, so that any
    /// owner above is a logarithmic number of steps away.
    shortcuts: Arena<Block, (u32, Block)>,
}

impl Placement {
    /// With `is_convergent`, what follows a loop runs only once all invocations have left it.
    pub fn new(func: &Function, loops: &Loops, is_convergent: bool) -> Self {
        let count = func.blocks.len();
        let dominators = Dominators::new(func, &loops.predecessors);
        let (merging_header, main_exit) = (merging_headers(func, &dominators), main_exits(loops, &dominators));
        let mut placement = Self {
            owner: Arena::filled(count, Function::ENTRY),
            position: Arena::filled(count, Position::Arm),
            followers: Arena::filled(count, SmallVec::new()),
            shortcuts: Arena::filled(count, (0, Function::ENTRY)),
        };
        for block in func.blocks.handles().skip(1) {
            if let Some(header) = loops.around[block].filter(|_| loops.is_latch(block)) {
                placement.set_owner(block, header);
                placement.position[block] = Position::Latch;
                continue;
            }
            let sources = loops.entries(block).iter().rev().map(|edge| edge.from);
            let mut owner = sources.reduce(|a, b| placement.common_owner(a, b)).expect("the block is reachable");
            let mut follows = is_join(func, loops, block);
            if let Some(left) = loops.left_between(owner, block) {
                // Where the source says how the loop ends, whatever comes before that stays inside.
                let has_merge = matches!(func.blocks[left].merge, Merge::Loop { exit, .. }
                    if merging_header[exit].is_some() && !loops.contains(left, exit));
                if !has_merge && (follows || is_convergent || main_exit[left] == Some(block)) {
                    (owner, follows) = (left, true);
                }
            }
            if let Some(header) =
                merging_header[block].filter(|&header| placement.can_rise(loops, block, owner, header))
            {
                (owner, follows) = (header, true);
            }
            placement.set_owner(block, owner);
            if follows {
                placement.make_follower(block);
            }
        }
        placement
    }

    pub fn make_follower(&mut self, block: Block) {
        self.position[block] = Position::Follower;
        self.followers[self.owner[block]].push(block);
    }

    fn set_owner(&mut self, block: Block, owner: Block) {
        let (depth, near) = self.shortcuts[owner];
        let (near_depth, far) = self.shortcuts[near];
        let are_equally_long = depth - near_depth == near_depth - self.shortcuts[far].0;
        self.owner[block] = owner;
        self.shortcuts[block] = (depth + 1, if are_equally_long { far } else { owner });
    }

    /// The first of `block` and the owners above it that is not after `limit`. An owner comes before all under it.
    fn climb(&self, mut block: Block, limit: Block) -> Block {
        while block > limit {
            let (_, shortcut) = self.shortcuts[block];
            block = if shortcut > limit { shortcut } else { self.owner[block] };
        }
        block
    }

    fn common_owner(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if a > b { a = self.climb(a, b) } else { b = self.climb(b, a) }
        }
        a
    }

    /// Whether `header` is `owner` or above it, and within the loop that `block` belongs to.
    fn can_rise(&self, loops: &Loops, block: Block, owner: Block, header: Block) -> bool {
        self.climb(owner, header) == header && loops.around[block].is_none_or(|home| home < header)
    }
}

/// Several edges need no join only if they are cases of one switch, and carry nothing.
fn is_join(func: &Function, loops: &Loops, block: Block) -> bool {
    let [first, .., last] = loops.entries(block) else { return false };
    let is_switch = matches!(func.blocks[first.from].terminator, Terminator::Switch { .. });
    first.from != last.from || !is_switch || !func.blocks[block].params.is_empty()
}

/// The outermost block that names each block as its merge point, and dominates it.
fn merging_headers(func: &Function, dominators: &Dominators) -> Arena<Block, Option<Block>> {
    let mut headers = Arena::filled(func.blocks.len(), None);
    for (header, data) in func.blocks.iter().rev() {
        if let Some(merge) = data.merge.block().filter(|&merge| merge != header && dominators.dominates(header, merge))
        {
            headers[merge] = Some(header);
        }
    }
    headers
}

/// For each loop, the exit that leads to the most blocks. The others can stay inside, where they need no dispatch.
fn main_exits(loops: &Loops, dominators: &Dominators) -> Arena<Block, Option<Block>> {
    let mut exits = Arena::filled(loops.around.len(), None);
    for block in loops.around.handles().skip(1) {
        if let Some(left) = loops.left_between(dominators.parent(block), block)
            && exits[left].is_none_or(|other| dominators.subtree_size(other) <= dominators.subtree_size(block))
        {
            exits[left] = Some(block);
        }
    }
    exits
}
