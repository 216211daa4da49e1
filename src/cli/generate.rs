//! `shadewright generate`.

use super::cases::CaseArguments;
use super::{CommandResult, Status, counted, say_json};
use serde_json::json;
use shadewright::suite::check::{Checker, Verdict};
use shadewright::suite::subject::device;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  shadewright generate --seed 1 --count 100 -o cases
  shadewright generate --seed 7 --count 10 --stage geom -o cases";

/// Write generated cases as DIR/N.case, and their modules as DIR/N.STAGE.spv
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    cases: CaseArguments,
    /// Make them fit this Vulkan device, as `fuzz --device` does
    #[arg(long, value_name = "NAME|INDEX", conflicts_with = "profile")]
    device: Option<String>,
    /// How many. They are the first of a campaign with the same seed
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    count: u64,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Print one JSON object, with the seed and the files of each case
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let mut cases = arguments.cases.cases([0, 0])?;
    if let Some(selector) = &arguments.device {
        cases.devices.push(device::select(&device::list()?, selector)?.clone());
        cases.options.comparable = true;
    }
    let (mut checker, mut status, mut written) = (Checker::default(), Status::Clean, Vec::new());
    for index in 0..arguments.count {
        let (files, verdict) = cases.write(index, &mut checker, &arguments.output)?;
        let problem = match verdict {
            Verdict::Pass | Verdict::Inconclusive(_) | Verdict::Declined { .. } => None,
            Verdict::Refused(error) => Some(format!("it has no modules: {error}")),
            Verdict::Failed(finding) | Verdict::BadCase(finding) => {
                status = Status::Findings;
                Some(finding.to_string())
            }
        };
        if arguments.json {
            let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
            written.push(json!({ "case": index, "files": files, "problem": problem }));
        } else if let Some(problem) = problem {
            tell!("case {index}: {problem}");
        }
    }
    if arguments.json {
        say_json(json!({ "seed": cases.seed, "cases": written }));
    } else {
        say!("wrote {} of seed {} to {}", counted(arguments.count, "case"), cases.seed, arguments.output.display());
    }
    Ok(status)
}
