//! Pairs of `f16`s.
//!
//! An operand or a result may be one `f32`. With such an operand the instruction works in `f32`, and without one it
//! rounds to `f16` first.

use super::float::{compute, flushed, from_cell, modified, saturated, to_cell};
use super::integer::holds;
use super::lane::{Lane, known};
use rustc_apfloat::ieee::{Half as F16, Single};
use rustc_apfloat::{Float, FloatConvert};
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Kind, Name};
use shadewright_spirv::machine::Cell;

fn widen(value: F16) -> Single {
    value.convert(&mut false).value
}

fn narrow(value: Single) -> F16 {
    value.convert(&mut false).value
}

const OPERANDS: [(Name, Name); 3] = [(A, PartA), (B, PartB), (C, PartC)];

fn is_single(inst: &Instruction, name: Name, part: Name) -> bool {
    inst.spelling(part) == "F32" || inst.form.field(name).is_some_and(|field| field.kind == Kind::Constant)
}

impl Lane<'_> {
    /// After their modifiers, and widened.
    fn halves(&self, inst: &Instruction, name: Name, part: Name) -> Option<[Single; 2]> {
        let cell = self.cell(inst, name);
        if is_single(inst, name, part) {
            let value = modified(inst, name, from_cell::<Single>(cell)?);
            // Sources do not say below which width's least normal number it is flushed.
            let least = if inst.is(Flush) { widen(F16::smallest_normalized()) } else { Single::smallest_normalized() };
            let is_tiny = !value.is_zero() && value.abs() < least;
            return (!is_tiny).then_some([value; 2]);
        }
        let half = |index| from_cell(cell.half(16, index));
        let pair = match inst.spelling(part) {
            "H0_H0" => [half(0)?; 2],
            "H1_H1" => [half(1)?; 2],
            _ => [half(0)?, half(1)?],
        };
        Some(pair.map(|value| widen(flushed(inst, modified(inst, name, value)))))
    }

    pub fn half_arithmetic(&mut self, inst: &Instruction) -> Option<()> {
        let [a, b, c] = OPERANDS.map(|(name, part)| self.halves(inst, name, part));
        let operands = [a?, b?, c?];
        let result = |index: usize| {
            let operands = operands.map(|pair| pair[index]);
            let wide = compute(inst, operands)?;
            if OPERANDS.iter().any(|&(name, part)| is_single(inst, name, part)) {
                return (!wide.is_denormal()).then_some(wide);
            }
            // A host without a fused operation of this width rounds twice.
            let direct = compute(inst, operands.map(narrow))?;
            (to_cell(direct) == to_cell(flushed(inst, narrow(wide)))).then(|| widen(direct))
        };
        let cell = |index: usize| Some(saturated(inst, flushed(inst, narrow(result(index)?))));
        let kept = |index: usize| self.cell(inst, Dest).half(16, index);
        let pair = match inst.spelling(Merge) {
            "F32" => return self.write_cell(inst, saturated(inst, result(0)?)),
            "MRG_H0" => [cell(0)?, kept(1)],
            "MRG_H1" => [kept(0), cell(1)?],
            _ => [cell(0)?, cell(1)?],
        };
        // The half that a merge keeps may pass through a float, and lose a NaN's payload.
        let [low, high] = pair.map(|cell| known(cell).filter(|_| !cell.is_nan(16)));
        self.write_cell(inst, Cell::word(low? | high? << 16))
    }

    pub fn compare_halves(&mut self, inst: &Instruction) -> Option<()> {
        let (a, b) = (self.halves(inst, A, PartA)?, self.halves(inst, B, PartB)?);
        let [low, high] = [0, 1].map(|index| holds(inst, a[index].partial_cmp(&b[index])));
        if inst.has(Dest) {
            let truth = if inst.is(BoolFloat) { 0x3c00 } else { 0xffff };
            let (low, high) = (self.combined(inst, low)?, self.combined(inst, high)?);
            self.write(inst, truth * (u32::from(low) | u32::from(high) << 16))
        } else if inst.is(Merge) {
            self.write_condition(inst, low && high, !(low && high))
        } else {
            self.write_condition(inst, low, high)
        }
    }
}
