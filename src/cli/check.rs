//! `shadewright check`.

use super::{Status, counted};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright::suite::files::{FileError, Source, cases_and_modules};
use shadewright::suite::oracles::{Severity, check_module};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  shadewright check corpus
  shadewright check shadewright-out/*.case
  shadewright check --exact vert.spv frag.spv";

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
}

/// A bad file does not keep the others from being checked.
pub fn run(arguments: Arguments) -> Status {
    let mut statuses = Vec::new();
    let bad_input = |error: FileError| {
        tell!("error: {error}");
        Status::BadInput
    };
    for path in &arguments.paths {
        match cases_and_modules(path) {
            Ok(files) => statuses.extend(files.iter().map(|it| file(it, arguments.exact).unwrap_or_else(bad_input))),
            Err(error) => statuses.push(bad_input(error)),
        }
    }
    if statuses.len() > 1 {
        let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
        let (files, failed, bad) =
            (counted(statuses.len() as u64, "file"), count(Status::Findings), count(Status::BadInput));
        say!("{files}: {failed} with findings, {bad} that could not be checked");
    }
    statuses.into_iter().max().unwrap_or(Status::Clean)
}

fn file(path: &Path, exact: bool) -> Result<Status, FileError> {
    match Source::read(path)? {
        Source::Spirv(words) => module(path, &words, exact),
        Source::Case(case) => replay(path, &case),
    }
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

fn replay(path: &Path, case: &Case) -> Result<Status, FileError> {
    let (report, name) = (check_case(case), path.display());
    match report.verdict {
        Verdict::Pass => say!("{name}: ok, {} compared", counted(report.compared, "value")),
        Verdict::Inconclusive(stop) => say!("{name}: inconclusive: {stop}"),
        Verdict::Refused(error) => say!("{name}: refused: {error}"),
        Verdict::BadCase(fault) => return Err(FileError::new(path, fault.message)),
        Verdict::Failed(finding) => {
            say!("{name}: {finding}");
            return Ok(Status::Findings);
        }
    }
    Ok(Status::Clean)
}
