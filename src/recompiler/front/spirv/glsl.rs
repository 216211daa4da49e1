//! Extended instructions: GLSL.std.450, and AMD's trinary minimum and maximum.

use super::arithmetic::{ReverseTable, convert_float};
use super::error::{Result, ensure, malformed, unsupported};
use super::matrix::{self, scale};
use super::module::InstructionSet;
use super::reader::Instruction;
use super::translator::Translator;
use super::{float_bits, types::Ty};
use crate::ir::{Builder, Mapping, Op, Scalar, Type, Value, Values};
use spirv::{GlslStd450Op as Glsl, SpvAmdShaderTrinaryMinmaxOp as Trinary};
use std::f64::consts::PI;
use std::sync::LazyLock;

/// Where the arguments start among the operands of `OpExtInst`.
const ARGUMENTS: usize = 4;

static GLSL: LazyLock<ReverseTable> =
    LazyLock::new(|| ReverseTable::new(|mapping| if let Mapping::Glsl(op) = mapping { Some(op as u32) } else { None }));

static TRINARY: LazyLock<ReverseTable> = LazyLock::new(|| {
    ReverseTable::new(|mapping| if let Mapping::Trinary(op) = mapping { Some(op as u32) } else { None })
});

impl Translator<'_> {
    pub fn extended(&mut self, inst: &Instruction) -> Result<()> {
        match self.declarations.instruction_sets.get(inst.word(2)?) {
            Some(InstructionSet::NonSemantic) => Ok(()),
            Some(InstructionSet::Glsl) => self.glsl(inst),
            Some(InstructionSet::TrinaryMinMax) => self.trinary(inst),
            Some(&InstructionSet::Unknown(import)) => {
                let (name, _) = Instruction::at(self.words, import as usize)?.string(1)?;
                Err(unsupported!("extended instruction set {}", name.as_str()))
            }
            None => Err(malformed!("%{} is not an extended instruction set", inst.word(2)?)),
        }
    }

    fn glsl(&mut self, inst: &Instruction) -> Result<()> {
        let function = inst.enumerant(3, "GLSL.std.450 instruction", Glsl::from_u32)?;
        let (first, ids) = (inst.word(ARGUMENTS)?, inst.rest(ARGUMENTS));
        let value = match function {
            Glsl::Round => self.apply(Op::RoundEven, self.result_type(inst)?, ids)?,
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => return self.split_float(inst, function),
            Glsl::MatrixInverse => {
                let columns = self.square_matrix(first)?;
                let inverse = matrix::inverse(&mut self.builder(), &columns);
                return self.finish_checked(inst, &inverse);
            }
            Glsl::Determinant => {
                let columns = self.square_matrix(first)?;
                matrix::determinant(&mut self.builder(), &columns)
            }
            Glsl::InterpolateAtCentroid => self.interpolate(Op::InterpolateAtCentroid, first, None)?,
            Glsl::InterpolateAtSample => {
                let sample = self.index(inst.word(ARGUMENTS + 1)?)?;
                self.interpolate(Op::InterpolateAtSample, first, Some(sample))?
            }
            Glsl::InterpolateAtOffset => {
                let offset = self.floats(inst.word(ARGUMENTS + 1)?, 2)?;
                self.interpolate(Op::InterpolateAtOffset, first, Some(offset))?
            }
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => self.bitcast(first, self.result_type(inst)?)?,
            _ => match GLSL.get(function as u32) {
                Some(op) => self.apply(op, self.result_type(inst)?, ids)?,
                None => {
                    let args = self.values(ids)?;
                    let value = compose(&mut self.builder(), function, &args);
                    value.ok_or_else(|| malformed!("{function:?} does not take these operands"))?
                }
            },
        };
        self.finish(inst, &[value])
    }

    /// `modf` and `frexp`, whose second result goes to a pointer or into a struct.
    fn split_float(&mut self, inst: &Instruction, function: Glsl) -> Result<()> {
        let x = self.value(inst.word(ARGUMENTS)?)?;
        ensure!(self.ty(x).scalar().is_float(), "{function:?} does not take {}", self.ty(x));
        let has_pointer = matches!(function, Glsl::Modf | Glsl::Frexp);
        let pointer = if has_pointer { Some(self.pointer(inst.word(ARGUMENTS + 1)?)?) } else { None };
        let second_type: Ty = match pointer {
            Some(pointer) => pointer.ty,
            None => self.types.child(self.types.get(inst.word(0)?)?, 1)?.0,
        };
        let [first, second] = if matches!(function, Glsl::Modf | Glsl::ModfStruct) {
            modf(&mut self.builder(), x)
        } else {
            let scalar = self.types[second_type].leaf.map(Type::scalar).filter(|scalar| scalar.is_int());
            let scalar = scalar.ok_or_else(|| malformed!("the exponent is not an integer"))?;
            let [significand, exponent] = float_bits::frexp(&mut self.builder(), x);
            [significand, self.resize(exponent, scalar, true)]
        };
        let Some(pointer) = pointer else { return self.finish_checked(inst, &[first, second]) };
        self.store(pointer, &[second])?;
        self.finish(inst, &[first])
    }

    fn trinary(&mut self, inst: &Instruction) -> Result<()> {
        let function = inst.enumerant(3, "trinary instruction", Trinary::from_u32)?;
        let (ty, ids) = (self.result_type(inst)?, inst.rest(ARGUMENTS));
        if let (Some(op), 32) = (TRINARY.get(function as u32), ty.scalar().bits()) {
            let value = self.apply(op, ty, ids)?;
            return self.finish(inst, &[value]);
        }
        let (min, max) = match function {
            Trinary::FMin3AMD | Trinary::FMax3AMD | Trinary::FMid3AMD => (Op::FMin, Op::FMax),
            Trinary::UMin3AMD | Trinary::UMax3AMD | Trinary::UMid3AMD => (Op::UMin, Op::UMax),
            Trinary::SMin3AMD | Trinary::SMax3AMD | Trinary::SMid3AMD => (Op::SMin, Op::SMax),
        };
        let &[x, y, z] = ids else { return Err(malformed!("{function:?} takes 3 operands")) };
        let (low, high) = (self.apply(min, ty, &[x, y])?, self.apply(max, ty, &[x, y])?);
        let z = self.value_of_type(z, self.ty(low))?;
        let mut b = self.builder();
        let value = match function {
            Trinary::FMin3AMD | Trinary::UMin3AMD | Trinary::SMin3AMD => b.op(min, &[low, z]),
            Trinary::FMax3AMD | Trinary::UMax3AMD | Trinary::SMax3AMD => b.op(max, &[high, z]),
            _ => {
                let capped = b.op(min, &[high, z]);
                b.op(max, &[low, capped])
            }
        };
        self.finish(inst, &[value])
    }
}

/// Builds a function that has no row. `None` if the arguments do not fit it.
fn compose(b: &mut Builder, function: Glsl, args: &[Value]) -> Option<Value> {
    let ty = b.ty(args[0]);
    let is_float = ty.scalar().is_float();
    Some(match (function, args) {
        (Glsl::SSign, &[x]) if ty.scalar().is_int() => {
            let at_most_one = b.op_const(Op::SMin, x, 1);
            b.op_const(Op::SMax, at_most_one, u64::MAX)
        }
        (Glsl::Ldexp, &[x, exponent]) if is_float => {
            let fits = b.ty(exponent).scalar().is_int() && b.ty(exponent).lanes() == ty.lanes();
            fits.then(|| float_bits::ldexp(b, x, exponent))?
        }
        (Glsl::Refract, &[incident, normal, eta]) if is_float && b.ty(normal) == ty => {
            let fits = b.ty(eta).scalar().is_float() && !b.ty(eta).is_vector();
            fits.then(|| refract(b, incident, normal, eta))?
        }
        (Glsl::PackSnorm4x8, &[x]) => Normalized { lanes: 4, signed: true }.pack(b, x)?,
        (Glsl::PackUnorm4x8, &[x]) => Normalized { lanes: 4, signed: false }.pack(b, x)?,
        (Glsl::PackSnorm2x16, &[x]) => Normalized { lanes: 2, signed: true }.pack(b, x)?,
        (Glsl::PackUnorm2x16, &[x]) => Normalized { lanes: 2, signed: false }.pack(b, x)?,
        (Glsl::UnpackSnorm4x8, &[x]) => Normalized { lanes: 4, signed: true }.unpack(b, x)?,
        (Glsl::UnpackUnorm4x8, &[x]) => Normalized { lanes: 4, signed: false }.unpack(b, x)?,
        (Glsl::UnpackSnorm2x16, &[x]) => Normalized { lanes: 2, signed: true }.unpack(b, x)?,
        (Glsl::UnpackUnorm2x16, &[x]) => Normalized { lanes: 2, signed: false }.unpack(b, x)?,
        _ if is_float && args.iter().all(|&arg| b.ty(arg) == ty) => compose_of_floats(b, function, args)?,
        _ => return None,
    })
}

/// The functions whose arguments all have one float type.
fn compose_of_floats(b: &mut Builder, function: Glsl, args: &[Value]) -> Option<Value> {
    let ty = b.ty(args[0]);
    Some(match (function, args) {
        (Glsl::FSign, &[x]) => sign(b, x),
        (Glsl::Radians, &[x]) => with_float(b, Op::FMul, x, PI / 180.0),
        (Glsl::Degrees, &[x]) => with_float(b, Op::FMul, x, 180.0 / PI),
        (Glsl::FMix, &[x, y, weight]) => {
            let rest = subtract_from(b, 1.0, weight);
            let terms = [b.op(Op::FMul, &[x, rest]), b.op(Op::FMul, &[y, weight])];
            b.op(Op::FAdd, &terms)
        }
        (Glsl::Step, &[edge, x]) => {
            let (is_below, zero, one) = (b.op(Op::FOrdLt, &[x, edge]), b.float(ty, 0.0), b.float(ty, 1.0));
            b.select(is_below, zero, one)
        }
        (Glsl::SmoothStep, &[low, high, x]) => smooth_step(b, low, high, x),
        (Glsl::NClamp, &[x, low, high]) => {
            let raised = b.op(Op::NMax, &[x, low]);
            b.op(Op::NMin, &[raised, high])
        }
        (Glsl::Length, &[x]) => length(b, x),
        (Glsl::Distance, &[from, to]) => {
            let difference = b.op(Op::FSub, &[from, to]);
            length(b, difference)
        }
        (Glsl::Normalize, &[x]) => normalize(b, x),
        (Glsl::Cross, &[x, y]) if ty.lanes() == 3 => cross(b, x, y),
        (Glsl::FaceForward, &[normal, incident, reference]) => {
            let cosine = dot(b, reference, incident);
            let faces = with_float(b, Op::FOrdLt, cosine, 0.0);
            let (faces, flipped) = (b.splat(faces, ty.lanes()), b.op(Op::FNeg, &[normal]));
            b.select(faces, normal, flipped)
        }
        (Glsl::Reflect, &[incident, normal]) => {
            let cosine = dot(b, normal, incident);
            let twice = b.op(Op::FAdd, &[cosine, cosine]);
            let change = scale(b, normal, twice);
            b.op(Op::FSub, &[incident, change])
        }
        _ => return None,
    })
}

fn with_float(b: &mut Builder, op: Op, x: Value, constant: f64) -> Value {
    let constant = b.float(b.ty(x), constant);
    b.op(op, &[x, constant])
}

fn subtract_from(b: &mut Builder, constant: f64, x: Value) -> Value {
    let constant = b.float(b.ty(x), constant);
    b.op(Op::FSub, &[constant, x])
}

/// Never undefined: a NaN gives `low`.
fn clamp(b: &mut Builder, x: Value, low: f64, high: f64) -> Value {
    let raised = with_float(b, Op::NMax, x, low);
    with_float(b, Op::NMin, raised, high)
}

fn dot(b: &mut Builder, x: Value, y: Value) -> Value {
    b.op(if b.ty(x).is_vector() { Op::FDot } else { Op::FMul }, &[x, y])
}

fn sign(b: &mut Builder, x: Value) -> Value {
    let zero = b.float(b.ty(x), 0.0);
    [(Op::FOrdGt, 1.0), (Op::FOrdLt, -1.0)].into_iter().fold(zero, |result, (compare, unit)| {
        let (applies, unit) = (b.op(compare, &[x, zero]), b.float(b.ty(x), unit));
        b.select(applies, unit, result)
    })
}

/// The fraction and the whole part, both with the sign of `x`.
fn modf(b: &mut Builder, x: Value) -> [Value; 2] {
    let whole = b.op(Op::Trunc, &[x]);
    let difference = b.op(Op::FSub, &[x, whole]);
    // For a whole number the difference would lose the sign, and for infinity it would be NaN.
    let is_whole = b.op(Op::FOrdEq, &[x, whole]);
    let finite = clamp(b, x, -1.0, 1.0);
    let signed_zero = with_float(b, Op::FMul, finite, 0.0);
    [b.select(is_whole, signed_zero, difference), whole]
}

fn smooth_step(b: &mut Builder, low: Value, high: Value, x: Value) -> Value {
    let spans = [b.op(Op::FSub, &[x, low]), b.op(Op::FSub, &[high, low])];
    let ratio = b.op(Op::FDiv, &spans);
    let t = clamp(b, ratio, 0.0, 1.0);
    let twice = b.op(Op::FAdd, &[t, t]);
    let factors = [b.op(Op::FMul, &[t, t]), subtract_from(b, 3.0, twice)];
    b.op(Op::FMul, &factors)
}

/// Squares of `f16`s overflow from 256 up, so they are summed as `f32`s.
fn widen_half(b: &mut Builder, x: Value) -> Value {
    if b.ty(x).scalar() == Scalar::F16 { convert_float(b, Scalar::F32, x) } else { x }
}

fn length(b: &mut Builder, x: Value) -> Value {
    if !b.ty(x).is_vector() {
        return b.op(Op::FAbs, &[x]);
    }
    let wide = widen_half(b, x);
    let square = dot(b, wide, wide);
    let root = b.op(Op::Sqrt, &[square]);
    convert_float(b, b.ty(x).scalar(), root)
}

fn normalize(b: &mut Builder, x: Value) -> Value {
    if !b.ty(x).is_vector() {
        return sign(b, x);
    }
    let wide = widen_half(b, x);
    let square = dot(b, wide, wide);
    let factor = b.op(Op::InverseSqrt, &[square]);
    let unit = scale(b, wide, factor);
    convert_float(b, b.ty(x).scalar(), unit)
}

fn cross(b: &mut Builder, x: Value, y: Value) -> Value {
    let (x, y) = (b.lanes(x), b.lanes(y));
    let lanes = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| {
        let terms = [b.op(Op::FMul, &[x[i], y[j]]), b.op(Op::FMul, &[y[i], x[j]])];
        b.op(Op::FSub, &terms)
    });
    b.construct(&lanes)
}

fn refract(b: &mut Builder, incident: Value, normal: Value, eta: Value) -> Value {
    let ty = b.ty(incident);
    let eta = convert_float(b, ty.scalar(), eta);
    let cosine = dot(b, normal, incident);
    let cosine_squared = b.op(Op::FMul, &[cosine, cosine]);
    let factors = [b.op(Op::FMul, &[eta, eta]), subtract_from(b, 1.0, cosine_squared)];
    let sine_squared = b.op(Op::FMul, &factors);
    let k = subtract_from(b, 1.0, sine_squared);
    // The root is taken even where it is not used, so its operand must be in range.
    let radicand = with_float(b, Op::NMax, k, 0.0);
    let terms = [b.op(Op::FMul, &[eta, cosine]), b.op(Op::Sqrt, &[radicand])];
    let along_normal = b.op(Op::FAdd, &terms);
    let terms = [scale(b, incident, eta), scale(b, normal, along_normal)];
    let refracted = b.op(Op::FSub, &terms);
    let is_reflected = with_float(b, Op::FOrdLt, k, 0.0);
    let (is_reflected, zero) = (b.splat(is_reflected, ty.lanes()), b.float(ty, 0.0));
    b.select(is_reflected, zero, refracted)
}

/// Fixed-point numbers from 0 or -1 up to 1, which share one word.
#[derive(Clone, Copy)]
struct Normalized {
    lanes: u32,
    signed: bool,
}

impl Normalized {
    fn width(self) -> u32 {
        32 / self.lanes
    }

    fn one(self) -> f64 {
        f64::from((1u32 << (self.width() - u32::from(self.signed))) - 1)
    }

    fn pack(self, b: &mut Builder, x: Value) -> Option<Value> {
        if b.ty(x) != Type::new(Scalar::F32, self.lanes) {
            return None;
        }
        let clamped = clamp(b, x, if self.signed { -1.0 } else { 0.0 }, 1.0);
        let scaled = with_float(b, Op::FMul, clamped, self.one());
        let rounded = b.op(Op::RoundEven, &[scaled]);
        let fields = b.convert(Op::FToS, Scalar::I32, rounded);
        let fields = b.lanes(fields);
        Some((1..self.lanes).fold(fields[0], |word, lane| {
            let (offset, count) = (b.word(lane * self.width()), b.word(self.width()));
            b.op(Op::BitInsert, &[word, fields[lane as usize], offset, count])
        }))
    }

    fn unpack(self, b: &mut Builder, word: Value) -> Option<Value> {
        if b.ty(word) != Type::I32 {
            return None;
        }
        let extract = if self.signed { Op::SBitExtract } else { Op::UBitExtract };
        let fields: Values = (0..self.lanes)
            .map(|lane| {
                let (offset, count) = (b.word(lane * self.width()), b.word(self.width()));
                b.op(extract, &[word, offset, count])
            })
            .collect();
        let fields = b.construct(&fields);
        let numbers = b.convert(Op::SToF, Scalar::F32, fields);
        let ratios = with_float(b, Op::FDiv, numbers, self.one());
        Some(if self.signed { with_float(b, Op::NMax, ratios, -1.0) } else { ratios })
    }
}
