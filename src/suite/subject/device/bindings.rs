//! The descriptors of a job, with their contents.

use super::Halt;
use super::formats::{encode, texel_size, vulkan_format};
use super::inputs::{Declared, labels};
use super::job::{Binding, Picture, Resource, Slot};
use super::reflect::Reflection;
use ash::vk;
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::DescriptorKind as Kind;
use shadewright_spirv::machine::{Buffer, ImageInput, Inputs, Latitude, Resources};
use shadewright_spirv::module::Descriptor;
use spirv::Decoration;

/// A variable, with the stage that uses it.
type User<'s, 'a> = (&'s Reflection<'a>, &'s Descriptor<'a>);

/// One for each slot. `latitude` learns which of their contents the stages cannot rely on.
pub(super) fn bindings(
    stages: &[Reflection<'_>],
    slots: &[Slot],
    (inputs, start): (&Inputs, &Resources),
    latitude: &mut Latitude,
) -> Result<Vec<Binding>, Halt> {
    let mut bindings = Vec::new();
    for slot in slots {
        let users = stages.iter().flat_map(|stage| stage.descriptors().map(move |descriptor| (stage, descriptor)));
        let users: Vec<_> =
            users.filter(|(_, it)| (it.binding.set, it.binding.binding) == (slot.set, slot.binding)).collect();
        let (binding, copies) = binding(slot, &users, inputs, start)?;
        // Vulkan may run any invocation before the rasterizer more than once, so those can rely on no memory that
        // they write.
        if binding.compares || binding.is_written && binding.stage < Stage::Fragment {
            for element in binding.elements.iter().chain(&copies) {
                match *element {
                    Resource::Buffer(index, _) => latitude.unsettled_buffers.push(index),
                    Resource::Image(index, _) => latitude.unsettled_images.push(index),
                    Resource::Sampler => {}
                }
            }
        }
        bindings.push(binding);
    }
    Ok(bindings)
}

/// With it come the other stages' copies of its elements, which the evaluator keeps apart.
fn binding(
    slot: &Slot,
    users: &[User<'_, '_>],
    inputs: &Inputs,
    start: &Resources,
) -> Result<(Binding, Vec<Resource>), Halt> {
    let &Slot { set, binding, .. } = slot;
    let unshareable = |why: &str| Halt::cannot("shared-binding", format!("set {set} binding {binding} {why}"));
    let holders: Vec<_> = users.iter().filter(|(_, descriptor)| descriptor.kind != Kind::Sampler).collect();
    let Some(&(first, descriptor)) = holders.first().copied().or(users.first()) else {
        return Err(Halt::cannot("model", "no acceleration structure is made"));
    };
    let stage = first.stage().unwrap_or_default();
    let is_combined = slot.ty == vk::DescriptorType::COMBINED_IMAGE_SAMPLER;
    let kind = if is_combined { Kind::CombinedImageSampler } else { descriptor.kind };
    // A sampler that is used both ways gives undefined results in one, so that had better be the one that is skipped.
    let compares = match kind {
        Kind::Sampler => comparisons(users).all(|compares| compares),
        _ => comparisons(users).any(|compares| compares),
    };
    let writers: Vec<_> = users.iter().filter(|(stage, descriptor)| stage.may_write(descriptor)).collect();
    let is_written = !writers.is_empty();
    if is_written && users.iter().any(|(other, _)| other.stage() != Some(stage)) {
        return Err(unshareable("is written by one stage and used by another, in no fixed order"));
    }

    let mut all = Vec::new();
    for &&(user, descriptor) in &holders {
        for label in labels(user, descriptor) {
            all.push(elements((user, descriptor), label, slot.count, compares, inputs, start)?);
        }
    }
    let label = labels(first, descriptor).next();
    let is_same_variable = |&&(user, descriptor): &&User<'_, '_>| {
        !is_written || labels(user, descriptor).all(|other| Some(other) == label)
    };
    let is_alike = |pair: &[Vec<Resource>]| pair[0].iter().zip(&pair[1]).all(|(a, b)| a.has_contents_of(b));
    if !holders.iter().all(is_same_variable) || !all.windows(2).all(is_alike) {
        return Err(unshareable("has variables with contents or types of their own"));
    }
    all.sort_by_key(|elements| std::cmp::Reverse(elements.len()));
    let mut all = all.into_iter();
    let elements = match kind {
        Kind::Sampler => (0..slot.count).map(|_| Resource::Sampler).collect(),
        _ => all.next().unwrap_or_default(),
    };
    let label = label.map_or_else(|| format!("set {set} binding {binding}"), str::to_owned);
    if elements.len() < slot.count as usize {
        return Err(Halt::cannot("inputs", format!("{stage} `{label}` lacks inputs")));
    }
    Ok((Binding { stage, label, set, binding, kind, is_written, compares, elements }, all.flatten().collect()))
}

/// For each operation that filters with them, whether it compares depths.
fn comparisons(users: &[User<'_, '_>]) -> impl Iterator<Item = bool> {
    let names = users.iter().flat_map(|(stage, it)| stage.accesses(it.variable.id)).map(|inst| inst.class.opname);
    names
        .filter(|name| name.ends_with("Gather") || name.ends_with("Lod") && *name != "ImageQuerySizeLod")
        .map(|name| name.contains("Dref"))
}

fn elements(
    (user, descriptor): User<'_, '_>,
    label: &str,
    count: u32,
    compares: bool,
    inputs: &Inputs,
    start: &Resources,
) -> Result<Vec<Resource>, Halt> {
    let stage = user.stage().unwrap_or_default();
    let unfit = |what: &str| Halt::cannot("inputs", format!("{stage} `{label}` {what}"));
    if matches!(descriptor.kind, Kind::UniformBuffer | Kind::StorageBuffer) {
        let alignment = if descriptor.kind == Kind::UniformBuffer { 16 } else { 4 };
        let element = |index: usize| match &start.buffers[index] {
            buffer if buffer.size() == 0 => Err(unfit("is empty")),
            _ if start.buffer_addresses[index].is_some() => Err(unfit("has both a binding and an address")),
            buffer => Ok(Resource::Buffer(index, bytes(buffer, alignment))),
        };
        return start.find_buffers(stage, label).take(count as usize).map(element).collect();
    }
    let declared = Declared::of(user, descriptor).ok_or_else(|| unfit("has texels that are never given"))?;
    let attachment = user.view().number((descriptor.variable.id, None), Decoration::InputAttachmentIndex);
    let element = |(index, element)| {
        let is_it = |input: &&ImageInput| (input.stage, input.name.as_str(), input.element) == (stage, label, element);
        let input = inputs.images.iter().find(is_it).filter(|input| declared.allows(input));
        let input = input.ok_or_else(|| unfit("has a size that Vulkan does not allow"))?;
        if input.format != Some(declared.format) {
            return Err(unfit("is declared with two formats"));
        }
        let attachment = attachment.map(|first| first.saturating_add(element));
        Ok(Resource::Image(index, Picture { attachment, ..picture(input, declared, compares) }))
    };
    start.find_images(stage, label).zip(0..count).map(element).collect()
}

/// Padded with zeros.
pub(super) fn bytes(buffer: &Buffer, alignment: u32) -> Vec<u8> {
    let byte = |at: u32| buffer.load(at.into(), 8).unwrap_or_default().bits() as u8;
    (0..buffer.size().next_multiple_of(alignment)).map(byte).collect()
}

fn picture(input: &ImageInput, declared: Declared, is_depth: bool) -> Picture {
    let (format, texels) = (declared.format, input.texels.0.as_chunks::<4>().0);
    let picture = Picture {
        format: vulkan_format(format),
        texel_size: texel_size(format) as u32,
        dim: declared.dim,
        arrayed: declared.arrayed,
        size: input.size,
        layers: input.layers,
        levels: input.levels,
        samples: input.samples,
        bytes: texels.iter().flat_map(|&texel| encode(format, texel)).collect(),
        first_texel: texels[0],
        attachment: None,
    };
    if !is_depth {
        return picture;
    }
    let bytes = (0..texels.len()).flat_map(|texel| ((texel % 5) as f32 / 4.0).to_le_bytes()).collect();
    Picture { format: vk::Format::D32_SFLOAT, texel_size: 4, bytes, ..picture }
}
