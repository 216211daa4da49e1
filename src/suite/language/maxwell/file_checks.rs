//! What must hold of a program that is read from a file.

use super::Program;
use super::evaluator::{Documented, documented};
use super::syntax::{Labels, listed, parse_instruction};
use shadewright_recompiler::front::maxwell::encoding::{BUNDLE, Instruction, Kind, Mnemonic};
use shadewright_recompiler::front::maxwell::{Binary, Dependencies, disassemble};

/// Writes a stage's programs to a file and reads that. The error says what came back wrong.
pub(super) fn read_back(a: Option<&Program>, program: &Program) -> Result<Binary, String> {
    let parse = |bytes: &[u8]| match Binary::parse(bytes) {
        Ok(_) if !Binary::is_recognised(bytes) => Err("it is not recognised".to_owned()),
        result => result.map_err(|error| error.to_string()),
    };
    if program.raw_bytes().map(|raw| parse(&raw)).transpose()?.is_some_and(|raw| raw.code != program.binary.code) {
        return Err("raw code changes".to_owned());
    }
    let mut binary = parse(&program.dksh_after(a))?;
    complete(&mut binary, &program.binary)?;
    check_listing(&binary)?;
    match (&mut binary.vertex_a, a) {
        (Some(read), Some(a)) => complete(read, &a.binary)?,
        (None, None) => {}
        _ => return Err("program A comes or goes".to_owned()),
    }
    Ok(binary)
}

/// Checks what a file holds, and adds what it does not. Program A's code runs on into B's.
fn complete(read: &mut Binary, written: &Binary) -> Result<(), String> {
    read.header.first_patch_location = written.header.first_patch_location;
    read.header.pass_through_mask = written.header.pass_through_mask;
    read.header.previous_outputs = written.header.previous_outputs;
    read.header.previous_patch_words = written.header.previous_patch_words;
    read.lenient = written.lenient;
    (read.textures, read.images) = (written.textures.clone(), written.images.clone());
    read.draw_parameters = written.draw_parameters;
    super::handles::copy_answers(written, read);
    let parts = [
        ("header", read.header == written.header),
        ("entry point", read.entry == written.entry),
        ("code", read.code.starts_with(&written.code)),
        ("bank", read.constants == written.constants),
    ];
    parts.into_iter().find(|(_, is_same)| !is_same).map_or(Ok(()), |(part, _)| Err(format!("the {part} changes")))
}

/// A listing has every word up to the padding, and each instruction's text assembles to it.
fn check_listing(binary: &Binary) -> Result<(), String> {
    let words = (0..).step_by(8).zip(&binary.code).filter(|(offset, _)| offset % BUNDLE != 0);
    let mut words = words.map(|(offset, &word)| (binary.entry + offset, word));
    for line in disassemble(binary).lines() {
        let found = listed(line).filter(|&(address, word, _)| words.next() == Some((address, word)));
        let (address, word, text) = found.ok_or("the listing has a wrong address or word")?;
        let Some(inst) = Instruction::decode(address, word) else { continue };
        check_text(&inst, text)?;
        // A program that was written by a printer which drops a flag would never have that flag.
        let flags = inst.form.fields().filter(|field| matches!(field.kind, Kind::Flag(_)));
        let opposite = Instruction { word: flags.fold(word, |word, field| word ^ field.mask()), ..inst };
        if opposite.word != word {
            check_text(&opposite, &opposite.to_string())?;
        }
    }
    let is_padding = |(address, word)| match Instruction::decode(address, word) {
        Some(inst) => inst.mnemonic() == Mnemonic::Nop || inst.target() == Some(address),
        None => word == 0,
    };
    if words.all(is_padding) { Ok(()) } else { Err("the listing ends too soon".to_owned()) }
}

fn check_text(inst: &Instruction, text: &str) -> Result<(), String> {
    if inst.illegal_field().is_some() || documented(inst) == Documented::Nothing {
        return Ok(());
    }
    let meant = inst.form.fields().fold(inst.form.mask, |bits, field| bits | field.mask());
    match parse_instruction(text, inst.address, &Labels::default()) {
        Ok(word) if word == inst.word & meant => Ok(()),
        _ => Err(format!("the listing is wrong: `{text}` for {:#018x}", inst.word)),
    }
}

/// The program without all that a translation says it did not use, which must translate as before.
pub(super) fn only_dependencies(binary: &Binary, used: &Dependencies) -> Binary {
    let cut = |binary: &Binary, ranges: &[std::ops::Range<u32>]| {
        let mut binary = binary.clone();
        for (word, address) in binary.code.iter_mut().zip((binary.entry..).step_by(8)) {
            *word = if ranges.iter().any(|range| range.contains(&address)) { *word } else { u64::MAX };
        }
        for (word, offset) in binary.constants.iter_mut().zip((0..).step_by(4)) {
            *word = used.constants.iter().find(|(place, _)| place.offset == offset).map_or(1, |&(_, word)| word);
        }
        super::handles::keep_only_answers(&mut binary, used);
        binary.draw_parameters = used.draw_parameters.unwrap_or_default();
        binary
    };
    let vertex_a = binary.vertex_a.as_ref().map(|a| Box::new(cut(a, &used.vertex_a_code)));
    Binary { vertex_a, ..cut(binary, &used.code) }
}
