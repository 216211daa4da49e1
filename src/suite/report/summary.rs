//! `summary.json`: all that a campaign has counted, and all that it needs to go on.

use super::history::{Run, Timeline};
use super::sizes::{MedianSizes, Sizes};
use super::{EdgeCoverage, Known, Lessons, Recent, SavedFinding, SeedList};
use crate::campaign::{Counted, Ending};
use crate::cause::Kind;
use crate::check::{Builds, Coverage, Item, Shares};
use crate::subject::{Flags, Lineup, Subject};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A tool may word every refusal differently.
const MAX_REASONS: usize = 200;

type Counts = BTreeMap<String, u64>;

/// What a campaign tests besides this recompiler.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tools {
    /// As `--subject` takes it.
    pub subject: Option<String>,
    /// Their names.
    pub devices: Vec<String>,
    /// The option that fills the subject's `{flags}`, and its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flags: Option<[String; 2]>,
    /// As `--baseline` takes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// The devices ran nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compile_only: bool,
}

impl Tools {
    pub(crate) fn of(lineup: &Lineup) -> Self {
        Self {
            subject: lineup.subject().map(ToString::to_string),
            devices: lineup.devices().map(|device| device.name.clone()).collect(),
            flags: lineup.subject().and_then(Subject::flags).map(Flags::options),
            baseline: lineup.baseline().map(ToString::to_string),
            compile_only: lineup.compile_only,
        }
    }
}

/// docs/results.md describes each field. It grows with the cases that fail, and not with the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub version: u32,
    pub seed: u64,
    pub cases: u64,
    pub seconds: f64,
    pub passed: u64,
    pub failed: u64,
    pub inconclusive: u64,
    pub inconclusive_reasons: Counts,
    pub refused: u64,
    pub refused_reasons: Counts,
    #[serde(default)]
    pub declined: u64,
    #[serde(default)]
    pub declined_reasons: Counts,
    pub round_trips: u64,
    /// Cases that passed, but whose translation could not be compared with its source.
    #[serde(default)]
    pub uncompared_sources: u64,
    /// Cases that passed with subjects that give no results to compare.
    #[serde(default)]
    pub only_compiled: u64,
    pub findings: Vec<SavedFinding>,
    /// The failures that `--known` silenced, by signature.
    #[serde(default)]
    pub known: Counts,
    /// The findings with folders among those.
    #[serde(default)]
    pub silenced: Vec<SavedFinding>,
    /// The failures that the baseline has too, by signature.
    #[serde(default, skip_serializing_if = "Counts::is_empty")]
    pub shared: Counts,
    /// Those of them that show nothing: both builds rejected a module, or there was none that both took.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub shared_without_verdict: u64,
    /// Only a campaign with a baseline has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builds: Option<Builds>,
    /// Failures that were not reduced, and so could not be sorted.
    #[serde(default)]
    pub unexamined: u64,
    /// `None` if the summary does not say, or is of campaigns that differ.
    #[serde(default)]
    pub tested: Option<Tools>,
    #[serde(default)]
    pub versions: BTreeMap<String, String>,
    /// Those of the latest run that had any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seeds: Option<SeedList>,
    /// Only a campaign on a subject or a device has these two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lessons: Option<Lessons>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recent: Option<Recent>,
    /// Only of an instrumented subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edges: Option<EdgeCoverage>,
    pub median_instructions: MedianSizes,
    pub compared_cells: u64,
    pub skipped_cells: u64,
    #[serde(default)]
    pub compared_outputs: Shares,
    /// By group and then by name.
    pub coverage: BTreeMap<String, Counts>,
    pub never_exercised: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub runs: Vec<Run>,
    /// It is made of others, and can be made again.
    #[serde(default)]
    pub(crate) merged: bool,
    #[serde(default)]
    pub(super) timeline: Timeline,
    /// After how many seconds each thing was first exercised, by group and name.
    #[serde(default)]
    pub(super) first_exercised: BTreeMap<String, BTreeMap<String, f64>>,
    #[serde(default)]
    pub(super) module_sizes: Sizes,
    /// Why it had to be made again.
    #[serde(skip)]
    pub warning: Option<String>,
}

/// Stored counts may be anything.
pub(super) fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

fn is_rejection(signature: &str) -> bool {
    signature.split(':').next() == Some(Kind::Rejected.name())
}

fn add_reason(reasons: &mut Counts, reason: &str, count: u64) {
    let has_room = reasons.len() < MAX_REASONS || reasons.contains_key(reason);
    add(reasons.entry(if has_room { reason } else { "other" }.to_owned()).or_default(), count);
}

/// To the millisecond, which keeps the file short.
pub(super) fn rounded(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}

impl Summary {
    pub const VERSION: u32 = 1;

    pub(crate) fn new() -> Self {
        Self { version: Self::VERSION, ..Self::default() }
    }

    /// How many cases passed or failed, without the excused failures that kept the subject from being tested.
    pub fn verdicts(&self) -> u64 {
        let mut untested = self.shared_without_verdict;
        for (_, &count) in self.known.iter().filter(|(signature, _)| is_rejection(signature)) {
            add(&mut untested, count);
        }
        self.passed.saturating_add(self.failed.saturating_sub(untested))
    }

    /// How many of those that failed do so with the baseline too.
    pub fn shared_cases(&self) -> u64 {
        self.shared.values().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// The findings that still failed when they were last tried.
    pub fn open_findings(&self) -> impl Iterator<Item = &SavedFinding> {
        self.findings.iter().filter(|finding| !finding.fixed)
    }

    pub fn cases_per_second(&self) -> f64 {
        if self.seconds > 0.0 { self.cases as f64 / self.seconds } else { 0.0 }
    }

    /// Counts a case, but for its coverage.
    pub(crate) fn count(&mut self, case: &Counted) {
        let (total, reason) = match &case.ending {
            Ending::Passed => (&mut self.passed, None),
            Ending::Failed => (&mut self.failed, None),
            Ending::Shared(signature) => (&mut self.failed, Some((&mut self.shared, signature))),
            Ending::Inconclusive(reason) => (&mut self.inconclusive, Some((&mut self.inconclusive_reasons, reason))),
            Ending::Refused(reason) => (&mut self.refused, Some((&mut self.refused_reasons, reason))),
            Ending::Declined(reason) => (&mut self.declined, Some((&mut self.declined_reasons, reason))),
        };
        add(total, 1);
        if let Some((reasons, reason)) = reason {
            add_reason(reasons, reason, 1);
        }
        if let Ending::Shared(signature) = &case.ending {
            let is_measured = case.builds.is_some_and(|builds| builds.modules > 0);
            add(&mut self.shared_without_verdict, (is_rejection(signature) || !is_measured).into());
        }
        add(&mut self.cases, 1);
        add(&mut self.round_trips, case.round_tripped.into());
        add(&mut self.uncompared_sources, case.has_uncompared_source.into());
        add(&mut self.only_compiled, case.is_only_compiled.into());
        add(&mut self.compared_cells, case.compared);
        add(&mut self.skipped_cells, case.skipped);
        self.module_sizes.count(&case.module_sizes, case.is_optimised);
        self.compared_outputs.add(&case.shares);
        self.add_builds(case.builds);
    }

    fn add_builds(&mut self, more: Option<Builds>) {
        if let Some(more) = more {
            self.builds.get_or_insert_default().add(&more);
        }
    }

    pub(crate) fn count_known(&mut self, signature: &str, count: u64) {
        add_reason(&mut self.known, signature, count);
    }

    /// Brings the campaign to the age of `seconds`, with what it has exercised since the last call.
    pub(crate) fn advance(&mut self, seconds: f64, coverage: &Coverage) {
        self.seconds = seconds;
        self.timeline.push(rounded(seconds), self.cases);
        for item in Item::expected() {
            self.cover(item.group(), item.name(), 0, seconds);
        }
        for item in coverage.items() {
            self.cover(item.group(), item.name(), coverage.count(item), seconds);
        }
        self.derive();
    }

    fn cover(&mut self, group: &str, name: String, count: u64, seconds: f64) {
        if count > 0 {
            self.first_exercised.entry(group.to_owned()).or_default().entry(name.clone()).or_insert(rounded(seconds));
        }
        add(self.coverage.entry(group.to_owned()).or_default().entry(name).or_default(), count);
    }

    /// Works out the fields that follow from others.
    fn derive(&mut self) {
        self.median_instructions = self.module_sizes.medians();
        let never = |counts: &Counts| counts.iter().filter(|it| *it.1 == 0).map(|it| it.0.clone()).collect::<Vec<_>>();
        let groups = self.coverage.iter().map(|(group, counts)| (group.clone(), never(counts)));
        self.never_exercised = groups.filter(|(_, names)| !names.is_empty()).collect();
    }

    /// Counts the findings that are known as such, and puts them aside.
    pub(crate) fn silence(&mut self, known: &Known) {
        let silenced: Vec<_> =
            self.findings.extract_if(.., |finding| !finding.fixed && known.covers(finding)).collect();
        silenced.iter().for_each(|finding| self.count_known(&finding.signature, finding.count));
        self.silenced.extend(silenced);
    }

    /// `--known` holds for one run only.
    pub(super) fn break_silence(&mut self) {
        for finding in std::mem::take(&mut self.silenced) {
            if let Some(count) = self.known.get_mut(&finding.signature) {
                *count = count.saturating_sub(finding.count);
            }
            self.findings.push(finding);
        }
        self.known.retain(|_, count| *count > 0);
    }

    /// Adds a campaign, as if it had run after this one.
    pub(super) fn append(&mut self, later: Self) {
        for &(seconds, cases) in later.timeline.points() {
            self.timeline.push(rounded(self.seconds + seconds), self.cases.saturating_add(cases));
        }
        for (group, counts) in later.coverage {
            for (name, count) in counts {
                let first = later.first_exercised.get(&group).and_then(|firsts| firsts.get(&name));
                self.cover(&group, name, count, self.seconds + first.unwrap_or(&later.seconds));
            }
        }
        later.findings.into_iter().for_each(|finding| self.append_finding(finding));
        if let Some(edges) = later.edges {
            self.edges.get_or_insert_default().append(edges, self.seconds);
        }
        self.seconds += later.seconds;
        for (total, more) in [
            (&mut self.cases, later.cases),
            (&mut self.passed, later.passed),
            (&mut self.failed, later.failed),
            (&mut self.inconclusive, later.inconclusive),
            (&mut self.refused, later.refused),
            (&mut self.declined, later.declined),
            (&mut self.round_trips, later.round_trips),
            (&mut self.uncompared_sources, later.uncompared_sources),
            (&mut self.only_compiled, later.only_compiled),
            (&mut self.shared_without_verdict, later.shared_without_verdict),
            (&mut self.unexamined, later.unexamined),
            (&mut self.compared_cells, later.compared_cells),
            (&mut self.skipped_cells, later.skipped_cells),
        ] {
            add(total, more);
        }
        for (reasons, more) in [
            (&mut self.inconclusive_reasons, later.inconclusive_reasons),
            (&mut self.refused_reasons, later.refused_reasons),
            (&mut self.declined_reasons, later.declined_reasons),
            (&mut self.known, later.known),
            (&mut self.shared, later.shared),
        ] {
            more.iter().for_each(|(reason, &count)| add_reason(reasons, reason, count));
        }
        self.tested.take_if(|tools| Some(&*tools) != later.tested.as_ref());
        if self.tested.is_none() {
            // What one tool does not take says nothing of another.
            self.lessons = None;
        } else if let Some(lessons) = later.lessons {
            self.lessons.get_or_insert_default().append(lessons);
        }
        if let Some(recent) = later.recent {
            self.recent.get_or_insert_default().append(recent);
        }
        self.versions.extend(later.versions);
        self.seeds = later.seeds.or(self.seeds.take());
        self.compared_outputs.add(&later.compared_outputs);
        self.add_builds(later.builds);
        self.runs.extend(later.runs);
        self.module_sizes.add(later.module_sizes);
        self.derive();
    }

    /// Of two findings with one signature, the better reproducer leads. The other is kept unless it is a repeat.
    fn append_finding(&mut self, mut finding: SavedFinding) {
        finding.found_after += self.seconds;
        let Some(same) = self.findings.iter_mut().find(|other| other.goes_with(&finding)) else {
            return self.findings.push(finding);
        };
        if finding.rank() < same.rank() {
            std::mem::swap(same, &mut finding);
        }
        same.absorb(&finding);
        same.namesakes.append(&mut finding.namesakes);
        if same.signature != finding.signature {
            same.relatives.insert(finding.signature);
        } else if !finding.is_told_by_signature() {
            add(&mut same.unsorted_cases, 1);
            for (number, file) in finding.kept_cases() {
                let is_original = finding.original().as_ref() == Some(&file);
                same.namesakes.push((number, if is_original { finding.path.clone() } else { file }));
            }
        }
    }
}
