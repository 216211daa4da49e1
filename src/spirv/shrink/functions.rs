//! Steps on functions and their calls. One that loses its last call is swept away.

use super::edit::{Edit, code_mut};
use super::graph::{is_loop_header, label, set_terminator, successors};
use crate::module::{Operands, code_of};
use rspirv::dr::{Block, Function, Instruction, Module, Operand};
use rspirv::grammar::reflect::is_return;
use spirv::{Op, Word};

fn is_call_of(inst: &Instruction, function: Word) -> bool {
    inst.op() == Op::FunctionCall && inst.id(0) == function
}

/// Moves a function with one call and one return to the place of the call.
pub fn inline_calls(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for original in &edit.view.module.functions {
        let Some(id) = original.def_id() else { continue };
        let calls = edit.view.code().filter(|inst| is_call_of(inst, id)).count();
        let returns = code_of(original).filter(|inst| is_return(inst.op())).count();
        if calls != 1 || returns != 1 || code_of(original).any(|inst| is_call_of(inst, id)) || !edit.takes_next() {
            continue;
        }
        let Some(position) = module.functions.iter().position(|it| it.def_id() == Some(id)) else { continue };
        let callee = module.functions.remove(position);
        let site = module.functions.iter_mut().find_map(|caller| {
            let has_call = |block: &Block| block.instructions.iter().any(|inst| is_call_of(inst, id));
            let block = caller.blocks.iter().position(has_call)?;
            // A loop's header has to end with its merge instruction.
            (callee.blocks.len() == 1 || !is_loop_header(&caller.blocks[block])).then_some((caller, block))
        });
        match site {
            Some((caller, block)) => inline(caller, block, callee, edit),
            None => module.functions.insert(position, callee),
        }
    }
}

fn inline(caller: &mut Function, block: usize, mut callee: Function, edit: &mut Edit<'_, '_>) {
    let (id, own_label) = (callee.def_id().unwrap_or(0), label(&caller.blocks[block]));
    let instructions = &mut caller.blocks[block].instructions;
    let Some(position) = instructions.iter().position(|inst| is_call_of(inst, id)) else { return };
    let mut rest = instructions.split_off(position);
    let call = rest.remove(0);
    for (parameter, argument) in callee.parameters.iter().zip(call.ids_from(1)) {
        edit.replace(parameter.result_id.unwrap_or(0), argument);
    }
    let variables: Vec<_> = callee.blocks[0].instructions.extract_if(.., |inst| inst.op() == Op::Variable).collect();

    // The callee's first block continues the caller's, and the rest of that follows its return.
    edit.replace(label(&callee.blocks[0]), own_label);
    let returns = |block: &&mut Block| block.instructions.last().is_some_and(|inst| is_return(inst.op()));
    let Some(last) = callee.blocks.iter_mut().find(returns) else { return };
    if let Some(exit) = last.instructions.pop().filter(|exit| exit.op() == Op::ReturnValue) {
        edit.replace(call.result_id.unwrap_or(0), exit.id(0));
    }
    last.instructions.append(&mut rest);
    let (last_label, followers) = (label(last), successors(last));
    let phis = caller.blocks.iter_mut().filter(|it| followers.contains(&label(it))).flat_map(|it| &mut it.instructions);
    for operand in phis.filter(|inst| inst.op() == Op::Phi).flat_map(|phi| &mut phi.operands) {
        if *operand == Operand::IdRef(own_label) {
            *operand = Operand::IdRef(last_label);
        }
    }
    let first = callee.blocks.remove(0);
    caller.blocks[block].instructions.extend(first.instructions);
    caller.blocks.splice(block + 1..block + 1, callee.blocks);
    caller.blocks[0].instructions.splice(..0, variables);
}

/// The body of another function becomes that of the first entry point. Its parameters give zero.
pub fn enter_elsewhere(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let entry_point = module.entry_points.first().map(|entry| entry.id(1));
    let Some(main) = module.functions.iter().position(|function| function.def_id() == entry_point) else { return };
    let chosen: Vec<_> = (0..module.functions.len()).filter(|&other| other != main && edit.takes_next()).collect();
    let Some(&other) = chosen.first() else { return };
    let mut blocks = std::mem::take(&mut module.functions[other].blocks);
    for block in &mut blocks {
        if block.instructions.last().is_some_and(|inst| is_return(inst.op())) {
            set_terminator(block, Instruction::new(Op::Return, None, None, vec![]));
        }
    }
    module.functions[main].blocks = blocks;
    module.functions.remove(other);
}

/// Gives a function the type that its result and parameters now have.
fn retype(function: &mut Function, edit: &mut Edit<'_, '_>) {
    let Some(def) = &mut function.def else { return };
    let types = def.result_type.into_iter().chain(function.parameters.iter().filter_map(|it| it.result_type));
    def.operands[1] = Operand::IdRef(edit.declare(Op::TypeFunction, None, types.map(Operand::IdRef).collect()));
}

/// Its uses get a zero, or go.
pub fn drop_parameters(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for position in 0..module.functions.len() {
        let Some(id) = module.functions[position].def_id() else { continue };
        let count = module.functions[position].parameters.len();
        let chosen: Vec<_> = (0..count).filter(|_| edit.takes_next()).collect();
        for &parameter in chosen.iter().rev() {
            module.functions[position].parameters.remove(parameter);
            for call in code_mut(module).filter(|inst| is_call_of(inst, id) && parameter + 1 < inst.operands.len()) {
                call.operands.remove(parameter + 1);
            }
        }
        if !chosen.is_empty() {
            retype(&mut module.functions[position], edit);
        }
    }
}

/// A function returns nothing, and its callers go on with a zero.
pub fn drop_results(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for position in 0..module.functions.len() {
        let function = &mut module.functions[position];
        let Some(def) = &mut function.def else { continue };
        let (Some(id), Some(ty)) = (def.result_id, def.result_type) else { continue };
        if !edit.has_constants(ty) || !edit.takes_next() {
            continue;
        }
        let void = edit.declare(Op::TypeVoid, None, vec![]);
        def.result_type = Some(void);
        retype(function, edit);
        for block in &mut function.blocks {
            if block.instructions.last().is_some_and(|inst| is_return(inst.op())) {
                set_terminator(block, Instruction::new(Op::Return, None, None, vec![]));
            }
        }
        for call in code_mut(module).filter(|inst| is_call_of(inst, id)) {
            (call.result_type, call.result_id) = (Some(void), Some(edit.fresh_id()));
        }
    }
}
