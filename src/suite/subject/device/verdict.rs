//! What comes of running a case on a device.

use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::{Cell, Counts, Mismatch, Reason, Stop};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeviceResult {
    Agrees(Tally),
    /// The driver made the pipeline, and no more was asked of it.
    Compiled,
    /// Its stage and kind make a signature.
    Mismatch(Mismatch),
    /// The driver compiled it, but no result could be compared. The detail says whether it ran, and why.
    Inconclusive(Stop),
    /// It needs what the device lacks, so the driver never saw it. `reason` is one word, for counts.
    CannotRun {
        reason: String,
        detail: String,
    },
    /// A valid call failed: the device is lost or out of memory, or would not make the pipeline. It should be reopened.
    Failed {
        call: String,
        result: String,
    },
}

/// The scalars that a run wrote, by how closely they were compared. Memory that it left alone is checked but not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// By `stage as usize`.
    pub by_stage: [Counts; 6],
    /// Fragment stages that did not run, since Vulkan does not fix which pixels their draw covers.
    pub undrawn: u64,
}

impl Tally {
    pub fn stage(&self, stage: Stage) -> Counts {
        self.by_stage[stage as usize]
    }

    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.by_stage.iter().for_each(|&counts| total += counts);
        total
    }

    pub(super) fn record(&mut self, stage: Stage, expected: Cell) {
        self.by_stage[stage as usize].record(expected);
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.by_stage.iter_mut().zip(other.by_stage).for_each(|(counts, more)| *counts += more);
        self.undrawn += other.undrawn;
    }
}

/// The verdicts that end a check before anything is compared.
#[derive(Debug)]
pub(crate) enum Halt {
    Inconclusive(Stop),
    CannotRun { reason: &'static str, detail: String },
    Failed { call: &'static str, result: String },
}

impl Halt {
    pub fn cannot(reason: &'static str, detail: impl Into<String>) -> Self {
        Self::CannotRun { reason, detail: detail.into() }
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        match stop.reason {
            Reason::Unsupported => Self::cannot("model", stop.detail),
            Reason::BadInputs | Reason::Malformed => Self::cannot("inputs", stop.to_string()),
            _ => Self::Inconclusive(stop),
        }
    }
}

impl From<Halt> for DeviceResult {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Inconclusive(stop) => Self::Inconclusive(stop),
            Halt::CannotRun { reason, detail } => Self::CannotRun { reason: reason.to_owned(), detail },
            Halt::Failed { call, result } => Self::Failed { call: call.to_owned(), result },
        }
    }
}
