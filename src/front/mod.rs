//! Bytes to IR.

pub mod maxwell;
pub mod spirv;
