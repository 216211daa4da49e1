//! Steps on the profile, pipeline state and execution modes.

use super::Edit;
use crate::case::Case;
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Optimisation, Profile};

pub fn shorten_route(case: &mut Case, edit: &mut Edit<'_>) {
    edit.reset(&mut case.round_trip);
    edit.reset(&mut case.bindings);
    edit.set(&mut case.optimisation, Optimisation::AsWritten);
}

pub fn drop_all(case: &mut Case, edit: &mut Edit<'_>) {
    edit.reset(&mut case.profile);
    edit.reset(&mut case.runtime);
}

pub fn drop_state(case: &mut Case, edit: &mut Edit<'_>) {
    let state = &mut case.runtime;
    macro_rules! reset {
        ($($field:ident)*) => { $(edit.reset(&mut state.$field);)* };
    }
    reset!(generic_input_types input_topology tess_primitive tess_spacing tess_clockwise convert_depth_mode);
    reset!(fixed_state_point_size rasterizes_points alpha_test_func alpha_test_reference y_negate force_early_z);
    reset!(previous_stage colour_types dual_source_blend disable_viewport_transform lower_left_origin);
    reset!(draw_values_offset invariant_position);
    if !state.colour_types.is_empty() && edit.takes_next() {
        state.colour_types.pop();
    }
    state.xfb_varyings.retain(|_| !edit.takes_next());
    if !state.generic_input_types.is_empty() && edit.takes_next() {
        state.generic_input_types.pop();
    }
}

pub fn drop_modes(case: &mut Case, edit: &mut Edit<'_>) {
    for modes in case.source.programs_mut().iter_mut().map(|program| &mut program.modes) {
        macro_rules! reset {
            ($($field:ident)*) => { $(edit.reset(&mut modes.$field);)* };
        }
        reset!(tess_primitive tess_spacing tess_clockwise tess_point_mode input_topology output_topology);
        reset!(early_fragment_tests depth_hint interlock vulkan_memory_model subgroup_rules derivative_group);
    }
}

pub fn drop_float_modes(case: &mut Case, edit: &mut Edit<'_>) {
    for controls in case.source.programs_mut().iter_mut().map(|program| &mut program.modes.float_controls) {
        for mode in [&mut controls.f16, &mut controls.f32, &mut controls.f64] {
            edit.reset(&mut mode.denorms);
            edit.reset(&mut mode.rounding);
            edit.reset(&mut mode.preserve_signed_zero_inf_nan);
        }
    }
}

/// Towards the default profile, on which the fewest lowering passes have work.
pub fn restore_profile(case: &mut Case, edit: &mut Edit<'_>) {
    let (own, usual) = (&mut case.profile, Profile::default());
    edit.set(&mut own.spirv_version, usual.spirv_version);
    edit.set(&mut own.max_clip_distances, usual.max_clip_distances);
    edit.set(&mut own.lower_ubo_vec4, usual.lower_ubo_vec4);
    edit.set(&mut own.per_vertex_block, usual.per_vertex_block);
    edit.set(&mut own.unified_bindings, usual.unified_bindings);
    edit.reset(&mut own.max_loop_iterations);
    own.workarounds = own.workarounds.iter().filter(|_| !edit.takes_next()).collect();
    for &feature in Feature::ALL {
        if own.has(feature) != usual.has(feature) && edit.takes_next() {
            own.features = if usual.has(feature) { own.features.with(feature) } else { own.features.without(feature) };
        }
    }
}
