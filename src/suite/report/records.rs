//! Reads a campaign's folder. The findings' own folders are the record, and the summary only adds the counts.

use super::finding::RECORD_FILE;
use super::folder::{self, FINDINGS_FOLDER, JsonError};
use super::{SUMMARY_FILE, SavedFinding, Summary};
use crate::files::FileError;
use std::path::{Path, PathBuf};

impl Summary {
    /// Its findings' paths are those of where the folder is now. Those that `--known` had silenced are among them.
    pub fn read(folder: &Path) -> Result<Self, FileError> {
        let (file, root) = (folder.join(SUMMARY_FILE), folder::absolute(folder)?);
        let recorded = recorded_folders(&root);
        let mut summary = match folder::read_versioned::<Self>(&file, "a campaign's summary") {
            Ok(summary) => summary,
            Err(JsonError::Damaged(error)) if !recorded.is_empty() || folder::has_our_page(folder) => {
                let warning =
                    format!("{error}; it is made again from the findings' folders, without the counts of other cases");
                Self { warning: Some(warning), ..Self::new() }
            }
            Err(JsonError::Damaged(error) | JsonError::NotOurs(error)) => return Err(error),
        };
        summary.break_silence();
        for finding in &mut summary.findings {
            finding.locate(&root).map_err(|cause| FileError::new(&file, cause))?;
        }
        // A summary that was copied on its own keeps its findings.
        if root.join(FINDINGS_FOLDER).is_dir() {
            summary.findings.retain(|finding| finding.home().exists());
        }
        for home in recorded {
            if summary.findings.iter().all(|listed| listed.home() != home) {
                summary.findings.push(SavedFinding::read(&home).map_err(|error| {
                    FileError::new(&home, format!("{error}; move this folder away to go on without its finding"))
                })?);
            }
        }
        if summary.warning.is_some() {
            summary.failed = summary.findings.iter().fold(0, |sum, finding| sum.saturating_add(finding.count));
            summary.cases = summary.failed;
        }
        Ok(summary)
    }
}

/// The folders that hold a finding's record, in the order of their names.
pub(super) fn recorded_folders(root: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(root.join(FINDINGS_FOLDER)).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    let mut folders: Vec<_> = folders.filter(|folder| folder.join(RECORD_FILE).is_file()).collect();
    folders.sort();
    folders
}
