//! `shadewright check`.

mod findings;
mod results;

use super::known::KnownArguments;
use super::lineup::{LineupArguments, has_subjects};
use super::{CommandResult, counted};
use results::{Entry, Results, State};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Verdict};
use shadewright::suite::files::FileError;
use shadewright::suite::input::Input;
use shadewright::suite::oracle::{Severity, check_module};
use shadewright::suite::report::Contents;
use shadewright::suite::subject::worker::is_interrupted;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  shadewright check corpus
  shadewright check --exact vert.spv frag.spv
  shadewright check --subject spirv-opt:-O --device 0 corpus
  shadewright check last-night
  git bisect run sh -c 'make || exit 125; shadewright check last-night/findings/NAME'

A campaign's folder, or one finding's, is replayed with the subject and device that found each finding, or those that
you name in their place. It exits with 0 if all are fixed, 1 if any still fails, and otherwise 125 if any is undecided.";

const NEEDS_CASE: &str = "--subject and --device need a case, since a module has no inputs";

/// Replay cases and a campaign's findings, and check the validity, capabilities and interface of anyone's SPIR-V modules
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Cases, modules, or folders to search for those and for findings
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// A capability or extension that a module does not need is a finding, not a warning
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    lineup: LineupArguments,
    #[command(flatten)]
    known: KnownArguments,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

/// A bad file does not keep the others from being checked.
pub fn run(arguments: Arguments) -> CommandResult {
    let (lineup, known) = (arguments.lineup.clone().lineup()?, arguments.known.known()?);
    let has_subjects = has_subjects(&lineup);
    let mut checker = Checker::with_lineup(&lineup);
    let mut check_file = |path: &Path| match Input::read(path)? {
        Input::Spirv(_) if has_subjects => Err(FileError::new(path, NEEDS_CASE)),
        Input::Spirv(words) => module(path, &words, arguments.exact),
        Input::Case(case) => replay(path, &case, &mut checker),
    };
    let mut results = Results::new(arguments.json);
    for path in &arguments.paths {
        let Ok(contents) = Contents::of(path).map_err(|error| results.add(Err(error))) else { continue };
        results.has_campaign |= contents.has_results;
        for finding in contents.findings.iter().take_while(|_| !is_interrupted()) {
            let entry = findings::replay(finding, &arguments.lineup);
            results.add(entry.map(|entry| entry.unless_known(|_| known.covers(finding))));
        }
        // `generate` writes each case's modules beside it.
        let is_wanted = |file: &&PathBuf| {
            !has_subjects
                || *file == path
                || file.extension().is_some_and(|it| it.eq_ignore_ascii_case(Case::EXTENSION))
        };
        if !contents.has_results && !contents.files.iter().any(|file| is_wanted(&file)) {
            results.add(Err(FileError::new(path, format!("the folder holds no case; {NEEDS_CASE}"))));
        }
        for file in contents.files.iter().filter(is_wanted).take_while(|_| !is_interrupted()) {
            results.add(check_file(file).map(|entry| entry.unless_known(|signature| known.has(signature))));
        }
    }
    Ok(results.finish())
}

fn module(path: &Path, words: &[u32], exact: bool) -> Result<Entry, FileError> {
    let report = check_module(words, exact).map_err(|error| FileError::new(path, error))?;
    let lines = report.complaints.iter().map(|complaint| match complaint.severity {
        Severity::Finding => complaint.to_string(),
        severity => format!("{severity}: {complaint}"),
    });
    let lines = lines.chain(report.complaints.is_empty().then(|| "ok".to_owned())).collect();
    let signature = report.findings().next().map(|complaint| complaint.signature());
    Ok(Entry::of_file(path, if signature.is_some() { State::Failed } else { State::Ok }, signature, lines))
}

fn replay(path: &Path, case: &Case, checker: &mut Checker) -> Result<Entry, FileError> {
    let report = checker.check_with_text(case);
    let (state, signature, line) = match report.verdict {
        _ if is_interrupted() => (State::Inconclusive, None, "interrupted".to_owned()),
        Verdict::Pass => (State::Ok, None, format!("ok, {} compared", counted(report.compared, "value"))),
        Verdict::Inconclusive(stop) => (State::Inconclusive, None, format!("inconclusive: {stop}")),
        Verdict::Refused(error) => (State::Refused, None, format!("refused: {error}")),
        Verdict::Declined { message, .. } => (State::Declined, None, format!("declined: {message}")),
        Verdict::BadCase(fault) => return Err(FileError::new(path, fault.message)),
        Verdict::Failed(finding) => (State::Failed, Some(finding.signature()), finding.to_string()),
    };
    Ok(Entry::of_file(path, state, signature, vec![line]))
}
