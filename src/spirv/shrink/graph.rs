//! The control flow of one function.

use crate::module::Operands;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};

pub fn label(block: &Block) -> Word {
    block.label_id().unwrap_or(0)
}

/// Each once, in the order in which the terminator names them.
pub fn successors(block: &Block) -> Vec<Word> {
    let Some(terminator) = block.instructions.last() else { return Vec::new() };
    let mut targets = Vec::new();
    let first = match terminator.op() {
        Op::Branch => 0,
        Op::BranchConditional | Op::Switch => 1,
        _ => return targets,
    };
    for target in terminator.ids_from(first) {
        if !targets.contains(&target) {
            targets.push(target);
        }
    }
    targets
}

pub fn is_merge(inst: &Instruction) -> bool {
    matches!(inst.op(), Op::SelectionMerge | Op::LoopMerge)
}

/// The merge instruction of a construct's header.
pub fn merge_of(block: &Block) -> Option<&Instruction> {
    block.instructions.iter().rev().nth(1).filter(|inst| is_merge(inst))
}

pub fn is_loop_header(block: &Block) -> bool {
    merge_of(block).is_some_and(|merge| merge.op() == Op::LoopMerge)
}

/// The merge blocks and continue targets.
pub fn structural_blocks(function: &Function) -> FxHashSet<Word> {
    function.blocks.iter().filter_map(merge_of).flat_map(|merge| merge.ids_from(0).take(2)).collect()
}

pub fn branch(target: Word) -> Instruction {
    Instruction::new(Op::Branch, None, None, vec![Operand::IdRef(target)])
}

pub fn set_terminator(block: &mut Block, terminator: Instruction) {
    block.instructions.pop();
    block.instructions.push(terminator);
}

/// Makes a block's edges to `old` go to `new`.
pub fn redirect(block: &mut Block, old: Word, new: Word) {
    let operands = block.instructions.last_mut().into_iter().flat_map(|terminator| &mut terminator.operands);
    operands.filter(|operand| **operand == Operand::IdRef(old)).for_each(|operand| *operand = Operand::IdRef(new));
}

/// Blocks are known by their positions.
pub struct Graph {
    pub positions: FxHashMap<Word, usize>,
    pub predecessors: Vec<Vec<usize>>,
    /// `None` for a block that cannot be reached. The first block has itself.
    dominators: Vec<Option<usize>>,
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        let blocks = &function.blocks;
        let positions: FxHashMap<_, _> = blocks.iter().map(label).zip(0..).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            successors(block).iter().filter_map(|to| positions.get(to)).for_each(|&to| predecessors[to].push(from));
        }
        let mut graph = Self { positions, predecessors, dominators: vec![None; blocks.len()] };
        graph.find_dominators();
        graph
    }

    /// A valid function has each block after its dominators.
    fn find_dominators(&mut self) {
        let Some(first) = self.dominators.first_mut() else { return };
        *first = Some(0);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for block in 1..self.dominators.len() {
                let reached = self.predecessors[block].iter().copied().filter(|&from| self.is_reached(from));
                let common = reached.reduce(|a, b| self.common_dominator(a, b));
                let dominator = common.map(|common| if common < block { common } else { 0 });
                if dominator.is_some() && self.dominators[block].is_none_or(|old| dominator < Some(old)) {
                    self.dominators[block] = dominator;
                    has_changed = true;
                }
            }
        }
    }

    fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            if a > b {
                a = self.dominators[a].unwrap_or(0);
            } else {
                b = self.dominators[b].unwrap_or(0);
            }
        }
        a
    }

    pub fn is_reached(&self, block: usize) -> bool {
        self.dominators[block].is_some()
    }

    /// The block itself, and then each that all paths to it pass, nearest first.
    pub fn dominators(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(block), |&block| self.dominators[block].filter(|_| block != 0))
    }

    /// The instructions that have always run before the one at `position` of `block`, latest first.
    pub fn earlier<'a>(
        &self,
        function: &'a Function,
        block: usize,
        position: usize,
    ) -> impl Iterator<Item = &'a Instruction> {
        let above = self.dominators(block).skip(1).flat_map(|block| function.blocks[block].instructions.iter().rev());
        function.blocks[block].instructions[..position].iter().rev().chain(above).chain(&function.parameters)
    }
}
