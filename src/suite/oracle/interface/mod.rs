//! The interface holds: between stages, with the pipeline's state, and with the host's descriptors.

mod captures;
mod descriptors;
mod host_state;
mod link;
mod modes;
mod workarounds;

pub(super) use modes::{float_controls, works_with_floats};

use super::Origin;
use super::complaint::Complaints;
use crate::case::draw_values;
use shadewright_recompiler::ir::{Program, Stage};
use shadewright_recompiler::{Profile, RuntimeInfo, ShaderInfo};
use shadewright_spirv::module::{Analysis, Entry};

/// A stage of one of our pipelines: its source, what the recompiler says of it, and what the words say.
pub(super) struct Emitted<'s, 'a> {
    pub program: &'s Program,
    pub info: &'s ShaderInfo,
    pub analysis: &'s Analysis<'a>,
    pub entry: &'s Entry<'a>,
}

/// The rules that need nothing but the module.
pub(super) fn check_alone(analysis: &Analysis<'_>, origin: Origin, complaints: &mut Complaints) {
    for entry in &analysis.entries {
        captures::check_alone(&analysis.view, entry, complaints);
        modes::check_vertex_arrays(&analysis.view, entry, origin, complaints);
    }
}

pub(super) fn check_pipeline(
    stages: &[Emitted<'_, '_>],
    profile: &Profile,
    runtime: &RuntimeInfo,
    complaints: &mut Complaints,
) {
    // One tessellation stage without the other leaves a gap, which a stage from elsewhere fills.
    let last_before_rasterizer = stages.iter().rposition(|stage| stage.program.stage < Stage::Fragment);
    let last_before_rasterizer = last_before_rasterizer.filter(|&at| stages[at].program.stage.feeds_rasterizer());
    let draw_values = draw_values::offset(stages.iter().map(|stage| stage.program), runtime);
    for (at, stage) in stages.iter().enumerate() {
        complaints.stage = Some(stage.program.stage);
        match stages[..at].last() {
            Some(earlier)
                if (earlier.program.stage == Stage::TessControl) != (stage.program.stage == Stage::TessEval) => {}
            Some(producer) => link::check_stages(producer.entry, stage.entry, complaints),
            None => link::check_first(stage, profile, runtime, complaints),
        }
        modes::check(stage, profile, runtime, complaints);
        if last_before_rasterizer == Some(at) {
            modes::check_point_size(stage, profile, runtime, complaints);
            captures::check_against_state(stage, runtime, complaints);
        } else if stage.entry.has_mode(spirv::ExecutionMode::Xfb) {
            complaints.interface("capturing stage", "only the last stage before the rasterizer may have Xfb".into());
        }
        let state = runtime.for_stage(stage.program.stage, last_before_rasterizer == Some(at));
        host_state::check(stage, profile, &state, draw_values, complaints);
        workarounds::check(stage, profile, complaints);
        descriptors::check(stage, &stages[..at], profile, complaints);
    }
}
