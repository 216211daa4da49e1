//! Which texels are resident, for the sparse forms of the image instructions.
//!
//! A texel that is not resident has an undefined value, so it may as well keep the one that it would have had. The
//! plain form of an instruction therefore gives the same texel as the sparse form.

use super::{Cell, Group, State, noise};

/// Codes are opaque. These two are no numbers that a program would make up.
const RESIDENT: u64 = 0x5e51_de47;
const ABSENT: u64 = RESIDENT + 1;
/// One texel in so many is not resident. An odd number makes the rows of an image differ.
const PERIOD: u64 = 3;

impl Group<'_> {
    /// The residency code of a fetch or a load, from the index that [`Image::locate`](super::Image::locate) gives.
    pub fn residency_of_texel(&self, texel: usize) -> Cell {
        self.residency(texel as u64)
    }

    /// The residency code of a sample or a gather, from its result. Lookups that give the same texel get the same code.
    pub fn residency_of_lookup(&self, [first, ..]: [Cell; 4]) -> Cell {
        match first.state() {
            State::Known => self.residency(noise::hash(&[first.bits()])),
            _ if self.latitude().is_some() => Cell::known(RESIDENT),
            state => Cell::new(0, state.max(State::Unspecified)),
        }
    }

    /// A device is given no sparse images.
    fn residency(&self, key: u64) -> Cell {
        let is_absent = key % PERIOD == PERIOD - 1 && self.latitude().is_none();
        Cell::known(if is_absent { ABSENT } else { RESIDENT })
    }
}

/// Whether all the texels behind a residency code are resident. `None` if no image instruction gives that code.
pub fn is_resident(code: u64) -> Option<bool> {
    matches!(code, RESIDENT | ABSENT).then_some(code == RESIDENT)
}
