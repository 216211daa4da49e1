//! SPIR-V to IR.

mod error;

use crate::ir::Program;
pub use error::{Error, ErrorKind};
use std::collections::BTreeMap;

/// What to take from a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The name of the entry point. A module with several needs one.
    pub entry_point: Option<String>,
    /// The bits of specialisation constants, by `SpecId`. The others keep their defaults.
    pub specialisation: BTreeMap<u32, u64>,
}

/// The words of a module that is stored in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let decode = match chunks.first() {
        Some(&first) if u32::from_le_bytes(first) == spirv::MAGIC_NUMBER => u32::from_le_bytes,
        Some(&first) if u32::from_be_bytes(first) == spirv::MAGIC_NUMBER => u32::from_be_bytes,
        _ => return Err(Error::from(ErrorKind::Malformed("it does not start with the magic number".into())).at(0)),
    };
    if !rest.is_empty() {
        return Err(Error::from(ErrorKind::Malformed("it ends within a word".into())).at(chunks.len()));
    }
    Ok(chunks.iter().map(|&chunk| decode(chunk)).collect())
}

/// Translates one entry point into a verified program.
pub fn translate(_words: &[u32], _options: &Options) -> Result<Program, Error> {
    todo!()
}
