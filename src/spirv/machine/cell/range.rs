//! Cells that stand for a range of floats. Floats are ordered by value, with -0 just below +0.

use super::estimate::ESTIMATE;
use super::{Cell, State};
use half::f16;
use std::fmt;

/// What a compiler may still do to the expression that gave a float, once something else uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slack {
    /// Nothing: it was read, or computed under `NoContraction`.
    Firm,
    /// Rearrange it, to no effect: its terms are multiples of 2^-`fraction`, and their sizes add up to at most `units`
    /// of those. The cell is one number, though a zero may have either sign. No order has more than
    /// `roundings` operations, from 1 to [`Slack::MANY`].
    Exact { units: u32, fraction: u8, roundings: u8 },
    /// Rearrange it, and so round differently.
    Inexact,
}

impl Slack {
    /// So many roundings or more.
    pub const MANY: u8 = 254;
}

const FIRM: u8 = 0;
const INEXACT: u8 = u8::MAX;

/// The range takes `count << shift` steps up from its low end. With exact slack, those two fields hold that instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    pub count: [u8; 4],
    pub shift: u8,
    pub width: u8,
    /// [`FIRM`], [`INEXACT`], or the roundings of exact slack.
    pub slack: u8,
}

impl Extent {
    pub const NONE: Self = Self { count: [0; 4], shift: 0, width: 0, slack: FIRM };
}

impl Cell {
    /// The floats of `width` bits from `low` to `high`, which are given as bits and are not NaNs.
    pub fn between(width: u32, low: u64, high: u64) -> Self {
        let steps = rank(width, high).abs_diff(rank(width, low));
        if steps == 0 {
            return Self::known(low);
        }
        let shift = if steps <= u32::MAX.into() { 0 } else { steps.ilog2() - 30 };
        let count = (steps.div_ceil(1 << shift) as u32).to_le_bytes();
        let extent = Extent { count, shift: shift as u8, width: width as u8, slack: FIRM };
        Self { bits: low, state: State::Range, extent }
    }

    /// The least range of floats of `width` bits that reaches from `low` to `high`. Unspecified if either is a NaN.
    pub fn covering(width: u32, low: f64, high: f64) -> Self {
        if low.is_nan() || high.is_nan() {
            return Self::UNSPECIFIED;
        }
        let (mut first, mut last) = (rank(width, near(width, low)), rank(width, near(width, high)));
        first -= i64::from(value(width, at_rank(width, first)) > low);
        last += i64::from(value(width, at_rank(width, last)) < high);
        Self::between(width, at_rank(width, first), at_rank(width, last))
    }

    /// The least and the greatest float of `width` bits that it may be. `None` if it may be a NaN.
    pub fn bounds(self, width: u32) -> Option<[f64; 2]> {
        Some(self.ends(width)?.map(|bits| value(width, bits)))
    }

    /// The bits of the [bounds](Self::bounds).
    pub fn ends(self, width: u32) -> Option<[u64; 2]> {
        Some(self.ranks(width)?.map(|rank| at_rank(width, rank)))
    }

    /// A cell that allows whatever either does, as floats of `width` bits.
    #[must_use]
    pub fn union(self, other: Self, width: u32) -> Self {
        match (self.ranks(width), other.ranks(width)) {
            _ if self == other => self,
            (Some(a), Some(b)) => {
                let both = Self::between(width, at_rank(width, a[0].min(b[0])), at_rank(width, a[1].max(b[1])));
                let is_firm = self.slack() == Slack::Firm && other.slack() == Slack::Firm;
                if is_firm { both } else { both.with_slack(Slack::Inexact) }
            }
            _ if self.is_nan(width) && other.is_nan(width) => Self::any_nan(width),
            _ => Self::new(0, self.state.max(other.state).max(State::Unspecified)),
        }
    }

    /// Whether some float of `width` bits that is not a NaN is allowed by both.
    pub fn overlaps(self, other: Self, width: u32) -> bool {
        self.ranks(width).zip(other.ranks(width)).is_some_and(|(a, b)| a[0] <= b[1] && b[0] <= a[1])
    }

    pub fn slack(self) -> Slack {
        match self.extent.slack {
            FIRM => Slack::Firm,
            INEXACT => Slack::Inexact,
            roundings => {
                Slack::Exact { units: u32::from_le_bytes(self.extent.count), fraction: self.extent.shift, roundings }
            }
        }
    }

    /// For a firm cell. One that is neither known nor a range has no slack to keep.
    #[must_use]
    pub fn with_slack(mut self, slack: Slack) -> Self {
        match slack {
            _ if !matches!(self.state, State::Known | State::Range) => {}
            Slack::Firm => {}
            Slack::Exact { units, fraction, roundings } => {
                self.extent = Extent { count: units.to_le_bytes(), shift: fraction, slack: roundings, ..self.extent };
            }
            Slack::Inexact => self.extent.slack = INEXACT,
        }
        self
    }

    /// Whether its bits and its state say all that there is to say.
    pub(in crate::machine) fn is_plain(self) -> bool {
        self.extent == Extent::NONE
    }

    fn ranks(self, width: u32) -> Option<[i64; 2]> {
        if !matches!(width, 16 | 32 | 64) {
            return None;
        }
        let low = rank(width, self.bits);
        let steps = match (self.state, self.extent) {
            (State::Known, _) if !self.is_nan(width) => 0,
            (State::Range, extent) if u32::from(extent.width) != width => return None,
            (State::Range, Extent { shift: ESTIMATE, .. }) => return self.spread(width)?.ranks(width),
            (State::Range, Extent { slack: 1..=Slack::MANY, .. }) => 1,
            (State::Range, Extent { count, shift, .. }) => u64::from(u32::from_le_bytes(count)) << shift,
            _ => return None,
        };
        Some([low, low.saturating_add_unsigned(steps).min(rank(width, near(width, f64::INFINITY)))])
    }

    pub(super) fn describe_range(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.extent.width.into();
        let [low, high] = self.ends(width).unwrap_or_default();
        write!(f, "{low:#x} to {high:#x} (f{width} {:e} to {:e})", value(width, low), value(width, high))
    }
}

/// A float's place in the order, from +0.
fn rank(width: u32, bits: u64) -> i64 {
    let magnitude = (bits & u64::MAX >> (65 - width)) as i64;
    if bits >> (width - 1) & 1 == 1 { !magnitude } else { magnitude }
}

fn at_rank(width: u32, rank: i64) -> u64 {
    if rank < 0 { !rank as u64 | 1 << (width - 1) } else { rank as u64 }
}

pub(super) fn value(width: u32, bits: u64) -> f64 {
    match width {
        16 => f16::from_bits(bits as u16).to_f64(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// One of the two neighbours of `value`.
fn near(width: u32, value: f64) -> u64 {
    match width {
        16 => f16::from_f32(value as f32).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}
