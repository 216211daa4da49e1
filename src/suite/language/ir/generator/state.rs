//! Pipeline state that is valid for the stages, and the vertex attributes that feed them.

use super::capture;
use super::host::Host;
use super::pipeline::Blueprint;
use super::varyings::slot;
use shadewright_recompiler::ir::{InputTopology, Scalar, Stage, TessPrimitive, TessSpacing};
use shadewright_recompiler::target::{AttributeType, ColourType, CompareFunction, Feature, Float, RuntimeInfo};
use shadewright_spirv::dice::Dice;
use shadewright_spirv::machine::{AttributeInput, Inputs};

/// Fields that concern no stage are set now and then too, since they must be ignored.
pub(super) fn runtime(dice: &mut Dice, host: Host, stages: &mut [Blueprint]) -> RuntimeInfo {
    let percent = if stages[0].stage == Stage::Compute { 3 } else { dice.pick(&[0, 25, 35, 60]) };
    let mut state = RuntimeInfo {
        input_topology: dice.maybe(percent, InputTopology::ALL),
        tess_primitive: dice.maybe(percent, TessPrimitive::ALL),
        tess_spacing: dice.maybe(percent, TessSpacing::ALL),
        tess_clockwise: dice.maybe(percent, &[false, true]),
        convert_depth_mode: dice.chance(percent),
        fixed_state_point_size: dice.maybe(percent / 2, &[1.0, 2.5, 64.0]).map(Float),
        rasterizes_points: dice.chance(percent / 2),
        alpha_test_func: dice.maybe(percent, CompareFunction::ALL),
        y_negate: dice.chance(percent),
        force_early_z: dice.chance(percent),
        ..RuntimeInfo::default()
    };
    if state.alpha_test_func.is_some() {
        state.alpha_test_reference =
            dice.maybe(85, &[0.5, 1.0, 1.0, -0.0, 0.1, -2.0, f32::INFINITY, f32::NAN]).map(Float);
    }
    for blueprint in stages.iter_mut() {
        match blueprint.stage {
            Stage::Vertex if dice.chance(percent * 3 / 2) => {
                state.generic_input_types = attribute_types(dice, blueprint)
            }
            Stage::Geometry => {
                blueprint.input_vertices =
                    state.input_topology.map_or(blueprint.input_vertices, InputTopology::vertices);
            }
            Stage::Fragment if state.alpha_test_func.is_some() => {
                blueprint.reports_to_buffer = true;
                if blueprint.interface.first_colour().is_some_and(Scalar::is_int) {
                    state.alpha_test_func = dice.maybe(50, &[CompareFunction::Never, CompareFunction::Always]);
                }
            }
            _ => {}
        }
    }
    let last = stages.iter_mut().rfind(|blueprint| blueprint.stage.feeds_rasterizer());
    if let Some(last) = last.filter(|_| host.has(Feature::TransformFeedback)) {
        if dice.chance(15) {
            capture::declare(dice, host, last);
        }
        if dice.chance(percent * 3 / 2) {
            state.xfb_varyings = capture::runs(dice, host, last);
        }
    }
    state
}

/// The state that stands in for what a guest's GPU has and Vulkan lacks. A device's vertices stay in their
/// tiles.
pub(super) fn add_emulation(dice: &mut Dice, host: Host, state: &mut RuntimeInfo, stages: &mut [Blueprint]) {
    let percent = if stages[0].stage == Stage::Compute { 2 } else { dice.pick(&[0, 15, 30]) };
    let is_tiled = stages.iter().any(|stage| stage.scene.is_some_and(|scene| scene.tiled.is_some()));
    state.disable_viewport_transform = dice.chance(percent) && !is_tiled;
    state.lower_left_origin = dice.chance(percent);
    state.invariant_position = dice.chance(percent);
    if state.needs_draw_values() && host.device().is_none() {
        // The programs' own push constants end before these.
        state.draw_values_offset = dice.maybe(25, &[128, 132, 256]);
    }
    let Some(fragment) = stages.last_mut().filter(|last| last.stage == Stage::Fragment) else { return };
    state.dual_source_blend = dice.chance(percent) && host.device().is_none_or(|limits| limits.dual_source);
    // The checksum's own colour may be one that is dropped.
    fragment.reports_to_buffer |= state.dual_source_blend;
    // A device has one target for both sources, so they must have its type.
    let needs_types = state.dual_source_blend && host.device().is_some();
    if dice.chance(2 * percent) || needs_types {
        state.colour_types = colour_types(dice, fragment, state.dual_source_blend);
    }
    if needs_types && state.colour_types.is_empty() {
        state.dual_source_blend = false;
    }
}

/// Only a colour of 32 bits can change its kind, so the list may have to end before a narrower one.
fn colour_types(dice: &mut Dice, fragment: &Blueprint, is_dual_source: bool) -> Vec<ColourType> {
    let mut types = Vec::new();
    for target in 0..dice.range(1..=6) {
        let chosen = dice.pick(ColourType::ALL);
        let last = if is_dual_source && target == 0 { 1 } else { target };
        let suits = fragment.interface.outputs.iter().map(|port| &port.attribute).all(|output| {
            let Some(first) = slot(output) else { return true };
            let is_there = first.location <= last && target < first.location + output.shape.locations();
            let scalar = output.shape.scalar;
            !is_there || scalar.bits() == 32 || scalar.is_float() == (chosen == ColourType::Float)
        });
        if !suits {
            break;
        }
        types.push(chosen);
    }
    types
}

/// Without its float mode, a comparison with an infinity or a NaN may go either way.
pub(super) fn keep_alpha_test_certain(state: &mut RuntimeInfo, stages: &[Blueprint]) {
    if !stages.last().is_some_and(|fragment| fragment.modes.float_controls.f32.preserve_signed_zero_inf_nan) {
        state.alpha_test_reference = state.alpha_test_reference.filter(|reference| reference.0.is_finite());
    }
}

fn attribute_types(dice: &mut Dice, vertex: &Blueprint) -> Vec<AttributeType> {
    use AttributeType::*;
    let mut types = Vec::new();
    for input in &vertex.interface.inputs {
        let (Some(first), shape) = (slot(&input.attribute), &input.attribute.shape) else { continue };
        let choices = match shape.scalar {
            Scalar::I32 | Scalar::F32 => AttributeType::ALL,
            scalar if scalar.is_float() => &[Float, Float, Disabled],
            _ => &[SignedInt, UnsignedInt, Disabled],
        };
        types.resize_with(first.location as usize, || dice.pick(AttributeType::ALL));
        let usual = dice.pick(choices);
        for _ in 0..shape.vectors() {
            let chosen = if dice.chance(85) { usual } else { dice.pick(choices) };
            types.extend((0..shape.locations_per_vector()).map(|_| chosen));
        }
    }
    types
}

/// Gives the first vertices boundary values. Those of the rest are made up from the seed.
pub(super) fn attributes(dice: &mut Dice, first: &Blueprint, inputs: &mut Inputs) {
    for input in &first.interface.inputs {
        let Some(slot) = slot(&input.attribute) else { continue };
        if inputs.attributes.last().is_none_or(|last| last.location != slot.location) {
            let words = dice.words(16, Some(input.attribute.shape.scalar));
            inputs.attributes.push(AttributeInput { location: slot.location, words });
        }
    }
}
