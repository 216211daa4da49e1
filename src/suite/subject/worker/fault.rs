//! The ways in which a process fails, and what it printed.

use super::{os, stack};
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::process::ExitStatus;
use std::thread::JoinHandle;

/// What assertions, panics and sanitizers print, the most telling first.
const CRASH_WORDS: [&str; 6] = ["panicked at", "Assertion", "Sanitizer: ", "LLVM ERROR", "what():", "terminate called"];
const EXHAUSTION_WORDS: [&str; 2] = ["std::bad_alloc", "memory allocation of"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Crash(Box<Crash>),
    #[error("{0}")]
    Panic(crate::panic::Panic),
    #[error("no answer within {limit:?}")]
    Hang { limit: std::time::Duration, backtrace: Vec<String> },
    #[error("{0}")]
    OutOfMemory(String),
    /// Not the fault of what was to run.
    #[error("this machine cannot run the test: {0}")]
    Unavailable(String),
    #[error("interrupted")]
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Crash {
    /// The signal, or the exit status.
    ending: String,
    /// The gist of an assertion, a panic or a sanitizer's report.
    complaint: Option<String>,
    pub backtrace: Vec<String>,
    last_lines: Vec<String>,
}

impl Crash {
    /// It is the same for repeats, but for numbers.
    pub fn symptom(&self) -> String {
        self.complaint.as_ref().map_or(self.ending.clone(), |complaint| format!("{}: {complaint}", self.ending))
    }

    /// None where an assertion or a panic already names the place.
    pub fn telling_frames(&self) -> Vec<String> {
        let is_placed = |complaint: &String| complaint.contains(": assertion ") || complaint.contains("panicked at");
        if self.complaint.as_ref().is_some_and(is_placed) { Vec::new() } else { stack::telling(&self.backtrace) }
    }
}

impl std::fmt::Display for Crash {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.symptom())?;
        self.last_lines.iter().try_for_each(|line| write!(f, "\n{line}"))
    }
}

impl Fault {
    /// For a process that is known not to have ended of its own accord.
    pub fn of_death(status: ExitStatus, output: &str) -> Self {
        if let Some(line) = line_with(output, &EXHAUSTION_WORDS) {
            return Self::OutOfMemory(line.to_owned());
        }
        let ending = signal_name(status).map_or_else(|| status.to_string(), str::to_owned);
        let lines: Vec<_> = output
            .trim_end()
            .lines()
            .filter(|line| !line.is_empty() && !stack::is_frame(line))
            .map(str::to_owned)
            .collect();
        let last_lines = lines[lines.len().saturating_sub(8)..].to_vec();
        let complaint = line_with(output, &CRASH_WORDS).map(gist);
        Self::Crash(Box::new(Crash { ending, complaint, backtrace: stack::frames(output), last_lines }))
    }

    /// `None` if a program that failed chose to.
    pub fn of_failure(status: ExitStatus, output: &str) -> Option<Self> {
        let reports_crash = line_with(output, &["panicked at", "Sanitizer: "]).is_some();
        // Windows gives an exception's code, whose top bit is set.
        let is_exception = status.code().is_none_or(|code| code < 0);
        (signal_name(status).is_some() || is_exception || reports_crash).then(|| Self::of_death(status, output))
    }
}

/// A script passes on the signal that killed its tool as 128 plus its number.
fn signal_name(status: ExitStatus) -> Option<&'static str> {
    let passed_on = status.code().filter(|&code| code > 128).map(|code| code - 128);
    signal_hook::low_level::signal_name(os::signal(status).or(passed_on)?)
}

/// The C library prints `program: file:line: function: Assertion ...`, and a program may go by any name.
fn gist(line: &str) -> String {
    let assertion = line.split_once(": Assertion ").and_then(|(place, claim)| {
        let file = place.split(": ").nth(1)?.rsplit('/').next()?;
        Some(format!("{file}: assertion {claim}"))
    });
    assertion.unwrap_or_else(|| line.to_owned())
}

fn line_with<'a>(output: &'a str, words: &[&str]) -> Option<&'a str> {
    words.iter().find_map(|word| output.lines().find(|line| line.contains(word))).map(str::trim)
}

/// The end of what a process prints, however much that is.
pub(crate) struct Transcript(JoinHandle<Vec<u8>>);

impl Transcript {
    pub const BYTES: usize = 1 << 16;

    pub fn record(mut stream: impl Read + Send + 'static) -> Self {
        Self(std::thread::spawn(move || {
            let (mut kept, mut chunk) = (Vec::new(), [0; Self::BYTES]);
            while let Ok(length @ 1..) = stream.read(&mut chunk) {
                kept.extend(&chunk[..length]);
                kept.drain(..kept.len().saturating_sub(Self::BYTES));
            }
            kept
        }))
    }

    /// Waits for the stream to close.
    pub fn finish(self) -> String {
        String::from_utf8_lossy(&self.0.join().unwrap_or_default()).into_owned()
    }
}
