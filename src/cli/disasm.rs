//! `shadewright disasm`, and the arguments about machine code that `recompile` has too.

use super::Status;
use shadewright::Shader;
use shadewright::front::maxwell::{Header, disassemble};
use shadewright::suite::case::{parse_profile, parse_runtime};
use shadewright::suite::files::{FileError, read_text};
use shadewright::suite::machine_code::{Handles, MachineCode, Options};
use std::num::ParseIntError;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  shadewright disasm frag.dksh
  shadewright disasm frag.dksh --ir --runtime runtime.toml
  shadewright disasm kernel.bin --workgroup-size 8,8 --shared-bytes 1024 --ir --optimised";

/// Print Maxwell code, or its IR
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// .dksh files, or raw code after its shader program header
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// Print the IR that the code is translated to
    #[arg(long)]
    ir: bool,
    /// Print the IR after the passes
    #[arg(long, alias = "optimized")]
    optimised: bool,
    /// What the host can do, as TOML [default: a Vulkan 1.1 host]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Pipeline state, as TOML, for its `textures` and `images`
    #[arg(long, value_name = "FILE")]
    runtime: Option<PathBuf>,
    #[command(flatten)]
    maxwell: MaxwellArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Maxwell input")]
pub struct MaxwellArguments {
    /// Program A of a vertex stage that is given as two programs; the vertex input is program B
    #[arg(long, value_name = "FILE")]
    vertex_a: Option<PathBuf>,
    /// The input is a compute shader's raw code, which has no header, for workgroups of this size
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = size)]
    workgroup_size: Option<[u32; 3]>,
    /// The shared memory of raw compute code
    #[arg(long, value_name = "N", default_value = "0", value_parser = number, requires = "workgroup_size")]
    shared_bytes: u32,
    /// The local memory of raw compute code
    #[arg(long, value_name = "N", default_value = "0", value_parser = number, requires = "workgroup_size")]
    local_bytes: u32,
    /// The bytes of bank 1, for jump tables [default: a .dksh file's own]
    #[arg(long, value_name = "FILE")]
    constants: Option<PathBuf>,
    /// The bank that holds the handles of textures and images [default: 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..18))]
    texture_bank: Option<u32>,
    /// Where in bank 0 the addresses of storage buffers start [default: as deko3d has it for the stage]
    #[arg(long, value_name = "OFFSET", value_parser = number)]
    storage_table: Option<u32>,
}

fn number(text: &str) -> Result<u32, ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16))
}

fn size(text: &str) -> Result<[u32; 3], String> {
    let mut lengths = text.split(',').map(number).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    lengths.resize(lengths.len().max(3), 1);
    lengths.try_into().map_err(|_| "a workgroup has at most three dimensions".to_owned())
}

impl MaxwellArguments {
    pub fn options(self, runtime: Option<&Path>) -> Result<Options, FileError> {
        let mut options = Options::default();
        options.handles = runtime.map(|path| read_text(path, Handles::parse)).transpose()?.unwrap_or_default();
        options.vertex_a = self.vertex_a;
        options.compute = self.workgroup_size.map(|size| Header::compute(size, self.shared_bytes, self.local_bytes));
        options.constants = self.constants;
        options.texture_bank = self.texture_bank;
        options.storage_table = self.storage_table;
        Ok(options)
    }
}

pub fn run(arguments: Arguments) -> Result<Status, FileError> {
    let profile = arguments.profile.map(|path| read_text(&path, parse_profile)).transpose()?.unwrap_or_default();
    arguments.runtime.as_deref().map(|path| read_text(path, parse_runtime)).transpose()?;
    let options = arguments.maxwell.options(arguments.runtime.as_deref())?;
    for path in &arguments.inputs {
        let code = MachineCode::read(path, &options)?;
        if !arguments.ir && !arguments.optimised {
            for (path, binary) in code.vertex_a.iter().map(|(path, a)| (*path, a)).chain([(code.path, &code.binary)]) {
                say!("# {}: {}\n{}", path.display(), binary.header.stage, disassemble(binary).trim_end());
            }
            continue;
        }
        let translation = code.translate(&profile)?;
        for diagnostic in &translation.diagnostics {
            tell!("warning: {}: {diagnostic}", path.display());
        }
        let text = if arguments.optimised {
            Shader::new(translation.program, &profile)
                .map_err(|error| FileError::new(path, error))?
                .program()
                .to_string()
        } else {
            translation.program.to_string()
        };
        say!("{}", text.trim_end());
    }
    Ok(Status::Clean)
}
