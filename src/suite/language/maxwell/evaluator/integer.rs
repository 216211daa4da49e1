//! Integer sums, products and comparisons.

use super::lane::{CARRY, Lane, ZERO};
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Name};
use shadewright_spirv::machine::Cell;
use std::cmp::Ordering;

/// The number that `width` bits from `start` on stand for.
pub fn extract(word: u64, start: u32, width: u32, is_signed: bool) -> i128 {
    let top = word >> start << (64 - width);
    if is_signed { (top as i64 >> (64 - width)).into() } else { (top >> (64 - width)).into() }
}

/// The least and the greatest number of a type.
pub fn limits(width: u32, is_signed: bool) -> (i128, i128) {
    if is_signed { (-1 << (width - 1), (1 << (width - 1)) - 1) } else { (0, (1 << width) - 1) }
}

/// Comparisons of all types have a bit for each outcome that makes them true. `None` is unordered.
pub fn holds(inst: &Instruction, order: Option<Ordering>) -> bool {
    let bit = order.map_or(3, |order| order as i32 + 1);
    inst.get(Compare) >> bit & 1 == 1
}

/// Both negations together mean plus one.
fn video_sum(a: i128, b: i128, negated: [bool; 2]) -> i128 {
    match negated {
        [false, false] => a + b,
        [false, true] => a - b,
        [true, false] => b - a,
        [true, true] => a + b + 1,
    }
}

impl Lane<'_> {
    /// The part of an operand that its suffix names.
    fn part(&self, inst: &Instruction, name: Name, part: Name, is_signed: bool) -> Option<i128> {
        let (start, width) = match inst.spelling(part) {
            "" | "WORD" => (0, 32),
            "H0" => (0, 16),
            "H1" => (16, 16),
            _ => (8 * inst.get(part), 8),
        };
        Some(extract(self.word(inst, name)?.into(), start, width, is_signed))
    }

    fn number(&self, inst: &Instruction, name: Name, is_signed: bool) -> Option<i128> {
        Some(extract(self.word(inst, name)?.into(), 0, 32, is_signed))
    }

    /// The adder. It negates by inverting and carrying one in, or the carry flag if it continues a wider sum.
    fn sum(&mut self, inst: &Instruction, terms: [u32; 2], negated: [bool; 2]) -> Option<u32> {
        let is_extended = inst.is(Extended);
        let carry = if is_extended { self.flags[CARRY]? } else { negated.contains(&true) };
        let [a, b] =
            [0, 1].map(|index| if negated[index] && !negated[1 - index] { !terms[index] } else { terms[index] });
        let unsigned = u64::from(a) + u64::from(b) + u64::from(carry);
        let signed = i64::from(a as i32) + i64::from(b as i32) + i64::from(carry);
        let result = unsigned as u32;
        if inst.is(SetCc) {
            let zero = if is_extended && result == 0 { self.flags[ZERO] } else { Some(result == 0) };
            self.flags =
                [zero, Some((result as i32) < 0), Some(unsigned >> 32 != 0), Some(signed != i64::from(result as i32))];
        }
        Some(if inst.is(Saturate) { signed.clamp(i32::MIN.into(), i32::MAX.into()) as u32 } else { result })
    }

    /// Adds one word of a 64-bit number to an operand. Without `.X`, a high word is taken after all of it is negated.
    fn add_word_of(&mut self, inst: &Instruction, wide: i128, is_high: bool, other: Name, sign: Name) -> Option<()> {
        let mut negated = [inst.is(NegA), inst.is(sign)];
        let mut word = if is_high { wide >> 32 } else { wide };
        if is_high && negated == [true, false] && !inst.is(Extended) {
            (word, negated) = (-wide >> 32, [false; 2]);
        }
        let result = self.sum(inst, [word as u32, self.word(inst, other)?], negated)?;
        self.write_cell(inst, Cell::word(result))
    }

    pub fn add(&mut self, inst: &Instruction) -> Option<()> {
        let wide = self.number(inst, C, false)? << 32 | self.number(inst, A, false)?;
        self.add_word_of(inst, wide << inst.get(Shift), inst.has(High), B, NegB)
    }

    /// The first sum has 33 bits. The carry comes into the second, which also gives the flags.
    pub fn add_three(&mut self, inst: &Instruction) -> Option<()> {
        let term = |name, part, sign| {
            let word = self.part(inst, name, part, false)? as u32;
            let opposite = (!word).wrapping_add(u32::from(!inst.is(Extended)));
            Some(u64::from(if inst.is(sign) { opposite } else { word }))
        };
        let first = term(A, PartA, NegA)? + term(B, PartB, NegB)?;
        let shifted = match inst.spelling(Mode) {
            "RS" => first >> 16,
            "LS" => first << 16,
            _ => first,
        };
        let last = self.part(inst, C, PartC, false)?;
        let result = self.sum(inst, [shifted as u32, last as u32], [false, inst.is(NegC)])?;
        self.write_cell(inst, Cell::word(result))
    }

    pub fn multiply(&mut self, inst: &Instruction) -> Option<()> {
        let product = self.number(inst, A, inst.is(Signed))? * self.number(inst, B, inst.is(SignedB))?;
        self.add_word_of(inst, product, inst.is(High), C, NegC)
    }

    /// As PTX's `dp4a` and `dp2a`.
    pub fn dot_product(&mut self, inst: &Instruction) -> Option<()> {
        let (a, b) = (self.word(inst, A)?.into(), self.word(inst, B)?.into());
        let starts: &[(u32, u32)] = match inst.spelling(Mode) {
            "2A_LO" => &[(0, 0), (16, 8)],
            "2A_HI" => &[(0, 16), (16, 24)],
            _ => &[(0, 0), (8, 8), (16, 16), (24, 24)],
        };
        let width = 32 / starts.len() as u32;
        let product = |&(in_a, in_b): &(u32, u32)| {
            extract(a, in_a, width, inst.is(Signed)) * extract(b, in_b, 8, inst.is(SignedB))
        };
        let sum = starts.iter().map(product).sum::<i128>() + self.number(inst, C, false)?;
        self.write(inst, sum as u32)
    }

    pub fn multiply_halves(&mut self, inst: &Instruction) -> Option<()> {
        let (whole_b, c) = (self.word(inst, B)?, self.word(inst, C)?);
        let a = extract(self.word(inst, A)?.into(), 16 * inst.get(PartA), 16, inst.is(Signed));
        let b = extract(whole_b.into(), 16 * inst.get(PartB), 16, inst.is(SignedB));
        let addend = match inst.spelling(Mode) {
            "CLO" => c & 0xffff,
            "CHI" => c >> 16,
            "CBCC" => c.wrapping_add(whole_b << 16),
            "CSFU" if a * b != 0 => c.wrapping_sub((u32::from(a < 0) + u32::from(b < 0)) << 16),
            _ => c,
        };
        let result = self.sum(inst, [((a * b) << (16 * inst.get(Left))) as u32, addend], [false; 2])?;
        self.write_cell(inst, Cell::word(if inst.is(Merge) { result & 0xffff | whole_b << 16 } else { result }))
    }

    pub fn compare_integers(&mut self, inst: &Instruction) -> Option<()> {
        let number = |name| self.number(inst, name, inst.is(Signed));
        if inst.mnemonic() == Icmp {
            let chosen = if holds(inst, Some(number(C)?.cmp(&0))) { A } else { B };
            return self.write_cell(inst, self.cell(inst, chosen));
        }
        let (a, b) = (number(A)?, number(B)?);
        if inst.mnemonic() == Imnmx {
            return self.write(inst, if self.predicate(inst, PredC)? { a.min(b) } else { a.max(b) } as u32);
        }
        // The flags are those of the subtraction of the lower words.
        let lower = match inst.is(Extended).then_some([self.flags[ZERO], self.flags[CARRY]]) {
            None | Some([Some(true), Some(true)]) => Ordering::Equal,
            Some([Some(false), Some(true)]) => Ordering::Greater,
            Some([Some(false), Some(false)]) => Ordering::Less,
            Some(_) => return None,
        };
        let result = holds(inst, Some(a.cmp(&b).then(lower)));
        self.write_condition(inst, result, !result)
    }

    /// One word of a minimum or maximum of wider numbers, from the top down. `above` is how the earlier ones compared.
    pub fn wide_extreme(&mut self, inst: &Instruction, above: Option<Ordering>) {
        let is_top = inst.spelling(Extended) == "XHI";
        let number = |name| self.number(inst, name, is_top && inst.is(Signed));
        let own = number(A).zip(number(B)).map(|(a, b)| a.cmp(&b));
        let order = if is_top { own } else { above.zip(own).map(|(above, own)| above.then(own)) };
        let chosen =
            order.zip(self.predicate(inst, PredC)).map(|(order, least)| if order.is_lt() == least { A } else { B });
        let cell = chosen.map_or(Cell::UNSPECIFIED, |name| self.cell(inst, name));
        self.forget_results(inst);
        self.write_cell(inst, cell);
        if inst.is(SetCc) {
            self.order_so_far = order;
        }
    }

    /// As PTX's `vmad`: the sum is signed if a factor is, or if it is a difference.
    fn video_multiply(&mut self, inst: &Instruction, product: i128) -> Option<()> {
        let is_signed = inst.is(Signed) || inst.is(SignedB) || inst.is(NegA) != inst.is(NegC);
        let sum = video_sum(product, self.number(inst, C, is_signed)?, [inst.is(NegA), inst.is(NegC)]);
        // Sources do not say what becomes of a sum that outgrows 64 bits.
        let (least, greatest) = limits(64, is_signed);
        let scaled = (least..=greatest).contains(&sum).then_some(sum)? >> [0, 7, 15][inst.get(Scale) as usize];
        let (least, greatest) = limits(32, is_signed);
        self.write(inst, if inst.is(Saturate) { scaled.clamp(least, greatest) } else { scaled } as u32)
    }

    /// Operands are widened by their own signs, so that nothing wraps before the end.
    pub fn video(&mut self, inst: &Instruction) -> Option<()> {
        let a = self.part(inst, A, PartA, inst.is(Signed))?;
        let b = if inst.has(PartB) {
            self.part(inst, B, PartB, inst.is(SignedB))?
        } else {
            extract(inst.get(B).into(), 0, 16, inst.is(SignedB))
        };
        let is_true = holds(inst, Some(a.cmp(&b)));
        let amount = if inst.is(Wrap) { b % 32 } else { b.min(32) };
        let first = match inst.mnemonic() {
            Vsetp => return self.write_condition(inst, is_true, !is_true),
            Vmad => return self.video_multiply(inst, a * b),
            Vset => is_true.into(),
            Vshl => a << amount,
            Vshr => a >> amount,
            Vabsdiff => (a - b).abs(),
            Vmnmx if inst.spelling(Op) == "MN" => a.min(b),
            Vmnmx => a.max(b),
            _ => video_sum(a, b, [inst.is(NegA), inst.is(NegB)]),
        };
        let (start, width) = match inst.spelling(Merge) {
            "MRG_16H" => (16, 16),
            "MRG_16L" => (0, 16),
            "MRG_8B0" => (0, 8),
            "MRG_8B2" => (16, 8),
            _ => (0, 32),
        };
        let (least, greatest) = limits(width, inst.is(SignedDest));
        let first = if inst.is(Saturate) { first.clamp(least, greatest) } else { first };
        let c = || self.number(inst, C, inst.is(SignedDest));
        let result = match inst.spelling(Merge) {
            "ACC" => first + c()?,
            // Sources do not say how many bits reach the second step.
            "MIN" | "MAX" if !(least..=greatest).contains(&first) => return None,
            "MIN" => first.min(c()?),
            "MAX" => first.max(c()?),
            "" => first,
            _ => {
                let mask = ((1 << width) - 1) << start;
                c()? & !mask | first << start & mask
            }
        };
        self.write(inst, result as u32)
    }
}
