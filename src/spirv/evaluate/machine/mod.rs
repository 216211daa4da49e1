//! Runs [`Code`] for one group of lanes.

mod cycle;
mod doubt;
mod image;
mod interface;
mod memory;
mod subgroup;

use super::Evaluator;
use super::code::{Code, ENDED, KILLED, Reg, Scope, Step};
use super::number::Number;
use super::probe::Probe;
use crate::machine::{Cell, Emission, Group, GroupOutput, Reason, Resources, State, Stop, Undefined};
use rspirv::dr::Module;
use smallvec::SmallVec;
use std::ops::Range;

/// The steps that one group may take.
pub(crate) const FUEL: u64 = 1 << 23;
const MAX_CELLS: usize = 1 << 24;

type Result<T = ()> = std::result::Result<T, Stop>;

/// Allocations that are kept from one group to the next.
#[derive(Default)]
pub(super) struct Storage {
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Lane {
    /// Where it goes on, once it has ended a block.
    next: u32,
    is_helper: bool,
    emitted: u32,
}

struct Machine<'a> {
    code: &'a Code,
    module: &'a Module,
    probe: &'a mut Probe,
    /// The lane whose branch or address last turned out to be unspecified.
    undecided: std::cell::Cell<Option<usize>>,
    group: &'a Group<'a>,
    resources: &'a mut Resources,
    output: &'a mut GroupOutput,
    /// By register, then by lane.
    cells: &'a mut [Cell],
    lanes: Vec<Lane>,
    /// For each of the code's bindings, its buffers or images.
    bound: Vec<Range<usize>>,
    races: memory::Races,
    /// The values in flight along an edge.
    moving: Vec<Cell>,
}

pub(super) fn run(
    Evaluator { module, code, storage, probe }: &mut Evaluator<'_>,
    group: &Group<'_>,
    resources: &mut Resources,
    output: &mut GroupOutput,
) -> Result {
    let count = code.registers as usize * group.lanes() as usize;
    if count > MAX_CELLS {
        return Err(Stop::new(Reason::Unsupported, "the evaluator cannot hold so many scalars for so many lanes"));
    }
    storage.cells.clear();
    storage.cells.resize(count, Cell::UNDEFINED);
    let lane = |lane| Lane { next: code.entry, is_helper: group.is_helper(lane), emitted: 0 };
    let mut machine = Machine {
        code,
        module,
        probe,
        undecided: None.into(),
        group,
        bound: memory::bind(code, resources)?,
        resources,
        output,
        cells: &mut storage.cells,
        lanes: (0..group.lanes()).map(lane).collect(),
        races: memory::Races::default(),
        moving: Vec::new(),
    };
    machine.take_inputs();
    machine.leave_out_lost_lanes();
    machine.run()?;
    machine.give_outputs();
    Ok(())
}

impl Machine<'_> {
    fn run(&mut self) -> Result {
        let (mut active, mut fuel) = (Vec::with_capacity(self.lanes.len()), FUEL);
        let (mut cycles, mut work) = (cycle::Cycles::new(self), 0);
        let endless = || Stop::new(Reason::OutOfFuel, "a loop does not end");
        while let Some(start) = self.lanes.iter().map(|lane| lane.next).min().filter(|&next| next < ENDED) {
            if cycles.has_closed(self, start, work) {
                return Err(self.locate(endless(), start as usize));
            }
            active.clear();
            active.extend((0..self.lanes.len()).filter(|&lane| self.lanes[lane].next == start));
            let mut at = start as usize;
            loop {
                match self.step(&self.code.steps[at], &active) {
                    Ok(true) => at += 1,
                    Ok(false) => break,
                    Err(stop) => {
                        self.probe.note_reach(start, at);
                        self.go_on_without_lanes(stop, at, &mut active)?;
                    }
                }
            }
            let spent = (at - start as usize) as u64 + 1;
            work = spent * active.len() as u64;
            self.probe.work += work;
            if !active.is_empty() {
                self.probe.note_reach(start, at);
            }
            fuel = fuel
                .checked_sub(spent)
                .filter(|_| self.probe.work_limit.is_none_or(|limit| self.probe.work <= limit))
                .ok_or_else(|| self.locate(endless(), at))?;
        }
        self.probe.most_fuel = self.probe.most_fuel.max(FUEL - fuel);
        Ok(())
    }

    fn locate(&self, stop: Stop, step: usize) -> Stop {
        self.code.origins[step].locate(stop, self.module)
    }

    #[inline]
    fn get(&self, register: Reg, lane: usize) -> Cell {
        self.cells[register as usize * self.lanes.len() + lane]
    }

    #[inline]
    fn set(&mut self, register: Reg, lane: usize, cell: Cell) {
        self.cells[register as usize * self.lanes.len() + lane] = cell;
    }

    #[inline]
    fn compute(&mut self, dst: Reg, active: &[usize], value: impl Fn(&Self, usize) -> Cell) {
        for &lane in active {
            self.set(dst, lane, value(self, lane));
        }
    }

    fn try_compute(&mut self, dst: Reg, active: &[usize], value: impl Fn(&mut Self, usize) -> Result<Cell>) -> Result {
        active.iter().try_for_each(|&lane| value(self, lane).map(|cell| self.set(dst, lane, cell)))
    }

    /// The bits of a value that decides where to go or what to access.
    fn defined(&self, register: Reg, lane: usize, what: &str) -> Result<u64> {
        match self.get(register, lane) {
            cell if cell.is_known() => Ok(cell.bits()),
            memory::PAST_THE_END => {
                Err(Stop::undefined(Undefined::OutOfRange, format!("lane {lane}'s {what} is out of range")))
            }
            cell if self.code.ranges && cell.state() <= State::Unspecified
                || self.code.estimates && cell == Cell::POISON =>
            {
                self.undecided.set(Some(lane));
                Err(Stop::new(Reason::Unspecified, format!("lane {lane}'s {what} is {cell}")))
            }
            cell => Err(Stop::undefined(Undefined::UndefinedValue, format!("lane {lane}'s {what} is {cell}"))),
        }
    }

    /// Whether the block goes on.
    #[inline]
    fn step(&mut self, step: &Step, active: &[usize]) -> Result<bool> {
        let mut lanes = active.iter().copied();
        match *step {
            Step::Apply { function, from, to, dst, args: [a, b, c, d] } => {
                self.compute(dst, active, |m, lane| {
                    m.apply(function, from, to, [m.get(a, lane), m.get(b, lane), m.get(c, lane), m.get(d, lane)])
                });
            }
            Step::Bound { ref operation, dst } => self.compute(dst, active, |m, lane| {
                m.operate(operation, &operation.args.iter().map(|&arg| m.get(arg, lane)).collect::<SmallVec<[_; 4]>>())
            }),
            Step::Absorb { dst, args, value } => self.compute(dst, active, |m, lane| {
                let absorbed = args.iter().any(|&arg| m.get(arg, lane) == Cell::known(value));
                if absorbed { Cell::known(value) } else { m.get(dst, lane) }
            }),
            Step::CheckDivision { args, number, signed } => {
                lanes.try_for_each(|lane| check_division(args.map(|arg| self.get(arg, lane)), number, signed))?;
            }
            Step::Select { dst, condition, yes, no } => {
                self.compute(dst, active, |m, lane| match m.get(condition, lane) {
                    Cell::POISON if m.probe.spreads_poison => Cell::POISON,
                    condition => select(condition, m.get(yes, lane), m.get(no, lane)),
                });
            }
            Step::Move { dst, src } => self.compute(dst, active, |m, lane| m.get(src, lane)),
            Step::Forget(ref registers) => {
                registers.clone().for_each(|dst| self.compute(dst, active, |_, _| Cell::UNDEFINED))
            }
            Step::Index { dst, base, offset, index, width, length, stride } => self.compute(dst, active, |m, lane| {
                memory::element(m.get(base, lane), offset, m.get(index, lane), width, length, stride)
            }),
            Step::Advance { dst, base, space, index, width, stride } => self.compute(dst, active, |m, lane| {
                let (base, index) = (m.get(base, lane), m.get(index, lane));
                match [base, index].into_iter().find(|cell| !cell.is_known()) {
                    Some(unknown) => unknown,
                    None => {
                        m.advance(base, space, Number::plain(width).signed(index.bits()).wrapping_mul(stride as i64))
                    }
                }
            }),
            Step::Load { place, dst } => self.try_compute(dst, active, |m, lane| m.load(place, lane))?,
            Step::Store { place, src } => lanes.try_for_each(|lane| self.store(place, lane, self.get(src, lane)))?,
            Step::Atomic { place, op: spirv::Op::AtomicLoad, dst, .. } => {
                self.try_compute(dst, active, |m, lane| m.atomic_load(place, lane))?;
            }
            Step::Atomic { place, op, function, number, dst, args } => {
                self.try_compute(dst, active, |m, lane| {
                    let old = m.atomic(place, lane, op, function, number, args)?;
                    m.order_atomic(place, lane, op, old)
                })?;
            }
            Step::BoundAtomic { place, op, ref operation, dst } => {
                self.try_compute(dst, active, |m, lane| {
                    let old = m.bound_atomic(place, lane, operation)?;
                    m.order_atomic(place, lane, op, old)
                })?;
            }
            Step::ArrayLength { dst, pointer, offset, stride } => {
                self.try_compute(dst, active, |m, lane| m.array_length(pointer, lane, offset, stride))?;
            }
            Step::RequireUniform(pointer) => self.require_uniform(pointer, active)?,
            Step::Image(ref step) => lanes.try_for_each(|lane| self.image(step, lane))?,
            Step::Interpolate { dst, pointer, offset, at } => {
                self.try_compute(dst, active, |m, lane| m.interpolate(pointer, offset, at, lane))?;
            }
            Step::Converge(Scope::Quad) if self.probe.allows_partial_quads => self.converge_loosely(active)?,
            Step::Gather => self.gather(active)?,
            Step::Converge(scope) => self.converge(scope, active)?,
            Step::Barrier => self.races.barrier(),
            // Vulkan does not say where quads start.
            Step::QuadRead { dst, .. } if self.group.latitude().is_some() => {
                self.compute(dst, active, |_, _| Cell::UNSPECIFIED);
            }
            Step::Subgroup { dst, .. } | Step::Fold { dst, .. } if !self.group.knows_subgroups() => {
                self.compute(dst, active, |_, _| Cell::UNSPECIFIED);
            }
            Step::QuadRead { dst, src, keep, set } => self.compute(dst, active, |m, lane| {
                let other = lane & !3 | usize::from(lane as u8 & keep | set);
                let is_there = !m.probe.allows_partial_quads || active.binary_search(&other).is_ok();
                if is_there { m.get(src, other) } else { Cell::UNSPECIFIED }
            }),
            Step::Subgroup { operation, dst, value, operand } => {
                self.subgroup(operation, dst, value, operand, active)?
            }
            Step::Fold { ref fold, dst, value } => self.fold(fold, dst, value, active),
            Step::Demote => lanes.for_each(|lane| self.demote(lane)),
            Step::IsHelper(dst) => self.compute(dst, active, |m, lane| Cell::word(m.lanes[lane].is_helper.into())),
            Step::EmitVertex(stream) => lanes.try_for_each(|lane| self.emit_vertex(stream, lane))?,
            Step::EndPrimitive(stream) => {
                lanes.for_each(|lane| self.output.lanes[lane].emissions.push(Emission::EndPrimitive { stream }));
            }
            Step::Jump(_) | Step::Branch { .. } | Step::Return(_) | Step::Kill | Step::Unreachable => {
                return lanes.try_for_each(|lane| self.leave_block(step, lane)).map(|()| false);
            }
        }
        Ok(true)
    }

    fn leave_block(&mut self, terminator: &Step, lane: usize) -> Result {
        self.lanes[lane].next = match *terminator {
            Step::Jump(edge) => self.follow(edge, lane),
            Step::Branch { selector, ref cases, default } => {
                let value = self.defined(selector, lane, "condition")?;
                self.follow(cases.iter().find(|case| case.0 == value).map_or(default, |case| case.1), lane)
            }
            Step::Return(address) => self.defined(address, lane, "return address")? as u32,
            Step::Kill => {
                self.output.lanes[lane].discarded = true;
                KILLED
            }
            _ => return Err(Stop::undefined(Undefined::Unreachable, format!("lane {lane} gets there"))),
        };
        Ok(())
    }

    /// Phis read all their operands before any is written.
    fn follow(&mut self, edge: u32, lane: usize) -> u32 {
        let edge = &self.code.edges[edge as usize];
        let copies = &self.code.copies[edge.copies.clone()];
        self.moving.clear();
        for &(_, src) in copies {
            self.moving.push(self.get(src, lane));
        }
        for (index, &(dst, _)) in copies.iter().enumerate() {
            self.set(dst, lane, self.moving[index]);
        }
        edge.target
    }
}

fn select(condition: Cell, yes: Cell, no: Cell) -> Cell {
    match condition.state() {
        State::Known if condition.bits() != 0 => yes,
        State::Known => no,
        _ if yes == no => yes,
        state => Cell::new(0, state.max(State::Unspecified)),
    }
}

fn check_division([dividend, divisor]: [Cell; 2], number: Number, signed: bool) -> Result {
    if divisor == Cell::known(0) {
        Err(Stop::undefined(Undefined::Division, "the divisor is 0"))
    } else if signed && divisor == Cell::known(number.mask()) && dividend == Cell::known(number.sign_bit()) {
        Err(Stop::undefined(Undefined::Division, "the least value is divided by -1"))
    } else {
        Ok(())
    }
}
