//! SPIR-V to IR. docs/spirv-input.md says what is accepted and what becomes of it.
//!
//! `module` reads the declarations in one pass. `call` then translates the entry point, and each function that it
//! reaches once for each tuple of pointers and images that it is given. Aggregates never reach the IR: a value is a
//! flat list of *leaves* (scalars and vectors), and a variable is a list of *parts* (IR variables). A matrix is
//! one value until its columns are needed, and a large aggregate stays in memory.

mod address;
mod arithmetic;
mod atomic;
mod bulk;
mod call;
mod capability;
mod composite;
mod constant;
mod control;
mod decoration;
mod descriptor;
mod error;
mod glsl;
mod id_map;
mod image;
mod interface;
mod layout;
mod limits;
mod matrix;
mod memory;
mod modes;
mod module;
mod parameter;
mod pointer;
mod reader;
mod register;
mod subgroup;
mod translator;
mod types;
mod variable;
mod variable_pointer;

use crate::ir::{self, Program, Stage};
use error::malformed;
pub use error::{Error, ErrorKind};
#[cfg(feature = "internals")]
#[doc(hidden)]
pub use module::stage_of;
use std::collections::BTreeMap;

/// What to take from a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Options {
    /// The name of the entry point. A module with several needs one.
    pub entry_point: Option<String>,
    /// Chooses among entry points of one name.
    pub stage: Option<Stage>,
    /// The bits of specialisation constants, by `SpecId`. The others stay specialisation constants.
    pub specialisation: BTreeMap<u32, u64>,
    /// The others get their defaults instead.
    pub freeze_defaults: bool,
}

/// The words of a module that is stored in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let decode = match chunks.first() {
        Some(&first) if u32::from_le_bytes(first) == spirv::MAGIC_NUMBER => u32::from_le_bytes,
        Some(&first) if u32::from_be_bytes(first) == spirv::MAGIC_NUMBER => u32::from_be_bytes,
        _ => return Err(malformed!("it does not start with the magic number").at(0)),
    };
    if !rest.is_empty() {
        return Err(malformed!("it ends within a word").at(chunks.len()));
    }
    Ok(chunks.iter().map(|&chunk| decode(chunk)).collect())
}

/// Translates one entry point into a verified program.
pub fn translate(words: &[u32], options: &Options) -> Result<Program, Error> {
    let range = reader::read_header(words)?;
    let mut translator = translator::Translator::new(words, options, range);
    translator.run()?;
    // What a variable pointer may lead to is known only once all the code has been read.
    if let Some(targets) = translator.targets.for_another_run() {
        translator = translator::Translator::new(words, options, range);
        translator.targets = targets;
        translator.run()?;
    }
    let program = translator.program;
    ir::verify(&program).map_err(ErrorKind::Program)?;
    Ok(program)
}
