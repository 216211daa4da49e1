//! Runs programs as docs/ir.md defines them, under pipeline state as docs/library.md does. It shares no code with the
//! passes, so each checks the other.
//!
//! Every scalar carries what is known about it. Unwritten memory is undefined, and an unchecked operation on operands
//! that SPIR-V does not take gives poison. The bits of a computed NaN, and whatever depends on the order of atomics, are
//! unspecified. Such a value does no harm until it decides a branch, an address or a divisor: that stops the run, as all
//! undefined behaviour does.

mod arithmetic;
mod control;
mod convergent;
mod coverage;
mod image;
mod inputs;
mod machine;
mod memory;
mod outputs;
mod plan;
mod pure;
mod races;
mod schedule;
mod stage;

pub use coverage::{Coverage, StateField};

use super::exec::{Executor, Inputs, Outcome, Stop, run_pipeline};
use crate::ir::Program;
use crate::{Profile, RuntimeInfo};
use plan::Context;
use stage::StageInterpreter;

/// Runs the stages of a pipeline, which must pass [`verify`](crate::ir::verify).
///
/// They may stand as any pass left them. Once state has been lowered, `runtime` is the default.
pub fn interpret(
    stages: &[Program],
    profile: &Profile,
    runtime: &RuntimeInfo,
    inputs: &Inputs,
) -> Result<Outcome, Stop> {
    interpret_covering(stages, profile, runtime, inputs, &mut Coverage::default())
}

/// As [`interpret`], and adds what was executed to `coverage` if the run reaches its end.
pub fn interpret_covering(
    stages: &[Program],
    profile: &Profile,
    runtime: &RuntimeInfo,
    inputs: &Inputs,
    coverage: &mut Coverage,
) -> Result<Outcome, Stop> {
    let last_before_rasterizer = stages.iter().rposition(|program| program.stage.feeds_rasterizer());
    let prepare = |(index, program): (usize, &'_ Program)| {
        let last_before_rasterizer = last_before_rasterizer == Some(index);
        let state = &runtime.for_stage(program.stage, last_before_rasterizer);
        let context = Context { profile, state, producer: stages[..index].last(), last_before_rasterizer };
        StageInterpreter::new(&stages[index], &context).map_err(|stop| Stop { stage: Some(program.stage), ..stop })
    };
    let mut interpreters = stages.iter().enumerate().map(prepare).collect::<Result<Vec<_>, _>>()?;
    let mut outcome = run(&mut interpreters, inputs)?;
    // The second run knows less, so it takes the same path or stops, and finds no more contention.
    if interpreters.iter().any(StageInterpreter::needs_second_run) {
        outcome = run(&mut interpreters, inputs)?;
    }
    interpreters.iter().for_each(|interpreter| interpreter.add_coverage_to(coverage));
    Ok(outcome)
}

fn run(interpreters: &mut [StageInterpreter<'_>], inputs: &Inputs) -> Result<Outcome, Stop> {
    let mut executors: Vec<_> = interpreters.iter_mut().map(|interpreter| interpreter as &mut dyn Executor).collect();
    run_pipeline(&mut executors, inputs)
}
