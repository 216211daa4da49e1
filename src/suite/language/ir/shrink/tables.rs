//! Clears away the layouts and specialisation constants that nothing names.

use super::tidy::{kept, renumbered};
use shadewright_recompiler::ir::{
    Arena, Count, Descriptor, Layout, LayoutData, Length, Op, Program, Spec, SpecOrigin, VariableKind,
};

pub fn tidy_tables(program: &mut Program) {
    if !program.layouts.is_empty() {
        drop_unused_layouts(program);
    }
    if !program.spec_constants.is_empty() {
        drop_outdated_sizes(program);
        drop_unused_constants(program);
    }
}

pub fn descriptor(kind: &mut VariableKind) -> Option<&mut Descriptor> {
    match kind {
        VariableKind::Uniform(buffer) | VariableKind::Storage(buffer) => Some(&mut buffer.descriptor),
        VariableKind::Image(image) => Some(&mut image.descriptor),
        VariableKind::Sampler(descriptor) => Some(descriptor),
        _ => None,
    }
}

/// Each size of a workgroup or an array, with the constant that may take its place.
pub fn each_size(program: &mut Program, mut visit: impl FnMut(u32, &mut Option<Spec>)) {
    for (size, spec) in program.modes.workgroup_size.into_iter().zip(&mut program.modes.specialised_workgroup_size) {
        visit(size, spec);
    }
    for variable in program.variables.items_mut() {
        if let VariableKind::Local(array) | VariableKind::Workgroup(array) = &mut variable.kind {
            visit(array.length, &mut array.specialised_length);
        } else if let Some(Descriptor { count: Count::Array(count), specialised_count, .. }) =
            descriptor(&mut variable.kind)
        {
            visit(*count, specialised_count);
        }
    }
}

/// A size that a step has changed is no longer its constant's default.
fn drop_outdated_sizes(program: &mut Program) {
    let defaults: Arena<Spec, u64> = program.spec_constants.items().iter().map(|constant| constant.default).collect();
    each_size(program, |size, spec| {
        spec.take_if(|spec| defaults[*spec].max(1) != u64::from(size));
    });
}

fn drop_unused_layouts(program: &mut Program) {
    let mut is_used = Arena::filled(program.layouts.len(), false);
    each_root_layout(program, |layout| is_used[*layout] = true);
    // A layout names only earlier ones.
    for layout in program.layouts.handles().rev() {
        if is_used[layout] {
            each_part(&mut program.layouts[layout], |part| is_used[*part] = true);
        }
    }
    let numbers = renumbered(&is_used);
    let renumber = |layout: &mut Layout| *layout = Layout(numbers[*layout]);
    program.layouts = kept(std::mem::take(&mut program.layouts), &is_used);
    program.layouts.items_mut().iter_mut().for_each(|data| each_part(data, renumber));
    each_root_layout(program, renumber);
}

fn each_root_layout(program: &mut Program, mut visit: impl FnMut(&mut Layout)) {
    for variable in program.variables.items_mut() {
        variable.layout.iter_mut().for_each(&mut visit);
        if let VariableKind::Input(attribute) | VariableKind::Output(attribute) = &mut variable.kind {
            attribute.member.iter_mut().for_each(|member| visit(&mut member.of));
        }
    }
}

fn each_part(data: &mut LayoutData, mut visit: impl FnMut(&mut Layout)) {
    match data {
        LayoutData::Array { element, .. } => visit(element),
        LayoutData::Struct { members, .. } => {
            std::sync::Arc::make_mut(members).iter_mut().for_each(|(_, member)| visit(member));
        }
        _ => {}
    }
}

fn drop_unused_constants(program: &mut Program) {
    let mut is_used = Arena::filled(program.spec_constants.len(), false);
    each_root_constant(program, |spec| is_used[*spec] = true);
    for (spec, constant) in program.spec_constants.iter().rev() {
        if let (true, SpecOrigin::Derived(_, operands)) = (is_used[spec], &constant.origin) {
            operands.iter().for_each(|&operand| is_used[operand] = true);
        }
    }
    let numbers = renumbered(&is_used);
    let renumber = |spec: &mut Spec| *spec = Spec(numbers[*spec]);
    program.spec_constants = kept(std::mem::take(&mut program.spec_constants), &is_used);
    for constant in program.spec_constants.items_mut() {
        if let SpecOrigin::Derived(_, operands) = &mut constant.origin {
            operands.iter_mut().for_each(renumber);
        }
    }
    each_root_constant(program, renumber);
}

fn each_root_constant(program: &mut Program, mut visit: impl FnMut(&mut Spec)) {
    each_size(program, |_, spec| spec.iter_mut().for_each(&mut visit));
    for data in program.layouts.items_mut() {
        if let LayoutData::Array { length: Length::Specialised(spec), .. } = data {
            visit(spec);
        }
    }
    for func in program.functions.items_mut() {
        for value in func.instructions().filter(|&value| func.op(value) == Op::Specialised).collect::<Vec<_>>() {
            let mut spec = func.inst(value).spec();
            visit(&mut spec);
            func.inst_mut(value).imm = spec.0.into();
        }
    }
}
