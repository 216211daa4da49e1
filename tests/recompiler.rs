//! The recompiler, through its public interface.

mod assembly;
mod cache;
mod interpreter;
mod library;
mod maxwell;
mod passes;
mod spirv_input;
mod text;
mod text_languages;
mod verifier;
