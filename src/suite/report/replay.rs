//! Finds the findings in a folder, and says how each stands now.

use super::finding::RECORD_FILE;
use super::folder::{EARLIER_FOLDER, FINDINGS_FOLDER, STAGING_FOLDER};
use super::kept::KEPT_FOLDER;
use super::{SUMMARY_FILE, SavedFinding, Summary};
use crate::case::Case;
use crate::check::{Checker, Verdict};
use crate::files::{FileError, read_text};
use crate::input::cases_and_modules;
use crate::subject::worker::is_interrupted;
use shadewright_vocabulary::named_enum;
use std::path::{Path, PathBuf};

/// How often a flaky finding must pass to count as fixed.
const FLAKY_TRIES: usize = 20;

/// What there is to check in or below a path.
#[derive(Debug, Default)]
pub struct Contents {
    pub findings: Vec<SavedFinding>,
    /// The cases and modules that belong to no finding.
    pub files: Vec<PathBuf>,
    /// There is a campaign or a finding's folder, so having nothing to check is no mistake.
    pub has_results: bool,
    /// Of summaries that had to be made again.
    pub warnings: Vec<String>,
}

impl Contents {
    pub fn of(path: &Path) -> Result<Self, FileError> {
        let path = &named_folder(path, &[SUMMARY_FILE, RECORD_FILE]);
        let (mut findings, mut taken, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        let folders = if path.is_dir() { folders_with(path, &[SUMMARY_FILE, RECORD_FILE])? } else { Vec::new() };
        for folder in &folders {
            if holds(folder, SUMMARY_FILE) {
                let summary = Summary::read(folder)?;
                findings.extend(summary.findings);
                warnings.extend(summary.warning);
                taken.extend(
                    [FINDINGS_FOLDER, KEPT_FOLDER, EARLIER_FOLDER, STAGING_FOLDER].map(|name| folder.join(name)),
                );
            } else {
                findings.push(SavedFinding::read(folder)?);
                taken.push(folder.clone());
            }
        }
        let has_results = !folders.is_empty();
        let mut files =
            cases_and_modules(path).or_else(|error| if has_results { Ok(Vec::new()) } else { Err(error) })?;
        files.retain(|file| !taken.iter().any(|folder| file.starts_with(folder)));
        Ok(Self { findings, files, has_results, warnings })
    }

    pub(super) fn campaigns_below(path: &Path) -> Result<Vec<PathBuf>, FileError> {
        folders_with(&named_folder(path, &[SUMMARY_FILE]), &[SUMMARY_FILE])
    }
}

/// One of `markers` stands for its folder, and any other path for itself.
fn named_folder(path: &Path, markers: &[&str]) -> PathBuf {
    let is_marker = path.is_file() && markers.iter().any(|marker| path.ends_with(marker));
    if is_marker { Path::new(".").join(path).with_file_name("") } else { path.to_owned() }
}

/// Other programs write files of these names too. One that cannot be understood is taken for ours, and so reported.
fn holds(folder: &Path, marker: &str) -> bool {
    let is_foreign = |bytes: Vec<u8>| {
        let value = serde_json::from_slice::<serde_json::Value>(&bytes);
        value.is_ok_and(|value| ["version", "findings"].iter().all(|key| value.get(key).is_none()))
    };
    let file = folder.join(marker);
    if marker == SUMMARY_FILE && !file.exists() {
        return folder.join(FINDINGS_FOLDER).is_dir() && !super::records::recorded_folders(folder).is_empty();
    }
    file.is_file() && !std::fs::read(file).is_ok_and(is_foreign)
}

/// The folders that hold one of `markers`, in order, without what a campaign keeps below itself. Links are not followed.
fn folders_with(path: &Path, markers: &[&str]) -> Result<Vec<PathBuf>, FileError> {
    let (mut found, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = pending.pop() {
        let is_found = markers.iter().any(|marker| holds(&folder, marker));
        let failed = |error| FileError::new(&folder, error);
        for entry in std::fs::read_dir(&folder).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let is_own =
                is_found && [FINDINGS_FOLDER, EARLIER_FOLDER, STAGING_FOLDER].iter().any(|it| entry.file_name() == *it);
            if entry.file_type().map_err(failed)?.is_dir() && !is_own {
                pending.push(entry.path());
            }
        }
        found.extend(is_found.then_some(folder));
    }
    found.sort();
    Ok(found)
}

named_enum! {
    /// What has become of a finding.
    pub enum Standing {
        Fixed = "fixed",
        StillFails = "still fails",
        /// It fails, but as the baseline does.
        Shared = "shared",
        /// Nothing was compared, so it neither passed nor failed.
        Undecided = "undecided",
    }
}

#[derive(Clone, Debug)]
pub struct Replay {
    pub standing: Standing,
    /// The failure, or why there is no verdict.
    pub message: String,
    /// It fails as it did when it was found.
    pub is_unchanged: bool,
}

impl Replay {
    pub fn undecided(why: impl ToString) -> Self {
        Self { standing: Standing::Undecided, message: why.to_string(), is_unchanged: false }
    }

    /// A finding is fixed if its own case passes, and so does each that looked alike. `replay_case` checks one of them.
    pub fn of_all(
        finding: &SavedFinding,
        mut replay_case: impl FnMut(&Path) -> Result<Self, FileError>,
    ) -> Result<Self, FileError> {
        let own = replay_case(&finding.path)?;
        let is_settled = |standing| matches!(standing, Standing::Fixed | Standing::Shared);
        if !is_settled(own.standing) {
            return Ok(own);
        }
        for file in finding.look_alikes() {
            let Self { standing, message, .. } = replay_case(&file)?;
            if !is_settled(standing) {
                let name = file.file_name().unwrap_or_default().display();
                let message = format!("its own case passes, but not {name}, which looked alike: {message}");
                return Ok(Self { standing, message, is_unchanged: false });
            }
        }
        Ok(own)
    }

    /// Checks one of a finding's cases with `checker`.
    pub fn of(finding: &SavedFinding, file: &Path, checker: &mut Checker) -> Result<Self, FileError> {
        let case = read_text(file, Case::parse)?;
        let mut verdict = Verdict::Pass;
        for _ in 0..if finding.flaky { FLAKY_TRIES } else { 1 } {
            if matches!(verdict, Verdict::Pass) && !is_interrupted() {
                let report = checker.seeking(finding.signature.clone(), |checker| checker.check_with_text(&case));
                let is_fixed = finding.is_fixed_by(&report);
                if !is_fixed && matches!(report.verdict, Verdict::Pass) {
                    return Ok(Self::undecided(if finding.is_about_cost() {
                        "the baseline no longer takes the modules, so there is nothing to measure against"
                    } else {
                        "the subject no longer returns a module that could show the fault"
                    }));
                }
                verdict = if is_fixed { Verdict::Pass } else { report.verdict };
            }
        }
        Ok(match verdict {
            _ if is_interrupted() => Self::undecided("interrupted"),
            Verdict::Pass => Self { standing: Standing::Fixed, message: String::new(), is_unchanged: false },
            Verdict::Failed(failure) | Verdict::BadCase(failure) => Self {
                standing: Standing::StillFails,
                message: failure.to_string(),
                is_unchanged: finding.is_like(&failure),
            },
            Verdict::Shared(failure) => {
                Self { standing: Standing::Shared, message: failure.to_string(), is_unchanged: false }
            }
            Verdict::Trouble(trouble) => return Err(FileError::new(file, trouble)),
            Verdict::Inconclusive(stop) => Self::undecided(format!("inconclusive: {stop}")),
            Verdict::Refused(error) => Self::undecided(format!("refused: {error}")),
            Verdict::Declined { message, .. } => Self::undecided(format!("declined: {message}")),
        })
    }
}
