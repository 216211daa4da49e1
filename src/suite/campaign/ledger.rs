//! The thread that counts results, hands failures to the sorter, and alone writes to the folder.
//!
//! A failure is counted once it has been sorted. Until then its case stays among the run's unfinished ones, so any
//! summary that is saved adds up, and a campaign that resumes from it loses nothing and counts nothing twice.

use super::guide::Guide;
use super::learning::Learning;
use super::register::{Filed, Register};
use super::sorter::{Answer, Task};
use super::workers::{Checked, Schedule};
use super::{Budget, Campaign, Event, Message, SavedFinding, Summary};
use crate::check::Coverage;
use crate::files::FileError;
use crate::reduce;
use crate::report::{CaseNumber, Folder, Run};
use crate::subject::worker::is_interrupted;
use crate::triage::evident_signature;
use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const SUMMARY_INTERVAL: Duration = Duration::from_secs(2);
const PAGE_INTERVAL: Duration = Duration::from_secs(30);

/// What the sorter does.
enum Work {
    Replay(Box<SavedFinding>),
    Learn,
    /// A case in the folder of a finding that is not reduced.
    Kept {
        folder: String,
        number: CaseNumber,
        file: PathBuf,
    },
    Failure(Box<Checked>),
}

pub struct Ledger<'a> {
    campaign: &'a Campaign,
    schedule: &'a Schedule,
    learning: Option<&'a Learning<'a>>,
    guide: Option<&'a Guide<'a>>,
    register: Register<'a>,
    run: Run,
    /// Since the summary was last brought up to date.
    coverage: Coverage,
    /// What earlier runs have left.
    left_over: VecDeque<Work>,
    /// Failures by their position in the shard.
    waiting: BTreeMap<u64, Box<Checked>>,
    in_hand: Option<Work>,
    workers: usize,
    checked: u64,
    earlier_seconds: f64,
    start: Instant,
    ended: Option<Instant>,
}

type Listener<'a> = dyn FnMut(Event<'_>) + 'a;

impl<'a> Ledger<'a> {
    pub fn new(
        campaign: &'a Campaign,
        schedule: &'a Schedule,
        learning: Option<&'a Learning<'a>>,
        guide: Option<&'a Guide<'a>>,
        folder: Folder,
        summary: Summary,
        run: Run,
    ) -> Self {
        let replays = summary.findings.iter().map(|finding| Work::Replay(Box::new(finding.clone())));
        let kept = summary.findings.iter().filter(|finding| !finding.reduced).flat_map(|finding| {
            finding.kept_cases().into_iter().map(|(number, file)| Work::Kept {
                folder: finding.folder.clone(),
                number,
                file,
            })
        });
        Self {
            campaign,
            schedule,
            learning,
            guide,
            run,
            coverage: Coverage::default(),
            left_over: replays.chain([Work::Learn]).chain(kept).collect(),
            waiting: BTreeMap::new(),
            in_hand: None,
            workers: campaign.jobs.get(),
            checked: 0,
            earlier_seconds: summary.seconds,
            start: Instant::now(),
            ended: None,
            register: Register::new(folder, summary, &campaign.known),
        }
    }

    /// Returns when the workers have ended and every failure is sorted.
    pub fn keep(
        mut self,
        messages: &Receiver<Message>,
        tasks: &Sender<Task>,
        listener: &mut Listener<'_>,
    ) -> Result<Summary, FileError> {
        let [mut next_progress, mut next_sample] = [Duration::ZERO; 2];
        let (mut next_summary, mut next_page) = (SUMMARY_INTERVAL, PAGE_INTERVAL);
        loop {
            if let Some(task) = self.next_task() {
                // If the sorter has died, its last message says so.
                let _ = tasks.send(task);
            }
            if self.workers == 0 && self.in_hand.is_none() {
                self.learning.into_iter().for_each(Learning::finish);
                return self.save(true).map(|()| self.register.summary);
            }
            if let Ok(message) = messages.recv_timeout(PROGRESS_INTERVAL) {
                self.take(message, listener)?;
            }

            let elapsed = self.start.elapsed();
            let is_due = |next: &mut Duration, interval| {
                let is_due = elapsed >= *next;
                if is_due {
                    *next = elapsed + interval;
                }
                is_due
            };
            if is_due(&mut next_progress, PROGRESS_INTERVAL) {
                let findings = self.register.summary.findings.len();
                let waiting = self.waiting.len() + self.in_hand.iter().len();
                listener(Event::Progress { cases: self.checked, findings, waiting, elapsed });
            }
            // Often at first, when coverage grows fast.
            if is_due(&mut next_sample, (elapsed / 8).clamp(PROGRESS_INTERVAL / 4, SUMMARY_INTERVAL)) {
                self.sample();
            }
            if is_due(&mut next_summary, SUMMARY_INTERVAL) {
                self.save(is_due(&mut next_page, PAGE_INTERVAL))?;
            }
        }
    }

    fn take(&mut self, message: Message, listener: &mut Listener<'_>) -> Result<(), FileError> {
        match message {
            Message::Checked(checked) => self.admit(checked),
            Message::Sorted(answer) => self.settle(answer, listener)?,
            Message::Stopped(Ok(())) => {
                self.workers -= 1;
                self.ended = (self.workers == 0).then(Instant::now);
            }
            Message::Stopped(Err(panic)) => {
                return self.give_up(&format!("a bug in Shadewright ended the campaign: {panic}"));
            }
            Message::Trouble(trouble) => {
                return self.give_up(&format!("the campaign has stopped, and can be resumed: {trouble}"));
            }
        }
        Ok(())
    }

    fn give_up(&mut self, cause: &str) -> Result<(), FileError> {
        self.save(true)?;
        Err(FileError::new(&self.campaign.folder, cause))
    }

    /// The clock stops with the last worker, so that reductions after that do not lower the throughput.
    fn seconds(&self) -> f64 {
        self.earlier_seconds + self.ended.unwrap_or_else(Instant::now).duration_since(self.start).as_secs_f64()
    }

    fn sample(&mut self) {
        self.register.summary.advance(self.seconds(), &std::mem::take(&mut self.coverage));
        let Summary { edges, seconds, .. } = &mut self.register.summary;
        if let Some((guide, edges)) = self.guide.zip(edges.as_mut()) {
            guide.report(edges, *seconds);
        }
    }

    pub fn save(&mut self, with_page: bool) -> Result<(), FileError> {
        self.sample();
        self.learning.iter().for_each(|learning| learning.report(&mut self.register.summary));
        let runs = &mut self.register.summary.runs;
        runs.retain(|run| !run.is_same_sequence(&self.run));
        runs.push(self.run.clone());
        self.register.save(with_page)
    }

    fn number_of(&self, checked: &Checked) -> CaseNumber {
        CaseNumber {
            seed: self.run.seed,
            options: self.run.options.clone(),
            case: self.run.shard.case_at(checked.position),
        }
    }

    fn admit(&mut self, mut checked: Box<Checked>) {
        self.checked += 1;
        self.run.reach(checked.position);
        let Some(failure) = &checked.failure else { return self.count(*checked) };
        // A flood of repeats whose words name their cause need not hold up the fuzzing.
        let signature = evident_signature(&failure.finding).filter(|_| matches!(self.campaign.budget, Budget::Time(_)));
        let number = self.number_of(&checked);
        let is_repeat =
            |signature: &String| self.left_over.is_empty() && self.register.count_plain_repeat(signature, &number);
        if let Some(signature) = signature.filter(is_repeat) {
            checked.sighting.add_cause(&signature, None);
            self.count(*checked);
        } else {
            self.waiting.insert(checked.position, checked);
        }
    }

    fn count(&mut self, checked: Checked) {
        self.run.unfinished.remove(&checked.position);
        self.register.summary.count(&checked.counted);
        self.coverage.add(&checked.counted.coverage);
        if checked.failure.is_some() {
            self.schedule.note_sorted();
        }
        if let Some(learning) = self.learning {
            learning.hear(checked.position, checked.sighting, &self.run);
        }
    }

    /// What a reduction that starts now may spend.
    fn reduction_budget(&self) -> reduce::Budget {
        let Campaign { budget, reduce_time, reduce_checks, .. } = *self.campaign;
        let left = match budget {
            _ if is_interrupted() || self.register.is_full() => Some(Duration::ZERO),
            Budget::Time(limit) => {
                let overrun = reduce_time.unwrap_or(Campaign::DEFAULT_OVERRUN);
                Some(limit.saturating_add(overrun).saturating_sub(self.start.elapsed()))
            }
            Budget::Cases(_) => None,
        };
        reduce::Budget { checks: Some(reduce_checks), time: left.into_iter().chain(reduce_time).min() }
    }

    fn next_task(&mut self) -> Option<Task> {
        if self.in_hand.is_some() {
            return None;
        }
        let budget = self.reduction_budget();
        self.left_over.retain(|work| match work {
            Work::Replay(_) => !is_interrupted(),
            Work::Kept { folder, .. } => !budget.is_zero() && self.register.is_open(folder),
            Work::Learn | Work::Failure(_) => true,
        });
        let work = self.left_over.pop_front().or_else(|| self.next_failure().map(Work::Failure))?;
        let task = match &work {
            Work::Replay(finding) => Task::Replay(finding.clone()),
            Work::Learn => Task::Learn(self.register.causes()),
            Work::Kept { number, file, .. } => Task::SortFile(number.clone(), file.clone(), budget),
            Work::Failure(checked) => Task::Sort(self.number_of(checked), Box::new(checked.failure.clone()?), budget),
        };
        self.in_hand = Some(work);
        Some(task)
    }

    /// A budget of cases promises one result, so there a failure waits for all the cases before it.
    fn next_failure(&mut self) -> Option<Box<Checked>> {
        match self.campaign.budget {
            Budget::Cases(_) if self.workers > 0 => self.waiting.remove(self.run.unfinished.first()?),
            _ => self.waiting.pop_first().map(|(_, checked)| checked),
        }
    }

    fn settle(&mut self, answer: Answer, listener: &mut Listener<'_>) -> Result<(), FileError> {
        let seconds = self.seconds();
        let filed = match (self.in_hand.take(), answer) {
            (Some(Work::Replay(finding)), answer) => {
                self.register.mark(&finding.folder, matches!(answer, Answer::Passes))
            }
            (Some(Work::Failure(mut checked)), answer) => {
                if let Some((signature, reproducer)) = self.learning.and_then(|_| answer.cause()) {
                    checked.sighting.add_cause(signature, reproducer);
                }
                let filed = self.register.file(answer, &self.number_of(&checked), seconds, None)?;
                self.count(*checked);
                filed
            }
            (Some(Work::Kept { folder, number, file }), answer) => {
                let filed = self.register.file(answer, &number, seconds, Some(&folder))?;
                if let Filed::NewButUnproven(_) = filed {
                    // Its reduction may have slid to another fault. It is that one's if it now counts as a repeat.
                    self.left_over.push_front(Work::Kept { folder, number, file });
                }
                filed
            }
            (Some(Work::Learn) | None, _) => Filed::Counted,
        };
        if let Filed::New(folder) | Filed::NewButUnproven(folder) = filed {
            self.save(true)?;
            self.register.find(&folder).into_iter().for_each(|finding| listener(Event::Found(finding)));
        }
        Ok(())
    }
}
