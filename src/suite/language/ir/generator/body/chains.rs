//! Runs of related operations with nothing between them, not even a guard, as reassociating rules look for.

use super::rows::signature;
use super::{Body, Dice};
use shadewright_recompiler::ir::{Flags, Op, Scalar, Traits, Type, Value};

/// Operations that rules combine with each other.
const INTEGER_FAMILIES: &[&[Op]] = {
    use Op::*;
    &[
        &[IAdd, ISub, INeg],
        &[IMul, UDiv, SDiv, INeg],
        &[IAdd, ISub, IMul, UDiv, SDiv, URem, INeg],
        &[And, Or, Xor, Not],
        &[Shl, UShr, SShr, And, IMul, UDiv],
    ]
};
const FLOAT_FAMILIES: &[&[Op]] = {
    use Op::*;
    &[&[FAdd, FSub, FNeg], &[FMul, FDiv, FNeg], &[FAdd, FSub, FMul, FDiv, FNeg]]
};

/// Neither 0 nor -1, and so safe for any division.
fn divisor(dice: &mut Dice, scalar: Scalar) -> u64 {
    let bits = dice.number(scalar);
    if bits == 0 || bits == scalar.mask() { dice.range(2..=9).into() } else { bits }
}

/// Small powers of two often, since products with those stay exact however long the chain.
fn factor(dice: &mut Dice, scalar: Scalar) -> u64 {
    scalar.float_bits(dice.pick(&[0.25, 0.5, 2.0, 2.0, 4.0, 3.0, 1.5, 5.0]) * dice.pick(&[1.0, -1.0]))
}

impl Body<'_> {
    /// Each link takes the one before, and on either side a constant or now and then an operand of an earlier link.
    pub(super) fn family_chain(&mut self) -> Value {
        let ty = self.numeric_type();
        let family = self.dice.pick(if ty.scalar().is_float() { FLOAT_FAMILIES } else { INTEGER_FAMILIES });
        let mut value = self.varying(ty);
        let mut earlier = vec![value];
        for link in 0..self.dice.range(2..=4) {
            let op = self.dice.pick(family);
            let other = if self.dice.chance(20) { self.dice.pick(&earlier) } else { self.link_constant(op, ty) };
            earlier.push(other);
            value = self.link(op, value, other, link == 0);
            // A long chain of floats soon says little, and one of integers may lose all its bits.
            if link > 0 && self.dice.chance(60) {
                self.fold(value);
            }
        }
        value
    }

    fn link_constant(&mut self, op: Op, ty: Type) -> Value {
        if matches!(op, Op::FMul | Op::FDiv) { self.constant_by(ty, factor) } else { self.constant(ty) }
    }

    fn link(&mut self, op: Op, value: Value, other: Value, is_first: bool) -> Value {
        let ty = self.ty(value);
        let args = match op {
            _ if signature(op).operands.len() == 1 => return self.op(op, &[value]),
            Op::Shl | Op::UShr | Op::SShr => {
                let words = ty.with_scalar(Scalar::I32);
                [value, self.constant_by(words, |dice, _| dice.below(ty.scalar().bits()).into())]
            }
            // Making a divisor safe would break the chain anywhere but at its start.
            Op::UDiv | Op::SDiv | Op::URem if is_first && self.dice.chance(40) => {
                let small = self.op_const(Op::And, value, 0x3f);
                [other, self.op_const(Op::Or, small, 1)]
            }
            Op::UDiv | Op::SDiv | Op::URem => [value, self.constant_by(ty, divisor)],
            _ if self.dice.chance(50) => [value, other],
            _ => [other, value],
        };
        self.build_with(if op.is(Traits::PARTIAL) { Flags::UNCHECKED } else { Flags::empty() }).op(op, &args)
    }

    /// Such as `a * b + c * a`.
    pub(super) fn common_factor(&mut self) -> Value {
        let ty = self.numeric_type();
        let (inner, outer) = if ty.scalar().is_float() {
            (Op::FMul, self.dice.pick(&[Op::FAdd, Op::FSub]))
        } else {
            self.dice.pick(&[(Op::IMul, Op::IAdd), (Op::IMul, Op::ISub), (Op::And, Op::Or), (Op::Or, Op::And)])
        };
        let shared = self.operand(ty);
        let terms = [self.varying(ty), self.operand(ty)].map(|other| {
            let mut args = [shared, other];
            self.dice.shuffle(&mut args);
            self.op(inner, &args)
        });
        self.op(outer, &terms)
    }
}
