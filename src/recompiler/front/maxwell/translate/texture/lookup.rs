//! Sampling, gathering and fetching, whichever instruction asks.

use super::offsets::Offsets;
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::TextureType;
use crate::front::maxwell::translate::cells::{Cell, Cells, HoldsCells};
use crate::front::maxwell::translate::descriptors::{Bound, Operands, Range};
use crate::front::maxwell::translate::handles::{Named, Need, Source};
use crate::front::maxwell::translate::{Outcome, Translator};
use crate::ir::{Dim, ImageOperand, ImageUse, Op, Stage, TexelKind, Type, Value, Values};
use crate::target::Feature;

/// A clamp on the level has so many steps to a level.
const LEVEL_STEPS: f64 = 256.0;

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
    /// The least level, as an integer in 256ths.
    pub least_level: Option<Value>,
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
            least_level: None,
            offsets,
            reference: None,
            sample: None,
            mask,
        }
    }

    /// Why no host can do this to a texture of that type, if none can.
    fn objection(&self, ty: TextureType) -> Option<ErrorKind> {
        Some(match self.kind {
            Kind::Fetch { .. } if ty.dim == Dim::Cube => ErrorKind::Unsupported("a fetch from a cube"),
            Kind::Fetch { .. } => return None,
            _ if ty.multisampled || ty.dim == Dim::Buffer => {
                ErrorKind::Unsupported("filtering a buffer or a multisampled texture")
            }
            _ if ty.dim == Dim::D3 && self.reference.is_some() => ErrorKind::Illegal("a 3D texture has no depths"),
            Kind::Gather { .. } if !matches!(ty.dim, Dim::D2 | Dim::Cube) => {
                ErrorKind::Illegal("only 2D and cube textures are gathered")
            }
            _ => return None,
        })
    }

    /// The texture's own type if the lookup can be done on that. Games leave stale handles in slots that a draw does
    /// not reach, so any other is taken as the instruction says.
    pub(super) fn type_for(&self, named: Named) -> Outcome<TextureType> {
        let mut ty = match named.ty.filter(|&own| self.objection(own).is_none()) {
            Some(own) => own,
            None if matches!(named.source, Source::Pool(_)) && self.may_read_buffer() => {
                TextureType::new(Dim::Buffer, false)
            }
            None => self.objection(self.ty).map_or(Ok(self.ty), Err)?,
        };
        if self.reference.is_some() {
            ty.texel_kind = TexelKind::Float;
        }
        Ok(ty)
    }

    /// A buffer is fetched as a 1D texture is, and is far more common.
    fn may_read_buffer(&self) -> bool {
        matches!(
            (self.kind, &self.level, self.offsets),
            (Kind::Fetch { .. }, Level::Explicit(Cell::ZERO), Offsets::None)
        ) && self.ty == TextureType::new(Dim::D1, false)
    }
}

impl Translator<'_> {
    pub(super) fn need_of(&self, lookup: &Lookup) -> Need {
        let is_implicit = lookup.kind == Kind::Sample && matches!(lookup.level, Level::Implicit | Level::Bias(_));
        Need {
            is_image: false,
            stated: Some(lookup.ty),
            takes_derivatives: is_implicit && self.stage == Stage::Fragment,
        }
    }

    /// The components that the mask asks for.
    pub(super) fn look_up(&mut self, lookup: &Lookup) -> Outcome<Cells> {
        self.with_handle(lookup.handle, self.need_of(lookup), |this, named| {
            let bound = &this.bind_texture(named, lookup.type_for(named)?)?;
            match lookup.kind {
                Kind::Fetch { clamps } => this.fetch(lookup, bound, clamps),
                Kind::Sample => this.sample(lookup, bound),
                Kind::Gather { component } => Ok(this.gather(lookup, bound, component)),
            }
        })
    }

    pub(super) fn bind_texture(&mut self, named: Named, ty: TextureType) -> Outcome<Bound> {
        let has_sampler = ty.dim != Dim::Buffer && !matches!(named.source, Source::Pool(_));
        self.bind(named, ty, if has_sampler { ImageUse::Combined } else { ImageUse::Texture })
    }

    /// A position or a gradient, with as many lanes as the texture has, whatever the instruction says. The host's
    /// samplers all take normalised coordinates, since Vulkan lets the others do little.
    pub(super) fn normalised(&mut self, cells: &[Cell], bound: &Bound) -> Values {
        let mut lanes = self.padded(cells, bound.image.spatial_lanes(), Type::F32);
        if bound.is_unnormalised {
            for (lane, length) in lanes.iter_mut().zip(self.guest_size(bound, Cell::ZERO)) {
                let length = self.convert(Op::UToF, Type::F32, length);
                *lane = self.op(Op::FDiv, &[*lane, length]);
            }
        }
        lanes
    }

    fn layer(&mut self, lookup: &Lookup) -> Value {
        let word = self.value(lookup.layer.unwrap_or(Cell::ZERO), Type::I32);
        self.field(word, 0, 16, false)
    }

    fn filter_operands(&mut self, lookup: &Lookup, bound: &Bound, mut position: Values) -> Operands {
        if bound.image.arrayed {
            let layer = self.layer(lookup);
            position.push(self.convert(Op::UToF, Type::F32, layer));
        }
        let mut operands = Operands::from_slice(&[(ImageOperand::Coordinate, self.checked().construct(&position))]);
        operands.extend(lookup.reference.map(|cell| (ImageOperand::Reference, self.value(cell, Type::F32))));
        operands
    }

    /// Adds the operands that choose the level, and gives the operation that takes them.
    fn choose_level(&mut self, lookup: &Lookup, bound: &Bound, operands: &mut Operands) -> Op {
        let least = lookup.least_level.map(|steps| {
            let steps = self.convert(Op::UToF, Type::F32, steps);
            self.float_with(Op::FMul, steps, 1.0 / LEVEL_STEPS)
        });
        // Only fragments have derivatives. Elsewhere the level is 0, plus any bias.
        let op = match (&lookup.level, self.stage == Stage::Fragment) {
            (Level::Implicit, true) => Op::Sample,
            (&Level::Bias(bias), true) => {
                operands.push((ImageOperand::Bias, self.value(bias, Type::F32)));
                Op::Sample
            }
            (Level::Gradients(gradients), _) => {
                for (operand, cells) in [ImageOperand::GradientX, ImageOperand::GradientY].into_iter().zip(gradients) {
                    let lanes = self.normalised(cells, bound);
                    operands.push((operand, self.checked().construct(&lanes)));
                }
                Op::SampleLevel
            }
            (level, _) => {
                let level = if let Level::Bias(level) | Level::Explicit(level) = *level { level } else { Cell::ZERO };
                let level = self.value(level, Type::F32);
                operands.push((ImageOperand::Level, least.map_or(level, |least| self.op(Op::NMax, &[level, least]))));
                return Op::SampleLevel;
            }
        };
        operands.extend(least.map(|least| (ImageOperand::MinLevel, least)));
        op
    }

    fn sample(&mut self, lookup: &Lookup, bound: &Bound) -> Outcome<Cells> {
        let position = self.normalised(&lookup.coordinates, bound);
        let mut operands = self.filter_operands(lookup, bound, position);
        let op = self.choose_level(lookup, bound, &mut operands);
        if let Some(lanes) = self.offsets(lookup, bound) {
            if !self.are_constant(&lanes) && !self.takes_variable_offsets() {
                return self.sample_for_each_offset(lookup, bound, op, operands);
            }
            operands.push((ImageOperand::Offset, self.checked().construct(&lanes)));
        }
        Ok(self.sampled(lookup, bound, op, &operands))
    }

    pub(super) fn sampled(&mut self, lookup: &Lookup, bound: &Bound, op: Op, operands: &Operands) -> Cells {
        let ty = if lookup.reference.is_some() { Type::F32 } else { bound.image.texel_type() };
        let texel = self.image_op(bound, Range::Unchecked, (op, 0), ty, operands);
        let mut cells = self.masked(texel, lookup.mask);
        if let (Some(alpha), Some(_), 8..) = (cells.last_mut(), lookup.reference, lookup.mask) {
            *alpha = self.constant_cell(1f32.to_bits());
        }
        cells
    }

    fn gather(&mut self, lookup: &Lookup, bound: &Bound, component: u8) -> Cells {
        let (position, ty) = (self.normalised(&lookup.coordinates, bound), bound.image.texel_type());
        let op = (Op::Gather, if lookup.reference.is_some() { 0 } else { component });
        let takes_offsets = self.profile.has(Feature::GatherExtended);
        let gather_at = |this: &mut Self, offset: Option<&[Value]>| {
            let position = match offset {
                Some(offset) if !takes_offsets => this.moved_by_texels(&position, offset, bound),
                _ => position.clone(),
            };
            let mut operands = this.filter_operands(lookup, bound, position);
            if let (Some(offset), true) = (offset, takes_offsets) {
                operands.push((ImageOperand::Offset, this.checked().construct(offset)));
            }
            this.image_op(bound, Range::Unchecked, op, ty, &operands)
        };
        let Some([xs, ys]) = self.offsets_of_texels(lookup, bound) else {
            let offset = self.offsets(lookup, bound);
            let texel = gather_at(self, offset.as_deref());
            return self.masked(texel, lookup.mask);
        };
        if takes_offsets && self.are_constant(&xs) && self.are_constant(&ys) {
            let mut operands = self.filter_operands(lookup, bound, position);
            operands.push((ImageOperand::OffsetsX, self.checked().construct(&xs)));
            operands.push((ImageOperand::OffsetsY, self.checked().construct(&ys)));
            let texel = self.image_op(bound, Range::Unchecked, op, ty, &operands);
            return self.masked(texel, lookup.mask);
        }
        // Each offset names the texel that comes last in its own footprint.
        let corner = |nth: usize| {
            let texel = gather_at(self, Some(&[xs[nth], ys[nth]]));
            self.masked(texel, 8)[0]
        };
        (0..4).filter(|nth| lookup.mask >> nth & 1 != 0).map(corner).collect()
    }

    fn fetch(&mut self, lookup: &Lookup, bound: &Bound, clamps: bool) -> Outcome<Cells> {
        let mut lanes = self.padded(&lookup.coordinates, bound.image.spatial_lanes(), Type::I32);
        for (lane, offset) in lanes.iter_mut().zip(self.offsets(lookup, bound).unwrap_or_default()) {
            *lane = self.int(Op::IAdd, *lane, offset);
        }
        if bound.image.arrayed {
            lanes.push(self.layer(lookup));
        }
        let level = if let Level::Explicit(level) = lookup.level { level } else { Cell::ZERO };
        let index = match (bound.image.has_levels(), bound.image.multisampled) {
            (true, _) => Some((ImageOperand::Level, level, Op::ImageLevels)),
            (_, true) => Some((ImageOperand::Sample, lookup.sample.unwrap_or(Cell::ZERO), Op::ImageSamples)),
            _ => None,
        };
        let index_operand = index.map(|(operand, cell, _)| (operand, self.value(cell, Type::I32)));
        let is_scaled = self.is_scaled(bound);
        let read = |this: &mut Self, mut lanes: Values, mut range| {
            if is_scaled {
                this.scale_texel(bound, &mut lanes);
                range = Range::Checked;
            }
            let mut operands = Operands::from_slice(index_operand.as_slice());
            operands.push((ImageOperand::Coordinate, this.checked().construct(&lanes)));
            let texel = this.image_op(bound, range, (Op::Fetch, 0), bound.image.texel_type(), &operands);
            this.masked(texel, lookup.mask)
        };
        if clamps && !is_scaled {
            let raised = lanes.iter().map(|&lane| self.int_with(Op::SMax, lane, 0)).collect();
            return Ok(read(self, raised, Range::Checked));
        }
        let counts = self.guest_size(bound, level);
        if clamps {
            let nearest = self.clamped_inside(&lanes, &counts);
            return Ok(read(self, nearest, Range::Checked));
        }
        let mut is_inside = self.is_inside(&lanes, &counts);
        if let Some((_, cell, query)) = index.filter(|&(_, cell, _)| cell != Cell::ZERO) {
            let (index, count) = (self.value(cell, Type::I32), self.image_count(bound, query));
            let exists = self.int(Op::ULt, index, count);
            is_inside = self.and(is_inside, exists);
        }
        self.only_if(is_inside, |this| Ok(read(this, lanes, Range::Unchecked)))
    }
}
