//! Gallium's TGSI text, as a virgl guest sends it, to IR. docs/tgsi.md says what is accepted and what becomes of it.
//!
//! `parse` makes the tree in `syntax`, and `translate` builds the IR from that.

mod limits;
#[allow(missing_docs)]
mod opcode;
mod parse;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod syntax;
mod translate;

use super::assembly::{Error, Options, Translation};
pub(super) use parse::is_tgsi;
pub(super) use translate::translate_shader;

/// Translates one shader, of the stage that its first word names.
pub fn translate(text: &str, options: &Options) -> Result<Translation, Error> {
    translate_shader(&parse(text)?, options).map_err(|error| *error)
}

#[doc(hidden)]
pub fn parse(text: &str) -> Result<syntax::Shader, Error> {
    parse::shader(text).map_err(|error| *error)
}
