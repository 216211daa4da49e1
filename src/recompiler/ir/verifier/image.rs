//! Image operations, by the table in docs/ir.md.

use super::Checked;
use super::instruction::Instruction;
use crate::ir::{
    Count, Dim, Format, Image, ImageAccess, ImageForm, ImageOperand, ImageOperands, ImageUse, Op, Scalar, Stage,
    TexelKind, Type, VariableKind,
};

/// The result type of an image operation.
pub fn image_result(form: ImageForm, image: &Image, access: ImageAccess) -> Type {
    let operands = access.operands;
    match form {
        _ if access.residency => Type::I32,
        ImageForm::SampleImplicit | ImageForm::SampleExplicit if operands.has(ImageOperand::Reference) => Type::F32,
        ImageForm::SampleImplicit | ImageForm::SampleExplicit => image.texel_type(),
        ImageForm::Gather | ImageForm::Fetch | ImageForm::Load => image.texel_type(),
        ImageForm::Store | ImageForm::AtomicStore => Type::VOID,
        ImageForm::Atomic | ImageForm::CompareExchange | ImageForm::AtomicLoad => image.atomic_type(),
        ImageForm::Levels | ImageForm::Samples => Type::I32,
        ImageForm::Size => image.size_type(),
        ImageForm::QueryLevel => Type::F32.with_lanes(2),
    }
}

fn works_on(op: Op, form: ImageForm, image: &Image) -> bool {
    let is_texture = matches!(image.usage, ImageUse::Combined | ImageUse::Texture);
    let is_attachment = matches!(image.usage, ImageUse::InputAttachment { .. });
    match form {
        ImageForm::SampleImplicit | ImageForm::SampleExplicit | ImageForm::QueryLevel | ImageForm::Levels => {
            image.has_levels()
        }
        ImageForm::Gather => image.has_levels() && matches!(image.dim, Dim::D2 | Dim::Cube),
        ImageForm::Fetch => is_texture && image.dim != Dim::Cube,
        ImageForm::Load => !is_texture,
        ImageForm::Store => image.is_storage(),
        ImageForm::Atomic | ImageForm::CompareExchange | ImageForm::AtomicLoad | ImageForm::AtomicStore => {
            let ImageUse::Storage { format: Some(format), .. } = image.usage else { return false };
            let only_moves = matches!(op, Op::ImageAtomicExchange | Op::ImageAtomicLoad | Op::ImageAtomicStore);
            matches!(format, Format::R32i | Format::R32ui) || format.is_wide() || format == Format::R32f && only_moves
        }
        ImageForm::Size => !is_attachment,
        ImageForm::Samples => image.multisampled && !is_attachment,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Required,
    Optional,
    Absent,
}

/// An operation with its image and the operands that it was given, on which others depend.
struct Operation<'a> {
    form: ImageForm,
    image: &'a Image,
    given: ImageOperands,
    has_sampler_array: bool,
    has_derivatives: bool,
}

impl Operation<'_> {
    fn presence(&self, operand: ImageOperand) -> Presence {
        use ImageForm::{Atomic, CompareExchange, Fetch, Gather, Load, QueryLevel, SampleExplicit, SampleImplicit};
        use ImageForm::{AtomicLoad, AtomicStore, Size, Store};
        use ImageOperand as O;
        let required = |applies| if applies { Presence::Required } else { Presence::Absent };
        let optional = |applies| if applies { Presence::Optional } else { Presence::Absent };
        let (image, has) = (self.image, |operand| self.given.has(operand));
        let takes_offsets = image.dim != Dim::Cube && image.has_levels();
        match (operand, self.form) {
            (O::Element, _) => required(image.descriptor.count != Count::Single),
            (O::SamplerElement, _) => required(self.has_sampler_array),
            (O::Coordinate, SampleImplicit | SampleExplicit | Gather | QueryLevel | Fetch) => Presence::Required,
            (O::Coordinate, Load | Store | Atomic | CompareExchange | AtomicLoad | AtomicStore) => {
                required(image.is_storage())
            }
            (O::Reference, SampleImplicit | SampleExplicit | Gather) => {
                optional(image.texel_kind == TexelKind::Float && image.dim != Dim::D3)
            }
            (O::Bias | O::MinLevel, SampleImplicit) => Presence::Optional,
            (O::Bias, Gather) => optional(!has(O::Reference) && !has(O::Level) && self.has_derivatives),
            (O::Level, Gather) => optional(!has(O::Reference)),
            (O::Level, SampleExplicit) => required(!has(O::GradientX)),
            (O::Level, Fetch | Size) => required(image.has_levels()),
            (O::GradientX | O::GradientY, SampleExplicit) => required(has(O::GradientX)),
            (O::MinLevel, SampleExplicit) => optional(has(O::GradientX)),
            (O::Offset, SampleImplicit | SampleExplicit | Gather | Fetch) => optional(takes_offsets),
            (O::OffsetsX, Gather) => optional(takes_offsets && !has(O::Offset)),
            (O::OffsetsY, Gather) => required(has(O::OffsetsX)),
            (O::Sample, Fetch | Load | Store | Atomic | CompareExchange | AtomicLoad | AtomicStore) => {
                required(image.multisampled)
            }
            (O::Data, Store | Atomic | CompareExchange | AtomicStore) | (O::Comparator, CompareExchange) => {
                Presence::Required
            }
            _ => Presence::Absent,
        }
    }

    fn operand_type(&self, operand: ImageOperand) -> Type {
        use ImageOperand as O;
        let position = if self.form.filters() { Scalar::F32 } else { Scalar::I32 };
        match operand {
            O::Coordinate if self.form == ImageForm::QueryLevel => Type::new(position, self.image.spatial_lanes()),
            O::Coordinate => Type::new(position, self.image.coordinate_lanes()),
            O::Level => Type::of(position),
            O::Reference | O::Bias | O::MinLevel => Type::F32,
            O::GradientX | O::GradientY => Type::new(Scalar::F32, self.image.spatial_lanes()),
            O::Offset => Type::new(Scalar::I32, self.image.spatial_lanes()),
            O::OffsetsX | O::OffsetsY => Type::I32.with_lanes(4),
            O::Data if self.form == ImageForm::Store => self.image.texel_type(),
            O::Data | O::Comparator => self.image.atomic_type(),
            O::Element | O::SamplerElement | O::Sample => Type::I32,
        }
    }

    fn needs_constant(&self, operand: ImageOperand) -> bool {
        matches!(operand, ImageOperand::OffsetsX | ImageOperand::OffsetsY)
            || operand == ImageOperand::Offset && self.form == ImageForm::Fetch
    }
}

impl Instruction<'_> {
    pub fn check_image(&self, form: ImageForm) -> Checked {
        let (op, access) = (self.inst.op, self.inst.image_access());
        let given = access.operands.iter().fold(ImageOperands::default(), ImageOperands::with);
        require!(ImageAccess { operands: given, ..access }.imm() == self.inst.imm, "the immediate has stray bits");
        self.expect_count(given.iter().count())?;
        let image = self.variable(access.image)?.image().filter(|image| works_on(op, form, image));
        let Some(image) = image else { return Err(broken!("`{op}` does not work on this kind of variable")) };

        let sampler = access.sampler.map(|sampler| self.variable(sampler)).transpose()?;
        if form.filters() && image.usage == ImageUse::Texture {
            require!(matches!(sampler, Some(VariableKind::Sampler(_))), "`{op}` needs a sampler for this texture");
        } else {
            require!(sampler.is_none(), "`{op}` takes no sampler with this image");
        }
        let chooses_component = form == ImageForm::Gather && !given.has(ImageOperand::Reference);
        require!(
            access.component == 0 || chooses_component && access.component < 4,
            "only a gather without a reference chooses a component, from 0 to 3"
        );

        let has_sampler_array = sampler.is_some_and(VariableKind::has_elements);
        let has_derivatives = self.program.stage == Stage::Fragment || self.program.modes.derivative_group.is_some();
        self.check_image_operands(&Operation { form, image, given, has_sampler_array, has_derivatives })?;
        let reads_texels = matches!(op, Op::Sample | Op::SampleLevel | Op::Gather | Op::Fetch | Op::ImageLoad);
        let is_attachment = matches!(image.usage, ImageUse::InputAttachment { .. });
        require!(!access.residency || reads_texels && !is_attachment, "`{op}` gives no residency here");
        self.check_non_uniform(given.has(ImageOperand::Element) || given.has(ImageOperand::SamplerElement))?;
        self.expect_result(image_result(form, image, access))
    }

    fn check_image_operands(&self, operation: &Operation<'_>) -> Checked {
        let op = self.inst.op;
        for &operand in ImageOperand::ALL {
            let Some(value) = operation.given.position(operand).map(|position| self.args[position]) else {
                require!(operation.presence(operand) != Presence::Required, "`{op}` needs `{operand}` here");
                continue;
            };
            require!(operation.presence(operand) != Presence::Absent, "`{op}` takes no `{operand}` here");
            let (given, expected) = (self.func.ty(value), operation.operand_type(operand));
            require!(given == expected, "`{operand}` must be {expected}, not {given}");
            require!(
                !operation.needs_constant(operand) || self.func.is_constant(value),
                "`{operand}` must be a constant"
            );
        }
        Ok(())
    }
}
