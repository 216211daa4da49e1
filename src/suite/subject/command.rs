//! Any program as a subject. No shell is involved.

use super::{Product, SetupError};
use crate::files::spirv_bytes;
use crate::subject::worker::{Fault, Transcript, kill_children};
use serde::{Deserialize, Serialize};
use shadewright_spirv::module::words_from_bytes;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR, Path};
use std::process::{Command, ExitStatus, Stdio};
use std::str::FromStr;

const INPUT: (&str, &str) = ("{in}", "in.spv");
const OUTPUT: (&str, &str) = ("{out}", "out.spv");
/// Thousands of times the size of a generated module.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
/// As much of a `#!` line as Linux reads.
const MAX_FIRST_LINE_BYTES: u64 = 256;

/// A command line with places for the two paths.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Template {
    line: String,
    program: String,
    arguments: Vec<String>,
}

impl FromStr for Template {
    type Err = SetupError;

    fn from_str(line: &str) -> Result<Self, SetupError> {
        let mut words = shlex::split(line).ok_or(SetupError::BadCommand("has a quote that is not closed"))?.into_iter();
        let program = words.next().ok_or(SetupError::BadCommand("is empty"))?;
        let arguments: Vec<_> = words.collect();
        if [INPUT, OUTPUT].iter().any(|(place, _)| !arguments.iter().any(|argument| argument.contains(place))) {
            return Err(SetupError::BadCommand("needs both {in} and {out} among its arguments"));
        }
        Ok(Self { line: line.to_owned(), program, arguments })
    }
}

impl std::fmt::Display for Template {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.line)
    }
}

impl Template {
    pub fn find_program(&self) -> Result<(), SetupError> {
        let path = which::which(&self.program).map_err(|_| SetupError::MissingTool(self.program.clone()))?;
        let mut start = Vec::new();
        // A program need not be readable.
        let _ = File::open(path).and_then(|file| file.take(MAX_FIRST_LINE_BYTES).read_to_end(&mut start));
        match std::str::from_utf8(&start).ok().filter(|text| cfg!(unix) && !text.is_empty() && !text.contains('\0')) {
            Some(script) => find_interpreter(script).map_err(|why| SetupError::BadScript(self.program.clone(), why)),
            None => Ok(()),
        }
    }

    pub fn run(&self, words: &[u32], parent: &Path) -> Result<Product, Fault> {
        let unavailable = |error: io::Error| Fault::Unavailable(format!("{}: {error}", self.program));
        let folder = tempfile::tempdir_in(parent).map_err(unavailable)?;
        fs::write(folder.path().join(INPUT.1), spirv_bytes(words)).map_err(unavailable)?;
        let (status, output) = self.execute(folder.path()).map_err(unavailable)?;
        if status.success() {
            return Ok(read_module(&folder.path().join(OUTPUT.1)).map_or_else(Product::Garbage, Product::Module));
        }
        // The folder's name differs from run to run.
        let output = output.replace(&format!("{}{MAIN_SEPARATOR}", folder.path().display()), "");
        match Fault::of_failure(status, &output) {
            Some(fault) => Err(fault),
            None => Ok(Product::Declined(reason(&output).map_or_else(|| status.to_string(), str::to_owned))),
        }
    }

    fn execute(&self, folder: &Path) -> io::Result<(ExitStatus, String)> {
        let fill = |argument: &String| {
            let put = |text: String, (place, name)| text.replace(place, &folder.join(name).to_string_lossy());
            [INPUT, OUTPUT].into_iter().fold(argument.clone(), put)
        };
        let (reader, writer) = io::pipe()?;
        let mut child = Command::new(&self.program)
            .args(self.arguments.iter().map(fill))
            .env("TMPDIR", folder)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let transcript = Transcript::record(reader);
        let status = child.wait()?;
        kill_children();
        Ok((status, transcript.finish()))
    }
}

/// Without its interpreter a script would fail on every case, and that would look like declining them.
fn find_interpreter(script: &str) -> Result<(), String> {
    let line = script.strip_prefix("#!").ok_or("it does not start with `#!`")?;
    let mut words = line.split('\n').next().unwrap_or_default().split([' ', '\t']).filter(|word| !word.is_empty());
    let first = words.next().unwrap_or_default();
    let through_env = words.next().filter(|word| first.ends_with("/env") && !word.contains(['-', '=']));
    match [first].into_iter().chain(through_env).find(|name| which::which(name).is_err()) {
        Some(name) => Err(format!("its interpreter `{}` is missing", name.escape_debug())),
        None => Ok(()),
    }
}

fn read_module(path: &Path) -> Result<Vec<u32>, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes));
    read.map_err(|_| "it succeeded without writing {out}".to_owned())?;
    words_from_bytes(&bytes).map_err(|error| error.to_string())
}

/// The first line that speaks of an error, or else the last.
fn reason(output: &str) -> Option<&str> {
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.clone().find(|line| line.to_lowercase().contains("error")).or_else(|| lines.next_back())
}
