//! Instructions that a lane passes over: unknown ones in lenient mode, the calls of an interlock, and a killed lane's
//! writes to memory.

use super::Machine;
use super::lane::{Lane, Status};
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::{BUNDLE, Instruction, Name};
use shadewright_spirv::machine::{Cell, Stop};

/// A killed lane is followed for this many instructions, which is fewer than the rounds that a translation gives it.
const HELPER_STEPS: u32 = 1000;

/// Whether a word is no instruction, or one about a state of the machine that no host has.
pub fn is_unknown(word: u64) -> bool {
    Instruction::decode(0, word).is_none_or(|inst| {
        inst.illegal_field().is_some() || matches!(inst.mnemonic(), B2r | R2b | Bpt | Getcrsptr | Getlmembase)
    })
}

impl Machine<'_> {
    /// A killed lane runs on as a helper. Whatever stops it ends it, since only its neighbours' results count.
    pub(super) fn step_or_end(&mut self, lane: &mut Lane<'_>) -> Result<(), Stop> {
        if !self.is_killed(lane) {
            return self.step(lane);
        }
        lane.steps_as_helper += 1;
        if lane.steps_as_helper > HELPER_STEPS || self.step(lane).is_err() {
            lane.status = Status::Ended;
        }
        Ok(())
    }

    pub(super) fn is_killed(&self, lane: &Lane<'_>) -> bool {
        self.output.lanes[lane.index as usize].discarded
    }

    /// Does what stands in for the lane's next instruction, if anything does.
    pub(super) fn skips(&self, lane: &mut Lane<'_>) -> bool {
        let binary = &self.program.binary;
        let Some(&word) = binary.code.get(lane.next.wrapping_sub(binary.entry) as usize / 8) else { return false };
        if binary.lenient && is_unknown(word) {
            zero_result(lane, word);
            return true;
        }
        let Ok(inst) = self.fetch(lane.next) else { return false };
        match inst.mnemonic() {
            Cal | Jcal => self.program.keys.modes.interlock.is_some() && self.is_interlock_call(&inst),
            Stg | St | Atom | Red | Sust | Sured | Suatom if self.is_killed(lane) => {
                if lane.predicate(&inst, Name::Guard) != Some(false) {
                    lane.forget_results(&inst);
                }
                true
            }
            _ => false,
        }
    }

    /// In a program that says that it has an interlock, its routines are those that start by calling one that votes.
    /// No two fragments here have one pixel, so they have nothing to wait for.
    fn is_interlock_call(&self, call: &Instruction) -> bool {
        let routine = |call: &Instruction| {
            let addresses = (call.target().unwrap_or(u32::MAX)..u32::MAX).step_by(8);
            let addresses = addresses.filter(|at| !at.wrapping_sub(self.program.binary.entry).is_multiple_of(BUNDLE));
            addresses.map_while(|address| self.fetch(address).ok()).take_while(|inst| inst.mnemonic() != Ret)
        };
        let first = routine(call).next().filter(|first| matches!(first.mnemonic(), Cal | Jcal));
        first.is_some_and(|election| routine(&election).any(|inst| inst.mnemonic() == Vote))
    }
}

/// Nearly every instruction has its result in the low byte and its guard from bit 16.
fn zero_result(lane: &mut Lane<'_>, word: u64) {
    let known = Instruction::decode(0, word);
    if known.is_some_and(|inst| !inst.has(Name::Dest)) {
        return;
    }
    let guard = known.map_or(word as u32 >> 16 & 15, |inst| inst.get_or(Name::Guard, 7));
    let holds = lane.predicates.get(guard as usize & 7).copied().unwrap_or(Some(true));
    match holds.map(|holds| holds != (guard > 7)) {
        Some(true) => lane.set_register(word as u32 & 0xff, Cell::word(0)),
        Some(false) => {}
        None => lane.set_register(word as u32 & 0xff, Cell::UNSPECIFIED),
    }
}
