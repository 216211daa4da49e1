//! Reading files within a limit, and writing results so that none is ever seen half-written.

use shadewright_recompiler::ir::text::ParseError;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// A file that cannot be read, understood or written.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), position.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default())]
pub struct FileError {
    pub path: PathBuf,
    /// The line and column.
    pub position: Option<(usize, usize)>,
    pub cause: String,
}

impl FileError {
    pub fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), position: None, cause: cause.to_string() }
    }

    pub(super) fn in_text(path: &Path, error: ParseError) -> Self {
        Self { path: path.to_owned(), position: Some((error.line, error.column)), cause: error.message }
    }
}

pub(super) const UTF_16: &str = "the file is UTF-16 text; save it as UTF-8";

pub(super) fn is_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// At most the first `limit` bytes.
pub(super) fn read_start(path: &Path, limit: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    const MAX_MIB: u64 = 32;
    let bytes = read_start(path, (MAX_MIB << 20) + 1).map_err(|error| FileError::new(path, error))?;
    if bytes.len() as u64 > MAX_MIB << 20 {
        return Err(FileError::new(path, format!("the file is larger than the limit of {MAX_MIB} MiB")));
    }
    Ok(bytes)
}

/// Reads a text file with `parse`, such as [`parse_profile`](super::case::parse_profile).
pub fn read_text<T>(path: &Path, parse: fn(&str) -> Result<T, ParseError>) -> Result<T, FileError> {
    let text = String::from_utf8(read(path)?).map_err(|it| {
        FileError::new(path, if is_utf16(it.as_bytes()) { UTF_16 } else { "the file is not UTF-8 text" })
    })?;
    parse(&text).map_err(|error| FileError::in_text(path, error))
}

/// The first, counting from 1, that does not exist.
pub(super) fn free_name(name: impl Fn(u64) -> PathBuf) -> PathBuf {
    free_or_own_name(name, |_| false)
}

/// The first, counting from 1, that does not exist or is ours to replace.
pub fn free_or_own_name(name: impl Fn(u64) -> PathBuf, is_ours: impl Fn(&Path) -> bool) -> PathBuf {
    (1..).map(name).find(|path| path.symlink_metadata().is_err() || is_ours(path)).unwrap_or_default()
}

/// A module as files hold it.
pub fn spirv_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Writes files, given by name and contents, into `folder`, which it makes if need be. All are written under temporary
/// names before any is renamed, so a full disk leaves what was there before.
pub(super) fn write_all(folder: &Path, files: &[(impl AsRef<Path>, Vec<u8>)]) -> Result<(), FileError> {
    make_folder(folder)?;
    let mut staged = Vec::with_capacity(files.len());
    for (name, contents) in files {
        let path = folder.join(name);
        if path.is_dir() {
            return Err(cannot_write(&path, std::io::ErrorKind::IsADirectory.into()));
        }
        // Made here and not by the crate, which would let only the owner read it.
        let made = tempfile::Builder::new().make_in(folder, |temporary| File::create_new(temporary));
        let mut file = made.map_err(|error| cannot_write(&path, error))?;
        file.as_file_mut().write_all(contents).map_err(|error| cannot_write(&path, error))?;
        staged.push((file, path));
    }
    staged
        .into_iter()
        .try_for_each(|(file, path)| file.persist(&path).map(drop).map_err(|it| cannot_write(&path, it.error)))
}

/// A single file that a user has named for a command's result.
#[derive(Debug)]
pub struct OutputFile(PathBuf);

impl OutputFile {
    /// Finds out now whether the file can be written, so that no work is lost to a bad path.
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self, FileError> {
        if path.is_dir() {
            return Err(FileError::new(path, "this is a folder; name the file to write"));
        } else if inputs.iter().any(|input| is_same_file(path, input)) {
            return Err(FileError::new(path, "the output would overwrite the input; choose another file"));
        }
        let output = Self(path.to_owned());
        if let Some((folder, _)) = output.place()? {
            make_folder(&folder)?;
            tempfile::tempfile_in(folder).map_err(|error| cannot_write(path, error))?;
        }
        Ok(output)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, contents: Vec<u8>) -> Result<(), FileError> {
        match self.place()? {
            Some((folder, name)) => write_all(&folder, &[(name, contents)]),
            None => fs::write(&self.0, contents).map_err(|error| cannot_write(&self.0, error)),
        }
    }

    /// The folder and name of the file to replace, behind any link. A pipe or a device is written to, not replaced.
    fn place(&self) -> Result<Option<(PathBuf, OsString)>, FileError> {
        if self.0.metadata().is_ok_and(|file| !file.is_file()) {
            return Ok(None);
        }
        let target = self.0.canonicalize().ok().filter(|_| self.0.is_symlink());
        let path = target.as_ref().unwrap_or(&self.0);
        let name = path.file_name().ok_or_else(|| FileError::new(path, "the path does not end in a file name"))?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(Some((folder.to_owned(), name.to_owned())))
    }
}

/// Both must exist.
pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

pub(super) fn make_folder(path: &Path) -> Result<(), FileError> {
    fs::create_dir_all(path).map_err(|error| FileError::new(path, format!("cannot make the folder: {error}")))
}

pub(super) fn cannot_write(path: &Path, error: std::io::Error) -> FileError {
    FileError::new(path, format!("cannot write the file: {error}"))
}

/// Indented JSON that ends its last line.
pub(super) fn json_bytes(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("every key is a string or a number");
    bytes.push(b'\n');
    bytes
}
