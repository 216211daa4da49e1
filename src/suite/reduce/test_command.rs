//! A user's command as the judge, as in C-Reduce: it exits with 0 if a candidate has the failure.

use super::{Guard, Judge};
use crate::case::Case;
use crate::check::Checker;
use crate::files::spirv_bytes;
use crate::language::spirv::stage_name;
use crate::subject::worker::{give_own_group, is_interrupted, kill_group};
use shadewright_recompiler::ir::Stage;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io};

/// Each stands for the candidate's path.
const PLACEHOLDERS: [&str; 2] = ["{}", "{in}"];

#[derive(Debug, thiserror::Error)]
pub enum TestCommandError {
    #[error("the test command is empty, or has a quote that is not closed")]
    Syntax,
    #[error("the test command `{0}` is not a program that can be found and run")]
    MissingProgram(String),
    #[error("cannot run the test command: {0}")]
    Io(#[from] io::Error),
}

/// It runs in a new folder that holds the candidate under the input's file name, and each module as `STAGE.spv`.
#[derive(Debug)]
pub struct TestCommand {
    /// The program and its arguments.
    words: Vec<String>,
    uses_shell: bool,
    file_name: OsString,
    /// The candidate is given as its one module.
    takes_spirv: bool,
    timeout: Duration,
    /// Nothing says what the command looks at, so by default all that a run gives stays defined.
    pub guard: Guard,
    /// A command that gets a module never sees its inputs, so it need not be asked about others.
    last_kept: Option<Case>,
    /// The first thing that kept the command from running.
    pub error: Option<TestCommandError>,
}

impl TestCommand {
    /// A run that takes longer than `timeout` is ended, and does not have the failure.
    pub fn new(line: &str, file_name: &OsStr, takes_spirv: bool, timeout: Duration) -> Result<Self, TestCommandError> {
        let mut words = shlex::split(line).filter(|words| !words.is_empty()).ok_or(TestCommandError::Syntax)?;
        let is_operator = |(c, quote)| match quote {
            None => "|&;<>$`(\n".contains(c),
            Some('"') => "$`".contains(c),
            Some(_) => false,
        };
        let uses_shell = with_quotes(line).any(is_operator) || words[0] == "!" || words[0].contains('=');
        if uses_shell {
            words = ["sh", "-c", &shell_line(line, file_name), "sh"].map(str::to_owned).into();
        } else {
            let program = which::which(&words[0]).map_err(|_| TestCommandError::MissingProgram(words[0].clone()))?;
            words[0] = std::path::absolute(program)?.to_string_lossy().into_owned();
            words[1..].iter_mut().for_each(|word| *word = anchored(word, file_name).unwrap_or_else(|| word.clone()));
        }
        Ok(Self {
            words,
            uses_shell,
            file_name: file_name.to_owned(),
            takes_spirv,
            timeout,
            guard: Guard::Results,
            last_kept: None,
            error: None,
        })
    }

    fn run(&self, case: &Case) -> io::Result<bool> {
        let modules = modules_of(case);
        let candidate = match &modules[..] {
            _ if !self.takes_spirv => case.to_string().into_bytes(),
            [(_, words)] => spirv_bytes(words),
            _ => return Ok(false),
        };
        let folder = tempfile::tempdir()?;
        for (stage, words) in &modules {
            fs::write(folder.path().join(format!("{stage}.spv")), spirv_bytes(words))?;
        }
        let path = folder.path().join(&self.file_name);
        fs::write(&path, candidate)?;
        let mut command = self.command(&path);
        command.current_dir(folder.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        give_own_group(&mut command);
        self.wait(command.spawn()?)
    }

    /// Without a placeholder, the path is the last argument.
    fn command(&self, path: &Path) -> Command {
        let fill = |word: &String| {
            PLACEHOLDERS.iter().fold(word.clone(), |word, place| word.replace(place, &path.to_string_lossy()))
        };
        let arguments: Vec<_> = self.words[1..].iter().map(fill).collect();
        let mut command = Command::new(&self.words[0]);
        command.args(&arguments).args((self.uses_shell || arguments == self.words[1..]).then_some(path));
        command
    }

    fn wait(&self, mut child: Child) -> io::Result<bool> {
        let start = Instant::now();
        let status = loop {
            match child.try_wait()? {
                None if start.elapsed() < self.timeout && !is_interrupted() => {
                    std::thread::sleep(
                        (start.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(20)),
                    );
                }
                status => break status,
            }
        };
        kill_group(child.id());
        if status.is_none() {
            // It may have died with its group.
            let _ = child.kill();
            child.wait()?;
        }
        Ok(status.is_some_and(|status| status.success()))
    }
}

/// Each character, with the quote that it stands in. A backslash counts as one for the character after it.
fn with_quotes(line: &str) -> impl Iterator<Item = (char, Option<char>)> {
    let (mut open, mut is_escaped) = (None, false);
    line.chars().map(move |c| {
        if std::mem::take(&mut is_escaped) {
            return (c, Some('\\'));
        }
        match (open, c) {
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '\'' | '"') => open = Some(c),
            (Some(quote), _) if quote == c => open = None,
            _ => {}
        }
        (c, open)
    })
}

/// The command runs in another folder, so a word that names a file here becomes its whole path, or a placeholder if it
/// is the input. The modules that are written there keep their names.
fn anchored(word: &str, input_name: &OsStr) -> Option<String> {
    let (path, is_module) = (Path::new(word), Stage::ALL.iter().any(|stage| word == format!("{stage}.spv")));
    match path.is_file() {
        true if path.file_name() == Some(input_name) => Some(PLACEHOLDERS[0].to_owned()),
        true if !is_module => std::path::absolute(path).ok()?.into_os_string().into_string().ok(),
        _ => None,
    }
}

/// The line for `sh`, with its files anchored and `$1` for its placeholders. A word is only taken for a file if it has
/// no quotes, has a dot or a slash, and is not written to by `>` or `-o`.
fn shell_line(line: &str, input_name: &OsStr) -> String {
    let characters: Vec<_> = with_quotes(line).collect();
    let is_gap = |&(c, quote): &(char, Option<char>)| quote.is_none() && (c.is_whitespace() || "|&;<>()".contains(c));
    let mut result = String::new();
    for piece in characters.chunk_by(|a, b| is_gap(a) == is_gap(b)) {
        let word: String = piece.iter().map(|&(c, _)| c).collect();
        let is_written = result.trim_end().ends_with('>') || result.ends_with(" -o ");
        let file = anchored(&word, input_name).filter(|_| word.contains(['.', '/']) && !is_written);
        match file {
            Some(file) if file == PLACEHOLDERS[0] => result += &file,
            Some(file) => result += &shlex::try_quote(&file).unwrap_or_default(),
            None => result += &word,
        }
    }
    let spellings = PLACEHOLDERS.iter().flat_map(|it| [format!("'{it}'"), format!("\"{it}\""), (*it).to_owned()]);
    spellings.fold(result, |line, place| line.replace(&place, "\"$1\""))
}

/// A case's own modules, or else what this recompiler makes of it, each with the name of its stage.
fn modules_of(case: &Case) -> Vec<(String, Vec<u32>)> {
    match case.source.modules() {
        [] => {
            let compiled = Checker::default().compile(case).unwrap_or_default();
            compiled.into_iter().map(|module| (module.info.stage.to_string(), module.words)).collect()
        }
        own => own.iter().map(|words| (stage_name(words), words.clone())).collect(),
    }
}

impl Judge for &mut TestCommand {
    type Evidence = ();

    fn judge(&mut self, case: &Case) -> Option<()> {
        let differs_only_in_inputs =
            |kept: &Case| kept.source.modules() == case.source.modules() && kept.inputs != case.inputs;
        if self.takes_spirv && self.last_kept.as_ref().is_some_and(differs_only_in_inputs) {
            self.last_kept = Some(case.clone());
            return Some(());
        }
        match self.run(case) {
            Ok(true) => {
                self.last_kept = Some(case.clone());
                Some(())
            }
            Ok(false) => None,
            Err(error) => {
                self.error.get_or_insert(error.into());
                None
            }
        }
    }

    fn guard(&self) -> Guard {
        self.guard
    }
}
