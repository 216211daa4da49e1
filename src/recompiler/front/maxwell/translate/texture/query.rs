//! TXQ and TMML.

use super::lookup::Kind;
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::translate::cells::{Cell, Cells};
use crate::front::maxwell::translate::descriptors::Bound;
use crate::front::maxwell::translate::{Outcome, Translator};
use crate::ir::{Dim, ImageOperand, Op, Stage, Type, Value};

impl Translator<'_> {
    /// The computed level, signed, and then the level that is read; both with eight bits of fraction.
    pub fn tmml(&mut self) -> Outcome {
        let (lookup, _) = self.long_lookup(Kind::Sample);
        if self.stage != Stage::Fragment || lookup.mask > 3 {
            return Err(ErrorKind::Unsupported("a query of anything but a fragment's levels"));
        }
        let cells = self.with_handle(lookup.handle, false, |this, handle| {
            let bound = this.bind_texture(handle, handle.ty.unwrap_or(lookup.ty))?;
            if !bound.image.has_levels() {
                return Err(ErrorKind::Illegal("the texture has no levels"));
            }
            let operands = [(ImageOperand::Coordinate, this.vector(&lookup.coordinates, bound.image.spatial_lanes()))];
            let levels =
                this.unchecked().image(Op::QueryLevel, Type::F32.with_lanes(2), (bound.var, None), 0, &operands);
            Ok((0..2)
                .filter(|nth| lookup.mask >> nth & 1 != 0)
                .map(|nth| this.fixed_point_level(levels, 1 - nth))
                .collect())
        })?;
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

    pub fn txq(&mut self) -> Outcome {
        let ([mut a, _], mask) = (self.operand_registers(), self.get(Name::Mask));
        let (handle, level) = (self.handle_from(&mut a), a.next(self));
        let wants_size = match self.inst.spelling(Name::Mode) {
            "DIMENSION" => true,
            "TEXTURE_TYPE" if mask == 4 => false,
            _ => return Err(ErrorKind::Unsupported("a query of anything but sizes, levels and samples")),
        };
        let cells = self.with_handle(handle, false, |this, handle| {
            // The size of a storage image is asked in the same way.
            let image_type = this.type_at(handle.place, true);
            let bound =
                this.bind_texture(handle, handle.ty.or(image_type).ok_or_else(|| handle.unknown("dimension"))?)?;
            if !wants_size {
                return Ok(Cells::from_slice(&[this.count(bound, Op::ImageSamples, bound.image.multisampled)]));
            }
            let mut all = this.size(bound, level, image_type.is_some());
            all.push(this.count(bound, Op::ImageLevels, mask >= 8 && bound.image.has_levels()));
            Ok((0..4).filter(|nth| mask >> nth & 1 != 0).map(|nth| all[nth]).collect())
        })?;
        self.set_cells(&cells);
        Ok(())
    }

    /// The levels or the samples, of which a texture that cannot be asked has one.
    fn count(&mut self, bound: Bound, query: Op, applies: bool) -> Cell {
        let count =
            if applies { self.unchecked().image(query, Type::I32, (bound.var, None), 0, &[]) } else { self.word(1) };
        self.cell(count)
    }

    /// Three numbers. The guest keeps a storage cube as an array of its faces.
    fn size(&mut self, bound: Bound, level: Cell, counts_faces: bool) -> Cells {
        let level = bound.image.has_levels().then(|| (ImageOperand::Level, self.value(level, Type::I32)));
        let size = self.checked().image(Op::ImageSize, bound.image.size_type(), (bound.var, None), 0, level.as_slice());
        let mut lanes = self.checked().lanes(size);
        lanes.resize(3, self.word(1));
        if counts_faces && bound.image.dim == Dim::Cube {
            lanes[2] = self.int_with(Op::IMul, lanes[2], 6);
        }
        lanes.into_iter().map(|lane| self.cell(lane)).collect()
    }
}
