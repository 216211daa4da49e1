//! The recompiler's own IR as a language of cases.

pub mod generator;
pub mod interpreter;
