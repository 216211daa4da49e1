//! Passes over the IR.

use crate::ir::Program;

/// Which passes run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optimisation {
    #[default]
    Full,
    /// Only guards, lowers and structurizes, so that vectors, local arrays and calls reach the module.
    AsWritten,
}

/// Sees the program after each pass that changed it. `()` ignores it.
pub trait Observer {
    fn after_pass(&mut self, pass: &'static str, program: &Program);
}

impl Observer for () {
    fn after_pass(&mut self, _: &'static str, _: &Program) {}
}
