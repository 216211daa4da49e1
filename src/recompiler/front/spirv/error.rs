//! Why a module could not be translated.

/// A cause, and where in the module it was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, Option<usize>)>);

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum ErrorKind {
    /// The input breaks a rule of SPIR-V or of Vulkan.
    #[error("malformed SPIR-V: {0}")]
    Malformed(String),
    /// The module declares a capability that is not translated.
    #[error("capability {0:?} is not supported")]
    Capability(spirv::Capability),
    /// The entry point is of a stage that the IR lacks, such as a mesh or ray stage.
    #[error("execution model {0:?} is not supported")]
    ExecutionModel(spirv::ExecutionModel),
    /// The module needs an instruction that is not translated.
    #[error("instruction Op{0:?} is not supported")]
    Instruction(spirv::Op),
    /// Any other feature that is not translated.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A specialisation constant, named here, is used where it cannot stay one.
    /// [`Options::specialisation`](super::Options::specialisation) can give it a value.
    #[error("the specialisation constant {constant} needs a value, since it is {purpose}")]
    Specialisation {
        /// Its name and its `SpecId`.
        constant: String,
        /// What it is used as, in words.
        purpose: &'static str,
    },
    /// [`Options::entry_point`](super::Options::entry_point) does not pick out one entry point.
    #[error("{0}")]
    EntryPoint(String),
    /// The module passes a limit that bounds time and memory. docs/spirv-input.md lists them.
    #[error("the module needs more than {limit} {what}")]
    TooLarge {
        /// The things that are counted, in words.
        what: &'static str,
        /// The most that there may be.
        limit: usize,
    },
    /// The module breaks a rule that only shows in the whole program, such as a use that its definition does not
    /// dominate.
    #[error("the module translates to a program that is not well-formed: {0}")]
    Program(crate::ir::VerifyError),
}

impl Error {
    /// The cause, without the place.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.0
    }

    /// The index of the first word of the instruction at fault, if one instruction is.
    pub fn offset(&self) -> Option<usize> {
        self.0.1
    }

    /// Gives the error a place, unless it has one.
    pub(super) fn at(mut self, offset: usize) -> Self {
        self.0.1.get_or_insert(offset);
        self
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new((kind, None)))
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(f)?;
        self.offset().map_or(Ok(()), |offset| write!(f, " (at word {offset})"))
    }
}

impl std::error::Error for Error {}

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! malformed {
    ($($message:tt)*) => {
        $crate::front::spirv::Error::from($crate::front::spirv::ErrorKind::Malformed(format!($($message)*)))
    };
}

macro_rules! unsupported {
    ($($feature:tt)*) => {
        $crate::front::spirv::Error::from($crate::front::spirv::ErrorKind::Unsupported(format!($($feature)*)))
    };
}

/// Returns a [`malformed!`] error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::front::spirv::error::malformed!($($message)*));
        }
    };
}

pub(super) use {ensure, malformed, unsupported};
