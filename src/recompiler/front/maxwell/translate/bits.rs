//! Logic, shifts, bit fields and byte permutations.

use super::cells::{Cell, HoldsCells};
use super::emit::low_mask;
use super::{Outcome, Translator};
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Type, Value};

/// For each mode of PRMT but the first, the selectors that the low two bits of B stand for.
const PERMUTATIONS: [[u32; 4]; 6] = [
    [0x3210, 0x4321, 0x5432, 0x6543],
    [0x5670, 0x6701, 0x7012, 0x0123],
    [0x0000, 0x1111, 0x2222, 0x3333],
    [0x3210, 0x3211, 0x3222, 0x3333],
    [0x0000, 0x1110, 0x2210, 0x3210],
    [0x1010, 0x3232, 0x1010, 0x3232],
];

impl Translator<'_> {
    fn inverted(&mut self, name: Name, inversion: Name) -> Value {
        let value = self.integer(name);
        if self.is(inversion) { self.complement(value) } else { value }
    }

    pub fn lop(&mut self) {
        if let Some(mask) = self.logic_of_masks() {
            return self.set_cells(&[mask]);
        }
        let y = self.inverted(Name::B, Name::NotB);
        let result = [Op::And, Op::Or, Op::Xor].get(self.get(Name::Op) as usize).map_or(y, |&op| {
            let x = self.inverted(Name::A, Name::NotA);
            self.int(op, x, y)
        });
        self.set_logical(result);
    }

    /// Booleans that are kept in registers stay `bool`s.
    fn logic_of_masks(&mut self) -> Option<Cell> {
        let op = *[Op::LAnd, Op::LOr, Op::LNe].get(self.get(Name::Op) as usize)?;
        if self.is(Name::SetCc) || self.writes_predicate(Name::PredDest) {
            return None;
        }
        let [x, y] = [Name::A, Name::B].map(|name| self.source(name));
        let [(x, x_set, x_clear), (y, y_set, y_clear)] = [self.two_valued(x)?, self.two_valued(y)?];
        let invert = |bits: u32, name| if self.is(name) { !bits } else { bits };
        let (x_bits, y_bits) =
            ([x_set, x_clear].map(|it| invert(it, Name::NotA)), [y_set, y_clear].map(|it| invert(it, Name::NotB)));
        let mask = x_bits[0] | x_bits[1];
        if !x_bits.contains(&0) || !y_bits.contains(&0) || y_bits[0] | y_bits[1] != mask {
            return None;
        }
        let (x, y) = (self.not_if(x_bits[0] == 0, x), self.not_if(y_bits[0] == 0, y));
        let (condition, mask) = (self.logic(op, x, y), self.constant_cell(mask));
        Some(self.choice(condition, mask, Cell::ZERO))
    }

    pub fn lop3(&mut self) {
        let operands = [Name::A, Name::B, Name::C].map(|name| self.integer(name));
        let result = self.truth_table(self.get(Name::Table), &operands);
        self.set_logical(result);
    }

    /// The first operand chooses the upper or the lower half of the table.
    fn truth_table(&mut self, table: u32, operands: &[Value]) -> Value {
        let [first, rest @ ..] = operands else { return self.word(table.wrapping_neg()) };
        let (first, full) = (*first, low_mask(1 << rest.len()));
        let (set, clear) = (table >> (1 << rest.len()), table & full);
        let (op, inverts, other) = match (set, clear) {
            _ if set == clear => return self.truth_table(set, rest),
            (_, 0) => (Op::And, false, set),
            (0, _) => (Op::And, true, clear),
            _ if set == full => (Op::Or, false, clear),
            _ if clear == full => (Op::Or, true, set),
            _ if set ^ clear == full => (Op::Xor, false, clear),
            _ => {
                let (base, change) = (self.truth_table(clear, rest), self.truth_table(set ^ clear, rest));
                let changed = self.int(Op::And, first, change);
                return self.int(Op::Xor, base, changed);
            }
        };
        let (first, other) = (if inverts { self.complement(first) } else { first }, self.truth_table(other, rest));
        self.int(op, first, other)
    }

    fn set_logical(&mut self, result: Value) {
        if self.writes_predicate(Name::PredDest) {
            let holds = match self.inst.spelling(Name::Mode) {
                "Z" => self.int_with(Op::IEq, result, 0),
                "NZ" => self.int_with(Op::INe, result, 0),
                always => self.truth(always == "T"),
            };
            self.set_predicate(Name::PredDest, holds);
        }
        self.set_integer(result);
    }

    fn reversed(&mut self) -> Value {
        let value = self.integer(Name::A);
        if self.is(Name::Reverse) { self.op(Op::BitReverse, &[value]) } else { value }
    }

    /// SHL, or SHR for a shift to the right. In all shifts `.X` concerns only the zero flag.
    pub fn plain_shift(&mut self, op: Op) {
        let (value, mut amount) = (self.reversed(), self.integer(Name::B));
        if self.is(Name::Wrap) {
            amount = self.int_with(Op::And, amount, 31);
        }
        let result = self.shift(if self.is(Name::Signed) { Op::SShr } else { op }, value, amount);
        self.set_integer(result);
    }

    /// Shifts the 64 bits of C and A. To the left it gives the high word, and to the right either.
    pub fn shf(&mut self) -> Outcome {
        let is_left = self.inst.has(Name::Left);
        if is_left && self.is(Name::High) && !self.is(Name::Extended) {
            return Err(ErrorKind::Illegal("a shift to the left has no .HI"));
        }
        let (low, amount, high) = (self.integer(Name::A), self.integer(Name::B), self.integer(Name::C));
        let is_wide = self.is(Name::Type);
        let width = if is_wide { 64 } else { 32 };
        let amount = if self.is(Name::Wrap) {
            self.int_with(Op::And, amount, width - 1)
        } else {
            self.int_with(Op::UMin, amount, width)
        };
        let right = if self.inst.spelling(Name::Type) == "S64" { Op::SShr } else { Op::UShr };
        let result = if self.is(Name::High) && !is_left {
            self.shift(right, high, amount)
        } else {
            let (own, other, forth, back) =
                if is_left { (high, low, Op::Shl, Op::UShr) } else { (low, high, Op::UShr, Op::Shl) };
            let word_size = self.word(32);
            let rest = self.int(Op::ISub, word_size, amount);
            let (kept, entering) = (self.shift(forth, own, amount), self.shift(back, other, rest));
            let near = self.int(Op::Or, kept, entering);
            if is_wide && self.known(amount).is_none_or(|amount| amount > 32) {
                let (is_far, excess) = (self.int_with(Op::UGt, amount, 32), self.int(Op::ISub, amount, word_size));
                let far = self.shift(if is_left { Op::Shl } else { right }, other, excess);
                self.select(is_far, far, near)
            } else {
                near
            }
        };
        self.set_integer(result);
        Ok(())
    }

    /// B has the offset in its first byte and the count in its second.
    fn offset_and_count(&mut self) -> [Value; 2] {
        let both = self.integer(Name::B);
        [0, 8].map(|start| self.field(both, start, 8, false))
    }

    pub fn bfe(&mut self) {
        let (value, [mut offset, count], signed) = (self.reversed(), self.offset_and_count(), self.is(Name::Signed));
        if signed {
            // A field that starts past the top is copies of the sign.
            offset = self.int_with(Op::UMin, offset, 31);
        }
        let result = match (self.known(offset), self.known(count)) {
            (Some(offset), Some(count)) => self.field(value, offset, count.min(32 - offset.min(32)), signed),
            _ => self.checked().op(if signed { Op::SBitExtract } else { Op::UBitExtract }, &[value, offset, count]),
        };
        self.set_integer(result);
    }

    pub fn bfi(&mut self) {
        let (part, [offset, count], base) = (self.integer(Name::A), self.offset_and_count(), self.integer(Name::C));
        let result = match (self.known(offset), self.known(count)) {
            (Some(32..), _) | (_, Some(0)) => base,
            (Some(offset), Some(count)) => self.insert(base, part, offset, count.min(32 - offset)),
            _ => self.checked().op(Op::BitInsert, &[base, part, offset, count]),
        };
        self.set_integer(result);
    }

    pub fn flo(&mut self) {
        let value = self.inverted(Name::B, Name::NotB);
        let mut result = self.op(if self.is(Name::Signed) { Op::FindSMsb } else { Op::FindUMsb }, &[value]);
        if self.is(Name::Mode) {
            let (is_none, from_top) = (self.int_with(Op::SLt, result, 0), self.int_with(Op::Xor, result, 31));
            result = self.select(is_none, result, from_top);
        }
        self.set_integer(result);
    }

    pub fn popc(&mut self) {
        let value = self.inverted(Name::B, Name::NotB);
        let count = self.op(Op::BitCount, &[value]);
        self.set_dest(count);
    }

    pub fn prmt(&mut self) {
        let (sources, mut selector) = ([self.source(Name::A), self.source(Name::C)], self.integer(Name::B));
        if let Some(mode) = self.get(Name::Mode).checked_sub(1) {
            let (odd, upper, table) = (self.bit(selector, 0), self.bit(selector, 1), PERMUTATIONS[mode as usize]);
            let [lower_pair, upper_pair] = [0, 2].map(|first| self.select_words(odd, table[first + 1], table[first]));
            selector = self.select(upper, upper_pair, lower_pair);
        }
        let mut result = self.word(0);
        for position in 0..4 {
            let byte = self.selected_byte(sources, selector, 4 * position);
            let placed = self.shift_by(Op::Shl, byte, 8 * position);
            result = self.int(Op::Or, result, placed);
        }
        self.set_dest(result);
    }

    /// Three bits of the selector choose one of the eight bytes, and a fourth asks for copies of its sign.
    fn selected_byte(&mut self, [low, high]: [Cell; 2], selector: Value, start: u32) -> Value {
        let (is_high, is_sign) = (self.bit(selector, start + 2), self.bit(selector, start + 3));
        let (source, index) = (self.choice(is_high, high, low), self.field(selector, start, 2, false));
        let (word, offset) = (self.value(source, Type::I32), self.shift_by(Op::Shl, index, 3));
        let shifted = self.shift(Op::UShr, word, offset);
        let mut byte = shifted;
        if self.known(is_sign) != Some(0) {
            let sign = self.field(shifted, 7, 1, true);
            byte = self.select(is_sign, sign, shifted);
        }
        self.int_with(Op::And, byte, 0xff)
    }
}
