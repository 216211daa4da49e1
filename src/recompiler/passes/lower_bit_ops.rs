//! Vulkan counts, reverses, searches and splices the bits of 32-bit integers only. This gives it those of other widths.

use super::rewrite::{Action, rewrite_program};
use crate::ir::{Builder, Op, Program, Scalar, Value, Values};

pub const BIT_OPS: [Op; 8] = [
    Op::BitInsert,
    Op::UBitExtract,
    Op::SBitExtract,
    Op::BitCount,
    Op::BitReverse,
    Op::FindLsb,
    Op::FindUMsb,
    Op::FindSMsb,
];

pub fn lower_bit_ops(program: &mut Program) -> bool {
    rewrite_program(program, |b, _, value| {
        let op = b.func.op(value);
        let is_field = matches!(op, Op::BitInsert | Op::UBitExtract | Op::SBitExtract);
        if !BIT_OPS.contains(&op) {
            return Action::Keep;
        }
        let args = Values::from_slice(b.func.args(value));
        match b.ty(args[0]).scalar() {
            Scalar::I32 => Action::Keep,
            Scalar::I64 if is_field => Action::Replace(wide_field(b, op, &args)),
            Scalar::I64 => Action::Replace(by_halves(b, op, args[0])),
            narrow => Action::Replace(widened(b, op, narrow, &args)),
        }
    })
}

fn widened(b: &mut Builder, op: Op, narrow: Scalar, args: &[Value]) -> Value {
    let args: Values = args.iter().map(|&arg| b.resize(arg, Scalar::I32, op == Op::FindSMsb)).collect();
    let result = b.op(op, &args);
    match op {
        Op::BitCount | Op::FindLsb | Op::FindUMsb | Op::FindSMsb => result,
        Op::BitReverse => {
            let lowered = b.op_const(Op::UShr, result, (32 - narrow.bits()).into());
            b.resize(lowered, narrow, false)
        }
        _ => b.resize(result, narrow, false),
    }
}

fn by_halves(b: &mut Builder, mut op: Op, mut x: Value) -> Value {
    if op == Op::FindSMsb {
        let signs = b.op_const(Op::SShr, x, 63);
        (op, x) = (Op::FindUMsb, b.op(Op::Xor, &[x, signs]));
    }
    let upper = b.op_const(Op::UShr, x, 32);
    let [low, high] = [x, upper].map(|half| {
        let word = b.resize(half, Scalar::I32, false);
        b.op(op, &[word])
    });
    match op {
        Op::BitCount => b.op(Op::IAdd, &[low, high]),
        Op::BitReverse => {
            let [new_high, new_low] = [low, high].map(|half| b.resize(half, Scalar::I64, false));
            let raised = b.op_const(Op::Shl, new_high, 32);
            b.op(Op::Or, &[raised, new_low])
        }
        // "No such bit" is all ones: the greatest unsigned and the least signed position, with or without the 32.
        _ => {
            let high = b.op_const(Op::Or, high, 32);
            b.op(if op == Op::FindLsb { Op::UMin } else { Op::SMax }, &[low, high])
        }
    }
}

/// Offset and count may be 64, which no shift takes. Either means that the amount is 0 or that the field is empty.
fn wide_field(b: &mut Builder, op: Op, args: &[Value]) -> Value {
    let (x, ty) = (args[0], b.ty(args[0]));
    let [offset, count] = [args[args.len() - 2], args[args.len() - 1]].map(|scalar| b.splat(scalar, ty.lanes()));
    let (is_empty, start) = (b.op_const(Op::IEq, count, 0), b.op_const(Op::And, offset, 63));
    let negated = b.op(Op::INeg, &[count]);
    let unused = b.op_const(Op::And, negated, 63);
    if op == Op::BitInsert {
        let ones = b.constant(ty, u64::MAX);
        let low_mask = b.op(Op::UShr, &[ones, unused]);
        let (mask, field) = (b.op(Op::Shl, &[low_mask, start]), b.op(Op::Shl, &[args[1], start]));
        let differences = b.op(Op::Xor, &[x, field]);
        let flips = b.op(Op::And, &[differences, mask]);
        let inserted = b.op(Op::Xor, &[x, flips]);
        return b.select(is_empty, x, inserted);
    }
    let lowered = b.op(Op::UShr, &[x, start]);
    let raised = b.op(Op::Shl, &[lowered, unused]);
    let field = b.op(if op == Op::SBitExtract { Op::SShr } else { Op::UShr }, &[raised, unused]);
    let zero = b.constant(ty, 0);
    b.select(is_empty, zero, field)
}
