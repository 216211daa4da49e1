//! Basic blocks and the edges between them.

use super::{Block, Value};
use serde::{Deserialize, Serialize};
use shadewright_vocabulary::named_enum;
use smallvec::SmallVec;

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A value for each of up to four lanes. It is several times as fast as `collect`.
#[inline]
#[doc(hidden)]
pub fn each_lane(lanes: u32, mut value: impl FnMut(u32) -> Value) -> Values {
    let mut values = [Value(0); 4];
    (0..lanes).for_each(|lane| values[lane as usize] = value(lane));
    Values::from_buf_and_len(values, lanes as usize)
}

/// Straight code, and where it goes on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct BlockData {
    /// Values that each edge to the block supplies, in the place of phis. See
    /// [`Function::add_param`](super::Function::add_param).
    pub params: Values,
    /// The instructions, in the order in which they run. Constants are in no block.
    pub body: Vec<Value>,
    /// What comes after the body.
    pub terminator: Terminator,
    /// The module has the source's constructs where it can. Only convergent operations depend on that.
    pub merge: Merge,
    /// For the loop that starts at the block, in the order of [`LoopHint::ALL`]: each hint, and its count or 0.
    pub loop_hints: Vec<(LoopHint, u32)>,
    /// For the block's branch or switch: whether the source asks that all its arms be run, or that only one be.
    pub flatten: Option<bool>,
}

/// A terminator, with all that goes to the last piece when its block is split.
pub(crate) struct Ending {
    pub terminator: Terminator,
    selection: Option<Merge>,
    flatten: Option<bool>,
}

impl BlockData {
    #[inline]
    pub(crate) fn take_ending(&mut self) -> Ending {
        let selection = matches!(self.merge, Merge::Selection(_)).then(|| std::mem::take(&mut self.merge));
        Ending { terminator: std::mem::take(&mut self.terminator), selection, flatten: self.flatten.take() }
    }

    #[inline]
    pub(crate) fn set_ending(&mut self, ending: Ending) {
        (self.terminator, self.flatten) = (ending.terminator, ending.flatten);
        self.merge = ending.selection.unwrap_or(self.merge);
    }
}

named_enum! {
    /// One of SPIR-V's loop controls, in the order of their bits.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum LoopHint {
        Unroll = "unroll",
        DontUnroll = "dont_unroll",
        DependencyInfinite = "dependency_infinite",
        DependencyLength = "dependency_length",
        MinIterations = "min_iterations",
        MaxIterations = "max_iterations",
        IterationMultiple = "iteration_multiple",
        PeelCount = "peel_count",
        PartialCount = "partial_count",
    }
}

impl LoopHint {
    /// Whether a number goes with it.
    pub fn has_count(self) -> bool {
        self >= Self::DependencyLength
    }
}

/// Where invocations that part in the construct that a block heads meet again.
///
/// Before the structurizer this is the source's wish: any block may have one or none, and one that cannot be met is
/// ignored. After it, this is exactly SPIR-V's merge instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Merge {
    /// Invocations meet at a block that several edges lead to, and after a loop.
    #[default]
    None,
    /// For the block's branch or switch.
    Selection(Block),
    /// For the loop that starts at the block.
    Loop {
        /// The block after the loop.
        exit: Block,
        /// The continue target. Only the structurizer sets and reads it, so a front end gives `None`.
        latch: Option<Block>,
    },
}

impl Merge {
    #[doc(hidden)]
    pub fn block(self) -> Option<Block> {
        match self {
            Self::None => None,
            Self::Selection(block) | Self::Loop { exit: block, .. } => Some(block),
        }
    }
}

/// A jump, with a value for each parameter of its target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    /// Any block but the entry.
    pub target: Block,
    /// Of the types of the target's parameters, in order.
    pub args: Values,
}

impl Edge {
    /// An edge that passes `args`. One that passes none is also `target.into()`.
    pub fn new(target: Block, args: &[Value]) -> Self {
        Self { target, args: Values::from_slice(args) }
    }
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self { target, args: Values::new() }
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
#[repr(u8)] // A tag of its own is quicker to match than a niche.
pub enum Terminator {
    /// To get here is undefined.
    #[default]
    Unreachable,
    /// Leaves the function, with a value unless its result is void.
    Return(Option<Value>),
    /// Ends a fragment invocation, from any function, and drops its outputs.
    Discard,
    /// As `Discard`, for a program that counts on it: a driver may let a discarded invocation run on as a helper.
    Terminate,
    /// Always takes the edge.
    Jump(Edge),
    /// Takes one of two edges.
    Branch {
        /// A scalar `bool`.
        condition: Value,
        /// For true, then for false.
        edges: [Edge; 2],
    },
    /// Takes the edge of the case that equals the selector. No case falls through.
    Switch {
        /// A scalar `i32`.
        selector: Value,
        /// All different.
        cases: Vec<u32>,
        /// The default, and then one for each case.
        edges: Vec<Edge>,
    },
}

impl Terminator {
    /// The ways on within the function. Several may have one target.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Unreachable | Self::Return(_) | Self::Discard | Self::Terminate => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } => edges,
        }
    }

    #[doc(hidden)]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Unreachable | Self::Return(_) | Self::Discard | Self::Terminate => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } => edges,
        }
    }

    /// The condition, selector or returned value.
    #[doc(hidden)]
    pub fn operand(&self) -> Option<Value> {
        match *self {
            Self::Return(value) => value,
            Self::Branch { condition: value, .. } | Self::Switch { selector: value, .. } => Some(value),
            _ => None,
        }
    }

    /// The operand, then the arguments of the edges.
    #[doc(hidden)]
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operand().into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    /// Replaces the operand and the arguments of the edges.
    #[doc(hidden)]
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
