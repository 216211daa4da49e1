//! The draw: state that changes from pipeline to pipeline.

use super::OutputLayout;
use crate::ir::{BuiltIn, InputTopology, Stage, TessPrimitive, TessSpacing};
use serde::{Deserialize, Serialize};
#[cfg(feature = "arbitrary")]
use shadewright_vocabulary::likely;
use shadewright_vocabulary::named_enum;

named_enum! {
    /// What the host's format for a vertex attribute gives.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
    pub enum AttributeType {
        /// A float or normalised format.
        Float = "float",
        /// A `SINT` format. The program gets its bits, whatever type it declares.
        SignedInt = "signed_int",
        /// A `UINT` format, likewise.
        UnsignedInt = "unsigned_int",
        /// The host gives integers, which the shader converts to floats.
        SignedScaled = "signed_scaled",
        /// As `SignedScaled`, from unsigned integers.
        UnsignedScaled = "unsigned_scaled",
        /// Nothing is bound. The input has no variable, and reads (0, 0, 0, 1).
        Disabled = "disabled",
    }
}

named_enum! {
    /// What the format of a colour target holds.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
    pub enum ColourType {
        /// A float or normalised format.
        Float = "float",
        /// A `SINT` format.
        SignedInt = "signed_int",
        /// A `UINT` format.
        UnsignedInt = "unsigned_int",
    }
}

named_enum! {
    /// A test of `alpha FUNC reference`. Comparisons are ordered, so a NaN fails all but `Always`.
    #[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
    pub enum CompareFunction {
        Never = "never",
        Less = "less",
        Equal = "equal",
        LessEqual = "less_equal",
        Greater = "greater",
        NotEqual = "not_equal",
        GreaterEqual = "greater_equal",
        Always = "always",
    }
}

/// An `f32` that compares and hashes by its bits, so that state can be a cache key.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct Float(#[cfg_attr(feature = "arbitrary", arbitrary(with = likely::float))] pub f32);

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Float {}

impl std::hash::Hash for Float {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// A run of an output's components that transform feedback captures. It has a `location` or a `builtin`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct XfbVarying {
    /// Of a generic output.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::optional_index))]
    pub location: Option<u32>,
    /// A built-in output that the program declares.
    pub builtin: Option<BuiltIn>,
    /// The first 32-bit component of the location, or the first scalar of the built-in.
    #[serde(default)]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub component: u32,
    /// How many there are. A generic run stays within its location.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::count))]
    pub components: u32,
    /// 0 to 3. Runs in one buffer have one stride and one stream, and do not overlap.
    #[serde(default)]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub buffer: u32,
    /// Bytes from one vertex to the next. It and `offset` are multiples of 4, or of 8 for 64-bit scalars.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::stride))]
    pub stride: u32,
    /// Bytes from the start of a vertex. The run ends within the stride.
    #[serde(default)]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::offset))]
    pub offset: u32,
    /// The run is captured whenever a vertex is emitted to this stream.
    #[serde(default)]
    #[cfg_attr(feature = "arbitrary", arbitrary(with = likely::index))]
    pub stream: u32,
}

/// Pipeline state. The default leaves everything as the programs declare it; docs/library.md gives each field's effect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct RuntimeInfo {
    /// The formats of the vertex stage's inputs, by location. Those past the end are as declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generic_input_types: Vec<AttributeType>,
    /// Replaces a geometry shader's input mode, and so the length of its input arrays. A [layer stage](crate::fit_pipeline)
    /// after a vertex stage takes it too.
    pub input_topology: Option<InputTopology>,
    /// Replaces the evaluation stage's mode. The control stage then declares none.
    pub tess_primitive: Option<TessPrimitive>,
    /// As `tess_primitive`.
    pub tess_spacing: Option<TessSpacing>,
    /// As `tess_primitive`, for the winding of triangles.
    pub tess_clockwise: Option<bool>,
    /// Each vertex leaves with z = (z + w) / 2, which takes OpenGL's depth range to Vulkan's.
    #[serde(skip_serializing_if = "is_false")]
    pub convert_depth_mode: bool,
    /// In pixels, above 0. Each vertex leaves with it unless the program stores its own.
    pub fixed_state_point_size: Option<Float>,
    /// The point size starts at 1.0, since Vulkan demands one unless the host has `maintenance5`.
    #[serde(skip_serializing_if = "is_false")]
    pub rasterizes_points: bool,
    /// Discards a fragment whose colour 0 has an alpha that fails. An unwritten alpha counts as 1.0.
    pub alpha_test_func: Option<CompareFunction>,
    /// What alpha is compared with; 0 if absent.
    pub alpha_test_reference: Option<Float>,
    /// The [`BuiltIn::YDirection`] input is -1, not 1. Position is untouched.
    #[serde(skip_serializing_if = "is_false")]
    pub y_negate: bool,
    /// Declares `EarlyFragmentTests`, whatever the program says.
    #[serde(skip_serializing_if = "is_false")]
    pub force_early_z: bool,
    /// If there are any, they replace the captures that the program declares.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub xfb_varyings: Vec<XfbVarying>,
    /// The producer's [layout](crate::ShaderInfo::output_layout), to which the inputs are fitted.
    /// [`emit_pipeline`](crate::emit_pipeline) sets it for all stages but the first.
    pub previous_stage: Option<OutputLayout>,
    /// The formats of the colour targets. Each output takes its target's type, and keeps its bits. Those past the end
    /// are as declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub colour_types: Vec<ColourType>,
    /// Colour 1 is the second source of target 0, and later colours are dropped.
    #[serde(skip_serializing_if = "is_false")]
    pub dual_source_blend: bool,
    /// The program gives x and y in pixels. Each leaves as `x * scale - w`, with the draw's
    /// [`viewport_scale`](crate::DrawValues::viewport_scale).
    #[serde(skip_serializing_if = "is_false")]
    pub disable_viewport_transform: bool,
    /// The y of [`BuiltIn::FragCoord`] counts from the bottom of the draw's
    /// [`frame_height`](crate::DrawValues::frame_height).
    #[serde(skip_serializing_if = "is_false")]
    pub lower_left_origin: bool,
    /// The byte of the push constants at which the [`DrawValues`](crate::DrawValues) start. If absent, they come after
    /// the programs' own push constants, at a multiple of 32.
    #[cfg_attr(feature = "arbitrary", arbitrary(with = any_draw_values_offset))]
    pub draw_values_offset: Option<u32>,
    /// Every stage's position is `Invariant`, so that two passes over the same geometry agree.
    #[serde(skip_serializing_if = "is_false")]
    pub invariant_position: bool,
}

#[cfg(feature = "arbitrary")]
fn any_draw_values_offset(bytes: &mut arbitrary::Unstructured<'_>) -> arbitrary::Result<Option<u32>> {
    if bytes.arbitrary()? { likely::stride(bytes).map(Some) } else { Ok(None) }
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl RuntimeInfo {
    /// The part of a pipeline's state that concerns one of its stages. State about rasterization goes to the stage
    /// that is `last_before_rasterizer`.
    pub fn for_stage(&self, stage: Stage, last_before_rasterizer: bool) -> Self {
        let mut state = Self { y_negate: self.y_negate && stage != Stage::Compute, ..Self::default() };
        if !matches!(stage, Stage::Vertex | Stage::Compute) {
            state.previous_stage.clone_from(&self.previous_stage);
        }
        if last_before_rasterizer && stage.feeds_rasterizer() {
            state.convert_depth_mode = self.convert_depth_mode;
            state.fixed_state_point_size = self.fixed_state_point_size;
            state.rasterizes_points = self.rasterizes_points;
            state.xfb_varyings.clone_from(&self.xfb_varyings);
            state.disable_viewport_transform = self.disable_viewport_transform;
        }
        state.invariant_position = self.invariant_position && stage < Stage::Fragment;
        match stage {
            Stage::Vertex => state.generic_input_types.clone_from(&self.generic_input_types),
            Stage::TessControl | Stage::TessEval => {
                state.tess_primitive = self.tess_primitive;
                state.tess_spacing = self.tess_spacing;
                state.tess_clockwise = self.tess_clockwise;
            }
            Stage::Geometry => state.input_topology = self.input_topology,
            Stage::Fragment => {
                state.alpha_test_func = self.alpha_test_func;
                state.alpha_test_reference = self.alpha_test_reference;
                state.force_early_z = self.force_early_z;
                if !self.colour_types.is_empty() {
                    state.colour_types.clone_from(&self.colour_types);
                }
                state.dual_source_blend = self.dual_source_blend;
                state.lower_left_origin = self.lower_left_origin;
            }
            Stage::Compute => {}
        }
        if state.needs_draw_values() {
            state.draw_values_offset = self.draw_values_offset;
        }
        state
    }

    /// Whether a module may read [`DrawValues`](crate::DrawValues) under this state.
    #[inline]
    pub fn needs_draw_values(&self) -> bool {
        self.disable_viewport_transform || self.lower_left_origin
    }
}
