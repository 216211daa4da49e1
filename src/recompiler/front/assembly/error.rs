//! Why a text could not be translated.

/// A place in a text. Both numbers count from 1, and a byte-order mark takes no column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// A line ends with LF, CRLF or CR.
    pub line: u32,
    /// In bytes, so a tab is one.
    pub column: u32,
}

/// A refusal to read or translate a text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
#[error("line {}, column {}: {kind}", at.line, at.column)]
pub struct Error {
    /// Where the fault is.
    pub at: Position,
    /// What it is.
    pub kind: ErrorKind,
}

/// The cause of an [`Error`]. The texts are for people, and may change. They quote only printable ASCII.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum ErrorKind {
    /// The text does not follow the grammar.
    #[error("{0}")]
    Syntax(String),
    /// It does, but breaks a rule of the language.
    #[error("{0}")]
    Illegal(String),
    /// The language has it, and this front end does not.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// The program passes one of the limits that bound a translation's time and memory.
    #[error("the shader has more than {limit} {what}")]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// The most that there may be.
        limit: usize,
    },
}

/// The box keeps results small, and so in registers.
pub(crate) type Outcome<T = ()> = Result<T, Box<Error>>;

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    #[cold]
    fn error(self, kind: ErrorKind) -> Box<Error> {
        Box::new(Error { at: self, kind })
    }

    #[cold]
    pub(crate) fn syntax(self, cause: impl Into<String>) -> Box<Error> {
        self.error(ErrorKind::Syntax(cause.into()))
    }

    #[cold]
    pub(crate) fn illegal(self, cause: impl Into<String>) -> Box<Error> {
        self.error(ErrorKind::Illegal(cause.into()))
    }

    #[cold]
    pub(crate) fn unsupported(self, cause: impl Into<String>) -> Box<Error> {
        self.error(ErrorKind::Unsupported(cause.into()))
    }

    /// Refuses a `count` that is over `limit`.
    #[inline]
    pub(crate) fn check_limit(self, count: usize, limit: usize, what: &'static str) -> Outcome {
        if count > limit { Err(self.error(ErrorKind::TooLarge { what, limit })) } else { Ok(()) }
    }
}
