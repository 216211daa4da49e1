//! One scalar, and how much is known about it.

mod estimate;
mod pieces;
mod range;

pub use range::Slack;

use std::fmt;

/// In rising order of ignorance, so that `max` combines the states of operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Known,
    /// A NaN of any sign and payload.
    AnyNan,
    /// Any float between two that are not NaNs. Only the evaluator's range mode makes these.
    Range,
    /// Some value, which may differ between correct implementations: the bits of such a NaN, say.
    Unspecified,
    /// Never written, or computed from what never was.
    #[default]
    Undefined,
    /// A result that SPIR-V leaves undefined, or one computed from it.
    Poison,
}

/// A scalar of any type: its bits, zero-extended (a `bool` is 0 or 1), and their [`State`]. The default is undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    /// Of a range, its low end.
    bits: u64,
    state: State,
    /// Fits in what would be padding, so cells without a range cost no more for it.
    extent: range::Extent,
}

impl Cell {
    pub const UNSPECIFIED: Self = Self::new(0, State::Unspecified);
    pub const UNDEFINED: Self = Self::new(0, State::Undefined);
    pub const POISON: Self = Self::new(0, State::Poison);

    /// `bits` must be those of [`Cell::any_nan`] if `state` is [`State::AnyNan`]. [`State::Range`] gives an
    /// unspecified cell, which is right for what is computed from the bits of a range.
    pub const fn new(bits: u64, state: State) -> Self {
        let state = if matches!(state, State::Range) { State::Unspecified } else { state };
        Self { bits, state, extent: range::Extent::NONE }
    }

    pub const fn known(bits: u64) -> Self {
        Self::new(bits, State::Known)
    }

    pub const fn word(word: u32) -> Self {
        Self::known(word as u64)
    }

    pub const fn float(value: f32) -> Self {
        Self::word(value.to_bits())
    }

    /// A computed NaN of 16, 32 or 64 bits. Its bits are the positive quiet NaN with no payload.
    pub const fn any_nan(width: u32) -> Self {
        let bits = match width {
            16 => 0x7e00,
            32 => 0x7fc0_0000,
            _ => 0x7ff8 << 48,
        };
        Self::new(bits, State::AnyNan)
    }

    pub const fn bits(self) -> u64 {
        self.bits
    }

    pub const fn state(self) -> State {
        self.state
    }

    pub const fn is_known(self) -> bool {
        matches!(self.state, State::Known)
    }

    /// Whether it is known, at least to be a NaN or in a range. A comparison skips any other expected cell.
    pub const fn is_specified(self) -> bool {
        matches!(self.state, State::Known | State::AnyNan | State::Range)
    }

    /// Whether a scalar of `width` bits may have these bits.
    pub fn allows(self, width: u32, bits: u64) -> bool {
        match self.state {
            State::Known => self.bits == bits,
            State::AnyNan => Self::known(bits).is_nan(width),
            State::Range => self.overlaps(Self::known(bits), width),
            _ => true,
        }
    }

    /// Whether it is certainly a NaN, as a float of `width` bits.
    pub const fn is_nan(self, width: u32) -> bool {
        matches!(self.state, State::Known | State::AnyNan)
            && match width {
                16 => self.bits & 0x7fff > 0x7c00,
                32 => self.bits & 0x7fff_ffff > 0x7f80_0000,
                64 => self.bits << 1 > 0x7ff << 53,
                _ => false,
            }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.state {
            State::Known => write!(f, "{:#x}", self.bits),
            State::AnyNan => f.write_str("a NaN"),
            State::Range => self.describe_range(f),
            State::Unspecified => f.write_str("unspecified"),
            State::Undefined => f.write_str("undefined"),
            State::Poison => f.write_str("poison"),
        }
    }
}
