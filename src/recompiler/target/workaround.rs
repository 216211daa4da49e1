//! Faults of drivers, which a module can be written to avoid.

use serde::{Deserialize, Serialize};
use shadewright_vocabulary::named_enum;

named_enum! {
    /// A form that some driver gets wrong. docs/hosts.md says which drivers are known to need each.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum Workaround {
        /// A clamp is written as a maximum and a minimum.
        Clamp = "clamp",
        /// Signed minima, maxima, clamps and conversions work on signed types.
        SignedOperations = "signed_operations",
        /// Float comparisons are only those that GLSL has, with tests for NaN beside them.
        NanComparisons = "nan_comparisons",
        /// A computed lane of a vector, or of a row of a uniform buffer, is read by selections.
        VectorIndexing = "vector_indexing",
        /// The sum of a word's upper half and another's lower half is written as an OR.
        HalfWordSums = "half_word_sums",
        /// `FrontFacing` is read by way of a float.
        FrontFacing = "front_facing",
        /// A gather with four offsets is written as four gathers.
        GatherOffsets = "gather_offsets",
        /// A 2D gather looks 1/512 of a texel further along x and y, to choose the texels that NVIDIA's GPUs do.
        GatherRounding = "gather_rounding",
    }
}

/// A set of [`Workaround`]s. In files it is a list of their names.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Workaround>", into = "Vec<Workaround>")]
pub struct Workarounds(u32);

impl Workarounds {
    /// For a driver without known faults.
    pub const NONE: Self = Self(0);

    /// Whether `workaround` is in the set.
    pub const fn has(self, workaround: Workaround) -> bool {
        self.0 & 1 << workaround as u32 != 0
    }

    /// Whether it is [`Workarounds::NONE`].
    pub const fn is_empty(&self) -> bool {
        self.0 == 0
    }

    /// The set with `workaround` added.
    #[must_use]
    pub const fn with(self, workaround: Workaround) -> Self {
        Self(self.0 | 1 << workaround as u32)
    }

    /// The set with `workaround` taken out.
    #[must_use]
    pub const fn without(self, workaround: Workaround) -> Self {
        Self(self.0 & !(1 << workaround as u32))
    }

    /// In the order of [`Workaround::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Workaround> {
        Workaround::ALL.iter().copied().filter(move |&workaround| self.has(workaround))
    }
}

#[cfg(feature = "arbitrary")]
impl<'a> arbitrary::Arbitrary<'a> for Workarounds {
    fn arbitrary(bytes: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        let any = Self(bytes.arbitrary::<Option<u32>>()?.unwrap_or(0));
        Ok(any.iter().collect())
    }
}

impl FromIterator<Workaround> for Workarounds {
    fn from_iter<I: IntoIterator<Item = Workaround>>(workarounds: I) -> Self {
        workarounds.into_iter().fold(Self::NONE, Self::with)
    }
}

impl From<Vec<Workaround>> for Workarounds {
    fn from(workarounds: Vec<Workaround>) -> Self {
        workarounds.into_iter().collect()
    }
}

impl From<Workarounds> for Vec<Workaround> {
    fn from(workarounds: Workarounds) -> Self {
        workarounds.iter().collect()
    }
}

impl std::fmt::Debug for Workarounds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
