//! What the definition of a composed operation does not say: where the unchecked operation has no result.

use super::arithmetic::{computed, unknown};
use super::expanded::stood_for;
use super::machine::{Machine, Operand, Step};
use shadewright_recompiler::ir::{Op, Scalar, Traits};
use shadewright_spirv::machine::{Cell, Stop, Undefined};

impl Machine<'_> {
    /// Passes on the result of the definition, or poison.
    pub(super) fn stand_in(&mut self, step: &Step<'_>) -> Result<(), Stop> {
        let op = stood_for(step.inst);
        if op.is(Traits::CONVERGENT) && !op.takes_derivatives() {
            self.require_whole_subgroups(step)?;
        }
        self.registers.copy(step.lanes, step.arg(0), step.result);
        if op == Op::Quantize {
            // Its definition works on bits, and so gives one particular NaN.
            for row in step.result.rows() {
                let forget =
                    |[cell]: [Cell; 1]| if cell.is_known() { computed(Scalar::F32, cell.bits()) } else { cell };
                self.registers.map(step.lanes, [row], row, forget);
            }
        }
        if !step.is_unchecked() || !op.is(Traits::PARTIAL) {
            return Ok(());
        }
        match op {
            Op::Rotate | Op::QuadBroadcast => self.require_uniform(step, step.arg(2))?,
            Op::InverseBallot => self.require_uniform(step, step.arg(1))?,
            _ => {}
        }
        for &lane in step.lanes {
            for (component, row) in step.result.rows().enumerate() {
                match self.is_defined(op, step, lane, component) {
                    Some(true) => {}
                    Some(false) => self.registers.set(row, lane, Cell::POISON),
                    None => self.registers.set(row, lane, unknown(self.registers.get(row, lane).state())),
                }
            }
        }
        Ok(())
    }

    fn require_uniform(&self, step: &Step<'_>, operand: Operand) -> Result<(), Stop> {
        for subgroup in step.lanes.chunks(self.group.subgroup_size() as usize) {
            let first = self.registers.vector(operand, subgroup[0]);
            if let Some(lane) = subgroup.iter().find(|&&lane| self.registers.vector(operand, lane).ne(first.clone())) {
                return Err(Stop::undefined(Undefined::NotUniform, format!("lane {lane} has another operand")));
            }
        }
        Ok(())
    }

    /// `None` if that depends on what is not known. Argument 0 is the result, so the operands count from 1.
    fn is_defined(&self, op: Op, step: &Step<'_>, lane: usize, component: usize) -> Option<bool> {
        let cell = |nth: usize| {
            let operand = step.arg(nth);
            self.registers.get(operand.row + if operand.ty.is_vector() { component } else { 0 }, lane)
        };
        let integer = |nth| Some(cell(nth)).filter(|cell| cell.is_known()).map(Cell::bits);
        let float = |nth| {
            let cell = Some(cell(nth)).filter(|cell| cell.is_specified())?;
            Some(self.flushed(step.arg(nth).ty.scalar(), cell.bits()))
        };
        let size = u64::from(self.group.subgroup_size());
        let own = lane as u64 % size;
        Some(match op {
            Op::ShuffleUp => integer(2)? <= own,
            Op::ShuffleDown => own + integer(2)? < size,
            Op::QuadBroadcast => integer(2)? < 4,
            Op::BallotBit => integer(2)? < size,
            Op::BallotLsb | Op::BallotMsb => integer(0)? < size,
            Op::FSign => !float(1)?.is_nan(),
            Op::SmoothStep => float(1)? < float(2)?,
            Op::NClamp => float(2)?.partial_cmp(&float(3)?) != Some(std::cmp::Ordering::Greater),
            Op::Ldexp => {
                let greatest = if step.result.ty.scalar() == Scalar::F64 { 1024 } else { 128 };
                Scalar::I32.signed(integer(2)?) <= greatest && (float(0)?.is_finite() || !float(1)?.is_finite())
            }
            Op::PackSnorm4 | Op::PackUnorm4 | Op::PackSnorm2 | Op::PackUnorm2 => {
                !self.registers.vector(step.arg(1), lane).any(|cell| cell.is_nan(32))
            }
            Op::SDotAdd | Op::UDotAdd | Op::SUDotAdd => self.dot_fits(op, step, lane)?,
            _ => true,
        })
    }

    /// Only the last addition saturates. The products and their sum must fit, in whatever order they are added.
    fn dot_fits(&self, op: Op, step: &Step<'_>, lane: usize) -> Option<bool> {
        let left = self.factors(step.arg(1), lane, op != Op::UDotAdd)?;
        let right = self.factors(step.arg(2), lane, op == Op::SDotAdd)?;
        let products: Vec<i128> = left.iter().zip(&right).map(|(x, y)| x.saturating_mul(*y)).collect();
        let greatest = products.iter().fold(0i128, |sum, &product| sum.saturating_add(product.max(0)));
        let least = products.iter().fold(0i128, |sum, &product| sum.saturating_add(product.min(0)));
        let scalar = step.result.ty.scalar();
        let half = i128::from(scalar.sign_bit());
        Some(if op == Op::UDotAdd { greatest <= scalar.mask().into() } else { -half <= least && greatest < half })
    }

    /// The lanes of a vector, or the bytes of a word.
    fn factors(&self, operand: Operand, lane: usize, is_signed: bool) -> Option<Vec<i128>> {
        let cells = self.registers.vector(operand, lane);
        if !cells.clone().all(Cell::is_known) {
            return None;
        }
        let (scalar, parts): (_, Vec<u64>) = if operand.ty.is_vector() {
            (operand.ty.scalar(), cells.map(Cell::bits).collect())
        } else {
            (Scalar::I8, cells.flat_map(|word| (word.bits() as u32).to_le_bytes()).map(u64::from).collect())
        };
        Some(parts.into_iter().map(|bits| if is_signed { scalar.signed(bits).into() } else { bits.into() }).collect())
    }

    /// The value that a float operation sees.
    fn flushed(&self, scalar: Scalar, bits: u64) -> f64 {
        let one = Cell::known(scalar.float_bits(1.0));
        scalar.float_value(self.operation(Op::FMul, scalar).apply([Cell::known(bits), one]).bits())
    }
}
