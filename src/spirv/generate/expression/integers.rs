//! Operations that give integers. Divisors, shifts and fields are kept where the result is defined.

use super::{Rule, Wanted};
use crate::generate::mix::Menu;
use crate::generate::types::Number;
use crate::generate::values::Value;
use crate::generate::{Generator, ratios};
use shadewright_vocabulary::Scalar;

impl Wanted {
    fn with_sign(self, signed: bool) -> Self {
        Self { number: Number { signed, ..self.number }, ..self }
    }
}

impl Generator {
    pub(super) fn integer_operation(&mut self, wanted: Wanted) -> Value {
        let (is_code, bits) = (self.is_code(), wanted.number.scalar.bits());
        let rules = [
            (10, true, Self::integer_arithmetic as Rule),
            (4, true, Self::bitwise),
            (3, true, Self::integer_negation),
            (3, true, Self::integer_division),
            (3, true, Self::shift),
            (3, is_code, Self::integer_function),
            (2, is_code && bits == 32, Self::bit_function),
            (1, true, Self::integer_conversion),
            (1, is_code && bits >= 16, Self::truncation),
        ];
        self.choose(Menu::Integers, &rules)(self, wanted)
    }

    /// Most instructions take operands of either signedness.
    pub(super) fn integer_operand(&mut self, wanted: Wanted) -> Value {
        let is_flipped = self.dice.chance(self.mix.mixed_signedness);
        self.operand(wanted.with_sign(wanted.number.signed != is_flipped))
    }

    fn integer_arithmetic(&mut self, wanted: Wanted) -> Value {
        let (op, operands) =
            (self.dice.pick(&["IAdd", "ISub", "IMul"]), self.operand_pair(wanted, Self::integer_operand));
        self.applied(op, wanted, operands)
    }

    fn bitwise(&mut self, wanted: Wanted) -> Value {
        let op = self.dice.pick(&["BitwiseAnd", "BitwiseOr", "BitwiseXor"]);
        let operands = self.operand_pair(wanted, Self::integer_operand);
        self.applied(op, wanted, operands)
    }

    fn integer_negation(&mut self, wanted: Wanted) -> Value {
        let (op, operand) = (self.dice.pick(&["SNegate", "SNegate", "Not"]), self.integer_operand(wanted));
        self.applied(op, wanted, operand)
    }

    pub(super) fn masked(&mut self, wanted: Wanted, mask: u64) -> Value {
        let (operand, mask) = (self.integer_operand(wanted), self.among(wanted, &[mask]));
        self.applied("BitwiseAnd", wanted, format_args!("{operand} {mask}"))
    }

    fn integer_division(&mut self, wanted: Wanted) -> Value {
        let op = self.dice.pick(&["UDiv", "UDiv", "SDiv", "SDiv", "UMod", "SRem", "SMod"]);
        let inner = if op.starts_with('U') { wanted.with_sign(false) } else { wanted };
        let sign = wanted.number.scalar.sign_bit();
        let dividend = match op {
            // Vulkan leaves the remainder of a negative number undefined.
            "SRem" | "SMod" => self.masked(inner, sign - 1),
            "SDiv" => self.integer_operand(inner),
            _ => self.operand(inner),
        };
        let divisor = if self.dice.chance(ratios::CONSTANT_DIVISOR) {
            let large = if matches!(op, "SRem" | "SMod") { sign - 1 } else { self.dice.pick(&[sign, u64::MAX - 2]) };
            self.among(inner, &[1, 2, 3, 4, 5, 7, 16, large])
        } else {
            let (small, one) = (self.masked(inner, 15), self.among(inner, &[1]));
            self.applied("IAdd", inner, format_args!("{small} {one}"))
        };
        let quotient = self.applied(op, inner, format_args!("{dividend} {divisor}"));
        self.with_signedness(quotient, wanted)
    }

    fn with_signedness(&mut self, value: Value, wanted: Wanted) -> Value {
        if value.ty.number() == wanted.number {
            return value;
        }
        if self.is_code() {
            return self.applied("Bitcast", wanted, value);
        }
        // A specialisation constant has no cast, so glslang adds zero.
        let zero = self.among(wanted, &[0]);
        self.applied("IAdd", wanted, format_args!("{value} {zero}"))
    }

    fn shift(&mut self, wanted: Wanted) -> Value {
        let op = self.dice.pick(&["ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"]);
        let (base, most) = (self.integer_operand(wanted), u64::from(wanted.number.scalar.bits()) - 1);
        let counted = Wanted { number: self.dice.pick(&[wanted.number, Number::U32, Number::I32]), ..wanted };
        let amount = match self.dice.chance(ratios::CONSTANT_SHIFT) {
            true => self.among(counted, &[0, 1, 2, 3, most / 2, most]),
            false => self.masked(counted, most),
        };
        self.applied(op, wanted, format_args!("{base} {amount}"))
    }

    fn integer_function(&mut self, wanted: Wanted) -> Value {
        let name = self.dice.pick(&["SAbs", "SSign", "SMin", "SMax", "UMin", "UMax", "SClamp", "UClamp"]);
        let operands = match name {
            "SAbs" | "SSign" => self.integer_operand(wanted).id,
            "SClamp" | "UClamp" => {
                let lowest = if name == "SClamp" { u64::MAX - 4 } else { 1 };
                let (low, high) = (self.among(wanted, &[lowest, 0, 3]), self.among(wanted, &[3, 20, 127]));
                format!("{} {low} {high}", self.integer_operand(wanted))
            }
            _ => self.operand_pair(wanted, Self::integer_operand),
        };
        self.glsl_applied(name, wanted, operands)
    }

    fn bit_function(&mut self, wanted: Wanted) -> Value {
        let base = self.operand(wanted);
        let [offset, count] = [(); 2].map(|()| self.lanes_among(Number::U32, 1, &[0, 1, 5, 8, 16]));
        match self.dice.below(8) {
            0..3 => {
                let name = self.dice.pick(&["FindILsb", "FindSMsb", "FindUMsb"]);
                self.glsl_applied(name, wanted, base)
            }
            3 => self.applied("BitCount", wanted, base),
            4 => self.applied("BitReverse", wanted, base),
            5 => {
                let inserted = self.operand(wanted);
                self.applied("BitFieldInsert", wanted, format_args!("{base} {inserted} {offset} {count}"))
            }
            _ => {
                let op = self.dice.pick(&["BitFieldSExtract", "BitFieldUExtract"]);
                self.applied(op, wanted, format_args!("{base} {offset} {count}"))
            }
        }
    }

    fn integer_conversion(&mut self, wanted: Wanted) -> Value {
        let number = self.any_number(Scalar::is_int);
        let source = self.operand(Wanted { number, ..wanted });
        if number.scalar == wanted.number.scalar {
            return self.with_signedness(source, wanted);
        }
        let may_extend_with_zeros = !wanted.number.signed && (self.is_code() || self.module.minor >= 4);
        let op = if may_extend_with_zeros { self.dice.pick(&["UConvert", "SConvert"]) } else { "SConvert" };
        self.applied(op, wanted, source)
    }

    fn truncation(&mut self, wanted: Wanted) -> Value {
        let float = Wanted { number: self.any_number(Scalar::is_float), ..wanted };
        let source = self.certain_float(float);
        if wanted.number.signed {
            return self.applied("ConvertFToS", wanted, source);
        }
        let positive = self.glsl_applied("FAbs", float, source);
        self.applied("ConvertFToU", wanted, positive)
    }
}
