//! The cases that a campaign keeps for the edges that they reach. docs/feedback.md describes their files.
//!
//! Each is an ordinary case file whose first line is a [`Label`]. It is written whole and then renamed, and is named by
//! its hash. So no other file has to agree with it, and one that is damaged or edited is known, and left alone.

use super::fingerprint;
use super::folder::read_plain_file;
use crate::case::Case;
use crate::files::{FileError, write_all};
use crate::subject::Edges;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

pub(super) const KEPT_FOLDER: &str = "kept-cases";
const LABEL_START: &str = "# kept ";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Label {
    pub version: u32,
    /// A hash of the subject's build and its command line, for which alone the edges hold.
    pub tool: String,
    /// A hash of the options that narrow the cases, or empty if there are none.
    pub limits: String,
    /// The length of its module.
    pub words: usize,
    /// Those that it is kept for, which are few of those that it reaches.
    pub edges: Edges,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Recipe>,
}

/// What a generator made a case of. Another release may make another case of it, which does no harm.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// That of a case with the same generator.
    pub number: u64,
    pub records: Vec<u32>,
}

impl Label {
    pub const VERSION: u32 = 1;
}

pub(crate) struct KeptFile {
    pub path: PathBuf,
    pub label: Label,
}

/// The folder of kept cases in a campaign's. It is made with its first case.
pub(crate) struct KeptCases(PathBuf);

impl KeptCases {
    pub fn of_campaign(folder: &Path) -> Self {
        Self(folder.join(KEPT_FOLDER))
    }

    /// The smallest come first. With them comes a warning of any files that are not as they were written.
    pub fn list(&self) -> Result<(Vec<KeptFile>, Option<String>), FileError> {
        let (mut files, mut spoilt) = (Vec::new(), Vec::new());
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok((files, None)),
            entries => entries.map_err(|error| FileError::new(&self.0, error))?,
        };
        for path in entries.flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == Case::EXTENSION) {
                match read(&path)? {
                    Some((label, _)) => files.push(KeptFile { path, label }),
                    None => spoilt.push(path),
                }
            }
        }
        files.sort_by(|a, b| (a.label.words, &a.path).cmp(&(b.label.words, &b.path)));
        let warning = spoilt.iter().min().map(|first| {
            let others = if spoilt.len() > 1 { format!(" (the first of {})", spoilt.len()) } else { String::new() };
            format!("{}{others} is not as a campaign wrote it, so it is not used", first.display())
        });
        Ok((files, warning))
    }

    /// `case` is the text of a case file.
    pub fn add(&self, label: &Label, case: &str) -> Result<PathBuf, FileError> {
        let first_line = format!("{LABEL_START}{}", serde_json::to_string(label).expect("it has no maps"));
        let name = name_of(&first_line, case);
        write_all(&self.0, &[(&name, format!("{first_line}\n{case}").into_bytes())])?;
        Ok(self.0.join(name))
    }

    /// Only if it is still as it was written. What cannot be removed does no harm.
    pub fn remove(file: &Path) {
        if matches!(read(file), Ok(Some(_))) {
            let _ = fs::remove_file(file);
        }
    }

    /// Copies the cases of these campaigns, but for those whose edges smaller ones are kept for. It gives their number.
    pub(super) fn gather(&self, campaigns: &[PathBuf], warnings: &mut Vec<String>) -> Result<u64, FileError> {
        let mut files = Vec::new();
        for campaign in campaigns {
            let (more, warning) = Self::of_campaign(campaign).list()?;
            files.extend(more);
            warnings.extend(warning);
        }
        files.sort_by_key(|file| file.label.words);
        let (mut taken, mut count) = (FxHashMap::<_, FxHashSet<u32>>::default(), 0);
        for file in files {
            // A campaign that is still running may have replaced it by now.
            let Some((mut label, case)) = read(&file.path)? else { continue };
            let taken = taken.entry((label.tool.clone(), label.limits.clone())).or_default();
            label.edges = label.edges.iter().filter(|&edge| taken.insert(edge)).collect();
            if !label.edges.is_empty() {
                self.add(&label, &case)?;
                count += 1;
            }
        }
        Ok(count)
    }

    pub(super) fn clear(&self) -> Result<(), FileError> {
        self.list()?.0.iter().for_each(|file| Self::remove(&file.path));
        Ok(())
    }
}

fn name_of(first_line: &str, case: &str) -> String {
    format!("{}{}.{}", fingerprint(first_line), fingerprint(case), Case::EXTENSION)
}

/// The label and the case's text, or `None` if the file is not as it was written. A newer version is an error.
fn read(file: &Path) -> Result<Option<(Label, String)>, FileError> {
    let Some(text) = read_plain_file(file).ok().and_then(|bytes| String::from_utf8(bytes).ok()) else {
        return Ok(None);
    };
    // As version control may leave it.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (first_line, case) = text.split_once('\n').unwrap_or_default();
    let json = first_line.strip_prefix(LABEL_START).unwrap_or_default();
    let label: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
    if let Some(version) = label["version"].as_u64().filter(|&version| version > Label::VERSION.into()) {
        let cause = format!("the kept case has version {version}, and this program reads up to {}", Label::VERSION);
        return Err(FileError::new(file, cause));
    }
    if !file.ends_with(name_of(first_line, case)) {
        return Ok(None);
    }
    Ok(serde_json::from_value(label).ok().map(|label| (label, case.to_owned())))
}
