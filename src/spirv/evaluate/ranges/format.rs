//! Intervals of floats, and the arithmetic that Vulkan wants correctly rounded.
//!
//! Throughout, `None` is a result that may be anything.

use crate::evaluate::number::{Number, hard, soft};
use crate::machine::Cell;
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round, StatusAnd};

/// The numbers from `low` to `high`, where -0 is below +0. Neither is a NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub const ZEROS: Self = Self { low: -0.0, high: 0.0 };

    pub const fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    pub fn of(cell: Cell, width: u8) -> Option<Self> {
        cell.bounds(width.into()).map(|[low, high]| Self { low, high })
    }

    /// `None` if any value is a NaN.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let points = values.into_iter().map(|value| (!value.is_nan()).then_some(Self::point(value)));
        points.reduce(|all, next| Some(all?.join(next?)))?
    }

    pub fn join(self, other: Self) -> Self {
        let low = std::cmp::min_by(self.low, other.low, f64::total_cmp);
        Self { low, high: std::cmp::max_by(self.high, other.high, f64::total_cmp) }
    }

    /// One end, or two.
    pub fn ends(self) -> impl Iterator<Item = f64> + Clone {
        [self.low, self.high].into_iter().take(if self.low.to_bits() == self.high.to_bits() { 1 } else { 2 })
    }

    pub fn corners(self, other: Self) -> impl Iterator<Item = (f64, f64)> {
        self.ends().flat_map(move |x| other.ends().map(move |y| (x, y)))
    }

    /// Of a monotonic function.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Option<Self> {
        Self::around(self.ends().map(function))
    }

    /// Its one number, which may be a zero of either sign.
    pub fn single(self) -> Option<f64> {
        (self.low == self.high).then_some(self.high)
    }

    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn greatest_size(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn is_finite(self) -> bool {
        self.greatest_size().is_finite()
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    pub fn sizes(self) -> Self {
        let least = if self.contains(0.0) { 0.0 } else { self.low.abs().min(self.high.abs()) };
        Self { low: least, high: self.greatest_size() }
    }

    pub fn widened(self, error: f64) -> Option<Self> {
        Self::around([(self.low - error).next_down(), (self.high + error).next_up()])
    }
}

/// A width, and what one instruction must respect at that width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::evaluate) struct Format {
    pub width: u8,
    /// `None` allows either neighbour.
    pub rounding: Option<Round>,
    pub keeps_denormals: bool,
    pub flushes_denormals: bool,
    /// NaNs, infinities and the signs of zeros.
    pub keeps_specials: bool,
}

impl Format {
    /// With no float modes.
    pub const fn plain(width: u8) -> Self {
        Self { width, rounding: None, keeps_denormals: false, flushes_denormals: false, keeps_specials: false }
    }

    /// Of the significand, with its leading bit.
    pub(super) fn digits(self) -> i32 {
        [11, 24, 53][usize::from(self.width / 32)]
    }

    /// The gap between 1 and the next float.
    pub(super) fn epsilon(self) -> f64 {
        2f64.powi(1 - self.digits())
    }

    pub(super) fn least_normal(self) -> f64 {
        [1.0 / 16384.0, f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE][usize::from(self.width / 32)]
    }

    pub(super) fn greatest(self) -> f64 {
        [65504.0, f32::MAX.into(), f64::MAX][usize::from(self.width / 32)]
    }

    /// Adds what an operand or a result may become for want of float modes.
    pub(super) fn admit(self, span: Span) -> Option<Span> {
        let sizes = span.sizes();
        let may_flush = !self.keeps_denormals && sizes.low < self.least_normal() && sizes.high > 0.0;
        let may_change_sign = !self.keeps_specials && sizes.low == 0.0;
        let admitted = if may_flush || may_change_sign { span.join(Span::ZEROS) } else { span };
        (self.keeps_specials || span.is_finite()).then_some(admitted)
    }

    pub(super) fn read(self, cell: Cell) -> Option<Span> {
        self.admit(Span::of(cell, self.width)?)
    }

    pub(super) fn cell(self, span: Span) -> Cell {
        Cell::covering(self.width.into(), span.low, span.high)
    }

    pub(super) fn outward(self, span: Span) -> Option<Span> {
        Span::of(self.cell(span), self.width)
    }

    /// The correctly rounded results of an operation, given as a function of the direction in which it rounds to `f64`.
    pub(super) fn round(self, operation: impl Fn(Round) -> StatusAnd<Double>) -> Option<Span> {
        let Some(round) = self.rounding else {
            let ends = [Round::TowardNegative, Round::TowardPositive].map(|round| hard(operation(round)));
            return self.outward(Span::around(ends)?);
        };
        let number = Number { toward_zero: round == Round::TowardZero, ..Number::plain(self.width) };
        let wide = hard(operation(round));
        let rounded = Span::around([number.decode(number.encode(wide))])?;
        // Flushing may come before rounding.
        let may_flush = !self.keeps_denormals && rounded.greatest_size() == self.least_normal();
        Some(if may_flush { rounded.join(Span::ZEROS) } else { rounded })
    }

    pub(super) fn convert(self, x: Span) -> Option<Span> {
        let [low, high] = [x.low, x.high].map(|end| self.round(|_| rustc_apfloat::Status::OK.and(soft(end))));
        self.admit(low?.join(high?))
    }

    pub(super) fn add(self, x: Span, y: Span) -> Option<Span> {
        self.at_corners(x, y, Double::add_r)
    }

    pub(super) fn subtract(self, x: Span, y: Span) -> Option<Span> {
        self.add(x, y.negated())
    }

    pub(super) fn multiply(self, x: Span, y: Span) -> Option<Span> {
        let may_be_nan = x.contains(0.0) && !y.is_finite() || y.contains(0.0) && !x.is_finite();
        self.at_corners(x, y, Double::mul_r).filter(|_| !may_be_nan)
    }

    fn at_corners(self, x: Span, y: Span, operation: fn(Double, Double, Round) -> StatusAnd<Double>) -> Option<Span> {
        let results = x.corners(y).map(|(x, y)| self.round(|round| operation(soft(x), soft(y), round)));
        self.admit(results.reduce(|all, next| Some(all?.join(next?)))??)
    }

    /// For an admitted result that `DenormFlushToZero` binds.
    pub(super) fn flushed(self, span: Span) -> Span {
        let flush = |end: f64| if end.abs() < self.least_normal() { 0f64.copysign(end) } else { end };
        if self.flushes_denormals { Span { low: flush(span.low), high: flush(span.high) } } else { span }
    }
}
