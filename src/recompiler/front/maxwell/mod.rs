//! NVIDIA Maxwell (SM 5.x) machine code to IR. docs/maxwell.md says what is accepted and what becomes of it.
//!
//! An emulator implements [`Environment`]; [`Binary`] is one for files. `flow` decodes the program with the table in
//! `encoding` and finds its graph, and `translate` builds the IR.

mod attribute_set;
mod binary;
#[doc(hidden)]
pub mod encoding;
mod environment;
mod error;
mod flow;
mod handle;
mod header;
mod listing;
mod prepared;
mod translate;

use crate::Profile;
use crate::ir::Stage;
pub use binary::Binary;
pub use environment::{
    BankPlace, Dependencies, DrawParameters, Environment, Resource, Resources, StorageTable, TextureType, Translation,
};
pub use error::{Error, ErrorKind, Site};
pub use handle::{ComposedHandle, HandleWord, PoolSizes};
pub use header::Header;
pub use listing::disassemble;
pub use prepared::Prepared;
use translate::Unit;
#[doc(hidden)]
pub use translate::is_translated;

/// Translates one program for a host. The profile decides how warps and float modes are expressed.
pub fn translate(environment: &dyn Environment, profile: &Profile) -> Result<Translation, Error> {
    match environment.vertex_a() {
        Some(a) => translate_vertex_pair(a, environment, profile),
        None => translate::translate(&mut [Unit::new(environment)?], profile),
    }
}

/// Translates a vertex stage that the guest runs as two programs. B runs after A, with registers of its own. Both read
/// the stage's inputs, and the outputs of both leave it.
pub fn translate_vertex_pair(
    a: &dyn Environment,
    b: &dyn Environment,
    profile: &Profile,
) -> Result<Translation, Error> {
    if a.header().stage != Stage::Vertex || b.header().stage != Stage::Vertex {
        return Err(ErrorKind::Header("both programs of a pair must be vertex programs").into());
    }
    translate::translate(&mut [Unit::new(a)?, Unit::new(b)?], profile)
}
