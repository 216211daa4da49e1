//! Outputs keep their values across `emit_vertex` in the IR, but not in SPIR-V. So a geometry shader works on private
//! copies, and stores them all before each vertex.

use super::Usage;
use super::outputs::{Transfer, make_private, transfer_at_exits};
use crate::ir::{BuiltIn, Program, Role, Stage, Type, Var, VariableKind};

/// Leaves the point size, whose first value depends on pipeline state, to the pass that knows it.
pub fn lower_persistent_outputs(program: &mut Program) -> bool {
    if program.stage != Stage::Geometry {
        return false;
    }
    let outputs = program.variables.outputs().filter(|(_, output)| output.role != Role::BuiltIn(BuiltIn::PointSize));
    let outputs: Vec<Var> = outputs.map(|(var, _)| var).collect();
    keep_across_emits(program, &outputs)
}

pub fn keep_across_emits(program: &mut Program, outputs: &[Var]) -> bool {
    if program.stage != Stage::Geometry {
        return false;
    }
    let usage = Usage::of(program);
    let privatise = |&from: &Var| {
        let output = make_private(program, from);
        let (ty, count) = (Type::of(output.shape.scalar), output.shape.scalars());
        let to = program.variables.declare(VariableKind::Output(output));
        Transfer { ty, from, first: 0, to, count, written: usage.var(from).scalars_written }
    };
    let transfers: Vec<Transfer> = outputs.iter().filter(|&&var| usage.var(var).named).map(privatise).collect();
    transfer_at_exits(program, &transfers);
    !transfers.is_empty()
}
