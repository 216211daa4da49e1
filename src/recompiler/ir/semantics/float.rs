//! One lane of the operations on floats.
//!
//! Everything is computed in `f64`. That has more than twice the precision of the narrower types, so to round a sum,
//! product, quotient or root again gives the correctly rounded result.

use super::{LaneOperands, LaneOperation};
use crate::ir::{Op, Scalar};
use half::f16;
use std::cmp::Ordering::{Equal, Greater, Less};

/// The quiet NaN with no sign and no payload.
pub const fn canonical_nan(scalar: Scalar) -> u64 {
    match scalar {
        Scalar::F16 => 0x7e00,
        Scalar::F32 => 0x7fc0_0000,
        _ => 0x7ff8 << 48,
    }
}

/// False for any type but a float.
#[cfg(feature = "internals")]
pub const fn is_nan(scalar: Scalar, bits: u64) -> bool {
    match scalar {
        Scalar::F16 => bits & 0x7fff > 0x7c00,
        Scalar::F32 => bits & 0x7fff_ffff > 0x7f80_0000,
        Scalar::F64 => f64::from_bits(bits).is_nan(),
        _ => false,
    }
}

#[inline]
pub(super) fn evaluate(LaneOperation { op, from, to }: LaneOperation, [a, b, c, _]: LaneOperands) -> u64 {
    let (x, y) = (from.float_value(a), from.float_value(b));
    let z = || from.float_value(c);
    let order = || x.partial_cmp(&y);
    let value = match op {
        Op::FOrdEq => return (x == y).into(),
        Op::FOrdNe => return matches!(order(), Some(Less | Greater)).into(),
        Op::FOrdLt => return (x < y).into(),
        Op::FOrdLe => return (x <= y).into(),
        Op::FOrdGt => return (x > y).into(),
        Op::FOrdGe => return (x >= y).into(),
        Op::FUnordEq => return matches!(order(), None | Some(Equal)).into(),
        Op::FUnordNe => return (x != y).into(),
        Op::FUnordLt => return matches!(order(), None | Some(Less)).into(),
        Op::FUnordLe => return (order() != Some(Greater)).into(),
        Op::FUnordGt => return matches!(order(), None | Some(Greater)).into(),
        Op::FUnordGe => return (order() != Some(Less)).into(),
        Op::IsNan => return x.is_nan().into(),
        Op::IsInf => return x.is_infinite().into(),
        Op::FToU => return (x as u64).min(to.mask()),
        Op::FToS => return (x as i64).clamp(to.signed(to.sign_bit()), (to.mask() >> 1) as i64) as u64 & to.mask(),

        Op::FConvert => x,
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::FRem => x % y,
        Op::FMod => modulo(x, y),
        Op::Fma if from == Scalar::F64 => x.mul_add(y, z()),
        Op::Fma => (x as f32).mul_add(y as f32, z() as f32).into(),
        Op::FNeg => -x,
        Op::FAbs => x.abs(),
        Op::FMin | Op::NMin => nmin(x, y),
        Op::FMax | Op::NMax => nmax(x, y),
        Op::FClamp => nmin(nmax(x, y), z()),
        Op::FMin3 => nmin(nmin(x, y), z()),
        Op::FMax3 => nmax(nmax(x, y), z()),
        Op::FMid3 => nmax(nmin(x, y), nmin(nmax(x, y), z())),
        Op::Floor => x.floor(),
        Op::Ceil => x.ceil(),
        Op::Trunc => x.trunc(),
        Op::RoundEven => x.round_ties_even(),
        Op::Fract => x - x.floor(),
        _ if from == Scalar::F64 => function(op, x, y),
        _ => (function(op, x, y) as f32).into(),
    };
    round(to, value)
}

/// The operations whose nominal result is the `f64` function's. `libm` gives the same bits on every platform.
fn function(op: Op, x: f64, y: f64) -> f64 {
    match op {
        Op::Sqrt => x.sqrt(),
        Op::InverseSqrt => 1.0 / x.sqrt(),
        Op::Exp2 => libm::exp2(x),
        Op::Log2 => libm::log2(x),
        Op::Exp => libm::exp(x),
        Op::Log => libm::log(x),
        Op::Pow if power_is_undefined(x, y) => f64::NAN,
        Op::Pow => libm::pow(x, y),
        Op::Sin => libm::sin(x),
        Op::Cos => libm::cos(x),
        Op::Tan => libm::tan(x),
        Op::Asin => libm::asin(x),
        Op::Acos => libm::acos(x),
        Op::Atan => libm::atan(x),
        Op::Atan2 if x == 0.0 && y == 0.0 => 0.0,
        Op::Atan2 => libm::atan2(x, y),
        Op::Sinh => libm::sinh(x),
        Op::Cosh => libm::cosh(x),
        Op::Tanh => libm::tanh(x),
        Op::Asinh => libm::asinh(x),
        Op::Acosh if x < 1.0 => f64::NAN,
        Op::Acosh => libm::acosh(x),
        Op::Atanh if x.abs() >= 1.0 => f64::NAN,
        Op::Atanh => libm::atanh(x),
        _ => unreachable!("{op} does not work on lanes of floats"),
    }
}

#[cfg(any(test, feature = "internals"))]
#[inline]
pub(super) fn is_defined(LaneOperation { op, from, to }: LaneOperation, [a, b, c, _]: LaneOperands) -> bool {
    let [x, y, z] = [a, b, c].map(|bits| from.float_value(bits));
    let half_range = to.sign_bit() as f64;
    let undefined = match op {
        Op::FClamp => y > z || x.is_nan() || y.is_nan() || z.is_nan(),
        Op::FMin | Op::FMax => x.is_nan() || y.is_nan(),
        Op::FMin3 | Op::FMax3 | Op::FMid3 => x.is_nan() || y.is_nan() || z.is_nan(),
        Op::FRem | Op::FMod => y == 0.0,
        Op::Sqrt => x < 0.0,
        Op::InverseSqrt | Op::Log | Op::Log2 => x <= 0.0,
        Op::Pow => power_is_undefined(x, y),
        Op::Asin | Op::Acos => x.abs() > 1.0,
        Op::Acosh => x < 1.0,
        Op::Atanh => x.abs() >= 1.0,
        Op::Atan2 => x == 0.0 && y == 0.0,
        Op::FToU => !(0.0..2.0 * half_range).contains(&x.trunc()),
        Op::FToS => !(-half_range..half_range).contains(&x.trunc()),
        _ => false,
    };
    !undefined
}

fn power_is_undefined(x: f64, y: f64) -> bool {
    x < 0.0 || x == 0.0 && y <= 0.0
}

fn modulo(x: f64, y: f64) -> f64 {
    let remainder = x % y;
    if remainder != 0.0 && (remainder < 0.0) != (y < 0.0) { remainder + y } else { remainder }
}

fn nmin(x: f64, y: f64) -> f64 {
    if x.is_nan() || y < x { y } else { x }
}

fn nmax(x: f64, y: f64) -> f64 {
    if x.is_nan() || x < y { y } else { x }
}

pub(super) fn dot(scalar: Scalar, pairs: impl Iterator<Item = (u64, u64)>) -> u64 {
    let value = |bits| scalar.float_value(bits);
    let products = pairs.map(|(a, b)| round(scalar, value(a) * value(b)));
    products.reduce(|sum, product| round(scalar, value(sum) + value(product))).unwrap_or(0)
}

pub(super) fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    round(to, from.float_value(bits))
}

pub(super) fn from_integer(to: Scalar, negative: bool, magnitude: u64) -> u64 {
    // An integer that `f64` cannot hold overflows `f16` however it is rounded, but `f32` must not go that way.
    let value = if to == Scalar::F32 { (magnitude as f32).into() } else { magnitude as f64 };
    round(to, if negative { -value } else { value })
}

/// Rounds once, to nearest.
#[inline]
fn round(to: Scalar, value: f64) -> u64 {
    match to {
        _ if value.is_nan() => canonical_nan(to),
        Scalar::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        _ => to.float_bits(value),
    }
}

/// Truncates, and sets the last bit if that lost anything, so that a second rounding sees no false tie.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}
