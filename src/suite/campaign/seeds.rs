//! The user's modules that a campaign mutates.

use super::mutants::Footing;
use crate::check::{Verdict, assess};
use crate::files::{FileError, spirv_bytes};
use crate::input::{Input, ModuleInput, ModuleOptions, cases_and_modules};
use crate::language::spirv::first_stage;
use crate::report::{SeedList, SkippedSeed, fingerprint};
use crate::subject::worker::is_interrupted;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::Inputs;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Each case is validated and run several times, so a few larger modules would take most of a campaign's time.
const MAX_MODULE_KIB: usize = 256;
/// Assembly is several times as long as its module.
const MAX_FILE_MIB: u64 = 4;

pub(super) struct Seed {
    /// Its path below the folder that the user named.
    pub name: String,
    pub words: Vec<u32>,
    /// Made when the seed is first mutated, so that a campaign on a large folder starts at once.
    footings: OnceLock<Vec<Footing>>,
}

impl Seed {
    /// At least one set of inputs for each entry point.
    pub fn footings(&self) -> &[Footing] {
        self.footings.get_or_init(|| {
            let module = ModuleInput::new(vec![(PathBuf::new(), self.words.clone())], &ModuleOptions::default());
            let entry_points = module.iter().flat_map(ModuleInput::each_entry_point);
            let sets: Vec<_> = entry_points.flat_map(|(_, entry)| entry.input_sets().unwrap_or_default()).collect();
            if sets.is_empty() {
                vec![Footing::new(Inputs::default())]
            } else {
                sets.into_iter().map(Footing::new).collect()
            }
        })
    }
}

/// At least one valid module. They are in the order of their words, so their files' names decide nothing.
pub struct Seeds {
    pub(super) modules: Vec<Seed>,
    list: SeedList,
}

/// It is a part of what tells one sequence of cases from another.
impl fmt::Debug for Seeds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.list.digest)
    }
}

impl Seeds {
    /// Reads the files, and those at any depth in the folders. With a `stage`, modules of others are skipped. Nothing
    /// is read from the `output` folder, or each run would change the seeds of the next.
    pub fn read(paths: &[PathBuf], stage: Option<Stage>, output: &Path) -> Result<Self, FileError> {
        let (mut modules, mut skipped) = (Vec::new(), Vec::new());
        for path in paths {
            for (name, file) in files_below(path, output)? {
                let outcome = read_module(&file, stage);
                if is_interrupted() {
                    return Err(FileError::new(path, "interrupted while the seeds were read"));
                }
                match outcome {
                    Ok(words) => modules.push(Seed { name, words, footings: OnceLock::new() }),
                    Err(Unfit::Skipped(reason)) => skipped.push(SkippedSeed { file: name, reason }),
                    Err(Unfit::Trouble(trouble)) => return Err(FileError::new(&file, trouble)),
                }
            }
        }
        modules.sort_by(|a, b| a.words.cmp(&b.words));
        modules.dedup_by(|later, earlier| {
            let is_repeat = later.words == earlier.words;
            if is_repeat {
                let reason = format!("it is the same module as {}", earlier.name);
                skipped.push(SkippedSeed { file: later.name.clone(), reason });
            }
            is_repeat
        });
        skipped.sort_by(|a, b| a.file.cmp(&b.file));
        if modules.is_empty() {
            return Err(FileError::new(paths.first().map_or(output, PathBuf::as_path), why_none(&skipped)));
        }
        let digest = fingerprint(modules.iter().map(|seed| fingerprint(spirv_bytes(&seed.words))).collect::<String>());
        Ok(Self { list: SeedList { read: modules.len() as u64, digest, skipped }, modules })
    }

    pub fn list(&self) -> &SeedList {
        &self.list
    }
}

fn why_none(skipped: &[SkippedSeed]) -> String {
    let Some(SkippedSeed { file, reason }) = skipped.first() else {
        return "the folder holds no module outside the output folder".to_owned();
    };
    let others = match skipped.len() {
        1 => String::new(),
        count => format!(" (the first of {count} files)"),
    };
    format!("no file can be a seed; {file}{others} is skipped: {reason}")
}

/// Each with its name below `path`.
fn files_below(path: &Path, output: &Path) -> Result<Vec<(String, PathBuf)>, FileError> {
    let whole_path = path.canonicalize().map_err(|error| FileError::new(path, error))?;
    let output = output.canonicalize().ok();
    if output.as_ref() == Some(&whole_path) {
        return Err(FileError::new(path, "the results would land among the seeds; give another folder with -o"));
    }
    let output_below = output.as_ref().and_then(|output| output.strip_prefix(&whole_path).ok());
    let mut files = Vec::new();
    for file in cases_and_modules(path)? {
        let name = match file.strip_prefix(path) {
            Ok(below) if file != path => below,
            _ => Path::new(file.file_name().unwrap_or_default()),
        };
        if !output_below.is_some_and(|output| name.starts_with(output)) {
            files.push((name.to_string_lossy().into_owned(), file));
        }
    }
    Ok(files)
}

enum Unfit {
    Skipped(String),
    /// The host's fault, and not the file's. To go on without the file would give other cases.
    Trouble(String),
}

fn read_module(file: &Path, stage: Option<Stage>) -> Result<Vec<u32>, Unfit> {
    let skip = |reason: String| Err(Unfit::Skipped(reason));
    match file.metadata() {
        Err(error) => return skip(error.to_string()),
        // A pipe might never end.
        Ok(metadata) if !metadata.is_file() => return skip("it is no regular file".to_owned()),
        Ok(metadata) if metadata.len() > MAX_FILE_MIB << 20 => {
            return skip(format!("the file is larger than a seed's limit of {MAX_FILE_MIB} MiB"));
        }
        Ok(_) => {}
    }
    let words = match Input::read(file) {
        Ok(Input::Spirv(words)) => words,
        Ok(Input::Case(_)) => return skip("it is a case or Maxwell code, and no SPIR-V module".to_owned()),
        Err(FileError { position: Some((line, _)), cause, .. }) => return skip(format!("line {line}: {cause}")),
        Err(error) => return skip(error.cause),
    };
    if size_of_val(&words[..]) > MAX_MODULE_KIB << 10 {
        return skip(format!("the module is larger than a seed's limit of {MAX_MODULE_KIB} KiB"));
    }
    let assessment = match assess(&words, false) {
        Ok(assessment) => assessment,
        Err(Verdict::Trouble(trouble)) => return Err(Unfit::Trouble(trouble)),
        Err(verdict) => return skip(verdict.into_message()),
    };
    // Its flaws would be held against whatever compiles its mutants.
    if let Some(complaint) = assessment.findings().next() {
        return skip(complaint.to_string());
    }
    let Some(parsed) = assessment.modules.first() else {
        return skip(assessment.complaints.first().map(|complaint| complaint.message.clone()).unwrap_or_default());
    };
    match stage {
        _ if parsed.module().entry_points.is_empty() => skip("it has no entry point".to_owned()),
        Some(stage) if first_stage(&words) != Some(stage) => skip(format!("it is no {stage} shader")),
        _ => Ok(words),
    }
}
