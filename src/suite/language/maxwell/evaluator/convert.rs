//! Conversions between the types of numbers.

use super::documented::type_width;
use super::float::{flushed, from_cell, modified, rounding, saturated};
use super::integer::{extract, limits};
use super::lane::Lane;
use rustc_apfloat::ieee::{Double, Half as F16, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Name};
use shadewright_spirv::machine::Cell;

/// The width of a type, and whether it is a signed integer.
fn type_of(inst: &Instruction, name: Name) -> (u32, bool) {
    (type_width(inst.spelling(name)), inst.spelling(name).starts_with('S'))
}

/// `FTZ` concerns `f32`. Whether it reaches the other widths is not known.
fn flushed_if_single<F: Float>(inst: &Instruction, value: F) -> Option<F> {
    (F::BITS == 32 || !inst.is(Flush) || !value.is_denormal()).then(|| flushed(inst, value))
}

/// Every operand is exact in this widest type, so a conversion rounds once.
fn read<F: FloatConvert<Quad>>(inst: &Instruction, cell: Cell) -> Option<Quad> {
    Some(flushed_if_single(inst, modified(inst, B, from_cell::<F>(cell)?))?.convert(&mut false).value)
}

fn rounded<F: Float>(inst: &Instruction, value: Quad) -> Option<Cell>
where
    Quad: FloatConvert<F>,
{
    Some(saturated(inst, flushed_if_single::<F>(inst, value.convert_r(rounding(inst), &mut false).value)?))
}

impl Lane<'_> {
    fn write_rounded(&mut self, inst: &Instruction, value: Quad) -> Option<()> {
        match inst.spelling(DestType) {
            "F16" => self.write_float::<F16>(inst, rounded::<F16>(inst, value)?),
            "F32" => self.write_float::<Single>(inst, rounded::<Single>(inst, value)?),
            _ => self.write_float::<Double>(inst, rounded::<Double>(inst, value)?),
        }
    }

    pub fn convert_float(&mut self, inst: &Instruction) -> Option<()> {
        let from = type_of(inst, Type).0;
        let value = match from {
            16 => read::<F16>(inst, self.cell(inst, B).half(16, inst.get(PartB) as usize))?,
            32 => read::<Single>(inst, self.cell(inst, B))?,
            _ => read::<Double>(inst, self.pair(inst, B))?,
        };
        let whole = value.round_to_integral(rounding(inst)).value;
        if inst.mnemonic() == F2f {
            let is_integral = inst.is(Integral) && from == type_of(inst, DestType).0;
            return self.write_rounded(inst, if is_integral { whole } else { value });
        }
        let (to, is_signed) = type_of(inst, DestType);
        let (least, greatest) = limits(to, is_signed);
        let result = match (from, to) {
            _ if !value.is_nan() => whole.to_i128(128).value.clamp(least, greatest),
            (64, 64) => return None,
            (64, _) | (_, 64) => 1 << (to - 1),
            _ => 0,
        };
        if to < 64 {
            return self.write(inst, result as u32);
        } else if inst.is(SetCc) {
            self.flags = [result == 0, (result as i64) < 0, false, false].map(Some);
        }
        self.write_pair(inst, Cell::known(result as u64))
    }

    pub fn convert_integer(&mut self, inst: &Instruction) -> Option<()> {
        let (from, is_signed) = type_of(inst, Type);
        let cell = if from == 64 { self.pair(inst, B) } else { self.cell(inst, B) };
        let value = extract(cell.is_known().then_some(cell.bits())?, 8 * inst.get(PartB), from, is_signed);
        let value = if inst.is(AbsB) { value.abs() } else { value };
        let value = if inst.is(NegB) { -value } else { value };
        // The least number of a type has no opposite in it, and sources differ on what becomes of that.
        let fits_source = value <= limits(from, is_signed).1;
        if inst.mnemonic() == I2f {
            return self.write_rounded(inst, Quad::from_i128(fits_source.then_some(value)?).value);
        }
        let (to, is_signed) = type_of(inst, DestType);
        let (least, greatest) = limits(to, is_signed);
        let result = match inst.is(Saturate) {
            true => fits_source.then_some(value)?.clamp(least, greatest),
            // They differ too on the upper bits of a short negative result.
            false => Some(extract(value as u64, 0, to, is_signed)).filter(|&result| to == 32 || result >= 0)?,
        };
        self.write(inst, result as u32)
    }
}
