//! The ways to make anyone's module simpler. The suite's reducer decides which to try, and judges the results.
//!
//! A step visits the [`Places`] where it could simplify, and edits the chosen ones. It only makes its own change:
//! what that leaves dangling is repaired afterwards, and what it leaves unused is swept away. Most results are valid,
//! but no step promises so.

mod declarations;
mod edit;
mod flow;
mod functions;
pub(crate) mod graph;
pub mod ingredients;
mod places;
mod repair;
mod size;
mod sweep;
mod types;
mod unchecked;
mod values;
mod words;

pub use places::Places;
pub use size::size;
pub use unchecked::{Breach, breaches};
pub use words::{Caution, drop_by_words, renumbered};

use crate::module::{Parsed, View};
use edit::Edit;
use rspirv::binary::Assemble;
use rspirv::dr::Module;
use rustc_hash::FxHashMap;
use spirv::Word;
use values::Constant;

/// The bits of each scalar that a run computed for an id.
pub type Seen = FxHashMap<Word, Vec<u64>>;

#[derive(Clone, Copy)]
pub struct Step(fn(&mut Module, &mut Edit<'_, '_>));

/// What goes with the places that a step removes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sweep {
    /// All that only they used.
    Orphans,
    /// Nothing, for a fault that needs code whose result it does not need.
    Nothing,
}

/// These remove what few faults depend on, and make every later check cheaper.
pub const WHOLESALE: &[Step] = &[
    Step(declarations::drop_debug_information),
    Step(declarations::drop_entry_points),
    Step(declarations::drop_unused),
    Step(declarations::fewer_invocations),
];

/// Each place of these can take much with it. With the usual number of instructions for a place.
pub const BOLD: &[(Step, usize)] = &[
    (Step(flow::skip_constructs), 16),
    (Step(values::drop_effects), 6),
    (Step(|module, edit| flow::decide_branches(module, edit, flow::Arm::First)), 16),
    (Step(|module, edit| flow::decide_branches(module, edit, flow::Arm::Last)), 16),
    (Step(|module, edit| values::make_constant(module, edit, Constant::Seen)), 1),
    (Step(|module, edit| values::make_constant(module, edit, Constant::Zero)), 1),
];

/// Each takes away all that a run could show, and leaves the values as unused code. Where a fault only needs some
/// instruction to be there, the rest then goes at little cost. They are for [`Sweep::Nothing`].
pub const HOLLOWING: &[Step] = &[Step(values::drop_effects), Step(flow::hollow_out)];

/// These remove instructions from functions.
pub const CODE: &[Step] = &[
    Step(values::forward_stores),
    Step(functions::inline_calls),
    Step(|module, edit| values::bypass(module, edit, 0)),
    Step(flow::skip_empty_blocks),
    Step(functions::drop_parameters),
    Step(values::drop_variables),
    Step(flow::run_loops_once),
    Step(flow::fold_latches),
    Step(|module, edit| flow::join_blocks(module, edit, true)),
    Step(flow::drop_switch_cases),
];

/// These give code the shapes that it has halfway through an optimiser, so mutants start with them too.
pub const RESHAPING: &[Step] = &[
    Step(values::forward_stores),
    Step(functions::inline_calls),
    Step(|module, edit| flow::join_blocks(module, edit, true)),
    Step(flow::fold_latches),
];

/// These seldom fail, and so are tried in all their places first.
pub const TIDYING: &[Step] =
    &[Step(|module, edit| flow::join_blocks(module, edit, false)), Step(declarations::drop_unused)];

/// These seldom succeed, and so wait until the others are done.
pub const LONG_SHOTS: &[Step] = &[
    Step(values::initialise_variables),
    Step(flow::return_early),
    Step(flow::flatten_selections),
    Step(|module, edit| values::bypass(module, edit, 1)),
    Step(|module, edit| values::make_constant(module, edit, Constant::One)),
    Step(values::reuse_earlier),
    Step(|module, edit| values::bypass(module, edit, 2)),
    Step(|module, edit| values::make_constant(module, edit, Constant::Undefined)),
    Step(values::operands_to_earlier),
    Step(functions::drop_results),
];

/// These simplify what is declared, and the operands of the code that is left.
pub const DECLARATIONS: &[Step] = &[
    Step(declarations::drop_unused),
    Step(declarations::drop_names),
    Step(declarations::drop_qualifiers),
    Step(declarations::drop_optional_operands),
    Step(types::drop_members),
    Step(types::unwrap_composites),
    Step(types::merge_types),
    Step(types::to_32_bits),
    Step(|module, edit| types::shorten(module, edit, |_| 0)),
    Step(|module, edit| types::shorten(module, edit, |length| length / 2)),
    Step(declarations::freeze_specialisation),
    Step(|module, edit| values::simplify_constants(module, edit, Constant::Zero)),
    Step(|module, edit| values::simplify_constants(module, edit, Constant::One)),
    Step(values::merge_constants),
    Step(values::operands_to_zero),
    Step(declarations::fewer_invocations),
    Step(declarations::drop_interface),
    Step(declarations::drop_requirements),
    Step(declarations::drop_entry_points),
];

/// What these remove may have been needed for code that has gone since.
pub const LAST_LOOK: &[Step] = &[Step(declarations::drop_qualifiers), Step(declarations::drop_requirements)];

/// The steps that are worth another try with [`Sweep::Nothing`].
pub const UNSWEPT: &[Step] = &[
    Step(values::drop_effects),
    Step(|module, edit| values::make_constant(module, edit, Constant::Zero)),
    Step(|module, edit| flow::decide_branches(module, edit, flow::Arm::First)),
    Step(functions::enter_elsewhere),
    Step(functions::drop_results),
    Step(declarations::drop_unused),
];

/// For a reduction that its budget has cut short: each is tried once, in all its places.
pub const LAST_RESORT: &[Step] = &[
    Step(|module, edit| flow::join_blocks(module, edit, false)),
    Step(declarations::drop_unused),
    Step(types::drop_members),
];

impl Step {
    /// The module with the chosen places simplified, or `None` if it has none of them.
    pub fn apply(self, module: &Parsed, places: &mut Places, sweep: Sweep, seen: &Seen) -> Option<Vec<u32>> {
        let (view, taken_before) = (View::new(module.module()), places.taken());
        let mut module = module.module().clone();
        let mut edit = Edit::new(&view, places, seen);
        self.0(&mut module, &mut edit);
        if edit.places.taken() == taken_before {
            return None;
        }
        repair::repair(&mut module, &mut edit);
        sweep::sweep(&mut module, &view, sweep);
        Some(module.assemble())
    }
}
