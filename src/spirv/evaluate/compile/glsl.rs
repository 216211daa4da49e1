//! Extended instructions.

use super::operands::Operands;
use super::{Compiler, Result, malformed, unsupported};
use crate::evaluate::code::{Reg, Regs};
use crate::evaluate::number::Number;
use crate::evaluate::scalar::{self, CONVERT, Function};
use rspirv::dr::{Instruction, Operand};
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};
use spirv::{GlslStd450Op as Glsl, SpvAmdShaderTrinaryMinmaxOp as Trinary};

/// The first operand after the set and the instruction's number.
pub(super) const FIRST: usize = 2;

impl<'a> Compiler<'a> {
    pub(super) fn instruction_set(&self, inst: &Instruction) -> Result<&'a str> {
        let set = inst.id(0)?;
        let import = self.module.ext_inst_imports.iter().find(|import| import.result_id == Some(set));
        let Some(Operand::LiteralString(name)) = import.and_then(|import| import.operands.first()) else {
            return Err(malformed(format!("%{set} is not an instruction set")));
        };
        Ok(name)
    }

    pub(super) fn extended_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let (name, number) = (self.instruction_set(inst)?, inst.word(1)?);
        let regs = match (name, Glsl::from_u32(number), Trinary::from_u32(number)) {
            ("GLSL.std.450", Some(op), _) => self.glsl(inst, op)?,
            ("SPV_AMD_shader_trinary_minmax", _, Some(op)) => self.lanewise(inst, scalar::trinary(op))?,
            _ if name.starts_with("NonSemantic.") => return Ok(()),
            _ => return Err(unsupported(format_args!("instruction {number} of {name}"))),
        };
        self.define(inst, regs)
    }

    fn lanewise(&mut self, inst: &Instruction, function: Function) -> Result<Regs> {
        let (from, to) = (self.operand_number(inst, FIRST)?, self.result_number(inst)?);
        Ok(self.rows(inst, FIRST)?.iter().map(|row| self.apply(function, from, to, row)).collect())
    }

    fn glsl(&mut self, inst: &Instruction, op: Glsl) -> Result<Regs> {
        if let Some(function) = scalar::glsl(op) {
            return self.lanewise(inst, function);
        }
        let float = self.floats.number(32);
        match op {
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                self.interpolate(inst, op)
            }
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => self.split(inst, op),
            Glsl::Ldexp => self.scale(inst),
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => {
                Ok(self.recut(&self.regs(inst, FIRST)?, self.operand_number(inst, FIRST)?, self.result_number(inst)?))
            }
            Glsl::PackHalf2x16 => self.pack(inst, Number::WORD, 16, CONVERT),
            Glsl::PackUnorm2x16 => self.pack(inst, float, 16, TO_UNORM),
            Glsl::PackUnorm4x8 => self.pack(inst, float, 8, TO_UNORM),
            Glsl::PackSnorm2x16 => self.pack(inst, float, 16, TO_SNORM),
            Glsl::PackSnorm4x8 => self.pack(inst, float, 8, TO_SNORM),
            Glsl::UnpackHalf2x16 => self.unpack(inst, Number::WORD, 16, CONVERT),
            Glsl::UnpackUnorm2x16 => self.unpack(inst, float, 16, FROM_UNORM),
            Glsl::UnpackUnorm4x8 => self.unpack(inst, float, 8, FROM_UNORM),
            Glsl::UnpackSnorm2x16 => self.unpack(inst, float, 16, FROM_SNORM),
            Glsl::UnpackSnorm4x8 => self.unpack(inst, float, 8, FROM_SNORM),
            _ => self.formula(inst, op, None),
        }
    }

    fn pack(&mut self, inst: &Instruction, float: Number, width: u8, function: Function) -> Result<Regs> {
        let piece = Number::plain(width);
        let lanes = self.regs(inst, FIRST)?;
        let pieces: Regs = lanes.iter().map(|&lane| self.apply(function, float, piece, &[lane])).collect();
        Ok(self.recut(&pieces, piece, Number::WORD))
    }

    fn unpack(&mut self, inst: &Instruction, float: Number, width: u8, function: Function) -> Result<Regs> {
        let piece = Number::plain(width);
        let pieces = self.recut(&self.regs(inst, FIRST)?, Number::WORD, piece);
        Ok(pieces.iter().map(|&bits| self.apply(function, piece, float, &[bits])).collect())
    }

    /// `Modf` and `Frexp`, which give their second part in a struct or through a pointer.
    fn split(&mut self, inst: &Instruction, op: Glsl) -> Result<Regs> {
        let (lanes, number) = (self.regs(inst, FIRST)?, self.operand_number(inst, FIRST)?);
        let [first, second] = split_functions(op);
        let second_number = if matches!(op, Glsl::Modf | Glsl::ModfStruct) { number } else { Number::WORD };
        let result: Regs = lanes.iter().map(|&lane| self.apply(first, number, number, &[lane])).collect();
        let rest: Regs = lanes.iter().map(|&lane| self.apply(second, number, second_number, &[lane])).collect();
        self.give_both(inst, op, result, rest)
    }

    pub(super) fn give_both(&mut self, inst: &Instruction, op: Glsl, mut result: Regs, rest: Regs) -> Result<Regs> {
        match op {
            Glsl::Modf | Glsl::Frexp => self.store(inst.id(FIRST + 1)?, &rest)?,
            _ => result.extend(rest),
        }
        Ok(result)
    }

    fn scale(&mut self, inst: &Instruction) -> Result<Regs> {
        let (number, rows) = (self.result_number(inst)?, self.scaling_rows(inst)?);
        Ok(rows.iter().map(|row| self.apply(LDEXP, number, number, row)).collect())
    }

    /// The operands of `Ldexp`, with each exponent as a word.
    pub(super) fn scaling_rows(&mut self, inst: &Instruction) -> Result<Vec<[Reg; 2]>> {
        let exponent = self.operand_number(inst, FIRST + 1)?;
        let rows = self.rows(inst, FIRST)?;
        let lane = |row: &[Reg; 4]| {
            let power = self.apply(|a| Some(a.s(0).clamp(-4096, 4096) as u64), exponent, Number::WORD, &row[1..2]);
            [row[0], power]
        };
        Ok(rows.iter().map(lane).collect())
    }
}

pub(super) const TO_UNORM: Function = |a| to_normalized(a, 0.0, a.to.mask());
pub(super) const TO_SNORM: Function = |a| to_normalized(a, -1.0, a.to.mask() / 2);
pub(super) const FROM_UNORM: Function = |a| Some(a.to.divide(a.u(0) as f64, a.from.mask() as f64));
pub(super) const FROM_SNORM: Function = |a| {
    let one = (a.from.mask() / 2) as f64;
    Some(a.to.divide((a.s(0) as f64).max(-one), one))
};

/// `one` is the integer that stands for 1.
fn to_normalized(a: &scalar::Args, least: f64, one: u64) -> Option<u64> {
    let scaled = a.from.decode(a.from.multiply(a.f(0).clamp(least, 1.0), one as f64));
    (!scaled.is_nan()).then(|| scaled.round_ties_even() as i64 as u64)
}

/// Undefined where it overflows.
pub(super) const LDEXP: Function = |a| {
    let round = if a.to.toward_zero { Round::TowardZero } else { Round::NearestTiesToEven };
    let scaled = Double::from_bits(a.f(0).to_bits().into()).scalbn_r(a.u(1) as i32, round);
    let bits = a.to.encode(f64::from_bits(scaled.to_bits() as u64));
    (a.to.decode(bits).is_finite() || !a.f(0).is_finite()).then_some(bits)
};

pub(super) fn split_functions(op: Glsl) -> [Function; 2] {
    match op {
        Glsl::Modf | Glsl::ModfStruct => [|a| a.float(a.f(0).fract()), |a| a.float(a.f(0).trunc())],
        _ => [|a| a.float(frexp(a.f(0))?.0), |a| Some(frexp(a.f(0))?.1 as u64)],
    }
}

fn frexp(value: f64) -> Option<(f64, i32)> {
    let mut exponent = 0;
    let fraction = Double::from_bits(value.to_bits().into()).frexp(&mut exponent);
    value.is_finite().then(|| (f64::from_bits(fraction.to_bits() as u64), exponent))
}
