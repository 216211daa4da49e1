//! Orders the nodes, and finds their loops and merge points.

use super::{Code, Graph, Node, Token, written_registers};
use crate::front::maxwell::encoding::{Mnemonic, Name};
use crate::ir::{Block, cfg};
use smallvec::{SmallVec, smallvec};

type Predecessors = SmallVec<[usize; 2]>;

/// After this many steps, every further loop is taken to write all that the program does.
const LOOP_SEARCH_STEPS: usize = 1 << 22;

/// A set of predicates, flags and registers, which are numbered together in that order.
#[derive(Clone, Copy, Default)]
pub struct RegisterSet([u64; 5]);

impl RegisterSet {
    pub const FIRST_FLAG: usize = 7;
    pub const FIRST_REGISTER: usize = 11;

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let bits = |word: u64| std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        let members = move |(index, word)| {
            bits(word).take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
        };
        self.0.into_iter().enumerate().flat_map(members)
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }

    fn written_by(items: &[super::scan::Item]) -> Self {
        let mut set = Self::default();
        for inst in items.iter().map(|item| &item.inst) {
            for slot in written_registers(inst).map(|register| register as usize + Self::FIRST_REGISTER) {
                set.0[slot / 64] |= 1 << (slot % 64);
            }
            set.0[0] |= (1 << inst.get_or(Name::PredDest, 7) | 1 << inst.get_or(Name::PredDest2, 7)) & 0x7f;
            set.0[0] |= u64::from(inst.get(Name::SetCc) * 15) << Self::FIRST_FLAG;
            if inst.mnemonic() == Mnemonic::R2p {
                set.0[0] |= (1 << Self::FIRST_REGISTER) - 1;
            }
        }
        set
    }
}

impl Graph {
    pub(super) fn analyse(&mut self, code: &Code) {
        if self.nodes.len() == 2 && self.nodes[Self::ENTRY].predecessors == 0 {
            self.order = smallvec![Self::ENTRY, Self::EXIT];
            self.nodes.iter_mut().for_each(|node| node.is_uniform = true);
            return;
        }
        // Blocks count from the entry. The exit is left out, to come last.
        let successor = |block: Block, nth: usize| {
            let node = *self.nodes[block.0 as usize + 1].successors.get(nth)?;
            Some(if node == Self::EXIT { block } else { Block(node as u32 - 1) })
        };
        let blocks = cfg::reverse_postorder_by(self.nodes.len() - 1, successor);
        self.order = blocks.iter().map(|block| block.0 as usize + 1).chain([Self::EXIT]).collect();
        let mut position = vec![0; self.nodes.len()];
        self.order.iter().enumerate().for_each(|(index, &node)| position[node] = index);
        let goes_back = |(from, node): (usize, &Node)| node.successors.iter().any(|&to| position[to] <= position[from]);
        if self.nodes.iter().enumerate().any(goes_back) {
            let mut predecessors = vec![SmallVec::new(); self.nodes.len()];
            for (from, node) in self.nodes.iter().enumerate() {
                node.successors.iter().for_each(|&to| predecessors[to].push(from));
            }
            self.find_loop_writes(code, &position, &predecessors);
            position = self.positions_of_loops(&predecessors);
        }
        self.mark_spans(&position);
    }

    /// Positions in which no edge goes back, since all the nodes of a loop share one (Kosaraju's second pass). In the
    /// order itself, a loop's body may come after the code that follows the loop.
    fn positions_of_loops(&self, predecessors: &[Predecessors]) -> Vec<usize> {
        let (mut position, mut pending) = (vec![usize::MAX; self.nodes.len()], Vec::new());
        for (index, &first) in self.order.iter().enumerate() {
            pending.push(first);
            while let Some(node) = pending.pop() {
                if position[node] == usize::MAX {
                    position[node] = index;
                    pending.extend_from_slice(&predecessors[node]);
                }
            }
        }
        position
    }

    /// A node is uniform unless it is in a loop, or an edge passes over it.
    fn mark_spans(&mut self, position: &[usize]) {
        // For each position, the furthest target of an edge from before it.
        let mut furthest = vec![0; self.nodes.len() + 1];
        for (node, &own) in self.nodes.iter().zip(position) {
            let taken = &node.successors[usize::from(node.has_dead_edge)..];
            furthest[own + 1] = taken.iter().fold(furthest[own + 1], |most, &next| most.max(position[next]));
        }
        (1..furthest.len()).for_each(|index| furthest[index] = furthest[index].max(furthest[index - 1]));
        for (node, &own) in self.nodes.iter_mut().zip(position) {
            node.may_repeat = node.successors.iter().any(|&next| position[next] == own);
            node.is_uniform = furthest[own] <= own && !node.may_repeat;
        }
    }

    /// Walks back from each back edge to its target. A walk that gets past it has found a loop with several entries.
    fn find_loop_writes(&mut self, code: &Code, position: &[usize], predecessors: &[Predecessors]) {
        let writes: Vec<_> =
            self.nodes.iter().map(|it| RegisterSet::written_by(&code.items[it.items.clone()])).collect();
        let mut all = RegisterSet::default();
        writes.iter().for_each(|set| all.add(set));
        let (mut seen_for, mut steps, mut pending) = (vec![Self::EXIT; self.nodes.len()], 0, Vec::<usize>::new());
        for header in Self::ENTRY..self.nodes.len() {
            pending.extend(predecessors[header].iter().filter(|&&from| position[from] >= position[header]));
            if pending.is_empty() {
                continue;
            }
            let mut set = writes[header];
            seen_for[header] = header;
            while let Some(node) = pending.pop() {
                steps += 1;
                if position[node] < position[header] || steps > LOOP_SEARCH_STEPS {
                    set = all;
                    pending.clear();
                } else if std::mem::replace(&mut seen_for[node], header) != header {
                    set.add(&writes[node]);
                    pending.extend_from_slice(&predecessors[node]);
                }
            }
            self.nodes[header].loop_writes = Some(Box::new(set));
        }
    }

    /// The first loop and the first branch under an entry of the control stack meet again at its target.
    pub fn find_merge_points(&mut self, code: &Code) {
        let mut is_claimed = vec![[false; 2]; self.frames.len() + 1];
        for index in 0..self.order.len() {
            let node = self.order[index];
            let [mut at_start, at_end] = self.nodes[node].stacks;
            if self.nodes[node].loop_writes.is_some() {
                if let Some(frame) = self.frame(at_start).filter(|frame| frame.token == Token::Continue) {
                    at_start = frame.below;
                }
                // An SSY that a branch has claimed is about more than this loop.
                let [by_loop, by_branch] = is_claimed[at_start as usize];
                if !by_loop && (!by_branch || self.frame(at_start).is_some_and(|frame| frame.token == Token::Break)) {
                    is_claimed[at_start as usize] = [true; 2];
                    self.nodes[node].loop_merge = self.merge_point(code, at_start);
                }
            }
            if self.nodes[node].successors.len() > 1 && !std::mem::replace(&mut is_claimed[at_end as usize][1], true) {
                let is_ahead = |&merge: &usize| self.nodes[merge].loop_writes.is_none() || self.is_sync(at_end);
                self.nodes[node].branch_merge = self.merge_point(code, at_end).filter(is_ahead);
            }
        }
    }

    fn is_sync(&self, stack: u32) -> bool {
        self.frame(stack).is_some_and(|frame| frame.token == Token::Sync)
    }

    fn merge_point(&self, code: &Code, stack: u32) -> Option<usize> {
        let frame = self.frame(stack)?;
        self.find(code.locate(frame.target).ok()?, frame.below)
    }
}
