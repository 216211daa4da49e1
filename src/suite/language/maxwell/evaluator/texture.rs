//! Texture instructions, on the models of texels and filtering that all executors share.

use super::lane::{Lane, RZ, known};
use super::{Machine, integer::extract};
use crate::language::maxwell::bindings::{BoundImage, Gathers};
use half::f16;
use shadewright_recompiler::front::maxwell::TextureType;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Name};
use shadewright_spirv::machine::{
    Cell, Dim, Image, Lookup, LookupKind, LookupOperand, SamplerId, Stage, TexelAddress, TexelKind,
};

/// The bits of a handle that name the texture. The rest name the sampler.
const TEXTURE_BITS: u32 = (1 << 20) - 1;

/// What one register gives a texture instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Handle,
    Layer,
    Coordinate,
    /// Or a bias.
    Level,
    Offsets,
    Reference,
    Sample,
    /// Along x and then along y, for each coordinate in turn.
    Gradient,
    /// The layer in the low half, and the offsets in the high one.
    LayerAndOffsets,
}

fn says(inst: &Instruction, part: &str) -> bool {
    [Name::Dimension, Name::Mode, Name::Level].iter().any(|&name| inst.spelling(name).split('_').any(|own| own == part))
}

/// The type that a texture or surface instruction spells.
pub fn stated_type(inst: &Instruction) -> TextureType {
    let dims = [("1D", Dim::D1), ("3D", Dim::D3), ("CUBE", Dim::Cube), ("BUFFER", Dim::Buffer)];
    let dim = dims.into_iter().find(|(name, _)| says(inst, name)).map_or(Dim::D2, |(_, dim)| dim);
    TextureType {
        multisampled: inst.is(Name::Multisample) || says(inst, "MS"),
        ..TextureType::new(dim, says(inst, "ARRAY"))
    }
}

pub fn axes(dim: Dim) -> usize {
    match dim {
        Dim::D1 | Dim::Buffer => 1,
        Dim::D2 => 2,
        Dim::D3 | Dim::Cube => 3,
    }
}

/// What the registers from A on hold, and those from B on.
pub fn operands(inst: &Instruction) -> [Vec<Operand>; 2] {
    use Operand::{Coordinate as X, *};
    let (ty, handle) = (stated_type(inst), usize::from(!inst.has(Name::Handle)));
    let (has_offsets, has_depth) = (inst.is(Name::Offsets), inst.is(Name::Depth));
    let runs = |runs: &[(Operand, usize)]| runs.iter().flat_map(|&(operand, count)| vec![operand; count]).collect();
    let [a, b]: [&[Operand]; 2] = match (inst.mnemonic(), inst.spelling(Name::Mode)) {
        (Txq, _) => return [runs(&[(Handle, handle), (Level, 1)]), Vec::new()],
        (Txd, _) => {
            let last = (LayerAndOffsets, usize::from(ty.arrayed || has_offsets));
            return [runs(&[(Handle, handle), (X, axes(ty.dim)), last]), vec![Gradient; 2 * axes(ty.dim)]];
        }
        (Tex | Tld | Tld4 | Tmml, _) => {
            let b = runs(&[
                (Handle, handle),
                (Level, usize::from(!matches!(inst.spelling(Name::Level), "" | "LZ"))),
                (Offsets, inst.get(Name::Offsets) as usize),
                (Reference, has_depth.into()),
                (Sample, ty.multisampled.into()),
            ]);
            return [runs(&[(Layer, ty.arrayed.into()), (X, axes(ty.dim))]), b];
        }
        (Tld4s, _) if has_offsets && has_depth => [&[X, X], &[Offsets, Reference]],
        (Tld4s, _) if has_offsets => [&[X, X], &[Offsets]],
        (Tld4s, _) if has_depth => [&[X, X], &[Reference]],
        (_, "1D_LZ") => [&[X], &[]],
        (_, "1D_LL") => [&[X], &[Level]],
        (_, "2D_LL") => [&[X, X], &[Level]],
        (_, "2D_DC" | "2D_LZ_DC") => [&[X, X], &[Reference]],
        (_, "2D_LL_DC") => [&[X, X], &[Level, Reference]],
        (_, "2D_LZ_AOFFI") => [&[X, X], &[Offsets]],
        (_, "2D_LL_AOFFI") => [&[X, X], &[Level, Offsets]],
        (_, "2D_LZ_MS") => [&[X, X], &[Sample]],
        (Tlds, "ARRAY_2D_LZ") => [&[Layer], &[X, X]],
        (_, "ARRAY_2D" | "ARRAY_2D_LZ") => [&[Layer, X], &[X]],
        (_, "ARRAY_2D_LZ_DC") => [&[Layer, X], &[X, Reference]],
        (_, "3D" | "3D_LZ" | "CUBE") => [&[X, X], &[X]],
        (_, "CUBE_LL") => [&[X, X], &[X, Level]],
        _ => [&[X], &[X]],
    };
    [a.to_vec(), b.to_vec()]
}

/// The channels that the instruction writes, in order.
fn channels(inst: &Instruction) -> Option<Vec<usize>> {
    let mask = inst.get(Name::Mask) as usize;
    let names = match inst.mnemonic() {
        Tld4s => "rgba",
        Texs | Tlds if inst.get(Name::Dest2) == RZ => ["r", "g", "b", "a", "rg", "ra", "ga", "ba"][mask],
        Texs | Tlds => ["rgb", "rga", "rba", "gba", "rgba"].get(mask)?,
        _ => return Some((0..4).filter(|channel| mask >> channel & 1 == 1).collect()),
    };
    names.chars().map(|name| "rgba".find(name)).collect()
}

/// One lane's operands.
struct Request<'a> {
    inst: &'a Instruction,
    given: Vec<(Operand, Cell)>,
    ty: TextureType,
}

impl Request<'_> {
    fn all(&self, operand: Operand) -> impl Iterator<Item = Cell> + Clone {
        self.given.iter().filter(move |given| given.0 == operand).map(|given| given.1)
    }

    fn first(&self, operand: Operand) -> Option<Cell> {
        self.all(operand).next()
    }

    /// Zero if there is no such operand, and `None` if it is open.
    fn word(&self, operand: Operand) -> Option<u32> {
        self.first(operand).map_or(Some(0), known)
    }

    fn layer(&self) -> Option<u32> {
        Some((self.word(Operand::Layer)? | self.word(Operand::LayerAndOffsets)?) & 0xffff)
    }

    /// Empty if there are none. A gather has six bits of a byte for each, and the others four bits.
    fn offsets(&self) -> Option<Vec<u32>> {
        let mut words = self.all(Operand::Offsets).map(known).collect::<Option<Vec<_>>>()?;
        if self.inst.mnemonic() == Txd && self.inst.is(Name::Offsets) {
            words.push(self.word(Operand::LayerAndOffsets)? >> 16);
        }
        let (stride, width) = if self.inst.has(Name::Component) { (8, 6) } else { (4, 4) };
        let each = if words.len() == 2 { 4 } else { axes(self.ty.dim) as u32 };
        let fields = |&word: &u32| (0..each).map(move |nth| extract(word.into(), nth * stride, width, true) as u32);
        (words.is_empty() || self.ty.dim != Dim::Cube).then(|| words.iter().flat_map(fields).collect())
    }

    /// With the coordinates and the reference.
    fn lookup(&self, kind: LookupKind, image: usize) -> Option<Lookup> {
        let mut lookup = Lookup::new(kind, image, SamplerId::COMBINED);
        let has_layer = self.ty.arrayed && kind != LookupKind::QueryLevel;
        let layer = if has_layer { Some(Cell::float(self.layer()? as f32)) } else { None };
        lookup.add(LookupOperand::Coordinate, self.all(Operand::Coordinate).chain(layer));
        lookup.add(LookupOperand::Reference, self.all(Operand::Reference));
        (self.first(Operand::Reference).is_none() || self.ty.texel_kind == TexelKind::Float).then_some(lookup)
    }

    /// Without derivatives, the level that a lookup starts from is 0.
    fn sample(&self, image: usize, has_derivatives: bool) -> Option<[Cell; 4]> {
        let mut lookup = self.lookup(LookupKind::Sample, image)?;
        lookup.add(LookupOperand::Offset, self.offsets()?.into_iter().map(Cell::word));
        if self.inst.mnemonic() == Txd {
            lookup.add(LookupOperand::GradientX, self.all(Operand::Gradient).step_by(2));
            lookup.add(LookupOperand::GradientY, self.all(Operand::Gradient).skip(1).step_by(2));
        } else if has_derivatives && !["LZ", "LL", "LLA"].iter().any(|level| says(self.inst, level)) {
            lookup.add(LookupOperand::Bias, self.all(Operand::Level));
        } else {
            lookup.add(LookupOperand::Level, [self.first(Operand::Level).unwrap_or(Cell::float(0.0))]);
        }
        let texel = lookup.result(self.ty.texel_kind);
        let compared = [texel[0], texel[0], texel[0], Cell::float(1.0)];
        Some(if self.first(Operand::Reference).is_some() { compared } else { texel })
    }

    fn gather(&self, image: usize, gathers: Gathers) -> Option<[Cell; 4]> {
        let channel = if self.inst.is(Name::Depth) { 0 } else { self.inst.get(Name::Component) };
        let lookup = self.lookup(LookupKind::Gather(channel), image)?;
        let offsets: Vec<_> = self.offsets()?.into_iter().map(Cell::word).collect();
        let at = |offsets: &[Cell]| {
            let mut lookup = lookup;
            lookup.add(LookupOperand::Offset, offsets.iter().copied());
            lookup.result(self.ty.texel_kind)
        };
        match gathers {
            _ if offsets.len() < 8 => Some(at(&offsets)),
            Gathers::Whole => {
                let mut lookup = lookup;
                lookup.add(LookupOperand::OffsetsX, offsets.iter().copied().step_by(2));
                lookup.add(LookupOperand::OffsetsY, offsets.iter().copied().skip(1).step_by(2));
                Some(lookup.result(self.ty.texel_kind))
            }
            // A gather's last texel is the one at its offset.
            Gathers::Apart => Some([0, 2, 4, 6].map(|first| at(&offsets[first..first + 2])[3])),
            Gathers::Mixed => None,
        }
    }

    /// The level that is computed and the one that is used, in 256ths.
    fn levels(&self, image: usize) -> Option<[Cell; 4]> {
        let [used, computed, ..] = self.lookup(LookupKind::QueryLevel, image)?.result(TexelKind::Float);
        let fixed = |cell| Some(Cell::word((f32::from_bits(known(cell)?) * 256.0).round_ties_even() as u32));
        Some([fixed(computed)?, fixed(used)?, Cell::UNSPECIFIED, Cell::UNSPECIFIED])
    }

    fn fetch(&self, image: &Image) -> Option<[Cell; 4]> {
        let mut position = self.all(Operand::Coordinate).map(known).collect::<Option<Vec<_>>>()?;
        position.iter_mut().zip(self.offsets()?).for_each(|(axis, offset)| *axis = axis.wrapping_add(offset));
        position.push(self.layer()?);
        let (level, sample) = (self.word(Operand::Level)?, self.word(Operand::Sample)?);
        let address = TexelAddress::new(self.ty.dim, self.ty.arrayed, &position, level, sample);
        if level != 0 && (self.ty.multisampled || self.ty.dim == Dim::Buffer) {
            None
        } else if self.inst.is(Name::Clamp) {
            image.locate(nearest(image, address)).map(|texel| image.load(texel))
        } else {
            Some(image.locate(address).map_or([Cell::word(0); 4], |texel| image.load(texel)))
        }
    }

    /// A storage cube is an array of its faces.
    fn query(&self, image: &Image, is_storage: bool) -> Option<[Cell; 4]> {
        let mut answers = [Cell::UNSPECIFIED; 4];
        if self.inst.spelling(Name::Mode) != "DIMENSION" {
            answers[2] = Cell::word(image.samples());
            return Some(answers);
        }
        let is_flat = self.ty.dim == Dim::Cube && is_storage;
        let level = self.word(Operand::Level).filter(|&level| level < image.levels())?;
        let size = image.query_size(if is_flat { Dim::D2 } else { self.ty.dim }, level);
        let count = if self.ty.dim == Dim::Cube { 2 } else { axes(self.ty.dim) };
        let count = count + usize::from(self.ty.arrayed || is_flat);
        answers.iter_mut().zip(size).take(count).for_each(|(answer, length)| *answer = Cell::word(length));
        answers[3] = Cell::word(image.levels());
        Some(answers)
    }
}

/// The same level and sample, of the texel that is nearest to signed coordinates.
pub fn nearest(image: &Image, mut address: TexelAddress) -> TexelAddress {
    for (axis, length) in address.position.iter_mut().zip(image.extent(address.level)) {
        *axis = (*axis as i32).clamp(0, length as i32 - 1) as u32;
    }
    TexelAddress { layer: address.layer.min(image.layers() - 1), ..address }
}

/// Two floats as halves, unless one does not stay an ordinary number.
fn packed(pair: &[Cell]) -> Option<Cell> {
    let half = |&cell: &Cell| {
        let half = f16::from_f32(f32::from_bits(known(cell)?));
        (half.is_normal() || cell.bits() == 0).then_some(u32::from(half.to_bits()))
    };
    Some(Cell::word(half(&pair[0])? | pair.get(1).map_or(Some(0), half)? << 16))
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
        let handle = handle.and_then(known).map(|handle| handle & TEXTURE_BITS);
        let mut named = self.images.iter().filter(|image| image.is_storage == is_storage).filter(|image| {
            if inst.has(Name::Handle) {
                image.place.offset == 4 * inst.get(Name::Handle)
            } else {
                handle.is_some_and(|it| {
                    it != 0 && it == lane.constant(image.place.bank, image.place.offset) & TEXTURE_BITS
                })
            }
        });
        named.next().filter(|_| named.next().is_none())
    }

    pub(super) fn index_of(&self, image: &BoundImage) -> Option<usize> {
        self.resources.find_images(self.program.keys.modes.stage, image.name.as_ref()?).next()
    }

    fn texel(&self, lane: &Lane<'_>, inst: &Instruction) -> Option<[Cell; 4]> {
        let given = [Name::A, Name::B].into_iter().zip(operands(inst)).flat_map(|(name, operands)| {
            operands.into_iter().zip(0..).map(move |(operand, index)| (operand, lane.cell_at(inst, name, index)))
        });
        let (stated, mnemonic) = (stated_type(inst), inst.mnemonic());
        let request = Request { inst, given: given.collect(), ty: stated };
        let named = |is_storage| self.image_of(lane, inst, request.first(Operand::Handle), is_storage);
        let bound = match (named(false), named(true)) {
            (Some(_), Some(_)) if mnemonic == Txq => None,
            (None, image) if mnemonic == Txq => image,
            (texture, _) => texture,
        }?;
        let (index, ty) = (self.index_of(bound)?, bound.ty);
        let (request, image) = (Request { ty, ..request }, &self.resources.images[index]);
        // A buffer is fetched as a texture of one dimension.
        let dim = if ty.dim == Dim::Buffer { Dim::D1 } else { ty.dim };
        match mnemonic {
            Txq => request.query(image, bound.is_storage),
            _ if (dim, ty.arrayed, ty.multisampled) != (stated.dim, stated.arrayed, stated.multisampled) => None,
            _ if inst.has(Name::Half) && ty.texel_kind != TexelKind::Float => None,
            Tld | Tlds => request.fetch(image),
            Tld4 | Tld4s => request.gather(index, bound.gathers),
            Tmml => request.levels(index),
            _ => request.sample(index, self.program.keys.modes.stage == Stage::Fragment),
        }
    }

    /// A short form gives each of its destinations two channels.
    pub(super) fn texture(&self, lane: &mut Lane<'_>, inst: &Instruction) -> Option<()> {
        let texel = self.texel(lane, inst)?;
        let cells: Vec<_> = channels(inst)?.into_iter().map(|channel| texel[channel]).collect();
        let each = if inst.has(Name::Dest2) { 2 } else { 4 };
        for (cells, name) in cells.chunks(each).zip([Name::Dest, Name::Dest2]) {
            if inst.has(Name::Half) {
                lane.set_register(inst.get(name), packed(cells).unwrap_or(Cell::UNSPECIFIED));
            } else {
                (inst.get(name)..).zip(cells).for_each(|(register, &cell)| lane.set_register(register, cell));
            }
        }
        lane.set_predicate(inst, Name::PredDest, None);
        Some(())
    }
}
