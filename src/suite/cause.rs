//! What is known of why a case fails. A signature is printed from it, and never read back.

use crate::oracle::ComplaintKind;
use shadewright_vocabulary::named_enum;
use std::collections::BTreeSet;
use std::fmt;

named_enum! {
    /// How a case fails. docs/fuzzing.md and docs/subjects.md describe each.
    pub enum Kind {
        Panic = "panic",
        Verifier = "verifier",
        WrongRefusal = "wrong-refusal",
        InvalidModule = "invalid-module",
        MissingCapability = "missing-capability",
        SurplusCapability = "surplus-capability",
        BeyondProfile = "beyond-profile",
        Interface = "interface",
        WrongInfo = "wrong-info",
        ChangedMeaning = "changed-meaning",
        Unjudged = "unjudged",
        WrongResult = "wrong-result",
        Unsupported = "unsupported",
        FrontEnd = "front-end",
        Translation = "translation",
        Text = "text",
        Cache = "cache",
        BadCase = "bad-case",
        Rejected = "rejected",
        Crash = "crash",
        Hang = "hang",
        OutOfMemory = "out-of-memory",
        DeviceError = "device-error",
        Slower = "slower",
        Larger = "larger",
    }
}

impl Kind {
    /// Whether it shows in the words of a module, or in the lack of any, so that nothing has to run.
    pub fn shows_in_words(self) -> bool {
        use Kind::*;
        matches!(self, Verifier | WrongRefusal | InvalidModule | Interface | WrongInfo | Unjudged)
            || matches!(self, MissingCapability | SurplusCapability | BeyondProfile | ChangedMeaning)
    }

    /// Whether it is about what a subject spends, beside its baseline.
    pub fn is_cost(self) -> bool {
        matches!(self, Self::Slower | Self::Larger)
    }

    /// Whether the compiler gave no module at all.
    pub fn is_abrupt(self) -> bool {
        matches!(self, Self::Panic | Self::Rejected | Self::Crash | Self::Hang | Self::OutOfMemory)
    }
}

impl From<ComplaintKind> for Kind {
    fn from(kind: ComplaintKind) -> Self {
        match kind {
            ComplaintKind::InvalidModule => Self::InvalidModule,
            ComplaintKind::MissingCapability => Self::MissingCapability,
            ComplaintKind::SurplusCapability => Self::SurplusCapability,
            ComplaintKind::BeyondProfile => Self::BeyondProfile,
            ComplaintKind::Interface => Self::Interface,
            ComplaintKind::WrongInfo => Self::WrongInfo,
            ComplaintKind::ChangedMeaning => Self::ChangedMeaning,
            ComplaintKind::Unjudged => Self::Unjudged,
        }
    }
}

/// What was at work when a case failed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    /// This recompiler, with the case's own settings.
    Recompiler,
    /// This recompiler without its optimiser, in the first half of a round trip.
    AsWritten,
    /// This recompiler, on its own output.
    RoundTrip,
    /// The tool that `--subject` names.
    Tool,
    /// The device of this name.
    Device(String),
    /// The tool, whose modules go wrong on a device that gets the originals right.
    ToolOnDevice(String),
}

impl Blame {
    /// Whether it is a tool or a device, and not the recompiler in this process.
    pub fn is_subject(&self) -> bool {
        matches!(self, Self::Tool | Self::Device(_) | Self::ToolOnDevice(_))
    }

    pub fn has_tool(&self) -> bool {
        matches!(self, Self::Tool | Self::ToolOnDevice(_))
    }

    pub fn is_device(&self) -> bool {
        matches!(self, Self::Device(_))
    }

    pub fn device(&self) -> Option<&str> {
        match self {
            Self::Device(name) | Self::ToolOnDevice(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recompiler => f.write_str("recompiler"),
            Self::AsWritten => f.write_str("as written"),
            Self::RoundTrip => f.write_str("round trip"),
            Self::Tool => f.write_str("subject"),
            Self::Device(name) => write!(f, "on {name}"),
            Self::ToolOnDevice(name) => write!(f, "subject, on {name}"),
        }
    }
}

/// It prints as its signature. A check knows the first four fields, and [`triage`](crate::triage) finds the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    pub kind: Kind,
    pub blame: Blame,
    /// The rule that is broken, the signal, or the place. It is free of ids and values.
    pub symptom: String,
    /// The innermost frames of a crash that has no message of its own.
    pub stack: Vec<String>,
    /// The first pass after which the case fails.
    pub culprit: Option<String>,
    /// What the reduced program is about.
    pub shape: BTreeSet<&'static str>,
}

impl Cause {
    pub fn new(kind: Kind, symptom: impl Into<String>) -> Self {
        Self {
            kind,
            blame: Blame::Recompiler,
            symptom: symptom.into(),
            stack: Vec::new(),
            culprit: None,
            shape: BTreeSet::new(),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = Vec::from_iter(self.shape.iter().copied()).join(" ");
        write!(f, "{}", self.kind)?;
        for part in [&self.symptom, &self.stack.join(" < "), self.culprit.as_deref().unwrap_or_default(), &shape] {
            if !part.is_empty() {
                write!(f, ": {part}")?;
            }
        }
        // The place of our own panic already tells it from others.
        let is_told = self.blame == Blame::Recompiler || self.kind == Kind::Panic && !self.blame.is_subject();
        if is_told { Ok(()) } else { write!(f, " ({})", self.blame) }
    }
}
