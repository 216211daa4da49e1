//! Prints what `check` finds, as it comes or as JSON at the end.

use crate::cli::{Status, counted, printable, printable_lines, say_json, summary};
use serde::Serialize;
use shadewright::suite::check::{Builds, Judged};
use shadewright::suite::files::FileError;
use shadewright::suite::report::SavedFinding;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ok,
    Failed,
    Inconclusive,
    Refused,
    Declined,
    Error,
    /// It fails, but `--known` lists it.
    Known,
    /// It fails, but as the baseline does.
    Shared,
    Fixed,
    StillFails,
    Undecided,
}

#[derive(Serialize)]
pub struct Entry {
    path: String,
    status: State,
    signature: Option<String>,
    messages: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    judged: Option<Judged>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compared: Option<u64>,
    /// Those on which a module failed, as `--inputs` takes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// What the subject and its baseline spent on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    builds: Option<Builds>,
    #[serde(skip)]
    is_finding: bool,
}

impl Entry {
    pub fn of_file(path: &Path, status: State, signature: Option<String>, messages: Vec<String>) -> Self {
        Self {
            path: path.display().to_string(),
            status,
            signature,
            messages,
            judged: None,
            compared: None,
            inputs: None,
            builds: None,
            is_finding: false,
        }
    }

    pub fn of_finding(finding: &SavedFinding, status: State, messages: Vec<String>) -> Self {
        Self { is_finding: true, ..Self::of_file(&finding.path, status, Some(finding.signature.clone()), messages) }
    }

    /// `compared` is the number of values.
    pub fn of_pass(path: &Path, compared: u64, message: String) -> Self {
        Self { compared: Some(compared), ..Self::of_uncompared(path, Judged::Results, message) }
    }

    pub fn of_uncompared(path: &Path, judged: Judged, message: String) -> Self {
        Self { judged: Some(judged), ..Self::of_file(path, State::Ok, None, vec![message]) }
    }

    /// Those of a failure may be of any case that its triage tried, so it takes none.
    pub fn with_builds(mut self, builds: Option<Builds>) -> Self {
        self.builds = builds.filter(|_| !matches!(self.status, State::Failed | State::Known));
        self
    }

    pub fn known_if(mut self, is_known: bool) -> Self {
        if is_known && self.status != State::Fixed {
            self.status = State::Known;
        }
        self
    }

    fn print(&self) {
        if self.is_finding {
            let word = match self.status {
                State::Fixed => "fixed",
                State::StillFails => "still fails",
                State::Known => "known",
                State::Shared => "shared with the baseline",
                _ => "undecided",
            };
            say!("{word}: {}", printable(self.signature.as_deref().unwrap_or_default()));
            let lines = self.messages.iter().filter_map(|message| message.lines().next());
            [self.path.as_str()].into_iter().chain(lines).for_each(|line| say!("    {}", printable(line)));
        } else if self.status != State::Error {
            let known = if self.status == State::Known { "known: " } else { "" };
            self.messages
                .iter()
                .for_each(|message| say!("{}: {known}{}", printable(&self.path), printable_lines(message)));
            if let Some(builds) = &self.builds {
                say!("{}: {}", printable(&self.path), summary::costs(builds).join("; "));
            }
        }
    }
}

pub struct Results {
    entries: Vec<Entry>,
    as_json: bool,
    pub has_campaign: bool,
}

impl Results {
    pub fn new(as_json: bool) -> Self {
        Self { entries: Vec::new(), as_json, has_campaign: false }
    }

    pub fn add(&mut self, result: Result<Entry, FileError>) {
        let entry = result.unwrap_or_else(|error| {
            tell!("error: {error}");
            Entry::of_file(&error.path, State::Error, None, vec![error.to_string()])
        });
        if !self.as_json {
            entry.print();
        }
        self.entries.push(entry);
    }

    pub fn finish(self) -> Status {
        let count = |wanted| self.entries.iter().filter(|entry| entry.status == wanted).count();
        let findings = self.entries.iter().filter(|entry| entry.is_finding).count() as u64;
        let files = self.entries.len() as u64 - findings;
        if self.as_json {
            say_json(serde_json::json!({ "results": self.entries }));
        }
        if !self.as_json && files > 1 {
            let (failed, bad) = (count(State::Failed), count(State::Error));
            let open = count(State::Inconclusive) + count(State::Refused) + count(State::Declined);
            let open = if open > 0 { format!(", {open} without a verdict") } else { String::new() };
            let shared = self.entries.iter().filter(|it| !it.is_finding && it.status == State::Shared).count();
            let shared = if shared > 0 { format!(", {shared} failing as with the baseline") } else { String::new() };
            say!("{}: {failed} with findings{shared}, {bad} that could not be checked{open}", counted(files, "file"));
        }
        if !self.as_json && self.has_campaign {
            let states = [
                (State::Fixed, "fixed"),
                (State::StillFails, "still failing"),
                (State::Undecided, "undecided"),
                (State::Known, "known"),
                (State::Shared, "shared with the baseline"),
            ];
            let parts = states.into_iter().filter(|&(state, _)| count(state) > 0);
            let parts: String = parts.map(|(state, words)| format!(", {} {words}", count(state))).collect();
            say!("{}{}", counted(findings, "finding"), parts.replacen(',', ":", 1));
        }
        let status = |entry: &Entry| match entry.status {
            State::Error => Status::BadInput,
            State::Failed | State::StillFails => Status::Findings,
            State::Undecided | State::Inconclusive | State::Refused | State::Declined => Status::Undecided,
            _ => Status::Clean,
        };
        self.entries.iter().map(status).max().unwrap_or(Status::Clean)
    }
}
