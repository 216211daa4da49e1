//! The capabilities that are translated.

use spirv::Capability::{self, *};

/// Capabilities are not carried over: the emitter declares what the program comes to need. All that another one allows
/// is refused where it stands, so a module that only declares it can be translated.
pub(super) fn is_supported(capability: Capability) -> bool {
    [CORE, TYPES, BUILT_INS, IMAGES, DESCRIPTORS, SUBGROUPS].iter().any(|group| group.contains(&capability))
}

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
    ComputeDerivativeGroupQuadsKHR,
    ComputeDerivativeGroupLinearKHR,
    PhysicalStorageBufferAddresses,
    VariablePointers,
    VariablePointersStorageBuffer,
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
    AtomicFloat32MinMaxEXT,
    AtomicFloat64MinMaxEXT,
    DotProduct,
    DotProductInputAll,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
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
    StencilExportEXT,
    DeviceGroup,
];

const IMAGES: &[Capability] = &[
    ImageQuery,
    SparseResidency,
    Int64ImageEXT,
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
    GroupNonUniformRotateKHR,
];
