//! The arguments that say what a file of Maxwell code does not.

use shadewright::front::maxwell::Header;
use shadewright::suite::input::machine_code::{Handles, Options};
use std::num::ParseIntError;
use std::path::PathBuf;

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
    /// An unknown or unsupported instruction gives zeros and a warning, and no error
    #[arg(long)]
    lenient: bool,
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
    pub fn options(self, handles: Handles) -> Options {
        let mut options = Options::default();
        options.handles = handles;
        options.vertex_a = self.vertex_a;
        options.compute = self.workgroup_size.map(|size| Header::compute(size, self.shared_bytes, self.local_bytes));
        options.constants = self.constants;
        options.texture_bank = self.texture_bank;
        options.storage_table = self.storage_table;
        options.lenient = self.lenient;
        options
    }
}
