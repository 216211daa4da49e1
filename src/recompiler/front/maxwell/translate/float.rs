//! Arithmetic on `f32` and `f64`, and the modifiers that all floats share.

use super::Translator;
use super::cells::{Cell, HoldsCells};
use super::rounding::Rounding;
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Scalar, Type, Value};

/// What FMUL multiplies by, for each `Scale`.
const SCALES: [f64; 7] = [1.0, 0.5, 0.25, 0.125, 8.0, 4.0, 2.0];

impl Translator<'_> {
    /// An `f32` or `f64` operand, after its modifiers.
    pub fn float(&mut self, name: Name, ty: Type) -> Value {
        let value = if ty == Type::F64 {
            let cells = self.wide_source(name);
            self.wide_value(cells, ty)
        } else {
            let cell = self.source(name);
            self.value(cell, ty)
        };
        self.modified(name, value)
    }

    /// Flushes, takes the absolute value and negates, as the operand `name` asks.
    pub fn modified(&mut self, name: Name, value: Value) -> Value {
        let (absolute, negate) = match name {
            Name::A => (self.is(Name::AbsA), self.is(Name::NegA)),
            Name::B => (self.is(Name::AbsB), self.is(Name::NegB)),
            _ => (false, self.is(Name::NegC)),
        };
        let (mut value, ty) = (self.flushed(value), self.func.ty(value));
        self.float_types |= 1 << ty.scalar() as u8;
        if (absolute || negate) && self.keeps_by_hand(value) {
            return self.with_sign_bit(value, absolute, negate);
        }
        if absolute {
            value = match self.func.bits(value) {
                Some(bits) => self.func.constant(ty, bits & !ty.scalar().sign_bit()),
                None => self.op(Op::FAbs, &[value]),
            };
        }
        if negate { self.negated(value) } else { value }
    }

    pub fn negated(&mut self, value: Value) -> Value {
        let ty = self.func.ty(value);
        match self.func.bits(value) {
            Some(bits) => self.func.constant(ty, bits ^ ty.scalar().sign_bit()),
            None => self.op(Op::FNeg, &[value]),
        }
    }

    /// A denormal becomes a zero of its sign, if the instruction asks and the module's float mode does not see to it.
    #[inline]
    pub fn flushed(&mut self, value: Value) -> Value {
        let scalar = self.func.ty(value).scalar();
        let by_hand = match scalar {
            Scalar::F32 => self.flushes_by_hand,
            Scalar::F16 => self.has_exact_denormals && self.is_half_arithmetic(),
            _ => false,
        };
        if by_hand && self.is(Name::Flush) { self.flush(value) } else { value }
    }

    pub fn flush(&mut self, value: Value) -> Value {
        let scalar = self.func.ty(value).scalar();
        let least_normal =
            if scalar == Scalar::F16 { half::f16::MIN_POSITIVE.into() } else { f32::MIN_POSITIVE.into() };
        if let Some(bits) = self.func.bits(value) {
            let is_denormal = scalar.float_value(bits).abs() < least_normal;
            return if is_denormal { self.func.constant(Type::of(scalar), bits & scalar.sign_bit()) } else { value };
        } else if self.normal_values.binary_search(&value).is_ok() {
            return value;
        }
        let magnitude = self.op(Op::FAbs, &[value]);
        let (is_denormal, zero) =
            (self.float_with(Op::FOrdLt, magnitude, least_normal), self.float_with(Op::FMul, value, 0.0));
        let result = self.select(is_denormal, zero, value);
        self.normal_values.push(result);
        result
    }

    /// Flushes and saturates a result. NaN saturates to zero.
    #[inline]
    pub fn finished(&mut self, result: Value) -> Value {
        let result = self.flushed(result);
        if !self.is(Name::Saturate) {
            return result;
        }
        let zero = self.number(self.func.ty(result), 0.0);
        let raised = self.op(Op::NMax, &[zero, result]);
        let saturated = self.float_with(Op::NMin, raised, 1.0);
        if self.keeps_by_hand(result) { self.saturated_with_denormals(result, saturated) } else { saturated }
    }

    /// Writes a finished float of any width, and its flags.
    pub fn set_float(&mut self, result: Value) {
        if self.is(Name::SetCc) {
            let tested = self.without_denormal(result);
            self.set_float_flags(tested);
        }
        match self.func.ty(result) {
            Type::F64 => self.set_wide_dest(result),
            Type::F32 => self.set_dest(result),
            _ => {
                let zero = self.number(Type::F16, 0.0);
                self.set_halves([result, zero]);
            }
        }
    }

    fn finish_float(&mut self, result: Value) {
        let result = self.finished(result);
        self.set_float(result);
    }

    pub fn fadd(&mut self, ty: Type) {
        let (x, y) = (self.float(Name::A, ty), self.float(Name::B, ty));
        let sum = match Rounding::of(&self.inst) {
            Rounding::Nearest if self.keeps_by_hand(x) => self.sum_with_denormals(x, y),
            Rounding::Nearest => self.op(Op::FAdd, &[x, y]),
            rounding => self.directed_sum(x, y, rounding),
        };
        self.finish_float(sum);
    }

    /// With `.FMZ`, a zero times anything is +0.
    pub fn factors(&mut self, x: Value, y: Value) -> [Value; 2] {
        if self.get(Name::Flush) != 2 {
            return [x, y];
        }
        let zeros = [x, y].map(|factor| self.float_with(Op::FOrdEq, factor, 0.0));
        let (has_zero, zero) = (self.or(zeros[0], zeros[1]), self.number(self.func.ty(x), 0.0));
        [x, y].map(|factor| self.select(has_zero, zero, factor))
    }

    pub fn fmul(&mut self, ty: Type) {
        let (x, y) = (self.float(Name::A, ty), self.float(Name::B, ty));
        let [mut x, y] = self.factors(x, y);
        if self.is(Name::Scale) {
            let scale = self.number(ty, SCALES[self.get(Name::Scale) as usize]);
            let scaled = self.rounded_product(x, scale, Rounding::Nearest);
            x = self.flushed(scaled);
        }
        let product = self.rounded_product(x, y, Rounding::of(&self.inst));
        self.finish_float(product);
    }

    #[inline]
    fn rounded_product(&mut self, x: Value, y: Value, rounding: Rounding) -> Value {
        match rounding {
            Rounding::Nearest if !self.keeps_by_hand(x) => self.op(Op::FMul, &[x, y]),
            _ => self.product_in_integers(x, y, rounding),
        }
    }

    pub fn ffma(&mut self, ty: Type) {
        let (x, y, addend) = (self.float(Name::A, ty), self.float(Name::B, ty), self.float(Name::C, ty));
        let [x, y] = self.factors(x, y);
        let result = match Rounding::of(&self.inst) {
            Rounding::Nearest if !self.keeps_by_hand(x) => self.op(Op::Fma, &[x, y, addend]),
            rounding => self.fused_in_integers([x, y, addend], rounding),
        };
        self.finish_float(result);
    }

    pub fn fmnmx(&mut self, ty: Type) {
        let (x, y, wants_least) = (self.float(Name::A, ty), self.float(Name::B, ty), self.predicate(Name::PredC));
        let result = self.either(wants_least, [Op::NMin, Op::NMax], |this, op| {
            if this.keeps_by_hand(x) { this.extreme_with_denormals(op, x, y) } else { this.op(op, &[x, y]) }
        });
        self.set_float(result);
    }

    /// The range reduction is left to the host's own functions, so the value passes as it is.
    pub fn rro(&mut self) {
        let value = self.float(Name::B, Type::F32);
        self.set_dest(value);
    }

    pub fn mufu(&mut self) {
        const FUNCTIONS: [Op; 9] =
            [Op::Cos, Op::Sin, Op::Exp2, Op::Log2, Op::FDiv, Op::InverseSqrt, Op::FDiv, Op::InverseSqrt, Op::Sqrt];
        let function = self.get(Name::Op);
        // These two work on the high word of a double.
        let is_wide = matches!(function, 6 | 7);
        let x = if is_wide {
            let high = self.source(Name::A);
            let value = self.wide_value([Cell::ZERO, high], Type::F64);
            self.modified(Name::A, value)
        } else {
            self.float(Name::A, Type::F32)
        };
        let result = match FUNCTIONS[function as usize] {
            Op::FDiv => {
                let one = self.number(self.func.ty(x), 1.0);
                self.op(Op::FDiv, &[one, x])
            }
            op => self.checked().op(op, &[x]),
        };
        let result = self.finished(result);
        let cell = if is_wide { self.words(result)[1] } else { self.cell(result) };
        self.set_cells(&[cell]);
    }
}
