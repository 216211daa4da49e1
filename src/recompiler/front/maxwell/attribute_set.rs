//! Sets of attributes, as a header's maps have them: a bit for each 32-bit word of the address space.

use std::ops::{BitAnd, BitOr, Not};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AttributeSet(pub [u32; 8]);

impl AttributeSet {
    pub const POSITION: Self = Self::of(&[(0x70, 0x80)]);
    pub const GENERICS: Self = Self::of(&[(0x80, 0x280)]);
    /// The colours, the fog and the texture coordinates.
    pub const FIXED_FUNCTION: Self = Self::of(&[(0x280, 0x2c0), (0x2e8, 0x2ec), (0x300, 0x3a0)]);
    /// All that a stage can read of a vertex of the stage before.
    pub const OF_VERTEX: Self = Self::of(&[(0x6c, 0x2e0), (0x2e8, 0x2ec), (0x300, 0x3a0)]);

    /// Each range is its first address and the one after its last.
    pub const fn of(mut ranges: &[(u32, u32)]) -> Self {
        let mut set = Self([0; 8]);
        while let [(start, end), rest @ ..] = ranges {
            let mut address = *start;
            while address < *end {
                set.insert(address, 1);
                address += 4;
            }
            ranges = rest;
        }
        set
    }

    /// Adds consecutive words of one vector.
    #[inline]
    pub const fn insert(&mut self, address: u32, count: u32) {
        self.0[address as usize / 128 % 8] |= ((1 << count) - 1) << (address / 4 % 32);
    }

    /// A bit for each component of the vector at address `16 * vector`.
    pub fn components(&self, vector: u32) -> u32 {
        self.0.get(vector as usize / 8).map_or(0, |word| word >> (vector % 8 * 4) & 15)
    }

    pub fn contains(&self, address: u32) -> bool {
        self.components(address / 16) >> (address / 4 % 4) & 1 != 0
    }

    pub fn is_empty(&self) -> bool {
        self.0 == [0; 8]
    }

    /// The accesses that cover the set, each as an address and a count: a whole vector, or else one word.
    pub fn accesses(self) -> Vec<(u32, u32)> {
        let mut accesses = Vec::new();
        for start in (0..0x400).step_by(16) {
            if self.components(start / 16) == 15 && !Self::holds_single_values(start) {
                accesses.push((start, 4));
                continue;
            }
            let words = (start..start + 16).step_by(4).filter(|&address| self.contains(address));
            accesses.extend(words.map(|address| (address, 1)));
        }
        accesses
    }

    fn holds_single_values(start: u32) -> bool {
        !matches!(start, 0x70..0x2c0 | 0x300..0x3a0)
    }
}

impl BitOr for AttributeSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitAnd for AttributeSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl Not for AttributeSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(std::array::from_fn(|index| !self.0[index]))
    }
}
