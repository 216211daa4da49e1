//! One lane of the operations whose first operand is an integer or a `bool`.

use super::{LaneOperands, LaneOperation, float};
use crate::ir::{Op, Scalar};

const ALL_ONES: u64 = u64::MAX;

#[inline]
pub(super) fn evaluate(LaneOperation { op, from, to }: LaneOperation, [a, b, c, d]: LaneOperands) -> u64 {
    let width = u64::from(from.bits());
    let signed = |bits| from.signed(bits);
    let result = match op {
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::LNot | Op::Not => !a,
        Op::LAnd | Op::And => a & b,
        Op::LOr | Op::Or => a | b,
        Op::Xor => a ^ b,

        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::INeg => a.wrapping_neg(),
        Op::IAbs => signed(a).unsigned_abs(),
        Op::UDiv | Op::SDiv if b == 0 => ALL_ONES,
        Op::URem | Op::SRem | Op::SMod if b == 0 => a,
        Op::UDiv => a / b,
        Op::URem => a % b,
        Op::SDiv => signed(a).wrapping_div(signed(b)) as u64,
        Op::SRem => signed(a).wrapping_rem(signed(b)) as u64,
        Op::SMod => modulo(signed(a), signed(b)) as u64,
        Op::UAddCarry => (a.wrapping_add(b) & from.mask() < a).into(),
        Op::UMulHigh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::SMulHigh => ((i128::from(signed(a)) * i128::from(signed(b))) >> width) as u64,

        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed(a).min(signed(b)) as u64,
        Op::SMax => signed(a).max(signed(b)) as u64,
        Op::UClamp => a.max(b).min(c),
        Op::SClamp => signed(a).max(signed(b)).min(signed(c)) as u64,
        Op::UMin3 => a.min(b).min(c),
        Op::UMax3 => a.max(b).max(c),
        Op::UMid3 => middle(a, b, c),
        Op::SMin3 => signed(a).min(signed(b)).min(signed(c)) as u64,
        Op::SMax3 => signed(a).max(signed(b)).max(signed(c)) as u64,
        Op::SMid3 => middle(signed(a), signed(b), signed(c)) as u64,

        Op::Shl | Op::UShr if b >= width => 0,
        Op::Shl => a << b,
        Op::UShr => a >> b,
        Op::SShr => (signed(a) >> b.min(63)) as u64,
        Op::BitCount => a.count_ones().into(),
        Op::BitReverse => a.reverse_bits() >> (64 - width),
        Op::FindLsb if a == 0 => ALL_ONES,
        Op::FindLsb => a.trailing_zeros().into(),
        Op::FindUMsb => highest_set_bit(a),
        Op::FindSMsb => highest_set_bit(if signed(a) < 0 { !a & from.mask() } else { a }),
        Op::BitInsert => Field::within(from, c, d).map_or(a, |field| field.insert(a, b)),
        Op::UBitExtract => Field::within(from, b, c).map_or(0, |field| field.at_top(a) >> field.unused()),
        Op::SBitExtract => Field::within(from, b, c).map_or(0, |field| field.at_top(a) as i64 >> field.unused()) as u64,

        Op::IEq | Op::LEq => (a == b).into(),
        Op::INe | Op::LNe => (a != b).into(),
        Op::ULt | Op::USubBorrow => (a < b).into(),
        Op::ULe => (a <= b).into(),
        Op::UGt => (a > b).into(),
        Op::UGe => (a >= b).into(),
        Op::SLt => (signed(a) < signed(b)).into(),
        Op::SLe => (signed(a) <= signed(b)).into(),
        Op::SGt => (signed(a) > signed(b)).into(),
        Op::SGe => (signed(a) >= signed(b)).into(),

        Op::ZeroExtend | Op::Narrow => a,
        Op::SignExtend => signed(a) as u64,
        Op::UToF => float::from_integer(to, false, a),
        Op::SToF => float::from_integer(to, signed(a) < 0, signed(a).unsigned_abs()),
        _ => unreachable!("{op} does not work on lanes of {from}"),
    };
    result & to.mask()
}

#[cfg(any(test, feature = "internals"))]
#[inline]
pub(super) fn is_defined(LaneOperation { op, from, .. }: LaneOperation, [a, b, c, d]: LaneOperands) -> bool {
    let width = u64::from(from.bits());
    match op {
        Op::UDiv | Op::URem => b != 0,
        Op::SDiv => b != 0 && (a, b) != (from.sign_bit(), from.mask()),
        Op::SRem | Op::SMod => from.signed(a) >= 0 && from.signed(b) > 0,
        Op::Shl | Op::UShr | Op::SShr => b < width,
        Op::BitInsert => c + d <= width,
        Op::UBitExtract | Op::SBitExtract => b + c <= width,
        Op::UClamp => b <= c,
        Op::SClamp => from.signed(b) <= from.signed(c),
        _ => true,
    }
}

/// The remainder with the sign of the divisor.
fn modulo(dividend: i64, divisor: i64) -> i64 {
    let remainder = dividend.wrapping_rem(divisor);
    if remainder != 0 && (remainder < 0) != (divisor < 0) { remainder + divisor } else { remainder }
}

fn middle<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

fn highest_set_bit(bits: u64) -> u64 {
    bits.checked_ilog2().map_or(ALL_ONES, u64::from)
}

/// A bit field that is not empty and fits its type.
#[derive(Clone, Copy)]
struct Field {
    offset: u64,
    count: u64,
}

impl Field {
    fn within(scalar: Scalar, offset: u64, count: u64) -> Option<Self> {
        let count = count.min(u64::from(scalar.bits()).saturating_sub(offset));
        (count != 0).then_some(Self { offset, count })
    }

    fn unused(self) -> u64 {
        64 - self.count
    }

    fn at_top(self, bits: u64) -> u64 {
        bits >> self.offset << self.unused()
    }

    fn insert(self, base: u64, bits: u64) -> u64 {
        let mask = ALL_ONES >> self.unused() << self.offset;
        base & !mask | bits << self.offset & mask
    }
}
