//! SULD, SUST, SURED and SUATOM, on storage images.

use super::cells::{Cell, Cells, HoldsCells};
use super::descriptors::{Bound, Operands, Range};
use super::handles::{Named, Need};
use super::operands::RZ;
use super::{Outcome, Translator, make_coherent};
use crate::front::maxwell::encoding::{Mnemonic, Name};
use crate::front::maxwell::{ErrorKind, TextureType};
use crate::ir::{Dim, Format, ImageOperand, ImageUse, Op, TexelKind, Type, Value, Values};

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
    sample: Option<Value>,
    range: Range,
}

impl Translator<'_> {
    pub fn surface_access(&mut self) -> Outcome {
        let (dim, arrayed, _) = TYPES[self.get(Name::Dimension) as usize];
        let (handle, stated) = (self.register(self.inst.get_or(Name::C, RZ)), TextureType::new(dim, arrayed));
        let need = Need { is_image: true, stated: Some(stated), takes_derivatives: false };
        let cells = self.with_handle(handle, need, |this, named| {
            let (bound, texel_bytes) = this.bind_surface(named, stated)?;
            let lanes = this.surface_coordinates(&bound, texel_bytes);
            // Without a mode the nearest texel is taken. With one, a load outside gives zeros and a store is dropped.
            let clamps = this.inst.spelling(Name::Clamp).is_empty();
            if clamps && !bound.image.multisampled && !this.scales_access(&bound) {
                let raised = lanes.iter().map(|&lane| this.int_with(Op::SMax, lane, 0)).collect();
                return this.access_at(bound, raised, Range::Checked);
            }
            let counts = this.surface_size(&bound);
            if clamps {
                let nearest = this.clamped_inside(&lanes, &counts);
                return this.access_at(bound, nearest, Range::Unchecked);
            }
            let is_inside = this.is_inside(&lanes, &counts);
            this.only_if(is_inside, |this| this.access_at(bound, lanes, Range::Unchecked))
        })?;
        // No texel is ever missing.
        self.set_predicate_cell(Name::PredDest, Cell::FALSE);
        self.set_cells(&cells);
        Ok(())
    }

    /// An image that is written has the guest's size, since a store could not fill all the texels of a larger one.
    fn scales_access(&self, bound: &Bound) -> bool {
        self.inst.mnemonic() == Mnemonic::Suld && self.is_scaled(bound)
    }

    fn access_at(&mut self, bound: Bound, mut lanes: Values, mut range: Range) -> Outcome<Cells> {
        let sample = bound.image.multisampled.then(|| self.take_sample(&bound, &mut lanes));
        if self.scales_access(&bound) {
            self.scale_texel(&bound, &mut lanes);
            range = Range::Checked;
        }
        let coordinate = self.checked().construct(&lanes);
        self.texel_access(Texel { bound, coordinate, sample, range })
    }

    /// The guest sees each pixel of a multisampled image as a grid of texels: 2 by 1, 2 by 2, 4 by 2 or 4 by 4. These
    /// are the bits of x and of y that lie within it.
    fn grid_bits(&mut self, bound: &Bound) -> [Value; 2] {
        let samples = self.image_count(bound, Op::ImageSamples);
        let bits = self.op(Op::FindLsb, &[samples]);
        let y_bits = self.shift_by(Op::UShr, bits, 1);
        [self.int(Op::ISub, bits, y_bits), y_bits]
    }

    /// Leaves the pixel in `lanes`. The bits of the sample's number come from x and y in turn.
    fn take_sample(&mut self, bound: &Bound, lanes: &mut [Value]) -> Value {
        let mut sample = self.word(0);
        for ((lane, bits), axis) in lanes.iter_mut().zip(self.grid_bits(bound)).zip(0..) {
            let args = [*lane, self.word(0), bits];
            let within = self.op(Op::UBitExtract, &args);
            for bit in 0..2 {
                let part = self.field(within, bit, 1, false);
                sample = self.insert(sample, part, 2 * bit + axis, 1);
            }
            *lane = self.op(Op::UShr, &[*lane, bits]);
        }
        sample
    }

    fn is_surface_atomic(&self) -> bool {
        matches!(self.inst.mnemonic(), Mnemonic::Sured | Mnemonic::Suatom)
    }

    /// The image in the view that the instruction needs, and the bytes that x counts for each texel.
    fn bind_surface(&mut self, named: Named, stated: TextureType) -> Outcome<(Bound, u32)> {
        let ty = named.ty.unwrap_or(stated);
        let (ty, bytes) = match self.inst.spelling(Name::Type) {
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
        let bound = self.bind(named, ty, ImageUse::Storage { format: ty.format, coherent: false, volatile: false })?;
        if self.bypasses_cache() {
            make_coherent(&mut self.variables[bound.var].kind);
        }
        Ok((bound, if self.is(Name::Bytes) { bytes } else { 1 }))
    }

    /// The guest's cube is an array of faces, as the host's is.
    fn surface_coordinates(&mut self, bound: &Bound, texel_bytes: u32) -> Values {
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

    fn surface_size(&mut self, bound: &Bound) -> Values {
        let is_scaled = self.scales_access(bound);
        let mut counts = if is_scaled { self.guest_size(bound, Cell::ZERO) } else { self.host_size(bound, Cell::ZERO) };
        if bound.image.dim == Dim::Cube {
            counts.resize(3, self.word(1));
            counts[2] = self.int_with(Op::IMul, counts[2], 6);
        } else if bound.image.multisampled {
            for (count, bits) in counts.iter_mut().zip(self.grid_bits(bound)) {
                *count = self.op(Op::Shl, &[*count, bits]);
            }
        }
        counts
    }

    fn texel_op(&mut self, texel: Texel, op: Op, ty: Type, data: &[(ImageOperand, Value)]) -> Value {
        let mut operands = Operands::from_slice(data);
        operands.push((ImageOperand::Coordinate, texel.coordinate));
        operands.extend(texel.sample.map(|sample| (ImageOperand::Sample, sample)));
        self.image_op(&texel.bound, texel.range, (op, 0), ty, &operands)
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
