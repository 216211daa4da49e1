//! Steps on variables.

use super::operands::without_image_operands;
use super::{Edit, rebuild};
use crate::case::Case;
use crate::language::ir::shrink::tables::{descriptor, each_size};
use crate::language::ir::shrink::tidy::{keep_variables, named_variables};
use shadewright_recompiler::ir::{
    Access, Count, Flags, Form, Function, ImageOperand, ImageUse, Value, Var, VariableKind,
};

/// Outputs that nothing writes, which tidying leaves since they are part of the interface.
pub fn drop_unused(case: &mut Case, edit: &mut Edit<'_>) {
    for program in case.source.programs_mut() {
        let mut keep = named_variables(program);
        keep.items_mut().iter_mut().filter(|named| !**named).for_each(|keep| *keep = !edit.takes_next());
        keep_variables(program, &keep);
    }
}

/// Keeps the first element of an array of descriptors.
pub fn drop_descriptor_arrays(case: &mut Case, edit: &mut Edit<'_>) {
    for program in case.source.programs_mut() {
        for var in program.variables.handles() {
            let Some(descriptor) = descriptor(&mut program.variables[var].kind) else { continue };
            if descriptor.count == Count::Single || !edit.takes_next() {
                continue;
            }
            (descriptor.count, descriptor.specialised_count) = (Count::Single, None);
            let own = (program.stage, program.variables.label(var));
            case.inputs.buffers.retain(|it| it.element == 0 || (it.stage, &it.name) != (own.0, &own.1));
            case.inputs.images.retain(|it| it.element == 0 || (it.stage, &it.name) != (own.0, &own.1));
            for func in program.functions.items_mut() {
                func.instructions().collect::<Vec<_>>().into_iter().for_each(|value| drop_element(func, value, var));
            }
        }
    }
}

fn drop_element(func: &mut Function, value: Value, var: Var) {
    let inst = *func.inst(value);
    match inst.op.row().form {
        Form::Access(_) if inst.access().var == var => {
            let args = func.args(value).to_vec();
            rebuild(func, value, inst.imm, &args[..args.len() - 1]);
        }
        Form::Image(_) if inst.image_access().image == var => {
            without_image_operands(func, value, &[ImageOperand::Element])
        }
        Form::Image(_) if inst.image_access().sampler == Some(var) => {
            without_image_operands(func, value, &[ImageOperand::SamplerElement]);
        }
        _ => return,
    }
    func.inst_mut(value).flags.remove(Flags::NON_UNIFORM);
}

/// A buffer becomes words, and the accesses to another declaration of one go to the first.
pub fn drop_layouts(case: &mut Case, edit: &mut Edit<'_>) {
    for program in case.source.programs_mut() {
        for var in program.variables.handles() {
            edit.reset(&mut program.variables[var].layout);
            let Some(principal) = program.variables[var].alias_of.filter(|_| edit.takes_next()) else { continue };
            program.variables[principal].layout = None;
            for func in program.functions.items_mut() {
                for value in func.instructions().collect::<Vec<_>>() {
                    if let Some(place) = func.place(value).filter(|place| place.access.var == var) {
                        func.inst_mut(value).imm = Access { var: principal, ..place.access }.imm();
                    }
                }
            }
        }
    }
}

/// Sizes keep their defaults.
pub fn freeze_sizes(case: &mut Case, edit: &mut Edit<'_>) {
    for program in case.source.programs_mut() {
        each_size(program, |_, spec| edit.reset(spec));
    }
}

pub fn drop_qualifiers(case: &mut Case, edit: &mut Edit<'_>) {
    for variable in case.source.programs_mut().iter_mut().flat_map(|program| program.variables.items_mut()) {
        if let Some(descriptor) = descriptor(&mut variable.kind) {
            edit.reset(&mut descriptor.binding);
        }
        match &mut variable.kind {
            VariableKind::Input(attribute) | VariableKind::Output(attribute) => {
                edit.reset(&mut attribute.member);
                edit.reset(&mut attribute.relaxed);
                edit.reset(&mut attribute.capture);
                edit.reset(&mut attribute.sampling);
                edit.reset(&mut attribute.interpolation);
                edit.reset(&mut attribute.invariant);
                edit.reset(&mut attribute.stream);
                edit.reset(&mut attribute.blend_index);
                edit.reset(&mut attribute.viewport_relative);
                edit.reset(&mut attribute.shape.signed);
                edit.reset(&mut attribute.shape.matrix);
                edit.reset(&mut attribute.shape.dims);
            }
            VariableKind::Storage(buffer) => {
                edit.reset(&mut buffer.coherent);
                edit.reset(&mut buffer.volatile);
                edit.reset(&mut buffer.aliased);
                edit.reset(&mut buffer.visibility);
            }
            VariableKind::Image(image) => {
                edit.reset(&mut image.depth);
                edit.reset(&mut image.aliased);
                edit.reset(&mut image.visibility);
                edit.reset(&mut image.relaxed);
                if let ImageUse::Storage { coherent, volatile, .. } = &mut image.usage {
                    edit.reset(coherent);
                    edit.reset(volatile);
                }
            }
            VariableKind::Local(array) | VariableKind::Workgroup(array) => {
                edit.reset(&mut array.zeroed);
                let half = array.length.div_ceil(2);
                edit.set(&mut array.length, half);
                if variable.contents.take_if(|_| edit.takes_next()).is_some() {
                    array.zeroed = true;
                }
                variable.contents = variable.contents.take().map(|contents| contents[..array.length as usize].into());
            }
            _ => {}
        }
    }
}
