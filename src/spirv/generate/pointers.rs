//! Pointers as values: device addresses and variable pointers.

use super::memory::{Place, Step};
use super::types::{Home, Number, Ty};
use super::{Generator, ratios};
use crate::inputs::address_name;
use crate::machine::{BufferInput, Words};
use shadewright_vocabulary::Scalar;

const PHYSICAL: &str = "PhysicalStorageBuffer";
/// Both words of an address matter, and no two buffers overlap.
const FIRST_ADDRESS: u64 = 0x7_0000_0000;
const ADDRESS_STEP: u64 = 0x10_0000;
const NODE_BYTES: u64 = 16;

impl Generator {
    /// Reads and writes an element of the invocation's own, in a buffer that only its address leads to.
    pub fn device_address(&mut self) {
        self.use_device_addresses();
        let depth = self.dice.below(2);
        let ty = self.nested_type(Home::Buffer, depth);
        let is_runtime = self.dice.chance(ratios::RUNTIME_ARRAY);
        let array = self.array(&ty, self.lanes, Home::Buffer, is_runtime);
        let (block, member) = self.block(&array);
        let address = self.next_address();
        let words = self.contents(&block, false);
        self.place_at(address, words);

        let pointer_type = self.module.pointer(PHYSICAL, &block);
        let mut base = self.pointer_with_address(&pointer_type, address);
        if self.dice.chance(ratios::ADDRESS_IN_VARIABLE) {
            let (variable, decoration) = (self.blank_local(&pointer_type), self.dice.pick(&["Aliased", "Restrict"]));
            self.module.decorate(&variable, format_args!("{decoration}Pointer"));
            self.effect(format_args!("Store {variable} {base}"));
            base = self.handle("Load", &pointer_type, variable);
        }
        let own = Place { base, class: PHYSICAL, path: vec![member, Step::Lane], ty };
        let (read, written) = (self.any_part(&own), self.any_part(&own));
        let aligned = |place: &Place| format!("Aligned {}", place.ty.widest_scalar_bytes());
        let (old, new) = (self.load_with(&read, &aligned(&read)), self.value(&written.ty));
        self.result(old);
        self.store_with(&written, &new, &aligned(&written));
    }

    /// Follows nodes that each hold a number and the address of the next, in a struct that so refers to itself.
    pub fn linked_list(&mut self) {
        self.use_device_addresses();
        let (word, pointer) = (self.scalar(Number::U32), self.module.fresh("link"));
        self.module.declarations += &format!("OpTypeForwardPointer {pointer} {PHYSICAL}\n");
        let (zero, one) = (self.word(0), self.word(1));
        let (links, path) = if self.dice.chance(ratios::ARRAY_OF_LINKS) {
            let array = self.module.declare_fresh("array", format_args!("TypeArray {pointer} {one}"));
            self.module.decorate(&array, "ArrayStride 8");
            (array, format!("{one} {zero}"))
        } else {
            (pointer.clone(), one.id)
        };
        let node = self.module.declare_fresh("struct", format_args!("TypeStruct {word} {links}"));
        self.module.declare(pointer.clone(), format_args!("TypePointer {PHYSICAL} {node}"));
        self.module.decorate(&node, "Block");
        self.module.decorate_member(&node, 0, "Offset 0");
        self.module.decorate_member(&node, 1, "Offset 8");
        let (first, nodes) = (self.next_address(), self.dice.range(1..=3));
        let mut words = Vec::new();
        for index in 0..nodes {
            let next = first + u64::from((index + 1) % nodes) * NODE_BYTES;
            words.extend([self.dice.bits() as u32, 0, next as u32, (next >> 32) as u32]);
        }
        self.place_at(first, Words(words));

        let mut here = self.pointer_with_address(&pointer, first);
        let link_type = self.module.pointer(PHYSICAL, &pointer);
        for _ in 0..self.dice.range(1..=3) {
            let link = self.handle("AccessChain", &link_type, format_args!("{here} {path}"));
            here = self.handle("Load", &pointer, format_args!("{link} Aligned 8"));
        }
        let held =
            self.load_with(&Place { base: here, class: PHYSICAL, path: vec![Step::Fixed(0)], ty: word }, "Aligned 4");
        self.result(held);
    }

    fn use_device_addresses(&mut self) {
        self.module.require(&["PhysicalStorageBufferAddresses"]);
        self.module.extend_before(5, "SPV_KHR_physical_storage_buffer");
        self.module.has_device_addresses = true;
    }

    fn next_address(&self) -> u64 {
        FIRST_ADDRESS + ADDRESS_STEP * self.inputs.buffers.len() as u64
    }

    fn place_at(&mut self, address: u64, words: Words) {
        let name = address_name(address);
        self.inputs.buffers.push(BufferInput { stage: self.stage, name, element: 0, address: Some(address), words });
    }

    /// Loads it as a pointer, as a pair of words or as a 64-bit integer.
    fn pointer_with_address(&mut self, pointer_type: &str, address: u64) -> String {
        const BIAS: u64 = 48;
        let (op, held) = match self.dice.below(3) {
            0 if !self.lacks(Scalar::I64) => ("ConvertUToPtr", self.scalar(Number::of(Scalar::I64)).to_string()),
            1 => ("Bitcast", self.vector(Number::U32, 2).to_string()),
            _ => ("CopyObject", pointer_type.to_owned()),
        };
        let block = self.module.declare_fresh("struct", format_args!("TypeStruct {held}"));
        self.module.decorate(&block, "Block");
        self.module.decorate_member(&block, 0, "Offset 0");
        let stored = if op == "ConvertUToPtr" { address - BIAS } else { address };
        let class = self.dice.pick(&["Uniform", "StorageBuffer"]);
        let variable = self.bind_words("link", class, &block, Words(vec![stored as u32, (stored >> 32) as u32, 0, 0]));
        let (member_type, zero) = (self.module.pointer(class, &held), self.word(0));
        let member = self.handle("AccessChain", member_type, format_args!("{variable} {zero}"));
        let mut value = self.handle("Load", &held, member);
        if op == "ConvertUToPtr" {
            let bias = self.literal(Number::of(Scalar::I64), BIAS);
            value = self.handle("IAdd", &held, format_args!("{value} {bias}"));
        }
        self.handle(op, pointer_type, value)
    }

    /// Reads and writes through a pointer that is chosen in a run, stepped along an array, or given to a function.
    pub fn variable_pointer(&mut self) {
        let (number, lanes) = (self.dice.pick(&[Number::U32, Number::F32]), self.dice.range(1..=4));
        let ty = self.vector(number, lanes);
        let pair = self.array(&ty, 2, Home::Buffer, false);
        let element = |mut place: Place, index| {
            place.path.push(Step::Fixed(index));
            Place { ty: ty.clone(), ..place }
        };
        let buffer = self.own_elements("pointed", &pair, false);
        let has_two_buffers = self.dice.chance(ratios::TWO_BUFFERS);
        let other = if has_two_buffers { self.own_elements("pointed", &pair, false) } else { buffer.clone() };
        self.module.require(&[if has_two_buffers { "VariablePointers" } else { "VariablePointersStorageBuffer" }]);
        let (first, second) = (self.pointer_to(&element(buffer, 0)), self.pointer_to(&element(other, 1)));
        let pointer_type = self.module.pointer("StorageBuffer", &ty);
        let chosen = match self.dice.below(4) {
            0 => self.stepped(&first, &pair),
            1 => self.merged(&pointer_type, [&first, &second]),
            _ => {
                let condition = self.condition();
                self.handle("Select", &pointer_type, format_args!("{condition} {first} {second}"))
            }
        };
        if has_two_buffers {
            // The invocations do not all choose the same descriptor.
            self.module.require(&["ShaderNonUniform"]);
            self.module.extend_before(5, "SPV_EXT_descriptor_indexing");
            self.module.decorate(&chosen, "NonUniform");
        }
        let (old, new) = (self.op("Load", &ty, &chosen), self.value(&ty));
        self.result(old);
        if self.dice.below(3) == 0 {
            let (function, void) = (self.storing_function(&pointer_type, &ty), self.module.void());
            self.handle("FunctionCall", void, format_args!("{function} {second} {new}"));
        } else {
            self.effect(format_args!("Store {chosen} {new}"));
        }
    }

    /// From the first element of `array` to any of them.
    fn stepped(&mut self, first: &str, array: &Ty) -> String {
        let ty = self.module.declare_fresh("stepping", format_args!("TypePointer StorageBuffer {}", array.child(0)));
        self.module.decorate(&ty, format_args!("ArrayStride {}", array.size.unwrap_or(0) / array.count()));
        let (start, step) = (self.handle("AccessChain", &ty, first), self.varying(array.count()));
        if self.dice.chance(ratios::STEPPED_TWICE) {
            let (one, back) = (self.word(1), self.literal(Number::I32, u32::MAX.into()));
            let second = self.handle("PtrAccessChain", &ty, format_args!("{start} {one}"));
            let step = self.op("IAdd", &back.ty, format_args!("{step} {back}"));
            return self.handle("PtrAccessChain", &ty, format_args!("{second} {step}"));
        }
        self.handle("PtrAccessChain", &ty, format_args!("{start} {step}"))
    }

    fn merged(&mut self, pointer_type: &str, [first, second]: [&str; 2]) -> String {
        let (before, mut arm) = (self.function.block.clone(), String::new());
        self.sometimes(|generator, merge| {
            arm = generator.function.block.clone();
            generator.effect(format_args!("Branch {merge}"));
        });
        self.handle("Phi", pointer_type, format_args!("{first} {before} {second} {arm}"))
    }

    /// It stores its second parameter through its first.
    fn storing_function(&mut self, pointer_type: &str, ty: &Ty) -> String {
        let outer = self.begin_function();
        let [id, pointer, value] = ["function", "parameter", "parameter"].map(|stem| self.module.fresh(stem));
        self.effect(format_args!("Store {pointer} {value}"));
        self.effect("Return");
        let void = self.module.void();
        let parameters = [[pointer, pointer_type.to_owned()], [value, ty.to_string()]];
        self.end_function(outer, &id, &void, "None", &parameters);
        id
    }
}
