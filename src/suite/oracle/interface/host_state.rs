//! The state that no run shows: the types and places of colours, invariance, and what `ShaderInfo` tells the host of it.

use super::Emitted;
use crate::case::draw_values::{FRAME_HEIGHT, VIEWPORT_SCALE};
use crate::oracle::complaint::Complaints;
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::{ColourType, Feature};
use shadewright_recompiler::{Diagnostic, Profile, RuntimeInfo};
use shadewright_spirv::module::components;
use spirv::{BuiltIn, Decoration};

/// `state` is the stage's own part, and `offset` is where the pipeline's draw values start.
pub(super) fn check(
    stage: &Emitted<'_, '_>,
    profile: &Profile,
    state: &RuntimeInfo,
    offset: u32,
    complaints: &mut Complaints,
) {
    if stage.program.stage == Stage::Fragment {
        check_colours(stage, state, complaints);
    }
    let position = stage.entry.written(BuiltIn::Position).filter(|_| state.invariant_position);
    if position.is_some_and(|position| !position.has(&stage.analysis.view, Decoration::Invariant)) {
        complaints.interface("invariant position", "the state asks for it, but Position is not Invariant".into());
    }
    check_draw_values(stage, state, offset, complaints);
    check_diagnostics(stage, profile, state, complaints);
}

fn check_colours(stage: &Emitted<'_, '_>, state: &RuntimeInfo, complaints: &mut Complaints) {
    let has_own_sources = stage.program.variables.outputs().any(|(_, output)| output.blend_index != 0);
    for output in stage.entry.outputs().filter(|port| stage.entry.is_used(port)) {
        let Some((first, shape)) = output.slot.zip(output.shape.as_ref()) else { continue };
        let declared = match (shape.scalar.is_float(), shape.signed) {
            (true, _) => ColourType::Float,
            (false, true) => ColourType::SignedInt,
            (false, false) => ColourType::UnsignedInt,
        };
        let is_written = |location| stage.info.outputs_written.locations.iter().any(|it| it.0 == location);
        for location in components(shape, first).step_by(shape.lanes as usize).map(|slots| slots[0].location) {
            let target = state.colour_types.get(location as usize).filter(|_| is_written(location));
            // A narrower colour that is only read back keeps its type.
            let may_differ =
                shape.scalar.bits() != 32 && (declared == ColourType::Float) != (target == Some(&ColourType::Float));
            if let Some(target) = target.filter(|&&target| target != declared && !may_differ) {
                complaints.interface("colour type", format!("{output} is {shape:?}, but its target is `{target}`"));
            }
            if state.dual_source_blend && !has_own_sources && location != 0 {
                complaints.interface("dual source", format!("{output} is in use beside the two sources of target 0"));
            }
        }
    }
}

/// A module that reads a value says where, and none says so without the state.
fn check_draw_values(stage: &Emitted<'_, '_>, state: &RuntimeInfo, offset: u32, complaints: &mut Complaints) {
    let told = stage.info.draw_values;
    let values = [
        ("viewport_scale", told.viewport_scale, state.disable_viewport_transform, VIEWPORT_SCALE),
        ("frame_height", told.frame_height, state.lower_left_origin, FRAME_HEIGHT),
    ];
    for (name, told, is_asked_for, place) in values {
        let expected = is_asked_for.then(|| offset.saturating_add(place));
        let is_declared = expected.zip(stage.info.push_constants).is_some_and(|(at, (_, end))| at < end);
        let is_own = offset < crate::case::draw_values::least_offset(stage.program);
        if told != expected && (told.is_some() || is_declared && !is_own) {
            complaints.interface("draw values", format!("`{name}` is said to be at {told:?}, not at {expected:?}"));
        }
    }
}

/// Nothing is said to be dropped that the host could have had.
fn check_diagnostics(stage: &Emitted<'_, '_>, profile: &Profile, state: &RuntimeInfo, complaints: &mut Complaints) {
    let has_viewports = profile.has(Feature::MultiViewport);
    for diagnostic in &stage.info.diagnostics {
        let is_needless = match diagnostic {
            Diagnostic::ViewportIndexDropped => has_viewports,
            Diagnostic::ViewportMaskDropped => has_viewports && profile.has(Feature::ViewportMask),
            Diagnostic::ColoursDropped => !state.dual_source_blend,
            _ => false,
        };
        if is_needless {
            complaints.interface("diagnostic", format!("the module says without cause that {diagnostic}"));
        }
    }
}
