//! What a campaign has learned to leave out of its cases, as its summary holds it. docs/learning.md describes it.

use super::Run;
use super::summary::add;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lessons {
    /// That of the features' names. Lessons of another version are learned again.
    pub version: u32,
    /// Those that stopped most cases come first.
    pub learned: Vec<Lesson>,
    /// How many cases were only shown to the subject, to learn what it takes. They are in no other count.
    #[serde(default)]
    pub probes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pinned: Option<Pinned>,
}

/// What the latest run with a budget of cases started from. It has the same cases when it is resumed or repeated.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pinned {
    pub run: Run,
    /// The position at which its budget ends.
    pub end: u64,
    pub had_findings: bool,
    pub lessons: Vec<Lesson>,
}

/// Cases that have all of these features tend to meet this obstacle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lesson {
    pub features: BTreeSet<String>,
    #[serde(flatten)]
    pub obstacle: Obstacle,
    /// How many with the features met the obstacle, and how many got past it.
    pub stopped: u64,
    pub passed: u64,
    /// How many got past it since the last that did not.
    pub passed_in_a_row: u64,
    pub status: LessonStatus,
    /// The part of the counts that came with `--known`, and that other shards may therefore have too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) inherited: Option<Evidence>,
    /// If the subject declined the cases, the patterns of `--declines` at the time.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) declines: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    stopped: u64,
    passed: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    /// The reason that a declined case is counted under, or a failure's signature.
    pub reason: String,
    /// The device whose obstacle it is. Without one it is the subject's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObstacleKind {
    Declined,
    Rejected,
    /// Any other failure. Its features are only left out while `--known` names it.
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LessonStatus {
    /// It waits for `--known` to name its bug.
    Unused,
    /// The run that learned it could not change its cases.
    NextRun,
    LeftOut,
}

impl Default for Lessons {
    fn default() -> Self {
        Self { version: Self::VERSION, learned: Vec::new(), probes: 0, pinned: None }
    }
}

impl Lessons {
    pub const VERSION: u32 = 1;
    /// One case in this many keeps some or all of what is left out.
    pub const TRIAL_INTERVAL: u32 = 12;

    pub fn with_status(&self, status: LessonStatus) -> impl Iterator<Item = &Lesson> {
        self.learned.iter().filter(move |lesson| lesson.status == status)
    }

    /// The heading of the lessons with a status, for each status that a reader is told of.
    pub fn headings() -> [(LessonStatus, String); 2] {
        let all = Self::TRIAL_INTERVAL;
        [
            (LessonStatus::LeftOut, format!("left out of {} cases in {all}", all - 1)),
            (LessonStatus::NextRun, "to be left out of the next run in this folder".to_owned()),
        ]
    }

    pub(crate) fn sort(&mut self) {
        self.learned.sort_by(|a, b| {
            b.stopped.cmp(&a.stopped).then_with(|| (&a.features, &a.obstacle).cmp(&(&b.features, &b.obstacle)))
        });
    }

    /// Adds those of another campaign on the same tools.
    pub(super) fn append(&mut self, other: Self) {
        self.pinned = None;
        add(&mut self.probes, other.probes);
        if other.version != Self::VERSION {
            return;
        }
        if self.version != Self::VERSION {
            *self = Self { probes: self.probes, ..Self::default() };
        }
        for lesson in other.learned {
            match self.learned.iter_mut().find(|own| own.says_the_same(&lesson)) {
                Some(own) => own.append(lesson),
                None => self.learned.push(lesson),
            }
        }
        self.sort();
    }
}

impl Obstacle {
    pub(crate) fn is_refusal_by_subject(&self) -> bool {
        self.kind != ObstacleKind::Failed && self.device.is_none()
    }
}

impl Lesson {
    pub(crate) fn new(features: BTreeSet<String>, obstacle: Obstacle) -> Self {
        Self {
            features,
            obstacle,
            stopped: 0,
            passed: 0,
            passed_in_a_row: 0,
            status: LessonStatus::Unused,
            inherited: None,
            declines: BTreeSet::new(),
        }
    }

    /// As another campaign takes it over.
    pub(crate) fn handed_down(&self) -> Self {
        Self { inherited: Some(Evidence { stopped: self.stopped, passed: self.passed }), ..self.clone() }
    }

    /// What both have inherited counts once.
    fn append(&mut self, other: Self) {
        let (mine, theirs) = (self.inherited.unwrap_or_default(), other.inherited.unwrap_or_default());
        add(&mut self.stopped, other.stopped.saturating_sub(mine.stopped.min(theirs.stopped)));
        add(&mut self.passed, other.passed.saturating_sub(mine.passed.min(theirs.passed)));
        if other.inherited.is_some() {
            let (stopped, passed) = (mine.stopped.max(theirs.stopped), mine.passed.max(theirs.passed));
            self.inherited = Some(Evidence { stopped, passed });
        }
        self.passed_in_a_row = self.passed_in_a_row.min(other.passed_in_a_row);
        self.status = self.status.max(other.status);
        self.declines.extend(other.declines);
    }

    pub(crate) fn says_the_same(&self, other: &Self) -> bool {
        (&self.features, &self.obstacle) == (&other.features, &other.obstacle)
    }

    /// Such as `Bitcast of f64, with Capability Int8`.
    pub fn what(&self) -> String {
        Vec::from_iter(self.features.iter().map(String::as_str)).join(", with ")
    }

    /// Such as `declined 7 of 8 times: unsupported capability`.
    pub fn why(&self) -> String {
        let Obstacle { kind, reason, device } = &self.obstacle;
        let verb = match kind {
            ObstacleKind::Declined => "declined",
            ObstacleKind::Rejected => "rejected",
            ObstacleKind::Failed => "failed",
        };
        let place = device.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        let reason = reason.strip_prefix("rejected: ").unwrap_or(reason);
        match self.stopped {
            0 => format!("needed by a known bug: {reason}"),
            stopped => format!("{verb} {stopped} of {} times{place}: {reason}", stopped.saturating_add(self.passed)),
        }
    }
}

/// The latest run's last cases, which show what the lessons are worth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recent {
    pub cases: u64,
    /// Those that passed, or failed by anything but a rejection.
    pub verdicts: u64,
    pub rejected: u64,
}

impl Recent {
    pub(super) fn append(&mut self, other: Self) {
        add(&mut self.cases, other.cases);
        add(&mut self.verdicts, other.verdicts);
        add(&mut self.rejected, other.rejected);
    }

    /// Such as `81% of the last 200 cases got a verdict, and 12% more were rejected`.
    pub fn sentence(&self) -> String {
        let percent = |count: u64| count.saturating_mul(100) / self.cases.max(1);
        let start = format!("{}% of the last {} cases got a verdict", percent(self.verdicts), self.cases);
        match self.rejected {
            0 => start,
            rejected => format!("{start}, and {}% more were rejected", percent(rejected)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_night_adds_only_its_own_evidence() {
        let obstacle = Obstacle { kind: ObstacleKind::Declined, reason: "no".to_owned(), device: None };
        let mut known = Lesson { stopped: 29, passed: 3, ..Lesson::new(["Switch".to_owned()].into(), obstacle) };
        for night in 1..=3 {
            let mut merged = Lessons::default();
            for _shard in 0..4 {
                let lesson = Lesson { stopped: known.stopped + 2, passed: known.passed + 1, ..known.handed_down() };
                merged.append(Lessons { learned: vec![lesson], ..Lessons::default() });
            }
            known = merged.learned.remove(0);
            assert_eq!((known.stopped, known.passed), (29 + 8 * night, 3 + 4 * night));
        }
    }
}
