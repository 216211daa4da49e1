//! Removes the instructions and block parameters on which nothing observable depends. Runs on an inlined program.

use super::{Rewrite, Rewrites};
use crate::ir::cfg::Predecessors;
use crate::ir::{Arena, Block, Function, Op, Program, Traits, Value, Var, VariableKind};

pub fn opt_dead_code(program: &mut Program) -> Rewrites {
    let live = find_live(program);
    let func = program.main_mut();
    let before = func.instruction_count();
    func.blocks.items_mut().iter_mut().for_each(|block| block.body.retain(|&value| live[value]));
    Rewrite::DeadInstructions.when(func.instruction_count() != before)
        | Rewrite::DeadParams.when(retain_params(func, |param| live[param]))
}

fn find_live(program: &Program) -> Arena<Value, bool> {
    let func = program.main();
    let mut pending = Vec::new();
    // A store to a local waits here until a live load reads that local.
    let mut stores: Arena<Var, Vec<Value>> = Arena::filled(program.variables.len(), Vec::new());
    let mut param_of: Arena<Value, (Block, u32)> = Arena::filled(func.value_count(), (Function::ENTRY, 0));
    for (block, data) in func.blocks.iter() {
        (0..).zip(&data.params).for_each(|(position, &param)| param_of[param] = (block, position));
        pending.extend(data.terminator.operand());
        for &value in data.body.iter().filter(|&&value| func.op(value).is(Traits::EFFECT)) {
            let var = func.inst(value).access().var;
            if func.op(value) == Op::Store && matches!(program.variables[var].kind, VariableKind::Local(_)) {
                stores[var].push(value);
            } else {
                pending.push(value);
            }
        }
    }

    let predecessors = Predecessors::new(func);
    let mut live = Arena::filled(func.value_count(), false);
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        pending.extend_from_slice(func.args(value));
        match func.op(value) {
            Op::Load => pending.append(&mut stores[func.inst(value).access().var]),
            Op::Param => {
                let (block, position) = param_of[value];
                pending.extend(predecessors.of(block).iter().map(|edge| edge.get(func).args[position as usize]));
            }
            _ => {}
        }
    }
    live
}

/// Removes the other parameters of blocks with their arguments, and says whether there were any.
pub fn retain_params(func: &mut Function, keep: impl Fn(Value) -> bool) -> bool {
    if func.blocks.items().iter().all(|block| block.params.iter().all(|&param| keep(param))) {
        return false;
    }
    for block in func.blocks.handles() {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = func.blocks[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        func.blocks[block].terminator = terminator;
    }
    func.blocks.items_mut().iter_mut().for_each(|block| block.params.retain(|param| keep(*param)));
    true
}
