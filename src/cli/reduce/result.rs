//! What a reduction leaves: its files, and what is said of them.

use super::outputs::Outputs;
use crate::cli::{counted, printable_lines, say_json};
use shadewright::suite::case::Case;
use shadewright::suite::check::Checker;
use shadewright::suite::files::{FileError, spirv_bytes};
use shadewright::suite::reduce::{Standalone, instruction_count};
use shadewright_spirv::module::{Framed, Parsed};
use shadewright_spirv::text::assembly_file;
use std::path::{Path, PathBuf};

const FLAKY: &str = "flaky: the failure does not show on every run";

pub struct Reduced {
    pub case: Case,
    /// For the top of the file, and for the user.
    pub notes: Vec<String>,
    /// `None` if a test command judged.
    pub replay_options: Option<Vec<String>>,
    /// For a module's file, if there are modules that fail without the case around them.
    pub standalone: Option<Standalone>,
    pub original_size: usize,
    pub is_flaky: bool,
    pub is_complete: bool,
    pub checks: u32,
}

/// The paths that were written.
#[derive(Default)]
pub struct Written {
    case: Option<PathBuf>,
    modules: Vec<PathBuf>,
    /// Of all instructions in those modules.
    module_size: usize,
}

impl Reduced {
    pub fn write(&self, outputs: &Outputs) -> Result<Written, FileError> {
        let mut written = Written::default();
        let Some(path) = outputs.module() else {
            self.write_case(outputs, &[], &mut written)?;
            return Ok(written);
        };
        let (case, is_binary) = (self.case_of_modules(), path.extension().is_some_and(|it| it == "spv"));
        let modules = match case.source.modules() {
            [] => Checker::default().compile(case).unwrap_or_default().into_iter().map(|it| it.words).collect(),
            own => own.to_vec(),
        };
        let encode = |words: &Vec<u32>| if is_binary { spirv_bytes(words) } else { assembly_file(words).into_bytes() };
        let contents: Vec<_> = modules.iter().map(encode).collect();
        // What a module cannot hold is written as a case beside it, so that nothing is lost.
        let is_whole = modules.len() == 1 && (self.replay_options.is_none() || self.standalone.is_some());
        if !(is_whole && outputs.is_module_chosen) {
            self.write_case(outputs, &contents, &mut written)?;
        }
        if modules.is_empty() {
            let cause = format!("the reduced case does not compile, so it is in {}", outputs.case.path().display());
            return Err(FileError::new(path, cause));
        }
        for (position, (words, bytes)) in modules.iter().zip(contents).enumerate() {
            let path = if modules.len() == 1 { path.to_owned() } else { path_of_stage(path, words, position) };
            let file = outputs.open_module(&path)?;
            file.write(bytes)?;
            written.modules.push(file.path().to_owned());
            written.module_size += Framed::new(words).map_or(0, |module| module.instructions().count());
        }
        Ok(written)
    }

    fn write_case(&self, outputs: &Outputs, modules: &[Vec<u8>], written: &mut Written) -> Result<(), FileError> {
        let name = PathBuf::from(outputs.case.path().file_name().unwrap_or_default());
        let replay = self.replay_options.as_deref().and_then(|options| replay_command(options, &[name]));
        let mut notes = self.notes.clone();
        notes.extend(self.is_flaky.then(|| FLAKY.to_owned()));
        notes.extend(replay.map(|command| format!("Replay it with: {command}")));
        written.case = Some(outputs.case.path().to_owned());
        outputs.write_case(&Case::comments(&notes.join("\n")), &self.case.to_string(), modules)
    }

    /// The case that a module's file is taken from.
    fn case_of_modules(&self) -> &Case {
        self.standalone.as_ref().map_or(&self.case, |standalone| &standalone.case)
    }

    pub fn print(&self, outputs: &Outputs, written: &Written, seconds: f64, as_json: bool) {
        let Self { notes, original_size, is_flaky, is_complete, checks, .. } = self;
        let is_module = outputs.is_module_chosen;
        let path = written.modules.first().filter(|_| is_module).map_or(outputs.case.path(), PathBuf::as_path);
        let path = path.to_string_lossy();
        let size = instruction_count(if is_module { self.case_of_modules() } else { &self.case });
        let replay = match (&self.standalone, &self.replay_options, &written.case) {
            (Some(alone), ..) if is_module && written.modules.len() == 1 => {
                replay_command(&alone.replay_options, &written.modules)
            }
            (_, Some(options), Some(case)) => replay_command(options, std::slice::from_ref(case)),
            _ => None,
        };
        let files: Vec<_> = written.case.iter().chain(&written.modules).map(|it| it.to_string_lossy()).collect();
        if as_json {
            return say_json(serde_json::json!({
                "path": path, "notes": notes, "instructions": size, "original_instructions": original_size,
                "flaky": is_flaky, "complete": is_complete, "checks": checks, "seconds": seconds, "replay": replay,
                "files": files, "module_instructions": (!written.modules.is_empty()).then_some(written.module_size),
            }));
        }
        notes.iter().for_each(|note| say!("{}", printable_lines(note)));
        let (size, checks) = (counted(size as u64, "instruction"), counted((*checks).into(), "check"));
        let ending = if *is_complete { "" } else { "; stopped early, so it may shrink further" };
        say!("{}: {size}, from {original_size}, after {checks} in {seconds:.1} s{ending}", printable_lines(&path));
        for other in files.iter().filter(|&file| *file != path) {
            say!("also written: {}", printable_lines(other));
        }
        if *is_flaky {
            say!("{FLAKY}");
        }
        if !written.modules.is_empty() && self.replay_options.is_some() && self.standalone.is_none() {
            say!("the module does not fail alone: it needs the inputs or settings of the case");
        }
        if let Some(command) = replay {
            say!("replay it with: {}", printable_lines(&command));
        }
    }
}

/// `small.spv` gives `small.vert.spv`.
fn path_of_stage(path: &Path, words: &[u32], position: usize) -> PathBuf {
    let stage = Parsed::from_words(words).ok().and_then(|module| module.stage());
    let stage = stage.map_or_else(|| position.to_string(), |stage| stage.to_string());
    path.with_extension(format!("{stage}.{}", path.extension().unwrap_or_default().display()))
}

fn replay_command(options: &[String], files: &[PathBuf]) -> Option<String> {
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
    let words = ["shadewright", "check"].into_iter().chain(options.iter().chain(&files).map(String::as_str));
    shlex::Quoter::new().allow_nul(true).join(words).ok()
}
