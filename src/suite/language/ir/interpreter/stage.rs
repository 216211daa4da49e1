//! One program as an [`Executor`].

use super::control::Control;
use super::expanded::Expanded;
use super::machine::{Lane, Machine, Registers};
use super::plan::{Context, FunctionPlan, Home, Plan};
use super::races::Races;
use super::schedule::Turn;
use super::{Coverage, Rules, StateField, Trace};
use shadewright_recompiler::RuntimeInfo;
use shadewright_recompiler::ir::{Arena, Block, DerivativeGroup, Func, Function, Op, Program, Stage, Var};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::machine::{Executor, Group, GroupOutput, Modes, Reason, Resources, Stop};
use std::ops::Range;

/// A quarter of a gigabyte.
const MAX_CELLS: usize = 1 << 24;

pub(super) struct StageInterpreter<'a> {
    expanded: &'a Expanded<'a>,
    plan: Plan<'a>,
    modes: Modes,
    /// The state that made `modes` differ from the program's.
    mode_fields: Vec<StateField>,
    descriptors: Arena<Var, Range<usize>>,
    registers: Registers,
    races: Races,
    /// By turn, whether any lane has taken it.
    taken: Vec<bool>,
    coverage: Coverage,
    /// For each group.
    fuel: usize,
    most_fuel_used: usize,
}

impl<'a> StageInterpreter<'a> {
    pub fn new(expanded: &'a Expanded<'a>, context: &Context<'_>, rules: Rules) -> Result<Self, Stop> {
        let (program, plan) = (&*expanded.program, Plan::new(expanded, context)?);
        let mut modes = declared_modes(program);
        let mode_fields = apply_state(&mut modes, context.state);
        if program.modes.keeps_topology {
            modes.output_topology = crate::topology::kept(modes.input_topology);
        }
        modes.layer_viewport_relative &=
            context.profile.has(Feature::MultiViewport) && context.profile.has(Feature::ViewportMask);
        Ok(Self {
            expanded,
            modes,
            mode_fields,
            descriptors: Arena::default(),
            registers: Registers::default(),
            races: Races::new(program, rules.doubts_order),
            taken: vec![false; plan.turns],
            coverage: Coverage::default(),
            fuel: rules.fuel,
            most_fuel_used: 0,
            plan,
        })
    }

    /// Whether the run took an atomic's old value for known before it met the lanes that contend for it.
    pub fn needs_second_run(&self) -> bool {
        self.races.trusted_too_soon()
    }

    pub fn add_coverage_to(&self, coverage: &mut Coverage) {
        coverage.merge(&self.coverage);
        for (handle, func) in self.expanded.source.functions.iter() {
            for (_, block) in func.blocks.iter().filter(|&(block, _)| self.was_reached(handle, block)) {
                block.params.iter().chain(&block.body).for_each(|&value| coverage.mark_op(func.op(value)));
                if block.body.iter().flat_map(|&value| func.args(value)).any(|&arg| func.is_constant(arg)) {
                    coverage.mark_op(Op::Const);
                }
            }
        }
    }

    /// For a block of the source.
    fn was_reached(&self, func: Func, block: Block) -> bool {
        let FunctionPlan { schedule, first_turn, .. } = &self.plan.functions[func];
        let is_taken = |start| {
            let turn = schedule.run_turn(start);
            matches!(schedule.turns[turn], Turn::Run(own) if own == start) && self.taken[first_turn + turn]
        };
        self.expanded.start_of(func, block).is_some_and(is_taken)
    }

    pub fn into_trace(self) -> Trace {
        let functions = self.plan.functions.items();
        let operands =
            |function: &FunctionPlan<'_>| function.rows.handles().map(|value| function.operand(value)).collect();
        let reached =
            |(handle, func): (Func, &Function)| func.blocks.handles().map(|it| self.was_reached(handle, it)).collect();
        let operands = functions.iter().map(operands).collect();
        let reached = self.expanded.source.functions.iter().map(reached).collect();
        Trace { registers: self.registers, operands, reached, steps: self.most_fuel_used }
    }

    fn begin_run(&mut self, resources: &Resources) {
        let program = self.plan.program;
        let find = |(var, home): (Var, &Home)| match home {
            Home::Buffer => {
                resources.find_buffers(program.stage, &program.variables.label(program.variables.principal(var)))
            }
            Home::Addressed => 0..resources.buffers.len(),
            Home::Image => resources.find_images(program.stage, &program.variables.label(var)),
            _ => 0..0,
        };
        self.descriptors = self.plan.homes.iter().map(find).collect();
        self.coverage.mark_stage(program.stage);
        self.mode_fields.iter().for_each(|&field| self.coverage.mark_field(field));
    }
}

impl Executor for StageInterpreter<'_> {
    fn modes(&self) -> Modes {
        self.modes
    }

    fn run(&mut self, group: &Group<'_>, resources: &mut Resources, output: &mut GroupOutput) -> Result<(), Stop> {
        if group.index() == 0 {
            self.begin_run(resources);
        }
        let (plan, lanes) = (&self.plan, group.lanes() as usize);
        if plan.rows.count.saturating_mul(lanes).saturating_add(plan.shared_cells) > MAX_CELLS {
            return Err(Stop::new(Reason::Unsupported, format!("a group needs more than {MAX_CELLS} scalars")));
        }
        self.registers.reset(plan, lanes);
        self.races.begin_group(group);
        let mut machine = Machine {
            plan,
            group,
            resources,
            descriptors: &self.descriptors,
            output,
            registers: &mut self.registers,
            shared: plan.first_shared_cells(),
            lanes: (0..group.lanes())
                .map(|lane| Lane { is_helper: group.is_helper(lane), ..Lane::default() })
                .collect(),
            races: &mut self.races,
            coverage: &mut self.coverage,
        };
        let left = Control::new(&mut machine, &mut self.taken, self.fuel).run()?;
        self.most_fuel_used = self.most_fuel_used.max(self.fuel - left);
        machine.require_closed_sections()?;
        machine.report_outputs()
    }
}

fn declared_modes(program: &Program) -> Modes {
    let declared = &program.modes;
    Modes {
        stage: program.stage,
        workgroup_size: declared.workgroup_size,
        square_quads: declared.derivative_group == Some(DerivativeGroup::Quads),
        output_vertices: declared.output_vertices,
        tess_primitive: declared.tess_primitive,
        tess_spacing: declared.tess_spacing,
        tess_clockwise: declared.tess_clockwise,
        tess_point_mode: declared.tess_point_mode,
        input_topology: declared.input_topology,
        output_topology: declared.output_topology,
        invocations: declared.invocations,
        early_fragment_tests: declared.early_fragment_tests,
        depth_hint: declared.depth_hint,
        interlock: declared.interlock,
        layer_viewport_relative: program.variables.outputs().any(|(_, output)| output.viewport_relative),
    }
}

/// Gives the fields that changed something.
fn apply_state(modes: &mut Modes, state: &RuntimeInfo) -> Vec<StateField> {
    let before = *modes;
    modes.input_topology = state.input_topology.unwrap_or(modes.input_topology);
    modes.tess_primitive = tessellation_mode(modes.stage, modes.tess_primitive, state.tess_primitive);
    modes.tess_spacing = tessellation_mode(modes.stage, modes.tess_spacing, state.tess_spacing);
    modes.tess_clockwise = tessellation_mode(modes.stage, modes.tess_clockwise, state.tess_clockwise);
    modes.early_fragment_tests |= state.force_early_z;
    let changes = [
        (StateField::InputTopology, modes.input_topology != before.input_topology),
        (StateField::TessPrimitive, modes.tess_primitive != before.tess_primitive),
        (StateField::TessSpacing, modes.tess_spacing != before.tess_spacing),
        (StateField::TessClockwise, modes.tess_clockwise != before.tess_clockwise),
        (StateField::ForceEarlyZ, modes.early_fragment_tests != before.early_fragment_tests),
    ];
    changes.into_iter().filter(|&(_, changed)| changed).map(|(field, _)| field).collect()
}

/// State goes to the evaluation stage, and silences the control stage.
fn tessellation_mode<T>(stage: Stage, declared: Option<T>, state: Option<T>) -> Option<T> {
    if state.is_some() { state.filter(|_| stage == Stage::TessEval) } else { declared }
}
