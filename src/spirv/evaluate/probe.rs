//! What the comparison of two modules tells the run of one stage, and learns from it.

use super::code::Scope;
use super::lookups::Lookups;
use crate::machine::{Group, Order, Stop};
use rustc_hash::FxHashSet;
use std::cell::Cell;

/// The default changes nothing about a run.
#[derive(Default)]
pub(crate) struct Probe {
    pub lookups: Lookups,
    /// The steps of the longest group that ended.
    pub most_fuel: u64,
    /// The steps of all lanes, added up.
    pub work: u64,
    /// A run with more work than this is out of fuel.
    pub work_limit: Option<u64>,
    /// Where an estimate leaves a comparison or a jump open, the run goes on with the likely result.
    pub guesses: bool,
    /// A selection by poison gives poison, even between equal values.
    pub spreads_poison: bool,
    pub has_guessed: Cell<bool>,
    /// Whether the error of 16-bit floats and of `RelaxedPrecision` is allowed for.
    pub may_be_coarse: bool,
    pub was_coarse: Cell<bool>,
    /// Derivatives and implicit levels in part of a quad do not stop the run.
    pub allows_partial_quads: bool,
    pub had_partial_quad: Cell<bool>,
    /// A read of a texel that an image lacks gives some value, and does not stop the run.
    pub allows_reads_outside: bool,
    pub has_read_outside: Cell<bool>,
    /// By the first step of each block, the most steps that have been taken from there.
    pub reached: Option<Vec<u32>>,
    pub lost: Lost,
    /// With it, what depends on the order of invocations is left open.
    pub order: Option<Order>,
}

/// The lanes that do not run, because one of them cannot tell where to go or what to access.
#[derive(Clone, Default)]
pub(crate) struct Lost {
    /// Lanes are lost in sets of this scope, or one by one.
    pub scope: Option<Scope>,
    /// Each has the index of a group, and that of a set in it.
    pub sets: FxHashSet<(u32, usize)>,
    /// Why the first was lost.
    pub cause: Option<Stop>,
}

impl Probe {
    pub(super) fn note_reach(&mut self, start: u32, last: usize) {
        if let Some(reached) = &mut self.reached {
            reached[start as usize] = reached[start as usize].max(last as u32 - start + 1);
        }
    }

    fn set_of(&self, group: &Group<'_>, lane: usize) -> (u32, usize) {
        let size = match self.lost.scope {
            None => 1,
            Some(Scope::Quad) => 4,
            Some(Scope::Subgroup) => group.subgroup_size(),
            Some(Scope::Group) => group.lanes(),
        };
        (group.index(), lane / size as usize)
    }

    pub(super) fn is_lost(&self, group: &Group<'_>, lane: usize) -> bool {
        !self.lost.sets.is_empty() && self.lost.sets.contains(&self.set_of(group, lane))
    }

    pub(super) fn lose(&mut self, group: &Group<'_>, lane: usize, cause: Stop) {
        self.lost.sets.insert(self.set_of(group, lane));
        self.lost.cause.get_or_insert(cause);
    }
}
