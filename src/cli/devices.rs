//! `shadewright devices`

use super::Status;
use shadewright::ir::Stage;
use shadewright::suite::device::{self, Description};
use std::error::Error;

/// Lists the Vulkan devices that cases can run on.
#[derive(clap::Args)]
pub struct Arguments {
    /// Print this device's profile instead, as the TOML that `--profile` reads.
    #[arg(long, value_name = "NAME|INDEX")]
    profile: Option<String>,
}

pub fn run(arguments: Arguments) -> Status {
    show(arguments).unwrap_or_else(|error| {
        tell!("error: {error}");
        Status::BadInput
    })
}

fn show(arguments: Arguments) -> Result<Status, Box<dyn Error>> {
    let devices = device::list()?;
    match arguments.profile {
        Some(selector) => {
            let Description { name, driver, profile, .. } = device::select(&devices, &selector)?;
            say!("# {name}, {driver}\n{}", toml::to_string_pretty(profile)?.trim_end());
        }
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
