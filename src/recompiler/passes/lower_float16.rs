//! `f16` for hosts without it: the bits are kept in an `i16`, and each operation is done in `f32` and rounded back.
//!
//! An `f32` has more than twice the precision, so rounding twice gives the same sums, products, quotients and roots.

use super::retype::{OldTypes, attribute_scalar, retype, uses_scalar};
use super::rewrite::Action;
use crate::Error;
use crate::ir::{Builder, Op, Program, RoundingMode, Scalar, Type, Value, Values};
use crate::target::{Feature, Profile};

pub fn lower_float16(program: &mut Program, profile: &Profile) -> Result<bool, Error> {
    let is_half = |scalar| scalar == Scalar::F16;
    if profile.has(Feature::Float16) || !uses_scalar(program, is_half) {
        return Ok(false);
    }
    let controls = program.modes.float_controls;
    let needs_other_rounding =
        !controls.f16.is_ieee_default() || controls.f32.rounding == Some(RoundingMode::TowardZero);
    if needs_other_rounding || attribute_scalar(program, is_half).is_some() {
        return Err(Error::MissingCapability { capability: spirv::Capability::Float16, feature: Feature::Float16 });
    }
    let map = |scalar| if is_half(scalar) { Scalar::I16 } else { scalar };
    retype(program, map, |b, value, old| Action::Replace(lower(b, value, old)));
    Ok(true)
}

fn lower(b: &mut Builder, value: Value, old: OldTypes) -> Value {
    let (op, ty) = (b.func.op(value), b.ty(value));
    let mut args = Values::from_slice(b.func.args(value));
    if op == Op::Bitcast {
        return b.bitcast(ty, args[0]);
    }
    if old.source.scalar() == Scalar::F16 {
        args.iter_mut().for_each(|arg| *arg = unpack(b, *arg));
    }
    let gives_half = old.result.scalar() == Scalar::F16;
    let result = match (op, old.source.scalar(), ty.scalar()) {
        (Op::FDot, ..) => return dot(b, args[0], args[1]),
        (Op::FConvert, Scalar::F32, _) | (Op::FConvert, _, Scalar::F32) => args[0],
        (Op::FConvert, Scalar::F64, _) => round_to_odd(b, args[0]),
        _ => b.push(op, if gives_half { ty.with_scalar(Scalar::F32) } else { ty }, 0, &args),
    };
    if gives_half { pack(b, result) } else { result }
}

fn map_lanes(b: &mut Builder, value: Value, map: impl Fn(&mut Builder, Value) -> Value) -> Value {
    let lanes: Values = b.lanes(value).into_iter().map(|lane| map(b, lane)).collect();
    b.construct(&lanes)
}

fn unpack(b: &mut Builder, bits: Value) -> Value {
    map_lanes(b, bits, |b, lane| {
        let word = b.resize(lane, Scalar::I32, false);
        let pair = b.op(Op::UnpackHalf, &[word]);
        b.extract(pair, 0)
    })
}

fn pack(b: &mut Builder, floats: Value) -> Value {
    map_lanes(b, floats, |b, lane| {
        let zero = b.float(Type::F32, 0.0);
        let pair = b.construct(&[lane, zero]);
        let word = b.op(Op::PackHalf, &[pair]);
        b.resize(word, Scalar::I16, false)
    })
}

/// Each product and each sum is rounded to `f16`.
fn dot(b: &mut Builder, x: Value, y: Value) -> Value {
    let products = b.op(Op::FMul, &[x, y]);
    let products = pack(b, products);
    let lanes = b.lanes(products);
    lanes[1..].iter().fold(lanes[0], |sum, &product| {
        let terms = [unpack(b, sum), unpack(b, product)];
        let sum = b.op(Op::FAdd, &terms);
        pack(b, sum)
    })
}

/// The `f32` next to an `f64` whose last bit says that it is inexact, so that rounding it again cannot go wrong.
fn round_to_odd(b: &mut Builder, x: Value) -> Value {
    let nearest = b.convert(Op::FConvert, Scalar::F32, x);
    let widened = b.convert(Op::FConvert, Scalar::F64, nearest);
    let magnitudes = [b.op(Op::FAbs, &[widened]), b.op(Op::FAbs, &[x])];
    let (went_up, is_inexact) = (b.op(Op::FOrdGt, &magnitudes), b.op(Op::FOrdNe, &magnitudes));
    let bits = b.bitcast(b.ty(x).with_scalar(Scalar::I32), nearest);
    let below = b.op_const(Op::ISub, bits, 1);
    let truncated = b.select(went_up, below, bits);
    let odd = b.op_const(Op::Or, truncated, 1);
    let bits = b.select(is_inexact, odd, bits);
    b.bitcast(b.ty(nearest), bits)
}
