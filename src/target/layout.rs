//! What one stage hands to the next.

use crate::ir::{BuiltIn, Shape, Slot};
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
        let mut taken = [0u8; 2 * Slot::LOCATIONS as usize];
        for Varying { slot, shape, patch, .. } in &self.varyings {
            let location = slot.location;
            if !is_declarable(*slot, shape) {
                return Err(format!("the varying at location {location} has a type that no output there can have"));
            }
            for Slot { location, component } in (0..shape.scalars()).map(|scalar| shape.slot_of(*slot, scalar)) {
                let taken = &mut taken[2 * location as usize + usize::from(*patch)];
                let components = ((1 << shape.components_per_scalar()) - 1) << component;
                if *taken & components != 0 {
                    return Err(format!("two varyings overlap at location {location}"));
                }
                *taken |= components;
            }
        }
        Ok(())
    }
}

fn is_declarable(slot: Slot, shape: &Shape) -> bool {
    let size = shape.components_per_scalar();
    let has_columns = shape.scalar.is_float() && shape.lanes > 1 && matches!(shape.dims.last(), Some(2..=4));
    shape.scalar.bits() >= 16
        && (1..=4).contains(&shape.lanes)
        && (slot.component == 0
            || (slot.component < 4 && slot.component.is_multiple_of(size) && slot.component + shape.lanes * size <= 4))
        && (!shape.matrix || has_columns)
        && (!shape.signed || shape.scalar.is_int())
        && shape.vectors() > 0
        && slot.location.saturating_add(shape.locations()) <= Slot::LOCATIONS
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
