//! Reads a campaign's folder. The findings' own folders are the record, and the summary only adds the counts.

use super::finding::RECORD_FILE;
use super::folder::{self, FINDINGS_FOLDER, JsonError};
use super::{SUMMARY_FILE, SavedFinding, Summary};
use crate::files::FileError;
use std::path::Path;

impl Summary {
    /// Its findings' paths are those of where the folder is now. Those that `--known` had silenced are among them.
    pub fn read(folder: &Path) -> Result<Self, FileError> {
        let (file, root) = (folder.join(SUMMARY_FILE), folder::absolute(folder)?);
        let recorded = recorded_findings(&root);
        let mut summary = match folder::read_versioned::<Self>(&file, "a campaign's summary") {
            Ok(summary) => summary,
            Err(JsonError::Damaged(error)) if !recorded.is_empty() || folder::has_our_page(folder) => {
                let warning =
                    format!("{error}; it is made again from the findings' folders, without the counts of other cases");
                let failed = recorded.iter().fold(0, |sum: u64, finding| sum.saturating_add(finding.count));
                Self { warning: Some(warning), cases: failed, failed, ..Self::new() }
            }
            Err(JsonError::Damaged(error) | JsonError::NotOurs(error)) => return Err(error),
        };
        summary.break_silence();
        for finding in &mut summary.findings {
            finding.locate(&root).map_err(|cause| FileError::new(&file, cause))?;
        }
        let is_listed = |own: &SavedFinding| summary.findings.iter().any(|listed| listed.folder == own.folder);
        let unlisted: Vec<_> = recorded.into_iter().filter(|finding| !is_listed(finding)).collect();
        summary.findings.extend(unlisted);
        Ok(summary)
    }
}

/// In the order of their names.
pub(super) fn recorded_findings(root: &Path) -> Vec<SavedFinding> {
    let entries = std::fs::read_dir(root.join(FINDINGS_FOLDER)).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    let folders = folders.filter(|folder| folder.join(RECORD_FILE).is_file());
    let mut findings: Vec<_> = folders.filter_map(|folder| SavedFinding::read(&folder).ok()).collect();
    findings.sort_by(|a, b| a.folder.cmp(&b.folder));
    findings
}
