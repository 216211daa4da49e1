//! The names that Vulkan gives to stages, built-ins, scalar types, formats and descriptors.
//!
//! The recompiler and the SPIR-V evaluator both speak of these things, and must not depend on each other. Nothing here
//! says what a shader computes. Use them through the `shadewright` crate.

#![forbid(unsafe_code)]

mod builtin;
mod descriptor;
mod image;
#[cfg(feature = "arbitrary")]
pub mod likely;
mod named;
mod shape;
mod stage;
mod types;

pub use builtin::{BuiltIn, BuiltInLength, BuiltInRow};
pub use descriptor::{Binding, DescriptorKind};
pub use image::{Dim, Format, TexelKind};
pub use named::suggestion;
pub use shape::{Shape, Slot};
pub use stage::{DepthHint, InputTopology, Interlock, OutputTopology, Stage, Stages, TessPrimitive, TessSpacing};
pub use types::{Scalar, ScalarSet, Type};
