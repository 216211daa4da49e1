//! `shadewright reduce`.

mod outputs;
mod result;

use super::lineup::{LineupArguments, has_subjects};
use super::module_arguments::ModuleArguments;
use super::{CommandResult, Status, printable_lines};
use outputs::Outputs;
use result::Reduced;
use shadewright::suite::case::{Case, parse_profile};
use shadewright::suite::check::{Checker, Finding, Verdict};
use shadewright::suite::files::{FileError, read_text};
use shadewright::suite::input::Reducible;
use shadewright::suite::input::machine_code::read_runtime;
use shadewright::suite::reduce::{Budget, Guard, TestCommand, instruction_count, reduce, standalone};
use shadewright::suite::report::{RECORD_FILE, SavedFinding};
use shadewright::suite::subject::Lineup;
use shadewright::suite::subject::worker::is_interrupted;
use shadewright::suite::triage::triage;
use shadewright::{Optimisation, Profile};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const EXAMPLES: &str = "\
Examples:
  shadewright reduce finding.case
  shadewright reduce finding.case --subject spirv-opt:-O -o small.case
  shadewright reduce fuzz/artifacts/differential/crash-3f1c
  shadewright reduce shader.spv --subject spirv-opt:-O -o small.spv
  shadewright reduce shader.spv --test ./crashes.sh -o small.spv
  shadewright reduce shader.spv --test 'spirv-cross {} 2>&1 | grep -q Unimplemented'";

/// How often something outside this program is asked before it is taken not to fail.
const ATTEMPTS: usize = 12;

/// Shrink a failing case or module, keeping its failure. Exits with 0 once the smaller one is written
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A case, a libFuzzer artifact, a module or the modules of a pipeline, or a finding's folder, which also gives the
    /// subject and device
    #[arg(value_name = "CASE", required = true)]
    paths: Vec<PathBuf>,
    /// The file to write: a case, or the module if it ends in .spv or .spvasm [default: CASE with the extension
    /// .reduced.case, and for a module .reduced.spv too]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the candidates for which this command exits with 0. It gets a case, or a module if CASE is one, as its last
    /// argument or in the place of {}, and runs in a folder that has it under CASE's name
    #[arg(long, value_name = "CMD", conflicts_with_all = ["subject", "devices"])]
    test: Option<String>,
    /// Let the test command see modules with undefined behaviour or results, which a compiler's crash can do without
    #[arg(long, requires = "test")]
    allow_undefined: bool,
    /// Stop after this many checks, with the smallest case so far [default: no limit]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    checks: Option<u32>,
    /// Stop after this long, with the smallest case so far
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = super::duration)]
    time: Duration,
    /// What the host can do, as TOML [default: a case's own, or whatever a module needs]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Pipeline state, as TOML [default: a case's own, or as the shader declares]
    #[arg(long, value_name = "FILE")]
    runtime: Option<PathBuf>,
    #[command(flatten)]
    module: ModuleArguments,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    lineup: LineupArguments,
}

pub fn run(mut arguments: Arguments) -> CommandResult {
    let start = Instant::now();
    if matches!(&arguments.paths[..], [path] if path.is_dir()) {
        arguments.open_finding()?;
    }
    let mut input = arguments.read()?;
    let outputs = Outputs::new(arguments.files_read(), arguments.output.take(), input.is_module())?;
    let Arguments { paths, test, allow_undefined, checks, time, lineup, json, profile, .. } = arguments;
    let (limits, lineup) = (lineup.limit_options(), lineup.lineup()?);
    if input.is_module() && profile.is_none() && test.is_none() && !has_subjects(&lineup) {
        // The recompiler is the subject, and is to do what `recompile` would.
        for case in &mut input.cases {
            let hosts = case.source.modules().iter().map(|words| Profile::for_module(words));
            case.profile = hosts.max_by_key(|host| host.spirv_version).unwrap_or(case.profile);
        }
    }
    let request =
        Request { path: &paths[0], input: &input, lineup: &lineup, budget: Budget { checks, time: Some(time) } };
    let mut reduced = match test {
        Some(line) => request.by_script(&line, allow_undefined)?,
        None => request.by_oracles(outputs.module().is_some())?,
    };
    let of_modules = reduced.standalone.iter_mut().map(|standalone| &mut standalone.replay_options);
    for options in of_modules.chain(&mut reduced.replay_options) {
        options.extend_from_slice(&limits);
    }
    let written = reduced.write(&outputs)?;
    reduced.print(&outputs, &written, start.elapsed().as_secs_f64(), json);
    Ok(Status::Clean)
}

impl Arguments {
    /// Goes on from a finding's reduced case, with what found it unless a command is to judge.
    fn open_finding(&mut self) -> Result<(), Box<dyn Error>> {
        let folder = &self.paths[0];
        let finding = SavedFinding::read(folder)
            .map_err(|error| FileError::new(folder, format!("this is not the folder of one finding: {error}")))?;
        if self.test.is_none() {
            self.lineup = self.lineup.for_finding(&finding.options)?;
        }
        self.paths = vec![finding.path];
        Ok(())
    }

    /// The one to reduce comes first. Any word of a command may name a script.
    fn files_read(&self) -> Vec<PathBuf> {
        let mut files = self.module.with_inputs_file(&self.paths);
        files.extend(self.profile.iter().chain(&self.runtime).cloned());
        files.push(self.paths[0].with_file_name(RECORD_FILE));
        let commands = self.test.iter().cloned().chain(self.lineup.commands());
        files.extend(commands.flat_map(|line| shlex::split(&line).unwrap_or_default()).map(PathBuf::from));
        files
    }

    fn read(&self) -> Result<Reducible, FileError> {
        let profile = self.profile.as_ref().map(|path| read_text(path, parse_profile)).transpose()?;
        let runtime = self.runtime.as_deref().map(read_runtime).transpose()?;
        let mut input = Reducible::read(&self.paths, &self.module.options())?;
        for case in &mut input.cases {
            case.profile = profile.unwrap_or(case.profile);
            runtime.iter().for_each(|(runtime, _)| case.runtime.clone_from(runtime));
        }
        Ok(input)
    }
}

struct Request<'a> {
    /// The first that was given.
    path: &'a Path,
    input: &'a Reducible,
    lineup: &'a Lineup,
    budget: Budget,
}

impl Request<'_> {
    fn by_oracles(&self, wants_module: bool) -> Result<Reduced, FileError> {
        let (start, mut checker) = (Instant::now(), Checker::with_lineup(self.lineup));
        let (case, finding) = self.failing_case(&mut checker)?;
        let triaged = triage(&case, &finding, &mut checker, self.budget.after(start.elapsed()));
        let left = Budget {
            checks: self.budget.checks.map(|checks| checks.saturating_sub(triaged.checks)),
            ..self.budget.after(start.elapsed())
        };
        let mut alone = None;
        if wants_module {
            let find = |checker: &mut Checker| standalone(&case, &triaged.case, &finding, checker, left);
            alone = triaged.with_its_subject(&mut checker, find);
            // The original may need passes or flags that the reduced case does without.
            if alone.is_none() && triaged.has_recipe() {
                alone = find(&mut checker);
            }
        }
        let trouble = checker.take_trouble();
        if let Some(trouble) = &trouble {
            tell!("warning: some candidates were not judged: {}", printable_lines(trouble));
        }
        let is_complete = triaged.is_complete && alone.as_ref().is_none_or(|alone| alone.is_complete);
        Ok(Reduced {
            case: triaged.case,
            notes: vec![triaged.signature, triaged.finding.message],
            replay_options: Some(triaged.replay_options),
            original_size: instruction_count(&case),
            is_flaky: triaged.is_flaky,
            is_complete: is_complete && trouble.is_none(),
            checks: triaged.checks + alone.as_ref().map_or(0, |alone| alone.checks),
            standalone: alone,
        })
    }

    fn failing_case(&self, checker: &mut Checker) -> Result<(Case, Finding), FileError> {
        let (has_subjects, cases) = (has_subjects(self.lineup), &self.input.cases);
        let mut search = Search { checker, is_module: self.input.is_module(), attempts: 0, verdict: Verdict::Pass };
        if let Some(failure) = search.among(cases.iter().cloned()) {
            return Ok(failure);
        }
        if self.input.is_module() && !has_subjects {
            // A module does not say how it is to be recompiled, and either way may be at fault.
            let as_written = cases.iter().map(|case| Case { optimisation: Optimisation::AsWritten, ..case.clone() });
            if let Some(failure) = search.among(as_written) {
                return Ok(failure);
            }
        }
        for entry_point in &self.input.entry_points {
            let Some(parsed) = entry_point.parsed() else { continue };
            let further = search.checker.further_cases(entry_point, &parsed, &cases[0])?;
            if let Some(failure) = search.among(further) {
                return Ok(failure);
            }
        }
        let retries = if has_subjects { ATTEMPTS.saturating_sub(search.attempts) } else { 0 };
        if let Some(failure) = search.among(cases.iter().cycle().take(retries).cloned()) {
            return Ok(failure);
        }
        let hint = if has_subjects { "" } else { "; give the --subject, --device or --test that it fails with" };
        let what = if self.input.is_module() { "module" } else { "case" };
        let cause = match search.verdict {
            Verdict::BadCase(fault) => fault.message,
            Verdict::Trouble(trouble) => trouble,
            Verdict::Inconclusive(stop) => format!("the {what} does not fail, but is inconclusive: {stop}"),
            Verdict::Refused(error) => format!("the {what} does not fail, but is refused: {error}"),
            Verdict::Declined { message, .. } => format!("the {what} does not fail, but is declined: {message}{hint}"),
            Verdict::Shared(finding) => {
                format!("the {what} shows nothing new, since the baseline fails alike: {finding}")
            }
            Verdict::Pass | Verdict::Failed(_) => format!("the {what} does not fail{hint}"),
        };
        Err(FileError::new(self.path, cause))
    }

    fn by_script(&self, line: &str, allow_undefined: bool) -> Result<Reduced, Box<dyn Error>> {
        // The others differ only in inputs, which the command never sees.
        let case = &self.input.cases[0];
        let takes_spirv = self.input.is_module() && case.source.modules().len() == 1;
        let is_pipeline = self.input.is_module() && !takes_spirv;
        let path = if is_pipeline { self.path.with_extension(Case::EXTENSION) } else { self.path.to_owned() };
        let mut script =
            TestCommand::new(line, path.file_name().unwrap_or_default(), takes_spirv, self.lineup.timeout())?;
        if allow_undefined {
            script.guard = Guard::Nothing;
        }
        let Some(reduction) = reduce(case, &mut script, self.budget) else {
            let what = if takes_spirv { "module" } else { "case" };
            let cause = format!("the test command does not exit with 0 on the {what}");
            return Err(script.error.map_or_else(|| FileError::new(self.path, cause).into(), Box::from));
        };
        if let Some(error) = script.error {
            tell!("warning: some candidates were not judged: {error}");
        }
        Ok(Reduced {
            case: reduction.case,
            notes: vec![format!("kept by the test command: {line}")],
            replay_options: None,
            standalone: None,
            original_size: instruction_count(case),
            is_flaky: reduction.is_flaky,
            is_complete: reduction.is_complete,
            checks: reduction.checks,
        })
    }
}

/// The search for a case that fails.
struct Search<'a> {
    checker: &'a mut Checker,
    is_module: bool,
    attempts: usize,
    /// That of the last case, unless an earlier one was declined or failed as with the baseline.
    verdict: Verdict,
}

impl Search<'_> {
    /// Takes no case after the first that fails, since making up its inputs takes runs of the module.
    fn among(&mut self, cases: impl Iterator<Item = Case>) -> Option<(Case, Finding)> {
        for case in cases.take_while(|_| !is_interrupted()) {
            self.attempts += 1;
            match self.checker.check_with_text(&case).verdict {
                Verdict::Failed(finding) if self.is_module && finding.is_refusal_by_name => {
                    self.verdict = Verdict::Declined { cause: finding.cause.symptom, message: finding.message };
                }
                Verdict::Failed(finding) => return Some((case, finding)),
                _ if matches!(self.verdict, Verdict::Declined { .. } | Verdict::Shared(_)) => {}
                verdict => self.verdict = verdict,
            }
        }
        None
    }
}
