//! NVIDIA Maxwell (SM 5.x) machine code to IR.

mod binary;
pub mod encoding;
mod environment;
mod error;
mod header;
mod listing;

use crate::Profile;
pub use binary::Binary;
pub use environment::{
    BankPlace, Dependencies, Environment, Resource, Resources, StorageTable, TextureType, Translation,
};
pub use error::{Error, ErrorKind, Site};
pub use header::Header;
pub use listing::disassemble;

/// Translates one program for a host.
pub fn translate(environment: &dyn Environment, _profile: &Profile) -> Result<Translation, Error> {
    environment.header().check()?;
    Err(ErrorKind::Unsupported("only decoding is implemented").into())
}
