//! The draw: state that changes from pipeline to pipeline.

use super::OutputLayout;
use crate::ir::{BuiltIn, InputTopology, Stage, TessPrimitive, TessSpacing};
use crate::named::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// What the host's format for a vertex attribute gives.
    pub enum AttributeType {
        Float = "float",
        SignedInt = "signed_int",
        UnsignedInt = "unsigned_int",
        /// The host gives integers, which the shader converts to floats.
        SignedScaled = "signed_scaled",
        UnsignedScaled = "unsigned_scaled",
        Disabled = "disabled",
    }
}

named_enum! {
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
pub struct Float(pub f32);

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
pub struct XfbVarying {
    pub location: Option<u32>,
    pub builtin: Option<BuiltIn>,
    /// The first 32-bit component of the location, or the first scalar of the built-in.
    #[serde(default)]
    pub component: u32,
    /// How many there are. A generic run stays within its location.
    pub components: u32,
    #[serde(default)]
    pub buffer: u32,
    /// In bytes, as is `offset`.
    pub stride: u32,
    #[serde(default)]
    pub offset: u32,
    /// The run is captured whenever a vertex is emitted to this stream.
    #[serde(default)]
    pub stream: u32,
}

/// Pipeline state. The default leaves everything as the programs declare it; docs/library.md gives each field's effect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RuntimeInfo {
    /// By location; those past the end are as declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generic_input_types: Vec<AttributeType>,
    pub input_topology: Option<InputTopology>,
    pub tess_primitive: Option<TessPrimitive>,
    pub tess_spacing: Option<TessSpacing>,
    pub tess_clockwise: Option<bool>,
    #[serde(skip_serializing_if = "is_false")]
    pub convert_depth_mode: bool,
    pub fixed_state_point_size: Option<Float>,
    #[serde(skip_serializing_if = "is_false")]
    pub rasterizes_points: bool,
    pub alpha_test_func: Option<CompareFunction>,
    /// 0 if absent.
    pub alpha_test_reference: Option<Float>,
    #[serde(skip_serializing_if = "is_false")]
    pub y_negate: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub force_early_z: bool,
    /// If there are any, they replace the captures that the program declares.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub xfb_varyings: Vec<XfbVarying>,
    pub previous_stage: Option<OutputLayout>,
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
        }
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
            }
            Stage::Compute => {}
        }
        state
    }
}
