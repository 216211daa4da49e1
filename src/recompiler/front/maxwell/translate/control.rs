//! Walks the graph, carrying the registers along its edges; and the branches within one instruction.

use super::cells::{Cell, Cells, HoldsCells, Recipe};
use super::operands::{Condition, PT};
use super::{Outcome, Translator};
use crate::front::maxwell::encoding::Name;
use crate::front::maxwell::flow::{Code, End, Graph, Node, RegisterSet, is_control};
use crate::front::maxwell::{Error, ErrorKind};
use crate::ir::{Block, Edge, Merge, Op, Terminator, Type, Value};
use smallvec::SmallVec;

/// Bounds the memory that a translation takes.
const MAX_VALUES: usize = 2_000_000;
const MAX_JOIN_INPUTS: usize = 8_000_000;

/// What is known of a node, before and after its turn.
#[derive(Default)]
struct Stop {
    block: Option<Block>,
    arrivals: SmallVec<[Arrival; 1]>,
    /// Once a loop's header has had its turn: its junction, and each slot that is joined with its first input.
    header: Option<(u32, Vec<(usize, u32)>)>,
}

struct Arrival {
    edge: (Block, u32),
    registers: Vec<Cell>,
}

fn held(registers: &[Cell], slot: usize) -> Cell {
    registers.get(slot).copied().unwrap_or(Cell::ZERO)
}

impl Translator<'_> {
    /// Translates one program, from the current block. Says whether it can end; the current block is then its exit.
    pub fn walk(&mut self, code: &Code, graph: &Graph) -> Result<bool, Error> {
        let mut stops: Vec<Stop> = graph.nodes.iter().map(|_| Stop::default()).collect();
        let counted_loops = self.loops_to_count(code, graph);
        self.registers.clear();
        self.registers.extend([Cell::FALSE; RegisterSet::FIRST_REGISTER]);
        self.go_to(&mut stops, Graph::ENTRY, graph.nodes[Graph::ENTRY].predecessors == 0);
        for &number in &graph.order {
            let node = &graph.nodes[number];
            if stops[number].arrivals.is_empty() {
                return Ok(false);
            }
            self.enter(&mut stops[number], node, node.predecessors + u32::from(number == Graph::ENTRY));
            if let Some(exit) = node.loop_merge.map(|merge| self.block_of(&mut stops[merge])) {
                // The header is left to the loop, since a block has only one merge point.
                let body = self.func.add_block();
                self.func.blocks[self.block].merge = Merge::Loop { exit, latch: None };
                self.checked().jump(body, &[]);
                self.block = body;
            }
            if counted_loops.get(number) == Some(&true) {
                self.count_round();
            }
            (self.is_uniform, self.may_repeat) = (node.is_uniform, node.may_repeat);
            self.func.blocks[self.block].body.reserve(2 * node.items.len());
            for item in &code.items[node.items.clone()] {
                self.inst = item.inst;
                self.guarded_instruction().and_then(|()| self.check_size()).map_err(|kind| kind.at(&item.inst))?;
            }
            if number != Graph::EXIT {
                self.leave(&mut stops, code, graph, node);
            }
        }
        Ok(true)
    }

    #[inline]
    pub fn check_size(&self) -> Outcome {
        if self.func.value_count() > MAX_VALUES {
            Err(ErrorKind::TooLarge { what: "values", limit: MAX_VALUES })
        } else if self.cells.join_inputs.len() > MAX_JOIN_INPUTS {
            Err(ErrorKind::TooLarge { what: "registers to merge", limit: MAX_JOIN_INPUTS })
        } else {
            self.check_resource_count()
        }
    }

    fn block_of(&mut self, stop: &mut Stop) -> Block {
        *stop.block.get_or_insert_with(|| self.func.add_block())
    }

    fn enter(&mut self, stop: &mut Stop, node: &Node, edge_count: u32) {
        self.block = self.block_of(stop);
        let mut arrivals = std::mem::take(&mut stop.arrivals);
        if edge_count == 1 {
            self.registers = arrivals.swap_remove(0).registers;
            return;
        }
        let junction = self.add_junction(arrivals.iter().map(|arrival| arrival.edge).collect(), edge_count);
        let changing: Vec<usize> = node.loop_writes.iter().flat_map(|set| set.iter()).collect();
        let length = arrivals.iter().map(|arrival| arrival.registers.len()).chain(changing.last().map(|last| last + 1));
        let (mut joined, mut inputs, mut changing) = (Vec::new(), Cells::new(), changing.iter().peekable());
        self.registers.clear();
        for slot in 0..length.max().unwrap_or(0) {
            let first = held(&arrivals[0].registers, slot);
            let changes = changing.next_if_eq(&&slot).is_some();
            if !changes && arrivals[1..].iter().all(|arrival| held(&arrival.registers, slot) == first) {
                self.registers.push(first);
                continue;
            }
            inputs.clear();
            inputs.extend(arrivals.iter().map(|arrival| held(&arrival.registers, slot)));
            inputs.resize(edge_count as usize, Cell::UNKNOWN);
            let cell = self.join(junction, &inputs);
            if let (Recipe::Join { first_input, .. }, Some(_)) = (self.recipe(cell), &node.loop_writes) {
                joined.push((slot, first_input));
            }
            self.registers.push(cell);
        }
        stop.header = Some((junction, joined));
    }

    /// Notes that the current block's edge number `position` leads to `stop`.
    fn arrive(&mut self, stop: &mut Stop, position: u32, is_last: bool) -> Edge {
        let edge = (self.block, position);
        if let Some((junction, joined)) = &stop.header {
            let edges = &mut self.cells.junctions[*junction as usize].edges;
            for &(slot, first_input) in joined {
                self.cells.join_inputs[first_input as usize + edges.len()] = held(&self.registers, slot);
            }
            edges.push(edge);
        } else {
            let registers = if is_last { std::mem::take(&mut self.registers) } else { self.registers.clone() };
            stop.arrivals.push(Arrival { edge, registers });
        }
        self.block_of(stop).into()
    }

    /// A node that nothing else leads to or names goes on in the current block.
    fn go_to(&mut self, stops: &mut [Stop], node: usize, is_only_way: bool) {
        let goes_on = is_only_way && stops[node].block.is_none();
        if goes_on {
            stops[node].block = Some(self.block);
        }
        let edge = self.arrive(&mut stops[node], 0, true);
        if !goes_on {
            self.checked().terminate(Terminator::Jump(edge));
        }
    }

    fn leave(&mut self, stops: &mut [Stop], code: &Code, graph: &Graph, node: &Node) {
        if node.successors.iter().any(|&next| !graph.nodes[next].is_uniform) || node.successors.len() > 1 {
            self.order_outputs_before_parting();
        }
        if let ([next], End::Jump) = (&node.successors[..], node.end) {
            self.go_to(stops, *next, graph.nodes[*next].predecessors == 1 && *next != Graph::ENTRY);
            return;
        }
        if let Some(merge) = node.branch_merge {
            self.func.blocks[self.block].merge = Merge::Selection(self.block_of(&mut stops[merge]));
        }
        let mut targets = &node.successors[..];
        if let (true, [taken @ .., next]) = (node.is_conditional, targets) {
            let Condition { value, holds } = self.flow_condition();
            let table_block = (node.end != End::Jump).then(|| self.func.add_block());
            let taken_edge = match table_block {
                Some(block) => block.into(),
                None => self.arrive(&mut stops[taken[0]], u32::from(!holds), false),
            };
            let next_edge = self.arrive(&mut stops[*next], u32::from(holds), table_block.is_none());
            let edges = if holds { [taken_edge, next_edge] } else { [next_edge, taken_edge] };
            self.checked().terminate(Terminator::Branch { condition: value, edges });
            (self.block, targets) = (table_block.unwrap_or(self.block), taken);
        }
        if let End::Table(table) = node.end {
            let (selector, cases) = (self.integer(Name::A), Graph::cases(code, table));
            let edges = (0..).zip(targets).map(|(nth, &target)| self.arrive(&mut stops[target], nth, false)).collect();
            self.checked().terminate(Terminator::Switch { selector, cases, edges });
        }
    }

    /// The guard, and the test of the condition code.
    pub fn flow_condition(&mut self) -> Condition {
        if self.get(Name::Test) == 15 {
            return self.condition(Name::Guard);
        }
        let (guard, test) = (self.predicate(Name::Guard), self.test_flags());
        Condition { value: self.and(guard, test), holds: true }
    }

    /// An instruction without effects runs whatever its guard says, and its results are selected.
    fn guarded_instruction(&mut self) -> Outcome {
        self.order_outputs();
        if self.inst.get_or(Name::Guard, PT) == PT || is_control(self.inst.mnemonic()) {
            return self.instruction_or_zeros();
        }
        let guard = self.condition(Name::Guard);
        if let Some(truth) = self.known(guard.value) {
            return if (truth != 0) == guard.holds { self.instruction_or_zeros() } else { Ok(()) };
        }
        self.guard = Some(guard);
        let junction = if self.needs_branch() {
            Some(self.branch_around(guard, Self::instruction_or_zeros)?.0)
        } else {
            self.instruction_or_zeros().map(|()| None)?
        };
        self.guard = None;
        for position in 0..self.guarded_writes.len() {
            let (slot, new) = self.guarded_writes[position];
            let old = self.slot(slot);
            let cell = match junction {
                Some(junction) => self.join(junction, &[new, old]),
                None => self.choose(guard, new, old),
            };
            self.set_slot(slot, cell);
        }
        self.guarded_writes.clear();
        Ok(())
    }

    /// Runs `body` only where the condition holds. The junction after it has the edge from `body` first.
    fn branch_around<T>(
        &mut self,
        condition: Condition,
        body: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<(u32, T)> {
        let (header, taken, after) = (self.block, self.func.add_block(), self.func.add_block());
        let [yes, no] = if condition.holds { [taken, after] } else { [after, taken] };
        self.checked().branch(condition.value, yes, no);
        self.func.blocks[header].merge = Merge::Selection(after);
        self.block = taken;
        // Lenient mode goes on after an error, so the branch is finished in any case. So is a switch.
        let result = body(self);
        self.checked().jump(after, &[]);
        let edges = [(self.block, 0), (header, u32::from(condition.holds))];
        self.block = after;
        Ok((self.add_junction(edges.into(), 2), result?))
    }

    /// The cells that `body` gives where `condition` holds, and zeros elsewhere.
    pub fn only_if(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> Outcome<Cells>) -> Outcome<Cells> {
        let (junction, cells) = self.branch_around(Condition { value: condition, holds: true }, body)?;
        Ok(cells.into_iter().map(|cell| self.join(junction, &[cell, Cell::ZERO])).collect())
    }

    /// The cells that `arm` gives for the position of the selector among `cases`, and zeros if it is none of them.
    pub fn switch(
        &mut self,
        selector: Value,
        cases: Vec<u32>,
        mut arm: impl FnMut(&mut Self, usize) -> Outcome<Cells>,
    ) -> Outcome<Cells> {
        let (header, after) = (self.block, self.func.add_block());
        let (mut edges, mut ends) = (vec![Edge::from(after)], SmallVec::from_slice(&[(header, 0)]));
        let mut results = Vec::with_capacity(cases.len());
        for position in 0..cases.len() {
            self.block = self.func.add_block();
            edges.push(self.block.into());
            results.push(arm(self, position));
            self.checked().jump(after, &[]);
            ends.push((self.block, 0));
        }
        self.func.blocks[header].terminator = Terminator::Switch { selector, cases, edges };
        self.func.blocks[header].merge = Merge::Selection(after);
        self.block = after;
        let results = results.into_iter().collect::<Outcome<Vec<_>>>()?;
        let junction = self.add_junction(ends, results.len() as u32 + 1);
        let inputs = |nth: usize| [Cell::ZERO].into_iter().chain(results.iter().map(|cells| cells[nth])).collect();
        let columns: Vec<Cells> = (0..results.first().map_or(0, Cells::len)).map(inputs).collect();
        Ok(columns.iter().map(|inputs| self.join(junction, inputs)).collect())
    }

    /// Ends the invocation where `condition` holds.
    pub fn discard_if(&mut self, condition: Value) {
        let (dead, alive) = (self.func.add_block(), self.func.add_block());
        self.checked().branch(condition, dead, alive);
        self.func.blocks[dead].terminator = Terminator::Discard;
        self.func.blocks[self.block].merge = Merge::Selection(alive);
        self.block = alive;
    }

    /// Repeats `attempt` on a guess at a word until it gives the guess back, and gives that.
    pub fn until_stable(&mut self, attempt: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let (again, done, first) = (self.func.add_block(), self.func.add_block(), self.word(0));
        let guess = self.func.add_param(again, Type::I32);
        self.checked().jump(again, &[first]);
        self.func.blocks[again].merge = Merge::Loop { exit: done, latch: None };
        self.block = again;
        let found = attempt(self, guess);
        let is_stable = self.int(Op::IEq, found, guess);
        self.checked().branch(is_stable, done, Edge::new(again, &[found]));
        self.block = done;
        found
    }
}
