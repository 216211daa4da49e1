//! Why a program could not be compiled.

use crate::ir::{Stage, VerifyError};
use crate::target::{Feature, SpirvVersion};

/// Why a program could not be prepared or emitted. It never means a fault of the recompiler.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Error {
    /// The input of [`Shader::from_spirv`](crate::Shader::from_spirv) could not be translated.
    #[error(transparent)]
    Spirv(#[from] crate::front::spirv::Error),
    /// The input of [`Prepared::new`](crate::front::maxwell::Prepared::new) could not be translated.
    #[error(transparent)]
    Maxwell(#[from] crate::front::maxwell::Error),
    /// The program fails [`verify`](crate::ir::verify).
    #[error("the program is not well-formed: {0}")]
    Malformed(#[from] VerifyError),
    /// Live code needs a capability that the host lacks, and that cannot be lowered.
    #[error("the shader needs the capability {capability:?}, but the profile lacks `{feature}`")]
    MissingCapability {
        /// What the module would have declared.
        capability: spirv::Capability,
        /// What the profile would need for it.
        feature: Feature,
    },
    /// The module needs something of the host that is no capability.
    #[error("the profile lacks `{feature}`, which is needed for {purpose}")]
    MissingFeature {
        /// What the profile would need.
        feature: Feature,
        /// What for, in words.
        purpose: &'static str,
    },
    /// Live code needs a capability that no extension brings to the profile's version of SPIR-V.
    #[error("the shader needs the capability {capability:?}, which SPIR-V has only from version {version}")]
    VersionTooOld {
        /// What the module would have declared.
        capability: spirv::Capability,
        /// The first version that has it.
        version: SpirvVersion,
    },
    /// What the host needs cannot be done while a specialisation constant has no value.
    #[error("the specialisation constant {constant} needs a value, since it is {purpose}")]
    Specialisation {
        /// Its name and its `SpecId`.
        constant: String,
        /// What it is used as, in words.
        purpose: &'static str,
    },
    /// An access can reach a clip distance that the host lacks.
    #[error("the shader uses {used} clip distances (capability ClipDistance), but the profile allows {limit}")]
    TooManyClipDistances {
        /// One more than the last that can be reached.
        used: u32,
        /// [`Profile::max_clip_distances`](crate::Profile::max_clip_distances).
        limit: u32,
    },
    /// Pipeline state is not valid, or does not suit the shader. Other state may still do.
    #[error("`{field}` cannot apply to the {stage} stage: {reason}")]
    State {
        /// The name of the field of [`RuntimeInfo`](crate::RuntimeInfo).
        field: &'static str,
        /// The stage that was being emitted.
        stage: Stage,
        /// What is wrong, in words.
        reason: String,
    },
    /// A descriptor needs a number, and its counter of [`Bindings`](crate::Bindings) has come to `u32::MAX`.
    #[error("no binding number is left in set {set}")]
    OutOfBindings {
        /// The set that the counter is for.
        set: u32,
    },
    /// The stages given to [`emit_pipeline`](crate::emit_pipeline) are out of order, or mix compute with others.
    #[error("the stages are no pipeline: {0}")]
    Pipeline(String),
    /// The program passes a limit of SPIR-V, or one that bounds the recompiler's time and memory.
    #[error("the shader has more than {limit} {what}")]
    TooLarge {
        /// The things that are counted, in words.
        what: &'static str,
        /// The most that there may be.
        limit: usize,
    },
}
