//! Operations that give floats.

use super::{Leaves, Rule, Wanted};
use crate::generate::mix::Menu;
use crate::generate::types::Number;
use crate::generate::values::Value;
use crate::generate::{Generator, ratios};
use shadewright_vocabulary::Scalar;

impl Generator {
    pub(super) fn float_operation(&mut self, wanted: Wanted) -> Value {
        let is_code = self.is_code();
        let rules = [
            (12, is_code, Self::float_arithmetic as Rule),
            (3, is_code, Self::float_negation),
            (4, is_code, Self::float_division),
            (5, is_code, Self::float_function),
            (2, is_code && wanted.number.scalar != Scalar::F64, Self::transcendental),
            (3, is_code, Self::product),
            (2, is_code, Self::certain_float),
            (1, true, Self::float_conversion),
        ];
        self.choose(Menu::Floats, &rules)(self, wanted)
    }

    pub(super) fn floats_among(&mut self, wanted: Wanted, choices: &[f64]) -> Value {
        let bits: Vec<_> = choices.iter().map(|&choice| wanted.number.scalar.float_bits(choice)).collect();
        self.among(wanted, &bits)
    }

    /// It is the same on every device, and lies between -256 and 256.
    pub(super) fn certain_float(&mut self, wanted: Wanted) -> Value {
        match self.dice.below(5) {
            0 => self.floats_among(wanted, &[0.0, 1.0, -1.0, 0.5, 2.0, -2.5, 7.0]),
            1..4 if self.leaves == Leaves::Anything => self.input_operand(wanted, false),
            _ => {
                let integer = Wanted { number: self.dice.pick(&[Number::I32, Number::U32]), ..wanted };
                let byte = self.masked(integer, 0xff);
                if self.dice.chance(ratios::SIGNED) {
                    let middle = self.among(integer, &[128]);
                    let centred = self.applied("ISub", integer, format_args!("{byte} {middle}"));
                    return self.applied("ConvertSToF", wanted, centred);
                }
                self.applied("ConvertUToF", wanted, byte)
            }
        }
    }

    /// Says how exact the result of an operation must be, as often as this module does.
    pub fn graded(&mut self, value: Value) -> Value {
        if value.ty.number() == Number::F32 && self.dice.chance(self.mix.relaxed_precision) {
            self.module.decorate(&value, "RelaxedPrecision");
        }
        if self.dice.chance(self.mix.no_contraction) {
            self.module.decorate(&value, "NoContraction");
        }
        value
    }

    fn float_arithmetic(&mut self, wanted: Wanted) -> Value {
        let (op, operands) = (self.dice.pick(&["FAdd", "FSub", "FMul"]), self.operand_pair(wanted, Self::operand));
        let result = self.applied(op, wanted, operands);
        self.graded(result)
    }

    fn float_negation(&mut self, wanted: Wanted) -> Value {
        let operand = self.operand(wanted);
        self.applied("FNegate", wanted, operand)
    }

    fn float_division(&mut self, wanted: Wanted) -> Value {
        let op = self.dice.pick(&["FDiv", "FDiv", "FDiv", "FDiv", "FMod", "FRem"]);
        let operands = if op == "FDiv" && !self.dice.chance(ratios::CONSTANT_DIVISOR) {
            self.operand_pair(wanted, Self::operand)
        } else {
            format!("{} {}", self.operand(wanted), self.floats_among(wanted, &[1.0, -1.0, 2.0, 0.5, 3.0, -4.0]))
        };
        let result = self.applied(op, wanted, operands);
        self.graded(result)
    }

    fn float_function(&mut self, wanted: Wanted) -> Value {
        const OF_ONE: [&str; 7] = ["FAbs", "FSign", "Floor", "Ceil", "Trunc", "RoundEven", "Fract"];
        const OF_TWO: [&str; 5] = ["FMin", "FMax", "NMin", "NMax", "Step"];
        let (name, operands) = match self.dice.below(10) {
            0..3 => (self.dice.pick(&OF_ONE), self.operand(wanted).id),
            3..6 => (self.dice.pick(&OF_TWO), self.operand_pair(wanted, Self::operand)),
            6 => ("Fma", format!("{} {}", self.operand_pair(wanted, Self::operand), self.operand(wanted))),
            7 => {
                let share = match self.dice.chance(ratios::CONSTANT_OPERAND) {
                    true => self.floats_among(wanted, &[0.0, 1.0, 0.25]),
                    false => self.operand(wanted),
                };
                ("FMix", format!("{} {share}", self.operand_pair(wanted, Self::operand)))
            }
            _ => {
                let (low, high) =
                    (self.floats_among(wanted, &[-2.0, 0.0, 1.0]), self.floats_among(wanted, &[1.0, 8.0]));
                // A bound that only a run can tell leaves a compiler half of the clamp to fold.
                let unknown = self.certain_float(wanted);
                let bounds = match self.dice.below(4) {
                    0 => format!("{} {high}", self.glsl_applied("FMin", wanted, format_args!("{unknown} {high}"))),
                    1 => format!("{low} {}", self.glsl_applied("FMax", wanted, format_args!("{unknown} {low}"))),
                    _ => format!("{low} {high}"),
                };
                (self.dice.pick(&["FClamp", "FClamp", "NClamp"]), format!("{} {bounds}", self.operand(wanted)))
            }
        };
        self.glsl_applied(name, wanted, operands)
    }

    fn transcendental(&mut self, wanted: Wanted) -> Value {
        const NAMES: [&str; 14] = [
            "Sin",
            "Cos",
            "Tan",
            "Asin",
            "Acos",
            "Atan",
            "Exp",
            "Exp2",
            "Log",
            "Log2",
            "Sqrt",
            "InverseSqrt",
            "Pow",
            "Atan2",
        ];
        // All are defined between an eighth and one.
        let argument = if self.dice.chance(ratios::CONSTANT_OPERAND) {
            self.floats_among(wanted, &[0.125, 0.5, 0.75, 1.0])
        } else {
            let (any, low, high) =
                (self.certain_float(wanted), self.floats_among(wanted, &[0.125]), self.floats_among(wanted, &[1.0]));
            self.glsl_applied("FClamp", wanted, format_args!("{any} {low} {high}"))
        };
        match self.dice.pick(&NAMES) {
            name @ ("Pow" | "Atan2") => {
                let second = self.floats_among(wanted, &[0.5, 1.0, 2.0, -3.0]);
                self.glsl_applied(name, wanted, format_args!("{argument} {second}"))
            }
            name => self.glsl_applied(name, wanted, argument),
        }
    }

    fn product(&mut self, wanted: Wanted) -> Value {
        let other = Wanted { lanes: self.dice.range(2..=4), ..wanted };
        let (op, operands) = match self.dice.below(4) {
            _ if wanted.lanes == 1 => ("Dot", self.operand_pair(other, Self::dot_operand)),
            0 => {
                let ty = self.matrix(wanted.number, wanted.lanes, other.lanes);
                ("MatrixTimesVector", format!("{} {}", self.expression(&ty, 0), self.operand(other)))
            }
            1 => {
                let ty = self.matrix(wanted.number, other.lanes, wanted.lanes);
                ("VectorTimesMatrix", format!("{} {}", self.operand(other), self.expression(&ty, 0)))
            }
            _ => {
                let scalar = Wanted { lanes: 1, ..wanted };
                ("VectorTimesScalar", format!("{} {}", self.operand(wanted), self.operand(scalar)))
            }
        };
        let result = self.applied(op, wanted, operands);
        self.graded(result)
    }

    /// Zeros and ones only pick lanes of the other operand.
    fn dot_operand(&mut self, wanted: Wanted) -> Value {
        if self.dice.below(4) == 0 { self.floats_among(wanted, &[0.0, 0.0, 1.0]) } else { self.operand(wanted) }
    }

    fn float_conversion(&mut self, wanted: Wanted) -> Value {
        let number = self.any_number(Scalar::is_float);
        let source = self.operand(Wanted { number, ..wanted });
        match wanted.number {
            same if same != number => self.applied("FConvert", wanted, source),
            Number::F32 => self.applied("QuantizeToF16", wanted, source),
            _ => source,
        }
    }
}
