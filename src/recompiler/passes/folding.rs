//! Building with constants folded at once, so that a guard costs nothing where it cannot matter, even as written.

use super::opt_simplify::fold;
use crate::ir::{Builder, FloatControls, Op, Value};

/// For operations on integers and `bool`s, whose results depend on no float mode.
pub trait Folding {
    fn folded(&mut self, op: Op, args: &[Value]) -> Value;
    fn folded_const(&mut self, op: Op, value: Value, bits: u64) -> Value;
    fn folded_select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value;
}

impl Folding for Builder<'_> {
    fn folded(&mut self, op: Op, args: &[Value]) -> Value {
        let value = self.op(op, args);
        fold_last(self, value)
    }

    fn folded_const(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let value = self.op_const(op, value, bits);
        fold_last(self, value)
    }

    fn folded_select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let lanes = self.ty(condition).lanes() as usize;
        match self.func.lane_bits(condition) {
            Some(bits) if !bits[..lanes].contains(&0) => if_true,
            Some(bits) if !bits.contains(&1) => if_false,
            _ => self.select(condition, if_true, if_false),
        }
    }
}

fn fold_last(b: &mut Builder, value: Value) -> Value {
    let Some(constant) = fold(b.func, value, &FloatControls::default()) else { return value };
    b.func.blocks[b.block].body.pop();
    constant
}
