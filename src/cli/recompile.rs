//! `shadewright recompile`.

use super::Status;
use super::maxwell::MaxwellArguments;
use shadewright::front::assembly;
use shadewright::ir::Program;
use shadewright::suite::case::parse_profile;
use shadewright::suite::files::{FileError, read_text};
use shadewright::suite::input::Specialisation;
use shadewright::suite::input::machine_code::read_runtime;
use shadewright::suite::recompile::{Options, recompile};
use shadewright::{Observer, Optimisation};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  shadewright recompile shader.spv -o out
  shadewright recompile vert.spv frag.spv --profile device.toml --runtime draw.toml -o out
  shadewright recompile vert.dksh frag.dksh --runtime draw.toml -o out
  shadewright recompile vert.tgsi frag.tgsi -o out
  shadewright recompile both.spv --entry vertex_main --entry pixel_main --spec 0=16 --spec gamma=2.2 -o out
  shadewright recompile shader.spv --spec defaults -o out
  shadewright recompile finding.case --dump-ir -o out";

/// Recompile the stages of one pipeline into DIR/STAGE.spv and DIR/info.json
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// SPIR-V modules or their assembly, GLSL, Maxwell code (.dksh, or raw after its header), TGSI, ARB programs, IR
    /// text or cases, in any order
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// What the host can do, as TOML [default: for SPIR-V, whatever the module needs; else a case's own, or a Vulkan 1.1 host]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Pipeline state, as TOML [default: a case's own, or as the shaders declare]
    #[arg(long, value_name = "FILE")]
    runtime: Option<PathBuf>,
    /// Only guard, lower and structurize
    #[arg(long)]
    as_written: bool,
    /// An entry point to take from SPIR-V modules that have several. Repeat it for more stages
    #[arg(long, value_name = "NAME")]
    entry: Vec<String>,
    /// The value of a specialisation constant, named by its SpecId or its name. Repeat it for more. The others stay
    /// specialisation constants, unless `--spec defaults` freezes them
    #[arg(long, value_name = "ID=VALUE", value_delimiter = ',')]
    spec: Vec<Specialisation>,
    /// Print each stage as it is read, and after each pass that changes it
    #[arg(long)]
    dump_ir: bool,
    /// Print info.json too
    #[arg(long, conflicts_with = "dump_ir")]
    json: bool,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The shared memory of a TGSI compute shader, whose text gives no size
    #[arg(long, value_name = "N", default_value_t = assembly::Options::default().shared_bytes)]
    tgsi_shared_bytes: u32,
    /// How many targets get the colour of a TGSI or ARB shader that has one for all
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=8))]
    colour_targets: u32,
    #[command(flatten)]
    maxwell: MaxwellArguments,
}

struct Dump;

impl Observer for Dump {
    fn after_pass(&mut self, pass: &'static str, program: &Program) {
        say!("# {}, after {pass}\n{program}", program.stage);
    }
}

pub fn run(arguments: Arguments) -> Result<Status, FileError> {
    let mut options = Options::default();
    options.profile = arguments.profile.map(|path| read_text(&path, parse_profile)).transpose()?;
    let (runtime, handles) = arguments.runtime.as_deref().map(read_runtime).transpose()?.unzip();
    (options.runtime, options.maxwell) = (runtime, arguments.maxwell.options(handles.unwrap_or_default()));
    options.optimisation = arguments.as_written.then_some(Optimisation::AsWritten);
    (options.spirv.entry_points, options.spirv.specialisations) = (arguments.entry, arguments.spec);
    (options.text.shared_bytes, options.text.colour_targets) = (arguments.tgsi_shared_bytes, arguments.colour_targets);
    let observer: &mut dyn Observer = if arguments.dump_ir { &mut Dump } else { &mut () };
    let output = recompile(&arguments.inputs, &options, &arguments.output, observer)?;
    if arguments.json {
        say!("{}", output.info.trim_end());
    }
    for path in &output.stale {
        tell!("warning: {} is left from an earlier run, and is no stage of this pipeline", path.display());
    }
    for module in output.modules {
        for diagnostic in &module.info.diagnostics {
            tell!("warning: {}: {diagnostic}", module.info.stage);
        }
    }
    Ok(Status::Clean)
}
