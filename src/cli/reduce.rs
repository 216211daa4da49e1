//! `shadewright reduce`.

use super::lineup::{LineupArguments, has_subjects};
use super::{CommandResult, Status, counted, printable_lines, say_json};
use shadewright::suite::case::{Case, parse_profile};
use shadewright::suite::check::{Checker, Finding, Verdict};
use shadewright::suite::files::{FileError, OutputFile, read_text, spirv_bytes};
use shadewright::suite::input::machine_code::read_runtime;
use shadewright::suite::input::{Reducible, Selection, Specialisation};
use shadewright::suite::reduce::{Judge, TestCommand, instruction_count, reduce};
use shadewright::suite::report::SavedFinding;
use shadewright::suite::subject::Lineup;
use shadewright::suite::subject::worker::is_interrupted;
use shadewright::suite::triage::triage;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const EXAMPLES: &str = "\
Examples:
  shadewright reduce finding.case
  shadewright reduce finding.case --subject spirv-opt:-O -o small.case
  shadewright reduce fuzz/artifacts/differential/crash-3f1c
  shadewright reduce shader.spv --test ./crashes.sh -o small.spv
  shadewright reduce shader.spv --test 'spirv-cross {} 2>&1 | grep -q Unimplemented'";

/// How often something outside this program is asked before it is taken not to fail.
const ATTEMPTS: usize = 12;

/// Shrink a failing case, keeping its failure. Exits with 0 once the smaller case is written
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A case, a libFuzzer artifact, a SPIR-V module, or a finding's folder, which also gives the subject and device
    #[arg(value_name = "CASE")]
    path: PathBuf,
    /// The file to write: a case, or the module if it ends in .spv [default: CASE with the extension .reduced.case]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the candidates for which this command exits with 0. It gets a case, or a module if CASE is one, as its last
    /// argument or in the place of {}, and runs in a folder that has it under CASE's name
    #[arg(long, value_name = "CMD", conflicts_with_all = ["subject", "devices"])]
    test: Option<String>,
    /// Stop after this long, with the smallest case so far
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = super::duration)]
    time: Duration,
    /// What the host can do, as TOML [default: a case's own, or a Vulkan 1.1 host]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Pipeline state, as TOML [default: a case's own, or as the shader declares]
    #[arg(long, value_name = "FILE")]
    runtime: Option<PathBuf>,
    /// The entry point to take from a SPIR-V module that has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The value of a module's specialisation constant, named by its SpecId or its name. Repeat it for more
    #[arg(long, value_name = "ID=VALUE", value_delimiter = ',')]
    spec: Vec<Specialisation>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    lineup: LineupArguments,
}

const FLAKY: &str = "flaky: the failure does not show on every run";

struct Reduced {
    case: Case,
    /// For the top of the file, and for the user.
    notes: Vec<String>,
    replay_options: Option<Vec<String>>,
    original_size: usize,
    is_flaky: bool,
    is_complete: bool,
    checks: u32,
}

pub fn run(mut arguments: Arguments) -> CommandResult {
    let start = Instant::now();
    if arguments.path.is_dir() {
        arguments.open_finding()?;
    }
    let input = arguments.read()?;
    let Arguments { path, output, test, time, lineup, json, .. } = arguments;
    let outputs = outputs(&path, output, input.is_module)?;
    let (limits, lineup) = (lineup.limit_options(), lineup.lineup()?);
    let mut reduced = match test {
        Some(line) => by_script(&path, &input, &line, &lineup, time)?,
        None => by_oracles(&path, &input, &lineup, time)?,
    };
    reduced.replay_options.iter_mut().for_each(|options| options.extend_from_slice(&limits));
    outputs.iter().try_for_each(|output| reduced.write(output, &path))?;
    reduced.print(outputs[0].path(), start.elapsed().as_secs_f64(), json);
    Ok(Status::Clean)
}

impl Arguments {
    /// Goes on from a finding's reduced case, with what found it unless a command is to judge.
    fn open_finding(&mut self) -> Result<(), Box<dyn Error>> {
        let finding = SavedFinding::read(&self.path)
            .map_err(|error| FileError::new(&self.path, format!("this is not the folder of one finding: {error}")))?;
        if self.test.is_none() {
            self.lineup = self.lineup.for_finding(&finding.options)?;
        }
        self.path = finding.path;
        Ok(())
    }

    fn read(&self) -> Result<Reducible, FileError> {
        let profile = self.profile.as_ref().map(|path| read_text(path, parse_profile)).transpose()?;
        let runtime = self.runtime.as_deref().map(read_runtime).transpose()?;
        let mut selection = Selection::default();
        (selection.entry_points, selection.specialisations) = (Vec::from_iter(self.entry.clone()), self.spec.clone());
        let mut input = Reducible::read(&self.path, &selection)?;
        for case in &mut input.cases {
            case.profile = profile.unwrap_or(case.profile);
            runtime.iter().for_each(|(runtime, _)| case.runtime.clone_from(runtime));
        }
        Ok(input)
    }
}

fn is_module_path(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "spv")
}

fn outputs(input: &Path, chosen: Option<PathBuf>, is_module: bool) -> Result<Vec<OutputFile>, FileError> {
    let usual = ["reduced.case", "reduced.spv"].map(|extension| input.with_extension(extension));
    let paths = chosen.map_or_else(|| usual[..=usize::from(is_module)].to_vec(), |chosen| vec![chosen]);
    paths.iter().map(|path| OutputFile::new(path, input)).collect()
}

fn by_oracles(path: &Path, input: &Reducible, lineup: &Lineup, time: Duration) -> Result<Reduced, FileError> {
    let mut checker = Checker::with_lineup(lineup);
    let has_subjects = has_subjects(lineup);
    let attempts = if has_subjects { ATTEMPTS.max(input.cases.len()) } else { input.cases.len() };
    let (case, finding) = first_failure(&input.cases, attempts, &mut checker).map_err(|verdict| {
        let hint = if has_subjects { "" } else { "; give the --subject, --device or --test that it fails with" };
        FileError::new(
            path,
            match verdict {
                Verdict::BadCase(fault) => fault.message,
                Verdict::Inconclusive(stop) => format!("the case does not fail, but is inconclusive: {stop}"),
                Verdict::Refused(error) => format!("the case does not fail, but is refused: {error}"),
                Verdict::Declined { message, .. } => format!("the case does not fail, but is declined: {message}"),
                _ => format!("the case does not fail{hint}"),
            },
        )
    })?;
    let triaged = triage(case, &finding, &mut checker, time);
    Ok(Reduced {
        case: triaged.case,
        notes: vec![triaged.signature, triaged.finding.message],
        replay_options: Some(triaged.replay_options),
        original_size: instruction_count(case),
        is_flaky: triaged.is_flaky,
        is_complete: triaged.is_complete,
        checks: triaged.checks,
    })
}

/// The error is the last verdict.
fn first_failure<'a>(
    cases: &'a [Case],
    attempts: usize,
    checker: &mut Checker,
) -> Result<(&'a Case, Finding), Verdict> {
    let mut last = Verdict::Pass;
    for case in cases.iter().cycle().take(attempts).take_while(|_| !is_interrupted()) {
        match checker.check_with_text(case).verdict {
            Verdict::Failed(finding) => return Ok((case, finding)),
            verdict => last = verdict,
        }
    }
    Err(last)
}

fn by_script(
    path: &Path,
    input: &Reducible,
    line: &str,
    lineup: &Lineup,
    time: Duration,
) -> Result<Reduced, Box<dyn Error>> {
    let mut script = TestCommand::new(line, path.file_name().unwrap_or_default(), input.is_module, lineup.timeout())?;
    // A module's cases start with its two ways of being compiled, and then differ only in inputs, which it never sees.
    let case = input.cases.iter().take(2).find(|case| input.is_module && (&mut script).judge(case).is_some());
    let case = case.unwrap_or(&input.cases[0]);
    let Some(reduction) = reduce(case, &mut script, time) else {
        let cause = match input.is_module.then(|| Checker::default().compile(case)) {
            None => "the test command does not exit with 0 on the case".to_owned(),
            Some(Err(Verdict::Refused(error))) => format!("the module cannot be recompiled for this host: {error}"),
            Some(_) => {
                "the test command does not exit with 0 on the module as recompiled, which is where reduction starts"
                    .to_owned()
            }
        };
        return Err(script.error.map_or_else(|| FileError::new(path, cause).into(), Box::from));
    };
    if let Some(error) = script.error {
        tell!("warning: some candidates were not judged: {error}");
    }
    Ok(Reduced {
        case: reduction.case,
        notes: vec![format!("kept by the test command: {line}")],
        replay_options: None,
        original_size: instruction_count(case),
        is_flaky: reduction.is_flaky,
        is_complete: reduction.is_complete,
        checks: reduction.checks,
    })
}

impl Reduced {
    fn replay_command(&self, file: &str) -> Option<String> {
        let options = self.replay_options.as_ref()?.iter().map(String::as_str);
        shlex::Quoter::new()
            .allow_nul(true)
            .join(["shadewright", "check"].into_iter().chain(options).chain([file]))
            .ok()
    }

    /// A case that is not one module is written as a case beside `output`, so that nothing is lost.
    fn write(&self, output: &OutputFile, input: &Path) -> Result<(), FileError> {
        let path = output.path();
        if is_module_path(path) {
            if let Ok([module]) = Checker::default().compile(&self.case).as_deref() {
                return output.write(spirv_bytes(&module.words));
            }
            let instead = path.with_extension(format!("spv.{}", Case::EXTENSION));
            self.write(&OutputFile::new(&instead, input)?, input)?;
            let cause = format!("the reduced case does not compile to one module, so it is in {}", instead.display());
            return Err(FileError::new(path, cause));
        }
        let replay = self.replay_command(&path.file_name().unwrap_or_default().to_string_lossy());
        let mut notes = self.notes.clone();
        notes.extend(self.is_flaky.then(|| FLAKY.to_owned()));
        notes.extend(replay.map(|command| format!("Replay it with: {command}")));
        output.write(self.case.text_with_notes(&notes.join("\n")).into_bytes())
    }

    fn print(&self, output: &Path, seconds: f64, as_json: bool) {
        let Self { case, notes, original_size, is_flaky, is_complete, checks, .. } = self;
        let (path, size) = (output.to_string_lossy(), instruction_count(case));
        let replay = self.replay_command(&path).filter(|_| !is_module_path(output));
        if as_json {
            return say_json(serde_json::json!({
                "path": path, "notes": notes, "instructions": size, "original_instructions": original_size,
                "flaky": is_flaky, "complete": is_complete, "checks": checks, "seconds": seconds, "replay": replay,
            }));
        }
        notes.iter().for_each(|note| say!("{}", printable_lines(note)));
        let (size, checks) = (counted(size as u64, "instruction"), counted((*checks).into(), "check"));
        let ending = if *is_complete { "" } else { "; stopped early, so it may shrink further" };
        say!("{path}: {size}, from {original_size}, after {checks} in {seconds:.1} s{ending}");
        if *is_flaky {
            say!("{FLAKY}");
        }
        if let Some(command) = replay {
            say!("replay it with: {command}");
        }
    }
}
