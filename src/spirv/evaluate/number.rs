//! The formats of scalars, and rounding to them.
//!
//! Floats of every width are worked on as `f64`. Rounding a sum, product or quotient twice does no harm here: to
//! nearest because `f64` has more than twice the digits, and toward zero because that never does.

use half::f16;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, StatusAnd};

/// A width in bits (1 for a `bool`) and, for a float, the module's modes at that width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Number {
    pub width: u8,
    pub flush: bool,
    pub toward_zero: bool,
}

impl Number {
    pub const BOOL: Self = Self::plain(1);
    pub const WORD: Self = Self::plain(32);

    pub const fn plain(width: u8) -> Self {
        Self { width, flush: false, toward_zero: false }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.width - 1)
    }

    pub fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.width)) as i64 >> (64 - self.width)
    }

    pub fn flushed(self, bits: u64) -> u64 {
        let exponent = match self.width {
            16 => 0x7c00,
            32 => 0x7f80_0000,
            _ => 0x7ff << 52,
        };
        if self.flush && bits & exponent == 0 { bits & self.sign_bit() } else { bits }
    }

    pub fn decode(self, bits: u64) -> f64 {
        let bits = self.flushed(bits);
        match self.width {
            16 => f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Rounds once, as the modes say.
    pub fn encode(self, value: f64) -> u64 {
        let round = if self.toward_zero { Round::TowardZero } else { Round::NearestTiesToEven };
        self.flushed(match self.width {
            16 => narrow::<Half>(value, round),
            32 if self.toward_zero => narrow::<Single>(value, round),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        })
    }

    /// Rounds to nearest whatever the mode, and to `f16` by way of `f32`.
    pub fn encode_approximation(self, value: f64) -> u64 {
        let value = if self.width == 64 { value } else { f64::from(value as f32) };
        Self { toward_zero: false, ..self }.encode(value)
    }

    pub fn encode_integer(self, value: i128) -> u64 {
        self.encode(match self.width {
            _ if self.toward_zero => hard(Double::from_i128_r(value, Round::TowardZero)),
            32 => (value as f32).into(),
            _ => value as f64,
        })
    }

    pub fn add(self, x: f64, y: f64) -> u64 {
        self.encode(if self.toward_zero { hard(soft(x).add_r(soft(y), Round::TowardZero)) } else { x + y })
    }

    pub fn multiply(self, x: f64, y: f64) -> u64 {
        self.encode(if self.toward_zero { hard(soft(x).mul_r(soft(y), Round::TowardZero)) } else { x * y })
    }

    pub fn divide(self, x: f64, y: f64) -> u64 {
        self.encode(if self.toward_zero { hard(soft(x).div_r(soft(y), Round::TowardZero)) } else { x / y })
    }

    pub fn fuse(self, x: f64, y: f64, z: f64) -> u64 {
        self.encode(match self.width {
            _ if self.toward_zero => hard(soft(x).mul_add_r(soft(y), soft(z), Round::TowardZero)),
            64 => x.mul_add(y, z),
            _ => (x as f32).mul_add(y as f32, z as f32).into(),
        })
    }
}

pub(super) fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

pub(super) fn hard(result: StatusAnd<Double>) -> f64 {
    f64::from_bits(result.value.to_bits() as u64)
}

fn narrow<T: Float>(value: f64, round: Round) -> u64
where
    Double: FloatConvert<T>,
{
    soft(value).convert_r(round, &mut false).value.to_bits() as u64
}
