//! Arithmetic on `f32` and `f64`, and what all widths share.

use super::integer::holds;
use super::lane::{Lane, RZ, known};
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round as Rounding, Status};
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Name};
use shadewright_spirv::machine::Cell;

pub fn rounding(inst: &Instruction) -> Rounding {
    match inst.spelling(Round) {
        "RM" => Rounding::TowardNegative,
        "RP" => Rounding::TowardPositive,
        "RZ" => Rounding::TowardZero,
        _ => Rounding::NearestTiesToEven,
    }
}

pub fn from_cell<F: Float>(cell: Cell) -> Option<F> {
    (cell.is_known() || cell == Cell::any_nan(F::BITS as u32)).then(|| F::from_bits(cell.bits().into()))
}

pub fn to_cell<F: Float>(value: F) -> Cell {
    if value.is_nan() { Cell::any_nan(F::BITS as u32) } else { Cell::known(value.to_bits() as u64) }
}

pub fn flushed<F: Float>(inst: &Instruction, value: F) -> F {
    if inst.is(Flush) && value.is_denormal() { F::ZERO.copy_sign(value) } else { value }
}

/// With the operand's absolute value and negation.
pub fn modified<F: Float>(inst: &Instruction, name: Name, value: F) -> F {
    let (absolute, negate) = match name {
        A => (inst.is(AbsA), inst.is(NegA)),
        B => (inst.is(AbsB), inst.is(NegB)),
        _ => (false, inst.is(NegC)),
    };
    let value = if absolute { value.abs() } else { value };
    if negate { -value } else { value }
}

/// Vulkan's minimum and maximum may give either of two zeros, so a translation may too.
fn either_zero<F: Float>() -> Cell {
    Cell::between(F::BITS as u32, 1 << (F::BITS - 1), 0)
}

/// A result after its saturation, which takes a NaN to zero.
pub fn saturated<F: Float>(inst: &Instruction, value: F) -> Cell {
    let one = F::from_u128(1).value;
    match inst.is(Saturate) {
        true if value.is_neg_zero() => either_zero::<F>(),
        true if value.is_nan() || value.is_negative() => Cell::known(0),
        true if value > one => to_cell(one),
        _ => to_cell(value),
    }
}

/// A sum, a product or a fused product and sum, of operands that have been modified and flushed.
pub fn compute<F: Float>(inst: &Instruction, [a, b, c]: [F; 3]) -> Option<F> {
    let mode = rounding(inst);
    let is_zero_product = inst.spelling(Flush) == "FMZ" && (a.is_zero() || b.is_zero());
    let result = match inst.mnemonic() {
        Fmul | Fmul32i | Dmul | Hmul2 | Hmul2Imm if is_zero_product => F::ZERO,
        Fmul | Fmul32i | Dmul | Hmul2 | Hmul2Imm => a.mul_r(b, mode).value,
        // Whether the product is added, or left out, is not known.
        _ if is_zero_product && c.is_zero() => return None,
        _ if is_zero_product => c,
        Ffma | Ffma32i | Dfma | Hfma2 | Hfma2Imm => a.mul_add_r(b, c, mode).value,
        _ => a.add_r(b, mode).value,
    };
    Some(flushed(inst, result))
}

/// All floats that `MUFU` may give for an exact result.
fn approximately(op: &str, exact: f64) -> Option<Cell> {
    let error = match op {
        "SIN" | "COS" => 2f64.powi(-20),
        "LG2" => exact.abs().max(1.0) * 2f64.powi(-22),
        _ => exact.abs() * 2f64.powi(-22),
    };
    match exact {
        _ if exact.is_nan() => Some(Cell::any_nan(32)),
        _ if exact.is_infinite() || error == 0.0 => Some(Cell::float(exact as f32)),
        _ if exact == 0.0 || (exact as f32).is_normal() => Some(Cell::covering(32, exact - error, exact + error)),
        _ => None,
    }
}

impl Lane<'_> {
    pub fn float<F: Float>(&self, inst: &Instruction, name: Name) -> Option<F> {
        let cell = if F::BITS == 64 { self.pair(inst, name) } else { self.cell(inst, name) };
        Some(flushed(inst, modified(inst, name, from_cell(cell)?)))
    }

    /// Sets the flags too, if the instruction asks for that. A NaN is both zero and negative.
    pub fn write_float<F: Float>(&mut self, inst: &Instruction, cell: Cell) -> Option<()> {
        if inst.is(SetCc) {
            let (is_nan, ends) = (cell.is_nan(F::BITS as u32), cell.bounds(F::BITS as u32));
            let [zero, sign] = if is_nan { [true; 2] } else { ends.map(|[low, _]| [low == 0.0, low < 0.0])? };
            self.flags = [zero, sign, false, false].map(Some);
        }
        match F::BITS {
            16 => self.write_cell(inst, Cell::word(known(cell)?)),
            32 => self.write_cell(inst, cell),
            _ => self.write_pair(inst, cell),
        }
    }

    pub fn single_arithmetic(&mut self, inst: &Instruction) -> Option<()> {
        let [mut a, mut b, c]: [Single; 3] = [self.float(inst, A)?, self.float(inst, B)?, self.float(inst, C)?];
        if inst.is(Scale) {
            // Sources scale the first operand, and do not say whether that step rounds.
            let factor = Single::from_u128(1).value.scalbn([0, -1, -2, -3, 3, 2, 1][inst.get(Scale) as usize]);
            let scaled = a.mul_r(factor, rounding(inst));
            a = (a.is_nan() || scaled.status == Status::OK && !scaled.value.is_denormal()).then_some(scaled.value)?;
        }
        if inst.mnemonic() == Fswzadd {
            match inst.get(Table) >> (6 - 2 * (self.index % 4)) & 3 {
                0 => {}
                1 => a = -a,
                2 => b = -b,
                _ => return self.write_float::<Single>(inst, (b.is_normal() && a.is_finite()).then_some(to_cell(b))?),
            }
        }
        self.write_float::<Single>(inst, saturated(inst, compute(inst, [a, b, c])?))
    }

    pub fn double_arithmetic(&mut self, inst: &Instruction) -> Option<()> {
        let operands: [Double; 3] = [self.float(inst, A)?, self.float(inst, B)?, self.float(inst, C)?];
        self.write_float::<Double>(inst, to_cell(compute(inst, operands)?))
    }

    pub fn compare_floats<F: Float>(&mut self, inst: &Instruction) -> Option<()> {
        if inst.mnemonic() == Fcmp {
            let chosen = if holds(inst, self.float::<F>(inst, C)?.partial_cmp(&F::ZERO)) { A } else { B };
            return self.write_cell(inst, self.cell(inst, chosen));
        }
        let (a, b) = (self.float::<F>(inst, A)?, self.float::<F>(inst, B)?);
        if inst.has(Compare) {
            let result = holds(inst, a.partial_cmp(&b));
            return self.write_condition(inst, result, !result);
        }
        let cell = match a.partial_cmp(&b) {
            None => to_cell(if a.is_nan() { b } else { a }),
            Some(_) if a.is_zero() && b.is_zero() && a.is_negative() != b.is_negative() => either_zero::<F>(),
            Some(order) => to_cell(if order.is_lt() == self.predicate(inst, PredC)? { a } else { b }),
        };
        self.write_float::<F>(inst, cell)
    }

    pub fn function(&mut self, inst: &Instruction) -> Option<()> {
        let native = |value: Single| f32::from_bits(value.to_bits() as u32);
        let op = inst.spelling(Op);
        if inst.mnemonic() == Rro {
            let operand = native(self.float(inst, B)?);
            self.forget_results(inst);
            self.reduced = (inst.get(Dest) != RZ).then_some((*inst, operand));
            return Some(());
        } else if op.ends_with("64H") {
            return self.high_word_function(inst);
        }
        let operand = match self.reduced.filter(|(rro, _)| rro.get(Dest) == inst.get(A)) {
            Some((rro, operand)) if rro.spelling(Op).contains(op) => {
                modified(inst, A, from_cell(Cell::float(operand))?)
            }
            _ if matches!(op, "SIN" | "COS" | "EX2") => return None,
            _ => self.float(inst, A)?,
        };
        let x = Some(native(operand)).filter(|x| !x.is_subnormal()).map(f64::from)?;
        let exact = match op {
            "SIN" | "COS" if x.abs() > 100.0 => return None,
            "SIN" => libm::sin(x),
            "COS" => libm::cos(x),
            "EX2" => libm::exp2(x),
            "LG2" => libm::log2(x),
            "RCP" => x.recip(),
            "RSQ" => x.sqrt().recip(),
            _ => x.sqrt(),
        };
        match inst.is(Saturate) {
            true if exact.is_nan() || exact <= 0.0 => self.write_cell(inst, Cell::covering(32, -1e-6, 1e-6)),
            true => self.write_cell(inst, approximately(op, exact.min(1.0))?),
            false => self.write_cell(inst, approximately(op, exact)?),
        }
    }

    /// From the high word of an `f64` to that of its result, within two units.
    fn high_word_function(&mut self, inst: &Instruction) -> Option<()> {
        let operand = modified(inst, A, Double::from_bits(u128::from(self.word(inst, A)?) << 32));
        let x = f64::from_bits(operand.to_bits() as u64);
        let exact = if inst.spelling(Op) == "RCP64H" { x.recip() } else { x.sqrt().recip() };
        let high = Some((exact.to_bits() >> 32) as u32).filter(|_| x.is_normal() && exact.is_normal())?;
        // A range is one of floats, whose neighbours are those of their bits.
        let [a, b] = [high - 2, high + 2].map(|bits| f64::from(f32::from_bits(bits)));
        self.write_cell(inst, (a.is_finite() && b.is_finite()).then(|| Cell::covering(32, a.min(b), a.max(b)))?)
    }
}
