//! Anyone's SPIR-V: reading, validating, running, generating, mutating and shrinking modules.
//!
//! This is the oracle for the recompiler's output, so it does not depend on the recompiler. It is public only for the
//! suite, and may change in any version.

#![forbid(unsafe_code)]

pub mod dice;
pub mod equivalence;
pub mod evaluate;
pub mod extensions;
pub mod generate;
pub mod inputs;
pub mod machine;
pub mod module;
pub mod mutate;
pub mod names;
pub mod pipeline;
pub mod shrink;
pub mod text;
pub mod validate;
