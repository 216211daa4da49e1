//! Walks the steps, carrying along each edge the registers that its construct may write.

use super::steps::Step;
use super::{Lanes, Translator, X, ZEROS};
use crate::front::assembly::Outcome;
use crate::front::cells::{Cell, Cells, HoldsCells};
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{File, Opcode};
use crate::ir::{Block, Edge, Function, Merge, Op, Stage, Terminator, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

#[derive(Default)]
pub struct Flow {
    /// The first is the main program.
    frames: Vec<Frame>,
    /// No edge leads to the current place.
    is_dead: bool,
    /// For each slot, the last construct that was found to write it.
    seen_by: Vec<u32>,
    /// The work that carrying registers has taken.
    pub carried: usize,
    /// A kill only demotes, so that later derivatives stay right.
    pub kills_by_demoting: bool,
}

/// A construct that is open.
struct Frame {
    opener: Opcode,
    header: Block,
    /// The slots that it may write. Each arrival has a cell for each.
    slots: Vec<u32>,
    /// What they held at its start.
    start: Vec<Cell>,
    exit: Meeting,
    /// For a loop, the end of a round.
    again: Meeting,
    /// For a loop: the junction of its header, and where the two inputs for each of its slots start.
    junction: u32,
    first_input: usize,
    /// The position in the header's terminator of the last `CASE` so far.
    last_case: u32,
    /// The header's edge for `ELSE` or `DEFAULT` has its target.
    has_last_arm: bool,
}

/// The edges that lead to a block which is not made yet.
#[derive(Default)]
struct Meeting {
    edges: SmallVec<[(Block, u32); 2]>,
    /// Those of the frame's slots, for one edge after the other.
    cells: Vec<Cell>,
}

impl Meeting {
    fn add(&mut self, edge: (Block, u32), cells: impl Iterator<Item = Cell>) {
        self.edges.push(edge);
        self.cells.extend(cells);
    }
}

/// The target of an edge until its block is made.
const PENDING: Block = Function::ENTRY;
/// Positions in a terminator.
const IF_TRUE: u32 = 0;
const IF_FALSE: u32 = 1;
const DEFAULT: u32 = 0;

impl<'a> Translator<'a> {
    pub fn walk(&mut self, steps: &[Step<'a>]) -> Outcome {
        use Opcode::*;
        self.flow.kills_by_demoting = self.stage == Stage::Fragment && derives_after_kill(steps);
        self.open(End, self.output_slots().collect());
        let mut next = 0;
        while let Some(step) = steps.get(next) {
            let opcode = step.instruction.opcode;
            self.begin(step.instruction);
            next += 1;
            match opcode {
                Else | Case | Default => self.start_arm(opcode),
                Endif | Endswitch | Endsub => self.close(),
                Endloop => self.close_loop(),
                If | Uif | Bgnloop | Switch | Cal if self.flow.is_dead => next = step.end + 1,
                _ if self.flow.is_dead => {}
                If | Uif => self.open_if(&steps[next..step.end])?,
                Bgnloop => self.open_loop(&steps[next..step.end]),
                Switch => self.open_switch(steps, next, step.end)?,
                Cal => self.open_over(Cal, &steps[next..step.end]),
                Brk => self.leave(|opener| matches!(opener, Bgnloop | Switch), false),
                Cont => self.leave(|opener| opener == Bgnloop, true),
                Ret => self.leave(|opener| matches!(opener, Cal | End), false),
                End => self.leave(|opener| opener == End, false),
                _ => self.instruction()?,
            }
            self.check_size()?;
        }
        self.close();
        if !self.flow.is_dead {
            // A geometry shader's outputs leave with each vertex.
            if self.stage != Stage::Geometry {
                self.store_outputs();
            }
            self.checked().terminate(Terminator::Return(None));
        }
        Ok(())
    }

    fn open(&mut self, opener: Opcode, slots: Vec<u32>) {
        let start = slots.iter().map(|&slot| self.registers.cells[slot as usize]).collect();
        self.flow.carried += slots.len();
        let (header, exit, again) = (self.block, Meeting::default(), Meeting::default());
        let frame = Frame {
            opener,
            header,
            slots,
            start,
            exit,
            again,
            junction: 0,
            first_input: 0,
            last_case: 0,
            has_last_arm: false,
        };
        self.flow.frames.push(frame);
    }

    fn open_over(&mut self, opener: Opcode, body: &[Step<'a>]) {
        let mut seen_by = std::mem::take(&mut self.flow.seen_by);
        seen_by.resize(self.registers.cells.len(), 0);
        // The count grows with each construct, so it tells this one from all before.
        self.flow.carried += body.len() + 1;
        let (stamp, mut slots, mut candidates) = (self.flow.carried as u32, Vec::new(), 0);
        for destination in body.iter().flat_map(|step| self.shader.destinations(step.instruction)) {
            if candidates > limits::LANES {
                break;
            }
            for slot in self.slots_written_by(destination) {
                candidates += 1;
                if std::mem::replace(&mut seen_by[slot as usize], stamp) != stamp {
                    slots.push(slot);
                }
            }
        }
        self.flow.seen_by = seen_by;
        self.flow.carried += candidates;
        self.open(opener, slots);
    }

    fn open_if(&mut self, body: &[Step<'a>]) -> Outcome {
        let condition = if self.inst.opcode == Opcode::If {
            let x = self.source(0, X, Type::F32)?;
            self.op_number(Op::FUnordNe, x, 0.0)
        } else {
            self.source_truth()?
        };
        self.open_over(Opcode::If, body);
        self.checked().branch(condition, PENDING, PENDING);
        self.enter((self.block, IF_TRUE));
        Ok(())
    }

    /// Goes on in a new block, to which one edge leads.
    fn enter(&mut self, (from, position): (Block, u32)) {
        self.block = self.func.add_block();
        self.func.blocks[from].terminator.edges_mut()[position as usize].target = self.block;
    }

    fn open_switch(&mut self, steps: &[Step<'a>], first: usize, end: usize) -> Outcome {
        let selector = self.source(0, X, Type::I32)?;
        let (mut cases, mut seen, mut next) = (Vec::new(), FxHashSet::default(), first);
        while next < end {
            let step = steps[next];
            next = next.max(step.end) + 1;
            if step.instruction.opcode == Opcode::Case {
                self.begin(step.instruction);
                if self.sources[0].file != File::Immediate {
                    return Err(self.misuse("takes an immediate"));
                }
                let case = self.constant_source(0)?;
                if !seen.insert(case) {
                    return Err(self.misuse("repeats the value of an earlier one"));
                }
                cases.push(case);
            }
        }
        self.open_over(Opcode::Switch, &steps[first..end]);
        let edges = vec![Edge::from(PENDING); cases.len() + 1];
        self.checked().terminate(Terminator::Switch { selector, cases, edges });
        self.flow.is_dead = true;
        Ok(())
    }

    fn start_arm(&mut self, opcode: Opcode) {
        if opcode == Opcode::Else {
            self.leave(|_| true, false);
        }
        let mut frame = self.flow.frames.pop().expect("constructs nest");
        frame.last_case += u32::from(opcode == Opcode::Case);
        frame.has_last_arm |= opcode != Opcode::Case;
        let position = match opcode {
            Opcode::Case => frame.last_case,
            Opcode::Else => IF_FALSE,
            _ => DEFAULT,
        };
        let mut meeting = Meeting::default();
        meeting.add((frame.header, position), frame.start.iter().copied());
        // The arm before may fall through.
        self.arrive(&mut meeting, &frame.slots);
        self.meet(meeting, &frame.slots);
        self.flow.frames.push(frame);
    }

    /// Ends the current block, if it is alive, with a jump to the meeting.
    fn arrive(&mut self, meeting: &mut Meeting, slots: &[u32]) {
        if !std::mem::replace(&mut self.flow.is_dead, true) {
            self.checked().jump(PENDING, &[]);
            meeting.add((self.block, 0), slots.iter().map(|&slot| self.registers.cells[slot as usize]));
            self.flow.carried += slots.len();
        }
    }

    /// Jumps to the end of the innermost construct that `is_target`, or to the end of its round.
    fn leave(&mut self, is_target: impl Fn(Opcode) -> bool, goes_round: bool) {
        let mut frames = std::mem::take(&mut self.flow.frames);
        let frame = frames.iter_mut().rfind(|frame| is_target(frame.opener)).expect("the steps were checked");
        self.arrive(if goes_round { &mut frame.again } else { &mut frame.exit }, &frame.slots);
        self.flow.frames = frames;
    }

    /// Goes on where the edges meet, if there are any.
    fn meet(&mut self, Meeting { edges, cells }: Meeting, slots: &[u32]) {
        self.flow.is_dead = edges.is_empty();
        self.flow.carried += slots.len();
        if self.flow.is_dead {
            return;
        }
        self.block = self.func.add_block();
        for &(from, position) in &edges {
            self.func.blocks[from].terminator.edges_mut()[position as usize].target = self.block;
        }
        let count = edges.len() as u32;
        let (junction, mut inputs) = (self.add_junction(edges, count), Cells::new());
        for (position, &slot) in slots.iter().enumerate() {
            inputs.clear();
            inputs.extend(cells[position..].iter().step_by(slots.len()).copied());
            self.registers.cells[slot as usize] = self.join(junction, &inputs);
        }
    }

    fn close(&mut self) {
        let mut frame = self.flow.frames.pop().expect("constructs nest");
        let is_selection = matches!(frame.opener, Opcode::If | Opcode::Switch);
        self.arrive(&mut frame.exit, &frame.slots);
        if is_selection && !frame.has_last_arm {
            let position = if frame.opener == Opcode::If { IF_FALSE } else { DEFAULT };
            frame.exit.add((frame.header, position), frame.start.iter().copied());
        }
        match frame.exit.edges[..] {
            // A subroutine with one way out goes on in the block of that.
            [(from, _)] if !is_selection => {
                (self.block, self.flow.is_dead) = (from, false);
                for (&slot, cell) in frame.slots.iter().zip(frame.exit.cells) {
                    self.registers.cells[slot as usize] = cell;
                }
            }
            _ => self.meet(frame.exit, &frame.slots),
        }
        if is_selection && !self.flow.is_dead {
            self.func.blocks[frame.header].merge = Merge::Selection(self.block);
        }
    }

    fn open_loop(&mut self, body: &[Step<'a>]) {
        self.open_over(Opcode::Bgnloop, body);
        let entry = (self.block, 0);
        self.checked().jump(PENDING, &[]);
        self.enter(entry);
        let mut frame = self.flow.frames.pop().expect("it was just opened");
        (frame.header, frame.junction) = (self.block, self.add_junction([entry].into_iter().collect(), 2));
        frame.first_input = self.cells.join_inputs.len();
        for (&slot, &cell) in frame.slots.iter().zip(&frame.start) {
            self.registers.cells[slot as usize] = self.join(frame.junction, &[cell, Cell::UNKNOWN]);
        }
        self.flow.frames.push(frame);
        // The header is left to the loop, since a block has only one merge point.
        self.checked().jump(PENDING, &[]);
        self.enter((self.block, 0));
    }

    fn close_loop(&mut self) {
        let mut frame = self.flow.frames.pop().expect("constructs nest");
        if !frame.again.edges.is_empty() {
            self.arrive(&mut frame.again, &frame.slots);
            self.meet(frame.again, &frame.slots);
        }
        if !self.flow.is_dead {
            self.checked().jump(frame.header, &[]);
            self.cells.junctions[frame.junction as usize].edges.push((self.block, 0));
            let joins = self.cells.join_inputs[frame.first_input..].chunks_mut(2);
            for (inputs, &slot) in joins.zip(&frame.slots) {
                inputs[1] = self.registers.cells[slot as usize];
            }
        }
        self.meet(frame.exit, &frame.slots);
        if !self.flow.is_dead {
            self.func.blocks[frame.header].merge = Merge::Loop { exit: self.block, latch: None };
        }
    }

    /// Ends the invocation.
    pub fn discard(&mut self) {
        self.checked().terminate(Terminator::Discard);
        self.flow.is_dead = true;
    }

    /// What `arm` gives for the case that equals the selector, and zeros if none does. It must write no register.
    pub fn switch(
        &mut self,
        selector: Value,
        cases: Vec<u32>,
        mut arm: impl FnMut(&mut Self, u32) -> Outcome<Lanes>,
    ) -> Outcome<Lanes> {
        let (header, after) = (self.block, self.func.add_block());
        let (mut edges, mut ends, mut results) = (vec![Edge::from(after)], SmallVec::new(), vec![ZEROS]);
        ends.push((header, DEFAULT));
        for &case in &cases {
            self.block = self.func.add_block();
            edges.push(self.block.into());
            results.push(arm(self, case)?);
            self.checked().jump(after, &[]);
            ends.push((self.block, 0));
        }
        self.func.blocks[header].terminator = Terminator::Switch { selector, cases, edges };
        Ok(self.join_arms(header, after, ends, &results))
    }

    /// What `body` gives where `condition` holds, and zeros elsewhere. It must write no register.
    pub fn only_if(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> Outcome<Lanes>) -> Outcome<Lanes> {
        let (header, taken, after) = (self.block, self.func.add_block(), self.func.add_block());
        self.checked().branch(condition, taken, after);
        self.block = taken;
        let result = body(self)?;
        self.checked().jump(after, &[]);
        Ok(self.join_arms(header, after, [(self.block, 0), (header, IF_FALSE)].into(), &[result, ZEROS]))
    }

    fn join_arms(&mut self, header: Block, after: Block, ends: SmallVec<[(Block, u32); 2]>, arms: &[Lanes]) -> Lanes {
        self.func.blocks[header].merge = Merge::Selection(after);
        self.block = after;
        let junction = self.add_junction(ends, arms.len() as u32);
        [0, 1, 2, 3].map(|lane| self.join(junction, &arms.iter().map(|arm| arm[lane]).collect::<Cells>()))
    }

    /// Repeats `attempt` on a guess at a word until it gives the guess back, and gives that.
    pub fn until_stable(&mut self, attempt: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let (again, done, first) = (self.func.add_block(), self.func.add_block(), self.word(0));
        let guess = self.func.add_param(again, Type::I32);
        self.checked().jump(again, &[first]);
        self.func.blocks[again].merge = Merge::Loop { exit: done, latch: None };
        self.block = again;
        let found = attempt(self, guess);
        let is_stable = self.op(Op::IEq, &[found, guess]);
        self.checked().branch(is_stable, done, Edge::new(again, &[found]));
        self.block = done;
        found
    }
}

/// Whether a derivative follows a kill, with no loop that a killed invocation might then never leave.
fn derives_after_kill(steps: &[Step<'_>]) -> bool {
    use Opcode::*;
    let opcodes = || steps.iter().map(|step| step.instruction.opcode);
    let after_kill = || opcodes().skip_while(|opcode| !matches!(opcode, Kill | KillIf));
    after_kill().any(|opcode| matches!(opcode, Ddx | Ddy | DdxFine | DdyFine | Tex | Tex2 | Txp | Txb | Txb2 | Lodq))
        && !after_kill().any(|opcode| opcode == Endloop)
}
