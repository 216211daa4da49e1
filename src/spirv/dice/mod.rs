//! From bytes to choices.
//!
//! Bytes are read in records of a fixed length. Each record seeds the [`Dice`] for one part of a case, such as one
//! statement, however many choices that takes. So a changed byte rerolls one part and leaves the rest aligned.

mod numbers;

use std::ops::RangeInclusive;

/// The length of a record in bytes.
pub const RECORD: usize = 4;

/// The records that are still to be read.
pub struct Records<'a>(&'a [u8]);

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn remaining(&self) -> usize {
        self.0.len().div_ceil(RECORD)
    }

    /// Takes up to `records` from the front.
    pub fn split(&mut self, records: usize) -> Self {
        let (front, back) = self.0.split_at((records * RECORD).min(self.0.len()));
        self.0 = back;
        Self(front)
    }

    /// The dice of the next record. Missing bytes count as zeros.
    pub fn roll(&mut self) -> Dice {
        Dice(self.split(1).0.iter().rev().fold(0, |seed, &byte| seed << 8 | u64::from(byte)))
    }
}

/// SplitMix64, spelt out so that a saved fuzzer input does not change meaning with a dependency.
pub struct Dice(u64);

impl Dice {
    /// Dice that depend on these numbers alone.
    pub fn keyed(parts: &[u64]) -> Self {
        parts.iter().fold(Self(0), |dice, part| Self(dice.0 ^ part).fork())
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Dice whose use does not disturb these.
    pub fn fork(&mut self) -> Self {
        Self(self.bits())
    }

    /// 0 if `end` is.
    pub fn below(&mut self, end: u32) -> u32 {
        (((self.bits() >> 32) * u64::from(end)) >> 32) as u32
    }

    pub fn range(&mut self, range: RangeInclusive<u32>) -> u32 {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.below(length as u32) as usize
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())]
    }

    /// One of `items` with the given chance.
    pub fn maybe<T: Copy>(&mut self, percent: u32, items: &[T]) -> Option<T> {
        let item = self.pick(items);
        self.chance(percent).then_some(item)
    }

    pub fn among<T>(&mut self, mut items: impl Iterator<Item = T> + Clone) -> Option<T> {
        let index = self.index(items.clone().count());
        items.nth(index)
    }

    /// Some weight must be above zero.
    pub fn weighted<T: Copy>(&mut self, items: &[(u32, T)]) -> T {
        let mut rest = self.below(items.iter().map(|(weight, _)| weight).sum());
        for &(weight, item) in items {
            match rest.checked_sub(weight) {
                Some(less) => rest = less,
                None => return item,
            }
        }
        unreachable!("every weight is zero")
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.index(last + 1));
        }
    }
}
