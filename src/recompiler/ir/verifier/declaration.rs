//! Modes, and the variables other than inputs and outputs.

use super::attribute::Interface;
use super::tables::check_count;
use super::{Checked, Located, Site, at};
use crate::ir::text::is_identifier;
use crate::ir::{
    Access, Count, Dim, Image, ImageUse, LayoutData, Modes, Program, Stage, TexelKind, Var, Variable, VariableKind,
    Visibility,
};
use rustc_hash::FxHashSet;

pub fn check(program: &Program) -> Located {
    at(Site::Program, check_program(program))?;
    let mut seen =
        Seen { names: FxHashSet::default(), push_constants: false, interface: Interface::new(program.stage) };
    for (var, variable) in program.variables.iter() {
        at(Site::Variable(var), seen.check_variable(variable, program.stage))?;
        at(Site::Variable(var), check_references(program, var))?;
    }
    Ok(())
}

fn check_program(program: &Program) -> Checked {
    require!(!program.functions.is_empty(), "a program needs an entry point");
    require!(program.variables.len() < Access::MAX_VARIABLES, "the program has too many variables");
    let modes = program.modes;
    require!(modes == own_modes(modes, program.stage), "a mode belongs to another stage");
    let invocations = modes.workgroup_size.iter().try_fold(1u32, |product, &length| product.checked_mul(length));
    require!(invocations.is_some_and(|count| count > 0), "a workgroup has from 1 to 2^32 - 1 invocations");
    require!(modes.invocations > 0, "a geometry shader has at least one invocation");
    for (spec, size) in modes.specialised_workgroup_size.into_iter().zip(modes.workgroup_size) {
        spec.map_or(Ok(()), |spec| check_count(program, spec, Some(size)))?;
    }
    Ok(())
}

/// What a variable says of the program's tables, and of other variables.
fn check_references(program: &Program, var: Var) -> Checked {
    let Variable { kind, layout, alias_of, contents, .. } = &program.variables[var];
    if let Some(layout) = *layout {
        let is_struct = matches!(program.layouts.get(layout), Some(LayoutData::Struct { .. }));
        require!(is_struct && kind.is_byte_addressed(), "only a buffer has a layout, and that is a struct");
    }
    if let Some(other) = *alias_of {
        let is_alike = |other: &Variable| {
            other.alias_of.is_none()
                && other.kind.descriptor() == kind.descriptor()
                && other.kind.descriptor_kind() == kind.descriptor_kind()
        };
        let is_buffer = kind.is_byte_addressed() && kind.descriptor().is_some();
        require!(
            is_buffer && other < var && is_alike(&program.variables[other]),
            "an alias is of an earlier buffer of its kind, with its descriptor"
        );
    }
    if let Some(contents) = contents {
        let VariableKind::Local(array) = kind else { return Err(broken!("only a local has contents")) };
        let fits = contents.len() == array.length as usize && contents.iter().all(|&bits| bits <= array.scalar.mask());
        require!(fits && !array.zeroed && array.specialised_length.is_none(), "contents give each scalar, once");
    }
    match kind {
        VariableKind::Local(array) | VariableKind::Workgroup(array) => {
            array.specialised_length.map_or(Ok(()), |spec| check_count(program, spec, Some(array.length)))
        }
        VariableKind::Input(attribute) | VariableKind::Output(attribute) => {
            let is_there = attribute.member.is_none_or(|member| program.layouts.get(member.of).is_some());
            require!(is_there, "the layout does not exist");
            Ok(())
        }
        _ => match kind.descriptor().and_then(|it| Some((it.count, it.specialised_count?))) {
            Some((Count::Array(count), spec)) => check_count(program, spec, Some(count)),
            Some(_) => Err(broken!("only an array has a specialised count")),
            None => Ok(()),
        },
    }
}

/// `modes` with those of other stages at their defaults.
fn own_modes(modes: Modes, stage: Stage) -> Modes {
    let Modes { float_controls, vulkan_memory_model, subgroup_rules, nv_extensions, .. } = modes;
    let base = Modes { float_controls, vulkan_memory_model, subgroup_rules, nv_extensions, ..Modes::default() };
    match stage {
        Stage::Vertex => base,
        Stage::TessControl | Stage::TessEval => {
            let Modes { output_vertices, tess_primitive, tess_spacing, tess_clockwise, tess_point_mode, .. } = modes;
            Modes { output_vertices, tess_primitive, tess_spacing, tess_clockwise, tess_point_mode, ..base }
        }
        Stage::Geometry => {
            let Modes { output_vertices, input_topology, output_topology, forgets_outputs, invocations, .. } = modes;
            let keeps_topology = modes.keeps_topology && output_topology != crate::ir::OutputTopology::Points;
            Modes {
                output_vertices,
                input_topology,
                output_topology,
                keeps_topology,
                forgets_outputs,
                invocations,
                ..base
            }
        }
        Stage::Fragment => {
            let Modes { early_fragment_tests, depth_hint, interlock, .. } = modes;
            Modes { early_fragment_tests, depth_hint, interlock, ..base }
        }
        Stage::Compute => {
            let Modes { workgroup_size, specialised_workgroup_size, derivative_group, .. } = modes;
            Modes { workgroup_size, specialised_workgroup_size, derivative_group, ..base }
        }
    }
}

/// What the variables so far have taken.
struct Seen<'a> {
    names: FxHashSet<&'a str>,
    push_constants: bool,
    interface: Interface,
}

impl<'a> Seen<'a> {
    fn check_variable(&mut self, variable: &'a Variable, stage: Stage) -> Checked {
        if let Some(name) = variable.name.as_deref() {
            require!(is_identifier(name), "a name is a letter or `_`, then those and digits");
            require!(self.names.insert(name), "another variable has this name");
        }
        let count = variable.kind.descriptor().map(|descriptor| descriptor.count);
        require!(count != Some(Count::Array(0)), "an array of descriptors is not empty");
        match &variable.kind {
            VariableKind::Local(array) => {
                require!(array.length > 0, "an array is not empty");
                require!(!array.volatile, "a local is not volatile");
            }
            VariableKind::Workgroup(array) => {
                require!(stage == Stage::Compute, "only compute shaders have workgroup memory");
                require!(array.length > 0, "an array is not empty");
            }
            VariableKind::Input(attribute) => self.interface.check(attribute, false)?,
            VariableKind::Output(attribute) => self.interface.check(attribute, true)?,
            VariableKind::Uniform(buffer) => {
                require!(
                    buffer.size > 0 && buffer.size % 4 == 0,
                    "a uniform buffer's size is a positive multiple of 4"
                );
                require!(!buffer.coherent && !buffer.volatile, "a uniform buffer is neither coherent nor volatile");
                require!(!buffer.aliased, "a uniform buffer is not aliased");
                require!(!buffer.robust, "only a storage buffer is robust");
                require!(buffer.address_alignment.is_none(), "only a storage buffer is reached by its address");
            }
            VariableKind::Storage(buffer) => {
                require!(buffer.size % 4 == 0, "a buffer's size is a multiple of 4");
                require!(buffer.address_alignment.is_none_or(u32::is_power_of_two), "an alignment is a power of two");
                check_visibility(buffer.visibility, stage)?;
            }
            VariableKind::PushConstants { start, end } => {
                require!(start < end && start % 4 == 0 && end % 4 == 0, "push constants are one or more whole words");
                require!(!self.push_constants, "a program has one range of push constants");
                self.push_constants = true;
            }
            VariableKind::Image(image) => check_image(image, stage)?,
            VariableKind::Sampler(_) => {}
        }
        Ok(())
    }
}

fn check_visibility(visibility: Visibility, stage: Stage) -> Checked {
    require!(visibility != Visibility::Workgroup || stage == Stage::Compute, "only compute shaders have workgroups");
    Ok(())
}

fn check_image(image: &Image, stage: Stage) -> Checked {
    check_visibility(image.visibility, stage)?;
    require!(!image.wide || image.texel_kind != TexelKind::Float, "only integer texels are wide");
    require!(!image.arrayed || !matches!(image.dim, Dim::D3 | Dim::Buffer), "3D and buffer images are not arrayed");
    require!(!image.multisampled || image.dim == Dim::D2, "only 2D images are multisampled");
    match image.usage {
        ImageUse::Combined => require!(image.dim != Dim::Buffer, "a texel buffer has no sampler"),
        ImageUse::Storage { format: Some(format), .. } => {
            let agrees = format.texel_kind() == image.texel_kind && format.is_wide() == image.wide;
            require!(agrees, "the format gives another kind of texel");
        }
        ImageUse::InputAttachment { .. } => {
            require!(stage == Stage::Fragment, "only fragment shaders have input attachments");
            require!(image.dim == Dim::D2 && !image.arrayed, "an input attachment is 2D and not arrayed");
        }
        ImageUse::Texture | ImageUse::Storage { .. } => {}
    }
    Ok(())
}
