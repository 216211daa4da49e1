//! Front ends, each of which turns one kind of binary into a [`Program`](crate::ir::Program).

pub mod maxwell;
pub mod spirv;
