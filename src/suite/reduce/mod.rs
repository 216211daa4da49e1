//! Shrinks a case by its structure, for as long as a [`Judge`] finds its failure there.
//!
//! Each step visits the places where it could simplify a case. As in delta debugging, it first tries many at once,
//! then fewer, down to one at a time. The judge may be slow, so it only sees candidates that are smaller, well-formed,
//! free of undefined behaviour and new.

mod copy;
mod polish;
mod size;
mod steps;
mod test_command;
mod tidy;

pub use test_command::{TestCommand, TestCommandError};
pub(super) use tidy::name_resources;

use super::case::Case;
use super::language::ir::interpreter::{Trace, trace};
use super::subject::worker::is_interrupted;
use crate::language::{self, Source};
use crate::panic;
use rustc_hash::{FxBuildHasher, FxHashSet};
use shadewright_recompiler::ir::verify;
use size::Size;
use std::hash::BuildHasher;
use std::ops::Range;
use std::time::{Duration, Instant};
use steps::{Edit, Step};

/// How often a case must fail in a row to count as reliable.
const CONFIRMATIONS: u32 = 4;
/// How many runs measure how often a flaky case fails.
const SAMPLE: u32 = 12;
const MAX_TRIES: u32 = 12;
/// Steps that try every value on its own wait until a case is this small.
const SMALL: usize = 80;
/// How many invocations' inputs are tried as constants.
const MAX_LANES: usize = 16;

/// Says whether a case has the failure that is being kept.
pub trait Judge {
    /// What shows it.
    type Evidence: Clone;

    fn judge(&mut self, case: &Case) -> Option<Self::Evidence>;
}

#[derive(Debug)]
pub struct Reduction<E> {
    pub case: Case,
    pub evidence: E,
    /// The failure does not show on every run.
    pub is_flaky: bool,
    /// False if time ran out, or the user interrupted, while the case could still shrink.
    pub is_complete: bool,
    /// How often the judge was asked.
    pub checks: u32,
}

/// `None` if the judge never finds the failure in `case` itself.
pub fn reduce<J: Judge>(case: &Case, judge: J, time: Duration) -> Option<Reduction<J::Evidence>> {
    let mut reducer = Reducer::new(case, judge, time)?;
    reducer.shrink();
    reducer.confirm();
    Some(reducer.finish())
}

/// The IR instructions of all stages, with their terminators, or those of the case's assembly.
pub fn instruction_count(case: &Case) -> usize {
    case.source.instruction_count()
}

/// A case that has the failure.
#[derive(Clone)]
pub(super) struct Specimen<E> {
    pub case: Case,
    pub evidence: E,
    size: Size,
    /// By stage. Empty if the interpreter does not run the case to its end.
    traces: Vec<Trace>,
}

pub(super) struct Reducer<J: Judge> {
    pub judge: J,
    pub best: Specimen<J::Evidence>,
    deadline: Option<Instant>,
    /// The time after the deadline is for polishing.
    last_moment: Option<Instant>,
    /// How often a candidate may pass before it is given up: more than once for a flaky failure.
    tries: u32,
    checks: u32,
    /// Whether unused values are cleared from each candidate. Some faults need their dead code.
    sweeps: bool,
    /// Hashes of the texts of candidates.
    rejected: FxHashSet<u64>,
    /// Time ran out while there were steps to try.
    was_cut_short: bool,
}

fn traces_of(case: &Case, steps: usize) -> Vec<Trace> {
    panic::catch(|| trace(case.source.programs(), &case.profile, &case.runtime, &case.inputs, steps).ok())
        .ok()
        .flatten()
        .unwrap_or_default()
}

impl<J: Judge> Reducer<J> {
    pub fn new(case: &Case, mut judge: J, time: Duration) -> Option<Self> {
        let [deadline, last_moment] = [time - time / 8, time].map(|time| Instant::now().checked_add(time));
        let may_retry = |&run: &u32| run == 1 || !is_past(deadline);
        let (checks, evidence) =
            (1..=MAX_TRIES).take_while(may_retry).find_map(|run| Some((run, judge.judge(case)?)))?;
        let best = Specimen { case: case.clone(), evidence, size: Size::MAX, traces: traces_of(case, usize::MAX) };
        let rejected = FxHashSet::default();
        let mut reducer =
            Self { judge, best, deadline, last_moment, tries: 1, checks, sweeps: true, rejected, was_cut_short: false };
        if checks > 1 || !reducer.fails_every_time(1) {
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

    fn is_out_of_time(&self) -> bool {
        is_past(self.deadline)
    }

    fn ask_about_best(&mut self) -> bool {
        self.checks += 1;
        self.judge.judge(&self.best.case).is_some() || is_interrupted()
    }

    fn fails_every_time(&mut self, runs: u32) -> bool {
        (0..runs).all(|_| self.is_out_of_time() || self.ask_about_best())
    }

    /// Allows enough tries to see the failure nine times in ten.
    fn measure_flakiness(&mut self) {
        let failures = (0..SAMPLE).filter(|_| !self.is_out_of_time() && self.ask_about_best()).count();
        let passes = 1.0 - failures.max(1) as f64 / f64::from(SAMPLE + 1);
        self.tries = (0.1_f64.log(passes).ceil() as u32).clamp(2, MAX_TRIES);
        self.rejected.clear();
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
            if self.is_out_of_time() {
                break;
            }
            self.checks += 1;
            if let Some(evidence) = self.judge.judge(case) {
                return Some(evidence).filter(|_| !is_interrupted());
            }
        }
        None
    }

    /// Goes on from another case, whatever its size, if that has the failure.
    pub fn restart_from(&mut self, case: Case) -> bool {
        is_well_formed(&case) && self.adopt(case, Size::MAX)
    }

    /// Whether a case has the failure. The best one stays as it is.
    pub fn has_failure(&mut self, case: Case) -> bool {
        let best = self.best.clone();
        let has_failure = self.restart_from(case);
        self.best = best;
        has_failure
    }

    /// Whether the best case still has the failure, for a judge that now runs it differently.
    pub fn judge_has_changed(&mut self) -> bool {
        self.rejected.clear();
        self.ask(&self.best.case.clone()).map(|evidence| self.best.evidence = evidence).is_some()
    }

    fn adopt(&mut self, case: Case, size: Size) -> bool {
        // Undefined behaviour would excuse any result, so no step may bring it in.
        // Many steps make a loop endless, and little fuel shows that soon.
        let steps = self.best.traces.iter().map(|trace| trace.steps).max();
        let traces = traces_of(&case, steps.map_or(usize::MAX, |steps| 4 * steps + 1000));
        if traces.is_empty() && !self.best.traces.is_empty() {
            return false;
        }
        self.ask(&case).map(|evidence| self.best = Specimen { case, evidence, size, traces }).is_some()
    }

    /// Each candidate that is taken is smaller than the last, so reduction ends.
    fn offer(&mut self, mut candidate: Case) -> bool {
        tidy::tidy(&mut candidate, self.sweeps);
        if !is_well_formed(&candidate) {
            return false;
        }
        let text = candidate.to_string();
        let (size, hash) = (Size::of(&candidate, &text), FxBuildHasher.hash_one(&text));
        if size >= self.best.size || self.rejected.contains(&hash) {
            return false;
        }
        let is_taken = self.adopt(candidate, size);
        if !is_taken {
            self.rejected.insert(hash);
        }
        is_taken
    }

    /// Steps build on the IR's own code, so the fault in hand may make one panic. The best case then stands.
    pub fn shrink(&mut self) {
        self.was_cut_short = panic::catch(|| self.run_steps()).is_err() || self.is_out_of_time();
    }

    fn run_steps(&mut self) {
        // Assembly stays only if the failure needs it.
        let source = self.best.case.clone();
        if !source.source.is_ir() && !language::translate(&source).is_ok_and(|translated| self.restart_from(translated))
        {
            if let Source::Maxwell(_) = source.source {
                self.best.case = language::maxwell::shrink(&source, |case| {
                    self.ask(case).map(|evidence| self.best.evidence = evidence).is_some()
                });
            }
            return;
        }
        for sweeps in [true, false] {
            self.sweeps = sweeps;
            if self.best.size != Size::MAX || self.offer(self.best.case.clone()) {
                break;
            }
        }
        self.exhaust_each(steps::WHOLESALE);
        self.offer_edit(steps::fewest_lanes, 0, 0..usize::MAX);
        while self.cut() | self.bisect_lanes() | self.freeze_a_lane() | self.refine() {}
    }

    /// The steps that remove most take turns, with ever smaller chunks, so none spends checks on single instructions
    /// that another would have removed by the hundred.
    fn cut(&mut self) -> bool {
        let mut progress = self.exhaust_each(steps::STRUCTURAL);
        let mut chunk = usize::MAX;
        while chunk > 1 && !self.is_out_of_time() {
            chunk = chunk.min(instruction_count(&self.best.case)).div_ceil(2);
            for &(step, instructions_per_place) in steps::INTERLEAVED {
                progress |= self.scan(step, chunk.div_ceil(instructions_per_place));
            }
        }
        progress
    }

    fn refine(&mut self) -> bool {
        let is_small = instruction_count(&self.best.case) <= SMALL;
        (is_small && self.scan(steps::isolate_value, 1)) | self.exhaust_each(steps::FINE)
    }

    fn exhaust_each(&mut self, steps: &[Step]) -> bool {
        steps.iter().fold(false, |progress, &step| self.exhaust(step) | progress)
    }

    fn exhaust(&mut self, step: Step) -> bool {
        let (mut progress, mut chunk) = (false, self.places(step));
        while chunk > 0 && !self.is_out_of_time() {
            progress |= self.scan(step, chunk);
            chunk = if chunk == 1 { 0 } else { chunk.div_ceil(2) };
        }
        progress
    }

    /// Goes from the last place back: a late instruction takes with it the earlier ones that only it used.
    fn scan(&mut self, step: Step, chunk: usize) -> bool {
        let (mut progress, mut end) = (false, self.places(step));
        while end > 0 && !self.is_out_of_time() {
            let start = end.saturating_sub(chunk);
            end = start;
            if self.offer_edit(step, 0, start..start + chunk) {
                (progress, end) = (true, start.min(self.places(step)));
            }
        }
        progress
    }

    fn places(&self, step: Step) -> usize {
        let mut edit = Edit::new(&self.best.traces, 0, 0..0);
        step(&mut self.best.case.clone(), &mut edit);
        edit.places()
    }

    fn offer_edit(&mut self, step: Step, lane: usize, chosen: Range<usize>) -> bool {
        let mut candidate = self.best.case.clone();
        step(&mut candidate, &mut Edit::new(&self.best.traces, lane, chosen));
        self.offer(candidate)
    }

    /// Finds the fewest invocations that fail, so that the last of them is one that does.
    fn bisect_lanes(&mut self) -> bool {
        let mut progress = false;
        for position in 0..steps::lane_counts(&mut self.best.case).len() {
            let (mut passes, mut fails) = (0, *steps::lane_counts(&mut self.best.case)[position]);
            while passes + 1 < fails && !self.is_out_of_time() {
                let (mut candidate, count) =
                    (self.best.case.clone(), if passes == 0 { 1 } else { passes.midpoint(fails) });
                *steps::lane_counts(&mut candidate)[position] = count;
                if self.offer(candidate) { (progress, fails) = (true, count) } else { passes = count }
            }
        }
        progress
    }

    /// Gives all invocations the inputs of one, which makes the traced values those of a failing invocation.
    fn freeze_a_lane(&mut self) -> bool {
        let lanes = self.best.traces.iter().map(Trace::lanes).max().unwrap_or(0).min(MAX_LANES);
        (0..lanes).any(|lane| !self.is_out_of_time() && self.offer_edit(steps::freeze_inputs, lane, 0..usize::MAX))
    }

    /// Makes the best case read well.
    pub fn finish(mut self) -> Reduction<J::Evidence> {
        self.deadline = self.last_moment;
        for polish in polish::ALL {
            if self.is_out_of_time() || !self.best.case.source.is_ir() {
                break;
            }
            let mut candidate = self.best.case.clone();
            if panic::catch(|| polish(&mut candidate)).is_ok() && candidate.to_string() != self.best.case.to_string() {
                self.restart_from(candidate);
            }
        }
        for &step in if self.was_cut_short { steps::LAST_RESORT } else { &[] } {
            let _ = panic::catch(|| self.offer_edit(step, 0, 0..usize::MAX));
        }
        let (is_flaky, is_complete) = (self.is_flaky(), self.is_complete());
        Reduction { case: self.best.case, evidence: self.best.evidence, is_flaky, is_complete, checks: self.checks }
    }
}

fn is_well_formed(case: &Case) -> bool {
    case.source.programs().iter().all(|program| verify(program).is_ok())
}

fn is_past(deadline: Option<Instant>) -> bool {
    is_interrupted() || deadline.is_some_and(|deadline| Instant::now() >= deadline)
}
