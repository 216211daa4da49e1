//! Capabilities and extensions. The instruction that needs one asks for it here, against the profile.

use super::{Id, Writer};
use crate::Error;
use crate::target::SpirvVersion::{V1_3, V1_4, V1_5, V1_6};
use crate::target::{Feature, SpirvVersion};
use spirv::Capability;

const GLSL: &str = "GLSL.std.450";
const TRINARY: &str = "SPV_AMD_shader_trinary_minmax";

#[derive(Default)]
pub struct Needs {
    pub capabilities: Vec<Capability>,
    pub extensions: Vec<&'static str>,
    pub imports: Vec<(Id, &'static str)>,
    glsl: Id,
    trinary: Id,
    pub has_subgroup_scope: bool,
    pub has_subgroup_builtin: bool,
    /// It packs or unpacks `f16`s, which the float modes of that width govern.
    pub converts_halves: bool,
    /// The first need that the host cannot meet. Emission goes on regardless, which spares every step a `Result`.
    pub refusal: Option<Error>,
}

impl Needs {
    pub fn clear(&mut self) {
        self.capabilities.clear();
        self.capabilities.push(Capability::Shader);
        self.extensions.clear();
        self.imports.clear();
        (self.glsl, self.trinary, self.has_subgroup_scope, self.refusal) = (0, 0, false, None);
        (self.has_subgroup_builtin, self.converts_halves) = (false, false);
    }
}

impl Writer<'_> {
    pub(super) fn require(&mut self, capability: Capability) {
        if let Some(feature) = feature_for(capability) {
            self.require_feature(capability, feature);
        }
        if self.e.needs.capabilities.contains(&capability) {
            return;
        }
        self.e.needs.capabilities.push(capability);
        match availability(capability) {
            (_, Some(version)) if self.is_at_least(version) => {}
            (Some(extension), _) => self.require_extension(extension),
            (None, Some(version)) => self.refuse(Error::VersionTooOld { capability, version }),
            (None, None) => {}
        }
    }

    /// For a capability that Vulkan allows with any of several features, of which this use needs a certain one.
    pub(super) fn require_feature(&mut self, capability: Capability, feature: Feature) {
        if !self.profile.has(feature) {
            self.refuse(Error::MissingCapability { capability, feature });
        }
    }

    pub(super) fn refuse(&mut self, error: Error) {
        self.e.needs.refusal.get_or_insert(error);
    }

    pub(super) fn require_extension(&mut self, extension: &'static str) {
        let extension = match (extension, self.program.modes.nv_extensions) {
            ("SPV_KHR_compute_shader_derivatives", true) => "SPV_NV_compute_shader_derivatives",
            ("SPV_KHR_fragment_shader_barycentric", true) => "SPV_NV_fragment_shader_barycentric",
            _ => extension,
        };
        if !self.e.needs.extensions.contains(&extension) {
            self.e.needs.extensions.push(extension);
        }
    }

    pub(super) fn glsl_set(&mut self) -> Id {
        if self.e.needs.glsl == 0 {
            self.e.needs.glsl = self.import(GLSL);
        }
        self.e.needs.glsl
    }

    pub(super) fn trinary_set(&mut self) -> Id {
        if self.e.needs.trinary == 0 {
            self.require_extension(TRINARY);
            self.e.needs.trinary = self.import(TRINARY);
        }
        self.e.needs.trinary
    }

    fn import(&mut self, name: &'static str) -> Id {
        let id = self.id();
        self.e.needs.imports.push((id, name));
        id
    }
}

/// `None` if every host has it, or if the feature depends on a width.
fn feature_for(capability: Capability) -> Option<Feature> {
    use Capability as C;
    Some(match capability {
        C::Int8 => Feature::Int8,
        C::Int16 => Feature::Int16,
        C::Int64 => Feature::Int64,
        C::Float16 => Feature::Float16,
        C::Float64 => Feature::Float64,
        C::StorageBuffer8BitAccess => Feature::Storage8,
        C::StorageBuffer16BitAccess => Feature::Storage16,
        C::UniformAndStorageBuffer8BitAccess => Feature::UniformStorage8,
        C::UniformAndStorageBuffer16BitAccess => Feature::UniformStorage16,
        C::StoragePushConstant8 => Feature::PushConstant8,
        C::StoragePushConstant16 => Feature::PushConstant16,
        C::PhysicalStorageBufferAddresses => Feature::DeviceAddress,
        C::AtomicFloat32MinMaxEXT => Feature::Float32AtomicMinMax,
        C::AtomicFloat64MinMaxEXT => Feature::Float64AtomicMinMax,
        C::DotProduct => Feature::IntegerDotProduct,
        C::StencilExportEXT => Feature::StencilExport,
        C::SparseResidency => Feature::SparseResidency,
        C::Int64ImageEXT => Feature::Int64Images,
        C::ComputeDerivativeGroupQuadsKHR => Feature::ComputeDerivativeQuads,
        C::ComputeDerivativeGroupLinearKHR => Feature::ComputeDerivativeLinear,
        C::StorageInputOutput16 => Feature::InputOutput16,
        C::Int64Atomics => Feature::Int64Atomics,
        C::AtomicFloat32AddEXT => Feature::Float32AtomicAdd,
        C::AtomicFloat64AddEXT => Feature::Float64AtomicAdd,
        C::UniformBufferArrayDynamicIndexing
        | C::StorageBufferArrayDynamicIndexing
        | C::SampledImageArrayDynamicIndexing
        | C::StorageImageArrayDynamicIndexing => Feature::DynamicIndexing,
        _ if is_descriptor_indexing(capability) => Feature::DescriptorIndexing,
        C::Geometry => Feature::Geometry,
        C::Tessellation => Feature::Tessellation,
        C::GeometryPointSize | C::TessellationPointSize => Feature::TessGeometryPointSize,
        C::GeometryStreams => Feature::GeometryStreams,
        C::TransformFeedback => Feature::TransformFeedback,
        C::ClipDistance => Feature::ClipDistance,
        C::CullDistance => Feature::CullDistance,
        C::MultiViewport => Feature::MultiViewport,
        C::ShaderLayer | C::ShaderViewportIndex | C::ShaderViewportIndexLayerEXT => Feature::LayerOutsideGeometry,
        C::ShaderViewportMaskNV => Feature::ViewportMask,
        C::DrawParameters => Feature::DrawParameters,
        C::MultiView => Feature::Multiview,
        C::SampleRateShading | C::InterpolationFunction => Feature::SampleRateShading,
        C::DemoteToHelperInvocation => Feature::Demote,
        C::FragmentShaderPixelInterlockEXT | C::FragmentShaderSampleInterlockEXT => Feature::FragmentInterlock,
        C::FragmentShadingRateKHR => Feature::FragmentShadingRate,
        C::FragmentDensityEXT => Feature::FragmentDensity,
        C::FragmentBarycentricKHR => Feature::FragmentBarycentric,
        C::GroupNonUniform => Feature::SubgroupBasic,
        C::GroupNonUniformVote | C::SubgroupVoteKHR => Feature::SubgroupVote,
        C::GroupNonUniformBallot | C::SubgroupBallotKHR => Feature::SubgroupBallot,
        C::GroupNonUniformShuffle => Feature::SubgroupShuffle,
        C::GroupNonUniformShuffleRelative => Feature::SubgroupShuffleRelative,
        C::GroupNonUniformArithmetic => Feature::SubgroupArithmetic,
        C::GroupNonUniformClustered => Feature::SubgroupClustered,
        C::GroupNonUniformQuad => Feature::SubgroupQuad,
        C::GroupNonUniformRotateKHR => Feature::SubgroupRotate,
        C::ImageGatherExtended => Feature::GatherExtended,
        C::ImageGatherBiasLodAMD => Feature::GatherBiasLevel,
        C::MinLod => Feature::MinLevel,
        C::SampledCubeArray | C::ImageCubeArray => Feature::CubeArray,
        C::StorageImageMultisample | C::ImageMSArray => Feature::StorageImageMultisample,
        C::StorageImageExtendedFormats => Feature::StorageImageExtendedFormats,
        C::StorageImageReadWithoutFormat => Feature::ReadWithoutFormat,
        C::StorageImageWriteWithoutFormat => Feature::WriteWithoutFormat,
        _ => return None,
    })
}

/// SPV_EXT_descriptor_indexing numbered its capabilities in one run.
fn is_descriptor_indexing(capability: Capability) -> bool {
    (Capability::ShaderNonUniform..=Capability::StorageTexelBufferArrayNonUniformIndexing).contains(&capability)
}

/// The extension that brings a capability, and the version from which it is core.
fn availability(capability: Capability) -> (Option<&'static str>, Option<SpirvVersion>) {
    use Capability as C;
    let (extension, core) = match capability {
        _ if (C::GroupNonUniform..=C::GroupNonUniformQuad).contains(&capability) => return (None, Some(V1_3)),
        C::GroupNonUniformRotateKHR => ("SPV_KHR_subgroup_rotate", None),
        C::PhysicalStorageBufferAddresses => ("SPV_KHR_physical_storage_buffer", Some(V1_5)),
        C::VulkanMemoryModel | C::VulkanMemoryModelDeviceScope => ("SPV_KHR_vulkan_memory_model", Some(V1_5)),
        C::AtomicFloat32MinMaxEXT | C::AtomicFloat64MinMaxEXT => ("SPV_EXT_shader_atomic_float_min_max", None),
        C::DotProduct | C::DotProductInputAll | C::DotProductInput4x8Bit | C::DotProductInput4x8BitPacked => {
            ("SPV_KHR_integer_dot_product", Some(V1_6))
        }
        C::StencilExportEXT => ("SPV_EXT_shader_stencil_export", None),
        C::Int64ImageEXT => ("SPV_EXT_shader_image_int64", None),
        C::ComputeDerivativeGroupQuadsKHR | C::ComputeDerivativeGroupLinearKHR => {
            ("SPV_KHR_compute_shader_derivatives", None)
        }
        C::DeviceGroup => ("SPV_KHR_device_group", Some(V1_3)),
        // Core from 1.5, but SPIRV-Tools 2025.3 takes it for Vulkan only with the extension.
        C::InputAttachmentArrayDynamicIndexing => ("SPV_EXT_descriptor_indexing", None),
        C::StorageBuffer8BitAccess | C::UniformAndStorageBuffer8BitAccess | C::StoragePushConstant8 => {
            ("SPV_KHR_8bit_storage", Some(V1_5))
        }
        C::StorageBuffer16BitAccess
        | C::UniformAndStorageBuffer16BitAccess
        | C::StoragePushConstant16
        | C::StorageInputOutput16 => ("SPV_KHR_16bit_storage", Some(V1_3)),
        C::AtomicFloat32AddEXT | C::AtomicFloat64AddEXT => ("SPV_EXT_shader_atomic_float_add", None),
        _ if is_descriptor_indexing(capability) => ("SPV_EXT_descriptor_indexing", Some(V1_5)),
        C::ShaderViewportIndexLayerEXT => ("SPV_EXT_shader_viewport_index_layer", None),
        C::ShaderViewportMaskNV => ("SPV_NV_viewport_array2", None),
        C::DrawParameters => ("SPV_KHR_shader_draw_parameters", Some(V1_3)),
        C::MultiView => ("SPV_KHR_multiview", Some(V1_3)),
        C::DemoteToHelperInvocation => ("SPV_EXT_demote_to_helper_invocation", Some(V1_6)),
        C::FragmentShaderPixelInterlockEXT | C::FragmentShaderSampleInterlockEXT => {
            ("SPV_EXT_fragment_shader_interlock", None)
        }
        C::FragmentShadingRateKHR => ("SPV_KHR_fragment_shading_rate", None),
        C::FragmentDensityEXT => ("SPV_EXT_fragment_invocation_density", None),
        C::FragmentBarycentricKHR => ("SPV_KHR_fragment_shader_barycentric", None),
        C::SubgroupVoteKHR => ("SPV_KHR_subgroup_vote", None),
        C::SubgroupBallotKHR => ("SPV_KHR_shader_ballot", None),
        C::ImageGatherBiasLodAMD => ("SPV_AMD_texture_gather_bias_lod", None),
        C::DenormPreserve
        | C::DenormFlushToZero
        | C::SignedZeroInfNanPreserve
        | C::RoundingModeRTE
        | C::RoundingModeRTZ => ("SPV_KHR_float_controls", Some(V1_4)),
        _ => return (None, None),
    };
    (Some(extension), core)
}
