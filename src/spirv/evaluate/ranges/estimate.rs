//! Floats as a likely value and an error.
//!
//! Each result's error covers its operands' errors and its own rounding, so it always reaches the value that the
//! expression has in exact arithmetic. Fusing, reordering and distributing do not change that value. The estimates of two
//! such forms of one expression therefore overlap, however long it is.

use super::format::Format;
use super::{Operation, Rule, WIDE, at, number};
use crate::evaluate::number::Number;
use crate::evaluate::scalar::{self, Function};
use crate::machine::{Cell, State};
use smallvec::SmallVec;
use spirv::GlslStd450Op as Glsl;

/// The units in the last place that a sum or a product gets. One is for its rounding, and one for that of constants
/// which a compiler may have combined.
const ROUNDING: f64 = 2.0;
/// Vulkan allows a division 2.5.
const DIVISION: f64 = 3.0;
/// `RelaxedPrecision` needs no greater sizes than this.
const RELAXED_LIMIT: f64 = 16384.0;

/// The two differ where the operands' errors reach across a jump, or out of the operation's domain.
#[derive(Clone, Copy)]
pub(in crate::evaluate) struct Estimate {
    /// The result if the operands are on the same side as their likely values.
    pub likely: Cell,
    /// It allows all that the result can be.
    pub sure: Cell,
}

impl Estimate {
    pub fn certain(cell: Cell) -> Self {
        Self { likely: cell, sure: cell }
    }

    pub fn guess(likely: Cell) -> Self {
        Self { likely, sure: Cell::UNSPECIFIED }
    }

    fn certain_if(is_certain: bool, likely: Cell) -> Self {
        if is_certain { Self::certain(likely) } else { Self::guess(likely) }
    }

    /// A result that is `likely`, unless it jumps to somewhere in `wide`.
    fn jumping(jumps: bool, likely: Self, wide: Self) -> Self {
        if jumps { Self { likely: likely.likely, sure: wide.sure } } else { likely }
    }
}

#[derive(Clone, Copy)]
struct Ball {
    value: f64,
    error: f64,
}

impl Ball {
    const fn exact(value: f64) -> Self {
        Self { value, error: 0.0 }
    }

    fn negated(self) -> Self {
        Self { value: -self.value, ..self }
    }

    fn widened(self, error: f64) -> Self {
        Self { error: self.error + error, ..self }
    }

    fn ends(self) -> [f64; 2] {
        [self.value - self.error, self.value + self.error]
    }

    fn is_zero(self) -> bool {
        self.value == 0.0 && self.error == 0.0
    }
}

impl Format {
    fn ball(self, cell: Cell) -> Option<Ball> {
        let [value, error] = cell.estimate(self.width.into())?;
        Some(self.with_flushing(Ball { value, error }))
    }

    fn with_flushing(self, ball: Ball) -> Ball {
        let size = ball.value.abs();
        if size < self.least_normal() { Ball { error: ball.error.max(size), ..ball } } else { ball }
    }

    /// A NaN is poison, so that it shows where the other module has a number.
    fn estimate(self, ball: Ball) -> Estimate {
        let number = Number::plain(self.width);
        let bits = number.encode(ball.value);
        let rounded = number.decode(bits);
        if rounded.is_nan() {
            return Estimate::certain(Cell::POISON);
        }
        if rounded.is_infinite() || ball.error.is_nan() {
            return Estimate::guess(Cell::known(bits));
        }
        let rounding = if rounded == ball.value { 0.0 } else { self.epsilon() * rounded.abs() };
        let error = self.with_flushing(ball).error + rounding;
        let is_exact = error == 0.0 && rounded != 0.0;
        Estimate::certain(if is_exact { Cell::known(bits) } else { Cell::near(self.width.into(), bits, error) })
    }

    /// Whether it is exact, and has so few bits that its sum and its product with another such number are too. Counters
    /// and pixel positions are, so that comparing them leaves no doubt.
    fn is_short(self, ball: Ball) -> bool {
        let half = self.digits() / 2;
        let units = ball.value.abs() * f64::from(1 << (half - 1));
        let whole = units as u64;
        ball.error == 0.0
            && whole as f64 == units
            && whole < 1 << (2 * half - 1)
            && whole.checked_shr(whole.trailing_zeros()).unwrap_or(0) < 1 << half
    }

    /// `size` is what the rounding is in proportion to.
    fn rounded(self, result: Ball, operands: [Ball; 2], size: f64) -> Ball {
        if operands.iter().all(|&operand| self.is_short(operand)) && self.is_short(result) {
            return result;
        }
        result.widened(ROUNDING * self.epsilon() * size)
    }

    /// In another order a sum may round at the size of any of its terms.
    fn sum(self, x: Ball, y: Ball) -> Ball {
        self.rounded(Ball { value: x.value + y.value, error: x.error + y.error }, [x, y], x.value.abs() + y.value.abs())
    }

    fn product(self, x: Ball, y: Ball) -> Ball {
        let value = x.value * y.value;
        if x.is_zero() || y.is_zero() {
            return Ball::exact(value);
        }
        let error = x.error * y.value.abs() + y.error * x.value.abs() + x.error * y.error;
        self.rounded(Ball { value, error }, [x, y], value.abs().max(self.underflow()))
    }

    /// In another order, some of the factors of a product below this size may be flushed to zero together.
    fn underflow(self) -> f64 {
        if self.width == 16 { self.least_normal() } else { self.least_normal().sqrt() }
    }

    /// `None` if the divisor may be 0.
    fn quotient(self, x: Ball, y: Ball) -> Option<Ball> {
        let (value, least) = (x.value / y.value, y.value.abs() - y.error);
        let own = if x.is_zero() { 0.0 } else { DIVISION * self.relative_ulp(value.abs().max(self.underflow())) };
        (least > 0.0).then(|| Ball { value, error: (x.error + value.abs() * y.error) / least + own })
    }

    /// The error that Vulkan allows a function at one point. Where it states none, as for the sine of a large angle,
    /// the nearest bound is carried on.
    fn function_error(self, op: Glsl, [x, y]: [f64; 2], result: f64) -> f64 {
        let (ulp, unit, is_half) = (self.relative_ulp(result), self.relative_ulp(1.0), self.width == 16);
        let sinusoid = if is_half { 1.0 / 128.0 } else { 1.0 / 2048.0 } + 2.0 * unit * x.abs();
        match op {
            Glsl::Sin | Glsl::Cos => sinusoid,
            Glsl::Tan => sinusoid * (1.0 + result.abs()) * result.hypot(1.0),
            Glsl::Asin | Glsl::Acos | Glsl::Atan | Glsl::Atan2 => ulp * if is_half { 8.0 } else { 4096.0 },
            Glsl::Exp | Glsl::Exp2 => ulp * (3.0 + 2.0 * x.abs()),
            Glsl::Log | Glsl::Log2 => 3.0 * ulp + 8.0 * unit,
            Glsl::Pow | Glsl::Sqrt if x == 0.0 => 0.0,
            Glsl::Pow => ulp * (3.0 + 6.0 * (y * x.log2()).abs() + 4.0 * y.abs()),
            Glsl::Sinh | Glsl::Cosh => (ulp + unit) * (8.0 + 4.0 * x.abs()),
            Glsl::Tanh => unit * (16.0 + 8.0 * x.abs()),
            Glsl::Asinh | Glsl::Acosh | Glsl::Atanh => 8.0 * (ulp + unit * (1.0 + x.min(0.0).powi(2))),
            _ => 5.0 * ulp,
        }
    }
}

/// A function of balls, by its values at their corners.
struct Spread {
    /// `None` if the function is undefined at the likely values.
    ball: Option<Ball>,
    corners: usize,
    undefined_corners: usize,
}

impl Spread {
    fn of(function: Function, balls: &[Ball]) -> Self {
        let mut operands: SmallVec<[f64; 4]> = balls.iter().map(|ball| ball.value).collect();
        let value_at = |operands: &[f64]| number(at(function, WIDE, operands)).filter(|value| !value.is_nan());
        let mut spread = Self { ball: value_at(&operands).map(Ball::exact), corners: 0, undefined_corners: 0 };
        let inexact: SmallVec<[usize; 4]> = (0..balls.len()).filter(|&index| balls[index].error > 0.0).collect();
        for corner in (0..1usize << inexact.len()).filter(|_| !inexact.is_empty()) {
            for (bit, &index) in inexact.iter().enumerate() {
                operands[index] = balls[index].ends()[corner >> bit & 1];
            }
            spread.corners += 1;
            match (value_at(&operands), &mut spread.ball) {
                (Some(value), Some(ball)) => ball.error = ball.error.max((value - ball.value).abs()),
                (Some(_), None) => {}
                (None, _) => spread.undefined_corners += 1,
            }
        }
        spread
    }

    fn estimate(self, format: Format) -> Estimate {
        match self.ball.map(|ball| format.estimate(ball)) {
            Some(estimate) if self.undefined_corners == 0 => estimate,
            Some(estimate) => Estimate::guess(estimate.likely),
            None if self.undefined_corners == self.corners => Estimate::certain(Cell::POISON),
            None => Estimate::certain(Cell::UNSPECIFIED),
        }
    }
}

impl Operation {
    pub fn estimate(&self, cells: &[Cell]) -> Estimate {
        let state = cells.iter().map(|cell| cell.state()).max().unwrap_or_default();
        match self.rule {
            Rule::Select | Rule::Half(_) | Rule::FromHalves | Rule::MoveHalves(_) => {
                Estimate::certain(self.evaluate(cells))
            }
            Rule::Either => Estimate { likely: cells[0], sure: self.evaluate(cells) },
            _ if state >= State::Unspecified => Estimate::certain(Cell::new(0, state)),
            _ => self.estimate_specified(cells).unwrap_or(Estimate::certain(Cell::UNSPECIFIED)),
        }
    }

    /// Whether it rounds to 16 bits.
    pub fn is_coarse(&self) -> bool {
        match self.rule {
            Rule::Select | Rule::Half(_) | Rule::FromHalves | Rule::MoveHalves(_) | Rule::Either => false,
            Rule::Relax | Rule::Quantize => true,
            _ => self.to.width == 16,
        }
    }

    /// The result of a coarse operation for a module that has to be as precise as one without any.
    pub fn without_coarse_error(&self, cells: &[Cell], result: Cell) -> Cell {
        if matches!(self.rule, Rule::Relax) { cells[0] } else { result.likeliest() }
    }

    fn estimate_specified(&self, cells: &[Cell]) -> Option<Estimate> {
        let Self { from, to, .. } = *self;
        let first = *cells.first()?;
        let of_integer = |ball| {
            let estimate = to.estimate(ball);
            if first.is_known() { estimate } else { Estimate::guess(estimate.likely) }
        };
        let integer = Number::plain(from.width);
        Some(match self.rule {
            Rule::FromInteger { signed: true } => of_integer(Ball::exact(integer.signed(first.bits()) as f64)),
            Rule::FromInteger { signed: false } => of_integer(Ball::exact(first.bits() as f64)),
            Rule::FromNormalized(function) => {
                let value = number(scalar::apply(function, integer, WIDE, [first.likeliest(); 4]))?;
                of_integer(to.quotient(Ball::exact(value), Ball::exact(1.0))?)
            }
            Rule::Pointwise { function, gives_float } => {
                let (x, second) = (from.ball(first)?, cells.get(1).copied().unwrap_or(Cell::known(0)));
                let result = if gives_float { WIDE } else { Number::plain(to.width) };
                let at =
                    |x: f64| scalar::apply(function, WIDE, result, [Cell::known(x.to_bits()), second, second, second]);
                let (likely, ends) = (at(x.value), x.ends().map(at));
                let Some(value) = number(likely).filter(|_| gives_float) else {
                    return Some(Estimate::certain_if(ends == [likely; 2], likely));
                };
                let error = (number(ends[0])? - value).abs().max((number(ends[1])? - value).abs());
                let estimate = to.estimate(Ball { value, error });
                // These functions repeat, so the ends only tell of a small error.
                if x.error <= x.value.abs().min(1.0) / 4.0 { estimate } else { Estimate::guess(estimate.likely) }
            }
            _ => {
                let balls = cells.iter().map(|&cell| from.ball(cell)).collect::<Option<SmallVec<[_; 8]>>>()?;
                let estimate = self.of_balls(&balls)?;
                match estimate.likely {
                    _ if balls.iter().all(|ball| ball.value.is_finite()) => estimate,
                    Cell::POISON => return None,
                    likely => Estimate::guess(likely),
                }
            }
        })
    }

    fn of_balls(&self, balls: &[Ball]) -> Option<Estimate> {
        let (to, x, y) = (self.to, balls[0], *balls.last()?);
        let half = Format::plain(16);
        Some(match self.rule {
            Rule::Move | Rule::Convert => to.estimate(x),
            Rule::Negate => to.estimate(x.negated()),
            Rule::Magnitude => to.estimate(Ball { value: x.value.abs(), ..x }),
            Rule::Add => to.estimate(to.sum(x, y)),
            Rule::Subtract => to.estimate(to.sum(x, y.negated())),
            Rule::Multiply => to.estimate(to.product(x, y)),
            Rule::Fma => to.estimate(to.sum(to.product(x, *balls.get(1)?), y)),
            Rule::Dot => {
                let products = balls.chunks_exact(2).map(|pair| to.product(pair[0], pair[1]));
                to.estimate(products.reduce(|sum, product| to.sum(sum, product))?)
            }
            Rule::Divide if y.is_zero() => Estimate::certain(Cell::POISON),
            Rule::Divide => match to.quotient(x, y) {
                Some(quotient) => to.estimate(quotient),
                None => Estimate::guess(to.estimate(to.quotient(x, Ball::exact(y.value))?).likely),
            },
            Rule::Remainder(_) if y.is_zero() => Estimate::certain(Cell::POISON),
            Rule::Remainder(whole) => {
                let quotient = to.quotient(x, y)?;
                let times = whole(quotient.value);
                let likely = to.sum(x, to.product(y, Ball::exact(times)).negated());
                let wide = likely.widened(2.0 * y.value.abs());
                Estimate::jumping(quotient.ends().map(whole) != [times; 2], to.estimate(likely), to.estimate(wide))
            }
            Rule::Relax if half.is_short(x) => to.estimate(x),
            Rule::Relax => {
                let relaxed = to.estimate(half.with_flushing(x).widened(half.epsilon() * x.value.abs()));
                if x.value.abs() < RELAXED_LIMIT { relaxed } else { Estimate::guess(relaxed.likely) }
            }
            Rule::Quantize => to.estimate(half.ball(half.estimate(x).likely)?),
            Rule::Fract => {
                let whole = x.value.floor();
                let likely = to.estimate(Ball { value: x.value - whole, ..x });
                Estimate::jumping(
                    x.ends().map(f64::floor) != [whole; 2],
                    likely,
                    to.estimate(Ball { value: 0.5, error: 0.5 }),
                )
            }
            Rule::Round => {
                let likely = Ball::exact(x.value.round_ties_even());
                let jumps = (x.value - likely.value).abs() + x.error >= 0.5;
                Estimate::jumping(jumps, to.estimate(likely), to.estimate(likely.widened(1.0 + x.error)))
            }
            Rule::Stepped(function) => {
                let wide = Spread::of(function, balls).ball?;
                Estimate::jumping(wide.error > 0.0, to.estimate(Ball::exact(wide.value)), to.estimate(wide))
            }
            Rule::Monotonic(function) => Spread::of(function, balls).estimate(to),
            Rule::Approximate(op, function) => self.approximate(op, function, balls),
            Rule::IsNan => Estimate::certain(Cell::known(0)),
            Rule::IsInfinite => Estimate::certain(Cell::known(x.value.is_infinite().into())),
            Rule::Compare(function) => {
                let error = x.error + y.error;
                let is_decided = error == 0.0 || (x.value - y.value).abs() > error;
                Estimate::certain_if(is_decided, at(function, Number::BOOL, &[x.value, y.value]))
            }
            Rule::ToInteger(function, share) => {
                let integer = |value| at(function, Number::plain(to.width), &[value]);
                let likely = integer(x.value);
                Estimate::certain_if(x.widened(share * x.value.abs()).ends().map(integer) == [likely; 2], likely)
            }
            _ => return None,
        })
    }

    fn approximate(&self, op: Glsl, function: Function, balls: &[Ball]) -> Estimate {
        let (x, y) = (balls[0], balls[balls.len() - 1]);
        let mut spread = Spread::of(function, balls);
        if let Some(ball) = &mut spread.ball {
            // The corners miss what lies between them: a turn, a pole, or the cut of the arc tangent.
            match op {
                Glsl::Sin | Glsl::Cos => ball.error = x.error.min(2.0),
                Glsl::Tan if x.value.cos().abs() <= x.error + 1.0 / 1024.0 => spread.undefined_corners += 1,
                Glsl::Atan2 if x.value.abs() <= x.error && y.value <= y.error => spread.undefined_corners += 1,
                _ => {}
            }
            ball.error += self.to.function_error(op, [x.value, y.value], ball.value);
        }
        spread.estimate(self.to)
    }
}
