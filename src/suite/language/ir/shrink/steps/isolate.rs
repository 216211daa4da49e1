//! The boldest step: one value of one invocation, as a compute shader that stores it.

use super::Edit;
use super::inputs::{Scratch, fewest_lanes};
use super::values::{cast, freeze_inputs, is_ordinary, storable};
use crate::case::Case;
use crate::language::ir::shrink::tidy::{keep_variables, named_variables};
use shadewright_recompiler::RuntimeInfo;
use shadewright_recompiler::ir::{
    Builder, Form, Function, Merge, Modes, Op, Program, Stage, Terminator, Type, Value, VariableKind,
};
use shadewright_spirv::shrink::Places;

/// The places are the values of the entry points, last first, and then no value at all.
pub fn isolate_value(case: &mut Case, edit: &mut Edit<'_>) {
    let mut places = Vec::new();
    for (stage, program) in case.source.programs().iter().enumerate() {
        let main = program.main();
        let values = main.blocks.items().iter().flat_map(|block| block.params.iter().chain(&block.body));
        let shown =
            values.filter(|&&value| main.ty(value) != Type::VOID && is_ordinary(main, value)).map(|&value| Some(value));
        places.extend(std::iter::once(None).chain(shown).map(|value| (stage, value)));
    }
    let chosen: Vec<_> = places.into_iter().rev().filter(|_| edit.takes_next()).collect();
    let Some(&(stage, value)) = chosen.first() else { return };

    let program = &mut case.source.programs_mut()[stage];
    drop_results(program);
    if let Some(value) = value {
        let ty = storable(program.main().ty(value));
        let (var, offset) = Scratch::Shown.append(&mut program.variables, &mut case.inputs, program.stage, ty, [0; 4]);
        if let Some(mut b) = cut_after(program.main_mut(), value) {
            let shown = cast(&mut b, value, ty);
            b.store_at(var, offset, shown);
        }
    }
    freeze_inputs(case, &mut Edit::new(edit.traces, edit.lane, &mut Places::all()));
    keep_as_compute(case, stage);
}

/// Removes what the host would see, but for atomics, which may be what is shown.
fn drop_results(program: &mut Program) {
    for func in program.functions.items_mut() {
        for block in func.blocks.handles() {
            let mut body = std::mem::take(&mut func.blocks[block].body);
            body.retain(|&value| match (func.op(value), func.op(value).row().form) {
                (Op::Store, _) => {
                    !matches!(program.variables[func.inst(value).access().var].kind, VariableKind::Output(_))
                }
                (Op::Demote | Op::InterlockBegin | Op::InterlockEnd, _) | (_, Form::Stream) => false,
                _ => true,
            });
            func.blocks[block].body = body;
        }
    }
}

/// Makes the function return right after `value`, and gives a builder that stands there.
fn cut_after(func: &mut Function, value: Value) -> Option<Builder<'_>> {
    let (block, _) = func.blocks.iter().find(|(_, data)| data.params.contains(&value) || data.body.contains(&value))?;
    let data = &mut func.blocks[block];
    data.body.truncate(data.body.iter().position(|&other| other == value).map_or(0, |position| position + 1));
    (data.terminator, data.merge) = (Terminator::Return(None), Merge::None);
    Some(Builder::new(func, block))
}

fn keep_as_compute(case: &mut Case, stage: usize) {
    let mut program = case.source.programs_mut().swap_remove(stage);
    let (old, inputs) = (program.stage, &mut case.inputs);
    inputs.buffers.retain(|buffer| buffer.stage == old);
    inputs.images.retain(|image| image.stage == old);
    inputs.buffers.iter_mut().for_each(|buffer| buffer.stage = Stage::Compute);
    inputs.images.iter_mut().for_each(|image| image.stage = Stage::Compute);
    program.stage = Stage::Compute;
    program.modes = Modes { float_controls: program.modes.float_controls, ..Modes::default() };
    let named = named_variables(&mut program);
    keep_variables(&mut program, &named);
    (*case.source.programs_mut(), case.runtime) = (vec![program], RuntimeInfo::default());
    fewest_lanes(case, &mut Edit::new(&[], 0, &mut Places::all()));
}
