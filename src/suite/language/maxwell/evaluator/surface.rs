//! Loads, stores and atomics on storage images. Only those that see an image in its own format are modelled.

use super::integer::extract;
use super::lane::{Lane, RZ, known};
use super::memory::{size, updated};
use super::texture::{axes, stated_type};
use super::views::nearest;
use super::{Machine, not_modelled};
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_spirv::machine::{Cell, Dim, Format, Image, Stop, TexelAddress};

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

/// Where in its pixel's grid of texels each sample is. Fewer samples take the first places.
const SAMPLE_PLACES: [[i32; 2]; 16] = [
    [0, 0],
    [1, 0],
    [0, 1],
    [1, 1],
    [2, 0],
    [3, 0],
    [2, 1],
    [3, 1],
    [0, 2],
    [1, 2],
    [0, 3],
    [1, 3],
    [2, 2],
    [3, 2],
    [2, 3],
    [3, 3],
];

/// From the guest's view of a multisampled image, as a larger one with one sample, to a pixel and a sample.
fn sample_address(image: &Image, mut address: TexelAddress, clamps: bool) -> Option<TexelAddress> {
    let last = SAMPLE_PLACES.get(image.samples() as usize - 1)?;
    let mut place = [0; 2];
    for axis in 0..2 {
        let (mut texel, grid) = (address.position[axis] as i32, last[axis] + 1);
        if clamps {
            texel = texel.clamp(0, image.extent(0)[axis] as i32 * grid - 1);
        }
        (address.position[axis], place[axis]) = (texel.div_euclid(grid) as u32, texel.rem_euclid(grid));
    }
    Some(TexelAddress { sample: SAMPLE_PLACES.iter().position(|&own| own == place)? as u32, ..address })
}

impl Machine<'_> {
    /// The image, and the texel unless the access is to be ignored. A cube is an array of its faces.
    fn locate_texel(&self, lane: &Lane<'_>, inst: &Instruction) -> Option<(usize, Option<usize>)> {
        let handle = Some(lane.cell(inst, C));
        let (bound, stated) = (self.image_of(lane, inst, handle, true)?, stated_type(inst));
        let shape = if bound.ty.dim == Dim::Cube { (Dim::D2, true) } else { (bound.ty.dim, bound.ty.arrayed) };
        let is_own_view = needed_format(inst).is_none_or(|format| bound.ty.format == Some(format));
        let seen = self.view_of(bound, inst, handle, bound.ty)?;
        // A host must not scale an image that is written.
        if !is_own_view || shape != (stated.dim, stated.arrayed) || seen.scale != 1.0 && inst.mnemonic() != Suld {
            return None;
        }

        let count = axes(stated.dim) as u32 + u32::from(stated.arrayed);
        let mut position = (0..count).map(|nth| known(lane.cell_at(inst, A, nth))).collect::<Option<Vec<_>>>()?;
        if inst.is(Bytes) {
            let (x, bytes) = (position[0] as i32, size(inst).0 as i32);
            position[0] = (x % bytes == 0).then_some(x / bytes)? as u32;
        }
        let (guest, mode) = (&self.resources.images[seen.guest], inst.spelling(Clamp));
        let mut address = TexelAddress::new(stated.dim, stated.arrayed, &position, 0, 0);
        address.layer &= 0xffff;
        if bound.ty.multisampled {
            address = sample_address(guest, address, mode.is_empty())?;
        }
        match (mode, guest.locate(address)) {
            ("IGN", None) => Some((seen.host, None)),
            ("TRAP", None) => None,
            _ => Some((seen.host, Some(self.host_texel(lane, seen, nearest(guest, address))?))),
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
