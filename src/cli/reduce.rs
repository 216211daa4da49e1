//! `shadewright reduce`.

use super::lineup::LineupArguments;
use super::{Outcome, Status, counted};
use shadewright::ir::Program;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Verdict};
use shadewright::suite::files::{FileError, Source, write_all};
use shadewright::suite::reduce::reduce;
use std::path::{Path, PathBuf};
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  shadewright reduce finding.case
  shadewright reduce finding.case --subject spirv-opt:-O -o small.case";

/// Shrink a failing case, keeping its signature. Exits with 0 once the smaller case is written
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[arg(value_name = "CASE")]
    path: PathBuf,
    /// The file to write [default: CASE with the extension .reduced.case]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Stop after this long, with the smallest case so far
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = super::duration)]
    time: Duration,
    #[command(flatten)]
    lineup: LineupArguments,
}

pub fn run(arguments: Arguments) -> Outcome {
    let path = &arguments.path;
    let Source::Case(case) = Source::read(path)? else {
        return Err(FileError::new(path, "only a case can be reduced, since a module has no inputs").into());
    };
    let output = arguments.output.unwrap_or_else(|| path.with_extension(format!("reduced.{}", Case::EXTENSION)));
    let name = output.file_name().and_then(|name| name.to_str());
    let name = name.ok_or_else(|| FileError::new(&output, "the path does not end in a UTF-8 file name"))?;
    let mut checker = Checker::with_lineup(&arguments.lineup.lineup()?);
    let reduction = reduce(&case, &mut checker, arguments.time).map_err(|verdict| match verdict {
        Verdict::BadCase(fault) => FileError::new(path, fault.message),
        _ => FileError::new(path, "the case does not fail; give the --subject or --device that it was found with"),
    })?;
    let text = format!("# {}\n{}", reduction.finding.signature, reduction.case);
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    write_all(folder, &[(name.to_owned(), text.into_bytes())])?;

    let size = |case: &Case| case.stages.iter().map(Program::instruction_count).sum::<usize>() as u64;
    let ending = if reduction.is_complete { "" } else { "; stopped early, so it may shrink further" };
    say!("{}", reduction.finding);
    say!("{}: {}, from {}{ending}", output.display(), counted(size(&reduction.case), "instruction"), size(&case));
    Ok(Status::Clean)
}
