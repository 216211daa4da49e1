//! Image operations, over the shared models.

use super::memory::{PAST_THE_END, wild_pointer};
use super::{Machine, Result};
use crate::evaluate::code::{BindingKind, Handle, ImageOperation, ImageStep, ImageType, Reg, Texel};
use crate::evaluate::lookups::Query;
use crate::evaluate::ranges::Estimate;
use crate::machine::{
    Cell, Image, Lookup, LookupKind, SamplerId, Stop, TexelAddress, TexelKind, Touch, Undefined, nearest_texels,
};

impl Machine<'_> {
    pub(super) fn image(&mut self, step: &ImageStep, lane: usize) -> Result {
        if self.lanes[lane].is_helper
            && matches!(step.operation, ImageOperation::Write(..) | ImageOperation::Pointer(_))
        {
            return Ok(());
        }
        let handle = Handle(self.defined(step.image, lane, "image")?);
        let BindingKind::Image(_) = self.binding_kind(handle)? else { return Err(wild_pointer()) };
        let index = self.resource(handle)?;
        let image = &self.resources.images[index];
        let latitude = self.group.latitude();
        let is_unsettled = latitude.is_some_and(|latitude| latitude.unsettled_images.contains(&index));
        let mut fetched = None;
        let results = match &step.operation {
            ImageOperation::Lookup { .. } | ImageOperation::Read(_) if is_unsettled => [Cell::UNSPECIFIED; 4],
            ImageOperation::Lookup { kind, operands, .. } if latitude.is_some() => {
                let lanes_of = |wanted| {
                    let registers = operands.iter().filter(|(role, _)| *role == wanted).flat_map(|(_, regs)| regs);
                    registers.map(|&register| self.get(register, lane)).collect()
                };
                nearest_texels(image, (step.ty.dim, step.ty.arrayed), *kind, lanes_of).unwrap_or([Cell::UNSPECIFIED; 4])
            }
            ImageOperation::Read(texel) if latitude.is_some() => {
                let texel = self.existing_texel(index, step.ty, texel, lane)?;
                let doubt = self.touch_texel(index, texel, lane, Touch::Load);
                image.load_loosely(texel).map(|cell| doubt.result(cell))
            }
            ImageOperation::Lookup { kind, sampler, operands } => {
                let mut lookup = Lookup::new(*kind, index, self.sampler(*sampler, lane)?);
                let texel_kind = if *kind == LookupKind::QueryLevel { TexelKind::Float } else { step.ty.texel_kind };
                let mut query = self.probe.lookups.is_in_use().then(|| Query::new(lookup, self.group.index(), lane));
                for (role, regs) in operands {
                    let cells = regs.iter().map(|&register| self.get(register, lane));
                    if let Some(query) = &mut query {
                        query.add(*role, cells.clone());
                    }
                    lookup.add(*role, cells.map(|cell| if self.code.estimates { cell.likeliest() } else { cell }));
                }
                let is_wide = step.ty.is_wide && texel_kind != TexelKind::Float;
                let own = if is_wide { lookup.wide_result() } else { lookup.result(texel_kind) };
                match query {
                    Some(query) => self.probe.lookups.answer(query, own).map(|channel| self.settle(channel)),
                    None => own,
                }
            }
            ImageOperation::Read(texel) => {
                let address = self.address(index, step.ty, texel, lane)?;
                fetched = image.locate(address);
                match fetched {
                    Some(texel) => {
                        let doubt = self.touch_texel(index, texel, lane, Touch::Load);
                        image.load(texel).map(|cell| doubt.result(cell))
                    }
                    None => self.read_outside(address, lane)?,
                }
            }
            ImageOperation::Write(texel, data) => {
                let texel = self.existing_texel(index, step.ty, texel, lane)?;
                let cells =
                    std::array::from_fn(|at| data.get(at).map_or(Cell::UNDEFINED, |&data| self.get(data, lane)));
                let doubt = self.touch_texel(index, texel, lane, Touch::Store(cells));
                let cells = cells.map(|cell| doubt.contents(cell));
                let store = if latitude.is_some() { Image::store_loosely } else { Image::store };
                store(&mut self.resources.images[index], texel, cells);
                return Ok(());
            }
            ImageOperation::Pointer(texel) => {
                let texel = image.locate(self.address(index, step.ty, texel, lane)?);
                [texel.map_or(PAST_THE_END, |texel| Cell::known((index as u64) << 32 | texel as u64)); 4]
            }
            ImageOperation::Size { level } => match self.get(*level, lane) {
                level if level.is_known() && level.bits() < image.levels().into() => {
                    let [x, y, z] = image.query_size(step.ty.dim, level.bits() as u32);
                    [x, y, z, 0].map(Cell::word)
                }
                _ => [Cell::POISON; 4],
            },
            ImageOperation::Levels => [Cell::word(image.levels()); 4],
            ImageOperation::Samples => [Cell::word(image.samples()); 4],
        };
        if let Some(dst) = step.residency {
            let of_texel = fetched.map(|texel| self.group.residency_of_texel(texel));
            self.set(dst, lane, of_texel.unwrap_or_else(|| self.group.residency_of_lookup(results)));
        }
        for (&dst, cell) in step.results.iter().zip(results) {
            self.set(dst, lane, cell);
        }
        Ok(())
    }

    fn sampler(&self, register: Reg, lane: usize) -> Result<SamplerId> {
        let handle = Handle(self.defined(register, lane, "sampler")?);
        Ok(match self.binding_kind(handle)? {
            BindingKind::Sampler(sampler) => sampler.element(handle.element()),
            _ => SamplerId::COMBINED,
        })
    }

    fn address(&self, image: usize, ty: ImageType, texel: &Texel, lane: usize) -> Result<TexelAddress> {
        let word = |register, what| self.defined(register, lane, what).map(|bits| bits as u32);
        let (level, sample) = (word(texel.level, "level")?, word(texel.sample, "sample")?);
        if ty.is_attachment {
            return Ok(self.resources.images[image].attachment_address(self.group.pixel(lane as u32), sample));
        }
        let mut coordinate = [0; 4];
        for (lane, &register) in coordinate.iter_mut().zip(&texel.coordinate) {
            *lane = word(register, "coordinate")?;
        }
        Ok(TexelAddress::new(ty.dim, ty.arrayed, &coordinate, level, sample))
    }

    fn existing_texel(&self, image: usize, ty: ImageType, texel: &Texel, lane: usize) -> Result<usize> {
        let address = self.address(image, ty, texel, lane)?;
        self.resources.images[image].locate(address).ok_or_else(|| outside(address, lane))
    }

    /// Filters read past an image's edge, and rely on robust image access, which most likely gives zeros.
    fn read_outside(&self, address: TexelAddress, lane: usize) -> Result<[Cell; 4]> {
        self.probe.has_read_outside.set(true);
        if !self.probe.allows_reads_outside {
            return Err(outside(address, lane));
        }
        Ok([self.settle(Estimate::guess(Cell::known(0))); 4])
    }
}

fn outside(TexelAddress { position, layer, level, sample }: TexelAddress, lane: usize) -> Stop {
    let texel = format!("{:?} of layer {layer}, level {level} and sample {sample}", position.map(u32::cast_signed));
    Stop::undefined(Undefined::OutOfRange, format!("lane {lane} accesses texel {texel}, which the image lacks"))
}
