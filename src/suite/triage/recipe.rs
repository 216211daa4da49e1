//! The pass list of `spirv-opt`, which is reduced along with the case.

use super::SameFailureReducer;
use super::failure::is_alike;
use crate::case::Case;
use crate::check::{Checker, Finding, Report, Verdict};

const TOOL: &str = "spirv-opt:";

/// What `-O` and `-Os` do, as far as its passes can be run one by one. It stands in for them only where it fails too.
const STANDARD: &str = "wrap-opkill,eliminate-dead-branches,merge-return,inline-entry-points-exhaustive,\
    eliminate-dead-functions,private-to-local,convert-local-access-chains,eliminate-local-single-block,\
    eliminate-local-single-store,ssa-rewrite,eliminate-dead-code-aggressive,ccp,eliminate-dead-branches,\
    redundancy-elimination,combine-access-chains,simplify-instructions,vector-dce,eliminate-dead-inserts,\
    eliminate-dead-branches,simplify-instructions,if-conversion,copy-propagate-arrays,reduce-load-size,\
    eliminate-dead-code-aggressive,merge-blocks,redundancy-elimination,simplify-instructions,cfg-cleanup";

/// Never empty.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Recipe(Vec<String>);

impl Recipe {
    /// `subject` is as `--subject` takes it.
    pub fn of(subject: &str) -> Option<Self> {
        Some(Self(subject.strip_prefix(TOOL)?.split(',').map(str::to_owned).collect()))
    }

    pub fn check(&self, case: &Case, checker: &mut Checker) -> Report {
        let subject = format!("{TOOL}{}", self.0.join(",")).parse();
        subject.map(|subject| checker.with_subject(subject, |checker| checker.check(case))).unwrap_or_default()
    }

    fn fails(&self, case: &Case, like: &Finding, checker: &mut Checker) -> bool {
        matches!(self.check(case, checker).verdict, Verdict::Failed(finding) if is_alike(like, &finding))
    }

    fn first(&self, count: usize) -> Self {
        Self(self.0[..count].to_vec())
    }

    pub fn fails_before_last(&self, case: &Case, like: &Finding, checker: &mut Checker) -> bool {
        self.0.len() > 1 && self.first(self.0.len() - 1).fails(case, like, checker)
    }

    fn spelt_out(&self) -> Self {
        let passes = self.0.iter().flat_map(|pass| if pass.starts_with("-O") { STANDARD } else { pass }.split(','));
        Self(passes.map(str::to_owned).collect())
    }

    /// Cuts the list after the first pass with which the case fails, and names that. A device's own fault has none.
    pub fn end_at_culprit(&mut self, case: &Case, like: &Finding, checker: &mut Checker) -> Option<&str> {
        if !like.cause.blame.has_tool() {
            return None;
        }
        let spelt_out = self.spelt_out();
        if spelt_out != *self && spelt_out.fails(case, like, checker) {
            *self = spelt_out;
        }
        let length = super::bisect(self.0.len(), |count| self.first(count).fails(case, like, checker));
        self.0.truncate(length);
        self.0.last().map(String::as_str)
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
pub(super) fn try_last_pass_alone(reducer: &mut SameFailureReducer<'_>) {
    if let Some(Recipe(passes)) = &reducer.judge.failure.recipe
        && let [_, .., last] = &passes[..]
    {
        let alone = Recipe(vec![last.clone()]);
        offer(reducer, alone);
    }
}

/// Says whether any went. A culprit stays.
pub(super) fn drop_passes(reducer: &mut SameFailureReducer<'_>) -> bool {
    let Some(mut recipe) = reducer.judge.failure.recipe.clone() else { return false };
    let (before, spelt_out) = (recipe.clone(), recipe.spelt_out());
    let kept = usize::from(reducer.judge.failure.is_vague());
    if kept == 0 && spelt_out != recipe && offer(reducer, spelt_out.clone()) {
        recipe = spelt_out;
    }
    for position in (0..recipe.0.len() - kept).rev() {
        let mut shorter = recipe.clone();
        shorter.0.remove(position);
        if !shorter.0.is_empty() && offer(reducer, shorter.clone()) {
            recipe = shorter;
        }
    }
    recipe != before
}
