//! Runs for a reducer, which must soon give up on a loop that a step has made endless, and wants the values on the way.

use super::{Evaluator, Floats, run_all};
use crate::machine::{Inputs, Outcome, Stop};
use crate::pipeline::Pipeline;
use crate::shrink::Seen;

/// As [`Pipeline::allowed`], or without `is_ranged` as [`Pipeline::run`]. It also gives the work of the busiest stage,
/// which is the steps of all its lanes, and is out of fuel where that would pass `work_limit`.
pub fn run_within(
    pipeline: &Pipeline<'_>,
    inputs: &Inputs,
    is_ranged: bool,
    work_limit: Option<u64>,
) -> Result<(Outcome, u64), Stop> {
    let mut stages = Evaluator::all(&pipeline.modules(), if is_ranged { Floats::Ranges } else { Floats::Nominal })?;
    stages.iter_mut().for_each(|stage| stage.probe.work_limit = work_limit);
    let outcome = run_all(&mut stages, inputs)?;
    Ok((outcome, stages.iter().map(|stage| stage.probe.work).max().unwrap_or(0)))
}

/// For each stage, the last values of the first lane of its last group.
pub fn seen_values(pipeline: &Pipeline<'_>, inputs: &Inputs) -> Result<Vec<Seen>, Stop> {
    let mut stages = Evaluator::all(&pipeline.modules(), Floats::Nominal)?;
    run_all(&mut stages, inputs)?;
    let of_stage = |Evaluator { code, storage, .. }: &Evaluator<'_>| {
        let lanes = storage.cells.len() / code.registers as usize;
        let bits = |&register: &u32| {
            storage.cells.get(register as usize * lanes).filter(|cell| cell.is_known()).map(|cell| cell.bits())
        };
        let values = (0..).zip(&code.values).filter(|(_, registers)| (1..=16).contains(&registers.len()));
        values.filter_map(|(id, registers)| Some((id, registers.iter().map(bits).collect::<Option<_>>()?))).collect()
    };
    Ok(stages.iter().map(of_stage).collect())
}
