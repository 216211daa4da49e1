//! Ranges in casts that change the width: an `f64` as two words, and two `f16`s as one.
//!
//! As words these are unspecified, but they remember enough to be cast back.

use super::range::Extent;
use super::{Cell, State};

/// Marks in place of a range's width. The halves keep the rest of the whole cell; a pair has its floats' low ends in
/// the low word of its bits, and their high ends in the high word.
const HALVES: [u8; 2] = [1, 2];
const PAIR: u8 = 3;

impl Cell {
    /// The low (0) or high (1) half, of `width` bits.
    #[must_use]
    pub fn half(self, width: u32, index: usize) -> Self {
        let bits_at = |start: u32| self.bits >> (start + width * index as u32) & u64::MAX >> (64 - width);
        match (self.state, self.extent.width, width) {
            (State::Known, ..) => Self::known(bits_at(0)),
            (State::Range, 64, 32) => self.marked(State::Unspecified, HALVES[index]),
            (State::Unspecified, PAIR, 16) => Self::between(16, bits_at(0), bits_at(32)),
            (state, ..) => Self::new(0, state.max(State::Unspecified)),
        }
    }

    /// From halves of `width` bits each.
    pub fn from_halves([low, high]: [Self; 2], width: u32) -> Self {
        if low.is_known() && high.is_known() {
            return Self::known(high.bits << width | low.bits);
        }
        if width == 32 && low.extent.width == HALVES[0] && low.marked(low.state, HALVES[1]) == high {
            return low.marked(State::Range, 64);
        }
        match low.ends(16).zip(high.ends(16)).filter(|_| width == 16) {
            Some((low, high)) => {
                Self::known(low[0] | high[0] << 16 | low[1] << 32 | high[1] << 48).marked(State::Unspecified, PAIR)
            }
            None => Self::new(0, low.state.max(high.state).max(State::Unspecified)),
        }
    }

    fn marked(self, state: State, width: u8) -> Self {
        Self { state, extent: Extent { width, ..self.extent }, ..self }
    }
}
