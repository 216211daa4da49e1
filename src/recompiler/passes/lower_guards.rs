//! Gives checked arithmetic its total results, with unchecked instructions on operands that are safe.

use super::folding::Folding;
use super::lower_trinary::expand_trinary;
use super::rewrite::{Action, rewrite_program};
use crate::ir::{Builder, BuiltIn, Flags, Form, Op, Program, Traits, Type, Value, Values};

pub fn lower_guards(program: &mut Program) -> bool {
    let stage = program.stage;
    rewrite_program(program, |b, variables, value| {
        let inst = *b.func.inst(value);
        let is_arithmetic = matches!(inst.op.row().form, Form::Plain(_));
        if !is_arithmetic || !inst.op.is(Traits::PARTIAL) || inst.flags.contains(Flags::UNCHECKED) {
            return Action::Keep;
        }
        let mut args = Values::from_slice(b.func.args(value));
        if matches!(inst.op, Op::Shuffle | Op::Broadcast) {
            let size = b.load_at(Type::I32, variables.builtin_input(BuiltIn::SubgroupSize, stage), 0);
            let mask = b.op_const(Op::ISub, size, 1);
            args[1] = b.op(Op::And, &[args[1], mask]);
            return Action::Replace(b.op(inst.op, &args));
        }
        Action::Replace(guard(b, inst.op, inst.ty, &mut args))
    })
}

fn guard(b: &mut Builder, op: Op, ty: Type, args: &mut [Value]) -> Value {
    let (x, last) = (args[0], args.len() - 1);
    let width = u64::from(ty.scalar().bits());
    match op {
        Op::UDiv | Op::URem | Op::SDiv | Op::SRem | Op::SMod => division(b, op, x, args[1]),
        Op::Shl | Op::UShr => {
            let (too_far, amount) =
                (b.folded_const(Op::UGe, args[1], width), b.folded_const(Op::And, args[1], width - 1));
            let (zero, shifted) = (b.constant(ty, 0), b.op(op, &[x, amount]));
            b.folded_select(too_far, zero, shifted)
        }
        Op::SShr | Op::ExtractDynamic | Op::InsertDynamic => {
            let count = if op == Op::SShr { width } else { b.ty(x).lanes().into() };
            args[last] = b.folded_const(Op::UMin, args[last], count - 1);
            b.op(op, args)
        }
        Op::BitInsert | Op::UBitExtract | Op::SBitExtract => {
            let all = b.word(width as u32);
            args[last - 1] = b.folded(Op::UMin, &[args[last - 1], all]);
            let room = b.folded(Op::ISub, &[all, args[last - 1]]);
            args[last] = b.folded(Op::UMin, &[args[last], room]);
            b.op(op, args)
        }
        Op::UClamp | Op::SClamp => {
            args[1] = b.folded(if op == Op::UClamp { Op::UMin } else { Op::SMin }, &args[1..]);
            b.op(op, args)
        }
        Op::FClamp => {
            let raised = b.op(Op::NMax, &args[..2]);
            b.op(Op::NMin, &[raised, args[2]])
        }
        Op::FMin => b.op(Op::NMin, args),
        Op::FMax => b.op(Op::NMax, args),
        Op::FMin3 | Op::FMax3 | Op::FMid3 => expand_trinary(b, op, args).expect("a trinary operation"),
        Op::FToU | Op::FToS => saturating_conversion(b, op, ty, x),
        _ => outside_domain(b, op, args),
    }
}

fn division(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let by_zero = b.folded_const(Op::IEq, y, 0);
    let mut unsafe_divisor = by_zero;
    if !matches!(op, Op::UDiv | Op::URem) {
        let (by_minus_one, never) = (b.folded_const(Op::IEq, y, u64::MAX), b.constant(b.ty(by_zero), 0));
        if by_minus_one != never {
            let is_least = b.folded_const(Op::IEq, x, ty.scalar().sign_bit());
            let overflows = b.folded(Op::LAnd, &[is_least, by_minus_one]);
            unsafe_divisor = b.folded(Op::LOr, &[by_zero, overflows]);
        }
    }
    let (one, ones) = (b.constant(ty, 1), b.constant(ty, u64::MAX));
    let divisor = b.folded_select(unsafe_divisor, one, y);
    if matches!(op, Op::UDiv | Op::SDiv | Op::URem) {
        let result = b.op(op, &[x, divisor]);
        return b.folded_select(by_zero, if op == Op::URem { x } else { ones }, result);
    }
    // Vulkan leaves the signed remainders undefined for negative operands, but not the quotient.
    let quotient = b.op(Op::SDiv, &[x, divisor]);
    let multiple = b.op(Op::IMul, &[quotient, y]);
    let remainder = b.op(Op::ISub, &[x, multiple]);
    if op == Op::SRem {
        return remainder;
    }
    let signs = b.op(Op::Xor, &[remainder, y]);
    let (signs_differ, is_inexact) = (b.op_const(Op::SLt, signs, 0), b.op_const(Op::INe, remainder, 0));
    let (wraps, wrapped) = (b.op(Op::LAnd, &[signs_differ, is_inexact]), b.op(Op::IAdd, &[remainder, y]));
    b.select(wraps, wrapped, remainder)
}

fn compare(b: &mut Builder, op: Op, x: Value, number: f64) -> Value {
    let constant = b.float(b.ty(x), number);
    b.op(op, &[x, constant])
}

/// The bounds are powers of two, so a float holds each exactly or, as an infinity, still bounds every finite value.
fn saturating_conversion(b: &mut Builder, op: Op, ty: Type, x: Value) -> Value {
    let scalar = ty.scalar();
    let half_range = scalar.sign_bit() as f64;
    let (low, least, high, greatest) = match op {
        Op::FToU => (-1.0, 0, 2.0 * half_range, scalar.mask()),
        _ => (-half_range, scalar.sign_bit(), half_range, scalar.sign_bit() - 1),
    };
    let (above_low, below_high) = (compare(b, Op::FOrdGt, x, low), compare(b, Op::FOrdLt, x, high));
    let (fits, zero) = (b.op(Op::LAnd, &[above_low, below_high]), b.float(b.ty(x), 0.0));
    let safe = b.select(fits, x, zero);
    let mut result = b.convert(op, scalar, safe);
    if least != 0 {
        let (too_low, least) = (compare(b, Op::FOrdLe, x, low), b.constant(ty, least));
        result = b.select(too_low, least, result);
    }
    let (too_high, greatest) = (compare(b, Op::FOrdGe, x, high), b.constant(ty, greatest));
    b.select(too_high, greatest, result)
}

/// Outside its domain a float function has an undefined value but no other effect, so a `select` is guard enough.
fn outside_domain(b: &mut Builder, op: Op, args: &[Value]) -> Value {
    let (x, ty) = (args[0], b.ty(args[0]));
    let mut result = b.op(op, args);
    if matches!(op, Op::InverseSqrt | Op::Log | Op::Log2) {
        let at_zero = if op == Op::InverseSqrt {
            let one = b.float(ty, 1.0);
            b.op(Op::FDiv, &[one, x])
        } else {
            b.float(ty, f64::NEG_INFINITY)
        };
        let is_zero = compare(b, Op::FOrdEq, x, 0.0);
        result = b.select(is_zero, at_zero, result);
    }
    let outside = match op {
        Op::FRem | Op::FMod => compare(b, Op::FOrdEq, args[1], 0.0),
        Op::Sqrt | Op::InverseSqrt | Op::Log | Op::Log2 => compare(b, Op::FOrdLt, x, 0.0),
        Op::Acosh => compare(b, Op::FOrdLt, x, 1.0),
        Op::Asin | Op::Acos | Op::Atanh => {
            let magnitude = b.op(Op::FAbs, &[x]);
            compare(b, if op == Op::Atanh { Op::FOrdGe } else { Op::FOrdGt }, magnitude, 1.0)
        }
        Op::Atan2 => {
            let zeros = [compare(b, Op::FOrdEq, x, 0.0), compare(b, Op::FOrdEq, args[1], 0.0)];
            b.op(Op::LAnd, &zeros)
        }
        Op::Pow => {
            let zero_to_no_power = [compare(b, Op::FOrdEq, x, 0.0), compare(b, Op::FOrdLe, args[1], 0.0)];
            let reasons = [compare(b, Op::FOrdLt, x, 0.0), b.op(Op::LAnd, &zero_to_no_power)];
            b.op(Op::LOr, &reasons)
        }
        _ => unreachable!("{op} is partial, so it needs a guard here"),
    };
    let instead = b.float(ty, if op == Op::Atan2 { 0.0 } else { f64::NAN });
    b.select(outside, instead, result)
}
