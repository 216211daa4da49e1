//! Comparisons, and the instructions that move truths between predicates, flags and registers.

use super::Translator;
use super::cells::{Cell, HoldsCells, Recipe};
use super::flags::Flag;
use super::operands::PT;
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::flow::RegisterSet;
use crate::ir::{Op, Type, Value};
use std::ops::Range;

const ONE: u32 = 1f32.to_bits();
const LOGIC: [Op; 3] = [Op::LAnd, Op::LOr, Op::LNe];

impl Translator<'_> {
    /// The instruction's `Compare` of two floats.
    pub fn compare_floats(&mut self, x: Value, y: Value) -> Value {
        const ORDERED: [Op; 6] = [Op::FOrdLt, Op::FOrdEq, Op::FOrdLe, Op::FOrdGt, Op::FOrdNe, Op::FOrdGe];
        const UNORDERED: [Op; 6] = [Op::FUnordLt, Op::FUnordEq, Op::FUnordLe, Op::FUnordGt, Op::FUnordNe, Op::FUnordGe];
        let [x, y] = self.comparable(x, y);
        match self.get(Name::Compare) as usize {
            test @ 1..=6 => self.op(ORDERED[test - 1], &[x, y]),
            test @ 9..=14 => self.op(UNORDERED[test - 9], &[x, y]),
            test @ (7 | 8) => {
                let [x, y] = [x, y].map(|value| self.op(Op::IsNan, &[value]));
                let either = self.or(x, y);
                self.not_if(test == 7, either)
            }
            test => self.truth(test == 15),
        }
    }

    /// The instruction's `Compare` of two integers.
    pub fn compare_integers(&mut self, x: Value, y: Value, signed: bool) -> Value {
        const UNSIGNED: [Op; 6] = [Op::ULt, Op::IEq, Op::ULe, Op::UGt, Op::INe, Op::UGe];
        const SIGNED: [Op; 6] = [Op::SLt, Op::IEq, Op::SLe, Op::SGt, Op::INe, Op::SGe];
        match self.get(Name::Compare) as usize {
            test @ 1..=6 => self.int(if signed { SIGNED } else { UNSIGNED }[test - 1], x, y),
            test => self.truth(test == 7),
        }
    }

    /// A condition, and the constants that the cell is where it holds and where it does not.
    pub fn two_valued(&self, cell: Cell) -> Option<(Value, u32, u32)> {
        let Recipe::Select { condition, yes, no } = self.recipe(cell) else { return None };
        Some((condition, self.constant_of(yes)?, self.constant_of(no)?))
    }

    /// A boolean that went through a register comes back as the `bool` that it was.
    fn compare_cells(&mut self, x: Cell, y: Cell) -> Value {
        let signed = self.is(Name::Signed);
        let (condition, pairs) =
            match (self.two_valued(x), self.constant_of(y), self.constant_of(x), self.two_valued(y)) {
                (Some((condition, yes, no)), Some(y), ..) => (condition, [(yes, y), (no, y)]),
                (.., Some(x), Some((condition, yes, no))) => (condition, [(x, yes), (x, no)]),
                _ => {
                    let (x, y) = (self.value(x, Type::I32), self.value(y, Type::I32));
                    return self.compare_integers(x, y, signed);
                }
            };
        let [yes, no] = pairs.map(|(x, y)| {
            let order = if signed { (x as i32).cmp(&(y as i32)) } else { x.cmp(&y) };
            // The three bits of a comparison are for less, equal and greater.
            self.get(Name::Compare) >> (order as i32 + 1) & 1 != 0
        });
        if yes == no { self.truth(yes) } else { self.not_if(no, condition) }
    }

    /// For ISET and ISETP. With `.X` these are the high words, and the flags are from subtracting the lower ones.
    pub fn integer_comparison(&mut self) -> Value {
        let (x, y, test) = (self.source(Name::A), self.source(Name::B), self.get(Name::Compare));
        let high = self.compare_cells(x, y);
        if !self.is(Name::Extended) || matches!(test, 0 | 7) {
            return high;
        }
        let low = match test {
            2 | 5 => self.flag(Flag::Zero),
            1 | 6 => self.flag(Flag::Carry),
            _ => {
                let (carry, zero) = (self.flag(Flag::Carry), self.flag(Flag::Zero));
                let non_zero = self.not(zero);
                self.and(carry, non_zero)
            }
        };
        let low = self.not_if(test % 2 == 1, low);
        match test {
            2 => self.and(high, low),
            5 => self.or(high, low),
            _ => {
                let (x, y) = (self.value(x, Type::I32), self.value(y, Type::I32));
                let are_equal = self.int(Op::IEq, x, y);
                self.select(are_equal, low, high)
            }
        }
    }

    pub fn float_comparison(&mut self, ty: Type) -> Value {
        let (x, y) = (self.float(Name::A, ty), self.float(Name::B, ty));
        self.compare_floats(x, y)
    }

    pub fn predicate_logic(&mut self) -> Value {
        let (x, y) = (self.predicate(Name::PredA), self.predicate(Name::PredB));
        self.logic(LOGIC[self.get(Name::Op) as usize], x, y)
    }

    /// The second result of PSETP negates only the first operand.
    fn opposite_predicate_logic(&mut self) -> Value {
        let (x, y) = (self.predicate(Name::PredA), self.predicate(Name::PredB));
        let not_x = self.not(x);
        self.logic(LOGIC[self.get(Name::Op) as usize], not_x, y)
    }

    pub fn combined(&mut self, result: Value) -> Value {
        if self.get(Name::PredC) == PT && !self.is(Name::Combine) {
            return result;
        }
        let other = self.predicate(Name::PredC);
        self.logic(LOGIC[self.get(Name::Combine) as usize], result, other)
    }

    pub fn set_predicates(&mut self, result: Value) {
        let first = self.combined(result);
        if self.writes_predicate(Name::PredDest2) {
            let opposite = if self.inst.has(Name::PredA) { self.opposite_predicate_logic() } else { self.not(result) };
            let second = self.combined(opposite);
            self.set_predicate(Name::PredDest2, second);
        }
        self.set_predicate(Name::PredDest, first);
    }

    fn set_boolean(&mut self, result: Value) {
        let (holds, is_float) = (self.combined(result), self.is(Name::BoolFloat));
        if self.is(Name::SetCc) {
            let fails = self.not(holds);
            let flags =
                [self.cell(fails), if is_float { Cell::FALSE } else { self.cell(holds) }, Cell::FALSE, Cell::FALSE];
            self.set_flags(flags);
        }
        let truth = self.constant_cell(if is_float { ONE } else { u32::MAX });
        let cell = self.choice(holds, truth, Cell::ZERO);
        self.set_cells(&[cell]);
    }

    fn set_a_or_b(&mut self, condition: Value) {
        let (yes, no) = (self.source(Name::A), self.source(Name::B));
        let cell = self.choice(condition, yes, no);
        self.set_cells(&[cell]);
    }

    pub fn sel(&mut self) {
        let (condition, yes, no) = (self.condition(Name::PredC), self.source(Name::A), self.source(Name::B));
        let cell = self.choose(condition, yes, no);
        self.set_cells(&[cell]);
    }

    pub fn icmp(&mut self) {
        let tested = self.source(Name::C);
        let condition = self.compare_cells(tested, Cell::ZERO);
        self.set_a_or_b(condition);
    }

    pub fn fcmp(&mut self) {
        let (tested, zero) = (self.float(Name::C, Type::F32), self.number(Type::F32, 0.0));
        let condition = self.compare_floats(tested, zero);
        self.set_a_or_b(condition);
    }

    /// The predicates or the flags, as the bits of a byte.
    fn packed_slots(&self) -> Range<usize> {
        if self.is(Name::Mode) {
            RegisterSet::FIRST_FLAG..RegisterSet::FIRST_REGISTER
        } else {
            0..RegisterSet::FIRST_FLAG
        }
    }

    pub fn p2r(&mut self) {
        let (base, mask, start) = (self.integer(Name::A), self.integer(Name::B), 8 * self.get(Name::Component));
        let mut bits = self.word(0);
        for (position, slot) in (0..).zip(self.packed_slots()) {
            if self.known(mask).is_none_or(|mask| mask >> position & 1 != 0) {
                let holds = self.value(self.slot(slot), Type::BOOL);
                let bit = self.select_words(holds, 1 << (start + position), 0);
                bits = self.int(Op::Or, bits, bit);
            }
        }
        let byte = self.field(mask, 0, 8, false);
        let mask = self.shift_by(Op::Shl, byte, start);
        let (others, new) = (self.complement(mask), self.int(Op::And, bits, mask));
        let kept = self.int(Op::And, base, others);
        let result = self.int(Op::Or, kept, new);
        self.set_dest(result);
    }

    pub fn r2p(&mut self) {
        let (bits, mask, start) = (self.integer(Name::A), self.integer(Name::B), 8 * self.get(Name::PartA));
        for (position, slot) in (0..).zip(self.packed_slots()) {
            let is_chosen = self.bit(mask, position);
            if self.known(is_chosen) != Some(0) {
                let holds = self.bit(bits, start + position);
                let new = self.cell(holds);
                let cell = self.choice(is_chosen, new, self.slot(slot));
                self.set_slot(slot, cell);
            }
        }
    }

    /// Combines a truth with `PredC`, and writes it to a register or to predicates.
    pub fn set_truth(&mut self, truth: impl FnOnce(&mut Self) -> Value) {
        let holds = truth(self);
        if self.inst.has(Name::Dest) {
            self.set_boolean(holds);
        } else {
            self.set_predicates(holds);
        }
    }
}
