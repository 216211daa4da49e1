//! `shadewright check`.

mod files;
mod findings;
mod results;

use super::CommandResult;
use super::known::KnownArguments;
use super::lineup::{LineupArguments, has_subjects};
use super::module_arguments::ModuleArguments;
use files::FileChecker;
use results::Results;
use shadewright::suite::case::Case;
use shadewright::suite::check::Checker;
use shadewright::suite::report::Contents;
use shadewright::suite::subject::worker::is_interrupted;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  shadewright check corpus
  shadewright check --exact vert.spv frag.spv
  shadewright check --subject spirv-opt:-O --device 0 corpus
  shadewright check shader.spv --subject cmd:'spirv-opt -O {in} -o {out}'
  shadewright check last-night
  git bisect run sh -c 'make || exit 125; shadewright check last-night/findings/NAME'

A subject or a device gets a module word for word, with inputs that are made up to fit it. Modules that are named
together and link are tested as one pipeline.

A campaign's folder, or one finding's, is replayed with the subject and device that found each finding, or those that
you name in their place. It exits with 0 if all are fixed, 1 if any still fails, and otherwise 125 if any is undecided.";

/// Replay cases and a campaign's findings, check anyone's SPIR-V modules, or test a subject or a device on them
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
    module: ModuleArguments,
    #[command(flatten)]
    known: KnownArguments,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

/// A bad file does not keep the others from being checked.
pub fn run(arguments: Arguments) -> CommandResult {
    let mut for_files = arguments.lineup.clone();
    let has_only_findings = |path: &PathBuf| Contents::of(path).is_ok_and(|contents| contents.files.is_empty());
    // A finding brings its own flags.
    if for_files.lacks_flags() && arguments.paths.iter().all(has_only_findings) {
        for_files.use_no_flags();
    }
    let (lineup, known) = (for_files.lineup()?, arguments.known.known()?);
    let (has_subjects, options) = (has_subjects(&lineup), arguments.module.options());
    if !has_subjects && !options.is_empty() {
        return Err("--inputs, --spec and --entry are for a --subject or a --device to be tested with".into());
    }
    let mut files = FileChecker {
        checker: Checker::with_lineup(&lineup),
        has_subjects,
        options,
        exact: arguments.exact,
        known: &known,
        names_causes: arguments.json || !known.is_empty(),
    };
    let mut results = Results::new(arguments.json);
    if let Some(entry) = files.check_as_pipeline(&arguments.paths) {
        results.add(entry.map(|entry| entry.with_builds(files.checker.take_builds())));
        return Ok(results.finish());
    }
    for path in &arguments.paths {
        let Ok(contents) = Contents::of(path).map_err(|error| results.add(Err(error))) else { continue };
        results.has_campaign |= contents.has_results;
        contents.warnings.iter().for_each(|warning| tell!("warning: {warning}"));
        for finding in contents.findings.iter().take_while(|_| !is_interrupted()) {
            results.add(findings::replay(finding, &arguments.lineup, &known));
        }
        let is_wanted = |file: &&PathBuf| !has_subjects || *file == path || !belongs_to_case(file);
        for file in contents.files.iter().filter(is_wanted).take_while(|_| !is_interrupted()) {
            let (entry, builds) = (files.check(file), files.checker.take_builds());
            results.add(entry.map(|entry| entry.with_builds(builds)));
        }
    }
    super::known::mention_unmatched(&known);
    Ok(results.finish())
}

/// `generate` writes `N.STAGE.spv` beside `N.case`, which has the inputs for it.
fn belongs_to_case(file: &Path) -> bool {
    let stem = file.with_extension("");
    stem.extension().is_some()
        && stem.with_extension(Case::EXTENSION).is_file()
        && file.extension().is_some_and(|it| it == "spv")
}
