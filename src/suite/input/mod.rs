//! The programs that commands are given, in every form that they take. docs/commands.md lists those.

pub mod assembly;
mod inputs_file;
pub mod machine_code;
mod modules;
mod reducible;
mod selection;
mod source_text;
mod valid_module;

pub use inputs_file::inputs_text;
pub use modules::{ModuleInput, ModuleOptions, check_link, read_modules};
pub use reducible::Reducible;
pub use selection::{Selection, Specialisation};
pub(super) use selection::{Selector, with_spec_hint};
pub use valid_module::{Unreadable, parse_valid};

use super::case::Case;
use super::files::{FileError, UTF_16, is_utf16, read, read_start};
use machine_code::{MachineCode, is_machine_code};
use shadewright_recompiler::front::spirv::words_from_bytes;
use std::fs;
use std::path::{Path, PathBuf};

const SPIRV_EXTENSION: &str = "spv";
/// Those of the files that a folder is searched for.
const EXTENSIONS: [&str; 6] = [
    Case::EXTENSION,
    SPIRV_EXTENSION,
    "spvasm",
    machine_code::EXTENSION,
    assembly::TGSI_EXTENSION,
    assembly::ARB_EXTENSION,
];

/// What a file holds, going by its contents.
pub enum Input {
    /// Also what assembly text and GLSL become.
    Spirv(Vec<u32>),
    /// Bare IR text is a case with default settings, and so is the translation of Maxwell code, TGSI or ARB.
    Case(Box<Case>),
}

impl Input {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::parse(path, &read(path)?)
    }

    pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Self, FileError> {
        if let Some(translation) = assembly::translate(path, bytes, &Default::default()) {
            return Ok(Self::Case(Box::new(Case::of_program(translation?.program))));
        } else if is_machine_code(path, bytes) {
            let program = MachineCode::parse(path, bytes, &Default::default())?.translate(&Default::default())?.program;
            return Ok(Self::Case(Box::new(Case::of_program(program))));
        }
        let spirv = || words_from_bytes(bytes).map(Self::Spirv).map_err(|error| FileError::new(path, error));
        let is_named = |extension: &str| path.extension().is_some_and(|own| own == extension);
        let (is_named_spirv, is_named_case) = (is_named(SPIRV_EXTENSION), is_named(Case::EXTENSION) || is_named("ir"));
        let lossy = || String::from_utf8_lossy(bytes);
        match as_text(bytes) {
            _ if bytes.is_empty() => Err(FileError::new(path, "the file is empty")),
            _ if has_magic(bytes) => spirv(),
            None if is_utf16(bytes) => Err(FileError::new(path, UTF_16)),
            None if is_named_spirv => spirv(),
            // Only its comments can be in another encoding.
            None if !bytes.contains(&0) && source_text::is_glsl(&lossy()) => {
                source_text::compile_glsl(path, &lossy()).map(Self::Spirv)
            }
            None => {
                Err(FileError::new(path, "the file is neither SPIR-V nor UTF-8 text, nor Maxwell code with its header"))
            }
            Some(text) if source_text::is_assembly(text) => source_text::assemble(path, text).map(Self::Spirv),
            // Second, since assembly may quote its source.
            Some(text) if !is_named_case && source_text::is_glsl(text) => {
                source_text::compile_glsl(path, text).map(Self::Spirv)
            }
            Some(text) => match Case::parse(text) {
                Ok(case) => Ok(Self::Case(Box::new(case))),
                Err(_) if is_named_spirv => spirv(),
                Err(error) => Err(FileError::in_text(path, error)),
            },
        }
    }
}

/// Without its byte-order mark.
fn as_text(bytes: &[u8]) -> Option<&str> {
    std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).map(|text| text.trim_start_matches('\u{feff}'))
}

fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes())
}

fn has_known_extension(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

fn is_case_or_module(path: &Path) -> bool {
    has_known_extension(path)
        || is_uncompiled_glsl(path)
        || path.is_file() && read_start(path, 4).is_ok_and(|start| has_magic(&start))
}

/// Where `blur.frag.spv` or `blur.spv` lies beside `blur.frag`, that is the module which is used.
fn is_uncompiled_glsl(path: &Path) -> bool {
    let Some(extension) = path.extension().and_then(|extension| extension.to_str()) else { return false };
    let compiled = [format!("{extension}.{SPIRV_EXTENSION}"), SPIRV_EXTENSION.to_owned()];
    source_text::is_glsl_stage(extension) && !compiled.iter().any(|extension| path.with_extension(extension).exists())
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
