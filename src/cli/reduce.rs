//! `shadewright reduce`.

use super::lineup::LineupArguments;
use super::{Outcome, Status, counted};
use shadewright::suite::case::{Case, parse_profile, parse_runtime};
use shadewright::suite::check::{Checker, Finding, Verdict};
use shadewright::suite::files::{FileError, read_text, spirv_bytes, write_all};
use shadewright::suite::isolation::is_interrupted;
use shadewright::suite::reduce::{Input, Judge, Script, instruction_count, reduce};
use shadewright::suite::selection::{Selection, Specialisation};
use shadewright::suite::subjects::Lineup;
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
    /// A case, a libFuzzer artifact or a SPIR-V module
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

pub fn run(arguments: Arguments) -> Outcome {
    let (start, input) = (Instant::now(), arguments.read()?);
    let Arguments { path, output, test, time, lineup, json, .. } = arguments;
    let outputs = outputs(&path, output, input.is_module)?;
    let lineup = lineup.lineup()?;
    let reduced = match test {
        Some(line) => by_script(&path, &input, &line, &lineup, time)?,
        None => by_oracles(&path, &input, &lineup, time)?,
    };
    outputs.iter().try_for_each(|output| write(output, &reduced))?;

    if json {
        let Reduced { case, notes, original_size, is_flaky, is_complete, checks, .. } = &reduced;
        let result = serde_json::json!({
            "path": outputs[0].to_string_lossy(), "notes": notes, "instructions": instruction_count(case),
            "original_instructions": original_size, "flaky": is_flaky, "complete": is_complete, "checks": checks,
            "seconds": start.elapsed().as_secs_f64(),
        });
        say!("{result:#}");
        return Ok(Status::Clean);
    }
    reduced.notes.iter().for_each(|note| say!("{note}"));
    let (size, checks) = (instruction_count(&reduced.case) as u64, counted(reduced.checks.into(), "check"));
    let ending = if reduced.is_complete { "" } else { "; stopped early, so it may shrink further" };
    let (size, from, seconds) = (counted(size, "instruction"), reduced.original_size, start.elapsed().as_secs_f64());
    say!("{}: {size}, from {from}, after {checks} in {seconds:.1} s{ending}", outputs[0].display());
    if reduced.is_flaky {
        say!("{FLAKY}");
    }
    if let Some(options) = reduced.replay_options.as_ref().filter(|_| !is_module_path(&outputs[0])) {
        say!("replay it with: {}", replay_command(options, &outputs[0].to_string_lossy()));
    }
    Ok(Status::Clean)
}

const FLAKY: &str = "flaky: the failure does not show on every run";

impl Arguments {
    fn read(&self) -> Result<Input, FileError> {
        let profile = self.profile.as_ref().map(|path| read_text(path, parse_profile)).transpose()?;
        let runtime = self.runtime.as_ref().map(|path| read_text(path, parse_runtime)).transpose()?;
        let mut options = Selection::default();
        (options.entry_points, options.specialisations) = (Vec::from_iter(self.entry.clone()), self.spec.clone());
        let mut input = Input::read(&self.path, &options)?;
        for case in &mut input.cases {
            case.profile = profile.unwrap_or(case.profile);
            runtime.iter().for_each(|runtime| case.runtime.clone_from(runtime));
        }
        Ok(input)
    }
}

fn is_module_path(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "spv")
}

/// Checked now, so that no reduction is lost to a bad path.
fn outputs(input: &Path, chosen: Option<PathBuf>, is_module: bool) -> Result<Vec<PathBuf>, FileError> {
    let usual = ["reduced.case", "reduced.spv"].map(|extension| input.with_extension(extension));
    let outputs = chosen.map_or_else(|| usual[..=usize::from(is_module)].to_vec(), |chosen| vec![chosen]);
    for output in &outputs {
        let (folder, _) = split(output)?;
        if output.is_dir() {
            return Err(FileError::new(output, "this is a folder; name the file to write"));
        } else if output.canonicalize().is_ok_and(|real| input.canonicalize().is_ok_and(|input| input == real)) {
            return Err(FileError::new(output, "the output would overwrite the input; choose another file"));
        }
        write_all(folder, &[])?;
        tempfile::tempfile_in(folder)
            .map_err(|error| FileError::new(output, format!("cannot write the file: {error}")))?;
    }
    Ok(outputs)
}

fn split(path: &Path) -> Result<(&Path, &str), FileError> {
    let name = path.file_name().and_then(|name| name.to_str());
    let name = name.ok_or_else(|| FileError::new(path, "the path does not end in a UTF-8 file name"))?;
    Ok((path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")), name))
}

fn by_oracles(path: &Path, input: &Input, lineup: &Lineup, time: Duration) -> Result<Reduced, FileError> {
    let mut checker = Checker::with_lineup(lineup);
    let has_outsiders = lineup.subject().is_some() || lineup.devices().next().is_some();
    let attempts = if has_outsiders { ATTEMPTS.max(input.cases.len()) } else { input.cases.len() };
    let (case, finding) = first_failure(&input.cases, attempts, &mut checker).map_err(|verdict| {
        let hint = if has_outsiders { "" } else { "; give the --subject, --device or --test that it fails with" };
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
        notes: vec![triaged.finding.signature, triaged.finding.message],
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
    input: &Input,
    line: &str,
    lineup: &Lineup,
    time: Duration,
) -> Result<Reduced, Box<dyn Error>> {
    let mut script = Script::new(line, path.file_name().unwrap_or_default(), input.is_module, lineup.timeout())?;
    // A module's cases start with its two ways of being compiled, and then differ only in inputs, which it never sees.
    let case = input.cases.iter().take(2).find(|case| input.is_module && (&mut script).judge(case).is_some());
    let case = case.unwrap_or(&input.cases[0]);
    let Some(reduction) = reduce(case, &mut script, time) else {
        let given =
            if input.is_module { "the module as recompiled, which is where reduction starts" } else { "the case" };
        let cause = format!("the test command does not exit with 0 on {given}");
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

fn replay_command(options: &[String], file: &str) -> String {
    let words = ["shadewright", "check"].into_iter().chain(options.iter().map(String::as_str)).chain([file]);
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}

/// A case that is not one module is written as a case beside `output`, so that nothing is lost.
fn write(output: &Path, reduced: &Reduced) -> Result<(), FileError> {
    let (folder, name) = split(output)?;
    if is_module_path(output) {
        if let Ok([module]) = Checker::default().compile(&reduced.case).as_deref() {
            return write_all(folder, &[(name.to_owned(), spirv_bytes(&module.words))]);
        }
        let instead = output.with_extension(format!("spv.{}", Case::EXTENSION));
        write(&instead, reduced)?;
        let cause = format!("the reduced case does not compile to one module, so it is in {}", instead.display());
        return Err(FileError::new(output, cause));
    }
    let replay =
        reduced.replay_options.iter().map(|options| format!("Replay it with: {}", replay_command(options, name)));
    let notes = reduced.notes.iter().cloned().chain(reduced.is_flaky.then(|| FLAKY.to_owned())).chain(replay);
    // A comment in TOML may hold no control character.
    let comment = |line: &str| format!("# {}\n", line.replace(char::is_control, " "));
    let comments: String = notes.collect::<Vec<_>>().join("\n").lines().map(comment).collect();
    write_all(folder, &[(name.to_owned(), format!("{comments}{}", reduced.case).into_bytes())])
}
