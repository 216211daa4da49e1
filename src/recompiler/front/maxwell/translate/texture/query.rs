//! TXQ and TMML.

use super::lookup::Kind;
use crate::front::maxwell::TextureType;
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::translate::cells::{Cell, Cells, HoldsCells};
use crate::front::maxwell::translate::descriptors::{Bound, Range};
use crate::front::maxwell::translate::handles::Need;
use crate::front::maxwell::translate::{Outcome, Translator};
use crate::ir::{Dim, ImageOperand, Op, Stage, Type, Value};

/// The component of a query's mask that asks for the depth or the layers, or for the samples.
const THIRD: u32 = 4;

fn chosen(all: [Cell; 4], mask: u32) -> Cells {
    (0..4).filter(|nth| mask >> nth & 1 != 0).map(|nth| all[nth]).collect()
}

impl Translator<'_> {
    /// The computed level, signed, and then the level that is read; both with eight bits of fraction. No source says
    /// what the other two components are. Without derivatives, the level is 0.
    pub fn tmml(&mut self) -> Outcome {
        let (lookup, _) = self.long_lookup(Kind::Sample);
        let mut cells = chosen([Cell::ZERO; 4], lookup.mask);
        if self.stage == Stage::Fragment && lookup.mask & 3 != 0 {
            let levels = self.with_handle(lookup.handle, self.need_of(&lookup), |this, named| {
                let bound = &this.bind_texture(named, lookup.type_for(named)?)?;
                let position = this.normalised(&lookup.coordinates, bound);
                let operands = [(ImageOperand::Coordinate, this.checked().construct(&position))];
                let ty = Type::F32.with_lanes(2);
                let levels = this.image_op(bound, Range::Unchecked, (Op::QueryLevel, 0), ty, &operands);
                let asked = (0..2).filter(|nth| lookup.mask >> nth & 1 != 0);
                Ok(asked.map(|nth| this.fixed_point_level(levels, 1 - nth)).collect())
            })?;
            cells[..levels.len()].copy_from_slice(&levels);
        }
        self.set_cells(&cells);
        Ok(())
    }

    fn fixed_point_level(&mut self, levels: Value, lane: u32) -> Cell {
        let level = self.checked().extract(levels, lane);
        let scaled = self.float_with(Op::FMul, level, 256.0);
        let raised = self.float_with(Op::NMax, scaled, i16::MIN.into());
        let bounded = self.float_with(Op::NMin, raised, i16::MAX.into());
        let rounded = self.op(Op::RoundEven, &[bounded]);
        let fixed = self.unchecked().convert(Op::FToS, Type::I32.scalar(), rounded);
        self.cell(fixed)
    }

    /// A host can tell a shader a texture's sizes, levels and samples, and nothing of its format or its sampler.
    pub fn txq(&mut self) -> Outcome {
        let ([mut a, _], mask) = (self.operand_registers(), self.get(Name::Mask));
        let (handle, level) = (self.handle_from(&mut a), a.next(self));
        let (wants_size, answered) = match self.inst.spelling(Name::Mode) {
            "DIMENSION" => (true, mask),
            "TEXTURE_TYPE" => (false, mask & THIRD),
            _ => (false, 0),
        };
        self.images.has_unanswered_query |= answered != mask;
        if answered == 0 {
            self.set_cells(&chosen([Cell::ZERO; 4], mask));
            return Ok(());
        }
        let likeliest = TextureType {
            multisampled: !wants_size,
            ..TextureType::new(if wants_size && mask & THIRD != 0 { Dim::D3 } else { Dim::D2 }, false)
        };
        let cells = self.with_handle(handle, Need::QUERY, |this, named| {
            // The size of a storage image is asked in the same way.
            let image_type = this.image_type(named.source);
            let ty = named.ty.or(image_type).or_else(|| this.declared_type(named)).unwrap_or(likeliest);
            let bound = &this.bind_texture(named, ty)?;
            let mut all = [Cell::ZERO; 4];
            if wants_size {
                all[..3].copy_from_slice(&this.size(bound, level, image_type.is_some()));
                all[3] = this.count(bound, Op::ImageLevels, mask >= 8 && bound.image.has_levels());
            } else {
                all[2] = this.count(bound, Op::ImageSamples, bound.image.multisampled);
            }
            Ok(chosen(all, mask))
        })?;
        self.set_cells(&cells);
        Ok(())
    }

    /// The levels or the samples, of which a texture that cannot be asked has one.
    fn count(&mut self, bound: &Bound, query: Op, applies: bool) -> Cell {
        let count = if applies { self.image_count(bound, query) } else { self.word(1) };
        self.cell(count)
    }

    /// Three numbers. The guest keeps a storage cube as an array of its faces.
    fn size(&mut self, bound: &Bound, level: Cell, counts_faces: bool) -> Cells {
        let mut lanes = self.guest_size(bound, level);
        lanes.resize(3, self.word(1));
        if counts_faces && bound.image.dim == Dim::Cube {
            lanes[2] = self.int_with(Op::IMul, lanes[2], 6);
        }
        lanes.into_iter().map(|lane| self.cell(lane)).collect()
    }
}
