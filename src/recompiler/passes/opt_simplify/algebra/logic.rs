//! Rules for `bool`s and `select`.

use super::{Rewrite, Simpler, operand_of};
use crate::ir::{Builder, Op, Type, Value};

pub fn simplify(b: &mut Builder, value: Value) -> Simpler {
    match (b.func.op(value), b.func.args(value)) {
        (Op::LNot, &[x]) => negation(b, x),
        (Op::Select, &[condition, x, y]) => select(b, condition, x, y),
        (op, &[x, y]) => match (op, b.func.splat_bits(y)) {
            (Op::LAnd | Op::LEq, Some(1)) | (Op::LOr | Op::LNe, Some(0)) => Some((Rewrite::BoolIdentity, x)),
            (Op::LAnd, Some(0)) | (Op::LOr, Some(1)) => Some((Rewrite::BoolAbsorb, y)),
            (Op::LEq, Some(0)) | (Op::LNe, Some(1)) => Some((Rewrite::BoolCompareAsNot, b.op(Op::LNot, &[x]))),
            (Op::LAnd | Op::LOr, _) if x == y => Some((Rewrite::BoolWithItself, x)),
            (Op::LEq | Op::LNe, _) if x == y => {
                Some((Rewrite::BoolWithItself, b.constant(b.ty(x), (op == Op::LEq).into())))
            }
            _ => None,
        },
        _ => None,
    }
}

/// Pairs of comparisons of which exactly one holds.
const OPPOSITES: [(Op, Op); 12] = [
    (Op::LEq, Op::LNe),
    (Op::IEq, Op::INe),
    (Op::ULt, Op::UGe),
    (Op::ULe, Op::UGt),
    (Op::SLt, Op::SGe),
    (Op::SLe, Op::SGt),
    (Op::FOrdEq, Op::FUnordNe),
    (Op::FOrdNe, Op::FUnordEq),
    (Op::FOrdLt, Op::FUnordGe),
    (Op::FOrdLe, Op::FUnordGt),
    (Op::FOrdGt, Op::FUnordLe),
    (Op::FOrdGe, Op::FUnordLt),
];

fn negation(b: &mut Builder, x: Value) -> Simpler {
    operand_of(b.func, Op::LNot, x).map(|x| (Rewrite::BoolNotTwice, x)).or_else(|| {
        let op = b.func.op(x);
        let &(one, other) = OPPOSITES.iter().find(|&&(one, other)| op == one || op == other)?;
        let args = [b.func.args(x)[0], b.func.args(x)[1]];
        Some((Rewrite::BoolOpposite, b.op(if op == one { other } else { one }, &args)))
    })
}

/// A `select` never becomes `land` or `lor`: it hides an undefined operand that it does not choose, and they do not.
fn select(b: &mut Builder, condition: Value, x: Value, y: Value) -> Simpler {
    if let Some(bits) = b.func.splat_bits(condition) {
        return Some((Rewrite::SelectKnown, if bits == 1 { x } else { y }));
    }
    if let Some(opposite) = operand_of(b.func, Op::LNot, condition) {
        return Some((Rewrite::SelectNegated, b.select(opposite, y, x)));
    }
    match (b.ty(x).element(), b.func.splat_bits(x), b.func.splat_bits(y)) {
        _ if x == y => Some((Rewrite::SelectEqualArms, x)),
        (Type::BOOL, Some(1), Some(0)) => Some((Rewrite::SelectAsCondition, condition)),
        (Type::BOOL, Some(0), Some(1)) => Some((Rewrite::SelectAsCondition, b.op(Op::LNot, &[condition]))),
        _ => None,
    }
}
