//! One lane of a pure operation on cells: the IR's semantics, with float modes and what is not known.

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use shadewright_recompiler::ir::semantics::{LaneOperands, LaneOperation, canonical_nan, is_nan};
use shadewright_recompiler::ir::{DenormMode, FloatControls, Op, RoundingMode, Scalar};
use shadewright_spirv::machine::{Cell, State};

/// An operation that works lane by lane, in a program's float modes.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    lane: LaneOperation,
    unchecked: bool,
    flushes_operands: bool,
    flushes_result: bool,
    toward_zero: bool,
}

impl Operation {
    pub fn new(op: Op, from: Scalar, to: Scalar, controls: &FloatControls) -> Self {
        let flushes = |scalar| controls.of(scalar).denorms == Some(DenormMode::Flush);
        Self {
            lane: LaneOperation { op, from, to },
            unchecked: false,
            flushes_operands: flushes(from),
            flushes_result: flushes(to),
            toward_zero: controls.of(to).rounding == Some(RoundingMode::TowardZero),
        }
    }

    /// An unchecked operation gives poison where SPIR-V defines no result.
    pub fn unchecked(self, unchecked: bool) -> Self {
        Self { unchecked, ..self }
    }

    #[inline]
    pub fn apply<const N: usize>(self, cells: [Cell; N]) -> Cell {
        let LaneOperation { from, to, .. } = self.lane;
        let state = worst_state(cells);
        // No float operation looks at a NaN's sign or payload.
        if state > if from.is_float() { State::AnyNan } else { State::Known } {
            return unknown(state);
        }
        let mut operands: LaneOperands = std::array::from_fn(|nth| cells.get(nth).map_or(0, |cell| cell.bits()));
        if self.flushes_operands {
            operands = operands.map(|bits| flush(from, bits));
        }
        if self.unchecked && !self.lane.is_defined(operands) {
            return Cell::POISON;
        }
        let truncated = if self.toward_zero { toward_zero(self.lane, operands) } else { None };
        let bits = truncated.unwrap_or_else(|| self.lane.evaluate(operands));
        computed(to, if self.flushes_result { flush(to, bits) } else { bits })
    }
}

#[inline]
pub(super) fn worst_state(cells: impl IntoIterator<Item = Cell>) -> State {
    cells.into_iter().fold(State::Known, |worst, cell| worst.max(cell.state()))
}

/// The result of an operation that needs the bits of an operand whose `state` is not known.
pub(super) fn unknown(state: State) -> Cell {
    Cell::new(0, state.max(State::Unspecified))
}

/// The result `bits` of an operation that needs all bits of operands whose worst state is `state`.
pub(super) fn from_bits_of(state: State, bits: u64) -> Cell {
    if state == State::Known { Cell::known(bits) } else { unknown(state) }
}

/// The result of anything but a move.
#[inline]
pub(super) fn computed(scalar: Scalar, bits: u64) -> Cell {
    if is_nan(scalar, bits) { Cell::new(canonical_nan(scalar), State::AnyNan) } else { Cell::known(bits) }
}

/// A cell that is moved into another type of its width.
///
/// An integer with the bits of a computed NaN is unspecified to every integer operation. An `i32` still remembers what
/// it holds, for a move back into a float; other widths cannot, since a host may have to emulate them by arithmetic.
pub(super) fn reinterpreted(cell: Cell, scalar: Scalar) -> Cell {
    let forgets = cell.state() == State::AnyNan && scalar.is_int() && scalar != Scalar::I32;
    if forgets { Cell::UNSPECIFIED } else { cell }
}

fn flush(scalar: Scalar, bits: u64) -> u64 {
    let least_normal = match scalar {
        Scalar::F16 => 1 << 10,
        Scalar::F32 => 1 << 23,
        _ => 1 << 52,
    };
    if bits & !scalar.sign_bit() < least_normal { bits & scalar.sign_bit() } else { bits }
}

/// `None` for an operation that the rounding mode does not concern.
fn toward_zero(operation: LaneOperation, operands: LaneOperands) -> Option<u64> {
    match operation.to {
        Scalar::F16 => toward_zero_in::<Half>(operation, operands),
        Scalar::F32 => toward_zero_in::<Single>(operation, operands),
        _ => toward_zero_in::<Double>(operation, operands),
    }
}

fn toward_zero_in<F: Float>(operation: LaneOperation, operands: LaneOperands) -> Option<u64>
where
    Quad: FloatConvert<F>,
{
    const ROUND: Round = Round::TowardZero;
    let float = |nth: usize| F::from_bits(operands[nth].into());
    let exact = |op| F::from_bits(LaneOperation { op, ..operation }.evaluate(operands).into());
    let result = match operation.op {
        Op::FAdd => float(0).add_r(float(1), ROUND),
        Op::FSub => float(0).sub_r(float(1), ROUND),
        Op::FMul => float(0).mul_r(float(1), ROUND),
        Op::FDiv => float(0).div_r(float(1), ROUND),
        Op::Fma => float(0).mul_add_r(float(1), float(2), ROUND),
        Op::Fract => float(0).sub_r(exact(Op::Floor), ROUND),
        Op::FMod => {
            let remainder = exact(Op::FRem);
            let adds = !remainder.is_zero() && remainder.is_negative() != float(1).is_negative();
            adds.then(|| remainder.add_r(float(1), ROUND))?
        }
        Op::UToF => F::from_u128_r(operands[0].into(), ROUND),
        Op::SToF => F::from_i128_r(operation.from.signed(operands[0]).into(), ROUND),
        Op::FConvert => {
            let source = Double::from_bits(operation.from.float_value(operands[0]).to_bits().into());
            let wide: Quad = source.convert(&mut false).value;
            wide.convert_r(ROUND, &mut false)
        }
        _ => return None,
    };
    Some(result.value.to_bits() as u64)
}
