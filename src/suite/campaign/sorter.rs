//! The thread that tells repeats from new causes, and reduces those.

use super::evidence::{Evidence, Failure};
use super::{Campaign, Message, SavedFinding};
use crate::case::Case;
use crate::check::{Checker, Verdict};
use crate::files::read_text;
use crate::panic;
use crate::subject::worker::is_interrupted;
use crate::triage::{Sorted, Triaged, Triager, first_key};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

pub struct Task {
    pub work: Work,
    /// For a reduction. With none, a failure is saved as it is.
    pub time: Duration,
}

pub enum Work {
    Sort(Box<Failure>),
    /// A finding of an earlier run, which may be fixed by now, or may never have been reduced.
    Revisit(Box<SavedFinding>),
}

pub enum Answer {
    /// The signature of an earlier [`Answer::New`].
    Repeat(String),
    /// A repeat, but with a signature of its own.
    Relative { signature: String, counted_under: String },
    /// Its signature may still be an earlier one's.
    New(Box<Evidence>),
    /// There is nothing to save. It says whether the finding of an earlier run passes now.
    Revisited { passes: bool },
}

/// Ends when there can be no more tasks.
pub fn work(campaign: &Campaign, tasks: &Receiver<Task>, checker: &mut Checker, answers: &SyncSender<Message>) {
    let mut sorter =
        Sorter { campaign, checker, triager: Triager::new(campaign.reduce_time), saved_as: BTreeMap::new() };
    for Task { work, time } in tasks {
        let answer = match work {
            Work::Sort(failure) => sorter.sort(&failure, campaign.cases.get(failure.index).ok().as_ref(), time),
            Work::Revisit(finding) => sorter.revisit(&finding, time).unwrap_or(Answer::Revisited { passes: false }),
        };
        if answers.send(Message::Sorted(answer)).is_err() {
            return;
        }
    }
}

struct Sorter<'a> {
    campaign: &'a Campaign,
    checker: &'a mut Checker,
    triager: Triager,
    /// The signatures that an earlier run saved, by those that the triager gives the same causes now.
    saved_as: BTreeMap<String, String>,
}

impl Sorter<'_> {
    fn sort(&mut self, failure: &Failure, case: Option<&Case>, time: Duration) -> Answer {
        self.checker.choose_device(self.campaign.cases.device_of(failure.index));
        self.triager.set_time(time);
        let start = Instant::now();
        // A bug in the reducer must not cost the finding, or the rest of the night.
        let sorted = case.filter(|_| failure.is_reducible && !time.is_zero()).and_then(|case| {
            panic::catch(|| self.triager.sort(case, &failure.finding, &failure.key, self.checker)).ok()
        });
        // After an interrupt, what tools have answered means nothing.
        let triaged = match sorted.filter(|_| !is_interrupted()) {
            Some(Sorted::Repeat(signature)) => return Answer::Repeat(self.saved_name(signature)),
            Some(Sorted::Relative { signature, counted_under }) => {
                return Answer::Relative { signature, counted_under: self.saved_name(counted_under) };
            }
            Some(Sorted::Reduced(mut triaged)) => {
                self.dismiss_if_known(&failure.key, &triaged);
                triaged.signature = self.saved_name(std::mem::take(&mut triaged.signature));
                Some(*triaged)
            }
            None => None,
        };
        let had_its_time = time >= self.campaign.reduce_time || start.elapsed() < time;
        let mut evidence = Evidence::gather(self.campaign, failure, case, triaged.as_ref(), self.checker);
        evidence.finding.reduced = triaged.is_some_and(|triaged| triaged.is_complete || had_its_time);
        Answer::New(Box::new(evidence))
    }

    fn dismiss_if_known(&mut self, key: &str, Triaged { signature, is_complete, is_flaky, .. }: &Triaged) {
        if self.campaign.known.covers_cause(key, signature, *is_complete && !is_flaky) {
            self.triager.dismiss(signature);
        }
    }

    fn saved_name(&self, signature: String) -> String {
        self.saved_as.get(&signature).cloned().unwrap_or(signature)
    }

    /// Shows the triager an earlier run's cause by its reduced case, which costs little. `None` if that does not fail.
    fn recall(&mut self, earlier: &SavedFinding, time: Duration) -> Option<()> {
        let case = read_text(&earlier.path, Case::parse).ok()?;
        let Verdict::Failed(finding) = self.checker.check_with_text(&case).verdict else { return None };
        if first_key(&case, &finding, self.checker) != earlier.key {
            return None;
        }
        self.triager.set_time(time);
        let sorted = panic::catch(|| self.triager.sort(&case, &finding, &earlier.key, self.checker));
        if let Ok(Sorted::Reduced(triaged)) = sorted {
            self.dismiss_if_known(&earlier.key, &triaged);
            self.saved_as.entry(triaged.signature).or_insert_with(|| earlier.signature.clone());
        }
        Some(())
    }

    fn revisit(&mut self, earlier: &SavedFinding, time: Duration) -> Option<Answer> {
        self.checker.choose_device(self.campaign.cases.device_of(earlier.case));
        if earlier.minimal && self.recall(earlier, time).is_some() {
            return Some(Answer::Revisited { passes: false });
        }
        let case = read_text(earlier.original().as_ref().unwrap_or(&earlier.path), Case::parse).ok()?;
        let report = self.checker.check_with_text(&case);
        match report.verdict {
            _ if is_interrupted() => None,
            Verdict::Pass => Some(Answer::Revisited { passes: !earlier.flaky }),
            Verdict::Failed(finding) if !earlier.reduced && earlier.folder.is_some() && !time.is_zero() => {
                let (seed, index, key) = (earlier.seed?, earlier.case, earlier.key.clone());
                let failure = Failure { seed, index, finding, key, options: report.replay_options, is_reducible: true };
                Some(self.sort(&failure, Some(&case), time))
            }
            _ => None,
        }
    }
}
