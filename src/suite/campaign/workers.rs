//! The threads that generate and check cases. They share the schedule, what has been learned, and any guide.

use super::guide::{Guide, Origin};
use super::learning::{Draft, Learning, Prober, Sighting};
use super::{Budget, Campaign, Counted, Message};
use crate::case::Case;
use crate::check::{Checker, Finding, Verdict};
use crate::report::Run;
use crate::subject::rehearsal;
use crate::subject::worker::is_interrupted;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

/// No case is begun while this many failures wait to be sorted, so that all of them can be when the time is up.
const MAX_UNSORTED: usize = 2;
const PAUSE: Duration = Duration::from_millis(2);

/// Hands out positions in the shard: first those that an earlier run left unfinished, then new ones without gaps.
pub struct Schedule {
    unfinished: Vec<u64>,
    first_new: u64,
    end: u64,
    deadline: Option<Instant>,
    taken: AtomicU64,
    unsorted: AtomicUsize,
    is_abandoned: AtomicBool,
}

impl Schedule {
    pub fn new(campaign: &Campaign, run: &Run) -> Self {
        let deadline = match campaign.budget {
            Budget::Time(limit) => Instant::now().checked_add(limit),
            Budget::Cases(_) => None,
        };
        let unfinished = run.unfinished.iter().copied().collect();
        Self {
            unfinished,
            first_new: run.next,
            end: campaign.end(),
            deadline,
            taken: 0.into(),
            unsorted: 0.into(),
            is_abandoned: false.into(),
        }
    }

    pub fn note_sorted(&self) {
        self.unsorted.fetch_sub(1, Ordering::Relaxed);
    }

    /// The campaign has ended with an error.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    fn is_over(&self) -> bool {
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        is_late || is_interrupted() || self.is_abandoned.load(Ordering::Relaxed)
    }

    /// `use_wait` does some other work, and says whether there was any.
    fn take(&self, mut use_wait: impl FnMut() -> bool) -> Option<u64> {
        while self.unsorted.load(Ordering::Relaxed) >= MAX_UNSORTED && !self.is_over() {
            if !use_wait() {
                std::thread::sleep(PAUSE);
            }
        }
        if self.is_over() {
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

pub struct Checked {
    pub position: u64,
    pub counted: Counted,
    pub failure: Option<Failure>,
    pub sighting: Sighting,
}

#[derive(Clone)]
pub struct Failure {
    pub finding: Finding,
    /// What `shadewright check` needs to come to the same finding.
    pub options: Vec<String>,
    /// Its number alone would not give it again. There is none if the generator failed.
    pub case: Option<Case>,
    /// The seed, or whatever else it is a mutant of.
    pub origin: Option<String>,
}

/// Ends with the budget, or when nothing takes its results any more.
pub fn work(
    campaign: &Campaign,
    schedule: &Schedule,
    learning: Option<&Learning<'_>>,
    guide: Option<&Guide<'_>>,
    checker: &mut Checker,
    results: &SyncSender<Message>,
) {
    let mut prober = Prober::default();
    while let Some(position) = schedule.take(|| learning.is_some_and(|learning| prober.probe(learning, checker))) {
        let message =
            check(campaign, learning, guide, position, checker).map_or_else(Message::Trouble, Message::Checked);
        if matches!(&message, Message::Checked(checked) if checked.failure.is_some()) {
            schedule.unsorted.fetch_add(1, Ordering::Relaxed);
        }
        if is_interrupted() || results.send(message).is_err() {
            return;
        }
    }
}

fn check(
    campaign: &Campaign,
    learning: Option<&Learning<'_>>,
    guide: Option<&Guide<'_>>,
    position: u64,
    checker: &mut Checker,
) -> Result<Box<Checked>, String> {
    let index = campaign.shard.case_at(position);
    // A worker process has no seeds to make the case from.
    let is_for_worker = checker.has_no_subject() && campaign.cases.seeds.is_none();
    if let Some(counted) = is_for_worker.then(|| rehearsal::check(&campaign.cases, index)).flatten() {
        return Ok(Box::new(Checked { position, counted, failure: None, sighting: Sighting::default() }));
    }
    let guided = guide.zip(learning).and_then(|(guide, learning)| guide.draw(index, &learning.left_out()));
    let (origin, mut draft) = match (guided, learning) {
        (Some(guided), _) => guided,
        (None, Some(learning)) => (Origin::FRESH, learning.draw(index)),
        (None, None) => (Origin::FRESH, campaign.cases.get(index).map(|case| Draft::unread(case, index))),
    };
    let report = match (guide, &draft) {
        (Some(guide), Ok(draft)) => guide.check(index, &origin, draft, checker)?,
        _ => campaign.cases.check(index, draft.as_ref().map(|draft| &draft.case), checker),
    };
    let sighting = learning.zip(draft.as_mut().ok()).map(|(learning, draft)| learning.sighting(index, draft, &report));
    let number = draft.as_ref().map_or(index, |draft| draft.number);
    let case = draft.ok().map(|draft| draft.case);
    let (counted, verdict, options) = Counted::of(report, case.as_ref());
    let failure = match verdict {
        Verdict::Failed(finding) | Verdict::BadCase(finding) => {
            Some(Failure { finding, options, case, origin: origin.ancestor(campaign.cases.origin_of(number)) })
        }
        Verdict::Trouble(trouble) => return Err(trouble),
        _ => None,
    };
    Ok(Box::new(Checked { position, counted, failure, sighting: sighting.unwrap_or_default() }))
}
