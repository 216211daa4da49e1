//! Counts the edges of an instrumented subject, keeps the modules that reach new ones, and makes further cases of those.
//! docs/feedback.md describes it.
//!
//! All jobs share one [`Guide`]. Its cases depend on what came before, so a failure carries its case along.

mod feedback;
mod lone;
mod mix;
mod parent;
mod pool;
mod variation;

pub use feedback::Feedback;

use super::Cases;
use super::learning::Draft;
use super::mutants::allow_for_seed;
use crate::case::Case;
use crate::check::{Checker, Finding, Report, Verdict};
use crate::files::FileError;
use crate::language::ir::generator::Without;
use crate::panic;
use crate::report::{EdgeCoverage, KeptCases, KeptFile, Label, Lesson, Recipe, fingerprint};
use crate::subject::Trace;
use crate::subject::worker::is_interrupted;
use mix::{Mix, Way};
use parent::{Parent, case_of};
use pool::Pool;
use shadewright_spirv::dice::Dice;
use shadewright_spirv::module::Parsed;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use variation::{recipe_of, variation};

/// In percent of the light mutants, for a command with `{flags}`: the module stays as it is, and draws other flags.
const OTHER_FLAGS: u32 = 50;
/// A heavy mutant has as many mutations as so many light ones.
const HEAVY_ROUNDS: u32 = 6;
/// In percent of the splices, in a campaign on seeds. The others take their code from a kept case.
const SEED_AS_DONOR: u32 = 30;
/// As for a seed. A larger module would take too much of the campaign's time.
const MAX_KEPT_WORDS: usize = 1 << 16;
/// Keeps these dice apart from those of a seed's mutant.
const DICE_KEY: u64 = 0x6775_6964;

/// What a guided campaign has found in its folder.
#[derive(Clone, Debug, Default)]
pub struct Inheritance {
    pub kept_cases: usize,
    /// Those of another build or command line.
    pub cases_to_run_again: usize,
    pub warning: Option<String>,
}

pub(super) enum Origin {
    Made(Way),
    /// It was kept for another build.
    Again(Box<Parent>),
}

impl Origin {
    pub const FRESH: Self = Self::Made(Way::Fresh);

    /// What a finding says that its case is a mutant of. `of_number` is the seed that its number stands for.
    pub fn ancestor(&self, of_number: Option<String>) -> Option<String> {
        match self {
            Self::Made(Way::Fresh) => of_number,
            Self::Made(_) => Some("one that was kept for its edges".to_owned()),
            Self::Again(_) => None,
        }
    }

    /// Like a user's module, it may be beyond the evaluator.
    fn is_lone_module(&self) -> bool {
        !matches!(self, Self::Made(Way::Fresh | Way::Variation))
    }
}

pub(super) struct Guide<'a> {
    feedback: &'a Feedback,
    cases: &'a Cases,
    folder: KeptCases,
    limits: String,
    state: Mutex<State>,
}

struct State {
    pool: Pool<Arc<Parent>>,
    /// The smallest is last.
    to_run_again: Vec<Parent>,
    /// How many in the folder this run has no use for, or has run again in vain.
    idle: usize,
    mix: Mix,
    /// Reached since the summary was last brought up to date.
    unreported: Vec<u32>,
}

/// A kept case must not bring in what these options keep out.
fn limits_of(cases: &Cases) -> String {
    match (cases.options.stage, cases.options.profile, cases.options.without) {
        (None, None, without) if without == Without::default() => String::new(),
        limits => fingerprint(format!("{limits:?}")),
    }
}

/// The error is a panic of the mutator.
fn drafting(index: u64, make: impl FnOnce() -> Option<Case>) -> Option<Result<Draft, Finding>> {
    panic::catch(|| make().map(|case| Draft::of(case, index))).map_err(|panic| Finding::panic(&panic)).transpose()
}

impl<'a> Guide<'a> {
    /// The campaign's folder is locked.
    pub fn open(feedback: &'a Feedback, cases: &'a Cases, folder: &Path) -> Result<(Self, Inheritance), FileError> {
        let (folder, limits) = (KeptCases::of_campaign(folder), limits_of(cases));
        let (files, warning) = if feedback.is_guiding { folder.list()? } else { Default::default() };
        let mut state =
            State { pool: Pool::new(), to_run_again: Vec::new(), idle: 0, mix: Mix::default(), unreported: vec![] };
        for KeptFile { path, label } in files {
            if !limits.is_empty() && label.limits != limits {
                state.idle += 1;
                continue;
            }
            if label.tool != feedback.tool {
                state.to_run_again.push(Parent::new(path, label.recipe));
                continue;
            }
            let edges = state.pool.untaken(&label.edges);
            if !edges.is_empty() {
                state.unreported.extend(state.pool.count_run(&edges));
                state.pool.insert(Arc::new(Parent::new(path, label.recipe)), edges, label.words);
            } else if label.limits == limits {
                // A run was killed while it replaced this one.
                KeptCases::remove(&path);
            } else {
                state.idle += 1;
            }
        }
        state.to_run_again.reverse();
        let inheritance =
            Inheritance { kept_cases: state.pool.len(), cases_to_run_again: state.to_run_again.len(), warning };
        Ok((Self { feedback, cases, folder, limits, state: Mutex::new(state) }, inheritance))
    }

    /// A job that panics ends the campaign, whose summary is still saved.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What takes the place of case `index`, if anything does. The error is a panic of the generator or the mutator.
    pub fn draw(&self, index: u64, left_out: &[Lesson]) -> Option<(Origin, Result<Draft, Finding>)> {
        if !self.feedback.is_guiding {
            return None;
        }
        let stale = self.state().to_run_again.pop();
        if let Some(parent) = stale {
            let draft = drafting(index, || parent.case())?;
            return Some((Origin::Again(Box::new(parent)), draft));
        }
        let mut dice = Dice::keyed(&[self.cases.seed, index, DICE_KEY]);
        let way = self.state().mix.choose(&mut dice);
        if way == Way::Fresh {
            return None;
        }
        let draft = self.offspring(way, index, left_out, &mut dice);
        if draft.is_none() {
            self.state().mix.add(way, 0, 0);
        }
        Some((Origin::Made(way), draft?))
    }

    fn offspring(&self, way: Way, index: u64, left_out: &[Lesson], dice: &mut Dice) -> Option<Result<Draft, Finding>> {
        let is_fit =
            |parent: &Arc<Parent>| way != Way::Variation || parent.recipe.is_some() && self.cases.seeds.is_none();
        let parent = Arc::clone(self.state().pool.pick(is_fit, dice)?);
        let made = match &parent.recipe {
            Some(recipe) if way == Way::Variation => variation(self.cases, recipe, index, dice),
            _ => drafting(index, || self.mutant(&parent, way, dice))?,
        };
        // What the kept case has too is no obstacle to it, since it passed.
        let unwanted: Vec<_> = left_out.iter().filter(|lesson| made.as_ref().is_ok_and(|it| it.has(lesson))).collect();
        if !unwanted.is_empty() {
            let own = drafting(index, || parent.case())?.ok()?;
            if !unwanted.iter().all(|lesson| own.has(lesson)) {
                return None;
            }
        }
        Some(made)
    }

    fn mutant(&self, parent: &Parent, way: Way, dice: &mut Dice) -> Option<Case> {
        if way == Way::LightMutant && self.feedback.takes_flags && dice.chance(OTHER_FLAGS) {
            return parent.with_other_flags(dice);
        }
        let rounds = if way == Way::HeavyMutant { HEAVY_ROUNDS } else { 1 };
        parent.mutant(&|dice| self.donor(dice), rounds, dice)
    }

    fn donor(&self, dice: &mut Dice) -> Option<Parsed> {
        if let Some(seeds) = self.cases.seeds.as_ref().filter(|_| dice.chance(SEED_AS_DONOR)) {
            return Parsed::from_words(&seeds.choose(dice).words).ok();
        }
        let kept = Arc::clone(self.state().pool.any(dice)?);
        kept.parsed()
    }

    /// As [`Cases::check`], and it hears what the subject did. The error ends the campaign.
    pub fn check(&self, index: u64, origin: &Origin, draft: &Draft, checker: &mut Checker) -> Result<Report, String> {
        let (mut report, traces) = checker.tracing(|checker| self.cases.check(index, Ok(&draft.case), checker));
        if origin.is_lone_module() {
            report = allow_for_seed(report);
        }
        if !is_interrupted() {
            self.hear(origin, draft, &report.verdict, &traces)?;
        }
        Ok(report)
    }

    fn hear(&self, origin: &Origin, draft: &Draft, verdict: &Verdict, traces: &[Trace]) -> Result<(), String> {
        self.feedback.check_unchanged()?;
        // The mutants of a case that fails or is declined would mostly end the same way, and hold up the campaign.
        let may_be_kept = match verdict {
            Verdict::Pass => true,
            Verdict::Inconclusive(_) => matches!(origin, Origin::Again(_)),
            _ => false,
        };
        let (mut new_edges, mut is_settled) = (0, false);
        let recipe = match origin {
            Origin::Made(_) => recipe_of(self.cases, draft),
            Origin::Again(old) => old.recipe.clone(),
        };
        for trace in traces {
            let mut state = self.state();
            let new = state.pool.count_run(&trace.edges);
            new_edges += new.len();
            state.unreported.extend(new);
            drop(state);
            if self.feedback.is_guiding && may_be_kept && trace.words.len() <= MAX_KEPT_WORDS {
                self.keep(&draft.case, recipe.as_ref(), trace).map_err(|error| error.to_string())?;
                is_settled = !trace.edges.is_empty();
            }
        }
        let words = traces.iter().map(|trace| trace.words.len()).sum();
        match origin {
            Origin::Made(way) => self.state().mix.add(*way, new_edges, words),
            Origin::Again(old) if is_settled => KeptCases::remove(&old.file),
            // A broken build must not cost the cases, so it waits for the next run.
            Origin::Again(_) => self.state().idle += 1,
        }
        Ok(())
    }

    /// If it reaches an edge that no kept case does, or makes larger ones needless.
    fn keep(&self, case: &Case, recipe: Option<&Recipe>, trace: &Trace) -> Result<(), FileError> {
        let words = trace.words.len();
        if !self.state().pool.has_use_for(&trace.edges, words) {
            return Ok(());
        }
        // This runs the module, which the other jobs should not wait for.
        let footing = lone::footing_of(case, &trace.words);
        let text = case_of(trace.words.clone(), footing.inputs.clone()).to_string();
        let pool = &mut self.state().pool;
        let (needless, edges) = pool.make_room(&trace.edges, words);
        if edges.is_empty() {
            return Ok(());
        }
        let (tool, limits) = (self.feedback.tool.clone(), self.limits.clone());
        let label = Label { version: Label::VERSION, tool, limits, words, edges, recipe: recipe.cloned() };
        let file = self.folder.add(&label, &text)?;
        let parent = Parent::of_module(file, label.recipe, trace.words.clone(), footing);
        pool.insert(Arc::new(parent), label.edges, words);
        needless.iter().for_each(|parent| KeptCases::remove(&parent.file));
        Ok(())
    }

    /// Brings a summary's edges to the age of `seconds`.
    pub fn report(&self, coverage: &mut EdgeCoverage, seconds: f64) {
        let mut state = self.state();
        if self.feedback.is_guiding {
            coverage.guided = true;
            coverage.kept_cases = (state.pool.len() + state.to_run_again.len() + state.idle) as u64;
        }
        if !state.unreported.is_empty() {
            coverage.add(&self.feedback.build, [(seconds, state.unreported.drain(..).collect())]);
        }
    }
}
