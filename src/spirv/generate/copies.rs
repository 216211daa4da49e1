//! Copies of structs and arrays, between types that differ only in their ids or their layouts.

use super::memory::{Place, Step};
use super::types::{Home, Ty};
use super::values::{Value, list};
use super::{Generator, ratios};

impl Generator {
    /// No part of it may reach a result.
    pub fn undefined(&mut self, ty: &Ty) -> Value {
        if self.dice.chance(ratios::LOCAL) { self.op("Undef", ty, "") } else { self.declared(ty, "Undef", "") }
    }

    /// A composite of these parts, made at once or by replacing each part of another in turn.
    pub fn joined(&mut self, ty: &Ty, parts: &[Value]) -> Value {
        if !self.dice.chance(ratios::JOINED_BY_INSERTS) {
            return self.op("CompositeConstruct", ty, list(parts));
        }
        let mut whole =
            if self.dice.below(4) == 0 { self.declared(ty, "ConstantNull", "") } else { self.undefined(ty) };
        let mut order: Vec<_> = parts.iter().enumerate().collect();
        if self.dice.below(3) == 0 {
            self.dice.shuffle(&mut order);
        }
        for (index, part) in order {
            whole = self.op("CompositeInsert", ty, format_args!("{part} {whole} {index}"));
        }
        whole
    }

    fn extract(&mut self, whole: &Value, path: &[u32]) -> Value {
        if path.is_empty() {
            return whole.clone();
        }
        let ty = path.iter().fold(whole.ty.clone(), |ty, &index| ty.child(index));
        self.op("CompositeExtract", &ty, format_args!("{whole} {}", list(path)))
    }

    /// The part of `whole` at `path`, as a value of a type that matches it logically.
    pub fn converted(&mut self, whole: &Value, path: &[u32], target: &Ty) -> Value {
        let source = path.iter().fold(whole.ty.clone(), |ty, &index| ty.child(index));
        if source == *target && !(source.count() > 0 && self.dice.chance(ratios::REBUILT_PART)) {
            return self.extract(whole, path);
        }
        if source != *target && self.module.minor >= 4 && self.dice.chance(ratios::COPY_LOGICAL) {
            let part = self.extract(whole, path);
            return self.op("CopyLogical", target, part);
        }
        // glslang takes one level out at a time, and an optimiser joins the paths.
        let (whole, path) =
            if self.dice.chance(50) { (self.extract(whole, path), &[][..]) } else { (whole.clone(), path) };
        let convert = |(index, child): (u32, &Ty)| self.converted(&whole, &[path, &[index]].concat(), child);
        let parts: Vec<_> = (0..).zip(target.children()).map(convert).collect();
        self.joined(target, &parts)
    }

    /// Copies a struct or an array into a variable, and reads the copy. At times one of the two changes in between.
    pub fn aggregate_copy(&mut self) {
        let (home, depth) = (self.dice.pick(&[Home::Buffer, Home::Local]), self.dice.pick(&[1, 1, 2, 2, 3]));
        let outer = self.nested_type(home, depth);
        let source = if home == Home::Buffer { self.input_buffer(&outer) } else { self.own_variable(&outer) };
        let mut part = source.clone();
        let mut path = Vec::new();
        while let Some(index) = self.dice.among((0..part.ty.count()).filter(|&at| part.ty.child(at).is_aggregate()))
            && self.dice.chance(ratios::LONGER_PATH)
        {
            part.ty = part.ty.child(index);
            path.push(index);
        }
        let is_twin = home == Home::Buffer || self.dice.chance(ratios::TWIN_TYPE);
        let ty = if is_twin { self.twin(&part.ty, Home::Local) } else { part.ty.clone() };
        let steps_in_memory = self.dice.index(path.len() + 1);
        let mut loaded = source.clone();
        for index in path.drain(..steps_in_memory) {
            loaded.path.push(self.any_step(&loaded.ty, index));
            loaded.ty = loaded.ty.child(index);
        }
        let whole = self.load(&loaded);
        let value = self.converted(&whole, &path, &ty);
        if self.dice.chance(ratios::SHOWN_COPY) {
            return self.result(value);
        }
        let copy = self.blank_variable(&ty);
        self.store(&copy, &value);
        if let Some(changed) = self.dice.maybe(ratios::CHANGED_COPY, &[&copy, &source]).filter(|it| it.is_writable()) {
            let part = self.any_part(changed);
            let value = self.value(&part.ty);
            self.store(&part, &value);
        }
        self.show_parts(&copy);
    }

    fn show_parts(&mut self, place: &Place) {
        let mut parts = Vec::new();
        for _ in 0..self.dice.range(1..=3) {
            let mut part = place.clone();
            if !self.dice.chance(ratios::SHOWN_COPY) {
                let index = self.dice.below(part.ty.count());
                part.path.push(if part.ty.is_struct() { Step::Fixed(index) } else { Step::Below(part.ty.count()) });
                part.ty = part.ty.child(index);
                parts.push(self.load_part_in_steps(&part));
                continue;
            }
            parts.push(self.load(&part));
        }
        self.observe_all(parts);
    }
}
