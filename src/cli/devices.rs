//! `shadewright devices`

use super::{CommandResult, Status};
use shadewright::ir::Stage;
use shadewright::suite::subject::device::{self, Description};

const EXAMPLES: &str = "\
Examples:
  shadewright devices
  shadewright devices --profile 0 > host.toml";

/// List the Vulkan devices that cases can run on
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Print this device's profile instead, as the TOML that `--profile` reads
    #[arg(long, value_name = "NAME|INDEX")]
    profile: Option<String>,
    /// Print the devices, with their profiles and limits, as a JSON array
    #[arg(long, conflicts_with = "profile")]
    json: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let devices = device::list()?;
    match arguments.profile {
        Some(selector) => {
            let Description { name, driver, profile, .. } = device::select(&devices, &selector)?;
            say!("# {name}, {driver}\n{}", toml::to_string_pretty(profile)?.trim_end());
        }
        None if arguments.json => say!("{}", serde_json::to_string_pretty(&devices)?),
        None => devices.iter().for_each(describe),
    }
    Ok(Status::Clean)
}

fn describe(Description { index, name, driver, api_version, profile, limits, .. }: &Description) {
    let stages = Stage::ALL.iter().filter(|&&stage| limits.has_subgroups_in(stage)).map(|stage| stage.name());
    say!("{index}: {name}");
    say!("   {driver}; Vulkan {api_version}; SPIR-V {}", profile.spirv_version);
    say!("   subgroups of {} in {}", limits.subgroup_size, stages.collect::<Vec<_>>().join(", "));
}
