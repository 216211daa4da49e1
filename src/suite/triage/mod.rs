//! From failing cases to one small reproducer for each cause. docs/triage.md describes the signatures.
//!
//! Most findings name their cause themselves: a line that panics, or a rule that a module breaks. A wrong result does
//! not. Its *key* adds the culprit, which is the first pass that breaks the case, and stays the same while the case
//! shrinks. Its signature adds the *shape* of the reduced program.

mod culprit;
mod failure;
mod kinship;
mod recipe;
mod shape;
mod signature;
mod triager;

pub(crate) use signature::is_same_cause;
pub use triager::{Sorted, Triager};

use super::case::Case;
use super::check::{Checker, Finding};
use super::reduce::{Budget, Reducer, instruction_count};
use crate::cause::{Blame, Kind};
use crate::language::{self, Source};
use failure::{Failure, SameFailure};
use shape::Shape;
use std::time::{Duration, Instant};

/// In instructions.
const NEARLY_REDUCED: usize = 24;

/// A failure, reduced and named by its cause.
#[derive(Debug)]
pub struct Triaged {
    pub case: Case,
    /// What the reduced case gives, under its final signature.
    pub finding: Finding,
    /// That of its cause, or the one under which a campaign has saved the cause before.
    pub signature: String,
    /// What `shadewright check` needs besides the reduced case.
    pub replay_options: Vec<String>,
    /// The failure does not show on every run.
    pub is_flaky: bool,
    /// False if time ran out, or the user interrupted, while the case could still shrink.
    pub is_complete: bool,
    /// How often a candidate was judged.
    pub checks: u32,
    pub time: Duration,
    shape: Shape,
}

/// What can be said of a failure's cause without reducing it. It stays the same while the case shrinks.
pub fn first_key(case: &Case, finding: &Finding, checker: &mut Checker) -> String {
    Failure::of(&as_checked(case, finding, checker), finding, checker).cause(&Shape::default()).to_string()
}

/// Reduces a case that gave `finding`, within `budget`. One that does not fail again comes back whole, as flaky.
pub fn triage(case: &Case, finding: &Finding, checker: &mut Checker, budget: impl Into<Budget>) -> Triaged {
    let (start, budget) = (Instant::now(), budget.into());
    let case = as_checked(case, finding, checker);
    let failure = Failure::of(&case, finding, checker);
    let finding = Finding { cause: failure.cause(&Shape::default()), ..finding.clone() };
    let (replay_options, is_reducible) =
        (checker.replay_options(&case, &finding), failure.is_reducible() && !budget.is_zero());
    let judge = SameFailure { checker, failure };
    let triaged = match is_reducible.then(|| Reducer::new(&case, judge, budget.after(start.elapsed()))).flatten() {
        Some(reducer) => reduce(reducer),
        None => {
            let (is_flaky, shape) =
                (is_reducible && budget.time.is_none_or(|time| start.elapsed() < time / 2), Shape::default());
            Triaged {
                case,
                signature: finding.signature(),
                finding,
                replay_options,
                is_flaky,
                is_complete: false,
                checks: 0,
                time: Duration::ZERO,
                shape,
            }
        }
    };
    Triaged { time: start.elapsed(), ..triaged }
}

/// A subject gets the modules as written, whatever the case says. Most oracles get only the translation of a source.
fn as_checked(case: &Case, finding: &Finding, checker: &Checker) -> Case {
    let is_of_front_end =
        matches!(finding.kind(), Kind::FrontEnd | Kind::Translation) && finding.cause.blame == Blame::Recompiler;
    let is_handed_over = matches!(case.source, Source::Spirv(_)) && finding.cause.blame.is_subject();
    let translated = if is_of_front_end || is_handed_over { None } else { language::translate(case).ok() };
    let case = translated.unwrap_or_else(|| case.clone());
    match checker.subject_for(&case) {
        Some(_) => Case { optimisation: shadewright_recompiler::Optimisation::AsWritten, round_trip: false, ..case },
        None => case,
    }
}

type SameFailureReducer<'a> = Reducer<SameFailure<'a>>;

fn reduce(mut reducer: SameFailureReducer<'_>) -> Triaged {
    recipe::try_last_pass_alone(&mut reducer);
    reducer.shrink();
    if recipe::drop_passes(&mut reducer) {
        reducer.shrink();
    }
    reducer.confirm();
    let shape = get_closer(&mut reducer);
    // A driver has many faults at a time, so where time ran out too soon, the place of the symptom has to do.
    let is_untold = shape.words.is_empty() && !reducer.is_complete();
    let symptom = Some(&reducer.best.evidence.0).filter(|finding| is_untold && finding.cause.blame.is_device());
    let cause = symptom.map_or_else(|| reducer.judge.failure.cause(&shape), |finding| finding.cause.clone());
    let reduction = reducer.finish();
    let (finding, replay_options) = reduction.evidence;
    Triaged {
        case: reduction.case,
        signature: cause.to_string(),
        finding: Finding { cause, ..finding },
        replay_options,
        is_flaky: reduction.is_flaky,
        is_complete: reduction.is_complete,
        checks: reduction.checks,
        time: Duration::ZERO,
        shape,
    }
}

/// Goes on from the programs that the culprit was given, and gives their shape. A wrong `umin` then shows as that,
/// and not as each operation whose guard has one. The smaller of the two cases is kept.
fn get_closer(reducer: &mut SameFailureReducer<'_>) -> Shape {
    let source = reducer.best.clone();
    let SameFailure { checker, failure } = &mut reducer.judge;
    let given = failure.culprits_input(&source.case, &source.evidence.0, checker);
    if given.is_some_and(|given| reducer.is_complete() && reducer.restart_from(given)) {
        reducer.shrink();
    }
    // Where a reduction ends by chance, or long before its end, what is left says little.
    let is_reduced = reducer.is_complete() || instruction_count(&reducer.best.case) <= NEARLY_REDUCED;
    let is_telling = reducer.judge.failure.is_vague() && is_reduced && !reducer.is_flaky();
    let shape = if is_telling { Shape::of(reducer) } else { Shape::default() };
    if instruction_count(&reducer.best.case) > instruction_count(&source.case) {
        reducer.best = source;
    }
    shape
}

/// The least count from 1 to `all` that fails, given that `all` does.
fn bisect(all: usize, mut fails: impl FnMut(usize) -> bool) -> usize {
    let (mut passing, mut failing) = (0, all);
    while passing + 1 < failing {
        let middle = passing.midpoint(failing);
        if fails(middle) {
            failing = middle;
        } else {
            passing = middle;
        }
    }
    failing
}
