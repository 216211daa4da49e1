//! Directed rounding, which SPIR-V cannot ask of one instruction.
//!
//! A sum or a conversion is first rounded to nearest. The sign of what that lost is then computed exactly, and says
//! whether to step to the neighbouring float. What a product loses is only known to a host that fuses or has a wider
//! type, so products are computed in integers.

use super::Translator;
use super::cells::HoldsCells;
use crate::front::maxwell::encoding::{Instruction, Name};
use crate::ir::{Op, Type, Value, Values};
use crate::soft::float::{self, Mode, Number, words_of};
use crate::soft::{Code, Int};
use crate::target::Feature;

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
    pub fn float_words(&mut self, value: Value) -> Values {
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

    /// The float of type `ty` that `compute` makes of the bits of these floats.
    pub fn in_integers<const N: usize>(
        &mut self,
        ty: Type,
        operands: [Value; N],
        compute: impl for<'c> FnOnce([Int<'c>; N]) -> Int<'c>,
    ) -> Value {
        let operands = operands.map(|operand| words_of(&mut self.unchecked(), operand));
        let code = Code::new(&mut self.func, self.block);
        let words = Values::from_slice(compute(operands.map(|words| code.int(&words))).words());
        match words[..] {
            [low, high] => self.join_words(ty, low, high),
            _ => self.bitcast(ty, words[0]),
        }
    }

    fn soft_mode(&self, ty: Type, rounding: Rounding) -> Mode {
        use float::Rounding::{Down, Nearest, TowardZero, Up};
        let flushes = ty == Type::F32 && self.is(Name::Flush);
        Mode { rounding: [Nearest, Down, Up, TowardZero][rounding as usize], flushes }
    }

    pub fn directed_sum(&mut self, x: Value, y: Value, rounding: Rounding) -> Value {
        let ty = self.func.ty(x);
        // What a sum loses may be denormal.
        let lacks_floats =
            if ty == Type::F32 { self.survey.flushes_by_mode } else { !self.profile.has(Feature::Float64) };
        if lacks_floats {
            let mode = self.soft_mode(ty, rounding);
            return self.in_integers(ty, [x, y], |[x, y]| {
                Number::unpack(x, mode).plus(Number::unpack(y, mode), mode.rounding).pack(x.length(), mode)
            });
        } else if rounding == Rounding::Down {
            // To round the negated sum up also gives an exact zero its negative sign.
            let [x, y] = [x, y].map(|term| self.negated(term));
            let opposite = self.directed_sum(x, y, Rounding::Up);
            return self.negated(opposite);
        }
        // With the larger term first, two subtractions give the loss, and neither can overflow.
        let magnitudes = [x, y].map(|term| self.op(Op::FAbs, &[term]));
        let is_sorted = self.op(Op::FOrdGe, &magnitudes);
        let (large, small) = (self.select(is_sorted, x, y), self.select(is_sorted, y, x));
        let sum = self.op(Op::FAdd, &[x, y]);
        let added = self.op(Op::FSub, &[sum, large]);
        let error = self.op(Op::FSub, &[small, added]);
        self.redirect(sum, error, rounding)
    }

    pub fn product_in_integers(&mut self, x: Value, y: Value, rounding: Rounding) -> Value {
        let ty = self.func.ty(x);
        let mode = self.soft_mode(ty, rounding);
        self.in_integers(ty, [x, y], |[x, y]| {
            Number::unpack(x, mode).times(Number::unpack(y, mode)).pack(x.length(), mode)
        })
    }

    /// `x * y + addend`, rounded once.
    pub fn fused_in_integers(&mut self, operands: [Value; 3], rounding: Rounding) -> Value {
        let ty = self.func.ty(operands[0]);
        let mode = self.soft_mode(ty, rounding);
        self.in_integers(ty, operands, |operands| {
            let [x, y, addend] = operands.map(|operand| Number::unpack(operand, mode));
            x.times_plus(y, addend, mode.rounding).pack(operands[0].length(), mode)
        })
    }

    /// Between `f32` and `f64`.
    pub fn converted_in_integers(&mut self, value: Value, ty: Type, rounding: Rounding) -> Value {
        let (from, to) = (self.soft_mode(self.func.ty(value), rounding), self.soft_mode(ty, rounding));
        self.float_types |= 1 << ty.scalar() as u8;
        self.in_integers(ty, [value], |[x]| Number::unpack(x, from).pack(ty.scalar().bits() as usize / 32, to))
    }
}
