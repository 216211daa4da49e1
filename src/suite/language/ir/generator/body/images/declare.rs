//! Declaring an image that an operation can work on, and giving it a size.

use super::{Picture, Sharing};
use crate::language::ir::generator::body::{Body, resources};
use shadewright_recompiler::ir::{Dim, Format, Image, ImageForm, ImageUse, Stage, TexelKind, Var, VariableKind};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::machine::{Encoding, ImageInput, Words};

const ATOMIC_FORMATS: &[Format] = &[Format::R32i, Format::R32ui, Format::R64i, Format::R64ui];

/// Whether docs/ir.md lets an operation of `form` work on `image`.
pub(super) fn suits(form: ImageForm, image: &Image) -> bool {
    let is_texture = matches!(image.usage, ImageUse::Combined | ImageUse::Texture);
    let is_attachment = matches!(image.usage, ImageUse::InputAttachment { .. });
    match form {
        ImageForm::Gather => image.has_levels() && matches!(image.dim, Dim::D2 | Dim::Cube),
        ImageForm::SampleImplicit | ImageForm::SampleExplicit | ImageForm::QueryLevel | ImageForm::Levels => {
            image.has_levels()
        }
        ImageForm::Fetch => is_texture && image.dim != Dim::Cube,
        ImageForm::Load => !is_texture,
        ImageForm::Store => image.is_storage(),
        ImageForm::Atomic | ImageForm::CompareExchange | ImageForm::AtomicLoad | ImageForm::AtomicStore => {
            matches!(image.usage, ImageUse::Storage { format: Some(format), .. } if ATOMIC_FORMATS.contains(&format))
        }
        ImageForm::Size => !is_attachment,
        ImageForm::Samples => image.multisampled && !is_attachment,
    }
}

impl Body<'_> {
    pub(super) fn declare_picture(&mut self, form: ImageForm, sharing: Sharing) -> Picture {
        let mut image = loop {
            let image = self.any_image(form);
            if suits(form, &image) && self.host_has(&image) {
                break image;
            }
        };
        image.descriptor = self.descriptor(25);
        if let ImageUse::InputAttachment { index } = &mut image.usage {
            *index = self.resources.attachments;
            self.resources.attachments += resources::length(image.descriptor.count);
        }
        let var = self.program.variables.declare(VariableKind::Image(image));
        let picture = self.measure(var, image, sharing);
        self.supply_texels(&picture);
        self.resources.pictures.push(picture);
        picture
    }

    fn any_image(&mut self, form: ImageForm) -> Image {
        let dice = &mut self.dice;
        let mut texel_kind = dice.pick(&[TexelKind::Float, TexelKind::Float, TexelKind::Signed, TexelKind::Unsigned]);
        let mut dim = dice.pick(&[Dim::D1, Dim::D2, Dim::D2, Dim::D2, Dim::D3, Dim::Cube, Dim::Buffer]);
        let mut arrayed = !matches!(dim, Dim::D3 | Dim::Buffer) && dice.chance(35);
        let usage = match dice.below(7) {
            0 | 1 if dim != Dim::Buffer => ImageUse::Combined,
            0..4 => ImageUse::Texture,
            4 if self.program.stage == Stage::Fragment => {
                (dim, arrayed) = (Dim::D2, false);
                ImageUse::InputAttachment { index: 0 }
            }
            _ => {
                let format = dice.maybe(80, if form.is_atomic() { ATOMIC_FORMATS } else { Format::ALL });
                texel_kind = format.map_or(texel_kind, Format::texel_kind);
                ImageUse::Storage { format, coherent: dice.chance(20), volatile: dice.chance(10) }
            }
        };
        let may_be_depth =
            matches!(usage, ImageUse::Combined | ImageUse::Texture) && !matches!(dim, Dim::D3 | Dim::Buffer);
        let depth = may_be_depth && texel_kind == TexelKind::Float && dice.chance(25);
        let multisampled = dim == Dim::D2 && dice.chance(30);
        let (wide, is_coherent) = match usage {
            ImageUse::Storage { format, coherent, .. } => (format.is_some_and(Format::is_wide), coherent),
            _ => (false, false),
        };
        let visibility = self.visibility(is_coherent);
        Image { arrayed, multisampled, depth, wide, visibility, ..Image::new(usage, dim, texel_kind) }
    }

    fn host_has(&self, image: &Image) -> bool {
        let has = |feature| self.host.has(feature);
        let has_storage = match image.usage {
            ImageUse::Storage { format, .. } => {
                let unformatted = has(Feature::ReadWithoutFormat) && has(Feature::WriteWithoutFormat);
                // Devices seldom have these with several samples.
                let is_rare =
                    image.multisampled && format.is_some_and(|format| Encoding::of(format) == Encoding::Snorm);
                !(is_rare && self.host.device().is_some())
                    && format.map_or(unformatted, |format| self.host.has_format(format))
                    && (!image.multisampled || has(Feature::StorageImageMultisample))
            }
            _ => true,
        };
        // A device draws with one sample, and its input attachments have one layer.
        let is_attachment = matches!(image.usage, ImageUse::InputAttachment { .. });
        let fits_frame =
            self.invocation.scene.is_none_or(|scene| !is_attachment || !image.multisampled && !scene.is_layered);
        has_storage && fits_frame && (image.dim != Dim::Cube || !image.arrayed || has(Feature::CubeArray))
    }

    fn measure(&mut self, var: Var, image: Image, sharing: Sharing) -> Picture {
        let dice = &mut self.dice;
        let width = dice.pick(if sharing == Sharing::ByColumn { &[5, 8, 9] } else { &[1, 2, 3, 4, 5, 8] });
        let size = match image.dim {
            Dim::D1 | Dim::Buffer => [width, 1, 1],
            Dim::D2 => [width, dice.range(1..=4), 1],
            Dim::D3 => [width, dice.range(1..=3), dice.range(1..=4)],
            Dim::Cube => [width.min(3), width.min(3), 1],
        };
        let layers = if image.arrayed { dice.range(1..=2) } else { 1 } * if image.dim == Dim::Cube { 6 } else { 1 };
        let most_levels = size.into_iter().fold(1, u32::max).ilog2() + 1;
        let levels = if image.has_levels() { dice.range(1..=most_levels + 1).min(most_levels) } else { 1 };
        let samples = match image.multisampled {
            // Four is the count that every device has.
            true if self.invocation.scene.is_some() => 4,
            true => dice.pick(&[2, 4]),
            false => 1,
        };
        Picture { var, image, sharing, size, layers, levels, samples }
    }

    /// The first texels get boundary values, and the rest are made up from the seed.
    fn supply_texels(&mut self, picture: &Picture) {
        let &Picture { var, image, size, layers, levels, samples, .. } = picture;
        let format = if let ImageUse::Storage { format, .. } = image.usage { format } else { None };
        for element in 0..resources::length(image.descriptor.count) {
            let texels = if self.dice.chance(30) {
                self.dice.words(4, Some(image.texel_kind.scalar()))
            } else {
                Words::default()
            };
            let (stage, name) = (self.program.stage, self.program.variables.label(var));
            self.setting.inputs.images.push(ImageInput {
                stage,
                name,
                element,
                size,
                layers,
                levels,
                samples,
                format,
                texels,
            });
        }
    }
}
