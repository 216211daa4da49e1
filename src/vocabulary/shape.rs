//! The declared types of inputs and outputs, and the slots that they take.

#[cfg(feature = "arbitrary")]
use crate::likely;
use crate::{Scalar, Type};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The declared type of an input or output. Accesses see it as a flat array of scalars.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct Shape {
    /// Of 16 bits or more, except in some built-ins.
    pub scalar: Scalar,
    /// Values have no sign, but Vulkan matches that of integers with formats and with other stages.
    #[serde(default)]
    pub signed: bool,
    /// Of the innermost vector: 1 to 4.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::count))]
    pub lanes: u32,
    /// Array lengths, outermost first, without the one over vertices.
    #[serde(default)]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::dims))]
    pub dims: SmallVec<[u32; 2]>,
    /// The last of `dims` counts the columns of a matrix.
    #[serde(default)]
    pub matrix: bool,
}

impl Shape {
    /// A lone scalar or vector, unsigned if it is an integer.
    pub fn of(ty: Type) -> Self {
        Self { scalar: ty.scalar(), signed: false, lanes: ty.lanes(), dims: SmallVec::new(), matrix: false }
    }

    /// The innermost scalar or vector.
    pub fn vector(&self) -> Type {
        Type::new(self.scalar, self.lanes)
    }

    /// How many of [`Shape::vector`] there are.
    #[doc(hidden)]
    pub fn vectors(&self) -> u32 {
        self.dims.iter().fold(1, |product, &length| product.saturating_mul(length))
    }

    /// The length of the flat array of scalars.
    pub fn scalars(&self) -> u32 {
        self.vectors().saturating_mul(self.lanes)
    }

    /// The 32-bit components that one scalar takes.
    #[doc(hidden)]
    pub fn components_per_scalar(&self) -> u32 {
        if self.scalar.bits() == 64 { 2 } else { 1 }
    }

    #[doc(hidden)]
    pub fn locations_per_vector(&self) -> u32 {
        (self.lanes * self.components_per_scalar()).div_ceil(4)
    }

    /// How many locations the whole takes. A vector of three or four 64-bit scalars takes two.
    pub fn locations(&self) -> u32 {
        self.vectors().saturating_mul(self.locations_per_vector())
    }

    /// Where scalar `index` of the flat array starts, if the whole starts at `first`.
    #[doc(hidden)]
    pub fn slot_of(&self, first: Slot, index: u32) -> Slot {
        let component = first.component + index % self.lanes * self.components_per_scalar();
        let location = first.location + index / self.lanes * self.locations_per_vector() + component / 4;
        Slot { location, component: component % 4 }
    }

    /// The scalar of the flat array that covers `slot`, if the whole starts at `first`.
    #[doc(hidden)]
    pub fn scalar_at(&self, first: Slot, slot: Slot) -> Option<u32> {
        let location = slot.location.checked_sub(first.location).filter(|&location| location < self.locations())?;
        let (vector, within) = (location / self.locations_per_vector(), location % self.locations_per_vector());
        let lane = (4 * within + slot.component).checked_sub(first.component)? / self.components_per_scalar();
        (lane < self.lanes).then_some(vector * self.lanes + lane)
    }
}

/// One 32-bit component of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct Slot {
    /// Below [`Slot::LOCATIONS`].
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub location: u32,
    /// 0 to 3. A 64-bit scalar starts at an even one.
    #[serde(default)]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub component: u32,
}

impl Slot {
    /// Every location is below this.
    pub const LOCATIONS: u32 = 128;
}
