//! The host: fixed for each device.

use super::{Feature, Features, Workarounds};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
#[cfg(feature = "arbitrary")]
use shadewright_vocabulary::likely;
use shadewright_vocabulary::named_enum;

named_enum! {
    /// Vulkan 1.0 takes SPIR-V 1.0, Vulkan 1.1 up to 1.3, Vulkan 1.2 up to 1.5 and Vulkan 1.3 up to 1.6.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
    pub enum SpirvVersion {
        V1_0 = "1.0",
        V1_1 = "1.1",
        V1_2 = "1.2",
        V1_3 = "1.3",
        V1_4 = "1.4",
        V1_5 = "1.5",
        V1_6 = "1.6",
    }
}

impl SpirvVersion {
    /// As a module's header has it.
    pub const fn word(self) -> u32 {
        1 << 16 | (self as u32) << 8
    }
}

/// What the host can do, and the forms that it prefers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "ProfileFile")]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct Profile {
    /// The version of every module, but for one that needs the [subgroups](crate::ir::SubgroupRules) of 1.5. What is not
    /// core in it comes by an extension, if one has it.
    pub spirv_version: SpirvVersion,
    /// Those that are enabled on the device, not merely supported.
    pub features: Features,
    /// `maxClipDistances`. A longer array is shortened, and to use a later distance is an error.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::distance_limit))]
    pub max_clip_distances: u32,
    /// The host reads uniform buffers as whole 16-byte rows.
    pub lower_ubo_vec4: bool,
    /// Position, point size and the distances are members of a `gl_PerVertex` block, even if the program's are not.
    pub per_vertex_block: bool,
    /// Descriptors without a binding take numbers from one counter, not from one for each kind.
    pub unified_bindings: bool,
    /// A power of two up to 128, for guest code that has warps of its own. `None` gives code that suits any size.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = any_subgroup_size))]
    pub subgroup_size: Option<u32>,
    /// `minStorageBufferOffsetAlignment`, for guest code: a power of two up to 256. The host binds each storage buffer
    /// from its address rounded down to a multiple of this, and the shader adds the rest.
    #[serde(skip_serializing_if = "is_one")]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = any_alignment))]
    pub storage_buffer_alignment: u32,
    /// `robustBufferAccess2` is enabled, so the host itself guards a robust buffer's loads and stores of words.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub robust_buffer_access2: bool,
    /// The forms that the driver gets wrong.
    #[serde(skip_serializing_if = "Workarounds::is_empty")]
    pub workarounds: Workarounds,
    /// An invocation leaves a loop once it has come to the loop's test so often, so that no shader can hang the GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::optional_index))]
    pub max_loop_iterations: Option<u32>,
}

impl Profile {
    /// Whether `feature` is among [`Profile::features`].
    pub const fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// The host that a SPIR-V module was written for: it takes the module's version and has whatever the module needs,
    /// so nothing is lowered. Words that are no module get the default's version.
    pub fn for_module(words: &[u32]) -> Self {
        let own = SpirvVersion::ALL.iter().copied().find(|version| words.get(1) == Some(&version.word()));
        let default = Self::default();
        let features = Features::ALL.without(Feature::Maintenance5);
        Self { spirv_version: own.unwrap_or(default.spirv_version), features, ..default }
    }
}

/// A Vulkan 1.1 host that is taken to have whatever a shader needs, but not the rarer features that can be done
/// without.
impl Default for Profile {
    fn default() -> Self {
        use Feature::{Float32AtomicAdd, Float32AtomicMinMax, Float64AtomicAdd, Float64AtomicMinMax};
        let float_atomics = [Float32AtomicAdd, Float64AtomicAdd, Float32AtomicMinMax, Float64AtomicMinMax];
        let rare = float_atomics.into_iter().chain([
            Feature::Maintenance5,
            Feature::TrinaryMinMax,
            Feature::SubgroupExtensions,
        ]);
        Self {
            spirv_version: SpirvVersion::V1_3,
            features: rare.fold(Features::ALL, Features::without),
            max_clip_distances: 8,
            lower_ubo_vec4: false,
            per_vertex_block: false,
            unified_bindings: true,
            subgroup_size: None,
            storage_buffer_alignment: 1,
            robust_buffer_access2: false,
            workarounds: Workarounds::NONE,
            max_loop_iterations: None,
        }
    }
}

/// Only a size that a profile's file may state.
#[cfg(feature = "arbitrary")]
fn any_subgroup_size(bytes: &mut arbitrary::Unstructured<'_>) -> arbitrary::Result<Option<u32>> {
    Ok(bytes.arbitrary::<Option<u8>>()?.map(|power| 1 << (power % 8)))
}

/// Only an alignment that a profile's file may state.
#[cfg(feature = "arbitrary")]
fn any_alignment(bytes: &mut arbitrary::Unstructured<'_>) -> arbitrary::Result<u32> {
    Ok(1 << (bytes.arbitrary::<u8>()? % 9))
}

fn is_one(number: &u32) -> bool {
    *number == 1
}

/// A profile as people write it: every key is optional, and `enable` and `disable` adjust `features`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProfileFile {
    #[serde(default, deserialize_with = "version_or_number")]
    spirv_version: Option<SpirvVersion>,
    features: Option<Features>,
    #[serde(default)]
    enable: Features,
    #[serde(default)]
    disable: Features,
    max_clip_distances: Option<u32>,
    lower_ubo_vec4: Option<bool>,
    per_vertex_block: Option<bool>,
    unified_bindings: Option<bool>,
    subgroup_size: Option<u32>,
    storage_buffer_alignment: Option<u32>,
    robust_buffer_access2: Option<bool>,
    #[serde(default)]
    workarounds: Workarounds,
    max_loop_iterations: Option<u32>,
}

/// A version looks like a number, so it may be written as one.
fn version_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SpirvVersion>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a SPIR-V version, such as \"1.3\"")]
    enum Written {
        Name(String),
        Number(f64),
    }
    let name = match Written::deserialize(deserializer)? {
        Written::Name(name) => name,
        Written::Number(number) => format!("{number:?}"),
    };
    SpirvVersion::deserialize(name.into_deserializer()).map(Some)
}

impl TryFrom<ProfileFile> for Profile {
    type Error = String;

    fn try_from(file: ProfileFile) -> Result<Self, String> {
        let default = Self::default();
        if let Some(feature) = file.enable.iter().find(|&feature| file.disable.has(feature)) {
            return Err(format!("`{feature}` is in both `enable` and `disable`"));
        }
        if let Some(size) = file.subgroup_size.filter(|size| !size.is_power_of_two() || *size > 128) {
            return Err(format!("`subgroup_size` is a power of two up to 128, not {size}"));
        }
        let alignment = file.storage_buffer_alignment.unwrap_or(default.storage_buffer_alignment);
        if !alignment.is_power_of_two() || alignment > 256 {
            return Err(format!("`storage_buffer_alignment` is a power of two up to 256, not {alignment}"));
        }
        let features = file.enable.iter().fold(file.features.unwrap_or(default.features), Features::with);
        Ok(Self {
            spirv_version: file.spirv_version.unwrap_or(default.spirv_version),
            features: file.disable.iter().fold(features, Features::without),
            max_clip_distances: file.max_clip_distances.unwrap_or(default.max_clip_distances),
            lower_ubo_vec4: file.lower_ubo_vec4.unwrap_or(default.lower_ubo_vec4),
            per_vertex_block: file.per_vertex_block.unwrap_or(default.per_vertex_block),
            unified_bindings: file.unified_bindings.unwrap_or(default.unified_bindings),
            subgroup_size: file.subgroup_size,
            storage_buffer_alignment: alignment,
            robust_buffer_access2: file.robust_buffer_access2.unwrap_or(default.robust_buffer_access2),
            workarounds: file.workarounds,
            max_loop_iterations: file.max_loop_iterations,
        })
    }
}
