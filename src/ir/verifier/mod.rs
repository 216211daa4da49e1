//! The verifier.

/// The first rule that a program breaks, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct VerifyError {
    pub message: String,
}

pub fn verify(_program: &super::Program) -> Result<(), VerifyError> {
    todo!()
}
