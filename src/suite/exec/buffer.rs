//! Memory that is addressed in bytes.

use super::{Cell, State};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Byte {
    value: u8,
    state: State,
    /// For part of an unspecified NaN: 8 * the NaN's size + which byte of it this is.
    nan_part: u8,
}

/// Little-endian bytes, each with its own state. An atomic is a load and a store, since lanes take turns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buffer(Vec<Byte>);

impl Buffer {
    pub fn from_words(words: &[u32]) -> Self {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        Self(bytes.map(|value| Byte { value, state: State::Known, nan_part: 0 }).collect())
    }

    /// In bytes.
    pub fn size(&self) -> u32 {
        self.0.len() as u32
    }

    /// The scalar of `width` bits at byte `offset`, or `None` if any of it is past the end.
    ///
    /// It has the worst state of its bytes. An unspecified NaN stays one if it is loaded whole, whatever the type, and
    /// is otherwise unspecified.
    pub fn load(&self, offset: u64, width: u32) -> Option<Cell> {
        let bytes = self.0.get(span(offset, width)?)?;
        let (bits, state) = bytes
            .iter()
            .rfold((0, State::Known), |(bits, state), byte| (bits << 8 | u64::from(byte.value), state.max(byte.state)));
        let is_whole_nan = || bytes.iter().zip(width as u8..).all(|(byte, part)| byte.nan_part == part);
        Some(if state == State::AnyNan && !is_whole_nan() { Cell::UNSPECIFIED } else { Cell::new(bits, state) })
    }

    /// `None`, with nothing stored, if any of it is past the end.
    #[must_use]
    pub fn store(&mut self, offset: u64, width: u32, cell: Cell) -> Option<()> {
        let state = cell.state();
        for (byte, index) in self.0.get_mut(span(offset, width)?)?.iter_mut().zip(0..) {
            let nan_part = if state == State::AnyNan { width as u8 + index } else { 0 };
            *byte = Byte { value: (cell.bits() >> (8 * index)) as u8, state, nan_part };
        }
        Some(())
    }
}

fn span(offset: u64, width: u32) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(offset).ok()?;
    Some(start..start.checked_add(width as usize / 8)?)
}
