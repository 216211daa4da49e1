//! `ARB_vertex_program` and `ARB_fragment_program` to IR. docs/arb.md says what is accepted and what becomes of it.
//!
//! `parse` makes the tree in `syntax`. TGSI grew out of these languages, so `lower` says the same in TGSI's tree, and that
//! front end does the rest.

mod lower;
mod parse;
mod state;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod syntax;

use super::assembly::{Error, Options, Translation};
use super::tgsi::translate_shader;
pub(super) use parse::is_arb;
pub use state::{Face, LightProperty, MaterialProperty, Matrix, MatrixForm, State};

/// Translates one program, of the stage that its first line names.
pub fn translate(text: &str, options: &Options) -> Result<Translation, Error> {
    let (shader, state) = lower::lower(&parse(text)?);
    let mut translation = translate_shader(&shader, options).map_err(|error| *error)?;
    translation.resources.state = state;
    Ok(translation)
}

#[doc(hidden)]
pub fn parse(text: &str) -> Result<syntax::Program, Error> {
    parse::program(text).map_err(|error| *error)
}
