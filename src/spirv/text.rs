//! Assembly text, through SPIRV-Tools.

use spirv_tools::TargetEnv;
use spirv_tools::assembler::compiled::CompiledAssembler;
use spirv_tools::assembler::{Assembler, AssemblerOptions, DisassembleOptions};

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

/// The instructions, without the header.
pub fn disassemble(words: &[u32], spelling: Spelling) -> Result<String, String> {
    let use_friendly_names = spelling == Spelling::Names;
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
