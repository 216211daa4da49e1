//! `IMM`, and the spellings of its numbers.

use super::{Parser, any_case};
use crate::front::assembly::Outcome;
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{File, Immediate, ImmediateKind};

impl Parser<'_> {
    pub fn immediate(&mut self) -> Outcome {
        let (at, number) = (self.cursor.at(), self.shader.immediates.len());
        at.check_limit(number + 1, limits::registers(File::Immediate) as usize, "immediates")?;
        if self.cursor.eat(b'[') {
            if self.cursor.number_below(u32::MAX, "an index")? as usize != number {
                return Err(at.illegal(format!("immediates are numbered in order, so this must be IMM[{number}]")));
            }
            self.cursor.expect(b']')?;
        }
        let kind = self.cursor.require("the type of an immediate", any_case(ImmediateKind::from_name))?;
        let is_wide = matches!(kind, ImmediateKind::Float64 | ImmediateKind::Uint64 | ImmediateKind::Int64);
        let mut bits = [0; 4];
        self.cursor.expect(b'{')?;
        for (position, words) in bits.chunks_mut(if is_wide { 2 } else { 1 }).enumerate() {
            if position > 0 && !self.cursor.eat(b',') {
                break;
            }
            let number = self.number(kind, is_wide)?;
            words.copy_from_slice(&[number as u32, (number >> 32) as u32][..words.len()]);
        }
        self.cursor.expect(b'}')?;
        self.shader.immediates.push(Immediate { kind, bits });
        Ok(())
    }

    /// Hexadecimal digits are bits, whatever the type.
    fn number(&mut self, kind: ImmediateKind, is_wide: bool) -> Outcome<u64> {
        let all_bits = if is_wide { u64::MAX } else { u32::MAX.into() };
        if self.cursor.rest().starts_with("0x") || self.cursor.rest().starts_with("0X") {
            let bits = |word: &str| u64::from_str_radix(&word[2..], 16).ok().filter(|&bits| bits <= all_bits);
            return self.cursor.require("hexadecimal digits that fit the type", bits);
        }
        let is_signed = !matches!(kind, ImmediateKind::Uint32 | ImmediateKind::Uint64);
        let is_negative = is_signed && self.cursor.eat(b'-');
        if !is_negative {
            self.cursor.eat(b'+');
        }
        let sign_bit = all_bits / 2 + 1;
        if matches!(kind, ImmediateKind::Float32 | ImmediateKind::Float64) {
            return Ok(self.float(is_wide)? | if is_negative { sign_bit } else { 0 });
        }
        let most = if is_negative { sign_bit } else { all_bits };
        let size = |word: &str| word.parse::<u64>().ok().filter(|&size| size <= most);
        let size = self.cursor.require("an integer that fits the type", size)?;
        Ok(if is_negative { size.wrapping_neg() & all_bits } else { size })
    }

    fn float(&mut self, is_wide: bool) -> Outcome<u64> {
        // `inf` and `nan` are words.
        let is_word = self.cursor.peek().is_ascii_alphabetic();
        let text = if is_word { self.cursor.peek_word() } else { self.cursor.peek_decimal() };
        let bits = match is_wide {
            true => text.parse().map(f64::to_bits),
            false => text.parse().map(|number: f32| number.to_bits().into()),
        };
        let bits = bits.map_err(|_| self.cursor.expected("a number"))?;
        self.cursor.advance(text.len());
        Ok(bits)
    }
}
