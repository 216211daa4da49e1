//! Constants and specialisation constants.

use super::types::{Number, Shape, Ty};
use super::values::{Value, list};
use super::{Generator, ratios};
use crate::machine::{ConstantInput, Words};
use shadewright_vocabulary::Scalar;

impl Generator {
    /// A float must not be denormal, and a NaN loses its payload.
    pub fn literal(&mut self, number: Number, bits: u64) -> Value {
        let (ty, text) = (self.scalar(number), literal_text(number, bits));
        let definition = match number {
            Number::BOOL => format!("Constant{} {ty}", if bits == 0 { "False" } else { "True" }),
            _ => format!("Constant {ty} {text}"),
        };
        let id = format!("{ty}_{}", text.replace('-', "n").replace(['.', '+'], "_"));
        Value { id: self.module.declare(id, definition), ty }
    }

    pub fn word(&mut self, word: u32) -> Value {
        self.literal(Number::U32, word.into())
    }

    /// Types match logically only if the very same constant gives their lengths.
    pub fn length(&mut self, length: u32) -> String {
        if length != 3 {
            return self.word(length).id;
        }
        let (one, two) = (self.word(1), self.word(2));
        self.module.declare("%three".to_owned(), format_args!("SpecConstantOp %u32 IAdd {one} {two}"))
    }

    /// Each lane is one of `choices`.
    pub fn lanes_among(&mut self, number: Number, lanes: u32, choices: &[u64]) -> Value {
        let picked: Vec<_> = (0..lanes).map(|_| self.dice.pick(choices) & number.scalar.mask()).collect();
        let mut parts: Vec<_> = picked.into_iter().map(|bits| self.literal(number, bits)).collect();
        let ty = self.vector(number, lanes);
        if lanes == 1 { parts.remove(0) } else { self.declared(&ty, "ConstantComposite", &list(&parts)) }
    }

    pub fn declared(&mut self, ty: &Ty, op: &str, operands: &str) -> Value {
        Value { id: self.module.declare_fresh("c", format!("{op} {ty} {operands}").trim_end()), ty: ty.clone() }
    }

    pub fn constant(&mut self, ty: &Ty) -> Value {
        match self.dice.below(12) {
            0 => self.declared(ty, "ConstantNull", ""),
            1 | 2 => self.specialised(ty),
            _ => self.plain_constant(ty),
        }
    }

    pub fn plain_constant(&mut self, ty: &Ty) -> Value {
        if let Shape::Scalar(number) = ty.shape {
            let bits = self.small_number(number);
            return self.literal(number, bits);
        }
        let part = |child: &Ty| match child.count() > 0 && self.dice.chance(ratios::NULL_PART) {
            true => self.declared(child, "ConstantNull", ""),
            false => self.plain_constant(child),
        };
        let parts: Vec<_> = ty.children().map(part).collect();
        self.declared(ty, "ConstantComposite", &list(&parts))
    }

    fn small_number(&mut self, number: Number) -> u64 {
        if number == Number::BOOL { self.dice.bits() & 1 } else { self.dice.moderate(number.scalar) }
    }

    fn specialised(&mut self, ty: &Ty) -> Value {
        let operands = match (&ty.shape, self.dice.below(5)) {
            (&Shape::Scalar(number), 0) => return self.specialisable(number),
            (Shape::Scalar(Number::BOOL), 1) => {
                format!("SLessThan {} {}", self.specialisable(Number::I32), self.specialisable(Number::I32))
            }
            (&Shape::Scalar(number), 1 | 2) if number.scalar.is_int() => {
                let op = self.dice.pick(&["IAdd", "ISub", "IMul", "BitwiseXor"]);
                format!("{op} {} {}", self.specialised(ty), self.plain_constant(ty))
            }
            (&Shape::Scalar(number), 3) => {
                let condition = self.specialisable(Number::BOOL);
                format!("Select {condition} {} {}", self.specialisable(number), self.plain_constant(ty))
            }
            (&Shape::Scalar(number), _) => {
                let vector = self.vector(number, 3);
                format!("CompositeExtract {} {}", self.plain_constant(&vector), self.dice.below(3))
            }
            (Shape::Vector(_, lanes), 0 | 1) => {
                let sources: Vec<_> = (0..*lanes).map(|_| self.dice.below(2 * lanes)).collect();
                format!("VectorShuffle {} {} {}", self.plain_constant(ty), self.plain_constant(ty), list(&sources))
            }
            (_, 2 | 3) => {
                let (part, path) = self.any_path(ty);
                format!("CompositeInsert {} {} {path}", self.constant(&part), self.plain_constant(ty))
            }
            _ => {
                let parts: Vec<_> = ty.children().map(|child| self.constant(child)).collect();
                return self.declared(ty, "SpecConstantComposite", &list(&parts));
            }
        };
        self.declared(ty, "SpecConstantOp", &operands)
    }

    fn specialisable(&mut self, number: Number) -> Value {
        let (default, other) = (self.small_number(number), self.small_number(number));
        self.specialisation_constant(number, default, other)
    }

    /// Its default is `bits`, and at times the inputs give it `other`.
    pub fn specialisation_constant(&mut self, number: Number, bits: u64, other: u64) -> Value {
        let ty = self.scalar(number);
        let value = match (number, bits) {
            (Number::BOOL, 0) => self.declared(&ty, "SpecConstantFalse", ""),
            (Number::BOOL, _) => self.declared(&ty, "SpecConstantTrue", ""),
            _ => self.declared(&ty, "SpecConstant", &literal_text(number, bits)),
        };
        let id = self.module.next_spec_id();
        self.module.decorate(&value, format_args!("SpecId {id}"));
        if self.dice.chance(ratios::GIVEN_CONSTANT) {
            let words =
                [other as u32, (other >> 32) as u32].into_iter().take(number.scalar.bits().div_ceil(32) as usize);
            self.inputs.constants.push(ConstantInput { id, words: Words(words.collect()) });
        }
        value
    }
}

pub(super) fn literal_text(Number { scalar, signed }: Number, bits: u64) -> String {
    match scalar {
        // The assembler only takes these in hexadecimal, with the exponent after the largest.
        _ if scalar.is_float() && !scalar.float_value(bits).is_finite() => {
            let (value, infinity) = (scalar.float_value(bits), scalar.float_bits(f64::INFINITY));
            let exponent = (infinity >> infinity.trailing_zeros()).div_ceil(2);
            let significand = if value.is_nan() {
                "0x1.8"
            } else if value < 0.0 {
                "-0x1"
            } else {
                "0x1"
            };
            format!("{significand}p+{exponent}")
        }
        Scalar::F32 => (scalar.float_value(bits) as f32).to_string(),
        _ if scalar.is_float() => scalar.float_value(bits).to_string(),
        _ if signed => scalar.signed(bits).to_string(),
        _ => bits.to_string(),
    }
}
