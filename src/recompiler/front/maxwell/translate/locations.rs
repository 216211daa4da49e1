//! Locations for the varyings that have none of their own: the fixed-function ones, and the two words of patch data
//! between the tessellation levels and the first whole vector. Each takes the lowest that is free.

use super::Translator;
use super::interface::PATCH_HEAD;
use crate::front::maxwell::attribute_set::AttributeSet;
use crate::ir::{Role, Slot, Stage, VariableKind};

/// The vectors that get a location, as addresses / 16, in the order in which they get it.
fn placed_vectors() -> impl Iterator<Item = u32> {
    (0x28..0x3a).filter(|&vector| AttributeSet::FIXED_FUNCTION.components(vector) != 0).chain([PATCH_HEAD.start / 16])
}

/// The location of each vector that a header lists or that has a bit in `used`. `taken` has a bit for each location that
/// is not free, beside those of the listed generics.
fn allocate(listed: AttributeSet, used: u64, taken: u64) -> Vec<(u32, u32)> {
    let mut taken = u128::from(taken);
    for location in (0..32).filter(|location| listed.components(location + 8) != 0) {
        taken |= 1 << location;
    }
    let fixed_function = listed & AttributeSet::FIXED_FUNCTION;
    let mut locations = Vec::new();
    for vector in placed_vectors().filter(|&vector| fixed_function.components(vector) != 0 || used >> vector & 1 != 0) {
        let location = taken.trailing_ones();
        taken |= 1 << location;
        locations.push((vector, location));
    }
    locations
}

impl Translator<'_> {
    /// A bit for each location of the whole vectors in that many words of patch data.
    fn patch_locations(&self, words: u32) -> u64 {
        let count = words.saturating_sub(8).div_ceil(4).min(30);
        ((1 << count) - 1) << self.header.first_patch_location.min(32)
    }

    /// Once every attribute is declared.
    #[cold]
    pub fn place_varyings(&mut self) {
        let [taken_inputs, taken_outputs] = self.interface.locations;
        let [used_inputs, used_outputs] = self.interface.unplaced;
        let inputs = match self.header.previous_outputs {
            Some(outputs) => {
                allocate(AttributeSet(outputs), used_inputs, self.patch_locations(self.header.previous_patch_words))
            }
            None => allocate(self.header.listed_inputs(), used_inputs, taken_inputs),
        };
        let patch_words = if self.stage == Stage::TessControl { self.header.patch_words() } else { 0 };
        let outputs =
            allocate(self.interface.listed_outputs, used_outputs, taken_outputs | self.patch_locations(patch_words));
        for variable in self.variables.items_mut() {
            let (attribute, locations) = match &mut variable.kind {
                VariableKind::Input(input) => (input, &inputs),
                VariableKind::Output(output) => (output, &outputs),
                _ => continue,
            };
            if let Some(&(_, location)) = locations.iter().find(|(vector, _)| attribute.semantic == Some(16 * vector)) {
                attribute.role = Role::Generic(Slot { location, component: 0 });
            }
        }
    }
}
