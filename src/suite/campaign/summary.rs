//! The counts of a campaign, and `summary.json`.

use super::SavedFinding;
use crate::Optimisation;
use crate::suite::case::Case;
use crate::suite::check::{Coverage, Item, Report, Shares, Verdict};
use serde::Serialize;
use std::collections::BTreeMap;
use std::time::Duration;

/// A tool may word every refusal differently.
const MAX_DECLINED_REASONS: usize = 200;

/// docs/fuzzing.md describes each field.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub version: u32,
    pub seed: u64,
    pub cases: u64,
    pub seconds: f64,
    pub passed: u64,
    pub failed: u64,
    pub inconclusive: u64,
    pub inconclusive_reasons: BTreeMap<&'static str, u64>,
    pub refused: u64,
    pub refused_reasons: BTreeMap<String, u64>,
    pub declined: u64,
    pub declined_reasons: BTreeMap<String, u64>,
    pub round_trips: u64,
    pub findings: Vec<SavedFinding>,
    pub median_instructions: MedianSizes,
    pub compared_cells: u64,
    pub skipped_cells: u64,
    pub compared_outputs: Shares,
    /// By group and then by name.
    pub coverage: BTreeMap<&'static str, BTreeMap<String, u64>>,
    pub never_exercised: BTreeMap<&'static str, Vec<String>>,
}

impl Summary {
    pub const VERSION: u32 = 1;
}

/// The median size of a module in SPIR-V instructions, or 0 if there was none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MedianSizes {
    pub all: u32,
    pub optimised: u32,
}

/// How many modules had each size.
#[derive(Default)]
struct Histogram(BTreeMap<u32, u64>);

impl Histogram {
    fn add(&mut self, sizes: &[u32]) {
        for &size in sizes {
            *self.0.entry(size).or_default() += 1;
        }
    }

    /// The lower one, if there are two.
    fn median(&self) -> u32 {
        let (half, mut seen) = (self.0.values().sum::<u64>().div_ceil(2), 0);
        let reaches_half = |(&size, &count): (&u32, &u64)| {
            seen += count;
            (seen >= half).then_some(size)
        };
        self.0.iter().find_map(reaches_half).unwrap_or(0)
    }
}

/// Its size does not grow with the number of cases.
#[derive(Default)]
pub struct Tally {
    pub cases: u64,
    passed: u64,
    failed: u64,
    inconclusive: BTreeMap<&'static str, u64>,
    refused: BTreeMap<String, u64>,
    declined: BTreeMap<String, u64>,
    shares: Shares,
    round_trips: u64,
    sizes: Histogram,
    optimised_sizes: Histogram,
    compared: u64,
    skipped: u64,
    coverage: Coverage,
}

impl Tally {
    pub fn add(&mut self, case: Option<&Case>, report: &Report) {
        self.cases += 1;
        *match &report.verdict {
            Verdict::Pass => &mut self.passed,
            Verdict::Inconclusive(stop) => self.inconclusive.entry(stop.reason.name()).or_default(),
            Verdict::Refused(error) => self.refused.entry(Verdict::refusal_cause(error)).or_default(),
            Verdict::Declined { cause, .. } => {
                let has_room = self.declined.len() < MAX_DECLINED_REASONS || self.declined.contains_key(cause);
                self.declined.entry(if has_room { cause } else { "other" }.to_owned()).or_default()
            }
            Verdict::BadCase(_) | Verdict::Failed(_) => &mut self.failed,
        } += 1;
        self.round_trips += u64::from(report.round_tripped);
        self.sizes.add(&report.module_sizes);
        if case.is_some_and(|case| case.optimisation == Optimisation::Full) {
            self.optimised_sizes.add(&report.module_sizes);
        }
        self.compared += report.compared;
        self.skipped += report.skipped;
        self.shares.add(&report.shares);
        self.coverage.add(&report.coverage);
    }

    pub fn inconclusive(&self) -> u64 {
        self.inconclusive.values().sum()
    }

    pub fn summary(&self, seed: u64, elapsed: Duration, findings: Vec<SavedFinding>) -> Summary {
        let (mut coverage, mut never_exercised) = (BTreeMap::<_, BTreeMap<_, _>>::new(), BTreeMap::<_, Vec<_>>::new());
        for item in Item::expected().chain(self.coverage.items()) {
            let count = self.coverage.count(item);
            coverage.entry(item.group()).or_default().insert(item.name(), count);
            if count == 0 {
                never_exercised.entry(item.group()).or_default().push(item.name());
            }
        }
        Summary {
            version: Summary::VERSION,
            seed,
            cases: self.cases,
            seconds: elapsed.as_secs_f64(),
            passed: self.passed,
            failed: self.failed,
            inconclusive: self.inconclusive(),
            inconclusive_reasons: self.inconclusive.clone(),
            refused: self.refused.values().sum(),
            refused_reasons: self.refused.clone(),
            declined: self.declined.values().sum(),
            declined_reasons: self.declined.clone(),
            round_trips: self.round_trips,
            findings,
            median_instructions: MedianSizes { all: self.sizes.median(), optimised: self.optimised_sizes.median() },
            compared_cells: self.compared,
            skipped_cells: self.skipped,
            compared_outputs: self.shares.clone(),
            coverage,
            never_exercised,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Histogram;

    #[test]
    fn the_median_counts_repeats() {
        let mut sizes = Histogram::default();
        assert_eq!(sizes.median(), 0);
        sizes.add(&[900, 5, 70]);
        assert_eq!(sizes.median(), 70);
        sizes.add(&[900, 900]);
        assert_eq!(sizes.median(), 900);
    }
}
