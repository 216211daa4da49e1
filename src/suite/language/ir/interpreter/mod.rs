//! Runs programs as docs/ir.md defines them, under pipeline state as docs/library.md does. It shares no code with the
//! passes, so each checks the other. The one exception is the definitions of the composed operations, which the SPIR-V
//! evaluator checks in their place.
//!
//! Every scalar carries what is known about it. Unwritten memory is undefined, and an unchecked operation on operands
//! that SPIR-V does not take gives poison. The bits of a computed NaN, and whatever depends on the order of atomics, are
//! unspecified. Such a value does no harm until it decides a branch, an address or a divisor: that stops the run, as all
//! undefined behaviour does.

mod arithmetic;
mod composed;
mod control;
mod convergent;
mod coverage;
mod expanded;
mod gathers;
mod image;
mod inputs;
mod loop_bound;
mod machine;
mod memory;
mod outputs;
mod plan;
mod pure;
mod races;
mod schedule;
mod stage;
mod trace;

pub use coverage::{Coverage, StateField};
pub(crate) use trace::Trace;

use crate::case::draw_values;
use control::FUEL;
use expanded::Expanded;
use plan::Context;
use rustc_hash::FxHashMap;
use shadewright_recompiler::ir::{Binding, Program, Stage, VariableKind};
use shadewright_recompiler::target::{Feature, Workaround};
use shadewright_recompiler::{Profile, RuntimeInfo};
use shadewright_spirv::machine::{Executor, Inputs, Outcome, Reason, Stop, run_pipeline};
use stage::StageInterpreter;

/// Runs the stages of a pipeline, which must pass [`verify`](shadewright_recompiler::ir::verify).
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
    let stages = expand(stages);
    let (outcome, interpreters) = run_to_end(&stages, profile, runtime, inputs, Rules::USUAL)?;
    interpreters.iter().for_each(|interpreter| interpreter.add_coverage_to(coverage));
    Ok(outcome)
}

/// As [`interpret`], but gives what each stage computed on the way. A group may take at most `steps`.
pub(crate) fn trace(
    stages: &[Program],
    profile: &Profile,
    runtime: &RuntimeInfo,
    inputs: &Inputs,
    steps: usize,
) -> Result<Vec<Trace>, Stop> {
    let stages = expand(stages);
    let (_, interpreters) =
        run_to_end(&stages, profile, runtime, inputs, Rules { fuel: steps.min(FUEL), ..Rules::USUAL })?;
    Ok(interpreters.into_iter().map(StageInterpreter::into_trace).collect())
}

/// As [`interpret`], for a program whose source did not depend on the order of lanes. Lowering a narrow store gives
/// atomics on its whole word, whose order only seems to matter.
pub(crate) fn interpret_lowered(
    stages: &[Program],
    profile: &Profile,
    runtime: &RuntimeInfo,
    inputs: &Inputs,
) -> Result<Outcome, Stop> {
    run_to_end(&expand(stages), profile, runtime, inputs, Rules { doubts_order: false, ..Rules::USUAL })
        .map(|(outcome, _)| outcome)
}

/// The host without the rules that change what a program does, for one that has them built in.
pub(crate) fn without_built_in_rules(profile: &Profile) -> Profile {
    let workarounds = profile.workarounds.without(Workaround::GatherOffsets).without(Workaround::GatherRounding);
    Profile { workarounds, max_loop_iterations: None, ..*profile }
}

/// The host on which a translation does what its source does, which knows nothing of bounds and dropped outputs.
pub(crate) fn host_of_source(profile: &Profile) -> Profile {
    let features =
        profile.features.with(Feature::LayerOutsideGeometry).with(Feature::MultiViewport).with(Feature::ViewportMask);
    Profile { features, ..without_built_in_rules(profile) }
}

#[derive(Clone, Copy)]
struct Rules {
    fuel: usize,
    /// What depends on the order of atomics is unspecified.
    doubts_order: bool,
}

impl Rules {
    const USUAL: Self = Self { fuel: FUEL, doubts_order: true };
}

fn expand(stages: &[Program]) -> Vec<Expanded<'_>> {
    stages.iter().map(Expanded::new).collect()
}

fn run_to_end<'a>(
    stages: &'a [Expanded<'a>],
    profile: &Profile,
    runtime: &RuntimeInfo,
    inputs: &Inputs,
    rules: Rules,
) -> Result<(Outcome, Vec<StageInterpreter<'a>>), Stop> {
    let last_before_rasterizer = stages.iter().rposition(|stage| stage.source.stage < Stage::Fragment);
    let draw_values = draw_values::offset(stages.iter().map(|stage| stage.source), runtime);
    let prepare = |(index, stage): (usize, &'a Expanded<'a>)| {
        let (program, producer) = (stage.source, stages[..index].last().map(|producer| producer.source));
        let last_before_rasterizer = last_before_rasterizer == Some(index) && program.stage.feeds_rasterizer();
        let state = &runtime.for_stage(program.stage, last_before_rasterizer);
        let context = Context { profile, state, producer, last_before_rasterizer, draw_values };
        let interpreter = check_bindings(program).and_then(|()| StageInterpreter::new(stage, &context, rules));
        interpreter.map_err(|stop| Stop { stage: Some(program.stage), ..stop })
    };
    let mut interpreters = stages.iter().enumerate().map(prepare).collect::<Result<Vec<_>, _>>()?;
    let mut outcome = run(&mut interpreters, inputs)?;
    // The second run knows less, so it takes the same path or stops, and finds no more contention.
    if interpreters.iter().any(StageInterpreter::needs_second_run) {
        outcome = run(&mut interpreters, inputs)?;
    }
    Ok((outcome, interpreters))
}

/// Variables at one binding are one resource to a host, but a case gives each its own contents, unless it is an alias.
fn check_bindings(program: &Program) -> Result<(), Stop> {
    let mut bound = FxHashMap::default();
    for (var, variable) in program.variables.iter().filter(|(_, variable)| variable.alias_of.is_none()) {
        let Some(Binding { set, binding }) = variable.kind.descriptor().and_then(|at| at.binding) else { continue };
        let is_sampler = matches!(variable.kind, VariableKind::Sampler(_));
        if let Some(other) = bound.insert((set, binding, is_sampler), var) {
            let [first, second] = [other, var].map(|var| program.variables.label(var));
            let detail = format!("`{first}` and `{second}` share set {set} binding {binding}, but not their inputs");
            return Err(Stop::new(Reason::Unsupported, detail));
        }
    }
    Ok(())
}

fn run(interpreters: &mut [StageInterpreter<'_>], inputs: &Inputs) -> Result<Outcome, Stop> {
    let mut executors: Vec<_> = interpreters.iter_mut().map(|interpreter| interpreter as &mut dyn Executor).collect();
    run_pipeline(&mut executors, inputs)
}
