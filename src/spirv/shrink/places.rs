//! How a step learns where to act.

use std::ops::Range;

/// Counts the places where a step could simplify, and tells it which of them to take.
#[derive(Clone, Debug)]
pub struct Places {
    chosen: Range<usize>,
    visited: usize,
    taken: usize,
}

impl Places {
    pub fn choosing(chosen: Range<usize>) -> Self {
        Self { chosen, visited: 0, taken: 0 }
    }

    pub fn all() -> Self {
        Self::choosing(0..usize::MAX)
    }

    pub fn none() -> Self {
        Self::choosing(0..0)
    }

    pub fn visited(&self) -> usize {
        self.visited
    }

    pub fn taken(&self) -> usize {
        self.taken
    }

    pub fn takes_next(&mut self) -> bool {
        let is_chosen = self.chosen.contains(&self.visited);
        self.visited += 1;
        self.taken += usize::from(is_chosen);
        is_chosen
    }

    /// A place if the setting is not `simple` already.
    pub fn set<T: PartialEq>(&mut self, setting: &mut T, simple: T) {
        if *setting != simple && self.takes_next() {
            *setting = simple;
        }
    }

    pub fn reset<T: Default + PartialEq>(&mut self, setting: &mut T) {
        self.set(setting, T::default());
    }
}
