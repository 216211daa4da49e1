//! Rules for building vectors, taking them apart and casting bits.

use super::{Rewrite, Simpler, operand_of};
use crate::ir::{Builder, Op, Value};

pub fn simplify(b: &mut Builder, value: Value) -> Simpler {
    let (inst, first) = (*b.func.inst(value), b.func.args(value)[0]);
    match inst.op {
        Op::Extract if b.func.op(first) == Op::Construct => {
            Some((Rewrite::VectorExtract, b.extract(first, inst.imm as u32)))
        }
        // A vector that is put together again, lane for lane.
        Op::Construct => {
            let source = operand_of(b.func, Op::Extract, first).filter(|&source| b.ty(source) == inst.ty)?;
            let is_lane = |(lane, &arg): (u64, &Value)| {
                operand_of(b.func, Op::Extract, arg) == Some(source) && b.func.inst(arg).imm == lane
            };
            (0..).zip(b.func.args(value)).all(is_lane).then_some((Rewrite::VectorRebuilt, source))
        }
        Op::Bitcast => operand_of(b.func, Op::Bitcast, first)
            .map(|source| (Rewrite::VectorBitcastTwice, b.bitcast(inst.ty, source))),
        _ => None,
    }
}
