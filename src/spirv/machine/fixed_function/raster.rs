//! Clipping and rasterization of points and triangles, with one sample a pixel.
//!
//! It gives up wherever two correct devices could cover different pixels: on lines, on triangles that clipping would
//! cut, and on edges that pass near a pixel's centre.

use super::{Latitude, Primitive};
use crate::machine::pipeline::MAX_LANES;
use crate::machine::{BuiltIn, Cell, Port, Varyings};

/// The width and height of the target, which every viewport covers.
pub const FRAME: [u32; 2] = [16, 8];
/// How many layers and viewports a draw can choose from.
pub const FRAME_LAYERS: u32 = 4;

/// The coarsest grid to which a device may snap vertices, in pixels.
const SUBPIXEL: f64 = 1.0 / 16.0;
const MARGIN: f64 = 2.0 * SUBPIXEL;
/// The largest point that every device with large points has.
const LARGEST_POINT: f64 = 63.0;
/// Vulkan asks fixed-function arithmetic for about one part in 10^5. This allows for several steps.
pub(super) const PRECISION: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    pub pixel: [u32; 2],
    pub layer: u32,
    /// Otherwise its lane is a helper.
    pub is_covered: bool,
    /// As rasterized.
    pub depth: Cell,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::machine) struct Lane {
    pub fragment: Fragment,
    pub primitive: usize,
    pub shading: Shading,
}

/// Where a pixel's centre lies in a primitive.
#[derive(Clone, Copy, Debug)]
pub(in crate::machine) struct Shading {
    /// `None` in a triangle.
    pub point_coord: Option<[f64; 2]>,
    pub is_front: bool,
    /// Barycentric, on the screen.
    pub weights: [f64; 3],
    pub inverse_w: [f64; 3],
}

/// A vertex in the frame's coordinates.
#[derive(Clone, Copy)]
struct Corner {
    at: [f64; 2],
    depth: [f64; 2],
    inverse_w: f64,
}

/// Whole quads, in the order of the primitives, or `None` if Vulkan does not fix them.
pub(super) fn rasterize(primitives: &[Primitive], is_ordered: bool, latitude: Option<&Latitude>) -> Option<Vec<Lane>> {
    let mut lanes = Vec::new();
    for (index, primitive) in primitives.iter().enumerate().filter(|(_, primitive)| primitive.stream == 0) {
        if is_culled(primitive)? {
            continue;
        }
        let corners = primitive.varyings().map(project).collect::<Option<Vec<_>>>()?;
        let shape = match corners[..] {
            [corner] if corner.depth[1] < -PRECISION || corner.depth[0] > 1.0 + PRECISION => {
                latitude.is_none_or(|latitude| latitude.clips_points).then_some(())?;
                continue;
            }
            [corner] => Shape::point(corner, &primitive.vertices[0].varyings)?,
            [a, b, c] if is_ordered => Shape::triangle([a, b, c])?,
            _ => return None,
        };
        corners.iter().all(|corner| corner.depth[0] >= 0.0 && corner.depth[1] <= 1.0).then_some(())?;
        selector(primitive, BuiltIn::ViewportIndex)?;
        let (layer, first) = (selector(primitive, BuiltIn::Layer)?, lanes.len());
        for quad in shape.quads() {
            let lane = |pixel| shape.lane(pixel, layer, index, latitude.is_some());
            let quad = quad.into_iter().map(lane).collect::<Option<Vec<_>>>()?;
            if quad.iter().any(|lane| lane.fragment.is_covered) {
                lanes.extend(quad);
            }
        }
        // Whether any of a point shows once its centre is outside is the device's choice.
        let is_inside = |corner: &Corner| (0..2).all(|axis| (0.0..=FRAME[axis].into()).contains(&corner.at[axis]));
        (lanes.len() == first || corners.iter().all(is_inside)).then_some(())?;
    }
    (lanes.len() <= MAX_LANES as usize && (is_ordered || !overlap(&lanes))).then_some(lanes)
}

fn overlap(lanes: &[Lane]) -> bool {
    let covered = lanes.iter().map(|lane| lane.fragment).filter(|fragment| fragment.is_covered);
    let mut pixels: Vec<_> = covered.map(|fragment| (fragment.pixel, fragment.layer)).collect();
    pixels.sort_unstable();
    pixels.windows(2).any(|pair| pair[0] == pair[1])
}

fn finite(vertex: &Varyings, builtin: BuiltIn, scalar: u32) -> Option<[f64; 2]> {
    let bounds = vertex.get(Port::BuiltIn(builtin, scalar))?.1.bounds(32)?;
    bounds.iter().all(|bound| bound.abs() < 1e30).then_some(bounds)
}

/// Whether the distances discard all of it. `None` if they may discard any less.
fn is_culled(primitive: &Primitive) -> Option<bool> {
    let mut is_whole = true;
    for (port, ..) in primitive.vertices[0].varyings.iter() {
        let Port::BuiltIn(builtin @ (BuiltIn::ClipDistance | BuiltIn::CullDistance), index) = port else { continue };
        let distances =
            primitive.varyings().map(|vertex| finite(vertex, builtin, index)).collect::<Option<Vec<_>>>()?;
        if distances.iter().all(|&[_, high]| high < -1e-30) {
            return Some(true);
        }
        let inside = distances.iter().filter(|&&[low, _]| low >= 0.0).count();
        is_whole &= inside == distances.len() || builtin == BuiltIn::CullDistance && inside > 0;
    }
    is_whole.then_some(false)
}

/// The layer or the viewport, on which all its vertices must agree.
fn selector(primitive: &Primitive, builtin: BuiltIn) -> Option<u32> {
    let of = |vertex: &Varyings| vertex.get(Port::BuiltIn(builtin, 0)).map_or(Cell::word(0), |(_, cell)| cell);
    let first = of(&primitive.vertices[0].varyings);
    let is_fixed = first.is_known() && primitive.varyings().all(|vertex| of(vertex) == first);
    (is_fixed && first.bits() < FRAME_LAYERS.into()).then_some(first.bits() as u32)
}

fn project(vertex: &Varyings) -> Option<Corner> {
    let [x, y, z, w] = [0, 1, 2, 3].map(|scalar| finite(vertex, BuiltIn::Position, scalar));
    let w = w.filter(|&[low, high]| low == high && (1e-6..1e6).contains(&low))?[0];
    let at = |bounds: Option<[f64; 2]>, axis: usize| {
        let [low, high] = bounds?.map(|bound| (bound / w + 1.0) * f64::from(FRAME[axis]) / 2.0);
        (high - low < PRECISION && low.abs() < 1e4).then_some(low)
    };
    Some(Corner { at: [at(x, 0)?, at(y, 1)?], depth: z?.map(|bound| bound / w), inverse_w: 1.0 / w })
}

struct Shape {
    corners: [Corner; 3],
    /// `None` for a triangle.
    point_size: Option<f64>,
}

impl Shape {
    /// A device may round a size to a whole number, so only those are taken.
    fn point(corner: Corner, vertex: &Varyings) -> Option<Self> {
        let has_size = vertex.get(Port::BuiltIn(BuiltIn::PointSize, 0)).is_some();
        let [size, most] = if has_size { finite(vertex, BuiltIn::PointSize, 0)? } else { [1.0; 2] };
        let is_whole = size == most && size.fract() == 0.0 && (1.0..=LARGEST_POINT).contains(&size);
        is_whole.then_some(Self { corners: [corner; 3], point_size: Some(size) })
    }

    /// Snapping must leave the corners where they are.
    fn triangle(corners: [Corner; 3]) -> Option<Self> {
        let is_on_grid = corners.iter().flat_map(|corner| corner.at).all(|at| (at / SUBPIXEL).fract() == 0.0);
        (is_on_grid && cross(corners[0].at, corners[1].at, corners[2].at).abs() >= 1.0)
            .then_some(Self { corners, point_size: None })
    }

    /// Those of the frame that it may touch.
    fn quads(&self) -> impl Iterator<Item = [[u32; 2]; 4]> {
        let reach = self.point_size.unwrap_or(0.0) / 2.0 + MARGIN;
        let [columns, rows] = [0, 1].map(|axis| {
            let at = self.corners.map(|corner| corner.at[axis]);
            let (low, high) = (at[0].min(at[1]).min(at[2]) - reach, at[0].max(at[1]).max(at[2]) + reach);
            (low as u32 & !1..FRAME[axis].min(high.ceil() as u32)).step_by(2)
        });
        rows.flat_map(move |y| columns.clone().map(move |x| [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]]))
    }

    fn lane(&self, pixel: [u32; 2], layer: u32, primitive: usize, is_open: bool) -> Option<Lane> {
        let (inside, shading) = self.locate(pixel.map(|at| f64::from(at) + 0.5));
        let [low, high] =
            [0, 1].map(|end| (0..3).map(|at| shading.weights[at] * self.corners[at].depth[end]).sum::<f64>());
        let depth =
            if is_open { Cell::covering(32, low - PRECISION, high + PRECISION) } else { Cell::float(low as f32) };
        let fragment = Fragment { pixel, layer, is_covered: inside > 0.0, depth };
        (inside.abs() >= MARGIN).then_some(Lane { fragment, primitive, shading })
    }

    /// How far inside the nearest edge a place is, and how it is shaded.
    fn locate(&self, place: [f64; 2]) -> (f64, Shading) {
        let ([a, b, c], inverse_w) =
            (self.corners.map(|corner| corner.at), self.corners.map(|corner| corner.inverse_w));
        if let Some(size) = self.point_size {
            let offset = [place[0] - a[0], place[1] - a[1]];
            let point_coord = Some(offset.map(|offset| 0.5 + offset / size));
            let shading = Shading { point_coord, is_front: true, weights: [1.0, 0.0, 0.0], inverse_w };
            return (size / 2.0 - offset[0].abs().max(offset[1].abs()), shading);
        }
        let (area, edges) = (cross(a, b, c), [(b, c), (c, a), (a, b)]);
        let weights = edges.map(|(from, to)| cross(from, to, place) / area);
        let heights = edges.map(|(from, to)| area.abs() / (to[0] - from[0]).hypot(to[1] - from[1]));
        let inside = (0..3).map(|edge| weights[edge] * heights[edge]).fold(f64::INFINITY, f64::min);
        // Vulkan's area has the other sign, and is positive for a counter-clockwise triangle.
        (inside, Shading { point_coord: None, is_front: area < 0.0, weights, inverse_w })
    }
}

/// Twice the signed area of a triangle.
fn cross(a: [f64; 2], b: [f64; 2], c: [f64; 2]) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}
