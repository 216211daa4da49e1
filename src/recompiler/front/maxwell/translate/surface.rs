//! SULD, SUST, SURED and SUATOM, on storage images.

use super::cells::{Cell, Cells};
use super::descriptors::{Bound, Handle};
use super::operands::RZ;
use super::{Outcome, Translator, make_coherent};
use crate::front::maxwell::encoding::{Mnemonic, Name};
use crate::front::maxwell::{ErrorKind, TextureType};
use crate::ir::{Builder, Dim, Format, ImageOperand, ImageUse, Op, TexelKind, Type, Value, Values};

/// By `Dimension`: the type, and how many spatial coordinates it has.
const TYPES: [(Dim, bool, u32); 6] = [
    (Dim::D1, false, 1),
    (Dim::Buffer, false, 1),
    (Dim::D1, true, 1),
    (Dim::D2, false, 2),
    (Dim::D2, true, 2),
    (Dim::D3, false, 3),
];
/// By `Size`: the view that gives a raw access its bits, and the bytes of a texel.
const RAW_FORMATS: [(Format, u32); 7] = [
    (Format::R8ui, 1),
    (Format::R8i, 1),
    (Format::R16ui, 2),
    (Format::R16i, 2),
    (Format::R32ui, 4),
    (Format::Rg32ui, 8),
    (Format::Rgba32ui, 16),
];

/// A texel of an image.
#[derive(Clone, Copy)]
struct Texel {
    bound: Bound,
    coordinate: Value,
    is_inside: bool,
}

impl Translator<'_> {
    pub fn surface_access(&mut self) -> Outcome {
        let handle = self.register(self.inst.get_or(Name::C, RZ));
        let cells = self.with_handle(handle, true, |this, handle| {
            let (bound, texel_bytes) = this.bind_surface(handle)?;
            let lanes = this.surface_coordinates(bound, texel_bytes);
            // Without a mode the nearest texel is taken. With one, a load outside gives zeros and a store is dropped.
            if this.inst.spelling(Name::Clamp).is_empty() {
                let raised: Values = lanes.iter().map(|&lane| this.int_with(Op::SMax, lane, 0)).collect();
                let coordinate = this.checked().construct(&raised);
                return this.texel_access(Texel { bound, coordinate, is_inside: false });
            }
            let (counts, coordinate) = (this.surface_size(bound), this.checked().construct(&lanes));
            let is_inside = this.is_inside(&lanes, &counts);
            this.only_if(is_inside, |this| this.texel_access(Texel { bound, coordinate, is_inside: true }))
        })?;
        self.set_cells(&cells);
        Ok(())
    }

    fn is_surface_atomic(&self) -> bool {
        matches!(self.inst.mnemonic(), Mnemonic::Sured | Mnemonic::Suatom)
    }

    /// The image in the view that the instruction needs, and the bytes that x counts for each texel.
    fn bind_surface(&mut self, handle: Handle) -> Outcome<(Bound, u32)> {
        let (dim, arrayed, _) = TYPES[self.get(Name::Dimension) as usize];
        let ty = handle.ty.unwrap_or(TextureType::new(dim, arrayed));
        let (ty, bytes) = match self.inst.spelling(Name::Type) {
            _ if ty.multisampled => return Err(ErrorKind::Unsupported("a multisampled surface")),
            kind if kind.ends_with("64") => return Err(ErrorKind::Unsupported("a 64-bit atomic on a surface")),
            kind if self.is_surface_atomic() => {
                let is_signed = kind == "S32" || kind == "SD32" && ty.texel_kind == TexelKind::Signed;
                (ty.with_format(if is_signed { Format::R32i } else { Format::R32ui }), 4)
            }
            _ if self.inst.has(Name::Raw) => {
                let (format, bytes) = RAW_FORMATS[self.get(Name::Size) as usize];
                (ty.with_format(format), bytes)
            }
            _ => (ty.format.map_or(ty, |format| ty.with_format(format)), 1),
        };
        let bound = self.bind(handle, ty, ImageUse::Storage { format: ty.format, coherent: false, volatile: false })?;
        if self.bypasses_cache() {
            make_coherent(&mut self.variables[bound.var].kind);
        }
        Ok((bound, if self.is(Name::Bytes) { bytes } else { 1 }))
    }

    /// The guest's cube is an array of faces, as the host's is.
    fn surface_coordinates(&mut self, bound: Bound, texel_bytes: u32) -> Values {
        let (first, (_, arrayed, spatial)) = (self.get(Name::A), TYPES[self.get(Name::Dimension) as usize]);
        let has_layers = bound.image.arrayed || bound.image.dim == Dim::Cube;
        let cells: Cells = (first..first + spatial).map(|register| self.register(register)).collect();
        let mut lanes = self.padded(&cells, bound.image.coordinate_lanes() - u32::from(has_layers), Type::I32);
        lanes[0] = self.shift_by(Op::SShr, lanes[0], texel_bytes.ilog2());
        if has_layers {
            let layer = self.value(if arrayed { self.register(first + spatial) } else { Cell::ZERO }, Type::I32);
            lanes.push(self.field(layer, 0, 16, false));
        }
        lanes
    }

    fn surface_size(&mut self, bound: Bound) -> Values {
        let size = self.unchecked().image(Op::ImageSize, bound.image.size_type(), (bound.var, None), 0, &[]);
        let mut counts = self.checked().lanes(size);
        if bound.image.dim == Dim::Cube {
            counts.resize(3, self.word(1));
            counts[2] = self.int_with(Op::IMul, counts[2], 6);
        }
        counts
    }

    fn texel_op(&mut self, texel: Texel, op: Op, ty: Type, data: &[(ImageOperand, Value)]) -> Value {
        let operands: smallvec::SmallVec<[_; 3]> =
            data.iter().copied().chain([(ImageOperand::Coordinate, texel.coordinate)]).collect();
        let mut builder: Builder<'_> = if texel.is_inside { self.unchecked() } else { self.checked() };
        builder.image(op, ty, (texel.bound.var, None), 0, &operands)
    }

    fn texel_access(&mut self, texel: Texel) -> Outcome<Cells> {
        if self.is_surface_atomic() {
            return self.surface_atomic(texel);
        }
        let ty = texel.bound.image.texel_type();
        let raw_words = || RAW_FORMATS[self.get(Name::Size) as usize].1.div_ceil(4);
        let mask = if self.inst.has(Name::Raw) { (1 << raw_words()) - 1 } else { self.get(Name::Mask) };
        if self.inst.mnemonic() == Mnemonic::Suld {
            let value = self.texel_op(texel, Op::ImageLoad, ty, &[]);
            return Ok(self.masked(value, mask));
        }
        let mut registers = self.get(Name::Data)..;
        let register_of = |lane: u32| if mask >> lane & 1 != 0 { registers.next().unwrap_or(RZ) } else { RZ };
        let cells = [0, 1, 2, 3].map(register_of).map(|register| self.register(register));
        let mut lanes = self.padded(&cells, 4, ty.element());
        if let (true, size @ ..4) = (self.inst.has(Name::Raw), self.get(Name::Size)) {
            // The host need not drop the bits that do not fit.
            lanes[0] = self.field(lanes[0], 0, 8 << (size / 2), size % 2 == 1);
        }
        let data = self.checked().construct(&lanes);
        self.texel_op(texel, Op::ImageStore, Type::VOID, &[(ImageOperand::Data, data)]);
        Ok(Cells::new())
    }

    fn surface_atomic(&mut self, texel: Texel) -> Outcome<Cells> {
        let exchange = |this: &mut Self, new, expected| {
            let data = [(ImageOperand::Data, new), (ImageOperand::Comparator, expected)];
            this.texel_op(texel, Op::ImageAtomicCompareExchange, Type::I32, &data)
        };
        let is_float = self.inst.spelling(Name::Type).starts_with('F');
        let Some([_, op]) =
            self.integer_atomic(texel.bound.image.texel_kind == TexelKind::Signed).filter(|_| !is_float)
        else {
            return self.atomic_by_loop(exchange);
        };
        let first = self.value(self.register(self.atomic_register()), Type::I32);
        let old = if op == Op::ImageAtomicCompareExchange {
            let new = self.value(self.register(self.atomic_register() + 1), Type::I32);
            exchange(self, new, first)
        } else {
            self.texel_op(texel, op, Type::I32, &[(ImageOperand::Data, first)])
        };
        Ok(Cells::from_slice(&[self.cell(old)]))
    }
}
