//! The languages that a case can be written in.

pub mod ir;
pub mod maxwell;
pub mod spirv;
