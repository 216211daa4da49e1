//! The structurizer passes values through locals. A host that can only load, store and convert a narrow scalar has no
//! local of that type, so these hold 32 bits.

use super::narrow::is_lacking;
use super::rewrite::{Action, rewrite_program};
use crate::ir::{Op, Program, Scalar, Var, VariableKind};
use crate::target::Profile;

/// The structurizer's locals follow the program's `own_variables`, and are only loaded and stored.
pub fn lower_narrow_locals(program: &mut Program, profile: &Profile, own_variables: usize) -> bool {
    let mut widened = rustc_hash::FxHashSet::<Var>::default();
    for var in program.variables.handles().skip(own_variables) {
        if let VariableKind::Local(array) = &mut program.variables[var].kind
            && array.scalar.bits() < 32
            && is_lacking(profile, array.scalar)
        {
            array.scalar = if array.scalar.is_float() { Scalar::F32 } else { Scalar::I32 };
            widened.insert(var);
        }
    }
    if widened.is_empty() {
        return false;
    }
    rewrite_program(program, |b, _, value| {
        let Some(place) = b.func.place(value).filter(|place| widened.contains(&place.access.var)) else {
            return Action::Keep;
        };
        let ty = b.func.accessed_type(value);
        let (wide, widen, narrow) = match ty.scalar() {
            Scalar::F16 => (Scalar::F32, Op::FConvert, Op::FConvert),
            _ => (Scalar::I32, Op::ZeroExtend, Op::Narrow),
        };
        if b.func.op(value) == Op::Load {
            let loaded = b.load(ty.with_scalar(wide), place);
            return Action::Replace(b.convert(narrow, ty.scalar(), loaded));
        }
        let data = b.convert(widen, wide, b.func.args(value)[1]);
        b.store(place, data);
        Action::Remove
    });
    true
}
