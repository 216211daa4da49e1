//! Reading the files that commands are given, and writing results so that none is ever seen half-written.

use super::case::Case;
use super::machine_code::{MachineCode, is_machine_code};
use super::source_text;
use crate::front::spirv::words_from_bytes;
use crate::ir::text::ParseError;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{Read, Write};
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

    pub(super) fn in_text(path: &Path, error: ParseError) -> Self {
        Self { path: path.to_owned(), position: Some((error.line, error.column)), cause: error.message }
    }
}

/// What a file holds, going by its contents.
pub enum Source {
    /// Also what assembly text and GLSL become.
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
        let spirv = || words_from_bytes(bytes).map(Self::Spirv).map_err(|error| FileError::new(path, error));
        let text = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        match text.map(|text| text.trim_start_matches('\u{feff}')) {
            _ if bytes.is_empty() => Err(FileError::new(path, "the file is empty")),
            None if is_utf16(bytes) => Err(FileError::new(path, UTF_16)),
            None if !has_magic(bytes) && !has_extension(path, SPIRV_EXTENSION) => {
                Err(FileError::new(path, "the file is neither SPIR-V nor UTF-8 text, nor Maxwell code with its header"))
            }
            Some(text) if source_text::is_assembly(text) => source_text::assemble(path, text).map(Self::Spirv),
            // Second, since assembly may quote its source.
            Some(text) if source_text::is_glsl(text) => source_text::compile_glsl(path, text).map(Self::Spirv),
            Some(text) if !has_magic(bytes) => match Case::parse(text) {
                Ok(case) => Ok(Self::Case(Box::new(case))),
                Err(_) if has_extension(path, SPIRV_EXTENSION) => spirv(),
                Err(error) => Err(FileError::in_text(path, error)),
            },
            _ => spirv(),
        }
    }
}

const UTF_16: &str = "the file is UTF-16 text; save it as UTF-8";

fn is_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

/// At most the first `limit` bytes.
fn read_start(path: &Path, limit: u64) -> std::io::Result<Vec<u8>> {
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

fn is_case_or_module(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    [Case::EXTENSION, SPIRV_EXTENSION, "spvasm", "dksh"].iter().any(|known| extension == *known)
        || path.is_file() && read_start(path, 4).is_ok_and(|start| has_magic(&start))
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
            } else if is_case_or_module(&path) {
                files.push(path);
            }
        }
    }
    if files.is_empty() {
        return Err(FileError::new(path, "the folder holds no case or module"));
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
