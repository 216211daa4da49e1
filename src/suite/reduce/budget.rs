//! How much a reduction may spend.

use crate::subject::worker::is_interrupted;
use std::time::{Duration, Instant};

/// A reduction that only its checks limit gives the same result on any machine, under any load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// How often the judge may be asked.
    pub checks: Option<u32>,
    pub time: Option<Duration>,
}

impl Budget {
    pub const UNLIMITED: Self = Self { checks: None, time: None };

    pub fn is_zero(self) -> bool {
        self.checks == Some(0) || self.time == Some(Duration::ZERO)
    }

    /// What is left after some time.
    pub fn after(self, spent: Duration) -> Self {
        Self { time: self.time.map(|time| time.saturating_sub(spent)), ..self }
    }
}

impl From<Duration> for Budget {
    fn from(time: Duration) -> Self {
        Self { checks: None, time: Some(time) }
    }
}

/// A budget that is being spent. Its last part is held back for polishing the result.
pub(super) struct Meter {
    budget: Budget,
    start: Instant,
    pub checks: u32,
    pub holds_reserve: bool,
}

/// Polishing needs no more.
const MAX_RESERVED_CHECKS: u32 = 10;

impl Meter {
    pub fn new(budget: Budget) -> Self {
        Self { budget, start: Instant::now(), checks: 0, holds_reserve: true }
    }

    /// An interrupt spends it too.
    pub fn is_spent(&self) -> bool {
        let Budget { mut checks, mut time } = self.budget;
        if self.holds_reserve {
            checks = checks.map(|checks| checks - (checks / 8).min(MAX_RESERVED_CHECKS));
            time = time.map(|time| time - time / 8);
        }
        is_interrupted()
            || checks.is_some_and(|checks| self.checks >= checks)
            || time.is_some_and(|time| self.start.elapsed() >= time)
    }
}
