//! Float atomics as integer ones, where the host lacks them: an exchange of the bits, or a compare-exchange loop.

use super::rewrite::{Action, rewrite_program};
use crate::ir::{Builder, Edge, Merge, Op, Place, Program, Scalar, Stage, Type, Value, Var, VariableKind};
use crate::target::{Feature, Profile};

pub fn lower_float_atomics(program: &mut Program, profile: &Profile) -> bool {
    let has_add = |scalar| match scalar {
        Scalar::F32 => profile.has(Feature::Float32AtomicAdd),
        _ => profile.has(Feature::Float64AtomicAdd),
    };
    let has_helpers = program.stage == Stage::Fragment;
    let mut retyped: Vec<Var> = Vec::new();
    let changed = rewrite_program(program, |b, variables, value| {
        let (op, ty) = (b.func.op(value), b.ty(value));
        if !matches!(op, Op::AtomicFAdd | Op::AtomicExchange) || !ty.scalar().is_float() {
            return Action::Keep;
        }
        let (place, data) = (b.func.place(value).expect("an access"), b.func.args(value)[1]);
        match &mut variables[place.access.var].kind {
            VariableKind::Workgroup(_) if has_add(ty.scalar()) => return Action::Keep,
            // Workgroup memory has one type, so all of the variable becomes integers.
            VariableKind::Workgroup(array) if array.scalar.is_float() => {
                array.scalar = array.scalar.as_int();
                retyped.push(place.access.var);
            }
            // A buffer has to be declared a second time, as floats.
            _ if op == Op::AtomicFAdd && has_add(ty.scalar()) && profile.has(Feature::DescriptorAliasing) => {
                return Action::Keep;
            }
            _ => {}
        }
        let old = if op == Op::AtomicExchange {
            let bits = b.bitcast(as_int(ty), data);
            b.access(op, as_int(ty), place, &[bits])
        } else if has_helpers {
            // A helper's exchange never succeeds, so it would loop for ever.
            let is_helper = b.op(Op::IsHelper, &[]);
            let (is_real, zero) = (b.op(Op::LNot, &[is_helper]), b.constant(as_int(ty), 0));
            b.if_then(is_real, |b| Some((add_by_loop(b, place, data), zero))).expect("a value")
        } else {
            add_by_loop(b, place, data)
        };
        Action::Replace(b.bitcast(ty, old))
    });
    if !retyped.is_empty() {
        rewrite_program(program, |b, _, value| access_as_bits(b, &retyped, value));
    }
    changed
}

fn as_int(ty: Type) -> Type {
    ty.with_scalar(ty.scalar().as_int())
}

/// Gives the old bits. The first guess is 0: a plain load would race, and a failed exchange gives the value anyway.
fn add_by_loop(b: &mut Builder, place: Place, addend: Value) -> Value {
    let (ty, bits_type) = (b.ty(addend), as_int(b.ty(addend)));
    let (attempt, done) = (b.func.add_block(), b.func.add_block());
    let (first_guess, guess) = (b.constant(bits_type, 0), b.func.add_param(attempt, bits_type));
    b.jump(attempt, &[first_guess]);
    b.block = attempt;
    b.func.blocks[attempt].merge = Merge::Loop { exit: done, latch: None };
    let old = b.bitcast(ty, guess);
    let sum = b.op(Op::FAdd, &[old, addend]);
    let new = b.bitcast(bits_type, sum);
    let found = b.access(Op::AtomicCompareExchange, bits_type, place, &[new, guess]);
    let succeeded = b.op(Op::IEq, &[found, guess]);
    b.branch(succeeded, done, Edge::new(attempt, &[found]));
    b.block = done;
    found
}

fn access_as_bits(b: &mut Builder, retyped: &[Var], value: Value) -> Action {
    let Some(place) = b.func.place(value).filter(|place| retyped.contains(&place.access.var)) else {
        return Action::Keep;
    };
    let ty = b.func.accessed_type(value);
    match b.func.op(value) {
        Op::Load => {
            let bits = b.load(as_int(ty), place);
            Action::Replace(b.bitcast(ty, bits))
        }
        Op::Store => {
            b.func.args_mut(value)[1] = b.bitcast(as_int(ty), b.func.args(value)[1]);
            Action::Changed
        }
        _ => Action::Keep,
    }
}
