//! Integers of one to four words. Operators wrap, and take an integer of the same length or a constant.

use super::{Code, Truth};
use crate::ir::{Op, Value};
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

const MOST_WORDS: usize = 4;

#[derive(Clone, Copy)]
pub struct Int<'a> {
    pub(super) code: &'a Code<'a>,
    words: [Value; MOST_WORDS],
    length: usize,
}

/// A second operand.
pub trait Operand<'a> {
    fn beside(self, first: Int<'a>) -> Int<'a>;
}

impl<'a> Operand<'a> for Int<'a> {
    fn beside(self, first: Int<'a>) -> Int<'a> {
        debug_assert_eq!(self.length, first.length);
        self
    }
}

impl<'a> Operand<'a> for u64 {
    fn beside(self, first: Int<'a>) -> Int<'a> {
        first.like(self)
    }
}

impl<'a> Code<'a> {
    /// The integer of these `i32`s, the lowest first.
    pub fn int(&'a self, words: &[Value]) -> Int<'a> {
        self.int_from(words.len(), |at| words[at])
    }

    pub fn constant(&'a self, length: usize, bits: u64) -> Int<'a> {
        self.int_from(length, |at| self.word(bits.unbounded_shr(32 * at as u32) as u32))
    }

    fn int_from(&'a self, length: usize, mut word: impl FnMut(usize) -> Value) -> Int<'a> {
        let mut words = [Value(0); MOST_WORDS];
        (0..length).for_each(|at| words[at] = word(at));
        Int { code: self, words, length }
    }
}

impl<'a> Int<'a> {
    /// The lowest first.
    pub fn words(&self) -> &[Value] {
        &self.words[..self.length]
    }

    pub fn length(self) -> usize {
        self.length
    }

    pub fn bits(self) -> u32 {
        32 * self.length as u32
    }

    /// A constant of the same length.
    pub fn like(self, bits: u64) -> Self {
        self.code.constant(self.length, bits)
    }

    pub(super) fn each(self, word: impl FnMut(usize) -> Value) -> Self {
        self.code.int_from(self.length, word)
    }

    /// Zero past either end.
    fn word(self, at: isize) -> Value {
        self.words().get(at as usize).copied().unwrap_or_else(|| self.code.word(0))
    }

    /// So many words from `first` on, with zeros for those past either end.
    pub fn part(self, first: isize, length: usize) -> Self {
        self.code.int_from(length, |at| self.word(first + at as isize))
    }

    /// Cut or extended with zeros at the top.
    pub fn resized(self, length: usize) -> Self {
        self.part(0, length)
    }

    pub fn sign_extended(self, length: usize) -> Self {
        self.code.int_from(length, |at| if at < self.length { self.words[at] } else { self.sign_word() })
    }

    pub fn top_word(self) -> Self {
        self.part(self.length as isize - 1, 1)
    }

    fn sign_word(self) -> Value {
        self.code.op_with(Op::SShr, self.words[self.length - 1], 31)
    }

    fn truth(self, value: Value) -> Truth<'a> {
        Truth { code: self.code, value }
    }

    fn word_by_word(self, op: Op, other: impl Operand<'a>) -> Self {
        let other = other.beside(self);
        self.each(|at| self.code.op(op, self.words[at], other.words[at]))
    }

    fn all_bits(self) -> Value {
        self.words().iter().fold(self.code.word(0), |bits, &word| self.code.op(Op::Or, bits, word))
    }

    pub fn is_zero(self) -> Truth<'a> {
        self.truth(self.code.op_with(Op::IEq, self.all_bits(), 0))
    }

    pub fn is_not_zero(self) -> Truth<'a> {
        self.truth(self.code.op_with(Op::INe, self.all_bits(), 0))
    }

    pub fn is_negative(self) -> Truth<'a> {
        self.truth(self.code.op_with(Op::SLt, self.words[self.length - 1], 0))
    }

    pub fn equals(self, other: impl Operand<'a>) -> Truth<'a> {
        let other = other.beside(self);
        let is_same = |at: usize| self.truth(self.code.op(Op::IEq, self.words[at], other.words[at]));
        (1..self.length).fold(is_same(0), |so_far, at| so_far & is_same(at))
    }

    /// As unsigned numbers.
    pub fn is_below(self, other: impl Operand<'a>) -> Truth<'a> {
        self.precedes(other.beside(self), Op::ULt)
    }

    pub fn is_above(self, other: impl Operand<'a>) -> Truth<'a> {
        other.beside(self).is_below(self)
    }

    /// As signed numbers.
    pub fn is_less(self, other: impl Operand<'a>) -> Truth<'a> {
        self.precedes(other.beside(self), Op::SLt)
    }

    fn precedes(self, other: Self, at_top: Op) -> Truth<'a> {
        let test = |op, at: usize| self.truth(self.code.op(op, self.words[at], other.words[at]));
        let is_less = |at| test(if at == self.length - 1 { at_top } else { Op::ULt }, at);
        (1..self.length).fold(is_less(0), |lower, at| test(Op::IEq, at).select_truth(lower, is_less(at)))
    }

    /// Of one signed word, as is `max`.
    pub fn min(self, other: impl Operand<'a>) -> Self {
        debug_assert_eq!(self.length, 1);
        self.word_by_word(Op::SMin, other)
    }

    pub fn max(self, other: impl Operand<'a>) -> Self {
        debug_assert_eq!(self.length, 1);
        self.word_by_word(Op::SMax, other)
    }

    pub fn negated_if(self, negate: Truth<'a>) -> Self {
        negate.select(-self, self)
    }

    pub fn abs(self) -> Self {
        self.negated_if(self.is_negative())
    }

    pub fn zero_if(self, condition: Truth<'a>) -> Self {
        condition.select(self.like(0), self)
    }

    /// A sum or a difference, where `overflow` gives what one word passes on to the next.
    fn carrying(self, other: Self, op: Op, overflow: Op) -> Self {
        let (code, mut carry) = (self.code, self.code.word(0));
        self.each(|at| {
            let (x, y) = (self.words[at], other.words[at]);
            let partial = code.op(op, x, y);
            let word = code.op(op, partial, carry);
            if at + 1 < self.length {
                carry = code.op(Op::Or, code.op(overflow, x, y), code.op(overflow, partial, carry));
            }
            word
        })
    }

    /// The whole unsigned product, in the words of both.
    pub fn full_product(self, other: Self) -> Self {
        self.product(other, self.length + other.length)
    }

    /// The upper half of the unsigned product.
    pub fn high_product(self, other: impl Operand<'a>) -> Self {
        if self.length == 1 {
            return self.word_by_word(Op::UMulHigh, other);
        }
        self.full_product(other.beside(self)).part(self.length as isize, self.length)
    }

    fn product(self, other: Self, length: usize) -> Self {
        let code = self.code;
        let mut total = code.constant(length, 0);
        for (i, &x) in self.words().iter().enumerate() {
            for (j, &y) in other.words().iter().enumerate() {
                let word = |at: usize| match at.checked_sub(i + j) {
                    Some(0) => code.op(Op::IMul, x, y),
                    Some(1) => code.op(Op::UMulHigh, x, y),
                    _ => code.word(0),
                };
                total = total + code.int_from(length, word);
            }
        }
        total
    }

    /// One word. For zero, the number of its bits.
    pub fn leading_zeros(self) -> Self {
        let code = self.code;
        // A word without bits gives -1, which survives the `or` and loses the choice.
        let top_of = |at: usize| code.int(&[code.build(|b| b.op(Op::FindUMsb, &[self.words[at]]))]) | (32 * at as u64);
        let top = (1..self.length).fold(top_of(0), |top, at| top.max(top_of(at)));
        top.like((self.bits() - 1).into()) - top
    }

    /// The numbers of words that a shift by `amount` may move by, each with whether it does.
    fn word_steps(self, amount: Self) -> impl Iterator<Item = (isize, Truth<'a>)> {
        let steps = [1, 2].into_iter().filter(move |&step| step < self.length);
        steps.map(move |step| (step as isize, (amount & (32 * step as u64)).is_not_zero()))
    }

    /// By one word, modulo the number of its bits, as in the other shifts.
    pub fn shifted_left(self, amount: Self) -> Self {
        self.shifted_within_words(amount, Op::Shl).0
    }

    pub fn shifted_right(self, amount: Self) -> Self {
        self.shifted_within_words(amount, Op::UShr).0
    }

    pub fn shifted_right_signed(self, amount: Self) -> Self {
        let sign = self.sign_word();
        let signs = self.each(|_| sign);
        (self ^ signs).shifted_right(amount) ^ signs
    }

    /// By any amount that is not negative. The lowest bit is set if any bit was lost, which is all that rounding needs
    /// to know of those.
    pub fn shifted_right_sticky(self, amount: Self) -> Self {
        let amount = amount.min(u64::from(self.bits() - 1));
        let (shifted, by_words) = self.shifted_within_words(amount, Op::UShr);
        let mut lost = (by_words.resized(1) << 1).shifted_left(!amount);
        let mut rest = self;
        for (step, applies) in self.word_steps(amount) {
            lost = applies.select(lost | self.code.int(&[rest.resized(step as usize).all_bits()]), lost);
            if 2 * step < self.length as isize {
                rest = applies.select(rest.part(step, self.length), rest);
            }
        }
        shifted | lost.is_not_zero().as_int(self.length)
    }

    /// The result, and the integer once it has moved by whole words.
    fn shifted_within_words(self, amount: Self, op: Op) -> (Self, Self) {
        let (code, (source, opposite)) = (self.code, if op == Op::Shl { (-1, Op::UShr) } else { (1, Op::Shl) });
        let mut moved = self;
        for (step, applies) in self.word_steps(amount) {
            moved = applies.select(moved.part(source * step, self.length), moved);
        }
        let near = (amount & 31).words[0];
        let far = if self.length == 1 { near } else { code.op_with(Op::Xor, near, 31) };
        let shifted = self.each(|at| {
            // In two steps, since no shift takes 32.
            let entering = code.op(opposite, code.op_with(opposite, moved.word(at as isize + source), 1), far);
            code.op(Op::Or, code.op(op, moved.words[at], near), entering)
        });
        (shifted, moved)
    }

    fn shifted_by_constant(self, amount: u32, op: Op) -> Self {
        let (code, (source, opposite)) = (self.code, if op == Op::Shl { (-1, Op::UShr) } else { (1, Op::Shl) });
        let (moved, near) = (self.part(source * (amount / 32) as isize, self.length), amount % 32);
        if near == 0 {
            return moved;
        }
        self.each(|at| {
            let entering = code.op_with(opposite, moved.word(at as isize + source), 32 - near);
            code.op(Op::Or, code.op_with(op, moved.words[at], near), entering)
        })
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$x:ident, $y:ident| $result:expr;)*) => {$(
        impl<'a, T: Operand<'a>> $name<T> for Int<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let ($x, $y) = (self, other.beside(self));
                $result
            }
        }
    )*};
}

operators! {
    Add add |x, y| x.carrying(y, Op::IAdd, Op::UAddCarry);
    Sub sub |x, y| x.carrying(y, Op::ISub, Op::USubBorrow);
    Mul mul |x, y| x.product(y, x.length);
    BitAnd bitand |x, y| x.word_by_word(Op::And, y);
    BitOr bitor |x, y| x.word_by_word(Op::Or, y);
    BitXor bitxor |x, y| x.word_by_word(Op::Xor, y);
}

impl Not for Int<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.each(|at| self.code.op_with(Op::Xor, self.words[at], u32::MAX))
    }
}

impl Neg for Int<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.like(0) - self
    }
}

impl Shl<u32> for Int<'_> {
    type Output = Self;

    fn shl(self, amount: u32) -> Self {
        self.shifted_by_constant(amount, Op::Shl)
    }
}

impl Shr<u32> for Int<'_> {
    type Output = Self;

    fn shr(self, amount: u32) -> Self {
        self.shifted_by_constant(amount, Op::UShr)
    }
}
