//! The core instructions that only compute.

use super::operands::Operands;
use super::{Compiler, Result, malformed, unsupported};
use crate::evaluate::code::{POISON, Reg, Regs, Step, UNDEFINED, ZERO};
use crate::evaluate::number::Number;
use crate::evaluate::scalar::{self, ADD, Function, MULTIPLY};
use rspirv::dr::Instruction;
use smallvec::SmallVec;
use spirv::{FPRoundingMode, Op};
use std::ops::Range;

/// The operands of each scalar of a result.
type Rows = SmallVec<[[Reg; 4]; 4]>;

impl Compiler<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Instruction) -> Result<bool> {
        let op = inst.class.opcode;
        let regs = if let Some(function) = scalar::core(op) {
            self.core(inst, function)?
        } else if let Some(functions) = scalar::extended(op) {
            let (number, rows) = (self.operand_number(inst, 0)?, self.rows(inst, 0)?);
            let pairs = functions.iter().flat_map(|&function| rows.iter().map(move |row| (function, row)));
            pairs.map(|(function, row)| self.apply(function, number, number, row)).collect()
        } else {
            match op {
                Op::Select => self.rows(inst, 0)?.iter().map(|row| self.select(row[0], row[1], row[2])).collect(),
                Op::Any | Op::All => self.any_or_all(&self.regs(inst, 0)?, op == Op::Any),
                Op::Bitcast => {
                    self.recut(&self.regs(inst, 0)?, self.operand_number(inst, 0)?, self.result_number(inst)?)
                }
                Op::Dot | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix | Op::OuterProduct => {
                    self.product(inst)?
                }
                Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                    Regs::from_elem(self.integer_dot(inst)?, 1)
                }
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR => return self.extended_instruction(inst).map(|()| true),
                _ => return Ok(false),
            }
        };
        self.define(inst, regs).map(|()| true)
    }

    /// Lines up the scalars of the operands from `first` on. A scalar operand goes with each lane of the others.
    pub(super) fn rows(&self, inst: &Instruction, first: usize) -> Result<Rows> {
        let operands = (first..inst.operands.len()).map(|operand| Ok(&self.value(inst.id(operand)?)?.regs[..]));
        let operands = operands.collect::<Result<SmallVec<[_; 4]>>>()?;
        let lanes = operands.iter().map(|regs| regs.len()).max().unwrap_or(0);
        if operands.iter().any(|regs| regs.len() != 1 && regs.len() != lanes) {
            return Err(malformed("the operands' sizes differ"));
        }
        let row = |lane: usize| std::array::from_fn(|at| operands.get(at).map_or(ZERO, |regs| regs[lane % regs.len()]));
        Ok((0..lanes).map(row).collect())
    }

    fn core(&mut self, inst: &Instruction, function: Function) -> Result<Regs> {
        let op = inst.class.opcode;
        let (from, mut to) = (self.operand_number(inst, 0)?, self.result_number(inst)?);
        if matches!(op, Op::FConvert | Op::ConvertUToF | Op::ConvertSToF)
            && let Some(mode) = self.view.rounding_mode(inst.result()?)
        {
            to.toward_zero = match mode {
                FPRoundingMode::RTZ => true,
                FPRoundingMode::RTE => false,
                _ => return Err(unsupported("this rounding mode")),
            };
        }
        let rows = self.rows(inst, 0)?;
        let lane = |row: [Reg; 4]| {
            let args = [row[0], row[1]];
            if self.in_function && matches!(op, Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod) {
                self.emit(Step::CheckDivision { args, number: from, signed: !matches!(op, Op::UDiv | Op::UMod) });
            }
            let dst = self.apply(function, from, to, &row);
            match op {
                _ if !self.in_function => {}
                Op::LogicalAnd | Op::BitwiseAnd => self.emit(Step::Absorb { dst, args, value: 0 }),
                Op::LogicalOr | Op::BitwiseOr => self.emit(Step::Absorb { dst, args, value: to.mask() }),
                _ => {}
            }
            dst
        };
        Ok(rows.into_iter().map(lane).collect())
    }

    fn any_or_all(&mut self, lanes: &[Reg], any: bool) -> Regs {
        let function: Function = if any { |a| Some(a.u(0) | a.u(1)) } else { |a| Some(a.u(0) & a.u(1)) };
        let combine = |sum, lane| {
            let dst = self.apply(function, Number::BOOL, Number::BOOL, &[sum, lane]);
            self.emit(Step::Absorb { dst, args: [sum, lane], value: any.into() });
            dst
        };
        lanes.iter().copied().reduce(combine).into_iter().collect()
    }

    /// The same bits as scalars of another width, the lowest first.
    pub(super) fn recut(&mut self, regs: &[Reg], from: Number, to: Number) -> Regs {
        let (from_width, to_width) = (usize::from(from.width), usize::from(to.width));
        if from_width == to_width {
            return regs.into();
        }
        if self.code.ranges && self.in_function && from_width.max(to_width) == 2 * from_width.min(to_width) {
            return self.recut_ranges(regs, from.width, to.width);
        }
        if from_width > to_width {
            let pieces = regs.iter().flat_map(|&whole| (0..from_width).step_by(to_width).map(move |at| (whole, at)));
            let cut = |(whole, at): (Reg, usize)| {
                let amount = self.constant(at as u64);
                self.apply(|a| Some(a.u(0) >> a.u(1)), from, to, &[whole, amount])
            };
            return pieces.map(cut).collect();
        }
        let mut join = |high, &low| self.apply(|a| Some(a.u(0) << a.from.width | a.u(1)), from, to, &[high, low]);
        regs.chunks(to_width / from_width).map(|pieces| pieces.iter().rfold(ZERO, &mut join)).collect()
    }

    /// Rounds each product, and adds them from the first.
    pub(super) fn dot(&mut self, number: Number, pairs: impl Iterator<Item = (Reg, Reg)>) -> Reg {
        let products: Regs = pairs.map(|(x, y)| self.apply(MULTIPLY, number, number, &[x, y])).collect();
        products.into_iter().reduce(|sum, product| self.apply(ADD, number, number, &[sum, product])).unwrap_or(ZERO)
    }

    fn integer_dot(&mut self, inst: &Instruction) -> Result<Reg> {
        let op = inst.class.opcode;
        let (from, to) = (self.operand_number(inst, 0)?, self.result_number(inst)?);
        let (mut left, mut right, mut element) = (self.regs(inst, 0)?, self.regs(inst, 1)?, from);
        if left.len() == 1 {
            element = Number::plain(8);
            (left, right) = (self.recut(&left, from, element), self.recut(&right, from, element));
        }
        let multiply: Function = match op {
            Op::SDot | Op::SDotAccSat => |a| Some(a.s(0).wrapping_mul(a.s(1)) as u64),
            Op::UDot | Op::UDotAccSat => |a| Some(a.u(0).wrapping_mul(a.u(1))),
            _ => |a| Some((a.s(0) as u64).wrapping_mul(a.u(1))),
        };
        let mut sum = ZERO;
        for (x, y) in left.into_iter().zip(right) {
            let product = self.apply(multiply, element, to, &[x, y]);
            sum = self.apply(|a| Some(a.u(0).wrapping_add(a.u(1))), to, to, &[sum, product]);
        }
        let accumulate: Function = match op {
            Op::UDotAccSat => |a| Some(a.u(0).saturating_add(a.u(1)).min(a.to.mask())),
            Op::SDotAccSat | Op::SUDotAccSat => |a| {
                let greatest = (a.to.mask() / 2) as i64;
                Some(a.s(0).saturating_add(a.s(1)).clamp(!greatest, greatest) as u64)
            },
            _ => return Ok(sum),
        };
        let accumulator = self.scalar(inst.id(2)?)?;
        Ok(self.apply(accumulate, to, to, &[sum, accumulator]))
    }

    fn product(&mut self, inst: &Instruction) -> Result<Regs> {
        let (number, entries) = (self.result_number(inst)?, self.product_entries(inst)?);
        Ok(entries.iter().map(|pairs| self.dot(number, pairs.iter().map(|&[x, y]| (x, y)))).collect())
    }

    /// The factors of each entry of any product of vectors and matrices, taken as one of two column-major matrices.
    pub(super) fn product_entries(&self, inst: &Instruction) -> Result<Vec<SmallVec<[[Reg; 2]; 4]>>> {
        let (left, right) = (self.regs(inst, 0)?, self.regs(inst, 1)?);
        let inner = match inst.class.opcode {
            Op::OuterProduct => 1,
            _ => self.types.elements(self.value(inst.id(0)?)?.ty, None)?.length.max(1) as usize,
        };
        let rows = left.len() / inner;
        let entries = right.chunks(inner).flat_map(|column| (0..rows).map(move |row| (row, column)));
        let entry = |(row, column): (usize, &[Reg])| {
            left[row..].iter().step_by(rows).zip(column).map(|(&x, &y)| [x, y]).collect()
        };
        Ok(entries.map(entry).collect())
    }

    pub(super) fn composite(&mut self, inst: &Instruction) -> Result<bool> {
        let regs = match inst.class.opcode {
            Op::CompositeConstruct => return self.construct(inst).map(|()| true),
            Op::CompositeConstructReplicateEXT => return self.replicate(inst).map(|()| true),
            Op::Undef => return self.define_filled(inst, UNDEFINED).map(|()| true),
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => {
                return self.define_as(inst, self.value(inst.id(0)?)?.clone()).map(|()| true);
            }
            Op::CompositeExtract => self.value(inst.id(0)?)?.regs[self.span(inst, 0)?].into(),
            Op::CompositeInsert => {
                let (mut whole, span) = (self.regs(inst, 1)?, self.span(inst, 1)?);
                whole.drain(span.clone());
                whole.insert_from_slice(span.start, &self.regs(inst, 0)?);
                whole
            }
            Op::VectorShuffle => {
                let sources = [self.regs(inst, 0)?, self.regs(inst, 1)?].concat();
                let lane = |operand| Ok(sources.get(inst.word(operand)? as usize).copied().unwrap_or(UNDEFINED));
                (2..inst.operands.len()).map(lane).collect::<Result<_>>()?
            }
            Op::Transpose => {
                let (matrix, rows) = (self.regs(inst, 0)?, self.types.elements(inst.ty()?, None)?.length as usize);
                (0..rows).flat_map(|row| matrix.iter().skip(row).step_by(rows).copied()).collect()
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.regs(inst, 0)?, self.scalar(inst.id(1)?)?);
                let pick =
                    |found, (lane, at)| self.select_if(|a| Some((a.u(0) == a.u(1)).into()), index, at, lane, found);
                Regs::from_elem(vector.into_iter().zip(0..).fold(POISON, pick), 1)
            }
            Op::VectorInsertDynamic => self.insert_dynamic(inst)?,
            _ => return Ok(false),
        };
        self.define(inst, regs).map(|()| true)
    }

    pub(super) fn construct(&mut self, inst: &Instruction) -> Result<()> {
        let mut regs = Regs::new();
        for operand in 0..inst.operands.len() {
            regs.extend_from_slice(&self.value(inst.id(operand)?)?.regs);
        }
        self.define(inst, regs)
    }

    /// Which scalars of the composite at this operand the literals after it name.
    fn span(&self, inst: &Instruction, composite: usize) -> Result<Range<usize>> {
        let (mut ty, mut start) = (self.value(inst.id(composite)?)?.ty, 0);
        for operand in composite + 1..inst.operands.len() {
            let (part, offset, _) = self.types.part(ty, inst.word(operand)?, None)?;
            (ty, start) = (part, start + offset as usize);
        }
        Ok(start..start + self.types.get(ty)?.scalars as usize)
    }

    fn insert_dynamic(&mut self, inst: &Instruction) -> Result<Regs> {
        let (vector, new, index) = (self.regs(inst, 0)?, self.scalar(inst.id(1)?)?, self.scalar(inst.id(2)?)?);
        let length = vector.len() as u64;
        let lane = |(old, at)| {
            let lane = self.select_if(|a| Some((a.u(0) == a.u(1)).into()), index, at, new, old);
            self.select_if(|a| Some((a.u(0) < a.u(1)).into()), index, length, lane, POISON)
        };
        Ok(vector.into_iter().zip(0..).map(lane).collect())
    }

    fn select_if(&mut self, test: Function, index: Reg, constant: u64, yes: Reg, no: Reg) -> Reg {
        let constant = self.constant(constant);
        let condition = self.apply(test, Number::WORD, Number::BOOL, &[index, constant]);
        self.select(condition, yes, no)
    }
}
