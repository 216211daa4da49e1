//! One lane of each operation that takes or gives a 64-bit scalar, on words.

use crate::ir::{DenormMode, FloatControls, Op, RoundingMode, Scalar};
use crate::soft::float::{self, Mode, Number, Rounding};
use crate::soft::{Int, Truth};

/// Narrower integers are given and taken as `i32`s, and halves as `f32`s.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operation {
    pub op: Op,
    /// The scalar of the first operand.
    pub from: Scalar,
    pub to: Scalar,
}

pub enum Computed<'a> {
    Bits(Int<'a>),
    Truth(Truth<'a>),
}

pub fn word_count(scalar: Scalar) -> usize {
    if scalar.bits() == 64 { 2 } else { 1 }
}

impl Operation {
    /// Whether it is long enough to be worth a function.
    pub fn is_long(self) -> bool {
        match self.op {
            Op::FNeg | Op::FAbs | Op::IsNan | Op::IsInf => false,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::SMod | Op::UMulHigh | Op::SMulHigh => true,
            _ => self.from.is_float() || self.to.is_float(),
        }
    }

    /// The operation is unchecked.
    pub fn compute<'a>(self, args: &[Int<'a>], controls: &FloatControls) -> Computed<'a> {
        let words = word_count(self.to);
        let operand = || Number::unpack(args[0], mode_of(self.from, controls));
        // A half is rounded by the conversion that follows.
        let mode = match self.to {
            Scalar::F16 => Mode { rounding: Rounding::Odd, flushes: false },
            _ => mode_of(self.to, controls),
        };
        Computed::Bits(match self.op {
            Op::ZeroExtend | Op::Narrow => args[0].resized(words),
            Op::SignExtend => args[0].sign_extended(words),
            Op::UToF | Op::SToF => Number::of_integer(args[0], self.op == Op::SToF).pack(words, mode),
            Op::FToU | Op::FToS => operand().to_integer().resized(words),
            Op::FConvert | Op::ToHalfNearest | Op::ToHalfTowardZero => operand().pack(words, mode),
            op if self.from.is_float() => return on_doubles(op, args, mode_of(self.from, controls)),
            op => return on_integers(op, args),
        })
    }
}

fn mode_of(scalar: Scalar, controls: &FloatControls) -> Mode {
    let declared = if scalar == Scalar::F64 { controls.f64 } else { controls.f32 };
    let is_toward_zero = declared.rounding == Some(RoundingMode::TowardZero);
    Mode {
        rounding: if is_toward_zero { Rounding::TowardZero } else { Rounding::Nearest },
        flushes: declared.denorms == Some(DenormMode::Flush),
    }
}

fn on_integers<'a>(op: Op, args: &[Int<'a>]) -> Computed<'a> {
    let is_signed = matches!(op, Op::SMin | Op::SMax | Op::SClamp | Op::SLt | Op::SLe | Op::SGt | Op::SGe);
    let is_less = |x: Int<'a>, y: Int<'a>| if is_signed { x.is_less(y) } else { x.is_below(y) };
    let (min, max) = (|x, y| is_less(y, x).select(y, x), |x, y| is_less(x, y).select(y, x));
    Computed::Bits(match (op, args) {
        (Op::IEq, &[x, y]) => return Computed::Truth(x.equals(y)),
        (Op::INe, &[x, y]) => return Computed::Truth(!x.equals(y)),
        (Op::ULt | Op::SLt, &[x, y]) | (Op::UGt | Op::SGt, &[y, x]) => return Computed::Truth(is_less(x, y)),
        (Op::UGe | Op::SGe, &[x, y]) | (Op::ULe | Op::SLe, &[y, x]) => return Computed::Truth(!is_less(x, y)),
        (Op::IAdd, &[x, y]) => x + y,
        (Op::ISub, &[x, y]) => x - y,
        (Op::IMul, &[x, y]) => x * y,
        (Op::INeg, &[x]) => -x,
        (Op::IAbs, &[x]) => x.abs(),
        (Op::UDiv, &[x, y]) => x.divided_by(y).0,
        (Op::SDiv, &[x, y]) => x.abs().divided_by(y.abs()).0.negated_if(x.is_negative() ^ y.is_negative()),
        // Unchecked signed remainders have no negative operand.
        (Op::URem | Op::SRem | Op::SMod, &[x, y]) => x.divided_by(y).1,
        (Op::UMin | Op::SMin, &[x, y]) => min(x, y),
        (Op::UMax | Op::SMax, &[x, y]) => max(x, y),
        (Op::UClamp | Op::SClamp, &[x, low, high]) => min(max(x, low), high),
        (Op::UAddCarry, &[x, y]) => (x + y).is_below(x).as_int(2),
        (Op::USubBorrow, &[x, y]) => x.is_below(y).as_int(2),
        (Op::UMulHigh, &[x, y]) => x.high_product(y),
        (Op::SMulHigh, &[x, y]) => x.high_product(y) - y.zero_if(!x.is_negative()) - x.zero_if(!y.is_negative()),
        (Op::Not, &[x]) => !x,
        (Op::And, &[x, y]) => x & y,
        (Op::Or, &[x, y]) => x | y,
        (Op::Xor, &[x, y]) => x ^ y,
        (Op::Shl, &[x, amount]) => x.shifted_left(amount),
        (Op::UShr, &[x, amount]) => x.shifted_right(amount),
        (Op::SShr, &[x, amount]) => x.shifted_right_signed(amount),
        _ => unreachable!("an earlier pass lowers {op} of `i64`"),
    })
}

fn on_doubles<'a>(op: Op, args: &[Int<'a>], mode: Mode) -> Computed<'a> {
    let nearest = Mode { rounding: Rounding::Nearest, ..mode };
    let number = |x| Number::unpack(x, mode);
    let flushed = |x| if mode.flushes { float::flushed(x) } else { x };
    let sum = |x, y| number(x).plus(number(y), mode.rounding).pack(2, mode);
    let root = |x| number(x).square_root().pack(2, nearest);
    let min = |x, y| (float::is_nan(x) | compare(Op::FOrdLt, y, x)).select(y, x);
    let max = |x, y| (float::is_nan(x) | compare(Op::FOrdLt, x, y)).select(y, x);
    Computed::Bits(match (op, args) {
        (Op::IsNan, &[x]) => return Computed::Truth(float::is_nan(x)),
        (Op::IsInf, &[x]) => return Computed::Truth(float::is_infinite(x)),
        (_, &[x, y]) if (Op::FOrdEq..=Op::FUnordGe).contains(&op) => {
            return Computed::Truth(compare(op, flushed(x), flushed(y)));
        }
        (Op::FAdd, &[x, y]) => sum(x, y),
        (Op::FSub, &[x, y]) => sum(x, float::negated(y)),
        (Op::FMul, &[x, y]) => number(x).times(number(y)).pack(2, mode),
        (Op::Fma, &[x, y, z]) => number(x).times_plus(number(y), number(z), mode.rounding).pack(2, mode),
        (Op::FDiv, &[x, y]) => number(x).over(number(y)).pack(2, mode),
        (Op::FRem, &[x, y]) => number(x).remainder(number(y)).pack(2, mode),
        (Op::FMod, &[x, y]) => {
            // Only the final result is flushed.
            let exact = Mode { flushes: false, ..mode };
            let remainder = number(x).remainder(number(y)).pack(2, exact);
            let wraps = (remainder.is_negative() ^ y.is_negative()) & float::abs(remainder).is_not_zero();
            let wrapped = Number::unpack(remainder, exact).plus(number(y), mode.rounding).pack(2, exact);
            flushed(wraps.select(wrapped, remainder))
        }
        (Op::Sqrt, &[x]) => root(x),
        (Op::InverseSqrt, &[x]) => number(x.like(1f64.to_bits())).over(number(root(x))).pack(2, nearest),
        (Op::FNeg, &[x]) => float::negated(flushed(x)),
        (Op::FAbs, &[x]) => float::abs(flushed(x)),
        (Op::FMin | Op::NMin, &[x, y]) => min(flushed(x), flushed(y)),
        (Op::FMax | Op::NMax, &[x, y]) => max(flushed(x), flushed(y)),
        (Op::FClamp, &[x, low, high]) => min(max(flushed(x), flushed(low)), flushed(high)),
        (Op::Floor, &[x]) => float::whole(flushed(x), Rounding::Down),
        (Op::Ceil, &[x]) => float::whole(flushed(x), Rounding::Up),
        (Op::Trunc, &[x]) => float::whole(x, Rounding::TowardZero),
        (Op::RoundEven, &[x]) => float::whole(x, Rounding::Nearest),
        (Op::Fract, &[x]) => sum(x, float::negated(float::whole(flushed(x), Rounding::Down))),
        _ => unreachable!("an earlier pass lowers {op} of `f64`"),
    })
}

fn compare<'a>(op: Op, x: Int<'a>, y: Int<'a>) -> Truth<'a> {
    let is_unordered = float::is_nan(x) | float::is_nan(y);
    let (x, y) = (float::rank(x), float::rank(y));
    let holds = match op {
        Op::FOrdEq | Op::FUnordEq => x.equals(y),
        Op::FOrdNe | Op::FUnordNe => !x.equals(y),
        Op::FOrdLt | Op::FUnordLt => x.is_less(y),
        Op::FOrdLe | Op::FUnordLe => !y.is_less(x),
        Op::FOrdGt | Op::FUnordGt => y.is_less(x),
        _ => !x.is_less(y),
    };
    if op <= Op::FOrdGe { holds & !is_unordered } else { holds | is_unordered }
}
