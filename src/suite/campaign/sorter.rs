//! The thread that tells repeats from new causes, and reduces those.

use super::evidence::Evidence;
use super::workers::Failure;
use super::{Campaign, Message, SavedFinding};
use crate::case::Case;
use crate::check::{Checker, Verdict};
use crate::files::{FileError, read_text};
use crate::panic;
use crate::reduce::Budget;
use crate::report::{CaseNumber, Replay, Standing};
use crate::subject::worker::is_interrupted;
use crate::triage::{KnownCause, Sorted, Triager};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

pub enum Task {
    /// With no budget, a failure is saved as it is.
    Sort(CaseNumber, Box<Failure>, Budget),
    /// A case that an earlier run had no time for.
    SortFile(CaseNumber, PathBuf, Budget),
    /// An earlier run's finding, which may be fixed by now.
    Replay(Box<SavedFinding>),
    /// The causes that are not fixed.
    Learn(Vec<KnownCause>),
}

pub enum Answer {
    /// The signature of an earlier [`Answer::New`], and the text of the case.
    Repeat(String, Option<Vec<u8>>),
    /// Its signature may still be an earlier one's.
    New(Box<Evidence>),
    Passes,
    /// A finding that fails as before, or a case that got no verdict.
    Unchanged,
}

impl Answer {
    /// The signature that the failure is filed under, and its reduced case if it is a new one.
    pub fn cause(&self) -> Option<(&str, Option<Case>)> {
        match self {
            Self::Repeat(signature, _) => Some((signature, None)),
            Self::New(evidence) => {
                let text = evidence.smallest_case().filter(|_| evidence.finding.reduced);
                let case = text.and_then(|text| Case::parse(&String::from_utf8_lossy(&text)).ok());
                Some((&evidence.finding.signature, case))
            }
            Self::Passes | Self::Unchanged => None,
        }
    }
}

/// Ends when there can be no more tasks.
pub fn work(campaign: &Campaign, tasks: &Receiver<Task>, checker: &mut Checker, answers: &SyncSender<Message>) {
    let mut sorter = Sorter { campaign, checker, triager: Triager::default() };
    for task in tasks {
        let answer = match task {
            Task::Sort(number, failure, budget) => sorter.sort(&number, &failure, budget),
            Task::SortFile(number, file, budget) => sorter.sort_file(&number, &file, budget),
            Task::Replay(finding) => sorter.replay(&finding),
            Task::Learn(causes) => {
                sorter.triager = Triager::new(causes);
                Answer::Unchanged
            }
        };
        let trouble = sorter.checker.take_trouble().filter(|_| !is_interrupted());
        if answers.send(trouble.map_or(Message::Sorted(answer), Message::Trouble)).is_err() {
            return;
        }
    }
}

struct Sorter<'a> {
    campaign: &'a Campaign,
    checker: &'a mut Checker,
    triager: Triager,
}

impl Sorter<'_> {
    fn sort(&mut self, number: &CaseNumber, failure: &Failure, budget: Budget) -> Answer {
        let case = failure.case.as_ref();
        self.checker.choose_device(self.campaign.cases.device_of(number.case));
        let start = Instant::now();
        // A bug in the reducer must not cost the finding, or the rest of the night.
        let sorted = case.map(|case| panic::catch(|| self.triager.sort(case, &failure.finding, self.checker, budget)));
        let bug = sorted.as_ref().and_then(|sorted| sorted.as_ref().err()).cloned();
        // After an interrupt, what tools have answered means nothing.
        let triaged = match sorted.and_then(Result::ok).filter(|_| !is_interrupted()) {
            Some(Sorted::Repeat(signature)) => {
                return Answer::Repeat(signature, case.and_then(|it| number.file_of(it)));
            }
            Some(Sorted::Reduced(triaged)) => Some(triaged),
            None => None,
        };
        // The reducer keeps the last part of its time in reserve.
        let was_cut_off = |time: Duration| Some(time) != self.campaign.reduce_time && start.elapsed() >= time / 2;
        let had_its_turn = !budget.is_zero() && !budget.time.is_some_and(was_cut_off);
        let mut evidence = Evidence::gather(self.campaign, number, failure, case, triaged.as_deref(), self.checker);
        evidence.finding.reduced = triaged.is_some_and(|triaged| triaged.is_complete || had_its_turn);
        if let Some(bug) = bug {
            evidence.finding.message += &format!("\na bug in Shadewright kept it from being reduced: {bug}");
        }
        Answer::New(Box::new(evidence))
    }

    fn sort_file(&mut self, number: &CaseNumber, file: &Path, budget: Budget) -> Answer {
        let Ok(case) = read_text(file, Case::parse) else { return Answer::Unchanged };
        self.checker.choose_device(self.campaign.cases.device_of(number.case));
        let report = self.checker.check_with_text(&case);
        match report.verdict {
            Verdict::Failed(finding) if !is_interrupted() => {
                // The number tells the seed only if it still gives this case.
                let cases = &self.campaign.cases;
                let is_same = || cases.get(number.case).is_ok_and(|own| own.source.modules() == case.source.modules());
                let origin = cases.origin_of(number.case).filter(|_| is_same());
                self.sort(
                    number,
                    &Failure { finding, options: report.replay_options, case: Some(case), origin },
                    budget,
                )
            }
            _ => Answer::Unchanged,
        }
    }

    fn replay(&mut self, finding: &SavedFinding) -> Answer {
        if finding.flaky {
            return Answer::Unchanged;
        }
        match Replay::of_all(finding, |file| self.replay_case(finding, file)) {
            Ok(Replay { standing: Standing::Fixed, .. }) => Answer::Passes,
            _ => Answer::Unchanged,
        }
    }

    fn replay_case(&mut self, finding: &SavedFinding, file: &Path) -> Result<Replay, FileError> {
        self.checker.choose_device(self.campaign.cases.device_of(finding.case));
        // A folder may come from anyone, so of its subject only the passes or the flags count.
        let is_reduced = finding.reduced || file == finding.path;
        let recipe = finding.subject().filter(|_| is_reduced).and_then(|stored| self.checker.subject_like(&stored));
        match recipe {
            Some(subject) => self.checker.with_subject(subject, |checker| Replay::of(finding, file, checker)),
            None => Replay::of(finding, file, self.checker),
        }
    }
}
