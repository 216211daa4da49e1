//! A case's inputs, brought to what a device can be given.

use super::Halt;
use super::formats::{decode, encode, widest};
use super::reflect::{Reflection, texel_kind};
use shadewright_recompiler::ir::{Dim, Format, Scalar, Stage};
use shadewright_recompiler::target::DescriptorKind as Kind;
use shadewright_spirv::machine::{Draw, FRAME, ImageInput, Inputs, Resources};
use shadewright_spirv::module::{Descriptor, Number};

/// What a variable says of its images.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Declared {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Its own, or else the one that holds any texel.
    pub format: Format,
    pub has_levels: bool,
}

impl Declared {
    /// `None` for what is no image, and for texels of 64 bits.
    pub fn of(stage: &Reflection<'_>, descriptor: &Descriptor<'_>) -> Option<Self> {
        let view = stage.view();
        let image = view.image_type(view.without_arrays(descriptor.variable.pointee))?;
        let texel = Number::of(view.definition(image.texel)?).filter(|number| number.scalar != Scalar::I64)?;
        let own = Format::ALL.iter().copied().find(|format| image.storage && format.spirv() == image.format);
        Some(Self {
            dim: match image.dim {
                spirv::Dim::Dim1D => Dim::D1,
                spirv::Dim::Dim3D => Dim::D3,
                spirv::Dim::DimCube => Dim::Cube,
                spirv::Dim::DimBuffer => Dim::Buffer,
                _ => Dim::D2,
            },
            arrayed: image.arrayed,
            multisampled: image.multisampled,
            format: own.unwrap_or(widest(texel_kind(texel))),
            has_levels: matches!(descriptor.kind, Kind::SampledImage | Kind::CombinedImageSampler)
                && !image.multisampled,
        })
    }

    /// Whether Vulkan has images of the shape, declared so.
    pub fn allows(self, input: &ImageInput) -> bool {
        let [width, height, depth] = input.size;
        let (has_shape, faces) = match self.dim {
            Dim::D1 | Dim::Buffer => (height == 1 && depth == 1, 1),
            Dim::D2 => (depth == 1, 1),
            Dim::D3 => (true, 1),
            Dim::Cube => (width == height && depth == 1, 6),
        };
        let most_levels = if self.has_levels { width.max(height).max(depth).ilog2() + 1 } else { 1 };
        let has_layers = if self.arrayed { input.layers.is_multiple_of(faces) } else { input.layers == faces };
        let has_samples =
            input.samples.is_power_of_two() && input.samples <= 64 && self.multisampled == (input.samples > 1);
        has_shape && has_layers && has_samples && input.levels <= most_levels
    }
}

/// The inputs' names for the buffers or images at a descriptor's binding.
pub(super) fn labels<'a>(
    stage: &Reflection<'a>,
    descriptor: &Descriptor<'_>,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let place = (descriptor.binding.set, descriptor.binding.binding);
    let bound = stage.part.descriptors.iter().filter(move |it| (it.set, it.binding) == place && !it.is_sampler);
    bound.map(|it| it.name.as_str())
}

/// One instance is drawn, with no other view or draw. Texels become ones that their formats hold.
///
/// With `drops_levels`, a texture whose level is only ever found from derivatives keeps its first, since no result
/// could be predicted otherwise.
pub(super) fn fit(stages: &[Reflection<'_>], inputs: &mut Inputs, drops_levels: bool) -> Result<(), Halt> {
    inputs.draw = Draw { instance: 0, draw_index: 0, view_index: 0, ..inputs.draw };
    let users = |input: &ImageInput| {
        let all = stages.iter().flat_map(|stage| stage.descriptors().map(move |descriptor| (stage, descriptor)));
        let is_it = |&(stage, descriptor): &(&Reflection<'_>, &Descriptor<'_>)| {
            stage.stage() == Some(input.stage)
                && descriptor.kind != Kind::Sampler
                && labels(stage, descriptor).any(|label| label == input.name)
        };
        all.filter(is_it).collect::<Vec<_>>()
    };
    let mut bindings = Vec::new();
    for input in &mut inputs.images {
        let users = users(input);
        bindings.push(users.first().map(|(_, descriptor)| (descriptor.binding, input.element)));
        let Some(&(stage, descriptor)) = users.first() else { continue };
        input.format = Declared::of(stage, descriptor).map(|declared| declared.format);
        if descriptor.kind == Kind::InputAttachment {
            input.size = [FRAME[0], FRAME[1], 1];
        }
        let mut accesses = users.iter().flat_map(|(stage, descriptor)| stage.accesses(descriptor.variable.id));
        if drops_levels
            && accesses.all(|inst| inst.class.opname == "Load" || inst.class.opname.ends_with("ImplicitLod"))
        {
            input.levels = 1;
        }
    }
    let (resources, given) = (Resources::new(inputs)?, inputs.images.clone());
    for (position, input) in inputs.images.iter_mut().enumerate() {
        let Some(format) = input.format else { continue };
        // Stages that share a binding share the texels that are made up for it.
        let is_twin = |&other: &usize| {
            let renamed = ImageInput { stage: input.stage, name: input.name.clone(), ..given[other].clone() };
            bindings[other].is_some() && bindings[other] == bindings[position] && renamed == *input
        };
        let first = &given[(0..position).find(is_twin).unwrap_or(position)];
        let texels = resources.images[image_index(&resources, first.stage, &first.name, first.element)].texels();
        // A multisampled image can only be cleared.
        let source = |texel: usize| texels[if input.samples > 1 { 0 } else { texel }].map(|cell| cell.bits() as u32);
        let held = |texel| decode(format, &encode(format, source(texel)).collect::<Vec<_>>());
        input.texels = (0..texels.len()).flat_map(held).collect();
    }
    Ok(())
}

fn image_index(resources: &Resources, stage: Stage, name: &str, element: u32) -> usize {
    resources.find_images(stage, name).start + element as usize
}
