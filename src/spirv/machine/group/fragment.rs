//! A stand-in for the rasterizer: each quad lies in a triangle of its own, with made-up weights.

use super::Group;
use crate::machine::{Cell, Port, State, noise};
use half::f16;

/// Where in the pixel an input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SamplePoint {
    Center,
    /// By qualifier or by `interpolate_at_centroid`.
    Centroid,
    /// The `sample` qualifier.
    OwnSample,
    /// `interpolate_at_sample`. Any number will do.
    Sample(Cell),
    /// `interpolate_at_offset`. Any `f32`s will do.
    Offset([Cell; 2]),
}

impl Group<'_> {
    /// Whether a fragment lane starts as a helper.
    pub fn is_helper(&self, lane: u32) -> bool {
        match self.rasterized(lane) {
            Some(lane) => !lane.fragment.is_covered,
            None => self.modes.stage == super::Stage::Fragment && matches!(lane % 16, 6 | 13 | 15),
        }
    }

    /// A fragment lane's pixel. No two have the same, unless the primitives of a rasterized draw overlap.
    pub fn pixel(&self, lane: u32) -> [u32; 2] {
        if let Some(lane) = self.rasterized(lane) {
            return lane.fragment.pixel;
        }
        let quad = lane / 4;
        [quad % 2 * 2 + lane % 2, quad / 2 * 2 + lane / 2 % 2]
    }

    /// A fragment input of 16 or 32 bits that is not flat, generic or a distance: a weighted sum over three vertices,
    /// whatever the float modes. For a flat one, even in `interpolate_at_*`, call [`Group::input`].
    pub fn interpolate(&self, lane: u32, port: Port, width: u32, perspective: bool, point: SamplePoint) -> Cell {
        if let Some(cell) = self.fed_interpolation(lane, port, width, perspective, point) {
            return cell;
        }
        let (point, mut state) = match point {
            SamplePoint::Center => ([0, 0], State::Known),
            SamplePoint::Centroid => ([1, 0], State::Known),
            SamplePoint::OwnSample => ([2, self.sample_id(lane).into()], State::Known),
            SamplePoint::Sample(cell) if cell.state() == State::AnyNan => return Cell::UNSPECIFIED,
            SamplePoint::Sample(cell) => ([2, cell.bits()], cell.state()),
            SamplePoint::Offset(offset) => {
                let [x, y] = offset.map(|cell| match cell.bounds(32) {
                    Some([0.0, 0.0]) => Cell::float(0.0),
                    _ if cell.is_nan(32) => Cell::float(f32::NAN),
                    _ if cell.state() == State::Range => Cell::UNSPECIFIED,
                    _ => cell,
                });
                ([3, x.bits() << 32 | y.bits()], x.state().max(y.state()))
            }
        };
        let mut sum = 0.0;
        for (weight, vertex) in self.weights(lane, perspective, point).into_iter().zip(0..) {
            let cell = self.of_vertex(self.primitive(lane), vertex, port, width);
            state = state.max(cell.state());
            let bits = cell.bits() as u32;
            let value = if width == 16 { f16::from_bits(bits as u16).to_f32() } else { f32::from_bits(bits) };
            sum += f64::from(weight) * f64::from(value);
        }
        match state {
            State::Known | State::AnyNan if sum.is_nan() => Cell::any_nan(width),
            State::Known if width == 16 => Cell::word(f16::from_f32(sum as f32).to_bits().into()),
            State::Known => Cell::float(sum as f32),
            State::Range => self.interpolate_ranges(lane, port, width, self.weights(lane, perspective, point)),
            _ => Cell::new(0, state.max(State::Unspecified)),
        }
    }

    fn interpolate_ranges(&self, lane: u32, port: Port, width: u32, weights: [f32; 3]) -> Cell {
        let (mut low, mut high) = (-0.0, 0.0);
        for (weight, vertex) in weights.into_iter().zip(0..) {
            let bounds = self.of_vertex(self.primitive(lane), vertex, port, width).bounds(width);
            let [least, greatest] = bounds.unwrap_or([f64::NAN; 2]).map(|end| f64::from(weight) * end);
            (low, high) = (low + least, high + greatest);
        }
        Cell::covering(width, low, high)
    }

    /// Positive multiples of 1/256 that add up to 1, so that a constant comes through exactly.
    pub(super) fn weights(&self, lane: u32, perspective: bool, point: [u64; 2]) -> [f32; 3] {
        let hash = noise::hash(&[
            self.inputs.seed.into(),
            u64::from(lane) << 8 | point[0] << 1 | u64::from(perspective),
            point[1],
        ]);
        let (first, second) = (1 + hash % 127, 1 + (hash >> 32) % 127);
        [first, second, 256 - first - second].map(|weight| weight as f32 / 256.0)
    }

    pub(super) fn sample_id(&self, lane: u32) -> u32 {
        lane / 4 % 4
    }
}
