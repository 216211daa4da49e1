//! Storage images. As in OpenGL, an access outside one reads zeros and writes nothing.

use super::descriptors::Slot;
use super::texture::{ImageOperands, first_lanes, have_one_shape, image_of};
use super::{Lanes, Translator, XYZW, ZEROS};
use crate::front::assembly::{Outcome, Resource};
use crate::front::cells::{Cell, HoldsCells};
use crate::front::tgsi::syntax::{Opcode, Operand, Target};
use crate::ir::{Dim, Format, Image, ImageOperand, ImageUse, Op, TexelKind, Type, Value, Var, VariableKind};
use smallvec::smallvec;

const W: u8 = 8;

/// SPIR-V's name for one of Gallium's formats, if it has one, and the kind of its texels.
fn format_named(name: &str) -> (Option<Format>, TexelKind) {
    let (channels, number) = name.rsplit_once('_').unwrap_or((name, ""));
    let (suffix, kind) = match number {
        "UINT" => ("ui", TexelKind::Unsigned),
        "SINT" => ("i", TexelKind::Signed),
        "FLOAT" => ("f", TexelKind::Float),
        "SNORM" => ("_snorm", TexelKind::Float),
        "UNORM" => ("", TexelKind::Float),
        _ => return (None, TexelKind::Float),
    };
    let stem = match channels {
        "R8" => "r8",
        "R16" => "r16",
        "R32" => "r32",
        "R8G8" => "rg8",
        "R16G16" => "rg16",
        "R32G32" => "rg32",
        "R8G8B8A8" => "rgba8",
        "R16G16B16A16" => "rgba16",
        "R32G32B32A32" => "rgba32",
        "R10G10B10A2" => "rgb10_a2",
        "R11G11B10" => "r11f_g11f_b10",
        _ => return (None, kind),
    };
    (Format::ALL.iter().copied().find(|format| format.name().strip_prefix(stem) == Some(suffix)), kind)
}

fn declared_image(slot: Slot<'_>) -> Image {
    let (format, kind) = slot.declaration.format.as_deref().map_or((None, TexelKind::Float), format_named);
    let usage = ImageUse::Storage { format, coherent: false, volatile: false };
    image_of(slot.declaration.target.unwrap_or(Target::Buffer), usage, kind)
}

impl<'a> Translator<'a> {
    /// Why the current instruction cannot use an image, if it cannot.
    fn objection_to(&self, image: &Image) -> Option<&'static str> {
        let ImageUse::Storage { format, .. } = image.usage else { return None };
        if self
            .inst
            .target
            .is_some_and(|target| !have_one_shape(image, &image_of(target, image.usage, image.texel_kind)))
        {
            return Some("has another target than its IMAGE");
        }
        match (self.inst.opcode, format) {
            (Opcode::Load | Opcode::Store | Opcode::Resq, _) | (_, Some(Format::R32i | Format::R32ui)) => None,
            (Opcode::Atomxchg, Some(Format::R32f)) => None,
            _ => Some("takes an image of R32_UINT or R32_SINT"),
        }
    }

    fn with_image(
        &mut self,
        operand: &Operand,
        mut body: impl FnMut(&mut Self, Var, &Image) -> Outcome<Lanes>,
    ) -> Outcome<Lanes> {
        let suits = |t: &Self, slot: Slot<'a>| t.objection_to(&declared_image(slot)).is_none();
        self.with_slot(operand, suits, |t, slot| {
            let image = declared_image(slot);
            if let Some(objection) = t.objection_to(&image) {
                return Err(t.misuse(objection));
            }
            let var = t.descriptor(Resource::Image(slot.number), || VariableKind::Image(image));
            t.qualify(var);
            body(t, var, &image)
        })
    }

    /// Runs `body` on the texel whose address is a source, if the image has it.
    pub fn with_texel(
        &mut self,
        operand: &Operand,
        address: usize,
        mut body: impl FnMut(&mut Self, Var, &Image, ImageOperands) -> Outcome<Lanes>,
    ) -> Outcome<Lanes> {
        self.with_image(operand, |t, var, image| {
            let mask = first_lanes(image.coordinate_lanes());
            let (coordinate, counts) = (t.source(address, mask, Type::I32)?, t.texel_counts(var, image));
            let mut is_inside = t.op(Op::ULt, &[coordinate, counts]);
            if mask > 1 {
                is_inside = t.op(Op::All, &[is_inside]);
            }
            let mut operands: ImageOperands = smallvec![(ImageOperand::Coordinate, coordinate)];
            if image.multisampled {
                let args = [t.source(address, W, Type::I32)?, t.image_op(Op::ImageSamples, Type::I32, var, &[])];
                let has_sample = t.op(Op::ULt, &args);
                is_inside = t.op(Op::LAnd, &[is_inside, has_sample]);
                operands.push((ImageOperand::Sample, args[0]));
            }
            t.only_if(is_inside, |t| body(t, var, image, operands))
        })
    }

    /// The end of each lane of a coordinate. A cube's last one counts faces.
    fn texel_counts(&mut self, var: Var, image: &Image) -> Value {
        let size = self.image_op(Op::ImageSize, image.size_type(), var, &[]);
        if image.dim != Dim::Cube {
            return size;
        }
        let lanes = self.checked().lanes(size);
        let faces = if image.arrayed { self.op_bits(Op::IMul, lanes[2], 6) } else { self.word(6) };
        self.checked().construct(&[lanes[0], lanes[1], faces])
    }

    pub fn load_texel(&mut self, operand: &Operand) -> Outcome<Lanes> {
        self.with_texel(operand, 1, |t, var, image, operands| {
            let texel = t.unchecked().image(Op::ImageLoad, image.texel_type(), (var, None), 0, &operands);
            Ok(t.spread(texel, XYZW))
        })
    }

    pub fn store_texel(&mut self, operand: &Operand) -> Outcome<Lanes> {
        self.with_texel(operand, 0, |t, var, image, mut operands| {
            operands.push((ImageOperand::Data, t.source(1, XYZW, image.texel_type().element())?));
            t.unchecked().image(Op::ImageStore, Type::VOID, (var, None), 0, &operands);
            Ok(ZEROS)
        })
    }

    pub fn query_image(&mut self, operand: &Operand) -> Outcome<Lanes> {
        self.with_image(operand, |t, var, image| {
            let size = t.image_op(Op::ImageSize, image.size_type(), var, &[]);
            let [x, y, z, _] = t.size_lanes(size);
            Ok([x, y, z, if image.multisampled { t.sample_count(var, image) } else { Cell::ZERO }])
        })
    }
}
