//! What a device is to run for a case, and what may come of it. No device is needed to work that out.

use super::addresses::{self, Heap};
use super::companions::Recorder;
use super::job::{Job, Work};
use super::program::program;
use super::reflect::Reflection;
use super::stages::{Part, Stages};
use super::{Halt, bindings, draw, inputs};
use crate::case::Case;
use crate::language::ir::interpreter;
use crate::language::ir::layer_stage::case_with_layer_stage;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::{Inputs, Latitude, Order, Outcome, Reason, Resources, Stop};
use shadewright_spirv::pipeline::{BoundModule, Pipeline};
use spirv::{Capability, ExecutionMode};
use std::borrow::Cow;

/// Nothing predicts the effect of these on a device.
const UNMODELLED: [Capability; 4] = [
    Capability::FragmentBarycentricKHR,
    Capability::FragmentShadingRateKHR,
    Capability::FragmentDensityEXT,
    Capability::ShaderViewportMaskNV,
];

/// What is known of the device.
pub(crate) struct Host<'a> {
    pub subgroup_size: u32,
    pub latitude: Latitude,
    /// Where its block for buffers with addresses starts.
    pub heap_address: u64,
    /// Whether it can run a [`Recorder`]'s stage.
    pub takes_recorder: &'a dyn Fn(&Part) -> bool,
    /// A geometry stage must give its points a size.
    pub needs_point_size: bool,
}

/// The outcomes are those of a [`Prediction`](super::judge::Prediction).
pub(crate) struct Plan {
    /// It lacks the fragment stage if Vulkan does not fix which pixels are covered.
    pub job: Job,
    pub ranges: Outcome,
    pub nominal: Outcome,
    pub recorder: Option<Recorder>,
}

impl Plan {
    pub fn new(case: &Case, stages: &Stages, host: Host<'_>) -> Result<Self, Halt> {
        let all = stages.reflections();
        all.iter().filter(|stage| !stage.part.is_companion).try_for_each(check_modelled)?;
        let is_interpreted = case.source.is_ir() && !stages.has_companions();
        let mut inputs = stages.inputs.clone();
        (inputs.draw.assembly, inputs.draw.subgroup_size) = (Some(draw::assembly(&all, &inputs)), host.subgroup_size);
        inputs::fit(&all, &mut inputs, !case.source.is_ir())?;
        Heap::new(&inputs).relocate(&all, &mut inputs, host.heap_address);

        let (start, mut latitude) = (Resources::new(&inputs)?, host.latitude);
        let mut program = program(&all, &inputs)?;
        let mut bindings = bindings::bindings(&all, &program.slots, (&inputs, &start), &mut latitude)?;
        let pointees = addresses::pointees(&all, &start, host.heap_address, &mut latitude)?;
        let with_layer_stage = case_with_layer_stage(case, stages.parts.len()).filter(|_| is_interpreted);
        let run = with_layer_stage.as_ref().unwrap_or(case);
        let interpret = || interpreter::interpret(run.source.programs(), &case.profile, &run.runtime, &inputs);
        let nominal = is_interpreted.then(interpret).transpose()?;
        // The interpreter knows which values depend on the order of invocations. Without it the evaluator must.
        latitude.order = (!is_interpreted).then(Order::default);
        inputs.latitude = Some(latitude);
        let mut ranges = evaluate(stages, &inputs)?;

        let has_fragment_stage = all.iter().any(|stage| stage.stage() == Some(Stage::Fragment));
        if has_fragment_stage && !ranges.is_undrawn() && nominal.as_ref().is_some_and(Outcome::is_undrawn) {
            return Err(Stop::new(Reason::Unspecified, "the programs do not fix which pixels are covered").into());
        }
        let running = &all[..all.len() - usize::from(has_fragment_stage && ranges.is_undrawn())];
        if running.len() < all.len() {
            program = self::program(running, &inputs)?;
            bindings = bindings::bindings(running, &program.slots, (&inputs, &start), &mut Latitude::default())?;
        }
        let mut recorder = None;
        let work = match &mut ranges.drawn {
            None => Work::Dispatch(inputs.draw.workgroups),
            Some(drawn) => {
                let mut job = draw::draw_job(running, &inputs, drawn)?;
                let size = drawn.primitives.first().map(|primitive| primitive.vertices.len() as u32);
                recorder = size.filter(|_| !is_interpreted).and_then(|size| {
                    let last = running.last().filter(|last| needs_recorder(last))?;
                    Recorder::new(last, size, host.needs_point_size).filter(|it| (host.takes_recorder)(&it.part))
                });
                if let Some(recorder) = &recorder {
                    recorder.predict(drawn);
                    program.shaders.extend(self::program(&[Reflection::new(&recorder.part)], &inputs)?.shaders);
                    (job.frame, job.captures) = (Vec::new(), vec![draw::capture_buffer(drawn, recorder.stride())]);
                }
                Work::Draw(job)
            }
        };
        let mut push_constants = bindings::bytes(&start.push_constants, 4);
        push_constants.resize(program.push_range() as usize, 0);
        let job = Job { program, push_constants, bindings, pointees, work };
        Ok(Self { job, nominal: nominal.unwrap_or_else(|| ranges.clone()), ranges, recorder })
    }
}

fn check_modelled(stage: &Reflection<'_>) -> Result<(), Halt> {
    if stage.stage().is_none() {
        return Err(Halt::cannot("model", format!("the evaluator cannot run a {:?} stage", stage.part.model)));
    }
    match UNMODELLED.into_iter().find(|&capability| stage.part.reference.declares(capability)) {
        Some(capability) => {
            Err(Halt::cannot("model", format!("nothing predicts what {capability:?} gives on a device")))
        }
        None => Ok(()),
    }
}

/// Whether nothing shows the outputs of the last stage that runs, and a geometry stage can follow it.
fn needs_recorder(last: &Reflection<'_>) -> bool {
    matches!(last.stage(), Some(Stage::Vertex | Stage::TessEval)) && !last.entry().has_mode(ExecutionMode::Xfb)
}

fn evaluate(stages: &Stages, inputs: &Inputs) -> Result<Outcome, Stop> {
    let bound = stages
        .parts
        .iter()
        .map(|part| BoundModule { module: Cow::Borrowed(&part.reference), descriptors: part.descriptors.clone() });
    let pipeline = Pipeline { stages: bound.collect() };
    let order = inputs.latitude.as_ref().and_then(|latitude| latitude.order.as_ref());
    loop {
        let outcome = pipeline.allowed(inputs)?;
        if !order.is_some_and(Order::needs_another_run) {
            return Ok(outcome);
        }
    }
}
