//! An ARB program as plain data, with its names resolved. Nothing here says what it computes.

pub use super::state::{Face, LightProperty, MaterialProperty, Matrix, MatrixForm, State};
pub use crate::front::assembly::Position;
use crate::front::assembly::names;
use crate::ir::Stage;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// `Vertex` or `Fragment`.
    pub stage: Stage,
    pub options: Vec<ProgramOption>,
    /// How many `TEMP`s are declared.
    pub temporaries: u32,
    /// How many `ADDRESS`es are declared.
    pub addresses: u32,
    /// The `PARAM` arrays, with ranges and matrices spelled out.
    pub arrays: Vec<Vec<Parameter>>,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub at: Position,
    pub opcode: Opcode,
    /// `_SAT`
    pub saturate: bool,
    /// `KIL` has none.
    pub destination: Option<Destination>,
    pub sources: smallvec::SmallVec<[Source; 3]>,
    /// The unit and the target of `TEX`, `TXP` and `TXB`.
    pub texture: Option<(u32, Target)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    pub register: Written,
    /// Bit 0 is x.
    pub mask: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Temporary(u32),
    Address(u32),
    Output(Output),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source {
    pub register: Read,
    /// 0 is x. One letter stands for four. `SWZ` may also have [`ZERO`] and [`ONE`].
    pub swizzle: [u8; 4],
    /// A bit for each lane of the swizzled value. Only `SWZ` has some and not all.
    pub negate: u8,
}

/// In a swizzle.
pub const ZERO: u8 = 4;
/// In a swizzle.
pub const ONE: u8 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Read {
    Temporary(u32),
    Attribute(Attribute),
    /// Also an element of an array at a constant index.
    Parameter(Parameter),
    /// `array[address.x + offset]`
    Relative {
        array: u32,
        address: u32,
        offset: i32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parameter {
    /// With the lanes that the text leaves out filled in.
    Constant([f32; 4]),
    Env(u32),
    Local(u32),
    State(State),
}

/// `vertex.*` or `fragment.*`. An index that the text leaves out is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Position,
    Color {
        secondary: bool,
    },
    FogCoord,
    TexCoord(u32),
    /// This and the rest are for vertex programs.
    Weight,
    Normal,
    MatrixIndex,
    Generic(u32),
}

/// `result.*`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Position,
    Color {
        back: bool,
        secondary: bool,
    },
    FogCoord,
    PointSize,
    TexCoord(u32),
    /// This and `Depth` are for fragment programs.
    FragmentColor(u32),
    Depth,
}

names! {
    Opcode {
        Abs = "ABS", Add = "ADD", Arl = "ARL", Cmp = "CMP", Cos = "COS", Dp3 = "DP3", Dp4 = "DP4", Dph = "DPH",
        Dst = "DST", Ex2 = "EX2", Exp = "EXP", Flr = "FLR", Frc = "FRC", Kil = "KIL", Lg2 = "LG2", Lit = "LIT",
        Log = "LOG", Lrp = "LRP", Mad = "MAD", Max = "MAX", Min = "MIN", Mov = "MOV", Mul = "MUL", Pow = "POW",
        Rcp = "RCP", Rsq = "RSQ", Scs = "SCS", Sge = "SGE", Sin = "SIN", Slt = "SLT", Sub = "SUB", Swz = "SWZ",
        Tex = "TEX", Txb = "TXB", Txp = "TXP", Xpd = "XPD",
    }
}

names! {
    /// The array targets are those of `EXT_texture_array`.
    Target {
        D1 = "1D", D2 = "2D", D3 = "3D", Cube = "CUBE", Rect = "RECT", Shadow1D = "SHADOW1D", Shadow2D = "SHADOW2D",
        ShadowRect = "SHADOWRECT", Array1D = "ARRAY1D", Array2D = "ARRAY2D", ShadowArray1D = "SHADOWARRAY1D",
        ShadowArray2D = "SHADOWARRAY2D",
    }
}

names! {
    ProgramOption {
        PositionInvariant = "ARB_position_invariant", FogExp = "ARB_fog_exp", FogExp2 = "ARB_fog_exp2",
        FogLinear = "ARB_fog_linear", Fastest = "ARB_precision_hint_fastest", Nicest = "ARB_precision_hint_nicest",
        Shadow = "ARB_fragment_program_shadow", DrawBuffers = "ARB_draw_buffers", AtiDrawBuffers = "ATI_draw_buffers",
        OriginUpperLeft = "ARB_fragment_coord_origin_upper_left",
        PixelCenterInteger = "ARB_fragment_coord_pixel_center_integer", TextureArray = "MESA_texture_array",
    }
}
