//! Operations that give truth values.

use super::leaves::SPECIAL_FLOATS;
use super::{Leaves, Rule, Wanted};
use crate::generate::mix::Menu;
use crate::generate::types::Number;
use crate::generate::values::Value;
use crate::generate::{Generator, ratios};
use shadewright_vocabulary::Scalar;

const ORDERS: [&str; 4] = ["LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"];

impl Generator {
    /// Where a module keeps NaNs, infinities and signed zeros, it compares them in many ways.
    pub fn special_comparisons(&mut self) {
        let wanted = Wanted { number: Number::BOOL, lanes: self.dice.range(1..=4), depth: 0 };
        let results = (0..self.dice.range(ratios::FORMULAS)).map(|_| self.special_comparison(wanted)).collect();
        self.observe_all(results);
    }

    pub(super) fn truth_operation(&mut self, wanted: Wanted) -> Value {
        let is_code = self.is_code();
        let rules = [
            (8, true, Self::comparison as Rule),
            (3, is_code, Self::float_comparison),
            (4, is_code && self.is_strict, Self::special_comparison),
            (3, true, Self::logic),
            (1, is_code && wanted.lanes == 1, Self::reduction),
        ];
        self.choose(Menu::Truths, &rules)(self, wanted)
    }

    pub(super) fn comparison(&mut self, wanted: Wanted) -> Value {
        let compared = Wanted { number: self.any_number(Scalar::is_int), ..wanted };
        let op = match self.dice.below(10) {
            0 => "IEqual".to_owned(),
            1 => "INotEqual".to_owned(),
            _ => format!("{}{}", self.dice.pick(&["S", "U"]), self.dice.pick(&ORDERS)),
        };
        let operands = self.operand_pair(compared, Self::integer_operand);
        self.applied(&op, wanted, operands)
    }

    fn any_float_comparison(&mut self) -> String {
        let relation = self.dice.maybe(67, &ORDERS).unwrap_or(self.dice.pick(&["Equal", "NotEqual"]));
        format!("F{}{relation}", self.dice.pick(&["Ord", "Unord"]))
    }

    fn float_comparison(&mut self, wanted: Wanted) -> Value {
        let compared = Wanted { number: self.any_number(Scalar::is_float), ..wanted };
        let mut operands = [(); 2].map(|()| self.certain_float(compared));
        if self.dice.chance(ratios::CLAMPED_COMPARAND) {
            let (low, high) = (self.floats_among(compared, &[-1.0, 0.0]), self.floats_among(compared, &[0.5, 2.0]));
            operands[0] = self.glsl_applied("FClamp", compared, format_args!("{} {low} {high}", operands[0]));
            operands[1] = self.floats_among(compared, &[-2.0, -1.0, 0.0, 0.5, 2.0, 3.0]);
            self.dice.shuffle(&mut operands);
        }
        let (op, [first, second]) = (self.any_float_comparison(), operands);
        self.applied(&op, wanted, format_args!("{first} {second}"))
    }

    fn special_comparison(&mut self, wanted: Wanted) -> Value {
        let compared = Wanted { number: Number::F32, ..wanted };
        let first = self.special_operand(compared);
        if let Some(test) = self.dice.maybe(ratios::CLASS_TEST, &["IsNan", "IsInf"]) {
            return self.applied(test, wanted, first);
        }
        let second =
            if self.dice.chance(ratios::SAME_OPERAND) { first.clone() } else { self.special_operand(compared) };
        let op = self.any_float_comparison();
        let result = self.applied(&op, wanted, format_args!("{first} {second}"));
        // A compiler that turns this into the opposite comparison must also turn ordered into unordered.
        if self.dice.chance(ratios::NEGATED_COMPARISON) { self.applied("LogicalNot", wanted, result) } else { result }
    }

    fn special_operand(&mut self, wanted: Wanted) -> Value {
        if self.leaves != Leaves::Anything || self.dice.below(5) == 0 {
            return self.floats_among(wanted, &SPECIAL_FLOATS);
        }
        let loaded = self.input_operand(wanted, true);
        let Some(op) = self.dice.maybe(ratios::COMPUTED_SPECIAL, &["FAdd", "FSub", "FMul"]) else { return loaded };
        let other = if self.dice.chance(50) { loaded.clone() } else { self.floats_among(wanted, &[0.0, -0.0, 1.0]) };
        let result = self.applied(op, wanted, format_args!("{loaded} {other}"));
        self.module.decorate(&result, "NoContraction");
        result
    }

    fn logic(&mut self, wanted: Wanted) -> Value {
        let op = self.dice.pick(&["LogicalNot", "LogicalAnd", "LogicalOr", "LogicalEqual", "LogicalNotEqual"]);
        let operands =
            if op == "LogicalNot" { self.operand(wanted).id } else { self.operand_pair(wanted, Self::operand) };
        self.applied(op, wanted, operands)
    }

    fn reduction(&mut self, wanted: Wanted) -> Value {
        let lanes = self.dice.range(2..=4);
        let (op, operand) = (self.dice.pick(&["Any", "All"]), self.operand(Wanted { lanes, ..wanted }));
        self.applied(op, wanted, operand)
    }
}
