//! Shrinks a case by its structure, for as long as a [`Judge`] finds its failure there. See docs/reducing.md.
//!
//! Each language has steps, which visit the places where they could simplify a case. As in delta debugging, a step is
//! first tried in many places at once, then in fewer, down to one at a time. The judge may be slow, so it only sees
//! candidates that are smaller, new, and as valid and as free of undefined behaviour as the best case so far.

mod budget;
mod search;
pub(crate) mod settings;
mod standalone;
mod test_command;

pub use budget::Budget;
pub use standalone::{Standalone, standalone};
pub use test_command::{TestCommand, TestCommandError};

pub(crate) use crate::language::ir::shrink::name_resources;
pub(crate) use search::{Search, Shrinker, Size, Step};

use super::case::Case;
use super::subject::worker::is_interrupted;
use crate::language::Standing;
use crate::panic;
use budget::Meter;
use rustc_hash::FxHashSet;

/// How often a case must fail in a row to count as reliable.
const CONFIRMATIONS: u32 = 4;
/// How many runs measure how often a flaky case fails.
const SAMPLE: u32 = 12;
const MAX_TRIES: u32 = 12;
/// The size of a case that no step has tidied yet.
const UNMEASURED: Size = [usize::MAX; 6];

/// Says whether a case has the failure that is being kept.
pub trait Judge {
    /// What shows it.
    type Evidence: Clone;

    fn judge(&mut self, case: &Case) -> Option<Self::Evidence>;

    fn guard(&self) -> Guard {
        Guard::Behaviour
    }
}

/// What a reduction keeps defined, where the reference run shows that the input has it so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// For a failure that needs no run, such as a tool's crash. The IR is guarded all the same, since its steps work
    /// from a run.
    Nothing,
    /// Undefined behaviour would excuse any result.
    Behaviour,
    /// Also the values that a module writes, for a judge that cannot tell which of them may be anything.
    Results,
}

#[derive(Debug)]
pub struct Reduction<E> {
    pub case: Case,
    pub evidence: E,
    /// The failure does not show on every run.
    pub is_flaky: bool,
    /// False if the budget ran out, or the user interrupted, while the case could still shrink.
    pub is_complete: bool,
    /// How often the judge was asked.
    pub checks: u32,
}

/// `None` if the judge never finds the failure in `case` itself.
pub fn reduce<J: Judge>(case: &Case, judge: J, budget: impl Into<Budget>) -> Option<Reduction<J::Evidence>> {
    let mut reducer = Reducer::new(case, judge, budget)?;
    reducer.shrink();
    reducer.confirm();
    Some(reducer.finish())
}

/// The instructions in the functions of all stages, with their terminators.
pub fn instruction_count(case: &Case) -> usize {
    case.source.instruction_count()
}

/// A case that has the failure.
#[derive(Clone)]
pub(super) struct Specimen<E> {
    pub case: Case,
    pub evidence: E,
    size: Size,
    hash: u64,
    standing: Standing,
}

pub(super) struct Reducer<J: Judge> {
    pub judge: J,
    pub best: Specimen<J::Evidence>,
    meter: Meter,
    /// How often a candidate may pass before it is given up: more than once for a flaky failure.
    tries: u32,
    /// Whether unused values are cleared from each candidate. Some faults need their dead code.
    sweeps: bool,
    /// Hashes of candidates.
    rejected: FxHashSet<u64>,
    /// See [`Shrinker::has_additive_hashes`].
    rejected_edits: FxHashSet<u64>,
    /// The budget ran out while there were steps to try.
    was_cut_short: bool,
}

impl<J: Judge> Reducer<J> {
    pub fn new(case: &Case, mut judge: J, budget: impl Into<Budget>) -> Option<Self> {
        let mut meter = Meter::new(budget.into());
        let evidence = loop {
            meter.checks += 1;
            match judge.judge(case) {
                Some(evidence) => break evidence,
                None if meter.checks == MAX_TRIES || meter.is_spent() => return None,
                None => {}
            }
        };
        let standing = examine(case, &Standing::Unknown, judge.guard()).unwrap_or(Standing::Unknown);
        let best = Specimen { case: case.clone(), evidence, size: UNMEASURED, hash: 0, standing };
        let (rejected, rejected_edits) = Default::default();
        let mut reducer =
            Self { judge, best, meter, tries: 1, sweeps: true, rejected, rejected_edits, was_cut_short: false };
        if reducer.meter.checks > 1 || !reducer.fails_every_time(1) {
            reducer.measure_flakiness();
        }
        Some(reducer)
    }

    pub fn is_flaky(&self) -> bool {
        self.tries > 1
    }

    pub fn is_complete(&self) -> bool {
        !self.was_cut_short
    }

    fn ask_about_best(&mut self) -> bool {
        self.meter.checks += 1;
        self.judge.judge(&self.best.case).is_some() || is_interrupted()
    }

    fn fails_every_time(&mut self, runs: u32) -> bool {
        (0..runs).all(|_| self.is_spent() || self.ask_about_best())
    }

    /// Allows enough tries to see the failure nine times in ten.
    fn measure_flakiness(&mut self) {
        let failures = (0..SAMPLE).filter(|_| !self.is_spent() && self.ask_about_best()).count();
        let passes = 1.0 - failures.max(1) as f64 / f64::from(SAMPLE + 1);
        self.tries = (0.1_f64.log(passes).ceil() as u32).clamp(2, MAX_TRIES);
        self.rejected.clear();
        self.rejected_edits.clear();
    }

    /// Runs the small case a few more times. If it proves flaky, candidates may have been given up too soon.
    pub fn confirm(&mut self) {
        if !self.is_flaky() && !self.fails_every_time(CONFIRMATIONS) {
            self.measure_flakiness();
            self.shrink();
        }
    }

    /// Asks the judge, as often as a flaky failure needs.
    fn ask(&mut self, case: &Case) -> Option<J::Evidence> {
        for _ in 0..self.tries {
            if self.is_spent() {
                break;
            }
            self.meter.checks += 1;
            if let Some(evidence) = self.judge.judge(case) {
                return Some(evidence).filter(|_| !is_interrupted());
            }
        }
        None
    }

    /// Goes on from another case, whatever its size, if that has the failure.
    pub fn restart_from(&mut self, case: Case) -> bool {
        case.source.shrinker().measure(&case).is_some_and(|(_, hash)| self.adopt(case, UNMEASURED, hash))
    }

    /// Whether the best case still has the failure, for a judge that now runs it differently.
    pub fn judge_has_changed(&mut self) -> bool {
        self.rejected.clear();
        self.rejected_edits.clear();
        let Some(evidence) = self.ask(&self.best.case.clone()) else { return false };
        self.best.evidence = evidence;
        true
    }

    fn adopt(&mut self, case: Case, size: Size, hash: u64) -> bool {
        let Some(standing) = examine(&case, &self.best.standing, self.judge.guard()) else { return false };
        let Some(evidence) = self.ask(&case) else { return false };
        self.best = Specimen { case, evidence, size, hash, standing };
        true
    }

    /// Steps build on the IR's own code, so the fault in hand may make one panic. The best case then stands.
    pub fn shrink(&mut self) {
        self.was_cut_short = panic::catch(|| self.run_steps()).is_err() || self.is_spent();
    }

    fn run_steps(&mut self) {
        if let Some(translated) = crate::language::simpler_to_reduce(&self.best.case) {
            self.restart_from(translated);
        }
        for sweeps in [true, false] {
            self.sweeps = sweeps;
            if self.best.size != UNMEASURED || self.offer(self.best.case.clone()) {
                break;
            }
        }
        self.best.case.source.shrinker().shrink(self);
    }

    /// Makes the best case read well.
    pub fn finish(mut self) -> Reduction<J::Evidence> {
        self.meter.holds_reserve = false;
        let (shrinker, was_cut_short) = (self.best.case.source.shrinker(), self.was_cut_short);
        let _ = panic::catch(|| shrinker.polish(&mut self, was_cut_short));
        let (is_flaky, is_complete, checks) = (self.is_flaky(), self.is_complete(), self.meter.checks);
        Reduction { case: self.best.case, evidence: self.best.evidence, is_flaky, is_complete, checks }
    }
}

impl<J: Judge> Search for Reducer<J> {
    fn best(&self) -> &Case {
        &self.best.case
    }

    fn standing(&self) -> &Standing {
        &self.best.standing
    }

    fn is_spent(&self) -> bool {
        self.meter.is_spent()
    }

    /// Each candidate that is taken is smaller than the last, so reduction ends.
    fn offer(&mut self, mut candidate: Case) -> bool {
        let shrinker = candidate.source.shrinker();
        shrinker.tidy(&mut candidate, self.sweeps);
        let Some((size, hash)) = shrinker.measure(&candidate) else { return false };
        let edit = shrinker.has_additive_hashes().then(|| hash.wrapping_sub(self.best.hash));
        let is_known = self.rejected.contains(&hash) || edit.is_some_and(|edit| self.rejected_edits.contains(&edit));
        if size >= self.best.size || is_known {
            return false;
        }
        let checks_before = self.meter.checks;
        let is_taken = self.adopt(candidate, size, hash);
        if !is_taken && !self.is_spent() {
            self.rejected.insert(hash);
            // What only the guard refused costs no check to try again.
            self.rejected_edits.extend(edit.filter(|_| self.meter.checks > checks_before));
        }
        is_taken
    }

    fn forget_edits(&mut self) {
        self.rejected_edits.clear();
    }

    fn restart_from(&mut self, case: Case) -> bool {
        Reducer::restart_from(self, case)
    }
}

fn examine(case: &Case, best: &Standing, guard: Guard) -> Option<Standing> {
    panic::catch(|| case.source.shrinker().examine(case, best, guard)).ok().flatten()
}
