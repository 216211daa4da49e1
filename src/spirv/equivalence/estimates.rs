//! Compares the estimates of two pipelines.

use super::{Compared, Halt, MAX_WORK, Pair, patience};
use crate::evaluate::{Evaluator, Floats, Lookups, Lost, Probe, run_all, work_of};
use crate::machine::{Comparison, Order, Reason, Stop, compare_written};

/// How often both are run again without the lanes that the last run lost.
const MAX_ROUNDS: usize = 8;

impl Pair<'_> {
    /// Both first take the likely side of each doubt. If they agree, the candidate has given one of the results that the
    /// reference allows. If not, only a difference that remains without any guess counts.
    pub(super) fn by_estimates(&self) -> Result<Compared, Halt> {
        let compile = |stages| Evaluator::all(stages, Floats::Estimates).map_err(Halt::Unknown);
        let mut runs = Runs { pair: self, reference: compile(&self.reference)?, candidate: compile(&self.candidate)? };
        let likely = runs.without_lost_lanes(true);
        let agrees = likely.as_ref().is_ok_and(|compared| !compared.differs());
        let has_guessed = runs.reference.iter().chain(&runs.candidate).any(|stage| stage.probe.has_guessed.get());
        if agrees || !has_guessed { likely } else { runs.without_lost_lanes(false) }
    }
}

struct Runs<'a> {
    pair: &'a Pair<'a>,
    reference: Vec<Evaluator<'a>>,
    candidate: Vec<Evaluator<'a>>,
}

impl Runs<'_> {
    /// A lane that either loses is left out of both from the start, so that they stay runs of the same draw.
    fn without_lost_lanes(&mut self, guesses: bool) -> Result<Compared, Halt> {
        let stages = self.reference.iter().zip(&self.candidate);
        let mut lost: Vec<_> = stages
            .map(|(ours, theirs)| Lost { scope: ours.sharing().max(theirs.sharing()), ..Lost::default() })
            .collect();
        for _ in 0..MAX_ROUNDS {
            if let Some(result) = self.round(guesses, &mut lost).transpose() {
                return result;
            }
        }
        let cause =
            first_cause(&lost).unwrap_or_else(|| Stop::new(Reason::Unspecified, "too many lanes are undecided"));
        Err(Halt::Unknown(cause))
    }

    /// `None` if further lanes were lost.
    fn round(&mut self, guesses: bool, lost: &mut [Lost]) -> Result<Option<Compared>, Halt> {
        let Self { pair, reference, candidate } = self;
        for (ours, lost) in reference.iter_mut().zip(&*lost) {
            ours.probe = Probe {
                lookups: Lookups::noting(),
                work_limit: Some(MAX_WORK),
                guesses,
                may_be_coarse: true,
                allows_partial_quads: true,
                allows_reads_outside: true,
                order: pair.order.as_ref().map(Order::for_next_run),
                lost: lost.clone(),
                ..Probe::default()
            };
        }
        let allowed = run_all(reference, pair.inputs);
        if take_losses(lost, reference) {
            return Ok(None);
        }
        let allowed = allowed.map_err(Halt::Unknown)?;
        let work_limit = patience(reference);
        // The candidate is only excused what the reference does too.
        for ((theirs, ours), lost) in candidate.iter_mut().zip(reference.iter_mut()).zip(&*lost) {
            theirs.probe = Probe {
                lookups: std::mem::take(&mut ours.probe.lookups).answering(),
                work_limit,
                guesses,
                may_be_coarse: ours.probe.was_coarse.get(),
                allows_partial_quads: ours.probe.had_partial_quad.get(),
                allows_reads_outside: ours.probe.has_read_outside.get(),
                lost: lost.clone(),
                ..Probe::default()
            };
        }
        let actual = run_all(candidate, pair.inputs);
        if take_losses(lost, candidate) {
            return Ok(None);
        }
        let actual = actual.map_err(|stop| Halt::of_candidate(stop, reference))?;
        if actual.is_undrawn() && !allowed.is_undrawn() {
            return Err(Halt::Unknown(Stop::new(Reason::Unspecified, "the candidate's coverage is not fixed")));
        }
        let comparison =
            Comparison { work: work_of(reference), ..compare_written(&allowed, &actual, &pair.start, true) };
        Ok(Some(Compared {
            comparison,
            allowed,
            actual,
            writes: reference.iter().any(Evaluator::writes),
            loss: first_cause(lost),
        }))
    }
}

/// Whether the run lost further lanes.
fn take_losses(lost: &mut [Lost], stages: &[Evaluator<'_>]) -> bool {
    let mut has_more = false;
    for (lost, stage) in lost.iter_mut().zip(stages) {
        has_more |= stage.probe.lost.sets.len() > lost.sets.len();
        lost.clone_from(&stage.probe.lost);
    }
    has_more
}

fn first_cause(lost: &[Lost]) -> Option<Stop> {
    lost.iter().find_map(|lost| lost.cause.clone())
}
