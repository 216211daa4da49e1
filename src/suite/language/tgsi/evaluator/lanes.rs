//! The instructions that look at other lanes: barriers, derivatives and votes.

use super::arithmetic::truth;
use super::{Lane, Machine, Status};
use crate::language::textual::float::{OPEN, SINGLE, Vector, word};
use shadewright_recompiler::front::tgsi::syntax::Opcode::{self, *};
use shadewright_spirv::machine::{Cell, Stop, Undefined};
use std::array::from_fn;

pub fn looks_at_others(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Barrier | Ddx | Ddy | DdxFine | DdyFine | VoteAny | VoteAll | VoteEq | Ballot | ReadFirst | ReadInvoc
    )
}

impl Machine<'_> {
    /// Runs the instructions at which lanes wait. A result is open unless all lanes are at one that no construct holds.
    pub(super) fn meet(&mut self, lanes: &mut [Lane]) -> Result<(), Stop> {
        let are_together = lanes.iter().all(|lane| lane.status == Status::Waiting && lane.next == lanes[0].next);
        let mut operands = Vec::new();
        if are_together && self.nesting.is_outermost(lanes[0].next - 1) {
            let inst = &self.shader.instructions[lanes[0].next - 1];
            operands = lanes.iter().map(|lane| self.sources(lane, inst)).collect::<Result<_, _>>()?;
        }
        for lane in lanes.iter_mut().filter(|lane| lane.status == Status::Waiting) {
            let (inst, index) = (&self.shader.instructions[lane.next - 1], lane.index as usize);
            lane.status = Status::Running;
            let result = match inst.opcode {
                Barrier if are_together => continue,
                Barrier => return Err(Stop::undefined(Undefined::Divergence, "not every lane reaches a barrier")),
                Ddx | Ddy | DdxFine | DdyFine => {
                    operands.chunks_exact(4).nth(index / 4).map(|quad| derivative(inst.opcode, quad, index % 4))
                }
                opcode => {
                    let size = self.group.subgroup_size() as usize;
                    operands.chunks(size).nth(index / size).and_then(|subgroup| vote(opcode, subgroup))
                }
            };
            self.write(lane, inst, 0, result.unwrap_or([OPEN; 4]))?;
        }
        Ok(())
    }
}

/// One that is not fine may be that of either row or column.
fn derivative(opcode: Opcode, quad: &[[Vector; 4]], own: usize) -> Vector {
    let step = if matches!(opcode, Ddx | DdxFine) { 1 } else { 2 };
    let at = |lane: usize, channel: usize| {
        let [from, to] = [lane & !step, lane | step].map(|lane| SINGLE.value(quad[lane][0][channel]));
        from.zip(to).map_or(OPEN, |(from, to)| SINGLE.of_any_zero(to - from))
    };
    let is_fine = matches!(opcode, DdxFine | DdyFine);
    from_fn(|channel| if is_fine { at(own, channel) } else { at(0, channel).union(at(3, channel), 32) })
}

fn vote(opcode: Opcode, subgroup: &[[Vector; 4]]) -> Option<Vector> {
    let words = |nth: usize| subgroup.iter().map(|sources| word(sources[nth][0])).collect::<Option<Vec<_>>>();
    let agreed = |words: &[u32]| words.iter().all(|&word| word == words[0]).then_some(words[0]);
    let in_x = |holds: bool| [Cell::word(truth(holds)), OPEN, OPEN, OPEN];
    Some(match opcode {
        ReadFirst => subgroup[0][0],
        ReadInvoc => subgroup.get(agreed(&words(1)?)? as usize)?[0],
        VoteAny => in_x(words(0)?.iter().any(|&word| word != 0)),
        VoteAll => in_x(words(0)?.iter().all(|&word| word != 0)),
        // The operand is a boolean.
        VoteEq => in_x(agreed(&words(0).filter(|all| all.iter().all(|&word| word == truth(word != 0)))?).is_some()),
        _ => {
            let bits = words(0)?.iter().rfold(0u64, |bits, &word| bits << 1 | u64::from(word != 0));
            [Cell::word(bits as u32), Cell::word((bits >> 32) as u32), OPEN, OPEN]
        }
    })
}
