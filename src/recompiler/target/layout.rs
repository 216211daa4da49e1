//! What one stage hands to the next.

use crate::ir::{BuiltIn, Shape, Slot, is_declarable};
use serde::{Deserialize, Serialize};
#[cfg(feature = "arbitrary")]
use shadewright_vocabulary::likely;

/// The outputs of an emitted stage, as the next stage must declare them: Vulkan links whole variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct OutputLayout {
    /// The generic outputs on stream 0, but for those that only carry a copy to transform feedback.
    pub varyings: Vec<Varying>,
    /// The length of the clip distance output, or 0 if it is never written.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub clip_distances: u32,
    /// Likewise. Neither is above 8.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub cull_distances: u32,
}

impl OutputLayout {
    /// `None` for a built-in that is no distance.
    pub(crate) fn distances(&self, builtin: BuiltIn) -> Option<u32> {
        match builtin {
            BuiltIn::ClipDistance => Some(self.clip_distances),
            BuiltIn::CullDistance => Some(self.cull_distances),
            _ => None,
        }
    }

    /// A layout may come from a file, so it is checked before it becomes declarations.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.clip_distances.max(self.cull_distances) > 8 {
            return Err("there are more than 8 clip or cull distances".into());
        }
        // Outputs of the patch and of its vertices share the locations.
        let mut taken = [0u8; Slot::LOCATIONS as usize];
        for Varying { slot, shape, .. } in &self.varyings {
            let location = slot.location;
            if !is_declarable(shape, *slot) {
                return Err(format!("the varying at location {location} has a type that no output there can have"));
            }
            let earlier = taken;
            for Slot { location, component } in (0..shape.scalars()).map(|scalar| shape.slot_of(*slot, scalar)) {
                // A matrix has all of each of its locations.
                let own = if shape.matrix { 0b1111 } else { ((1 << shape.components_per_scalar()) - 1) << component };
                if earlier[location as usize] & own != 0 {
                    return Err(format!("two varyings overlap at location {location}"));
                }
                taken[location as usize] |= own;
            }
        }
        Ok(())
    }
}

/// One generic output variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct Varying {
    /// Where its first scalar is.
    pub slot: Slot,
    /// Its declared type, without the array over vertices.
    pub shape: Shape,
    /// The whole patch shares it.
    #[serde(default)]
    pub patch: bool,
    /// Its [`Attribute::semantic`](crate::ir::Attribute::semantic). Only an input with the same one reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "arbitrary", arbitrary(default))]
    pub semantic: Option<u32>,
    /// The scalars of the flat array that no instruction writes, in rising order.
    #[serde(default)]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::indices))]
    pub unwritten: Vec<u32>,
}

impl Varying {
    /// An output that is not the patch's, and of which every scalar is written.
    pub fn new(slot: Slot, shape: Shape) -> Self {
        Self { slot, shape, patch: false, semantic: None, unwritten: Vec::new() }
    }
}
