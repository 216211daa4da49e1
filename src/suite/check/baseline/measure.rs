//! When a subject counts as slower than its baseline, or its output as larger. docs/baseline.md gives the rules.

use crate::cause::{Cause, Kind};
use crate::subject::Cost;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    Time,
    Size,
}

/// What each build spent on one module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Costs {
    pub subject: Cost,
    pub baseline: Cost,
}

impl Costs {
    /// Whatever disturbs a run only adds to its cost.
    pub fn least(self, other: Self) -> Self {
        let least = |a: Cost, b: Cost| Cost { time: a.time.min(b.time), bytes: a.bytes.min(b.bytes) };
        Self { subject: least(self.subject, other.subject), baseline: least(self.baseline, other.baseline) }
    }
}

impl Measure {
    pub(super) const ALL: [Self; 2] = [Self::Time, Self::Size];

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Time => Kind::Slower,
            Self::Size => Kind::Larger,
        }
    }

    /// Of a cost that depends on the module.
    pub(super) fn symptom(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Size => "size",
        }
    }

    /// Of a cost that even an empty shader has.
    pub(super) fn constant_symptom(self) -> &'static str {
        match self {
            Self::Time => "start-up",
            Self::Size => "overhead",
        }
    }

    /// Whether the cause is a cost that every module has, and so needs no more words.
    pub fn is_constant(cause: &Cause) -> bool {
        Self::ALL.iter().any(|measure| cause.kind == measure.kind() && cause.symptom == measure.constant_symptom())
    }

    /// How many times the baseline's cost the subject's must be.
    fn factor(self) -> f64 {
        match self {
            Self::Time => 3.0,
            Self::Size => 2.0,
        }
    }

    /// By how many microseconds or bytes it must be greater too.
    fn floor(self) -> f64 {
        match self {
            Self::Time => 50_000.0,
            Self::Size => 512.0,
        }
    }

    /// In microseconds or bytes.
    fn of(self, cost: Cost) -> u64 {
        match self {
            Self::Time => cost.time.as_micros() as u64,
            Self::Size => cost.bytes,
        }
    }

    pub(super) fn excess(self, costs: Costs) -> Excess {
        Excess { measure: self, subject: self.of(costs.subject), baseline: self.of(costs.baseline) }
    }
}

/// One measure of both builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Excess {
    measure: Measure,
    subject: u64,
    baseline: u64,
}

impl Excess {
    fn ratio(self) -> f64 {
        self.subject as f64 / self.baseline.max(1) as f64
    }

    fn difference(self) -> u64 {
        self.subject.saturating_sub(self.baseline)
    }

    pub(super) fn is_too_much(self) -> bool {
        self.ratio() >= self.measure.factor() && self.difference() as f64 >= self.measure.floor()
    }

    /// Without what the subject spends more on any module, and half as much again, since that varies too.
    pub(super) fn beyond(self, on_empty_shader: Costs) -> Self {
        let constant = self.measure.excess(on_empty_shader).difference();
        Self { subject: self.subject.saturating_sub(constant + constant / 2), ..self }
    }

    /// Whether it stays clear of the limits, as far as `first` did. A reduction that went all the way down to them
    /// would leave a reproducer that fails on every other run.
    pub(super) fn keeps_margin_of(self, first: Self) -> bool {
        const SHARE_OF_FIRST: f64 = 0.7;
        let least_ratio = (first.ratio() * SHARE_OF_FIRST).min(self.measure.factor() * 1.5);
        let least_difference = (first.difference() as f64 * SHARE_OF_FIRST).min(self.measure.floor() * 2.0);
        self.ratio() >= least_ratio && self.difference() as f64 >= least_difference
    }
}

impl std::fmt::Display for Excess {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { subject, baseline, .. } = *self;
        let milliseconds = |microseconds: u64| microseconds as f64 / 1000.0;
        match self.measure {
            Measure::Time => {
                write!(f, "it takes {:.1} ms, and the baseline {:.1} ms", milliseconds(subject), milliseconds(baseline))
            }
            Measure::Size => write!(f, "it writes {subject} bytes, and the baseline {baseline}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn milliseconds(subject: u64, baseline: u64) -> Costs {
        let cost = |time| Cost { time: Duration::from_millis(time), bytes: 0 };
        Costs { subject: cost(subject), baseline: cost(baseline) }
    }

    fn times(subject: u64, baseline: u64) -> Excess {
        Measure::Time.excess(milliseconds(subject, baseline))
    }

    #[test]
    fn slower_needs_both_the_factor_and_the_floor() {
        assert!(times(90, 30).is_too_much() && times(50, 0).is_too_much());
        assert!(!times(40, 1).is_too_much() && !times(2900, 1000).is_too_much() && !times(10, 900).is_too_much());
    }

    #[test]
    fn a_slow_start_is_not_held_against_a_module() {
        let start_up = milliseconds(405, 5);
        assert!(!times(530, 20).beyond(start_up).is_too_much());
        assert!(times(900, 20).beyond(start_up).is_too_much());
        assert!(times(90, 20).beyond(milliseconds(5, 400)).is_too_much());
    }

    #[test]
    fn a_reduction_keeps_its_distance_from_the_limits() {
        assert!(times(120, 10).keeps_margin_of(times(5000, 50)));
        assert!(!times(65, 10).keeps_margin_of(times(5000, 50)) && !times(350, 100).keeps_margin_of(times(5000, 50)));
        assert!(times(65, 10).keeps_margin_of(times(70, 12)));
    }
}
