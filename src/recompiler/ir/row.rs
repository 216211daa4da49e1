//! What a row of the opcode table says: a type rule, effects and a SPIR-V mapping.

use super::typing::Typing;
use super::{Flags, ScalarSet, Stages, Type};

#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    pub form: Form,
    pub traits: Traits,
    pub stages: Stages,
    pub spirv: Mapping,
    /// The flags that an instruction may have.
    pub flags: Flags,
    pub(super) typing: Typing,
}

impl Row {
    pub(super) const fn new(name: &'static str, form: Form, traits: Traits, stages: Stages, spirv: Mapping) -> Self {
        let mut flags = Flags::empty();
        if traits.contains(Traits::PARTIAL) {
            flags = flags.union(Flags::UNCHECKED);
        }
        if traits.contains(Traits::ROUNDS) {
            flags = flags.union(Flags::PRECISE);
        }
        if matches!(form, Form::Access(_) | Form::Image(_)) {
            flags = flags.union(Flags::NON_UNIFORM);
        }
        if matches!(
            form,
            Form::Access(
                AccessForm::Atomic(_) | AccessForm::CompareExchange | AccessForm::AtomicLoad | AccessForm::AtomicStore
            ) | Form::Image(
                ImageForm::Atomic | ImageForm::CompareExchange | ImageForm::AtomicLoad | ImageForm::AtomicStore
            )
        ) {
            flags = flags.union(Flags::SCOPES);
        } else if matches!(form, Form::Plain(_) | Form::Matrix | Form::Image(_) | Form::Access(AccessForm::Load)) {
            flags = flags.union(Flags::RELAXED);
        }
        let typing = if let Form::Plain(signature) = &form { Typing::of(signature) } else { Typing::NONE };
        Self { name, form, traits, stages, spirv, flags, typing }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// The first two operands can swap.
        const COMMUTATIVE = 1;
        /// SPIR-V leaves it undefined for some operands, so it is guarded unless it is marked unchecked.
        const PARTIAL = 2;
        /// Its result depends on state that can change.
        const READS = 4;
        /// It stays even if nothing uses its result.
        const EFFECT = 8;
        /// Other invocations take part, so it is never copied, moved or merged across blocks.
        const CONVERGENT = 16;
        /// It rounds, so it may be marked precise.
        const ROUNDS = 32;
        /// Its result is that of its [expansion](super::expand) into other operations.
        const COMPOSED = 64;
    }
}

/// The operands and immediate of an operation, and their types.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
#[repr(u8)] // A tag of its own is quicker to match than a niche.
pub enum Form {
    /// No immediate, and types that follow from one type `T`.
    Plain(Signature),
    /// In no block. A scalar has its bits in the immediate; a vector has scalar constants as operands.
    Constant,
    /// In its block's parameters.
    Parameter,
    /// A vector from a scalar for each lane.
    Construct,
    /// A vector from the lanes of scalars and vectors.
    Concatenate,
    /// No operands, and a specialisation constant in the immediate.
    Specialised,
    /// Two `i32`s, and their factors in the immediate.
    Position,
    /// It takes or gives a matrix, with the types that [`matrix_result`](super::matrix_result) allows.
    Matrix,
    /// Two equal vectors of integers or two `i32`s of four bytes, then the addend if it has one. Gives an integer that
    /// is at least as wide as a lane.
    IntegerDot { has_addend: bool },
    /// A scalar or vector from the set, and a [`Scan`](super::Scan) in the immediate.
    Reduction(ScalarSet),
    /// A vector, and the lane in the immediate.
    Extract,
    /// A vector and a scalar, and the lane in the immediate.
    Insert,
    /// Two vectors of one scalar, and the sources of the result's two to four lanes in the immediate.
    Swizzle,
    /// Between types other than `bool` that differ but have as many bits. Lane 0 has the lowest.
    Bitcast,
    /// An [`Access`](super::Access) in the immediate.
    Access(AccessForm),
    /// An [`ImageAccess`](super::ImageAccess) in the immediate.
    Image(ImageForm),
    /// A [`Barrier`](super::Barrier) in the immediate.
    Barrier,
    /// A stream, 0 to 3, in the immediate.
    Stream,
    /// The callee in the immediate.
    Call,
}

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The scalars that `T` may have.
    pub scalars: ScalarSet,
    pub lanes: Lanes,
    /// The first [`Rule::T`] gives `T`. Without one, `T` is not used.
    pub operands: &'static [Rule],
    pub result: Rule,
}

/// Whether `T` may be a scalar, a vector or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Any,
    Scalar,
    Vector,
    Three,
}

/// The type of an operand or result, given `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Rule {
    T,
    /// One lane of `T`.
    Element,
    /// As many `bool`s as `T` has lanes.
    Bools,
    /// As many `i32`s as `T` has lanes.
    Words,
    Fixed(Type),
    /// For results: as many lanes as `T`, of a scalar from the set that the instruction chooses.
    Chosen(ScalarSet, Width),
}

/// How a chosen scalar's width compares with `T`'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Any,
    Wider,
    Narrower,
    Different,
}

impl Rule {
    /// `None` where the instruction chooses.
    pub fn resolve(self, t: Type) -> Option<Type> {
        match self {
            Self::T => Some(t),
            Self::Element => Some(t.element()),
            Self::Bools => Some(t.with_scalar(super::Scalar::Bool)),
            Self::Words => Some(t.with_scalar(super::Scalar::I32)),
            Self::Fixed(ty) => Some(ty),
            Self::Chosen(..) => None,
        }
    }

    pub fn accepts(self, t: Type, ty: Type) -> bool {
        let Self::Chosen(scalars, width) = self else { return self.resolve(t) == Some(ty) };
        let (from, to) = (t.scalar().bits(), ty.scalar().bits());
        let fits = match width {
            Width::Any => true,
            Width::Wider => to > from,
            Width::Narrower => to < from,
            Width::Different => to != from,
        };
        fits && ty.lanes() == t.lanes() && scalars.contains(ty.scalar())
    }
}

impl Signature {
    /// Which operand gives `T`.
    pub fn controlling_operand(&self) -> Option<usize> {
        self.operands.iter().position(|&rule| rule == Rule::T)
    }

    pub fn accepts(&self, t: Type) -> bool {
        let lanes = match self.lanes {
            Lanes::Any => t.lanes() >= 1,
            Lanes::Scalar => t.lanes() == 1,
            Lanes::Vector => t.lanes() > 1,
            Lanes::Three => t.lanes() == 3,
        };
        lanes && !t.is_matrix() && self.scalars.contains(t.scalar())
    }
}

/// An operation on a place in a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum AccessForm {
    Load,
    /// Data: the value.
    Store,
    /// On a scalar from the set, in a storage buffer or in workgroup memory. Data: the operand. Gives the old value.
    Atomic(ScalarSet),
    /// As an atomic on `i32` or `i64`. Data: the new value, then the value to compare with.
    CompareExchange,
    /// A scalar of 32 or 64 bits, where an atomic can be.
    AtomicLoad,
    /// Likewise. Data: the value.
    AtomicStore,
    /// A matrix in a buffer. Data: constants, the bytes from column to column and then from lane to lane.
    Matrix,
    /// How many elements a storage buffer has room for from a fixed place on. Data: a constant, the bytes of each.
    Length,
    /// An `f32` scalar or vector of a fragment input, generic or a distance. Data: one operand of this type, if any.
    Interpolate(Option<Type>),
    /// The size in bytes of a storage buffer, at the fixed place 0.
    Size,
    /// 16 bytes of a uniform buffer as an `i32x4`. Stride and offset are multiples of 16, and the buffer's last row may
    /// be short.
    Row,
}

impl AccessForm {
    /// How many operands come between the index and the element.
    pub const fn data_operands(self) -> usize {
        match self {
            Self::Load | Self::AtomicLoad | Self::Size | Self::Row | Self::Interpolate(None) => 0,
            Self::Store | Self::Atomic(_) | Self::AtomicStore | Self::Length | Self::Interpolate(Some(_)) => 1,
            Self::CompareExchange | Self::Matrix => 2,
        }
    }
}

/// An operation on an image. docs/ir.md lists the operands of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageForm {
    SampleImplicit,
    SampleExplicit,
    Gather,
    Fetch,
    Load,
    Store,
    Atomic,
    CompareExchange,
    AtomicLoad,
    AtomicStore,
    Size,
    Levels,
    Samples,
    QueryLevel,
}

impl ImageForm {
    pub const fn is_atomic(self) -> bool {
        matches!(self, Self::Atomic | Self::CompareExchange | Self::AtomicLoad | Self::AtomicStore)
    }

    /// Whether it needs a sampler and takes float coordinates.
    pub const fn filters(self) -> bool {
        matches!(self, Self::SampleImplicit | Self::SampleExplicit | Self::Gather | Self::QueryLevel)
    }
}

/// How an operation is written in SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Mapping {
    /// With the operands in order, unless the form says more.
    Core(spirv::Op),
    Glsl(spirv::GlslStd450Op),
    Trinary(spirv::SpvAmdShaderTrinaryMinmaxOp),
    /// The second member of the pair that this gives.
    SecondOf(spirv::Op),
    /// From SPIR-V 1.3, and the extension's instruction for earlier versions.
    Subgroup(spirv::Op, Option<spirv::Op>),
    /// The emitter chooses by the operands.
    ByForm,
}
