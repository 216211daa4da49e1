//! XMAD, the 16-bit multiply and add. Compilers spell a 32-bit product as two or three, which become one `imul` here.

use super::Translator;
use super::cells::{Cell, HoldsCells, Own, Recipe};
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Type, Value};

/// The terms of `x * y`, by the halves of `x` and `y` that they multiply. The last two are shifted left by 16.
const LOW_LOW: u8 = 1;
const HIGH_LOW: u8 = 2;
const LOW_HIGH: u8 = 4;

impl Translator<'_> {
    pub fn xmad(&mut self) {
        let (x, y, addend) = (self.source(Name::A), self.source(Name::B), self.source(Name::C));
        if let Some(link) = self.link_of_chain(x, y, addend) {
            return self.set_cells(&[link]);
        }
        let (whole_y, addend) = (self.value(y, Type::I32), self.value(addend, Type::I32));
        let x = self.half_of(x, self.is(Name::PartA), self.is(Name::Signed));
        let y = self.half_of(y, self.is(Name::PartB), self.is(Name::SignedB));
        let product = self.int(Op::IMul, x, y);
        let product = self.shift_by(Op::Shl, product, 16 * self.get(Name::Left));
        let addend = match self.inst.spelling(Name::Mode) {
            "CLO" => self.field(addend, 0, 16, false),
            "CHI" => self.field(addend, 16, 16, false),
            "CSFU" => self.without_signs(addend, x, y),
            "CBCC" => {
                let shifted = self.shift_by(Op::Shl, whole_y, 16);
                self.int(Op::IAdd, addend, shifted)
            }
            _ => addend,
        };
        let (sum, _) = self.add(product, addend, [false; 2]);
        let result = if self.is(Name::Merge) { self.insert(sum, whole_y, 16, 16) } else { sum };
        self.set_dest(result);
    }

    fn half_of(&mut self, cell: Cell, high: bool, signed: bool) -> Value {
        let whole = self.value(cell, Type::I32);
        self.field(whole, 16 * u32::from(high), 16, signed)
    }

    /// Unless a factor is zero, 65,536 less for each that is negative.
    fn without_signs(&mut self, addend: Value, x: Value, y: Value) -> Value {
        let signs = [x, y].map(|factor| self.shift_by(Op::UShr, factor, 31));
        let zeros = [x, y].map(|factor| self.int_with(Op::IEq, factor, 0));
        let (count, has_zero) = (self.int(Op::IAdd, signs[0], signs[1]), self.or(zeros[0], zeros[1]));
        let excess = self.shift_by(Op::Shl, count, 16);
        let reduced = self.int(Op::ISub, addend, excess);
        self.select(has_zero, addend, reduced)
    }

    /// The result, if the instruction is a step of a product.
    fn link_of_chain(&mut self, x: Cell, y: Cell, addend: Cell) -> Option<Cell> {
        if [Name::Signed, Name::SignedB, Name::Extended, Name::SetCc].into_iter().any(|name| self.is(name)) {
            return None;
        }
        let halves = (self.is(Name::PartA), self.is(Name::PartB));
        let (x, y, terms) = match (self.is(Name::Left), self.is(Name::Merge), self.get(Name::Mode), halves) {
            (false, false, 0, (false, false)) => return Some(self.product_cell(x, y, addend, LOW_LOW)),
            (false, true, 0, (false, true)) if addend == Cell::ZERO => {
                return Some(self.derived(Recipe::Own(Own::CrossTerm { x, y }), Type::I32, &[x, y]));
            }
            (true, false, 0, (true, false)) => (x, y, HIGH_LOW),
            (true, false, 0, (false, true)) => (x, y, LOW_HIGH),
            (true, false, 4, (true, true)) => match self.recipe(y) {
                Recipe::Own(Own::CrossTerm { x: first, y }) if self.same(x, first) => (x, y, HIGH_LOW | LOW_HIGH),
                _ => return None,
            },
            _ => return None,
        };
        if let Recipe::Own(Own::Product { x: first, y: second, addend, terms: earlier }) = self.recipe(addend) {
            let mirrored = earlier & LOW_LOW | (earlier & HIGH_LOW) << 1 | (earlier & LOW_HIGH) >> 1;
            for (first, second, earlier) in [(first, second, earlier), (second, first, mirrored)] {
                if self.same(x, first) && self.same(y, second) && terms & earlier == 0 {
                    return Some(self.product_cell(x, y, addend, terms | earlier));
                }
            }
        }
        Some(self.product_cell(x, y, addend, terms))
    }

    fn product_cell(&mut self, x: Cell, y: Cell, addend: Cell, terms: u8) -> Cell {
        if x == Cell::ZERO || y == Cell::ZERO {
            return addend;
        }
        self.derived(Recipe::Own(Own::Product { x, y, addend, terms }), Type::I32, &[x, y, addend])
    }

    pub fn partial_product(&mut self, x: Cell, y: Cell, addend: Cell, terms: u8) -> Value {
        let [whole_x, whole_y, mut sum] = [x, y, addend].map(|cell| self.value(cell, Type::I32));
        let is_short = |value| super::emit::known_bits(&self.func, value).0 >> 16 == 0xffff;
        let vanishing = (u8::from(is_short(whole_x)) * HIGH_LOW) | (u8::from(is_short(whole_y)) * LOW_HIGH);
        if terms | vanishing == LOW_LOW | HIGH_LOW | LOW_HIGH {
            let product = self.int(Op::IMul, whole_x, whole_y);
            return self.int(Op::IAdd, product, sum);
        }
        for term in [LOW_LOW, HIGH_LOW, LOW_HIGH].into_iter().filter(|term| terms & term != 0) {
            let (x, y) = (self.half_of(x, term == HIGH_LOW, false), self.half_of(y, term == LOW_HIGH, false));
            let product = self.int(Op::IMul, x, y);
            let shifted = self.shift_by(Op::Shl, product, if term == LOW_LOW { 0 } else { 16 });
            sum = self.int(Op::IAdd, shifted, sum);
        }
        sum
    }

    pub fn cross_term(&mut self, x: Cell, y: Cell) -> Value {
        let (low, high, whole) =
            (self.half_of(x, false, false), self.half_of(y, true, false), self.value(y, Type::I32));
        let product = self.int(Op::IMul, low, high);
        self.insert(product, whole, 16, 16)
    }
}
