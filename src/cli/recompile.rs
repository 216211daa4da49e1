//! `shadewright recompile`.

use super::Status;
use super::disasm::MaxwellArguments;
use shadewright::Optimisation;
use shadewright::suite::case::{parse_profile, parse_runtime};
use shadewright::suite::files::{FileError, read_text};
use shadewright::suite::recompile::{Options, recompile};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  shadewright recompile shader.spv -o out
  shadewright recompile vert.spv frag.spv --profile device.toml --runtime draw.toml -o out
  shadewright recompile vert.dksh frag.dksh --runtime draw.toml -o out
  shadewright recompile finding.case -o out";

/// Recompile the stages of one pipeline into DIR/STAGE.spv and DIR/info.json
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// SPIR-V modules, Maxwell code (.dksh, or raw after its header), IR text or cases, in any order
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// What the host can do, as TOML [default: a case's own, or a Vulkan 1.1 host]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Pipeline state, as TOML [default: a case's own, or as the shaders declare]
    #[arg(long, value_name = "FILE")]
    runtime: Option<PathBuf>,
    /// Only guard, lower and structurize
    #[arg(long)]
    as_written: bool,
    /// The entry point to take from SPIR-V modules that have several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    maxwell: MaxwellArguments,
}

pub fn run(arguments: Arguments) -> Result<Status, FileError> {
    let mut options = Options::default();
    options.profile = arguments.profile.map(|path| read_text(&path, parse_profile)).transpose()?;
    options.runtime = arguments.runtime.as_deref().map(|path| read_text(path, parse_runtime)).transpose()?;
    options.maxwell = arguments.maxwell.options(arguments.runtime.as_deref())?;
    options.optimisation = arguments.as_written.then_some(Optimisation::AsWritten);
    options.spirv.entry_point = arguments.entry;
    for module in recompile(&arguments.inputs, &options, &arguments.output)? {
        for diagnostic in &module.info.diagnostics {
            tell!("warning: {}: {diagnostic}", module.info.stage);
        }
    }
    Ok(Status::Clean)
}
