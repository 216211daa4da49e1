//! Directed rounding, which SPIR-V cannot ask of one instruction.
//!
//! The result is first rounded to nearest. The sign of what that lost is then computed exactly, and says whether to step
//! to the neighbouring float.

use super::Translator;
use crate::front::maxwell::encoding::{Instruction, Name};
use crate::ir::{Op, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
}

impl Rounding {
    pub fn of(inst: &Instruction) -> Self {
        [Self::Nearest, Self::Down, Self::Up, Self::TowardZero][inst.get(Name::Round) as usize]
    }

    /// The operation that rounds to an integer this way.
    pub fn to_integer(self) -> Op {
        [Op::RoundEven, Op::Floor, Op::Ceil, Op::Trunc][self as usize]
    }
}

impl Translator<'_> {
    /// Rounds the number that `nearest` is next to. `error` has the sign of that number less `nearest`, or is zero or NaN
    /// if they are equal.
    pub fn redirect(&mut self, nearest: Value, error: Value, rounding: Rounding) -> Value {
        let (is_above, is_below) = (self.float_with(Op::FOrdGt, error, 0.0), self.float_with(Op::FOrdLt, error, 0.0));
        let words = self.float_words(nearest);
        let sign_bit = if self.func.ty(nearest) == Type::F16 { 15 } else { 31 };
        let is_negative = self.bit(words[words.len() - 1], sign_bit);
        let (moves, grows) = match rounding {
            Rounding::Up => (is_above, self.not(is_negative)),
            Rounding::Down => (is_below, is_negative),
            _ => (self.select(is_negative, is_above, is_below), self.truth(false)),
        };
        let stepped = self.step(self.func.ty(nearest), &words, grows);
        self.select(moves, stepped, nearest)
    }

    /// The bits of a float in `i32`s, the lowest first.
    pub fn float_words(&mut self, value: Value) -> crate::ir::Values {
        match self.func.ty(value) {
            Type::F64 => self.split_words(value).into_iter().collect(),
            Type::F32 => [self.bitcast(Type::I32, value)].into_iter().collect(),
            _ => {
                let pair = self.checked().construct(&[value, value]);
                [self.bitcast(Type::I32, pair)].into_iter().collect()
            }
        }
    }

    /// The next float away from zero where `grows` holds, and else the next toward it.
    pub fn step(&mut self, ty: Type, words: &[Value], grows: Value) -> Value {
        let change = self.select_words(grows, 1, u32::MAX);
        let low = self.int(Op::IAdd, words[0], change);
        match *words {
            [old_low, high] => {
                let edge = self.select_words(grows, u32::MAX, 0);
                let (carries, carried) = (self.int(Op::IEq, old_low, edge), self.int(Op::IAdd, high, change));
                let high = self.select(carries, carried, high);
                self.join_words(ty, low, high)
            }
            _ if ty == Type::F32 => self.bitcast(ty, low),
            _ => {
                let pair = self.bitcast(ty.with_lanes(2), low);
                self.checked().extract(pair, 0)
            }
        }
    }

    /// The rounded sum, and exactly what the rounding lost (Knuth's TwoSum).
    fn two_sum(&mut self, x: Value, y: Value) -> (Value, Value) {
        let sum = self.op(Op::FAdd, &[x, y]);
        let y_part = self.op(Op::FSub, &[sum, x]);
        let x_part = self.op(Op::FSub, &[sum, y_part]);
        let losses = [self.op(Op::FSub, &[x, x_part]), self.op(Op::FSub, &[y, y_part])];
        (sum, self.op(Op::FAdd, &losses))
    }

    /// Rounding down is rounding the negated sum up, which also gives an exact zero its negative sign.
    fn mirrored(
        &mut self,
        terms: [Value; 2],
        rounding: Rounding,
        sum: impl FnOnce(&mut Self, [Value; 2], Rounding) -> Value,
    ) -> Value {
        if rounding != Rounding::Down {
            return sum(self, terms, rounding);
        }
        let terms = terms.map(|term| self.negated(term));
        let result = sum(self, terms, Rounding::Up);
        self.negated(result)
    }

    /// An infinity from finite operands is too large by any amount.
    fn with_overflow(&mut self, nearest: Value, operands: &[Value], error: Value) -> Value {
        let mut overflowed = self.op(Op::IsInf, &[nearest]);
        for &operand in operands {
            let is_infinite = self.op(Op::IsInf, &[operand]);
            let is_finite = self.not(is_infinite);
            overflowed = self.and(overflowed, is_finite);
        }
        let excess = self.negated(nearest);
        self.select(overflowed, excess, error)
    }

    pub fn directed_sum(&mut self, x: Value, y: Value, rounding: Rounding) -> Value {
        self.mirrored([x, y], rounding, |this, [x, y], rounding| {
            // With the larger term first, two subtractions give the loss, and neither can overflow.
            let magnitudes = [x, y].map(|term| this.op(Op::FAbs, &[term]));
            let is_sorted = this.op(Op::FOrdGe, &magnitudes);
            let (large, small, sum) =
                (this.select(is_sorted, x, y), this.select(is_sorted, y, x), this.op(Op::FAdd, &[x, y]));
            let added = this.op(Op::FSub, &[sum, large]);
            let error = this.op(Op::FSub, &[small, added]);
            this.redirect(sum, error, rounding)
        })
    }

    /// `x * y + addend`, rounded once.
    pub fn directed_product(&mut self, x: Value, y: Value, addend: Option<Value>, rounding: Rounding) -> Value {
        let ty = self.func.ty(x);
        // This zero leaves the product's own sign alone.
        let addend = addend.unwrap_or_else(|| self.number(ty, if rounding == Rounding::Down { 0.0 } else { -0.0 }));
        self.mirrored([x, addend], rounding, |this, [x, addend], rounding| {
            let (nearest, error) =
                if ty == Type::F32 { this.fused_singles([x, y, addend]) } else { this.fused_doubles([x, y, addend]) };
            this.redirect(nearest, error, rounding)
        })
    }

    /// The product of two `f32`s is exact as an `f64`, whether or not the host fuses.
    fn fused_singles(&mut self, operands: [Value; 3]) -> (Value, Value) {
        self.float_types |= 1 << Type::F64.scalar() as u8;
        let [x, y, addend] = operands.map(|operand| self.convert(Op::FConvert, Type::F64, operand));
        let product = self.op(Op::FMul, &[x, y]);
        let (sum, lost) = self.two_sum(product, addend);
        let nearest = self.convert(Op::FConvert, Type::F32, sum);
        let widened = self.convert(Op::FConvert, Type::F64, nearest);
        let narrowing = self.op(Op::FSub, &[sum, widened]);
        (nearest, self.op(Op::FAdd, &[narrowing, lost]))
    }

    /// Boldo and Muller's error of a fused multiply and add, on operands that are scaled so that it cannot underflow.
    fn fused_doubles(&mut self, operands: [Value; 3]) -> (Value, Value) {
        let nearest = self.op(Op::Fma, &operands);
        let plain = self.op(Op::FMul, &operands[..2]);
        let [product_size, addend_size] = [plain, operands[2]].map(|value| self.op(Op::FAbs, &[value]));
        let is_tiny = self.float_with(Op::FOrdLt, product_size, 2f64.powi(-900));
        let is_large = self.float_with(Op::FOrdGt, addend_size, 2f64.powi(-800));
        let is_finite = self.float_with(Op::FOrdLt, addend_size, f64::INFINITY);
        let is_dwarfed = self.and(is_large, is_finite);
        let [one, large, zero] = [1.0, 2f64.powi(600), 0.0].map(|number| self.number(Type::F64, number));
        let (scale, is_dwarfed) = (self.select(is_tiny, large, one), self.and(is_tiny, is_dwarfed));
        // The product, or a partial sum of two large terms, may overflow where the result does not.
        let near_limit = [product_size, addend_size].map(|size| self.float_with(Op::FOrdGt, size, 2f64.powi(900)));
        let (both_near_limit, overflows) = (self.and(near_limit[0], near_limit[1]), self.op(Op::IsInf, &[plain]));
        let (is_huge, half) = (self.or(both_near_limit, overflows), self.number(Type::F64, 0.5));
        let scale = self.select(is_huge, half, scale);
        let [x, y] = [operands[0], operands[1]].map(|factor| self.op(Op::FMul, &[factor, scale]));
        // An addend that dwarfs the product is the nearest result itself, so the two cancel.
        let [addend, result] = [operands[2], nearest].map(|value| {
            let kept = self.select(is_dwarfed, zero, value);
            let once = self.op(Op::FMul, &[kept, scale]);
            self.op(Op::FMul, &[once, scale])
        });
        let product = self.op(Op::FMul, &[x, y]);
        let opposite = self.negated(product);
        let product_loss = self.op(Op::Fma, &[x, y, opposite]);
        let (low, lowest) = self.two_sum(addend, product_loss);
        let (high, middle) = self.two_sum(product, low);
        let difference = self.op(Op::FSub, &[high, result]);
        let most = self.op(Op::FAdd, &[difference, middle]);
        let error = self.op(Op::FAdd, &[most, lowest]);
        (nearest, self.with_overflow(nearest, &operands, error))
    }
}
