//! The optional things that a host can do.

use serde::{Deserialize, Serialize};
use shadewright_vocabulary::named_enum;

named_enum! {
    /// One thing that a host may lack, here with Vulkan's name for it.
    ///
    /// Without it, what needs it is lowered where docs/library.md says how, and is otherwise an error.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum Feature {
        /// `shaderInt8`. Without it, 8-bit integers are computed in 32 bits.
        Int8 = "int8",
        /// `shaderInt16`. Without it, 16-bit integers are computed in 32 bits.
        Int16 = "int16",
        /// `shaderInt64`.
        Int64 = "int64",
        /// `shaderFloat16`. Without it, each operation is done in `f32` and rounded back.
        Float16 = "float16",
        /// `shaderFloat64`.
        Float64 = "float64",
        /// `storageBuffer8BitAccess`. Without it, bytes are reached through their words.
        Storage8 = "storage8",
        /// `storageBuffer16BitAccess`. Without it, halves are reached through their words.
        Storage16 = "storage16",
        /// `storageInputOutput16`.
        InputOutput16 = "input_output16",
        /// `shaderBufferInt64Atomics` and `shaderSharedInt64Atomics`.
        Int64Atomics = "int64_atomics",
        /// `shaderBufferFloat32AtomicAdd` and its shared form. Without it, a compare-exchange loop.
        Float32AtomicAdd = "float32_atomic_add",
        /// `shaderBufferFloat64AtomicAdd` and its shared form. Without it, a compare-exchange loop.
        Float64AtomicAdd = "float64_atomic_add",
        /// The driver takes several declarations of one binding.
        DescriptorAliasing = "descriptor_aliasing",
        /// The four `ArrayDynamicIndexing` features of Vulkan 1.0.
        DynamicIndexing = "dynamic_indexing",
        /// The other dynamic and non-uniform indexing features, and `runtimeDescriptorArray`.
        DescriptorIndexing = "descriptor_indexing",
        /// `geometryShader`.
        Geometry = "geometry",
        /// `tessellationShader`.
        Tessellation = "tessellation",
        /// `shaderTessellationAndGeometryPointSize`. Without it, those stages' point size is dropped.
        TessGeometryPointSize = "tess_geometry_point_size",
        /// `maintenance5`, with which points need no size from the shader.
        Maintenance5 = "maintenance5",
        /// `geometryStreams`, of `VK_EXT_transform_feedback`.
        GeometryStreams = "geometry_streams",
        /// `transformFeedback`, of `VK_EXT_transform_feedback`.
        TransformFeedback = "transform_feedback",
        /// `shaderClipDistance`.
        ClipDistance = "clip_distance",
        /// `shaderCullDistance`.
        CullDistance = "cull_distance",
        /// `multiViewport`.
        MultiViewport = "multi_viewport",
        /// `shaderOutputLayer` and `shaderOutputViewportIndex`.
        LayerOutsideGeometry = "layer_outside_geometry",
        /// `VK_NV_viewport_array2`.
        ViewportMask = "viewport_mask",
        /// `shaderDrawParameters`.
        DrawParameters = "draw_parameters",
        /// `multiview`, for the view index.
        Multiview = "multiview",
        /// `sampleRateShading`, for per-sample inputs and the `interpolate_at` operations.
        SampleRateShading = "sample_rate_shading",
        /// `shaderDemoteToHelperInvocation`. Without it, the invocation runs on and is discarded at its end.
        Demote = "demote",
        /// `VK_EXT_fragment_shader_interlock`.
        FragmentInterlock = "fragment_interlock",
        /// `VK_KHR_fragment_shading_rate`.
        FragmentShadingRate = "fragment_shading_rate",
        /// `VK_EXT_fragment_density_map`.
        FragmentDensity = "fragment_density",
        /// `VK_KHR_fragment_shader_barycentric`.
        FragmentBarycentric = "fragment_barycentric",
        /// `VK_SUBGROUP_FEATURE_BASIC_BIT`.
        SubgroupBasic = "subgroup_basic",
        /// `VK_SUBGROUP_FEATURE_VOTE_BIT`, or before SPIR-V 1.3 `VK_EXT_shader_subgroup_vote`.
        SubgroupVote = "subgroup_vote",
        /// `VK_SUBGROUP_FEATURE_BALLOT_BIT`, or before SPIR-V 1.3 `VK_EXT_shader_subgroup_ballot`.
        SubgroupBallot = "subgroup_ballot",
        /// `VK_SUBGROUP_FEATURE_SHUFFLE_BIT`.
        SubgroupShuffle = "subgroup_shuffle",
        /// `VK_AMD_shader_trinary_minmax`. Without it, `min` and `max` do the work.
        TrinaryMinMax = "trinary_min_max",
        /// `shaderImageGatherExtended`.
        GatherExtended = "gather_extended",
        /// `VK_AMD_texture_gather_bias_lod`.
        GatherBiasLevel = "gather_bias_level",
        /// `shaderResourceMinLod`.
        MinLevel = "min_level",
        /// `imageCubeArray`.
        CubeArray = "cube_array",
        /// `shaderStorageImageMultisample`.
        StorageImageMultisample = "storage_image_multisample",
        /// `shaderStorageImageExtendedFormats`.
        StorageImageExtendedFormats = "storage_image_extended_formats",
        /// `shaderStorageImageReadWithoutFormat`.
        ReadWithoutFormat = "read_without_format",
        /// `shaderStorageImageWriteWithoutFormat`.
        WriteWithoutFormat = "write_without_format",
        /// `shaderDenormPreserveFloat16`.
        DenormPreserve16 = "denorm_preserve16",
        /// `shaderDenormPreserveFloat32`.
        DenormPreserve32 = "denorm_preserve32",
        /// `shaderDenormPreserveFloat64`.
        DenormPreserve64 = "denorm_preserve64",
        /// `shaderDenormFlushToZeroFloat16`.
        DenormFlush16 = "denorm_flush16",
        /// `shaderDenormFlushToZeroFloat32`.
        DenormFlush32 = "denorm_flush32",
        /// `shaderDenormFlushToZeroFloat64`.
        DenormFlush64 = "denorm_flush64",
        /// `shaderRoundingModeRTEFloat16`.
        RoundNearestEven16 = "round_nearest_even16",
        /// `shaderRoundingModeRTEFloat32`.
        RoundNearestEven32 = "round_nearest_even32",
        /// `shaderRoundingModeRTEFloat64`.
        RoundNearestEven64 = "round_nearest_even64",
        /// `shaderRoundingModeRTZFloat16`.
        RoundTowardZero16 = "round_toward_zero16",
        /// `shaderRoundingModeRTZFloat32`.
        RoundTowardZero32 = "round_toward_zero32",
        /// `shaderRoundingModeRTZFloat64`.
        RoundTowardZero64 = "round_toward_zero64",
        /// `shaderSignedZeroInfNanPreserveFloat16`.
        SignedZeroInfNan16 = "signed_zero_inf_nan16",
        /// `shaderSignedZeroInfNanPreserveFloat32`.
        SignedZeroInfNan32 = "signed_zero_inf_nan32",
        /// `shaderSignedZeroInfNanPreserveFloat64`.
        SignedZeroInfNan64 = "signed_zero_inf_nan64",
        /// `uniformAndStorageBuffer8BitAccess`. Without it, bytes are reached through their words.
        UniformStorage8 = "uniform_storage8",
        /// `uniformAndStorageBuffer16BitAccess`, likewise for halves.
        UniformStorage16 = "uniform_storage16",
        /// `storagePushConstant8`, likewise.
        PushConstant8 = "push_constant8",
        /// `storagePushConstant16`, likewise.
        PushConstant16 = "push_constant16",
        /// `uniformBufferStandardLayout`. Without it, a buffer that is laid out so is declared as words.
        UniformStandardLayout = "uniform_standard_layout",
        /// `scalarBlockLayout`, likewise.
        ScalarBlockLayout = "scalar_block_layout",
        /// `bufferDeviceAddress`.
        DeviceAddress = "device_address",
        /// `vulkanMemoryModel`. Without it, modules have GLSL's.
        VulkanMemoryModel = "vulkan_memory_model",
        /// `vulkanMemoryModelDeviceScope`. Without it, that scope is the queue family.
        MemoryModelDeviceScope = "memory_model_device_scope",
        /// `shaderBufferFloat32AtomicMinMax` and its shared form. Without it, a compare-exchange loop.
        Float32AtomicMinMax = "float32_atomic_min_max",
        /// `shaderBufferFloat64AtomicMinMax` and its shared form. Without it, a compare-exchange loop.
        Float64AtomicMinMax = "float64_atomic_min_max",
        /// `shaderIntegerDotProduct`. Without it, products and sums do the work.
        IntegerDotProduct = "integer_dot_product",
        /// `shaderTerminateInvocation`, which SPIR-V 1.6 always has. Without it, the invocation is discarded.
        TerminateInvocation = "terminate_invocation",
        /// `VK_EXT_shader_stencil_export`.
        StencilExport = "stencil_export",
        /// `shaderResourceResidency`.
        SparseResidency = "sparse_residency",
        /// `shaderImageInt64Atomics`.
        Int64Images = "int64_images",
        /// `maintenance8`, with which any lookup may have an offset that is not constant.
        VariableOffsets = "variable_offsets",
        /// `computeDerivativeGroupQuads`.
        ComputeDerivativeQuads = "compute_derivative_quads",
        /// `computeDerivativeGroupLinear`.
        ComputeDerivativeLinear = "compute_derivative_linear",
        /// `VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT`. Without it, shuffles do the work.
        SubgroupShuffleRelative = "subgroup_shuffle_relative",
        /// `VK_SUBGROUP_FEATURE_ARITHMETIC_BIT`. Without it, a loop of shuffles.
        SubgroupArithmetic = "subgroup_arithmetic",
        /// `VK_SUBGROUP_FEATURE_CLUSTERED_BIT`. Without it, a loop of shuffles.
        SubgroupClustered = "subgroup_clustered",
        /// `VK_SUBGROUP_FEATURE_QUAD_BIT`. Without it, shuffles, which may not reach helper invocations.
        SubgroupQuad = "subgroup_quad",
        /// `VK_EXT_shader_subgroup_ballot` and `VK_EXT_shader_subgroup_vote` from SPIR-V 1.3 on. Without them, the core's
        /// instructions do the work.
        SubgroupExtensions = "subgroup_extensions",
        /// `shaderSubgroupRotate`. Without it, shuffles do the work.
        SubgroupRotate = "subgroup_rotate",
        /// `shaderSubgroupExtendedTypes`. Without it, values go from lane to lane as 32-bit words.
        SubgroupExtendedTypes = "subgroup_extended_types",
        /// `shaderZeroInitializeWorkgroupMemory`. Without it, the shader starts by storing the zeros.
        ZeroedWorkgroupMemory = "zeroed_workgroup_memory",
    }
}

/// A set of [`Feature`]s; in files, a list of their names.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Feature>", into = "Vec<Feature>")]
pub struct Features(u128);

impl Features {
    /// What Vulkan 1.0 guarantees.
    pub const NONE: Self = Self(0);
    /// Every feature that this version knows of.
    pub const ALL: Self = Self((1 << Feature::ALL.len()) - 1);

    /// Whether `feature` is in the set.
    pub const fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u32 != 0
    }

    /// The set with `feature` added.
    #[must_use]
    pub const fn with(self, feature: Feature) -> Self {
        Self(self.0 | 1 << feature as u32)
    }

    /// The set with `feature` taken out.
    #[must_use]
    pub const fn without(self, feature: Feature) -> Self {
        Self(self.0 & !(1 << feature as u32))
    }

    /// The members, in the order of [`Feature::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

/// A byte for each feature, and most of its values keep the feature: few shaders run on a host that lacks half of them.
#[cfg(feature = "arbitrary")]
impl<'a> arbitrary::Arbitrary<'a> for Features {
    fn arbitrary(bytes: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        const FIRST_LACKING_BYTE: u8 = 240;
        let mut features = Self::NONE;
        for &feature in Feature::ALL {
            if bytes.arbitrary::<u8>()? < FIRST_LACKING_BYTE {
                features = features.with(feature);
            }
        }
        Ok(features)
    }

    fn size_hint(_depth: usize) -> (usize, Option<usize>) {
        (Feature::ALL.len(), Some(Feature::ALL.len()))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        features.into_iter().fold(Self::NONE, Self::with)
    }
}

impl From<Vec<Feature>> for Features {
    fn from(features: Vec<Feature>) -> Self {
        features.into_iter().collect()
    }
}

impl From<Features> for Vec<Feature> {
    fn from(features: Features) -> Self {
        features.iter().collect()
    }
}

impl std::fmt::Debug for Features {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
