//! What an oracle says.

use shadewright_recompiler::ir::Stage;
use shadewright_vocabulary::named_enum;

named_enum! {
    pub enum ComplaintKind {
        InvalidModule = "invalid-module",
        /// A capability or an extension, as in the next.
        MissingCapability = "missing-capability",
        SurplusCapability = "surplus-capability",
        BeyondProfile = "beyond-profile",
        Interface = "interface",
        WrongInfo = "wrong-info",
        /// It breaks a [`Rule`](super::Rule) over source and output.
        ChangedMeaning = "changed-meaning",
        /// The module is newer than the embedded tools.
        Unjudged = "unjudged",
    }
}

named_enum! {
    pub enum Severity {
        Note = "note",
        Warning = "warning",
        Finding = "finding",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    pub kind: ComplaintKind,
    pub severity: Severity,
    /// The rule that is broken. It is free of ids, so one cause has one signature.
    pub rule: String,
    pub message: String,
    /// In a pipeline, the stage at fault.
    pub stage: Option<Stage>,
}

impl Complaint {
    pub fn signature(&self) -> String {
        format!("{}: {}", self.kind, self.rule)
    }

    pub fn breaks_same_rule(&self, other: &Self) -> bool {
        self.kind == other.kind && self.rule == other.rule
    }
}

impl std::fmt::Display for Complaint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: ", self.kind)?;
        if let Some(stage) = self.stage {
            write!(f, "{stage}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// Keeps the first complaint of each signature in each stage.
#[derive(Default)]
pub(super) struct Complaints {
    pub stage: Option<Stage>,
    list: Vec<Complaint>,
}

impl Complaints {
    pub fn add(&mut self, kind: ComplaintKind, severity: Severity, rule: &str, message: String) {
        let complaint = Complaint { kind, severity, rule: rule.to_owned(), message, stage: self.stage };
        match self.list.iter_mut().find(|old| old.breaks_same_rule(&complaint) && old.stage == complaint.stage) {
            Some(old) if old.severity < severity => *old = complaint,
            Some(_) => {}
            None => self.list.push(complaint),
        }
    }

    pub fn interface(&mut self, rule: &str, message: String) {
        self.add(ComplaintKind::Interface, Severity::Finding, rule, message);
    }

    pub fn into_vec(self) -> Vec<Complaint> {
        self.list
    }
}
