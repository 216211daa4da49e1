//! A program, decoded once: where its values and variables live, and the order of its blocks.

use super::arithmetic::{Operation, computed};
use super::expanded::Expanded;
use super::inputs::{Source, Upstream};
use super::loop_bound::Checkpoints;
use super::outputs::Outputs;
use super::pure::select;
use super::schedule::Schedule;
use shadewright_recompiler::ir::{
    Arena, Attribute, BuiltIn, Func, Function, Op, Program, Role, Spec, SpecOrigin, Stage, Traits, Value, Var,
    VariableKind,
};
use shadewright_recompiler::target::Workarounds;
use shadewright_recompiler::{Profile, RuntimeInfo};
use shadewright_spirv::machine::{Cell, SamplerId, Stop};
use std::ops::Range;

/// A stage's surroundings.
pub(super) struct Context<'a> {
    pub profile: &'a Profile,
    /// The stage's own part of the pipeline's state.
    pub state: &'a RuntimeInfo,
    pub producer: Option<&'a Program>,
    pub last_before_rasterizer: bool,
    /// The byte of the push constants at which the values of the draw start.
    pub draw_values: u32,
}

/// Where a variable's contents are.
pub(super) enum Home {
    /// In each lane's own cells, from this row on.
    Private(usize),
    /// Likewise, but the element says whose: a control shader's per-vertex outputs.
    PerVertex(usize),
    /// In the cells that the group shares, from this one on.
    Shared(usize),
    /// By scalar.
    Input(Vec<Source>),
    Buffer,
    /// In any buffer that has a device address. Its elements are all the buffers.
    Addressed,
    PushConstants,
    Image,
    Sampler(SamplerId),
}

/// The rows of the register file, each a cell for every lane.
#[derive(Default)]
pub(super) struct Rows {
    pub count: usize,
    /// The others start undefined.
    pub initial: Vec<(Range<usize>, Cell)>,
}

impl Rows {
    pub fn take(&mut self, count: u32) -> usize {
        self.count += count as usize;
        self.count - count as usize
    }

    fn take_zeroed_if(&mut self, zeroed: bool, count: u32) -> usize {
        let first = self.take(count);
        if zeroed {
            self.initial.push((first..self.count, Cell::known(0)));
        }
        first
    }
}

/// Nothing recurses, so every function has rows and waiting lists of its own.
pub(super) struct FunctionPlan<'a> {
    pub func: &'a Function,
    /// The row of each value's first component.
    pub rows: Arena<Value, usize>,
    pub schedule: Schedule,
    /// The number of its first turn among those of all functions.
    pub first_turn: usize,
    /// Empty unless loops are bounded.
    pub checkpoints: Checkpoints,
}

pub(super) struct Plan<'a> {
    pub program: &'a Program,
    pub functions: Arena<Func, FunctionPlan<'a>>,
    pub turns: usize,
    pub rows: Rows,
    pub shared_cells: usize,
    pub homes: Arena<Var, Home>,
    pub outputs: Outputs,
    pub workarounds: Workarounds,
    pub max_loop_iterations: Option<u32>,
}

impl<'a> Plan<'a> {
    pub fn new(expanded: &'a Expanded<'a>, context: &Context<'_>) -> Result<Self, Stop> {
        let (program, specialised) = (&*expanded.program, default_cells(expanded.source));
        let (mut rows, mut shared_cells, mut turns) = (Rows::default(), 0, 0);
        let homes = place_variables(program, context, &mut rows, &mut shared_cells);
        let outputs = Outputs::new(program, context, &homes, &mut rows)?;
        let converges = |func: &Function| func.instructions().any(|value| func.op(value).is(Traits::CONVERGENT));
        let honours_merges = expanded.source.functions.items().iter().any(converges);
        let Profile { workarounds, max_loop_iterations, .. } = *context.profile;
        let plan_function = |(handle, func)| {
            let (schedule, first_turn) = (Schedule::new(func, honours_merges), turns);
            turns += schedule.turns.len();
            let checkpoints = max_loop_iterations.map_or_else(Checkpoints::default, |_| {
                let source_blocks = expanded.source.functions[handle].blocks.handles();
                Checkpoints::new(func, &source_blocks.filter_map(|block| expanded.start_of(handle, block)).collect())
            });
            FunctionPlan { func, checkpoints, rows: place_values(func, &specialised, &mut rows), schedule, first_turn }
        };
        let functions = program.functions.iter().map(plan_function).collect();
        Ok(Self { program, functions, turns, rows, shared_cells, homes, outputs, workarounds, max_loop_iterations })
    }
}

/// What the specialisation constants are if the application chooses none.
fn default_cells(program: &Program) -> Arena<Spec, Cell> {
    let mut cells: Arena<Spec, Cell> = Arena::default();
    for constant in program.spec_constants.items() {
        let SpecOrigin::Derived(op, operands) = &constant.origin else {
            cells.push(Cell::known(constant.default));
            continue;
        };
        let given = std::array::from_fn(|nth| operands.get(nth).map_or(Cell::known(0), |&operand| cells[operand]));
        if *op == Op::Quantize {
            // The verifier has held the default against the operand's.
            cells.push(if given[0].is_known() { computed(constant.scalar, constant.default) } else { given[0] });
            continue;
        }
        let from = program.spec_constants[operands[0]].scalar;
        let operation = Operation::new(*op, from, constant.scalar, &program.modes.float_controls).unchecked(true);
        cells.push(if *op == Op::Select { select(given) } else { operation.apply(given) });
    }
    cells
}

fn place_values(func: &Function, specialised: &Arena<Spec, Cell>, rows: &mut Rows) -> Arena<Value, usize> {
    let place = |value| {
        let first = rows.take(func.ty(value).lanes());
        if let Some(bits) = func.lane_bits(value) {
            rows.initial.extend((first..rows.count).zip(bits).map(|(row, bits)| (row..row + 1, Cell::known(bits))));
        } else if func.op(value) == Op::Specialised {
            rows.initial.push((first..rows.count, specialised[func.inst(value).spec()]));
        }
        first
    };
    (0..func.value_count() as u32).map(Value).map(place).collect()
}

fn place_variables(
    program: &Program,
    context: &Context<'_>,
    rows: &mut Rows,
    shared_cells: &mut usize,
) -> Arena<Var, Home> {
    let upstream = Upstream::new(context);
    let is_control = program.stage == Stage::TessControl;
    let mut home = |var: Var, kind: &VariableKind| {
        let extent = kind.extent();
        match kind {
            VariableKind::Local(array) => {
                let first = rows.take_zeroed_if(array.zeroed, extent);
                let contents = program.variables[var].contents.as_deref().unwrap_or_default();
                rows.initial.extend((first..).zip(contents).map(|(row, &bits)| (row..row + 1, Cell::known(bits))));
                Home::Private(first)
            }
            VariableKind::Output(output) if output.per_vertex || !is_control => {
                let row = rows.take_zeroed_if(is_distance(output), extent);
                if is_control { Home::PerVertex(row) } else { Home::Private(row) }
            }
            VariableKind::Workgroup(_) | VariableKind::Output(_) => {
                *shared_cells += extent as usize;
                Home::Shared(*shared_cells - extent as usize)
            }
            VariableKind::Input(input) => Home::Input(Source::of_each_scalar(program, input, context, &upstream)),
            VariableKind::Storage(_) if kind.is_addressed() => Home::Addressed,
            VariableKind::Uniform(_) | VariableKind::Storage(_) => Home::Buffer,
            VariableKind::PushConstants { .. } => Home::PushConstants,
            VariableKind::Image(_) => Home::Image,
            VariableKind::Sampler(_) => Home::Sampler(SamplerId::named(&program.variables.label(var))),
        }
    };
    program.variables.iter().map(|(var, variable)| home(var, &variable.kind)).collect()
}

pub(super) fn is_distance(attribute: &Attribute) -> bool {
    matches!(attribute.role, Role::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance))
}

impl Plan<'_> {
    /// What a workgroup's memory, or a patch's, holds at the start.
    pub fn first_shared_cells(&self) -> Vec<Cell> {
        let mut cells = vec![Cell::UNDEFINED; self.shared_cells];
        for (var, variable) in self.program.variables.iter() {
            if let (VariableKind::Workgroup(array), &Home::Shared(first)) = (&variable.kind, &self.homes[var])
                && array.zeroed
            {
                cells[first..][..array.length as usize].fill(Cell::known(0));
            }
        }
        cells
    }
}
