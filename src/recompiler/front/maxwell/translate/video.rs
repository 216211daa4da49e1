//! The scalar video instructions and IDP, which work on selected bytes, halves or words without overflow.

use super::Translator;
use super::cells::HoldsCells;
use crate::front::maxwell::encoding::{Mnemonic, Name};
use crate::ir::{Op, Scalar, Type, Value};

/// A and B, in a type where the instruction's arithmetic is exact.
struct Operands {
    x: Value,
    y: Value,
    /// How they compare, and how a result is read.
    signed: bool,
}

impl Translator<'_> {
    /// The selected part of an operand, extended to 32 bits.
    fn video_part(&mut self, name: Name, part: Name, signed: bool) -> Value {
        // An immediate is a low half.
        let (offset, count) = match self.inst.get_or(part, 4) {
            byte @ ..4 => (8 * byte, 8),
            half @ ..6 => (16 * (half - 4), 16),
            _ => (0, 32),
        };
        let whole = self.integer(name);
        self.field(whole, offset, count, signed)
    }

    /// Only whole words need 64 bits, and only if `can_outgrow` or their signs differ.
    fn video_operands(&mut self, can_outgrow: bool, is_always_wide: bool) -> Operands {
        let operands = [(Name::A, Name::PartA, Name::Signed), (Name::B, Name::PartB, Name::SignedB)];
        let signs = operands.map(|(.., sign)| self.is(sign));
        let has_word = operands.iter().any(|&(_, part, _)| self.get(part) >= 6);
        let is_wide = is_always_wide || has_word && (can_outgrow || signs[0] != signs[1]);
        let [x, y] = operands.map(|(name, part, sign)| {
            let signed = self.is(sign);
            let value = self.video_part(name, part, signed);
            self.checked().resize(value, if is_wide { Scalar::I64 } else { Scalar::I32 }, signed)
        });
        Operands { x, y, signed: is_wide || !has_word || signs[0] }
    }

    /// Narrows an exact, signed result, and saturates it to `bits` if the instruction asks.
    fn narrowed(&mut self, mut value: Value, bits: u32, signed: bool) -> Value {
        let ty = self.func.ty(value);
        if self.is(Name::Saturate) {
            let (least, greatest) =
                if signed { (-1i64 << (bits - 1), (1i64 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
            let greatest = if ty == Type::I32 { greatest.min(i32::MAX.into()) } else { greatest };
            let [least, greatest] = [least, greatest].map(|limit| self.func.constant(ty, limit as u64));
            let raised = self.int(Op::SMax, value, least);
            value = self.int(Op::SMin, raised, greatest);
        }
        self.checked().resize(value, Scalar::I32, false)
    }

    /// The second step, which merges the result into C or combines it with C.
    fn set_video_result(&mut self, exact: Value) {
        let (merge, signed, other) = (self.get(Name::Merge), self.is(Name::SignedDest), self.integer(Name::C));
        let (offset, bits) = [(16, 16), (0, 16), (0, 8), (16, 8)].get(merge as usize).copied().unwrap_or((0, 32));
        let value = self.narrowed(exact, bits, signed);
        let result = match self.inst.spelling(Name::Merge) {
            "" => value,
            "ACC" => self.int(Op::IAdd, value, other),
            "MIN" => self.int(if signed { Op::SMin } else { Op::UMin }, value, other),
            "MAX" => self.int(if signed { Op::SMax } else { Op::UMax }, value, other),
            _ => self.insert(other, value, offset, bits),
        };
        self.set_integer(result);
    }

    /// `x + y` after the negations, of which both together mean plus one.
    fn video_sum(&mut self, x: Value, y: Value, negations: [Name; 2]) -> Value {
        match negations.map(|name| self.is(name)) {
            [true, false] => self.int(Op::ISub, y, x),
            [false, true] => self.int(Op::ISub, x, y),
            [plus_one, _] => {
                let sum = self.int(Op::IAdd, x, y);
                self.int_with(Op::IAdd, sum, plus_one.into())
            }
        }
    }

    /// VADD, VABSDIFF, VMNMX and VSET.
    pub fn video(&mut self) {
        let Operands { x, y, signed } = self.video_operands(self.is(Name::Saturate), false);
        let [least, greatest] = if signed { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
        let exact = match self.inst.mnemonic() {
            Mnemonic::Vadd => self.video_sum(x, y, [Name::NegA, Name::NegB]),
            Mnemonic::Vmnmx => self.int(if self.is(Name::Op) { greatest } else { least }, x, y),
            Mnemonic::Vabsdiff => {
                let (larger, smaller) = (self.int(greatest, x, y), self.int(least, x, y));
                self.int(Op::ISub, larger, smaller)
            }
            _ => {
                let holds = self.compare_integers(x, y, signed);
                self.select_words(holds, 1, 0)
            }
        };
        self.set_video_result(exact);
    }

    /// VSHL and VSHR. The amount is unsigned, and stops at 32 unless it wraps.
    pub fn video_shift(&mut self) {
        let signed = self.is(Name::Signed);
        let (value, amount) =
            (self.video_part(Name::A, Name::PartA, signed), self.video_part(Name::B, Name::PartB, false));
        let amount =
            if self.is(Name::Wrap) { self.int_with(Op::And, amount, 31) } else { self.int_with(Op::UMin, amount, 32) };
        let op = match self.inst.mnemonic() {
            Mnemonic::Vshl => Op::Shl,
            _ if signed => Op::SShr,
            _ => Op::UShr,
        };
        let exact = if self.is(Name::Saturate) {
            let wide = self.checked().resize(value, Scalar::I64, signed);
            let shifted = self.op(op, &[wide, amount]);
            // An unsigned word can be shifted into the top bit.
            if signed { shifted } else { self.int_with(Op::UMin, shifted, u32::MAX) }
        } else {
            self.shift(op, value, amount)
        };
        self.set_video_result(exact);
    }

    /// C plus the products of A's four bytes with B's, or of A's two halves with two of B's bytes.
    pub fn idp(&mut self) {
        let (x, y, mut sum) = (self.integer(Name::A), self.integer(Name::B), self.integer(Name::C));
        let (bits, first_byte) = match self.inst.spelling(Name::Mode) {
            "4A" => (8, 0),
            "2A_LO" => (16, 0),
            _ => (16, 2),
        };
        for term in 0..32 / bits {
            let left = self.field(x, bits * term, bits, self.is(Name::Signed));
            let right = self.field(y, 8 * (first_byte + term), 8, self.is(Name::SignedB));
            let product = self.int(Op::IMul, left, right);
            sum = self.int(Op::IAdd, sum, product);
        }
        self.set_dest(sum);
    }

    pub fn vsetp(&mut self) {
        let Operands { x, y, signed } = self.video_operands(false, false);
        let holds = self.compare_integers(x, y, signed);
        self.set_predicates(holds);
    }

    pub fn vmad(&mut self) {
        let Operands { x, y, .. } = self.video_operands(false, self.is(Name::Saturate) || self.is(Name::Scale));
        let signed = self.is(Name::Signed) || self.is(Name::SignedB) || self.is(Name::NegA) != self.is(Name::NegC);
        let (product, addend) = (self.int(Op::IMul, x, y), self.integer(Name::C));
        let scalar = self.func.ty(x).scalar();
        let addend = self.checked().resize(addend, scalar, signed);
        let mut sum = self.video_sum(product, addend, [Name::NegA, Name::NegC]);
        if self.is(Name::Scale) {
            let amount = self.word(8 * self.get(Name::Scale) - 1);
            sum = self.op(if signed { Op::SShr } else { Op::UShr }, &[sum, amount]);
        }
        if self.is(Name::Saturate) && !signed {
            // The product of two unsigned words can reach the top bit.
            sum = self.int_with(Op::UMin, sum, u32::MAX);
        }
        let result = self.narrowed(sum, 32, signed);
        self.set_integer(result);
    }
}
