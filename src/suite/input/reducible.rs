//! The files that can be reduced: cases, libFuzzer's artifacts and SPIR-V modules.

use super::{Input, ModuleInput, ModuleOptions, Selector, as_text, has_known_extension, has_magic, read_modules};
use crate::case::Case;
use crate::files::{FileError, is_utf16, read};
use crate::libfuzzer::{Target, case_from_artifact};
use std::path::{Path, PathBuf};

/// How the names of libFuzzer's artifacts start.
const ARTIFACT_NAMES: [&str; 6] = ["crash-", "timeout-", "oom-", "leak-", "slow-unit-", "minimized-from-"];

/// What some files stand for.
pub struct Reducible {
    /// One, but for modules. A wrong result may need any of their entry points and sets of inputs to show.
    pub cases: Vec<Case>,
    /// Those of the modules, if that is what the files are.
    pub entry_points: Vec<ModuleInput>,
}

impl Reducible {
    /// Several paths are the stages of a pipeline.
    pub fn read(paths: &[PathBuf], options: &ModuleOptions) -> Result<Self, FileError> {
        match paths {
            [path] => Self::read_one(path, options),
            _ => Self::of_modules(&read_modules(paths, options)?),
        }
    }

    pub fn is_module(&self) -> bool {
        !self.entry_points.is_empty()
    }

    fn read_one(path: &Path, options: &ModuleOptions) -> Result<Self, FileError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_artifact = ARTIFACT_NAMES.iter().any(|start| name.starts_with(start));
        let bytes = read(path)?;
        let is_named_program = has_known_extension(path) || path.extension().is_some_and(|it| it == "ir");
        let is_program = is_named_program || as_text(&bytes).is_some() || has_magic(&bytes) || is_utf16(&bytes);
        let case = match Input::parse(path, &bytes) {
            Ok(Input::Case(case)) => *case,
            Ok(Input::Spirv(words)) => match is_artifact.then(|| case_from_artifact(path, &bytes)).flatten() {
                Some(case) => case,
                None => return Self::of_modules(&ModuleInput::new(vec![(path.to_owned(), words)], options)?),
            },
            // What is not named as an artifact is more likely a program with a mistake in it.
            Err(error) if is_program && !is_artifact => return Err(error),
            // Bytes on which no target fails may still fail under a subject or a script.
            Err(error) => {
                case_from_artifact(path, &bytes).or_else(|| Target::Differential.decode(&bytes).ok()?).ok_or(error)?
            }
        };
        // Only a module has entry points and constants to choose.
        Selector::new(&options.selection).finish().map_err(|cause| FileError::new(path, cause))?;
        if options.inputs.is_some() {
            return Err(FileError::new(path, "--inputs is for a module; a case has its own"));
        }
        Ok(Self { cases: vec![case], entry_points: Vec::new() })
    }

    fn of_modules(input: &ModuleInput) -> Result<Self, FileError> {
        let entry_points: Vec<_> = input.each_entry_point().into_iter().map(|(_, entry_point)| entry_point).collect();
        let mut cases = Vec::new();
        for entry_point in &entry_points {
            cases.extend(entry_point.cases()?);
        }
        Ok(Self { cases, entry_points })
    }
}
