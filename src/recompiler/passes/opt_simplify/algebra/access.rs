//! Rules for the index of an unchecked access.

use crate::ir::{Access, Builder, Flags, Value, VariableKind, Variables};

#[inline]
pub fn simplify(b: &mut Builder, variables: &Variables, value: Value) -> bool {
    let unchecked = b.func.inst(value).flags.contains(Flags::UNCHECKED);
    unchecked && fold_constant_index(b, variables, value)
}

/// Makes the access one to a fixed place, if its index is known and the place exists.
#[inline]
pub fn fold_constant_index(b: &mut Builder, variables: &Variables, value: Value) -> bool {
    let (Access { var, stride, offset }, index) = (b.func.inst(value).access(), b.func.args(value)[0]);
    let offset = match (stride, b.func.bits(index)) {
        (0, Some(0)) | (1.., None) => return false,
        (0, _) => u64::from(offset),
        (_, Some(index)) => index * u64::from(stride) + u64::from(offset),
    };
    let (kind, ty) = (&variables[var].kind, b.func.accessed_type(value));
    let extent = if matches!(kind, VariableKind::Storage(_)) { u32::MAX } else { kind.extent() };
    if stride != 0 && offset + u64::from(ty.lanes() * kind.lane_size(ty.scalar())) > u64::from(extent) {
        return false;
    }
    b.func.inst_mut(value).imm = Access::fixed(var, offset as u32).imm();
    b.func.args_mut(value)[0] = b.word(0);
    true
}
