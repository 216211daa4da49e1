//! The least, greatest and middle of three, for hosts without AMD's instructions.

use super::rewrite::rewrite_program;
use crate::ir::{Builder, Mapping, Op, Program, Value, Values};
use crate::target::{Feature, Profile};

pub const TRINARY: [Op; 9] =
    [Op::UMin3, Op::UMax3, Op::UMid3, Op::SMin3, Op::SMax3, Op::SMid3, Op::FMin3, Op::FMax3, Op::FMid3];

pub fn lower_trinary(program: &mut Program, profile: &Profile) -> bool {
    !profile.has(Feature::TrinaryMinMax)
        && rewrite_program(program, |b, _, value| {
            let op = b.func.op(value);
            let args = matches!(op.row().spirv, Mapping::Trinary(_)).then(|| Values::from_slice(b.func.args(value)));
            args.and_then(|args| expand_trinary(b, op, &args)).into()
        })
}

/// `None` for any other operation.
pub fn expand_trinary(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    let (min, max) = match op {
        Op::UMin3 | Op::UMax3 | Op::UMid3 => (Op::UMin, Op::UMax),
        Op::SMin3 | Op::SMax3 | Op::SMid3 => (Op::SMin, Op::SMax),
        Op::FMin3 | Op::FMax3 | Op::FMid3 => (Op::NMin, Op::NMax),
        _ => return None,
    };
    let mut chain = |first, second| {
        let of_two = b.op(first, &args[..2]);
        b.op(second, &[of_two, args[2]])
    };
    Some(match op {
        Op::UMin3 | Op::SMin3 | Op::FMin3 => chain(min, min),
        Op::UMax3 | Op::SMax3 | Op::FMax3 => chain(max, max),
        _ => {
            let upper = chain(max, min);
            let lower = b.op(min, &args[..2]);
            b.op(max, &[lower, upper])
        }
    })
}
