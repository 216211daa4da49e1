//! Nothing goes beyond the profile.

use super::{Needs, Strength, extensions};
use crate::oracle::complaint::Complaints;
use crate::oracle::{ComplaintKind, Severity};
use rspirv::dr::{Instruction, Operand};
use shadewright_recompiler::Profile;
use shadewright_recompiler::target::Feature;
use shadewright_spirv::extensions::is_known_extension;
use shadewright_spirv::module::Operands;
use shadewright_spirv::module::{Analysis, Number, View, mode_of};
use shadewright_vocabulary::Scalar;
use spirv::Capability::{self, *};
use spirv::{BuiltIn, ExecutionMode, ImageOperands, Op, Word};
use std::sync::LazyLock;

enum Gate {
    /// Every host has it, or, for float controls, the execution modes decide.
    Open,
    Behind(Feature),
    /// No profile offers it.
    Closed,
}

fn gate(capability: Capability) -> Gate {
    Gate::Behind(match capability {
        Matrix | Shader | InputAttachment | Sampled1D | Image1D | SampledBuffer | ImageBuffer | ImageQuery
        | DerivativeControl | DeviceGroup => return Gate::Open,
        DenormPreserve | DenormFlushToZero | SignedZeroInfNanPreserve | RoundingModeRTE | RoundingModeRTZ => {
            return Gate::Open;
        }
        Int8 => Feature::Int8,
        Int16 => Feature::Int16,
        Int64 => Feature::Int64,
        Float16 => Feature::Float16,
        Float64 => Feature::Float64,
        StorageBuffer8BitAccess => Feature::Storage8,
        StorageBuffer16BitAccess => Feature::Storage16,
        UniformAndStorageBuffer8BitAccess => Feature::UniformStorage8,
        UniformAndStorageBuffer16BitAccess => Feature::UniformStorage16,
        StoragePushConstant8 => Feature::PushConstant8,
        StoragePushConstant16 => Feature::PushConstant16,
        PhysicalStorageBufferAddresses => Feature::DeviceAddress,
        VulkanMemoryModel => Feature::VulkanMemoryModel,
        VulkanMemoryModelDeviceScope => Feature::MemoryModelDeviceScope,
        DotProduct | DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked => {
            Feature::IntegerDotProduct
        }
        StencilExportEXT => Feature::StencilExport,
        SparseResidency => Feature::SparseResidency,
        Int64ImageEXT => Feature::Int64Images,
        ComputeDerivativeGroupQuadsKHR => Feature::ComputeDerivativeQuads,
        ComputeDerivativeGroupLinearKHR => Feature::ComputeDerivativeLinear,
        AtomicFloat32MinMaxEXT => Feature::Float32AtomicMinMax,
        AtomicFloat64MinMaxEXT => Feature::Float64AtomicMinMax,
        StorageInputOutput16 => Feature::InputOutput16,
        Int64Atomics => Feature::Int64Atomics,
        AtomicFloat32AddEXT => Feature::Float32AtomicAdd,
        AtomicFloat64AddEXT => Feature::Float64AtomicAdd,
        UniformBufferArrayDynamicIndexing
        | SampledImageArrayDynamicIndexing
        | StorageBufferArrayDynamicIndexing
        | StorageImageArrayDynamicIndexing => Feature::DynamicIndexing,
        ShaderNonUniform
        | RuntimeDescriptorArray
        | InputAttachmentArrayDynamicIndexing
        | UniformTexelBufferArrayDynamicIndexing
        | StorageTexelBufferArrayDynamicIndexing
        | UniformBufferArrayNonUniformIndexing
        | SampledImageArrayNonUniformIndexing
        | StorageBufferArrayNonUniformIndexing
        | StorageImageArrayNonUniformIndexing
        | InputAttachmentArrayNonUniformIndexing
        | UniformTexelBufferArrayNonUniformIndexing
        | StorageTexelBufferArrayNonUniformIndexing => Feature::DescriptorIndexing,
        Geometry => Feature::Geometry,
        Tessellation => Feature::Tessellation,
        GeometryPointSize | TessellationPointSize => Feature::TessGeometryPointSize,
        GeometryStreams => Feature::GeometryStreams,
        TransformFeedback => Feature::TransformFeedback,
        ClipDistance => Feature::ClipDistance,
        CullDistance => Feature::CullDistance,
        MultiViewport => Feature::MultiViewport,
        ShaderLayer | ShaderViewportIndex | ShaderViewportIndexLayerEXT => Feature::LayerOutsideGeometry,
        ShaderViewportMaskNV => Feature::ViewportMask,
        DrawParameters => Feature::DrawParameters,
        MultiView => Feature::Multiview,
        SampleRateShading | InterpolationFunction => Feature::SampleRateShading,
        DemoteToHelperInvocation => Feature::Demote,
        FragmentShaderPixelInterlockEXT | FragmentShaderSampleInterlockEXT => Feature::FragmentInterlock,
        FragmentShadingRateKHR => Feature::FragmentShadingRate,
        FragmentDensityEXT => Feature::FragmentDensity,
        FragmentBarycentricKHR => Feature::FragmentBarycentric,
        GroupNonUniform => Feature::SubgroupBasic,
        GroupNonUniformVote | SubgroupVoteKHR => Feature::SubgroupVote,
        GroupNonUniformBallot | SubgroupBallotKHR => Feature::SubgroupBallot,
        GroupNonUniformShuffle => Feature::SubgroupShuffle,
        GroupNonUniformShuffleRelative => Feature::SubgroupShuffleRelative,
        GroupNonUniformArithmetic => Feature::SubgroupArithmetic,
        GroupNonUniformClustered => Feature::SubgroupClustered,
        GroupNonUniformQuad => Feature::SubgroupQuad,
        GroupNonUniformRotateKHR => Feature::SubgroupRotate,
        ImageGatherExtended => Feature::GatherExtended,
        ImageGatherBiasLodAMD => Feature::GatherBiasLevel,
        MinLod => Feature::MinLevel,
        SampledCubeArray | ImageCubeArray => Feature::CubeArray,
        StorageImageMultisample | ImageMSArray => Feature::StorageImageMultisample,
        StorageImageExtendedFormats => Feature::StorageImageExtendedFormats,
        StorageImageReadWithoutFormat => Feature::ReadWithoutFormat,
        StorageImageWriteWithoutFormat => Feature::WriteWithoutFormat,
        _ => return Gate::Closed,
    })
}

/// Those that some profile allows a module to declare.
pub(crate) fn offered_capabilities() -> &'static [Capability] {
    static OFFERED: LazyLock<Vec<Capability>> = LazyLock::new(|| {
        let all = (0..=u16::MAX.into()).filter_map(Capability::from_u32);
        all.filter(|&capability| !matches!(gate(capability), Gate::Closed)).collect()
    });
    &OFFERED
}

/// Whether other profiles offer it, but this one does not.
pub(in crate::oracle) fn is_withheld(capability: Capability, profile: &Profile) -> bool {
    // Narrow scalars in these count only on a host that has them in storage buffers too.
    let storage = match capability {
        Capability::StoragePushConstant8 | Capability::UniformAndStorageBuffer8BitAccess => Some(Feature::Storage8),
        Capability::StoragePushConstant16 | Capability::UniformAndStorageBuffer16BitAccess => Some(Feature::Storage16),
        _ => None,
    };
    matches!(gate(capability), Gate::Behind(feature) if !profile.has(feature))
        || storage.is_some_and(|feature| !profile.has(feature))
}

/// Whether every reason to declare a capability is known here.
pub(super) fn can_judge(capability: Capability) -> bool {
    !matches!(gate(capability), Gate::Closed)
}

/// The instructions that need a feature which no capability stands for, and which the profile lacks.
pub(super) fn lacking_features<'a>(view: &View<'a>, profile: &Profile) -> Vec<(Feature, &'a Instruction)> {
    let extensions = &view.module.extensions;
    let needs = extensions.iter().chain(view.code()).filter_map(|inst| Some((feature_of(view, inst)?, inst)));
    needs.filter(|&(feature, _)| !profile.has(feature)).collect()
}

pub(in crate::oracle) fn feature_of(view: &View<'_>, inst: &Instruction) -> Option<Feature> {
    let has_offset =
        |operand: &Operand| matches!(operand, Operand::ImageOperands(mask) if mask.contains(ImageOperands::OFFSET));
    let is_extended = |ty: Word| {
        let lane = view.defined_by(ty, Op::TypeVector).map_or(ty, |vector| vector.id(0));
        let scalar = view.definition(lane).and_then(Number::of).map(|number| number.scalar);
        matches!(scalar, Some(Scalar::I8 | Scalar::I16 | Scalar::I64 | Scalar::F16))
    };
    let name = inst.class.opname;
    match inst.op() {
        Op::Extension => (inst.string(0) == "SPV_AMD_shader_trinary_minmax").then_some(Feature::TrinaryMinMax),
        // Every host that takes SPIR-V 1.6 has it.
        Op::TerminateInvocation if view.minor_version() < 6 => Some(Feature::TerminateInvocation),
        _ if name.starts_with("Image") && !name.ends_with("Gather") => {
            inst.operands.iter().any(has_offset).then_some(Feature::VariableOffsets)
        }
        _ if name.starts_with("Subgroup") && view.minor_version() >= 3 => Some(Feature::SubgroupExtensions),
        // The value follows the scope, and any group operation.
        _ if name.starts_with("GroupNonUniform") => {
            is_extended(view.type_of(inst.ids_from(1).next()?)).then_some(Feature::SubgroupExtendedTypes)
        }
        _ => None,
    }
}

/// The features for 16, 32 and 64 bits.
fn float_features(mode: ExecutionMode) -> Option<[Feature; 3]> {
    use Feature as F;
    Some(match mode {
        ExecutionMode::DenormPreserve => [F::DenormPreserve16, F::DenormPreserve32, F::DenormPreserve64],
        ExecutionMode::DenormFlushToZero => [F::DenormFlush16, F::DenormFlush32, F::DenormFlush64],
        ExecutionMode::RoundingModeRTE => [F::RoundNearestEven16, F::RoundNearestEven32, F::RoundNearestEven64],
        ExecutionMode::RoundingModeRTZ => [F::RoundTowardZero16, F::RoundTowardZero32, F::RoundTowardZero64],
        ExecutionMode::SignedZeroInfNanPreserve => {
            [F::SignedZeroInfNan16, F::SignedZeroInfNan32, F::SignedZeroInfNan64]
        }
        _ => return None,
    })
}

pub(super) fn check(
    analysis: &Analysis<'_>,
    needs: &Needs<'_>,
    declared: &[Capability],
    profile: &Profile,
    complaints: &mut Complaints,
) {
    let mut beyond =
        |rule: &str, message| complaints.add(ComplaintKind::BeyondProfile, Severity::Finding, rule, message);
    let minor = analysis.view.minor_version();
    if u32::from(minor) > profile.spirv_version.word() >> 8 & 0xff {
        beyond("version", format!("the module is SPIR-V 1.{minor}, but the profile has {}", profile.spirv_version));
    }
    // One that is only implied counts where an instruction relies on it.
    let relied_on = needs.sole().filter(|(_, need)| need.strength == Strength::Required).map(|(sole, _)| sole);
    for capability in declared.iter().copied().chain(relied_on) {
        let lack = match gate(capability) {
            Gate::Behind(feature) if !profile.has(feature) => format!("the profile lacks `{feature}`"),
            Gate::Closed => "no profile offers it".to_owned(),
            _ => continue,
        };
        let cause = needs.0.iter().find(|need| need.any_of.contains(&capability));
        let cause = cause.map_or(String::new(), |need| format!(" for {}", need.cause.quoted()));
        beyond(&format!("{capability:?}"), format!("the module has the capability {capability:?}{cause}, but {lack}"));
    }
    for inst in &analysis.view.module.execution_modes {
        let width = [16, 32, 64].iter().position(|&bits| inst.literal(2) == Some(bits));
        let feature = mode_of(inst).and_then(float_features).zip(width).map(|(features, width)| features[width]);
        if let Some(feature) = feature.filter(|&feature| !profile.has(feature)) {
            beyond(feature.name(), format!("{} needs `{feature}`, which the profile lacks", inst.quoted()));
        }
    }
    for name in extensions::declared(&analysis.view).filter(|name| !is_known_extension(name)) {
        beyond(name, format!("the profile does not offer the extension {name}"));
    }
    for (feature, inst) in lacking_features(&analysis.view, profile) {
        let rule = if inst.op() == Op::Extension { inst.string(0) } else { feature.name() };
        beyond(rule, format!("{} needs `{feature}`, which the profile lacks", inst.quoted()));
    }
    for entry in &analysis.entries {
        for port in entry.ports.iter().filter(|port| port.builtin == Some(BuiltIn::ClipDistance)) {
            let (length, limit) = (port.length(), profile.max_clip_distances);
            if length > limit && (port.member.is_none() || entry.is_used(port)) {
                beyond("max_clip_distances", format!("{port} has {length} elements, but the profile allows {limit}"));
            }
        }
    }
}
