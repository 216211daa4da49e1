//! Texture targets, and the lookups that filter.

use super::float::{OPEN, SINGLE, Vector};
use shadewright_spirv::machine::{Cell, Dim, Lookup, LookupKind, LookupOperand, Resources, SamplerId, TexelKind};

/// What a target's name says.
#[derive(Clone, Copy)]
pub struct Target {
    pub dim: Dim,
    pub is_array: bool,
    pub is_shadow: bool,
    /// Its coordinates count texels.
    pub is_rectangle: bool,
    pub is_multisampled: bool,
}

impl Target {
    /// Both languages build the names from the same parts, as in `SHADOW2D_ARRAY` and `SHADOWARRAY2D`.
    pub fn named(name: &str) -> Self {
        let dims = [("BUFFER", Dim::Buffer), ("1D", Dim::D1), ("3D", Dim::D3), ("CUBE", Dim::Cube)];
        Self {
            dim: dims.into_iter().find(|(part, _)| name.contains(part)).map_or(Dim::D2, |(_, dim)| dim),
            is_array: name.contains("ARRAY"),
            is_shadow: name.contains("SHADOW"),
            is_rectangle: name.contains("RECT"),
            is_multisampled: name.contains("MSAA"),
        }
    }

    /// The coordinates before the layer.
    pub fn axes(self) -> usize {
        match self.dim {
            Dim::Buffer | Dim::D1 => 1,
            Dim::D2 => 2,
            Dim::D3 | Dim::Cube => 3,
        }
    }

    /// With the layer.
    pub fn coordinates(self) -> usize {
        self.axes() + usize::from(self.is_array)
    }

    /// The channel of the reference, which is past the last for an array of cubes.
    pub fn reference_channel(self) -> usize {
        self.coordinates().max(2)
    }
}

/// A lookup is a hash of its operands, so a quotient is open unless a product with the reciprocal is the same.
pub fn quotient(dividend: Cell, divisor: Cell) -> Cell {
    let (Some(a), Some(b)) = (SINGLE.value(dividend), SINGLE.value(divisor)) else { return OPEN };
    let (a, b) = (a as f32, b as f32);
    if a / b == a * (1.0 / b) { Cell::float(a / b) } else { OPEN }
}

/// How a lookup chooses its level.
#[derive(Clone, Copy)]
pub enum Level {
    Implicit,
    Bias(Cell),
    Explicit(Cell),
    Gradients([Vector; 2]),
}

pub struct Request {
    pub kind: LookupKind,
    pub target: Target,
    pub texel_kind: TexelKind,
    pub coordinate: Vector,
    /// Only read for a shadow target.
    pub reference: Cell,
    pub level: Level,
    pub offset: Option<Vector>,
}

impl Request {
    /// `image` is an index into [`Resources::images`].
    pub fn look_up(&self, resources: &Resources, image: usize) -> Vector {
        let (target, extent) = (self.target, resources.images[image].extent(0));
        let spatial = |vector: Vector| {
            let normalised = move |axis: usize| quotient(vector[axis], Cell::float(extent[axis] as f32));
            (0..target.axes()).map(move |axis| if target.is_rectangle { normalised(axis) } else { vector[axis] })
        };
        let is_query = self.kind == LookupKind::QueryLevel;
        let layer = (target.is_array && !is_query).then(|| self.coordinate[target.axes()]);
        let mut lookup = Lookup::new(self.kind, image, SamplerId::COMBINED);
        lookup.add(LookupOperand::Coordinate, spatial(self.coordinate).chain(layer));
        lookup.add(LookupOperand::Reference, (target.is_shadow && !is_query).then_some(self.reference));
        lookup.add(LookupOperand::Offset, self.offset.into_iter().flatten().take(target.axes()));
        match self.level {
            Level::Implicit => {}
            Level::Bias(bias) => lookup.add(LookupOperand::Bias, [bias]),
            Level::Explicit(level) => lookup.add(LookupOperand::Level, [level]),
            Level::Gradients([x, y]) => {
                lookup.add(LookupOperand::GradientX, spatial(x));
                lookup.add(LookupOperand::GradientY, spatial(y));
            }
        }
        let texel = lookup.result(self.texel_kind);
        let is_compared = target.is_shadow && self.kind == LookupKind::Sample;
        if is_compared { [texel[0], texel[0], texel[0], Cell::float(1.0)] } else { texel }
    }
}
