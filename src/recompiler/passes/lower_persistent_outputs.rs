//! Outputs keep their values across `emit_vertex` in the IR, but not in SPIR-V. So a geometry shader works on private
//! copies, and stores them all before each vertex, unless it does that itself.

use super::Usage;
use super::outputs::{Transfer, make_private, transfer_at_exits};
use crate::ir::{Access, BuiltIn, Op, Program, Role, Stage, Type, Var, VariableKind};
use rustc_hash::FxHashSet;

/// Leaves the point size, whose first value depends on pipeline state, to the pass that knows it.
pub fn lower_persistent_outputs(program: &mut Program) -> bool {
    if program.stage != Stage::Geometry {
        return false;
    }
    let outputs = program.variables.outputs().filter(|(_, output)| match output.role {
        Role::Generic(_) => !program.modes.forgets_outputs,
        Role::BuiltIn(builtin) => builtin != BuiltIn::PointSize,
    });
    let outputs = counting_on_old_values(program, outputs.map(|(var, _)| var).collect());
    keep_across_emits(program, &outputs)
}

/// Leaves out the outputs that are never read, and that each vertex's own block stores anew.
fn counting_on_old_values(program: &Program, mut outputs: Vec<Var>) -> Vec<Var> {
    let usage = Usage::of(program);
    let mut renewed: Vec<Var> = outputs.iter().copied().filter(|&var| !usage.var(var).read).collect();
    let mut stored = FxHashSet::default();
    for func in program.functions.items() {
        for block in func.blocks.items() {
            stored.clear();
            for &value in &block.body {
                match func.op(value) {
                    Op::Store if func.inst(value).access().stride == 0 => {
                        let Access { var, offset, .. } = func.inst(value).access();
                        stored.extend((0..func.accessed_type(value).lanes()).map(|lane| (var, offset + lane)));
                    }
                    Op::EmitVertex => {
                        renewed
                            .retain(|&var| usage.var(var).scalars_written.iter().all(|at| stored.contains(&(var, at))));
                        stored.clear();
                    }
                    // It may emit a vertex.
                    Op::Call => stored.clear(),
                    _ => {}
                }
            }
        }
    }
    outputs.retain(|var| !renewed.contains(var));
    outputs
}

pub fn keep_across_emits(program: &mut Program, outputs: &[Var]) -> bool {
    if program.stage != Stage::Geometry || outputs.is_empty() {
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
