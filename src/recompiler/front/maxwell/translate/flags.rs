//! The condition code: four flags, which cost nothing unless they are read.

use super::Translator;
use super::cells::{Cell, HoldsCells, Own, Recipe};
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::flow::RegisterSet;
use crate::ir::{Op, Type, Value};

/// Tests that hold where another does not.
const OPPOSITES: [(&str, &str); 13] = [
    ("F", ""),
    ("GT", "LEU"),
    ("NE", "EQU"),
    ("GE", "LTU"),
    ("NUM", "NAN"),
    ("GTU", "LE"),
    ("NEU", "EQ"),
    ("GEU", "LT"),
    ("OFF", "OFT"),
    ("LO", "HS"),
    ("SFF", "SFT"),
    ("LS", "HI"),
    ("RGT", "RLE"),
];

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
        self.lazy(Recipe::Own(Own::Compare(op, x, y)), Type::BOOL)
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
    pub fn test_flags(&mut self) -> Value {
        let spelling = self.inst.spelling(Name::Test);
        let opposite = OPPOSITES.iter().find(|&&(test, _)| test == spelling);
        let value = self.positive_test(opposite.map_or(spelling, |&(_, test)| test));
        self.not_if(opposite.is_some(), value)
    }

    /// The ordered tests take zero and sign together for NaN.
    fn positive_test(&mut self, test: &str) -> Value {
        use Flag::*;
        let mut pair = |op, x, y, y_holds: bool| {
            let (x, y) = (self.flag(x), self.flag(y));
            let y = self.not_if(!y_holds, y);
            self.logic(op, x, y)
        };
        let (op, partial, last) = match test {
            "" => return self.truth(true),
            "EQU" => return self.flag(Zero),
            "SFT" => return self.flag(Sign),
            "HS" => return self.flag(Carry),
            "OFT" => return self.flag(Overflow),
            "EQ" => return pair(Op::LAnd, Zero, Sign, false),
            "NAN" => return pair(Op::LAnd, Zero, Sign, true),
            "HI" => return pair(Op::LAnd, Carry, Zero, false),
            "RLE" => return pair(Op::LOr, Zero, Sign, true),
            "LTU" => return pair(Op::LNe, Sign, Overflow, true),
            "LT" => (Op::LNe, pair(Op::LAnd, Sign, Zero, false), Overflow),
            "LE" => (Op::LNe, pair(Op::LOr, Zero, Overflow, true), Sign),
            "LEU" => (Op::LOr, pair(Op::LNe, Sign, Overflow, true), Zero),
            // The rest ask what the clipper made of a `VOTE.VTG`. It has decided nothing.
            _ => return self.truth(false),
        };
        let last = self.flag(last);
        self.logic(op, partial, last)
    }
}
