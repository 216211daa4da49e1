//! Shader stages and the execution modes that a program declares.

use super::Scalar;
use crate::named::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// In pipeline order.
    #[derive(Default)]
    pub enum Stage {
        #[default]
        Vertex = "vert",
        TessControl = "tesc",
        TessEval = "tese",
        Geometry = "geom",
        Fragment = "frag",
        Compute = "comp",
    }
}

impl Stage {
    /// Whether the stage can be the last one before rasterization.
    pub const fn feeds_rasterizer(self) -> bool {
        matches!(self, Self::Vertex | Self::TessEval | Self::Geometry)
    }
}

bitflags::bitflags! {
    /// A set of stages.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Stages: u8 {
        const VERTEX = 1;
        const TESS_CONTROL = 2;
        const TESS_EVAL = 4;
        const GEOMETRY = 8;
        const FRAGMENT = 16;
        const COMPUTE = 32;
    }
}

impl Stages {
    pub const fn has(self, stage: Stage) -> bool {
        self.bits() & 1 << stage as u8 != 0
    }
}

named_enum! {
    /// The primitives that a geometry shader takes.
    #[derive(Default)]
    pub enum InputTopology {
        Points = "points",
        Lines = "lines",
        LinesAdjacency = "lines_adjacency",
        #[default]
        Triangles = "triangles",
        TrianglesAdjacency = "triangles_adjacency",
    }
}

impl InputTopology {
    pub const fn vertices(self) -> u32 {
        match self {
            Self::Points => 1,
            Self::Lines => 2,
            Self::LinesAdjacency => 4,
            Self::Triangles => 3,
            Self::TrianglesAdjacency => 6,
        }
    }
}

named_enum! {
    /// The primitives that a geometry shader makes.
    #[derive(Default)]
    pub enum OutputTopology {
        #[default]
        Points = "points",
        LineStrip = "line_strip",
        TriangleStrip = "triangle_strip",
    }
}

named_enum! {
    pub enum TessPrimitive {
        Isolines = "isolines",
        Triangles = "triangles",
        Quads = "quads",
    }
}

named_enum! {
    pub enum TessSpacing {
        Equal = "equal",
        FractionalOdd = "fractional_odd",
        FractionalEven = "fractional_even",
    }
}

named_enum! {
    /// A fragment shader's promise about the depth that it writes.
    pub enum DepthHint {
        Greater = "greater",
        Less = "less",
        Unchanged = "unchanged",
    }
}

named_enum! {
    /// What `interlock_begin` waits for.
    pub enum Interlock {
        PixelOrdered = "pixel_ordered",
        PixelUnordered = "pixel_unordered",
        SampleOrdered = "sample_ordered",
        SampleUnordered = "sample_unordered",
    }
}

named_enum! {
    pub enum DenormMode {
        Preserve = "preserve",
        Flush = "flush",
    }
}

named_enum! {
    pub enum RoundingMode {
        NearestEven = "nearest_even",
        TowardZero = "toward_zero",
    }
}

/// What a program demands of the floats of one width. `None` leaves the choice to the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatMode {
    pub denorms: Option<DenormMode>,
    pub rounding: Option<RoundingMode>,
    pub preserve_signed_zero_inf_nan: bool,
}

impl FloatMode {
    /// Whether results are IEEE 754's default ones: denormals kept, and rounding to nearest.
    pub fn is_ieee_default(self) -> bool {
        self.denorms != Some(DenormMode::Flush) && self.rounding != Some(RoundingMode::TowardZero)
    }
}

/// A [`FloatMode`] for each width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatControls {
    pub f16: FloatMode,
    pub f32: FloatMode,
    pub f64: FloatMode,
}

impl FloatControls {
    /// The mode of a float type, and the default mode for any other.
    pub fn of(&self, scalar: Scalar) -> FloatMode {
        match scalar {
            Scalar::F16 => self.f16,
            Scalar::F32 => self.f32,
            Scalar::F64 => self.f64,
            _ => FloatMode::default(),
        }
    }
}

/// Execution modes. Those of other stages than the program's stay at their defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modes {
    pub float_controls: FloatControls,
    /// Compute.
    pub workgroup_size: [u32; 3],
    /// The size of the output patch (either tessellation stage; 0 leaves it to the other one), or the most vertices
    /// that a geometry invocation emits.
    pub output_vertices: u32,
    /// Either tessellation stage may declare this and the next three.
    pub tess_primitive: Option<TessPrimitive>,
    pub tess_spacing: Option<TessSpacing>,
    pub tess_clockwise: Option<bool>,
    pub tess_point_mode: bool,
    /// Geometry, as are the next two.
    pub input_topology: InputTopology,
    pub output_topology: OutputTopology,
    pub invocations: u32,
    /// Fragment, as are the next two.
    pub early_fragment_tests: bool,
    pub depth_hint: Option<DepthHint>,
    pub interlock: Option<Interlock>,
}

impl Modes {
    /// The most vertices that a patch can have.
    pub const MAX_PATCH_SIZE: u32 = 32;

    /// The length of a tessellation control shader's per-vertex outputs.
    pub fn patch_size(&self) -> u32 {
        if self.output_vertices == 0 { Self::MAX_PATCH_SIZE } else { self.output_vertices }
    }
}

impl Default for Modes {
    fn default() -> Self {
        Self {
            float_controls: FloatControls::default(),
            workgroup_size: [1; 3],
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
        }
    }
}
