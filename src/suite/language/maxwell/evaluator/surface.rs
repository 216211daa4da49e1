//! Loads, stores and atomics on storage images. Only those that see an image in its own format are modelled.

use super::integer::extract;
use super::lane::{Lane, RZ, known};
use super::memory::{size, updated};
use super::texture::{axes, nearest, stated_type};
use super::{Machine, not_modelled};
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_spirv::machine::{Cell, Dim, Format, Stop, TexelAddress};

/// The format whose texels are what an atomic or a raw access moves. Any other access takes the image's own.
pub fn needed_format(inst: &Instruction) -> Option<Format> {
    Some(match (inst.mnemonic(), inst.spelling(Size)) {
        (Suatom | Sured, _) if inst.spelling(Type) == "S32" => Format::R32i,
        (Suld | Sust, _) if !inst.has(Raw) => return None,
        (_, "U8") => Format::R8ui,
        (_, "S8") => Format::R8i,
        (_, "U16") => Format::R16ui,
        (_, "S16") => Format::R16i,
        (_, "64") => Format::Rg32ui,
        (_, "128") => Format::Rgba32ui,
        _ => Format::R32ui,
    })
}

/// The channels that consecutive registers stand for.
fn channels(inst: &Instruction) -> impl Iterator<Item = usize> + use<> {
    let mask = inst.get_or(Mask, (1 << size(inst).0.div_ceil(4)) - 1);
    (0..4).filter(move |channel| mask >> channel & 1 == 1)
}

impl Machine<'_> {
    /// The image, and the texel unless the access is to be ignored. A cube is an array of its faces.
    fn locate_texel(&self, lane: &Lane<'_>, inst: &Instruction) -> Option<(usize, Option<usize>)> {
        let (bound, stated) = (self.image_of(lane, inst, Some(lane.cell(inst, C)), true)?, stated_type(inst));
        let shape = if bound.ty.dim == Dim::Cube { (Dim::D2, true) } else { (bound.ty.dim, bound.ty.arrayed) };
        let is_own_view = needed_format(inst).is_none_or(|format| bound.ty.format == Some(format));
        let index = self.index_of(bound).filter(|_| is_own_view && shape == (stated.dim, stated.arrayed))?;

        let count = axes(stated.dim) as u32 + u32::from(stated.arrayed);
        let mut position = (0..count).map(|nth| known(lane.cell_at(inst, A, nth))).collect::<Option<Vec<_>>>()?;
        if inst.is(Bytes) {
            let (x, bytes) = (position[0] as i32, size(inst).0 as i32);
            position[0] = (x % bytes == 0).then_some(x / bytes)? as u32;
        }
        let (address, image) =
            (TexelAddress::new(stated.dim, stated.arrayed, &position, 0, 0), &self.resources.images[index]);
        let address = TexelAddress { layer: address.layer & 0xffff, ..address };
        match inst.spelling(Clamp) {
            "IGN" => Some((index, image.locate(address))),
            "TRAP" => Some((index, Some(image.locate(address)?))),
            _ => Some((index, image.locate(nearest(image, address)))),
        }
    }

    pub(super) fn load_surface(&self, lane: &mut Lane<'_>, inst: &Instruction) -> Option<()> {
        let (image, texel) = self.locate_texel(lane, inst)?;
        let texel = texel.map_or([Cell::word(0); 4], |texel| self.resources.images[image].load(texel));
        (inst.get(Dest)..)
            .zip(channels(inst))
            .for_each(|(register, channel)| lane.set_register(register, texel[channel]));
        Some(())
    }

    /// Sources do not say what a store leaves in the channels that its mask lacks.
    pub(super) fn change_surface(&mut self, lane: &mut Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        let (image, texel) = self.locate_texel(lane, inst).ok_or_else(|| not_modelled(inst))?;
        let Some(texel) = texel.filter(|_| !self.group.is_helper(lane.index)) else {
            lane.forget_results(inst);
            return Ok(());
        };
        let (image, mut new) = (&mut self.resources.images[image], [Cell::UNSPECIFIED; 4]);
        let data = |index| lane.cell_at(inst, if inst.has(Data) { Data } else { B }, index);
        let old = image.load(texel)[0];
        match size(inst) {
            _ if inst.mnemonic() != Sust => new[0] = updated(inst, old, data(0), data(1)).unwrap_or(new[0]),
            (bytes @ ..4, is_signed) => {
                let short = known(data(0)).map(|word| extract(word.into(), 0, 8 * bytes, is_signed) as u32);
                new[0] = short.map_or(new[0], Cell::word);
            }
            _ => channels(inst).zip(0..).for_each(|(channel, index)| new[channel] = data(index)),
        }
        image.store(texel, new);
        lane.set_register(inst.get_or(Dest, RZ), old);
        Ok(())
    }
}
