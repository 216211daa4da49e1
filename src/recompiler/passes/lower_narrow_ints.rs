//! `i8` and `i16` for hosts without them: each is kept zero-extended in an `i32`.
//!
//! Runs after the guards, and after the passes that leave no narrow bit operation or buffer access.

use super::retype::{OldTypes, attribute_scalar, retype, uses_scalar};
use super::rewrite::Action;
use crate::Error;
use crate::ir::{Builder, Op, Program, Scalar, Type, Value, Values};
use crate::target::{Feature, Profile};
use smallvec::SmallVec;
use spirv::Capability;

pub fn lower_narrow_ints(program: &mut Program, profile: &Profile) -> Result<bool, Error> {
    let host = Host { has_i8: profile.has(Feature::Int8), has_i16: profile.has(Feature::Int16) };
    if (host.has_i8 && host.has_i16) || !uses_scalar(program, |scalar| host.lacks(scalar)) {
        return Ok(false);
    }
    let types = [(Scalar::I8, Capability::Int8, Feature::Int8), (Scalar::I16, Capability::Int16, Feature::Int16)];
    for (lacking, capability, feature) in types.into_iter().filter(|&(scalar, ..)| host.lacks(scalar)) {
        let is_lacking = |scalar| scalar == lacking;
        if attribute_scalar(program, is_lacking).is_some() {
            return Err(Error::MissingCapability { capability, feature });
        }
    }
    retype(program, |scalar| host.container(scalar), |b, value, old| host.lower(b, value, old));
    Ok(true)
}

#[derive(Clone, Copy)]
struct Host {
    has_i8: bool,
    has_i16: bool,
}

impl Host {
    fn lacks(self, scalar: Scalar) -> bool {
        (scalar == Scalar::I8 && !self.has_i8) || (scalar == Scalar::I16 && !self.has_i16)
    }

    fn container(self, scalar: Scalar) -> Scalar {
        if self.lacks(scalar) { Scalar::I32 } else { scalar }
    }

    fn lower(self, b: &mut Builder, value: Value, old: OldTypes) -> Action {
        let (op, ty, source) = (b.func.op(value), b.ty(value), old.source.scalar());
        let mut args = Values::from_slice(b.func.args(value));
        let signed_operands = match op {
            Op::SShr | Op::IAbs | Op::SToF | Op::SignExtend => 1,
            Op::SDiv | Op::SRem | Op::SMod | Op::SMin | Op::SMax | Op::SMulHigh => 2,
            Op::SLt | Op::SLe | Op::SGt | Op::SGe => 2,
            Op::SClamp => 3,
            Op::IAdd | Op::ISub | Op::IMul | Op::INeg | Op::Not | Op::Shl | Op::FToS => 0,
            Op::UAddCarry | Op::UMulHigh | Op::ZeroExtend | Op::Narrow => 0,
            Op::Bitcast => return Action::Replace(self.bitcast(b, args[0], old)),
            // The rest give zero-extended results from zero-extended operands.
            _ => return Action::Keep,
        };
        if self.lacks(source) {
            let field = [b.word(0), b.word(source.bits())];
            args[..signed_operands]
                .iter_mut()
                .for_each(|arg| *arg = b.op(Op::SBitExtract, &[*arg, field[0], field[1]]));
        }
        let result = match op {
            Op::ZeroExtend | Op::SignExtend | Op::Narrow => b.resize(args[0], ty.scalar(), op == Op::SignExtend),
            Op::UAddCarry | Op::UMulHigh | Op::SMulHigh => {
                let whole = b.op(if op == Op::UAddCarry { Op::IAdd } else { Op::IMul }, &args);
                b.op_const(Op::UShr, whole, source.bits().into())
            }
            _ => b.push(op, ty, 0, &args),
        };
        let narrow = old.result.scalar();
        Action::Replace(if self.lacks(narrow) { b.op_const(Op::And, result, narrow.mask()) } else { result })
    }

    /// Packs the lanes into 32-bit words, and takes the result's lanes from those.
    fn bitcast(self, b: &mut Builder, source: Value, old: OldTypes) -> Value {
        let (from, to) = (old.source.scalar(), old.result.scalar());
        let mut words = SmallVec::<[Value; 2]>::new();
        for (position, lane) in (0..).map(|lane| lane * from.bits() % 32).zip(b.lanes(source)) {
            let bits = to_words(b, lane);
            match words.last_mut().filter(|_| position != 0) {
                Some(word) => {
                    let raised = b.op_const(Op::Shl, bits, position.into());
                    *word = b.op(Op::Or, &[*word, raised]);
                }
                None => words.extend(b.lanes(bits)),
            }
        }
        let one_lane = |lane: u32| {
            let (word, position) = (words[(lane * to.bits() / 32) as usize], lane * to.bits() % 32);
            let bits = match to.bits() {
                64 => b.construct(&words),
                32 => word,
                _ => {
                    let lowered = b.op_const(Op::UShr, word, position.into());
                    b.op_const(Op::And, lowered, to.mask())
                }
            };
            from_words(b, self.container(to), bits)
        };
        let lanes: Values = (0..old.result.lanes()).map(one_lane).collect();
        b.construct(&lanes)
    }
}

const HALF_PAIR: Type = Type::new(Scalar::F16, 2);

/// The bits of a scalar as an `i32`, or as two. An `f16` does not go through `i16`, which the host may lack.
fn to_words(b: &mut Builder, scalar: Value) -> Value {
    match b.ty(scalar).scalar() {
        Scalar::I8 | Scalar::I16 => b.resize(scalar, Scalar::I32, false),
        Scalar::F16 => {
            let zero = b.constant(Type::F16, 0);
            let pair = b.construct(&[scalar, zero]);
            b.bitcast(Type::I32, pair)
        }
        wide => b.bitcast(Type::new(Scalar::I32, wide.bits() / 32), scalar),
    }
}

fn from_words(b: &mut Builder, scalar: Scalar, bits: Value) -> Value {
    match scalar {
        Scalar::I8 | Scalar::I16 => b.resize(bits, scalar, false),
        Scalar::F16 => {
            let pair = b.bitcast(HALF_PAIR, bits);
            b.extract(pair, 0)
        }
        _ => b.bitcast(Type::of(scalar), bits),
    }
}
