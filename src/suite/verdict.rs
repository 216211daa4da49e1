//! What a check can conclude.

use crate::cause::{Blame, Cause, Kind};
use crate::check::{Compilation, Novelty};
use crate::oracle::{self, Complaint};
use crate::panic::Panic;
use crate::subject::worker::Fault;
use crate::text::{without_numbers, without_paths};
use shadewright_recompiler::Error;
use shadewright_recompiler::front::spirv;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::{Mismatch, Reason, Stop};
use std::fmt::{self, Display};

#[derive(Clone, Debug, Default)]
pub enum Verdict {
    #[default]
    Pass,
    /// The modules are valid, but it is not known what they must compute, or what a subject's do.
    Inconclusive(Stop),
    /// The compiler declined, for a reason that holds.
    Refused(Error),
    /// A subject or a device would not take the case. `cause` is for counts.
    Declined {
        cause: String,
        message: String,
    },
    /// The case itself is at fault: bad input from a user, and a finding from the generator.
    BadCase(Finding),
    Failed(Finding),
    /// The subject fails, but its baseline does so in the same way.
    Shared(Finding),
    /// The host could not run the check, as when its disk is full. That says nothing of the case.
    Trouble(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub cause: Box<Cause>,
    pub message: String,
    /// For a wrong result, the first value that differs.
    pub mismatch: Option<Box<Mismatch>>,
    /// For a crash or a hang, the innermost frame first.
    pub backtrace: Vec<String>,
    /// For a tool's wrong result, the modes and decorations that its module no longer has.
    pub lost: Vec<String>,
    /// The front end names something that it does not take. That is a fault in a generated module, but not in a user's.
    pub is_refusal_by_name: bool,
    /// Only a subject with a baseline has one.
    pub(crate) novelty: Option<Box<Novelty>>,
}

/// The symptom of a front end whose IR gives another value than its source.
pub(crate) const WRONG_TRANSLATION: &str = "wrong result";

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind(), self.message)?;
        if self.lost.is_empty() {
            Ok(())
        } else {
            write!(f, "\nthe subject's module has lost {}", self.lost.join(", "))
        }
    }
}

impl From<Finding> for Verdict {
    fn from(finding: Finding) -> Self {
        Self::Failed(finding)
    }
}

impl From<Fault> for Verdict {
    fn from(fault: Fault) -> Self {
        let message = fault.to_string();
        match fault {
            Fault::Panic(panic) => Finding::panic(&panic).into(),
            Fault::Crash(crash) => {
                let mut finding = Finding::new(Kind::Crash, &without_paths(&crash.symptom()), message);
                finding.cause.stack = crash.telling_frames();
                Finding { backtrace: crash.backtrace, ..finding }.into()
            }
            Fault::Hang { backtrace, .. } => {
                Finding { backtrace, ..Finding::new(Kind::Hang, "timeout", message) }.into()
            }
            Fault::OutOfMemory(_) => Finding::new(Kind::OutOfMemory, "memory limit", message).into(),
            Fault::Unavailable(_) | Fault::Interrupted => Self::Trouble(message),
        }
    }
}

impl Verdict {
    pub(crate) fn bad_case(cause: &str, message: &dyn Display) -> Self {
        Self::BadCase(Finding::new(Kind::BadCase, cause, message.to_string()))
    }

    pub(crate) fn declined(cause: &str, message: String) -> Self {
        const LETTERS: usize = 120;
        Self::Declined { cause: without_numbers(&without_paths(cause)).chars().take(LETTERS).collect(), message }
    }

    /// The words of any verdict that ends a translation.
    pub fn into_message(self) -> String {
        match self {
            Self::Declined { message, .. } | Self::Trouble(message) => message,
            Self::Failed(finding) | Self::BadCase(finding) | Self::Shared(finding) => finding.to_string(),
            other => format!("{other:?}"),
        }
    }

    /// Names the stage in the message, but not in the signature: one fault of a tool shows in many stages.
    pub(super) fn about(self, stage: Option<Stage>) -> Self {
        match (self, stage) {
            (Self::Failed(finding), _) => finding.about(stage).into(),
            (Self::Declined { cause, message }, Some(stage)) => {
                Self::Declined { cause, message: format!("{stage}: {message}") }
            }
            (other, _) => other,
        }
    }

    /// A refusal stands only if the oracle confirms what it claims.
    pub(super) fn of_error(error: Error, compilation: &Compilation<'_>) -> Self {
        match &error {
            Error::Pipeline(reason) => Self::bad_case(reason, &error),
            _ if oracle::is_justified(&error, compilation) => Self::Refused(error),
            _ => Finding::refusal(&error).into(),
        }
    }

    /// The finding that this is in a later step of a case that has compiled once, where nothing may be refused.
    pub(crate) fn blaming(self, blame: Blame) -> Self {
        let finding = match self {
            Self::Failed(finding) | Self::BadCase(finding) => finding,
            Self::Refused(error) => Finding::refusal(&error),
            Self::Pass | Self::Inconclusive(_) | Self::Declined { .. } | Self::Shared(_) | Self::Trouble(_) => {
                return self;
            }
        };
        finding.blaming(blame).into()
    }

    /// For counting refusals by their cause.
    pub fn refusal_cause(error: &Error) -> String {
        match error {
            Error::MissingCapability { feature, .. } | Error::MissingFeature { feature, .. } => format!("no {feature}"),
            Error::VersionTooOld { capability, .. } => format!("SPIR-V too old for {capability:?}"),
            Error::TooManyClipDistances { .. } => "max_clip_distances".to_owned(),
            Error::State { field, .. } => format!("state {field}"),
            Error::Malformed(error) => error.rule().to_owned(),
            other => without_numbers(&other.to_string()),
        }
    }
}

impl Finding {
    pub(crate) fn new(kind: Kind, symptom: &str, message: impl Into<String>) -> Self {
        Self {
            cause: Box::new(Cause::new(kind, without_numbers(symptom))),
            message: message.into(),
            mismatch: None,
            backtrace: Vec::new(),
            lost: Vec::new(),
            is_refusal_by_name: false,
            novelty: None,
        }
    }

    pub(super) fn about(mut self, stage: Option<Stage>) -> Self {
        if let Some(stage) = stage {
            self.message = format!("{stage}: {}", self.message);
        }
        self
    }

    pub(super) fn blaming(mut self, blame: Blame) -> Self {
        self.message = format!("{blame}: {}", self.message);
        self.cause.blame = blame;
        self
    }

    pub fn kind(&self) -> Kind {
        self.cause.kind
    }

    pub fn signature(&self) -> String {
        self.cause.to_string()
    }

    pub(crate) fn panic(Panic { location, message }: &Panic) -> Self {
        Self {
            cause: Box::new(Cause::new(Kind::Panic, location)),
            message: format!("{location}: {message}"),
            mismatch: None,
            backtrace: Vec::new(),
            lost: Vec::new(),
            is_refusal_by_name: false,
            novelty: None,
        }
    }

    fn refusal(error: &Error) -> Self {
        Self::new(Kind::WrongRefusal, &Verdict::refusal_cause(error), error.to_string())
    }

    /// The first complaint gives the signature, and the message has them all.
    pub(super) fn complaints<'a>(mut complaints: impl Iterator<Item = &'a Complaint>) -> Option<Self> {
        let first = complaints.next()?;
        let stage = first.stage.map(|stage| format!("{stage}: ")).unwrap_or_default();
        let message = complaints.fold(stage + &first.message, |message, next| format!("{message}\n{next}"));
        Some(Self {
            cause: Box::new(Cause::new(first.kind.into(), &first.rule)),
            message,
            mismatch: None,
            backtrace: Vec::new(),
            lost: Vec::new(),
            is_refusal_by_name: false,
            novelty: None,
        })
    }

    /// A run stopped where the interpreter's did not.
    pub(super) fn stopped(stop: &Stop) -> Self {
        match stop.reason {
            Reason::Unsupported => Self::new(Kind::Unsupported, &stop.detail, stop.to_string()),
            reason => {
                let stage = stop.stage.map_or("pipeline", |stage| stage.name());
                Self::new(Kind::WrongResult, &format!("{stage} stops with {}", reason.name()), stop.to_string())
            }
        }
    }

    pub(super) fn mismatch(mismatch: &Mismatch) -> Self {
        let finding =
            Self::new(Kind::WrongResult, &format!("{} {}", mismatch.stage, mismatch.kind), mismatch.to_string());
        Self { mismatch: Some(Box::new(mismatch.clone())), ..finding }
    }

    pub(crate) fn front_end(error: &spirv::Error) -> Self {
        let cause = match error.kind() {
            spirv::ErrorKind::Program(error) => error.rule().to_owned(),
            kind => kind.to_string(),
        };
        Self { is_refusal_by_name: is_refusal_by_name(error), ..Self::new(Kind::FrontEnd, &cause, error.to_string()) }
    }
}

/// The other errors say that a valid module is malformed.
pub(crate) fn is_refusal_by_name(error: &spirv::Error) -> bool {
    !matches!(error.kind(), spirv::ErrorKind::Malformed(_) | spirv::ErrorKind::Program(_))
}
