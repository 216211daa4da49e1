//! A device in this project's terms.

use super::vulkan::Abilities;
use crate::language::ir::generator::{DeviceLimits, Options};
use ash::{amd, ext, nv, vk};
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::{Feature, Features, Profile, SpirvVersion};

/// A device may have these, but cases with them are only compiled, since nothing predicts their effect.
const UNMODELLED: [Feature; 4] =
    [Feature::FragmentBarycentric, Feature::FragmentShadingRate, Feature::FragmentDensity, Feature::ViewportMask];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    /// Its place in the list of devices.
    pub index: usize,
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    pub api_version: String,
    pub profile: Profile,
    pub limits: DeviceLimits,
}

impl Description {
    pub(super) fn new(index: usize, device: &Abilities) -> Self {
        let version = device.core.api_version;
        let driver = [device.v12.driver_name_as_c_str(), device.v12.driver_info_as_c_str()];
        let driver = driver.map(|text| text.unwrap_or_default().to_string_lossy()).join(" ");
        let parts = [vk::api_version_major(version), vk::api_version_minor(version), vk::api_version_patch(version)];
        let spirv_version = match parts[1] {
            0 => SpirvVersion::V1_0,
            1 => SpirvVersion::V1_3,
            2 => SpirvVersion::V1_5,
            _ => SpirvVersion::V1_6,
        };
        let profile = Profile {
            spirv_version,
            features: Feature::ALL.iter().copied().filter(|&feature| has(device, feature)).collect(),
            max_clip_distances: device.core.limits.max_clip_distances.min(8),
            ..Profile::default()
        };
        Self {
            index,
            name: device.name(),
            driver: driver.trim().to_owned(),
            api_version: parts.map(|part| part.to_string()).join("."),
            profile,
            limits: limits(device),
        }
    }

    /// The part of the profile that cases can be run with.
    fn runnable_profile(&self) -> Profile {
        Profile { features: UNMODELLED.into_iter().fold(self.profile.features, Features::without), ..self.profile }
    }

    /// Options for cases that fit the device, and that Vulkan pins down as far as it can.
    pub fn generator_options(&self) -> Options {
        Options {
            profile: Some(self.runnable_profile()),
            device: Some(self.limits),
            comparable: true,
            ..Options::default()
        }
    }
}

fn limits(device: &Abilities) -> DeviceLimits {
    let independent = |setting| setting == vk::ShaderFloatControlsIndependence::ALL;
    let stages = Stage::ALL.iter().filter(|&&stage| device.has_subgroups_in(stage));
    DeviceLimits {
        subgroup_size: device.v11.subgroup_size,
        subgroup_stages: stages.map(|&stage| 1 << stage as u8).sum(),
        subgroup_extensions: device.has(ext::shader_subgroup_ballot::NAME)
            && device.has(ext::shader_subgroup_vote::NAME),
        storage_formats: device.storage_formats.iter().map(|&format| 1 << format as u64).sum(),
        wide_attributes: device.wide_attributes,
        scalar_block_layout: device.features.v12.scalar_block_layout == vk::TRUE,
        dual_source: device.features.core.dual_src_blend == vk::TRUE,
        clips_points: device.v11.point_clipping_behavior == vk::PointClippingBehavior::ALL_CLIP_PLANES,
        independent_float_modes: independent(device.v12.denorm_behavior_independence)
            && independent(device.v12.rounding_mode_independence),
    }
}

fn has(device: &Abilities, feature: Feature) -> bool {
    use {Feature::*, vk::SubgroupFeatureFlags as Subgroup};
    let (chain, floats) = (&device.features, &device.v12);
    let (core, v11, v12) = (&chain.core, &chain.v11, &chain.v12);
    let offers = |name| device.offers(name).into();
    let extension = |name| device.has(name).into();
    let subgroups = |operations| device.v11.subgroup_supported_operations.contains(operations).into();
    let needs: &[vk::Bool32] = match feature {
        Int8 => &[v12.shader_int8],
        Int16 => &[core.shader_int16],
        Int64 => &[core.shader_int64],
        Float16 => &[v12.shader_float16],
        Float64 => &[core.shader_float64],
        Storage8 => &[v12.storage_buffer8_bit_access],
        Storage16 => &[v11.storage_buffer16_bit_access],
        UniformStorage8 => &[v12.uniform_and_storage_buffer8_bit_access],
        UniformStorage16 => &[v11.uniform_and_storage_buffer16_bit_access],
        PushConstant8 => &[v12.storage_push_constant8],
        PushConstant16 => &[v11.storage_push_constant16],
        UniformStandardLayout => &[v12.uniform_buffer_standard_layout],
        ScalarBlockLayout => &[v12.scalar_block_layout],
        DeviceAddress => &[v12.buffer_device_address],
        VulkanMemoryModel => &[v12.vulkan_memory_model],
        MemoryModelDeviceScope => &[v12.vulkan_memory_model_device_scope],
        Float32AtomicMinMax => &[offers("shaderBufferFloat32AtomicMinMax"), offers("shaderSharedFloat32AtomicMinMax")],
        Float64AtomicMinMax => &[offers("shaderBufferFloat64AtomicMinMax"), offers("shaderSharedFloat64AtomicMinMax")],
        IntegerDotProduct => &[offers("shaderIntegerDotProduct")],
        TerminateInvocation => &[offers("shaderTerminateInvocation")],
        StencilExport => &[extension(ext::shader_stencil_export::NAME)],
        SparseResidency => &[core.shader_resource_residency],
        Int64Images => &[offers("shaderImageInt64Atomics")],
        VariableOffsets => &[offers("maintenance8")],
        ComputeDerivativeQuads => &[offers("computeDerivativeGroupQuads")],
        ComputeDerivativeLinear => &[offers("computeDerivativeGroupLinear")],
        InputOutput16 => &[v11.storage_input_output16],
        Int64Atomics => &[v12.shader_buffer_int64_atomics, v12.shader_shared_int64_atomics],
        Float32AtomicAdd => &[offers("shaderBufferFloat32AtomicAdd"), offers("shaderSharedFloat32AtomicAdd")],
        Float64AtomicAdd => &[offers("shaderBufferFloat64AtomicAdd"), offers("shaderSharedFloat64AtomicAdd")],
        // Vulkan has no switch for it. The layers over other APIs are the ones that lack it.
        DescriptorAliasing => &[(!device.has(ash::khr::portability_subset::NAME)).into()],
        DynamicIndexing => &[
            core.shader_uniform_buffer_array_dynamic_indexing,
            core.shader_sampled_image_array_dynamic_indexing,
            core.shader_storage_buffer_array_dynamic_indexing,
            core.shader_storage_image_array_dynamic_indexing,
        ],
        DescriptorIndexing => &[
            v12.runtime_descriptor_array,
            v12.shader_input_attachment_array_dynamic_indexing,
            v12.shader_uniform_texel_buffer_array_dynamic_indexing,
            v12.shader_storage_texel_buffer_array_dynamic_indexing,
            v12.shader_uniform_buffer_array_non_uniform_indexing,
            v12.shader_sampled_image_array_non_uniform_indexing,
            v12.shader_storage_buffer_array_non_uniform_indexing,
            v12.shader_storage_image_array_non_uniform_indexing,
            v12.shader_input_attachment_array_non_uniform_indexing,
            v12.shader_uniform_texel_buffer_array_non_uniform_indexing,
            v12.shader_storage_texel_buffer_array_non_uniform_indexing,
        ],
        Geometry => &[core.geometry_shader],
        Tessellation => &[core.tessellation_shader],
        TessGeometryPointSize => &[core.shader_tessellation_and_geometry_point_size],
        Maintenance5 => &[offers("maintenance5")],
        GeometryStreams => {
            &[chain.feedback.geometry_streams, (device.feedback.max_transform_feedback_streams >= 4).into()]
        }
        TransformFeedback => &[chain.feedback.transform_feedback],
        ClipDistance => &[core.shader_clip_distance],
        CullDistance => &[core.shader_cull_distance],
        MultiViewport => &[core.multi_viewport],
        LayerOutsideGeometry => &[
            v12.shader_output_layer,
            v12.shader_output_viewport_index,
            extension(ext::shader_viewport_index_layer::NAME),
        ],
        ViewportMask => &[extension(nv::viewport_array2::NAME)],
        DrawParameters => &[v11.shader_draw_parameters],
        Multiview => &[v11.multiview],
        SampleRateShading => &[core.sample_rate_shading],
        Demote => &[offers("shaderDemoteToHelperInvocation")],
        FragmentInterlock => &[offers("fragmentShaderPixelInterlock"), offers("fragmentShaderSampleInterlock")],
        FragmentShadingRate => &[offers("pipelineFragmentShadingRate")],
        FragmentDensity => &[extension(ext::fragment_density_map::NAME)],
        FragmentBarycentric => &[offers("fragmentShaderBarycentric")],
        SubgroupBasic => &[subgroups(Subgroup::BASIC)],
        SubgroupVote => &[subgroups(Subgroup::VOTE)],
        SubgroupBallot => &[subgroups(Subgroup::BALLOT)],
        SubgroupShuffle => &[subgroups(Subgroup::SHUFFLE)],
        SubgroupShuffleRelative => &[subgroups(Subgroup::SHUFFLE_RELATIVE)],
        SubgroupArithmetic => &[subgroups(Subgroup::ARITHMETIC)],
        SubgroupClustered => &[subgroups(Subgroup::CLUSTERED)],
        SubgroupQuad => &[subgroups(Subgroup::QUAD)],
        SubgroupExtensions => {
            &[extension(ext::shader_subgroup_ballot::NAME), extension(ext::shader_subgroup_vote::NAME)]
        }
        SubgroupRotate => &[offers("shaderSubgroupRotate"), offers("shaderSubgroupRotateClustered")],
        ZeroedWorkgroupMemory => &[offers("shaderZeroInitializeWorkgroupMemory")],
        SubgroupExtendedTypes => &[v12.shader_subgroup_extended_types],
        TrinaryMinMax => &[extension(amd::shader_trinary_minmax::NAME)],
        GatherExtended => &[core.shader_image_gather_extended],
        GatherBiasLevel => &[extension(amd::texture_gather_bias_lod::NAME)],
        MinLevel => &[core.shader_resource_min_lod],
        CubeArray => &[core.image_cube_array],
        StorageImageMultisample => &[core.shader_storage_image_multisample],
        StorageImageExtendedFormats => &[core.shader_storage_image_extended_formats],
        ReadWithoutFormat => &[core.shader_storage_image_read_without_format],
        WriteWithoutFormat => &[core.shader_storage_image_write_without_format],
        DenormPreserve16 => &[floats.shader_denorm_preserve_float16],
        DenormPreserve32 => &[floats.shader_denorm_preserve_float32],
        DenormPreserve64 => &[floats.shader_denorm_preserve_float64],
        DenormFlush16 => &[floats.shader_denorm_flush_to_zero_float16],
        DenormFlush32 => &[floats.shader_denorm_flush_to_zero_float32],
        DenormFlush64 => &[floats.shader_denorm_flush_to_zero_float64],
        RoundNearestEven16 => &[floats.shader_rounding_mode_rte_float16],
        RoundNearestEven32 => &[floats.shader_rounding_mode_rte_float32],
        RoundNearestEven64 => &[floats.shader_rounding_mode_rte_float64],
        RoundTowardZero16 => &[floats.shader_rounding_mode_rtz_float16],
        RoundTowardZero32 => &[floats.shader_rounding_mode_rtz_float32],
        RoundTowardZero64 => &[floats.shader_rounding_mode_rtz_float64],
        SignedZeroInfNan16 => &[floats.shader_signed_zero_inf_nan_preserve_float16],
        SignedZeroInfNan32 => &[floats.shader_signed_zero_inf_nan_preserve_float32],
        SignedZeroInfNan64 => &[floats.shader_signed_zero_inf_nan_preserve_float64],
    };
    needs.iter().all(|&need| need == vk::TRUE)
}
