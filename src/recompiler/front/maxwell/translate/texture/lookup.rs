//! Sampling, gathering and fetching, whichever instruction asks.

use crate::front::maxwell::translate::cells::{Cell, Cells};
use crate::front::maxwell::translate::descriptors::{Bound, Handle};
use crate::front::maxwell::translate::{Outcome, Translator};
use crate::front::maxwell::{ErrorKind, TextureType};
use crate::ir::{Dim, ImageOperand, ImageUse, Op, Stage, TexelKind, Type, Value, Values};
use smallvec::SmallVec;

type Operands = SmallVec<[(ImageOperand, Value); 6]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Sample,
    Gather {
        component: u8,
    },
    /// Outside the texture it gives zeros, unless it clamps.
    Fetch {
        clamps: bool,
    },
}

pub enum Level {
    Implicit,
    Bias(Cell),
    Explicit(Cell),
    Gradients([Cells; 2]),
}

#[derive(Clone, Copy)]
pub enum Offsets {
    None,
    /// From bit `start`: four bits for each coordinate, or for a gather six bits of each byte.
    Packed {
        cell: Cell,
        start: u32,
    },
    /// A gather's four pairs, a byte for each number.
    PerTexel([Cell; 2]),
}

pub struct Lookup {
    pub kind: Kind,
    /// As the instruction has it.
    pub ty: TextureType,
    /// Unless it is in the instruction.
    pub handle: Cell,
    pub coordinates: Cells,
    /// An integer, in the low half.
    pub layer: Option<Cell>,
    pub level: Level,
    pub offsets: Offsets,
    pub reference: Option<Cell>,
    pub sample: Option<Cell>,
    pub mask: u32,
}

impl Lookup {
    pub fn new(kind: Kind, ty: TextureType, coordinates: Cells, mask: u32) -> Self {
        let (level, offsets) = (Level::Implicit, Offsets::None);
        Self {
            kind,
            ty,
            handle: Cell::ZERO,
            coordinates,
            layer: None,
            level,
            offsets,
            reference: None,
            sample: None,
            mask,
        }
    }
}

impl Translator<'_> {
    /// The components that the mask asks for.
    pub(super) fn look_up(&mut self, lookup: &Lookup) -> Outcome<Cells> {
        self.with_handle(lookup.handle, false, |this, handle| {
            let mut ty = handle.ty.unwrap_or(lookup.ty);
            if lookup.reference.is_some() {
                ty.texel_kind = TexelKind::Float;
            }
            let bound = this.bind_texture(handle, ty)?;
            match lookup.kind {
                Kind::Fetch { .. } if ty.dim == Dim::Cube => Err(ErrorKind::Unsupported("a fetch from a cube")),
                Kind::Fetch { clamps } => this.fetch(lookup, bound, clamps),
                _ if !bound.image.has_levels() => {
                    Err(ErrorKind::Unsupported("filtering a buffer or a multisampled texture"))
                }
                _ if ty.dim == Dim::D3 && lookup.reference.is_some() => {
                    Err(ErrorKind::Illegal("a 3D texture has no depths"))
                }
                Kind::Sample => this.sample(lookup, bound),
                Kind::Gather { .. } if !matches!(ty.dim, Dim::D2 | Dim::Cube) => {
                    Err(ErrorKind::Illegal("only 2D and cube textures are gathered"))
                }
                Kind::Gather { component } => Ok(this.gather(lookup, bound, component)),
            }
        })
    }

    pub(super) fn bind_texture(&mut self, handle: Handle, ty: TextureType) -> Outcome<Bound> {
        self.bind(handle, ty, if ty.dim == Dim::Buffer { ImageUse::Texture } else { ImageUse::Combined })
    }

    pub(super) fn vector(&mut self, cells: &[Cell], lanes: u32) -> Value {
        let lanes = self.padded(cells, lanes, Type::F32);
        self.checked().construct(&lanes)
    }

    /// As many as the texture has, whatever the instruction says.
    fn coordinates(&mut self, lookup: &Lookup, bound: Bound, ty: Type) -> Values {
        let mut lanes = self.padded(&lookup.coordinates, bound.image.spatial_lanes(), ty);
        if bound.image.arrayed {
            let word = self.value(lookup.layer.unwrap_or(Cell::ZERO), Type::I32);
            let layer = self.field(word, 0, 16, false);
            lanes.push(if ty == Type::I32 { layer } else { self.convert(Op::UToF, ty, layer) });
        }
        lanes
    }

    /// One for each spatial coordinate, if there are any and the texture can have them.
    fn offsets(&mut self, lookup: &Lookup, bound: Bound) -> Option<Values> {
        let (Offsets::Packed { cell, start }, false) = (lookup.offsets, bound.image.dim == Dim::Cube) else {
            return None;
        };
        let (stride, bits) = if matches!(lookup.kind, Kind::Gather { .. }) { (8, 6) } else { (4, 4) };
        let word = self.value(cell, Type::I32);
        Some((0..bound.image.spatial_lanes()).map(|axis| self.field(word, start + stride * axis, bits, true)).collect())
    }

    fn filter_operands(&mut self, lookup: &Lookup, bound: Bound) -> Operands {
        let lanes = self.coordinates(lookup, bound, Type::F32);
        let mut operands = Operands::from_slice(&[(ImageOperand::Coordinate, self.checked().construct(&lanes))]);
        operands.extend(lookup.reference.map(|cell| (ImageOperand::Reference, self.value(cell, Type::F32))));
        operands
            .extend(self.offsets(lookup, bound).map(|lanes| (ImageOperand::Offset, self.checked().construct(&lanes))));
        operands
    }

    fn sample(&mut self, lookup: &Lookup, bound: Bound) -> Outcome<Cells> {
        let mut operands = self.filter_operands(lookup, bound);
        if operands.iter().any(|&(operand, value)| operand == ImageOperand::Offset && !self.func.is_constant(value)) {
            return Err(ErrorKind::Unsupported("offsets that are not constant"));
        }
        // Only fragments have derivatives. Elsewhere the level is 0, plus any bias.
        let op = match (&lookup.level, self.stage == Stage::Fragment) {
            (Level::Implicit, true) => Op::Sample,
            (&Level::Bias(bias), true) => {
                operands.push((ImageOperand::Bias, self.value(bias, Type::F32)));
                Op::Sample
            }
            (Level::Gradients(gradients), _) => {
                for (operand, cells) in [ImageOperand::GradientX, ImageOperand::GradientY].into_iter().zip(gradients) {
                    operands.push((operand, self.vector(cells, bound.image.spatial_lanes())));
                }
                Op::SampleLevel
            }
            (level, _) => {
                let level = if let Level::Bias(level) | Level::Explicit(level) = *level { level } else { Cell::ZERO };
                operands.push((ImageOperand::Level, self.value(level, Type::F32)));
                Op::SampleLevel
            }
        };
        let ty = if lookup.reference.is_some() { Type::F32 } else { bound.image.texel_type() };
        let texel = self.unchecked().image(op, ty, (bound.var, None), 0, &operands);
        let mut cells = self.masked(texel, lookup.mask);
        if let (Some(alpha), Some(_), 8..) = (cells.last_mut(), lookup.reference, lookup.mask) {
            *alpha = self.constant_cell(1f32.to_bits());
        }
        Ok(cells)
    }

    fn gather(&mut self, lookup: &Lookup, bound: Bound, component: u8) -> Cells {
        let (operands, ty) = (self.filter_operands(lookup, bound), bound.image.texel_type());
        let component = if lookup.reference.is_some() { 0 } else { component };
        let gather = |this: &mut Self, more: &[(ImageOperand, Value)]| {
            let operands: Operands = operands.iter().chain(more).copied().collect();
            this.unchecked().image(Op::Gather, ty, (bound.var, None), component, &operands)
        };
        let (Offsets::PerTexel(cells), Dim::D2) = (lookup.offsets, bound.image.dim) else {
            let texel = gather(self, &[]);
            return self.masked(texel, lookup.mask);
        };
        let words = cells.map(|cell| self.value(cell, Type::I32));
        let [xs, ys] = [0, 8]
            .map(|start| [0, 1, 2, 3].map(|nth| self.field(words[nth / 2], 16 * (nth as u32 % 2) + start, 6, true)));
        if xs.iter().chain(&ys).all(|&offset| self.func.is_constant(offset)) {
            let [xs, ys] = [xs, ys].map(|lanes| self.checked().construct(&lanes));
            let texel = gather(self, &[(ImageOperand::OffsetsX, xs), (ImageOperand::OffsetsY, ys)]);
            return self.masked(texel, lookup.mask);
        }
        // Each offset names the texel that comes last in its own footprint.
        let corner = |nth: usize| {
            let offset = self.checked().construct(&[xs[nth], ys[nth]]);
            let texel = gather(self, &[(ImageOperand::Offset, offset)]);
            self.masked(texel, 8)[0]
        };
        (0..4).filter(|nth| lookup.mask >> nth & 1 != 0).map(corner).collect()
    }

    fn fetch(&mut self, lookup: &Lookup, bound: Bound, clamps: bool) -> Outcome<Cells> {
        let (mut lanes, image) = (self.coordinates(lookup, bound, Type::I32), (bound.var, None));
        for (lane, offset) in lanes.iter_mut().zip(self.offsets(lookup, bound).unwrap_or_default()) {
            *lane = self.int(Op::IAdd, *lane, offset);
        }
        let level = if let Level::Explicit(level) = lookup.level { level } else { Cell::ZERO };
        let index = match (bound.image.has_levels(), bound.image.multisampled) {
            (true, _) => Some((ImageOperand::Level, level, Op::ImageLevels)),
            (_, true) => Some((ImageOperand::Sample, lookup.sample.unwrap_or(Cell::ZERO), Op::ImageSamples)),
            _ => None,
        };
        let mut operands: Operands =
            index.iter().map(|&(operand, cell, _)| (operand, self.value(cell, Type::I32))).collect();
        if clamps {
            let raised: Values = lanes.iter().map(|&lane| self.int_with(Op::SMax, lane, 0)).collect();
            operands.push((ImageOperand::Coordinate, self.checked().construct(&raised)));
            let texel = self.checked().image(Op::Fetch, bound.image.texel_type(), image, 0, &operands);
            return Ok(self.masked(texel, lookup.mask));
        }
        let size_operands = if bound.image.has_levels() { &operands[..] } else { &[] };
        let size = self.checked().image(Op::ImageSize, bound.image.size_type(), image, 0, size_operands);
        let counts = self.checked().lanes(size);
        let mut is_inside = self.is_inside(&lanes, &counts);
        if let Some((.., query)) = index.filter(|&(_, cell, _)| cell != Cell::ZERO) {
            let count = self.unchecked().image(query, Type::I32, image, 0, &[]);
            let exists = self.int(Op::ULt, operands[0].1, count);
            is_inside = self.and(is_inside, exists);
        }
        self.only_if(is_inside, |this| {
            operands.push((ImageOperand::Coordinate, this.checked().construct(&lanes)));
            let texel = this.unchecked().image(Op::Fetch, bound.image.texel_type(), image, 0, &operands);
            Ok(this.masked(texel, lookup.mask))
        })
    }
}
