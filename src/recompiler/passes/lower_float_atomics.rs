//! Float atomics as integer ones, where the host lacks them: a move of the bits, or a compare-exchange loop.

use super::rewrite::{Action, rewrite_program};
use crate::ir::{Builder, Edge, Function, Merge, Op, Place, Program, Scalar, Stage, Type, Value, Var, VariableKind};
use crate::target::{Feature, Profile};
use rustc_hash::FxHashSet;

pub const FLOAT_ATOMICS: [Op; 6] =
    [Op::AtomicFAdd, Op::AtomicFMin, Op::AtomicFMax, Op::AtomicExchange, Op::AtomicLoad, Op::AtomicStore];

/// A host that has an operation on floats can move them atomically too.
fn feature_for(op: Op, scalar: Scalar) -> Feature {
    match (op, scalar) {
        (Op::AtomicFMin | Op::AtomicFMax, Scalar::F32) => Feature::Float32AtomicMinMax,
        (Op::AtomicFMin | Op::AtomicFMax, _) => Feature::Float64AtomicMinMax,
        (_, Scalar::F32) => Feature::Float32AtomicAdd,
        _ => Feature::Float64AtomicAdd,
    }
}

pub fn lower_float_atomics(program: &mut Program, profile: &Profile) -> bool {
    let has_helpers = program.stage == Stage::Fragment;
    let is_float_atomic = |func: &Function, value| {
        FLOAT_ATOMICS.contains(&func.op(value)) && func.accessed_type(value).scalar().is_float()
    };
    let is_lacking = |func: &Function, value| {
        let scalar = func.accessed_type(value).scalar();
        !profile.has(feature_for(func.op(value), scalar)) || super::narrow::is_lacking(profile, scalar)
    };
    // Workgroup memory has one type, so all of such a variable becomes integers.
    let mut retyped = FxHashSet::default();
    for func in program.functions.items() {
        let lacking = func.instructions().filter(|&value| is_float_atomic(func, value) && is_lacking(func, value));
        for var in lacking.map(|value| func.inst(value).access().var) {
            if let VariableKind::Workgroup(array) = &mut program.variables[var].kind {
                array.scalar = array.scalar.as_int();
                retyped.insert(var);
            }
        }
    }
    let changed = rewrite_program(program, |b, variables, value| {
        if !is_float_atomic(b.func, value) {
            return Action::Keep;
        }
        let (op, ty, place) = (b.func.op(value), b.func.accessed_type(value), b.func.place(value).expect("an access"));
        let only_moves = matches!(op, Op::AtomicExchange | Op::AtomicLoad | Op::AtomicStore);
        let variable = &variables[place.access.var];
        let can_stay = match variable.kind {
            VariableKind::Workgroup(_) => !retyped.contains(&place.access.var),
            _ if variable.layout.is_some() => true,
            // A buffer of words has to be declared a second time, as floats.
            _ => !only_moves && profile.has(Feature::DescriptorAliasing),
        };
        if can_stay && !is_lacking(b.func, value) {
            return Action::Keep;
        }
        let data = (op != Op::AtomicLoad).then(|| b.func.args(value)[1]);
        let old = match data.filter(|_| !only_moves) {
            None => {
                let bits = data.map(|data| b.bitcast(as_int(ty), data));
                b.access(op, if op == Op::AtomicStore { Type::VOID } else { as_int(ty) }, place, bits.as_slice())
            }
            // A helper's exchange never succeeds, so it would loop for ever.
            Some(data) if has_helpers => {
                let is_helper = b.op(Op::IsHelper, &[]);
                let (is_real, zero) = (b.op(Op::LNot, &[is_helper]), b.constant(as_int(ty), 0));
                b.if_then(is_real, |b| Some((update_by_loop(b, op, place, data), zero))).expect("a value")
            }
            Some(data) => update_by_loop(b, op, place, data),
        };
        if op == Op::AtomicStore { Action::Remove } else { Action::Replace(b.bitcast(ty, old)) }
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
fn update_by_loop(b: &mut Builder, atomic: Op, place: Place, operand: Value) -> Value {
    let (ty, bits_type) = (b.ty(operand), as_int(b.ty(operand)));
    let (attempt, done) = (b.func.add_block(), b.func.add_block());
    let (first_guess, guess) = (b.constant(bits_type, 0), b.func.add_param(attempt, bits_type));
    b.jump(attempt, &[first_guess]);
    b.block = attempt;
    b.func.blocks[attempt].merge = Merge::Loop { exit: done, latch: None };
    let old = b.bitcast(ty, guess);
    let op = match atomic {
        Op::AtomicFMin => Op::NMin,
        Op::AtomicFMax => Op::NMax,
        _ => Op::FAdd,
    };
    let result = b.op(op, &[old, operand]);
    let new = b.bitcast(bits_type, result);
    let found = b.access(Op::AtomicCompareExchange, bits_type, place, &[new, guess]);
    let succeeded = b.op(Op::IEq, &[found, guess]);
    b.branch(succeeded, done, Edge::new(attempt, &[found]));
    b.block = done;
    found
}

fn access_as_bits(b: &mut Builder, retyped: &FxHashSet<Var>, value: Value) -> Action {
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
