//! Any program as a subject. No shell is involved.

use super::fork_server::{self, Invocation};
use super::{Edges, Flags, Instrumentation, Product, Rejection, SetupError, output};
use crate::files::spirv_bytes;
use crate::subject::worker::{Fault, Transcript, interrupt, kill_children};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR, Path};
use std::process::{Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};
use tempfile::TempDir;

const INPUT: (&str, &str) = ("{in}", "in.spv");
const OUTPUT: (&str, &str) = ("{out}", "out.spv");
const FLAGS: &str = "{flags}";
/// What people write for the two places. A line with one of these would run, and test less than was meant.
const MISSPELT_PLACES: [&str; 12] =
    ["{}", "{i}", "{o}", "{in}", "{out}", "{input}", "{output}", "{infile}", "{outfile}", "{file}", "{src}", "{dst}"];
/// What a tool's folder must still take after it has run.
const ROOM_BYTES: usize = 1 << 12;
const HOST_TROUBLE: [&str; 3] = ["No space left on device", "Disk quota exceeded", "Too many open files in system"];
/// As much of a `#!` line as Linux reads.
const MAX_FIRST_LINE_BYTES: u64 = 256;

/// A command line, which may have places for the two paths.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Template {
    line: String,
    program: String,
    arguments: Vec<String>,
    /// `None` until the user's list is given, and for a line with no place for it.
    pub flags: Option<Flags>,
}

impl Template {
    fn new(line: &str) -> Result<Self, SetupError> {
        let mut words = shlex::split(line).ok_or(SetupError::BadCommand("has a quote that is not closed"))?.into_iter();
        let program = words.next().ok_or(SetupError::BadCommand("is empty"))?;
        Ok(Self { line: line.to_owned(), program, arguments: words.collect(), flags: None })
    }

    /// One that only reads a module. Without `{in}`, that is its last argument.
    pub fn of_reader(line: &str) -> Result<Self, SetupError> {
        let mut template = Self::new(line)?;
        if !template.has(INPUT.0) {
            template.arguments.push(INPUT.0.to_owned());
        }
        template.find_program().map(|()| template)
    }

    fn has(&self, place: &str) -> bool {
        self.arguments.iter().any(|argument| argument.contains(place))
    }

    /// `${name}` is a variable of a shell that the line may start.
    fn misspelt_place(&self) -> Option<&'static str> {
        let rest = self.arguments.join(" ").replace(INPUT.0, "").replace(OUTPUT.0, "").replace("${", "").to_lowercase();
        MISSPELT_PLACES.into_iter().find(|place| rest.contains(place))
    }

    pub fn takes_flags(&self) -> bool {
        self.has(FLAGS)
    }

    /// The line with one flag written out, as the user might have given it.
    pub fn line_with(&self, flag: &str) -> String {
        self.line.replace(FLAGS, flag)
    }

    pub fn reads_standard_input(&self) -> bool {
        !self.has(INPUT.0)
    }

    pub fn program(&self) -> &str {
        &self.program
    }

    /// The program and its arguments, with these paths in their places.
    pub fn words(&self, input: &str, output: &str) -> Vec<String> {
        let mut words = vec![self.program.clone()];
        for argument in &self.arguments {
            match &self.flags {
                Some(flags) if argument == FLAGS => words.extend(flags.list().arguments()),
                _ => words.push(argument.replace(INPUT.0, input).replace(OUTPUT.0, output)),
            }
        }
        words
    }
}

impl FromStr for Template {
    type Err = SetupError;

    fn from_str(line: &str) -> Result<Self, SetupError> {
        let template = Self::new(line)?;
        if template.arguments.iter().any(|argument| argument.contains(FLAGS) && argument != FLAGS) {
            return Err(SetupError::BadCommand("must have {flags} as an argument of its own"));
        }
        let has_both_places = template.has(INPUT.0) && template.has(OUTPUT.0);
        match template.misspelt_place() {
            Some(place) if !has_both_places => Err(SetupError::UnknownPlace(place)),
            _ => Ok(template),
        }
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
        let folder = self.prepare(words, parent)?;
        self.product(self.judge(folder.path()), folder.path())
    }

    /// As [`Self::run`], through the program's fork server. A run that its server does not survive is made again without.
    pub fn trace(&self, words: &[u32], parent: &Path) -> Result<(Product, Edges), Fault> {
        if let Ok(folder) = self.prepare_for_server(words, parent)
            && let Ok(run) = fork_server::run(&self.invocation(words, folder.path()))
        {
            let ending = judge_ending(run.status, &run.output, folder.path());
            return Ok((self.product(ending, folder.path())?, run.edges));
        }
        Ok((self.run(words, parent)?, Edges::default()))
    }

    /// A program that turns out to have no fork server runs on `words`.
    pub fn instrumentation(&self, words: &[u32], parent: &Path) -> Result<Instrumentation, Fault> {
        let folder = self.prepare_for_server(words, parent)?;
        Ok(fork_server::instrumentation(&self.invocation(words, folder.path())))
    }

    fn invocation<'a>(&self, words: &[u32], folder: &'a Path) -> Invocation<'a> {
        let input = self.reads_standard_input().then(|| spirv_bytes(words));
        Invocation { line: self.line_in(folder), input, folder }
    }

    fn product(&self, ending: Result<Result<(), Rejection>, Fault>, folder: &Path) -> Result<Product, Fault> {
        let product = match ending {
            Ok(Ok(())) if self.has(OUTPUT.0) => Ok(output::read(&folder.join(OUTPUT.1))),
            Ok(Ok(())) => Ok(Product::Accepted),
            Ok(Err(rejection)) => Ok(Product::Rejected(rejection)),
            Err(fault) => Err(fault),
        };
        // A tool that cannot write fails in all sorts of ways, or leaves half a module, and is not to blame.
        self.write(&folder.join("room"), &[0; ROOM_BYTES])?;
        product
    }

    /// For a command that only says whether it takes a module.
    pub fn read(&self, words: &[u32], parent: &Path) -> Result<Result<(), Rejection>, Fault> {
        self.judge(self.prepare(words, parent)?.path())
    }

    /// What `gdb` prints of the program once it crashes, or has run for `patience`.
    pub fn debug(&self, words: &[u32], parent: &Path, patience: Duration) -> Result<String, Fault> {
        const OPTIONS: [&str; 11] = [
            "gdb",
            "-nx",
            "-batch",
            "-iex",
            "set debuginfod enabled off",
            "-ex",
            "run",
            "-ex",
            "backtrace 32",
            "-q",
            "--args",
        ];
        let folder = self.prepare(words, parent)?;
        let line: Vec<_> = OPTIONS.map(str::to_owned).into_iter().chain(self.line_in(folder.path())).collect();
        Ok(self.execute(&line, folder.path(), Some(patience))?.1)
    }

    fn trouble(&self, error: &io::Error) -> Fault {
        Fault::Unavailable(format!("{}: {error}", self.program))
    }

    fn write(&self, path: &Path, contents: &[u8]) -> Result<(), Fault> {
        fs::write(path, contents)
            .map_err(|error| Fault::Unavailable(format!("cannot write {}: {error}", path.display())))
    }

    fn prepare(&self, words: &[u32], parent: &Path) -> Result<TempDir, Fault> {
        self.supply(tempfile::tempdir_in(parent), words)
    }

    /// A server's arguments are fixed, so the folder has the same name each time.
    fn prepare_for_server(&self, words: &[u32], parent: &Path) -> Result<TempDir, Fault> {
        self.supply(tempfile::Builder::new().prefix("traced").rand_bytes(0).tempdir_in(parent), words)
    }

    fn supply(&self, folder: io::Result<TempDir>, words: &[u32]) -> Result<TempDir, Fault> {
        let folder = folder.map_err(|error| self.trouble(&error))?;
        self.write(&folder.path().join(INPUT.1), &spirv_bytes(words)).map(|()| folder)
    }

    fn line_in(&self, folder: &Path) -> Vec<String> {
        self.words(&folder.join(INPUT.1).to_string_lossy(), &folder.join(OUTPUT.1).to_string_lossy())
    }

    /// `line` is this command, or a debugger that hands its standard input on to it.
    fn execute(
        &self,
        line: &[String],
        folder: &Path,
        patience: Option<Duration>,
    ) -> Result<(ExitStatus, String), Fault> {
        let input = if self.reads_standard_input() {
            File::open(folder.join(INPUT.1)).map_err(|error| self.trouble(&error))?.into()
        } else {
            Stdio::null()
        };
        execute(line, input, folder, patience).map_err(|error| self.trouble(&error))
    }

    fn judge(&self, folder: &Path) -> Result<Result<(), Rejection>, Fault> {
        let (status, output) = self.execute(&self.line_in(folder), folder, None)?;
        judge_ending(status, &output, folder)
    }
}

fn judge_ending(status: ExitStatus, output: &str, folder: &Path) -> Result<Result<(), Rejection>, Fault> {
    if status.success() {
        return Ok(Ok(()));
    }
    let output = without_temporary_names(output, folder);
    if let Some(line) = output.lines().find(|line| HOST_TROUBLE.iter().any(|words| line.contains(words))) {
        return Err(Fault::Unavailable(line.to_owned()));
    }
    match Fault::of_failure(status, &output) {
        Some(fault) => Err(fault),
        None if output.trim().is_empty() => Ok(Err(Rejection::new(&status.to_string()))),
        None => Ok(Err(Rejection::new(&output))),
    }
}

/// The program is interrupted once it has run for `patience`.
fn execute(
    line: &[String],
    input: Stdio,
    folder: &Path,
    patience: Option<Duration>,
) -> io::Result<(ExitStatus, String)> {
    fork_server::stop();
    let (reader, writer) = io::pipe()?;
    let mut child = Command::new(&line[0])
        .args(&line[1..])
        .env("TMPDIR", folder)
        .stdin(input)
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let (transcript, start) = (Transcript::record(reader), Instant::now());
    while let Some(patience) = patience
        && child.try_wait()?.is_none()
    {
        if start.elapsed() >= patience {
            interrupt(child.id());
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let status = child.wait()?;
    kill_children();
    Ok((status, transcript.finish()))
}

/// The folder's name differs from run to run, as do those of the files that a tool makes there.
fn without_temporary_names(output: &str, folder: &Path) -> String {
    let folder = format!("{}{MAIN_SEPARATOR}", folder.display());
    let mut pieces = output.split(&folder);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_alphanumeric() && !"._-/".contains(c)).unwrap_or(piece.len());
        let (name, rest) = piece.split_at(end);
        result += if [INPUT.1, OUTPUT.1].contains(&name) { name } else { "FILE" };
        result += rest;
    }
    result
}

/// Without its interpreter a script would fail on every case, and that would look like its own fault.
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
