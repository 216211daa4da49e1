//! The passes of the embedded `spirv-opt`, or the flags of a command, which are reduced along with the case.

use super::SameFailureReducer;
use super::failure::is_alike;
use crate::case::Case;
use crate::check::{Checker, Finding, Report, Verdict};
use crate::subject::Subject;

/// The passes of `-O` and of `-Os` in the embedded version. They stand in for those only where they fail too.
const FOR_SPEED: &str = "\
    wrap-opkill,eliminate-dead-branches,merge-return,inline-entry-points-exhaustive,eliminate-dead-functions,\
    eliminate-dead-code-aggressive,private-to-local,eliminate-local-single-block,eliminate-local-single-store,\
    eliminate-dead-code-aggressive,scalar-replacement,convert-local-access-chains,eliminate-local-single-block,\
    eliminate-local-single-store,eliminate-dead-code-aggressive,ssa-rewrite,eliminate-dead-code-aggressive,ccp,\
    eliminate-dead-code-aggressive,loop-unroll,eliminate-dead-branches,redundancy-elimination,\
    combine-access-chains,simplify-instructions,scalar-replacement,convert-local-access-chains,\
    eliminate-local-single-block,eliminate-local-single-store,eliminate-dead-code-aggressive,ssa-rewrite,\
    eliminate-dead-code-aggressive,vector-dce,eliminate-dead-inserts,eliminate-dead-branches,\
    simplify-instructions,if-conversion,copy-propagate-arrays,reduce-load-size,eliminate-dead-code-aggressive,\
    merge-blocks,redundancy-elimination,eliminate-dead-branches,merge-blocks,simplify-instructions";
const FOR_SIZE: &str = "\
    wrap-opkill,eliminate-dead-branches,merge-return,inline-entry-points-exhaustive,eliminate-dead-functions,\
    private-to-local,scalar-replacement,ssa-rewrite,ccp,loop-unroll,eliminate-dead-branches,\
    simplify-instructions,scalar-replacement,eliminate-local-single-store,if-conversion,simplify-instructions,\
    eliminate-dead-code-aggressive,eliminate-dead-branches,merge-blocks,convert-local-access-chains,\
    eliminate-local-single-block,eliminate-dead-code-aggressive,copy-propagate-arrays,vector-dce,\
    eliminate-dead-inserts,eliminate-dead-members,eliminate-local-single-store,merge-blocks,ssa-rewrite,\
    redundancy-elimination,simplify-instructions,eliminate-dead-code-aggressive,cfg-cleanup";

/// A subject whose steps are chosen.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Recipe(Subject);

impl Recipe {
    pub fn of(subject: Subject) -> Option<Self> {
        subject.steps().is_some().then_some(Self(subject))
    }

    fn steps(&self) -> &[String] {
        self.0.steps().unwrap_or_default()
    }

    /// A command may fail with no flag at all, where the optimiser cannot be named without a pass.
    fn fewest_steps(&self) -> usize {
        usize::from(self.0.is_embedded_optimiser())
    }

    fn with_steps(&self, steps: &[String]) -> Self {
        Self(self.0.with_steps(steps.to_vec()))
    }

    pub fn apply<T>(&self, checker: &mut Checker, work: impl FnOnce(&mut Checker) -> T) -> T {
        checker.with_subject(self.0.clone(), work)
    }

    pub fn check(&self, case: &Case, like: &Finding, checker: &mut Checker) -> Report {
        self.apply(checker, |checker| checker.check_for(case, like))
    }

    fn fails(&self, case: &Case, like: &Finding, checker: &mut Checker) -> bool {
        matches!(self.check(case, like, checker).verdict, Verdict::Failed(finding) if is_alike(like, &finding))
    }

    fn first(&self, count: usize) -> Self {
        self.with_steps(&self.steps()[..count])
    }

    pub fn fails_before_last(&self, case: &Case, like: &Finding, checker: &mut Checker) -> bool {
        let count = self.steps().len();
        count > self.fewest_steps() && self.first(count - 1).fails(case, like, checker)
    }

    /// A command's `-O` may mean anything.
    fn spelt_out(&self) -> Self {
        if !self.0.is_embedded_optimiser() {
            return self.clone();
        }
        let passes = self.steps().iter().flat_map(|pass| match pass.as_str() {
            "-O" => FOR_SPEED.split(','),
            "-Os" => FOR_SIZE.split(','),
            other => other.split(','),
        });
        self.with_steps(&passes.map(str::to_owned).collect::<Vec<_>>())
    }

    /// Cuts the list after the first step with which the case fails, and names that. A device's own fault has none,
    /// and nor has a command's that needs no flag.
    pub fn end_at_culprit(&mut self, case: &Case, like: &Finding, checker: &mut Checker) -> Option<&str> {
        if !like.cause.blame.has_tool() {
            return None;
        }
        let spelt_out = self.spelt_out();
        if spelt_out != *self && spelt_out.fails(case, like, checker) {
            *self = spelt_out;
        }
        let length = match self.steps().len() {
            0 => 0,
            _ if self.fewest_steps() == 0 && self.first(0).fails(case, like, checker) => 0,
            all => super::bisect(all, |count| self.first(count).fails(case, like, checker)),
        };
        *self = self.first(length);
        self.steps().last().map(String::as_str)
    }
}

/// Keeps `candidate` as the list if the best case fails with it.
fn offer(reducer: &mut SameFailureReducer<'_>, candidate: Recipe) -> bool {
    let before = reducer.judge.failure.recipe.replace(candidate);
    let is_taken = reducer.judge_has_changed();
    if !is_taken {
        reducer.judge.failure.recipe = before;
    }
    is_taken
}

/// It is often enough, and makes every later check cheaper.
pub(super) fn try_last_step_alone(reducer: &mut SameFailureReducer<'_>) {
    if let Some(recipe) = &reducer.judge.failure.recipe
        && let [_, .., last] = recipe.steps()
    {
        let alone = recipe.with_steps(std::slice::from_ref(last));
        offer(reducer, alone);
    }
}

/// Says whether any went. A culprit stays.
pub(super) fn drop_steps(reducer: &mut SameFailureReducer<'_>) -> bool {
    let Some(mut recipe) = reducer.judge.failure.recipe.clone() else { return false };
    let (before, spelt_out) = (recipe.clone(), recipe.spelt_out());
    let kept = usize::from(reducer.judge.failure.is_vague());
    if kept == 0 && spelt_out != recipe && offer(reducer, spelt_out.clone()) {
        recipe = spelt_out;
    }
    for position in (0..recipe.steps().len().saturating_sub(kept)).rev() {
        let mut steps = recipe.steps().to_vec();
        steps.remove(position);
        let shorter = recipe.with_steps(&steps);
        if steps.len() >= recipe.fewest_steps() && offer(reducer, shorter.clone()) {
            recipe = shorter;
        }
    }
    recipe != before
}
