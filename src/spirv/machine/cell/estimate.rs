//! Ranges that are given as a likely float and its error.

use super::range::{Extent, value};
use super::{Cell, State};

/// Marks such a range, in place of its shift. Its bits are the likely float, and its count is the high word of the
/// error as an `f64`.
pub(super) const ESTIMATE: u8 = u8::MAX;

impl Cell {
    /// The floats of `width` bits within `error` of the finite one with these bits. A zero has either sign.
    pub fn near(width: u32, bits: u64, error: f64) -> Self {
        let count = (error.min(1e300).to_bits().div_ceil(1 << 32) as u32).to_le_bytes();
        Self {
            bits,
            state: State::Range,
            extent: Extent { count, shift: ESTIMATE, width: width as u8, ..Extent::NONE },
        }
    }

    /// The likely value and the error, as a float of `width` bits. `None` if it may be a NaN.
    pub fn estimate(self, width: u32) -> Option<[f64; 2]> {
        if self.state == State::Range && self.extent.shift == ESTIMATE {
            let error = f64::from_bits(u64::from(u32::from_le_bytes(self.extent.count)) << 32);
            return (u32::from(self.extent.width) == width).then(|| [value(width, self.bits), error]);
        }
        if self.is_known() && matches!(width, 16 | 32 | 64) {
            return (!self.is_nan(width)).then(|| [value(width, self.bits), 0.0]);
        }
        let [low, high] = self.bounds(width)?;
        (low.is_finite() && high.is_finite()).then_some([low / 2.0 + high / 2.0, high / 2.0 - low / 2.0])
    }

    /// For a range, one float of it: the likely one, if it has that. Any other cell stays as it is.
    #[must_use]
    pub fn likeliest(self) -> Self {
        if self.state == State::Range { Self::known(self.bits) } else { self }
    }

    /// Whether it is an estimate with so large an error that agreeing with it says little.
    pub fn is_vague(self) -> bool {
        self.extent.shift == ESTIMATE
            && self.estimate(self.extent.width.into()).is_some_and(|[value, error]| error > value.abs().max(1.0) / 4.0)
    }

    /// The plain range of an estimate.
    pub(super) fn spread(self, width: u32) -> Option<Self> {
        let [value, error] = self.estimate(width)?;
        let (low, high) = (value - error, value + error);
        Some(Self::covering(width, if low == 0.0 { -0.0 } else { low }, if high == 0.0 { 0.0 } else { high }))
    }
}
