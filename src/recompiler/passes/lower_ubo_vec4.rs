//! Reads uniform buffers as whole 16-byte rows.
//!
//! Every load is of one word by now, so a 64-bit value or a vector that straddles two rows needs no case of its own, and
//! no row is read unless it holds a word that was asked for. Common subexpressions then leave one load for each row.

use super::folding::Folding;
use super::lower_buffer_access::aligned;
use super::rewrite::{Action, rewrite_program};
use crate::ir::{Op, Program, Scalar, Type, VariableKind};
use crate::target::Profile;

pub fn lower_ubo_vec4(program: &mut Program, profile: &Profile) -> bool {
    profile.lower_ubo_vec4
        && rewrite_program(program, |b, variables, value| {
            let Some(place) = b.func.place(value) else { return Action::Keep };
            let variable = &variables[place.access.var];
            if b.func.op(value) != Op::Load
                || !matches!(variable.kind, VariableKind::Uniform(_))
                || variable.layout.is_some()
            {
                return Action::Keep;
            }
            let (row_place, byte) = aligned(b, place, 16);
            let row = b.access(Op::LoadRow, Type::new(Scalar::I32, 4), row_place, &[]);
            let lane = b.folded_const(Op::UShr, byte, 2);
            Action::Replace(match b.func.bits(lane) {
                Some(lane) => b.extract(row, lane as u32),
                None => b.op(Op::ExtractDynamic, &[row, lane]),
            })
        })
}
