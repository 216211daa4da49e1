//! A shader recompiler to Vulkan SPIR-V, and the suite that checks it.

#![deny(unsafe_code)]

mod back;
mod error;
pub mod front;
mod info;
pub mod ir;
mod named;
mod passes;
mod shader;
#[cfg(feature = "suite")]
pub mod suite;
pub mod target;

pub use back::Emitter;
pub use error::Error;
pub use info::{AttributeUse, DescriptorInfo, Diagnostic, ShaderInfo};
pub use passes::{Observer, Optimisation};
pub use shader::{Module, Shader, emit_pipeline};
pub use target::{Bindings, Profile, RuntimeInfo};
