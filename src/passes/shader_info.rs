//! Gathers the [`ShaderInfo`] of a program that is ready for emission.

use super::usage::Scalars;
use super::{Specialised, Usage};
use crate::ir::{Attribute, Binding, BuiltIn, Count, FloatControls, Program, Role, Stage, Var, VariableKind};
use crate::target::{DescriptorKind, OutputLayout, Varying};
use crate::{AttributeUse, DescriptorInfo, ShaderInfo};

pub fn shader_info(s: Specialised, descriptors: &[(Var, Binding)], float_controls: FloatControls) -> ShaderInfo {
    let (program, usage) = (&*s.program, &*s.usage);
    let variables = &program.variables;
    let push_constants = variables.iter().find_map(|(var, variable)| match variable.kind {
        VariableKind::PushConstants { start, end } if usage.var(var).named => Some((start, end)),
        _ => None,
    });
    let mut info = ShaderInfo {
        stage: program.stage,
        inputs_read: attribute_use(variables.inputs().map(|(var, input)| (input, usage.var(var).scalars_read))),
        outputs_written: attribute_use(
            variables.outputs().map(|(var, output)| (output, usage.var(var).scalars_written)),
        ),
        output_layout: output_layout(program, usage, &s.spare_outputs),
        descriptors: Vec::with_capacity(descriptors.len()),
        push_constants,
        texture_count: 0,
        image_count: 0,
        textures_used: 0,
        images_used: 0,
        image_buffers: 0,
        msaa_images: 0,
        writes_memory: variables.outputs().any(|(_, output)| output.capture.is_some()),
        layer_viewport_relative: variables
            .outputs()
            .any(|(var, output)| output.viewport_relative && usage.declares(var, output)),
        active_stream_mask: usage.streams,
        uses_end_primitive: usage.ends_primitives,
        float_controls,
        workgroup_size: (program.stage == Stage::Compute).then_some(program.modes.workgroup_size),
        diagnostics: s.diagnostics,
    };
    for &(var, binding) in descriptors {
        add_descriptor(&mut info, program, usage, var, binding);
    }
    info
}

fn attribute_use<'a>(attributes: impl Iterator<Item = (&'a Attribute, Scalars)>) -> AttributeUse {
    let mut used = AttributeUse::default();
    for (attribute, scalars) in attributes {
        for scalar in scalars.iter() {
            match attribute.role {
                Role::BuiltIn(builtin) => drop(used.builtins.insert(builtin)),
                Role::Generic(first) => {
                    let slot = attribute.shape.slot_of(first, scalar);
                    let components = (1 << attribute.shape.components_per_scalar()) - 1;
                    *used.locations.entry(slot.location).or_default() |= components << slot.component;
                }
            }
        }
    }
    used
}

fn output_layout(program: &Program, usage: &Usage, spare_outputs: &[Var]) -> OutputLayout {
    let mut layout = OutputLayout::default();
    let has_consumer = program.stage != Stage::Fragment;
    let outputs =
        program.variables.outputs().filter(|(var, output)| output.stream == 0 && !spare_outputs.contains(var));
    for (var, output) in outputs.filter(|_| has_consumer) {
        let (used, shape) = (usage.var(var), &output.shape);
        match output.role {
            Role::BuiltIn(BuiltIn::ClipDistance) if used.written => layout.clip_distances = shape.scalars(),
            Role::BuiltIn(BuiltIn::CullDistance) if used.written => layout.cull_distances = shape.scalars(),
            Role::BuiltIn(_) => {}
            Role::Generic(slot) => {
                let unwritten = (0..shape.scalars()).filter(|&scalar| !used.scalars_written.has(scalar)).collect();
                layout.varyings.push(Varying { slot, shape: shape.clone(), patch: output.patch, unwritten });
            }
        }
    }
    layout
}

fn add_descriptor(
    info: &mut ShaderInfo,
    program: &Program,
    usage: &Usage,
    var: Var,
    Binding { set, binding }: Binding,
) {
    let variable = &program.variables[var].kind;
    let (Some(kind), Some(descriptor)) = (DescriptorKind::of(variable), variable.descriptor()) else { return };
    let count = match descriptor.count {
        Count::Single => Some(1),
        Count::Array(count) => Some(count),
        Count::Unbounded => None,
    };
    let written = usage.var(var).written;
    info.descriptors.push(DescriptorInfo { name: program.variables.label(var), kind, set, binding, count, written });
    info.writes_memory |= written;
    let bit = 1u64.checked_shl(binding).unwrap_or(0);
    let (total, mask) = match kind {
        DescriptorKind::CombinedImageSampler | DescriptorKind::SampledImage | DescriptorKind::UniformTexelBuffer => {
            (&mut info.texture_count, &mut info.textures_used)
        }
        DescriptorKind::StorageTexelBuffer => {
            info.image_buffers |= bit;
            (&mut info.image_count, &mut info.images_used)
        }
        DescriptorKind::StorageImage => {
            info.msaa_images |= if variable.image().is_some_and(|image| image.multisampled) { bit } else { 0 };
            (&mut info.image_count, &mut info.images_used)
        }
        _ => return,
    };
    *total = total.saturating_add(count.unwrap_or(1));
    *mask |= bit;
}
