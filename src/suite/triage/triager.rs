//! Tells repeats from new faults, at little cost for each: one fault may hit a third of all cases.
//!
//! A failure is a repeat only on evidence. Its own words name a known cause, or it goes when that cause's trigger is
//! taken out of it. Whatever failure is then left in the case is sorted in its turn.

use super::failure::{Failure, Trial};
use super::shape::Shape;
use super::trigger::{Modules, Trigger};
use super::{Triaged, as_checked, triage};
use crate::case::Case;
use crate::check::{Checker, Finding};
use crate::reduce::Budget;
use crate::subject::worker::{in_haste, is_interrupted};
use shadewright_recompiler::ir::Stage;
use std::collections::BTreeSet;
use std::time::Instant;

/// What a [`Triager`] makes of a failure.
#[derive(Debug)]
pub enum Sorted {
    /// The signature of an earlier failure with the same cause.
    Repeat(String),
    /// Nothing shows it to be a repeat, though it may have the signature of an earlier one.
    Reduced(Box<Triaged>),
}

/// A cause that has been seen.
#[derive(Clone, Debug, PartialEq)]
pub struct KnownCause {
    pub key: String,
    pub signature: String,
    pub trigger: Trigger,
}

/// The same failures in the same order give the same answers, as long as no reduction runs out of time.
#[derive(Default)]
pub struct Triager {
    causes: Vec<Seen>,
}

struct Seen {
    cause: KnownCause,
    /// Where a debugger saw it crash.
    site: Option<String>,
    /// The text of its reproducer's source.
    source: Option<String>,
}

/// A failure, with the known triggers taken out of it.
struct Rest {
    case: Case,
    finding: Finding,
    /// The first known cause that it had.
    explained_by: Option<String>,
    /// It has no other.
    is_explained: bool,
}

impl Triager {
    pub fn new(known: impl IntoIterator<Item = KnownCause>) -> Self {
        Self { causes: known.into_iter().map(|cause| Seen { cause, site: None, source: None }).collect() }
    }

    pub fn sort(&mut self, case: &Case, finding: &Finding, checker: &mut Checker, budget: impl Into<Budget>) -> Sorted {
        let (start, budget) = (Instant::now(), budget.into());
        let mut rest = Rest {
            case: as_checked(case, finding, checker),
            finding: finding.clone(),
            explained_by: None,
            is_explained: false,
        };
        let has_time = || !budget.after(start.elapsed()).is_zero() && !is_interrupted();
        let mut tried = BTreeSet::new();
        while in_haste(|| self.take_out_known(&mut rest, &mut tried, &has_time, checker)) {}
        if let Some(signature) = rest.explained_by.clone().filter(|_| rest.is_explained) {
            return Sorted::Repeat(signature);
        }

        let triaged = triage(&rest.case, &rest.finding, checker, budget.after(start.elapsed()));
        if !triaged.is_sorted {
            return Sorted::Reduced(Box::new(triaged));
        }
        let same = in_haste(|| self.cause_of(&triaged, checker));
        let signature = same.clone().unwrap_or_else(|| triaged.signature.clone());
        let cause = KnownCause { key: triaged.key.clone(), signature, trigger: triaged.trigger.clone() };
        if self.causes.iter().all(|seen| seen.cause != cause) || !cause.trigger.is_evidence() {
            self.causes.push(Seen { cause, site: triaged.site.clone(), source: Some(triaged.case.source.to_string()) });
        }
        same.map_or(Sorted::Reduced(Box::new(triaged)), Sorted::Repeat)
    }

    fn with_key<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (usize, &'a Seen)> {
        self.causes.iter().enumerate().filter(move |(_, seen)| seen.cause.key == key)
    }

    fn suspects(&self) -> BTreeSet<&str> {
        self.causes.iter().flat_map(|seen| seen.cause.trigger.instructions()).collect()
    }

    /// Takes out the triggers of the causes that share the failure's key, until it goes. It says whether another
    /// failure has then come to light.
    fn take_out_known(
        &self,
        rest: &mut Rest,
        tried: &mut BTreeSet<usize>,
        has_time: &dyn Fn() -> bool,
        checker: &mut Checker,
    ) -> bool {
        let failure = Failure::of(&rest.case, &rest.finding, checker);
        let (key, suspects) = (failure.cause(&Shape::default()).to_string(), self.suspects());
        let mut explains_all = |(_, seen): &(usize, &Seen)| {
            !failure.is_vague()
                || seen.cause.trigger == Trigger::Anything && fails_when_empty(&rest.case, &failure, checker)
        };
        if let Some((_, seen)) = self.with_key(&key).find(&mut explains_all) {
            rest.explained_by.get_or_insert_with(|| seen.cause.signature.clone());
            rest.is_explained = true;
            return false;
        }
        if !failure.can_be_cured() {
            return false;
        }
        let needs_modules = self.with_key(&key).any(|(_, seen)| seen.cause.trigger.instructions().next().is_some());
        let mut modules = (needs_modules && has_time()).then(|| Modules::of(&rest.case, &failure, checker)).flatten();
        for (position, Seen { cause, .. }) in self.with_key(&key).take_while(|_| has_time()) {
            let Some(case) = without(&cause.trigger, &rest.case, modules.as_ref(), &failure, &suspects) else {
                continue;
            };
            if !tried.insert(position) {
                continue;
            }
            match failure.try_on(&case, checker) {
                Trial::Stays(finding) => {
                    modules = modules.and_then(|_| Modules::parse(case.clone()));
                    (rest.case, rest.finding) = (case, finding);
                }
                Trial::Goes(other) => {
                    rest.explained_by.get_or_insert_with(|| cause.signature.clone());
                    rest.is_explained = other.is_none();
                    let Some(finding) = other else { return false };
                    (rest.case, rest.finding) = (case, finding);
                    return true;
                }
                Trial::Unknown => {}
            }
        }
        false
    }

    /// The signature of the known cause that a reproducer is shown to have.
    fn cause_of(&self, triaged: &Triaged, checker: &mut Checker) -> Option<String> {
        let source = Some(triaged.case.source.to_string());
        let is_same = |(_, seen): &(usize, &Seen)| {
            triaged.trigger.is_evidence() && seen.cause.trigger == triaged.trigger
                || triaged.site.is_some() && seen.site == triaged.site
                || seen.source == source
        };
        if let Some((_, seen)) = self.with_key(&triaged.key).find(is_same) {
            return Some(seen.cause.signature.clone());
        }
        if !triaged.failure.can_be_cured() {
            return None;
        }
        // The reproducer's own trials have shown what it cannot do without.
        let own: BTreeSet<_> = triaged.trigger.instructions().collect();
        let is_needed = |(_, seen): &(usize, &Seen)| {
            let trigger = &seen.cause.trigger;
            !own.is_empty()
                && trigger.is_evidence()
                && trigger.instructions().all(|name| own.contains(name))
                && trigger.instructions().next().is_some()
        };
        if let Some((_, seen)) = self.with_key(&triaged.key).find(is_needed) {
            return Some(seen.cause.signature.clone());
        }
        let is_cured = |(_, seen): &(usize, &Seen)| {
            let rest = seen.cause.trigger.out_of_ir(&triaged.case);
            rest.is_some_and(|rest| matches!(triaged.failure.try_on(&rest, checker), Trial::Goes(_)))
        };
        self.with_key(&triaged.key).find(is_cured).map(|(_, seen)| seen.cause.signature.clone())
    }
}

/// That an empty shader once failed says nothing of another stage, or of a tool that has been mended since.
fn fails_when_empty(case: &Case, failure: &Failure, checker: &mut Checker) -> bool {
    let stage = case.source.last_stage().filter(|stage| matches!(stage, Stage::Vertex | Stage::Fragment));
    let empty =
        Case { profile: case.profile, optimisation: case.optimisation, ..Case::empty(stage.unwrap_or(Stage::Compute)) };
    matches!(failure.try_on(&empty, checker), Trial::Stays(_))
}

fn without(
    trigger: &Trigger,
    case: &Case,
    modules: Option<&Modules>,
    failure: &Failure,
    suspects: &BTreeSet<&str>,
) -> Option<Case> {
    let of_modules = || Some(trigger.out_of_modules(modules?, failure, suspects)?.into_case());
    trigger.out_of_ir(case).or_else(of_modules)
}
