//! SPIR-V modules as a language of cases. docs/modules.md describes such cases and how they are judged.

mod generator;
mod opcodes;
mod shrink;
#[cfg(test)]
mod tests;
mod text;
mod translation;

pub use generator::generate;

pub(crate) use opcodes::{entry_models, first_stage, instruction_count, stage_name, telling_opcodes};
pub(crate) use shrink::{SpirvShrinker, SpirvStanding};
pub(crate) use text::{module_text, parse_modules, starts_module};
pub(crate) use translation::{check_translation, translate, translation_options};
