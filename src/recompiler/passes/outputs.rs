//! What the passes over outputs share: the places where a vertex leaves, and private copies of outputs.

use super::limits::MAX_VALUES;
use super::rewrite::{Action, rewrite_program, unchecked_builder};
use super::usage::Scalars;
use crate::ir::{Array, Attribute, Builder, Op, Program, Stage, Type, Var, VariableKind};

/// Builds code before each `emit_vertex` of a geometry shader, or before each return of another entry point.
pub fn before_each_exit(program: &mut Program, mut build: impl FnMut(&mut Builder)) {
    if program.stage == Stage::Geometry {
        rewrite_program(program, |b, _, value| {
            if b.func.op(value) == Op::EmitVertex {
                build(b);
            }
            Action::Keep
        });
        return;
    }
    let main = program.main_mut();
    for block in main.returning_blocks() {
        if main.value_count() <= MAX_VALUES {
            build(&mut unchecked_builder(main, block));
        }
    }
}

/// Turns an attribute into a zeroed local, which its accesses address alike, and gives the declaration that it had.
/// Accesses that name a vertex must go.
pub fn make_private(program: &mut Program, var: Var) -> Attribute {
    let kind = &mut program.variables[var].kind;
    let attribute = kind.attribute().expect("an attribute").clone();
    *kind =
        VariableKind::Local(Array { zeroed: true, ..Array::new(attribute.shape.scalar, attribute.shape.scalars()) });
    attribute
}

/// Scalars that go from one variable to an output whenever a vertex leaves.
pub struct Transfer {
    pub ty: Type,
    pub from: Var,
    /// The scalar of `from` that goes to the output's first.
    pub first: u32,
    pub to: Var,
    pub count: u32,
    /// The scalars of `from` that have a value. The output stays unwritten elsewhere, as the next stage is told.
    pub written: Scalars,
}

pub fn transfer_at_exits(program: &mut Program, transfers: &[Transfer]) {
    let vector_of = |var: Var| program.variables[var].kind.attribute().map(|attribute| attribute.shape.lanes);
    // An access to an attribute stays within one of its vectors.
    let lanes_of = |transfer: &Transfer| match (vector_of(transfer.from), vector_of(transfer.to).unwrap_or(1)) {
        (Some(from), _) if transfer.first % from + transfer.count > from => 1,
        (_, to) => to,
    };
    let lanes: Vec<u32> = transfers.iter().map(lanes_of).collect();
    before_each_exit(program, |b| {
        for (transfer, &lanes) in transfers.iter().zip(&lanes) {
            let mut copy = |ty: Type, scalar: u32| {
                let value = b.load_at(ty, transfer.from, transfer.first + scalar);
                b.store_at(transfer.to, scalar, value);
            };
            let is_written = |&scalar: &u32| transfer.written.has(transfer.first + scalar);
            for start in (0..transfer.count).step_by(lanes as usize) {
                if (start..start + lanes).all(|scalar| is_written(&scalar)) {
                    copy(transfer.ty.with_lanes(lanes), start);
                } else {
                    (start..start + lanes).filter(is_written).for_each(|scalar| copy(transfer.ty, scalar));
                }
            }
        }
    });
}
