//! Rules for floats. There are few: `x + 0.0`, `x * 0.0` and `x - x` all depend on NaN, infinity or the sign of zero.

use super::{Rewrite, Simpler, operand_of};
use crate::ir::{Builder, DenormMode, FloatControls, Op, Value};

pub fn simplify(b: &mut Builder, value: Value, controls: &FloatControls) -> Simpler {
    let (op, x) = (b.func.op(value), b.func.args(value)[0]);
    let scalar = b.ty(x).scalar();
    // Where denormals are flushed, even an operation that changes nothing else does that.
    if controls.of(scalar).denorms == Some(DenormMode::Flush) {
        return None;
    }
    let second = b.func.args(value).get(1).copied();
    let bits = second.and_then(|y| b.func.splat_bits(y));
    let second_is = |number: f64| bits.is_some_and(|bits| bits == scalar.float_bits(number));
    match op {
        Op::FAdd if second_is(-0.0) => Some((Rewrite::FloatIdentity, x)),
        Op::FSub if second_is(0.0) => Some((Rewrite::FloatIdentity, x)),
        Op::FMul | Op::FScale | Op::FDiv if second_is(1.0) => Some((Rewrite::FloatIdentity, x)),
        Op::FMul | Op::FScale | Op::FDiv if second_is(-1.0) => Some((Rewrite::FloatMinusOne, b.op(Op::FNeg, &[x]))),
        Op::FAdd | Op::FSub => {
            let y = operand_of(b.func, Op::FNeg, second?)?;
            Some((Rewrite::FloatAddNegated, b.op(if op == Op::FAdd { Op::FSub } else { Op::FAdd }, &[x, y])))
        }
        Op::FNeg => Some((Rewrite::FloatNegTwice, operand_of(b.func, Op::FNeg, x)?)),
        Op::FAbs if b.func.op(x) == Op::FAbs => Some((Rewrite::FloatAbsOfAbs, x)),
        Op::FAbs => operand_of(b.func, Op::FNeg, x).map(|x| (Rewrite::FloatAbsOfNeg, b.op(Op::FAbs, &[x]))),
        Op::FMin | Op::FMax | Op::NMin | Op::NMax if second == Some(x) => Some((Rewrite::FloatIdempotent, x)),
        Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven => {
            matches!(b.func.op(x), Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven)
                .then_some((Rewrite::FloatRoundTwice, x))
        }
        _ => None,
    }
}
