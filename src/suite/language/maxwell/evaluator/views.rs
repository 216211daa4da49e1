//! From a handle to the image that the host has bound for it, which may be at another resolution than the guest's.

use super::Machine;
use super::lane::{Lane, known};
use crate::language::maxwell::bound_images::{BoundImage, Route, Ways, shape};
use shadewright_recompiler::front::maxwell::TextureType;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Name};
use shadewright_spirv::machine::{BuiltIn, Cell, Image, Port, SamplerId, Stage, TexelAddress};

/// The low bits of a handle name the texture, and the rest name the sampler.
const TEXTURE_BITS: u32 = 20;
const POINT_SIZE: u32 = 0x6c;

/// Indices into the run's images, and how the first is read.
#[derive(Clone, Copy)]
pub struct Seen {
    pub host: usize,
    /// It has the size that the guest knows.
    pub guest: usize,
    pub scale: f32,
    pub sampler: SamplerId,
    pub ways: Ways,
}

fn texture_index(handle: u32) -> u32 {
    handle % (1 << TEXTURE_BITS)
}

/// Arithmetic that the host does for the guest, where no float mode can change its result.
pub fn ordinary(cell: Cell, change: impl Fn(f32) -> f32) -> Cell {
    let is_ordinary = |number: &f32| number.is_normal() || *number == 0.0;
    let result = known(cell).map(f32::from_bits).filter(is_ordinary).map(change).filter(is_ordinary);
    result.map_or(Cell::UNSPECIFIED, Cell::float)
}

/// The same level and sample, of the texel that is nearest to signed coordinates.
pub fn nearest(image: &Image, mut address: TexelAddress) -> TexelAddress {
    for (axis, length) in address.position.iter_mut().zip(image.extent(address.level)) {
        *axis = (*axis as i32).clamp(0, length as i32 - 1) as u32;
    }
    TexelAddress { layer: address.layer.min(image.layers() - 1), ..address }
}

impl<'a> Machine<'a> {
    /// The image that the instruction names, or that `handle` does: the only one whose word of the bank it matches.
    pub(super) fn image_of(
        &self,
        lane: &Lane<'_>,
        inst: &Instruction,
        handle: Option<Cell>,
        is_storage: bool,
    ) -> Option<&'a BoundImage> {
        let index = handle.and_then(known).map(texture_index).filter(|&index| index != 0);
        let mut named = self.images.iter().filter(|image| image.is_storage == is_storage).filter(|image| {
            if inst.has(Name::Handle) {
                image.place.offset == 4 * inst.get(Name::Handle)
            } else {
                index == Some(texture_index(lane.constant(image.place.bank, image.place.offset)))
            }
        });
        named.next().filter(|_| named.next().is_none())
    }

    pub(super) fn index_of(&self, name: &str, element: u32) -> Option<usize> {
        self.resources.find_images(self.program.keys.modes.stage, name).nth(element as usize)
    }

    /// The one view of an image as `ty` that the handle, with its sampler, can lead to. With several the result is
    /// open, since each has texels of its own.
    pub(super) fn view_of(
        &self,
        image: &BoundImage,
        inst: &Instruction,
        handle: Option<Cell>,
        ty: TextureType,
    ) -> Option<Seen> {
        let handle = if inst.has(Name::Handle) { None } else { Some(known(handle?)?) };
        let has_type = |own: TextureType| {
            shape(own) == shape(ty) && own.texel_kind == ty.texel_kind && (!image.is_storage || own.format == ty.format)
        };
        let mut views = image.views.iter().filter(|view| has_type(view.ty)).filter(|view| match view.route {
            Route::Handle(value, place) => handle.map_or(place == Some(image.place), |handle| handle == value),
            Route::Pool { .. } => handle.is_some(),
        });
        let unbound = self.index_of(&image.unbound, 0)?;
        let missed =
            Seen { host: unbound, guest: unbound, scale: 1.0, sampler: SamplerId::COMBINED, ways: Ways::UNKNOWN };
        let view = match (views.next(), views.next()) {
            (Some(view), None) => view,
            (None, _) if handle.is_none() || !image.may_be_pooled && ty == image.ty => return Some(missed),
            _ => return None,
        };
        let (element, sampler) = match &view.route {
            Route::Handle(..) => (0, SamplerId::COMBINED),
            Route::Pool { element, samplers } => {
                let last = self.program.binary.pool_sizes.samplers - 1;
                (*element, SamplerId::named(samplers).element((handle? >> TEXTURE_BITS).min(last)))
            }
        };
        let host = self.index_of(&view.name, element)?;
        let guest = if view.scale == 1.0 { host } else { unbound };
        Some(Seen { host, guest, scale: view.scale, sampler, ways: view.ways })
    }

    /// The host's texel for one that is inside the guest's image.
    pub(super) fn host_texel(&self, lane: &Lane<'_>, seen: Seen, mut address: TexelAddress) -> Option<usize> {
        for (position, axis) in address.position.iter_mut().zip(0..2).filter(|_| seen.scale != 1.0) {
            let mut part = 0.0;
            if self.program.keys.modes.stage == Stage::Fragment {
                let on_screen = self.group.input(lane.index, Port::BuiltIn(BuiltIn::FragCoord, axis), None, 32);
                let pixel = f32::from_bits(known(self.in_guest_pixels(on_screen))?);
                part = pixel - pixel.floor();
            }
            *position = ((*position as f32 + part) * seen.scale) as u32;
        }
        let image = &self.resources.images[seen.host];
        image.locate(nearest(image, address))
    }

    fn in_guest_pixels(&self, cell: Cell) -> Cell {
        self.program.texture_host.scale.map_or(cell, |scale| ordinary(cell, |pixels| pixels / scale))
    }

    /// What the code reads at an attribute address where the host has `cell`.
    pub(super) fn unscaled(&self, inst: &Instruction, address: u32, cell: Cell) -> Cell {
        let is_in_pixels = match self.program.keys.modes.stage {
            Stage::Fragment => address == 0x70 || address == 0x74,
            _ => address == POINT_SIZE && !inst.is(Name::Patch),
        };
        if is_in_pixels { self.in_guest_pixels(cell) } else { cell }
    }
}

impl Lane<'_> {
    /// What the host gets for a store of `cell` to an attribute address.
    pub fn scaled(&self, inst: &Instruction, address: u32, cell: Cell) -> Cell {
        let scale = self.program.texture_host.scale.filter(|_| address == POINT_SIZE && !inst.is(Name::Patch));
        scale.map_or(cell, |scale| ordinary(cell, |pixels| pixels * scale))
    }
}
