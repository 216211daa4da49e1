//! What makes two failures the same, short of reducing them.

use super::culprit;
use super::recipe::Recipe;
use super::shape::Shape;
use crate::case::Case;
use crate::check::{Checker, Finding, Report, Route, Verdict};
use crate::language::{maxwell, spirv};
use crate::reduce::Judge;

const WRONG_RESULT: &str = "wrong-result";

pub(super) struct Failure {
    /// The first finding, which says what oracle to run.
    finding: Finding,
    /// For a wrong result: one of our passes or parts, or one of the subject's passes.
    culprit: Option<String>,
    /// For `spirv-opt`: its passes up to the first that fails.
    pub recipe: Option<Recipe>,
}

/// What a finding says of its cause. That a wrong result is in some stage's buffer says nothing.
fn symptom(finding: &Finding) -> &str {
    if finding.kind == WRONG_RESULT { WRONG_RESULT } else { finding.cause() }
}

fn outsider(finding: &Finding) -> Option<&str> {
    if let Route::Outsider(name) = &finding.route { Some(name) } else { None }
}

pub(super) fn is_alike(one: &Finding, other: &Finding) -> bool {
    symptom(one) == symptom(other) && outsider(one) == outsider(other)
}

/// Whether the finding's own words could stand for many faults.
pub(super) fn is_vague(finding: &Finding) -> bool {
    let is_bare_crash = finding.kind == "crash" && finding.cause().matches(": ").count() < 2;
    is_bare_crash
        || matches!(finding.kind, WRONG_RESULT | "device-error")
        || [maxwell::WRONG_TRANSLATION, spirv::WRONG_TRANSLATION].contains(&finding.cause())
}

impl Failure {
    pub fn of(case: &Case, finding: &Finding, checker: &mut Checker) -> Self {
        let mut recipe = outsider(finding).and_then(|_| Recipe::of(&checker.subject_for(case)?));
        let culprit = match &mut recipe {
            _ if !is_vague(finding) || case.guest.is_some() => None,
            Some(recipe) => recipe.end_at_culprit(case, finding, checker).map(str::to_owned),
            None => outsider(finding).is_none().then(|| culprit::find(case, &finding.route, checker).to_owned()),
        };
        Self { finding: finding.clone(), culprit, recipe }
    }

    pub fn is_vague(&self) -> bool {
        is_vague(&self.finding)
    }

    /// Steps need well-formed programs, and a worker that cannot start is no fault of the case.
    pub fn is_reducible(&self) -> bool {
        !matches!(self.finding.kind, "bad-case" | "worker")
    }

    pub fn signature(&self, shape: &Shape) -> String {
        let shape = shape.to_string();
        let parts = [symptom(&self.finding), self.culprit.as_deref().unwrap_or_default(), &shape];
        let cause = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
        outsider(&self.finding).map_or(cause.clone(), |name| format!("{cause} ({name})"))
    }

    /// The case with its programs as the passes before the culprit leave them, if that changes anything.
    pub fn culprits_input(&self, case: &Case, latest: &Finding, checker: &mut Checker) -> Option<Case> {
        let culprit = self.culprit.as_deref().filter(|_| outsider(latest).is_none());
        (self.is_vague() && case.guest.is_none())
            .then(|| culprit::input_of(culprit, case, &latest.route, checker))
            .flatten()
    }
}

/// Keeps a reduction from sliding to another failure.
pub(super) struct SameFailure<'a> {
    pub checker: &'a mut Checker,
    pub failure: Failure,
}

impl Judge for SameFailure<'_> {
    /// With the options that replay it.
    type Evidence = (Finding, Vec<String>);

    fn judge(&mut self, case: &Case) -> Option<Self::Evidence> {
        let (Failure { finding: first, culprit, recipe }, checker) = (&self.failure, &mut *self.checker);
        let Report { verdict, replay_options, .. } = match recipe {
            Some(recipe) => recipe.check(case, checker),
            None => checker.check_for(case, first),
        };
        let Verdict::Failed(finding) = verdict else { return None };
        let has_same_culprit = |checker: &mut Checker| match (culprit, recipe) {
            (None, _) => true,
            (Some(_), Some(recipe)) => !recipe.fails_before_last(case, first, checker),
            (Some(culprit), None) => culprit::find(case, &finding.route, checker) == culprit,
        };
        let is_same =
            is_alike(first, &finding) && shows_in_same_stage(case, first, &finding) && has_same_culprit(checker);
        is_same.then_some((finding, replay_options))
    }
}

/// An outsider may have many faults, and nothing else tells them apart. Where the first stage is gone, what it showed
/// is now seen in another.
fn shows_in_same_stage(case: &Case, first: &Finding, finding: &Finding) -> bool {
    let (Some(_), Some(first), Some(now)) = (outsider(first), &first.mismatch, &finding.mismatch) else { return true };
    now.stage <= first.stage || case.stages.iter().all(|program| program.stage != first.stage)
}
