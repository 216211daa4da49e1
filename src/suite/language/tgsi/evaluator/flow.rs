//! The instructions that give no result: control flow, and discarding.

use super::{Lane, Machine, Status, decided, not_modelled};
use crate::language::textual::float::{SINGLE, word};
use shadewright_recompiler::front::tgsi::syntax::Opcode::{self, *};
use shadewright_recompiler::front::tgsi::syntax::{Instruction, Shader};
use shadewright_spirv::machine::{Reason, Stop};

/// For each instruction, the one that opens the innermost construct that it is in or closes.
pub struct Nesting(Vec<Option<usize>>);

impl Nesting {
    pub fn of(shader: &Shader) -> Self {
        let (mut open, mut parents) = (Vec::new(), Vec::new());
        for (index, inst) in shader.instructions.iter().enumerate() {
            parents.push(open.last().copied());
            match inst.opcode {
                If | Uif | Bgnloop | Switch | Bgnsub => open.push(index),
                Endif | Endloop | Endswitch | Endsub => drop(open.pop()),
                _ => {}
            }
        }
        Self(parents)
    }

    pub fn is_outermost(&self, index: usize) -> bool {
        self.0[index].is_none()
    }
}

fn ill_nested() -> Stop {
    Stop::new(Reason::Malformed, "the constructs are not nested")
}

impl Machine<'_> {
    /// The instructions with one of these opcodes that are directly in the construct which `start` opens.
    fn parts(&self, start: usize, opcodes: &[Opcode]) -> Vec<usize> {
        let is_part = |&index: &usize| {
            self.nesting.0[index] == Some(start) && opcodes.contains(&self.shader.instructions[index].opcode)
        };
        (start..self.nesting.0.len()).filter(is_part).collect()
    }

    fn after_first(&self, start: usize, opcodes: &[Opcode]) -> Result<usize, Stop> {
        self.parts(start, opcodes).first().map(|index| index + 1).ok_or_else(ill_nested)
    }

    /// The start of the innermost construct of one of these kinds.
    fn enclosing(&self, index: usize, opcodes: &[Opcode]) -> Result<usize, Stop> {
        let mut starts = std::iter::successors(self.nesting.0[index], |&start| self.nesting.0[start]);
        starts.find(|&start| opcodes.contains(&self.shader.instructions[start].opcode)).ok_or_else(ill_nested)
    }

    fn case_for(&self, lane: &Lane, switch: usize, selector: u32) -> Result<usize, Stop> {
        for case in self.parts(switch, &[Case]) {
            if decided(word(self.sources(lane, &self.shader.instructions[case])?[0][0]))? == selector {
                return Ok(case);
            }
        }
        self.after_first(switch, &[Default, Endswitch])
    }

    pub(super) fn control(&mut self, lane: &mut Lane, inst: &Instruction) -> Result<(), Stop> {
        let (here, source) = (lane.next - 1, self.sources(lane, inst)?[0]);
        match inst.opcode {
            If if decided(SINGLE.value(source[0]))? != 0.0 => {}
            Uif if decided(word(source[0]))? != 0 => {}
            If | Uif => lane.next = self.after_first(here, &[Else, Endif])?,
            Else => lane.next = self.after_first(self.enclosing(here, &[If, Uif])?, &[Endif])?,
            Endloop | Cont => lane.next = self.enclosing(here, &[Bgnloop])?,
            Brk => lane.next = self.after_first(self.enclosing(here, &[Bgnloop, Switch])?, &[Endloop, Endswitch])?,
            Switch => lane.next = self.case_for(lane, here, decided(word(source[0]))?)?,
            Cal => {
                lane.returns.push(lane.next);
                lane.next = inst.label.ok_or_else(ill_nested)? as usize + 1;
            }
            Bgnsub => lane.next = self.after_first(here, &[Endsub])?,
            Ret | Endsub => match lane.returns.pop() {
                Some(next) => lane.next = next,
                None => lane.status = Status::Ended,
            },
            End => lane.status = Status::Ended,
            Kill => self.kill(lane),
            KillIf => {
                for cell in source {
                    if decided(SINGLE.value(cell))? < 0.0 {
                        self.kill(lane);
                    }
                }
            }
            Demote => self.output.lanes[lane.index as usize].discarded = true,
            Nop | Endif | Bgnloop | Case | Default | Endswitch | Membar => {}
            other => return Err(not_modelled(other.name())),
        }
        Ok(())
    }

    fn kill(&mut self, lane: &mut Lane) {
        self.output.lanes[lane.index as usize].discarded = true;
        lane.status = Status::Ended;
    }
}
