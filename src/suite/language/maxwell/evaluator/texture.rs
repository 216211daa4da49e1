//! Texture instructions, on the models of texels and filtering that all executors share.

use super::lane::{Lane, RZ, known};
use super::views::{Seen, nearest, ordinary};
use super::{Machine, integer::extract};
use crate::language::maxwell::bound_images::{BoundImage, Gathers, shape};
use half::f16;
use shadewright_recompiler::front::maxwell::TextureType;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Name};
use shadewright_spirv::machine::{Cell, Dim, Image, Lookup, LookupKind, LookupOperand, Stage, TexelAddress, TexelKind};

/// What one register gives a texture instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Handle,
    /// In the low half. The high one has any clamp on the level.
    Layer,
    Coordinate,
    /// Or a bias.
    Level,
    Offsets,
    Reference,
    Sample,
    /// Along x and then along y, for each coordinate in turn.
    Gradient,
    /// The layer in the low half, and the offsets in the high one. With a clamp on the level, 12, 8 and 12 bits.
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

fn clamps_level(inst: &Instruction) -> bool {
    matches!(inst.mnemonic(), Tex | Txd) && inst.is(Name::Clamp)
}

/// Whether any host can do the lookup to a texture of this type.
fn is_possible(inst: &Instruction, ty: TextureType) -> bool {
    let compares = operands(inst)[1].contains(&Operand::Reference);
    match inst.mnemonic() {
        Tld | Tlds => ty.dim != Dim::Cube,
        _ if ty.multisampled => false,
        Tld4 | Tld4s => matches!(ty.dim, Dim::D2 | Dim::Cube),
        _ => ty.dim != Dim::Buffer && !(compares && ty.dim == Dim::D3),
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
            let last = (LayerAndOffsets, usize::from(ty.arrayed || has_offsets || clamps_level(inst)));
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
            return [runs(&[(Layer, usize::from(ty.arrayed || clamps_level(inst))), (X, axes(ty.dim))]), b];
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
        let shared = self.word(Operand::LayerAndOffsets)? % (1 << self.offsets_start());
        Some(self.word(Operand::Layer)? & 0xffff | shared)
    }

    fn offsets_start(&self) -> u32 {
        if clamps_level(self.inst) { 12 } else { 16 }
    }

    fn least_level(&self) -> Option<f32> {
        let steps = self.word(Operand::Layer)? >> 16 & 0xfff | self.word(Operand::LayerAndOffsets)? >> 20;
        Some(steps as f32 / 256.0)
    }

    /// Empty if there are none. A gather has six bits of a byte for each, and the others four bits.
    fn offsets(&self) -> Option<Vec<u32>> {
        let mut words = self.all(Operand::Offsets).map(known).collect::<Option<Vec<_>>>()?;
        if self.inst.mnemonic() == Txd && self.inst.is(Name::Offsets) {
            words.push(self.word(Operand::LayerAndOffsets)? >> self.offsets_start());
        }
        let (stride, width) = if self.inst.has(Name::Component) { (8, 6) } else { (4, 4) };
        let each = if words.len() == 2 { 4 } else { axes(self.ty.dim) as u32 };
        let fields = |&word: &u32| (0..each).map(move |nth| extract(word.into(), nth * stride, width, true) as u32);
        (words.is_empty() || self.ty.dim != Dim::Cube).then(|| words.iter().flat_map(fields).collect())
    }

    /// The integer address of a fetch.
    fn address(&self) -> Option<TexelAddress> {
        let mut position = self.all(Operand::Coordinate).map(known).collect::<Option<Vec<_>>>()?;
        position.iter_mut().zip(self.offsets()?).for_each(|(axis, offset)| *axis = axis.wrapping_add(offset));
        position.push(self.layer()?);
        let (level, sample) = (self.word(Operand::Level)?, self.word(Operand::Sample)?);
        let has_level = level == 0 || !self.ty.multisampled && self.ty.dim != Dim::Buffer;
        has_level.then(|| TexelAddress::new(self.ty.dim, self.ty.arrayed, &position, level, sample))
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

/// A request that filters, and its texture.
struct Filter<'a> {
    request: &'a Request<'a>,
    seen: Seen,
    /// Of level 0.
    guest_extent: [u32; 3],
    host_extent: [u32; 3],
}

impl Filter<'_> {
    /// The host has no coordinates in texels.
    fn normalised(&self, cells: impl Iterator<Item = Cell>) -> Vec<Cell> {
        let ty = self.request.ty;
        let divided = |(cell, length)| ordinary(cell, |texels| texels / length as f32);
        if ty.unnormalised && ty.dim != Dim::Cube {
            cells.zip(self.guest_extent).map(divided).collect()
        } else {
            cells.collect()
        }
    }

    fn position(&self) -> Vec<Cell> {
        self.normalised(self.request.all(Operand::Coordinate))
    }

    /// With the coordinates and the reference.
    fn lookup(&self, kind: LookupKind, position: Vec<Cell>) -> Option<Lookup> {
        let (request, mut lookup) = (self.request, Lookup::new(kind, self.seen.host, self.seen.sampler));
        let has_layer = request.ty.arrayed && kind != LookupKind::QueryLevel;
        let layer = if has_layer { Some(Cell::float(request.layer()? as f32)) } else { None };
        lookup.add(LookupOperand::Coordinate, position.into_iter().chain(layer));
        lookup.add(LookupOperand::Reference, request.all(Operand::Reference));
        (request.first(Operand::Reference).is_none() || request.ty.texel_kind == TexelKind::Float).then_some(lookup)
    }

    /// Without derivatives, the level that a lookup starts from is 0.
    fn sample(&self, has_derivatives: bool) -> Option<[Cell; 4]> {
        let (request, mut lookup) = (self.request, self.lookup(LookupKind::Sample, self.position())?);
        let least = if clamps_level(request.inst) { Some(request.least_level()?) } else { None };
        lookup.add(LookupOperand::Offset, request.offsets()?.into_iter().map(Cell::word));
        if request.inst.mnemonic() == Txd {
            lookup.add(LookupOperand::GradientX, self.normalised(request.all(Operand::Gradient).step_by(2)));
            lookup.add(LookupOperand::GradientY, self.normalised(request.all(Operand::Gradient).skip(1).step_by(2)));
            lookup.add(LookupOperand::MinLevel, least.map(Cell::float));
        } else if has_derivatives && !["LZ", "LL", "LLA"].iter().any(|level| says(request.inst, level)) {
            if self.seen.ways.takes_gradients && request.inst.is(Name::Offsets) {
                return None;
            }
            lookup.add(LookupOperand::Bias, request.all(Operand::Level));
            lookup.add(LookupOperand::MinLevel, least.map(Cell::float));
        } else {
            let level = request.first(Operand::Level).unwrap_or(Cell::float(0.0));
            lookup.add(LookupOperand::Level, [least.map_or(level, |least| ordinary(level, |it| it.max(least)))]);
        }
        let texel = lookup.result(request.ty.texel_kind);
        let compared = [texel[0], texel[0], texel[0], Cell::float(1.0)];
        Some(if request.first(Operand::Reference).is_some() { compared } else { texel })
    }

    fn gather(&self) -> Option<[Cell; 4]> {
        let (inst, texel_kind) = (self.request.inst, self.request.ty.texel_kind);
        let kind = LookupKind::Gather(if inst.is(Name::Depth) { 0 } else { inst.get(Name::Component) });
        let offsets = self.request.offsets()?;
        let at = |offsets: &[u32]| {
            let (mut position, moves) = (self.position(), self.seen.ways.moves_gathers);
            for ((cell, &texels), length) in position.iter_mut().zip(offsets).zip(self.host_extent).filter(|_| moves) {
                *cell = ordinary(*cell, |start| start + texels as i32 as f32 / length as f32);
            }
            let mut lookup = self.lookup(kind, position)?;
            lookup.add(LookupOperand::Offset, offsets.iter().filter(|_| !moves).copied().map(Cell::word));
            Some(lookup.result(texel_kind))
        };
        match self.seen.ways.gathers {
            _ if offsets.len() < 8 => at(&offsets),
            Gathers::Whole => {
                let mut lookup = self.lookup(kind, self.position())?;
                lookup.add(LookupOperand::OffsetsX, offsets.iter().copied().step_by(2).map(Cell::word));
                lookup.add(LookupOperand::OffsetsY, offsets.iter().copied().skip(1).step_by(2).map(Cell::word));
                Some(lookup.result(texel_kind))
            }
            // A gather's last texel is the one at its offset.
            Gathers::Apart => {
                let corners = offsets.chunks(2).map(|offset| Some(at(offset)?[3]));
                corners.collect::<Option<Vec<_>>>()?.try_into().ok()
            }
            Gathers::Mixed => None,
        }
    }

    /// The level that is computed and the one that is used, in 256ths.
    fn levels(&self) -> Option<[Cell; 4]> {
        let [used, computed, ..] = self.lookup(LookupKind::QueryLevel, self.position())?.result(TexelKind::Float);
        let fixed = |cell| Some(Cell::word((f32::from_bits(known(cell)?) * 256.0).round_ties_even() as u32));
        Some([fixed(computed)?, fixed(used)?, Cell::UNSPECIFIED, Cell::UNSPECIFIED])
    }
}

/// Two floats as halves, unless one does not stay an ordinary number.
fn packed(pair: &[Cell]) -> Option<Cell> {
    let half = |&cell: &Cell| {
        let half = f16::from_f32(f32::from_bits(known(cell)?));
        (half.is_normal() || cell.bits() == 0).then_some(u32::from(half.to_bits()))
    };
    Some(Cell::word(half(&pair[0])? | pair.get(1).map_or(Some(0), half)? << 16))
}

impl Machine<'_> {
    fn fetch_texel(&self, lane: &Lane<'_>, request: &Request<'_>, seen: Seen) -> Option<[Cell; 4]> {
        let (guest, mut address) = (&self.resources.images[seen.guest], request.address()?);
        if request.inst.is(Name::Clamp) {
            address = nearest(guest, address);
        } else if guest.locate(address).is_none() {
            return Some([Cell::word(0); 4]);
        }
        Some(self.resources.images[seen.host].load(self.host_texel(lane, seen, address)?))
    }

    /// A query does not say what type it takes a pool's entry for, and is right only about the commonest.
    fn query_image(&self, request: &Request<'_>, bound: &BoundImage) -> Option<[Cell; 4]> {
        let inst = request.inst;
        let is_commonest = shape(bound.ty) == (Dim::D2, false, false)
            && !bound.is_storage
            && inst.spelling(Name::Mode) == "DIMENSION"
            && inst.get(Name::Mask) & 4 == 0;
        let is_answered = matches!(inst.spelling(Name::Mode), "DIMENSION" | "TEXTURE_TYPE");
        if !is_answered || bound.may_be_pooled && !inst.has(Name::Handle) && !is_commonest {
            return None;
        }
        request.query(&self.resources.images[self.index_of(&bound.unbound, 0)?], bound.is_storage)
    }

    fn texel(&self, lane: &Lane<'_>, inst: &Instruction) -> Option<[Cell; 4]> {
        let given = [Name::A, Name::B].into_iter().zip(operands(inst)).flat_map(|(name, operands)| {
            operands.into_iter().zip(0..).map(move |(operand, index)| (operand, lane.cell_at(inst, name, index)))
        });
        let (stated, mnemonic) = (stated_type(inst), inst.mnemonic());
        let request = Request { inst, given: given.collect(), ty: stated };
        let handle = request.first(Operand::Handle);
        let named = |is_storage| self.image_of(lane, inst, handle, is_storage);
        let bound = match (named(false), named(true)) {
            (Some(_), Some(_)) if mnemonic == Txq => None,
            (None, image) if mnemonic == Txq => image,
            (texture, _) => texture,
        }?;
        if mnemonic == Txq {
            return self.query_image(&Request { ty: bound.ty, ..request }, bound);
        }
        let ty = if is_possible(inst, bound.ty) { bound.ty } else { stated };
        let (request, seen) = (&Request { ty, ..request }, self.view_of(bound, inst, handle, ty)?);
        let [guest_extent, host_extent] = [seen.guest, seen.host].map(|index| self.resources.images[index].extent(0));
        let filter = Filter { request, seen, guest_extent, host_extent };
        let has_derivatives = self.program.keys.modes.stage == Stage::Fragment;
        // A buffer is fetched as a texture of one dimension.
        let dim = if ty.dim == Dim::Buffer { Dim::D1 } else { ty.dim };
        match mnemonic {
            _ if (dim, ty.arrayed, ty.multisampled) != shape(stated) => None,
            _ if inst.has(Name::Half) && ty.texel_kind != TexelKind::Float => None,
            Tld | Tlds => self.fetch_texel(lane, request, seen),
            Tld4 | Tld4s => filter.gather(),
            Tmml => filter.levels().filter(|_| has_derivatives),
            _ => filter.sample(has_derivatives),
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
