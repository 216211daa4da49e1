//! Variables, and accesses to parts of them. No two invocations write the same part.

use super::types::{Home, Layout, Number, Ty};
use super::values::{Value, list};
use super::{Generator, ratios};
use crate::dice::Dice;
use crate::machine::{BufferInput, Words};
use shadewright_vocabulary::{Scalar, Stage};
use std::fmt::Display;

/// A variable, or the part of one that is an invocation's own. All of it has a value.
#[derive(Clone)]
pub(super) struct Place {
    pub base: String,
    pub class: &'static str,
    pub path: Vec<Step>,
    pub ty: Ty,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Fixed(u32),
    Lane,
    /// Any index below this.
    Below(u32),
}

impl Place {
    pub fn whole(base: String, class: &'static str, ty: &Ty) -> Self {
        Self { base, class, path: Vec::new(), ty: ty.clone() }
    }

    pub fn child(&self, index: u32) -> Self {
        let path = [&self.path[..], &[Step::Fixed(index)]].concat();
        Self { path, ty: self.ty.child(index), ..self.clone() }
    }

    pub fn is_in_buffer(&self) -> bool {
        matches!(self.class, "StorageBuffer" | "Uniform")
    }

    /// Inputs may be shared, so those are not written even where they could be.
    pub fn is_writable(&self) -> bool {
        match self.class {
            "StorageBuffer" => matches!(self.path[..], [_, Step::Lane, ..]),
            class => !matches!(class, "Uniform" | "PushConstant" | "Input"),
        }
    }
}

impl Generator {
    /// A block with `member` at its end, after another at times.
    pub fn block(&mut self, member: &Ty) -> (Ty, Step) {
        let before = self.dice.chance(ratios::MEMBER_BEFORE).then(|| self.scalar(Number::F32));
        let members: Vec<_> = before.into_iter().chain([member.clone()]).collect();
        let block = self.structure(&members, Home::Buffer);
        self.module.decorate(&block, "Block");
        (block, Step::Fixed(members.len() as u32 - 1))
    }

    pub fn contents(&mut self, block: &Ty, is_blank: bool) -> Words {
        match self.dice.chance(ratios::WILD_CONTENTS) {
            _ if is_blank => self.filled(block, |_, _| 0),
            true => self.filled(block, Dice::number),
            false => self.filled(block, Dice::moderate),
        }
    }

    pub fn filled(&mut self, block: &Ty, draw: fn(&mut Dice, Scalar) -> u64) -> Words {
        let mut bytes = vec![0; block.size.unwrap_or(0).next_multiple_of(16) as usize];
        block.scalars(0, false, &mut |offset, scalar| {
            let (bits, size) = (draw(&mut self.dice, scalar), scalar.bytes() as usize);
            bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        });
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    pub fn bind(&mut self, stem: &str, class: &str, block: &Ty, is_blank: bool) -> String {
        let words = self.contents(block, is_blank);
        self.bind_words(stem, class, block, words)
    }

    pub fn bind_words(&mut self, stem: &str, class: &str, block: impl Display, words: Words) -> String {
        let id = self.module.descriptor(stem, class, block);
        self.inputs.buffers.push(BufferInput {
            stage: self.stage,
            name: id[1..].to_owned(),
            element: 0,
            address: None,
            words,
        });
        id
    }

    /// A storage buffer with an element for each invocation.
    pub fn own_elements(&mut self, stem: &str, ty: &Ty, is_blank: bool) -> Place {
        self.own_elements_in_block(stem, ty, is_blank).0
    }

    /// With the type of its block, whose last member has the elements.
    pub fn own_elements_in_block(&mut self, stem: &str, ty: &Ty, is_blank: bool) -> (Place, Ty) {
        let is_runtime = self.dice.chance(ratios::RUNTIME_ARRAY);
        let array = self.array(ty, self.lanes, Home::Buffer, is_runtime);
        let (block, member) = self.block(&array);
        let base = self.bind(stem, "StorageBuffer", &block, is_blank);
        if let (true, Step::Fixed(member)) = (is_runtime && !is_blank && self.dice.chance(ratios::ARRAY_LENGTH), member)
        {
            let word = self.scalar(Number::U32);
            self.give("ArrayLength", &word, format_args!("{base} {member}"));
        }
        (Place { base, class: "StorageBuffer", path: vec![member, Step::Lane], ty: ty.clone() }, block)
    }

    pub fn output_buffer(&mut self, ty: &Ty) -> Place {
        self.own_elements("out", ty, true)
    }

    pub fn input_buffer(&mut self, ty: &Ty) -> Place {
        let size = ty.size.unwrap_or(0);
        if self.stage == Stage::Compute && size <= 128 && self.dice.chance(ratios::OWN_OPERAND) {
            return self.own_elements("in", ty, false);
        }
        let (block, member) = self.block(ty);
        let (base, class) = if size <= 96 && !self.module.has_push_constants && self.dice.chance(ratios::PUSH_CONSTANT)
        {
            (self.module.has_push_constants, self.inputs.push_constants) = (true, self.contents(&block, false));
            (self.module.global("push", "PushConstant", &block, None), "PushConstant")
        } else {
            let is_uniform =
                self.dice.chance(ratios::UNIFORM_BUFFER) && (self.layout != Layout::Std430 || ty.is_leaf());
            let class = if is_uniform { "Uniform" } else { "StorageBuffer" };
            let base = if is_uniform { self.bind("in", class, &block, false) } else { self.read_only_buffer(&block) };
            (base, class)
        };
        Place { base, class, path: vec![member], ty: ty.clone() }
    }

    /// A storage buffer.
    pub fn read_only_buffer(&mut self, block: &Ty) -> String {
        let base = self.bind("in", "StorageBuffer", block, false);
        match (self.dice.chance(ratios::NON_WRITABLE), self.dice.chance(ratios::ON_MEMBER)) {
            (true, true) => {
                (0..block.count() as usize).for_each(|at| self.module.decorate_member(block, at, "NonWritable"))
            }
            (true, false) => self.module.decorate(&base, "NonWritable"),
            (false, _) => {}
        }
        base
    }

    /// A value that only a run can tell, and which in a compute shader differs between invocations.
    pub fn own_operand(&mut self, ty: &Ty) -> Value {
        let place =
            if self.stage == Stage::Compute { self.own_elements("in", ty, false) } else { self.input_buffer(ty) };
        self.load(&place)
    }

    /// Each invocation has its own, since the initialiser of what they share must be null.
    pub fn workgroup_elements(&mut self, ty: &Ty) -> Place {
        let array = self.array(ty, self.lanes, Home::Local, false);
        let zeros = self.declared(&array, "ConstantNull", "");
        let base = self.module.global("shared", "Workgroup", &array, Some(&zeros));
        Place { base, class: "Workgroup", path: vec![Step::Lane], ty: ty.clone() }
    }

    /// One that a function can take a pointer to.
    pub fn own_variable(&mut self, ty: &Ty) -> Place {
        let initialiser = self.constant(ty);
        self.variable_with(&initialiser)
    }

    pub fn variable_with(&mut self, initialiser: &Value) -> Place {
        let ty = &initialiser.ty;
        if !self.dice.chance(ratios::LOCAL) {
            return self.global_variable(ty, Some(initialiser));
        }
        let base = self.local(initialiser);
        self.new_variable(base, "Function", ty)
    }

    /// It must be written before it is read.
    pub fn blank_variable(&mut self, ty: &Ty) -> Place {
        let base = self.blank_local(ty);
        self.new_variable(base, "Function", ty)
    }

    pub fn global_variable(&mut self, ty: &Ty, initialiser: Option<&Value>) -> Place {
        let base = self.module.global("private", "Private", ty, initialiser);
        self.new_variable(base, "Private", ty)
    }

    fn new_variable(&mut self, base: String, class: &'static str, ty: &Ty) -> Place {
        let place = Place::whole(base, class, ty);
        let has_only_floats = !ty.has_number(|number| number != Number::F32);
        if has_only_floats && !ty.is_struct() && self.dice.chance(self.mix.relaxed_precision) {
            self.module.decorate(&place.base, "RelaxedPrecision");
        }
        self.describe_variable(&place);
        place
    }

    /// The storage class of a storage buffer and its block's decoration. Before SPIR-V 1.4 there are two forms.
    pub fn storage_buffer_form(&mut self) -> (&'static str, &'static str) {
        let is_old = self.module.minor < 4 && self.dice.chance(ratios::BUFFER_BLOCK);
        if is_old { ("Uniform", "BufferBlock") } else { ("StorageBuffer", "Block") }
    }

    fn new_place(&mut self) -> Place {
        let is_compute = self.stage == Stage::Compute;
        let choice = self.dice.below(10);
        let ty = self.any_type(if choice < 4 { Home::Buffer } else { Home::Local });
        let place = match choice {
            0..4 => self.input_buffer(&ty),
            4 if is_compute && self.lanes <= 4 => self.workgroup_elements(&ty),
            _ => self.own_variable(&ty),
        };
        self.remember(place.clone());
        place
    }

    pub fn remember(&mut self, place: Place) {
        if place.class == "Function" { &mut self.function.places } else { &mut self.globals }.push(place);
    }

    fn any_place(&mut self) -> Place {
        let known = self.dice.among(self.function.places.iter().chain(&self.globals)).cloned();
        known.filter(|_| self.dice.chance(ratios::KNOWN_PLACE)).unwrap_or_else(|| self.new_place())
    }

    pub fn any_part(&mut self, place: &Place) -> Place {
        let mut part = place.clone();
        while part.ty.count() > 0 && self.dice.chance(ratios::DEEPER_ACCESS) {
            let index = self.dice.below(part.ty.count());
            part.path.push(self.any_step(&part.ty, index));
            part.ty = part.ty.child(index);
        }
        part
    }

    /// To that child of `ty`, or to any where all have one type.
    pub fn any_step(&mut self, ty: &Ty, index: u32) -> Step {
        let is_fixed = ty.is_struct() || self.dice.chance(ratios::CONSTANT_INDEX);
        if is_fixed { Step::Fixed(index) } else { Step::Below(ty.count()) }
    }

    fn index(&mut self, step: Step) -> String {
        match step {
            Step::Fixed(index) => {
                let number = self.dice.pick(&[Number::U32, Number::I32]);
                self.literal(number, index.into()).id
            }
            Step::Lane => self.function.lane.clone(),
            Step::Below(end) => {
                if let Some(counter) = self.counter_below(end).filter(|_| self.dice.chance(ratios::COUNTER_INDEX)) {
                    return counter.id;
                }
                let word = self.varying(end);
                self.retyped(word).id
            }
        }
    }

    pub fn pointer_to(&mut self, place: &Place) -> String {
        if place.path.is_empty() {
            return place.base.clone();
        }
        let indices: Vec<_> = place.path.iter().map(|&step| self.index(step)).collect();
        let (op, ty) =
            (self.dice.pick(&["AccessChain", "InBoundsAccessChain"]), self.module.pointer(place.class, &place.ty));
        let pointer = self.handle(op, &ty, format_args!("{} {}", place.base, list(&indices)));
        if self.dice.chance(ratios::COPIED_POINTER) { self.handle("CopyObject", ty, pointer) } else { pointer }
    }

    /// Loads a part. Slang leads to one by an access chain for each step.
    pub fn load_part_in_steps(&mut self, place: &Place) -> Value {
        let mut part = place.clone();
        while part.ty.count() > 0 && self.dice.chance(ratios::DEEPER_ACCESS) {
            let index = self.dice.below(part.ty.count());
            let (base, step) = (self.pointer_to(&part), self.any_step(&part.ty, index));
            part = Place { base, path: vec![step], ty: part.ty.child(index), ..part };
        }
        self.load(&part)
    }

    pub fn load(&mut self, place: &Place) -> Value {
        let pointer = self.pointer_to(place);
        self.op("Load", &place.ty, pointer)
    }

    pub fn store(&mut self, place: &Place, value: &Value) {
        let pointer = self.pointer_to(place);
        self.effect(format_args!("Store {pointer} {value}"));
    }

    /// Reads a part of a variable, or writes one and reads around it.
    pub fn access(&mut self) {
        let place = self.any_place();
        let part = self.any_part(&place);
        let is_read = !place.is_writable() || self.dice.chance(ratios::READ);
        if is_read && self.dice.chance(ratios::CHAIN_FOR_EACH_STEP) {
            let value = self.load_part_in_steps(&place);
            return self.result(value);
        }
        if !is_read && !part.ty.has_layout() && self.dice.chance(ratios::COPY_MEMORY) {
            let source = self.own_variable(&part.ty);
            let (target, operands) = (self.pointer_to(&part), self.dice.pick(&["", " Aligned 1", " Volatile"]));
            self.effect(format_args!("CopyMemory {target} {}{operands}", source.base));
        } else if !is_read {
            let value = self.value(&part.ty);
            self.store(&part, &value);
        }
        // The host sees a buffer or an output anyway.
        if is_read || !matches!(place.class, "StorageBuffer" | "Output") {
            let value = self.load(if is_read { &part } else { &place });
            self.result(value);
        }
    }
}
