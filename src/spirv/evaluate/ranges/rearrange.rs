//! Sums and products that a compiler may fuse, reassociate and distribute.
//!
//! Multiplied out, such an expression is a sum of terms. If all are multiples of one power of two, and their sizes add
//! up to no more than the significand holds, then every order gives the same, exact result. One operation past that
//! point still has a bound, from the sizes of the terms and the number of roundings. Any further one has none.

use super::format::{Format, Span};
use crate::machine::{Cell, Slack};

/// What is known of the terms of an expression.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// The result in exact arithmetic.
    value: Span,
    /// The sum of their sizes, where a factor of 0 counts as 1.
    size: f64,
    /// They are multiples of 2^-this. `None` if a factor is a range.
    fraction: Option<i32>,
    /// No product of some of a term's factors is larger.
    peak: f64,
    /// The most that any order has.
    roundings: f64,
}

impl Terms {
    pub fn of(cell: Cell, format: Format) -> Option<Self> {
        let value = format.read(cell).filter(|value| value.is_finite())?;
        match cell.slack() {
            Slack::Firm => {
                let size = if value.single() == Some(0.0) { 1.0 } else { value.greatest_size() };
                let fraction = value.single().map(fraction_bits);
                Some(Self { value, size, fraction, peak: size.max(1.0), roundings: 0.0 })
            }
            Slack::Exact { units, fraction, roundings } => {
                let (peak, fraction) = (f64::from(units), i32::from(fraction));
                let roundings = if roundings == Slack::MANY { f64::INFINITY } else { roundings.into() };
                Some(Self { value, size: peak * 0.5f64.powi(fraction), fraction: Some(fraction), peak, roundings })
            }
            Slack::Inexact => None,
        }
    }

    pub fn negated(self) -> Self {
        Self { value: self.value.negated(), ..self }
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        Some(Self {
            value: Span::around([self.value.low + other.value.low, self.value.high + other.value.high])?,
            size: self.size + other.size,
            fraction: self.fraction.zip(other.fraction).map(|(a, b)| a.max(b)),
            peak: self.peak + other.peak,
            roundings: self.roundings + other.roundings + 1.0,
        })
    }

    pub fn times(self, other: Self) -> Option<Self> {
        Some(Self {
            value: Span::around(self.value.corners(other.value).map(|(x, y)| x * y))?,
            size: self.size * other.size,
            fraction: self.fraction.zip(other.fraction).map(|(a, b)| a + b),
            peak: self.peak * other.peak,
            roundings: (self.roundings + 1.0) * (other.roundings + 1.0),
        })
    }

    /// The division may be spread over the terms, or over the factors of the divisor, or use a reciprocal.
    pub fn over(self, divisor: Self, format: Format) -> Option<Cell> {
        let (quotient, least) = (format.divide(self.value, divisor.value)?, divisor.value.sizes().low);
        let count = 4.0 * (self.roundings + 1.0) * (divisor.roundings + 1.0);
        let peak = self.peak * divisor.peak / least.min(1.0);
        let error = count * format.relative_ulp(self.size / least) + count * peak * format.least_normal();
        loose(format, quotient.widened(error).filter(|_| peak <= format.greatest())?)
    }

    /// The units of the terms' common power of two, if every order is exact.
    fn exact_units(self, format: Format) -> Option<(u32, u8)> {
        let fraction = self.fraction.filter(|&fraction| fraction <= if format.width == 16 { 14 } else { 100 })?;
        let units = self.size * 2f64.powi(fraction);
        (units <= 2f64.powi(format.digits().min(31))).then_some((units as u32, fraction as u8))
    }

    /// The results of all orders.
    pub fn span(self, format: Format) -> Option<Span> {
        if self.exact_units(format).is_some() {
            return Some(if self.value.contains(0.0) { Span::ZEROS } else { self.value });
        }
        let share = (self.roundings + 1.0) * format.epsilon();
        let error = 2.0 * share * self.size + (self.roundings + 1.0) * self.peak * format.least_normal();
        self.value.widened(error).filter(|_| share < 0.25 && self.peak * (1.0 + 2.0 * share) <= format.greatest())
    }

    pub fn cell(self, format: Format) -> Option<Cell> {
        let span = self.span(format)?;
        let Some((units, fraction)) = self.exact_units(format) else { return loose(format, span) };
        let roundings = self.roundings.min(Slack::MANY.into()) as u8;
        Some(format.cell(span).with_slack(Slack::Exact { units, fraction, roundings }))
    }
}

pub(super) fn loose(format: Format, span: Span) -> Option<Cell> {
    Some(format.cell(format.admit(format.outward(span)?)?).with_slack(Slack::Inexact))
}

/// How many bits it has after the point.
fn fraction_bits(value: f64) -> i32 {
    let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1075;
    let lowest = exponent + (value.to_bits() | 1 << 52).trailing_zeros() as i32;
    if value == 0.0 { 0 } else { (-lowest).max(0) }
}
