//! The operations whose result depends on their operands alone.

use super::arithmetic::{Operation, computed, from_bits_of, reinterpreted, unknown, worst_state};
use super::machine::{Machine, Operand, Step, decided};
use shadewright_recompiler::ir::semantics::{self, LaneBits};
use shadewright_recompiler::ir::{Op, Scalar};
use shadewright_spirv::machine::{Cell, State, Stop, Undefined, is_resident};

impl Machine<'_> {
    pub(super) fn pure(&mut self, step: &Step<'_>) -> Result<(), Stop> {
        let (inst, first) = (step.inst, step.arg(0));
        match inst.op {
            Op::Construct => self.gather_rows(step, |component| step.arg(component).row),
            Op::Extract => self.gather_rows(step, |_| first.row + inst.imm as usize),
            Op::Insert => self.gather_rows(step, |component| match component as u64 == inst.imm {
                true => step.arg(1).row,
                false => first.row + component,
            }),
            Op::Swizzle => self.gather_rows(step, |component| {
                let source = inst.swizzle_source(component as u32);
                let in_second = source.checked_sub(first.ty.lanes());
                in_second.map_or(first.row + source as usize, |source| step.arg(1).row + source as usize)
            }),
            Op::Select => self.lanewise(step, select),
            Op::Bitcast if first.ty.lanes() == inst.ty.lanes() => {
                self.lanewise(step, |[cell]| reinterpreted(cell, inst.ty.scalar()));
            }
            Op::Bitcast | Op::PackHalf | Op::UnpackHalf | Op::Any | Op::All => self.repack(step),
            Op::ExtractDynamic | Op::InsertDynamic => self.dynamic_component(step),
            Op::IsResident => self.lanewise(step, |[code]| match is_resident(code.bits()) {
                None if code.is_known() => Cell::UNDEFINED,
                answer => from_bits_of(code.state(), answer.unwrap_or(false).into()),
            }),
            Op::FDot => self.dot(step),
            op => {
                if matches!(op, Op::UDiv | Op::URem | Op::SDiv | Op::SRem | Op::SMod) {
                    self.check_division(step)?;
                }
                let controls = &self.plan.program.modes.float_controls;
                let operation = Operation::new(op, first.ty.scalar(), inst.ty.scalar(), controls);
                let operation = operation.unchecked(step.is_unchecked());
                match step.arg_count() {
                    1 => self.lanewise::<1>(step, |cells| operation.apply(cells)),
                    2 => self.lanewise::<2>(step, |cells| operation.apply(cells)),
                    3 => self.lanewise::<3>(step, |cells| operation.apply(cells)),
                    _ => self.lanewise::<4>(step, |cells| operation.apply(cells)),
                }
            }
        }
        Ok(())
    }

    fn gather_rows(&mut self, step: &Step<'_>, source: impl Fn(usize) -> usize) {
        for (component, row) in step.result.rows().enumerate() {
            self.registers.map(step.lanes, [source(component)], row, |[cell]| cell);
        }
    }

    fn lanewise<const N: usize>(&mut self, step: &Step<'_>, compute: impl Fn([Cell; N]) -> Cell) {
        let operands: [Operand; N] = std::array::from_fn(|nth| step.arg(nth));
        for (component, row) in step.result.rows().enumerate() {
            let sources = operands.map(|operand| operand.row + if operand.ty.is_vector() { component } else { 0 });
            self.registers.map(step.lanes, sources, row, &compute);
        }
    }

    /// A division can trap, so it is the one pure operation whose operands can make the behaviour undefined.
    fn check_division(&self, step: &Step<'_>) -> Result<(), Stop> {
        let (scalar, is_signed) = (step.inst.ty.scalar(), !matches!(step.inst.op, Op::UDiv | Op::URem));
        for &lane in step.lanes {
            let operands = self.registers.vector(step.arg(0), lane).zip(self.registers.vector(step.arg(1), lane));
            for (dividend, divisor) in operands {
                let may_overflow = is_signed && (!divisor.is_known() || divisor.bits() == scalar.mask());
                if step.is_unchecked() {
                    let by_zero = decided(divisor, "the divisor")? == 0;
                    if by_zero || may_overflow && decided(dividend, "the dividend")? == scalar.sign_bit() {
                        return Err(Stop::undefined(Undefined::Division, format!("{dividend} by {divisor}")));
                    }
                } else if divisor.state() >= State::Undefined {
                    decided(divisor, "the divisor")?;
                } else if is_signed && dividend.state() >= State::Undefined {
                    // The guard chooses the divisor by the dividend.
                    decided(dividend, "the dividend")?;
                }
            }
        }
        Ok(())
    }

    /// The operations of one operand that change the number of components.
    fn repack(&mut self, step: &Step<'_>) {
        let (op, from, to) = (step.inst.op, step.arg(0), step.result);
        let (from_count, to_count) = (from.ty.lanes() as usize, to.ty.lanes() as usize);
        for &lane in step.lanes {
            let mut cells = [Cell::known(0); 4];
            for (cell, source) in cells.iter_mut().zip(self.registers.vector(from, lane)) {
                *cell = if op == Op::PackHalf && source.is_nan(32) { Cell::UNSPECIFIED } else { source };
            }
            let bits: LaneBits = cells.map(Cell::bits);
            let bits = semantics::evaluate(step.inst, &[(from.ty, bits)]).expect("the operation is pure");
            let component = |index: usize| {
                let sources = index * from_count / to_count..((index + 1) * from_count).div_ceil(to_count);
                match worst_state(cells[sources].iter().copied()) {
                    State::Known if op == Op::UnpackHalf => computed(Scalar::F32, bits[index]),
                    state => from_bits_of(state, bits[index]),
                }
            };
            self.registers.set_vector(to, lane, (0..to_count).map(component));
        }
    }

    fn dynamic_component(&mut self, step: &Step<'_>) {
        let (vector, index) = (step.arg(0), step.arg(step.arg_count() - 1));
        let last = u64::from(vector.ty.lanes()) - 1;
        for &lane in step.lanes {
            let index = self.registers.get(index.row, lane);
            let chosen = index.bits().min(last) as usize;
            for (component, row) in step.result.rows().enumerate() {
                let cell = match step.inst.op {
                    _ if !index.is_known() => {
                        let operands = (0..step.arg_count()).flat_map(|nth| self.registers.vector(step.arg(nth), lane));
                        unknown(worst_state(operands))
                    }
                    _ if step.is_unchecked() && index.bits() > last => Cell::POISON,
                    Op::ExtractDynamic => self.registers.get(vector.row + chosen, lane),
                    _ if component == chosen => self.registers.get(step.arg(1).row, lane),
                    _ => self.registers.get(vector.row + component, lane),
                };
                self.registers.set(row, lane, cell);
            }
        }
    }

    fn dot(&mut self, step: &Step<'_>) {
        let [multiply, add] = [Op::FMul, Op::FAdd].map(|op| self.operation(op, step.inst.ty.scalar()));
        let sum = step.result.row;
        for (nth, (x, y)) in step.arg(0).rows().zip(step.arg(1).rows()).enumerate() {
            self.registers.map(step.lanes, [x, y, sum], sum, |[x, y, sum]| {
                let product = multiply.apply([x, y]);
                if nth == 0 { product } else { add.apply([sum, product]) }
            });
        }
    }
}

/// On a known condition, whatever is wrong with the other value does no harm.
pub(super) fn select(cells @ [condition, if_true, if_false]: [Cell; 3]) -> Cell {
    match condition.bits() {
        _ if !condition.is_known() => unknown(worst_state(cells)),
        0 => if_false,
        _ => if_true,
    }
}
