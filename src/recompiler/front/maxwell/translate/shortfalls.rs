//! Instructions that are not done as the guest does them: inexact ones, and those that lenient mode skips.

use super::cells::Cell;
use super::operands::RZ;
use super::{Outcome, Translator};
use crate::Diagnostic;
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::{Instruction, Mnemonic, Name};
use crate::front::maxwell::flow::written_registers;

/// At most how many registers an instruction writes from `Dest` on, and from `Dest2` on.
fn result_counts(inst: &Instruction) -> [u32; 2] {
    use Mnemonic::*;
    let is_wide = inst.spelling(Name::Size) == "64" || inst.spelling(Name::Type).ends_with("64");
    match inst.mnemonic() {
        Texs | Tlds | Tld4s if inst.has(Name::Half) => [1, 1],
        Texs | Tlds if inst.get(Name::Mask) >= 4 => [2, 2],
        Texs | Tlds if inst.get(Name::Dest2) == RZ => [1, 0],
        Texs | Tlds => [2, 1],
        Suld if inst.has(Name::Mask) => [inst.get(Name::Mask).count_ones(), 0],
        Suld => [1 << inst.get(Name::Size).saturating_sub(4), 0],
        Atom | Atoms | Suatom => [1 + u32::from(is_wide), 0],
        _ => [4, 2],
    }
}

impl Translator<'_> {
    /// The current instruction gets the stand-in that docs/maxwell-stages.md lists for it.
    #[cold]
    pub fn note_inexact(&mut self) {
        let Instruction { address, word, .. } = self.inst;
        self.shortfalls.push(Diagnostic::InexactInstruction { address, word });
    }

    #[inline]
    pub fn instruction_or_zeros(&mut self) -> Outcome {
        self.instruction().or_else(|refusal| self.skip(refusal))
    }

    #[cold]
    fn skip(&mut self, refusal: ErrorKind) -> Outcome {
        // These are about the program as a whole, and the caller may have a cure.
        let is_about_program = matches!(refusal, ErrorKind::TooLarge { .. } | ErrorKind::SharedLocation(_));
        if is_about_program || !self.environment.is_lenient() {
            return Err(refusal);
        }
        let inst = self.inst;
        self.shortfalls.push(Diagnostic::SkippedInstruction { address: inst.address, word: inst.word });
        self.guarded_writes.clear();
        let [first, second] = result_counts(&inst);
        let is_within = |register: u32, name, count| register.wrapping_sub(inst.get_or(name, RZ)) < count;
        for register in written_registers(&inst) {
            if is_within(register, Name::Dest, first) || is_within(register, Name::Dest2, second) {
                self.set_register(register, Cell::ZERO);
            }
        }
        self.set_predicate_cell(Name::PredDest, Cell::FALSE);
        self.set_predicate_cell(Name::PredDest2, Cell::FALSE);
        if self.is(Name::SetCc) {
            self.set_flags([Cell::TRUE, Cell::FALSE, Cell::FALSE, Cell::FALSE]);
        }
        Ok(())
    }

    /// Each once, though a subroutine is translated at every call, and in the order of the code.
    #[cold]
    pub fn report_shortfalls(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        self.shortfalls.sort_by_key(|shortfall| match *shortfall {
            Diagnostic::InexactInstruction { address, word } => Some((address, word, false)),
            Diagnostic::SkippedInstruction { address, word } => Some((address, word, true)),
            _ => None,
        });
        self.shortfalls.dedup();
        diagnostics.append(&mut self.shortfalls);
    }
}
