//! `shadewright generate`.

use super::cases::CaseArguments;
use super::lineup::LineupArguments;
use super::{CommandResult, Status, counted, say_json};
use serde_json::json;
use shadewright::suite::check::{Checker, Verdict};
use shadewright::suite::report::Shard;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  shadewright generate --seed 1 --count 100 -o cases
  shadewright generate --seed 7 --count 10 --stage geom -o cases
  shadewright generate --seed 1 --count 100 --subject spirv-opt -o cases";

/// Write the cases that `fuzz` runs with the same options, as DIR/N.case, and their modules as DIR/N.STAGE.spv
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("devices", |devices| devices.conflicts_with("profile")))]
pub struct Arguments {
    #[command(flatten)]
    cases: CaseArguments,
    #[command(flatten)]
    lineup: LineupArguments,
    /// How many. They are the first of a campaign with the same seed
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    count: u64,
    /// Only those among them that `fuzz --shard I/N` runs
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Print one JSON object, with the seed and the files of each case
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let cases = arguments.cases.cases(&arguments.lineup.lineup()?, &arguments.output)?;
    let (mut checker, mut status, mut written) = (Checker::default(), Status::Clean, Vec::new());
    let shard = arguments.shard.unwrap_or(Shard::WHOLE);
    let count = shard.share_of(arguments.count);
    for index in (0..count).map(|position| shard.case_at(position)) {
        let (files, verdict) = cases.write(index, &mut checker, &arguments.output)?;
        let problem = match verdict {
            Verdict::Pass | Verdict::Inconclusive(_) | Verdict::Declined { .. } | Verdict::Shared(_) => None,
            Verdict::Trouble(trouble) => return Err(trouble.into()),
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
        let mut answer = json!({ "seed": cases.seed, "cases": written });
        if let Some(seeds) = &cases.seeds {
            answer["seeds"] = json!(seeds.list());
        }
        say_json(answer);
    } else {
        cases.seeds.iter().for_each(|seeds| super::summary::print_seeds(seeds.list()));
        say!("wrote {} of seed {} to {}", counted(count, "case"), cases.seed, arguments.output.display());
    }
    Ok(status)
}
