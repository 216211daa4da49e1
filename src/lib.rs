//! A shader recompiler to Vulkan SPIR-V, and the suite that checks it.
//!
//! A [`front`] end, or the [text form](ir::text), gives an [`ir::Program`]. [`Shader::new`] prepares it once for a host,
//! and [`Shader::emit`] writes it for each pipeline state.
//!
//! ```
//! use shadewright::{Bindings, Emitter, Profile, RuntimeInfo, Shader, ir};
//!
//! let program = ir::text::parse(
//!     "stage vert
//!      @position = output position
//!      fn main() {
//!          store @position, f32x4(0.0, 0.0, -1.0, 1.0)
//!          return
//!      }",
//! )?;
//! let shader = Shader::new(program, &Profile::default())?;
//!
//! let mut runtime = RuntimeInfo::default();
//! runtime.rasterizes_points = true;
//! let module = shader.emit(&runtime, &mut Bindings::default(), &mut Emitter::default())?;
//! assert!(module.info.outputs_written.builtins.contains(&ir::BuiltIn::PointSize));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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

pub use error::Error;
pub use info::{AttributeUse, DescriptorInfo, Diagnostic, ShaderInfo};
pub use passes::{Observer, Optimisation, Rewrite, Rewrites};
pub use shader::{Emitter, Module, Shader, emit_pipeline};
pub use target::{Bindings, Profile, RuntimeInfo};
