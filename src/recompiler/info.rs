//! What a host needs to know about an emitted module.

use crate::front::arb::State;
use crate::ir::{BuiltIn, FloatControls, Stage};
use crate::target::{DescriptorKind, OutputLayout};
use serde::{Deserialize, Serialize};

/// Facts about an emitted module, gathered after optimisation: what only dead code touched is not here.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct ShaderInfo {
    /// The stage of the entry point, which is always called `main`.
    pub stage: Stage,
    /// As the module declares them, which pipeline state may have changed.
    pub inputs_read: AttributeUse,
    /// With those that pipeline state adds, such as a point size.
    pub outputs_written: AttributeUse,
    /// For the next stage's `RuntimeInfo::previous_stage`. Empty for fragment and compute shaders.
    pub output_layout: OutputLayout,
    /// Exactly the descriptors that the module declares, in the program's order.
    pub descriptors: Vec<DescriptorInfo>,
    /// The bytes `start..end` of the push constants that the module declares.
    pub push_constants: Option<(u32, u32)>,
    /// What the host must put among those for each draw.
    #[serde(skip_serializing_if = "DrawValues::is_empty")]
    pub draw_values: DrawValues,
    /// For an ARB program that was [prepared](crate::front::assembly::Prepared): the OpenGL state that it binds. The host
    /// puts the nth at byte 16n of bank 2.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_texts")]
    pub state: Vec<State>,
    /// Combined image samplers, sampled images and uniform texel buffers. An array counts as its length, and an
    /// unbounded one as 1.
    pub texture_count: u32,
    /// Storage images and storage texel buffers, counted likewise.
    pub image_count: u32,
    /// Bit n is set if a texture has binding n, in any set. Bindings from 64 up have no bit.
    pub textures_used: u64,
    /// As `textures_used`, for what `image_count` counts.
    pub images_used: u64,
    /// The part of `images_used` that is storage texel buffers.
    pub image_buffers: u64,
    /// The part of `images_used` that is multisampled.
    pub msaa_images: u64,
    /// It writes a storage buffer or image, or captures an output.
    pub writes_memory: bool,
    /// Its layer output has the viewport index added to it.
    pub layer_viewport_relative: bool,
    /// Bit n is set if it emits a vertex or ends a primitive on stream n.
    pub active_stream_mask: u8,
    /// It is a geometry shader that ends strips itself.
    pub uses_end_primitive: bool,
    /// The modes that the module declares: none for a width that it has no type of.
    pub float_controls: FloatControls,
    /// Invocations along x, y and z, for a compute shader alone.
    pub workgroup_size: Option<[u32; 3]>,
    /// What was left out because the host cannot have it.
    pub diagnostics: Vec<Diagnostic>,
}

/// Where a module reads the values that change from draw to draw, each as a byte of the push constants. One that is
/// absent is not read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct DrawValues {
    /// Two `f32`s: 2 / width and 2 / height of the viewport, in the program's pixels.
    pub viewport_scale: Option<u32>,
    /// One `f32`: the height of the frame, in the host's pixels.
    pub frame_height: Option<u32>,
}

impl DrawValues {
    /// Whether the module reads none.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The inputs or outputs that instructions may touch. A dynamic index counts for every place that it can name in the
/// variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct AttributeUse {
    /// Each location in rising order, with a bit for each 32-bit component. Per-patch attributes are among them.
    #[serde(serialize_with = "as_map")]
    pub locations: Vec<(u32, u8)>,
    /// Sorted, and each once.
    pub builtins: Vec<BuiltIn>,
}

fn as_texts<S: serde::Serializer>(state: &[State], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(state.iter().map(State::to_string))
}

fn as_map<S: serde::Serializer>(pairs: &[(u32, u8)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

/// One binding of the pipeline's layout. Variables that share a binding have one each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub struct DescriptorInfo {
    /// The [label](crate::ir::Variables::label) of the variable in the source program.
    pub name: String,
    /// Its `VkDescriptorType`.
    pub kind: DescriptorKind,
    /// The program's own, or else the one that [`Bindings`](crate::Bindings) gave.
    pub set: u32,
    /// Within `set`. An array takes one number.
    pub binding: u32,
    /// 1 unless it is an array; `None` for an unbounded one.
    pub count: Option<u32>,
    /// An instruction stores to it or is an atomic on it.
    pub written: bool,
    /// For a uniform buffer that is declared as 16-byte rows: the bytes up to the end of the last row that may be read,
    /// which is all that must be bound. It is the same for every pipeline state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_bytes: Option<u32>,
}

/// A way in which a module falls short of its program on this host. The module is still valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Diagnostic {
    /// A tessellation or geometry stage was to write a point size, and the host does not allow that.
    #[error("the point size is dropped: the host lacks `tess_geometry_point_size`")]
    PointSizeDropped,
    /// Guest code works across a warp, and the host's subgroup holds only a part of one.
    #[error("votes and shuffles span the host's subgroup, which is narrower than the guest's warp of 32")]
    NarrowSubgroup,
    /// Guest code has an instruction for which the host has only a stand-in, such as zero for a clock.
    #[error("at {address:#06x}, word {word:#018x}: the host has only a stand-in for this instruction")]
    InexactInstruction {
        /// In bytes, as [`Environment::code`](crate::front::maxwell::Environment::code) counts them.
        address: u32,
        /// Its bits.
        word: u64,
    },
    /// Lenient mode has put zeros in the place of an unknown or unsupported instruction of guest code.
    #[error("at {address:#06x}, word {word:#018x}: this instruction is unknown or unsupported, and gives zeros")]
    SkippedInstruction {
        /// In bytes, as [`Environment::code`](crate::front::maxwell::Environment::code) counts them.
        address: u32,
        /// Its bits.
        word: u64,
    },
    /// The header of a pass-through geometry shader has neither the guest's mask nor the stage before.
    #[error("only the position and the listed inputs are passed through: nothing says what the stage before writes")]
    UnknownPassThrough,
    /// Guest code jumps through a table by an index that could not be shown to stay within it.
    #[error("the index of a jump table may leave it, where no case is known")]
    UnboundedJump,
    /// The stage chooses a viewport, and the host has only one.
    #[error("the viewport index is dropped: the host lacks `multi_viewport`")]
    ViewportIndexDropped,
    /// The stage has a viewport mask, or a layer that is relative to the viewport, and the host has neither.
    #[error("the viewport mask, or the viewport's part in the layer, is dropped: the host lacks viewport masks")]
    ViewportMaskDropped,
    /// The stage writes colours after the two that dual-source blending takes.
    #[error("the colours from 2 on are dropped: dual-source blending has one target")]
    ColoursDropped,
    /// Guest code asks about a texture's format, sampler or sample positions, which no host tells a shader.
    #[error("a query of a texture's format, sampler or sample positions gives zeros")]
    TextureQueryUnanswered,
    /// A handle of guest code indexes the whole pool, so the type of its texture is not known before the shader runs.
    #[error("a handle indexes the texture pool, and what it names is taken to have the type of that descriptor")]
    PoolTypeAssumed,
    /// A TGSI shader reads a clock, which the IR lacks.
    #[error("CLOCK gives zero")]
    ClockIsZero,
}
