//! Checks the SPIR-V front end on what other compilers write and our emitter never does: matrices, structs, pointer
//! parameters, most of GLSL.std.450 and more. docs/spirv-input.md describes such cases and their oracle.

mod case;
mod generator;
mod reduce;
#[cfg(test)]
mod tests;

pub use generator::generate;

pub(crate) use case::{WRONG_TRANSLATION, assemble_from, compare, run_assembler, starts_module, translate};
pub(crate) use reduce::{instruction_count, shrink, telling_opcodes};
