//! Vulkan's tables of the operations that are not correctly rounded: bounds in ULP, absolute ones, and those inherited
//! from formulas. Outside a bound's domain the result may be anything. An `f64` need only be as precise as an `f32`.

use super::format::{Format, Span};
use spirv::GlslStd450Op as Glsl;
use std::f64::consts::{FRAC_PI_2, PI};

const ONE: Span = Span::point(1.0);
const HALF: Span = Span::point(0.5);

/// An operation may be as far from the `truth` on either side as its `formula` gets on one. The truth is not given for
/// operands that are ranges, and is then anywhere in the formula's results.
pub(super) fn inherit(format: Format, formula: Span, truth: Option<f64>) -> Option<Span> {
    if formula.single().is_some() {
        return Some(formula);
    }
    let truth = truth.map_or(formula, Span::point);
    let mirrored = Span::around([truth.low - (formula.high - truth.low), truth.high + (truth.high - formula.low)])?;
    format.admit(format.outward(formula.join(mirrored))?)
}

impl Format {
    /// The column of the tables.
    fn tabled(self) -> Self {
        Self::plain(self.width.min(32))
    }

    fn by_width(self, half: f64, single: f64) -> f64 {
        if self.width == 16 { half } else { single }
    }

    /// At least the unit in the last place of any number up to this size, and in proportion to the size.
    pub(super) fn relative_ulp(self, size: f64) -> f64 {
        size.abs().max(self.tabled().least_normal()) * self.tabled().epsilon()
    }

    fn within_ulps(self, exact: Span, count: f64) -> Option<Span> {
        let power_below = |value: f64| f64::from_bits(value.to_bits() & 0x7ff << 52);
        let error = |end: f64| count * self.relative_ulp(if exact.single().is_some() { power_below(end) } else { end });
        self.inward(Span::around([exact.low - error(exact.low), exact.high + error(exact.high)])?)
    }

    /// The floats in a span that has some. Past the greatest, both that and infinity are allowed.
    fn inward(self, span: Span) -> Option<Span> {
        // The margin covers the error of the `f64` functions.
        let margin = |end: f64| end.abs() * 4.0 * f64::EPSILON;
        let low = self.outward(Span::around([span.low - margin(span.low)])?)?.high;
        let high = self.outward(Span::around([span.high + margin(span.high)])?)?.low;
        let low = if span.low < -self.greatest() { f64::NEG_INFINITY } else { low.min(self.greatest()) };
        let high = if span.high > self.greatest() { f64::INFINITY } else { high.max(-self.greatest()) };
        self.admit(Span::around([low, high])?)
    }

    pub(super) fn divide(self, x: Span, y: Span) -> Option<Span> {
        let exact = Span::around(x.corners(y).map(|(x, y)| x / y))?;
        let least = self.tabled().least_normal();
        let in_domain = y.sizes().low >= least && y.sizes().high <= least.recip();
        match exact.single() {
            Some(value) if value.is_infinite() && (y.single() == Some(0.0) || !x.is_finite()) => self.admit(exact),
            _ if in_domain => self.within_ulps(exact, 2.5),
            _ => None,
        }
    }

    /// `whole` is `trunc` or `floor`.
    pub(super) fn remainder(self, x: Span, y: Span, whole: fn(f64) -> f64) -> Option<Span> {
        self.subtract(x, self.multiply(y, self.divide(x, y)?.map(whole)?)?)
    }

    fn inverse_sqrt(self, x: Span) -> Option<Span> {
        self.within_ulps(x.map(|x| x.sqrt().recip()).filter(|_| x.low > 0.0)?, 2.0)
    }

    fn sqrt(self, x: Span) -> Option<Span> {
        let root = |end: f64| {
            if end == 0.0 {
                return Some(Span::ZEROS);
            }
            inherit(self, self.divide(ONE, self.inverse_sqrt(Span::point(end))?)?, Some(end.sqrt()))
        };
        let (low, high) = (root(x.low)?, root(x.high)?);
        // Between the ends the error may be a larger share, since units in the last place grow in steps.
        let slack = if x.single().is_some() { 0.0 } else { 5.0 * self.relative_ulp(1.0) };
        self.admit(self.outward(Span { low: low.low * (1.0 - slack), high: high.high * (1.0 + slack) })?)
    }

    fn exponential(self, x: Span, function: fn(f64) -> f64) -> Option<Span> {
        self.within_ulps(x.map(function)?, self.by_width(1.0, 3.0) + 2.0 * x.greatest_size())
    }

    fn logarithm(self, x: Span, function: fn(f64) -> f64) -> Option<Span> {
        let exact = x.map(function).filter(|_| x.low > 0.0)?;
        let absolute = || self.inward(exact.widened(2f64.powf(self.by_width(-7.0, -21.0)))?);
        match (x.low < 0.5 || x.high > 2.0, x.high >= 0.5 && x.low <= 2.0) {
            (true, true) => Some(self.within_ulps(exact, 3.0)?.join(absolute()?)),
            (true, false) => self.within_ulps(exact, 3.0),
            _ => absolute(),
        }
    }

    fn sinusoid(self, x: Span, function: fn(f64) -> f64) -> Option<Span> {
        let turns = [-FRAC_PI_2, 0.0, FRAC_PI_2].into_iter().filter(|&turn| x.contains(turn));
        let exact = Span::around(x.ends().chain(turns).map(function)).filter(|_| x.greatest_size() <= PI)?;
        self.inward(exact.widened(2f64.powf(self.by_width(-7.0, -11.0)))?)
    }

    fn atan2(self, y: Span, x: Span) -> Option<Span> {
        let meets_the_cut = y.contains(0.0) && x.low <= 0.0;
        let exact = Span::around(y.corners(x).map(|(y, x)| y.atan2(x))).filter(|_| !meets_the_cut)?;
        self.within_ulps(exact, self.by_width(5.0, 4096.0))
    }

    /// `(exp(x) + sign * exp(-x)) / 2`.
    fn hyperbolic(self, x: Span, sign: f64) -> Option<Span> {
        let (rising, falling) = (self.exponential(x, f64::exp)?, self.exponential(x.negated(), f64::exp)?);
        self.multiply(self.add(rising, falling.map(|end| sign * end)?)?, HALF)
    }

    /// `truth` is as for [`inherit`].
    pub(super) fn approximate(self, op: Glsl, x: Span, y: Span, truth: Option<f64>) -> Option<Span> {
        let square = || self.multiply(x.sizes(), x.sizes());
        let other_side = || self.sqrt(self.subtract(ONE, square()?)?);
        let scaled = |factor| self.multiply(x, self.outward(Span::point(factor))?);
        let formula = match op {
            Glsl::Sqrt => return self.sqrt(x),
            Glsl::InverseSqrt => return self.inverse_sqrt(x),
            Glsl::Exp => return self.exponential(x, f64::exp),
            Glsl::Exp2 => return self.exponential(x, f64::exp2),
            Glsl::Log => return self.logarithm(x, f64::ln),
            Glsl::Log2 => return self.logarithm(x, f64::log2),
            Glsl::Sin => return self.sinusoid(x, f64::sin),
            Glsl::Cos => return self.sinusoid(x, f64::cos),
            Glsl::Atan => return self.atan2(x, ONE),
            Glsl::Atan2 => return self.atan2(x, y),
            Glsl::Radians => scaled(PI / 180.0),
            Glsl::Degrees => scaled(180.0 / PI),
            Glsl::Pow => self.exponential(self.multiply(y, self.logarithm(x, f64::log2)?)?, f64::exp2),
            Glsl::Tan => self.divide(self.sinusoid(x, f64::sin)?, self.sinusoid(x, f64::cos)?),
            Glsl::Asin => self.atan2(x, other_side()?),
            Glsl::Acos => self.atan2(other_side()?, x),
            Glsl::Sinh => self.hyperbolic(x, -1.0),
            Glsl::Cosh => self.hyperbolic(x, 1.0),
            Glsl::Tanh => self.divide(self.hyperbolic(x, -1.0)?, self.hyperbolic(x, 1.0)?),
            Glsl::Asinh => self.logarithm(self.add(x, self.sqrt(self.add(square()?, ONE)?)?)?, f64::ln),
            Glsl::Acosh => self.logarithm(self.add(x, self.sqrt(self.subtract(square()?, ONE)?)?)?, f64::ln),
            Glsl::Atanh => {
                let ratio = self.divide(self.add(ONE, x)?, self.subtract(ONE, x)?)?;
                self.multiply(self.logarithm(ratio, f64::ln)?, HALF)
            }
            _ => None,
        };
        inherit(self, formula?, truth)
    }
}
