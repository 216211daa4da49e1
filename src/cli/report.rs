//! `shadewright report`.

use super::known::KnownArguments;
use super::{CommandResult, counted, summary};
use shadewright::suite::report::merge;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  shadewright report shard-1 shard-2 shard-3 -o night
  shadewright report artifacts --known known.txt -o night
  shadewright report shadewright-out --json";

/// Merge the results of campaigns into one summary.json and report.html, with each cause once
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Campaigns' folders, or folders to search for them
    #[arg(value_name = "DIR", required = true)]
    paths: Vec<PathBuf>,
    /// The folder to write to [default: shadewright-report; for one campaign, only its own page is made again]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    known: KnownArguments,
    /// Print the merged summary.json and nothing else
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let (output, known) = (arguments.output.as_deref(), arguments.known.known()?);
    let merged = merge(&arguments.paths, output, Path::new("shadewright-report"), &known)?;
    merged.warnings.iter().for_each(|warning| tell!("warning: {warning}"));
    if !arguments.json {
        say!("{}", counted(merged.campaigns as u64, "campaign"));
    }
    let status = summary::print(&merged.summary, &merged.folder, arguments.json);
    super::known::mention_unmatched(&known);
    Ok(status.max(summary::thoroughness(merged.summary.verdicts(), merged.summary.cases)))
}
