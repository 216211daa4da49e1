//! A running campaign's findings: which one each failure is filed under, and what of it goes to the disk.

use super::evidence::Evidence;
use super::sorter::Answer;
use super::{SavedFinding, Summary};
use crate::files::FileError;
use crate::report::{CaseNumber, Folder, Known};
use crate::triage::KnownCause;
use std::collections::BTreeSet;

/// A tool whose every crash reads differently must not fill the disk.
const MAX_FINDINGS: usize = 1000;
/// How many cases a finding keeps besides its original: of those that are shown to be repeats, and of the others.
const KEPT_REPEATS: usize = 3;
const KEPT_UNSORTED: usize = 200;

pub struct Register<'a> {
    pub summary: Summary,
    folder: Folder,
    known: &'a Known,
    /// The folders of the findings whose records are behind.
    changed: BTreeSet<String>,
    /// Findings whose cases have all gone to others. Their files go once a summary without them is saved.
    emptied: Vec<SavedFinding>,
}

/// What there is to announce. Each holds the name of a finding's folder.
pub enum Filed {
    Counted,
    /// Also a finding that was marked as fixed, and fails again.
    New(String),
    /// The case that it came from is still under its old finding too.
    NewButUnproven(String),
}

impl<'a> Register<'a> {
    pub fn new(folder: Folder, summary: Summary, known: &'a Known) -> Self {
        Self { summary, folder, known, changed: BTreeSet::new(), emptied: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.summary.findings.len() >= MAX_FINDINGS
    }

    pub fn find(&self, folder: &str) -> Option<&SavedFinding> {
        self.summary.findings.iter().find(|finding| finding.folder == folder)
    }

    pub fn is_open(&self, folder: &str) -> bool {
        self.find(folder).is_some_and(|finding| !finding.fixed)
    }

    /// Those that a failure can be a repeat of.
    pub fn causes(&self) -> Vec<KnownCause> {
        let own = self.summary.open_findings().chain(&self.summary.silenced).filter(|finding| finding.reduced);
        own.filter_map(SavedFinding::cause).chain(self.known.causes().iter().cloned()).collect()
    }

    pub fn save(&mut self, with_page: bool) -> Result<(), FileError> {
        self.summary.findings.sort_by(|a, b| a.signature.cmp(&b.signature));
        self.folder.save_summary(&self.summary)?;
        self.emptied.drain(..).for_each(|finding| self.folder.discard(&finding));
        let changed = std::mem::take(&mut self.changed);
        let findings = self.summary.findings.iter().filter(|finding| changed.contains(&finding.folder));
        findings.into_iter().try_for_each(|finding| self.folder.save_record(finding))?;
        if with_page { self.folder.save_page(&self.summary) } else { Ok(()) }
    }

    fn change(&mut self, position: usize) -> &mut SavedFinding {
        self.changed.insert(self.summary.findings[position].folder.clone());
        &mut self.summary.findings[position]
    }

    fn position(&self, is_wanted: impl Fn(&SavedFinding) -> bool) -> Option<usize> {
        self.summary.findings.iter().position(|finding| !finding.fixed && is_wanted(finding))
    }

    pub fn mark(&mut self, folder: &str, is_fixed: bool) -> Filed {
        let Some(position) = self.summary.findings.iter().position(|finding| finding.folder == folder) else {
            return Filed::Counted;
        };
        let was_fixed = std::mem::replace(&mut self.change(position).fixed, is_fixed);
        if was_fixed && !is_fixed { Filed::New(folder.to_owned()) } else { Filed::Counted }
    }

    /// Counts a failure with this signature, unless it has no finding yet, or its case is one to keep.
    pub fn count_plain_repeat(&mut self, signature: &str, number: &CaseNumber) -> bool {
        if self.known.has(signature, true) {
            self.summary.count_known(signature, 1);
            return true;
        }
        let has_enough = |finding: &SavedFinding| finding.reduced && finding.count > KEPT_REPEATS as u64;
        let position =
            self.position(|finding| finding.signature == signature && !finding.unsorted && has_enough(finding));
        position.map(|position| self.change(position).list(number)).is_some()
    }

    /// `from` is the folder of the finding that has held the case so far, if any.
    pub fn file(
        &mut self,
        answer: Answer,
        number: &CaseNumber,
        seconds: f64,
        from: Option<&str>,
    ) -> Result<Filed, FileError> {
        let filed = match answer {
            Answer::Repeat(signature, text) => {
                self.file_repeat(&signature, number, text, from).map(|()| Filed::Counted)?
            }
            // It is no further than it was.
            Answer::New(evidence) if from.is_some() && !evidence.finding.reduced => return Ok(Filed::Counted),
            Answer::New(evidence) => self.file_evidence(*evidence, number, seconds, from)?,
            Answer::Passes | Answer::Unchanged => return Ok(Filed::Counted),
        };
        if let Some(from) = from.filter(|_| !matches!(filed, Filed::NewButUnproven(_))) {
            self.release(from, number);
        }
        Ok(filed)
    }

    fn file_repeat(
        &mut self,
        signature: &str,
        number: &CaseNumber,
        text: Option<Vec<u8>>,
        from: Option<&str>,
    ) -> Result<(), FileError> {
        let is_it = |finding: &SavedFinding| {
            finding.signature == signature && !finding.unsorted && Some(&*finding.folder) != from
        };
        match self.position(is_it).filter(|_| !self.known.has(signature, true)) {
            Some(position) => {
                let is_new = self.change(position).list(number);
                let text = text.filter(|_| is_new && self.summary.findings[position].kept.len() < KEPT_REPEATS);
                text.map_or(Ok(()), |text| {
                    self.folder.keep_case(&mut self.summary.findings[position], "repeat", number, text)
                })
            }
            None => {
                self.summary.count_known(signature, 1);
                Ok(())
            }
        }
    }

    fn file_evidence(
        &mut self,
        mut evidence: Evidence,
        number: &CaseNumber,
        seconds: f64,
        from: Option<&str>,
    ) -> Result<Filed, FileError> {
        let new = &mut evidence.finding;
        self.summary.unexamined += u64::from(new.unsorted && !new.reduced);
        if self.known.covers(new) {
            self.summary.count_known(&new.signature, 1);
            return Ok(Filed::Counted);
        }
        // Cases that still wait for their turn stay apart, so that they get it.
        let is_alike = |old: &SavedFinding| {
            (&old.signature, old.unsorted) == (&new.signature, new.unsorted)
                && (!new.unsorted || old.reduced == new.reduced)
                && Some(&*old.folder) != from
        };
        let last = self.summary.findings.len().checked_sub(1).filter(|_| self.is_full());
        let Some(position) = self.position(is_alike).or(last) else {
            new.found_after = seconds;
            new.list(number);
            let Evidence { mut finding, files, .. } = evidence;
            self.folder.add_finding(&mut finding, files)?;
            let is_unproven = from.is_some() && finding.trigger.is_evidence();
            let filed = if is_unproven { Filed::NewButUnproven } else { Filed::New }(finding.folder.clone());
            self.summary.findings.push(finding);
            return Ok(filed);
        };
        let old = self.change(position);
        let is_repeat = old.signature == new.signature && new.is_told_by_signature();
        if !old.list(number) {
            return Ok(Filed::Counted);
        }
        old.unsorted_cases += u64::from(!is_repeat);
        let (kind, room) = if is_repeat { ("repeat", KEPT_REPEATS) } else { ("unsorted", KEPT_UNSORTED) };
        if let Some(text) = evidence.smallest_case().filter(|_| old.kept.len() < room) {
            self.folder.keep_case(&mut self.summary.findings[position], kind, number, text)?;
        }
        Ok(Filed::Counted)
    }

    /// The case now has a finding that is reduced.
    fn release(&mut self, folder: &str, number: &CaseNumber) {
        let Some(position) = self.position(|finding| finding.folder == folder) else { return };
        let finding = self.change(position);
        finding.unlist(number);
        finding.unsorted_cases = finding.unsorted_cases.saturating_sub(1);
        let was_unexamined = finding.unsorted;
        if finding.kept_cases().is_empty() && (!finding.unsorted || finding.cases.is_empty()) {
            let old = self.summary.findings.remove(position);
            // The rest had its signature on evidence, or were not listed.
            match self.position(|finding| finding.lists(number)) {
                Some(heir) => self.change(heir).absorb(&old),
                None => self.summary.count_known(&old.signature, old.count),
            }
            self.emptied.push(old);
        }
        self.summary.unexamined = self.summary.unexamined.saturating_sub(was_unexamined.into());
    }
}
