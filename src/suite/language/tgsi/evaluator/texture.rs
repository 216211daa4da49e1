//! Texture instructions.

use super::registers::swizzled;
use super::{Lane, Machine, not_modelled};
use crate::language::textual::float::{OPEN, Vector, word};
use crate::language::textual::texture::{Level, Request, Target, quotient};
use shadewright_recompiler::front::assembly::Resource;
use shadewright_recompiler::front::tgsi::syntax::Opcode::*;
use shadewright_recompiler::front::tgsi::syntax::{File, Instruction, ReturnType};
use shadewright_spirv::machine::{Cell, Dim, LookupKind, Stage, Stop, TexelAddress, TexelKind};

const ZERO: Cell = Cell::word(0);

impl Machine<'_> {
    fn texel_kind(&self, slot: u32) -> TexelKind {
        let mut views = self.shader.declarations.iter().filter(|declared| declared.file == File::SamplerView);
        match views.find(|view| (view.first..=view.last).contains(&slot)).and_then(|view| view.return_type) {
            Some(ReturnType::Sint) => TexelKind::Signed,
            Some(ReturnType::Uint) => TexelKind::Unsigned,
            _ => TexelKind::Float,
        }
    }

    pub(super) fn texture(&self, lane: &Lane, inst: &Instruction) -> Result<Vector, Stop> {
        let (Some(target), Some(sampler)) = (inst.target, self.shader.sources(inst).last()) else {
            return Err(not_modelled("a texture instruction without a target"));
        };
        let (target, slot) = (Target::named(target.name()), self.declared(lane, sampler)?.0);
        let (image, [mut coordinate, second, third, _]) =
            (self.bindings.find(self.resources, Resource::Texture(slot))?, self.sources(lane, inst)?);
        let offset = match self.shader.offsets(inst) {
            [] => None,
            [offset] => Some(swizzled(self.register(lane, offset)?, offset)),
            _ => return Ok([OPEN; 4]),
        };
        let has_derivatives = self.shader.stage == Stage::Fragment;
        let level = match inst.opcode {
            Txqs => return Ok([Cell::word(self.resources.images[image].samples()), OPEN, OPEN, OPEN]),
            Txq => return Ok(self.query(image, target, coordinate[0])),
            Txf => return Ok(self.fetch(image, target, coordinate, offset).unwrap_or([OPEN; 4])),
            TxfLz => {
                coordinate[3] = if target.is_multisampled { OPEN } else { ZERO };
                return Ok(self.fetch(image, target, coordinate, offset).unwrap_or([OPEN; 4]));
            }
            Txb | Txb2 | Lodq if !has_derivatives => return Ok([OPEN; 4]),
            Tex | Tex2 | Txp if !has_derivatives => Level::Explicit(ZERO),
            TexLz => Level::Explicit(ZERO),
            Txb => Level::Bias(coordinate[3]),
            Txb2 => Level::Bias(second[0]),
            Txl => Level::Explicit(coordinate[3]),
            Txl2 => Level::Explicit(second[0]),
            Txd => Level::Gradients([second, third]),
            _ => Level::Implicit,
        };
        if inst.opcode == Txp {
            let is_projected = !target.is_array && target.dim != Dim::Cube;
            coordinate = coordinate.map(|cell| if is_projected { quotient(cell, coordinate[3]) } else { OPEN });
        }
        let kind = match (inst.opcode, word(second[0])) {
            (Tg4, _) if target.is_shadow => LookupKind::Gather(0),
            (Tg4, Some(component @ 0..4)) => LookupKind::Gather(component),
            (Tg4, _) => return Ok([OPEN; 4]),
            (Lodq, _) => LookupKind::QueryLevel,
            _ => LookupKind::Sample,
        };
        let elsewhere = second[usize::from(matches!(inst.opcode, Txb2 | Txl2))];
        let reference = coordinate.get(target.reference_channel()).copied().unwrap_or(elsewhere);
        let texel_kind = if inst.opcode == Lodq { TexelKind::Float } else { self.texel_kind(slot) };
        let texel =
            Request { kind, target, texel_kind, coordinate, reference, level, offset }.look_up(self.resources, image);
        Ok(match kind {
            LookupKind::QueryLevel => [texel[0], texel[1], OPEN, OPEN],
            // The depth mode, which decides the other channels, is the sampler view's.
            LookupKind::Sample if target.is_shadow => [texel[0], OPEN, OPEN, OPEN],
            _ => texel,
        })
    }

    fn query(&self, image: usize, target: Target, level: Cell) -> Vector {
        let levels = self.resources.images[image].levels();
        let has_levels = !target.is_multisampled && !target.is_rectangle && target.dim != Dim::Buffer;
        let level = word(level).filter(|&level| level < levels && (has_levels || level == 0));
        let mut sizes = level.map_or([OPEN; 4], |level| self.image_size(image, target, level));
        if has_levels {
            sizes[3] = Cell::word(levels);
        }
        sizes
    }

    /// `None` outside the texture.
    fn fetch(&self, image: usize, target: Target, address: Vector, offset: Option<Vector>) -> Option<Vector> {
        let mut coordinate = address[..target.coordinates()].iter().copied().map(word).collect::<Option<Vec<_>>>()?;
        for (axis, texels) in coordinate.iter_mut().zip(offset.into_iter().flatten()).take(target.axes()) {
            *axis = axis.wrapping_add(word(texels)?);
        }
        let last = if target.dim == Dim::Buffer || target.is_rectangle { 0 } else { word(address[3])? };
        let (level, sample) = if target.is_multisampled { (0, last) } else { (last, 0) };
        let image = &self.resources.images[image];
        Some(image.load(image.locate(TexelAddress::new(target.dim, target.is_array, &coordinate, level, sample))?))
    }
}
