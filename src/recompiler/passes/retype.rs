//! Replacing scalar types throughout a program, for the passes that lower types which the host lacks.

use super::rewrite::{Action, Forwarding, any_instruction, rewrite};
use crate::ir::{AccessForm, Arena, Builder, Form, Function, Op, Program, Scalar, Type, Value, VariableKind};

/// The types that an instruction had.
#[derive(Clone, Copy)]
pub struct OldTypes {
    pub result: Type,
    /// That of its first operand.
    pub source: Type,
}

/// Whether any value, constant or not, is of a scalar that `test` picks.
pub fn uses_scalar(program: &Program, test: impl Fn(Scalar) -> bool) -> bool {
    let functions = program.functions.items();
    let picks = |func: &Function, value| test(func.ty(value).scalar());
    any_instruction(program, |func, value| picks(func, value) || func.args(value).iter().any(|&arg| picks(func, arg)))
        || functions.iter().any(|func| {
            let mut others = func.blocks.items().iter().flat_map(|block| &block.params);
            test(func.result.scalar()) || others.any(|&param| picks(func, param))
        })
}

/// Gives each value, local and workgroup variable the scalar that `map` chooses, with the same bits, zero-extended.
/// `lower` then sees each instruction that computes with a replaced type; those that only move one need no more.
pub fn retype(
    program: &mut Program,
    map: impl Fn(Scalar) -> Scalar,
    mut lower: impl FnMut(&mut Builder, Value, OldTypes) -> Action,
) {
    let mapped = |ty: Type| ty.with_scalar(map(ty.scalar()));
    for variable in program.variables.items_mut() {
        if let VariableKind::Local(array) | VariableKind::Workgroup(array) = &mut variable.kind {
            array.scalar = map(array.scalar);
        }
    }
    for func in program.functions.items_mut() {
        let values = (0..func.value_count() as u32).map(Value);
        let source_of = |value| func.args(value).first().map_or(Type::VOID, |&arg| func.ty(arg));
        let old: Arena<Value, _> =
            values.clone().map(|value| OldTypes { result: func.ty(value), source: source_of(value) }).collect();
        let mut constants = Forwarding::default();
        for value in values.filter(|&value| mapped(old[value].result) != old[value].result) {
            let ty = mapped(old[value].result);
            match func.lane_bits(value) {
                Some(bits) => constants.set(value, func.constant_of_lanes(ty, &bits)),
                None => func.inst_mut(value).ty = ty,
            }
        }
        constants.apply(func);
        func.result = mapped(func.result);
        rewrite(func, |b, value| {
            let is_affected = [old[value].result, old[value].source].iter().any(|&ty| mapped(ty) != ty);
            if is_affected && !only_moves(b.func.op(value)) { lower(b, value, old[value]) } else { Action::Keep }
        });
    }
}

fn only_moves(op: Op) -> bool {
    match op.row().form {
        Form::Plain(_) => matches!(op, Op::Select | Op::ExtractDynamic | Op::InsertDynamic),
        Form::Access(form) => matches!(form, AccessForm::Load | AccessForm::Store),
        form => !matches!(form, Form::Bitcast),
    }
}

/// The first input that is read, or output, whose scalar `test` picks. Those keep their types, for the sake of linking.
pub fn attribute_scalar(program: &Program, test: impl Fn(Scalar) -> bool) -> Option<Scalar> {
    let usage = super::Usage::of(program);
    let inputs = program.variables.inputs().filter(|&(var, _)| usage.var(var).named);
    inputs.chain(program.variables.outputs()).map(|(_, attribute)| attribute.shape.scalar).find(|&scalar| test(scalar))
}
