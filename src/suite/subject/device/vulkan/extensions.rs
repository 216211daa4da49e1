//! The extensions that modules may need. Each is enabled wherever it exists, with the features that are named here.

use ash::vk::{self, StructureType as Type};
use std::ffi::{CStr, c_void};

pub(super) struct Extension {
    pub name: &'static CStr,
    /// The type of its structure of features, and that structure's first members. An empty name stays off.
    pub features: Option<(Type, &'static [&'static str])>,
}

const fn plain(name: &'static CStr) -> Extension {
    Extension { name, features: None }
}

const fn with(name: &'static CStr, structure: Type, members: &'static [&'static str]) -> Extension {
    Extension { name, features: Some((structure, members)) }
}

/// For an extension that is newer than `ash`.
const fn numbered(name: &'static CStr, structure: i32, members: &'static [&'static str]) -> Extension {
    with(name, Type::from_raw(structure), members)
}

#[rustfmt::skip]
pub(super) const EXTENSIONS: &[Extension] = &[
    plain(c"VK_AMD_gcn_shader"),
    plain(c"VK_AMD_gpu_shader_half_float"),
    plain(c"VK_AMD_gpu_shader_int16"),
    plain(c"VK_AMD_shader_ballot"),
    plain(c"VK_AMD_shader_explicit_vertex_parameter"),
    plain(c"VK_AMD_shader_fragment_mask"),
    plain(c"VK_AMD_shader_image_load_store_lod"),
    plain(c"VK_AMD_shader_trinary_minmax"),
    plain(c"VK_AMD_texture_gather_bias_lod"),
    plain(c"VK_EXT_post_depth_coverage"),
    plain(c"VK_EXT_shader_stencil_export"),
    plain(c"VK_EXT_shader_subgroup_ballot"),
    plain(c"VK_EXT_shader_subgroup_vote"),
    plain(c"VK_EXT_shader_viewport_index_layer"),
    plain(c"VK_EXT_transform_feedback"),
    plain(c"VK_GOOGLE_decorate_string"),
    plain(c"VK_GOOGLE_hlsl_functionality1"),
    plain(c"VK_GOOGLE_user_type"),
    plain(c"VK_KHR_deferred_host_operations"),
    plain(c"VK_KHR_dynamic_rendering"),
    plain(c"VK_KHR_shader_non_semantic_info"),
    plain(c"VK_NV_shader_subgroup_partitioned"),
    plain(c"VK_NV_viewport_array2"),
    with(c"VK_EXT_shader_atomic_float", Type::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT, &[
        "shaderBufferFloat32Atomics", "shaderBufferFloat32AtomicAdd", "shaderBufferFloat64Atomics",
        "shaderBufferFloat64AtomicAdd", "shaderSharedFloat32Atomics", "shaderSharedFloat32AtomicAdd",
        "shaderSharedFloat64Atomics", "shaderSharedFloat64AtomicAdd", "shaderImageFloat32Atomics",
        "shaderImageFloat32AtomicAdd",
    ]),
    with(c"VK_EXT_shader_atomic_float2", Type::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, &[
        "shaderBufferFloat16Atomics", "shaderBufferFloat16AtomicAdd", "shaderBufferFloat16AtomicMinMax",
        "shaderBufferFloat32AtomicMinMax", "shaderBufferFloat64AtomicMinMax", "shaderSharedFloat16Atomics",
        "shaderSharedFloat16AtomicAdd", "shaderSharedFloat16AtomicMinMax", "shaderSharedFloat32AtomicMinMax",
        "shaderSharedFloat64AtomicMinMax", "shaderImageFloat32AtomicMinMax",
    ]),
    with(c"VK_EXT_shader_image_atomic_int64", Type::PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT,
        &["shaderImageInt64Atomics"]),
    with(c"VK_EXT_fragment_shader_interlock", Type::PHYSICAL_DEVICE_FRAGMENT_SHADER_INTERLOCK_FEATURES_EXT,
        &["fragmentShaderSampleInterlock", "fragmentShaderPixelInterlock"]),
    with(c"VK_EXT_mesh_shader", Type::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT, &["taskShader", "meshShader"]),
    with(c"VK_KHR_acceleration_structure", Type::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
        &["accelerationStructure"]),
    with(c"VK_KHR_ray_query", Type::PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR, &["rayQuery"]),
    with(c"VK_KHR_ray_tracing_pipeline", Type::PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR,
        &["rayTracingPipeline", "", "", "", "rayTraversalPrimitiveCulling"]),
    with(c"VK_KHR_ray_tracing_maintenance1", Type::PHYSICAL_DEVICE_RAY_TRACING_MAINTENANCE_1_FEATURES_KHR,
        &["rayTracingMaintenance1"]),
    with(c"VK_KHR_ray_tracing_position_fetch", Type::PHYSICAL_DEVICE_RAY_TRACING_POSITION_FETCH_FEATURES_KHR,
        &["rayTracingPositionFetch"]),
    with(c"VK_KHR_compute_shader_derivatives", Type::PHYSICAL_DEVICE_COMPUTE_SHADER_DERIVATIVES_FEATURES_NV,
        &["computeDerivativeGroupQuads", "computeDerivativeGroupLinear"]),
    with(c"VK_KHR_fragment_shader_barycentric", Type::PHYSICAL_DEVICE_FRAGMENT_SHADER_BARYCENTRIC_FEATURES_KHR,
        &["fragmentShaderBarycentric"]),
    with(c"VK_KHR_fragment_shading_rate", Type::PHYSICAL_DEVICE_FRAGMENT_SHADING_RATE_FEATURES_KHR,
        &["pipelineFragmentShadingRate", "primitiveFragmentShadingRate"]),
    with(c"VK_KHR_maintenance5", Type::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR, &["maintenance5"]),
    with(c"VK_KHR_portability_subset", Type::PHYSICAL_DEVICE_PORTABILITY_SUBSET_FEATURES_KHR, &[
        "", "", "", "", "", "multisampleArrayImage", "mutableComparisonSamplers", "", "", "",
        "shaderSampleRateInterpolationFunctions", "tessellationIsolines", "tessellationPointMode",
    ]),
    with(c"VK_KHR_shader_clock", Type::PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR,
        &["shaderSubgroupClock", "shaderDeviceClock"]),
    with(c"VK_KHR_shader_expect_assume", Type::PHYSICAL_DEVICE_SHADER_EXPECT_ASSUME_FEATURES_KHR,
        &["shaderExpectAssume"]),
    with(c"VK_KHR_shader_float_controls2", Type::PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES_KHR,
        &["shaderFloatControls2"]),
    with(c"VK_KHR_shader_maximal_reconvergence", Type::PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR,
        &["shaderMaximalReconvergence"]),
    with(c"VK_KHR_shader_quad_control", Type::PHYSICAL_DEVICE_SHADER_QUAD_CONTROL_FEATURES_KHR,
        &["shaderQuadControl"]),
    with(c"VK_KHR_shader_subgroup_rotate", Type::PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES_KHR,
        &["shaderSubgroupRotate", "shaderSubgroupRotateClustered"]),
    with(c"VK_KHR_shader_subgroup_uniform_control_flow",
        Type::PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR, &["shaderSubgroupUniformControlFlow"]),
    with(c"VK_KHR_workgroup_memory_explicit_layout",
        Type::PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR, &[
        "workgroupMemoryExplicitLayout", "workgroupMemoryExplicitLayoutScalarBlockLayout",
        "workgroupMemoryExplicitLayout8BitAccess", "workgroupMemoryExplicitLayout16BitAccess",
    ]),
    numbered(c"VK_EXT_shader_replicated_composites", 1_000_564_000, &["shaderReplicatedComposites"]),
    numbered(c"VK_KHR_maintenance8", 1_000_574_000, &["maintenance8"]),
    numbered(c"VK_KHR_maintenance9", 1_000_584_000, &["maintenance9"]),
    numbered(c"VK_KHR_shader_fma", 1_000_579_000, &["shaderFmaFloat16", "shaderFmaFloat32", "shaderFmaFloat64"]),
    numbered(c"VK_KHR_shader_relaxed_extended_instruction", 1_000_558_000, &["shaderRelaxedExtendedInstruction"]),
];

/// Vulkan 1.3 has these in a structure of its own, which may not stand beside them.
#[rustfmt::skip]
pub(super) const BEFORE_1_3: &[Extension] = &[
    with(c"VK_EXT_shader_demote_to_helper_invocation",
        Type::PHYSICAL_DEVICE_SHADER_DEMOTE_TO_HELPER_INVOCATION_FEATURES, &["shaderDemoteToHelperInvocation"]),
    with(c"VK_KHR_maintenance4", Type::PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, &["maintenance4"]),
    with(c"VK_KHR_shader_integer_dot_product", Type::PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
        &["shaderIntegerDotProduct"]),
    with(c"VK_KHR_shader_terminate_invocation", Type::PHYSICAL_DEVICE_SHADER_TERMINATE_INVOCATION_FEATURES,
        &["shaderTerminateInvocation"]),
    with(c"VK_KHR_zero_initialize_workgroup_memory", Type::PHYSICAL_DEVICE_ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES,
        &["shaderZeroInitializeWorkgroupMemory"]),
];

/// Any structure of features: each is a header and then switches, and none of the above has more than these.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Switches {
    structure: Type,
    pub next: *mut c_void,
    pub values: [vk::Bool32; 16],
}

// SAFETY: it is laid out as the structure that its type names, with room to spare.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Switches {}
// SAFETY: the pointer is set afresh for each call that follows it.
unsafe impl Send for Switches {}

impl Switches {
    pub fn new(structure: Type) -> Self {
        Self { structure, next: std::ptr::null_mut(), values: [vk::FALSE; 16] }
    }
}
