//! Operations across lanes.

use super::{Machine, Result};
use crate::evaluate::code::{Fold, KILLED, Reg, Scope, SubgroupOperation as Operation};
use crate::evaluate::ranges::Estimate;
use crate::machine::{Cell, Reason, State, Stop, Undefined};
use spirv::GroupOperation;

impl Machine<'_> {
    pub(super) fn converge(&self, scope: Scope, active: &[usize]) -> Result {
        let size = match scope {
            Scope::Quad => 4,
            Scope::Subgroup => self.group.subgroup_size() as usize,
            Scope::Group => self.lanes.len(),
        };
        for present in active.chunk_by(|a, b| a / size == b / size) {
            // A subgroup goes on without the lanes that were discarded, but a quad needs all four.
            let members = self.lanes[present[0] / size * size..].iter().take(size);
            let expected = if scope == Scope::Quad { size } else { members.filter(|lane| lane.next != KILLED).count() };
            if present.len() != expected {
                let detail = format!("only lanes {present:?} of a group of {expected} get there together");
                return Err(Stop::undefined(Undefined::Divergence, detail));
            }
        }
        Ok(())
    }

    /// The likely lanes are those that have taken the same branches, so a run that guesses goes on with them.
    pub(super) fn gather(&self, active: &[usize]) -> Result {
        let Err(stop) = self.converge(Scope::Subgroup, active) else { return Ok(()) };
        if self.probe.guesses {
            self.probe.has_guessed.set(true);
            Ok(())
        } else if self.code.estimates {
            self.undecided.set(active.first().copied());
            Err(Stop::new(Reason::Unspecified, stop.detail))
        } else {
            Err(stop)
        }
    }

    pub(super) fn subgroup(
        &mut self,
        operation: Operation,
        dst: Reg,
        value: Reg,
        operand: Reg,
        active: &[usize],
    ) -> Result {
        let size = self.group.subgroup_size() as usize;
        for members in active.chunk_by(|a, b| a / size == b / size) {
            let first = members[0];
            let (mut ballot, mut voters, mut state) = (0u128, 0u128, State::Known);
            for &lane in members {
                let vote = self.get(value, lane);
                ballot |= u128::from(vote.bits() != 0) << (lane % size);
                voters |= 1 << (lane % size);
                state = state.max(vote.state());
            }
            if matches!(operation, Operation::Broadcast | Operation::Rotate(_))
                && members.iter().any(|&lane| self.get(operand, lane) != self.get(operand, first))
            {
                return Err(Stop::undefined(Undefined::NotUniform, "the lanes name different lanes or distances"));
            }
            let vote = |result: u32| Cell::new(if state == State::Known { result.into() } else { 0 }, state);
            self.compute(dst, members, |m, lane| match operation {
                Operation::Elect => Cell::word((lane == first).into()),
                Operation::Lane => Cell::word((lane % size) as u32),
                Operation::Size => Cell::word(size as u32),
                Operation::All => vote((ballot == voters).into()),
                Operation::Any => vote((ballot != 0).into()),
                Operation::AllEqual => vote((ballot == 0 || ballot == voters).into()),
                Operation::Ballot(word) => vote(ballot.checked_shr(32 * u32::from(word)).unwrap_or(0) as u32),
                Operation::First => m.get(value, first),
                _ if m.get(operand, lane).state() == State::Unspecified => Cell::UNSPECIFIED,
                _ => source(operation, (lane % size) as u64, size as u64, m.get(operand, lane))
                    .filter(|&source| source < size as u64 && voters >> source & 1 == 1)
                    .map_or(Cell::POISON, |source| m.get(value, lane / size * size + source as usize)),
            });
        }
        Ok(())
    }

    pub(super) fn fold(&mut self, fold: &Fold, dst: Reg, value: Reg, active: &[usize]) {
        let size = self.group.subgroup_size() as usize;
        self.compute(dst, active, |m, lane| {
            let takes_part = |&other: &usize| match fold.operation {
                _ if other / size != lane / size => false,
                GroupOperation::InclusiveScan => other <= lane,
                GroupOperation::ExclusiveScan => other < lane,
                GroupOperation::ClusteredReduce => other / fold.cluster == lane / fold.cluster,
                _ => true,
            };
            let terms = active.iter().copied().filter(takes_part).map(|other| m.get(value, other));
            // Estimates allow for the rounding of two terms too.
            let most_terms = if m.code.estimates { 1 } else { 2 };
            let is_sure = !(fold.depends_on_order && m.code.ranges && terms.clone().count() > most_terms);
            if !is_sure && !m.code.estimates {
                return Cell::UNSPECIFIED;
            }
            let combine = |x, y| m.apply(fold.function, fold.number, fold.number, [x, y, x, y]);
            let likely = terms.reduce(combine).unwrap_or(Cell::known(fold.identity));
            if is_sure { likely } else { m.settle(Estimate::guess(likely)) }
        });
    }
}

/// Which lane of the subgroup a shuffle reads.
fn source(operation: Operation, own: u64, size: u64, operand: Cell) -> Option<u64> {
    let operand = operand.is_known().then_some(operand.bits())?;
    match operation {
        Operation::ShuffleXor => Some(own ^ operand),
        Operation::ShuffleUp => own.checked_sub(operand),
        Operation::ShuffleDown => own.checked_add(operand),
        Operation::Rotate(cluster) => {
            let cluster = Some(cluster.map_or(size, u64::from)).filter(|it| it.is_power_of_two() && *it <= size)?;
            Some(own - own % cluster + own.wrapping_add(operand) % cluster)
        }
        Operation::QuadBroadcast => (operand < 4).then_some(own / 4 * 4 + operand),
        Operation::QuadSwap => [1, 2, 3].get(operand as usize).map(|flipped| own ^ flipped),
        _ => Some(operand),
    }
}
