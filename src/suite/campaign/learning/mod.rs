//! Learns which features a subject declines, rejects or has known bugs with, and leaves them out of most cases.
//! docs/learning.md describes it.
//!
//! Every checked case is evidence: the [`features`] of its modules, and what became of them. The [`learner`] makes lessons
//! of that, and [`steering`] makes cases that heed them. All jobs share one [`Learning`].

mod features;
mod fit;
mod known_bugs;
mod learner;
mod padding;
mod probes;
mod sighting;
mod steering;

pub use probes::Prober;
pub use sighting::Sighting;
pub use steering::{Draft, head_of};

use super::{Budget, Campaign, SavedFinding, Summary};
use crate::check::{Finding, Report};
use crate::report::{Lesson, LessonStatus, Lessons, ObstacleKind, Pinned, Recent, Run, Shard};
use learner::{Learner, Observation};
use probes::Probes;
use sighting::Standing;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use steering::Steering;

const RECENT_CASES: usize = 200;

pub struct Learning<'a> {
    campaign: &'a Campaign,
    /// Its cases follow what it learns. If not, they follow what it knew at its start.
    is_live: bool,
    first_position: u64,
    earlier_probes: u64,
    pinned: Option<Pinned>,
    state: Mutex<State>,
}

struct State {
    learner: Learner,
    /// The lessons that cases heed.
    left_out: Arc<Vec<Lesson>>,
    /// Without an open finding a run may end with "all is well", so no rejection must be kept from showing.
    has_findings: bool,
    probes: Probes,
    /// By position, the cases that wait for those before them.
    early: BTreeMap<u64, (Vec<Observation>, Standing)>,
    recent: VecDeque<Standing>,
}

impl<'a> Learning<'a> {
    /// `None` for a campaign on this recompiler alone.
    pub fn open(campaign: &'a Campaign, summary: &Summary, run: &Run) -> Option<Self> {
        if campaign.tools.subject.is_none() && campaign.tools.devices.is_empty() {
            return None;
        }
        let stored = summary.lessons.clone().filter(|lessons| lessons.version == Lessons::VERSION).unwrap_or_default();
        let has_findings = summary.open_findings().next().is_some();
        // Without one of its patterns, what was declined may be a rejection, which has to show.
        let still_holds = |lesson: &Lesson| lesson.declines.is_subset(&campaign.declines);
        let with_known = |mut lessons: Vec<Lesson>| {
            lessons.retain(still_holds);
            known_bugs::add_lessons(&mut lessons, &campaign.known, &campaign.tools, &campaign.cases);
            lessons.retain(|lesson| still_holds(lesson) && !lesson.features.is_empty());
            lessons
        };
        let is_counted = matches!(campaign.budget, Budget::Cases(_));
        let is_resumed =
            |pinned: &Pinned| is_counted && pinned.run.is_same_sequence(run) && run.has_work_before(pinned.end);
        let start = match stored.pinned.filter(is_resumed) {
            Some(pinned) => Pinned { end: pinned.end.max(campaign.end()), ..pinned },
            None => Pinned {
                run: run.clone(),
                end: campaign.end(),
                had_findings: has_findings,
                lessons: stored.learned.clone(),
            },
        };
        let learner = Learner::new(with_known(stored.learned.clone()));
        let at_start =
            if start.lessons == stored.learned { learner.lessons.clone() } else { with_known(start.lessons.clone()) };
        let mut probes = Probes::default();
        summary.open_findings().for_each(|finding| probes.note_signature(&finding.key));
        let state = State {
            left_out: to_leave_out(campaign, &at_start, start.had_findings),
            learner,
            has_findings,
            probes,
            early: BTreeMap::new(),
            recent: VecDeque::new(),
        };
        Some(Self {
            campaign,
            is_live: !is_counted && campaign.shard == Shard::WHOLE,
            first_position: run.next,
            earlier_probes: stored.probes,
            pinned: is_counted.then_some(start),
            state: Mutex::new(state),
        })
    }

    /// A job that panics ends the campaign, whose summary is still saved.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What runs as case `index`. The error is a panic of the generator.
    pub fn draw(&self, index: u64) -> Result<Draft, Finding> {
        let mut steering = Steering::new(&self.campaign.cases, index);
        let (owed, lessons) = {
            let mut state = self.state();
            (state.probes.take_owed(steering.is_trial), Arc::clone(&state.left_out))
        };
        if let Some((case, number)) = owed {
            return Ok(Draft::of(case, number));
        }
        let heeded = steering.heeded(&lessons);
        steering.case(&heeded)
    }

    /// The lessons that cases now heed.
    pub fn left_out(&self) -> Arc<Vec<Lesson>> {
        Arc::clone(&self.state().left_out)
    }

    /// What case `index` can teach, once it has been checked.
    pub fn sighting(&self, index: u64, draft: &mut Draft, report: &Report) -> Sighting {
        let Campaign { cases, tools, .. } = self.campaign;
        let device = cases.device_of(index).map(|position| cases.devices[position].name.as_str());
        let sighting = Sighting::of(std::mem::take(&mut draft.modules), report, tools.subject.is_some(), device);
        // A rejection is only counted once it is reduced, and the probes are for that very wait.
        if let Some((features, obstacle)) =
            sighting.parts.last().and_then(|(it, outcome)| Some((it, outcome.obstacle.as_ref()?)))
        {
            let mut state = self.state();
            let explains = |lesson: &Lesson| {
                lesson.obstacle.is_refusal_by_subject() && lesson.features.iter().all(|name| features.contains(name))
            };
            if obstacle.is_refusal_by_subject() && !state.learner.lessons.iter().any(explains) {
                state.probes.note_refusal();
            }
            if obstacle.kind != ObstacleKind::Declined {
                state.probes.note_signature(&obstacle.reason);
            }
        }
        sighting
    }

    /// Takes in a case that `run` has just counted. With a budget of cases they teach in the order of their numbers, so
    /// that the next run's lessons do not depend on the jobs either.
    pub fn hear(&self, position: u64, sighting: Sighting, run: &Run) {
        let mut state = self.state();
        let parts = sighting.parts.into_iter();
        let observations = parts.map(|(features, outcome)| state.learner.observation(features, outcome)).collect();
        state.early.insert(position, (observations, sighting.standing));
        let is_ordered = matches!(self.campaign.budget, Budget::Cases(_));
        self.learn_before(&mut state, run.unfinished.first().copied().filter(|_| is_ordered).unwrap_or(u64::MAX));
    }

    fn learn_before(&self, state: &mut State, end: u64) {
        while let Some(entry) = state.early.first_entry().filter(|entry| *entry.key() < end) {
            let (observations, standing) = entry.remove();
            observations.into_iter().for_each(|observation| self.observe(state, observation));
            if state.recent.len() == RECENT_CASES {
                state.recent.pop_front();
            }
            state.recent.push_back(standing);
        }
    }

    fn observe(&self, state: &mut State, observation: Observation) {
        if state.learner.observe(observation) {
            self.publish(state);
        }
    }

    fn publish(&self, state: &mut State) {
        if self.is_live {
            state.left_out = to_leave_out(self.campaign, &state.learner.lessons, state.has_findings);
        }
    }

    /// Learns what is left to learn, when the last case has been counted.
    pub fn finish(&self) {
        let mut state = self.state();
        self.learn_before(&mut state, u64::MAX);
        state.learner.fit();
    }

    /// Takes in which findings are open and which are fixed, and brings the summary up to date.
    pub fn report(&self, summary: &mut Summary) {
        let mut state = self.state();
        state.learner.lessons.retain(|lesson| !is_fixed(lesson, &summary.findings));
        state.has_findings = summary.open_findings().next().is_some();
        self.publish(&mut state);

        let for_next_run = to_leave_out(self.campaign, &state.learner.lessons, state.has_findings);
        let with_status = |lesson: &Lesson| {
            let is_among = |lessons: &[Lesson]| lessons.iter().any(|other| other.says_the_same(lesson));
            let status = match (is_among(&state.left_out), is_among(&for_next_run)) {
                (true, _) => LessonStatus::LeftOut,
                (false, true) => LessonStatus::NextRun,
                (false, false) => LessonStatus::Unused,
            };
            let mut lesson = Lesson { status, ..lesson.clone() };
            if lesson.obstacle.kind == ObstacleKind::Declined && lesson.obstacle.device.is_none() {
                lesson.declines.clone_from(&self.campaign.declines);
            }
            lesson
        };
        let mut lessons = Lessons {
            version: Lessons::VERSION,
            learned: state.learner.lessons.iter().map(with_status).collect(),
            probes: self.earlier_probes.saturating_add(state.probes.count),
            pinned: self.pinned.clone(),
        };
        lessons.sort();
        summary.lessons = Some(lessons);
        if !state.recent.is_empty() {
            let count = |wanted| state.recent.iter().filter(|&&standing| standing == wanted).count() as u64;
            let (verdicts, rejected) = (count(Standing::Verdict), count(Standing::Rejected));
            summary.recent = Some(Recent { cases: state.recent.len() as u64, verdicts, rejected });
        }
    }
}

fn to_leave_out(campaign: &Campaign, lessons: &[Lesson], has_findings: bool) -> Arc<Vec<Lesson>> {
    let applies = |lesson: &&Lesson| match lesson.obstacle.kind {
        ObstacleKind::Declined => true,
        // With a baseline most rejections are old ones, and never become findings.
        ObstacleKind::Rejected => {
            has_findings || campaign.tools.baseline.is_some() || campaign.known.names(&lesson.obstacle)
        }
        ObstacleKind::Failed => campaign.known.names(&lesson.obstacle),
    };
    Arc::new(lessons.iter().filter(applies).cloned().collect())
}

fn is_fixed(lesson: &Lesson, findings: &[SavedFinding]) -> bool {
    let reason = &lesson.obstacle.reason;
    let mut its_own = findings.iter().filter(|it| it.signature == *reason || it.key == *reason).peekable();
    its_own.peek().is_some() && its_own.all(|finding| finding.fixed)
}
