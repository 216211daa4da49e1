//! The functions that GLSL defines by formulas.

use super::float_bits;
use crate::ir::{Builder, Op, Scalar, Value, Values};
use std::f64::consts::PI;

/// `None` for any other operation.
pub(super) fn expand(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    let ty = b.ty(*args.first()?);
    Some(match (op, args) {
        (Op::ISign, &[x]) => {
            let at_most_one = b.op_const(Op::SMin, x, 1);
            b.op_const(Op::SMax, at_most_one, u64::MAX)
        }
        (Op::FScale, &[vector, factor]) => scale(b, vector, factor),
        (Op::FSign, &[x]) => sign(b, x),
        (Op::Radians, &[x]) => with_float(b, Op::FMul, x, PI / 180.0),
        (Op::Degrees, &[x]) => with_float(b, Op::FMul, x, 180.0 / PI),
        (Op::FMix, &[x, y, weight]) => {
            let rest = subtract_from(b, 1.0, weight);
            let terms = [b.op(Op::FMul, &[x, rest]), b.op(Op::FMul, &[y, weight])];
            b.op(Op::FAdd, &terms)
        }
        (Op::Step, &[edge, x]) => {
            let (is_below, zero, one) = (b.op(Op::FOrdLt, &[x, edge]), b.float(ty, 0.0), b.float(ty, 1.0));
            b.select(is_below, zero, one)
        }
        (Op::SmoothStep, &[low, high, x]) => smooth_step(b, low, high, x),
        (Op::NClamp, &[x, low, high]) => {
            let raised = b.op(Op::NMax, &[x, low]);
            b.op(Op::NMin, &[raised, high])
        }
        (Op::Ldexp, &[x, exponent]) => float_bits::ldexp(b, x, exponent),
        (Op::Quantize, &[x]) => float_bits::quantize_to_f16(b, x),
        (Op::ToHalfNearest, &[x]) => float_bits::round_to_half(b, x, Op::RoundEven),
        (Op::ToHalfTowardZero, &[x]) => float_bits::round_to_half(b, x, Op::Trunc),
        (Op::Width, &[x]) => width(b, x, [Op::DerivX, Op::DerivY]),
        (Op::WidthFine, &[x]) => width(b, x, [Op::DerivXFine, Op::DerivYFine]),
        (Op::WidthCoarse, &[x]) => width(b, x, [Op::DerivXCoarse, Op::DerivYCoarse]),
        (Op::PackSnorm4, &[x]) => Normalized { lanes: 4, signed: true }.pack(b, x),
        (Op::PackUnorm4, &[x]) => Normalized { lanes: 4, signed: false }.pack(b, x),
        (Op::PackSnorm2, &[x]) => Normalized { lanes: 2, signed: true }.pack(b, x),
        (Op::PackUnorm2, &[x]) => Normalized { lanes: 2, signed: false }.pack(b, x),
        (Op::UnpackSnorm4, &[x]) => Normalized { lanes: 4, signed: true }.unpack(b, x),
        (Op::UnpackUnorm4, &[x]) => Normalized { lanes: 4, signed: false }.unpack(b, x),
        (Op::UnpackSnorm2, &[x]) => Normalized { lanes: 2, signed: true }.unpack(b, x),
        (Op::UnpackUnorm2, &[x]) => Normalized { lanes: 2, signed: false }.unpack(b, x),
        _ => return geometry(b, op, args),
    })
}

fn geometry(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    Some(match (op, args) {
        (Op::Length, &[x]) => length(b, x),
        (Op::Distance, &[from, to]) => {
            let difference = b.op(Op::FSub, &[from, to]);
            length(b, difference)
        }
        (Op::Normalize, &[x]) => {
            let length = length(b, x);
            let lengths = b.splat(length, b.ty(x).lanes());
            b.op(Op::FDiv, &[x, lengths])
        }
        (Op::Cross, &[x, y]) => cross(b, x, y),
        (Op::FaceForward, &[normal, incident, reference]) => {
            let cosine = dot(b, reference, incident);
            let faces = with_float(b, Op::FOrdLt, cosine, 0.0);
            let (faces, flipped) = (b.splat(faces, b.ty(normal).lanes()), b.op(Op::FNeg, &[normal]));
            b.select(faces, normal, flipped)
        }
        (Op::Reflect, &[incident, normal]) => {
            let cosine = dot(b, normal, incident);
            let twice = b.op(Op::FAdd, &[cosine, cosine]);
            let change = scale(b, normal, twice);
            b.op(Op::FSub, &[incident, change])
        }
        (Op::Refract, &[incident, normal, eta]) => refract(b, incident, normal, eta),
        _ => return None,
    })
}

pub(super) fn scale(b: &mut Builder, vector: Value, factor: Value) -> Value {
    let factor = b.splat(factor, b.ty(vector).lanes());
    b.op(Op::FMul, &[vector, factor])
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

fn smooth_step(b: &mut Builder, low: Value, high: Value, x: Value) -> Value {
    let spans = [b.op(Op::FSub, &[x, low]), b.op(Op::FSub, &[high, low])];
    let ratio = b.op(Op::FDiv, &spans);
    let t = clamp(b, ratio, 0.0, 1.0);
    let twice = b.op(Op::FAdd, &[t, t]);
    let factors = [b.op(Op::FMul, &[t, t]), subtract_from(b, 3.0, twice)];
    b.op(Op::FMul, &factors)
}

fn width(b: &mut Builder, x: Value, derivatives: [Op; 2]) -> Value {
    let magnitudes = derivatives.map(|derivative| {
        let slope = b.op(derivative, &[x]);
        b.op(Op::FAbs, &[slope])
    });
    b.op(Op::FAdd, &magnitudes)
}

fn length(b: &mut Builder, x: Value) -> Value {
    let square = dot(b, x, x);
    b.op(Op::Sqrt, &[square])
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
    let cosine = dot(b, normal, incident);
    let cosine_squared = b.op(Op::FMul, &[cosine, cosine]);
    let factors = [b.op(Op::FMul, &[eta, eta]), subtract_from(b, 1.0, cosine_squared)];
    let sine_squared = b.op(Op::FMul, &factors);
    let k = subtract_from(b, 1.0, sine_squared);
    // The root is taken even where it is not used, so its operand must not be negative.
    let radicand = b.op(Op::FAbs, &[k]);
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

    fn pack(self, b: &mut Builder, x: Value) -> Value {
        let clamped = clamp(b, x, if self.signed { -1.0 } else { 0.0 }, 1.0);
        let scaled = with_float(b, Op::FMul, clamped, self.one());
        let rounded = b.op(Op::RoundEven, &[scaled]);
        let fields = b.convert(Op::FToS, Scalar::I32, rounded);
        let fields = b.lanes(fields);
        (1..self.lanes).fold(fields[0], |word, lane| {
            let (offset, count) = (b.word(lane * self.width()), b.word(self.width()));
            b.op(Op::BitInsert, &[word, fields[lane as usize], offset, count])
        })
    }

    fn unpack(self, b: &mut Builder, word: Value) -> Value {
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
        if self.signed { with_float(b, Op::NMax, ratios, -1.0) } else { ratios }
    }
}
