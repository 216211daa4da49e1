//! The disassembly of a whole program.

use super::Binary;
use super::encoding::{BUNDLE, Instruction, Mnemonic};
use std::fmt::Write;

/// A line for each instruction: its address, its word and its text. Scheduling words are left out, as is the padding
/// at the end.
pub fn disassemble(binary: &Binary) -> String {
    let addresses = (0..).step_by(8).map(|offset: u32| (offset, binary.entry.wrapping_add(offset)));
    let words = binary.code.iter().zip(addresses).filter(|(_, (offset, _))| offset % BUNDLE != 0);
    let mut words: Vec<_> = words.map(|(&word, (_, address))| (address, word)).collect();
    let is_padding = |&(address, word): &(u32, u64)| match Instruction::decode(address, word) {
        Some(inst) => {
            inst.mnemonic() == Mnemonic::Nop || inst.mnemonic() == Mnemonic::Bra && inst.target() == Some(address)
        }
        None => word == 0,
    };
    words.truncate(words.iter().rposition(|word| !is_padding(word)).map_or(0, |last| last + 1));

    let mut text = String::new();
    for (address, word) in words {
        let _ = match Instruction::decode(address, word) {
            Some(instruction) => writeln!(text, "{address:04x}  {word:016x}  {instruction}"),
            None => writeln!(text, "{address:04x}  {word:016x}  (unknown)"),
        };
    }
    text
}
