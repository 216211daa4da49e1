//! Outputs start as (0, 0, 0, 1). Most programs store all of theirs on every path, and get no code for that.

use super::Translator;
use super::interface::Space;
use crate::front::maxwell::attribute_set::AttributeSet;
use crate::ir::{Block, BuiltIn, Function, Place, Stage, Type, Value};

/// These have a default wherever the header lists them. The IR and pipeline state give the distances and the point size
/// theirs.
const VECTORS: AttributeSet = AttributeSet::of(&[(0x70, 0x2c0), (0x2e8, 0x2ec), (0x300, 0x3a0)]);
/// The primitive's number, the layer and the viewport index need one only in a program that stores them somewhere.
const INDICES: AttributeSet = AttributeSet::of(&[(0x60, 0x6c)]);

/// What has been stored so far, of the outputs of a vertex.
#[derive(Default)]
pub struct Stores {
    pub anywhere: AttributeSet,
    /// By every invocation.
    surely: AttributeSet,
    /// A geometry shader's, in the last block that had any.
    recent: Option<(Block, AttributeSet)>,
    /// Those that may have been loaded or emitted before any store.
    missed: AttributeSet,
}

impl Translator<'_> {
    /// `is_direct` if the instruction names no other address.
    #[inline]
    pub fn note_store(&mut self, address: u32, count: u32, is_direct: bool) {
        let stores = &mut self.interface.stores;
        stores.anywhere.insert(address, count);
        if is_direct && self.is_uniform && self.guard.is_none() {
            stores.surely.insert(address, count);
        } else if self.stage == Stage::Geometry {
            stores.recent.take_if(|(block, _)| *block != self.block);
            stores.recent.get_or_insert((self.block, AttributeSet::default())).1.insert(address, count);
        }
    }

    /// A loop's body may be translated after the code that follows the loop, so there only its own stores count.
    fn stored_by_now(&self) -> AttributeSet {
        let stores = &self.interface.stores;
        let recent = stores.recent.filter(|(block, _)| *block == self.block).map(|(_, set)| set).unwrap_or_default();
        if self.may_repeat { recent } else { recent | stores.surely }
    }

    pub fn note_output_load(&mut self, address: u32, count: u32) {
        let mut loaded = AttributeSet::default();
        loaded.insert(address, count);
        self.interface.stores.missed = self.interface.stores.missed | (loaded & !self.stored_by_now());
    }

    pub fn note_emitted_vertex(&mut self) {
        self.interface.stores.missed = self.interface.stores.missed | !self.stored_by_now();
    }

    /// Once all code is translated.
    pub fn add_defaults(&mut self) {
        let (listed, stores) = (self.interface.listed_outputs, &self.interface.stores);
        let mut wanted = (listed & VECTORS) | (stores.anywhere & INDICES);
        if (listed | stores.anywhere).components(7) != 0 {
            wanted = wanted | AttributeSet::POSITION;
        }
        let open = if self.stage == Stage::Geometry { stores.missed } else { stores.missed | !stores.surely };
        if !(wanted & open).is_empty() {
            self.store_defaults(wanted & open);
        }
    }

    #[cold]
    fn store_defaults(&mut self, outputs: AttributeSet) {
        self.block = Function::ENTRY;
        let earlier = self.func.blocks[self.block].body.len();
        let element = (self.stage == Stage::TessControl).then(|| self.builtin(BuiltIn::InvocationId, 0));
        for (address, count) in outputs.accesses() {
            // A vector that the program never names gives way to patch data at its location.
            let Ok(Some(target)) = self.target(address, Space::OUTPUT) else { continue };
            let value = self.default_value(address, Space::OUTPUT, target.ty.with_lanes(count));
            let mut builder = self.unchecked();
            let place = Place { element, ..builder.fixed_place(target.var, target.offset) };
            builder.store(place, value);
        }
        if self.shares_outputs() && !(outputs & self.interface.stores.missed).is_empty() {
            self.patch_barrier();
        }
        self.func.blocks[Function::ENTRY].body.rotate_left(earlier);
    }

    /// Of an attribute that nothing has written: 1.0 in the last component of a vector, and zeros elsewhere.
    pub fn default_value(&mut self, address: u32, space: Space, ty: Type) -> Value {
        let is_vector = if space.is_patch { self.stage == Stage::TessEval } else { VECTORS.contains(address) };
        let bits = |lane: u32| if is_vector && address / 4 % 4 + lane == 3 { 1f32.to_bits().into() } else { 0 };
        match ty.lanes() {
            1 => self.func.constant(ty, bits(0)),
            _ => self.func.constant_of_lanes(ty, &[0, 1, 2, 3].map(bits)),
        }
    }
}
