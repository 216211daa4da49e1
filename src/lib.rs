//! A shader recompiler to Vulkan SPIR-V, and the suite that checks it.
//!
//! With `default-features = false` the crate is the recompiler alone. A shader goes through it in three steps:
//!
//! 1. **Translate.** A [`front`] end, the [text form](ir::text) or an [`ir::Builder`] gives an [`ir::Program`]: one
//!    stage, as typed SSA with any control flow. The [`ir`] module explains it.
//! 2. **Prepare**, once for each host. [`Shader::new`] verifies and optimises the program, lowers what the [`Profile`]
//!    lacks, and gives it SPIR-V's structure.
//! 3. **Emit**, once for each pipeline state and from any thread. [`Shader::emit`] applies a [`RuntimeInfo`], such as
//!    vertex formats or an alpha test, and gives a [`Module`]: the words, and a [`ShaderInfo`] of what they use.
//!    [`emit_pipeline`] does that for several stages, and links them.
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
//!
//! The words depend on the arguments alone, so [`Shader::relevant_state`] and the [`Bindings`] are a cache key for
//! them. Bad input gives an [`Error`], and nothing recurses on its depth, so a stack of 256 KiB is enough.
//!
//! A prepared shader can be kept in a [`cache`] on disk. Hosts in other languages have a C API, in `shadewright-capi`.
//!
//! The `suite` feature adds `harness`, with which another SPIR-V compiler is fuzzed from its own `cargo fuzz` target.
//! The `arbitrary` feature implements `Arbitrary` for [`Profile`], [`RuntimeInfo`] and [`Bindings`].
//!
//! What these pages show is stable. docs/library.md in the repository says what is not, and gives the limits.

#![forbid(unsafe_code)]

pub use shadewright_recompiler::{
    AttributeUse, Bindings, DescriptorInfo, Diagnostic, DrawValues, Emitter, Error, FittedPipeline, Module, Observer,
    Optimisation, Profile, RuntimeInfo, Shader, ShaderInfo, cache, emit_pipeline, fit_pipeline, front, ir, target,
};
#[doc(hidden)]
pub use shadewright_recompiler::{Rewrite, Rewrites};
#[cfg(feature = "suite")]
#[doc(inline)]
pub use shadewright_suite::harness;
// Public only for the program, the fuzz targets and the tests. It may change in any version.
#[cfg(feature = "suite")]
#[doc(hidden)]
pub use shadewright_suite as suite;
