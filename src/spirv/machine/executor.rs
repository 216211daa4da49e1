//! One stage, as the feeder sees it.

use super::{
    BuiltIn, Cell, DepthHint, Group, InputTopology, Interlock, OutputTopology, Resources, Stage, Stop, TessPrimitive,
    TessSpacing,
};
use std::fmt;

/// A shader with its pipeline state applied, ready to run.
pub trait Executor {
    fn modes(&self) -> Modes;

    /// Runs every lane of `group` to its end. `output` comes with one empty [`LaneOutput`] for each.
    ///
    /// A stage's groups run in the order of [`Group::index`], from 0, and the same executor may then be given another
    /// run. Lanes may do their atomics in any order.
    fn run(&mut self, group: &Group<'_>, resources: &mut Resources, output: &mut GroupOutput) -> Result<(), Stop>;
}

/// A stage's execution modes, after pipeline state. Those of other stages stay as [`Modes::new`] leaves them.
///
/// They are compared too, the two tessellation stages' as one set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modes {
    pub stage: Stage,
    pub workgroup_size: [u32; 3],
    /// A compute stage's quads are squares of local invocation ids, where they are otherwise runs of four indices. It is
    /// not compared, since it only shows in values.
    pub square_quads: bool,
    /// The size of the output patch (0 if this stage does not say), or the most that a geometry invocation emits.
    pub output_vertices: u32,
    pub tess_primitive: Option<TessPrimitive>,
    pub tess_spacing: Option<TessSpacing>,
    pub tess_clockwise: Option<bool>,
    pub tess_point_mode: bool,
    pub input_topology: InputTopology,
    pub output_topology: OutputTopology,
    pub invocations: u32,
    pub early_fragment_tests: bool,
    /// Compared only if a depth is.
    pub depth_hint: Option<DepthHint>,
    pub interlock: Option<Interlock>,
    /// Compared only if a layer is. The layer output is reported as stored, without the viewport index.
    pub layer_viewport_relative: bool,
}

impl Modes {
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            workgroup_size: [1; 3],
            square_quads: false,
            output_vertices: 0,
            tess_primitive: None,
            tess_spacing: None,
            tess_clockwise: None,
            tess_point_mode: false,
            input_topology: InputTopology::default(),
            output_topology: OutputTopology::default(),
            invocations: 1,
            early_fragment_tests: false,
            depth_hint: None,
            interlock: None,
            layer_viewport_relative: false,
        }
    }
}

/// Names one scalar of an input or output. A 64-bit scalar is one cell, named by the first of its two components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Port {
    Generic {
        location: u32,
        component: u32,
    },
    /// A fragment output with blend index 1.
    SecondSource {
        location: u32,
        component: u32,
    },
    /// A built-in, and the lane of its vector or the element of its array (0 for a scalar).
    BuiltIn(BuiltIn, u32),
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Generic { location, component } => write!(f, "location {location} component {component}"),
            Self::SecondSource { location, component } => {
                write!(f, "location {location} component {component} index 1")
            }
            Self::BuiltIn(builtin, scalar) => write!(f, "{builtin}[{scalar}]"),
        }
    }
}

/// Output scalars, each with its width in bits. One that is left out is undefined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Varyings(Vec<(Port, u32, Cell)>);

impl Varyings {
    pub fn with_capacity(scalars: usize) -> Self {
        Self(Vec::with_capacity(scalars))
    }

    /// Adds or replaces a scalar. It is quickest in rising order of ports.
    pub fn set(&mut self, port: Port, width: u32, cell: Cell) {
        if self.0.last().is_none_or(|last| last.0 < port) {
            return self.0.push((port, width, cell));
        }
        match self.0.binary_search_by_key(&port, |entry| entry.0) {
            Ok(index) => self.0[index] = (port, width, cell),
            Err(index) => self.0.insert(index, (port, width, cell)),
        }
    }

    /// The width and the value.
    pub fn get(&self, port: Port) -> Option<(u32, Cell)> {
        let index = self.0.binary_search_by_key(&port, |entry| entry.0).ok()?;
        Some((self.0[index].1, self.0[index].2))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Port, u32, Cell)> {
        self.0.iter().copied()
    }
}

/// One scalar that transform feedback writes for a vertex. Captures are compared as bytes, so how they are cut into
/// scalars does not matter. Undefined ones must be listed too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Captured {
    pub buffer: u32,
    /// In bytes, as is `offset`.
    pub stride: u32,
    pub offset: u32,
    /// In bits.
    pub width: u32,
    pub cell: Cell,
}

/// The outputs with which a vertex leaves a stage, or a fragment its shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vertex {
    /// The outputs of the vertex's stream. Only stream 0's are compared and passed on.
    pub varyings: Varyings,
    /// The captures of the vertex's stream, in any order.
    pub captures: Vec<Captured>,
}

/// What a geometry invocation does. The order matters only within a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Emission {
    Vertex { stream: u32, vertex: Vertex },
    EndPrimitive { stream: u32 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaneOutput {
    /// The outputs at the end of a vertex, tessellation evaluation or fragment invocation. For tessellation control
    /// lane n, the per-vertex outputs at element n once the whole patch has ended.
    pub vertex: Vertex,
    /// Geometry.
    pub emissions: Vec<Emission>,
    /// The fragment was discarded or demoted. The feeder then drops its outputs, and all that a lane reports if it
    /// started as a helper.
    pub discarded: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GroupOutput {
    pub lanes: Vec<LaneOutput>,
    /// Tessellation control: the per-patch outputs and the tessellation levels.
    pub patch: Varyings,
}
