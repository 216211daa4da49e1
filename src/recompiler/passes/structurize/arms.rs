//! Chooses the arm of a branch without a join that is better written after it, as the code after an early return is.
//! Any choice is correct; this one keeps nests shallow and plain.

use super::loops::Loops;
use super::placement::{Placement, Position};
use crate::ir::{Arena, Block, Function};

pub struct Arms {
    size: Arena<Block, u32>,
    /// All that is under the block ends in a return, a `break` or a `continue`.
    leaves: Arena<Block, bool>,
}

impl Arms {
    pub fn new(func: &Function, loops: &Loops, placement: &Placement) -> Self {
        let mut arms =
            Self { size: Arena::filled(func.blocks.len(), 1), leaves: Arena::filled(func.blocks.len(), true) };
        for (block, data) in func.blocks.iter().rev() {
            let leaves_by = |target: Block| match placement.position[target] {
                _ if target <= block => true,
                Position::Arm => arms.leaves[target],
                Position::Follower => loops.is_header(placement.owner[target]),
                Position::Latch => true,
            };
            arms.leaves[block] = match placement.followers[block].last() {
                Some(&last) => arms.leaves[last],
                None => data.terminator.edges().iter().all(|edge| leaves_by(edge.target)),
            };
            if block != Function::ENTRY {
                arms.size[placement.owner[block]] += arms.size[block];
            }
        }
        // From here on it also says whether an edge to a follower or latch leaves.
        for block in func.blocks.handles().filter(|&block| placement.position[block] != Position::Arm) {
            arms.leaves[block] = loops.is_header(placement.owner[block]);
        }
        arms
    }

    pub fn continuation(&self, func: &Function, placement: &Placement, block: Block, is_deep: bool) -> Option<Block> {
        let targets = || func.blocks[block].terminator.edges().iter().map(|edge| edge.target);
        let is_arm = |&target: &Block| placement.position[target] == Position::Arm;
        let mut staying = targets().filter(|&target| !self.leaves[target]);
        match staying.next().filter(|_| !is_deep) {
            None => targets().filter(is_arm).max_by_key(|&arm| self.size[arm]),
            Some(only) => Some(only).filter(|only| is_arm(only) && staying.all(|target| target == *only)),
        }
    }
}
