//! Arrays that are too large to take apart, or whose length is not yet known.

use super::memory::{Place, Step};
use super::types::{Home, Number, Ty};
use super::values::{Value, list};
use super::{Generator, ratios};
use shadewright_vocabulary::Stage;
use std::ops::RangeInclusive;

const TABLE_LENGTHS: RangeInclusive<u32> = 5..=40;
/// More than the 64 vectors that a compiler may copy one by one.
const LARGE_LENGTHS: RangeInclusive<u32> = 65..=80;
/// Each invocation has a copy in the inputs.
const MOST_LANES_WITH_LARGE_ARRAYS: u32 = 8;
/// An array of a specialised length has at least so many elements for each invocation, whatever the inputs give.
const LEAST_LENGTH: u32 = 3;

impl Generator {
    fn any_element(&mut self, most_lanes: u32) -> Ty {
        let (number, lanes) =
            (self.dice.pick(&[Number::U32, Number::I32, Number::F32]), self.dice.range(1..=most_lanes));
        self.vector(number, lanes)
    }

    fn show_element(&mut self, array: &Place) {
        let mut element = array.clone();
        element.path.push(Step::Below(array.ty.count()));
        element.ty = array.ty.child(0);
        let value = self.load(&element);
        self.result(value);
    }

    /// Constants that are read at an index which only a run can tell.
    pub fn table(&mut self) {
        let (element, length) = (self.any_element(4), self.dice.range(TABLE_LENGTHS));
        let ty = self.array(&element, length, Home::Local, false);
        let contents = self.plain_constant(&ty);
        let table = if self.dice.chance(ratios::INITIALISED_TABLE) {
            self.variable_with(&contents)
        } else {
            let table = Place::whole(self.blank_local(&ty), "Function", &ty);
            self.store(&table, &contents);
            table
        };
        self.show_element(&table);
    }

    /// Copies or clears a large array as a whole.
    pub fn large_aggregate(&mut self) {
        if self.lanes > MOST_LANES_WITH_LARGE_ARRAYS {
            return self.table();
        }
        let (element, length) = (self.any_element(2), self.dice.range(LARGE_LENGTHS));
        let ty = self.array(&element, length, Home::Buffer, false);
        let source = self.own_elements("large", &ty, false);
        match self.dice.below(5) {
            0 => {
                let zeros = self.declared(&ty, "ConstantNull", "");
                self.store(&source, &zeros);
            }
            1 => {
                let target = self.output_buffer(&ty);
                let (target, source) = (self.pointer_to(&target), self.pointer_to(&source));
                self.effect(format_args!("CopyMemory {target} {source}"));
            }
            2 => {
                // What was loaded must not follow the store.
                let (whole, first) = (self.load(&source), self.any_part(&source));
                let other = self.declared(&first.ty, "ConstantNull", "");
                self.store(&first, &other);
                self.observe(&whole);
            }
            _ => self.through_variable(&source),
        }
    }

    /// Fills a variable from `source`, or with zeros, changes one element and shows another.
    fn through_variable(&mut self, source: &Place) {
        let ty = self.twin(&source.ty, Home::Local);
        let variable = Place::whole(self.blank_local(&ty), "Function", &ty);
        let whole = if self.module.minor >= 4 {
            let loaded = self.load(source);
            self.op("CopyLogical", &ty, loaded)
        } else {
            self.declared(&ty, "ConstantNull", "")
        };
        self.store(&variable, &whole);
        let element = Place { path: vec![Step::Below(ty.count())], ty: ty.child(0), ..variable.clone() };
        let value = self.own_operand(&element.ty);
        self.store(&element, &value);
        self.show_element(&variable);
    }

    /// Fills an array whose length is a specialisation constant, and shows an early element and the last.
    pub fn specialised_array(&mut self) {
        let word = self.scalar(Number::U32);
        let [default, given] = [[5, 7], [LEAST_LENGTH, 11]].map(|lengths| self.dice.pick(&lengths));
        let mut count = self.specialisation_constant(Number::U32, default.into(), given.into());
        if self.dice.chance(ratios::COMPUTED_LENGTH) {
            let operands = format!("IAdd {count} {}", self.word(6));
            count = self.declared(&word, "SpecConstantOp", &operands);
        }
        let is_shared = self.stage == Stage::Compute && self.dice.below(3) == 0;
        let (length, start) = if is_shared {
            let operands = format!("IMul {count} {}", self.word(self.lanes));
            let start = self.op("IMul", &word, format!("{} {count}", self.function.lane));
            (self.declared(&word, "SpecConstantOp", &operands), Some(start))
        } else {
            (count.clone(), None)
        };
        let ty = self.module.declare_fresh("array", format_args!("TypeArray {word} {length}"));
        let (class, array) = match is_shared {
            true => ("Workgroup", self.module.global("shared", "Workgroup", &ty, None)),
            false if self.dice.chance(ratios::LOCAL) => ("Function", self.blank_local(&ty)),
            false => ("Private", self.module.global("private", "Private", &ty, None)),
        };
        let pointer_type = self.module.pointer(class, &word);
        let element = |generator: &mut Self, index: &Value| {
            let index = match &start {
                Some(start) => generator.op("IAdd", &word, list(&[start, index])),
                None => index.clone(),
            };
            generator.handle("AccessChain", &pointer_type, format_args!("{array} {index}"))
        };
        let (factor, zero, one) = (self.own_operand(&word), self.word(0), self.word(1));
        self.count_up(&zero, &count, |generator, index| {
            let (pointer, value) = (element(generator, index), generator.op("IMul", &word, list(&[index, &factor])));
            generator.effect(format_args!("Store {pointer} {value}"));
        });
        for index in [self.varying(LEAST_LENGTH), self.op("ISub", &word, list(&[&count, &one]))] {
            let pointer = element(self, &index);
            self.give("Load", &word, pointer);
        }
    }
}
