//! Assembly text, through SPIRV-Tools.

use crate::module::Framed;
use rspirv::grammar::NONSEMANTIC_SHADER_DEBUGINFO_100_INSTRUCTION_TABLE as DEBUG_INSTRUCTIONS;
use spirv_tools::TargetEnv;
use spirv_tools::assembler::compiled::CompiledAssembler;
use spirv_tools::assembler::{Assembler, AssemblerOptions, DisassembleOptions};
use std::borrow::Cow;

/// Why some text is no assembly.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct AssemblyError {
    /// In bytes.
    pub offset: usize,
    pub message: String,
}

/// How ids get their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// In the order in which they first appear.
    Afresh,
    /// An id that is written as a number keeps it.
    AsWritten,
}

/// How ids are spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// By their `OpName` or their type, where they have one.
    Names,
    Numbers,
}

/// The header's word for a version of SPIR-V 1.
pub const fn version_word(minor: u8) -> u32 {
    u32::from_be_bytes([0, 1, minor, 0])
}

pub fn assemble(text: &str, minor: u8, numbering: Numbering) -> Result<Vec<u32>, AssemblyError> {
    if let Some(offset) = text.find('\0') {
        return Err(AssemblyError { offset, message: "unexpected character '\\0'".to_owned() });
    }
    let text = &with_debug_numbers(text);
    let options = AssemblerOptions { preserve_numeric_ids: numbering == Numbering::AsWritten };
    let binary = CompiledAssembler::with_env(TargetEnv::Universal_1_6).assemble(text, options).map_err(|error| {
        // Its own count of lines leaves out those within strings.
        let (offset, message) = error.diagnostic.map_or((0, error.inner.to_string()), |it| (it.index, it.message));
        AssemblyError { offset, message }
    })?;
    let mut words = binary.as_words().to_vec();
    words[1] = version_word(minor);
    Ok(words)
}

/// The assembler knows the names of debug instructions only in version 100 of their set, but takes numbers in any.
/// Each number is padded to its name's length, so that errors keep their places.
fn with_debug_numbers(text: &str) -> Cow<'_, str> {
    const SET: &str = "\"NonSemantic.Shader.DebugInfo.";
    const LATER: [(&str, u32); 2] = [("DebugTypeVectorIdEXT", 109), ("DebugTypeCooperativeMatrixKHR", 110)];
    if !text.contains(SET) {
        return Cow::Borrowed(text);
    }
    let (mut edited, mut later_sets) = (text.to_owned(), Vec::new());
    for window in tokens(text).windows(4) {
        match *window {
            [(_, set), (_, "="), (_, "OpExtInstImport"), (_, name)]
                if name.strip_prefix(SET).is_some_and(|version| version != "100\"") =>
            {
                later_sets.push(set);
            }
            [(_, "OpExtInst" | "OpExtInstWithForwardRefsKHR"), _, (_, set), (start, name)]
                if later_sets.contains(&set) =>
            {
                let mut known = DEBUG_INSTRUCTIONS.iter().map(|row| (row.opname, u32::from(row.opcode))).chain(LATER);
                if let Some((_, number)) = known.find(|&(known, _)| known == name) {
                    edited.replace_range(start..start + name.len(), &format!("{number:<0$}", name.len()));
                }
            }
            _ => {}
        }
    }
    Cow::Owned(edited)
}

/// The words and strings outside comments, each with its offset.
fn tokens(text: &str) -> Vec<(usize, &str)> {
    let (mut tokens, mut start) = (Vec::new(), None);
    let (mut in_string, mut in_comment, mut is_escaped) = (false, false, false);
    for (at, byte) in text.bytes().chain([b'\n']).enumerate() {
        if in_comment {
            in_comment = byte != b'\n';
        } else if !in_string && (byte == b';' || byte.is_ascii_whitespace()) {
            tokens.extend(start.take().map(|start| (start, &text[start..at])));
            in_comment = byte == b';';
        } else {
            start.get_or_insert(at);
            in_string ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
        }
    }
    tokens
}

/// The instructions, without the header.
pub fn disassemble(words: &[u32], spelling: Spelling) -> Result<String, String> {
    // A type's name holds those of its parts, so deep nesting would exhaust the memory.
    let use_friendly_names = spelling == Spelling::Names && Framed::new(words).and_then(Framed::within_limits).is_ok();
    let options = DisassembleOptions { comment: false, no_header: true, use_friendly_names, ..Default::default() };
    let text = CompiledAssembler::with_env(TargetEnv::Universal_1_6).disassemble(words, options);
    text.map(Option::unwrap_or_default).map_err(|error| error.to_string())
}

/// A `.spvasm` file, which states its version. If the module cannot be disassembled, it says why.
pub fn assembly_file(words: &[u32]) -> String {
    let minor = words.get(1).map_or(0, |version| version >> 8 & 0xff);
    match disassemble(words, Spelling::Names) {
        Ok(text) => format!("; Version: 1.{minor}\n{text}"),
        Err(error) => format!("; The module cannot be disassembled: {}\n", error.replace('\n', " ")),
    }
}
