//! Notices that a group has come back to an earlier state, so that a loop which makes no progress is not waited for.
//!
//! A state is remembered each time the work has doubled, which finds any cycle soon after it has come round.

use super::{Lane, Machine};
use crate::machine::{Cell, Resources};

/// No state is remembered in a run that is shorter than this, or than copying the state takes.
const LEAST_WORK: u64 = 1 << 16;
/// How often all the registers are compared with one remembered state.
const MAX_SCANS: u32 = 32;

pub(super) struct Cycles {
    next_at: u64,
    work: u64,
    earlier: Option<Snapshot>,
}

struct Snapshot {
    block: u32,
    lanes: Vec<Lane>,
    cells: Vec<Cell>,
    resources: Resources,
    /// The cell that differed last time, which is most likely a counter that differs again.
    telltale: usize,
    scans: u32,
}

impl Cycles {
    pub fn new(machine: &Machine<'_>) -> Self {
        Self { next_at: LEAST_WORK.max(machine.cells.len() as u64), work: 0, earlier: None }
    }

    /// Before `block` runs, and after the one that took `work`.
    pub fn has_closed(&mut self, machine: &Machine<'_>, block: u32, work: u64) -> bool {
        self.work += work;
        if self.work >= self.next_at {
            self.next_at = 2 * self.work;
            let (lanes, cells, resources) = (machine.lanes.clone(), machine.cells.to_vec(), machine.resources.clone());
            self.earlier = Some(Snapshot { block, lanes, cells, resources, telltale: 0, scans: 0 });
            return false;
        }
        self.earlier.as_mut().is_some_and(|earlier| earlier.block == block && earlier.is_state_of(machine))
    }
}

impl Snapshot {
    fn is_state_of(&mut self, machine: &Machine<'_>) -> bool {
        if self.scans == MAX_SCANS || self.cells[self.telltale] != machine.cells[self.telltale] {
            return false;
        }
        self.scans += 1;
        match self.cells.iter().zip(&*machine.cells).position(|(then, now)| then != now) {
            Some(differing) => {
                self.telltale = differing;
                false
            }
            None => self.lanes == machine.lanes && self.resources == *machine.resources,
        }
    }
}
