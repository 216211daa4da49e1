//! Front ends, each of which turns one kind of binary or text into a [`Program`](crate::ir::Program).

pub mod arb;
pub mod assembly;
mod cells;
pub mod maxwell;
pub mod spirv;
pub mod tgsi;
