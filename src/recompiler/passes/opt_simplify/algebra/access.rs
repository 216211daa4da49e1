//! Rules for the index of an unchecked access.

use crate::ir::{Access, Builder, Function, Goal, Layouts, Op, Place, Value, VariableKind, Variables};

/// Makes the access one to a fixed place, if its index is known and the place exists.
#[inline]
pub fn fold_constant_index(b: &mut Builder, variables: &Variables, layouts: &Layouts, value: Value) -> bool {
    let (Access { var, stride, offset }, index) = (b.func.inst(value).access(), b.func.args(value)[0]);
    let offset = match (stride, known_index(b.func, index)) {
        (0, _) if b.func.bits(index) == Some(0) => return false,
        (0, _) => u64::from(offset),
        (_, None) => return false,
        (_, Some(index)) => u64::from(index) * u64::from(stride) + u64::from(offset),
    };
    let (variable, zero) = (&variables[var], b.word(0));
    let access = Access::fixed(var, offset as u32);
    if stride != 0 {
        let extent = if matches!(variable.kind, VariableKind::Storage(_)) { u32::MAX } else { variable.kind.extent() };
        let place = Place { access, index: zero, element: None };
        let names_a_part =
            |layout| Goal::of(b.func, value).is_some_and(|goal| layouts.path(layout, b.func, place, goal).is_some());
        if offset + span(b.func, &variable.kind, value) > u64::from(extent) || !variable.layout.is_none_or(names_a_part)
        {
            return false;
        }
    }
    b.func.inst_mut(value).imm = access.imm();
    b.func.args_mut(value)[0] = zero;
    true
}

#[inline]
fn known_index(func: &Function, mut index: Value) -> Option<u32> {
    let (mut sum, mut factor) = (0u32, 1u32);
    while func.op(index) == Op::Position {
        let ([outer, inner], args) = (func.inst(index).factors(), func.args(index));
        sum = sum.checked_add(factor.checked_mul(inner)?.checked_mul(func.bits(args[1])? as u32)?)?;
        (index, factor) = (args[0], factor.checked_mul(outer)?);
    }
    sum.checked_add(factor.checked_mul(func.bits(index)? as u32)?)
}

/// From the start of an access to its end.
fn span(func: &Function, kind: &VariableKind, access: Value) -> u64 {
    let ty = func.accessed_type(access);
    let lane_size = u64::from(kind.lane_size(ty.scalar()));
    match Goal::of(func, access) {
        Some(Goal::Matrix(_, [between_columns, between_lanes])) => {
            let last_column = u64::from(ty.columns() - 1) * u64::from(between_columns);
            last_column + u64::from(ty.lanes() - 1) * u64::from(between_lanes) + lane_size
        }
        _ => u64::from(ty.lanes()) * lane_size,
    }
}
