//! The thread that counts results, hands failures to the sorter, and alone writes to the folder.
//!
//! A failure is counted once it has been sorted. Until then its case stays among the run's unfinished ones, so any
//! summary that is saved adds up, and a campaign that resumes from it loses nothing and counts nothing twice.

use super::backlog::{Backlog, Waiting};
use super::evidence::{Evidence, Failure};
use super::sorter::{Answer, Task, Work};
use super::workers::Checked;
use super::{Budget, Campaign, Event, Message, SavedFinding, Summary};
use crate::check::{Coverage, Verdict};
use crate::files::FileError;
use crate::report::{Folder, Known, Run};
use crate::subject::worker::is_interrupted;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const SUMMARY_INTERVAL: Duration = Duration::from_secs(2);
const PAGE_INTERVAL: Duration = Duration::from_secs(30);
/// A tool whose every crash reads differently must not fill the disk.
const MAX_FINDINGS: usize = 1000;
const MAX_KEYS: usize = 10 * MAX_FINDINGS;

/// What the sorter is working on.
enum InHand {
    Failure(Waiting),
    /// The signature of an earlier run's finding.
    Revisit(String),
}

pub struct Ledger<'a> {
    campaign: &'a Campaign,
    folder: Folder,
    summary: Summary,
    run: Run,
    /// With the signatures that the known causes have in this run.
    known: Known,
    /// Since the summary was last brought up to date.
    coverage: Coverage,
    backlog: Backlog,
    to_revisit: Vec<SavedFinding>,
    in_hand: Option<InHand>,
    /// What the latest failure with each key came to.
    signatures: BTreeMap<String, String>,
    workers: usize,
    checked: u64,
    earlier_seconds: f64,
    start: Instant,
    ended: Option<Instant>,
}

impl<'a> Ledger<'a> {
    pub fn new(campaign: &'a Campaign, folder: Folder, summary: Summary, run: Run) -> Self {
        Self {
            campaign,
            folder,
            run,
            known: campaign.known.clone(),
            coverage: Coverage::default(),
            backlog: Backlog::default(),
            to_revisit: summary.findings.clone(),
            in_hand: None,
            signatures: summary.findings.iter().map(|it| (it.key.clone(), it.signature.clone())).collect(),
            workers: campaign.jobs.get(),
            checked: 0,
            earlier_seconds: summary.seconds,
            start: Instant::now(),
            ended: None,
            summary,
        }
    }

    /// Returns when the workers have ended and every failure is sorted.
    pub fn keep(
        mut self,
        messages: &Receiver<Message>,
        tasks: &Sender<Task>,
        listener: &mut dyn FnMut(Event<'_>),
    ) -> Result<Summary, FileError> {
        let [mut next_progress, mut next_sample] = [Duration::ZERO; 2];
        let (mut next_summary, mut next_page) = (SUMMARY_INTERVAL, PAGE_INTERVAL);
        loop {
            if let Some(task) = self.next_task() {
                // If the sorter has died, its last message says so.
                let _ = tasks.send(task);
            }
            if self.workers == 0 && self.in_hand.is_none() {
                return self.save(true).map(|()| self.summary);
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
                let (findings, waiting) = (self.summary.findings.len(), self.backlog.len() + self.in_hand.iter().len());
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

    fn take(&mut self, message: Message, listener: &mut dyn FnMut(Event<'_>)) -> Result<(), FileError> {
        match message {
            Message::Checked(checked) => self.admit(checked),
            Message::Sorted(answer) => self.settle(answer, listener)?,
            Message::Stopped(Ok(())) => {
                self.workers -= 1;
                self.ended = (self.workers == 0).then(Instant::now);
            }
            Message::Stopped(Err(panic)) => {
                self.save(true)?;
                return Err(FileError::new(
                    &self.campaign.folder,
                    format!("a bug in Shadewright ended the campaign: {panic}"),
                ));
            }
        }
        Ok(())
    }

    /// The clock stops with the last worker, so that reductions after that do not lower the throughput.
    fn seconds(&self) -> f64 {
        self.earlier_seconds + self.ended.unwrap_or_else(Instant::now).duration_since(self.start).as_secs_f64()
    }

    fn sample(&mut self) {
        self.summary.advance(self.seconds(), &std::mem::take(&mut self.coverage));
    }

    pub fn save(&mut self, with_page: bool) -> Result<(), FileError> {
        self.sample();
        self.summary.findings.sort_by(|a, b| a.signature.cmp(&b.signature));
        self.summary.runs.retain(|run| !run.is_same_sequence(&self.run));
        self.summary.runs.push(self.run.clone());
        self.folder.save_summary(&self.summary)?;
        if with_page { self.folder.save_page(&self.summary) } else { Ok(()) }
    }

    fn admit(&mut self, mut checked: Box<Checked>) {
        self.checked += 1;
        self.run.reach(checked.position);
        let Some(key) = checked.key.take() else { return self.count(&checked) };
        let signature = self.signatures.get(&key).cloned();
        if let Some(checked) = self.backlog.push(checked, key, signature.is_some()) {
            self.count(&checked);
            self.summary.unexamined += 1;
            signature.iter().for_each(|signature| self.credit(signature, 1));
        }
    }

    fn count(&mut self, checked: &Checked) {
        self.run.unfinished.remove(&checked.position);
        self.summary.count(&checked.report, checked.is_optimised);
        self.coverage.add(&checked.report.coverage);
    }

    fn position_of(&self, signature: &str) -> Option<usize> {
        self.summary.findings.iter().position(|finding| finding.signature == signature)
    }

    fn is_counted(&self, signature: &str) -> bool {
        self.known.has(signature) || self.position_of(signature).is_some()
    }

    /// Counts failures for the finding or the known bug that has the signature.
    fn credit(&mut self, signature: &str, count: u64) {
        if self.known.has(signature) {
            self.summary.count_known(signature, count);
        } else if let Some(position) = self.position_of(signature) {
            let finding = &mut self.summary.findings[position];
            (finding.count, finding.fixed) = (finding.count.saturating_add(count), false);
        }
    }

    fn note_relative(&mut self, counted_under: &str, signature: String) {
        if let Some(position) = self.position_of(counted_under) {
            self.summary.findings[position].relatives.insert(signature);
        }
    }

    /// How long a reduction that starts now may take.
    fn reduce_time(&self) -> Duration {
        let (each, is_full) = (self.campaign.reduce_time, self.summary.findings.len() >= MAX_FINDINGS);
        match self.campaign.budget {
            _ if is_interrupted() || is_full || self.signatures.len() >= MAX_KEYS => Duration::ZERO,
            Budget::Time(limit) => limit.saturating_add(each).saturating_sub(self.start.elapsed()).min(each),
            Budget::Cases(_) => each,
        }
    }

    /// Once a budget of time has ended, the new keys share what is left, and repeats get a moment.
    fn share_of(&self, time: Duration, key: &str, is_new: bool) -> Duration {
        let (Budget::Time(limit), Some(ended)) = (self.campaign.budget, self.ended) else { return time };
        if is_new {
            let others = self.backlog.keys().filter(|&key| !self.signatures.contains_key(key));
            time / others.chain([key]).collect::<BTreeSet<_>>().len() as u32
        } else if ended.elapsed() < limit / 10 {
            time
        } else {
            Duration::ZERO
        }
    }

    fn next_task(&mut self) -> Option<Task> {
        if self.in_hand.is_some() {
            return None;
        }
        let time = self.reduce_time();
        if let Some(finding) = self.to_revisit.pop().filter(|_| !time.is_zero()) {
            self.in_hand = Some(InHand::Revisit(finding.signature.clone()));
            return Some(Task { work: Work::Revisit(Box::new(finding)), time });
        }
        loop {
            let waiting = self.next_failure()?;
            let is_new = !self.signatures.contains_key(&waiting.key);
            let time = self.share_of(time, &waiting.key, is_new);
            match self.failure(&waiting) {
                Some(failure) if !time.is_zero() || is_new && self.summary.findings.len() < MAX_FINDINGS => {
                    self.in_hand = Some(InHand::Failure(waiting));
                    return Some(Task { work: Work::Sort(Box::new(failure)), time });
                }
                _ => self.count_unexamined(&waiting),
            }
        }
    }

    /// A budget of cases promises one result, and a budget of time as many causes as it can get to.
    fn next_failure(&mut self) -> Option<Waiting> {
        match self.campaign.budget {
            Budget::Cases(_) if self.workers > 0 => self.backlog.take(*self.run.unfinished.first()?),
            Budget::Cases(_) => self.backlog.take_most_urgent(|_| true),
            Budget::Time(_) => self.backlog.take_most_urgent(|key| !self.signatures.contains_key(key)),
        }
    }

    fn failure(&self, Waiting { checked, key, .. }: &Waiting) -> Option<Failure> {
        let (Verdict::Failed(finding) | Verdict::BadCase(finding)) = &checked.report.verdict else { return None };
        Some(Failure {
            seed: self.run.seed,
            index: self.run.shard.case_at(checked.position),
            finding: finding.clone(),
            key: key.clone(),
            options: checked.report.replay_options.clone(),
            is_reducible: matches!(checked.report.verdict, Verdict::Failed(_)),
        })
    }

    /// Takes it for a repeat of the last failure with its key.
    fn count_unexamined(&mut self, waiting: &Waiting) {
        self.count(&waiting.checked);
        self.summary.unexamined += 1;
        if let Some(signature) = self.signatures.get(&waiting.key).cloned() {
            self.credit(&signature, 1 + waiting.followers);
        }
    }

    fn settle(&mut self, answer: Answer, listener: &mut dyn FnMut(Event<'_>)) -> Result<(), FileError> {
        let waiting = match self.in_hand.take() {
            Some(InHand::Failure(waiting)) => waiting,
            Some(InHand::Revisit(signature)) => return self.settle_revisit(&signature, answer),
            None => return Ok(()),
        };
        let (signature, is_new) = match answer {
            Answer::Repeat(signature) if self.is_counted(&signature) => (signature, false),
            Answer::Relative { signature, counted_under } if self.is_counted(&counted_under) => {
                self.note_relative(&counted_under, signature);
                (counted_under, false)
            }
            // Only a reduction that has had its time can tell two causes with one key apart.
            Answer::New(evidence) if evidence.finding.reduced || !self.signatures.contains_key(&waiting.key) => {
                (evidence.finding.signature.clone(), self.file(*evidence)?)
            }
            _ => {
                self.count_unexamined(&waiting);
                return Ok(());
            }
        };
        self.count(&waiting.checked);
        self.credit(&signature, 1 + waiting.followers);
        if is_new {
            self.save(true)?;
            self.position_of(&signature).iter().for_each(|&at| listener(Event::Found(&self.summary.findings[at])));
        }
        self.signatures.insert(waiting.key, signature);
        Ok(())
    }

    /// Saves it if its signature is new, which it says, or if it is a better reproducer than the one that is saved.
    fn file(&mut self, Evidence { mut finding, files }: Evidence) -> Result<bool, FileError> {
        if self.known.covers(&finding) {
            self.known.extend([finding.signature]);
            return Ok(false);
        }
        finding.found_after = self.seconds();
        let Some(position) = self.position_of(&finding.signature) else {
            self.folder.save_finding(&mut finding, files)?;
            self.summary.findings.push(finding);
            return Ok(true);
        };
        let saved = &self.summary.findings[position];
        if finding.rank() < saved.rank() {
            finding.absorb(saved);
            finding.folder.clone_from(&saved.folder);
            self.folder.save_finding(&mut finding, files)?;
            self.summary.findings[position] = finding;
            self.save(false)?;
        }
        Ok(false)
    }

    /// A finding that is reduced only now may turn out to have another signature, or to be a repeat.
    fn settle_revisit(&mut self, old: &str, answer: Answer) -> Result<(), FileError> {
        let Some(position) = self.position_of(old) else { return Ok(()) };
        let (new, evidence) = match answer {
            Answer::Revisited { passes } => {
                self.summary.findings[position].fixed = passes;
                return Ok(());
            }
            Answer::Repeat(signature) => (signature, None),
            Answer::Relative { signature, counted_under } => {
                self.note_relative(&counted_under, signature);
                (counted_under, None)
            }
            Answer::New(evidence) if evidence.finding.reduced => (evidence.finding.signature.clone(), Some(*evidence)),
            Answer::New(_) => return Ok(()),
        };
        self.signatures.insert(self.summary.findings[position].key.clone(), new.clone());
        if evidence.as_ref().is_some_and(|evidence| self.known.covers(&evidence.finding)) {
            self.known.extend([&new]);
        }
        let is_repeat = self.known.has(&new) || new != old && self.position_of(&new).is_some();
        let repeat = is_repeat.then(|| self.summary.findings.remove(position));
        if let Some(evidence) = evidence {
            if !is_repeat {
                self.summary.findings[position].signature.clone_from(&new);
            }
            self.file(evidence)?;
        }
        repeat.iter().for_each(|repeat| self.credit(&new, repeat.count));
        self.save(true)?;
        repeat.iter().for_each(|repeat| self.folder.discard(repeat));
        Ok(())
    }
}
