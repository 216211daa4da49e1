//! Parses a user's module, which must be valid.

use shadewright_spirv::module::{Framed, Malformed, Parsed};
use shadewright_spirv::validate::{Rejection, Rules, validate};

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the module is not valid: {0}")]
    Invalid(String),
    /// It has what this version does not know. Unlike the others, that is no fault of the module.
    #[error("{0}")]
    TooNew(String),
}

/// Valid for any Vulkan, with every relaxed layout.
pub fn parse_valid(words: &[u32]) -> Result<Parsed, Unreadable> {
    let framed = Framed::new(words)?.within_limits()?;
    let parsed = Parsed::new(framed);
    if let Err(Rejection::Invalid { message, .. }) = validate(framed, Rules::Lenient, parsed.is_ok()) {
        return Err(Unreadable::Invalid(message));
    }
    parsed.map_err(Unreadable::TooNew)
}
