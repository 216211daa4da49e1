//! Shrinks a failing case by its structure, keeping the failure.
//!
//! Each step visits the places where it could simplify a case. As in delta debugging, it first tries them all at once,
//! then halves of them, down to one at a time.

mod steps;
mod tidy;

use super::case::Case;
use super::check::{Checker, Finding, Verdict};
use super::interpreter::interpret;
use super::isolation::is_interrupted;
use crate::ir::verify;
use std::ops::Range;
use std::time::{Duration, Instant};

#[derive(Debug)]
#[non_exhaustive]
pub struct Reduction {
    pub case: Case,
    /// What the reduced case gives. It has the original's signature.
    pub finding: Finding,
    /// False if time ran out, or the user interrupted, while the case could still shrink.
    pub is_complete: bool,
}

/// The error is the verdict on a case that does not fail.
pub fn reduce(case: &Case, checker: &mut Checker, time: Duration) -> Result<Reduction, Verdict> {
    let finding = match checker.check(case).verdict {
        Verdict::Failed(finding) => finding,
        other => return Err(other),
    };
    let mut reducer = Reducer {
        checker,
        deadline: Instant::now().checked_add(time),
        must_be_defined: is_defined(case),
        sweeps: true,
        size: usize::MAX,
        best: Reduction { case: case.clone(), finding, is_complete: false },
    };
    // Some faults need their dead code.
    if !reducer.offer(case.clone()) {
        reducer.sweeps = false;
        reducer.offer(case.clone());
    }
    while steps::ALL.iter().fold(false, |progress, &step| reducer.exhaust(step) | progress) {}
    reducer.best.is_complete = !reducer.is_out_of_time();
    Ok(reducer.best)
}

fn is_defined(case: &Case) -> bool {
    interpret(&case.stages, &case.profile, &case.runtime, &case.inputs).is_ok()
}

/// Tells a step which of its places to simplify, and counts them.
struct Chooser {
    chosen: Range<usize>,
    seen: usize,
}

impl Chooser {
    fn takes_next(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}

type Step = fn(&mut Case, &mut Chooser);

struct Reducer<'a> {
    checker: &'a mut Checker,
    deadline: Option<Instant>,
    /// Undefined behaviour would excuse any result, so no step may bring it in.
    must_be_defined: bool,
    sweeps: bool,
    /// The length of the best case's text. Each accepted step lowers it, so reduction ends.
    size: usize,
    best: Reduction,
}

impl Reducer<'_> {
    fn is_out_of_time(&self) -> bool {
        is_interrupted() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The case with some places simplified, and how many places there were.
    fn apply(&self, step: Step, chosen: Range<usize>) -> (Case, usize) {
        let (mut candidate, mut chooser) = (self.best.case.clone(), Chooser { chosen, seen: 0 });
        step(&mut candidate, &mut chooser);
        (candidate, chooser.seen)
    }

    /// Goes from the last place back: a late instruction takes with it the earlier ones that only it used.
    fn exhaust(&mut self, step: Step) -> bool {
        let (mut progress, mut chunk) = (false, usize::MAX);
        loop {
            let mut end = self.apply(step, 0..0).1;
            chunk = chunk.min(end);
            while end > 0 && !self.is_out_of_time() {
                let start = end.saturating_sub(chunk);
                let (candidate, places) = self.apply(step, start..end);
                progress |= start < places && self.offer(candidate);
                end = start.min(places);
            }
            if chunk <= 1 || self.is_out_of_time() {
                return progress;
            }
            chunk = chunk.div_ceil(2);
        }
    }

    fn offer(&mut self, mut candidate: Case) -> bool {
        tidy::tidy(&mut candidate, self.sweeps);
        let size = candidate.to_string().len();
        let is_well_formed = || candidate.stages.iter().all(|program| verify(program).is_ok());
        if size >= self.size || !is_well_formed() || (self.must_be_defined && !is_defined(&candidate)) {
            return false;
        }
        match self.checker.check(&candidate).verdict {
            Verdict::Failed(finding) if finding.signature == self.best.finding.signature => {
                (self.best.case, self.best.finding, self.size) = (candidate, finding, size);
                true
            }
            _ => false,
        }
    }
}
