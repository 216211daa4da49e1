//! The types of values: scalars, vectors of two to four lanes, and matrices. Integers have no sign; operations do.

use crate::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// The type of one lane.
    #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
    pub enum Scalar {
        Bool = "bool",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        F16 = "f16",
        F32 = "f32",
        F64 = "f64",
    }
}

impl Scalar {
    /// The width; a `bool` has one bit.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    /// The size in a buffer; 0 for `bool`, which no buffer holds.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// All of the type's bits set.
    #[doc(hidden)]
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The highest bit: the sign of an integer or of a float.
    #[doc(hidden)]
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Reads `bits` as a signed integer of this width.
    #[doc(hidden)]
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    /// False for `bool`.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether it is one of IEEE 754's binary formats.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The integer type of the same width; `bool` stays as it is.
    #[doc(hidden)]
    #[inline]
    pub const fn as_int(self) -> Self {
        match self {
            Self::F16 => Self::I16,
            Self::F32 => Self::I32,
            Self::F64 => Self::I64,
            other => other,
        }
    }

    /// The bits of the nearest value of this float type. An `f16` is rounded by way of `f32`.
    #[doc(hidden)]
    #[inline]
    pub fn float_bits(self, value: f64) -> u64 {
        match self {
            Self::F16 => half::f16::from_f32(value as f32).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The value that `bits` have in this float type.
    #[doc(hidden)]
    #[inline]
    pub fn float_value(self, bits: u64) -> f64 {
        match self {
            Self::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }
}

/// A scalar, a vector, a matrix, or [`Type::VOID`] for an instruction without a result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type(u8);

impl Type {
    /// The type of an instruction without a result. It has no lanes.
    pub const VOID: Self = Self(0);
    /// A lone `bool`, as a branch takes.
    pub const BOOL: Self = Self::of(Scalar::Bool);
    /// A lone 8-bit integer.
    pub const I8: Self = Self::of(Scalar::I8);
    /// A lone 16-bit integer.
    pub const I16: Self = Self::of(Scalar::I16);
    /// A lone 32-bit integer, as indices, elements and switches take.
    pub const I32: Self = Self::of(Scalar::I32);
    /// A lone 64-bit integer.
    pub const I64: Self = Self::of(Scalar::I64);
    /// A lone half-precision float.
    pub const F16: Self = Self::of(Scalar::F16);
    /// A lone single-precision float.
    pub const F32: Self = Self::of(Scalar::F32);
    /// A lone double-precision float.
    pub const F64: Self = Self::of(Scalar::F64);
    /// One more than the largest [`Type::index`] of a type that is no matrix.
    #[doc(hidden)]
    pub const COUNT: usize = 40;

    /// The [`Type::index`] of each vector and matrix, and of nothing else, is at least this.
    #[doc(hidden)]
    pub const FIRST_VECTOR: usize = Self::new(Scalar::Bool, 2).index();

    /// The type with one lane of `scalar`.
    #[inline]
    pub const fn of(scalar: Scalar) -> Self {
        Self::new(scalar, 1)
    }

    /// A scalar or a vector. `lanes` must be 1 to 4.
    #[inline]
    pub const fn new(scalar: Scalar, lanes: u32) -> Self {
        debug_assert!(lanes >= 1 && lanes <= 4);
        Self((lanes as u8) << 3 | scalar as u8)
    }

    /// The scalar of each lane. It means nothing for void.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        // Unlike an index into `Scalar::ALL`, this compiles to the mask alone.
        match self.0 & Self::SCALAR_BITS {
            0 => Scalar::Bool,
            1 => Scalar::I8,
            2 => Scalar::I16,
            3 => Scalar::I32,
            4 => Scalar::I64,
            5 => Scalar::F16,
            6 => Scalar::F32,
            _ => Scalar::F64,
        }
    }

    /// 1 to 4, or 0 for void. A matrix has so many in each column.
    #[inline]
    pub const fn lanes(self) -> u32 {
        (self.0 >> 3 & 7) as u32
    }

    /// Whether it has two lanes or more, and is no matrix.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.index() >= Self::FIRST_VECTOR && !self.is_matrix()
    }

    /// The matrix of 2 to 4 `columns`, each of this vector of floats.
    #[inline]
    pub const fn with_columns(self, columns: u32) -> Self {
        debug_assert!(columns >= 1 && columns <= 4);
        Self(self.column().0 | (columns as u8 - 1) << 6)
    }

    /// Whether it has several columns.
    #[inline]
    pub const fn is_matrix(self) -> bool {
        self.0 >> 6 != 0
    }

    /// 2 to 4 for a matrix, and otherwise 1.
    #[inline]
    pub const fn columns(self) -> u32 {
        (self.0 >> 6) as u32 + 1
    }

    /// The type of one column of a matrix. Any other type is its own.
    #[inline]
    pub const fn column(self) -> Self {
        Self(self.0 & 63)
    }

    /// The type of one lane.
    #[inline]
    pub const fn element(self) -> Self {
        Self::of(self.scalar())
    }

    /// As many lanes, of another scalar.
    #[inline]
    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self(self.0 & !Self::SCALAR_BITS | scalar as u8)
    }

    /// The same scalar, in 1 to 4 lanes.
    #[inline]
    pub const fn with_lanes(self, lanes: u32) -> Self {
        Self::new(self.scalar(), lanes)
    }

    /// The bits that say which scalar it has.
    #[doc(hidden)]
    pub const SCALAR_BITS: u8 = 7;

    #[inline(always)]
    #[doc(hidden)]
    pub const fn masked(self, kept: u8, added: Self) -> Self {
        Self(self.0 & kept | added.0)
    }

    /// A small number for tables about types.
    #[doc(hidden)]
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.lanes() {
            0 => f.write_str("void"),
            1 => write!(f, "{}", self.scalar()),
            lanes if self.is_matrix() => write!(f, "{}x{lanes}x{}", self.scalar(), self.columns()),
            lanes => write!(f, "{}x{lanes}", self.scalar()),
        }
    }
}

impl std::fmt::Debug for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// A set of scalar types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarSet(u8);

impl ScalarSet {
    #[inline]
    pub const fn of(scalars: &[Scalar]) -> Self {
        let (mut bits, mut index) = (0, 0);
        while index < scalars.len() {
            bits |= 1 << scalars[index] as u8;
            index += 1;
        }
        Self(bits)
    }

    #[inline]
    pub const fn contains(self, scalar: Scalar) -> bool {
        self.0 & 1 << scalar as u8 != 0
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Scalar> + Clone {
        Scalar::ALL.iter().copied().filter(move |&scalar| self.contains(scalar))
    }
}
