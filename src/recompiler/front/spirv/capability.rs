//! The capabilities that are translated.

use spirv::Capability::{self, *};

/// Capabilities are not carried over: the emitter declares what the program comes to need.
pub(super) fn is_supported(capability: Capability) -> bool {
    [CORE, TYPES, BUILT_INS, IMAGES, DESCRIPTORS, SUBGROUPS].iter().any(|group| group.contains(&capability))
}

/// Whether all that it allows is refused where it stands, so that a module which only declares it can be translated.
/// That is not so for one that changes what other instructions mean, as variable pointers do.
pub(super) fn shows_in_use(capability: Capability) -> bool {
    SHOWN_IN_USE.contains(&capability)
}

const SHOWN_IN_USE: &[Capability] = &[
    PhysicalStorageBufferAddresses,
    RayQueryKHR,
    RayTracingKHR,
    MeshShadingEXT,
    CooperativeMatrixKHR,
    SparseResidency,
    StencilExportEXT,
    Int64ImageEXT,
    ShaderClockKHR,
    DotProduct,
    DotProductInputAll,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    AtomicFloat16AddEXT,
    AtomicFloat16MinMaxEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64MinMaxEXT,
    GroupNonUniformRotateKHR,
];

const CORE: &[Capability] = &[
    Shader,
    Matrix,
    Geometry,
    Tessellation,
    TransformFeedback,
    GeometryStreams,
    DerivativeControl,
    InterpolationFunction,
    DemoteToHelperInvocation,
    FragmentShaderPixelInterlockEXT,
    FragmentShaderSampleInterlockEXT,
    DenormPreserve,
    DenormFlushToZero,
    SignedZeroInfNanPreserve,
    RoundingModeRTE,
    RoundingModeRTZ,
    VulkanMemoryModel,
    VulkanMemoryModelDeviceScope,
    UniformDecoration,
    ExpectAssumeKHR,
    ReplicatedCompositesEXT,
];

const TYPES: &[Capability] = &[
    Int8,
    Int16,
    Int64,
    Float16,
    Float64,
    Int64Atomics,
    AtomicFloat32AddEXT,
    AtomicFloat64AddEXT,
    StorageBuffer8BitAccess,
    UniformAndStorageBuffer8BitAccess,
    StoragePushConstant8,
    StorageBuffer16BitAccess,
    UniformAndStorageBuffer16BitAccess,
    StoragePushConstant16,
    StorageInputOutput16,
];

const BUILT_INS: &[Capability] = &[
    ClipDistance,
    CullDistance,
    GeometryPointSize,
    TessellationPointSize,
    SampleRateShading,
    DrawParameters,
    MultiView,
    MultiViewport,
    ShaderLayer,
    ShaderViewportIndex,
    ShaderViewportIndexLayerEXT,
    ShaderViewportMaskNV,
    FragmentShadingRateKHR,
    FragmentDensityEXT,
    FragmentBarycentricKHR,
];

const IMAGES: &[Capability] = &[
    ImageQuery,
    ImageGatherExtended,
    ImageGatherBiasLodAMD,
    MinLod,
    InputAttachment,
    Sampled1D,
    Image1D,
    SampledCubeArray,
    ImageCubeArray,
    SampledBuffer,
    ImageBuffer,
    StorageImageMultisample,
    ImageMSArray,
    StorageImageExtendedFormats,
    StorageImageReadWithoutFormat,
    StorageImageWriteWithoutFormat,
];

const DESCRIPTORS: &[Capability] = &[
    ShaderNonUniform,
    RuntimeDescriptorArray,
    UniformBufferArrayDynamicIndexing,
    SampledImageArrayDynamicIndexing,
    StorageBufferArrayDynamicIndexing,
    StorageImageArrayDynamicIndexing,
    InputAttachmentArrayDynamicIndexing,
    UniformTexelBufferArrayDynamicIndexing,
    StorageTexelBufferArrayDynamicIndexing,
    UniformBufferArrayNonUniformIndexing,
    SampledImageArrayNonUniformIndexing,
    StorageBufferArrayNonUniformIndexing,
    StorageImageArrayNonUniformIndexing,
    InputAttachmentArrayNonUniformIndexing,
    UniformTexelBufferArrayNonUniformIndexing,
    StorageTexelBufferArrayNonUniformIndexing,
];

const SUBGROUPS: &[Capability] = &[
    SubgroupBallotKHR,
    SubgroupVoteKHR,
    GroupNonUniform,
    GroupNonUniformVote,
    GroupNonUniformBallot,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformQuad,
    GroupNonUniformArithmetic,
    GroupNonUniformClustered,
];
