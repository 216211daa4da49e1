//! The condition code: four flags, which cost nothing unless they are read.

use super::cells::{Cell, Recipe};
use super::{Outcome, Translator};
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::flow::RegisterSet;
use crate::ir::{Op, Type, Value};

#[derive(Clone, Copy)]
pub enum Flag {
    Zero,
    Sign,
    Carry,
    Overflow,
}

impl Translator<'_> {
    pub fn flag(&mut self, flag: Flag) -> Value {
        self.value(self.slot(RegisterSet::FIRST_FLAG + flag as usize), Type::BOOL)
    }

    pub fn set_flags(&mut self, flags: [Cell; 4]) {
        (RegisterSet::FIRST_FLAG..).zip(flags).for_each(|(slot, cell)| self.set_slot(slot, cell));
    }

    pub fn lazy_comparison(&mut self, op: Op, x: Value, y: Value) -> Cell {
        self.lazy(Recipe::Compare(op, x, y), Type::BOOL)
    }

    /// The zero and sign flags. In the later words of a wider result, zero means that all were.
    pub fn zero_and_sign(&mut self, result: Value) -> [Cell; 2] {
        let zero = self.word(0);
        let is_zero = if self.is(Name::Extended) {
            let (own, earlier) = (self.int(Op::IEq, result, zero), self.flag(Flag::Zero));
            let both = self.and(own, earlier);
            self.cell(both)
        } else {
            self.lazy_comparison(Op::IEq, result, zero)
        };
        [is_zero, self.lazy_comparison(Op::SLt, result, zero)]
    }

    /// Writes `Dest`, and with `.CC` the flags of a result that cannot carry or overflow.
    pub fn set_integer(&mut self, result: Value) {
        if self.is(Name::SetCc) {
            let [zero, sign] = self.zero_and_sign(result);
            self.set_flags([zero, sign, Cell::FALSE, Cell::FALSE]);
        }
        self.set_dest(result);
    }

    /// A NaN is both zero and negative.
    pub fn set_float_flags(&mut self, result: Value) {
        if self.is(Name::SetCc) {
            let zero = self.number(self.func.ty(result), 0.0);
            let [is_zero, sign] = [Op::FUnordEq, Op::FUnordLt].map(|op| self.lazy_comparison(op, result, zero));
            self.set_flags([is_zero, sign, Cell::FALSE, Cell::FALSE]);
        }
    }

    pub fn overflow(&mut self, x: Value, y: Value, result: Value, subtracts: bool) -> Value {
        let (changed, signs) = (self.int(Op::Xor, x, result), self.int(Op::Xor, if subtracts { x } else { result }, y));
        let both = self.int(Op::And, changed, signs);
        self.int_with(Op::SLt, both, 0)
    }

    /// The instruction's `Test`.
    pub fn test_flags(&mut self) -> Outcome<Value> {
        let test = self.get(Name::Test);
        // The tests come in pairs of opposites, which add up to 15, 39 or 61.
        let (test, negate) = match test {
            1 | 2 | 3 | 8 | 9 | 10 | 11 | 15 | 20..=23 | 30 => (test, false),
            0..=14 => (15 - test, true),
            16..=19 => (39 - test, true),
            31 => (30, true),
            _ => return Err(ErrorKind::Unsupported("a test of the clipper's state")),
        };
        let value = match test {
            15 => self.truth(true),
            10 => self.flag(Flag::Zero),
            21 => self.flag(Flag::Sign),
            22 => self.flag(Flag::Carry),
            23 => self.flag(Flag::Overflow),
            _ => self.compound_test(test),
        };
        Ok(self.not_if(negate, value))
    }

    fn compound_test(&mut self, test: u32) -> Value {
        let zero = self.flag(Flag::Zero);
        if test == 20 {
            let (carry, non_zero) = (self.flag(Flag::Carry), self.not(zero));
            return self.and(carry, non_zero);
        }
        let sign = self.flag(Flag::Sign);
        match test {
            2 => {
                let positive = self.not(sign);
                return self.and(zero, positive);
            }
            8 => return self.and(zero, sign),
            30 => return self.or(zero, sign),
            _ => {}
        }
        let overflow = self.flag(Flag::Overflow);
        let (x, y) = match test {
            1 => {
                let non_zero = self.not(zero);
                (self.and(sign, non_zero), overflow)
            }
            3 => (sign, self.or(zero, overflow)),
            _ => (sign, overflow),
        };
        let less = self.logic(Op::LNe, x, y);
        if test == 11 { self.or(less, zero) } else { less }
    }
}
