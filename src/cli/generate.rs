//! `shadewright generate`.

use super::cases::CaseArguments;
use super::{Outcome, Status};
use shadewright::suite::check::{Checker, Verdict};
use shadewright::suite::device;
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
}

pub fn run(arguments: Arguments) -> Outcome {
    let mut cases = arguments.cases.cases(0)?;
    if let Some(selector) = &arguments.device {
        cases.devices.push(device::select(&device::list()?, selector)?.clone());
        cases.options.comparable = true;
    }
    let (mut checker, mut status) = (Checker::default(), Status::Clean);
    for index in 0..arguments.count {
        match cases.write(index, &mut checker, &arguments.output)? {
            Verdict::Pass | Verdict::Inconclusive(_) | Verdict::Declined { .. } => {}
            Verdict::Refused(error) => tell!("case {index} has no modules: {error}"),
            Verdict::Failed(finding) | Verdict::BadCase(finding) => {
                tell!("case {index}: {finding}");
                status = Status::Findings;
            }
        }
    }
    say!("wrote {} of seed {} to {}", super::counted(arguments.count, "case"), cases.seed, arguments.output.display());
    Ok(status)
}
