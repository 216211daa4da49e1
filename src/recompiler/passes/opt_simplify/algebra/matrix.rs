//! Rules for matrices that have gone through memory or parameters, which hold only their columns.

use super::{Rewrite, Simpler, operand_of};
use crate::ir::{Builder, Op, Value};

pub fn simplify(b: &mut Builder, value: Value) -> Simpler {
    let (inst, first) = (*b.func.inst(value), b.func.args(value)[0]);
    match inst.op {
        Op::Column if b.func.op(first) == Op::Matrix => Some((Rewrite::MatrixColumn, b.column(first, inst.imm as u32))),
        Op::Matrix => {
            let source = operand_of(b.func, Op::Column, first).filter(|&source| b.ty(source) == inst.ty)?;
            let is_column = |(column, &arg): (u64, &Value)| {
                operand_of(b.func, Op::Column, arg) == Some(source) && b.func.inst(arg).imm == column
            };
            (0..).zip(b.func.args(value)).all(is_column).then_some((Rewrite::MatrixRebuilt, source))
        }
        _ => None,
    }
}
