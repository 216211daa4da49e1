//! The C ABI of the recompiler. The comments on public items become those of include/shadewright.h, whose preamble, in
//! cbindgen.toml, is the contract that every `unsafe` here rests on.

#![warn(clippy::undocumented_unsafe_blocks)]
// Every function has the one contract of that preamble.
#![allow(clippy::missing_safety_doc)]

mod assembly;
mod cache;
mod call;
mod emit;
mod environment;
mod module;
mod numbers;
mod pointers;
mod profile;
mod resource;
mod runtime;
mod shader;
mod texture;

pub use assembly::*;
pub use cache::*;
pub use call::*;
pub use emit::*;
pub use environment::*;
pub use module::*;
pub use numbers::*;
pub use profile::*;
pub use resource::*;
pub use runtime::*;
pub use shader::*;
pub use texture::*;

/// Rises only when a program that was built with an earlier header would no longer work.
pub const SW_ABI_VERSION: u32 = 1;

/// The SW_ABI_VERSION of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn sw_abi_version() -> u32 {
    SW_ABI_VERSION
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn sw_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
