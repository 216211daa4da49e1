//! Walks the enumerants of SPIR-V's grammar. Each is listed here as taken, or is refused by its name, so one that a
//! later grammar adds is refused until someone has decided what it means. meaning.spvasm shows what becomes of them.

use super::snippet::Snippet;
use shadewright::front::spirv::{Options, translate};
use spirv::{
    BuiltIn, Decoration, ExecutionMode, FunctionControl, ImageOperands, LoopControl, MemoryAccess, MemorySemantics,
    Scope, SelectionControl, StorageClass,
};
use std::collections::BTreeSet;
use std::fmt::Debug;

/// Stands in a snippet for the word that is varied. What follows it is there for any operands that the word may need.
const HOLE: u32 = 0x7654_3210;

/// The names of those for which `text` is translated, or is malformed. The others must be refused by name.
fn taken(text: &str, enumerants: impl IntoIterator<Item = (u32, String)>) -> BTreeSet<String> {
    let mut words = Snippet::new("grammar", &text.replace("HOLE", &HOLE.to_string())).words;
    let hole = words.iter().position(|&word| word == HOLE).unwrap();
    let mut taken = BTreeSet::new();
    for (code, name) in enumerants {
        words[hole] = code;
        match translate(&words, &Options::default()).map_err(|error| error.to_string()) {
            Err(error) if error.contains("is not supported") => assert!(error.contains(&name), "{name}: {error}"),
            _ => _ = taken.insert(name),
        }
    }
    taken
}

/// Those of the grammar by their names, and the numbers between them.
fn values<T: Debug>(decode: fn(u32) -> Option<T>) -> impl Iterator<Item = (u32, String)> {
    (0..7_000).map(move |code| (code, decode(code).map_or(code.to_string(), |value| format!("{value:?}"))))
}

fn bits<T: Debug>(decode: fn(u32) -> T) -> impl Iterator<Item = (u32, String)> {
    let name = move |bit| format!("{:?}", decode(bit)).split(['(', ')']).nth(1).unwrap().to_owned();
    (0..32).map(move |position| (1 << position, name(1 << position)))
}

fn listed(names: &str) -> BTreeSet<String> {
    names.split_whitespace().map(str::to_owned).collect()
}

const WORD: &str = "%word = OpVariable %Workgroup(u32) Workgroup\n";

#[test]
fn decorations() {
    let names = "RelaxedPrecision SpecId Block BufferBlock RowMajor ColMajor ArrayStride MatrixStride GLSLShared
        GLSLPacked BuiltIn NoPerspective Flat Patch Centroid Sample Invariant Restrict Aliased Volatile Coherent
        NonWritable NonReadable Uniform UniformId Stream Location Component Index Binding DescriptorSet Offset XfbBuffer
        XfbStride FPRoundingMode NoContraction InputAttachmentIndex NoSignedWrap NoUnsignedWrap ViewportRelativeNV
        PerVertexKHR NonUniform RestrictPointer AliasedPointer Alignment CounterBuffer UserSemantic UserTypeGOOGLE";
    let text = "%unused = OpIAdd %u32 %lane %lane\nOpDecorate %unused !HOLE !0";
    assert_eq!(taken(text, values(Decoration::from_u32)), listed(names));
}

#[test]
fn execution_modes() {
    let everywhere = "Xfb DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE RoundingModeRTZ";
    let tessellation = "OutputVertices Triangles Quads Isolines SpacingEqual SpacingFractionalEven SpacingFractionalOdd
        VertexOrderCw VertexOrderCcw PointMode";
    let geometry = "Invocations OutputVertices InputPoints InputLines InputLinesAdjacency Triangles
        InputTrianglesAdjacency OutputPoints OutputLineStrip OutputTriangleStrip";
    let fragment = "OriginUpperLeft EarlyFragmentTests DepthReplacing DepthGreater DepthLess DepthUnchanged
        StencilRefReplacingEXT PixelInterlockOrderedEXT PixelInterlockUnorderedEXT SampleInterlockOrderedEXT
        SampleInterlockUnorderedEXT";
    for (model, own) in [
        ("Vertex", ""),
        ("TessellationControl", tessellation),
        ("TessellationEvaluation", tessellation),
        ("Geometry", geometry),
        ("Fragment", fragment),
        ("GLCompute", "LocalSize LocalSizeId DerivativeGroupQuadsKHR DerivativeGroupLinearKHR"),
    ] {
        let text = format!("; stage: {model}\nOpExecutionMode %main !HOLE !32 !1 !1");
        assert_eq!(taken(&text, values(ExecutionMode::from_u32)), listed(&format!("{everywhere} {own}")), "{model}");
    }
}

#[test]
fn built_ins() {
    let names = "Position PointSize ClipDistance CullDistance PrimitiveId InvocationId Layer ViewportIndex
        TessLevelOuter TessLevelInner TessCoord PatchVertices FragCoord PointCoord FrontFacing SampleId SamplePosition
        SampleMask FragDepth HelperInvocation NumWorkgroups WorkgroupId LocalInvocationId GlobalInvocationId
        LocalInvocationIndex SubgroupSize NumSubgroups SubgroupId SubgroupLocalInvocationId VertexIndex InstanceIndex
        SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask BaseVertex BaseInstance DrawIndex
        PrimitiveShadingRateKHR DeviceIndex ViewIndex ShadingRateKHR FragStencilRefEXT ViewportMaskNV BaryCoordKHR
        BaryCoordNoPerspKHR FragSizeEXT";
    let text = "%in = OpVariable %Input(u32) Input\nOpDecorate %in BuiltIn !HOLE\n%x = OpLoad %u32 %in";
    assert_eq!(taken(text, values(BuiltIn::from_u32)), listed(names));
}

#[test]
fn storage_classes() {
    let names = "UniformConstant Input Uniform Output Workgroup Private Function PushConstant StorageBuffer";
    let text = "%variable = OpVariable %Private(u32) !HOLE\n%x = OpLoad %u32 %variable";
    assert_eq!(taken(text, values(StorageClass::from_u32)), listed(names));
}

#[test]
fn scopes() {
    let text = format!("{WORD}%scope = OpConstant %u32 HOLE\n%x = OpAtomicLoad %u32 %word %scope %u32(0)");
    assert_eq!(taken(&text, values(Scope::from_u32)), listed("Device Workgroup Subgroup Invocation QueueFamily"));
}

#[test]
fn memory_semantics() {
    let names = "ACQUIRE RELEASE ACQUIRE_RELEASE SEQUENTIALLY_CONSISTENT UNIFORM_MEMORY SUBGROUP_MEMORY
        WORKGROUP_MEMORY CROSS_WORKGROUP_MEMORY ATOMIC_COUNTER_MEMORY IMAGE_MEMORY OUTPUT_MEMORY MAKE_AVAILABLE
        MAKE_VISIBLE VOLATILE";
    let text = "%semantics = OpConstant %u32 HOLE\nOpMemoryBarrier %u32(1) %semantics";
    assert_eq!(taken(text, bits(MemorySemantics::from_bits_retain)), listed(names));
}

#[test]
fn memory_operands() {
    let names = "VOLATILE ALIGNED NONTEMPORAL MAKE_POINTER_AVAILABLE MAKE_POINTER_VISIBLE NON_PRIVATE_POINTER";
    let text = format!("{WORD}%x = OpLoad %u32 %word !HOLE %u32(1)");
    assert_eq!(taken(&text, bits(MemoryAccess::from_bits_retain)), listed(names));
}

#[test]
fn image_operands() {
    let names = "BIAS LOD GRAD CONST_OFFSET OFFSET CONST_OFFSETS SAMPLE MIN_LOD MAKE_TEXEL_AVAILABLE MAKE_TEXEL_VISIBLE
        NON_PRIVATE_TEXEL VOLATILE_TEXEL ZERO_EXTEND NONTEMPORAL";
    let text =
        "%image = OpTypeImage %u32 2D 0 0 0 2 R32ui\n%variable = OpVariable %UniformConstant(image) UniformConstant
        OpDecorate %variable Binding 0\n%loaded = OpLoad %image %variable
        %texel = OpImageRead %u32x4 %loaded %i32x2(0,0) !HOLE %u32(1)";
    assert_eq!(taken(text, bits(ImageOperands::from_bits_retain)), listed(names));
}

#[test]
fn controls() {
    let names = "UNROLL DONT_UNROLL DEPENDENCY_INFINITE DEPENDENCY_LENGTH MIN_ITERATIONS MAX_ITERATIONS
        ITERATION_MULTIPLE PEEL_COUNT PARTIAL_COUNT";
    let text = "OpBranch %head\n%head = OpLabel\nOpLoopMerge %exit %head !HOLE !1
        OpBranchConditional %bool(0) %head %exit\n%exit = OpLabel";
    assert_eq!(taken(text, bits(LoopControl::from_bits_retain)), listed(names));
    let text = "OpSelectionMerge %after !HOLE\nOpBranchConditional %bool(0) %after %after\n%after = OpLabel";
    assert_eq!(taken(text, bits(SelectionControl::from_bits_retain)), listed("FLATTEN DONT_FLATTEN"));
    let text =
        "%f = OpFunction %void !HOLE %fn\n%start = OpLabel\nOpReturn\nOpFunctionEnd\n%call = OpFunctionCall %void %f";
    assert_eq!(taken(text, bits(FunctionControl::from_bits_retain)), listed("INLINE DONT_INLINE PURE CONST"));
}
