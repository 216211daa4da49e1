//! Basic blocks and the edges between them.

use super::{Block, Value};
use smallvec::SmallVec;

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A value for each of up to four lanes. It is several times as fast as `collect`.
#[inline]
pub(crate) fn each_lane(lanes: u32, mut value: impl FnMut(u32) -> Value) -> Values {
    let mut values = [Value(0); 4];
    (0..lanes).for_each(|lane| values[lane as usize] = value(lane));
    Values::from_buf_and_len(values, lanes as usize)
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub body: Vec<Value>,
    pub terminator: Terminator,
    pub merge: Merge,
}

/// Where invocations that part in the construct that a block heads meet again.
///
/// Before the structurizer this is the source's wish: any block may have one or none, and one that cannot be met is
/// ignored. After it, this is exactly SPIR-V's merge instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    #[default]
    None,
    /// For the block's branch or switch.
    Selection(Block),
    /// For the loop that starts at the block. Only the structurizer sets and reads `latch`, the continue target.
    Loop { exit: Block, latch: Option<Block> },
}

impl Merge {
    pub fn block(self) -> Option<Block> {
        match self {
            Self::None => None,
            Self::Selection(block) | Self::Loop { exit: block, .. } => Some(block),
        }
    }
}

/// A jump, with a value for each parameter of its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(target: Block, args: &[Value]) -> Self {
        Self { target, args: args.into() }
    }
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self::new(target, &[])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    /// To get here is undefined.
    #[default]
    Unreachable,
    Return(Option<Value>),
    /// Ends a fragment invocation, from any function, and drops its outputs.
    Discard,
    Jump(Edge),
    /// To the first edge if the `bool` is true.
    Branch {
        condition: Value,
        edges: [Edge; 2],
    },
    /// On an `i32`. `edges[0]` is the default, and `edges[n + 1]` is for `cases[n]`; the cases differ.
    Switch {
        selector: Value,
        cases: Vec<u32>,
        edges: Vec<Edge>,
    },
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Unreachable | Self::Return(_) | Self::Discard => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } => edges,
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Unreachable | Self::Return(_) | Self::Discard => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } => edges,
        }
    }

    /// The condition, selector or returned value.
    pub fn operand(&self) -> Option<Value> {
        match *self {
            Self::Return(value) => value,
            Self::Branch { condition: value, .. } | Self::Switch { selector: value, .. } => Some(value),
            _ => None,
        }
    }

    /// The operand, then the arguments of the edges.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operand().into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    /// Replaces each of [`Terminator::uses`].
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Return(Some(value))
        | Self::Branch { condition: value, .. }
        | Self::Switch { selector: value, .. } = self
        {
            *value = map(*value);
        }
        for arg in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = map(*arg);
        }
    }
}
