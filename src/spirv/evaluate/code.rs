//! The compiled form of a module.
//!
//! Every scalar, of a value or of a variable, has a register, and every register has a cell for each lane. Nothing
//! recurses, so functions need no frames. Steps are laid out so that running the lanes with the lowest program counter
//! first makes them meet at merge blocks: callees before callers, and a construct's body before its continue target,
//! which comes before its merge block.

use super::number::Number;
use super::origin::Origin;
use super::ranges::Operation;
use super::scalar::Function;
use crate::machine::{Cell, Dim, LookupKind, LookupOperand, Modes, Port, SamplePoint, SamplerId, TexelKind};
use smallvec::SmallVec;
use std::ops::Range;

pub(super) type Reg = u32;
pub(super) type Regs = SmallVec<[Reg; 4]>;

pub(super) const ZERO: Reg = 0;
pub(super) const UNDEFINED: Reg = 1;
pub(super) const POISON: Reg = 2;

/// A null pointer that is no device address. It stays far from any other when an offset is added.
pub(super) const NULL: u64 = Handle::new(Handle::MAX_BINDINGS).0;

/// The program counter of a lane that has returned from the entry point.
pub(super) const ENDED: u32 = u32::MAX - 1;
pub(super) const KILLED: u32 = u32::MAX;

pub(super) struct Code {
    pub modes: Modes,
    /// Whether floats get the ranges that Vulkan allows.
    pub ranges: bool,
    /// Whether those ranges are estimates.
    pub estimates: bool,
    /// Whether any instruction writes an output, a buffer or an image.
    pub writes: bool,
    /// The widest set of lanes that exchange values.
    pub sharing: Option<Scope>,
    /// The registers of each variable, in order.
    pub variables: Vec<Range<Reg>>,
    pub steps: Vec<Step>,
    /// For each step, the instruction that it comes from.
    pub origins: Vec<Origin>,
    pub edges: Vec<Edge>,
    /// To and from, for phis.
    pub copies: Vec<(Reg, Reg)>,
    pub entry: u32,
    pub registers: u32,
    /// The registers that do not start undefined.
    pub initial: Vec<(Reg, Cell)>,
    /// In the order of their registers.
    pub inputs: Vec<Slot>,
    /// In the order of their ports.
    pub outputs: Vec<Slot>,
    pub bindings: Vec<Binding>,
    /// By id, the registers that hold its scalars.
    pub values: Vec<Regs>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Edge {
    pub target: u32,
    pub copies: Range<usize>,
}

pub(super) enum Step {
    Apply {
        function: Function,
        from: Number,
        to: Number,
        dst: Reg,
        args: [Reg; 4],
    },
    /// A float operation in range mode.
    Bound {
        operation: Box<Operation>,
        dst: Reg,
    },
    /// Sets `dst` to `value` where either argument is known to be that, however undefined the other is.
    Absorb {
        dst: Reg,
        args: [Reg; 2],
        value: u64,
    },
    CheckDivision {
        args: [Reg; 2],
        number: Number,
        signed: bool,
    },
    Select {
        dst: Reg,
        condition: Reg,
        yes: Reg,
        no: Reg,
    },
    Move {
        dst: Reg,
        src: Reg,
    },
    /// Makes registers undefined.
    Forget(Range<Reg>),

    /// `base + offset + index * stride`, for a signed index of `width` bits below `length`.
    Index {
        dst: Reg,
        base: Reg,
        offset: u64,
        index: Reg,
        width: u8,
        length: u32,
        stride: u64,
    },
    /// `base + index * stride`, for a signed index of `width` bits that stays within the variable or buffer.
    Advance {
        dst: Reg,
        base: Reg,
        space: Space,
        index: Reg,
        width: u8,
        stride: u64,
    },
    Load {
        place: Place,
        dst: Reg,
    },
    Store {
        place: Place,
        src: Reg,
    },
    /// Stores the function of the old value and `args`, or without one the first argument.
    Atomic {
        place: Place,
        op: spirv::Op,
        function: Option<Function>,
        number: Number,
        dst: Reg,
        args: [Reg; 2],
    },
    /// The same in range mode, with the old value before the operation's one argument.
    BoundAtomic {
        place: Place,
        op: spirv::Op,
        operation: Box<Operation>,
        dst: Reg,
    },
    ArrayLength {
        dst: Reg,
        pointer: Reg,
        offset: u32,
        stride: u32,
    },
    /// All active lanes must name the same descriptor.
    RequireUniform(Reg),
    Image(Box<ImageStep>),
    Interpolate {
        dst: Reg,
        pointer: Reg,
        offset: u32,
        at: InterpolateAt,
    },

    /// Each quad, subgroup or group must be here whole or not at all.
    Converge(Scope),
    /// Before an operation on a subgroup's active lanes. Vulkan only fixes which those are if all of them are here.
    Gather,
    /// Orders accesses to shared registers.
    Barrier,
    /// Reads the lane of the quad whose index is `own & keep | set`.
    QuadRead {
        dst: Reg,
        src: Reg,
        keep: u8,
        set: u8,
    },
    Subgroup {
        operation: SubgroupOperation,
        dst: Reg,
        value: Reg,
        operand: Reg,
    },
    Fold {
        fold: Box<Fold>,
        dst: Reg,
        value: Reg,
    },
    Demote,
    IsHelper(Reg),
    EmitVertex(u32),
    EndPrimitive(u32),

    Jump(u32),
    /// Values and edges.
    Branch {
        selector: Reg,
        cases: SmallVec<[(u64, u32); 1]>,
        default: u32,
    },
    /// To the program counter in the register.
    Return(Reg),
    Kill,
    Unreachable,
}

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    /// The pointer is a register.
    Lane,
    /// The pointer is a register, of which all lanes use lane 0's cell.
    Shared,
    /// The pointer is a [`Handle`].
    Descriptor,
    /// The pointer has an image's index in its high half and a texel's in its low half.
    Texel,
    /// The pointer is a device address.
    Physical,
}

impl Space {
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Descriptor | Self::Physical)
    }
}

/// A scalar of `width` bits, `offset` registers or bytes past where `pointer` points.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub space: Space,
    pub width: u8,
    pub pointer: Reg,
    pub offset: u32,
}

/// An image, a sampler, or a byte of a buffer. It adds like an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Handle(pub u64);

impl Handle {
    pub const ELEMENT_STRIDE: u64 = 1 << 36;
    pub const MAX_ELEMENTS: u32 = 1 << 16;
    pub const MAX_BINDINGS: usize = (1 << 12) - 1;

    pub const fn new(binding: usize) -> Self {
        Self((binding as u64) << 52)
    }

    /// An index into [`Code::bindings`].
    pub fn binding(self) -> usize {
        (self.0 >> 52) as usize
    }

    pub fn element(self) -> u32 {
        (self.0 / Self::ELEMENT_STRIDE) as u32 % Self::MAX_ELEMENTS
    }

    pub fn byte(self) -> u64 {
        self.0 % Self::ELEMENT_STRIDE
    }
}

/// A variable that the host binds.
pub(super) struct Binding {
    pub kind: BindingKind,
    /// `None` if nothing is bound there.
    pub label: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BindingKind {
    PushConstants,
    Uniform,
    Storage,
    Image(ImageType),
    Sampler(SamplerId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Quad,
    Subgroup,
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SubgroupOperation {
    Elect,
    All,
    Any,
    AllEqual,
    /// This word of the mask.
    Ballot(u8),
    First,
    Broadcast,
    Shuffle,
    ShuffleXor,
    ShuffleUp,
    ShuffleDown,
    /// Within clusters of so many lanes, or else the whole subgroup.
    Rotate(Option<u32>),
    QuadBroadcast,
    QuadSwap,
    /// The lane's own index, and how many a subgroup can have.
    Lane,
    Size,
}

/// A reduction, or a scan.
pub(super) struct Fold {
    pub function: Function,
    pub number: Number,
    pub identity: u64,
    pub operation: spirv::GroupOperation,
    /// For a clustered reduction.
    pub cluster: usize,
    /// It rounds, so Vulkan fixes the result of no more than two terms.
    pub depends_on_order: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum InterpolateAt {
    Centroid,
    Sample(Reg),
    Offset([Reg; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ImageType {
    pub dim: Dim,
    pub is_attachment: bool,
    pub arrayed: bool,
    pub texel_kind: TexelKind,
    /// Its texels are 64-bit integers.
    pub is_wide: bool,
    pub format: spirv::ImageFormat,
}

pub(super) struct ImageStep {
    pub ty: ImageType,
    pub image: Reg,
    pub results: Regs,
    /// For the code that a sparse instruction also gives.
    pub residency: Option<Reg>,
    pub operation: ImageOperation,
}

pub(super) enum ImageOperation {
    Lookup { kind: LookupKind, sampler: Reg, operands: Vec<(LookupOperand, Regs)> },
    Read(Texel),
    Write(Texel, Regs),
    Pointer(Texel),
    Size { level: Reg },
    Levels,
    Samples,
}

pub(super) struct Texel {
    pub coordinate: Regs,
    pub level: Reg,
    pub sample: Reg,
}

/// One scalar of an input or output.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub register: Reg,
    pub port: Port,
    pub width: u32,
    pub vertex: Option<u32>,
    /// Whether with perspective, and where. `None` but for fragment inputs that are not flat.
    pub interpolation: Option<(bool, SamplePoint)>,
    pub stream: u32,
    pub capture: Option<Capture>,
    /// For a built-in in a block: the block's type and the member.
    pub member: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Capture {
    pub buffer: u32,
    pub stride: u32,
    pub offset: u32,
}
