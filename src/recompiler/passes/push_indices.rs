//! For push constants that become an array of words. Vulkan lets an index differ between invocations only if it is into
//! a vector or a matrix, so such an index becomes a choice among fixed places.

use super::rewrite::{Action, rewrite_program};
use crate::ir::expand::flat_index;
use crate::ir::{Function, Goal, Layout, LayoutData, Layouts, Op, Place, Program, Value, Var};

/// The columns of a matrix, or the lanes of a vector.
const MAX_CHOICES: u32 = 4;

pub fn replace_varying_indices(program: &mut Program, var: Var, layout: Layout) {
    let (layouts, end) = (std::mem::take(&mut program.layouts), program.variables[var].kind.extent());
    rewrite_program(program, |b, _, value| {
        let Some(place) = b.func.place(value).filter(|place| place.access.var == var && place.access.stride != 0)
        else {
            return Action::Keep;
        };
        if b.func.op(value) != Op::Load || !indexes_value(&layouts, layout, b.func, value, place) {
            return Action::Keep;
        }
        let ty = b.ty(value);
        let choices = if b.func.op(place.index) == Op::Position { u32::MAX } else { MAX_CHOICES };
        let starts = (place.access.offset..=end - ty.lanes() * ty.scalar().bytes()).step_by(place.access.stride.into());
        let index = flat_index(b, place.index);
        let mut chosen = b.load_at(ty, var, place.access.offset);
        for (nth, start) in (0..choices).zip(starts).skip(1) {
            let (is_chosen, candidate) = (b.op_const(Op::IEq, index, nth.into()), b.load_at(ty, var, start));
            let is_chosen = b.splat(is_chosen, ty.lanes());
            chosen = b.select(is_chosen, candidate, chosen);
        }
        Action::Replace(chosen)
    });
    program.layouts = layouts;
}

/// Whether a load has a dynamic index into a vector or a matrix.
fn indexes_value(layouts: &Layouts, mut layout: Layout, func: &Function, load: Value, place: Place) -> bool {
    let path = layouts.path(layout, func, place, Goal::Value(func.ty(load))).unwrap_or_default();
    for step in path {
        match &layouts[layout] {
            LayoutData::Struct { members, .. } => layout = members[step.known as usize].1,
            LayoutData::Array { element, .. } => layout = *element,
            _ if step.varying.is_some() => return true,
            _ => {}
        }
    }
    false
}
