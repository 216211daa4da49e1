//! A campaign's folder, which one process writes at a time.
//!
//! Everything is written in a staging folder and then renamed, and a finding is in place before a summary names it. So
//! whenever the process dies or the disk fills, all that has been reported is whole.

use super::{REDUCED_FILE, SavedFinding, Summary, page};
use crate::files::{FileError, cannot_write, json_bytes, make_folder};
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub const SUMMARY_FILE: &str = "summary.json";
pub const PAGE_FILE: &str = "report.html";
pub(super) const FINDINGS_FOLDER: &str = "findings";
pub(super) const EARLIER_FOLDER: &str = "earlier";
pub(super) const STAGING_FOLDER: &str = ".shadewright-staging";

/// Names and contents.
pub type Files = Vec<(String, Vec<u8>)>;

pub struct Folder {
    root: PathBuf,
    _lock: Option<File>,
}

impl Folder {
    /// Makes it if need be. The error says so if another process is writing to it.
    pub fn lock(path: &Path) -> Result<Self, FileError> {
        make_folder(path)?;
        let busy = |_| FileError::new(path, "another campaign is writing to this folder; give each its own with -o");
        Ok(Self { root: absolute(path)?, _lock: lock(path).map_err(busy)? })
    }

    pub fn summary(&self) -> Result<Option<Summary>, FileError> {
        self.root.join(SUMMARY_FILE).exists().then(|| Summary::read(&self.root)).transpose()
    }

    pub fn save_summary(&self, summary: &Summary) -> Result<(), FileError> {
        self.put(&self.root, &[(SUMMARY_FILE.to_owned(), json_bytes(summary))])
    }

    pub fn save_page(&self, summary: &Summary) -> Result<(), FileError> {
        self.put(&self.root, &[(PAGE_FILE.to_owned(), page::render(summary).into_bytes())])
    }

    /// Writes a finding's folder, in place of any that it has, with `files` and its descriptions.
    pub fn save_finding(&self, finding: &mut SavedFinding, mut files: Files) -> Result<(), FileError> {
        finding.folder = finding.folder.take().or_else(|| Some(finding.folder_name()));
        finding.locate(&self.root).map_err(|cause| FileError::new(&self.root, cause))?;
        let reduced = files.iter().find(|(name, _)| name == REDUCED_FILE).map(|(_, text)| text.as_slice());
        let descriptions = finding.descriptions(reduced);
        files.retain(|(name, _)| descriptions.iter().all(|(described, _)| described != name));
        files.extend(descriptions);
        self.put(finding.home(), &files)?;
        // An earlier reproducer may have had more stages.
        for entry in fs::read_dir(finding.home()).into_iter().flatten().flatten() {
            let is_module = entry.path().extension().is_some_and(|it| it == "spv" || it == "spvasm");
            if is_module && files.iter().all(|(name, _)| entry.file_name() != name.as_str()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }

    /// Copies a finding from another campaign's folder.
    pub(super) fn import(&self, finding: &mut SavedFinding) -> Result<(), FileError> {
        let mut files = Files::new();
        if finding.folder.is_none() {
            let name = if finding.has_case() { REDUCED_FILE } else { "message.txt" };
            let text = read_plain_file(&finding.path)?;
            files.extend([(name.to_owned(), text.clone()), (super::ORIGINAL_FILE.to_owned(), text)]);
            files.truncate(1 + usize::from(finding.has_case()));
            finding.original_options.clone_from(&finding.options);
            finding.path = name.into();
        } else {
            let entries = fs::read_dir(finding.home()).map_err(|error| FileError::new(finding.home(), error))?;
            for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())) {
                files.push((entry.file_name().to_string_lossy().into_owned(), read_plain_file(&entry.path())?));
            }
        }
        finding.folder = None;
        self.save_finding(finding, files)
    }

    /// Only for one that the saved summary no longer names. What cannot be removed does no harm.
    pub fn discard(&self, finding: &SavedFinding) {
        if finding.folder.is_some() {
            let _ = fs::remove_dir_all(finding.home());
        }
    }

    /// Copies the folder's campaign to `earlier/N`, and then leaves `next` in its place.
    pub fn set_aside(&self, mut summary: Summary, next: &Summary) -> Result<PathBuf, FileError> {
        let places = (1_u64..).map(|number| self.root.join(EARLIER_FOLDER).join(number.to_string()));
        let place = places.into_iter().find(|place| !place.join(SUMMARY_FILE).exists()).unwrap_or_default();
        let (aside, originals) = (Self::lock(&place)?, summary.findings.clone());
        summary.findings.iter_mut().try_for_each(|finding| aside.import(finding))?;
        aside.save_page(&summary)?;
        aside.save_summary(&summary)?;
        self.save_summary(next)?;
        for finding in originals {
            self.discard(&finding);
            let _ = fs::remove_file(finding.path);
        }
        Ok(place)
    }

    /// A new folder appears with all its files at once. In one that exists, each file is replaced as a whole.
    fn put(&self, folder: &Path, files: &[(String, Vec<u8>)]) -> Result<(), FileError> {
        let staging = self.root.join(STAGING_FOLDER);
        let write = || {
            fs::create_dir(&staging).map_err(|error| cannot_write(&folder.join(&files[0].0), error))?;
            for (name, contents) in files {
                fs::write(staging.join(name), contents).map_err(|error| cannot_write(&folder.join(name), error))?;
            }
            if !folder.exists() {
                make_folder(folder.parent().unwrap_or(folder))?;
                return fs::rename(&staging, folder).map_err(|error| cannot_write(folder, error));
            }
            files.iter().try_for_each(|(name, _)| {
                fs::rename(staging.join(name), folder.join(name))
                    .map_err(|error| cannot_write(&folder.join(name), error))
            })
        };
        // A process that was killed may have left one.
        let _ = fs::remove_dir_all(&staging);
        let result = write();
        let _ = fs::remove_dir_all(&staging);
        result
    }
}

pub(super) fn absolute(path: &Path) -> Result<PathBuf, FileError> {
    std::path::absolute(path).map_err(|error| FileError::new(path, error))
}

/// A folder may come from anyone, and a link in it must not bring a private file into a report.
pub(super) fn read_plain_file(path: &Path) -> Result<Vec<u8>, FileError> {
    let is_plain = fs::symlink_metadata(path).map_err(|error| FileError::new(path, error))?.is_file();
    let bytes = if is_plain { fs::read(path) } else { Err(io::Error::other("this is not a plain file")) };
    bytes.map_err(|error| FileError::new(path, error))
}

/// `what` says what the file should be. Its version is looked at before all else.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, FileError> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u64,
    }
    let bytes = fs::read(path).map_err(|error| FileError::new(path, error))?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let malformed = |error| FileError::new(path, format!("this is not {what}: {error}"));
    let (Versioned { version }, newest) = (serde_json::from_slice(bytes).map_err(malformed)?, Summary::VERSION);
    if version > newest.into() {
        return Err(FileError::new(
            path,
            format!("the file has version {version}, and this program reads up to {newest}"),
        ));
    }
    serde_json::from_slice(bytes).map_err(malformed)
}

/// The system lets go of it however the process ends. A file system without locks is used without.
#[cfg(unix)]
fn lock(folder: &Path) -> io::Result<Option<File>> {
    use rustix::fs::{FlockOperation, flock};
    let Ok(file) = File::open(folder) else { return Ok(None) };
    // A process that has just been killed may hold it a moment longer.
    for _ in 0..20 {
        if flock(&file, FlockOperation::NonBlockingLockExclusive) != Err(rustix::io::Errno::WOULDBLOCK) {
            return Ok(Some(file));
        }
        std::thread::sleep(std::time::Duration::from_millis(25));
    }
    Err(io::ErrorKind::WouldBlock.into())
}

#[cfg(not(unix))]
fn lock(_: &Path) -> io::Result<Option<File>> {
    Ok(None)
}
