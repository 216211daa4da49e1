//! Dot products of integers.

use super::Body;
use shadewright_recompiler::ir::{Flags, Op, Scalar, Type};

impl Body<'_> {
    pub(super) fn integer_dot(&mut self) {
        let op = self.dice.pick(&[Op::SDot, Op::UDot, Op::SUDot, Op::SDotAdd, Op::UDotAdd, Op::SUDotAdd]);
        let scalar = self.scalar_where(Scalar::is_int).unwrap_or(Scalar::I32);
        let is_packed = self.dice.chance(40);
        let (factor, lane_bits) =
            if is_packed { (Type::I32, 8) } else { (Type::new(scalar, self.dice.range(2..=4)), scalar.bits()) };
        let result = self.scalar_where(|result| result.is_int() && result.bits() >= lane_bits);
        let result = Type::of(result.unwrap_or(scalar));
        let is_constant = self.dice.chance(10);
        let mut args: Vec<_> =
            (0..2).map(|_| if is_constant { self.constant(factor) } else { self.operand(factor) }).collect();
        let mut flags = Flags::empty();
        if matches!(op, Op::SDotAdd | Op::UDotAdd | Op::SUDotAdd) {
            args.push(self.edgy(result));
            // SPIR-V defines it only if nothing overflows before the last sum.
            if result.scalar().bits() > 2 * lane_bits + 2 && self.dice.chance(80) {
                flags = Flags::UNCHECKED;
            }
        }
        let value = self.build_with(flags).push(op, result, 0, &args);
        self.keep(value);
    }
}
