//! Pairs of `f16`s.
//!
//! An operand or a result may be one `f32`. Sources differ on where those are rounded, so only exact ones count.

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

/// And whether that changed nothing.
fn narrow(value: Single) -> (F16, bool) {
    let mut is_inexact = false;
    (value.convert(&mut is_inexact).value, value.is_nan() || !is_inexact)
}

impl Lane<'_> {
    fn halves(&self, inst: &Instruction, name: Name, part: Name) -> Option<[F16; 2]> {
        let is_constant = inst.form.field(name).is_some_and(|field| field.kind == Kind::Constant);
        let cell = self.cell(inst, name);
        let half = |index| from_cell(cell.half(16, index));
        let pair = match if is_constant { "F32" } else { inst.spelling(part) } {
            "F32" => {
                let (value, is_exact) = narrow(from_cell(cell)?);
                [(is_exact && !value.is_denormal()).then_some(value)?; 2]
            }
            "H0_H0" => [half(0)?; 2],
            "H1_H1" => [half(1)?; 2],
            _ => [half(0)?, half(1)?],
        };
        Some(pair.map(|value| flushed(inst, modified(inst, name, value))))
    }

    pub fn half_arithmetic(&mut self, inst: &Instruction) -> Option<()> {
        let operands = [self.halves(inst, A, PartA)?, self.halves(inst, B, PartB)?, self.halves(inst, C, PartC)?];
        let result = |index: usize| {
            let operands = operands.map(|pair| pair[index]);
            let (direct, wide) = (compute(inst, operands)?, compute(inst, operands.map(widen))?);
            // A host without a fused operation of this width rounds twice.
            let (again, is_exact) = narrow(wide);
            let is_same = to_cell(direct) == to_cell(flushed(inst, again));
            is_same.then_some((direct, is_exact && !again.is_denormal()))
        };
        let cell = |index: usize| Some(saturated(inst, result(index)?.0));
        let kept = |index: usize| self.cell(inst, Dest).half(16, index);
        let pair = match inst.spelling(Merge) {
            "F32" => return self.write_cell(inst, saturated(inst, widen(result(0).filter(|it| it.1)?.0))),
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
        let [low, high] = [0, 1].map(|index| self.combined(inst, holds(inst, a[index].partial_cmp(&b[index]))));
        let (low, high) = (low?, high?);
        if inst.has(Dest) {
            let truth = if inst.is(BoolFloat) { 0x3c00 } else { 0xffff };
            self.write(inst, truth * (u32::from(low) | u32::from(high) << 16))
        } else if inst.is(Merge) {
            self.write_predicates(inst, low && high, !(low && high))
        } else {
            self.write_predicates(inst, low, high)
        }
    }
}
