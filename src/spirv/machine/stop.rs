//! Why a run ended early.

use super::Stage;
use shadewright_vocabulary::named_enum;
use std::fmt;

named_enum! {
    /// The kinds of undefined behaviour.
    pub enum Undefined {
        DataRace = "data-race",
        /// A barrier, derivative, interlock or subgroup operation that only part of its group reached.
        Divergence = "divergence",
        InactiveLane = "inactive-lane",
        /// A `broadcast` lane or a descriptor element that had to be uniform.
        NotUniform = "not-uniform",
        /// A branch, address or divisor that is undefined or poison.
        UndefinedValue = "undefined-value",
        /// An access outside an array, a buffer or an image.
        OutOfRange = "out-of-range",
        /// By zero, or of the least value by -1.
        Division = "division",
        /// Any other operand that an unchecked operation does not take.
        Operand = "operand",
        TooManyVertices = "too-many-vertices",
        Unreachable = "unreachable",
    }
}

/// From the IR interpreter, each of these leaves a case without a verdict. From the SPIR-V evaluator, on a case that
/// the interpreter ran to its end, each but [`Reason::Unsupported`] is a fault of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Reason {
    Undefined(Undefined),
    OutOfFuel,
    /// A branch or an address depends on an unspecified value, or a buffer gets part of a word that is undefined.
    Unspecified,
    /// Two modules agree, but the reference leaves all memory as it was.
    NothingWritten,
    /// The [`Inputs`](super::Inputs) lack a resource, or describe something impossible.
    BadInputs,
    /// The executor does not implement something that the shader uses.
    Unsupported,
    /// The shader or the pipeline is not valid.
    Malformed,
    /// A driver failed after other cases, but not on this one alone.
    NotRepeatable,
}

impl Reason {
    /// For signatures and counts.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Undefined(kind) => kind.name(),
            Self::OutOfFuel => "out-of-fuel",
            Self::Unspecified => "unspecified-value",
            Self::NothingWritten => "nothing-written",
            Self::BadInputs => "bad-inputs",
            Self::Unsupported => "unsupported",
            Self::Malformed => "malformed",
            Self::NotRepeatable => "not-repeatable",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stop {
    pub reason: Reason,
    /// The feeder fills this in.
    pub stage: Option<Stage>,
    /// What and where, for a reader. It may hold ids.
    pub detail: String,
}

impl Stop {
    #[cold]
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, stage: None, detail: detail.into() }
    }

    #[cold]
    pub fn undefined(kind: Undefined, detail: impl Into<String>) -> Self {
        Self::new(Reason::Undefined(kind), detail)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(stage) = self.stage {
            write!(f, "{stage}: ")?;
        }
        write!(f, "{}: {}", self.reason.name(), self.detail)
    }
}

impl std::error::Error for Stop {}
