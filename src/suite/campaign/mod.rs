//! Generates and checks many cases on many threads.
//!
//! Case n depends on the seed and on n alone, and nothing that is kept depends on the order in which cases finish, so
//! any number of jobs gives the same result.

mod findings;
mod summary;

pub use findings::SavedFinding;
pub use summary::{MedianSizes, Summary};

use super::case::Case;
use super::check::{Checker, Finding, Report, Verdict};
use super::device::Description;
use super::files::{FileError, json_bytes, spirv_bytes, write_all};
use super::subjects::Lineup;
use super::{generator, isolation, panic};
use crate::Optimisation;
use arbitrary::Unstructured;
use findings::Findings;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use summary::Tally;

/// One case in this many must also read back from its text.
const TEXT_INTERVAL: u64 = 8;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// As a main thread has, for the validator's recursion.
const STACK_BYTES: usize = 8 << 20;
/// Results wait in a bounded queue, so a slow disk holds the workers back and memory stays flat.
const QUEUE_LENGTH: usize = 256;

/// The endless sequence of cases that a seed stands for.
#[derive(Clone, Debug, Default)]
pub struct Cases {
    pub seed: u64,
    pub options: generator::Options,
    /// Cases fit these in turn.
    pub devices: Vec<Description>,
    /// No case is optimised, or goes back through the front end.
    pub as_written: bool,
}

impl Cases {
    /// Makes them the cases that the subject and the devices need.
    pub fn fit(&mut self, lineup: &Lineup) {
        self.devices = lineup.devices().cloned().collect();
        self.as_written = lineup.subject().is_some();
        self.options.comparable |= self.as_written || !self.devices.is_empty();
    }

    fn device_of(&self, index: u64) -> Option<usize> {
        index.checked_rem(self.devices.len() as u64).map(|position| position as usize)
    }

    /// The error is a panic of the generator.
    pub fn get(&self, index: u64) -> Result<Case, Finding> {
        // The seed is mixed first, so that neighbouring seeds share no cases.
        let mixed = Xoshiro256PlusPlus::seed_from_u64(self.seed).next_u64();
        let mut bytes = vec![0; generator::BYTES];
        Xoshiro256PlusPlus::seed_from_u64(mixed ^ index).fill_bytes(&mut bytes);
        let generator::Options { stage, comparable, without, .. } = self.options;
        let options = self.device_of(index).map_or(self.options.clone(), |position| generator::Options {
            stage,
            comparable,
            without,
            ..self.devices[position].generator_options()
        });
        let case = panic::catch(|| generator::generate(&mut Unstructured::new(&bytes), &options));
        let case = case.map_err(|panic| Finding::panic(&panic))?;
        Ok(if self.as_written {
            Case { optimisation: Optimisation::AsWritten, round_trip: false, ..case }
        } else {
            case
        })
    }

    /// Writes case `index` as `INDEX.case`, and if it compiles its modules as `INDEX.STAGE.spv`. The verdict is that of
    /// compiling alone.
    pub fn write(&self, index: u64, checker: &mut Checker, folder: &Path) -> Result<Verdict, FileError> {
        let case = match self.get(index) {
            Ok(case) => case,
            Err(finding) => return Ok(finding.into()),
        };
        let modules = checker.compile(&case);
        let mut files = vec![(format!("{index:06}.{}", Case::EXTENSION), case.to_string().into_bytes())];
        for module in modules.iter().flatten() {
            files.push((format!("{index:06}.{}.spv", module.info.stage), spirv_bytes(&module.words)));
        }
        write_all(folder, &files).map(|()| modules.err().unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    Time(Duration),
    Cases(u64),
}

#[derive(Clone, Debug)]
pub struct Campaign {
    pub cases: Cases,
    pub budget: Budget,
    pub jobs: NonZeroUsize,
    /// For the findings and `summary.json`.
    pub folder: PathBuf,
}

/// What a running campaign tells its caller.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Progress {
        cases: u64,
        findings: usize,
        inconclusive: u64,
        elapsed: Duration,
    },
    /// The first case with its signature, which has just been saved.
    Found(&'a SavedFinding),
}

/// A case that has been checked. There is none if the generator panicked.
struct Checked {
    index: u64,
    case: Option<Case>,
    report: Report,
}

/// Hands out the numbers of cases, from 0 and without gaps.
struct Schedule {
    budget: Budget,
    start: Instant,
    next: AtomicU64,
}

impl Schedule {
    fn take(&self) -> Option<u64> {
        if matches!(self.budget, Budget::Time(limit) if self.start.elapsed() >= limit) {
            return None;
        }
        let index = self.next.fetch_add(1, Ordering::Relaxed);
        (!matches!(self.budget, Budget::Cases(count) if index >= count)).then_some(index)
    }
}

impl Campaign {
    /// Runs to the end of the budget or an interrupt, with a checker for each job, and writes `summary.json`.
    pub fn run(
        &self,
        new_checker: &(dyn Fn() -> Checker + Sync),
        listener: &mut dyn FnMut(Event<'_>),
    ) -> Result<Summary, FileError> {
        // An empty summary comes first: it shows at once that the folder takes files, and replaces an older run's.
        let (mut tally, mut findings) = (Tally::default(), Findings::new(&self.folder, self.cases.seed)?);
        self.write_summary(&tally, &findings, Duration::ZERO)?;
        let schedule = Schedule { budget: self.budget, start: Instant::now(), next: 0.into() };
        std::thread::scope(|scope| {
            let (sender, results) = mpsc::sync_channel(QUEUE_LENGTH);
            for sender in std::iter::repeat_n(sender, self.jobs.get()) {
                let work = || self.work(&schedule, &mut new_checker(), sender);
                if let Err(error) = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
                    return Err(FileError::new(&self.folder, format!("cannot start {} jobs: {error}", self.jobs)));
                }
            }
            collect(results, schedule.start, &mut tally, &mut findings, listener)
        })?;
        self.write_summary(&tally, &findings, schedule.start.elapsed())
    }

    /// Ends with the budget, or when nothing takes its results any more.
    fn work(&self, schedule: &Schedule, checker: &mut Checker, results: mpsc::SyncSender<Checked>) {
        while let Some(index) = schedule.take() {
            checker.choose_device(self.cases.device_of(index));
            let (case, report) = match self.cases.get(index) {
                Ok(case) => {
                    let check = if index % TEXT_INTERVAL == 0 { Checker::check_with_text } else { Checker::check };
                    let report = check(checker, &case);
                    (Some(case), report)
                }
                Err(finding) => (None, Report { verdict: finding.into(), ..Report::default() }),
            };
            if isolation::is_interrupted() || results.send(Checked { index, case, report }).is_err() {
                return;
            }
        }
    }

    fn write_summary(&self, tally: &Tally, findings: &Findings, elapsed: Duration) -> Result<Summary, FileError> {
        let summary = tally.summary(self.cases.seed, elapsed, findings.saved());
        write_all(&self.folder, &[("summary.json".to_owned(), json_bytes(&summary))]).map(|()| summary)
    }
}

fn collect(
    results: mpsc::Receiver<Checked>,
    start: Instant,
    tally: &mut Tally,
    findings: &mut Findings,
    listener: &mut dyn FnMut(Event<'_>),
) -> Result<(), FileError> {
    let mut last_progress = start;
    loop {
        match results.recv_timeout(PROGRESS_INTERVAL) {
            Ok(Checked { index, case, report }) => {
                tally.add(case.as_ref(), &report);
                if let Verdict::Failed(finding) | Verdict::BadCase(finding) = report.verdict {
                    findings
                        .add(finding, index, case.as_ref(), &report.replay_options)?
                        .into_iter()
                        .for_each(|new| listener(Event::Found(new)));
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        if last_progress.elapsed() >= PROGRESS_INTERVAL {
            last_progress = Instant::now();
            let (cases, inconclusive) = (tally.cases, tally.inconclusive());
            listener(Event::Progress { cases, findings: findings.len(), inconclusive, elapsed: start.elapsed() });
        }
    }
}
