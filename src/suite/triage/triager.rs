//! Tells repeats from new faults, at little cost for each: one fault may hit a third of all cases.

use super::failure::{is_alike, is_vague};
use super::kinship::Families;
use super::shape::{Shape, instructions, with_substitute};
use super::{Triaged, as_checked, first_key, triage};
use crate::case::Case;
use crate::check::{Checker, Finding, Verdict};
use std::collections::BTreeMap;
use std::time::Duration;

/// How many known causes are ruled out one by one for a failure.
const MAX_SUSPECTS: usize = 3;

/// What a [`Triager`] makes of a failure.
#[derive(Debug)]
pub enum Sorted {
    /// The signature of an earlier failure with the same cause.
    Repeat(String),
    /// It has a new `signature`, but is taken for another face of the fault that `counted_under` stands for.
    Relative { signature: String, counted_under: String },
    /// It may still have the signature of an earlier one.
    Reduced(Box<Triaged>),
}

/// The same failures in the same order give the same answers, as long as no reduction runs out of time.
pub struct Triager {
    time: Duration,
    by_key: BTreeMap<String, Group>,
    families: Families,
}

/// The causes that share a key.
#[derive(Default)]
struct Group {
    causes: Vec<Known>,
    /// For ruling out known causes, which costs a check or two.
    tests: Backoff,
    reductions: Backoff,
}

struct Known {
    signature: String,
    shape: Shape,
    /// It shows in a program that only loads and stores.
    is_bare: bool,
}

/// Lets work that keeps finding nothing new be done ever more rarely, though never not at all.
#[derive(Default)]
struct Backoff {
    fruitless: u32,
    skipped: u32,
}

impl Backoff {
    /// The gap doubles after each `patience` fruitless times, up to `longest`.
    fn is_due(&mut self, patience: u32, longest: u32) -> bool {
        self.skipped += 1;
        if self.skipped < 2_u32.saturating_pow(self.fruitless / patience).min(longest) {
            return false;
        }
        (self.skipped, self.fruitless) = (0, self.fruitless.saturating_add(1));
        true
    }
}

impl Triager {
    /// `time` is for each reduction.
    pub fn new(time: Duration) -> Self {
        Self { time, by_key: BTreeMap::new(), families: Families::default() }
    }

    pub fn set_time(&mut self, time: Duration) {
        self.time = time;
    }

    /// Counts no relative under this finding. One that is silenced would hide them.
    pub fn dismiss(&mut self, signature: &str) {
        self.families.dismiss(signature);
    }

    /// `key` is the failure's [`first_key`].
    pub fn sort(&mut self, case: &Case, finding: &Finding, key: &str, checker: &mut Checker) -> Sorted {
        let group = self.by_key.entry(key.to_owned()).or_default();
        let mut unexplained = (as_checked(case, finding, checker), finding.clone());
        if let Some(first) = group.causes.first() {
            if !is_vague(finding) || self.time.is_zero() {
                return Sorted::Repeat(first.signature.clone());
            } else if let Some(signature) = group.recognise(&mut unexplained, key, checker) {
                return Sorted::Repeat(signature);
            }
        }
        let triaged = triage(&unexplained.0, &unexplained.1, checker, self.time);
        let signature = triaged.signature.clone();
        match group.cause_of(&triaged) {
            Some(cause) if cause.signature == signature => return Sorted::Reduced(Box::new(triaged)),
            Some(cause) => return Sorted::Repeat(cause.signature.clone()),
            None => {}
        }
        let counted_under = self.families.admit(key, &triaged);
        let is_bare = triaged.is_complete && !triaged.is_flaky && triaged.shape.words.is_empty();
        group.causes.push(Known { signature: counted_under.clone(), shape: triaged.shape.clone(), is_bare });
        if counted_under != signature {
            return Sorted::Relative { signature, counted_under };
        }
        (group.tests, group.reductions) = Default::default();
        Sorted::Reduced(Box::new(triaged))
    }
}

impl Group {
    /// A known cause explains a failure that goes away with the cause's operations. If the failure stays, it becomes
    /// that of the case without them, whose reduction cannot end at a known cause again.
    fn recognise(&mut self, failure: &mut (Case, Finding), key: &str, checker: &mut Checker) -> Option<String> {
        let has = |op| instructions(&failure.0).any(|(_, func, value)| func.op(value) == op);
        let is_suspect =
            |Known { shape, .. }: &&Known| !shape.operations.is_empty() && shape.operations.iter().copied().all(has);
        let suspects: Vec<_> = self.causes.iter().rev().filter(is_suspect).take(MAX_SUSPECTS).collect();
        let mut shapeless = self.causes.iter().filter(|cause| cause.shape.operations.is_empty());
        let likeliest = shapeless.next().or(suspects.last().copied()).or(self.causes.first())?.signature.clone();
        if !suspects.is_empty() && !self.tests.is_due(64, 8) {
            return suspects.first().map(|cause| cause.signature.clone());
        }
        for suspect in suspects {
            let case =
                suspect.shape.operations.iter().fold(failure.0.clone(), |case, &op| with_substitute(&case, op, 0));
            match checker.check_for(&case, &failure.1).verdict {
                Verdict::Failed(finding)
                    if is_alike(&failure.1, &finding) && first_key(&case, &finding, checker) == key =>
                {
                    *failure = (case, finding);
                }
                _ => return Some(suspect.signature.clone()),
            }
        }
        (!self.reductions.is_due(2, 256)).then_some(likeliest)
    }

    /// Reproducers of one fault differ in what stands around it, so a word in common makes a repeat. One that could
    /// not be reduced far enough to have any is no news either, but on a driver, whose faults are many.
    fn cause_of(&self, Triaged { finding, signature, shape, is_complete, is_flaky, .. }: &Triaged) -> Option<&Known> {
        let is_same = |cause: &&Known| cause.signature == *signature || !cause.shape.words.is_disjoint(&shape.words);
        let is_untold = shape.words.is_empty() && (!is_complete || *is_flaky) && !finding.cause.blame.is_device();
        let is_explained = |cause: &&Known| {
            is_untold || cause.is_bare && shape.operations.is_empty() && !finding.cause.blame.is_device()
        };
        self.causes.iter().find(is_same).or_else(|| self.causes.iter().find(is_explained))
    }
}
