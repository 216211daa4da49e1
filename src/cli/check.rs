//! `shadewright check`.

use super::lineup::LineupArguments;
use super::{Outcome, Status, counted};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Verdict};
use shadewright::suite::files::{FileError, Source, cases_and_modules};
use shadewright::suite::isolation::is_interrupted;
use shadewright::suite::oracles::{Severity, check_module};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  shadewright check corpus
  shadewright check shadewright-out/*.case
  shadewright check --exact vert.spv frag.spv
  shadewright check --subject spirv-opt:-O --device 0 corpus";

/// Replay cases, and check the validity, capabilities and interface of anyone's SPIR-V modules
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Cases, modules, or folders to search for .case and .spv files
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// A capability or extension that a module does not need is a finding, not a warning
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    lineup: LineupArguments,
}

/// A bad file does not keep the others from being checked.
pub fn run(arguments: Arguments) -> Outcome {
    let lineup = arguments.lineup.lineup()?;
    let has_outsiders = lineup.subject().is_some() || lineup.devices().next().is_some();
    let mut checker = Checker::with_lineup(&lineup);
    let mut file = |path: &Path| match Source::read(path)? {
        Source::Spirv(_) if has_outsiders => {
            Err(FileError::new(path, "--subject and --device need a case, since a module has no inputs"))
        }
        Source::Spirv(words) => module(path, &words, arguments.exact),
        Source::Case(case) => replay(path, &case, &mut checker),
    };
    let mut statuses = Vec::new();
    let bad_input = |error: FileError| {
        tell!("error: {error}");
        Status::BadInput
    };
    for path in &arguments.paths {
        match cases_and_modules(path) {
            Ok(mut files) => {
                // `generate` writes each case's modules beside it.
                files.retain(|file| {
                    !has_outsiders || file == path || file.extension().is_some_and(|it| it == Case::EXTENSION)
                });
                statuses.extend(
                    files.iter().take_while(|_| !is_interrupted()).map(|it| file(it).unwrap_or_else(bad_input)),
                );
            }
            Err(error) => statuses.push(bad_input(error)),
        }
    }
    if statuses.len() > 1 {
        let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
        let (files, failed, bad) =
            (counted(statuses.len() as u64, "file"), count(Status::Findings), count(Status::BadInput));
        say!("{files}: {failed} with findings, {bad} that could not be checked");
    }
    Ok(statuses.into_iter().max().unwrap_or(Status::Clean))
}

fn module(path: &Path, words: &[u32], exact: bool) -> Result<Status, FileError> {
    let report = check_module(words, exact).map_err(|error| FileError::new(path, error))?;
    for complaint in &report.complaints {
        match complaint.severity {
            Severity::Finding => say!("{}: {complaint}", path.display()),
            severity => say!("{}: {severity}: {complaint}", path.display()),
        }
    }
    if report.complaints.is_empty() {
        say!("{}: ok", path.display());
    }
    Ok(if report.findings().next().is_some() { Status::Findings } else { Status::Clean })
}

fn replay(path: &Path, case: &Case, checker: &mut Checker) -> Result<Status, FileError> {
    let (report, name) = (checker.check_with_text(case), path.display());
    match report.verdict {
        _ if is_interrupted() => say!("{name}: interrupted"),
        Verdict::Pass => say!("{name}: ok, {} compared", counted(report.compared, "value")),
        Verdict::Inconclusive(stop) => say!("{name}: inconclusive: {stop}"),
        Verdict::Refused(error) => say!("{name}: refused: {error}"),
        Verdict::Declined { message, .. } => say!("{name}: declined: {message}"),
        Verdict::BadCase(fault) => return Err(FileError::new(path, fault.message)),
        Verdict::Failed(finding) => {
            say!("{name}: {finding}");
            return Ok(Status::Findings);
        }
    }
    Ok(Status::Clean)
}
