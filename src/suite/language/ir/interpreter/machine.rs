//! The state of one group of lanes, and the dispatch of one instruction over those that run it together.

use super::arithmetic::Operation;
use super::expanded::STAND_IN;
use super::plan::{FunctionPlan, Plan};
use super::races::Races;
use super::{Coverage, convergent::Section};
use shadewright_recompiler::ir::{Arena, Flags, Form, Inst, Op, Scalar, Traits, Type, Value, Var};
use shadewright_spirv::machine::{Cell, Emission, Group, GroupOutput, Reason, Resources, State, Stop, Undefined};
use std::ops::Range;

/// Rows with a cell for each lane: the components of values, and private variables.
#[derive(Clone, Default)]
pub(super) struct Registers {
    cells: Vec<Cell>,
    lanes: usize,
}

impl Registers {
    pub fn reset(&mut self, plan: &Plan<'_>, lanes: usize) {
        self.lanes = lanes;
        self.cells.clear();
        self.cells.resize(plan.rows.count * lanes, Cell::UNDEFINED);
        for (rows, cell) in &plan.rows.initial {
            self.cells[rows.start * lanes..rows.end * lanes].fill(*cell);
        }
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    #[inline]
    pub fn get(&self, row: usize, lane: usize) -> Cell {
        self.cells[row * self.lanes + lane]
    }

    #[inline]
    pub fn set(&mut self, row: usize, lane: usize, cell: Cell) {
        self.cells[row * self.lanes + lane] = cell;
    }

    /// The components of a value.
    pub fn vector(&self, operand: Operand, lane: usize) -> impl Iterator<Item = Cell> + Clone {
        operand.rows().map(move |row| self.get(row, lane))
    }

    /// Surplus cells are ignored.
    pub fn set_vector(&mut self, operand: Operand, lane: usize, cells: impl IntoIterator<Item = Cell>) {
        operand.rows().zip(cells).for_each(|(row, cell)| self.set(row, lane, cell));
    }

    /// Sets row `to` from the cells of `from`, in each of `lanes`.
    #[inline]
    pub fn map<const N: usize>(&mut self, lanes: &[usize], from: [usize; N], to: usize, f: impl Fn([Cell; N]) -> Cell) {
        let (from, to) = (from.map(|row| row * self.lanes), to * self.lanes);
        let cells = &mut self.cells[..];
        for &lane in lanes {
            cells[to + lane] = f(std::array::from_fn(|nth| cells[from[nth] + lane]));
        }
    }

    pub fn copy(&mut self, lanes: &[usize], from: Operand, to: Operand) {
        from.rows().zip(to.rows()).for_each(|(from, to)| self.map(lanes, [from], to, |[cell]| cell));
    }
}

/// A value's place in the [`Registers`].
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub row: usize,
    pub ty: Type,
}

impl Operand {
    pub fn rows(self) -> Range<usize> {
        self.row..self.row + self.ty.lanes() as usize
    }
}

impl FunctionPlan<'_> {
    pub fn operand(&self, value: Value) -> Operand {
        Operand { row: self.rows[value], ty: self.func.ty(value) }
    }
}

/// One instruction, and the lanes that run it, in rising order.
pub(super) struct Step<'a> {
    pub inst: &'a Inst,
    pub result: Operand,
    pub lanes: &'a [usize],
    function: &'a FunctionPlan<'a>,
    args: &'a [Value],
}

impl<'a> Step<'a> {
    pub fn new(function: &'a FunctionPlan<'a>, value: Value, lanes: &'a [usize]) -> Self {
        let (inst, args) = (function.func.inst(value), function.func.args(value));
        Self { inst, result: function.operand(value), lanes, function, args }
    }

    pub fn arg(&self, nth: usize) -> Operand {
        self.function.operand(self.args[nth])
    }

    pub fn arg_count(&self) -> usize {
        self.args.len()
    }

    pub fn is_unchecked(&self) -> bool {
        self.inst.flags.contains(Flags::UNCHECKED)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Lane {
    pub is_helper: bool,
    /// Ended by `discard`.
    pub is_killed: bool,
    pub wrote_alpha: bool,
    pub emitted: u32,
    pub section: Section,
}

pub(super) struct Machine<'a> {
    pub plan: &'a Plan<'a>,
    pub group: &'a Group<'a>,
    pub resources: &'a mut Resources,
    /// The indices in `resources` of each buffer's or image's elements.
    pub descriptors: &'a Arena<Var, Range<usize>>,
    pub output: &'a mut GroupOutput,
    pub registers: &'a mut Registers,
    /// Workgroup memory, or the outputs of a patch.
    pub shared: Vec<Cell>,
    pub lanes: Vec<Lane>,
    pub races: &'a mut Races,
    pub coverage: &'a mut Coverage,
}

impl Machine<'_> {
    /// Anything but a call.
    pub(super) fn execute(&mut self, step: &Step<'_>) -> Result<(), Stop> {
        let (op, stream) = (step.inst.op, step.inst.imm as u32);
        match op.row().form {
            _ if op.is(Traits::COMPOSED) => {
                return Err(Stop::new(Reason::Unsupported, "the program is too large to be expanded"));
            }
            Form::Access(form) => return self.access(step, form),
            Form::Image(form) => return self.image_operation(step, form),
            Form::Barrier => return self.barrier(step),
            // Its row is set from the start, as a constant's is.
            Form::Specialised => return Ok(()),
            _ if op == STAND_IN => return self.stand_in(step),
            _ if op.is(Traits::CONVERGENT) => return self.convergent(step),
            _ if !op.is(Traits::READS | Traits::EFFECT) => return self.pure(step),
            _ => {}
        }
        for &lane in step.lanes {
            match op {
                Op::Demote => (self.lanes[lane].is_helper, self.output.lanes[lane].discarded) = (true, true),
                Op::IsHelper => {
                    self.registers.set(step.result.row, lane, Cell::word(self.lanes[lane].is_helper.into()))
                }
                Op::EmitVertex => self.emit_vertex(lane, stream)?,
                Op::EndPrimitive => self.output.lanes[lane].emissions.push(Emission::EndPrimitive { stream }),
                _ => return Err(Stop::new(Reason::Unsupported, "no such instruction")),
            }
        }
        Ok(())
    }

    /// `op` from `scalar` to `scalar`, in the program's float modes.
    pub(super) fn operation(&self, op: Op, scalar: Scalar) -> Operation {
        Operation::new(op, scalar, scalar, &self.plan.program.modes.float_controls)
    }
}

/// The bits of a value that decides what happens next, and so has to be known.
#[inline]
pub(super) fn decided(cell: Cell, role: &str) -> Result<u64, Stop> {
    if cell.is_known() { Ok(cell.bits()) } else { Err(undecided(cell, role)) }
}

#[cold]
fn undecided(cell: Cell, role: &str) -> Stop {
    let is_defined = cell.state() <= State::Unspecified;
    let reason = if is_defined { Reason::Unspecified } else { Reason::Undefined(Undefined::UndefinedValue) };
    Stop::new(reason, format!("{role} is {cell}"))
}
