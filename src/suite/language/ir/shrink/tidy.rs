//! Clears away what a step has left unused. It shares nothing with the passes, which may be what is at fault.

use super::copy::compact;
use super::tables::tidy_tables;
use crate::case::Case;
use rustc_hash::FxHashMap;
use shadewright_recompiler::ir::cfg::{Predecessors, reverse_postorder};
use shadewright_recompiler::ir::{
    Access, Arena, Form, Func, Function, Handle, Merge, Op, Program, Terminator, Traits, Value, Var, VariableKind,
};
use shadewright_spirv::machine::Inputs;

/// With `sweeps`, values that nothing uses go too.
pub fn tidy(case: &mut Case, sweeps: bool) {
    name_resources(case);
    for program in case.source.programs_mut() {
        for func in program.functions.items_mut() {
            func.reorder_blocks(&reverse_postorder(func));
            join_blocks(func);
            if sweeps {
                sweep(func);
            }
            compact(func);
        }
        drop_uncalled_functions(program);
        let mut keep = named_variables(program);
        for (var, variable) in program.variables.iter() {
            keep[var] |= matches!(variable.kind, VariableKind::Output(_));
        }
        keep_variables(program, &keep);
        tidy_tables(program);
    }
    let programs = |stage| case.source.programs().iter().filter(move |program| program.stage == stage);
    let variables = |stage| programs(stage).flat_map(|program| program.variables.items());
    let is_declared = |stage, name: &str| variables(stage).any(|variable| variable.name.as_deref() == Some(name));
    let has_addresses =
        case.source.programs().iter().any(|program| program.variables.items().iter().any(|it| it.kind.is_addressed()));
    case.inputs
        .buffers
        .retain(|buffer| is_declared(buffer.stage, &buffer.name) || buffer.address.is_some() && has_addresses);
    case.inputs.images.retain(|image| is_declared(image.stage, &image.name));
    let mut all = case.source.programs().iter().flat_map(|program| program.variables.items());
    if !case.runtime.needs_draw_values()
        && !all.any(|variable| matches!(variable.kind, VariableKind::PushConstants { .. }))
    {
        case.inputs.push_constants.0.clear();
    }
}

/// The inputs know an unnamed resource by its position, which is about to change.
pub fn name_resources(case: &mut Case) {
    for program in case.source.programs_mut() {
        for var in program.variables.handles() {
            if program.variables[var].name.is_none() && program.variables[var].kind.descriptor().is_some() {
                rename(program, &mut case.inputs, var, "r");
            }
        }
    }
}

/// Calls a variable `stem`, with a number if that is taken.
pub fn rename(program: &mut Program, inputs: &mut Inputs, var: Var, stem: &str) {
    let is_free = |name: &String| program.variables.items().iter().all(|other| other.name.as_deref() != Some(name));
    let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}{number}")));
    let (label, name) = (program.variables.label(var), names.find(is_free).unwrap_or_default());
    let buffers = inputs.buffers.iter_mut().map(|buffer| (buffer.stage, &mut buffer.name));
    let images = inputs.images.iter_mut().map(|image| (image.stage, &mut image.name));
    for (_, old) in buffers.chain(images).filter(|(stage, old)| *stage == program.stage && **old == label) {
        old.clone_from(&name);
    }
    program.variables[var].name = Some(name.into());
}

/// Removes instructions and parameters, and gives their uses the replacements.
pub fn replace_values(func: &mut Function, replacements: &FxHashMap<Value, Value>) {
    let resolve = |value| {
        std::iter::successors(Some(value), |value| replacements.get(value).copied()).take(replacements.len() + 1).last()
    };
    for value in func.instructions().collect::<Vec<_>>() {
        func.args_mut(value).iter_mut().for_each(|arg| *arg = resolve(*arg).unwrap_or(*arg));
    }
    for block in func.blocks.items_mut() {
        block.terminator.map_uses(|value| resolve(value).unwrap_or(value));
    }
    keep_values(func, |value| !replacements.contains_key(&value));
}

fn keep_values(func: &mut Function, keep: impl Fn(Value) -> bool) {
    for block in func.blocks.handles() {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let params = &func.blocks[edge.target].params;
            edge.args = edge.args.iter().zip(params).filter(|&(_, &param)| keep(param)).map(|(&arg, _)| arg).collect();
        }
        func.blocks[block].terminator = terminator;
        func.blocks[block].body.retain(|&value| keep(value));
    }
    func.blocks.items_mut()[1..].iter_mut().for_each(|block| block.params.retain(|param| keep(*param)));
}

/// A block that only one jump leads to becomes part of the block before it.
fn join_blocks(func: &mut Function) {
    let (predecessors, mut replacements) = (Predecessors::new(func), FxHashMap::default());
    for block in func.blocks.handles() {
        while let Terminator::Jump(edge) = func.blocks[block].terminator.clone()
            && predecessors.of(edge.target).len() == 1
            && func.blocks[block].merge == Merge::None
        {
            let next = std::mem::take(&mut func.blocks[edge.target]);
            replacements.extend(next.params.into_iter().zip(edge.args));
            let data = &mut func.blocks[block];
            data.body.extend(next.body);
            (data.terminator, data.merge, data.flatten) = (next.terminator, next.merge, next.flatten);
        }
    }
    replace_values(func, &replacements);
    func.reorder_blocks(&reverse_postorder(func));
}

fn sweep(func: &mut Function) {
    let mut sources: Arena<Value, Vec<Value>> = Arena::filled(func.value_count(), Vec::new());
    let mut pending: Vec<Value> = func.instructions().filter(|&value| func.op(value).is(Traits::EFFECT)).collect();
    for block in func.blocks.items() {
        pending.extend(block.terminator.operand());
        for edge in block.terminator.edges() {
            func.blocks[edge.target].params.iter().zip(&edge.args).for_each(|(&param, &arg)| sources[param].push(arg));
        }
    }
    let mut is_used = Arena::filled(func.value_count(), false);
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_used[value], true) {
            pending.extend(func.args(value).iter().chain(&sources[value]));
        }
    }
    keep_values(func, |value| is_used[value]);
}

/// Those that only uncalled functions call go the next time.
fn drop_uncalled_functions(program: &mut Program) {
    let calls = |func: &Function| func.instructions().filter(|&value| func.op(value) == Op::Call).collect::<Vec<_>>();
    let mut is_called: Arena<Func, bool> = program.functions.handles().map(|func| func == Program::MAIN).collect();
    for func in program.functions.items() {
        calls(func).into_iter().for_each(|call| is_called[func.inst(call).callee()] = true);
    }
    let numbers = renumbered(&is_called);
    program.functions = kept(std::mem::take(&mut program.functions), &is_called);
    for func in program.functions.items_mut() {
        calls(func).into_iter().for_each(|call| func.inst_mut(call).imm = numbers[func.inst(call).callee()].into());
    }
}

pub fn named_variables(program: &mut Program) -> Arena<Var, bool> {
    let mut is_named = Arena::filled(program.variables.len(), false);
    map_variables(program, |var| {
        is_named[var] = true;
        var
    });
    is_named
}

pub fn keep_variables(program: &mut Program, keep: &Arena<Var, bool>) {
    let numbers = renumbered(keep);
    map_variables(program, |var| Var(numbers[var]));
    program.variables = kept(std::mem::take(&mut program.variables), keep);
}

fn map_variables(program: &mut Program, mut map: impl FnMut(Var) -> Var) {
    for variable in program.variables.items_mut() {
        variable.alias_of = variable.alias_of.map(&mut map);
    }
    for func in program.functions.items_mut() {
        for value in func.instructions().collect::<Vec<_>>() {
            let inst = func.inst_mut(value);
            match inst.op.row().form {
                Form::Access(_) => inst.imm = Access { var: map(inst.access().var), ..inst.access() }.imm(),
                Form::Image(_) => {
                    let mut access = inst.image_access();
                    (access.image, access.sampler) = (map(access.image), access.sampler.map(&mut map));
                    inst.imm = access.imm();
                }
                _ => {}
            }
        }
    }
}

/// The position that each item has among those that are kept.
pub fn renumbered<H: Handle>(keep: &Arena<H, bool>) -> Arena<H, u32> {
    keep.items().iter().scan(0, |next, &kept| Some(std::mem::replace(next, *next + u32::from(kept)))).collect()
}

pub fn kept<H: Handle, T>(items: Arena<H, T>, keep: &Arena<H, bool>) -> Arena<H, T> {
    items.into_items().into_iter().zip(keep.items()).filter(|&(_, &keep)| keep).map(|(item, _)| item).collect()
}
