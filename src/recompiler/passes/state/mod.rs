//! Passes that apply pipeline state to a structured program, and keep it structured.

mod draw_values;
mod inputs;
mod keep_sample_shading;
mod lower_alpha_test;
mod lower_captures;
mod lower_colours;
mod lower_depth_mode;
mod lower_input_types;
mod lower_modes;
mod lower_origin;
mod lower_point_size;
mod lower_position;
mod lower_previous_stage;
mod lower_viewports;
mod runs;

pub use draw_values::first_free_push_constant;
pub use keep_sample_shading::{has_per_sample_input, keep_sample_shading, shades_samples};
pub use lower_alpha_test::lower_alpha_test;
pub use lower_captures::lower_captures;
pub use lower_colours::lower_colours;
pub use lower_depth_mode::lower_depth_mode;
pub use lower_input_types::lower_input_types;
pub use lower_modes::lower_modes;
pub use lower_origin::lower_origin;
pub use lower_point_size::{first_point_size, lower_point_size};
pub use lower_position::{lower_invariance, lower_viewport_transform};
pub use lower_previous_stage::lower_previous_stage;
pub use lower_viewports::{has_viewport_masks, lower_viewports};

use super::Usage;
use crate::ir::{Function, Program, Var};
use crate::{Diagnostic, DrawValues, Error};
use smallvec::SmallVec;
use std::borrow::Cow;

/// A prepared program on its way to one pipeline. It is copied only once a pass changes it.
pub struct Specialised<'a> {
    pub program: Cow<'a, Program>,
    pub usage: Cow<'a, Usage>,
    /// Outputs that only carry a copy to transform feedback.
    pub spare_outputs: Vec<Var>,
    pub diagnostics: Vec<Diagnostic>,
    pub draw_values: DrawValues,
}

impl<'a> Specialised<'a> {
    pub fn new(program: &'a Program, usage: &'a Usage) -> Self {
        let (program, usage) = (Cow::Borrowed(program), Cow::Borrowed(usage));
        Self { program, usage, spare_outputs: Vec::new(), diagnostics: Vec::new(), draw_values: DrawValues::default() }
    }

    /// Adds instructions, and brings `usage` up to date. It may remove only accesses to what has become a local.
    pub(super) fn edit<T>(&mut self, change: impl FnOnce(&mut Program) -> T) -> T {
        let value_counts: SmallVec<[_; 4]> = self.program.functions.items().iter().map(Function::value_count).collect();
        let result = change(self.program.to_mut());
        self.usage.to_mut().add_new(&self.program, &value_counts);
        result
    }

    fn error(&self, field: &'static str, reason: String) -> Error {
        Error::State { field, stage: self.program.stage, reason }
    }
}
