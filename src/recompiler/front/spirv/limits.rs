//! Bounds on what a module may ask for, so that any input takes time and memory in proportion to its size.

use super::error::{ErrorKind, Result};

/// A named upper bound.
#[derive(Clone, Copy)]
pub(super) struct Limit(usize, &'static str);

pub(super) const WORDS: Limit = Limit(1 << 22, "words");
/// SPIR-V's own limit.
pub(super) const ID_BOUND: Limit = Limit(0x3f_ffff, "ids");
pub(super) const TYPE_DEPTH: Limit = Limit(255, "levels of nested types");
pub(super) const VALUE_LEAVES: Limit = Limit(1 << 16, "scalars and vectors in one value");
pub(super) const VARIABLE_SCALARS: Limit = Limit(1 << 20, "scalars in one variable");
pub(super) const INTERFACE_SCALARS: Limit = Limit(1 << 10, "scalars in one input or output");
pub(super) const BUFFER_BYTES: Limit = Limit(u32::MAX as usize - 3, "bytes in one buffer");
/// Half of what a program can hold, which leaves room for the passes.
pub(super) const VARIABLES: Limit = Limit(1 << 15, "variables");

impl Limit {
    #[inline]
    pub fn check(self, count: u64) -> Result<()> {
        if count > self.0 as u64 { Err(ErrorKind::TooLarge { what: self.1, limit: self.0 }.into()) } else { Ok(()) }
    }
}

/// Counts words read, leaves copied and instructions made. Dissolving aggregates and copying callees can each make a
/// program exponentially larger than its module.
pub(super) struct Budget {
    limit: Limit,
    spent: u64,
}

impl Budget {
    pub fn new(words: usize) -> Self {
        Self { limit: Limit((32 * words + (1 << 20)).min(1 << 23), "steps of translation"), spent: 0 }
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.spent += steps as u64;
        self.limit.check(self.spent)
    }
}
