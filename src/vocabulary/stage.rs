//! Shader stages, and the choices among their execution modes.

use crate::named_enum;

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
    #[doc(hidden)]
    #[inline]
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
    #[inline]
    pub const fn has(self, stage: Stage) -> bool {
        self.bits() & 1 << stage as u8 != 0
    }
}

named_enum! {
    /// The primitives that a geometry shader takes.
    #[derive(Default)]
    #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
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
    #[inline]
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
    /// The domain that the tessellator divides.
    #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
    pub enum TessPrimitive {
        Isolines = "isolines",
        Triangles = "triangles",
        Quads = "quads",
    }
}

named_enum! {
    /// How the tessellator divides an edge.
    #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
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
