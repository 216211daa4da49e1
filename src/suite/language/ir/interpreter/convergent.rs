//! The operations in which several lanes take part. Each needs its whole quad, subgroup or group, so a lane that has
//! returned or been discarded is missed like one that went another way.

use super::arithmetic::{from_bits_of, worst_state};
use super::machine::{Machine, Step, decided};
use shadewright_recompiler::ir::{Op, Scalar, Scope};
use shadewright_spirv::machine::{Cell, Stop, Undefined};

const QUAD: usize = 4;

/// Where a lane is with respect to its interlocked section, of which it has at most one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Section {
    #[default]
    Before,
    Inside,
    After,
}

impl Machine<'_> {
    pub(super) fn barrier(&mut self, step: &Step<'_>) -> Result<(), Stop> {
        let barrier = step.inst.barrier();
        self.races.release(step.lanes, barrier);
        if step.inst.op == Op::Barrier {
            match barrier.execution {
                Scope::Subgroup => self.require_whole_subgroups(step)?,
                _ => self.require_whole(step, self.lanes.len(), "group")?,
            }
            self.races.meet(step.lanes, barrier.execution);
        }
        Ok(())
    }

    pub(super) fn convergent(&mut self, step: &Step<'_>) -> Result<(), Stop> {
        match step.inst.op {
            Op::DerivX | Op::DerivXFine => self.derivative(step, 1, 1),
            Op::DerivY | Op::DerivYFine => self.derivative(step, 2, 2),
            Op::DerivXCoarse => self.derivative(step, 1, 3),
            Op::DerivYCoarse => self.derivative(step, 2, 3),
            Op::InterlockBegin => self.interlock(step, Section::Before, Section::Inside),
            Op::InterlockEnd => self.interlock(step, Section::Inside, Section::After),
            op => {
                self.require_whole_subgroups(step)?;
                for subgroup in step.lanes.chunks(self.subgroup_size()) {
                    match op {
                        Op::BroadcastFirst | Op::Broadcast | Op::Shuffle => self.exchange(step, subgroup)?,
                        _ => self.vote(step, subgroup),
                    }
                }
                Ok(())
            }
        }
    }

    pub(super) fn require_whole_quads(&self, step: &Step<'_>) -> Result<(), Stop> {
        if !self.lanes.len().is_multiple_of(QUAD) {
            return Err(Stop::undefined(Undefined::Divergence, "the workgroup has no whole number of quads"));
        }
        self.require_whole(step, QUAD, "quad")
    }

    pub(super) fn require_whole_subgroups(&self, step: &Step<'_>) -> Result<(), Stop> {
        self.require_whole(step, self.subgroup_size(), "subgroup")
    }

    /// Once every lane has ended.
    pub(super) fn require_closed_sections(&self) -> Result<(), Stop> {
        match self.lanes.iter().position(|lane| lane.section == Section::Inside && !lane.is_killed) {
            Some(lane) => Err(Stop::undefined(Undefined::Divergence, format!("lane {lane} never ends its interlock"))),
            None => Ok(()),
        }
    }

    fn subgroup_size(&self) -> usize {
        self.group.subgroup_size() as usize
    }

    fn require_whole(&self, step: &Step<'_>, size: usize, unit: &str) -> Result<(), Stop> {
        for present in step.lanes.chunk_by(|a, b| a / size == b / size) {
            let expected = size.min(self.lanes.len() - present[0] / size * size);
            if present.len() != expected {
                let detail = format!("only {} of the {expected} lanes of a {unit} get there", present.len());
                return Err(Stop::undefined(Undefined::Divergence, detail));
            }
        }
        Ok(())
    }

    /// The difference from the lane with the bits `cleared` of the own one clear, to its neighbour along `axis`.
    fn derivative(&mut self, step: &Step<'_>, axis: usize, cleared: usize) -> Result<(), Stop> {
        self.require_whole_quads(step)?;
        let subtract = self.operation(Op::FSub, Scalar::F32);
        for (from, to) in step.arg(0).rows().zip(step.result.rows()) {
            for &lane in step.lanes {
                let pair = [lane & !cleared | axis, lane & !cleared].map(|lane| self.registers.get(from, lane));
                self.registers.set(to, lane, subtract.apply(pair));
            }
        }
        Ok(())
    }

    fn interlock(&mut self, step: &Step<'_>, from: Section, to: Section) -> Result<(), Stop> {
        self.require_whole_quads(step)?;
        for &lane in step.lanes {
            if std::mem::replace(&mut self.lanes[lane].section, to) != from {
                return Err(Stop::undefined(Undefined::Divergence, "an interlock begins once, and then ends once"));
            }
        }
        Ok(())
    }

    fn vote(&mut self, step: &Step<'_>, subgroup: &[usize]) {
        let row = step.arg(0).row;
        let votes = subgroup.iter().map(|&lane| self.registers.get(row, lane));
        let state = worst_state(votes.clone());
        let ballot = votes.rfold(0, |ballot, vote| ballot << 1 | vote.bits());
        let all = ballot.count_ones() as usize == subgroup.len();
        let result = match step.inst.op {
            Op::VoteAll => all.into(),
            Op::VoteAny => (ballot != 0).into(),
            Op::VoteEqual => (all || ballot == 0).into(),
            _ => ballot,
        };
        let words = [result & u64::from(u32::MAX), result >> 32, 0, 0].map(|word| from_bits_of(state, word));
        subgroup.iter().for_each(|&lane| self.registers.set_vector(step.result, lane, words));
    }

    fn exchange(&mut self, step: &Step<'_>, subgroup: &[usize]) -> Result<(), Stop> {
        let (op, size) = (step.inst.op, self.subgroup_size());
        for &lane in subgroup {
            let named_by = |lane| match op {
                Op::BroadcastFirst => Ok(0),
                _ => decided(self.registers.get(step.arg(1).row, lane), "the lane").map(|named| named as usize),
            };
            let named = named_by(lane)?;
            if op == Op::Broadcast && named != named_by(subgroup[0])? {
                return Err(Stop::undefined(Undefined::NotUniform, format!("lane {lane} names another source")));
            }
            if named >= size && step.is_unchecked() {
                self.registers.set_vector(step.result, lane, [Cell::POISON; 4]);
                continue;
            }
            let inactive = || Stop::undefined(Undefined::InactiveLane, format!("lane {lane} reads lane {named}"));
            let &source = subgroup.get(named % size).ok_or_else(inactive)?;
            for (from, to) in step.arg(0).rows().zip(step.result.rows()) {
                self.registers.set(to, lane, self.registers.get(from, source));
            }
        }
        Ok(())
    }
}
