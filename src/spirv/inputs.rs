//! Inputs that fit a module.

use crate::machine::Inputs;
use crate::module::Parsed;

/// Why some inputs cannot be those of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misfit(pub String);

/// A case's inputs as a run takes them.
pub fn complete(_modules: &[Parsed], given: &Inputs) -> Result<Inputs, Misfit> {
    Ok(given.clone())
}

/// Several complete sets, each with all that is given. There is at least one.
pub fn made_up(modules: &[Parsed], given: &Inputs) -> Result<Vec<Inputs>, Misfit> {
    Ok(vec![complete(modules, given)?])
}
