//! Checks the Maxwell front end. docs/maxwell.md describes the assembly text and the oracles.

mod assemble;
mod encode;
mod header;
mod syntax;

pub use assemble::{Program, assemble};
pub use encode::{Word, schedule};
