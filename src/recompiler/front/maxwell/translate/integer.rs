//! Integer sums, products, minima and maxima.

use super::Translator;
use super::cells::{Cell, HoldsCells, Own, Recipe};
use super::flags::Flag;
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Type, Value};

impl Translator<'_> {
    /// The adder. It negates by inverting and carrying one in, and both negations together carry one in and invert
    /// nothing. `.X` carries the flag in instead. Sets the flags for `.CC`, and gives the sum and its carry.
    #[inline]
    pub fn add(&mut self, x: Value, y: Value, negations: [bool; 2]) -> (Value, Cell) {
        let carry_in = if self.is(Name::Extended) {
            Some(self.flag(Flag::Carry))
        } else if negations == [true; 2] {
            Some(self.truth(true))
        } else {
            None
        };
        self.add_carrying(x, y, negations, carry_in)
    }

    /// `y` plus the high word of the opposite of a 64-bit number. The one of the negation only gets past a low word of zero.
    fn add_negated_high(&mut self, [low, high]: [Value; 2], y: Value) -> (Value, Cell) {
        let carry_in = self.int_with(Op::IEq, low, 0);
        self.add_carrying(high, y, [true, false], Some(carry_in))
    }

    /// A `carry_in` takes the place of the one that a negation adds.
    fn add_carrying(&mut self, x: Value, y: Value, negations: [bool; 2], carry_in: Option<Value>) -> (Value, Cell) {
        let (x, y, subtracts) = match negations {
            [true, false] => (y, x, true),
            [first, second] => (x, y, second && !first),
        };
        let wants_carry = self.is(Name::SetCc) || self.writes_predicate(Name::PredDest);
        let (mut result, carry, equal);
        if let Some(carry_in) = carry_in {
            let addend = if subtracts { self.complement(y) } else { y };
            let (sum, one) = (self.int(Op::IAdd, x, addend), self.select_words(carry_in, 1, 0));
            result = self.int(Op::IAdd, sum, one);
            (carry, equal) = (if wants_carry { self.carry_after(carry_in, x, result) } else { Cell::FALSE }, None);
        } else {
            result = self.int(if subtracts { Op::ISub } else { Op::IAdd }, x, y);
            let (op, first, second) = if subtracts { (Op::UGe, x, y) } else { (Op::ULt, result, x) };
            carry = if wants_carry { self.lazy_comparison(op, first, second) } else { Cell::FALSE };
            equal = (subtracts && !self.is(Name::Saturate)).then_some((x, y));
        }
        let overflow = Recipe::Own(Own::Overflow { x, y, result, subtracts });
        if self.is(Name::Saturate) {
            let (overflows, sign) = (self.overflow(x, y, result, subtracts), self.shift_by(Op::SShr, x, 31));
            let limit = self.int_with(Op::Xor, sign, i32::MAX as u32);
            result = self.select(overflows, limit, result);
        }
        if self.is(Name::SetCc) {
            let [zero, sign] = self.zero_and_sign(result);
            let zero = equal.map_or(zero, |(x, y)| self.lazy_comparison(Op::IEq, x, y));
            let overflow = self.lazy(overflow, Type::BOOL);
            self.set_flags([zero, sign, carry, overflow]);
        }
        (result, carry)
    }

    fn carry_after(&mut self, carry_in: Value, x: Value, sum: Value) -> Cell {
        let (with, without) = (self.lazy_comparison(Op::ULe, sum, x), self.lazy_comparison(Op::ULt, sum, x));
        self.choice(carry_in, with, without)
    }

    /// IADD, ISCADD and LEA.
    pub fn shifted_add(&mut self) {
        let (x, y, amount) = (self.integer(Name::A), self.integer(Name::B), self.get(Name::Shift));
        let (sum, carry) = if self.inst.has(Name::High) {
            self.add_shifted_high(x, y, amount)
        } else {
            let shifted = self.shift_by(Op::Shl, x, amount);
            self.add(shifted, y, [self.is(Name::NegA), self.is(Name::NegB)])
        };
        self.set_predicate_cell(Name::PredDest, carry);
        self.set_dest(sum);
    }

    /// LEA.HI shifts the 64 bits of C and `low`, and adds their high word to `y`.
    fn add_shifted_high(&mut self, low: Value, y: Value, amount: u32) -> (Value, Cell) {
        let high = self.integer(Name::C);
        let (kept, entering) = (self.shift_by(Op::Shl, high, amount), self.shift_by(Op::UShr, low, 32 - amount));
        let high = self.int(Op::Or, kept, entering);
        if self.is(Name::NegA) && !self.is(Name::Extended) {
            let low = self.shift_by(Op::Shl, low, amount);
            return self.add_negated_high([low, high], y);
        }
        self.add(high, y, [self.is(Name::NegA), false])
    }

    /// The adder takes C, and the sum of A and B. With `.X` a negation only inverts, as it does there.
    pub fn iadd3(&mut self) {
        let operands = [(Name::A, Name::PartA), (Name::B, Name::PartB), (Name::C, Name::PartC)];
        let [x, y, z] = operands.map(|(name, part)| {
            let whole = self.integer(name);
            self.get(part).checked_sub(1).map_or(whole, |half| self.field(whole, 16 * half, 16, false))
        });
        let [x, y] = [(x, Name::NegA), (y, Name::NegB)].map(|(value, negation)| match self.is(negation) {
            true if self.is(Name::Extended) => self.complement(value),
            true => self.negative(value),
            false => value,
        });
        let mut first = self.int(Op::IAdd, x, y);
        match self.inst.spelling(Name::Mode) {
            "RS" => {
                let (carries, high) = (self.int(Op::ULt, first, x), self.shift_by(Op::UShr, first, 16));
                let carry = self.select_words(carries, 1 << 16, 0);
                first = self.int(Op::Or, high, carry);
            }
            "LS" => first = self.shift_by(Op::Shl, first, 16),
            _ => {}
        }
        let (sum, _) = self.add(first, z, [false, self.is(Name::NegC)]);
        self.set_dest(sum);
    }

    /// The low or the high word of A times B.
    fn product(&mut self, x: Value, y: Value) -> Value {
        if !self.is(Name::High) {
            return self.int(Op::IMul, x, y);
        }
        let (negative, other) = match (self.is(Name::Signed), self.is(Name::SignedB)) {
            (true, true) => return self.int(Op::SMulHigh, x, y),
            (false, false) => return self.int(Op::UMulHigh, x, y),
            (true, false) => (x, y),
            (false, true) => (y, x),
        };
        let (unsigned, sign) = (self.int(Op::UMulHigh, x, y), self.shift_by(Op::SShr, negative, 31));
        let excess = self.int(Op::And, sign, other);
        self.int(Op::ISub, unsigned, excess)
    }

    pub fn imul(&mut self) {
        let (x, y) = (self.integer(Name::A), self.integer(Name::B));
        let product = self.product(x, y);
        self.set_integer(product);
    }

    pub fn imad(&mut self) {
        let (x, y, addend) = (self.integer(Name::A), self.integer(Name::B), self.integer(Name::C));
        let (product, negations) = (self.product(x, y), [self.is(Name::NegA), self.is(Name::NegC)]);
        let (sum, _) = if self.is(Name::High) && !self.is(Name::Extended) && negations == [true, false] {
            let low = self.int(Op::IMul, x, y);
            self.add_negated_high([low, product], addend)
        } else {
            self.add(product, addend, negations)
        };
        self.set_dest(sum);
    }

    pub fn imnmx(&mut self) {
        let (x, y, wants_least) = (self.integer(Name::A), self.integer(Name::B), self.predicate(Name::PredC));
        if self.is(Name::Extended) {
            return self.extended_imnmx(x, y, wants_least);
        }
        let ops = if self.is(Name::Signed) { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
        let result = self.either(wants_least, ops, |this, op| this.int(op, x, y));
        self.set_integer(result);
    }

    /// `ops[0]` where `condition` holds, and else `ops[1]`.
    pub fn either(&mut self, condition: Value, ops: [Op; 2], make: impl Fn(&mut Self, Op) -> Value) -> Value {
        if let Some(truth) = self.known(condition) {
            return make(self, ops[usize::from(truth == 0)]);
        }
        let [yes, no] = ops.map(|op| make(self, op));
        self.select(condition, yes, no)
    }

    /// One word of a wider minimum or maximum, from the top down. Zero says that all so far were equal, and sign that A
    /// was less.
    fn extended_imnmx(&mut self, x: Value, y: Value, wants_least: Value) {
        let is_top = self.inst.spelling(Name::Extended) == "XHI";
        let mut is_less = self.int(if is_top && self.is(Name::Signed) { Op::SLt } else { Op::ULt }, x, y);
        let mut are_equal = self.int(Op::IEq, x, y);
        if !is_top {
            let (were_equal, was_less) = (self.flag(Flag::Zero), self.flag(Flag::Sign));
            (is_less, are_equal) = (self.select(were_equal, is_less, was_less), self.and(were_equal, are_equal));
        }
        let takes_y = self.logic(Op::LNe, is_less, wants_least);
        let result = self.select(takes_y, y, x);
        if self.is(Name::SetCc) {
            let flags = [self.cell(are_equal), self.cell(is_less), Cell::FALSE, Cell::FALSE];
            self.set_flags(flags);
        }
        self.set_dest(result);
    }
}
