//! The lanes that run together, and their inputs.

mod builtins;
mod fragment;

pub use fragment::SamplePoint;

use super::fixed_function::Feed;
use super::{BuiltIn, Cell, Inputs, Modes, Port, Stage, Varyings, noise};

/// A workgroup, the control invocations of one patch, or all the lanes of any other stage.
///
/// Lane n is lane `n % subgroup_size` of subgroup `n / subgroup_size`; the last subgroup may be short. Fragment lanes
/// 4q to 4q + 3 are a quad: top left, top right, bottom left, bottom right. So are those of a workgroup, whose lanes
/// follow `LocalInvocationIndex` unless it has [`Modes::square_quads`]. Helper lanes, demoted ones too, take part in
/// derivatives and subgroup operations. A lane that is discarded outright is inactive from then on.
#[derive(Clone, Copy, Debug)]
pub struct Group<'a> {
    pub(super) inputs: &'a Inputs,
    /// For tessellation, those of both stages.
    pub(super) modes: Modes,
    pub(super) index: u32,
    pub(super) lanes: u32,
    /// How many neighbouring lanes share a patch or primitive.
    pub(super) lanes_per_primitive: u32,
    pub(super) input_vertices: u32,
    /// What the stage before gave, which primitives take in order. Empty for the first stage.
    pub(super) vertices: &'a [&'a Varyings],
    pub(super) patches: &'a [&'a Varyings],
    /// The stage that gave them.
    pub(super) producer: Option<Stage>,
    /// Only in a draw that is fed as on a device.
    pub(super) feed: Option<Feed<'a>>,
}

impl Group<'_> {
    /// Which of the stage's groups this is.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// From 1 to 1,024.
    pub fn lanes(&self) -> u32 {
        self.lanes
    }

    pub fn subgroup_size(&self) -> u32 {
        self.inputs.draw.subgroup_size
    }

    /// How many elements a per-vertex input has.
    pub fn input_vertices(&self) -> u32 {
        self.input_vertices
    }

    /// A scalar of `width` bits (1 for a `bool`) that is not interpolated: a vertex attribute as the host gives it, a
    /// per-patch or flat input, or a built-in. `vertex` is the element of a per-vertex input, and `None` for any other.
    ///
    /// What the stage before did not report at this width is undefined, clip and cull distances included: the defaults
    /// of `previous_stage` are the executor's to apply, as is `y_direction`. Where no stage comes before, values are
    /// made up from the port, the vertex and the width.
    pub fn input(&self, lane: u32, port: Port, vertex: Option<u32>, width: u32) -> Cell {
        let primitive = self.primitive(lane);
        match (port, vertex, self.modes.stage) {
            (_, Some(vertex), _) if vertex >= self.input_vertices => Cell::UNDEFINED,
            (_, Some(vertex), _) => self.of_vertex(primitive, vertex, port, width),
            (Port::BuiltIn(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner, _), ..)
            | (Port::Generic { .. }, _, Stage::TessEval) => self.passed_on(self.patches, primitive, port, width, 1),
            (Port::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance, _), ..)
            | (Port::Generic { .. }, _, Stage::Fragment) => self.of_vertex(primitive, 0, port, width),
            (Port::BuiltIn(builtin, scalar), ..) => self.builtin(lane, builtin, scalar),
            (Port::Generic { .. }, _, Stage::Vertex) => vertex_attribute(self.inputs, lane, port, width),
            _ => Cell::UNDEFINED,
        }
    }

    fn primitive(&self, lane: u32) -> u32 {
        self.index + lane / self.lanes_per_primitive
    }

    fn of_vertex(&self, primitive: u32, vertex: u32, port: Port, width: u32) -> Cell {
        self.passed_on(self.vertices, primitive * self.input_vertices + vertex, port, width, 0)
    }

    fn passed_on(&self, pool: &[&Varyings], index: u32, port: Port, width: u32, salt: u64) -> Cell {
        if !pool.is_empty() {
            let found = pool[index as usize % pool.len()].get(port);
            return found.filter(|&(given, _)| given == width).map_or(Cell::UNDEFINED, |(_, cell)| cell);
        }
        given_attribute(self.inputs, index, port, width)
            .unwrap_or_else(|| made_up(self.inputs, port, index, width, salt))
    }
}

fn made_up(inputs: &Inputs, port: Port, index: u32, width: u32, salt: u64) -> Cell {
    let name = match port {
        Port::Generic { location, component } | Port::SecondSource { location, component } => {
            u64::from(location) << 8 | u64::from(component)
        }
        Port::BuiltIn(builtin, scalar) => !((builtin as u64) << 8 | u64::from(scalar)),
    };
    noise::scalar(noise::hash(&[u64::from(inputs.seed) << 1 | salt, name, index.into()]), width)
}

/// What the host's vertex buffers hold for a lane of the vertex stage.
pub fn vertex_attribute(inputs: &Inputs, lane: u32, port: Port, width: u32) -> Cell {
    given_attribute(inputs, lane, port, width).unwrap_or_else(|| made_up(inputs, port, lane, width, 0))
}

fn given_attribute(inputs: &Inputs, vertex: u32, port: Port, width: u32) -> Option<Cell> {
    let Port::Generic { location, component } = port else { return None };
    let words = &inputs.attributes.iter().find(|attribute| attribute.location == location)?.words.0;
    let word = |offset: usize| words.get(4 * vertex as usize + component as usize + offset).copied().map(u64::from);
    Some(Cell::known(if width == 64 { word(0)? | word(1)? << 32 } else { word(0)? & ((1 << width) - 1) }))
}
