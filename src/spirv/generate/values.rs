//! Where operands come from, and where results go.

use super::expression::Leaves;
use super::types::{Home, Number, Shape, Ty};
use super::{Generator, ratios};
use shadewright_vocabulary::{Scalar, Stage};
use std::fmt::{self, Display};

/// It prints as its id.
#[derive(Clone)]
pub(super) struct Value {
    pub id: String,
    pub ty: Ty,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)
    }
}

pub(super) fn list(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

impl Generator {
    pub fn value(&mut self, ty: &Ty) -> Value {
        if self.leaves == Leaves::Constants {
            return match self.dice.chance(ratios::NULL_PART) {
                true => self.declared(ty, "ConstantNull", ""),
                false => self.plain_constant(ty),
            };
        }
        let earlier = self.dice.among(self.function.values.iter().filter(|value| value.ty == *ty)).cloned();
        match (earlier, self.dice.below(10)) {
            (Some(earlier), 0..2) => earlier,
            (_, 0..4) => self.constant(ty),
            (_, 4..9) if ty.size.is_some() => {
                let place = self.input_buffer(ty);
                self.load(&place)
            }
            _ if matches!(ty.shape, Shape::Scalar(Number::BOOL)) => self.condition(),
            _ if ty.count() == 0 => self.constant(ty),
            _ => {
                let parts: Vec<_> = ty.children().map(|child| self.cheap_value(child)).collect();
                self.op("CompositeConstruct", ty, list(&parts))
            }
        }
    }

    /// Aggregates have many parts, and a buffer for each would be most of the module.
    fn cheap_value(&mut self, ty: &Ty) -> Value {
        if self.dice.chance(ratios::COSTLY_PART) { self.value(ty) } else { self.plain_constant(ty) }
    }

    pub fn values(&mut self, ty: &Ty, count: usize) -> String {
        list(&(0..count).map(|_| self.value(ty)).collect::<Vec<_>>())
    }

    /// An integer below `end` that differs between invocations, and that no rounding can change.
    pub fn varying(&mut self, end: u32) -> Value {
        let shift = self.dice.below(3);
        let (lane, shift, end) = (self.function.lane.clone(), self.word(shift), self.word(end));
        let sum = self.op("IAdd", &end.ty, format_args!("{lane} {shift}"));
        self.op("UMod", &end.ty, format_args!("{sum} {end}"))
    }

    pub fn condition(&mut self) -> Value {
        let (number, one, ty) = (self.varying(3), self.word(1), self.scalar(Number::BOOL));
        let op = self.dice.pick(&["IEqual", "INotEqual"]);
        self.op(op, &ty, format_args!("{number} {one}"))
    }

    /// The same small number, as an integer of any type.
    pub fn retyped(&mut self, word: Value) -> Value {
        let number = self.any_number(Scalar::is_int);
        let ty = self.scalar(number);
        match (number.scalar, number.signed) {
            (Scalar::I32, false) => word,
            (Scalar::I32, true) => self.op("Bitcast", &ty, word),
            (_, true) => self.op("SConvert", &ty, word),
            (_, false) => self.op("UConvert", &ty, word),
        }
    }

    /// Literal indices into a composite, at least one, and the type that they lead to.
    pub fn any_path(&mut self, ty: &Ty) -> (Ty, String) {
        let (mut ty, mut indices) = (ty.clone(), Vec::new());
        while ty.count() > 0 && (indices.is_empty() || self.dice.chance(ratios::LONGER_PATH)) {
            indices.push(self.dice.below(ty.count()));
            ty = ty.child(indices[indices.len() - 1]);
        }
        (ty, list(&indices))
    }

    /// Shows a result, and keeps it for later statements.
    pub fn result(&mut self, value: Value) {
        self.observe(&value);
        self.function.values.push(value);
    }

    pub fn give(&mut self, op: &str, ty: &Ty, operands: impl Display) {
        let value = self.op(op, ty, operands);
        self.result(value);
    }

    fn as_number(&mut self, truth: &Value) -> Value {
        let [one, zero] = [1, 0].map(|bits| self.lanes_among(Number::U32, truth.ty.count().max(1), &[bits]));
        self.op("Select", &one.ty, format_args!("{truth} {one} {zero}"))
    }

    /// As [`Self::observe`], but with one buffer for all that can be in one.
    pub fn observe_all(&mut self, values: Vec<Value>) {
        let mut members = Vec::new();
        for value in values {
            let has_bools = value.ty.has_number(|number| number == Number::BOOL);
            if !self.is_compute() || has_bools && !value.ty.is_leaf() {
                self.observe(&value);
            } else if has_bools {
                members.push(self.as_number(&value));
            } else if value.ty.is_aggregate() {
                let twin = self.twin(&value.ty, Home::Buffer);
                members.push(self.converted(&value, &[], &twin));
            } else {
                members.push(value);
            }
        }
        if members.is_empty() {
            return;
        }
        let types: Vec<_> = members.iter().map(|member| member.ty.clone()).collect();
        let all = self.structure(&types, Home::Buffer);
        let place = self.output_buffer(&all);
        (0..).zip(&members).for_each(|(index, member)| self.store(&place.child(index), member));
    }

    /// Stores it where the host sees it: whole if that can be, and otherwise a few of its parts.
    pub fn observe(&mut self, value: &Value) {
        let has_bools = value.ty.has_number(|number| number == Number::BOOL);
        let is_compute = self.stage == Stage::Compute;
        if has_bools && value.ty.is_leaf() {
            let number = self.as_number(value);
            self.observe(&number);
        } else if is_compute && value.ty.size.is_some() {
            let place = self.output_buffer(&value.ty);
            self.store(&place, value);
        } else if is_compute && !has_bools && self.module.minor >= 4 {
            let twin = self.twin(&value.ty, Home::Buffer);
            let copy = self.op("CopyLogical", &twin, value);
            self.observe(&copy);
        } else if !is_compute && !has_bools && self.can_leave(&value.ty) {
            self.output(&value.ty).iter().for_each(|place| self.store(place, value));
        } else {
            for _ in 0..value.ty.count().min(2) {
                let (ty, path) = self.any_path(&value.ty);
                let part = self.op("CompositeExtract", &ty, format_args!("{value} {path}"));
                self.observe(&part);
            }
        }
    }
}
