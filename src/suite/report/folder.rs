//! A campaign's folder, which one process writes at a time.
//!
//! Everything is written in a staging folder and then renamed, and a finding is in place before a summary names it. So
//! whenever the process dies or the disk fills, all that has been reported is whole. A file is only
//! replaced or removed if it is ours, and nobody has edited it.

use super::cases::{CaseNumber, KeptCase};
use super::finding::{RECORD_FILE, TEXT_FILE, fingerprint};
use super::kept::KEPT_FOLDER;
use super::{SavedFinding, Summary, page, records, text};
use crate::files::{FileError, cannot_write, free_name, json_bytes, make_folder};
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub const SUMMARY_FILE: &str = "summary.json";
pub const PAGE_FILE: &str = "report.html";
pub(super) const FINDINGS_FOLDER: &str = "findings";
pub(super) const EARLIER_FOLDER: &str = "earlier";
pub(super) const STAGING_FOLDER: &str = ".shadewright-staging";

/// How the last line of a page starts, which has the hash of the rest.
const PAGE_SEAL: &str = "<!-- written by Shadewright: ";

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
        let folder = Self { root: absolute(path)?, _lock: lock(path).map_err(busy)? };
        if !folder.may_write_page() {
            let cause = "Shadewright did not write this file, or it has been edited since; move it, or give another folder with -o";
            return Err(FileError::new(&path.join(PAGE_FILE), cause));
        }
        Ok(folder)
    }

    fn may_write_page(&self) -> bool {
        fs::symlink_metadata(self.root.join(PAGE_FILE)).is_err() || has_our_page(&self.root)
    }

    /// A summary that is damaged is first given another name.
    pub fn summary(&self) -> Result<Option<Summary>, FileError> {
        let file = self.root.join(SUMMARY_FILE);
        if !file.exists() && records::recorded_folders(&self.root).is_empty() {
            return Ok(None);
        }
        let summary = Summary::read(&self.root)?;
        if summary.warning.is_some() && file.exists() {
            let aside = free_name(|number| self.root.join(format!("summary.damaged-{number}.json")));
            fs::rename(&file, &aside).map_err(|error| cannot_write(&aside, error))?;
        }
        Ok(Some(summary))
    }

    pub fn save_summary(&self, summary: &Summary) -> Result<(), FileError> {
        self.put(&self.root, &[(SUMMARY_FILE.to_owned(), json_bytes(summary))], Urgency::Whenever)
    }

    /// A page that is edited while the campaign runs stays as it is.
    pub fn save_page(&self, summary: &Summary) -> Result<(), FileError> {
        if !self.may_write_page() {
            return Ok(());
        }
        let page = page::render(summary);
        let sealed = format!("{page}{PAGE_SEAL}{} -->\n", fingerprint(&page));
        self.put(&self.root, &[(PAGE_FILE.to_owned(), sealed.into_bytes())], Urgency::Whenever)
    }

    /// Gives a finding a folder that nothing else has, with `files`, its report and its record.
    pub fn add_finding(&self, finding: &mut SavedFinding, mut files: Files) -> Result<(), FileError> {
        let (findings, name) = (self.root.join(FINDINGS_FOLDER), finding.folder_name());
        let home =
            free_name(|number| findings.join(if number == 1 { name.clone() } else { format!("{name}-{number}") }));
        finding.folder = home.file_name().unwrap_or_default().to_string_lossy().into_owned();
        files.retain(|(name, _)| name != RECORD_FILE);
        if files.iter().all(|(name, _)| name != TEXT_FILE) {
            files.push((TEXT_FILE.to_owned(), text::render(finding, &files).into_bytes()));
        }
        finding.written = files.iter().map(|(name, contents)| (name.clone(), fingerprint(contents))).collect();
        finding.locate(&self.root).map_err(|cause| FileError::new(&self.root, cause))?;
        files.push((RECORD_FILE.to_owned(), finding.record()));
        self.put(&home, &files, Urgency::Now)
    }

    /// Nothing comes back of a folder that the user has removed meanwhile.
    pub fn save_record(&self, finding: &SavedFinding) -> Result<(), FileError> {
        let files = [(RECORD_FILE.to_owned(), finding.record())];
        if finding.home().is_dir() { self.put(finding.home(), &files, Urgency::Now) } else { Ok(()) }
    }

    /// Adds another of its cases to a finding's folder, under a name that starts with `kind`.
    pub fn keep_case(
        &self,
        finding: &mut SavedFinding,
        kind: &str,
        number: &CaseNumber,
        text: Vec<u8>,
    ) -> Result<(), FileError> {
        if !finding.home().is_dir() {
            return Ok(());
        }
        let path = free_name(|count| finding.home().join(format!("{kind}-{count}.case")));
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        finding.written.insert(file.clone(), fingerprint(&text));
        finding.kept.push(KeptCase { file: file.clone(), number: number.clone() });
        self.put(finding.home(), &[(file, text)], Urgency::Whenever)
    }

    /// Copies a finding from another campaign's folder.
    pub(super) fn import(&self, finding: &mut SavedFinding) -> Result<(), FileError> {
        let mut files = Files::new();
        let entries = fs::read_dir(finding.home()).map_err(|error| FileError::new(finding.home(), error))?;
        for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())) {
            files.push((entry.file_name().to_string_lossy().into_owned(), read_plain_file(&entry.path())?));
        }
        self.add_finding(finding, files)?;
        for (number, file) in std::mem::take(&mut finding.namesakes) {
            self.keep_case(finding, "unsorted", &number, read_plain_file(&file)?)?;
        }
        self.save_record(finding)
    }

    /// Removes the record, and the files that are as we wrote them. What cannot be removed does no harm.
    pub fn discard(&self, finding: &SavedFinding) {
        let _ = fs::remove_file(finding.home().join(RECORD_FILE));
        for entry in fs::read_dir(finding.home()).into_iter().flatten().flatten() {
            let written = finding.written.get(&*entry.file_name().to_string_lossy());
            if written.is_some_and(|hash| read_plain_file(&entry.path()).is_ok_and(|now| fingerprint(now) == *hash)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let _ = fs::remove_dir(finding.home());
    }

    /// Moves the folder's campaign to `earlier/N`, each finding with whatever its folder holds.
    pub fn set_aside(&self, mut summary: Summary, next: &Summary) -> Result<PathBuf, FileError> {
        let place = free_name(|number| self.root.join(EARLIER_FOLDER).join(number.to_string()));
        let aside = Self::lock(&place)?;
        for finding in &mut summary.findings {
            let home = finding.home().to_owned();
            finding.locate(&aside.root).map_err(|cause| FileError::new(&place, cause))?;
            make_folder(&aside.root.join(FINDINGS_FOLDER))?;
            fs::rename(home, finding.home()).map_err(|error| cannot_write(finding.home(), error))?;
        }
        let (kept, kept_aside) = (self.root.join(KEPT_FOLDER), aside.root.join(KEPT_FOLDER));
        if kept.exists() {
            fs::rename(kept, &kept_aside).map_err(|error| cannot_write(&kept_aside, error))?;
        }
        aside.save_summary(&summary)?;
        aside.save_page(&summary)?;
        self.save_summary(next).map(|()| place)
    }

    /// A new folder appears with all its files at once. In one that exists, each file is replaced as a whole.
    fn put(&self, folder: &Path, files: &[(String, Vec<u8>)], urgency: Urgency) -> Result<(), FileError> {
        let staging = self.root.join(STAGING_FOLDER);
        let settle = |file: &File| if urgency == Urgency::Now { file.sync_all() } else { Ok(()) };
        let write = || {
            fs::create_dir(&staging).map_err(|error| cannot_write(&folder.join(&files[0].0), error))?;
            for (name, contents) in files {
                let written = File::create(staging.join(name))
                    .and_then(|mut file| file.write_all(contents).and_then(|()| settle(&file)));
                written.map_err(|error| cannot_write(&folder.join(name), error))?;
            }
            if folder.exists() {
                return files.iter().try_for_each(|(name, _)| {
                    fs::rename(staging.join(name), folder.join(name))
                        .map_err(|error| cannot_write(&folder.join(name), error))
                });
            }
            let parent = folder.parent().unwrap_or(folder);
            make_folder(parent)?;
            fs::rename(&staging, folder).map_err(|error| cannot_write(folder, error))?;
            for changed in [folder, parent, &self.root] {
                // Not every system can open a folder, or needs to.
                let _ = File::open(changed).and_then(|changed| settle(&changed));
            }
            Ok(())
        };
        // A process that was killed may have left one.
        let _ = fs::remove_dir_all(&staging);
        let result = write();
        let _ = fs::remove_dir_all(&staging);
        result
    }
}

/// When a file must have reached the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Urgency {
    /// A finding is about to be announced.
    Now,
    /// It can be made again from the findings.
    Whenever,
}

/// Whether the folder has a page that is as a campaign wrote it. One without a seal is known by its start.
pub(super) fn has_our_page(folder: &Path) -> bool {
    let Ok(page) = read_plain_file(&folder.join(PAGE_FILE)).map(String::from_utf8).unwrap_or(Ok(String::new())) else {
        return false;
    };
    match page.rsplit_once(PAGE_SEAL) {
        Some((sealed, hash)) => hash == format!("{} -->\n", fingerprint(sealed)),
        None => page.contains("<title>Shadewright: ") && page.ends_with("</main></body></html>\n"),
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

pub(super) enum JsonError {
    /// It is missing, cut short, or lacks a part.
    Damaged(FileError),
    /// It is another program's, or a newer version's.
    NotOurs(FileError),
}

/// `what` says what the file should be.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, FileError> {
    read_versioned(path, what).map_err(|(JsonError::Damaged(error) | JsonError::NotOurs(error))| error)
}

/// Its version is looked at before all else.
pub(super) fn read_versioned<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, JsonError> {
    let bytes = fs::read(path).map_err(|error| JsonError::Damaged(FileError::new(path, error)))?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let malformed = |error: &dyn std::fmt::Display| FileError::new(path, format!("this is not {what}: {error}"));
    let value: serde_json::Value =
        serde_json::from_slice(bytes).map_err(|error| JsonError::Damaged(malformed(&error)))?;
    match (value["version"].as_u64(), Summary::VERSION) {
        (None, _) => Err(JsonError::NotOurs(malformed(&"it has no version"))),
        (Some(version), newest) if version > newest.into() => {
            let cause = format!("the file has version {version}, and this program reads up to {newest}");
            Err(JsonError::NotOurs(FileError::new(path, cause)))
        }
        _ => serde_json::from_value(value).map_err(|error| JsonError::Damaged(malformed(&error))),
    }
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
