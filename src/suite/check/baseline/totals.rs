//! What the subject and its baseline spent on the same modules.

use crate::subject::Cost;
use serde::{Deserialize, Serialize};

/// The sums are over the modules that both builds took, so they can be set against each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Builds {
    pub modules: u64,
    /// Modules that the subject took and the baseline did not.
    pub unmeasured: u64,
    pub subject: Spent,
    pub baseline: Spent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub seconds: f64,
    pub bytes: u64,
}

impl Builds {
    pub(super) fn count(&mut self, subject: Cost, baseline: Cost) {
        self.add(&Self { modules: 1, unmeasured: 0, subject: subject.into(), baseline: baseline.into() });
    }

    /// Stored counts may be anything.
    pub fn add(&mut self, other: &Self) {
        self.modules = self.modules.saturating_add(other.modules);
        self.unmeasured = self.unmeasured.saturating_add(other.unmeasured);
        for (total, more) in [(&mut self.subject, other.subject), (&mut self.baseline, other.baseline)] {
            // To the microsecond, which keeps the file short.
            total.seconds = ((total.seconds + more.seconds) * 1e6).round() / 1e6;
            total.bytes = total.bytes.saturating_add(more.bytes);
        }
    }

    /// How many times the baseline's the subject's is.
    pub fn time_ratio(&self) -> Option<f64> {
        (self.baseline.seconds > 0.0).then(|| self.subject.seconds / self.baseline.seconds)
    }

    /// A tool that writes no file has none.
    pub fn size_ratio(&self) -> Option<f64> {
        (self.baseline.bytes > 0).then(|| self.subject.bytes as f64 / self.baseline.bytes as f64)
    }
}

impl From<Cost> for Spent {
    fn from(cost: Cost) -> Self {
        Self { seconds: cost.time.as_secs_f64(), bytes: cost.bytes }
    }
}
