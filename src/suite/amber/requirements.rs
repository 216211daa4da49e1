//! The features, extensions and properties that a script asks of its device, under Amber's names.

use super::Refusal;
use crate::subject::device::job::Work;
use crate::subject::device::needs::complaint_about;
use crate::subject::device::plan::Plan;
use crate::subject::device::reflect::Reflection;
use ash::vk;
use rspirv::dr::Operand;
use shadewright_recompiler::ir::{OutputTopology, Stage};
use shadewright_recompiler::target::DescriptorKind as Kind;
use shadewright_spirv::module::{Operands, mode_of};
use spirv::{BuiltIn, Capability, ExecutionMode as Mode};
use std::collections::BTreeSet;

/// In order, which also keeps the members of one Vulkan structure together, as Amber needs them.
type Names = BTreeSet<String>;

const EXTENSION_PREFIX: &str = "VK_";
const PROPERTY_PREFIX: &str = "FloatControlsProperties.";
const POINT_SIZE: &str = "shaderTessellationAndGeometryPointSize";

pub(super) fn requirements(
    stages: &[Reflection<'_>],
    plan: &Plan,
    fixes_subgroup_size: bool,
) -> Result<String, Refusal> {
    let mut names = Names::new();
    for reflection in stages {
        let (parsed, stage) = (reflection.part.reference.module(), reflection.stage().unwrap_or_default());
        for operand in parsed.capabilities.iter().chain(&parsed.extensions).flat_map(|inst| &inst.operands) {
            let (needs, name) = match operand {
                &Operand::Capability(capability) => (of_capability(capability), format!("capability {capability:?}")),
                Operand::LiteralString(extension) => (of_extension(extension), format!("extension {extension}")),
                _ => continue,
            };
            let refusal = || format!("it cannot enable the feature that the {stage} stage's {name} needs");
            add(&mut names, needs.ok_or_else(|| Refusal::Inexpressible(refusal()))?);
        }
        // It has no name for the features that allow other layouts.
        if let Some(complaint) = complaint_about(&reflection.part.words, 6, [false; 2]) {
            return Err(Refusal::Inexpressible(format!(
                "it cannot enable what makes the {stage} stage valid: {complaint}"
            )));
        }
        add_stage(&mut names, reflection, stage);
        add_float_modes(&mut names, reflection);
    }
    if fixes_subgroup_size {
        add(&mut names, &["SubgroupSizeControl.subgroupSizeControl", "VK_EXT_subgroup_size_control"]);
    }
    add_points(&mut names, stages, plan)?;
    let (properties, names): (Names, Names) = names.into_iter().partition(|name| name.starts_with(PROPERTY_PREFIX));
    let (extensions, features): (Names, Names) = names.into_iter().partition(|name| name.starts_with(EXTENSION_PREFIX));
    let lines = |command, names: &Names| names.iter().map(|name| format!("{command} {name}\n")).collect::<String>();
    let mut text = lines("DEVICE_EXTENSION", &extensions) + &lines("DEVICE_FEATURE", &features);
    if !properties.is_empty() {
        text += "# The device needs these too. The `amber` program never queries properties, and would reject any device.\n";
        text += &lines("# DEVICE_PROPERTY", &properties);
    }
    Ok(text)
}

fn add(names: &mut Names, more: &[&str]) {
    names.extend(more.iter().map(|&name| name.to_owned()));
}

/// What no capability stands for.
fn add_stage(names: &mut Names, reflection: &Reflection<'_>, stage: Stage) {
    let (minor_version, mut kinds) = (reflection.part.minor_version(), reflection.descriptors().map(|it| it.kind));
    if kinds.any(|kind| matches!(kind, Kind::StorageBuffer | Kind::StorageImage | Kind::StorageTexelBuffer)) {
        match stage {
            Stage::Compute => {}
            Stage::Fragment => add(names, &["fragmentStoresAndAtomics"]),
            _ => add(names, &["vertexPipelineStoresAndAtomics"]),
        }
    }
    if reflection.has_second_source() {
        add(names, &["dualSrcBlend"]);
    }
    // Before SPIR-V 1.3 a storage buffer is in the `Uniform` class, which the validation layer goes by.
    if minor_version < 3 && reflection.declares(|it| it == Capability::StorageBuffer16BitAccess) {
        add(names, &["Storage16BitFeatures.uniformAndStorageBuffer16BitAccess"]);
    }
    if minor_version == 4 {
        add(names, &["VK_KHR_spirv_1_4", "VK_KHR_shader_float_controls"]);
    }
    if reflection.uses_subgroups() {
        const STAGES: [&str; 6] =
            ["vertex", "tessellationControl", "tessellationEvaluation", "geometry", "fragment", "compute"];
        names.insert(format!("SubgroupSupportedStages.{}", STAGES[stage as usize]));
        use Capability::{Float16, Int8, Int16, Int64};
        if reflection.declares(|capability| matches!(capability, Int8 | Int16 | Int64 | Float16)) {
            let feature = "ShaderSubgroupExtendedTypesFeatures.shaderSubgroupExtendedTypes";
            add(names, &[feature, "VK_KHR_shader_subgroup_extended_types"]);
        }
    }
}

fn add_float_modes(names: &mut Names, reflection: &Reflection<'_>) {
    for inst in &reflection.entry().modes {
        use Mode::{DenormFlushToZero, DenormPreserve, RoundingModeRTE, RoundingModeRTZ, SignedZeroInfNanPreserve};
        if let (
            Some(
                mode @ (DenormPreserve
                | DenormFlushToZero
                | RoundingModeRTE
                | RoundingModeRTZ
                | SignedZeroInfNanPreserve),
            ),
            Some(width),
        ) = (mode_of(inst), inst.literal(2))
        {
            names.insert(format!("{PROPERTY_PREFIX}shader{mode:?}Float{width}"));
        }
    }
}

/// Without `maintenance5`, a stage that can give its points a size must.
fn add_points(names: &mut Names, stages: &[Reflection<'_>], plan: &Plan) -> Result<(), Refusal> {
    let last = stages.iter().zip(&plan.ranges.stages).rfind(|(_, outcome)| outcome.modes.stage.feeds_rasterizer());
    let (Work::Draw(draw), Some((stage, outcome))) = (&plan.job.work, last) else { return Ok(()) };
    let (draws_points, can_give_size) = match outcome.modes.stage {
        Stage::Geometry => (outcome.modes.output_topology == OutputTopology::Points, names.contains(POINT_SIZE)),
        Stage::TessEval => (outcome.modes.tess_point_mode, names.contains(POINT_SIZE)),
        _ => (draw.topology == vk::PrimitiveTopology::POINT_LIST, true),
    };
    match stage.entry().written(BuiltIn::PointSize).is_some() {
        true if draws_points => add(names, &["largePoints"]),
        false if draws_points && can_give_size => {
            let reason = "it has no default size for points; set `rasterizes_points` in the case's [runtime]";
            return Err(Refusal::Inexpressible(reason.to_owned()));
        }
        _ => {}
    }
    Ok(())
}

/// `None` if it needs a feature that Amber has no name for.
fn of_capability(capability: Capability) -> Option<&'static [&'static str]> {
    use Capability as C;
    Some(match capability {
        C::Shader | C::Matrix | C::DerivativeControl | C::ImageQuery | C::InputAttachment => &[],
        C::Image1D | C::Sampled1D | C::ImageBuffer | C::SampledBuffer => &[],
        C::Int8 => &["Float16Int8Features.shaderInt8", "VK_KHR_shader_float16_int8"],
        C::Float16 => &["Float16Int8Features.shaderFloat16", "VK_KHR_shader_float16_int8"],
        C::Int16 => &["shaderInt16"],
        C::Int64 => &["shaderInt64"],
        C::Float64 => &["shaderFloat64"],
        C::StorageBuffer8BitAccess => &["Storage8BitFeatures.storageBuffer8BitAccess", "VK_KHR_8bit_storage"],
        C::StorageBuffer16BitAccess => &["Storage16BitFeatures.storageBuffer16BitAccess", "VK_KHR_16bit_storage"],
        C::StorageInputOutput16 => &["Storage16BitFeatures.storageInputOutput16", "VK_KHR_16bit_storage"],
        C::UniformBufferArrayDynamicIndexing => &["shaderUniformBufferArrayDynamicIndexing"],
        C::StorageBufferArrayDynamicIndexing => &["shaderStorageBufferArrayDynamicIndexing"],
        C::SampledImageArrayDynamicIndexing => &["shaderSampledImageArrayDynamicIndexing"],
        C::StorageImageArrayDynamicIndexing => &["shaderStorageImageArrayDynamicIndexing"],
        C::Geometry => &["geometryShader"],
        C::Tessellation => &["tessellationShader"],
        C::GeometryPointSize => &[POINT_SIZE, "geometryShader"],
        C::TessellationPointSize => &[POINT_SIZE, "tessellationShader"],
        C::ClipDistance => &["shaderClipDistance"],
        C::CullDistance => &["shaderCullDistance"],
        C::MultiViewport => &["multiViewport", "geometryShader"],
        C::ShaderLayer | C::ShaderViewportIndex => &["VK_EXT_shader_viewport_index_layer"],
        C::ShaderViewportIndexLayerEXT => &["VK_EXT_shader_viewport_index_layer", "multiViewport"],
        C::DrawParameters => &["VK_KHR_shader_draw_parameters"],
        C::SampleRateShading | C::InterpolationFunction => &["sampleRateShading"],
        C::GroupNonUniform => &["SubgroupSupportedOperations.basic"],
        C::GroupNonUniformVote => &["SubgroupSupportedOperations.vote"],
        C::GroupNonUniformBallot => &["SubgroupSupportedOperations.ballot"],
        C::GroupNonUniformShuffle => &["SubgroupSupportedOperations.shuffle"],
        C::GroupNonUniformShuffleRelative => &["SubgroupSupportedOperations.shuffleRelative"],
        C::GroupNonUniformArithmetic => &["SubgroupSupportedOperations.arithmetic"],
        C::GroupNonUniformClustered => &["SubgroupSupportedOperations.clustered"],
        C::GroupNonUniformQuad => &["SubgroupSupportedOperations.quad"],
        C::VariablePointers => {
            &["VariablePointerFeatures.variablePointers", "VariablePointerFeatures.variablePointersStorageBuffer"]
        }
        C::VariablePointersStorageBuffer => &["VariablePointerFeatures.variablePointersStorageBuffer"],
        C::SubgroupVoteKHR => &["VK_EXT_shader_subgroup_vote"],
        C::SubgroupBallotKHR => &["VK_EXT_shader_subgroup_ballot"],
        C::ImageGatherExtended => &["shaderImageGatherExtended"],
        C::ImageGatherBiasLodAMD => &["VK_AMD_texture_gather_bias_lod"],
        C::MinLod => &["shaderResourceMinLod"],
        C::SampledCubeArray | C::ImageCubeArray => &["imageCubeArray"],
        C::StorageImageMultisample | C::ImageMSArray => &["shaderStorageImageMultisample"],
        C::StorageImageExtendedFormats => &["shaderStorageImageExtendedFormats"],
        C::StorageImageReadWithoutFormat => &["shaderStorageImageReadWithoutFormat"],
        C::StorageImageWriteWithoutFormat => &["shaderStorageImageWriteWithoutFormat"],
        C::DenormPreserve
        | C::DenormFlushToZero
        | C::SignedZeroInfNanPreserve
        | C::RoundingModeRTE
        | C::RoundingModeRTZ => &["VK_KHR_shader_float_controls"],
        _ => return None,
    })
}

/// Most come with a capability, which is asked first.
fn of_extension(extension: &str) -> Option<&'static [&'static str]> {
    Some(match extension {
        "SPV_AMD_shader_trinary_minmax" => &["VK_AMD_shader_trinary_minmax"],
        "SPV_KHR_storage_buffer_storage_class" => &["VK_KHR_storage_buffer_storage_class"],
        "SPV_KHR_variable_pointers" => &["VK_KHR_variable_pointers"],
        "SPV_KHR_non_semantic_info" => &["VK_KHR_shader_non_semantic_info"],
        "SPV_GOOGLE_decorate_string" => &["VK_GOOGLE_decorate_string"],
        "SPV_GOOGLE_hlsl_functionality1" => &["VK_GOOGLE_hlsl_functionality1"],
        "SPV_GOOGLE_user_type" => &["VK_GOOGLE_user_type"],
        "SPV_KHR_8bit_storage" | "SPV_KHR_16bit_storage" | "SPV_KHR_float_controls" => &[],
        "SPV_KHR_shader_draw_parameters" | "SPV_KHR_subgroup_vote" | "SPV_KHR_shader_ballot" => &[],
        "SPV_EXT_shader_viewport_index_layer" | "SPV_AMD_texture_gather_bias_lod" => &[],
        _ => return None,
    })
}
