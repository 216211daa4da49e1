//! The inputs that the fixed-function stages give a group.

use super::Latitude;
use super::raster::{Lane, PRECISION};
use crate::machine::{BuiltIn, Cell, Group, Port, SamplePoint, Stage};
use half::f16;

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::machine) struct Feed<'a> {
    /// For each primitive, patch or quad of the group.
    pub ids: &'a [Cell],
    /// For each lane, as is `lanes`.
    pub coordinates: &'a [[f32; 3]],
    pub lanes: &'a [Lane],
}

impl Group<'_> {
    /// `None` unless the run is to allow all that a device may do.
    pub fn latitude(&self) -> Option<&Latitude> {
        self.inputs.latitude.as_ref()
    }

    /// Whether the lanes of a subgroup are the ones that the group says. A driver may tile a workgroup of several
    /// dimensions, and decide that by what else the shader does, so no probe speaks for those.
    pub fn knows_subgroups(&self) -> bool {
        let is_a_row = self.modes.stage == Stage::Compute && self.modes.workgroup_size[1..] == [1, 1];
        self.latitude().is_none_or(|latitude| latitude.subgroups_in_order && is_a_row)
    }

    pub(in crate::machine) fn rasterized(&self, lane: u32) -> Option<&Lane> {
        self.feed?.lanes.get(lane as usize)
    }

    /// `None` for a built-in that is the same however stages are fed.
    pub(in crate::machine) fn fed_builtin(&self, lane: u32, builtin: BuiltIn, scalar: usize) -> Option<Cell> {
        use BuiltIn::*;
        match builtin {
            NumSubgroups | SubgroupId | SubgroupSize | SubgroupInvocationId | SubgroupEqMask | SubgroupGeMask
            | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                (!self.knows_subgroups()).then_some(Cell::UNSPECIFIED)
            }
            PrimitiveId => match self.feed?.ids[(lane / self.lanes_per_primitive) as usize] {
                Cell::UNSPECIFIED if self.latitude().is_none() => None,
                id => Some(id),
            },
            TessCoord => self.feed?.coordinates.get(lane as usize)?.get(scalar).copied().map(Cell::float),
            _ => self.fragment_builtin(self.rasterized(lane)?, builtin, scalar),
        }
    }

    fn fragment_builtin(&self, Lane { fragment, shading, .. }: &Lane, builtin: BuiltIn, scalar: usize) -> Option<Cell> {
        Some(match (builtin, scalar) {
            (BuiltIn::FragCoord, 0 | 1) => Cell::float(fragment.pixel[scalar] as f32 + 0.5),
            (BuiltIn::FragCoord, 2) => fragment.depth,
            (BuiltIn::FragCoord, _) => {
                let inverse_w = (0..3).map(|at| shading.weights[at] * shading.inverse_w[at]).sum();
                self.about(inverse_w, 32, PRECISION * shading.inverse_w.iter().sum::<f64>())
            }
            // A point's centre may have been snapped by 1/16 of a pixel.
            (BuiltIn::PointCoord, _) => match shading.point_coord {
                Some(coordinate) => self.about(*coordinate.get(scalar)?, 32, 0.0625 + PRECISION),
                None => Cell::UNDEFINED,
            },
            (BuiltIn::FrontFacing, _) => Cell::word(shading.is_front.into()),
            (BuiltIn::SampleId, _) => Cell::word(0),
            (BuiltIn::SamplePosition, _) => Cell::float(0.5),
            (BuiltIn::SampleMask, 0) => Cell::word(fragment.is_covered.into()),
            (BuiltIn::SampleMask, _) => self.or_unspecified(Cell::word(0)),
            _ => return None,
        })
    }

    fn or_unspecified(&self, plausible: Cell) -> Cell {
        if self.latitude().is_some() { Cell::UNSPECIFIED } else { plausible }
    }

    fn about(&self, value: f64, width: u32, error: f64) -> Cell {
        match width {
            _ if self.latitude().is_some() => Cell::covering(width, value - error, value + error),
            16 => Cell::word(f16::from_f64(value).to_bits().into()),
            _ => Cell::float(value as f32),
        }
    }

    pub(in crate::machine) fn fed_interpolation(
        &self,
        lane: u32,
        port: Port,
        width: u32,
        perspective: bool,
        point: SamplePoint,
    ) -> Option<Cell> {
        let Lane { fragment, shading, .. } = self.rasterized(lane)?;
        let cells = [0, 1, 2].map(|vertex| self.input(lane, port, Some(vertex), width));
        if shading.point_coord.is_some() {
            return Some(match self.latitude() {
                None => cells[0],
                Some(_) if is_in_pixel(point) => across_point(cells[0], width, shading.inverse_w[0]),
                Some(_) => Cell::UNSPECIFIED,
            });
        }
        let (least, most) = if width == 16 { (1e-4, 3e4) } else { (1e-30, 1e30) };
        let bounds =
            cells.map(|cell| cell.bounds(width).filter(|bounds| bounds.iter().all(|bound| bound.abs() < most)));
        let [Some(a), Some(b), Some(c)] = bounds else {
            let worst = cells.iter().map(|cell| cell.state()).max().filter(|&state| state > Cell::UNSPECIFIED.state());
            return Some(worst.map_or(Cell::UNSPECIFIED, |state| Cell::new(0, state)));
        };
        let weights = [0, 1, 2].map(|at| shading.weights[at] * if perspective { shading.inverse_w[at] } else { 1.0 });
        let value = (weights[0] * a[0] + weights[1] * b[0] + weights[2] * c[0]) / weights.iter().sum::<f64>();
        // Vulkan gives interpolation no precision of its own, so this allows for that of 16-bit floats.
        let error = |[low, high]: [f64; 2]| high - low + low.abs().max(high.abs()) / 512.0 + least;
        let cell = self.about(value, width, error(a) + error(b) + error(c));
        let is_at_centre = is_in_pixel(point) && !matches!(point, SamplePoint::Offset(_));
        Some(if is_at_centre && fragment.is_covered { cell } else { self.or_unspecified(cell) })
    }
}

/// A sample that does not exist is at an undefined place, as is an offset that some device lacks.
fn is_in_pixel(point: SamplePoint) -> bool {
    let is_supported = |offset: &Cell| offset.bounds(32).is_some_and(|[low, high]| low >= -0.5 && high <= 0.4375);
    match point {
        SamplePoint::Center | SamplePoint::Centroid | SamplePoint::OwnSample => true,
        SamplePoint::Sample(sample) => sample == Cell::word(0),
        SamplePoint::Offset(offset) => offset.iter().all(is_supported),
    }
}

/// All of a point has its vertex's value, which a device may still multiply and divide by w.
fn across_point(cell: Cell, width: u32, inverse_w: f64) -> Cell {
    let (least, most) = if width == 16 { (1e-3, 1e4) } else { (1e-30, 1e30) };
    match cell.bounds(width) {
        Some([low, high]) if low.abs().max(high.abs()) < most => {
            let is_exact = low == high && low.abs() >= least && inverse_w.log2().fract() == 0.0;
            let error = low.abs().max(high.abs()) * PRECISION + least;
            match (low, high) {
                _ if is_exact => cell,
                (0.0, 0.0) => Cell::covering(width, -0.0, 0.0),
                _ => Cell::covering(width, low - error, high + error),
            }
        }
        _ => Cell::UNSPECIFIED,
    }
}
