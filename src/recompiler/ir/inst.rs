//! An instruction, and the meanings of its immediate.

use super::{Func, Op, Spec, Type, Value, Var};
use shadewright_vocabulary::named_enum;

bitflags::bitflags! {
    /// What an instruction promises or demands beyond its operation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        /// On a partial operation: the program promises that the operands need no guard.
        const UNCHECKED = 1;
        /// On float arithmetic: later compilers may not fuse or reorder it.
        const PRECISE = 2;
        /// On an access to an array of descriptors: the element may differ between invocations.
        const NON_UNIFORM = 4;
        /// On a 32-bit result: later compilers may compute it with no more than 16 bits of precision.
        const RELAXED = 8;
        /// On an atomic: it need be atomic only within the invocation. Without any of the four scopes, it is so within
        /// the workgroup for workgroup memory, and within the queue family for all else.
        const INVOCATION_SCOPE = 16;
        /// On an atomic: within the subgroup.
        const SUBGROUP_SCOPE = 32;
        /// On an atomic of a compute shader: within the workgroup.
        const WORKGROUP_SCOPE = 64;
        /// On an atomic: within the device. Only Vulkan's memory model tells that from the queue family.
        const DEVICE_SCOPE = 128;
    }
}

impl Flags {
    /// The scopes of an atomic, of which it has at most one.
    pub const SCOPES: Self =
        Self::INVOCATION_SCOPE.union(Self::SUBGROUP_SCOPE).union(Self::WORKGROUP_SCOPE).union(Self::DEVICE_SCOPE);
}

/// An instruction, block parameter or constant. Its operands are in the function that owns it.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result, or [`Type::VOID`].
    pub ty: Type,
    /// Only those that apply to `op`.
    pub flags: Flags,
    pub(super) arg_count: u8,
    pub(super) first_arg: u32,
    /// What is known of the operation before it runs: the bits of a scalar constant, the lane of an `extract` or
    /// `insert`, the number of a column, a geometry stream, a callee or a specialisation constant, or what
    /// [`Inst::swizzle_imm`], [`Inst::factors_imm`], [`Barrier::imm`] or [`Scan::imm`] gives. That of an access or
    /// image operation is for the methods here to decode. Any other operation has 0.
    pub imm: u64,
}

impl Inst {
    /// The most operands that an instruction can have.
    pub(crate) const MAX_ARGS: usize = u8::MAX as usize;

    #[inline(always)]
    pub(super) fn arg_range(&self) -> std::ops::Range<usize> {
        self.first_arg as usize..self.first_arg as usize + usize::from(self.arg_count)
    }

    /// For a load, store, atomic or other access: where it goes.
    pub fn access(&self) -> Access {
        Access { var: Var(self.imm as u16 as u32), stride: (self.imm >> 16) as u16, offset: (self.imm >> 32) as u32 }
    }

    /// For an image operation: its variables, and which operands it has.
    pub fn image_access(&self) -> ImageAccess {
        let sampler = (self.imm >> 16) as u16;
        ImageAccess {
            image: Var(self.imm as u16 as u32),
            sampler: (sampler != u16::MAX).then_some(Var(sampler.into())),
            operands: ImageOperands((self.imm >> 32) as u16),
            component: (self.imm >> 48) as u8,
            residency: self.imm >> 56 & 1 != 0,
        }
    }

    /// For `barrier` and `memory_barrier`: the scopes and classes.
    pub fn barrier(&self) -> Barrier {
        let scope = |bits: u64| Scope::ALL[(bits & 3) as usize];
        let classes = MemoryClasses::from_bits_truncate((self.imm >> 4) as u8);
        Barrier { execution: scope(self.imm), memory: scope(self.imm >> 2), classes }
    }

    /// For `call`: the function.
    pub fn callee(&self) -> Func {
        Func(self.imm as u32)
    }

    /// For `specialised`: the constant.
    pub fn spec(&self) -> Spec {
        Spec(self.imm as u32)
    }

    /// For `position`: what each of its operands is multiplied by.
    pub fn factors(&self) -> [u32; 2] {
        [self.imm as u32, (self.imm >> 32) as u32]
    }

    /// The immediate of a `position` with these factors.
    pub fn factors_imm([outer, inner]: [u32; 2]) -> u64 {
        u64::from(outer) | u64::from(inner) << 32
    }

    /// For a subgroup reduction: which invocations it combines.
    pub fn scan(&self) -> Scan {
        match self.imm & 3 {
            0 => Scan::All,
            1 => Scan::Inclusive,
            2 => Scan::Exclusive,
            _ => Scan::Cluster((self.imm >> 2) as u32),
        }
    }

    /// For `swizzle`: the source of result lane `lane`, counting through the first operand and then the second.
    pub fn swizzle_source(&self, lane: u32) -> u32 {
        (self.imm >> (8 * lane)) as u8 as u32
    }

    /// The immediate of a `swizzle` that takes these lanes.
    pub fn swizzle_imm(sources: &[u32]) -> u64 {
        sources.iter().rev().fold(0, |imm, &source| imm << 8 | u64::from(source as u8))
    }
}

/// The active invocations of its subgroup whose values a reduction combines for one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// Every one.
    All,
    /// Those up to it, and itself.
    Inclusive,
    /// Those before it.
    Exclusive,
    /// Those in its aligned run of so many, which is a power of two.
    Cluster(u32),
}

impl Scan {
    /// The immediate, for [`Builder::push`](super::Builder::push).
    pub fn imm(self) -> u64 {
        match self {
            Self::All => 0,
            Self::Inclusive => 1,
            Self::Exclusive => 2,
            Self::Cluster(size) => 3 | u64::from(size) << 2,
        }
    }
}

/// The place `index * stride + offset` of a variable, in bytes for buffers and in scalars otherwise.
///
/// The operands are the index, then the data that the operation takes, then the element if the variable
/// [has elements](super::VariableKind::has_elements). A fixed place has the constant index 0 and stride 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Any variable but an image or a sampler.
    pub var: Var,
    /// What one step of the index adds. In a buffer, a multiple of the scalar's size or of 4, whichever is less.
    pub stride: u16,
    /// The place at index 0, aligned as the stride is.
    pub offset: u32,
}

impl Access {
    /// A program has fewer variables than this, so that one fits an immediate.
    pub(crate) const MAX_VARIABLES: usize = u16::MAX as usize;

    /// The place `offset`, which no index moves.
    pub fn fixed(var: Var, offset: u32) -> Self {
        Self { var, stride: 0, offset }
    }

    #[doc(hidden)]
    pub fn imm(self) -> u64 {
        u64::from(self.var.0 as u16) | u64::from(self.stride) << 16 | u64::from(self.offset) << 32
    }
}

/// An [`Access`] with the operands that complete it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The part that is known before the program runs.
    pub access: Access,
    /// An unsigned `i32`. In a checked access, one that is too large names the last place that fits.
    pub index: Value,
    /// An `i32` that names a vertex or a descriptor, or the `i32x2` that is a buffer's address, exactly if the variable
    /// has elements.
    pub element: Option<Value>,
}

impl Place {
    /// The place `distance` further on.
    #[must_use]
    pub fn after(mut self, distance: u32) -> Self {
        self.access.offset = self.access.offset.wrapping_add(distance);
        self
    }
}

named_enum! {
    /// The operands that an image operation may have, in the order in which it has them.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum ImageOperand {
        /// The index into an array of images.
        Element = "element",
        /// The index into an array of samplers.
        SamplerElement = "sampler_element",
        /// With the layer last: `f32`s for an operation that filters, and `i32`s for the rest.
        Coordinate = "coordinate",
        /// The depth to compare with.
        Reference = "reference",
        /// An `f32` that is added to the implicit level.
        Bias = "bias",
        /// The mip level, of the coordinate's scalar type.
        Level = "level",
        /// The coordinate's change along the screen's x.
        GradientX = "gradient_x",
        /// Likewise along y.
        GradientY = "gradient_y",
        /// In texels.
        Offset = "offset",
        /// A gather's four offsets, as a constant `i32x4` of their x and, in `OffsetsY`, one of their y.
        OffsetsX = "offsets_x",
        /// See `OffsetsX`.
        OffsetsY = "offsets_y",
        /// Which sample of a multisampled image.
        Sample = "sample",
        /// An `f32` below which the level does not go.
        MinLevel = "min_level",
        /// The texel to store, or an atomic's operand.
        Data = "data",
        /// What a compare-exchange expects to find.
        Comparator = "comparator",
    }
}

/// A set of [`ImageOperand`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageOperands(u16);

impl ImageOperands {
    /// Whether `operand` is in the set.
    pub const fn has(self, operand: ImageOperand) -> bool {
        self.0 & 1 << operand as u16 != 0
    }

    #[doc(hidden)]
    pub const fn with(self, operand: ImageOperand) -> Self {
        Self(self.0 | 1 << operand as u16)
    }

    /// Where `operand` is among the instruction's operands.
    #[doc(hidden)]
    pub fn position(self, operand: ImageOperand) -> Option<usize> {
        self.has(operand).then(|| (self.0 & ((1 << operand as u16) - 1)).count_ones() as usize)
    }

    /// The members, in the order of the instruction's operands.
    pub fn iter(self) -> impl Iterator<Item = ImageOperand> {
        ImageOperand::ALL.iter().copied().filter(move |&operand| self.has(operand))
    }
}

/// The immediate of an image operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct ImageAccess {
    /// A variable of [`VariableKind::Image`](super::VariableKind::Image).
    pub image: Var,
    /// Exactly where an operation that filters meets an image that is not combined.
    pub sampler: Option<Var>,
    /// Which operands the instruction has.
    pub operands: ImageOperands,
    /// The lane that a gather without a reference collects; otherwise 0.
    pub component: u8,
    /// It gives no texel, but the `i32` that tells [`Op::IsResident`] whether all that it would read is in memory.
    pub residency: bool,
}

impl ImageAccess {
    #[doc(hidden)]
    pub fn imm(self) -> u64 {
        let sampler = self.sampler.map_or(u16::MAX, |sampler| sampler.0 as u16);
        u64::from(self.image.0 as u16)
            | u64::from(sampler) << 16
            | u64::from(self.operands.0) << 32
            | u64::from(self.component) << 48
            | u64::from(self.residency) << 56
    }
}

named_enum! {
    /// The invocations that a barrier concerns.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum Scope {
        Subgroup = "subgroup",
        /// A compute workgroup, or the invocations of one patch.
        Workgroup = "workgroup",
        Device = "device",
        /// The same as the device, except in Vulkan's memory model.
        QueueFamily = "queue_family",
    }
}

bitflags::bitflags! {
    /// The memory that a barrier orders.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MemoryClasses: u8 {
        /// Storage buffers.
        const BUFFER = 1;
        /// Workgroup variables.
        const WORKGROUP = 2;
        /// Storage images and storage texel buffers.
        const IMAGE = 4;
    }
}

/// The immediate of `barrier` and `memory_barrier`.
///
/// `execution` is at most the workgroup, and a `memory_barrier` has `Subgroup` there and at least one class. Only
/// compute shaders have workgroup memory or order memory at workgroup scope. A workgroup `barrier` is for them and for
/// tessellation control shaders, where it also orders outputs. Without classes, `memory` is `Subgroup` and unused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// The invocations that wait for each other.
    pub execution: Scope,
    /// The invocations that then see each other's writes.
    pub memory: Scope,
    /// The memory of which they do.
    pub classes: MemoryClasses,
}

impl Barrier {
    /// The immediate, for [`Builder::push`](super::Builder::push).
    pub fn imm(self) -> u64 {
        self.execution as u64 | (self.memory as u64) << 2 | u64::from(self.classes.bits()) << 4
    }
}
