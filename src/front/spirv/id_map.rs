//! Tables by SPIR-V id.

use super::error::{Result, ensure};
use rustc_hash::FxHashMap;

/// The ids that a module may use.
#[derive(Clone, Copy)]
pub(super) struct IdRange {
    pub bound: u32,
    /// The length of the module. It cannot define more ids than this, whatever its bound claims.
    pub words: usize,
}

/// A sparse set: `clear` takes constant time, since a slot counts only if its entry names the same id.
pub(super) struct IdMap<T> {
    bound: u32,
    slots: Vec<u32>,
    /// The slots of ids too high for `slots`, which only a module with wide gaps has.
    far_slots: FxHashMap<u32, u32>,
    entries: Vec<(u32, T)>,
}

impl<T> IdMap<T> {
    pub fn new(range: IdRange) -> Self {
        let slots = vec![0; range.words.min(range.bound as usize)];
        Self { bound: range.bound, slots, far_slots: FxHashMap::default(), entries: Vec::new() }
    }

    fn position(&self, id: u32) -> Option<usize> {
        let slot = *self.slots.get(id as usize).or_else(|| self.far_slots.get(&id))? as usize;
        (self.entries.get(slot)?.0 == id).then_some(slot)
    }

    pub fn get(&self, id: u32) -> Option<&T> {
        self.position(id).map(|slot| &self.entries[slot].1)
    }

    pub fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        self.position(id).map(|slot| &mut self.entries[slot].1)
    }

    /// The entry of `id`, made now if it has none.
    pub fn entry(&mut self, id: u32, make: impl FnOnce() -> T) -> Result<&mut T> {
        match self.position(id) {
            Some(slot) => Ok(&mut self.entries[slot].1),
            None => self.define(id, make()),
        }
    }

    pub fn define(&mut self, id: u32, item: T) -> Result<&mut T> {
        ensure!(id != 0 && id < self.bound, "id %{id} is outside the bound of {}", self.bound);
        ensure!(self.position(id).is_none(), "id %{id} is defined twice");
        let slot = self.entries.len();
        *self.slots.get_mut(id as usize).unwrap_or_else(|| self.far_slots.entry(id).or_default()) = slot as u32;
        self.entries.push((id, item));
        Ok(&mut self.entries[slot].1)
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }
}
