//! What runs really executed, as opposed to what their programs hold.

use shadewright_recompiler::ir::{Op, Stage};
use shadewright_vocabulary::named_enum;

named_enum! {
    /// A field of [`RuntimeInfo`](shadewright_recompiler::RuntimeInfo), and when it counts as having had an effect.
    pub enum StateField {
        /// A load gave a default, a scaled value or bits of another kind than declared.
        GenericInputTypes = "generic_input_types",
        /// A load gave a default.
        PreviousStage = "previous_stage",
        /// The stage ran in another mode than it declares, as for the next three.
        InputTopology = "input_topology",
        TessPrimitive = "tess_primitive",
        TessSpacing = "tess_spacing",
        TessClockwise = "tess_clockwise",
        /// A vertex left with a converted depth that is specified.
        ConvertDepthMode = "convert_depth_mode",
        /// A vertex left with the size that this gave it, as for the next.
        FixedStatePointSize = "fixed_state_point_size",
        RasterizesPoints = "rasterizes_points",
        /// The test discarded a fragment.
        AlphaTestFunc = "alpha_test_func",
        /// An alpha was compared with it.
        AlphaTestReference = "alpha_test_reference",
        /// The direction was loaded.
        YNegate = "y_negate",
        /// A fragment stage ran that does not declare the mode.
        ForceEarlyZ = "force_early_z",
        /// A vertex was captured.
        XfbVaryings = "xfb_varyings",
        /// A colour left for a target of another kind.
        ColourTypes = "colour_types",
        /// Colour 1 left as a second source.
        DualSourceBlend = "dual_source_blend",
        /// A vertex left with an x or a y that was converted, and is specified.
        DisableViewportTransform = "disable_viewport_transform",
        /// A fragment's y was loaded.
        LowerLeftOrigin = "lower_left_origin",
    }
}

/// The operations, stages and pipeline state that took part in one or more runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    ops: [bool; Op::ALL.len()],
    stages: [bool; Stage::ALL.len()],
    fields: [bool; StateField::ALL.len()],
}

impl Default for Coverage {
    fn default() -> Self {
        Self { ops: [false; Op::ALL.len()], stages: Default::default(), fields: Default::default() }
    }
}

impl Coverage {
    /// The operations that some invocation executed.
    pub fn ops(&self) -> impl Iterator<Item = Op> {
        marked(Op::ALL, &self.ops)
    }

    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        marked(Stage::ALL, &self.stages)
    }

    /// The state that had an effect on some invocation.
    pub fn fields(&self) -> impl Iterator<Item = StateField> {
        marked(StateField::ALL, &self.fields)
    }

    pub fn merge(&mut self, other: &Self) {
        other.ops().for_each(|op| self.mark_op(op));
        other.stages().for_each(|stage| self.mark_stage(stage));
        other.fields().for_each(|field| self.mark_field(field));
    }

    pub(super) fn mark_op(&mut self, op: Op) {
        self.ops[op as usize] = true;
    }

    pub(super) fn mark_stage(&mut self, stage: Stage) {
        self.stages[stage as usize] = true;
    }

    pub(super) fn mark_field(&mut self, field: StateField) {
        self.fields[field as usize] = true;
    }
}

fn marked<T: Copy>(all: &[T], marks: &[bool]) -> impl Iterator<Item = T> {
    all.iter().zip(marks).filter(|&(_, &marked)| marked).map(|(&item, _)| item)
}
