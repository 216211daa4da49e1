//! Memory that is addressed in bytes.

use super::resources::Stored;
use super::{Cell, State};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Byte {
    value: u8,
    state: State,
    /// For part of an unspecified NaN, a range or a float with slack: 8 * its size + which byte of it this is.
    part: u8,
}

/// Little-endian bytes, each with its own state. An atomic is a load and a store, since lanes take turns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    bytes: Vec<Byte>,
    /// The last range or float with slack that was stored at each offset.
    wholes: BTreeMap<u64, Cell>,
    stored: Stored,
}

impl Buffer {
    pub fn from_words(words: &[u32]) -> Self {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        Self {
            bytes: bytes.map(|value| Byte { value, state: State::Known, part: 0 }).collect(),
            wholes: BTreeMap::new(),
            stored: Stored::default(),
        }
    }

    /// In bytes.
    pub fn size(&self) -> u32 {
        self.bytes.len() as u32
    }

    /// Whether a run has stored to a byte, even what it held before.
    pub fn is_stored(&self, byte: u64) -> bool {
        self.stored.has(byte as usize)
    }

    /// Whether it has nothing but known zeros from byte `offset` on.
    pub(super) fn is_blank_from(&self, offset: u64) -> bool {
        self.bytes.iter().skip(offset as usize).all(|byte| byte.value == 0 && matches!(byte.state, State::Known))
    }

    /// The scalar of `width` bits at byte `offset`, or `None` if any of it is past the end.
    ///
    /// It has the worst state of its bytes. An unspecified NaN or a range stays one if it is loaded whole, whatever the type, and
    /// is otherwise unspecified.
    pub fn load(&self, offset: u64, width: u32) -> Option<Cell> {
        let bytes = self.bytes.get(span(offset, width)?)?;
        let (bits, state) = bytes
            .iter()
            .rfold((0, State::Known), |(bits, state), byte| (bits << 8 | u64::from(byte.value), state.max(byte.state)));
        if bytes.first()?.part != 0 && bytes.iter().zip(width as u8..).all(|(byte, part)| byte.part == part) {
            return Some(if state == State::AnyNan { Cell::new(bits, state) } else { self.wholes[&offset] });
        }
        // A float may have been stored as two halves, or as half of a word.
        if state == State::Unspecified && width == 64 {
            return Some(Cell::from_halves([self.load(offset, 32)?, self.load(offset + 4, 32)?], 32));
        }
        if state == State::Unspecified && width == 16 && bytes[0].part & !2 == 32 {
            let index = usize::from(bytes[0].part & 2) / 2;
            let word = self.load(offset - 2 * index as u64, 32);
            return Some(word.map_or(Cell::UNSPECIFIED, |word| word.half(16, index)));
        }
        if state == State::Range && width == 32 && bytes[0].part == 16 {
            return Some(Cell::from_halves([self.load(offset, 16)?, self.load(offset + 2, 16)?], 16));
        }
        Some(if matches!(state, State::AnyNan | State::Range) { Cell::UNSPECIFIED } else { Cell::new(bits, state) })
    }

    /// The offset, width and cell of each scalar: whole words, but for those that mix states or hold part of a wider
    /// float. A word that starts with an unspecified byte gives that byte, and other such bytes are left out.
    pub fn scalars(&self) -> impl Iterator<Item = (u64, u32, Cell)> {
        let at = move |offset: u64| {
            let specified = |width| Some((offset, width, self.load(offset, width).filter(|cell| cell.is_specified())?));
            let widths: &[u32] = if offset.is_multiple_of(4) { &[32, 64, 16, 8] } else { &[16, 8] };
            let first = || widths.iter().copied().find_map(specified).unwrap_or((offset, 8, Cell::UNSPECIFIED));
            (offset < self.size().into()).then(first)
        };
        let all = std::iter::successors(at(0), move |&(offset, width, _)| at(offset + u64::from(width / 8)));
        all.filter(|(offset, _, cell)| cell.is_specified() || offset.is_multiple_of(4))
    }

    /// `None`, with nothing stored, if any of it is past the end.
    #[must_use]
    pub fn store(&mut self, offset: u64, width: u32, cell: Cell) -> Option<()> {
        let (state, has_parts) = (cell.state(), cell.state() == State::AnyNan || !cell.is_plain());
        for (byte, index) in self.bytes.get_mut(span(offset, width)?)?.iter_mut().zip(0..) {
            let part = if has_parts { width as u8 + index } else { 0 };
            *byte = Byte { value: (cell.bits() >> (8 * index)) as u8, state, part };
        }
        self.stored.mark(span(offset, width)?);
        if !cell.is_plain() {
            self.wholes.insert(offset, cell);
        }
        Some(())
    }
}

fn span(offset: u64, width: u32) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(offset).ok()?;
    Some(start..start.checked_add(width as usize / 8)?)
}
