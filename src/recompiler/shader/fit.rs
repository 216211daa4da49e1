//! What has to be settled for a pipeline as a whole, before its stages are emitted one by one.

use super::Shader;
use crate::Error;
use crate::ir::{InputTopology, Stage, TessPrimitive};
use crate::passes::{self, Observer, Usage};
use crate::target::{Feature, RuntimeInfo};
use std::borrow::Cow;

/// The stages and the state to emit in place of those that a host has. [`fit_pipeline`] gives it.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct FittedPipeline<'a> {
    /// In pipeline order. Those that are borrowed are the host's own, unchanged.
    pub stages: Vec<Cow<'a, Shader>>,
    /// The state of the whole pipeline, for [`RuntimeInfo::for_stage`].
    pub runtime: RuntimeInfo,
    /// The geometry stage is none of the host's. It writes the layer and the viewport index for the stage before it.
    pub has_layer_stage: bool,
}

/// For a host that emits stage by stage: what [`emit_pipeline`](super::emit_pipeline) does first. `None` means that
/// the stages, which are in pipeline order, can be emitted as they are.
///
/// It adds a geometry stage where the host can write the layer in no other, and chooses one
/// [`draw_values_offset`](RuntimeInfo::draw_values_offset) for all stages.
pub fn fit_pipeline<'a>(stages: &[&'a Shader], runtime: &RuntimeInfo) -> Result<Option<FittedPipeline<'a>>, Error> {
    super::check_order(stages)?;
    if may_need_fitting(stages, runtime) { fit(stages, runtime, &mut ()) } else { Ok(None) }
}

#[inline]
pub(super) fn may_need_fitting(stages: &[&Shader], runtime: &RuntimeInfo) -> bool {
    runtime.needs_draw_values() || stages.iter().any(|shader| !shader.profile.has(Feature::LayerOutsideGeometry))
}

#[cold]
pub(super) fn fit<'a>(
    stages: &[&'a Shader],
    runtime: &RuntimeInfo,
    observer: &mut dyn Observer,
) -> Result<Option<FittedPipeline<'a>>, Error> {
    let mut fitted = FittedPipeline { stages: Vec::new(), runtime: runtime.clone(), has_layer_stage: false };
    if runtime.needs_draw_values() && runtime.draw_values_offset.is_none() {
        let first_free = stages.iter().map(|shader| passes::first_free_push_constant(&shader.program));
        fitted.runtime.draw_values_offset = first_free.max();
    }
    let last_before_rasterizer = stages.iter().rposition(|shader| shader.stage() < Stage::Fragment);
    for (position, &shader) in stages.iter().enumerate() {
        let is_last = last_before_rasterizer == Some(position);
        let has_misplaced = passes::has_misplaced_outputs(&shader.program, &shader.usage, &shader.profile, runtime);
        // Without geometry stages or a free location, emission names the capability that is missing.
        if !has_misplaced || is_last && !shader.profile.has(Feature::Geometry) {
            fitted.stages.push(Cow::Borrowed(shader));
            continue;
        }
        let (mut changed, topology) = (shader.clone(), drawn_topology(&stages[..=position], runtime));
        let layer_stage = if is_last {
            passes::split_off_layer_stage(&mut changed.program, &shader.usage, &shader.profile, runtime, topology)
        } else {
            passes::hide_outputs(&mut changed.program);
            None
        };
        changed.usage = Usage::of(&changed.program);
        fitted.stages.push(Cow::Owned(changed));
        if let Some(program) = layer_stage {
            let layer_stage = Shader::with_options(program, &shader.profile, shader.optimisation, observer)?;
            fitted.stages.push(Cow::Owned(layer_stage));
            (fitted.runtime.input_topology, fitted.has_layer_stage) = (Some(topology), true);
        }
    }
    let has_changed = fitted.runtime != *runtime || fitted.stages.iter().any(|it| matches!(it, Cow::Owned(_)));
    Ok(has_changed.then_some(fitted))
}

/// The primitives that leave the last of `stages`.
fn drawn_topology(stages: &[&Shader], runtime: &RuntimeInfo) -> InputTopology {
    if stages.last().is_some_and(|last| last.stage() == Stage::Vertex) {
        let usual = if runtime.rasterizes_points { InputTopology::Points } else { InputTopology::Triangles };
        return runtime.input_topology.unwrap_or(usual);
    }
    let modes = || stages.iter().rev().map(|shader| &shader.program.modes);
    match runtime.tess_primitive.or_else(|| modes().find_map(|modes| modes.tess_primitive)) {
        _ if modes().any(|modes| modes.tess_point_mode) => InputTopology::Points,
        Some(TessPrimitive::Isolines) => InputTopology::Lines,
        _ => InputTopology::Triangles,
    }
}

impl FittedPipeline<'_> {
    /// State that does not suit the layer stage is said not to suit the host's own stage before it.
    pub(super) fn blame(&self, mut error: Error) -> Error {
        if let Error::State { stage: stage @ Stage::Geometry, .. } = &mut error
            && self.has_layer_stage
        {
            *stage = self.stages.iter().map(|it| it.stage()).rfind(|&it| it < Stage::Geometry).unwrap_or(*stage);
        }
        error
    }
}
