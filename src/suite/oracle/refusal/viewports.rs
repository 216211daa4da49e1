//! When a host may be refused for lacking a way to choose layers and viewports.

use super::state::is_last_before_rasterizer;
use crate::check::Compilation;
use crate::language::ir::layer_stage::spare_location;
use shadewright_recompiler::ir::{BuiltIn, Role};
use shadewright_recompiler::target::Feature;

/// Whether the feature is one of those, and docs/hosts.md has a way round it for this pipeline.
pub(super) fn can_do_without(feature: Feature, compilation: &Compilation<'_>) -> bool {
    let Compilation { stages, profile, runtime, .. } = *compilation;
    let is_captured = |builtin| {
        let mut outputs = stages.iter().flat_map(|program| program.variables.outputs());
        outputs.any(|(_, output)| output.role == Role::BuiltIn(builtin) && output.capture.is_some())
            || runtime.xfb_varyings.iter().any(|run| run.builtin == Some(builtin))
    };
    let has_room = (0..stages.len())
        .filter(|&position| is_last_before_rasterizer(stages, position))
        .all(|last| spare_location(&stages[last]).is_some());
    let keeps_viewport = is_captured(BuiltIn::ViewportIndex) || is_captured(BuiltIn::ViewportMask);
    match feature {
        Feature::MultiViewport | Feature::ViewportMask => !keeps_viewport,
        Feature::LayerOutsideGeometry => profile.has(Feature::Geometry) && has_room && !keeps_viewport,
        _ => false,
    }
}
