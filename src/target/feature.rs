//! The optional things that a host can do.

use crate::named::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// One thing that a host may lack. docs/library.md gives Vulkan's name for each, and what happens without it.
    #[non_exhaustive]
    pub enum Feature {
        Int8 = "int8",
        Int16 = "int16",
        Int64 = "int64",
        Float16 = "float16",
        Float64 = "float64",
        Storage8 = "storage8",
        Storage16 = "storage16",
        InputOutput16 = "input_output16",
        Int64Atomics = "int64_atomics",
        Float32AtomicAdd = "float32_atomic_add",
        Float64AtomicAdd = "float64_atomic_add",
        DescriptorAliasing = "descriptor_aliasing",
        DynamicIndexing = "dynamic_indexing",
        DescriptorIndexing = "descriptor_indexing",
        Geometry = "geometry",
        Tessellation = "tessellation",
        TessGeometryPointSize = "tess_geometry_point_size",
        Maintenance5 = "maintenance5",
        GeometryStreams = "geometry_streams",
        TransformFeedback = "transform_feedback",
        ClipDistance = "clip_distance",
        CullDistance = "cull_distance",
        MultiViewport = "multi_viewport",
        LayerOutsideGeometry = "layer_outside_geometry",
        ViewportMask = "viewport_mask",
        DrawParameters = "draw_parameters",
        Multiview = "multiview",
        SampleRateShading = "sample_rate_shading",
        Demote = "demote",
        FragmentInterlock = "fragment_interlock",
        FragmentShadingRate = "fragment_shading_rate",
        FragmentDensity = "fragment_density",
        FragmentBarycentric = "fragment_barycentric",
        SubgroupBasic = "subgroup_basic",
        SubgroupVote = "subgroup_vote",
        SubgroupBallot = "subgroup_ballot",
        SubgroupShuffle = "subgroup_shuffle",
        TrinaryMinMax = "trinary_min_max",
        GatherExtended = "gather_extended",
        GatherBiasLevel = "gather_bias_level",
        MinLevel = "min_level",
        CubeArray = "cube_array",
        StorageImageMultisample = "storage_image_multisample",
        StorageImageExtendedFormats = "storage_image_extended_formats",
        ReadWithoutFormat = "read_without_format",
        WriteWithoutFormat = "write_without_format",
        DenormPreserve16 = "denorm_preserve16",
        DenormPreserve32 = "denorm_preserve32",
        DenormPreserve64 = "denorm_preserve64",
        DenormFlush16 = "denorm_flush16",
        DenormFlush32 = "denorm_flush32",
        DenormFlush64 = "denorm_flush64",
        RoundNearestEven16 = "round_nearest_even16",
        RoundNearestEven32 = "round_nearest_even32",
        RoundNearestEven64 = "round_nearest_even64",
        RoundTowardZero16 = "round_toward_zero16",
        RoundTowardZero32 = "round_toward_zero32",
        RoundTowardZero64 = "round_toward_zero64",
        SignedZeroInfNan16 = "signed_zero_inf_nan16",
        SignedZeroInfNan32 = "signed_zero_inf_nan32",
        SignedZeroInfNan64 = "signed_zero_inf_nan64",
    }
}

/// A set of [`Feature`]s; in files, a list of their names.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Feature>", into = "Vec<Feature>")]
pub struct Features(u128);

impl Features {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Feature::ALL.len()) - 1);

    pub const fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u32 != 0
    }

    #[must_use]
    pub const fn with(self, feature: Feature) -> Self {
        Self(self.0 | 1 << feature as u32)
    }

    #[must_use]
    pub const fn without(self, feature: Feature) -> Self {
        Self(self.0 & !(1 << feature as u32))
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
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
