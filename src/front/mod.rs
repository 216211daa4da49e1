//! Bytes to IR.

pub mod spirv;
