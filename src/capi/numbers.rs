//! The numbers of the library's enums in C. Unlike Rust's, they never change.

use crate::call::{Failure, Outcome};
use shadewright_recompiler::ir::{BuiltIn, Dim, Format, InputTopology, Stage, TessPrimitive, TessSpacing, TexelKind};
use shadewright_recompiler::target::{AttributeType, ColourType, CompareFunction};

/// Leaves a choice as the shader makes it. The names of such a choice start at 1.
pub const SW_DEFAULT: u32 = 0;
pub const SW_NO: u32 = 1;
pub const SW_YES: u32 = 2;
/// A number that is absent.
pub const SW_NONE: u32 = 0xffff_ffff;

pub const SW_STAGE_VERTEX: u32 = 1;
pub const SW_STAGE_TESS_CONTROL: u32 = 2;
pub const SW_STAGE_TESS_EVAL: u32 = 3;
pub const SW_STAGE_GEOMETRY: u32 = 4;
pub const SW_STAGE_FRAGMENT: u32 = 5;
pub const SW_STAGE_COMPUTE: u32 = 6;

pub const SW_TYPE_FLOAT: u32 = 0;
pub const SW_TYPE_SIGNED_INT: u32 = 1;
pub const SW_TYPE_UNSIGNED_INT: u32 = 2;
/// This and the next two are only for vertex attributes.
pub const SW_TYPE_SIGNED_SCALED: u32 = 3;
pub const SW_TYPE_UNSIGNED_SCALED: u32 = 4;
pub const SW_TYPE_DISABLED: u32 = 5;

pub const SW_TOPOLOGY_POINTS: u32 = 1;
pub const SW_TOPOLOGY_LINES: u32 = 2;
pub const SW_TOPOLOGY_LINES_ADJACENCY: u32 = 3;
pub const SW_TOPOLOGY_TRIANGLES: u32 = 4;
pub const SW_TOPOLOGY_TRIANGLES_ADJACENCY: u32 = 5;

pub const SW_TESS_ISOLINES: u32 = 1;
pub const SW_TESS_TRIANGLES: u32 = 2;
pub const SW_TESS_QUADS: u32 = 3;

pub const SW_SPACING_EQUAL: u32 = 1;
pub const SW_SPACING_FRACTIONAL_ODD: u32 = 2;
pub const SW_SPACING_FRACTIONAL_EVEN: u32 = 3;

pub const SW_COMPARE_NEVER: u32 = 1;
pub const SW_COMPARE_LESS: u32 = 2;
pub const SW_COMPARE_EQUAL: u32 = 3;
pub const SW_COMPARE_LESS_EQUAL: u32 = 4;
pub const SW_COMPARE_GREATER: u32 = 5;
pub const SW_COMPARE_NOT_EQUAL: u32 = 6;
pub const SW_COMPARE_GREATER_EQUAL: u32 = 7;
pub const SW_COMPARE_ALWAYS: u32 = 8;

pub const SW_DIM_1D: u32 = 1;
pub const SW_DIM_2D: u32 = 2;
pub const SW_DIM_3D: u32 = 3;
pub const SW_DIM_CUBE: u32 = 4;
pub const SW_DIM_BUFFER: u32 = 5;

pub(crate) trait Numbered: Copy + 'static {
    const ALL: &[Self];

    fn number(self) -> u32;

    fn from_number(number: u32, field: &str) -> Outcome<Self> {
        let found = Self::ALL.iter().copied().find(|variant| variant.number() == number);
        found.ok_or_else(|| Failure::argument(format!("`{field}` cannot be {number}")))
    }

    fn optional(number: u32, field: &str) -> Outcome<Option<Self>> {
        if number == SW_DEFAULT { Ok(None) } else { Self::from_number(number, field).map(Some) }
    }
}

macro_rules! numbered {
    ($($name:ident { $($variant:ident = $number:ident),* })*) => {$(
        impl Numbered for $name {
            const ALL: &[Self] = $name::ALL;

            fn number(self) -> u32 {
                match self {
                    $(Self::$variant => $number,)*
                }
            }
        }
    )*};
}

numbered! {
    Stage {
        Vertex = SW_STAGE_VERTEX, TessControl = SW_STAGE_TESS_CONTROL, TessEval = SW_STAGE_TESS_EVAL,
        Geometry = SW_STAGE_GEOMETRY, Fragment = SW_STAGE_FRAGMENT, Compute = SW_STAGE_COMPUTE
    }
    AttributeType {
        Float = SW_TYPE_FLOAT, SignedInt = SW_TYPE_SIGNED_INT, UnsignedInt = SW_TYPE_UNSIGNED_INT,
        SignedScaled = SW_TYPE_SIGNED_SCALED, UnsignedScaled = SW_TYPE_UNSIGNED_SCALED, Disabled = SW_TYPE_DISABLED
    }
    ColourType { Float = SW_TYPE_FLOAT, SignedInt = SW_TYPE_SIGNED_INT, UnsignedInt = SW_TYPE_UNSIGNED_INT }
    TexelKind { Float = SW_TYPE_FLOAT, Signed = SW_TYPE_SIGNED_INT, Unsigned = SW_TYPE_UNSIGNED_INT }
    InputTopology {
        Points = SW_TOPOLOGY_POINTS, Lines = SW_TOPOLOGY_LINES, LinesAdjacency = SW_TOPOLOGY_LINES_ADJACENCY,
        Triangles = SW_TOPOLOGY_TRIANGLES, TrianglesAdjacency = SW_TOPOLOGY_TRIANGLES_ADJACENCY
    }
    TessPrimitive { Isolines = SW_TESS_ISOLINES, Triangles = SW_TESS_TRIANGLES, Quads = SW_TESS_QUADS }
    TessSpacing {
        Equal = SW_SPACING_EQUAL, FractionalOdd = SW_SPACING_FRACTIONAL_ODD, FractionalEven = SW_SPACING_FRACTIONAL_EVEN
    }
    CompareFunction {
        Never = SW_COMPARE_NEVER, Less = SW_COMPARE_LESS, Equal = SW_COMPARE_EQUAL, LessEqual = SW_COMPARE_LESS_EQUAL,
        Greater = SW_COMPARE_GREATER, NotEqual = SW_COMPARE_NOT_EQUAL, GreaterEqual = SW_COMPARE_GREATER_EQUAL,
        Always = SW_COMPARE_ALWAYS
    }
    Dim { D1 = SW_DIM_1D, D2 = SW_DIM_2D, D3 = SW_DIM_3D, Cube = SW_DIM_CUBE, Buffer = SW_DIM_BUFFER }
}

impl Numbered for bool {
    const ALL: &[Self] = &[false, true];

    fn number(self) -> u32 {
        if self { SW_YES } else { SW_NO }
    }
}

impl Numbered for Format {
    const ALL: &[Self] = Format::ALL;

    fn number(self) -> u32 {
        self.spirv() as u32
    }
}

impl Numbered for BuiltIn {
    const ALL: &[Self] = BuiltIn::ALL;

    fn number(self) -> u32 {
        self.row().spirv.map_or(SW_NONE, |builtin| builtin as u32)
    }
}
