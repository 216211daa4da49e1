//! What a campaign keeps of a case once it has been checked.

use super::Cases;
use super::mutants::allow_for_seed;
use crate::case::Case;
use crate::check::{Builds, Checker, Coverage, Finding, Judged, Report, Shares, Verdict};
use serde::{Deserialize, Serialize};
use shadewright_recompiler::Optimisation;
use std::cell::RefCell;

/// One case in this many must also read back from its text.
const TEXT_INTERVAL: u64 = 8;

#[derive(Serialize, Deserialize)]
pub(crate) struct Counted {
    pub ending: Ending,
    pub is_optimised: bool,
    pub round_tripped: bool,
    pub has_uncompared_source: bool,
    pub is_only_compiled: bool,
    pub compared: u64,
    pub skipped: u64,
    pub module_sizes: Vec<u32>,
    pub shares: Shares,
    pub builds: Option<Builds>,
    pub coverage: Coverage,
}

/// A verdict, with no more than the reason that it is counted under.
#[derive(Serialize, Deserialize)]
pub(crate) enum Ending {
    Passed,
    Failed,
    /// It fails as it does with the baseline.
    Shared(String),
    Inconclusive(String),
    Refused(String),
    Declined(String),
}

impl Counted {
    /// With the verdict, and the options that replay it.
    pub fn of(report: Report, case: Option<&Case>) -> (Self, Verdict, Vec<String>) {
        let ending = match &report.verdict {
            Verdict::Pass => Ending::Passed,
            Verdict::Failed(_) | Verdict::BadCase(_) | Verdict::Trouble(_) => Ending::Failed,
            Verdict::Shared(finding) => Ending::Shared(finding.signature()),
            Verdict::Inconclusive(stop) => Ending::Inconclusive(stop.reason.name().to_owned()),
            Verdict::Refused(error) => Ending::Refused(Verdict::refusal_cause(error)),
            Verdict::Declined { cause, .. } => Ending::Declined(cause.clone()),
        };
        let counted = Self {
            has_uncompared_source: matches!(ending, Ending::Passed) && report.uncompared_source.is_some(),
            is_only_compiled: matches!(ending, Ending::Passed) && report.judged != Judged::Results,
            ending,
            is_optimised: case.is_some_and(|case| case.optimisation == Optimisation::Full),
            round_tripped: report.round_tripped,
            compared: report.compared,
            skipped: report.skipped,
            module_sizes: report.module_sizes,
            shares: report.shares,
            builds: report.builds,
            coverage: report.coverage,
        };
        (counted, report.verdict, report.replay_options)
    }
}

impl Cases {
    /// Checks what has been drawn as case `index`.
    pub(super) fn check(&self, index: u64, case: Result<&Case, &Finding>, checker: &mut Checker) -> Report {
        checker.choose_device(self.device_of(index));
        let report = match case {
            Ok(case) if index.is_multiple_of(TEXT_INTERVAL) => checker.check_with_text(case),
            Ok(case) => checker.check(case),
            Err(finding) => Report { verdict: finding.clone().into(), ..Report::default() },
        };
        if self.seeds.is_some() { allow_for_seed(report) } else { report }
    }

    /// On this recompiler alone, as a worker does it.
    pub(crate) fn count_unless_failing(&self, index: u64) -> Option<Counted> {
        thread_local!(static CHECKER: RefCell<Checker> = RefCell::default());
        let case = self.get(index);
        let report = CHECKER.with_borrow_mut(|checker| self.check(index, case.as_ref(), checker));
        let (counted, ..) = Counted::of(report, case.as_ref().ok());
        (!matches!(counted.ending, Ending::Failed)).then_some(counted)
    }
}
