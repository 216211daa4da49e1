//! What Vulkan allows each float operation to give, by "Precision and Operation of SPIR-V Instructions".
//!
//! Operands are ranges too. docs/floats.md has the rules in words.

mod estimate;
mod format;
mod halves;
mod precision;
mod rearrange;
#[cfg(test)]
mod tests;

pub(super) use estimate::Estimate;
pub(super) use format::Format;
pub(super) use halves::may_move as may_move_halves;

use super::code::Regs;
use super::number::Number;
use super::scalar::{self, Function};
use crate::machine::{Cell, Slack, State};
use format::Span;
use precision::inherit;
use rearrange::{Terms, loose};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;
use smallvec::SmallVec;
use spirv::GlslStd450Op as Glsl;

/// The functions in these give nominal results.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// A float enters or leaves the float operations.
    Move,
    /// `RelaxedPrecision` may cut it to 16 bits. Only estimates have this rule.
    Relax,
    /// The low or high half of any scalar, and the scalar with two such halves.
    Half(u8),
    FromHalves,
    /// An integer operation's result, which may be improved on, and then its operands.
    MoveHalves(spirv::Op),
    Select,
    /// Any of the operands.
    Either,
    Add,
    Subtract,
    Multiply,
    Divide,
    /// With the function that makes the quotient whole.
    Remainder(fn(f64) -> f64),
    Fma,
    /// Of the operands in pairs.
    Dot,
    Negate,
    Magnitude,
    Convert,
    Quantize,
    FromInteger {
        signed: bool,
    },
    /// An integer divided by the greatest of its type.
    FromNormalized(Function),
    /// Monotonic, and good to within this share of the operand.
    ToInteger(Function, f64),
    Compare(Function),
    IsNan,
    IsInfinite,
    /// Exact, continuous, and monotonic in each operand.
    Monotonic(Function),
    /// The same, but with jumps.
    Stepped(Function),
    /// Halves go either way.
    Round,
    Fract,
    /// Exact, but of a single number only. Any second operand is an integer.
    Pointwise {
        function: Function,
        gives_float: bool,
    },
    Approximate(Glsl, Function),
}

/// One scalar of a float instruction.
pub(super) struct Operation {
    pub rule: Rule,
    /// Of the operands and of the result. Only the width counts for an integer.
    pub from: Format,
    pub to: Format,
    /// It lacks `NoContraction`.
    pub may_rearrange: bool,
    pub args: Regs,
}

type Spans = SmallVec<[Span; 4]>;

const WIDE: Number = Number::plain(64);

impl Operation {
    pub fn evaluate(&self, cells: &[Cell]) -> Cell {
        let width = self.to.width.into();
        match (self.rule, cells) {
            (Rule::Select, &[condition, yes, no]) if condition.is_known() => {
                if condition.bits() != 0 {
                    yes
                } else {
                    no
                }
            }
            (Rule::Select, &[condition, yes, no]) if condition.state() <= State::Unspecified => yes.union(no, width),
            (Rule::Half(index), &[whole]) => whole.half(width, index.into()),
            (Rule::FromHalves, &[low, high]) => Cell::from_halves([low, high], width / 2),
            (Rule::MoveHalves(op), &[result, x, y]) if result.state() == State::Unspecified => {
                halves::moved(op, [self.from.width, self.to.width], x, y).unwrap_or(result)
            }
            (Rule::MoveHalves(_), &[result, ..]) => result,
            (Rule::Either, _) => cells.iter().copied().reduce(|all, next| all.union(next, width)).unwrap_or_default(),
            _ => match cells.iter().map(|cell| cell.state()).max() {
                Some(state) if state >= State::Unspecified => Cell::new(0, state),
                _ => self.of_specified(cells).unwrap_or(Cell::UNSPECIFIED),
            },
        }
    }

    fn of_specified(&self, cells: &[Cell]) -> Option<Cell> {
        let Self { from, to, .. } = *self;
        let first = *cells.first()?;
        let integer = || first.is_known().then_some(first.bits());
        match self.rule {
            Rule::FromInteger { signed } => {
                let value =
                    if signed { Number::plain(from.width).signed(integer()?).into() } else { integer()?.into() };
                Some(to.cell(to.admit(round_integer(to, value)?)?))
            }
            Rule::FromNormalized(function) => {
                let exact = scalar::apply(function, Number::plain(from.width), WIDE, [Cell::known(integer()?); 4]);
                Some(to.cell(to.divide(Span::of(exact, 64)?, Span::point(1.0))?))
            }
            Rule::Pointwise { function, gives_float } => self.pointwise(function, gives_float, cells),
            _ if cells.iter().any(|cell| cell.is_nan(from.width.into())) => self.of_nan(),
            Rule::Add | Rule::Subtract | Rule::Multiply | Rule::Divide | Rule::Remainder(_) | Rule::Fma | Rule::Dot
                if self.may_rearrange || cells.iter().any(|cell| cell.slack() != Slack::Firm) =>
            {
                self.rearranged(cells)
            }
            Rule::Compare(function) => self.compare(function, first, *cells.get(1)?),
            _ => self.of_numbers(cells),
        }
    }

    fn of_nan(&self) -> Option<Cell> {
        if !self.from.keeps_specials {
            return None;
        }
        match self.rule {
            Rule::IsNan => Some(Cell::known(1)),
            Rule::IsInfinite => Some(Cell::known(0)),
            Rule::Compare(function) => Some(at(function, Number::BOOL, &[f64::NAN; 2])),
            // A rearranged `x - x` or `0 * x` need not be one.
            Rule::Add | Rule::Subtract | Rule::Multiply | Rule::Divide | Rule::Dot if self.may_rearrange => None,
            _ => self.to.keeps_specials.then(|| Cell::any_nan(self.to.width.into())),
        }
    }

    fn of_numbers(&self, cells: &[Cell]) -> Option<Cell> {
        let spans = cells.iter().map(|&cell| self.from.read(cell)).collect::<Option<Spans>>()?;
        let x = spans[0];
        let span = match self.rule {
            Rule::IsNan => return Some(Cell::known(0)),
            Rule::IsInfinite if x.is_finite() => return Some(Cell::known(0)),
            Rule::IsInfinite => return x.single().map(|_| Cell::known(1)),
            Rule::ToInteger(function, share) => {
                let ends = x.ends().flat_map(|end| [end * (1.0 - share), end * (1.0 + share)]);
                return agreed(ends.map(|end| at(function, Number::plain(self.to.width), &[end])));
            }
            _ if self.is_certainly_nan(&spans) => return Some(Cell::any_nan(self.to.width.into())),
            _ => self.to.admit(self.span(&spans)?)?,
        };
        let slack = match (self.rule, cells[0].slack()) {
            (Rule::Move | Rule::Negate | Rule::Magnitude, slack) => slack,
            _ if span.single().is_none() && cells.iter().any(|cell| cell.slack() == Slack::Inexact) => Slack::Inexact,
            _ => Slack::Firm,
        };
        Some(self.to.cell(span).with_slack(slack))
    }

    fn is_certainly_nan(&self, spans: &[Span]) -> bool {
        let function = match self.rule {
            Rule::Add => scalar::ADD,
            Rule::Subtract => scalar::SUBTRACT,
            Rule::Multiply => scalar::MULTIPLY,
            Rule::Divide => scalar::DIVIDE,
            _ => return false,
        };
        self.to.keeps_specials && truth(function, spans).is_some_and(f64::is_nan)
    }

    fn span(&self, spans: &[Span]) -> Option<Span> {
        let (to, x, y) = (self.to, spans[0], *spans.last()?);
        // Rounding modes bind only what is correctly rounded.
        let formula = Format { rounding: None, ..to };
        match self.rule {
            Rule::Move => Some(x),
            Rule::Negate => Some(x.negated()),
            Rule::Magnitude => Some(x.sizes()),
            Rule::Add => Some(to.flushed(to.add(x, y)?)),
            Rule::Subtract => Some(to.flushed(to.subtract(x, y)?)),
            Rule::Multiply => Some(to.flushed(to.multiply(x, y)?)),
            Rule::Divide => Some(to.flushed(to.divide(x, y)?)),
            Rule::Remainder(whole) => inherit(formula, formula.remainder(x, y, whole)?, None),
            Rule::Fma => {
                let unfused = formula.add(formula.multiply(x, *spans.get(1)?)?, y)?;
                inherit(formula, unfused, truth(|a| a.float(a.f(0).mul_add(a.f(1), a.f(2))), spans))
            }
            Rule::Dot => self.dot(spans.iter().map(|&span| self.from.cell(span)))?.span(to).and_then(|s| to.outward(s)),
            Rule::Convert => to.convert(x),
            Rule::Quantize => Format::plain(16).convert(x),
            Rule::Monotonic(function) | Rule::Stepped(function) => {
                let corner = |choice: usize| {
                    let ends = spans.iter().enumerate().map(|(at, span)| [span.low, span.high][choice >> at & 1]);
                    number(at(function, WIDE, &ends.collect::<SmallVec<[_; 4]>>())).unwrap_or(f64::NAN)
                };
                Span::around((0..1 << spans.len()).map(corner))
            }
            Rule::Round => Span::around(x.ends().flat_map(|end| {
                let is_half = end.fract().abs() == 0.5;
                if is_half { [end.floor(), end.ceil()] } else { [end.round(); 2] }
            })),
            Rule::Fract => match x.map(f64::floor)?.single() {
                Some(whole) => formula.subtract(x, Span::point(whole)),
                None => Some(Span { low: 0.0, high: 1.0 }),
            },
            Rule::Approximate(op, function) => formula.approximate(op, x, y, truth(function, spans)),
            _ => None,
        }
    }

    fn dot(&self, mut cells: impl Iterator<Item = Cell>) -> Option<Terms> {
        let terms = |cell| Terms::of(cell, self.from);
        let products = std::iter::from_fn(|| cells.next().zip(cells.next())).map(|(x, y)| terms(x)?.times(terms(y)?));
        products.reduce(|sum, product| sum?.plus(product?))?
    }

    fn rearranged(&self, cells: &[Cell]) -> Option<Cell> {
        let terms = |index: usize| Terms::of(*cells.get(index)?, self.from);
        let result = match self.rule {
            Rule::Add => terms(0)?.plus(terms(1)?),
            Rule::Subtract => terms(0)?.plus(terms(1)?.negated()),
            Rule::Multiply => terms(0)?.times(terms(1)?),
            Rule::Fma => terms(0)?.times(terms(1)?)?.plus(terms(2)?),
            Rule::Divide => return terms(0)?.over(terms(1)?, self.to),
            Rule::Remainder(whole) => {
                let quotient = self.to.read(terms(0)?.over(terms(1)?, self.to)?)?.map(whole)?;
                let product = terms(1)?.times(Terms::of(self.to.cell(quotient), self.to)?)?;
                let formula = terms(0)?.plus(product.negated())?.span(self.to)?;
                return loose(self.to, inherit(self.to, formula, None)?);
            }
            _ => self.dot(cells.iter().copied()),
        };
        result?.cell(self.to)
    }

    fn compare(&self, function: Function, x: Cell, y: Cell) -> Option<Cell> {
        // Terms may move to the other side, and round there. An inexact range is wide enough for that already.
        let may_move = |terms: Cell, other: Cell| match (terms.slack(), other.slack()) {
            (Slack::Exact { units, .. }, Slack::Firm) => {
                self.from.read(other).is_some_and(|other| other.sizes().low <= 2.0 * f64::from(units))
            }
            (slack, other) => matches!((slack, other), (Slack::Exact { .. }, Slack::Exact { .. })),
        };
        let (x, y) = if may_move(x, y) || may_move(y, x) {
            (Terms::of(x, self.from)?.plus(Terms::of(y, self.from)?.negated())?.span(self.from)?, Span::ZEROS)
        } else {
            (self.from.read(x)?, self.from.read(y)?)
        };
        let orders = [(x.low < y.high, -1.0), (x.low <= y.high && y.low <= x.high, 0.0), (x.high > y.low, 1.0)];
        agreed(orders.iter().filter(|order| order.0).map(|order| at(function, Number::BOOL, &[order.1, 0.0])))
    }

    fn pointwise(&self, function: Function, gives_float: bool, cells: &[Cell]) -> Option<Cell> {
        let x = Cell::known(self.from.read(cells[0])?.single()?.to_bits());
        let args = [x, cells.get(1).copied().unwrap_or(x), x, x];
        if !gives_float {
            return Some(scalar::apply(function, WIDE, Number::plain(self.to.width), args));
        }
        let exact = Span::of(scalar::apply(function, WIDE, WIDE, args), 64)?;
        Some(self.to.cell(self.to.convert(exact)?))
    }
}

/// Rounding twice to nearest could be wrong, so that is left to the nominal conversion.
fn round_integer(format: Format, value: i128) -> Option<Span> {
    if format.rounding == Some(rustc_apfloat::Round::NearestTiesToEven) {
        return Span::of(Cell::known(Number::plain(format.width).encode_integer(value)), format.width);
    }
    format.round(|round| Double::from_i128_r(value, round))
}

/// A nominal function of `f64`s.
fn at(function: Function, to: Number, operands: &[f64]) -> Cell {
    let cells = std::array::from_fn(|index| Cell::known(operands.get(index).map_or(0, |value| value.to_bits())));
    scalar::apply(function, WIDE, to, cells)
}

fn number(cell: Cell) -> Option<f64> {
    cell.is_known().then(|| f64::from_bits(cell.bits()))
}

/// The result to the precision of an `f64`, if each operand is one number.
fn truth(function: Function, spans: &[Span]) -> Option<f64> {
    let operands = spans.iter().map(|span| span.single()).collect::<Option<SmallVec<[_; 4]>>>()?;
    number(at(function, WIDE, &operands))
}

fn agreed(mut results: impl Iterator<Item = Cell>) -> Option<Cell> {
    results.next().filter(|&first| first.is_known() && results.all(|other| other == first))
}
