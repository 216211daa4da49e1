//! Rules for integers.

use super::{Rewrite, Simpler, operand_of, with_constant};
use crate::ir::{Builder, Function, Op, Scalar, Type, Value};

pub fn simplify(b: &mut Builder, value: Value) -> Simpler {
    let (op, ty) = (b.func.op(value), b.ty(value));
    match *b.func.args(value) {
        [x] => unary(b, op, ty, x),
        [x, y] if x == y => equal_operands(b, op, ty, x),
        [x, y] => match b.func.splat_bits(y) {
            Some(c) => identity(b, op, x, c).or_else(|| by_range(b, op, x, c)).or_else(|| cheaper(b, op, x, c)),
            None if op == Op::ISub && b.func.splat_bits(x) == Some(0) => {
                Some((Rewrite::IntZeroMinus, b.op(Op::INeg, &[y])))
            }
            None => None,
        },
        _ => None,
    }
}

fn bools_like(b: &Builder, x: Value) -> Type {
    b.ty(x).with_scalar(Scalar::Bool)
}

fn unary(b: &mut Builder, op: Op, ty: Type, x: Value) -> Simpler {
    match (op, b.func.op(x)) {
        (Op::INeg | Op::Not | Op::BitReverse, _) => Some((Rewrite::IntTwice, operand_of(b.func, op, x)?)),
        (Op::IAbs, Op::IAbs) => Some((Rewrite::IntAbsOfAbs, x)),
        (Op::Narrow, inner @ (Op::ZeroExtend | Op::SignExtend | Op::Narrow))
        | (Op::ZeroExtend, inner @ Op::ZeroExtend)
        | (Op::SignExtend, inner @ (Op::SignExtend | Op::ZeroExtend)) => {
            Some((Rewrite::IntResizeTwice, b.resize(b.func.args(x)[0], ty.scalar(), inner == Op::SignExtend)))
        }
        _ => None,
    }
}

fn equal_operands(b: &mut Builder, op: Op, ty: Type, x: Value) -> Simpler {
    match op {
        Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax => Some((Rewrite::IntIdempotent, x)),
        Op::ISub | Op::Xor | Op::USubBorrow | Op::INe | Op::ULt | Op::UGt | Op::SLt | Op::SGt => {
            Some((Rewrite::IntWithItself, b.constant(ty, 0)))
        }
        Op::IEq | Op::ULe | Op::UGe | Op::SLe | Op::SGe => Some((Rewrite::IntWithItself, b.constant(ty, 1))),
        _ => None,
    }
}

/// `x op c` is `x` or a constant, whatever `x` is.
fn identity(b: &mut Builder, op: Op, x: Value, c: u64) -> Simpler {
    let ty = b.ty(x);
    let ones = ty.scalar().mask();
    match (op, c) {
        (Op::IAdd | Op::ISub | Op::Or | Op::Xor | Op::Shl | Op::UShr | Op::SShr | Op::UMax, 0) => {
            Some((Rewrite::IntIdentity, x))
        }
        (Op::IMul | Op::UDiv | Op::SDiv, 1) => Some((Rewrite::IntIdentity, x)),
        (Op::IMul | Op::And | Op::UMin | Op::UAddCarry | Op::USubBorrow | Op::UMulHigh | Op::SMulHigh, 0)
        | (Op::URem | Op::SRem | Op::SMod | Op::UMulHigh, 1) => Some((Rewrite::IntAbsorb, b.constant(ty, 0))),
        (Op::ULt | Op::UGe, 0) => {
            Some((Rewrite::IntCompareWithZero, b.constant(bools_like(b, x), (op == Op::UGe).into())))
        }
        (Op::Or | Op::UMax, _) if c == ones => Some((Rewrite::IntAbsorb, b.constant(ty, ones))),
        _ => None,
    }
}

/// Rules that need to know how large `x` can be. They remove the guards that cannot matter.
fn by_range(b: &mut Builder, op: Op, x: Value, c: u64) -> Simpler {
    if !matches!(op, Op::UMin | Op::And | Op::URem | Op::ULt | Op::UGe | Op::ULe | Op::UGt) {
        return None;
    }
    let most = upper_bound(b.func, x);
    match op {
        Op::UMin if most <= c => Some((Rewrite::IntNeedlessBound, x)),
        Op::And if most.checked_ilog2().unwrap_or(0) < c.trailing_ones() => Some((Rewrite::IntNeedlessBound, x)),
        Op::URem if most < c => Some((Rewrite::IntNeedlessBound, x)),
        Op::ULt | Op::UGe if most < c => {
            Some((Rewrite::IntCompareByRange, b.constant(bools_like(b, x), (op == Op::ULt).into())))
        }
        Op::ULe | Op::UGt if most <= c => {
            Some((Rewrite::IntCompareByRange, b.constant(bools_like(b, x), (op == Op::ULe).into())))
        }
        _ => None,
    }
}

/// The greatest unsigned value that `x` can have, judged by its own instruction alone.
fn upper_bound(func: &Function, x: Value) -> u64 {
    let (ones, args) = (func.ty(x).scalar().mask(), func.args(x));
    match (func.op(x), args.get(1).and_then(|&y| func.splat_bits(y))) {
        (Op::And | Op::UMin, Some(c)) => c,
        (Op::URem, Some(c @ 1..)) => c - 1,
        (Op::UShr, Some(c @ 0..64)) => ones >> c,
        (Op::Select, Some(c)) => func.splat_bits(args[2]).map_or(ones, |other| other.max(c)),
        (Op::ZeroExtend, _) => func.ty(args[0]).scalar().mask(),
        (Op::UAddCarry | Op::USubBorrow, _) => 1,
        (Op::BitCount, _) => func.ty(args[0]).scalar().bits().into(),
        _ => ones,
    }
}

/// `x op c` as fewer or cheaper instructions.
fn cheaper(b: &mut Builder, op: Op, x: Value, c: u64) -> Simpler {
    let scalar = b.ty(x).scalar();
    let inner = matches!(op, Op::IAdd | Op::IMul | Op::And | Op::Or | Op::Xor | Op::UMin | Op::Shl | Op::UShr)
        .then(|| with_constant(b.func, op, x))
        .flatten();
    Some(match (op, inner) {
        (Op::IAdd, Some((x, d))) => (Rewrite::IntMergeConstants, b.op_const(op, x, c.wrapping_add(d))),
        (Op::IMul, Some((x, d))) => (Rewrite::IntMergeConstants, b.op_const(op, x, c.wrapping_mul(d))),
        (Op::And, Some((x, d))) => (Rewrite::IntMergeConstants, b.op_const(op, x, c & d)),
        (Op::Or, Some((x, d))) => (Rewrite::IntMergeConstants, b.op_const(op, x, c | d)),
        (Op::Xor, Some((x, d))) => (Rewrite::IntMergeConstants, b.op_const(op, x, c ^ d)),
        (Op::UMin, Some((x, d))) => (Rewrite::IntMergeConstants, b.op_const(op, x, c.min(d))),
        (Op::Shl | Op::UShr, Some((x, d))) if c + d < scalar.bits().into() => {
            (Rewrite::IntMergeShifts, b.op_const(op, x, c + d))
        }
        (Op::ISub, _) => (Rewrite::IntSubAsAdd, b.op_const(Op::IAdd, x, c.wrapping_neg())),
        (Op::Xor, _) if c == scalar.mask() => (Rewrite::IntXorAsNot, b.op(Op::Not, &[x])),
        (Op::IMul, _) if c == scalar.mask() => (Rewrite::IntMulAsNeg, b.op(Op::INeg, &[x])),
        (Op::IMul, _) if c.is_power_of_two() => (Rewrite::IntMulAsShift, b.op_const(Op::Shl, x, c.ilog2().into())),
        (Op::UDiv, _) if c.is_power_of_two() => (Rewrite::IntDivAsShift, b.op_const(Op::UShr, x, c.ilog2().into())),
        (Op::URem, _) if c.is_power_of_two() => (Rewrite::IntRemAsMask, b.op_const(Op::And, x, c - 1)),
        (Op::IEq | Op::INe, _) => (Rewrite::IntCompareSelect, comparison_of_select(b, op, x, c)?),
        _ => return None,
    })
}

/// A `bool` that went through an integer, as guest code and buffers keep them.
fn comparison_of_select(b: &mut Builder, op: Op, x: Value, c: u64) -> Option<Value> {
    let condition = operand_of(b.func, Op::Select, x)?;
    let holds = |arm: usize| b.func.splat_bits(b.func.args(x)[arm]).map(|bits| (bits == c) == (op == Op::IEq));
    Some(match (holds(1)?, holds(2)?) {
        (true, false) => condition,
        (false, true) => b.op(Op::LNot, &[condition]),
        (always, _) => b.constant(bools_like(b, x), always.into()),
    })
}
