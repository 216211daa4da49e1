//! BAR. The host has one barrier, for the whole workgroup or patch.

use super::Translator;
use super::cells::HoldsCells;
use crate::front::maxwell::encoding::Name;
use crate::ir::{MemoryClasses, Op, Scope, Stage};

impl Translator<'_> {
    /// Only B2R could read what `.RED` and `.SCAN` compute, so they just wait.
    pub fn bar(&mut self) {
        let (count, invocations) = (self.source(Name::B), self.header.modes.workgroup_size.iter().product::<u32>());
        let is_for_all = self.constant_of(count).is_some_and(|count| count == 0 || count >= invocations);
        let waits =
            self.inst.spelling(Name::Mode) != "ARV" && matches!(self.stage, Stage::Compute | Stage::TessControl);
        match self.stage {
            _ if !waits => self.membar(),
            Stage::Compute => self.barrier(Op::Barrier, Scope::Workgroup, Scope::Workgroup, MemoryClasses::all()),
            _ => self.patch_barrier(),
        }
        if !waits || !is_for_all {
            self.note_inexact();
        }
    }
}
