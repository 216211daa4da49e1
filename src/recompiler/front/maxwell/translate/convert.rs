//! F2F, F2I, I2F and I2I.

use super::cells::{Cell, HoldsCells};
use super::emit::low_mask;
use super::rounding::Rounding;
use super::{Outcome, Translator};
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::{Kind, Name};
use crate::ir::{Op, Type, Value};

#[derive(Clone, Copy)]
struct IntegerType {
    bits: u32,
    signed: bool,
}

impl IntegerType {
    /// As magnitudes. Not for 64 bits.
    fn least_and_greatest(self) -> (u32, u32) {
        if self.signed { (1 << (self.bits - 1), low_mask(self.bits - 1)) } else { (0, low_mask(self.bits)) }
    }
}

impl Translator<'_> {
    fn float_type(&self, name: Name) -> Type {
        [Type::F16, Type::F32, Type::F64][self.get(name) as usize - 1]
    }

    fn integer_type(&self, name: Name) -> IntegerType {
        IntegerType { bits: 8 << (self.get(name) & 3), signed: self.get(name) >= 4 }
    }

    fn float_to_convert(&mut self) -> Value {
        let ty = self.float_type(Name::Type);
        if ty != Type::F16 {
            return self.float(Name::B, ty);
        }
        let half = if self.kind(Name::B) == Some(Kind::Float) {
            self.func.constant(ty, self.get(Name::B).into())
        } else {
            let cell = self.source(Name::B);
            self.half(cell, self.get(Name::PartB))
        };
        self.modified(Name::B, half)
    }

    pub fn f2f(&mut self) {
        let (mut value, ty, rounding) =
            (self.float_to_convert(), self.float_type(Name::DestType), Rounding::of(&self.inst));
        let source_ty = self.func.ty(value);
        // Between two widths, `.INT` means nothing.
        let is_integral = self.is(Name::Integral) && source_ty == ty;
        if is_integral || ty == Type::F16 {
            value = self.without_denormal(value);
        }
        if is_integral {
            value = self.op(rounding.to_integer(), &[value]);
        }
        // A module's mode only flushes in arithmetic, and this may be a plain move.
        let is_move = [source_ty, ty] == [Type::F32; 2] && !self.is(Name::Integral);
        if is_move && self.is(Name::Flush) && self.has_exact_denormals && !self.flushes_by_hand {
            value = self.flush(value);
        }
        let result = self.rounded_to(ty, value, rounding);
        let result = self.finished(result);
        self.set_float(result);
    }

    fn rounded_to(&mut self, ty: Type, value: Value, rounding: Rounding) -> Value {
        let source_ty = self.func.ty(value);
        let is_directed = rounding != Rounding::Nearest && ty.scalar().bits() < source_ty.scalar().bits();
        let may_need_denormals = matches!((source_ty, ty), (Type::F32, Type::F64) | (Type::F64, Type::F32))
            && (is_directed || !self.is(Name::Flush));
        if may_need_denormals && self.survey.flushes_by_mode {
            return self.converted_in_integers(value, ty, rounding);
        }
        let nearest = self.resized(value, ty);
        if !is_directed {
            return nearest;
        }
        let widened = self.resized(nearest, source_ty);
        let error = self.op(Op::FSub, &[value, widened]);
        self.redirect(nearest, error, rounding)
    }

    /// Saturates. NaN gives 0, or the top bit alone if either type has 64 bits.
    pub fn f2i(&mut self) {
        let (mut value, to, rounding) =
            (self.float_to_convert(), self.integer_type(Name::DestType), Rounding::of(&self.inst));
        let is_wide = to.bits == 64 || self.func.ty(value) == Type::F64;
        if rounding != Rounding::TowardZero {
            value = self.without_denormal(value);
            value = self.op(rounding.to_integer(), &[value]);
        }
        let ty = if to.bits == 64 { Type::I64 } else { Type::I32 };
        let mut result = self.convert(if to.signed { Op::FToS } else { Op::FToU }, ty, value);
        if to.bits < 32 {
            let (least, greatest) = to.least_and_greatest();
            result = self.int_with(if to.signed { Op::SMin } else { Op::UMin }, result, greatest);
            result = if to.signed { self.int_with(Op::SMax, result, least.wrapping_neg()) } else { result };
        }
        if is_wide {
            let top_bits = if to.signed { u64::MAX } else { 1 } << (to.bits - 1);
            let (is_nan, top) = (self.op(Op::IsNan, &[value]), self.func.constant(ty, top_bits));
            result = self.select(is_nan, top, result);
        }
        if ty == Type::I32 {
            return self.set_integer(result);
        } else if self.is(Name::SetCc) {
            let zero = self.func.constant(ty, 0);
            let [is_zero, sign] = [Op::IEq, Op::SLt].map(|op| self.lazy_comparison(op, result, zero));
            self.set_flags([is_zero, sign, Cell::FALSE, Cell::FALSE]);
        }
        self.set_wide_dest(result);
    }

    /// B without its modifiers, as an `i32` or an `i64`.
    fn integer_to_convert(&mut self, from: IntegerType) -> Outcome<Value> {
        let offset = 8 * self.get(Name::PartB);
        if !offset.is_multiple_of(from.bits) {
            return Err(ErrorKind::Illegal("the selected byte does not start a value of the type"));
        } else if from.bits == 64 {
            let cells = self.wide_source(Name::B);
            return Ok(self.wide_value(cells, Type::I64));
        }
        let whole = self.integer(Name::B);
        Ok(self.field(whole, offset, from.bits, from.signed))
    }

    /// The unsigned magnitude after the modifiers, and whether the number is below zero.
    fn magnitude_and_sign(&mut self, value: Value, signed: bool) -> (Value, Value) {
        let magnitude = if signed { self.op(Op::IAbs, &[value]) } else { value };
        let is_negative = match (signed && !self.is(Name::AbsB), self.is(Name::NegB)) {
            (true, negate) => self.int_with(if negate { Op::SGt } else { Op::SLt }, value, 0),
            (false, true) => self.int_with(Op::INe, value, 0),
            (false, false) => self.truth(false),
        };
        (magnitude, is_negative)
    }

    pub fn i2f(&mut self) -> Outcome {
        let (from, ty, rounding) =
            (self.integer_type(Name::Type), self.float_type(Name::DestType), Rounding::of(&self.inst));
        let value = self.integer_to_convert(from)?;
        self.float_types |= 1 << ty.scalar() as u8;
        let precision = [11, 24, 53][self.get(Name::DestType) as usize - 1];
        let is_nearest = rounding == Rounding::Nearest || from.bits <= precision;
        let result = if is_nearest && !self.is(Name::AbsB) && !self.is(Name::NegB) {
            self.convert(if from.signed { Op::SToF } else { Op::UToF }, ty, value)
        } else {
            let (magnitude, is_negative) = self.magnitude_and_sign(value, from.signed);
            let positive = if is_nearest {
                self.convert(Op::UToF, ty, magnitude)
            } else {
                let grows = match rounding {
                    Rounding::TowardZero => self.truth(false),
                    _ => self.not_if(rounding == Rounding::Up, is_negative),
                };
                self.directed_magnitude(magnitude, ty, precision, grows)
            };
            let negative = self.negated(positive);
            self.select(is_negative, negative, positive)
        };
        self.set_float(result);
        Ok(())
    }

    /// Drops the bits that do not fit, and where `grows` holds makes up for any that were set.
    fn directed_magnitude(&mut self, magnitude: Value, ty: Type, precision: u32, grows: Value) -> Value {
        let fitting = if ty == Type::F16 { self.int_with(Op::UMin, magnitude, 65504) } else { magnitude };
        let top = self.op(Op::FindUMsb, &[fitting]);
        let excess = self.int_with(Op::ISub, top, precision - 1);
        let dropped = self.int_with(Op::SMax, excess, 0);
        let kept = self.op(Op::UShr, &[fitting, dropped]);
        let truncated = self.op(Op::Shl, &[kept, dropped]);
        let (exact, is_inexact) = (self.convert(Op::UToF, ty, truncated), self.int(Op::INe, truncated, magnitude));
        let (steps, words, away) = (self.and(is_inexact, grows), self.float_words(exact), self.truth(true));
        let next = self.step(ty, &words, away);
        self.select(steps, next, exact)
    }

    pub fn i2i(&mut self) -> Outcome {
        let (from, to) = (self.integer_type(Name::Type), self.integer_type(Name::DestType));
        let mut value = self.integer_to_convert(from)?;
        let result = if self.is(Name::Saturate) {
            let ((magnitude, is_negative), (least, greatest)) =
                (self.magnitude_and_sign(value, from.signed), to.least_and_greatest());
            let limit = self.select_words(is_negative, least, greatest);
            let positive = self.int(Op::UMin, magnitude, limit);
            let negative = self.negative(positive);
            self.select(is_negative, negative, positive)
        } else {
            if self.is(Name::AbsB) && from.signed {
                value = self.op(Op::IAbs, &[value]);
            }
            value = if self.is(Name::NegB) { self.negative(value) } else { value };
            self.field(value, 0, to.bits, to.signed)
        };
        self.set_integer(result);
        Ok(())
    }
}
