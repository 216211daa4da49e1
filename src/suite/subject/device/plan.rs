//! What a device is to run for a case, and what may come of it. No device is needed to work that out.

use super::job::{self, Job, Work};
use super::reflect::{self, Reflection};
use super::{Halt, bindings, draw, inputs};
use crate::case::Case;
use crate::language::ir::interpreter;
use shadewright_recompiler::Module;
use shadewright_recompiler::ir::{BuiltIn, Stage};
use shadewright_spirv::evaluate;
use shadewright_spirv::machine::{Assembly, Inputs, Latitude, Outcome, Reason, Resources, Stop};
use shadewright_spirv::module::Framed;

/// What every device has room for.
const PUSH_CONSTANT_BYTES: usize = 128;

/// The outcomes are those of a [`Prediction`](super::judge::Prediction).
pub(crate) struct Plan<'a> {
    /// It lacks the fragment stage if Vulkan does not fix which pixels are covered.
    pub job: Job<'a>,
    pub ranges: Outcome,
    pub nominal: Outcome,
}

impl<'a> Plan<'a> {
    /// `words` are to run, and `reference` says what they may do. `latitude` has what is known of the device.
    pub fn new(
        case: &Case,
        (reference, parsed): (&[Module], &[rspirv::dr::Module]),
        words: &[&'a [u32]],
        subgroup_size: u32,
        latitude: Latitude,
    ) -> Result<Self, Halt> {
        let has_size = reference[0].info.outputs_written.builtins.contains(&BuiltIn::PointSize);
        let assembly =
            case.inputs.draw.assembly.unwrap_or(if has_size { Assembly::Points } else { Assembly::Triangles });
        let mut inputs = inputs::fit(case, assembly, subgroup_size)?;
        let start = Resources::new(&inputs)?;
        let mut bindings = bindings::bindings(case, reference, &inputs, &start)?;
        let nominal = interpreter::interpret(case.source.programs(), &case.profile, &case.runtime, &inputs)?;

        let Latitude { unsettled_buffers, unsettled_images, .. } = bindings::unsettled(&bindings);
        inputs.latitude = Some(Latitude { unsettled_buffers, unsettled_images, ..latitude });
        let ranges = evaluate(reference, parsed, &inputs)?;

        let is_undrawn = ranges.is_undrawn();
        if nominal.is_undrawn() && !is_undrawn && reference.iter().any(|module| module.info.stage == Stage::Fragment) {
            return Err(Stop::new(Reason::Unspecified, "the programs do not fix which pixels are covered").into());
        }
        let runs = |stage: Stage| stage != Stage::Fragment || !is_undrawn;
        let count = reference.iter().filter(|module| runs(module.info.stage)).count();
        bindings.retain(|binding| runs(binding.stage));
        let reflections: Vec<_> = parsed[..count].iter().map(Reflection).collect();
        let work = match &ranges.drawn {
            Some(drawn) => Work::Draw(draw::draw_job(&reflections, &inputs, &ranges, drawn)?),
            None => Work::Dispatch(inputs.draw.workgroups),
        };
        let job = Job {
            shaders: shaders(&reference[..count], words)?,
            push_constants: push_constants(reference, &start),
            bindings,
            work,
        };
        Ok(Self { job, ranges, nominal })
    }
}

fn evaluate(reference: &[Module], parsed: &[rspirv::dr::Module], inputs: &Inputs) -> Result<Outcome, Halt> {
    let descriptors = |module: &Module| crate::check::descriptors_of(module);
    let descriptors: Vec<_> = reference.iter().map(descriptors).collect();
    let stages: Vec<_> = parsed.iter().zip(descriptors.iter().map(Vec::as_slice)).collect();
    Ok(evaluate::evaluate_ranges(&stages, inputs)?)
}

fn shaders<'a>(reference: &[Module], words: &[&'a [u32]]) -> Result<Vec<job::Shader<'a>>, Halt> {
    let shader = |(module, &words): (&Module, &&'a [u32])| {
        let framed = Framed::new(words).ok()?;
        Some(job::Shader { stage: module.info.stage, module: framed, entry_point: reflect::entry_point(framed)? })
    };
    let shaders: Option<_> = reference.iter().zip(words).map(shader).collect();
    shaders.ok_or_else(|| Halt::cannot("inputs", "a module is malformed, or has no entry point"))
}

fn push_constants(reference: &[Module], start: &Resources) -> Vec<u8> {
    let declared = reference.iter().filter_map(|module| module.info.push_constants).map(|(_, end)| end as usize);
    let mut bytes = bindings::bytes(&start.push_constants, 4);
    bytes.resize(declared.fold(PUSH_CONSTANT_BYTES, usize::max).next_multiple_of(4), 0);
    bytes
}
