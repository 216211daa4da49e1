//! From failing cases to one small reproducer for each cause. docs/triage.md describes the signatures.
//!
//! Most findings name their cause themselves: a line that panics, a stack, or a rule that a module breaks. A wrong
//! result, a hang or a bare crash does not. Its *key* adds the culprit, which is the first pass that breaks the case, and
//! stays the same while the case shrinks. Its signature adds the *trigger*: what the reduced case cannot do without.

mod cost;
mod culprit;
mod failure;
mod recipe;
mod shape;
mod triager;
mod trigger;

pub use triager::{KnownCause, Sorted, Triager};
pub use trigger::Trigger;
pub(crate) use trigger::instruction_for;

use crate::case::Case;
use crate::cause::{Blame, Kind};
use crate::check::{Checker, Finding};
use crate::language::{self, Source};
use crate::reduce::{Budget, Judge, Reducer, instruction_count};
use crate::subject::worker::{in_haste, is_interrupted, stack};
use failure::{Failure, SameFailure};
use shape::Shape;
use std::time::{Duration, Instant};
use trigger::Modules;

/// In instructions.
const NEARLY_REDUCED: usize = 24;
/// For naming a failure that nobody asked to have reduced.
const NAMING_BUDGET: Budget = Budget { checks: Some(1000), time: None };
/// How long a tool that hangs runs under the debugger before it is asked where it is.
const TIME_TO_HANG: Duration = Duration::from_secs(3);
const TIME_TO_CRASH: Duration = Duration::from_secs(20);

/// A failure, reduced and named by its cause.
#[derive(Debug)]
pub struct Triaged {
    pub case: Case,
    /// What the reduced case gives, under its final cause.
    pub finding: Finding,
    pub signature: String,
    /// The signature without what only the reduction showed.
    pub key: String,
    pub trigger: Trigger,
    /// The signature stands for one cause. If not, it only says how the case fails.
    pub is_sorted: bool,
    /// What `shadewright check` needs besides the reduced case.
    pub replay_options: Vec<String>,
    /// The failure does not show on every run.
    pub is_flaky: bool,
    /// False if the budget ran out, or the user interrupted, while the case could still shrink.
    pub is_complete: bool,
    /// How often a candidate was judged.
    pub checks: u32,
    pub time: Duration,
    /// Where a debugger saw the tool crash.
    site: Option<String>,
    failure: Failure,
}

/// What can be said of a failure's cause without reducing it. It stays the same while the case shrinks.
pub fn first_key(case: &Case, finding: &Finding, checker: &mut Checker) -> String {
    Failure::of(&as_checked(case, finding, checker), finding, checker).cause(&Shape::default()).to_string()
}

/// The signature of a failure whose own words name its cause.
pub fn evident_signature(finding: &Finding) -> Option<String> {
    (!failure::is_vague(finding)).then(|| failure::essence(finding).to_string())
}

/// The signature that a campaign would give a failure, and whether that stands for one cause.
pub fn name(case: &Case, finding: &Finding, known: &[KnownCause], checker: &mut Checker) -> (String, bool) {
    if let Some(signature) = evident_signature(finding) {
        return (signature, true);
    }
    match Triager::new(known.iter().cloned()).sort(case, finding, checker, NAMING_BUDGET) {
        Sorted::Repeat(signature) => (signature, true),
        Sorted::Reduced(triaged) => (triaged.signature, triaged.is_sorted),
    }
}

/// Reduces a case that gave `finding`, within `budget`. One that does not fail again comes back whole, as flaky.
pub fn triage(case: &Case, finding: &Finding, checker: &mut Checker, budget: impl Into<Budget>) -> Triaged {
    let (start, budget) = (Instant::now(), budget.into());
    let case = as_checked(case, finding, checker);
    let failure = Failure::of(&case, finding, checker);
    let left = || budget.after(start.elapsed());
    let is_reducible = failure.is_reducible() && !left().is_zero() && !is_interrupted();

    let mut triaged = is_reducible.then(|| in_haste(|| reduce(&case, &failure, checker, left()))).flatten();
    // Haste may take a slow tool for one that hangs, trust too few timings, or blame a case for what another left
    // in a driver.
    let was_risky = matches!(failure.kind(), Kind::Hang | Kind::Slower) || failure.blame().device().is_some();
    if was_risky && triaged.as_mut().is_some_and(|triaged| !triaged.is_flaky && !triaged.confirm(checker)) {
        triaged = reduce(&case, &failure, checker, left());
    }
    let mut triaged = triaged.unwrap_or_else(|| Triaged {
        is_flaky: is_reducible && !left().is_zero() && !is_interrupted(),
        ..Triaged::whole(case, finding, failure, checker)
    });
    if is_reducible {
        triaged.debug(checker);
    }
    Triaged { time: start.elapsed(), ..triaged }
}

impl Triaged {
    fn whole(case: Case, finding: &Finding, failure: Failure, checker: &Checker) -> Self {
        let cause = failure.cause(&Shape::default());
        Self {
            replay_options: checker.replay_options(&case, finding),
            case,
            signature: cause.to_string(),
            key: cause.to_string(),
            finding: Finding { cause: Box::new(cause), ..finding.clone() },
            trigger: Trigger::Unknown,
            is_sorted: !failure.is_vague(),
            is_flaky: false,
            is_complete: false,
            checks: 0,
            time: Duration::ZERO,
            site: None,
            failure,
        }
    }

    /// Whether its subject has passes or flags.
    pub fn has_recipe(&self) -> bool {
        self.failure.recipe.is_some()
    }

    /// Runs `work` with the subject's passes or flags as they have been reduced.
    pub fn with_its_subject<T>(&self, checker: &mut Checker, work: impl FnOnce(&mut Checker) -> T) -> T {
        match &self.failure.recipe {
            Some(recipe) => recipe.apply(checker, work),
            None => work(checker),
        }
    }

    /// Whether the reduced case fails at leisure too. It then has the message and the backtrace of that run.
    fn confirm(&mut self, checker: &mut Checker) -> bool {
        checker.restart_devices();
        let evidence = SameFailure { checker, failure: self.failure.clone() }.judge(&self.case);
        let Some((finding, _)) = evidence else { return is_interrupted() };
        self.finding = Finding { cause: self.finding.cause.clone(), ..finding };
        true
    }

    /// Asks a debugger for the backtrace of a command that has printed none.
    fn debug(&mut self, checker: &mut Checker) {
        let patience = match self.finding.kind() {
            _ if self.finding.cause.blame != Blame::Tool || !self.finding.backtrace.is_empty() || is_interrupted() => {
                return;
            }
            Kind::Crash => TIME_TO_CRASH,
            Kind::Hang => TIME_TO_HANG,
            _ => return,
        };
        let modules = checker.handed_modules(&self.case).unwrap_or_default();
        let with_frames = self.with_its_subject(checker, |checker| {
            let mut outputs = modules.iter().filter_map(|(_, words)| checker.debug(&self.case, words, patience));
            outputs.find(|output| !stack::frames(output).is_empty())
        });
        if let Some(output) = with_frames {
            self.finding.backtrace = stack::frames(&output);
            self.site = stack::site(&output).filter(|_| self.finding.kind() == Kind::Crash);
        }
    }
}

/// A subject gets the modules as written, whatever the case says. Most oracles get only the translation of a source.
fn as_checked(case: &Case, finding: &Finding, checker: &Checker) -> Case {
    let is_of_front_end = matches!(finding.kind(), Kind::FrontEnd | Kind::Translation | Kind::ChangedMeaning)
        && finding.cause.blame == Blame::Recompiler;
    let is_handed_over = matches!(case.source, Source::Spirv(_)) && finding.cause.blame.is_subject();
    let translated = if is_of_front_end || is_handed_over { None } else { language::translate(case).ok() };
    let case = translated.unwrap_or_else(|| case.clone());
    match checker.subject_for(&case) {
        Some(_) => Case { optimisation: shadewright_recompiler::Optimisation::AsWritten, round_trip: false, ..case },
        None => case,
    }
}

type SameFailureReducer<'a> = Reducer<SameFailure<'a>>;

/// `None` if the case does not fail again.
fn reduce(case: &Case, failure: &Failure, checker: &mut Checker, budget: Budget) -> Option<Triaged> {
    let mut reducer = Reducer::new(case, SameFailure { checker, failure: failure.clone() }, budget)?;
    recipe::try_last_step_alone(&mut reducer);
    reducer.shrink();
    if recipe::drop_steps(&mut reducer) {
        reducer.shrink();
    }
    reducer.confirm();
    let mut told = get_closer(&mut reducer);
    if failure.kind().is_cost() {
        let SameFailure { checker, failure } = &mut reducer.judge;
        told.take_if(|(trigger, _)| !cost::trigger_explains(trigger, case, failure, checker));
    }
    let is_sorted = !failure.is_vague() || told.is_some() && !is_interrupted();
    let (trigger, shape) = told.filter(|_| is_sorted).unwrap_or_default();
    let failure = reducer.judge.failure.clone();
    let (cause, reduction) = (failure.cause(&shape), reducer.finish());
    let (finding, replay_options) = reduction.evidence;
    Some(Triaged {
        case: reduction.case,
        signature: cause.to_string(),
        key: failure.cause(&Shape::default()).to_string(),
        finding: Finding { cause: Box::new(cause), ..finding },
        trigger,
        is_sorted,
        replay_options,
        is_flaky: reduction.is_flaky,
        is_complete: reduction.is_complete,
        checks: reduction.checks,
        time: Duration::ZERO,
        site: None,
        failure,
    })
}

/// Goes on from the programs that the culprit was given, and says what they need. A wrong `umin` then shows as that,
/// and not as each operation whose guard has one. The smaller of the two cases is kept.
fn get_closer(reducer: &mut SameFailureReducer<'_>) -> Option<(Trigger, Shape)> {
    let source = reducer.best.clone();
    let SameFailure { checker, failure } = &mut reducer.judge;
    let given = failure.culprits_input(&source.case, &source.evidence.0, checker);
    let is_for_subject = failure.blame().is_subject();
    if !is_for_subject && given.is_some_and(|given| reducer.is_complete() && reducer.restart_from(given)) {
        reducer.shrink();
    }
    // Where a reduction ends by chance, or long before its end, what is left says little.
    let is_reduced = reducer.is_complete() || instruction_count(&reducer.best.case) <= NEARLY_REDUCED;
    let is_telling = reducer.judge.failure.is_vague() && is_reduced && !reducer.is_flaky();
    let told = is_telling.then(|| tell(&reducer.best.case, &mut reducer.judge));
    if instruction_count(&reducer.best.case) > instruction_count(&source.case) {
        reducer.best = source;
    }
    told
}

fn tell(case: &Case, judge: &mut SameFailure<'_>) -> (Trigger, Shape) {
    if let Some(modules) = Modules::of(case, &judge.failure, judge.checker) {
        let (trigger, words) = Trigger::of(&modules, &judge.failure, judge.checker);
        if trigger != Trigger::Unknown {
            return (trigger, Shape { words, ..Shape::default() });
        }
    }
    let mut shape = match case.source {
        Source::Ir(_) => Shape::of(case, judge),
        Source::Spirv(_) => Shape {
            words: case.source.telling_words().into_iter().map(trigger::word_for).collect(),
            ..Shape::default()
        },
        Source::Maxwell(_) | Source::Tgsi(_) | Source::Arb(_) => {
            Shape { words: case.source.telling_words(), ..Shape::default() }
        }
    };
    if shape.words.is_empty() {
        // Only a failure that every shader has goes by its key alone.
        shape.words.insert(case.source.last_stage().map_or("declarations", |stage| stage.name()));
    }
    let operations = shape.operations.iter().map(|op| op.name().to_owned()).collect();
    (if shape.operations.is_empty() { Trigger::Unknown } else { Trigger::Operations(operations) }, shape)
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
