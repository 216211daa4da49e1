//! Writes operations that a driver gets wrong as others with the same results.
//!
//! It runs after the optimiser, which would undo some of it, and adds only straight code.

use super::rewrite::{Action, rewrite_program};
use crate::ir::{Builder, BuiltIn, Flags, Function, Op, Program, Scalar, Type, Value, Values};
use crate::target::{Workaround, Workarounds};

pub fn lower_workarounds(program: &mut Program, workarounds: Workarounds) -> bool {
    let front_facing = program.variables.find_input(BuiltIn::FrontFacing);
    rewrite_program(program, |b, _, value| {
        let (inst, args) = (*b.func.inst(value), Values::from_slice(b.func.args(value)));
        b.flags |= inst.flags;
        let needs = |workaround| workarounds.has(workaround);
        match inst.op {
            Op::FClamp | Op::NClamp | Op::UClamp | Op::SClamp if needs(Workaround::Clamp) => {
                Action::Replace(clamp(b, inst.op, &args))
            }
            Op::ExtractDynamic if needs(Workaround::VectorIndexing) => {
                Action::Replace(select_lane(b, args[0], args[1]))
            }
            Op::IAdd if needs(Workaround::HalfWordSums) && joins_halves(b.func, inst.ty, args[0], args[1]) => {
                Action::Replace(b.op(Op::Or, &args))
            }
            Op::Load if needs(Workaround::FrontFacing) && Some(inst.access().var) == front_facing => {
                let is_front = b.push(inst.op, inst.ty, inst.imm, &args);
                Action::Replace(through_float(b, is_front))
            }
            op if needs(Workaround::NanComparisons) => compare_as_glsl(b, op, &args).into(),
            _ => Action::Keep,
        }
    })
}

fn clamp(b: &mut Builder, op: Op, args: &[Value]) -> Value {
    let (min, max) = match op {
        Op::FClamp => (Op::FMin, Op::FMax),
        Op::NClamp => (Op::NMin, Op::NMax),
        Op::UClamp => (Op::UMin, Op::UMax),
        _ => (Op::SMin, Op::SMax),
    };
    let raised = b.op(max, &args[..2]);
    b.op(min, &[raised, args[2]])
}

fn select_lane(b: &mut Builder, vector: Value, index: Value) -> Value {
    let mut chosen = b.extract(vector, 0);
    for lane in 1..b.ty(vector).lanes() {
        let (is_named, candidate) = (b.op_const(Op::IEq, index, lane.into()), b.extract(vector, lane));
        chosen = b.select(is_named, candidate, chosen);
    }
    chosen
}

/// Whether one word has only its upper half and the other only its lower, so that their sum has no carry.
fn joins_halves(func: &Function, ty: Type, x: Value, y: Value) -> bool {
    let constant = |value: Value, nth: usize| func.bits(func.args(value)[nth]);
    let is_upper = |value: Value| match func.op(value) {
        Op::Shl => constant(value, 1).is_some_and(|shift| shift >= 16),
        Op::And | Op::IMul => constant(value, 1).is_some_and(|bits| bits & 0xffff == 0),
        _ => false,
    };
    let is_lower = |value: Value| match func.op(value) {
        Op::UShr => constant(value, 1).is_some_and(|shift| shift >= 16),
        Op::UBitExtract => constant(value, 2).is_some_and(|count| count <= 16),
        Op::And => constant(value, 1).is_some_and(|mask| mask <= 0xffff),
        _ => false,
    };
    ty == Type::I32 && (is_upper(x) && is_lower(y) || is_upper(y) && is_lower(x))
}

fn through_float(b: &mut Builder, truth: Value) -> Value {
    let (one, zero) = (b.float(Type::F32, 1.0), b.float(Type::F32, 0.0));
    let float = b.select(truth, one, zero);
    b.flags |= Flags::UNCHECKED;
    let integer = b.convert(Op::FToS, Scalar::I32, float);
    let negated = b.op(Op::INeg, &[integer]);
    b.op_const(Op::SLt, negated, 0)
}

/// In GLSL, `!=` is unordered and all other comparisons are ordered. `None` for one of those, or any other operation.
fn compare_as_glsl(b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
    let in_glsl = match op {
        Op::FOrdNe => Op::FUnordNe,
        Op::FUnordEq => Op::FOrdEq,
        Op::FUnordLt => Op::FOrdLt,
        Op::FUnordLe => Op::FOrdLe,
        Op::FUnordGt => Op::FOrdGt,
        Op::FUnordGe => Op::FOrdGe,
        _ => return None,
    };
    let compared = b.op(in_glsl, args);
    let are_nan = [b.op(Op::IsNan, &args[..1]), b.op(Op::IsNan, &args[1..])];
    let is_unordered = b.op(Op::LOr, &are_nan);
    if op != Op::FOrdNe {
        return Some(b.op(Op::LOr, &[compared, is_unordered]));
    }
    let is_ordered = b.op(Op::LNot, &[is_unordered]);
    Some(b.op(Op::LAnd, &[compared, is_ordered]))
}
