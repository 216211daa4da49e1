//! Whether a device has the capabilities, extensions and features that a module needs. What is not known to be
//! enabled counts as lacking, since a driver may do anything with a module that needs it.

use super::reflect::Reflection;
use super::vulkan::Abilities;
use super::{Description, Halt};
use ash::vk;
use rspirv::dr::Instruction;
use shadewright_recompiler::target::Feature;
use shadewright_spirv::extensions::is_core;
use shadewright_spirv::module::{Number, Operands, mode_of};
use shadewright_spirv::validate::environment;
use spirv::{Capability, ExecutionMode as Mode, ExecutionModel, Op, StorageClass};
use spirv_tools::val::compiled::CompiledValidator;
use spirv_tools::val::{Validator, ValidatorOptions};

pub(super) fn demand(is_met: bool, what: impl std::fmt::Display) -> Result<(), Halt> {
    if is_met { Ok(()) } else { Err(Halt::cannot("feature", format!("the device lacks {what}"))) }
}

pub(super) fn check(device: &Abilities, description: &Description, stage: &Reflection<'_>) -> Result<(), Halt> {
    let (part, limits) = (stage.part, &description.limits);
    let (module, newest) = (part.running(), if device.core.api_version >= vk::API_VERSION_1_3 { 6 } else { 5 });
    demand(part.minor_version() <= newest, format_args!("SPIR-V 1.{}", part.minor_version()))?;
    for capability in module.capabilities() {
        let unknown = || Halt::cannot("feature", format!("no feature is enabled for the capability {capability:?}"));
        let is_met = has_capability(device, description, capability).ok_or_else(unknown)?;
        demand(is_met, format_args!("the capability {capability:?}"))?;
    }
    for name in module.module().extensions.iter().map(|inst| inst.string(0)) {
        demand(has_extension(device, name, newest), format_args!("the extension {}", name.escape_debug()))?;
    }
    let flag = super::program::stage_flag(part.model).unwrap_or_default();
    demand(!stage.uses_subgroups() || device.v11.subgroup_supported_stages.contains(flag), "subgroups in this stage")?;
    let may_use_quads = matches!(part.model, ExecutionModel::Fragment | ExecutionModel::GLCompute)
        || device.v11.subgroup_quad_operations_in_all_stages == vk::TRUE;
    demand(may_use_quads || !module.declares(Capability::GroupNonUniformQuad), "quad operations in this stage")?;
    demand(part.model != ExecutionModel::TaskEXT || device.offers("taskShader"), "task shaders")?;
    demand(!stage.has_second_source() || limits.dual_source, "dual-source blending")?;
    let initialises = stage.globals(StorageClass::Workgroup).any(|global| global.inst.id(1) != 0);
    demand(!initialises || device.offers("shaderZeroInitializeWorkgroupMemory"), "initialisers of workgroup memory")?;
    check_modes(device, description, &module.module().execution_modes)?;
    stage.code.iter().try_for_each(|inst| check_instruction(device, stage, inst))?;
    check_layouts(device, &part.words, newest)
}

fn check_modes(device: &Abilities, description: &Description, modes: &[Instruction]) -> Result<(), Halt> {
    use Feature::*;
    let mut chosen_widths = Vec::new();
    for inst in modes {
        let features = match mode_of(inst) {
            Some(Mode::DenormPreserve) => [DenormPreserve16, DenormPreserve32, DenormPreserve64],
            Some(Mode::DenormFlushToZero) => [DenormFlush16, DenormFlush32, DenormFlush64],
            Some(Mode::RoundingModeRTE) => [RoundNearestEven16, RoundNearestEven32, RoundNearestEven64],
            Some(Mode::RoundingModeRTZ) => [RoundTowardZero16, RoundTowardZero32, RoundTowardZero64],
            Some(Mode::SignedZeroInfNanPreserve) => [SignedZeroInfNan16, SignedZeroInfNan32, SignedZeroInfNan64],
            Some(Mode::LocalSizeId) => {
                demand(device.offers("maintenance4"), "maintenance4, which LocalSizeId needs")?;
                continue;
            }
            _ => continue,
        };
        let width = inst.literal(2).unwrap_or(32);
        let feature = features[(width as usize / 32).min(2)];
        demand(description.profile.has(feature), format_args!("the float mode `{feature}`"))?;
        if mode_of(inst) != Some(Mode::SignedZeroInfNanPreserve) {
            chosen_widths.push(width);
        }
    }
    let is_one_width = chosen_widths.iter().all(|&width| width == chosen_widths[0]);
    demand(is_one_width || description.limits.independent_float_modes, "float modes that differ by width")
}

/// Some features go by an instruction's type or by where it works.
fn check_instruction(device: &Abilities, stage: &Reflection<'_>, inst: &Instruction) -> Result<(), Halt> {
    let (view, name, v12) = (stage.view(), inst.class.opname, &device.features.v12);
    let number = |ty| {
        let ty = view.definition(ty)?;
        Number::of(if ty.op() == Op::TypeVector { view.definition(ty.id(0))? } else { ty })
    };
    let Some(number) = number(inst.result_type.unwrap_or_else(|| view.type_of(inst.id(3)))) else { return Ok(()) };
    let (is_float, width) = (number.scalar.is_float(), number.scalar.bits());
    let feature = match inst.op() {
        Op::ReadClockKHR if view.constant(inst.id(0)) == Some(spirv::Scope::Device as u32) => {
            "shaderDeviceClock".into()
        }
        Op::ReadClockKHR => "shaderSubgroupClock".into(),
        _ if name == "FmaKHR" => format!("shaderFmaFloat{width}"),
        _ if name.starts_with("GroupNonUniform") && (width == 8 || width == 16 || width == 64 && !is_float) => {
            return demand(v12.shader_subgroup_extended_types == vk::TRUE, "shaderSubgroupExtendedTypes");
        }
        _ if !name.starts_with("Atomic") || !is_float && width != 64 => return Ok(()),
        op => {
            let place = match stage.class_of(inst.id(0)) {
                Some(StorageClass::Image) => "Image",
                Some(StorageClass::Workgroup) => "Shared",
                _ => "Buffer",
            };
            match op {
                Op::AtomicFAddEXT => format!("shader{place}Float{width}AtomicAdd"),
                Op::AtomicFMinEXT | Op::AtomicFMaxEXT => format!("shader{place}Float{width}AtomicMinMax"),
                _ if is_float => format!("shader{place}Float{width}Atomics"),
                _ => format!("shader{place}Int64Atomics"),
            }
        }
    };
    demand(device.offers(&feature), &feature)
}

/// A module has only been validated for a host that lifts every rule.
fn check_layouts(device: &Abilities, words: &[u32], newest: u8) -> Result<(), Halt> {
    let v12 = &device.features.v12;
    let layouts = [v12.scalar_block_layout, v12.uniform_buffer_standard_layout].map(|feature| feature == vk::TRUE);
    if layouts == [true; 2] && device.offers("maintenance8") && device.offers("maintenance9") {
        return Ok(());
    }
    let Some(complaint) = complaint_about(words, newest, layouts) else { return Ok(()) };
    let is_lifted = complaint.contains("Offset-10213") && device.offers("maintenance8")
        || complaint.contains("None-10824") && device.offers("maintenance9");
    demand(is_lifted, format_args!("a feature without which the module is not valid: {complaint}"))
}

/// The validator's, for a host that takes SPIR-V 1.`newest` and has just these layouts.
pub(crate) fn complaint_about(words: &[u32], newest: u8, [scalar, standard_uniforms]: [bool; 2]) -> Option<String> {
    let options = ValidatorOptions {
        scalar_block_layout: scalar,
        uniform_buffer_standard_layout: standard_uniforms,
        ..Default::default()
    };
    let error = CompiledValidator::with_env(environment(newest)).validate(words, Some(options)).err()?;
    Some(error.diagnostic.map_or_else(|| error.inner.to_string(), |diagnostic| diagnostic.message))
}

/// Most have the name of the Vulkan extension that allows them.
fn has_extension(device: &Abilities, name: &str, newest: u8) -> bool {
    let needed = match name {
        "SPV_KHR_ray_tracing" => "rayTracingPipeline",
        "SPV_KHR_ray_cull_mask" => "rayTracingMaintenance1",
        "SPV_KHR_shader_ballot" => "VK_EXT_shader_subgroup_ballot",
        "SPV_KHR_subgroup_vote" => "VK_EXT_shader_subgroup_vote",
        "SPV_KHR_post_depth_coverage" => "VK_EXT_post_depth_coverage",
        "SPV_EXT_shader_atomic_float_add" => "VK_EXT_shader_atomic_float",
        "SPV_EXT_shader_atomic_float_min_max" | "SPV_EXT_shader_atomic_float16_add" => "VK_EXT_shader_atomic_float2",
        "SPV_EXT_shader_image_int64" => "VK_EXT_shader_image_atomic_int64",
        // Vulkan took in only its successor.
        "SPV_EXT_physical_storage_buffer" => return false,
        "SPV_EXT_shader_viewport_index_layer" => return true,
        _ if is_core(name, newest) && !name.starts_with("SPV_GOOGLE") => return true,
        _ => {
            let Some((vendor, rest)) = name.strip_prefix("SPV_").and_then(|rest| rest.split_once('_')) else {
                return false;
            };
            return device.offers(&format!("VK_{vendor}_{rest}"))
                || device.offers(&format!("VK_{vendor}_shader_{rest}"));
        }
    };
    device.offers(needed)
}

/// `None` for one whose feature is never enabled.
fn has_capability(device: &Abilities, description: &Description, capability: Capability) -> Option<bool> {
    use {Capability as C, vk::SubgroupFeatureFlags as Subgroup};
    let (core, v11, v12) = (&device.features.core, &device.features.v11, &device.features.v12);
    let offers = |name| vk::Bool32::from(device.offers(name));
    let profile = |feature| vk::Bool32::from(description.profile.has(feature));
    let subgroups = |operations| vk::Bool32::from(device.v11.subgroup_supported_operations.contains(operations));
    let has = match capability {
        C::Shader | C::Matrix | C::InputAttachment | C::Sampled1D | C::Image1D | C::SampledBuffer | C::ImageBuffer => {
            vk::TRUE
        }
        C::ImageQuery | C::DerivativeControl | C::DeviceGroup | C::StorageImageExtendedFormats => vk::TRUE,
        C::ShaderNonUniform => vk::TRUE,
        // These go by the instructions and execution modes that use them.
        C::DenormPreserve | C::DenormFlushToZero | C::SignedZeroInfNanPreserve => vk::TRUE,
        C::RoundingModeRTE | C::RoundingModeRTZ => vk::TRUE,
        C::Int64Atomics => v12.shader_buffer_int64_atomics | v12.shader_shared_int64_atomics,
        C::AtomicFloat32AddEXT => offers("shaderBufferFloat32AtomicAdd") | offers("shaderSharedFloat32AtomicAdd"),
        C::AtomicFloat64AddEXT => offers("shaderBufferFloat64AtomicAdd") | offers("shaderSharedFloat64AtomicAdd"),
        C::AtomicFloat16AddEXT => offers("shaderBufferFloat16AtomicAdd") | offers("shaderSharedFloat16AtomicAdd"),
        C::AtomicFloat16MinMaxEXT => {
            offers("shaderBufferFloat16AtomicMinMax") | offers("shaderSharedFloat16AtomicMinMax")
        }
        C::AtomicFloat32MinMaxEXT => {
            offers("shaderBufferFloat32AtomicMinMax") | offers("shaderSharedFloat32AtomicMinMax")
        }
        C::AtomicFloat64MinMaxEXT => {
            offers("shaderBufferFloat64AtomicMinMax") | offers("shaderSharedFloat64AtomicMinMax")
        }
        C::Int64ImageEXT => offers("shaderImageInt64Atomics"),
        C::Geometry => core.geometry_shader,
        C::Tessellation => core.tessellation_shader,
        C::TessellationPointSize | C::GeometryPointSize => core.shader_tessellation_and_geometry_point_size,
        C::Float16 => v12.shader_float16,
        C::Float64 => core.shader_float64,
        C::Int8 => v12.shader_int8,
        C::Int16 => core.shader_int16,
        C::Int64 => core.shader_int64,
        C::ImageGatherExtended => core.shader_image_gather_extended,
        C::StorageImageMultisample | C::ImageMSArray => core.shader_storage_image_multisample,
        C::UniformBufferArrayDynamicIndexing => core.shader_uniform_buffer_array_dynamic_indexing,
        C::SampledImageArrayDynamicIndexing => core.shader_sampled_image_array_dynamic_indexing,
        C::StorageBufferArrayDynamicIndexing => core.shader_storage_buffer_array_dynamic_indexing,
        C::StorageImageArrayDynamicIndexing => core.shader_storage_image_array_dynamic_indexing,
        C::ClipDistance => core.shader_clip_distance,
        C::CullDistance => core.shader_cull_distance,
        C::ImageCubeArray | C::SampledCubeArray => core.image_cube_array,
        C::SampleRateShading | C::InterpolationFunction => core.sample_rate_shading,
        C::SparseResidency => core.shader_resource_residency,
        C::MinLod => core.shader_resource_min_lod,
        C::StorageImageReadWithoutFormat => core.shader_storage_image_read_without_format,
        C::StorageImageWriteWithoutFormat => core.shader_storage_image_write_without_format,
        C::MultiViewport => core.multi_viewport,
        C::DrawParameters => v11.shader_draw_parameters,
        C::MultiView => v11.multiview,
        C::VariablePointersStorageBuffer => v11.variable_pointers_storage_buffer,
        C::VariablePointers => v11.variable_pointers,
        C::StorageBuffer16BitAccess => v11.storage_buffer16_bit_access,
        C::UniformAndStorageBuffer16BitAccess => v11.uniform_and_storage_buffer16_bit_access,
        C::StoragePushConstant16 => v11.storage_push_constant16,
        C::StorageInputOutput16 => v11.storage_input_output16,
        C::StorageBuffer8BitAccess => v12.storage_buffer8_bit_access,
        C::UniformAndStorageBuffer8BitAccess => v12.uniform_and_storage_buffer8_bit_access,
        C::StoragePushConstant8 => v12.storage_push_constant8,
        C::ShaderLayer => v12.shader_output_layer,
        C::ShaderViewportIndex => v12.shader_output_viewport_index,
        C::ShaderViewportIndexLayerEXT => offers("VK_EXT_shader_viewport_index_layer"),
        C::RuntimeDescriptorArray => v12.runtime_descriptor_array,
        C::InputAttachmentArrayDynamicIndexing => v12.shader_input_attachment_array_dynamic_indexing,
        C::UniformTexelBufferArrayDynamicIndexing => v12.shader_uniform_texel_buffer_array_dynamic_indexing,
        C::StorageTexelBufferArrayDynamicIndexing => v12.shader_storage_texel_buffer_array_dynamic_indexing,
        C::UniformBufferArrayNonUniformIndexing => v12.shader_uniform_buffer_array_non_uniform_indexing,
        C::SampledImageArrayNonUniformIndexing => v12.shader_sampled_image_array_non_uniform_indexing,
        C::StorageBufferArrayNonUniformIndexing => v12.shader_storage_buffer_array_non_uniform_indexing,
        C::StorageImageArrayNonUniformIndexing => v12.shader_storage_image_array_non_uniform_indexing,
        C::InputAttachmentArrayNonUniformIndexing => v12.shader_input_attachment_array_non_uniform_indexing,
        C::UniformTexelBufferArrayNonUniformIndexing => v12.shader_uniform_texel_buffer_array_non_uniform_indexing,
        C::StorageTexelBufferArrayNonUniformIndexing => v12.shader_storage_texel_buffer_array_non_uniform_indexing,
        C::VulkanMemoryModel => v12.vulkan_memory_model,
        C::VulkanMemoryModelDeviceScope => v12.vulkan_memory_model_device_scope,
        C::PhysicalStorageBufferAddresses => v12.buffer_device_address,
        C::GroupNonUniform => subgroups(Subgroup::BASIC),
        C::GroupNonUniformVote => subgroups(Subgroup::VOTE),
        C::GroupNonUniformArithmetic => subgroups(Subgroup::ARITHMETIC),
        C::GroupNonUniformBallot => subgroups(Subgroup::BALLOT),
        C::GroupNonUniformShuffle => subgroups(Subgroup::SHUFFLE),
        C::GroupNonUniformShuffleRelative => subgroups(Subgroup::SHUFFLE_RELATIVE),
        C::GroupNonUniformClustered => subgroups(Subgroup::CLUSTERED),
        C::GroupNonUniformQuad => subgroups(Subgroup::QUAD),
        C::GroupNonUniformPartitionedEXT => offers("VK_NV_shader_subgroup_partitioned"),
        C::GroupNonUniformRotateKHR => offers("shaderSubgroupRotate") & offers("shaderSubgroupRotateClustered"),
        C::SubgroupBallotKHR => offers("VK_EXT_shader_subgroup_ballot"),
        C::SubgroupVoteKHR => offers("VK_EXT_shader_subgroup_vote"),
        C::Groups => offers("VK_AMD_shader_ballot"),
        C::QuadControlKHR => offers("shaderQuadControl"),
        C::TransformFeedback => profile(Feature::TransformFeedback),
        C::GeometryStreams => profile(Feature::GeometryStreams),
        C::DemoteToHelperInvocation => offers("shaderDemoteToHelperInvocation"),
        C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit | C::DotProductInput4x8BitPacked => {
            offers("shaderIntegerDotProduct")
        }
        C::FragmentShaderPixelInterlockEXT => offers("fragmentShaderPixelInterlock"),
        C::FragmentShaderSampleInterlockEXT => offers("fragmentShaderSampleInterlock"),
        C::FragmentBarycentricKHR => offers("fragmentShaderBarycentric"),
        C::FragmentShadingRateKHR => offers("pipelineFragmentShadingRate") & offers("primitiveFragmentShadingRate"),
        C::StencilExportEXT => offers("VK_EXT_shader_stencil_export"),
        C::SampleMaskPostDepthCoverage => offers("VK_EXT_post_depth_coverage"),
        C::ShaderViewportMaskNV => offers("VK_NV_viewport_array2"),
        C::ImageGatherBiasLodAMD => offers("VK_AMD_texture_gather_bias_lod"),
        C::ImageReadWriteLodAMD => offers("VK_AMD_shader_image_load_store_lod"),
        C::FragmentMaskAMD => offers("VK_AMD_shader_fragment_mask"),
        C::ShaderClockKHR => offers("VK_KHR_shader_clock"),
        C::ExpectAssumeKHR => offers("shaderExpectAssume"),
        C::FloatControls2 => offers("shaderFloatControls2"),
        C::FMAKHR => offers("VK_KHR_shader_fma"),
        C::ReplicatedCompositesEXT => offers("shaderReplicatedComposites"),
        C::ComputeDerivativeGroupQuadsKHR => offers("computeDerivativeGroupQuads"),
        C::ComputeDerivativeGroupLinearKHR => offers("computeDerivativeGroupLinear"),
        C::WorkgroupMemoryExplicitLayoutKHR => offers("workgroupMemoryExplicitLayout"),
        C::WorkgroupMemoryExplicitLayout8BitAccessKHR => offers("workgroupMemoryExplicitLayout8BitAccess"),
        C::WorkgroupMemoryExplicitLayout16BitAccessKHR => offers("workgroupMemoryExplicitLayout16BitAccess"),
        C::MeshShadingEXT => offers("meshShader"),
        C::RayTracingKHR => offers("rayTracingPipeline"),
        C::RayQueryKHR => offers("rayQuery"),
        C::RayTraversalPrimitiveCullingKHR => offers("rayTraversalPrimitiveCulling") | offers("rayQuery"),
        C::RayCullMaskKHR => offers("rayTracingMaintenance1"),
        C::RayTracingPositionFetchKHR | C::RayQueryPositionFetchKHR => offers("rayTracingPositionFetch"),
        _ => return None,
    };
    Some(has == vk::TRUE)
}
