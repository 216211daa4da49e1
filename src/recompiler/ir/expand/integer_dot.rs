//! Dot products of integers.

use crate::ir::{Builder, Op, Scalar, Value, Values, each_lane};

pub(super) fn expand(b: &mut Builder, op: Op, result: Scalar, args: &[Value]) -> Value {
    let is_signed = !matches!(op, Op::UDot | Op::UDotAdd);
    let left = factors(b, args[0], result, is_signed);
    let right = factors(b, args[1], result, matches!(op, Op::SDot | Op::SDotAdd));
    let products: Values = left.into_iter().zip(right).map(|(x, y)| b.op(Op::IMul, &[x, y])).collect();
    let dot = products[1..].iter().fold(products[0], |sum, &product| b.op(Op::IAdd, &[sum, product]));
    match args.get(2) {
        None => dot,
        Some(&addend) if is_signed => add_saturating_signed(b, dot, addend),
        Some(&addend) => {
            let room = b.op(Op::Not, &[dot]);
            let fitting = b.op(Op::UMin, &[addend, room]);
            b.op(Op::IAdd, &[dot, fitting])
        }
    }
}

/// The lanes of a vector, or the bytes of a word, as `scalar`s.
fn factors(b: &mut Builder, operand: Value, scalar: Scalar, is_signed: bool) -> Values {
    let lanes = match b.ty(operand).is_vector() {
        true => b.lanes(operand),
        false => each_lane(4, |byte| {
            let field = [operand, b.word(8 * byte), b.word(8)];
            b.op(if is_signed { Op::SBitExtract } else { Op::UBitExtract }, &field)
        }),
    };
    lanes.into_iter().map(|lane| b.resize(lane, scalar, is_signed)).collect()
}

fn add_saturating_signed(b: &mut Builder, x: Value, y: Value) -> Value {
    let (ty, sum) = (b.ty(x), b.op(Op::IAdd, &[x, y]));
    let changed_signs = [b.op(Op::Xor, &[sum, x]), b.op(Op::Xor, &[sum, y])];
    let changed_both = b.op(Op::And, &changed_signs);
    let (overflows, is_negative) = (b.op_const(Op::SLt, changed_both, 0), b.op_const(Op::SLt, x, 0));
    let [least, greatest] = [ty.scalar().sign_bit(), ty.scalar().sign_bit() - 1].map(|bits| b.constant(ty, bits));
    let limit = b.select(is_negative, least, greatest);
    b.select(overflows, limit, sum)
}
