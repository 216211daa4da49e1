//! The descriptors of a job, with their contents.

use super::Halt;
use super::formats::{encode, texel_size, vulkan_format, widest};
use super::inputs::{comparisons, is_possible, variable};
use super::job::{Binding, Picture, Resource};
use crate::case::Case;
use ash::vk;
use shadewright_recompiler::ir::{Image, ImageUse, Stage};
use shadewright_recompiler::target::DescriptorKind as Kind;
use shadewright_recompiler::{DescriptorInfo, Module};
use shadewright_spirv::machine::{Buffer, ImageInput, Inputs, Latitude, Resources};

/// How many an unbounded array of samplers gets. The evaluator does not bound them, but the generator does.
const UNBOUNDED_SAMPLERS: u32 = 8;

pub(super) fn bindings(
    case: &Case,
    modules: &[Module],
    inputs: &Inputs,
    start: &Resources,
) -> Result<Vec<Binding>, Halt> {
    let mut bindings = Vec::<Binding>::new();
    for (stage, info) in modules.iter().flat_map(|m| m.info.descriptors.iter().map(|info| (m.info.stage, info))) {
        if bindings.iter().any(|other| (other.set, other.binding) == (info.set, info.binding)) {
            let detail =
                format!("two variables with inputs of their own share set {} binding {}", info.set, info.binding);
            return Err(Halt::cannot("shared-binding", detail));
        }
        bindings.push(binding(case, stage, info, inputs, start)?);
    }
    Ok(bindings)
}

fn binding(
    case: &Case,
    stage: Stage,
    info: &DescriptorInfo,
    inputs: &Inputs,
    start: &Resources,
) -> Result<Binding, Halt> {
    let unfit = |what: &str| Halt::cannot("inputs", format!("{stage} `{}` {what}", info.name));
    let (program, var) = variable(case, stage, &info.name).ok_or_else(|| unfit("is not in the case"))?;
    // A sampler that is used both ways gives undefined results in one, so that had better be the one that is skipped.
    let compares = match info.kind {
        Kind::Sampler => comparisons(program, var).all(|compares| compares),
        _ => comparisons(program, var).any(|compares| compares),
    };
    let mut elements: Vec<_> = match program.variables[var].kind.image() {
        Some(image) => {
            let element = |(index, element)| {
                let is_it =
                    |input: &&ImageInput| (input.stage, &input.name, input.element) == (stage, &info.name, element);
                let input = inputs.images.iter().find(is_it).filter(|input| is_possible(input, image))?;
                Some(Resource::Image(index, picture(input, image, compares)))
            };
            let elements: Option<_> = start.find_images(stage, &info.name).zip(0..).map(element).collect();
            elements.ok_or_else(|| unfit("has a size that Vulkan does not allow"))?
        }
        None if info.kind == Kind::Sampler => {
            (0..info.count.unwrap_or(UNBOUNDED_SAMPLERS)).map(|_| Resource::Sampler).collect()
        }
        None => {
            let alignment = if info.kind == Kind::UniformBuffer { 16 } else { 4 };
            let element = |index| Resource::Buffer(index, bytes(&start.buffers[index], alignment));
            start.find_buffers(stage, &info.name).map(element).collect()
        }
    };
    if elements.len() < info.count.unwrap_or(1) as usize {
        return Err(unfit("lacks inputs"));
    } else if elements.iter().any(|element| matches!(element, Resource::Buffer(_, bytes) if bytes.is_empty())) {
        return Err(unfit("is empty"));
    }
    elements.truncate(info.count.map_or(usize::MAX, |count| count as usize));
    let &DescriptorInfo { set, binding, kind, written: is_written, .. } = info;
    Ok(Binding { stage, label: info.name.clone(), set, binding, kind, is_written, compares, elements })
}

/// Padded with zeros.
pub(super) fn bytes(buffer: &Buffer, alignment: u32) -> Vec<u8> {
    let byte = |at: u32| buffer.load(at.into(), 8).unwrap_or_default().bits() as u8;
    (0..buffer.size().next_multiple_of(alignment)).map(byte).collect()
}

fn picture(input: &ImageInput, image: &Image, is_depth: bool) -> Picture {
    let (format, texels) = (input.format.unwrap_or(widest(image.texel_kind)), input.texels.0.as_chunks::<4>().0);
    let picture = Picture {
        format: vulkan_format(format),
        texel_size: texel_size(format) as u32,
        dim: image.dim,
        arrayed: image.arrayed,
        size: input.size,
        layers: input.layers,
        levels: input.levels,
        samples: input.samples,
        bytes: texels.iter().flat_map(|&texel| encode(format, texel)).collect(),
        first_texel: texels[0],
        attachment: match image.usage {
            ImageUse::InputAttachment { index } => Some(index + input.element),
            _ => None,
        },
    };
    if !is_depth {
        return picture;
    }
    let bytes = (0..texels.len()).flat_map(|texel| ((texel % 5) as f32 / 4.0).to_le_bytes()).collect();
    Picture { format: vk::Format::D32_SFLOAT, texel_size: 4, bytes, ..picture }
}

/// Vulkan may run any invocation before the rasterizer more than once, so those can rely on no memory that they write.
pub(super) fn unsettled(bindings: &[Binding]) -> Latitude {
    let mut latitude = Latitude::default();
    for binding in
        bindings.iter().filter(|binding| binding.compares || binding.is_written && binding.stage < Stage::Fragment)
    {
        for element in &binding.elements {
            match *element {
                Resource::Buffer(index, _) => latitude.unsettled_buffers.push(index),
                Resource::Image(index, _) => latitude.unsettled_images.push(index),
                Resource::Sampler => {}
            }
        }
    }
    latitude
}
