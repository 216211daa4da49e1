//! Finds the nodes, by following the control stack.

use super::order::RegisterSet;
use super::{Code, Flow, MAX_INSTRUCTIONS, Token, is_conditional};
use crate::front::maxwell::{Error, ErrorKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

const MAX_STACK_DEPTH: usize = 1024;

pub struct Graph {
    /// Some way leads to a SYNC, BRK or the like for which the control stack has no target.
    pub has_stray_pop: bool,
    pub nodes: Vec<Node>,
    /// Reverse postorder, and then [`Graph::EXIT`].
    pub order: SmallVec<[usize; 4]>,
    pub(super) frames: Vec<Frame>,
    numbers: FxHashMap<(u32, u32), u32>,
    frame_numbers: FxHashMap<(Token, u32, u32), u32>,
}

/// Straight code, which may end in one instruction that moves control.
#[derive(Default)]
pub struct Node {
    pub items: Range<usize>,
    pub end: End,
    /// If `is_conditional`, the last is the next instruction's.
    pub successors: SmallVec<[usize; 2]>,
    pub is_conditional: bool,
    /// No invocation takes the edge to its first successor.
    pub(super) has_dead_edge: bool,
    pub predecessors: u32,
    /// Where a back edge leads here: the registers that may change on the way round.
    pub loop_writes: Option<Box<RegisterSet>>,
    /// The nodes where invocations that part in this one's loop, and at its end, meet again.
    pub loop_merge: Option<usize>,
    pub branch_merge: Option<usize>,
    pub may_repeat: bool,
    /// Every invocation runs it exactly once.
    pub is_uniform: bool,
    /// The top frames at its start and at its end.
    pub(super) stacks: [u32; 2],
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum End {
    /// To the one successor, or to the first if the condition holds.
    #[default]
    Jump,
    /// To the successor for each case of that table.
    Table(u32),
}

/// A control stack, as its top entry. Frame 0 is the empty stack.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub token: Token,
    pub target: u32,
    pub below: u32,
    depth: u32,
    /// The item that pushed it.
    origin: usize,
}

impl Graph {
    /// Has no code.
    pub const EXIT: usize = 0;
    pub const ENTRY: usize = 1;

    pub fn new(code: &Code) -> Result<Self, Error> {
        let mut graph = Self::without_order(code)?;
        graph.analyse(code);
        Ok(graph)
    }

    /// Only the nodes and their edges.
    #[inline(always)]
    pub(super) fn without_order(code: &Code) -> Result<Self, Error> {
        let (order, frames, numbers, frame_numbers) = Default::default();
        let nodes = vec![Node::default(), Node::default()];
        let mut graph = Self { has_stray_pop: false, nodes, order, frames, numbers, frame_numbers };
        let (mut next, mut instructions) = (Self::ENTRY, 0);
        while next < graph.nodes.len() {
            graph.follow(code, next)?;
            instructions += graph.nodes[next].items.len() + graph.nodes[next].successors.len() - 1;
            if instructions > MAX_INSTRUCTIONS {
                return Err(ErrorKind::TooLarge { what: "instructions", limit: MAX_INSTRUCTIONS }.into());
            }
            next += 1;
        }
        Ok(graph)
    }

    /// For a node that ends in a table: the values that choose its successors after the first, which is the default.
    pub fn cases(code: &Code, table: u32) -> Vec<u32> {
        let table = &code.tables[table as usize];
        table.cases.keys().copied().skip(usize::from(!table.exits_by_default())).collect()
    }

    fn follow(&mut self, code: &Code, node: usize) -> Result<(), Error> {
        let (mut position, mut stack) = (self.nodes[node].items.start, self.nodes[node].stacks[0]);
        loop {
            let item = &code.items[position];
            if let Flow::Push(token) = item.flow {
                stack = self.push(stack, token, item.target, position).map_err(|kind| kind.at(&item.inst))?;
            }
            position += 1;
            let goes_on = matches!(item.flow, Flow::Next | Flow::Push(_));
            if !goes_on || code.items.get(position).is_none_or(|next| next.is_leader) {
                (self.nodes[node].items.end, self.nodes[node].stacks[1]) = (position, stack);
                return self.link(code, node, stack).map_err(|kind| kind.at(&item.inst));
            }
        }
    }

    fn link(&mut self, code: &Code, node: usize, stack: u32) -> Result<(), ErrorKind> {
        let last = self.nodes[node].items.end - 1;
        let item = &code.items[last];
        let next = item.inst.address.wrapping_add(8);
        match item.flow {
            Flow::Next | Flow::Push(_) => return self.add_edge(code, node, next, stack),
            Flow::Jump => self.add_edge(code, node, item.target, stack)?,
            Flow::Call => {
                if self.stack(stack).any(|frame| frame.origin == last) {
                    return Err(ErrorKind::Unsupported("a recursive call"));
                }
                let stack = self.push(stack, Token::Return, next, last)?;
                self.add_edge(code, node, item.target, stack)?;
            }
            Flow::Table => {
                self.nodes[node].end = End::Table(item.target);
                let table = &code.tables[item.target as usize];
                self.nodes[node].has_dead_edge = table.cases.is_empty() && !table.is_open;
                if table.exits_by_default() {
                    self.connect(node, Self::EXIT);
                }
                for &target in table.cases.values() {
                    self.add_edge(code, node, target, stack)?;
                }
            }
            Flow::Pop(token) => {
                let frame = self.stack(stack).find(|frame| frame.token == token);
                match frame {
                    Some(frame) => self.add_edge(code, node, frame.target, frame.below)?,
                    None if token == Token::Return => self.connect(node, Self::EXIT),
                    // A loose bound may have led here by another table's entry, which no invocation takes.
                    None if !code.tables.is_empty() => {
                        (self.nodes[node].has_dead_edge, self.has_stray_pop) = (true, true);
                        self.connect(node, Self::EXIT);
                    }
                    None => return Err(ErrorKind::Illegal("the control stack holds no target for it")),
                }
            }
            Flow::Exit => self.connect(node, Self::EXIT),
        }
        self.nodes[node].is_conditional = is_conditional(&item.inst);
        if self.nodes[node].is_conditional { self.add_edge(code, node, next, stack) } else { Ok(()) }
    }

    fn add_edge(&mut self, code: &Code, from: usize, address: u32, stack: u32) -> Result<(), ErrorKind> {
        let item = code.locate(address)?;
        let to = self.find(item, stack).unwrap_or_else(|| {
            self.numbers.insert((item as u32, stack), self.nodes.len() as u32);
            self.nodes.push(Node { items: item..item, stacks: [stack; 2], ..Node::default() });
            self.nodes.len() - 1
        });
        self.connect(from, to);
        Ok(())
    }

    pub(super) fn find(&self, item: usize, stack: u32) -> Option<usize> {
        match (item as u32, stack) {
            (0, 0) => Some(Self::ENTRY),
            key => self.numbers.get(&key).map(|&node| node as usize),
        }
    }

    fn connect(&mut self, from: usize, to: usize) {
        self.nodes[from].successors.push(to);
        self.nodes[to].predecessors += 1;
    }

    pub(super) fn frame(&self, stack: u32) -> Option<Frame> {
        stack.checked_sub(1).map(|index| self.frames[index as usize])
    }

    /// From the top down.
    fn stack(&self, stack: u32) -> impl Iterator<Item = Frame> {
        std::iter::successors(self.frame(stack), |frame| self.frame(frame.below))
    }

    /// A loop that leaves an entry behind on each round would have stacks without end, so an instruction's new entry
    /// takes the place of its old one.
    fn push(&mut self, below: u32, token: Token, target: u32, origin: usize) -> Result<u32, ErrorKind> {
        let own = self.stack(below).find(|frame| frame.origin == origin || frame.token == Token::Return);
        let below = own.filter(|frame| frame.origin == origin).map_or(below, |frame| frame.below);
        let depth = self.frame(below).map_or(1, |frame| frame.depth + 1);
        if depth as usize > MAX_STACK_DEPTH {
            return Err(ErrorKind::TooLarge { what: "entries on the control stack", limit: MAX_STACK_DEPTH });
        }
        Ok(*self.frame_numbers.entry((token, target, below)).or_insert_with(|| {
            self.frames.push(Frame { token, target, below, depth, origin });
            self.frames.len() as u32
        }))
    }
}
