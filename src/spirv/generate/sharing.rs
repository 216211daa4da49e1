//! Memory that others can see: aliases, coherent and volatile accesses, and barriers, under either memory model.

use super::memory::{Place, Step};
use super::types::{Home, Number};
use super::values::Value;
use super::{Generator, ratios};
use spirv::{MemorySemantics as Semantics, Scope};

impl Generator {
    /// One that reaches the whole workgroup, at the least.
    pub fn wide_scope(&mut self) -> Scope {
        if !self.module.has_vulkan_memory_model {
            return self.dice.pick(&[Scope::Device, Scope::Workgroup]);
        }
        let scope = self.dice.pick(&[Scope::Device, Scope::QueueFamily, Scope::QueueFamily, Scope::Workgroup]);
        if scope == Scope::Device {
            self.module.require(&["VulkanMemoryModelDeviceScope"]);
        }
        scope
    }

    pub fn load_with(&mut self, place: &Place, operands: &str) -> Value {
        let pointer = self.pointer_to(place);
        self.op("Load", &place.ty, format_args!("{pointer} {operands}"))
    }

    pub fn store_with(&mut self, place: &Place, value: &Value, operands: &str) {
        let pointer = self.pointer_to(place);
        self.effect(format_args!("Store {pointer} {value} {operands}"));
    }

    /// Loads through one name, before and after a store through another.
    pub fn aliases(&mut self) {
        let word = self.scalar(Number::U32);
        let (written, read) = if self.dice.chance(ratios::ONE_BINDING) {
            self.two_views()
        } else {
            (self.own_elements("alias", &word, false), self.own_elements("alias", &word, false))
        };
        for place in [&written, &read] {
            self.module.decorate(&place.base, "Aliased");
        }
        let (before, value) = (self.load(&read), self.value(&written.ty));
        self.store(&written, &value);
        let after = self.load(&read);
        self.result(before);
        self.result(after);
    }

    /// Two declarations of one binding, whose elements have the same place but another type.
    fn two_views(&mut self) -> (Place, Place) {
        let block_of = |generator: &mut Self, number| {
            let ty = generator.vector(number, 4);
            let array = generator.packed_array(&ty, generator.lanes);
            (generator.bare_block(&array), ty)
        };
        let (block, ty) = block_of(self, Number::U32);
        let (other_block, other_ty) = block_of(self, Number::I32);
        let base = self.bind("alias", "StorageBuffer", &block, false);
        let other = self.module.second_declaration("view", "StorageBuffer", &other_block);
        let place = |base, ty| Place { base, class: "StorageBuffer", path: vec![Step::Fixed(0), Step::Lane], ty };
        (place(base, ty), place(other, other_ty))
    }

    /// The memory operands of a load and of a store, for the Vulkan memory model. `noun` is `Pointer` or `Texel`.
    pub fn coherent_operands(&mut self, noun: &str) -> [String; 2] {
        let volatile = match (self.dice.chance(ratios::VOLATILE), noun) {
            (false, _) => "",
            (true, "Texel") => "|VolatileTexel",
            (true, _) => "|Volatile",
        };
        if self.dice.below(4) == 0 {
            return [(); 2].map(|()| format!("NonPrivate{noun}{volatile}"));
        }
        let scope = self.wide_scope();
        let scope = self.word(scope as u32);
        ["Visible", "Available"].map(|half| format!("Make{noun}{half}|NonPrivate{noun}{volatile} {scope}"))
    }

    pub fn coherence_decoration(&mut self) -> &'static str {
        if self.dice.chance(ratios::VOLATILE) { "Volatile" } else { "Coherent" }
    }

    /// Reads and writes an element of the invocation's own.
    pub fn coherent(&mut self) {
        let ty = self.nested_type(Home::Buffer, 0);
        let (place, block) = self.own_elements_in_block("coherent", &ty, false);
        let [of_load, of_store] = if self.module.has_vulkan_memory_model {
            self.coherent_operands("Pointer")
        } else {
            let decoration = self.coherence_decoration();
            match self.dice.chance(ratios::ON_MEMBER) {
                true => self.module.decorate_member(&block, block.count() as usize - 1, decoration),
                false => self.module.decorate(&place.base, decoration),
            }
            Default::default()
        };
        let (old, new) = (self.load_with(&place, &of_load), self.value(&ty));
        self.result(old);
        self.store_with(&place, &new, &of_store);
    }

    /// Each invocation reads what another has put in workgroup memory before a barrier.
    pub fn barrier(&mut self) {
        let (word, scope) = (self.scalar(Number::U32), self.word(Scope::Workgroup as u32));
        let array = self.array(&word, self.lanes, Home::Local, false);
        let base = self.module.global("shared", "Workgroup", &array, None);
        let at = |step| Place { base: base.clone(), class: "Workgroup", path: vec![step], ty: word.clone() };
        let [of_load, of_store] = ["Visible", "Available"].map(|half| match self.module.has_vulkan_memory_model {
            true => format!("MakePointer{half}|NonPrivatePointer {scope}"),
            false => String::new(),
        });
        let value = self.own_operand(&word);
        self.store_with(&at(Step::Lane), &value, &of_store);
        let semantics = self.word((Semantics::ACQUIRE_RELEASE | Semantics::WORKGROUP_MEMORY).bits());
        self.effect(format_args!("ControlBarrier {scope} {scope} {semantics}"));
        let other = self.load_with(&at(Step::Below(self.lanes)), &of_load);
        self.result(other);
    }
}
