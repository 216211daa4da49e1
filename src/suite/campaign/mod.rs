//! Generates and checks many cases on many threads, and reduces what fails on one more.
//!
//! Case n depends on the seed and on n alone, and with a budget of cases failures are sorted in the order of their
//! numbers. So any number of jobs gives the same result, as long as no reduction runs out of time.

mod backlog;
mod cases;
mod evidence;
mod ledger;
mod resume;
mod sorter;
mod workers;

pub use super::report::{SavedFinding, Summary};
pub use cases::Cases;
pub use resume::{Start, WhyAfresh};

use super::check::Checker;
use super::files::FileError;
use super::panic::{self, Panic};
use super::report::{Folder, Known, Shard, Tools};
use super::subject::Lineup;
use ledger::Ledger;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::Scope;
use std::time::Duration;

/// As a main thread has, for the validator's recursion.
const STACK_BYTES: usize = 8 << 20;
/// Results wait in a bounded queue, so a slow disk holds the workers back and memory stays flat.
const QUEUE_LENGTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// For this run, whatever the folder holds.
    Time(Duration),
    /// The first so many of the seed, but for those that the folder has counted, and those of other shards.
    Cases(u64),
}

#[derive(Clone, Debug)]
pub struct Campaign {
    pub cases: Cases,
    /// The user named no seed, so that of a run which the folder has not finished prevails.
    pub is_seed_free: bool,
    pub budget: Budget,
    pub shard: Shard,
    pub jobs: NonZeroUsize,
    /// For each reduction, and for all that are left when a budget of time ends. With none, nothing is reduced.
    pub reduce_time: Duration,
    pub known: Known,
    /// What `shadewright check` needs to replay any finding, such as the time after which a tool has hung.
    pub replay_options: Vec<String>,
    pub folder: PathBuf,
    tools: Tools,
    versions: BTreeMap<String, String>,
}

/// What a running campaign tells its caller.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Started(&'a Start),
    /// The cases and the time are this run's. `waiting` failures have not been sorted yet.
    Progress {
        cases: u64,
        findings: usize,
        waiting: usize,
        elapsed: Duration,
    },
    /// A new cause, which has been saved.
    Found(&'a SavedFinding),
}

/// What the other threads tell the one that keeps the ledger.
enum Message {
    Checked(Box<workers::Checked>),
    Sorted(sorter::Answer),
    Stopped(Result<(), Panic>),
}

impl Campaign {
    pub const DEFAULT_REDUCE_TIME: Duration = Duration::from_secs(30);

    /// One job, on this recompiler alone.
    pub fn new(cases: Cases, budget: Budget, folder: impl Into<PathBuf>) -> Self {
        Self {
            cases,
            is_seed_free: false,
            budget,
            shard: Shard::WHOLE,
            jobs: NonZeroUsize::MIN,
            reduce_time: Self::DEFAULT_REDUCE_TIME,
            known: Known::default(),
            replay_options: Vec::new(),
            folder: folder.into(),
            tools: Tools::default(),
            versions: evidence::versions(None),
        }
    }

    /// Makes it a campaign on the lineup's subject and devices, which its cases [fit](Cases::fit).
    pub fn fit(&mut self, lineup: &Lineup) {
        self.tools.subject = lineup.subject().map(ToString::to_string);
        self.tools.devices = lineup.devices().map(|device| device.name.clone()).collect();
        self.versions = evidence::versions(Some(lineup));
    }

    /// Goes on from what the folder holds, to the end of the budget or an interrupt. Each thread gets its own checker.
    pub fn run(
        &self,
        new_checker: &(dyn Fn() -> Checker + Sync),
        listener: &mut dyn FnMut(Event<'_>),
    ) -> Result<Summary, FileError> {
        let folder = Folder::lock(&self.folder)?;
        let (summary, run, start) = resume::open(self, &folder)?;
        let campaign = &Self { cases: Cases { seed: run.seed, ..self.cases.clone() }, ..self.clone() };
        let schedule = &workers::Schedule::new(campaign, &run);
        let mut ledger = Ledger::new(campaign, folder, summary, run);
        // This shows at once that the folder takes files.
        ledger.save(true)?;
        listener(Event::Started(&start));
        std::thread::scope(|scope| {
            let ((sender, messages), (tasks, to_sort)) = (mpsc::sync_channel(QUEUE_LENGTH), mpsc::channel());
            for _ in 0..self.jobs.get() {
                self.spawn(scope, &sender, move |out| workers::work(campaign, schedule, &mut new_checker(), out))?;
            }
            self.spawn(scope, &sender, move |out| sorter::work(campaign, &to_sort, &mut new_checker(), out))?;
            ledger.keep(&messages, &tasks, listener)
        })
    }

    fn spawn<'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        sender: &mpsc::SyncSender<Message>,
        work: impl FnOnce(&mpsc::SyncSender<Message>) + Send + 'scope,
    ) -> Result<(), FileError> {
        let sender = sender.clone();
        let work = move || drop(sender.send(Message::Stopped(panic::catch(|| work(&sender)))));
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread
            .map(drop)
            .map_err(|error| FileError::new(&self.folder, format!("cannot start {} jobs: {error}", self.jobs)))
    }

    /// The position in the shard at which the budget ends.
    fn end(&self) -> u64 {
        match self.budget {
            Budget::Time(_) => u64::MAX,
            Budget::Cases(count) => self.shard.share_of(count),
        }
    }
}
