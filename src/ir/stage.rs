//! Shader stages and the execution modes that a program declares.

use super::Scalar;
use crate::named::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// In pipeline order.
    #[derive(Default)]
    #[non_exhaustive]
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
    pub(crate) const fn feeds_rasterizer(self) -> bool {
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
    /// The length of the shader's input arrays.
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
    #[non_exhaustive]
    pub enum OutputTopology {
        #[default]
        Points = "points",
        LineStrip = "line_strip",
        TriangleStrip = "triangle_strip",
    }
}

named_enum! {
    /// The domain that the tessellator divides.
    pub enum TessPrimitive {
        Isolines = "isolines",
        Triangles = "triangles",
        Quads = "quads",
    }
}

named_enum! {
    /// How the tessellator divides an edge.
    pub enum TessSpacing {
        /// Into equal segments, with the level rounded up.
        Equal = "equal",
        /// Into an odd number of segments, two of which grow smoothly with the level.
        FractionalOdd = "fractional_odd",
        /// Likewise, into an even number.
        FractionalEven = "fractional_even",
    }
}

named_enum! {
    /// A fragment shader's promise about the depth that it writes.
    pub enum DepthHint {
        /// It is no less than the interpolated depth.
        Greater = "greater",
        /// It is no greater.
        Less = "less",
        /// It is the same.
        Unchanged = "unchanged",
    }
}

named_enum! {
    /// What `interlock_begin` waits for.
    #[non_exhaustive]
    pub enum Interlock {
        /// The fragments of the same pixel, in the order of their primitives.
        PixelOrdered = "pixel_ordered",
        /// The fragments of the same pixel, in any order.
        PixelUnordered = "pixel_unordered",
        /// The fragments that share a sample, in the order of their primitives.
        SampleOrdered = "sample_ordered",
        /// The fragments that share a sample, in any order.
        SampleUnordered = "sample_unordered",
    }
}

named_enum! {
    /// What arithmetic does with floats below the least normal one.
    pub enum DenormMode {
        /// Keeps them, as IEEE 754 does.
        Preserve = "preserve",
        /// Takes them as zeros of the same sign, in operands and in results.
        Flush = "flush",
    }
}

named_enum! {
    /// Where an inexact result goes.
    #[non_exhaustive]
    pub enum RoundingMode {
        NearestEven = "nearest_even",
        TowardZero = "toward_zero",
    }
}

/// What a program demands of the floats of one width. `None` leaves the choice to the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FloatMode {
    /// Moves keep denormals, whatever this says.
    pub denorms: Option<DenormMode>,
    /// For arithmetic, and for conversions to this width.
    pub rounding: Option<RoundingMode>,
    /// The driver may not assume that these never occur.
    pub preserve_signed_zero_inf_nan: bool,
}

impl FloatMode {
    /// Whether results are IEEE 754's default ones: denormals kept, and rounding to nearest.
    pub(crate) fn is_ieee_default(self) -> bool {
        self.denorms != Some(DenormMode::Flush) && self.rounding != Some(RoundingMode::TowardZero)
    }
}

/// A [`FloatMode`] for each width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FloatControls {
    /// A mode that flushes or rounds toward zero needs the host's `float16`.
    pub f16: FloatMode,
    /// Declared only if the module has an `f32` type, as the others are for theirs.
    pub f32: FloatMode,
    /// It also governs conversions to `f64`.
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
#[non_exhaustive]
pub struct Modes {
    /// For any stage. Each mode needs its [`Feature`](crate::target::Feature).
    pub float_controls: FloatControls,
    /// Compute: invocations along x, y and z, each at least 1.
    pub workgroup_size: [u32; 3],
    /// The size of the output patch (either tessellation stage; 0 leaves it to the other one), or the most vertices
    /// that a geometry invocation emits.
    pub output_vertices: u32,
    /// Either tessellation stage. `None` leaves it to the other one, or to pipeline state.
    pub tess_primitive: Option<TessPrimitive>,
    /// As `tess_primitive`.
    pub tess_spacing: Option<TessSpacing>,
    /// As `tess_primitive`: the winding of the triangles that the tessellator makes.
    pub tess_clockwise: Option<bool>,
    /// Either tessellation stage: the tessellator makes a point for each vertex.
    pub tess_point_mode: bool,
    /// Geometry: what each invocation takes.
    pub input_topology: InputTopology,
    /// Geometry: what it makes. Streams other than 0 need points.
    pub output_topology: OutputTopology,
    /// Geometry: how often it runs for each primitive, at least once.
    pub invocations: u32,
    /// Fragment: the depth and stencil tests come before the shader.
    pub early_fragment_tests: bool,
    /// Fragment: how the depth that it writes compares with the interpolated one.
    pub depth_hint: Option<DepthHint>,
    /// Fragment: `interlock_begin` and `interlock_end` need one.
    pub interlock: Option<Interlock>,
}

impl Modes {
    /// The most vertices that a patch can have.
    pub(crate) const MAX_PATCH_SIZE: u32 = 32;

    /// The length of a tessellation control shader's per-vertex outputs.
    pub(crate) fn patch_size(&self) -> u32 {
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
