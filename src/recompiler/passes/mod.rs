//! Passes over the IR, one to a file. `order` lists them.

mod folding;
mod layer_stage;
mod limits;
mod lower_bit_ops;
mod lower_buffer_access;
mod lower_composed;
mod lower_demote;
mod lower_distances;
mod lower_float16;
mod lower_float_atomics;
mod lower_gathers;
mod lower_guards;
mod lower_index_guards;
mod lower_layouts;
mod lower_loop_bound;
mod lower_narrow_ints;
mod lower_narrow_locals;
mod lower_persistent_outputs;
mod lower_robust_buffers;
mod lower_rounded_halves;
mod lower_trinary;
mod lower_ubo_vec4;
mod lower_workarounds;
mod lower_zeroed_workgroup;
mod narrow;
mod normalise;
mod opt_branches;
mod opt_dead_code;
mod opt_dead_loops;
mod opt_inline;
mod opt_simplify;
mod opt_ssa;
mod opt_tables;
mod order;
mod outputs;
mod push_indices;
mod retype;
mod rewrite;
mod rules;
mod shader_info;
mod state;
mod structurize;
mod survey;
mod usage;
mod wide;

pub use layer_stage::{has_misplaced_outputs, hide_outputs, split_off_layer_stage};
pub use order::{prepare, specialise};
pub use rules::{Rewrite, Rewrites};
pub use shader_info::{Spares, gather_info};
pub use state::{Specialised, first_free_push_constant, has_per_sample_input, shades_samples};
pub use usage::{Scalars, Usage};
pub use wide::{lacks_wide_types, lower_wide_attributes};

use crate::ir::Program;
use serde::{Deserialize, Serialize};

/// Which passes run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Optimisation {
    /// Also inlines, builds SSA, simplifies and removes dead code.
    #[default]
    Full,
    /// Only guards, lowers and structurizes, so that locals and calls reach the module.
    AsWritten,
}

/// Sees the program after each pass that changed it. `()` ignores it.
pub trait Observer {
    /// For profiling: a pass starts. It ends at the next call of any method.
    fn before_pass(&mut self, _pass: &'static str) {}

    /// `pass` has changed the program. Names of passes, and their order, may differ between versions.
    fn after_pass(&mut self, pass: &'static str, program: &Program);

    /// The rules that an optimisation has applied, just before its `after_pass`. It is for the suite's coverage.
    #[doc(hidden)]
    fn rewrote(&mut self, _rules: Rewrites) {}
}

impl Observer for () {
    fn after_pass(&mut self, _: &'static str, _: &Program) {}
}
