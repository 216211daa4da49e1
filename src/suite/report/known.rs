//! `--known`: the bugs that have been filed.

use super::{Lesson, Lessons, Obstacle, ObstacleKind, SUMMARY_FILE, SavedFinding, Summary, Tools, folder};
use crate::files::{FileError, read_text};
use crate::text::matches;
use crate::triage::KnownCause;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Debug, Default)]
pub struct Known {
    lines: Vec<Line>,
    /// From campaigns, where a `*` is only itself.
    signatures: BTreeSet<String>,
    causes: Vec<KnownCause>,
    /// Each with what its campaign tested.
    lessons: Vec<(Option<Tools>, Lesson)>,
}

/// A signature, in which `*` stands for any text.
#[derive(Clone, Debug)]
struct Line {
    text: String,
    has_matched: Arc<AtomicBool>,
}

impl Line {
    fn without_comment(&self) -> &str {
        self.readings().next().unwrap_or_default()
    }

    /// A tool's message may itself hold a `#`, so the signature may run to any of them, or to the end.
    fn readings(&self) -> impl Iterator<Item = &str> {
        let before_marks = self.text.match_indices('#').map(|(at, _)| &self.text[..at]);
        before_marks.filter(|start| start.ends_with(char::is_whitespace)).map(str::trim_end).chain([&*self.text])
    }
}

impl Known {
    /// Adds those of a file: one to a line, with `#` before a comment. Or it is a campaign's `summary.json`, or its
    /// folder.
    pub fn read(&mut self, path: &Path) -> Result<(), FileError> {
        if path.is_dir() || path.ends_with(SUMMARY_FILE) && path.is_file() {
            let folder = if path.is_dir() { path.to_owned() } else { Path::new(".").join(path).with_file_name("") };
            return Summary::read(&folder).map(|summary| self.add_campaign(summary));
        }
        let text = read_text(path, |text| Ok(text.trim_start_matches('\u{feff}').trim().to_owned()))?;
        if text.starts_with('{') {
            self.add_campaign(folder::read_json(path, "a campaign's summary")?);
        } else {
            self.extend(text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')));
        }
        Ok(())
    }

    /// A bug that was fixed is news if it comes back.
    fn add_campaign(&mut self, summary: Summary) {
        for finding in summary.open_findings().chain(&summary.silenced).filter(|finding| !finding.unsorted) {
            self.signatures.extend(finding.relatives.iter().chain([&finding.signature]).cloned());
            self.causes.extend(finding.cause());
        }
        self.signatures.extend(summary.known.into_keys());
        let lessons = summary.lessons.into_iter().filter(|lessons| lessons.version == Lessons::VERSION);
        self.lessons.extend(lessons.flat_map(|lessons| lessons.learned).map(|it| (summary.tested.clone(), it)));
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.signatures.is_empty()
    }

    /// Those that come with their triggers.
    pub fn causes(&self) -> &[KnownCause] {
        &self.causes
    }

    /// What the campaigns had learned, each with what they tested.
    pub(crate) fn lessons(&self) -> impl Iterator<Item = (Option<&Tools>, &Lesson)> {
        self.lessons.iter().map(|(tested, lesson)| (tested.as_ref(), lesson))
    }

    /// The lines of lists that stand for one signature each.
    pub(crate) fn plain_lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(Line::without_comment).filter(|line| !line.contains('*'))
    }

    /// Whether it is a known bug. No failure has matched a line by that.
    pub(crate) fn names(&self, obstacle: &Obstacle) -> bool {
        let reason = &obstacle.reason;
        self.signatures.contains(reason)
            || self.lines.iter().flat_map(Line::readings).any(|pattern| matches(pattern, reason.trim()))
            || obstacle.kind == ObstacleKind::Rejected && self.causes.iter().any(|cause| cause.key == *reason)
    }

    pub fn covers(&self, finding: &SavedFinding) -> bool {
        let has_trigger = |cause: &KnownCause| (&cause.key, &cause.trigger) == (&finding.key, &finding.trigger);
        self.has(&finding.signature, !finding.unsorted)
            || finding.trigger.is_evidence() && self.causes.iter().any(has_trigger)
    }

    /// The signature of an unsorted failure may stand for any bug, so only a line with a `*` takes it.
    pub fn has(&self, signature: &str, is_sorted: bool) -> bool {
        let takes = |pattern: &str| (is_sorted || pattern.contains('*')) && matches(pattern, signature.trim());
        let mut is_known = is_sorted && self.signatures.contains(signature);
        for line in self.lines.iter().filter(|line| line.readings().any(takes)) {
            line.has_matched.store(true, Ordering::Relaxed);
            is_known = true;
        }
        is_known
    }

    /// The lines of lists that nothing has matched so far.
    pub fn unmatched(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|line| !line.has_matched.load(Ordering::Relaxed)).map(Line::without_comment)
    }
}

impl<S: Into<String>> Extend<S> for Known {
    fn extend<I: IntoIterator<Item = S>>(&mut self, patterns: I) {
        self.lines.extend(patterns.into_iter().map(|text| Line { text: text.into(), has_matched: Arc::default() }));
    }
}
