//! The operations that filter, modelled as a hash of all that they are given.

use super::{Cell, State, TexelKind, noise};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookupKind {
    /// With an implicit level, unless there is a level or a gradient among the operands.
    Sample,
    /// Of this channel; 0 with a reference.
    Gather(u32),
    QueryLevel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookupOperand {
    /// Exactly the lanes that the operation uses.
    Coordinate,
    Reference,
    Bias,
    Level,
    GradientX,
    GradientY,
    MinLevel,
    /// Integers, as are the next two.
    Offset,
    /// The x of each of a gather's four offsets.
    OffsetsX,
    OffsetsY,
}

impl LookupOperand {
    pub fn is_float(self) -> bool {
        !matches!(self, Self::Offset | Self::OffsetsX | Self::OffsetsY)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplerId(u64);

impl SamplerId {
    /// The sampler that is part of a combined image.
    pub const COMBINED: Self = Self(0);

    /// The sampler variable with this label, or the first element of an array of them.
    pub fn named(label: &str) -> Self {
        Self(label.bytes().fold(1, |state, byte| noise::hash(&[state, byte.into()])))
    }

    #[must_use]
    pub const fn element(self, element: u32) -> Self {
        if self.0 == Self::COMBINED.0 { self } else { Self(self.0.wrapping_add(element as u64)) }
    }
}

/// One lane's sample, gather or level query.
///
/// Operands may be added in any order. They are taken as they are, whatever the float modes, except that all NaNs are
/// alike, as are both zeros. An offset or a bias of 0 is the same as none. Other lanes' operands do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    sum: u64,
    state: State,
}

impl Lookup {
    /// `image` is an index into [`Resources::images`](super::Resources::images).
    pub fn new(kind: LookupKind, image: usize, sampler: SamplerId) -> Self {
        let kind = match kind {
            LookupKind::Sample => 0,
            LookupKind::QueryLevel => 1,
            LookupKind::Gather(channel) => 2 + u64::from(channel),
        };
        Self { sum: noise::hash(&[kind, image as u64, sampler.0]), state: State::Known }
    }

    /// Adds the 32-bit lanes of an operand.
    pub fn add(&mut self, role: LookupOperand, lanes: impl IntoIterator<Item = Cell>) {
        let is_float = role.is_float();
        for (cell, lane) in lanes.into_iter().zip(0..) {
            let cell = match cell.state() {
                _ if is_float && cell.is_nan(32) => Cell::float(f32::NAN),
                _ if is_float && cell.bounds(32) == Some([0.0; 2]) => Cell::float(0.0),
                State::AnyNan => Cell::UNSPECIFIED,
                _ => cell,
            };
            if matches!(role, LookupOperand::Offset | LookupOperand::Bias) && cell == Cell::known(0) {
                continue;
            }
            self.state = self.state.max(cell.state());
            self.sum = self.sum.wrapping_add(noise::hash(&[(role as u64) << 40 | lane << 32 | cell.bits()]));
        }
    }

    /// A texel, with the worst state of the operands. Floats are multiples of 1/1024 from 0 to 4. A sample with a
    /// reference takes the first lane, and a level query the first two, as floats.
    pub fn result(self, kind: TexelKind) -> [Cell; 4] {
        std::array::from_fn(|channel| {
            let word = noise::hash(&[self.sum, channel as u64]) as u32;
            let bits = if kind == TexelKind::Float { ((word % 4096) as f32 / 1024.0).to_bits() } else { word };
            Cell::new(bits.into(), self.state)
        })
    }

    /// A texel of an image of 64-bit integers.
    pub fn wide_result(self) -> [Cell; 4] {
        std::array::from_fn(|channel| Cell::new(noise::hash(&[self.sum, channel as u64]), self.state))
    }
}
