//! Generates and checks many cases on many threads, and reduces what fails on one more.
//!
//! Case n depends on the seed, on n and on what has been learned, and with a budget of cases failures are sorted in the
//! order of their numbers. So any number of jobs gives the same result, as long as no reduction runs out of time. A
//! campaign that its subject's edges guide is the exception.

mod cases;
mod counted;
mod evidence;
mod guide;
mod learning;
mod ledger;
mod mutants;
mod register;
mod resume;
mod seeds;
mod sorter;
mod try_out;
mod versions;
mod workers;

pub use super::report::{SavedFinding, Summary};
pub use cases::Cases;
pub(crate) use counted::{Counted, Ending};
pub use guide::{Feedback, Inheritance};
pub use resume::{Start, WhyAfresh};
pub use seeds::Seeds;
pub use try_out::try_out;

use super::check::Checker;
use super::files::FileError;
use super::panic::{self, Panic};
use super::report::{Folder, Known, Shard, Tools};
use super::subject::{Lineup, SetupError};
use guide::Guide;
use learning::Learning;
use ledger::Ledger;
use std::collections::{BTreeMap, BTreeSet};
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
    /// How often one reduction may ask the subject. With none, nothing is reduced.
    pub reduce_checks: u32,
    /// A limit on each reduction besides, and on all that are left when a budget of time ends.
    pub reduce_time: Option<Duration>,
    pub known: Known,
    pub feedback: Option<Feedback>,
    /// What `shadewright check` needs to replay any finding, such as the time after which a tool has hung.
    pub replay_options: Vec<String>,
    pub folder: PathBuf,
    tools: Tools,
    /// The patterns of `--declines`.
    declines: BTreeSet<String>,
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
    /// A new cause, which has been saved, or one that was fixed and is back.
    Found(&'a SavedFinding),
}

/// What the other threads tell the one that keeps the ledger.
enum Message {
    Checked(Box<workers::Checked>),
    Sorted(sorter::Answer),
    /// The host cannot run checks.
    Trouble(String),
    Stopped(Result<(), Panic>),
}

impl Campaign {
    pub const DEFAULT_REDUCE_CHECKS: u32 = 2000;
    /// How long reductions may go on after a budget of time, where no `reduce_time` says.
    pub const DEFAULT_OVERRUN: Duration = Duration::from_secs(30);

    /// One job, on this recompiler alone.
    pub fn new(cases: Cases, budget: Budget, folder: impl Into<PathBuf>) -> Self {
        Self {
            cases,
            is_seed_free: false,
            budget,
            shard: Shard::WHOLE,
            jobs: NonZeroUsize::MIN,
            reduce_checks: Self::DEFAULT_REDUCE_CHECKS,
            reduce_time: None,
            known: Known::default(),
            feedback: None,
            replay_options: Vec::new(),
            folder: folder.into(),
            tools: Tools::default(),
            declines: BTreeSet::new(),
            versions: versions::of_this_program(),
        }
    }

    /// Makes it a campaign on the lineup's subject and devices, which its cases [fit](Cases::fit).
    /// `version_command` prints the subject's version.
    pub fn fit(&mut self, lineup: &Lineup, version_command: Option<&str>) -> Result<(), SetupError> {
        self.tools = Tools::of(lineup);
        self.declines = lineup.declines.iter().cloned().collect();
        self.versions = versions::of_lineup(lineup, version_command)?;
        Ok(())
    }

    /// Goes on from what the folder holds, to the end of the budget or an interrupt. Each thread gets its own checker.
    pub fn run(
        &self,
        new_checker: &(dyn Fn() -> Checker + Sync),
        listener: &mut dyn FnMut(Event<'_>),
    ) -> Result<Summary, FileError> {
        let folder = Folder::lock(&self.folder)?;
        let (summary, run, mut start) = resume::open(self, &folder)?;
        let campaign = &Self { cases: Cases { seed: run.seed, ..self.cases.clone() }, ..self.clone() };
        let schedule = &workers::Schedule::new(campaign, &run);
        let learning = Learning::open(campaign, &summary, &run);
        let learning = learning.as_ref();
        let guide = self.feedback.as_ref().map(|feedback| Guide::open(feedback, &campaign.cases, &self.folder));
        let (guide, inheritance) = guide.transpose()?.unzip();
        let guide = guide.as_ref();
        start.inheritance = inheritance;
        let mut ledger = Ledger::new(campaign, schedule, learning, guide, folder, summary, run);
        // This shows at once that the folder takes files.
        ledger.save(true)?;
        listener(Event::Started(&start));
        std::thread::scope(|scope| {
            let ((sender, messages), (tasks, to_sort)) = (mpsc::sync_channel(QUEUE_LENGTH), mpsc::channel());
            for _ in 0..self.jobs.get() {
                self.spawn(scope, &sender, move |out| {
                    workers::work(campaign, schedule, learning, guide, &mut new_checker(), out)
                })
                .inspect_err(|_| schedule.abandon())?;
            }
            self.spawn(scope, &sender, move |out| sorter::work(campaign, &to_sort, &mut new_checker(), out))
                .inspect_err(|_| schedule.abandon())?;
            ledger.keep(&messages, &tasks, listener).inspect_err(|_| schedule.abandon())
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
