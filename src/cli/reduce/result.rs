//! What a reduction leaves: its files, and what is said of them.

use crate::cli::{counted, printable_lines, say_json};
use shadewright::suite::case::Case;
use shadewright::suite::check::Checker;
use shadewright::suite::files::{FileError, OutputFile, spirv_bytes};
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

pub fn is_module_path(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "spv" || extension == "spvasm")
}

/// The files that are to be written. None may be one of the inputs.
pub struct Outputs<'a> {
    inputs: &'a [PathBuf],
    /// The one that the user asked for comes first.
    files: Vec<OutputFile>,
}

impl<'a> Outputs<'a> {
    pub fn new(inputs: &'a [PathBuf], chosen: Option<PathBuf>, is_module: bool) -> Result<Self, FileError> {
        let usual = ["reduced.case", "reduced.spv"].map(|extension| inputs[0].with_extension(extension));
        let paths = chosen.map_or_else(|| usual[..=usize::from(is_module)].to_vec(), |chosen| vec![chosen]);
        let mut outputs = Self { inputs, files: Vec::new() };
        outputs.files = paths.iter().map(|path| outputs.open(path)).collect::<Result<_, _>>()?;
        Ok(outputs)
    }

    fn open(&self, path: &Path) -> Result<OutputFile, FileError> {
        for input in &self.inputs[1..] {
            OutputFile::new(path, input)?;
        }
        OutputFile::new(path, &self.inputs[0])
    }

    pub fn has_module(&self) -> bool {
        self.files.iter().any(|file| is_module_path(file.path()))
    }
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
    pub fn write(&self, outputs: &Outputs<'_>) -> Result<Written, FileError> {
        let mut written = Written::default();
        for file in &outputs.files {
            if is_module_path(file.path()) {
                self.write_modules(file, outputs, &mut written)?;
            } else {
                self.write_case(file, &mut written)?;
            }
        }
        Ok(written)
    }

    fn write_case(&self, file: &OutputFile, written: &mut Written) -> Result<(), FileError> {
        let name = PathBuf::from(file.path().file_name().unwrap_or_default());
        let replay = self.replay_options.as_deref().and_then(|options| replay_command(options, &[name]));
        let mut notes = self.notes.clone();
        notes.extend(self.is_flaky.then(|| FLAKY.to_owned()));
        notes.extend(replay.map(|command| format!("Replay it with: {command}")));
        written.case = Some(file.path().to_owned());
        file.write(self.case.text_with_notes(&notes.join("\n")).into_bytes())
    }

    /// The case that a module's file is taken from.
    fn case_of_modules(&self) -> &Case {
        self.standalone.as_ref().map_or(&self.case, |standalone| &standalone.case)
    }

    /// What the modules cannot hold is written as a case beside them, so that nothing is lost.
    fn write_modules(&self, file: &OutputFile, outputs: &Outputs<'_>, written: &mut Written) -> Result<(), FileError> {
        let (case, path) = (self.case_of_modules(), file.path());
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let modules = match case.source.modules() {
            [] => Checker::default().compile(case).unwrap_or_default().into_iter().map(|it| it.words).collect(),
            own => own.to_vec(),
        };
        let needs_case = modules.len() != 1 || self.replay_options.is_some() && self.standalone.is_none();
        if needs_case && written.case.is_none() {
            self.write_case(&outputs.open(&path.with_extension(format!("{extension}.{}", Case::EXTENSION)))?, written)?;
        }
        if let ([], Some(instead)) = (&modules[..], &written.case) {
            let cause = format!("the reduced case does not compile, so it is in {}", instead.display());
            return Err(FileError::new(path, cause));
        }
        for (position, words) in modules.iter().enumerate() {
            let bytes = if extension == "spv" { spirv_bytes(words) } else { assembly_file(words).into_bytes() };
            let stage_file;
            let file = if modules.len() == 1 {
                file
            } else {
                let stage = Parsed::from_words(words).ok().and_then(|module| module.stage());
                let stage = stage.map_or_else(|| position.to_string(), |stage| stage.to_string());
                stage_file = outputs.open(&path.with_extension(format!("{stage}.{extension}")))?;
                &stage_file
            };
            file.write(bytes)?;
            written.modules.push(file.path().to_owned());
            written.module_size += Framed::new(words).map_or(0, |module| module.instructions().count());
        }
        Ok(())
    }

    pub fn print(&self, outputs: &Outputs<'_>, written: &Written, seconds: f64, as_json: bool) {
        let Self { notes, original_size, is_flaky, is_complete, checks, .. } = self;
        let asked_for = outputs.files[0].path();
        let is_module = is_module_path(asked_for);
        let path = if is_module { written.modules.first().map_or(asked_for, PathBuf::as_path) } else { asked_for };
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

fn replay_command(options: &[String], files: &[PathBuf]) -> Option<String> {
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
    let words = ["shadewright", "check"].into_iter().chain(options.iter().chain(&files).map(String::as_str));
    shlex::Quoter::new().allow_nul(true).join(words).ok()
}
