//! Checks the Maxwell front end. docs/maxwell-checking.md describes the assembly text and the oracles.

mod assemble;
mod bindings;
mod bound_images;
mod case;
mod encode;
mod evaluator;
mod file;
mod file_checks;
mod generator;
mod handles;
mod header;
mod linking;
mod shrink;
mod syntax;

pub use assemble::{Program, assemble};
pub use case::Translated;
pub use encode::Word;
pub use generator::{Stream, generate};

pub(crate) use assemble::{assemble_from, starts_program};
pub(crate) use case::check_translation;
pub(super) use generator::{pipeline as pipeline_around, profile as host_profile, runtime as pipeline_state};
pub(crate) use shrink::{MaxwellShrinker, instructions, telling_mnemonics};
