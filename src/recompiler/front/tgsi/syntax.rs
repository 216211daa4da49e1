//! A TGSI text as plain data. Nothing here says what it means, or that its registers are declared.

pub use super::opcode::Opcode;
pub use crate::front::assembly::Position;
use crate::front::assembly::names;
use crate::ir::Stage;

#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    pub stage: Stage,
    pub properties: Vec<Property>,
    pub declarations: Vec<Declaration>,
    /// `IMM[n]` is the nth.
    pub immediates: Vec<Immediate>,
    /// A label is an index here, whatever numbers the lines have.
    pub instructions: Vec<Instruction>,
    /// Every instruction's destinations, sources and offsets, in the order of the text.
    pub operands: Vec<Operand>,
}

impl Shader {
    pub fn destinations(&self, instruction: &Instruction) -> &[Operand] {
        &self.operands[instruction.first_operand as usize..][..instruction.opcode.operands().0]
    }

    pub fn sources(&self, instruction: &Instruction) -> &[Operand] {
        let (destinations, sources) = instruction.opcode.operands();
        &self.operands[instruction.first_operand as usize + destinations..][..sources]
    }

    /// The texel offsets after a texture's target: none, one, or four for a gather.
    pub fn offsets(&self, instruction: &Instruction) -> &[Operand] {
        let (destinations, sources) = instruction.opcode.operands();
        &self.operands[instruction.first_operand as usize + destinations + sources..][..instruction.offsets.into()]
    }

    /// The last value that the text gives a property.
    pub fn property(&self, name: PropertyName) -> Option<u32> {
        self.properties.iter().rfind(|property| property.name == name).map(|property| property.value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Property {
    pub at: Position,
    pub name: PropertyName,
    /// A word stands for Gallium's number: the place of a [`Primitive`] in its `ALL`, 1 for `LOWER_LEFT` and for
    /// `INTEGER`, and 0 for `UPPER_LEFT`, for `HALF_INTEGER` and for any stage.
    pub value: u32,
}

/// `DCL FILE[dimension][first..last].mask, ...`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub at: Position,
    pub file: File,
    /// The number in the first of two brackets. `None` for one bracket, and for `[]`.
    pub dimension: Option<u32>,
    pub first: u32,
    pub last: u32,
    /// Bit 0 is x.
    pub mask: u8,
    /// `ARRAY(n)`
    pub array: Option<u32>,
    /// With the index of the first register.
    pub semantic: Option<(Semantic, u32)>,
    /// `STREAM(x, y, z, w)`
    pub streams: [u8; 4],
    pub interpolation: Option<Interpolation>,
    pub location: Location,
    pub invariant: bool,
    /// Of an `IMAGE` or an `SVIEW`.
    pub target: Option<Target>,
    /// Of an `SVIEW`, whose four must agree.
    pub return_type: Option<ReturnType>,
    /// Of an `IMAGE`, without `PIPE_FORMAT_` and in capitals. `None` for `PIPE_FORMAT_NONE` too.
    pub format: Option<String>,
    /// `WR`
    pub writable: bool,
    /// Of `MEMORY`.
    pub memory: MemoryKind,
}

impl Declaration {
    /// Of all four lanes, with no qualifier.
    pub fn new(at: Position, file: File, first: u32, last: u32) -> Self {
        Self {
            at,
            file,
            dimension: None,
            first,
            last,
            mask: 0xf,
            array: None,
            semantic: None,
            streams: [0; 4],
            interpolation: None,
            location: Location::Center,
            invariant: false,
            target: None,
            return_type: None,
            format: None,
            writable: false,
            memory: MemoryKind::Global,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Immediate {
    pub kind: ImmediateKind,
    /// A 64-bit number takes two, the low half first. Those that the text leaves out are 0.
    pub bits: [u32; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub at: Position,
    pub opcode: Opcode,
    /// `_SAT`
    pub saturate: bool,
    /// `_PRECISE`
    pub precise: bool,
    /// See [`Shader::destinations`].
    pub first_operand: u32,
    pub offsets: u8,
    /// Always there for a texture instruction. An image's format is its declaration's, and is not kept here.
    pub target: Option<Target>,
    pub coherent: bool,
    pub volatile: bool,
    /// `:n` at the end. That of a `CAL` is always there.
    pub label: Option<u32>,
}

impl Instruction {
    /// With no modifier. Its operands are the next that `shader` gets.
    pub fn new(at: Position, opcode: Opcode, shader: &Shader) -> Self {
        Self {
            at,
            opcode,
            saturate: false,
            precise: false,
            first_operand: shader.operands.len() as u32,
            offsets: 0,
            target: None,
            coherent: false,
            volatile: false,
            label: None,
        }
    }
}

/// `-|FILE[dimension][index](array).swizzle|`, or `FILE[dimension][index](array).mask` as a destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub file: File,
    pub dimension: Option<Index>,
    pub index: Index,
    /// 0 if the text names none.
    pub array: u16,
    /// 0 is x. A destination has xyzw. One letter stands for four, and an offset repeats its third.
    pub swizzle: [u8; 4],
    /// Bit 0 is x. A source has all four.
    pub mask: u8,
    pub negate: bool,
    pub absolute: bool,
    /// On the line of its instruction.
    pub column: u32,
}

impl Operand {
    /// `FILE[index]`
    pub fn new(file: File, index: u32) -> Self {
        Self {
            file,
            dimension: None,
            index: Index { offset: index as i32, indirect: None },
            array: 0,
            swizzle: [0, 1, 2, 3],
            mask: 0xf,
            negate: false,
            absolute: false,
            column: 1,
        }
    }
}

/// `[offset]`, or `[ADDR[n].x + offset]`. Only the second can be negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index {
    pub offset: i32,
    pub indirect: Option<Indirect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indirect {
    pub file: File,
    pub index: u16,
    pub lane: u8,
}

names! {
    File {
        Null = "NULL", Constant = "CONST", Input = "IN", Output = "OUT", Temporary = "TEMP", Sampler = "SAMP",
        Address = "ADDR", Immediate = "IMM", SystemValue = "SV", Image = "IMAGE", SamplerView = "SVIEW",
        Buffer = "BUFFER", Memory = "MEMORY", HwAtomic = "HWATOMIC",
    }
}

names! {
    Semantic {
        Position = "POSITION", Color = "COLOR", BackColor = "BCOLOR", Fog = "FOG", PointSize = "PSIZE",
        Generic = "GENERIC", Normal = "NORMAL", Face = "FACE", EdgeFlag = "EDGEFLAG", PrimitiveId = "PRIM_ID",
        InstanceId = "INSTANCEID", VertexId = "VERTEXID", Stencil = "STENCIL", ClipDistance = "CLIPDIST",
        CullDistance = "CULLDIST", ClipVertex = "CLIPVERTEX", GridSize = "GRID_SIZE", BlockId = "BLOCK_ID",
        BlockSize = "BLOCK_SIZE", ThreadId = "THREAD_ID", TexCoord = "TEXCOORD", PointCoord = "PCOORD",
        ViewportIndex = "VIEWPORT_INDEX", Layer = "LAYER", SampleId = "SAMPLEID", SamplePosition = "SAMPLEPOS",
        SampleMask = "SAMPLEMASK", InvocationId = "INVOCATIONID", VertexIdNoBase = "VERTEXID_NOBASE",
        BaseVertex = "BASEVERTEX", Patch = "PATCH", TessCoord = "TESSCOORD", TessOuter = "TESSOUTER",
        TessInner = "TESSINNER", VerticesIn = "VERTICESIN", HelperInvocation = "HELPER_INVOCATION",
        BaseInstance = "BASEINSTANCE", DrawId = "DRAWID", WorkDim = "WORK_DIM", SubgroupSize = "SUBGROUP_SIZE",
        SubgroupInvocation = "SUBGROUP_INVOCATION", SubgroupEqMask = "SUBGROUP_EQ_MASK",
        SubgroupGeMask = "SUBGROUP_GE_MASK", SubgroupGtMask = "SUBGROUP_GT_MASK", SubgroupLeMask = "SUBGROUP_LE_MASK",
        SubgroupLtMask = "SUBGROUP_LT_MASK", ViewportMask = "VIEWPORT_MASK",
    }
}

names! {
    Target {
        Buffer = "BUFFER", D1 = "1D", D2 = "2D", D3 = "3D", Cube = "CUBE", Rect = "RECT", Shadow1D = "SHADOW1D",
        Shadow2D = "SHADOW2D", ShadowRect = "SHADOWRECT", Array1D = "1D_ARRAY", Array2D = "2D_ARRAY",
        ShadowArray1D = "SHADOW1D_ARRAY", ShadowArray2D = "SHADOW2D_ARRAY", ShadowCube = "SHADOWCUBE",
        Msaa2D = "2D_MSAA", MsaaArray2D = "2D_ARRAY_MSAA", CubeArray = "CUBEARRAY", ShadowCubeArray = "SHADOWCUBEARRAY",
    }
}

names! {
    PropertyName {
        GsInputPrimitive = "GS_INPUT_PRIMITIVE", GsOutputPrimitive = "GS_OUTPUT_PRIMITIVE",
        GsMaxOutputVertices = "GS_MAX_OUTPUT_VERTICES", GsInvocations = "GS_INVOCATIONS",
        FsCoordOrigin = "FS_COORD_ORIGIN", FsCoordPixelCenter = "FS_COORD_PIXEL_CENTER",
        FsColor0WritesAllCbufs = "FS_COLOR0_WRITES_ALL_CBUFS", FsDepthLayout = "FS_DEPTH_LAYOUT",
        FsEarlyDepthStencil = "FS_EARLY_DEPTH_STENCIL", FsPostDepthCoverage = "FS_POST_DEPTH_COVERAGE",
        FsBlendEquationAdvanced = "FS_BLEND_EQUATION_ADVANCED", VsProhibitUcps = "VS_PROHIBIT_UCPS",
        VsWindowSpacePosition = "VS_WINDOW_SPACE_POSITION", TcsVerticesOut = "TCS_VERTICES_OUT",
        TesPrimMode = "TES_PRIM_MODE", TesSpacing = "TES_SPACING", TesVertexOrderCw = "TES_VERTEX_ORDER_CW",
        TesPointMode = "TES_POINT_MODE", NumClipdistEnabled = "NUM_CLIPDIST_ENABLED",
        NumCulldistEnabled = "NUM_CULLDIST_ENABLED", NextShader = "NEXT_SHADER",
        CsFixedBlockWidth = "CS_FIXED_BLOCK_WIDTH", CsFixedBlockHeight = "CS_FIXED_BLOCK_HEIGHT",
        CsFixedBlockDepth = "CS_FIXED_BLOCK_DEPTH", MulZeroWins = "MUL_ZERO_WINS",
        LegacyMathRules = "LEGACY_MATH_RULES", LayerViewportRelative = "LAYER_VIEWPORT_RELATIVE",
        SeparableProgram = "SEPARABLE_PROGRAM",
    }
}

names! {
    /// In the order of Gallium's numbers.
    Primitive {
        Points = "POINTS", Lines = "LINES", LineLoop = "LINE_LOOP", LineStrip = "LINE_STRIP", Triangles = "TRIANGLES",
        TriangleStrip = "TRIANGLE_STRIP", TriangleFan = "TRIANGLE_FAN", Quads = "QUADS", QuadStrip = "QUAD_STRIP",
        Polygon = "POLYGON", LinesAdjacency = "LINES_ADJACENCY", LineStripAdjacency = "LINE_STRIP_ADJACENCY",
        TrianglesAdjacency = "TRIANGLES_ADJACENCY", TriangleStripAdjacency = "TRIANGLE_STRIP_ADJACENCY",
        Patches = "PATCHES",
    }
}

names! {
    Interpolation {
        Constant = "CONSTANT", Linear = "LINEAR", Perspective = "PERSPECTIVE", Color = "COLOR",
    }
}

names! {
    Location {
        Center = "CENTER", Centroid = "CENTROID", Sample = "SAMPLE",
    }
}

names! {
    ReturnType {
        Unorm = "UNORM", Snorm = "SNORM", Sint = "SINT", Uint = "UINT", Float = "FLOAT",
    }
}

names! {
    MemoryKind {
        Global = "GLOBAL", Shared = "SHARED", Private = "PRIVATE", Input = "INPUT",
    }
}

names! {
    ImmediateKind {
        Float32 = "FLT32", Uint32 = "UINT32", Int32 = "INT32", Float64 = "FLT64", Uint64 = "UINT64", Int64 = "INT64",
    }
}
