//! The arguments that name a subject and devices.

use shadewright::suite::isolation::{self, Isolation};
use shadewright::suite::subjects::{Lineup, Subject};
use std::error::Error;
use std::time::Duration;

#[derive(clap::Args)]
pub struct LineupArguments {
    /// Test a SPIR-V to SPIR-V tool: spirv-opt, spirv-opt:PASS,... (or :-O, :-Os), naga, or cmd:'TOOL {in} -o {out}'
    #[arg(long, value_name = "S")]
    subject: Option<Subject>,
    /// Also run on this Vulkan device (see `devices`). Repeat it for more; a campaign's cases take them in turn
    #[arg(long = "device", value_name = "NAME|INDEX")]
    devices: Vec<String>,
    /// A subject that takes longer over a module, or a device over a case, has hung
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = super::duration)]
    timeout: Duration,
    /// A subject or a driver that holds more mebibytes has run out of memory
    #[arg(long, value_name = "MIB", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(64..))]
    memory_limit: u32,
}

impl LineupArguments {
    pub fn lineup(self) -> Result<Lineup, Box<dyn Error>> {
        isolation::catch_interrupts()?;
        let (program, memory_bytes) = (std::env::current_exe()?, u64::from(self.memory_limit) << 20);
        Ok(Lineup::new(Isolation { program, timeout: self.timeout, memory_bytes }, self.subject, &self.devices)?)
    }
}
