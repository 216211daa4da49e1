//! From failing cases to one small reproducer for each cause.

use super::case::Case;
use super::check::{Checker, Finding};
use super::reduce::reduce;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// A failure, reduced and named by its cause.
#[derive(Debug)]
#[non_exhaustive]
pub struct Triaged {
    pub case: Case,
    /// What the reduced case gives, under its final signature.
    pub finding: Finding,
    /// What `shadewright check` needs besides the reduced case.
    pub replay_options: Vec<String>,
    /// The failure does not show on every run.
    pub is_flaky: bool,
    /// False if time ran out, or the user interrupted, while the case could still shrink.
    pub is_complete: bool,
    /// How often a candidate was judged.
    pub checks: u32,
    pub time: Duration,
}

/// What can be said of a failure's cause without reducing it. It stays the same while the case shrinks.
pub fn first_key(_case: &Case, finding: &Finding, _checker: &mut Checker) -> String {
    finding.signature.clone()
}

/// Reduces a case that gave `finding`, for at most `time`.
pub fn triage(case: &Case, finding: &Finding, checker: &mut Checker, time: Duration) -> Triaged {
    let start = Instant::now();
    let (case, finding, is_complete, is_flaky) = match reduce(case, checker, time) {
        Ok(reduction) => (reduction.case, reduction.finding, reduction.is_complete, false),
        Err(_) => (case.clone(), finding.clone(), false, true),
    };
    let replay_options = checker.check(&case).replay_options;
    Triaged { case, finding, replay_options, is_flaky, is_complete, checks: 0, time: start.elapsed() }
}

/// What a [`Triager`] makes of a failure.
#[derive(Debug)]
pub enum Sorted {
    /// The signature of an earlier failure with the same cause.
    Repeat(String),
    /// It may still have the signature of an earlier one.
    Reduced(Box<Triaged>),
}

/// Tells repeats from new faults. The same failures in the same order give the same answers.
pub struct Triager {
    time: Duration,
    keys: BTreeSet<String>,
}

impl Triager {
    /// `time` is for each reduction.
    pub fn new(time: Duration) -> Self {
        Self { time, keys: BTreeSet::new() }
    }

    pub fn set_time(&mut self, time: Duration) {
        self.time = time;
    }

    /// `key` is the failure's [`first_key`].
    pub fn sort(&mut self, case: &Case, finding: &Finding, key: &str, checker: &mut Checker) -> Sorted {
        if self.keys.insert(key.to_owned()) {
            Sorted::Reduced(Box::new(triage(case, finding, checker, self.time)))
        } else {
            Sorted::Repeat(key.to_owned())
        }
    }
}
