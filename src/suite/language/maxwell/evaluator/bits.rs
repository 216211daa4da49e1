//! Logic, shifts, bit fields, moves and predicates.

use super::lane::{Lane, ZERO, boolean};
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Name};

/// The word whose bit n is `bit(n)`.
fn from_bits(bit: impl Fn(u32) -> bool) -> u32 {
    (0..32).map(|index| u32::from(bit(index)) << index).sum()
}

fn bit(word: u32, index: u32) -> bool {
    word >> index & 1 == 1
}

/// Byte `index` of `PRMT`'s result.
fn permuted(mode: &str, bytes: [u8; 8], selector: u32, index: u32) -> u8 {
    let (nibble, low) = (selector >> (4 * index), selector & 3);
    let source = match mode {
        "F4E" => low + index,
        "B4E" => low.wrapping_sub(index),
        "RC8" => low,
        "ECL" => low.max(index),
        "ECR" => low.min(index),
        "RC16" => low % 2 * 2 + index % 2,
        _ => nibble,
    };
    let byte = bytes[source as usize % 8];
    if mode.is_empty() && nibble & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte }
}

impl Lane<'_> {
    fn inverted(&self, inst: &Instruction, name: Name, flag: Name) -> Option<u32> {
        self.word(inst, name).map(|word| if inst.is(flag) { !word } else { word })
    }

    fn reversed_a(&self, inst: &Instruction) -> Option<u32> {
        self.word(inst, A).map(|word| if inst.is(Reverse) { word.reverse_bits() } else { word })
    }

    /// With `.X` it is a later word of a wider result, which is zero only if the earlier words were.
    fn write_next_word(&mut self, inst: &Instruction, value: u32) -> Option<()> {
        let earlier = self.flags[ZERO];
        self.write(inst, value)?;
        if inst.is(Extended) && value == 0 {
            self.flags[ZERO] = earlier;
        }
        Some(())
    }

    pub fn logic(&mut self, inst: &Instruction) -> Option<()> {
        let (a, b, c) = (self.inverted(inst, A, NotA)?, self.inverted(inst, B, NotB)?, self.word(inst, C)?);
        let row = |index| [a, b, c].into_iter().fold(0, |row, word| 2 * row + u32::from(bit(word, index)));
        let result = match inst.spelling(Op) {
            "" => from_bits(|index| bit(inst.get(Table), row(index))),
            "PASS_B" => b,
            op => from_bits(|index| boolean(op, bit(a, index), bit(b, index))),
        };
        let test = matches!((inst.spelling(Mode), result), ("T", _) | ("Z", 0) | ("NZ", 1..));
        self.set_predicate(inst, PredDest, Some(test));
        self.write_next_word(inst, result)
    }

    pub fn shift(&mut self, inst: &Instruction) -> Option<()> {
        let limit = if inst.is(Type) { 64 } else { 32 };
        let amount = self.word(inst, B).map(|amount| if inst.is(Wrap) { amount % limit } else { amount.min(limit) })?;
        let a = self.reversed_a(inst)?;
        let wide = u64::from(self.word(inst, C)?) << 32 | u64::from(a);
        let result = match inst.mnemonic() {
            Shl => i128::from(a) << amount,
            Shr if inst.is(Signed) => i128::from(a as i32) >> amount,
            Shr => i128::from(a) >> amount,
            _ if inst.has(Left) => i128::from(wide) << amount >> 32,
            _ if inst.spelling(Type) == "S64" => i128::from(wide as i64) >> amount >> (32 * inst.get(High)),
            _ => i128::from(wide) >> amount >> (32 * inst.get(High)),
        };
        self.write_next_word(inst, result as u32)
    }

    pub fn bit_field(&mut self, inst: &Instruction) -> Option<()> {
        let (a, b, c) = (self.reversed_a(inst)?, self.inverted(inst, B, NotB)?, self.word(inst, C)?);
        let (start, length) = (b & 0xff, b >> 8 & 0xff);
        let result =
            match inst.mnemonic() {
                Bfe => {
                    let fill = inst.is(Signed) && length > 0 && bit(a, (start + length - 1).min(31));
                    from_bits(|index| if index < length && start + index < 32 { bit(a, start + index) } else { fill })
                }
                Bfi => from_bits(|index| {
                    if (start..start + length).contains(&index) { bit(a, index - start) } else { bit(c, index) }
                }),
                Flo => {
                    let sign = inst.is(Signed) && bit(b, 31);
                    let found = (0..32).rev().find(|&index| bit(b, index) != sign);
                    found.map_or(u32::MAX, |index| if inst.is(Mode) { 31 - index } else { index })
                }
                Popc => b.count_ones(),
                _ => {
                    let bytes = (u64::from(c) << 32 | u64::from(a)).to_le_bytes();
                    u32::from_le_bytes([0, 1, 2, 3].map(|index| permuted(inst.spelling(Mode), bytes, b, index)))
                }
            };
        self.write(inst, result)
    }

    pub fn select(&mut self, inst: &Instruction) -> Option<()> {
        // The mask of a move has a bit for each lane of a quad.
        if !bit(inst.get_or(Mask, 15), self.index % 4) {
            return Some(());
        }
        let chosen = if inst.has(A) && self.predicate(inst, PredC)? { A } else { B };
        self.write_cell(inst, self.cell(inst, chosen))
    }

    pub fn move_predicates(&mut self, inst: &Instruction) -> Option<()> {
        let (a, mask) = (self.word(inst, A), self.word(inst, B));
        let start = 8 * (inst.get(Component) + inst.get(PartA));
        let file = if inst.spelling(Mode) == "PR" { &mut self.predicates[..] } else { &mut self.flags[..] };
        if inst.mnemonic() == R2p {
            for (slot, index) in file.iter_mut().zip(0..).filter(|&(_, index)| mask.is_none_or(|mask| bit(mask, index)))
            {
                *slot = mask.and(a).map(|a| bit(a, start + index));
            }
            return Some(());
        }
        let (mut result, mask) = (a?, mask?);
        for index in (0..8).filter(|&index| bit(mask, index)) {
            let value = file.get(index as usize).copied().unwrap_or(Some(false))?;
            result = result & !(1 << (start + index)) | u32::from(value) << (start + index);
        }
        self.write(inst, result)
    }

    pub fn combine_predicates(&mut self, inst: &Instruction) -> Option<()> {
        if inst.has(Test) {
            let result = self.test_flags(inst)?;
            return self.write_condition(inst, result, !result);
        }
        let (op, a, b) = (inst.spelling(Op), self.predicate(inst, PredA)?, self.predicate(inst, PredB)?);
        self.write_condition(inst, boolean(op, a, b), boolean(op, !a, b))
    }

    /// Zero and sign together stand for a NaN.
    pub fn test_flags(&self, inst: &Instruction) -> Option<bool> {
        let test = inst.spelling(Test);
        if matches!(test, "" | "F") || test.contains("CSM") {
            return Some(test.is_empty());
        }
        let [zero, sign, carry, overflow] = self.flags;
        let (zero, sign, carry, overflow) = (zero?, sign?, carry?, overflow?);
        let (less, less_or_equal) = ((sign && !zero) != overflow, sign != (zero || overflow));
        Some(match test {
            "LT" | "GEU" => less == (test == "LT"),
            "LE" | "GTU" => less_or_equal == (test == "LE"),
            "EQ" | "NEU" => (zero && !sign) == (test == "EQ"),
            "LEU" | "GT" => (sign != overflow || zero) == (test == "LEU"),
            "EQU" | "NE" => zero == (test == "EQU"),
            "LTU" | "GE" => (sign != overflow) == (test == "LTU"),
            "NAN" | "NUM" => (zero && sign) == (test == "NAN"),
            "OFT" | "OFF" => overflow == (test == "OFT"),
            "HS" | "LO" => carry == (test == "HS"),
            "SFT" | "SFF" => sign == (test == "SFT"),
            "HI" | "LS" => (carry && !zero) == (test == "HI"),
            "RLE" | "RGT" => (sign || zero) == (test == "RLE"),
            _ => return None,
        })
    }
}
