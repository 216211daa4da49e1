//! Instruction words, from the front end's table.

use shadewright_recompiler::front::maxwell::encoding::{BUNDLE, Form, Instruction, Mnemonic, Name};

/// Every instruction waits as long as it can, and uses no dependency barrier.
const SCHEDULING_WORD: u64 = 0x7ef | 0x7ef << 21 | 0x7ef << 42;
const SLOTS: usize = BUNDLE as usize / 8 - 1;

/// An instruction that is being built.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    /// Its layout.
    pub form: &'static Form,
    /// The word so far.
    pub bits: u64,
}

impl Word {
    /// With every field at the value that says least.
    pub fn new(form: &'static Form) -> Self {
        Self { form, bits: form.fields().fold(form.opcode, |bits, field| bits | field.place(field.neutral())) }
    }

    /// Every layout that the mnemonic has.
    pub fn forms_of(mnemonic: Mnemonic) -> impl Iterator<Item = &'static Form> + Clone {
        Form::all().iter().filter(move |form| form.mnemonic == mnemonic)
    }

    /// Does nothing if the form lacks the field.
    pub fn set(&mut self, name: Name, value: u32) {
        if let Some(field) = self.form.field(name) {
            self.bits = self.bits & !field.mask() | field.place(value);
        }
    }

    /// The instruction that it is at an address.
    pub fn at(self, address: u32) -> Instruction {
        Instruction { address, word: self.bits, form: self.form }
    }
}

/// How far the instruction with this index lies from the first scheduling word, in bytes.
pub(super) fn offset_of(index: usize) -> u32 {
    8 * (index + index / SLOTS + 1) as u32
}

/// Puts a scheduling word before every three instructions, and fills the last bundle with `NOP`.
pub(super) fn schedule(instructions: &[u64]) -> Vec<u64> {
    let padding = Word::forms_of(Mnemonic::Nop).map(|form| Word::new(form).bits).cycle();
    let bundle =
        |chunk: &[u64]| [SCHEDULING_WORD].into_iter().chain(chunk.to_vec()).chain(padding.clone()).take(SLOTS + 1);
    instructions.chunks(SLOTS).flat_map(bundle).collect()
}
