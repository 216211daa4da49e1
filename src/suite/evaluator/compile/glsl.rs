//! Extended instructions. Those of GLSL.std.450 that span a vector follow its formulas, rounding at each step.

use super::operands::Operands;
use super::{Compiler, Result, malformed, unsupported};
use crate::suite::evaluator::code::{Reg, Regs, ZERO};
use crate::suite::evaluator::number::Number;
use crate::suite::evaluator::scalar::{
    self, ADD, CONVERT, DIVIDE, Function, IS_NEGATIVE, MULTIPLY, NEGATE, SQUARE_ROOT, SUBTRACT,
};
use rspirv::dr::{Instruction, Operand};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;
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
        match op {
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                self.interpolate(inst, op)
            }
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => self.split(inst, op),
            Glsl::Ldexp => self.scale(inst),
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => {
                Ok(self.recut(&self.regs(inst, FIRST)?, self.operand_number(inst, FIRST)?, self.result_number(inst)?))
            }
            Glsl::PackHalf2x16 => self.pack(inst, 16, CONVERT),
            Glsl::PackUnorm2x16 => self.pack(inst, 16, TO_UNORM),
            Glsl::PackUnorm4x8 => self.pack(inst, 8, TO_UNORM),
            Glsl::PackSnorm2x16 => self.pack(inst, 16, TO_SNORM),
            Glsl::PackSnorm4x8 => self.pack(inst, 8, TO_SNORM),
            Glsl::UnpackHalf2x16 => self.unpack(inst, 16, CONVERT),
            Glsl::UnpackUnorm2x16 => self.unpack(inst, 16, FROM_UNORM),
            Glsl::UnpackUnorm4x8 => self.unpack(inst, 8, FROM_UNORM),
            Glsl::UnpackSnorm2x16 => self.unpack(inst, 16, FROM_SNORM),
            Glsl::UnpackSnorm4x8 => self.unpack(inst, 8, FROM_SNORM),
            _ => {
                let operands =
                    (FIRST..inst.operands.len()).map(|at| self.regs(inst, at)).collect::<Result<Vec<_>>>()?;
                let operands: Vec<&[Reg]> = operands.iter().map(|regs| &regs[..]).collect();
                Formula { number: self.operand_number(inst, FIRST)?, compiler: self }.of(op, &operands)
            }
        }
    }

    fn pack(&mut self, inst: &Instruction, width: u8, function: Function) -> Result<Regs> {
        let piece = Number::plain(width);
        let lanes = self.regs(inst, FIRST)?;
        let pieces: Regs = lanes.iter().map(|&lane| self.apply(function, Number::WORD, piece, &[lane])).collect();
        Ok(self.recut(&pieces, piece, Number::WORD))
    }

    fn unpack(&mut self, inst: &Instruction, width: u8, function: Function) -> Result<Regs> {
        let piece = Number::plain(width);
        let pieces = self.recut(&self.regs(inst, FIRST)?, Number::WORD, piece);
        Ok(pieces.iter().map(|&bits| self.apply(function, piece, Number::WORD, &[bits])).collect())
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

pub(super) const TO_UNORM: Function =
    |a| (!a.f(0).is_nan()).then(|| (a.f(0).clamp(0.0, 1.0) as f32 * a.to.mask() as f32).round_ties_even() as u64);
pub(super) const TO_SNORM: Function = |a| {
    let scaled = a.f(0).clamp(-1.0, 1.0) as f32 * (a.to.mask() / 2) as f32;
    (!scaled.is_nan()).then(|| scaled.round_ties_even() as i64 as u64)
};
pub(super) const FROM_UNORM: Function = |a| a.float(a.u(0) as f64 / a.from.mask() as f64);
pub(super) const FROM_SNORM: Function = |a| a.float((a.s(0) as f64 / (a.from.mask() / 2) as f64).max(-1.0));

/// Undefined where it overflows.
pub(super) const LDEXP: Function = |a| {
    let scaled = Double::from_bits(a.f(0).to_bits().into()).scalbn(a.u(1) as i32);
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

/// Builds an expression over floats of one format.
struct Formula<'c, 'a> {
    compiler: &'c mut Compiler<'a>,
    number: Number,
}

impl Formula<'_, '_> {
    fn of(&mut self, op: Glsl, operands: &[&[Reg]]) -> Result<Regs> {
        let one = |register| Regs::from_elem(register, 1);
        Ok(match (op, operands) {
            (Glsl::Length, [x]) => one(self.length(x)),
            (Glsl::Distance, [x, y]) => {
                let difference = self.zip(SUBTRACT, x, y);
                one(self.length(&difference))
            }
            (Glsl::Normalize, [x]) => {
                let length = self.length(x);
                self.zip(DIVIDE, x, &[length])
            }
            (Glsl::Cross, [[x0, x1, x2], [y0, y1, y2]]) => {
                let left = self.zip(MULTIPLY, &[*x1, *x2, *x0], &[*y2, *y0, *y1]);
                let right = self.zip(MULTIPLY, &[*y1, *y2, *y0], &[*x2, *x0, *x1]);
                self.zip(SUBTRACT, &left, &right)
            }
            (Glsl::FMix, [x, y, weight]) => self.mix(x, y, weight),
            (Glsl::SmoothStep, [low, high, x]) => self.smooth_step(low, high, x),
            (Glsl::FaceForward, [normal, incident, reference]) => {
                let (dot, negated) = (self.dot(reference, incident), self.zip(NEGATE, normal, &[ZERO]));
                self.if_negative(dot, normal, &negated)
            }
            (Glsl::Reflect, [incident, normal]) => {
                let dot = self.dot(normal, incident);
                let twice = self.one(ADD, dot, dot);
                let along = self.zip(MULTIPLY, normal, &[twice]);
                self.zip(SUBTRACT, incident, &along)
            }
            (Glsl::Refract, [incident, normal, [ratio]]) => self.refract(incident, normal, *ratio),
            (Glsl::Determinant, [matrix]) if matches!(matrix.len(), 4 | 9 | 16) => one(self.determinant(matrix)),
            (Glsl::MatrixInverse, [matrix]) if matches!(matrix.len(), 4 | 9 | 16) => {
                let (size, determinant) = (matrix.len().isqrt(), self.determinant(matrix));
                let adjugate: Regs = (0..matrix.len()).map(|at| self.cofactor(matrix, at % size, at / size)).collect();
                self.zip(|a| (a.f(1) != 0.0).then(|| a.to.divide(a.f(0), a.f(1))), &adjugate, &[determinant])
            }
            _ => return Err(unsupported(format_args!("{op:?} with these operands"))),
        })
    }

    fn constant(&mut self, value: f64) -> Reg {
        self.compiler.constant(self.number.encode(value))
    }

    fn one(&mut self, function: Function, x: Reg, y: Reg) -> Reg {
        self.compiler.apply(function, self.number, self.number, &[x, y])
    }

    /// Lane by lane, repeating a scalar.
    fn zip(&mut self, function: Function, x: &[Reg], y: &[Reg]) -> Regs {
        let pairs = x.iter().cycle().zip(y.iter().cycle()).take(x.len().max(y.len()));
        pairs.map(|(&x, &y)| self.one(function, x, y)).collect()
    }

    fn dot(&mut self, x: &[Reg], y: &[Reg]) -> Reg {
        self.compiler.dot(self.number, x.iter().copied().zip(y.iter().copied()))
    }

    fn length(&mut self, x: &[Reg]) -> Reg {
        let square = self.dot(x, x);
        self.one(SQUARE_ROOT, square, ZERO)
    }

    fn if_negative(&mut self, value: Reg, yes: &[Reg], no: &[Reg]) -> Regs {
        let condition = self.compiler.apply(IS_NEGATIVE, self.number, Number::BOOL, &[value]);
        yes.iter().cycle().zip(no).map(|(&yes, &no)| self.compiler.select(condition, yes, no)).collect()
    }

    fn mix(&mut self, x: &[Reg], y: &[Reg], weight: &[Reg]) -> Regs {
        let unit = self.constant(1.0);
        let rest = self.zip(SUBTRACT, &[unit], weight);
        let (left, right) = (self.zip(MULTIPLY, x, &rest), self.zip(MULTIPLY, y, weight));
        self.zip(ADD, &left, &right)
    }

    fn smooth_step(&mut self, low: &[Reg], high: &[Reg], x: &[Reg]) -> Regs {
        let span = self.zip(|a| (a.f(0) > a.f(1)).then(|| a.to.add(a.f(0), -a.f(1))), high, low);
        let above = self.zip(SUBTRACT, x, low);
        let ratio = self.zip(DIVIDE, &above, &span);
        let t = self.zip(|a| a.float(a.f(0).clamp(0.0, 1.0)), &ratio, &[ZERO]);
        let square = self.zip(MULTIPLY, &t, &t);
        let factor = self.zip(|a| Some(a.to.add(3.0, -2.0 * a.f(0))), &t, &[ZERO]);
        self.zip(MULTIPLY, &square, &factor)
    }

    fn refract(&mut self, incident: &[Reg], normal: &[Reg], ratio: Reg) -> Regs {
        let (unit, dot) = (self.constant(1.0), self.dot(normal, incident));
        let (dot_squared, ratio_squared) = (self.one(MULTIPLY, dot, dot), self.one(MULTIPLY, ratio, ratio));
        let sine_squared = self.one(SUBTRACT, unit, dot_squared);
        let scaled = self.one(MULTIPLY, ratio_squared, sine_squared);
        let k = self.one(SUBTRACT, unit, scaled);
        let (bent, root) = (self.one(MULTIPLY, ratio, dot), self.one(SQUARE_ROOT, k, ZERO));
        let factor = self.one(ADD, bent, root);
        let (left, right) = (self.zip(MULTIPLY, incident, &[ratio]), self.zip(MULTIPLY, normal, &[factor]));
        let refracted = self.zip(SUBTRACT, &left, &right);
        self.if_negative(k, &[ZERO], &refracted)
    }

    /// By the cofactors of the first column.
    fn determinant(&mut self, matrix: &[Reg]) -> Reg {
        if let [only] = matrix {
            return *only;
        }
        let cofactors: Regs = (0..matrix.len().isqrt()).map(|row| self.cofactor(matrix, 0, row)).collect();
        self.dot(matrix, &cofactors)
    }

    fn cofactor(&mut self, matrix: &[Reg], column: usize, row: usize) -> Reg {
        let size = matrix.len().isqrt();
        let kept = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
        let minor = self.determinant(&kept.map(|at| matrix[at]).collect::<Regs>());
        if (column + row) % 2 == 1 { self.one(NEGATE, minor, ZERO) } else { minor }
    }
}
