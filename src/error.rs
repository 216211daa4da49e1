//! Why a program could not be compiled.

use crate::ir::{Stage, VerifyError};
use crate::target::{Feature, SpirvVersion};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Spirv(#[from] crate::front::spirv::Error),
    #[error("the program is not well-formed: {0}")]
    Malformed(#[from] VerifyError),
    #[error("the shader needs the capability {capability:?}, but the profile lacks `{feature}`")]
    MissingCapability { capability: spirv::Capability, feature: Feature },
    #[error("the profile lacks `{feature}`, which is needed for {purpose}")]
    MissingFeature { feature: Feature, purpose: &'static str },
    #[error("the shader needs the capability {capability:?}, which SPIR-V has only from version {version}")]
    VersionTooOld { capability: spirv::Capability, version: SpirvVersion },
    #[error("the shader uses {used} clip distances (capability ClipDistance), but the profile allows {limit}")]
    TooManyClipDistances { used: u32, limit: u32 },
    #[error("`{field}` cannot apply to the {stage} stage: {reason}")]
    State { field: &'static str, stage: Stage, reason: String },
    #[error("the stages are no pipeline: {0}")]
    Pipeline(String),
    #[error("the shader has more than {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
}
