//! Where a reduction's files go. The file that the user names is replaced, unless the reduction reads it. A name of our
//! own choosing is taken only if it is free, or holds the unedited result of an earlier reduction of the same input.

use shadewright::suite::files::{FileError, OutputFile, free_or_own_name};
use shadewright::suite::report::fingerprint;
use std::fs;
use std::path::{Path, PathBuf};

/// Starts the line of a case that vouches for it, and then for the modules that were written with it.
const SEAL: &str = "# Checksums, by which a later reduction knows that it may replace these files: ";

fn is_module_path(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "spv" || extension == "spvasm")
}

pub struct Outputs {
    /// Every file that the reduction reads, starting with the one that is reduced.
    inputs: Vec<PathBuf>,
    is_case_chosen: bool,
    pub case: OutputFile,
    /// Where a lone module goes, if modules are wanted.
    module: Option<PathBuf>,
    pub is_module_chosen: bool,
    /// The checksums of the modules that an earlier reduction left.
    replaceable: Vec<String>,
}

impl Outputs {
    pub fn new(inputs: Vec<PathBuf>, chosen: Option<PathBuf>, is_module: bool) -> Result<Self, FileError> {
        if let Some(chosen) = &chosen {
            OutputFile::new(chosen, &inputs)?;
        }
        let is_module_chosen = chosen.as_deref().is_some_and(is_module_path);
        let is_case_chosen = chosen.is_some() && !is_module_chosen;
        let (case, module) = match chosen {
            Some(case) if is_case_chosen => (case, None),
            Some(module) => (with_suffix(&module, "case"), Some(module)),
            None => (usual_path(&inputs[0], "case"), is_module.then(|| usual_path(&inputs[0], "spv"))),
        };
        let is_ours = |path: &Path| unseal(path, &inputs[0]).is_some();
        let case = if is_case_chosen { case } else { free_or_own_name(|number| numbered(&case, number), is_ours) };
        let replaceable = unseal(&case, &inputs[0]).unwrap_or_default();
        let case = OutputFile::new(&case, &inputs)?;
        Ok(Self { inputs, is_case_chosen, case, module, is_module_chosen, replaceable })
    }

    pub fn module(&self) -> Option<&Path> {
        self.module.as_deref()
    }

    /// `path` is [`Outputs::module`], or is made from it.
    pub fn open_module(&self, path: &Path) -> Result<OutputFile, FileError> {
        if self.is_module_chosen && self.module() == Some(path) {
            return OutputFile::new(path, &self.inputs);
        }
        let is_ours = |path: &Path| fs::read(path).is_ok_and(|bytes| self.replaceable.contains(&fingerprint(bytes)));
        OutputFile::new(&free_or_own_name(|number| numbered(path, number), is_ours), &self.inputs)
    }

    /// `notes` are the comments at the top, and `modules` the contents of the files that go with the case.
    pub fn write_case(&self, notes: &str, text: &str, modules: &[Vec<u8>]) -> Result<(), FileError> {
        if self.is_case_chosen {
            return self.case.write(format!("{notes}{text}").into_bytes());
        }
        let mut checksums = vec![checksum(&self.inputs[0], notes, text)];
        checksums.extend(modules.iter().map(fingerprint));
        self.case.write(format!("{notes}{SEAL}{}\n{text}", checksums.join(" ")).into_bytes())
    }
}

/// `blur.spv` gives `blur.reduced.spv`. An extension that tells inputs apart stays, as in `blur.frag.reduced.spv`.
fn usual_path(input: &Path, extension: &str) -> PathBuf {
    let is_format = |extension| ["case", "ir", "spv", "spvasm"].iter().any(|format| extension == *format);
    let stem = if input.extension().is_some_and(is_format) { input.with_extension("") } else { input.to_owned() };
    with_suffix(&stem, &format!("reduced.{extension}"))
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{suffix}"));
    name.into()
}

/// `a.case`, then `a.2.case`, `a.3.case` and so on.
fn numbered(wanted: &Path, number: u64) -> PathBuf {
    let extension = wanted.extension().unwrap_or_default().display();
    if number == 1 { wanted.to_owned() } else { wanted.with_extension(format!("{number}.{extension}")) }
}

fn checksum(input: &Path, notes: &str, text: &str) -> String {
    fingerprint(format!("{}\n{notes}{text}", input.file_name().unwrap_or_default().display()))
}

/// The checksums of its modules, if the case is an unedited reduction of `input`.
fn unseal(case: &Path, input: &Path) -> Option<Vec<String>> {
    let contents = fs::read_to_string(case).ok()?;
    let (notes, rest) = contents.split_once(SEAL)?;
    let (checksums, text) = rest.split_once('\n')?;
    let mut checksums = checksums.split(' ').map(str::to_owned);
    (checksums.next()? == checksum(input, notes, text)).then(|| checksums.collect())
}
