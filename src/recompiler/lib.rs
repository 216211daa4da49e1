//! The recompiler: front ends, the IR, its passes and the SPIR-V emitter.
//!
//! Use it through the `shadewright` crate, which documents it. What is hidden from these pages is public only for the
//! suite, and may change in any version.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod back;
pub mod cache;
mod error;
pub mod front;
mod info;
mod interner;
pub mod ir;
mod passes;
mod shader;
mod soft;
pub mod target;

pub use error::Error;
pub use info::{AttributeUse, DescriptorInfo, Diagnostic, DrawValues, ShaderInfo};
pub use passes::{Observer, Optimisation};
#[doc(hidden)]
pub use passes::{Rewrite, Rewrites};
pub use shader::{Emitter, FittedPipeline, Module, Shader, emit_pipeline, fit_pipeline};
pub use target::{Bindings, Profile, RuntimeInfo};
