//! The ways to make a case simpler. A result that is malformed is just not taken.

mod declarations;
mod draw;
mod flow;
mod inputs;
mod isolate;
mod operands;
mod settings;
mod values;

pub use inputs::{fewest_lanes, lane_counts};
pub use isolate::isolate_value;
pub use values::freeze_inputs;

use crate::case::Case;
use crate::language::ir::interpreter::Trace;
use shadewright_recompiler::ir::semantics::LaneBits;
use shadewright_recompiler::ir::{Block, Func, Function, Value};
use shadewright_spirv::shrink::Places;

pub type Step = fn(&mut Case, &mut Edit<'_>);

/// Tried once, before all others, since they make every later check cheaper.
pub const WHOLESALE: &[Step] = &[settings::shorten_route, flow::drop_stages, settings::drop_all];

/// These have few places, each of which can remove much.
pub const STRUCTURAL: &[Step] = &[
    flow::drop_stages,
    |case, edit| draw::draw_one_point(case, edit, false),
    |case, edit| draw::draw_one_point(case, edit, true),
    flow::drop_untaken_edges,
    flow::drop_effects,
];

/// With the usual number of instructions for each of the step's places.
pub const INTERLEAVED: &[(Step, usize)] = &[
    (|case, edit| values::bypass(case, edit, 0), 1),
    (values::load_traced, 1),
    (|case, edit| flow::decide_branches(case, edit, |edges| edges - 1), 16),
    (|case, edit| flow::decide_branches(case, edit, |_| 0), 16),
    (values::fold_traced, 1),
];

pub const FINE: &[Step] = &[
    values::tabulate_traced,
    flow::inline_calls,
    flow::return_early,
    flow::skip_empty_blocks,
    flow::drop_switch_cases,
    values::forward_stores,
    |case, edit| values::bypass(case, edit, 1),
    |case, edit| values::bypass(case, edit, 2),
    |case, edit| values::make_constant(case, edit, 0),
    |case, edit| values::make_constant(case, edit, 1),
    |case, edit| values::cast_operand(case, edit, 0),
    |case, edit| values::cast_operand(case, edit, 1),
    values::reuse_earlier,
    |case, edit| operands::fix_places(case, edit, true),
    |case, edit| operands::fix_places(case, edit, false),
    operands::drop_offsets,
    operands::store_one_lane,
    operands::drop_image_operands,
    operands::drop_flags,
    flow::drop_parameters,
    flow::drop_merges,
    flow::drop_controls,
    declarations::drop_unused,
    declarations::drop_layouts,
    declarations::freeze_sizes,
    declarations::drop_descriptor_arrays,
    declarations::drop_qualifiers,
    settings::shorten_route,
    settings::drop_all,
    settings::drop_state,
    settings::drop_float_modes,
    settings::drop_modes,
    settings::restore_profile,
    inputs::drop_given,
    inputs::pack_buffers,
    inputs::halve_buffers,
    inputs::zero_words,
    |case, edit| operands::simplify_constants(case, edit, 0),
    |case, edit| operands::simplify_constants(case, edit, 1),
];

/// For a reduction that time has cut short: each is tried once, in all its places, and clears away much text.
pub const LAST_RESORT: &[Step] =
    &[settings::drop_float_modes, declarations::drop_unused, inputs::pack_buffers, inputs::drop_given];

/// Tells a step which of its places to simplify, and counts them. It also knows what the case computed.
pub struct Edit<'a> {
    traces: &'a [Trace],
    /// The invocation whose values stand for all, counted from the last.
    lane: usize,
    places: &'a mut Places,
}

/// A function of one of the case's stages.
#[derive(Clone, Copy)]
struct Site {
    stage: usize,
    func: Func,
}

impl<'a> Edit<'a> {
    pub fn new(traces: &'a [Trace], lane: usize, places: &'a mut Places) -> Self {
        Self { traces, lane, places }
    }

    fn takes_next(&mut self) -> bool {
        self.places.takes_next()
    }

    fn set<T: PartialEq>(&mut self, setting: &mut T, simple: T) {
        self.places.set(setting, simple);
    }

    fn reset<T: Default + PartialEq>(&mut self, setting: &mut T) {
        self.places.reset(setting);
    }

    fn traced(&self, site: Site, value: Value) -> Option<LaneBits> {
        self.traces.get(site.stage)?.last_value(site.func, value, self.lane)
    }

    /// What each invocation of the last group computed, if they differ.
    fn traced_by_lane(&self, site: Site, value: Value) -> Option<Vec<LaneBits>> {
        let trace = self.traces.get(site.stage)?;
        let lanes = (0..trace.lanes()).rev().map(|from_end| trace.last_value(site.func, value, from_end));
        lanes.collect::<Option<Vec<_>>>().filter(|lanes| lanes.iter().any(|bits| *bits != lanes[0]))
    }

    fn was_reached(&self, site: Site, block: Block) -> bool {
        self.traces.get(site.stage).is_none_or(|trace| trace.was_reached(site.func, block))
    }
}

fn functions(case: &mut Case) -> impl Iterator<Item = (Site, &mut Function)> {
    case.source.programs_mut().iter_mut().enumerate().flat_map(|(stage, program)| {
        let sites = program.functions.handles().map(move |func| Site { stage, func });
        sites.zip(program.functions.items_mut())
    })
}

/// Lets `change` at each instruction, in order.
fn each_instruction(case: &mut Case, mut change: impl FnMut(Site, &mut Function, Value)) {
    for (site, func) in functions(case) {
        func.instructions().collect::<Vec<_>>().into_iter().for_each(|value| change(site, func, value));
    }
}

/// Gives an instruction other operands and another immediate.
fn rebuild(func: &mut Function, value: Value, imm: u64, args: &[Value]) {
    let inst = *func.inst(value);
    let rebuilt = func.create(inst.op, inst.ty, inst.flags, imm, args);
    *func.inst_mut(value) = *func.inst(rebuilt);
}
