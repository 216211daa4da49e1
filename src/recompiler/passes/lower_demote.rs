//! `demote` and `is_helper` without the host's instructions.
//!
//! A demoted invocation sets a flag and runs on, so that its quad keeps its derivatives. The flag holds back its writes
//! to memory, and it is discarded when it ends.

use super::rewrite::{Action, any_instruction, rewrite_program, sort_blocks, unchecked_builder};
use crate::ir::{
    Builder, BuiltIn, Form, Op, Program, Stage, Terminator, Traits, Type, Value, Var, VariableKind, Variables,
};
use crate::target::{Feature, Profile};

pub fn lower_demote(program: &mut Program, profile: &Profile) -> bool {
    if program.stage != Stage::Fragment {
        return false;
    }
    let demotes = any_instruction(program, |func, value| func.op(value) == Op::Demote);
    if demotes && profile.has(Feature::Demote) {
        return false;
    }
    let flag = demotes.then(|| program.variables.declare_local(Type::BOOL, true));
    let changed = rewrite_program(program, |b, variables, value| match (b.func.op(value), flag) {
        (Op::IsHelper, _) => {
            let from_start =
                b.load_at(Type::BOOL, variables.builtin_input(BuiltIn::HelperInvocation, Stage::Fragment), 0);
            Action::Replace(flag.map_or(from_start, |flag| {
                let demoted = b.load_at(Type::BOOL, flag, 0);
                b.op(Op::LOr, &[from_start, demoted])
            }))
        }
        (Op::Demote, Some(flag)) => {
            let yes = b.constant(Type::BOOL, 1);
            b.store_at(flag, 0, yes);
            Action::Remove
        }
        (_, Some(flag)) if writes_memory(b, variables, value) => unless_demoted(b, flag, value),
        _ => Action::Keep,
    });
    if let Some(flag) = flag {
        discard_at_exits(program, flag);
    }
    changed
}

fn writes_memory(b: &Builder, variables: &Variables, value: Value) -> bool {
    let inst = b.func.inst(value);
    inst.op.is(Traits::EFFECT)
        && match inst.op.row().form {
            Form::Access(_) => matches!(variables[inst.access().var].kind, VariableKind::Storage(_)),
            form => matches!(form, Form::Image(_)),
        }
}

fn unless_demoted(b: &mut Builder, flag: Var, value: Value) -> Action {
    let (inst, args) = (*b.func.inst(value), b.func.args(value).to_vec());
    let demoted = b.load_at(Type::BOOL, flag, 0);
    let is_real = b.op(Op::LNot, &[demoted]);
    let result = b.if_then(is_real, |b| {
        let result = b.push(inst.op, inst.ty, inst.imm, &args);
        (inst.ty != Type::VOID).then(|| (result, b.constant(inst.ty, 0)))
    });
    result.map_or(Action::Remove, Action::Replace)
}

fn discard_at_exits(program: &mut Program, flag: Var) {
    let main = program.main_mut();
    for block in main.returning_blocks() {
        let mut b = unchecked_builder(main, block);
        let demoted = b.load_at(Type::BOOL, flag, 0);
        let (discarding, returning) = (b.func.add_block(), b.func.add_block());
        b.branch(demoted, discarding, returning);
        main.blocks[discarding].terminator = Terminator::Discard;
        main.blocks[returning].terminator = Terminator::Return(None);
    }
    sort_blocks(main);
}
