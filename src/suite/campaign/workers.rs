//! The threads that generate and check cases. They share nothing but a counter.

use super::{Budget, Campaign, Message};
use crate::check::{Checker, Report, Verdict};
use crate::report::Run;
use crate::subject::worker::is_interrupted;
use crate::triage::first_key;
use shadewright_recompiler::Optimisation;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::SyncSender;
use std::time::Instant;

/// One case in this many must also read back from its text.
const TEXT_INTERVAL: u64 = 8;

/// Hands out positions in the shard: first those that an earlier run left unfinished, then new ones without gaps.
pub struct Schedule {
    unfinished: Vec<u64>,
    first_new: u64,
    end: u64,
    deadline: Option<Instant>,
    taken: AtomicU64,
}

impl Schedule {
    pub fn new(campaign: &Campaign, run: &Run) -> Self {
        let deadline = match campaign.budget {
            Budget::Time(limit) => Instant::now().checked_add(limit),
            Budget::Cases(_) => None,
        };
        let unfinished = run.unfinished.iter().copied().collect();
        Self { unfinished, first_new: run.next, end: campaign.end(), deadline, taken: 0.into() }
    }

    fn take(&self) -> Option<u64> {
        if is_interrupted() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return None;
        }
        let turn = self.taken.fetch_add(1, Ordering::Relaxed);
        let position = match turn.checked_sub(self.unfinished.len() as u64) {
            Some(new) => self.first_new.saturating_add(new),
            None => self.unfinished[turn as usize],
        };
        (position < self.end).then_some(position)
    }
}

/// It does not hold the case, which can be generated again.
pub struct Checked {
    pub position: u64,
    pub report: Report,
    pub is_optimised: bool,
    /// For a failure, what can be said of its cause without reducing it.
    pub key: Option<String>,
}

/// Ends with the budget, or when nothing takes its results any more.
pub fn work(campaign: &Campaign, schedule: &Schedule, checker: &mut Checker, results: &SyncSender<Message>) {
    while let Some(position) = schedule.take() {
        let checked = Box::new(check(campaign, position, checker));
        if is_interrupted() || results.send(Message::Checked(checked)).is_err() {
            return;
        }
    }
}

fn check(campaign: &Campaign, position: u64, checker: &mut Checker) -> Checked {
    let index = campaign.shard.case_at(position);
    checker.choose_device(campaign.cases.device_of(index));
    let case = campaign.cases.get(index);
    let report = match &case {
        Ok(case) if index.is_multiple_of(TEXT_INTERVAL) => checker.check_with_text(case),
        Ok(case) => checker.check(case),
        Err(finding) => Report { verdict: finding.clone().into(), ..Report::default() },
    };
    let key = match (&report.verdict, &case) {
        (Verdict::Failed(finding), Ok(case)) => Some(first_key(case, finding, checker)),
        (Verdict::Failed(finding) | Verdict::BadCase(finding), _) => Some(finding.signature()),
        _ => None,
    };
    Checked { position, report, is_optimised: case.is_ok_and(|case| case.optimisation == Optimisation::Full), key }
}
