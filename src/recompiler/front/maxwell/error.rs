//! Why guest code could not be translated.

use super::BankPlace;
use super::encoding::Instruction;
use std::fmt;

/// A refusal to read or translate a program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Error {
    /// What is wrong.
    pub kind: ErrorKind,
    /// The instruction at fault, if one is.
    pub site: Option<Site>,
}

/// An instruction that an error is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct Site {
    /// In bytes, as [`Environment::code`](super::Environment::code) counts them.
    pub address: u32,
    /// Its bits.
    pub word: u64,
    /// As the disassembly spells it; `None` if the opcode is unknown.
    pub mnemonic: Option<&'static str>,
}

/// The cause of an [`Error`]. The texts are for people, and may change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum ErrorKind {
    /// A file is damaged, or holds something else.
    #[error("not a Maxwell shader: {0}")]
    Container(&'static str),
    /// The hardware would not run a program with this header.
    #[error("bad header: {0}")]
    Header(&'static str),
    /// The environment has no word at this address.
    #[error("control reaches {0:#x}, where there is no code")]
    NoCode(u32),
    /// No instruction has that opcode.
    #[error("unknown instruction")]
    Unknown,
    /// The field with this name holds a value that means nothing.
    #[error("the field `{0}` holds a reserved value")]
    Reserved(&'static str),
    /// The hardware can do it, and this front end cannot.
    #[error("unsupported: {0}")]
    Unsupported(&'static str),
    /// The hardware would fault too.
    #[error("illegal: {0}")]
    Illegal(&'static str),
    /// The address is not that of a word.
    #[error("attribute {0:#x} is not supported here")]
    Attribute(u32),
    /// No longer given: a system register that the host lacks reads as zero.
    #[error("system register {0:#x} is not supported here")]
    SystemRegister(u32),
    /// For patch data, [`Header::separate_patches`](super::Header::separate_patches) is the cure.
    #[error("two attributes would share location {0}")]
    SharedLocation(u32),
    /// [`Environment::constant`](super::Environment::constant) has no answer for this place.
    #[error("the value of {0} is needed, and not known")]
    UnknownConstant(BankPlace),
    /// The environment does not say what is behind a handle.
    #[error("the {needed} of what the handle at {handle} names is needed, and not known")]
    UnknownTexture {
        /// Where the handle is.
        handle: BankPlace,
        /// What the instruction does not say by itself.
        needed: &'static str,
    },
    /// A handle must index a pool, and the profile has no features for that.
    #[error("a handle that cannot be traced to a bank needs `dynamic_indexing` and `descriptor_indexing`")]
    UntracedHandle,
    /// The program passes one of the limits that bound a translation's time and memory.
    #[error("the shader has more than {limit} {what}")]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// The most that there may be.
        limit: usize,
    },
}

impl ErrorKind {
    pub(super) fn at(self, instruction: &Instruction) -> Error {
        let Instruction { address, word, form } = *instruction;
        Error { kind: self, site: Some(Site { address, word, mnemonic: Some(form.mnemonic.name()) }) }
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self { kind, site: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Site { address, word, mnemonic }) = self.site {
            write!(f, "at {address:#06x}, word {word:#018x}")?;
            mnemonic.map_or(Ok(()), |mnemonic| write!(f, " ({mnemonic})"))?;
            f.write_str(": ")?;
        }
        self.kind.fmt(f)
    }
}

impl std::error::Error for Error {}
