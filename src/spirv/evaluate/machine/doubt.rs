//! What a run does where a float's error leaves something open: it guesses, or it does without the lane.

use super::{Machine, Result};
use crate::evaluate::code::KILLED;
use crate::evaluate::number::Number;
use crate::evaluate::ranges::{Estimate, Operation};
use crate::evaluate::scalar::{self, Function};
use crate::machine::{Cell, Reason, State, Stop};

impl Machine<'_> {
    pub(super) fn settle(&self, estimate: Estimate) -> Cell {
        if estimate.likely == estimate.sure || !self.probe.guesses {
            return estimate.sure;
        }
        self.probe.has_guessed.set(true);
        estimate.likely
    }

    /// An operation that has no rule for ranges, so that it takes an inexact float by its bits.
    #[inline]
    pub(super) fn apply(&self, function: Function, from: Number, to: Number, cells: [Cell; 4]) -> Cell {
        let sure = scalar::apply(function, from, to, cells);
        if sure.state() == State::Unspecified && self.probe.guesses {
            return self.settle(Estimate::guess(scalar::apply(function, from, to, cells.map(Cell::likeliest))));
        }
        sure
    }

    pub(super) fn operate(&self, operation: &Operation, cells: &[Cell]) -> Cell {
        if !self.code.estimates {
            return operation.evaluate(cells);
        }
        if !operation.is_coarse() {
            return self.settle(operation.estimate(cells));
        }
        self.probe.was_coarse.set(true);
        let result = self.settle(operation.estimate(cells));
        if self.probe.may_be_coarse { result } else { operation.without_coarse_error(cells, result) }
    }

    /// What an atomic gives a helper invocation. Shaders that build lists branch on it, and that does no harm.
    pub(super) fn result_of_helper(&self) -> Cell {
        if self.code.ranges { self.settle(Estimate::guess(Cell::known(0))) } else { Cell::UNDEFINED }
    }

    pub(super) fn leave_out_lost_lanes(&mut self) {
        for lane in 0..self.lanes.len() {
            if self.probe.is_lost(self.group, lane) {
                self.lanes[lane].next = KILLED;
            }
        }
    }

    /// Ends the lane that cannot tell where to go or what to access, and those that it exchanges values with. What they
    /// have stored by then stays, so the run only serves to find such lanes. Any other stop is passed on.
    #[cold]
    pub(super) fn go_on_without_lanes(&mut self, stop: Stop, step: usize, active: &mut Vec<usize>) -> Result {
        let Some(lane) = self.undecided.take().filter(|_| self.code.estimates) else {
            return Err(self.locate(stop, step));
        };
        let cause = if self.probe.lost.cause.is_none() { self.locate(stop, step) } else { stop };
        self.probe.lose(self.group, lane, cause);
        self.leave_out_lost_lanes();
        active.retain(|&lane| self.lanes[lane].next != KILLED);
        Ok(())
    }

    /// In a quad that is not whole, derivatives and implicit levels are undefined, but nothing else is.
    pub(super) fn converge_loosely(&self, active: &[usize]) -> Result {
        let Some(present) = active.chunk_by(|a, b| a / 4 == b / 4).find(|present| present.len() != 4) else {
            return Ok(());
        };
        self.probe.had_partial_quad.set(true);
        if self.probe.guesses {
            self.probe.has_guessed.set(true);
            return Ok(());
        }
        self.undecided.set(Some(present[0]));
        Err(Stop::new(Reason::Unspecified, format!("only lanes {present:?} of a quad get there together")))
    }
}
