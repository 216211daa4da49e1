//! Lookups in textures, and queries of them.

use super::descriptors::Slot;
use super::{Lanes, Translator, X, XY, XYZW, ZEROS};
use crate::front::assembly::{Outcome, Resource};
use crate::front::cells::{Cell, HoldsCells};
use crate::front::tgsi::syntax::{File, Opcode, ReturnType, Target};
use crate::ir::{Dim, Image, ImageOperand, ImageUse, Op, Scalar, Stage, TexelKind, Type, Value, Var, VariableKind};
use smallvec::{SmallVec, smallvec};

pub type ImageOperands = SmallVec<[(ImageOperand, Value); 6]>;

const Y: u8 = 2;
const W: u8 = 8;

/// The image that a target stands for. A rectangle is a 2D one.
pub fn image_of(target: Target, usage: ImageUse, texel_kind: TexelKind) -> Image {
    use Target::*;
    let (dim, arrayed) = match target {
        Buffer => (Dim::Buffer, false),
        D1 | Shadow1D => (Dim::D1, false),
        Array1D | ShadowArray1D => (Dim::D1, true),
        D2 | Shadow2D | Rect | ShadowRect | Msaa2D => (Dim::D2, false),
        Array2D | ShadowArray2D | MsaaArray2D => (Dim::D2, true),
        D3 => (Dim::D3, false),
        Cube | ShadowCube => (Dim::Cube, false),
        CubeArray | ShadowCubeArray => (Dim::Cube, true),
    };
    Image { arrayed, multisampled: matches!(target, Msaa2D | MsaaArray2D), ..Image::new(usage, dim, texel_kind) }
}

pub fn have_one_shape(a: &Image, b: &Image) -> bool {
    (a.dim, a.arrayed, a.multisampled) == (b.dim, b.arrayed, b.multisampled)
}

/// The mask of the first `count` lanes.
pub fn first_lanes(count: u32) -> u8 {
    (1 << count) - 1
}

fn texture_of(target: Target, return_type: Option<ReturnType>) -> Image {
    let texel_kind = match return_type {
        Some(ReturnType::Sint) => TexelKind::Signed,
        Some(ReturnType::Uint) => TexelKind::Unsigned,
        Some(ReturnType::Float | ReturnType::Unorm | ReturnType::Snorm) | None => TexelKind::Float,
    };
    image_of(target, if target == Target::Buffer { ImageUse::Texture } else { ImageUse::Combined }, texel_kind)
}

fn is_shadow(target: Target) -> bool {
    use Target::*;
    matches!(target, Shadow1D | Shadow2D | ShadowRect | ShadowArray1D | ShadowArray2D | ShadowCube | ShadowCubeArray)
}

/// A texture, as the current instruction uses it.
#[derive(Clone, Copy)]
struct Texture {
    var: Var,
    image: Image,
    target: Target,
}

impl<'a> Translator<'a> {
    pub fn texture(&mut self) -> Outcome<Lanes> {
        let (sampler, target) = (&self.sources[self.sources.len() - 1], self.inst.target.unwrap_or(Target::D2));
        if sampler.file != File::Sampler {
            return Err(self.misuse("takes a SAMP as its last source"));
        }
        let can_compare = |image: Image| !is_shadow(target) || image.texel_kind == TexelKind::Float;
        let suits = |t: &Self, slot: Slot<'a>| t.view(slot, target).is_some_and(can_compare);
        self.with_slot(sampler, suits, |t, slot| {
            let image = t.view(slot, target).ok_or_else(|| t.misuse("has another target than its SVIEW"))?;
            let var = t.descriptor(Resource::Texture(slot.number), || VariableKind::Image(image));
            if t.variables[var].kind.image() != Some(&image) {
                return Err(t.misuse("has another target than an earlier use of its SAMP"));
            }
            let texture = Texture { var, image, target };
            match t.inst.opcode {
                Opcode::Txq => t.query_size(texture),
                Opcode::Txqs => Ok([t.sample_count(var, &image); 4]),
                Opcode::Txf | Opcode::TxfLz => t.fetch(texture),
                _ if !image.has_levels() => Err(t.unsuited(target)),
                Opcode::Lodq => t.query_level(texture),
                _ => t.filter(texture),
            }
        })
    }

    /// The texture behind a sampler, unless its view has another shape than `target`. With no view it holds floats.
    fn view(&self, sampler: Slot<'a>, target: Target) -> Option<Image> {
        let Some(view) = self.slot(File::SamplerView, sampler.number) else { return Some(texture_of(target, None)) };
        let image = texture_of(target, view.declaration.return_type);
        have_one_shape(&image, &texture_of(view.declaration.target?, None)).then_some(image)
    }

    fn unsuited(&self, target: Target) -> Box<crate::front::assembly::Error> {
        self.misuse(&format!("does not take the target {}", target.name()))
    }

    pub fn image_op(&mut self, op: Op, ty: Type, var: Var, operands: &[(ImageOperand, Value)]) -> Value {
        self.checked().image(op, ty, (var, None), 0, operands)
    }

    pub fn sample_count(&mut self, var: Var, image: &Image) -> Cell {
        if !image.multisampled {
            return self.constant_cell(1);
        }
        let count = self.image_op(Op::ImageSamples, Type::I32, var, &[]);
        self.cell(count)
    }

    /// The lanes of a size, and zeros after them.
    pub fn size_lanes(&mut self, size: Value) -> Lanes {
        let mut cells = self.spread(size, XYZW);
        cells[self.func.ty(size).lanes() as usize..].fill(Cell::ZERO);
        cells
    }

    fn level_operand(&mut self, target: Target, mask: u8) -> Outcome<Value> {
        let has_one_level = matches!(target, Target::Rect | Target::ShadowRect) || self.inst.opcode == Opcode::TxfLz;
        if has_one_level { Ok(self.word(0)) } else { self.source(0, mask, Type::I32) }
    }

    fn query_size(&mut self, Texture { var, image, target }: Texture) -> Outcome<Lanes> {
        let level = image.has_levels().then(|| self.level_operand(target, X)).transpose()?;
        let operands = level.map(|level| (ImageOperand::Level, level));
        let size = self.image_op(Op::ImageSize, image.size_type(), var, operands.as_slice());
        let levels =
            if image.has_levels() { self.image_op(Op::ImageLevels, Type::I32, var, &[]) } else { self.word(1) };
        let [x, y, z, _] = self.size_lanes(size);
        Ok([x, y, z, self.cell(levels)])
    }

    fn query_level(&mut self, texture: Texture) -> Outcome<Lanes> {
        let mut coordinate = self.source(0, first_lanes(texture.image.spatial_lanes()), Type::F32)?;
        if let Some(size) = self.rectangle_size(texture) {
            coordinate = self.op(Op::FDiv, &[coordinate, size]);
        }
        let operands = [(ImageOperand::Coordinate, coordinate)];
        let levels = self.image_op(Op::QueryLevel, Type::F32.with_lanes(2), texture.var, &operands);
        Ok(self.spread(levels, XY))
    }

    fn fetch(&mut self, Texture { var, image, target }: Texture) -> Outcome<Lanes> {
        if image.dim == Dim::Cube {
            return Err(self.unsuited(target));
        }
        let (mask, spatial) = (first_lanes(image.coordinate_lanes()), first_lanes(image.spatial_lanes()));
        let mut coordinate = self.source(0, mask, Type::I32)?;
        if let Some(offset) = self.offsets(&image, target)?.first() {
            let offset = self.read(offset, spatial, Type::I32)?;
            let offset = self.size_lanes(offset);
            let offset = self.gather(offset, mask, Type::I32);
            coordinate = self.op(Op::IAdd, &[coordinate, offset]);
        }
        let mut operands: ImageOperands = smallvec![(ImageOperand::Coordinate, coordinate)];
        if image.multisampled {
            operands.push((ImageOperand::Sample, self.source(0, W, Type::I32)?));
        } else if image.has_levels() {
            operands.push((ImageOperand::Level, self.level_operand(target, W)?));
        }
        let texel = self.image_op(Op::Fetch, image.texel_type(), var, &operands);
        Ok(self.spread(texel, XYZW))
    }

    fn offsets(&self, image: &Image, target: Target) -> Outcome<&'a [crate::front::tgsi::syntax::Operand]> {
        match self.shader.offsets(self.inst) {
            [_, ..] if image.dim == Dim::Cube => Err(self.misuse(&format!("takes no offset with {}", target.name()))),
            offsets @ ([] | [_]) => Ok(offsets),
            offsets @ [_, _, _, _] if self.inst.opcode == Opcode::Tg4 => Ok(offsets),
            _ => Err(self.misuse("takes one offset, or four if it is TG4")),
        }
    }

    /// What a rectangle's coordinates are divided by.
    fn rectangle_size(&mut self, Texture { var, image, target }: Texture) -> Option<Value> {
        matches!(target, Target::Rect | Target::ShadowRect).then(|| {
            let level = (ImageOperand::Level, self.word(0));
            let size = self.image_op(Op::ImageSize, image.size_type(), var, &[level]);
            self.checked().convert(Op::UToF, Scalar::F32, size)
        })
    }

    fn filter(&mut self, texture: Texture) -> Outcome<Lanes> {
        let Texture { var, image, target } = texture;
        let is_gather = self.inst.opcode == Opcode::Tg4;
        if is_gather && !matches!(image.dim, Dim::D2 | Dim::Cube) {
            return Err(self.unsuited(target));
        } else if is_shadow(target) && image.texel_kind != TexelKind::Float {
            return Err(self.misuse("cannot compare the texels of an integer view"));
        }
        let size = self.rectangle_size(texture);
        let mut operands = self.position_operands(texture, size)?;
        let op = self.level_operands(&image, size, &mut operands)?;
        self.offset_operands(texture, &mut operands)?;
        let component = if is_gather && !is_shadow(target) { self.constant_source(1)? as u8 & 3 } else { 0 };
        let is_one_result = is_shadow(target) && !is_gather;
        let ty = if is_one_result { Type::F32 } else { image.texel_type() };
        let texel = self.checked().image(op, ty, (var, None), component, &operands);
        let mut cells = self.spread(texel, XYZW);
        if is_one_result {
            cells[3] = self.number_cell(1.0);
        }
        Ok(cells)
    }

    /// The coordinate and any reference.
    fn position_operands(
        &mut self,
        Texture { image, target, .. }: Texture,
        size: Option<Value>,
    ) -> Outcome<ImageOperands> {
        use Opcode::*;
        let (opcode, lanes) = (self.inst.opcode, image.coordinate_lanes());
        let reference_lane = lanes.max(2);
        let used_lanes = if is_shadow(target) { reference_lane + 1 } else { lanes };
        if used_lanes > 3 && matches!(opcode, Txp | Txb | Txl) || used_lanes > 4 && matches!(opcode, Tex | TexLz | Txd)
        {
            return Err(self.unsuited(target));
        }
        let mut operands: ImageOperands =
            smallvec![(ImageOperand::Coordinate, self.source(0, first_lanes(lanes), Type::F32)?)];
        if is_shadow(target) {
            let (position, mask) = match (reference_lane, opcode) {
                (..4, _) => (0, 1 << reference_lane),
                (_, Txb2 | Txl2) => (1, Y),
                _ => (1, X),
            };
            operands.push((ImageOperand::Reference, self.source(position, mask, Type::F32)?));
        }
        if opcode == Txp {
            let w = self.source(0, W, Type::F32)?;
            for (_, value) in &mut operands {
                let lanes = self.func.ty(*value).lanes();
                let divisor = self.checked().splat(w, lanes);
                *value = self.op(Op::FDiv, &[*value, divisor]);
            }
        }
        if let Some(size) = size {
            operands[0].1 = self.op(Op::FDiv, &[operands[0].1, size]);
        }
        Ok(operands)
    }

    /// Adds what chooses the level, and gives the operation. With no derivatives the implicit level is 0.
    fn level_operands(&mut self, image: &Image, size: Option<Value>, operands: &mut ImageOperands) -> Outcome<Op> {
        use Opcode::*;
        let opcode = self.inst.opcode;
        let given = match opcode {
            Tg4 => return Ok(Op::Gather),
            Txd => {
                for (position, operand) in [(1, ImageOperand::GradientX), (2, ImageOperand::GradientY)] {
                    let gradient = self.source(position, first_lanes(image.spatial_lanes()), Type::F32)?;
                    operands.push((operand, size.map_or(gradient, |size| self.op(Op::FDiv, &[gradient, size]))));
                }
                return Ok(Op::SampleLevel);
            }
            Txb | Txl => Some(self.source(0, W, Type::F32)?),
            Txb2 | Txl2 => Some(self.source(1, X, Type::F32)?),
            _ => None,
        };
        if self.stage == Stage::Fragment && !matches!(opcode, Txl | Txl2 | TexLz) {
            operands.extend(given.map(|bias| (ImageOperand::Bias, bias)));
            return Ok(Op::Sample);
        }
        operands.push((ImageOperand::Level, given.unwrap_or_else(|| self.func.constant(Type::F32, 0))));
        Ok(Op::SampleLevel)
    }

    fn offset_operands(&mut self, Texture { image, target, .. }: Texture, operands: &mut ImageOperands) -> Outcome {
        match self.offsets(&image, target)? {
            [] => {}
            [only] => {
                operands.push((ImageOperand::Offset, self.read(only, first_lanes(image.spatial_lanes()), Type::I32)?));
            }
            four => {
                for (lane, operand) in [ImageOperand::OffsetsX, ImageOperand::OffsetsY].into_iter().enumerate() {
                    let mut cells = ZEROS;
                    for (cell, offset) in cells.iter_mut().zip(four) {
                        let value = self.read(offset, 1 << lane, Type::I32)?;
                        let bits =
                            self.known(value).ok_or_else(|| self.misuse("takes four offsets only as constants"))?;
                        *cell = self.constant_cell(bits);
                    }
                    operands.push((operand, self.gather(cells, XYZW, Type::I32)));
                }
            }
        }
        Ok(())
    }
}
