//! Removes the instructions and block parameters on which nothing observable depends. Runs on an inlined program.

use super::{Rewrite, Rewrites};
use crate::ir::cfg::Predecessors;
use crate::ir::{Arena, Block, Function, Inst, Op, Program, Traits, Value, Var, VariableKind};
use rustc_hash::FxHashMap;

pub fn opt_dead_code(program: &mut Program) -> Rewrites {
    let (live, is_all_live) = find_live(program);
    let func = program.main_mut();
    let mut has_removed = false;
    for block in func.blocks.items_mut().iter_mut().filter(|_| !is_all_live) {
        let before = block.body.len();
        block.body.retain(|&value| live[value]);
        has_removed |= block.body.len() != before;
    }
    Rewrite::DeadInstructions.when(has_removed) | Rewrite::DeadParams.when(retain_params(func, |param| live[param]))
}

/// A sweep from the last instruction to the first meets most uses before their definitions. Only what a loop or a local
/// makes live behind the sweep needs a work list. It also says whether the sweep found every instruction live.
fn find_live(program: &Program) -> (Arena<Value, bool>, bool) {
    let func = program.main();
    let mut live = Arena::filled(func.value_count(), false);
    // A store to a local waits here until a live load reads that local.
    let mut stores: Vec<(Var, Value)> = Vec::new();
    let mut behind = Vec::new();
    let is_local = |inst: &Inst| matches!(program.variables[inst.access().var].kind, VariableKind::Local(_));
    let (mut is_read, mut is_all_live) = (Vec::<Var>::new(), true);
    for (block, data) in func.blocks.iter().rev() {
        data.terminator.operand().into_iter().for_each(|operand| live[operand] = true);
        for edge in data.terminator.edges().iter().filter(|edge| edge.target > block) {
            edge.args.iter().zip(&func.blocks[edge.target].params).for_each(|(&arg, &param)| live[arg] |= live[param]);
        }
        for &value in data.body.iter().rev() {
            let inst = func.inst(value);
            if !live[value] {
                let waits = inst.op == Op::Store && is_local(inst);
                if waits || !inst.op.is(Traits::EFFECT) && !is_volatile_read(program, inst) {
                    stores.extend(waits.then_some((inst.access().var, value)));
                    is_all_live = false;
                    continue;
                }
                live[value] = true;
            } else if inst.op == Op::Load && is_local(inst) {
                is_read.push(inst.access().var);
            }
            match *func.args_of(inst) {
                [x] => live[x] = true,
                [x, y] => (live[x], live[y]) = (true, true),
                ref args => args.iter().for_each(|&arg| live[arg] = true),
            }
        }
    }

    for (block, data) in func.blocks.iter() {
        for edge in data.terminator.edges().iter().filter(|edge| edge.target <= block) {
            let pairs = edge.args.iter().zip(&func.blocks[edge.target].params);
            behind.extend(pairs.filter(|&(&arg, &param)| live[param] && !live[arg]).map(|(&arg, _)| arg));
        }
    }
    if !behind.is_empty() || !is_read.is_empty() {
        let mut waiting: Arena<Var, Vec<Value>> = Arena::filled(program.variables.len(), Vec::new());
        stores.into_iter().for_each(|(var, store)| waiting[var].push(store));
        is_read.into_iter().for_each(|var| behind.append(&mut waiting[var]));
        spread(func, &mut live, behind, waiting);
    }
    (live, is_all_live)
}

#[inline]
fn is_volatile_read(program: &Program, inst: &Inst) -> bool {
    match inst.op {
        Op::Load | Op::LoadMatrix | Op::AtomicLoad => program.variables[inst.access().var].kind.is_volatile(),
        Op::ImageLoad | Op::ImageAtomicLoad => program.variables[inst.image_access().image].kind.is_volatile(),
        _ => false,
    }
}

/// Marks the `pending` values, and all that they need.
fn spread(func: &Function, live: &mut Arena<Value, bool>, mut pending: Vec<Value>, mut stores: Arena<Var, Vec<Value>>) {
    let predecessors = Predecessors::new(func);
    let mut dead_params: FxHashMap<Value, (Block, usize)> = FxHashMap::default();
    for (block, data) in func.blocks.iter() {
        let dead = data.params.iter().enumerate().filter(|&(_, &param)| !live[param]);
        dead_params.extend(dead.map(|(position, &param)| (param, (block, position))));
    }
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        pending.extend(func.args(value).iter().filter(|&&arg| !live[arg]));
        match func.op(value) {
            Op::Load => pending.append(&mut stores[func.inst(value).access().var]),
            Op::Param => {
                let (block, position) = dead_params[&value];
                pending.extend(predecessors.of(block).iter().map(|edge| edge.get(func).args[position]));
            }
            _ => {}
        }
    }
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
