//! What one stage hands to the next.

use crate::ir::{Shape, Slot};
use serde::{Deserialize, Serialize};

/// The outputs of an emitted stage, as the next stage must declare them: Vulkan links whole variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OutputLayout {
    /// The generic outputs on stream 0, but for those that only carry a copy to transform feedback.
    pub varyings: Vec<Varying>,
    /// The length of the clip distance output, or 0 if it is never written.
    pub clip_distances: u32,
    pub cull_distances: u32,
}

/// One generic output variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Varying {
    pub slot: Slot,
    pub shape: Shape,
    #[serde(default)]
    pub patch: bool,
    /// The scalars of the flat array that no instruction writes, in rising order.
    #[serde(default)]
    pub unwritten: Vec<u32>,
}
