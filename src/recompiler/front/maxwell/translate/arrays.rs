//! Local and shared memory, each an array. Outside it, a load gives zeros and nothing is stored.

use super::cells::{Cell, Cells, HoldsCells};
use super::{Outcome, Translator};
use crate::front::maxwell::encoding::Name;
use crate::ir::{Array, Op, Scalar, Stage, Value, Var, VariableKind};

/// For programs that use a memory whose size is given as 0, as some games' do.
const DEFAULT_LOCAL_BYTES: u32 = 128;
const DEFAULT_SHARED_BYTES: u32 = 4096;
/// Sizes are rounded up to the widest access, so that no aligned one lies across the end.
const ROW_BYTES: u32 = 16;

fn size_or(bytes: u32, default: u32) -> u32 {
    if bytes == 0 { default } else { bytes.next_multiple_of(ROW_BYTES) }
}

/// Where an access lies, as far as the translation can tell.
enum Reach {
    Inside,
    Outside,
    /// It is inside if its address is at most this.
    UpTo(u32),
}

impl Translator<'_> {
    fn reach(&self, address: Value, bytes: u32) -> Reach {
        let last = bytes - self.access_bytes();
        match self.known(address) {
            _ if self.greatest(address) <= last => Reach::Inside,
            Some(_) => Reach::Outside,
            None => Reach::UpTo(last),
        }
    }

    fn lengthen(&mut self, var: Var, bytes: u32) {
        if let VariableKind::Local(array) | VariableKind::Workgroup(array) = &mut self.variables[var].kind {
            array.length = array.length.max(bytes / array.scalar.bytes());
        }
    }

    /// No other invocation sees this memory, so an access that misses it can go elsewhere, and needs no branch.
    pub fn local_access(&mut self) -> Outcome {
        let kind = VariableKind::Local(Array::new(Scalar::I32, 0));
        let var = *self.memory.local.get_or_insert_with(|| self.variables.declare(kind));
        let (bytes, address) = (size_or(self.header.local_bytes, DEFAULT_LOCAL_BYTES), self.address());
        self.lengthen(var, bytes);
        let is_store = self.inst.has(Name::Data);
        if is_store {
            self.note_spill(var, address);
        }
        let cells = match self.reach(address, bytes) {
            Reach::Inside => self.access(var, address)?,
            Reach::Outside => self.missed_access(),
            Reach::UpTo(_) if is_store => {
                // A spare row takes the stores that miss.
                self.lengthen(var, bytes + ROW_BYTES);
                let address = self.int_with(Op::UMin, address, bytes);
                self.access(var, address)?
            }
            Reach::UpTo(last) => {
                let (is_inside, clamped) =
                    (self.int_with(Op::ULe, address, last), self.int_with(Op::UMin, address, last));
                let loaded = self.access(var, clamped)?;
                loaded.into_iter().map(|cell| self.choice(is_inside, cell, Cell::ZERO)).collect()
            }
        };
        self.set_cells(&cells);
        Ok(())
    }

    pub fn shared_access(&mut self) -> Outcome {
        let cells = if self.stage == Stage::Compute { self.workgroup_access()? } else { self.missed_access() };
        self.set_cells(&cells);
        Ok(())
    }

    fn workgroup_access(&mut self) -> Outcome<Cells> {
        let is_paired = self.survey.has_wide_shared_atomics;
        // A store to one word of a pair reads the other.
        let array = Array { zeroed: is_paired, ..Array::new(if is_paired { Scalar::I64 } else { Scalar::I32 }, 0) };
        let var = *self.memory.shared.get_or_insert_with(|| self.variables.declare(VariableKind::Workgroup(array)));
        let (bytes, address) = (size_or(self.header.shared_bytes, DEFAULT_SHARED_BYTES), self.address());
        self.lengthen(var, bytes);
        if self.inst.has(Name::Data) {
            self.note_spill(var, address);
        }
        let access = |this: &mut Self| match is_paired && !this.is_atomic() {
            true => Ok(this.access_in_pairs(var, address)),
            false => this.access(var, address),
        };
        match self.reach(address, bytes) {
            Reach::Inside => access(self),
            Reach::Outside => Ok(self.missed_access()),
            Reach::UpTo(last) => {
                let is_inside = self.int_with(Op::ULe, address, last);
                self.only_if(is_inside, access)
            }
        }
    }
}
