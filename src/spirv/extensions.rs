//! The extensions that the suite knows, and the versions of SPIR-V that took them in.

const NEVER: u8 = u8::MAX;

/// The extensions whose need can be judged, each with the minor version from which it is core.
const KNOWN: &[(&str, u8)] = &[
    ("SPV_KHR_16bit_storage", 3),
    ("SPV_KHR_device_group", 3),
    ("SPV_KHR_multiview", 3),
    ("SPV_KHR_shader_draw_parameters", 3),
    ("SPV_KHR_storage_buffer_storage_class", 3),
    ("SPV_KHR_variable_pointers", 3),
    ("SPV_GOOGLE_decorate_string", 4),
    ("SPV_GOOGLE_hlsl_functionality1", 4),
    ("SPV_KHR_float_controls", 4),
    ("SPV_KHR_no_integer_wrap_decoration", 4),
    ("SPV_EXT_descriptor_indexing", 5),
    ("SPV_EXT_physical_storage_buffer", 5),
    ("SPV_KHR_8bit_storage", 5),
    ("SPV_KHR_physical_storage_buffer", 5),
    ("SPV_KHR_vulkan_memory_model", 5),
    ("SPV_EXT_demote_to_helper_invocation", 6),
    ("SPV_KHR_integer_dot_product", 6),
    ("SPV_KHR_non_semantic_info", 6),
    ("SPV_KHR_terminate_invocation", 6),
    ("SPV_AMD_shader_trinary_minmax", NEVER),
    ("SPV_AMD_texture_gather_bias_lod", NEVER),
    ("SPV_EXT_fragment_invocation_density", NEVER),
    ("SPV_EXT_fragment_shader_interlock", NEVER),
    ("SPV_EXT_shader_atomic_float_add", NEVER),
    ("SPV_EXT_shader_atomic_float_min_max", NEVER),
    ("SPV_EXT_shader_image_int64", NEVER),
    ("SPV_EXT_shader_stencil_export", NEVER),
    ("SPV_EXT_shader_viewport_index_layer", NEVER),
    ("SPV_KHR_compute_shader_derivatives", NEVER),
    ("SPV_KHR_fragment_shader_barycentric", NEVER),
    ("SPV_KHR_fragment_shading_rate", NEVER),
    ("SPV_KHR_shader_ballot", NEVER),
    ("SPV_KHR_subgroup_rotate", NEVER),
    ("SPV_KHR_subgroup_vote", NEVER),
    ("SPV_NV_viewport_array2", NEVER),
];

pub fn is_known_extension(name: &str) -> bool {
    KNOWN.iter().any(|&(known, _)| known == name)
}

pub fn is_core(name: &str, minor: u8) -> bool {
    KNOWN.iter().any(|&(known, since)| known == name && since <= minor)
}

/// The extension whose words `name` took over, where the embedded grammars know only that one.
pub fn former_name(name: &str) -> Option<&'static str> {
    match name {
        "SPV_EXT_split_barrier" => Some("SPV_INTEL_split_barrier"),
        "SPV_KHR_opacity_micromap" => Some("SPV_EXT_opacity_micromap"),
        _ => None,
    }
}
