//! What makes two failures the same, short of reducing them.

use super::culprit;
use super::recipe::Recipe;
use super::shape::Shape;
use crate::case::Case;
use crate::cause::{Blame, Cause, Kind};
use crate::check::{Checker, Finding, Measure, Report, Verdict};
use crate::reduce::{Guard, Judge};
use crate::verdict::WRONG_TRANSLATION;
use shadewright_spirv::machine::Reason;

#[derive(Clone, Debug)]
pub(super) struct Failure {
    /// The first finding, which says what oracle to run.
    finding: Finding,
    /// For a wrong result: one of our passes or parts, or one of the subject's passes.
    culprit: Option<String>,
    /// The subject's passes or flags, up to the first that fails.
    pub recipe: Option<Recipe>,
}

/// What a check's finding says of its cause. That a wrong result is in some stage's buffer says nothing, nor does the
/// part of the check in which our recompiler failed.
pub(super) fn essence(finding: &Finding) -> Cause {
    let Cause { kind, blame, symptom, stack, .. } = &*finding.cause;
    let blame = if blame.is_subject() { blame.clone() } else { Blame::Recompiler };
    Cause { blame, stack: stack.clone(), ..Cause::new(*kind, if *kind == Kind::WrongResult { "" } else { symptom }) }
}

pub(super) fn is_alike(one: &Finding, other: &Finding) -> bool {
    essence(one) == essence(other)
}

/// Whether the finding's own words could stand for many faults.
pub(super) fn is_vague(finding: &Finding) -> bool {
    match finding.kind() {
        Kind::Crash => finding.cause.stack.is_empty() && !names_its_place(&finding.cause.symptom),
        Kind::Rejected => finding.cause.symptom.starts_with("exit "),
        Kind::WrongResult | Kind::DeviceError | Kind::Hang | Kind::OutOfMemory => true,
        Kind::Slower | Kind::Larger => !Measure::is_constant(&finding.cause),
        Kind::FrontEnd | Kind::Translation => finding.cause.symptom == WRONG_TRANSLATION,
        _ => false,
    }
}

/// An assertion or a panic does. What a sanitizer calls an error, or the type of an exception, does not.
fn names_its_place(symptom: &str) -> bool {
    [": assertion ", "Assertion", "panicked at", "LLVM ERROR", "what():"].iter().any(|words| symptom.contains(words))
}

/// What has become of a failure in a case that was changed.
pub(super) enum Trial {
    /// With another failure that the case now shows, if any.
    Goes(Option<Finding>),
    Stays(Finding),
    Unknown,
}

impl Failure {
    pub fn of(case: &Case, finding: &Finding, checker: &mut Checker) -> Self {
        let blame = &finding.cause.blame;
        let subject = checker.subject_for(case).filter(|_| blame.is_subject() && checker.may_change_steps());
        let mut recipe = subject.and_then(Recipe::of);
        let culprit = match &mut recipe {
            _ if !is_vague(finding) => None,
            Some(recipe) => recipe.end_at_culprit(case, finding, checker).map(str::to_owned),
            None if blame.is_subject() || !case.source.is_ir() || finding.kind() != Kind::WrongResult => None,
            None => Some(culprit::find(case, blame, checker).to_owned()),
        };
        Self { finding: finding.clone(), culprit, recipe }
    }

    pub fn kind(&self) -> Kind {
        self.finding.kind()
    }

    pub fn blame(&self) -> &Blame {
        &self.finding.cause.blame
    }

    /// Whether it can only show when the modules run.
    pub fn needs_run(&self) -> bool {
        *self.blame() != Blame::Tool || self.kind() == Kind::WrongResult
    }

    /// Whether it is shown to have a trigger's cause when it goes without that trigger. A driver's wrong results are
    /// often about built-ins, so their triggers are the arithmetic that says where to store, without which any would go.
    pub fn can_be_cured(&self) -> bool {
        !(self.blame().is_device() && self.kind() == Kind::WrongResult)
    }

    fn check(&self, case: &Case, checker: &mut Checker) -> Report {
        match &self.recipe {
            Some(recipe) => recipe.check(case, &self.finding, checker),
            None => checker.check_for(case, &self.finding),
        }
    }

    pub fn try_on(&self, case: &Case, checker: &mut Checker) -> Trial {
        let report = self.check(case, checker);
        match report.verdict {
            Verdict::Pass => Trial::Goes(None),
            Verdict::Failed(finding) if is_alike(&self.finding, &finding) => Trial::Stays(finding),
            // What ends a check sooner would hide a wrong result.
            Verdict::Failed(finding) if self.kind().is_abrupt() && finding.cause.blame == *self.blame() => {
                Trial::Goes(Some(finding).filter(|_| self.recipe.is_none()))
            }
            // An old crash would hide a wrong result too.
            Verdict::Shared(old) if self.kind().is_abrupt() || old.kind() == Kind::WrongResult => Trial::Goes(None),
            Verdict::Inconclusive(_) if report.is_compiled && !self.needs_run() => Trial::Goes(None),
            // A reproducer often stores 0 over 0, where the tool stored something else.
            Verdict::Inconclusive(stop) if stop.reason == Reason::NothingWritten => Trial::Goes(None),
            _ => Trial::Unknown,
        }
    }

    pub fn is_vague(&self) -> bool {
        is_vague(&self.finding)
    }

    /// Steps need well-formed programs.
    pub fn is_reducible(&self) -> bool {
        self.kind() != Kind::BadCase
    }

    pub fn cause(&self, shape: &Shape) -> Cause {
        Cause { culprit: self.culprit.clone(), shape: shape.words.clone(), ..essence(&self.finding) }
    }

    /// The case with its programs as the passes before the culprit leave them, if that changes anything.
    pub fn culprits_input(&self, case: &Case, latest: &Finding, checker: &mut Checker) -> Option<Case> {
        let culprit = self.culprit.as_deref().filter(|_| !latest.cause.blame.is_subject());
        (self.is_vague() && case.source.is_ir() && !self.kind().is_abrupt())
            .then(|| culprit::input_of(culprit, case, &latest.cause.blame, checker))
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
        self.checker.skip_runs(self.guard() == Guard::Nothing);
        let evidence = self.evidence(case);
        self.checker.skip_runs(false);
        evidence
    }

    /// A tool never runs a module, so nothing that a run would do excuses its crash or its invalid output.
    fn guard(&self) -> Guard {
        let first = &self.failure.finding;
        if first.cause.blame == Blame::Tool && first.kind() != Kind::WrongResult {
            Guard::Nothing
        } else {
            Guard::Behaviour
        }
    }
}

impl SameFailure<'_> {
    fn evidence(&mut self, case: &Case) -> Option<(Finding, Vec<String>)> {
        let (Failure { finding: first, culprit, recipe }, checker) = (&self.failure, &mut *self.checker);
        let Report { verdict, replay_options, .. } = self.failure.check(case, checker);
        let Verdict::Failed(finding) = verdict else { return None };
        let has_same_culprit = |checker: &mut Checker| match (culprit, recipe) {
            (None, _) => true,
            (Some(_), Some(recipe)) => !recipe.fails_before_last(case, first, checker),
            (Some(culprit), None) => culprit::find(case, &finding.cause.blame, checker) == culprit,
        };
        let is_as_new = match (&finding.novelty, &first.novelty) {
            (Some(now), Some(earlier)) => now.is_as_clear_as(**earlier),
            _ => true,
        };
        let is_same = is_alike(first, &finding) && is_as_new && shows_in_same_stage(case, first, &finding);
        if !is_same || !has_same_culprit(checker) {
            return None;
        }
        // Once the baseline passes, it must go on passing.
        if !finding.kind().is_cost() {
            self.failure.finding.novelty.clone_from(&finding.novelty);
        }
        Some((finding, replay_options))
    }
}

/// A subject may have many faults, and nothing else tells them apart. Where the first stage is gone, what it showed
/// is now seen in another.
fn shows_in_same_stage(case: &Case, first: &Finding, finding: &Finding) -> bool {
    let (true, Some(first), Some(now)) = (first.cause.blame.is_subject(), &first.mismatch, &finding.mismatch) else {
        return true;
    };
    now.stage <= first.stage || case.source.programs().iter().all(|program| program.stage != first.stage)
}
