//! What changes for cases that are to run on a device.

use serde::{Deserialize, Serialize};

/// What a device can do that its [`Profile`](crate::Profile) does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceLimits {
    pub subgroup_size: u32,
    /// Bit `stage as u8` is set for each stage that has subgroup operations.
    pub subgroup_stages: u8,
    /// It has the votes and ballots of the extensions before Vulkan 1.1.
    pub subgroup_extensions: bool,
    /// Bit `format as u8` is set for each format of storage images and storage texel buffers.
    pub storage_formats: u64,
    /// Vertex attributes may have 64-bit scalars.
    pub wide_attributes: bool,
    pub dual_source: bool,
    /// It discards a point whose centre is nearer or further than the view volume.
    pub clips_points: bool,
    /// Floats of each width may have denormal and rounding modes of their own.
    pub independent_float_modes: bool,
}

impl DeviceLimits {
    pub fn has_subgroups_in(&self, stage: crate::ir::Stage) -> bool {
        self.subgroup_stages >> stage as u8 & 1 == 1
    }
}
