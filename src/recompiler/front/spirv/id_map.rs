//! Tables by SPIR-V id.

use super::error::{Error, Result, ensure, malformed};
use rustc_hash::FxHashMap;
use std::num::NonZeroU32;

/// The ids that a module may use.
#[derive(Clone, Copy)]
pub(super) struct IdRange {
    pub bound: u32,
    /// The length of the module, which limits its ids whatever its bound claims.
    pub words: usize,
}

impl IdRange {
    /// A first capacity for things of which modules tend to have one in so many `words`.
    pub fn share(self, words: usize) -> usize {
        (self.words / words).clamp(12, 512)
    }
}

/// A table with a slot for each id. `clear` takes constant time, since a slot counts only if it is of this generation.
pub(super) struct IdMap<T> {
    range: IdRange,
    generation: NonZeroU32,
    /// Empty until the first id is defined.
    slots: Vec<Option<(NonZeroU32, T)>>,
    /// The slots of ids too high for `slots`, which only a module with wide gaps has.
    far_slots: FxHashMap<u32, Option<(NonZeroU32, T)>>,
}

impl<T: Copy> IdMap<T> {
    pub fn new(range: IdRange) -> Self {
        Self { range, generation: NonZeroU32::MIN, slots: Vec::new(), far_slots: FxHashMap::default() }
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<&T> {
        let slot = self.slots.get(id as usize).or_else(|| self.far_slot(id))?;
        slot.as_ref().filter(|(generation, _)| *generation == self.generation).map(|(_, item)| item)
    }

    #[cold]
    fn far_slot(&self, id: u32) -> Option<&Option<(NonZeroU32, T)>> {
        self.far_slots.get(&id)
    }

    pub fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        let slot = self.slots.get_mut(id as usize).or_else(|| self.far_slots.get_mut(&id))?;
        slot.as_mut().filter(|(generation, _)| *generation == self.generation).map(|(_, item)| item)
    }

    /// The entry of `id`, made now if it has none.
    #[inline]
    pub fn entry(&mut self, id: u32, make: impl FnOnce() -> T) -> Result<&mut T> {
        let generation = self.generation;
        let slot =
            if id != 0 && (id as usize) < self.slots.len() { &mut self.slots[id as usize] } else { self.new_slot(id)? };
        slot.take_if(|(earlier, _)| *earlier != generation);
        Ok(&mut slot.get_or_insert_with(|| (generation, make())).1)
    }

    #[cold]
    fn new_slot(&mut self, id: u32) -> Result<&mut Option<(NonZeroU32, T)>> {
        let IdRange { bound, words } = self.range;
        ensure!(id != 0 && id < bound, "id %{id} is outside the bound of {bound}");
        // To define an id takes at least two words.
        self.slots.resize((words / 2).min(bound as usize), None);
        Ok(self.slots.get_mut(id as usize).unwrap_or_else(|| self.far_slots.entry(id).or_default()))
    }

    #[inline]
    pub fn define(&mut self, id: u32, item: T) -> Result<()> {
        let mut is_new = false;
        self.entry(id, || {
            is_new = true;
            item
        })?;
        if is_new { Ok(()) } else { Err(defined_twice(id)) }
    }

    pub fn clear(&mut self) {
        self.generation = self.generation.saturating_add(1);
    }
}

#[cold]
pub(super) fn defined_twice(id: u32) -> Error {
    malformed!("id %{id} is defined twice")
}
