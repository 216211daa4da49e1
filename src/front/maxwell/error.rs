//! Why guest code could not be translated.

use super::encoding::{Instruction, Mnemonic, Name};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    pub kind: ErrorKind,
    /// The instruction at fault, if one is.
    pub site: Option<Site>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    pub address: u32,
    pub word: u64,
    /// `None` if the opcode is unknown.
    pub mnemonic: Option<Mnemonic>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    #[error("not a Maxwell shader: {0}")]
    Container(&'static str),
    #[error("bad header: {0}")]
    Header(&'static str),
    #[error("control reaches {0:#x}, where there is no code")]
    NoCode(u32),
    #[error("unknown instruction")]
    Unknown,
    #[error("the field `{0}` holds a reserved value")]
    Reserved(Name),
    /// The hardware can do it, and this front end cannot.
    #[error("unsupported: {0}")]
    Unsupported(&'static str),
    /// The hardware would fault too.
    #[error("illegal: {0}")]
    Illegal(&'static str),
    #[error("attribute {0:#x} is not supported here")]
    Attribute(u32),
    #[error("system register {0:#x} is not supported here")]
    SystemRegister(u32),
    /// For patch data, [`Header::separate_patches`](super::Header::separate_patches) is the cure.
    #[error("two attributes would share location {0}")]
    SharedLocation(u32),
    #[error("the value of c[{bank:#x}][{offset:#x}] is needed, and not known")]
    UnknownConstant { bank: u32, offset: u32 },
    #[error("the {needed} of what the handle at c[{bank:#x}][{offset:#x}] names is needed, and not known")]
    UnknownTexture { bank: u32, offset: u32, needed: &'static str },
    #[error("the shader has more than {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
}

impl ErrorKind {
    pub(super) fn at(self, instruction: &Instruction) -> Error {
        let Instruction { address, word, form } = *instruction;
        Error { kind: self, site: Some(Site { address, word, mnemonic: Some(form.mnemonic) }) }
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
