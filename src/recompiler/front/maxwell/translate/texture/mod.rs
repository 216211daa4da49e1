//! Texture instructions. Each packs its operands into registers in a way of its own; here they become a [`Lookup`].

mod lookup;
mod offsets;
mod query;

use super::cells::{Cell, Cells, HoldsCells};
use super::operands::RZ;
use super::{Outcome, Translator};
use crate::front::maxwell::encoding::{Mnemonic, Name};
use crate::front::maxwell::{ErrorKind, TextureType};
use crate::ir::{Dim, Type, Value};
use lookup::{Kind, Level, Lookup};
use offsets::Offsets;

/// The components that a short instruction writes, by its `Mask`: without a second destination, and with one.
const SHORT_MASKS: [[u32; 8]; 2] = [
    [0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1001, 0b1010, 0b1100],
    [0b0111, 0b1011, 0b1101, 0b1110, 0b1111, 0, 0, 0],
];

/// A clamp on the level has four bits before the point, and eight after it.
const CLAMP_BITS: u32 = 12;

/// Consecutive registers, which are read one after the other.
struct Registers(u32);

impl Registers {
    fn next(&mut self, translator: &Translator<'_>) -> Cell {
        self.0 += 1;
        translator.register(self.0 - 1)
    }

    fn next_if(&mut self, is_there: bool, translator: &Translator<'_>) -> Option<Cell> {
        is_there.then(|| self.next(translator))
    }

    fn take(&mut self, count: u32, translator: &Translator<'_>) -> Cells {
        (0..count).map(|_| self.next(translator)).collect()
    }
}

fn coordinate_count(dim: Dim) -> u32 {
    match dim {
        Dim::D1 | Dim::Buffer => 1,
        Dim::D2 => 2,
        Dim::D3 | Dim::Cube => 3,
    }
}

impl Translator<'_> {
    fn operand_registers(&self) -> [Registers; 2] {
        [Name::A, Name::B].map(|name| Registers(self.inst.get_or(name, RZ)))
    }

    fn stated_type(&self) -> TextureType {
        let dim = [Dim::D1, Dim::D2, Dim::D3, Dim::Cube][self.get(Name::Dimension) as usize / 2];
        TextureType {
            multisampled: self.is(Name::Multisample),
            ..TextureType::new(dim, self.get(Name::Dimension) % 2 == 1)
        }
    }

    fn handle_from(&self, registers: &mut Registers) -> Cell {
        registers.next_if(!self.inst.has(Name::Handle), self).unwrap_or(Cell::ZERO)
    }

    fn bits_of(&mut self, cell: Cell, start: u32, count: u32) -> Value {
        let word = self.value(cell, Type::I32);
        self.field(word, start, count, false)
    }

    /// A has one word for the layer and any clamp on the level, and then the coordinates. B starts with the handle.
    fn long_lookup(&mut self, kind: Kind) -> (Lookup, Registers) {
        let ([mut a, mut b], ty) = (self.operand_registers(), self.stated_type());
        let clamps = kind == Kind::Sample && self.is(Name::Clamp);
        let (first, coordinates) = (a.next_if(ty.arrayed || clamps, self), a.take(coordinate_count(ty.dim), self));
        let lookup = Lookup {
            layer: first.filter(|_| ty.arrayed),
            least_level: first.filter(|_| clamps).map(|first| self.bits_of(first, 16, CLAMP_BITS)),
            handle: self.handle_from(&mut b),
            ..Lookup::new(kind, ty, coordinates, self.get(Name::Mask))
        };
        (lookup, b)
    }

    fn set_lookup(&mut self, lookup: &Lookup) -> Outcome {
        let cells = self.look_up(lookup)?;
        // No texel is ever missing.
        self.set_predicate_cell(Name::PredDest, Cell::FALSE);
        self.set_cells(&cells);
        Ok(())
    }

    /// TEX, TLD and TLD4. After the handle, B has the level, the offsets, and the reference or the sample.
    pub fn tex(&mut self) -> Outcome {
        let kind = match self.inst.mnemonic() {
            Mnemonic::Tex => Kind::Sample,
            Mnemonic::Tld => Kind::Fetch { clamps: self.is(Name::Clamp) },
            _ => Kind::Gather { component: self.get(Name::Component) as u8 },
        };
        let (mut lookup, mut b) = self.long_lookup(kind);
        lookup.level = match self.inst.spelling(Name::Level) {
            "LZ" => Level::Explicit(Cell::ZERO),
            "LL" | "LLA" => Level::Explicit(b.next(self)),
            "LB" | "LBA" => Level::Bias(b.next(self)),
            _ => Level::Implicit,
        };
        lookup.offsets = match self.get(Name::Offsets) {
            0 => Offsets::None,
            1 => Offsets::Packed { cell: b.next(self), start: 0 },
            _ => Offsets::PerTexel([b.next(self), b.next(self)]),
        };
        lookup.reference = b.next_if(self.is(Name::Depth), self);
        lookup.sample = b.next_if(self.is(Name::Multisample), self);
        self.set_lookup(&lookup)
    }

    /// A has the handle, the coordinates, and one word for the layer, the offsets and the clamp. B has both derivatives
    /// of each coordinate in turn.
    pub fn txd(&mut self) -> Outcome {
        let ([mut a, mut b], ty) = (self.operand_registers(), self.stated_type());
        let (handle, count) = (self.handle_from(&mut a), coordinate_count(ty.dim));
        let (coordinates, last) = (a.take(count, self), a.next(self));
        let derivatives = b.take(2 * count, self);
        let (mut layer, mut start, mut least_level) = (last, 16, None);
        if self.is(Name::Clamp) {
            if self.is(Name::Offsets) && count == 3 {
                return Err(ErrorKind::Unsupported("three offsets beside a clamp on the level"));
            }
            let narrow_layer = self.bits_of(last, 0, 12);
            (layer, start, least_level) = (self.cell(narrow_layer), 12, Some(self.bits_of(last, 20, CLAMP_BITS)));
        }
        let lookup = Lookup {
            handle,
            layer: ty.arrayed.then_some(layer),
            least_level,
            level: Level::Gradients([0, 1].map(|axis| derivatives.iter().skip(axis).step_by(2).copied().collect())),
            offsets: if self.is(Name::Offsets) { Offsets::Packed { cell: last, start } } else { Offsets::None },
            ..Lookup::new(Kind::Sample, ty, coordinates, self.get(Name::Mask))
        };
        self.set_lookup(&lookup)
    }

    /// TEXS, TLDS and TLD4S, which have up to four operands in the same order as the long forms.
    pub fn texs(&mut self) -> Outcome {
        let (mode, has_second) = (self.inst.spelling(Name::Mode), self.get(Name::Dest2) != RZ);
        let has = |part: &str| mode.split('_').any(|own| own == part);
        let (kind, mask) =
            match (self.inst.mnemonic(), SHORT_MASKS[usize::from(has_second)][self.get(Name::Mask) as usize]) {
                (Mnemonic::Tld4s, _) => (Kind::Gather { component: self.get(Name::Component) as u8 }, 15),
                (_, 0) => return Err(ErrorKind::Reserved(Name::Mask.name())),
                (Mnemonic::Tlds, mask) => (Kind::Fetch { clamps: false }, mask),
                (_, mask) => (Kind::Sample, mask),
            };
        let dim = [("1D", Dim::D1), ("3D", Dim::D3), ("CUBE", Dim::Cube)].into_iter().find(|(name, _)| has(name));
        let ty = TextureType {
            multisampled: has("MS"),
            ..TextureType::new(dim.map_or(Dim::D2, |(_, dim)| dim), has("ARRAY"))
        };
        let extras = [has("LL"), has("AOFFI") || self.is(Name::Offsets), has("DC") || self.is(Name::Depth), has("MS")];
        let count = u32::from(ty.arrayed) + coordinate_count(ty.dim) + extras.into_iter().map(u32::from).sum::<u32>();

        // A has one of two operands, and two of more; but an array's fetch keeps its coordinates together in B.
        let in_a = if count <= 2 || ty.arrayed && kind != Kind::Sample { 1 } else { 2 };
        let [mut a, mut b] = self.operand_registers();
        let mut operands = a.take(in_a, self).into_iter().chain(b.take(count - in_a, self));
        let layer = ty.arrayed.then(|| operands.next()).flatten();
        let coordinates = operands.by_ref().take(coordinate_count(ty.dim) as usize).collect();
        let [level, offsets, reference, sample] = extras.map(|is_there| is_there.then(|| operands.next()).flatten());
        let level = level.or(has("LZ").then_some(Cell::ZERO)).map_or(Level::Implicit, Level::Explicit);
        let offsets = offsets.map_or(Offsets::None, |cell| Offsets::Packed { cell, start: 0 });
        let cells = self.look_up(&Lookup {
            layer,
            level,
            offsets,
            reference,
            sample,
            ..Lookup::new(kind, ty, coordinates, mask)
        })?;
        self.set_short_results(&cells);
        Ok(())
    }

    /// Two components go to each destination: in two registers, or as halves in one.
    fn set_short_results(&mut self, cells: &[Cell]) {
        for (pair, first) in cells.chunks(2).zip([self.get(Name::Dest), self.get(Name::Dest2)]) {
            if self.inst.has(Name::Half) {
                let singles = self.padded(pair, 2, Type::F32);
                let halves = [0, 1].map(|lane| self.resized(singles[lane], Type::F16));
                let cell = self.halves_cell(halves);
                self.set_register(first, cell);
            } else {
                (first..).zip(pair).for_each(|(register, &cell)| self.set_register(register, cell));
            }
        }
    }
}
