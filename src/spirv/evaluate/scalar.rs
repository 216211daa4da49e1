//! The operations that work on each scalar of a vector alone.

use super::number::Number;
use crate::machine::{Cell, State};
use spirv::{GlslStd450Op as Glsl, Op, SpvAmdShaderTrinaryMinmaxOp as Trinary};
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// `None` where the result is undefined. Bits above the result's width are dropped.
pub(super) type Function = fn(&Args) -> Option<u64>;

pub(super) struct Args {
    /// The format of the first operand.
    pub from: Number,
    pub to: Number,
    bits: [u64; 4],
}

#[inline]
pub(super) fn apply(function: Function, from: Number, to: Number, cells: [Cell; 4]) -> Cell {
    match cells.iter().fold(State::Known, |state, cell| state.max(cell.state())) {
        State::Known => function(&Args { from, to, bits: cells.map(Cell::bits) })
            .map_or(Cell::POISON, |bits| Cell::known(bits & to.mask())),
        state => Cell::new(0, state.max(State::Unspecified)),
    }
}

impl Args {
    /// An operand as an unsigned integer.
    pub fn u(&self, index: usize) -> u64 {
        self.bits[index]
    }

    /// An operand as a signed integer.
    pub fn s(&self, index: usize) -> i64 {
        self.from.signed(self.bits[index])
    }

    /// An operand as a float.
    pub fn f(&self, index: usize) -> f64 {
        self.from.decode(self.bits[index])
    }

    pub fn float(&self, value: f64) -> Option<u64> {
        Some(self.to.encode(value))
    }

    /// A function of the first operand, which is undefined where `excluded`.
    fn approximate(&self, function: fn(f64) -> f64, excluded: bool) -> Option<u64> {
        (!excluded).then(|| self.to.encode_approximation(function(self.f(0))))
    }

    /// The first operand times the float that is nearest to `factor`.
    fn times(&self, factor: f64) -> Option<u64> {
        let plain = Number::plain(self.to.width);
        Some(self.to.multiply(self.f(0), plain.decode(plain.encode(factor))))
    }

    /// A float that is undefined if any of the first `operands` is a NaN.
    fn of_numbers(&self, operands: usize, value: f64) -> Option<u64> {
        (0..operands).all(|index| !self.f(index).is_nan()).then(|| self.to.encode(value))
    }

    fn compare(&self, if_unordered: bool, test: fn(Ordering) -> bool) -> Option<u64> {
        truth(self.f(0).partial_cmp(&self.f(1)).map_or(if_unordered, test))
    }

    fn shift(&self) -> Option<u64> {
        Some(self.u(1)).filter(|&amount| amount < self.from.width.into())
    }

    /// The offset and count of a bit field, from this operand on.
    fn field(&self, first: usize) -> Option<(u64, u64)> {
        let (offset, count) = (self.u(first), self.u(first + 1));
        (offset.checked_add(count)? <= self.from.width.into()).then_some((offset, count))
    }

    fn to_integer(&self, least: f64) -> Option<u64> {
        let (value, span) = (self.f(0).trunc(), 2.0 * self.to.sign_bit() as f64);
        (least..least + span).contains(&value).then_some(value as i128 as u64)
    }
}

fn truth(value: bool) -> Option<u64> {
    Some(value.into())
}

fn ones(count: u64) -> u128 {
    (1 << count) - 1
}

fn highest_bit(bits: u64) -> Option<u64> {
    Some(bits.checked_ilog2().map_or(u64::MAX, u64::from))
}

fn min(x: f64, y: f64) -> f64 {
    if y < x || x.is_nan() { y } else { x }
}

fn max(x: f64, y: f64) -> f64 {
    if x < y || x.is_nan() { y } else { x }
}

fn median<T: Ord + Copy>(mut values: [T; 3]) -> T {
    values.sort_unstable();
    values[1]
}

pub(super) fn core(op: Op) -> Option<Function> {
    integer(op).or_else(|| comparison(op)).or_else(|| float(op))
}

fn integer(op: Op) -> Option<Function> {
    Some(match op {
        Op::IAdd => |a| Some(a.u(0).wrapping_add(a.u(1))),
        Op::ISub => |a| Some(a.u(0).wrapping_sub(a.u(1))),
        Op::IMul => |a| Some(a.u(0).wrapping_mul(a.u(1))),
        Op::SNegate => |a| Some(a.u(0).wrapping_neg()),
        Op::UDiv => |a| a.u(0).checked_div(a.u(1)),
        Op::UMod => |a| a.u(0).checked_rem(a.u(1)),
        Op::SDiv => |a| a.s(0).checked_div(a.s(1)).map(i64::cast_unsigned),
        Op::SRem | Op::SMod => |a| (a.s(0) >= 0 && a.s(1) > 0).then(|| a.u(0) % a.u(1)),
        Op::Not | Op::LogicalNot => |a| Some(!a.u(0)),
        Op::BitwiseAnd | Op::LogicalAnd => |a| Some(a.u(0) & a.u(1)),
        Op::BitwiseOr | Op::LogicalOr => |a| Some(a.u(0) | a.u(1)),
        Op::BitwiseXor => |a| Some(a.u(0) ^ a.u(1)),
        Op::ShiftLeftLogical => |a| Some(a.u(0) << a.shift()?),
        Op::ShiftRightLogical => |a| Some(a.u(0) >> a.shift()?),
        Op::ShiftRightArithmetic => |a| Some((a.s(0) >> a.shift()?) as u64),
        Op::BitCount => |a| Some(a.u(0).count_ones().into()),
        Op::BitReverse => |a| Some(a.u(0).reverse_bits() >> (64 - a.from.width)),
        Op::BitFieldInsert => |a| {
            let (offset, count) = a.field(2)?;
            let mask = (ones(count) << offset) as u64;
            Some(a.u(0) & !mask | (u128::from(a.u(1)) << offset) as u64 & mask)
        },
        Op::BitFieldUExtract => {
            |a| a.field(1).map(|(offset, count)| (u128::from(a.u(0)) >> offset & ones(count)) as u64)
        }
        Op::BitFieldSExtract => |a| match a.field(1)? {
            (_, 0) => Some(0),
            (offset, count) => Some(Number::plain(count as u8).signed(a.u(0) >> offset) as u64),
        },
        Op::UConvert => |a| Some(a.u(0)),
        Op::SConvert => |a| Some(a.s(0) as u64),
        _ => return None,
    })
}

/// The two members of the result.
pub(super) fn extended(op: Op) -> Option<[Function; 2]> {
    let (low, high): (Op, Function) = match op {
        Op::IAddCarry => (Op::IAdd, |a| Some(((u128::from(a.u(0)) + u128::from(a.u(1))) >> a.from.width) as u64)),
        Op::ISubBorrow => (Op::ISub, |a| truth(a.u(0) < a.u(1))),
        Op::UMulExtended => (Op::IMul, |a| Some(((u128::from(a.u(0)) * u128::from(a.u(1))) >> a.from.width) as u64)),
        Op::SMulExtended => (Op::IMul, |a| Some(((i128::from(a.s(0)) * i128::from(a.s(1))) >> a.from.width) as u64)),
        _ => return None,
    };
    Some([integer(low)?, high])
}

fn comparison(op: Op) -> Option<Function> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual => |a| truth(a.u(0) == a.u(1)),
        Op::INotEqual | Op::LogicalNotEqual => |a| truth(a.u(0) != a.u(1)),
        Op::ULessThan => |a| truth(a.u(0) < a.u(1)),
        Op::ULessThanEqual => |a| truth(a.u(0) <= a.u(1)),
        Op::UGreaterThan => |a| truth(a.u(0) > a.u(1)),
        Op::UGreaterThanEqual => |a| truth(a.u(0) >= a.u(1)),
        Op::SLessThan => |a| truth(a.s(0) < a.s(1)),
        Op::SLessThanEqual => |a| truth(a.s(0) <= a.s(1)),
        Op::SGreaterThan => |a| truth(a.s(0) > a.s(1)),
        Op::SGreaterThanEqual => |a| truth(a.s(0) >= a.s(1)),
        Op::FOrdEqual => |a| a.compare(false, Ordering::is_eq),
        Op::FOrdNotEqual => |a| a.compare(false, Ordering::is_ne),
        Op::FOrdLessThan => |a| a.compare(false, Ordering::is_lt),
        Op::FOrdLessThanEqual => |a| a.compare(false, Ordering::is_le),
        Op::FOrdGreaterThan => |a| a.compare(false, Ordering::is_gt),
        Op::FOrdGreaterThanEqual => |a| a.compare(false, Ordering::is_ge),
        Op::FUnordEqual => |a| a.compare(true, Ordering::is_eq),
        Op::FUnordNotEqual => |a| a.compare(true, Ordering::is_ne),
        Op::FUnordLessThan => |a| a.compare(true, Ordering::is_lt),
        Op::FUnordLessThanEqual => |a| a.compare(true, Ordering::is_le),
        Op::FUnordGreaterThan => |a| a.compare(true, Ordering::is_gt),
        Op::FUnordGreaterThanEqual => |a| a.compare(true, Ordering::is_ge),
        Op::IsNan => |a| truth(a.f(0).is_nan()),
        Op::IsInf => |a| truth(a.f(0).is_infinite()),
        _ => return None,
    })
}

pub(super) const ADD: Function = |a| Some(a.to.add(a.f(0), a.f(1)));
pub(super) const SUBTRACT: Function = |a| Some(a.to.add(a.f(0), -a.f(1)));
pub(super) const MULTIPLY: Function = |a| Some(a.to.multiply(a.f(0), a.f(1)));
pub(super) const DIVIDE: Function = |a| Some(a.to.divide(a.f(0), a.f(1)));
pub(super) const NEGATE: Function = |a| Some(a.from.flushed(a.u(0)) ^ a.from.sign_bit());
pub(super) const MAGNITUDE: Function = |a| Some(a.from.flushed(a.u(0)) & !a.from.sign_bit());
pub(super) const SQUARE_ROOT: Function = |a| a.approximate(f64::sqrt, a.f(0) < 0.0);
pub(super) const CONVERT: Function = |a| a.float(a.f(0));

fn float(op: Op) -> Option<Function> {
    Some(match op {
        Op::FAdd => ADD,
        Op::FSub => SUBTRACT,
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => MULTIPLY,
        Op::FDiv => DIVIDE,
        Op::FNegate => NEGATE,
        Op::FmaKHR => glsl(Glsl::Fma)?,
        Op::FRem => |a| (a.f(1) != 0.0).then(|| a.to.encode(a.f(0) % a.f(1))),
        Op::FMod => |a| {
            let (remainder, divisor) = (a.f(0) % a.f(1), a.f(1));
            let wraps = remainder != 0.0 && (remainder < 0.0) != (divisor < 0.0);
            (divisor != 0.0).then(|| if wraps { a.to.add(remainder, divisor) } else { a.to.encode(remainder) })
        },
        Op::FConvert => CONVERT,
        Op::ConvertUToF => |a| Some(a.to.encode_integer(a.u(0).into())),
        Op::ConvertSToF => |a| Some(a.to.encode_integer(a.s(0).into())),
        Op::ConvertFToU => |a| a.to_integer(0.0),
        Op::ConvertFToS => |a| a.to_integer(-(a.to.sign_bit() as f64)),
        Op::QuantizeToF16 => |a| {
            let (half, x) = (Number::plain(16), a.f(0));
            let is_normal = x.is_nan() || x.abs() >= half::f16::MIN_POSITIVE.to_f64();
            a.float(if is_normal { half.decode(half.encode(x)) } else { 0f64.copysign(x) })
        },
        _ => return None,
    })
}

/// The new value, from the old one, the operand and the comparator.
pub(super) fn atomic(op: Op) -> Option<Function> {
    match op {
        Op::AtomicIIncrement => Some(|a| Some(a.u(0).wrapping_add(1))),
        Op::AtomicIDecrement => Some(|a| Some(a.u(0).wrapping_sub(1))),
        Op::AtomicCompareExchange => Some(|a| Some(if a.u(0) == a.u(2) { a.u(1) } else { a.u(0) })),
        Op::AtomicIAdd => integer(Op::IAdd),
        Op::AtomicISub => integer(Op::ISub),
        Op::AtomicAnd => integer(Op::BitwiseAnd),
        Op::AtomicOr => integer(Op::BitwiseOr),
        Op::AtomicXor => integer(Op::BitwiseXor),
        Op::AtomicUMin => glsl(Glsl::UMin),
        Op::AtomicUMax => glsl(Glsl::UMax),
        Op::AtomicSMin => glsl(Glsl::SMin),
        Op::AtomicSMax => glsl(Glsl::SMax),
        Op::AtomicFAddEXT => Some(ADD),
        Op::AtomicFMinEXT => glsl(Glsl::NMin),
        Op::AtomicFMaxEXT => glsl(Glsl::NMax),
        _ => None,
    }
}

pub(super) fn glsl(op: Glsl) -> Option<Function> {
    Some(match op {
        Glsl::SAbs => |a| Some(a.s(0).unsigned_abs()),
        Glsl::SSign => |a| Some(a.s(0).signum() as u64),
        Glsl::UMin => |a| Some(a.u(0).min(a.u(1))),
        Glsl::UMax => |a| Some(a.u(0).max(a.u(1))),
        Glsl::SMin => |a| Some(a.s(0).min(a.s(1)) as u64),
        Glsl::SMax => |a| Some(a.s(0).max(a.s(1)) as u64),
        Glsl::UClamp => |a| (a.u(1) <= a.u(2)).then(|| a.u(0).clamp(a.u(1), a.u(2))),
        Glsl::SClamp => |a| (a.s(1) <= a.s(2)).then(|| a.s(0).clamp(a.s(1), a.s(2)) as u64),
        Glsl::FindILsb => |a| highest_bit(a.u(0) & a.u(0).wrapping_neg()),
        Glsl::FindUMsb => |a| highest_bit(a.u(0)),
        Glsl::FindSMsb => |a| highest_bit(a.s(0).max(!a.s(0)) as u64),

        Glsl::FAbs => MAGNITUDE,
        Glsl::FSign => |a| match a.f(0).partial_cmp(&0.0) {
            Some(Less) => a.float(-1.0),
            Some(Greater) => a.float(1.0),
            Some(Equal) | None => a.float(0.0),
        },
        Glsl::Round | Glsl::RoundEven => |a| a.float(a.f(0).round_ties_even()),
        Glsl::Trunc => |a| a.float(a.f(0).trunc()),
        Glsl::Floor => |a| a.float(a.f(0).floor()),
        Glsl::Ceil => |a| a.float(a.f(0).ceil()),
        Glsl::Fract => |a| Some(a.to.add(a.f(0), -a.f(0).floor())),
        Glsl::Fma => |a| Some(a.to.fuse(a.f(0), a.f(1), a.f(2))),
        Glsl::Step => |a| a.float(if a.f(1) < a.f(0) { 0.0 } else { 1.0 }),
        Glsl::NMin => |a| a.float(min(a.f(0), a.f(1))),
        Glsl::NMax => |a| a.float(max(a.f(0), a.f(1))),
        Glsl::FMin => |a| a.of_numbers(2, min(a.f(0), a.f(1))),
        Glsl::FMax => |a| a.of_numbers(2, max(a.f(0), a.f(1))),
        Glsl::NClamp => |a| if a.f(1) > a.f(2) { None } else { a.float(min(max(a.f(0), a.f(1)), a.f(2))) },
        Glsl::FClamp => |a| if a.f(1) > a.f(2) { None } else { a.of_numbers(3, min(max(a.f(0), a.f(1)), a.f(2))) },
        _ => return transcendental(op),
    })
}

pub(super) fn transcendental(op: Glsl) -> Option<Function> {
    Some(match op {
        Glsl::Sqrt => SQUARE_ROOT,
        Glsl::InverseSqrt => |a| a.approximate(|x| x.sqrt().recip(), a.f(0) <= 0.0),
        Glsl::Radians => |a| a.times(std::f64::consts::PI / 180.0),
        Glsl::Degrees => |a| a.times(180.0 / std::f64::consts::PI),
        Glsl::Exp => |a| a.approximate(libm::exp, false),
        Glsl::Exp2 => |a| a.approximate(libm::exp2, false),
        Glsl::Log => |a| a.approximate(libm::log, a.f(0) <= 0.0),
        Glsl::Log2 => |a| a.approximate(libm::log2, a.f(0) <= 0.0),
        Glsl::Sin => |a| a.approximate(libm::sin, false),
        Glsl::Cos => |a| a.approximate(libm::cos, false),
        Glsl::Tan => |a| a.approximate(libm::tan, false),
        Glsl::Asin => |a| a.approximate(libm::asin, a.f(0).abs() > 1.0),
        Glsl::Acos => |a| a.approximate(libm::acos, a.f(0).abs() > 1.0),
        Glsl::Atan => |a| a.approximate(libm::atan, false),
        Glsl::Sinh => |a| a.approximate(libm::sinh, false),
        Glsl::Cosh => |a| a.approximate(libm::cosh, false),
        Glsl::Tanh => |a| a.approximate(libm::tanh, false),
        Glsl::Asinh => |a| a.approximate(libm::asinh, false),
        Glsl::Acosh => |a| a.approximate(libm::acosh, a.f(0) < 1.0),
        Glsl::Atanh => |a| a.approximate(libm::atanh, a.f(0).abs() >= 1.0),
        Glsl::Atan2 => {
            |a| (a.f(0) != 0.0 || a.f(1) != 0.0).then(|| a.to.encode_approximation(libm::atan2(a.f(0), a.f(1))))
        }
        Glsl::Pow => |a| {
            let excluded = a.f(0) < 0.0 || a.f(0) == 0.0 && a.f(1) <= 0.0;
            (!excluded).then(|| a.to.encode_approximation(libm::pow(a.f(0), a.f(1))))
        },
        _ => return None,
    })
}

pub(super) fn trinary(op: Trinary) -> Function {
    match op {
        Trinary::UMin3AMD => |a| Some(a.u(0).min(a.u(1)).min(a.u(2))),
        Trinary::UMax3AMD => |a| Some(a.u(0).max(a.u(1)).max(a.u(2))),
        Trinary::UMid3AMD => |a| Some(median([a.u(0), a.u(1), a.u(2)])),
        Trinary::SMin3AMD => |a| Some(a.s(0).min(a.s(1)).min(a.s(2)) as u64),
        Trinary::SMax3AMD => |a| Some(a.s(0).max(a.s(1)).max(a.s(2)) as u64),
        Trinary::SMid3AMD => |a| Some(median([a.s(0), a.s(1), a.s(2)]) as u64),
        Trinary::FMin3AMD => |a| a.of_numbers(3, min(min(a.f(0), a.f(1)), a.f(2))),
        Trinary::FMax3AMD => |a| a.of_numbers(3, max(max(a.f(0), a.f(1)), a.f(2))),
        Trinary::FMid3AMD => |a| a.of_numbers(3, max(min(a.f(0), a.f(1)), min(max(a.f(0), a.f(1)), a.f(2)))),
    }
}
