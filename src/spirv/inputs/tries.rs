//! Runs the sets that a search tries, and keeps count of what that costs.

use super::fill::{self, Recipe};
use super::needs::Needs;
use crate::evaluate::{Trial, Trials};
use crate::machine::{Emission, Inputs, Outcome, Reason, Resources, Stop, Undefined, Varyings};
use crate::pipeline::Pipeline;

/// Costs are in steps of one lane. This is what a run costs before its first step, and for each word of its inputs.
const COST_OF_START: u64 = 1 << 16;
const COST_OF_WORD: u64 = 4;
/// The longest run that is waited for, at first and at last.
const MOST_PATIENCE: u64 = 1 << 22;
const LEAST_PATIENCE: u64 = 1 << 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Round {
    #[default]
    First,
    /// Its specialisation constants may make no sense, or the first round has done all that can be done with them.
    Further,
    /// It has the constants that an application would likely give, so it gets the means of a first round and more time.
    Likely,
}

/// What has gone into the search for one pipeline's inputs. Further rounds carry it on.
#[derive(Clone, Copy, Default)]
pub(super) struct Effort {
    pub cost: u64,
    pub round: Round,
    /// The last search found no set that writes, though the pipeline can.
    pub was_in_vain: bool,
    /// The runs that were given up for their length.
    pub endless_runs: u32,
    longest_that_ended: u64,
}

impl Effort {
    pub fn of(round: Round) -> Self {
        Self { round, ..Self::default() }
    }

    /// It halves with each endless run but the first, so that all of them cost about as much as three.
    fn patience(&self) -> u64 {
        let most = if self.round == Round::Likely { 4 * MOST_PATIENCE } else { MOST_PATIENCE };
        let left = most.checked_shr(self.endless_runs.saturating_sub(1)).unwrap_or(0);
        left.max(2 * self.longest_that_ended).clamp(LEAST_PATIENCE, most)
    }
}

/// A set on which the pipeline is defined.
pub(super) struct Defined {
    pub inputs: Inputs,
    /// No branch or address depends on a value that Vulkan leaves open. Otherwise only estimates can compare it.
    pub is_settled: bool,
    /// How many of the scalars that it writes have a value.
    pub work: usize,
    pub cost: u64,
}

pub(super) struct Tries<'a> {
    pub needs: &'a Needs,
    pub effort: &'a mut Effort,
    /// Whether all that a comparison can use will do: reads of texels that an image lacks, and results that only
    /// estimates give.
    pub is_lenient: bool,
    /// How many of the pipeline's instructions the last try got to.
    pub reach: usize,
    trials: Trials<'a>,
}

impl<'a> Tries<'a> {
    pub fn new(pipeline: &'a Pipeline<'a>, needs: &'a Needs, effort: &'a mut Effort) -> Self {
        Self { needs, effort, is_lenient: false, reach: 0, trials: Trials::new(pipeline.modules()) }
    }

    pub fn uses_subgroups(&self) -> bool {
        self.trials.uses_subgroups()
    }

    pub fn writes(&self) -> bool {
        self.trials.writes()
    }

    pub fn run(&mut self, start: &Inputs, recipe: &Recipe) -> Result<Defined, Stop> {
        let inputs = fill::by_recipe(self.needs, start.clone(), recipe);
        let before = self.effort.cost;
        let mut trial = self.evaluate(&inputs, Trials::by_ranges);
        let reason = trial.result.as_ref().err().map(|stop| stop.reason);
        let is_open = matches!(reason, Some(Reason::Unspecified | Reason::Undefined(Undefined::Divergence)));
        let is_settled = !is_open && !trial.has_read_outside;
        let start = Resources::new(&inputs)?;
        // Ranges say nothing of a long inexact expression, which estimates can still compare.
        let is_vague = self.is_lenient && trial.result.as_ref().is_ok_and(|outcome| work(outcome, &start) == 0);
        if is_open || is_vague || trial.has_read_outside && self.is_lenient {
            trial = self.evaluate(&inputs, Trials::by_estimates);
        }
        self.reach = trial.reach;
        let outcome = trial.result?;
        if trial.has_read_outside && !self.is_lenient {
            return Err(Stop::undefined(Undefined::OutOfRange, "a texel is outside its image"));
        }
        Ok(Defined { work: work(&outcome, &start), inputs, is_settled, cost: self.effort.cost - before })
    }

    fn evaluate(&mut self, inputs: &Inputs, run: fn(&mut Trials<'a>, &Inputs, u64) -> Trial) -> Trial {
        let patience = self.effort.patience();
        let trial = run(&mut self.trials, inputs, patience);
        let buffers = inputs.buffers.iter().map(|buffer| buffer.words.0.len() as u64);
        let words: u64 = buffers.chain(inputs.images.iter().map(|image| 4 * image.texel_count())).sum();
        self.effort.cost += COST_OF_START + trial.work + COST_OF_WORD * words;
        match &trial.result {
            Ok(_) => self.effort.longest_that_ended = self.effort.longest_that_ended.max(trial.work),
            Err(_) if trial.work > patience => self.effort.endless_runs += 1,
            Err(_) => {}
        }
        trial
    }
}

pub(super) fn is_out_of_range(stop: &Stop) -> bool {
    stop.reason == Reason::Undefined(Undefined::OutOfRange)
}

pub(super) fn work(outcome: &Outcome, start: &Resources) -> usize {
    let specified = |varyings: &Varyings| varyings.iter().filter(|(.., cell)| cell.is_specified()).count();
    let mut count = 0;
    for lane in outcome.stages.iter().flat_map(|stage| &stage.groups).flat_map(|group| &group.lanes) {
        count += specified(&lane.vertex.varyings);
        for emission in &lane.emissions {
            if let Emission::Vertex { vertex, .. } = emission {
                count += specified(&vertex.varyings);
            }
        }
    }
    for (after, before) in
        outcome.resources.buffers.iter().zip(&start.buffers).filter(|(after, before)| after != before)
    {
        let is_new = |&(offset, width, cell): &_| before.load(offset, width) != Some(cell);
        count += after.scalars().filter(is_new).filter(|(.., cell)| cell.is_specified()).count();
    }
    for (after, before) in outcome.resources.images.iter().zip(&start.images) {
        let cells = after.texels().as_flattened().iter().zip(before.texels().as_flattened());
        count += cells.filter(|(after, before)| after != before && after.is_specified()).count();
    }
    count
}
