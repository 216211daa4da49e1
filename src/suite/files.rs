//! Reading the files that commands are given, and writing results so that none is ever seen half-written.

use super::case::Case;
use super::machine_code::{MachineCode, is_machine_code};
use crate::front::spirv::words_from_bytes;
use crate::ir::text::ParseError;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

/// A file that cannot be read, understood or written.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), position.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default())]
#[non_exhaustive]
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

    fn in_text(path: &Path, error: ParseError) -> Self {
        Self { path: path.to_owned(), position: Some((error.line, error.column)), cause: error.message }
    }
}

/// What a file holds, going by its contents.
pub enum Source {
    Spirv(Vec<u32>),
    /// Bare IR text is a case with default settings, and so is the translation of Maxwell code.
    Case(Box<Case>),
}

const SPIRV_EXTENSION: &str = "spv";

impl Source {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::parse(path, &read(path)?)
    }

    pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Self, FileError> {
        if is_machine_code(path, bytes) {
            let program = MachineCode::parse(path, bytes, &Default::default())?.translate(&Default::default())?.program;
            return Self::parse(Path::new(""), program.to_string().as_bytes())
                .map_err(|it| FileError::new(path, it.cause));
        }
        let magic = spirv::MAGIC_NUMBER;
        let has_magic = bytes.starts_with(&magic.to_le_bytes()) || bytes.starts_with(&magic.to_be_bytes());
        match std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) {
            _ if bytes.is_empty() => Err(FileError::new(path, "the file is empty")),
            None if !has_magic && !has_extension(path, SPIRV_EXTENSION) => {
                Err(FileError::new(path, "the file is neither SPIR-V nor UTF-8 text, nor Maxwell code with its header"))
            }
            Some(text) if has_line_with(text, "#version ") => {
                Err(FileError::new(path, "this is GLSL source; compile it first, as with `glslangValidator -V`"))
            }
            Some(text) if has_line_with(text, "OpMemoryModel ") => {
                Err(FileError::new(path, "this is SPIR-V assembly; assemble it first, as with `spirv-as`"))
            }
            Some(text) if !has_extension(path, SPIRV_EXTENSION) => Case::parse(text)
                .map(|case| Self::Case(Box::new(case)))
                .map_err(|error| FileError::in_text(path, error)),
            _ => words_from_bytes(bytes).map(Self::Spirv).map_err(|error| FileError::new(path, error)),
        }
    }
}

fn has_line_with(text: &str, start: &str) -> bool {
    text.trim_start_matches('\u{feff}').lines().any(|line| line.trim_start().starts_with(start))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    fs::read(path).map_err(|error| FileError::new(path, error))
}

/// Reads a text file with `parse`, such as [`parse_profile`](super::case::parse_profile).
pub fn read_text<T>(path: &Path, parse: fn(&str) -> Result<T, ParseError>) -> Result<T, FileError> {
    let text = String::from_utf8(read(path)?).map_err(|_| FileError::new(path, "the file is not UTF-8 text"))?;
    parse(&text).map_err(|error| FileError::in_text(path, error))
}

/// `path` itself, or for a folder the cases and modules at any depth below it, in order. Links to folders are not
/// followed.
pub fn cases_and_modules(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut files, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        let failed = |error| FileError::new(&folder, error);
        for entry in fs::read_dir(&folder).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let path = entry.path();
            if entry.file_type().map_err(failed)?.is_dir() {
                folders.push(path);
            } else if has_extension(&path, Case::EXTENSION) || has_extension(&path, SPIRV_EXTENSION) {
                files.push(path);
            }
        }
    }
    if files.is_empty() {
        return Err(FileError::new(path, "the folder holds no .case or .spv file"));
    }
    files.sort();
    Ok(files)
}

/// A module as files hold it.
pub fn spirv_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Writes files, given by name and contents, into `folder`, which it makes if need be. All are written under temporary
/// names before any is renamed, so a full disk leaves what was there before.
pub fn write_all(folder: &Path, files: &[(String, Vec<u8>)]) -> Result<(), FileError> {
    fs::create_dir_all(folder).map_err(|error| FileError::new(folder, format!("cannot make the folder: {error}")))?;
    let failed = |path: &Path, error: std::io::Error| FileError::new(path, format!("cannot write the file: {error}"));
    let mut staged = Vec::with_capacity(files.len());
    for (name, contents) in files {
        let path = folder.join(name);
        if path.is_dir() {
            return Err(failed(&path, std::io::ErrorKind::IsADirectory.into()));
        }
        // Made here and not by the crate, which would let only the owner read it.
        let made = tempfile::Builder::new().make_in(folder, |temporary| File::create_new(temporary));
        let mut file = made.map_err(|error| failed(&path, error))?;
        file.write_all(contents).map_err(|error| failed(&path, error))?;
        staged.push((file, path));
    }
    staged.into_iter().try_for_each(|(file, path)| file.persist(&path).map(drop).map_err(|it| failed(&path, it.error)))
}

/// Indented JSON that ends its last line.
pub(super) fn json_bytes(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("every key is a string or a number");
    bytes.push(b'\n');
    bytes
}
