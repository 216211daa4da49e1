//! Gathers the [`ShaderInfo`] of a program that is ready for emission.

use super::usage::{Scalars, VariableUse};
use super::{Specialised, Usage};
use crate::ir::{
    Attribute, Binding, BuiltIn, Count, FloatControls, Program, Role, Shape, Slot, Stage, Var, VariableKind,
};
use crate::target::{DescriptorKind, OutputLayout, Varying};
use crate::{AttributeUse, DescriptorInfo, ShaderInfo};
use smallvec::SmallVec;

/// The allocations of earlier results, kept for later ones.
#[derive(Default)]
pub struct Spares {
    names: Vec<String>,
    lists: Vec<Vec<u32>>,
}

/// Replaces all of `info`.
pub fn gather_info(
    info: &mut ShaderInfo,
    spares: &mut Spares,
    s: &Specialised,
    in_any_state: &Usage,
    descriptors: &[(Var, Binding)],
    float_controls: FloatControls,
) {
    let (program, usage) = (&*s.program, &*s.usage);
    clear(info, spares);
    s.diagnostics.iter().for_each(|&diagnostic| info.diagnostics.push(diagnostic));
    (info.stage, info.float_controls) = (program.stage, float_controls);
    (info.active_stream_mask, info.uses_end_primitive) = (usage.streams, usage.ends_primitives);
    info.draw_values = s.draw_values;
    info.writes_memory = usage.writes_by_address;
    info.workgroup_size = (program.stage == Stage::Compute).then_some(program.modes.workgroup_size);
    for (var, variable) in program.variables.iter() {
        let used = usage.var(var);
        match &variable.kind {
            VariableKind::Input(input) => add_attribute(&mut info.inputs_read, input, &used.scalars_read),
            VariableKind::Output(output) => {
                add_attribute(&mut info.outputs_written, output, &used.scalars_written);
                info.writes_memory |= output.capture.is_some();
                info.layer_viewport_relative |= output.viewport_relative && usage.declares(var, output);
                if program.stage != Stage::Fragment && output.stream == 0 && !s.spare_outputs.contains(&var) {
                    add_to_layout(&mut info.output_layout, spares, output, used);
                }
            }
            &VariableKind::PushConstants { start, end } if used.named => info.push_constants = Some((start, end)),
            _ => {}
        }
    }
    for &(var, binding) in descriptors {
        add_descriptor(info, spares.names.pop().unwrap_or_default(), program, usage, in_any_state, var, binding);
    }
}

/// Clears what is added to, and keeps the allocations. Every field is named, so that a new one cannot go stale.
fn clear(info: &mut ShaderInfo, spares: &mut Spares) {
    let ShaderInfo {
        inputs_read,
        outputs_written,
        output_layout: OutputLayout { varyings, clip_distances, cull_distances },
        descriptors,
        push_constants,
        texture_count,
        image_count,
        textures_used,
        images_used,
        image_buffers,
        msaa_images,
        writes_memory,
        layer_viewport_relative,
        diagnostics,
        stage: _,
        draw_values: _,
        state: _,
        active_stream_mask: _,
        uses_end_primitive: _,
        float_controls: _,
        workgroup_size: _,
    } = info;
    // In reverse, so that each allocation comes back to the place that it has grown for.
    while let Some(descriptor) = descriptors.pop() {
        spares.names.push(descriptor.name);
    }
    while let Some(varying) = varyings.pop() {
        spares.lists.push(varying.unwritten);
    }
    for used in [inputs_read, outputs_written] {
        used.locations.clear();
        used.builtins.clear();
    }
    diagnostics.clear();
    (*clip_distances, *cull_distances, *push_constants, *texture_count, *image_count) = Default::default();
    (*textures_used, *images_used, *image_buffers, *msaa_images) = Default::default();
    (*writes_memory, *layer_viewport_relative) = Default::default();
}

fn add_attribute(used: &mut AttributeUse, attribute: &Attribute, scalars: &Scalars) {
    let (first, shape) = match attribute.role {
        Role::Generic(first) => (first, &attribute.shape),
        Role::BuiltIn(builtin) => {
            if let (false, Err(position)) = (scalars.is_empty(), used.builtins.binary_search(&builtin)) {
                used.builtins.insert(position, builtin);
            }
            return;
        }
    };
    let mut add = |location: u32, components: u8| match used.locations.last() {
        _ if components == 0 => {}
        Some(&(last, _)) if last >= location => match used.locations.binary_search_by_key(&location, |it| it.0) {
            Ok(position) => used.locations[position].1 |= components,
            Err(position) => used.locations.insert(position, (location, components)),
        },
        _ => used.locations.push((location, components)),
    };
    for vector in 0..shape.vectors() {
        let lanes = scalars.run(vector * shape.lanes, shape.lanes);
        if shape.components_per_scalar() == 1 {
            add(first.location + vector, (lanes << first.component) as u8);
            continue;
        }
        for lane in (0..shape.lanes).filter(|lane| lanes >> lane & 1 != 0) {
            let Slot { location, component } = shape.slot_of(first, vector * shape.lanes + lane);
            add(location, 0b11 << component);
        }
    }
}

fn add_to_layout(layout: &mut OutputLayout, spares: &mut Spares, output: &Attribute, used: &VariableUse) {
    let shape = &output.shape;
    match output.role {
        Role::BuiltIn(BuiltIn::ClipDistance) if used.written => layout.clip_distances = shape.scalars(),
        Role::BuiltIn(BuiltIn::CullDistance) if used.written => layout.cull_distances = shape.scalars(),
        Role::BuiltIn(_) => {}
        Role::Generic(slot) => {
            let mut unwritten = spares.lists.pop().unwrap_or_default();
            unwritten.clear();
            unwritten.extend((0..shape.scalars()).filter(|&scalar| !used.scalars_written.has(scalar)));
            let shape = Shape { dims: SmallVec::from_slice(&shape.dims), ..*shape };
            layout.varyings.push(Varying { slot, shape, patch: output.patch, semantic: output.semantic, unwritten });
        }
    }
}

fn add_descriptor(
    info: &mut ShaderInfo,
    mut name: String,
    program: &Program,
    usage: &Usage,
    in_any_state: &Usage,
    var: Var,
    Binding { set, binding }: Binding,
) {
    let variable = &program.variables[var].kind;
    let (Some(kind), Some(descriptor)) = (variable.descriptor_kind(), variable.descriptor()) else { return };
    let count = match descriptor.count {
        Count::Single => Some(1),
        Count::Array(count) => Some(count),
        Count::Unbounded => None,
    };
    let written = usage.var(var).written;
    let used_bytes = match variable {
        VariableKind::Uniform(buffer)
            if program.variables[var].layout.is_none() && !in_any_state.var(var).has_aliases =>
        {
            Some((in_any_state.var(var).last_offset.min(buffer.size - 1) | 15).saturating_add(1))
        }
        _ => None,
    };
    name.clear();
    program.variables.append_label(var, &mut name);
    info.descriptors.push(DescriptorInfo { name, kind, set, binding, count, written, used_bytes });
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
