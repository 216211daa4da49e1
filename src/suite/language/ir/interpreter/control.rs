//! Control flow: lanes wait at blocks, and those at one block run it together when its turn comes.

use super::machine::{Machine, Step, decided};
use super::plan::{FunctionPlan, Plan};
use super::schedule::Turn;
use rustc_hash::FxHashMap;
use shadewright_recompiler::ir::{Block, Edge, Func, Function, Op, Program, Terminator, Type, Value};
use shadewright_spirv::machine::{Cell, Reason, Stop, Undefined};

/// How many instructions a group may step through; lanes that run one together count once.
pub(super) const FUEL: usize = 1 << 17;

const NOBODY: usize = usize::MAX;

/// A linked list of lanes for each turn of each function.
struct Waiting {
    first: Vec<usize>,
    next: Vec<usize>,
}

impl Waiting {
    fn push(&mut self, turn: usize, lane: usize) {
        self.next[lane] = std::mem::replace(&mut self.first[turn], lane);
    }

    /// Moves the lanes of the first turn from `turn` on that has any, or else of `last`, to `lanes`.
    fn take_from(&mut self, turn: usize, last: usize, lanes: &mut Vec<usize>) -> usize {
        let turn = (turn..last).find(|&turn| self.first[turn] != NOBODY).unwrap_or(last);
        lanes.clear();
        let mut lane = std::mem::replace(&mut self.first[turn], NOBODY);
        while lane != NOBODY {
            lanes.push(lane);
            lane = self.next[lane];
        }
        lanes.sort_unstable();
        turn
    }
}

/// A place in a function's schedule.
#[derive(Clone, Copy)]
struct Cursor {
    func: Func,
    turn: usize,
    block: Block,
    /// The position in the block's body.
    next: usize,
}

impl Cursor {
    fn entry(func: Func) -> Self {
        Self { func, turn: 0, block: Function::ENTRY, next: 0 }
    }
}

/// Runs one group to its end.
pub(super) struct Control<'a, 'm> {
    machine: &'a mut Machine<'m>,
    plan: &'m Plan<'m>,
    /// By turn, whether any lane has taken it.
    taken: &'a mut [bool],
    waiting: Waiting,
    active: Vec<usize>,
    /// Just after each call in progress.
    callers: Vec<Cursor>,
    /// The arguments of an edge, which may be the parameters that they replace.
    in_flight: Vec<Cell>,
    fuel: usize,
    /// How often each lane has come to each checkpoint of a bounded loop.
    visits: FxHashMap<(Checkpoint, usize), u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Checkpoint {
    Test(Func, Block),
    Head(Func, Block),
}

impl<'a, 'm> Control<'a, 'm> {
    pub fn new(machine: &'a mut Machine<'m>, taken: &'a mut [bool], fuel: usize) -> Self {
        let (plan, lanes) = (machine.plan, machine.lanes.len());
        let waiting = Waiting { first: vec![NOBODY; plan.turns], next: vec![NOBODY; lanes] };
        let active = (0..lanes).collect();
        let visits = FxHashMap::default();
        Self { machine, visits, plan, taken, waiting, active, callers: Vec::new(), in_flight: Vec::new(), fuel }
    }

    /// Gives the fuel that is left.
    pub fn run(mut self) -> Result<usize, Stop> {
        let mut cursor = Some(Cursor::entry(Program::MAIN));
        while let Some(at) = cursor {
            cursor = self.run_block(at)?.or_else(|| self.next_turn(at));
        }
        Ok(self.fuel)
    }

    /// Runs to the block's end, or to a call, and then gives the callee's entry.
    fn run_block(&mut self, at: Cursor) -> Result<Option<Cursor>, Stop> {
        let function = &self.plan.functions[at.func];
        let block = &function.func.blocks[at.block];
        if at.next == 0 {
            self.taken[function.first_turn + at.turn] = true;
            let left = self.fuel.checked_sub(block.body.len() + 1);
            self.fuel = left.ok_or_else(|| Stop::new(Reason::OutOfFuel, format!("after {FUEL} instructions")))?;
        }
        let locate = |mut stop: Stop, what: &dyn std::fmt::Display| {
            stop.detail = format!("{}, at {what} in {:?} of {:?}", stop.detail, at.block, at.func);
            stop
        };
        for (position, &value) in block.body.iter().enumerate().skip(at.next) {
            let step = Step::new(function, value, &self.active);
            if step.inst.op == Op::Call {
                let callee = &self.plan.functions[step.inst.callee()];
                for (nth, &param) in callee.func.blocks[Function::ENTRY].params.iter().enumerate() {
                    self.machine.registers.copy(step.lanes, step.arg(nth), callee.operand(param));
                }
                self.callers.push(Cursor { next: position + 1, ..at });
                return Ok(Some(Cursor::entry(step.inst.callee())));
            }
            self.machine.execute(&step).map_err(|stop| locate(stop, &format_args!("{} {value:?}", step.inst.op)))?;
        }
        for index in 0..self.active.len() {
            let ended = self.terminate(function, at, &block.terminator, self.active[index]);
            ended.map_err(|stop| locate(stop, &"the terminator"))?;
        }
        Ok(None)
    }

    fn terminate(
        &mut self,
        function: &FunctionPlan<'_>,
        at: Cursor,
        terminator: &Terminator,
        lane: usize,
    ) -> Result<(), Stop> {
        let choice = |value: Value| decided(self.machine.registers.get(function.rows[value], lane), "the condition");
        let mut edge = match terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch { condition, edges } => &edges[usize::from(choice(*condition)? == 0)],
            Terminator::Switch { selector, cases, edges } => {
                let selector = choice(*selector)? as u32;
                &edges[cases.iter().position(|&case| case == selector).map_or(0, |case| case + 1)]
            }
            Terminator::Return(value) => {
                if let (Some(value), Some(caller)) = (value, self.callers.last()) {
                    let outer = &self.plan.functions[caller.func];
                    let call = outer.func.blocks[caller.block].body[caller.next - 1];
                    self.machine.registers.copy(&[lane], function.operand(*value), outer.operand(call));
                }
                self.waiting.push(function.first_turn + function.schedule.leave_turn(), lane);
                return Ok(());
            }
            Terminator::Discard | Terminator::Terminate => {
                (self.machine.lanes[lane].is_killed, self.machine.output.lanes[lane].discarded) = (true, true);
                return Ok(());
            }
            Terminator::Unreachable => {
                return Err(Stop::undefined(Undefined::Unreachable, format!("lane {lane} gets there")));
            }
        };
        if let Some(&way_out) = function.checkpoints.tests.get(&at.block)
            && self.is_past_bound(Checkpoint::Test(at.func, at.block), lane)
        {
            edge = &terminator.edges()[way_out];
        }
        let is_head = function.checkpoints.heads.contains(&edge.target);
        if is_head && self.is_past_bound(Checkpoint::Head(at.func, edge.target), lane) {
            self.return_zeros(function, lane);
            return Ok(());
        }
        self.pass_arguments(function, edge, lane);
        self.waiting.push(function.first_turn + function.schedule.turn_after_jump(at.turn, edge.target), lane);
        Ok(())
    }

    /// Counts one more visit.
    fn is_past_bound(&mut self, checkpoint: Checkpoint, lane: usize) -> bool {
        let visits = self.visits.entry((checkpoint, lane)).or_default();
        *visits += 1;
        self.plan.max_loop_iterations.is_some_and(|bound| *visits > bound)
    }

    fn return_zeros(&mut self, function: &FunctionPlan<'_>, lane: usize) {
        if let Some(caller) = self.callers.last().filter(|_| function.func.result != Type::VOID) {
            let outer = &self.plan.functions[caller.func];
            let call = outer.func.blocks[caller.block].body[caller.next - 1];
            self.machine.registers.set_vector(outer.operand(call), lane, std::iter::repeat(Cell::known(0)));
        }
        self.waiting.push(function.first_turn + function.schedule.leave_turn(), lane);
    }

    fn pass_arguments(&mut self, function: &FunctionPlan<'_>, edge: &Edge, lane: usize) {
        let registers = &mut *self.machine.registers;
        self.in_flight.clear();
        for &arg in &edge.args {
            self.in_flight.extend(registers.vector(function.operand(arg), lane));
        }
        let mut cells = self.in_flight.iter().copied();
        for &param in &function.func.blocks[edge.target].params {
            registers.set_vector(function.operand(param), lane, &mut cells);
        }
    }

    /// Makes the next lanes active, and says where. `None` once all have ended.
    fn next_turn(&mut self, mut at: Cursor) -> Option<Cursor> {
        loop {
            let FunctionPlan { schedule, first_turn, .. } = &self.plan.functions[at.func];
            let (next, last) = (first_turn + at.turn + 1, first_turn + schedule.leave_turn());
            let turn = self.waiting.take_from(next, last, &mut self.active) - first_turn;
            if let Turn::Run(block) | Turn::Repeat(block) = schedule.turns[turn] {
                return Some(Cursor { turn: schedule.run_turn(block), block, next: 0, ..at });
            }
            at = self.callers.pop()?;
            if !self.active.is_empty() {
                return Some(at);
            }
        }
    }
}
