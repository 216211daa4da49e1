//! `shadewright disasm`.

use super::maxwell::MaxwellArguments;
use super::{Status, say_json};
use serde_json::json;
use shadewright::front::maxwell::disassemble;
use shadewright::suite::case::parse_profile;
use shadewright::suite::files::{FileError, read_text};
use shadewright::suite::input::machine_code::{MachineCode, read_runtime};
use shadewright::{Profile, Shader};
use std::path::PathBuf;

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
    /// Print one JSON object, with the path, stage and text of each program
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    maxwell: MaxwellArguments,
}

pub fn run(arguments: Arguments) -> Result<Status, FileError> {
    let profile = arguments.profile.map(|path| read_text(&path, parse_profile)).transpose()?.unwrap_or_default();
    let (_, handles) = arguments.runtime.as_deref().map(read_runtime).transpose()?.unwrap_or_default();
    let (options, mut programs) = (arguments.maxwell.options(handles), Vec::new());
    let shows_ir = arguments.ir || arguments.optimised;
    for path in &arguments.inputs {
        let code = MachineCode::read(path, &options)?;
        // The IR of a pair is one program.
        let vertex_a = code.vertex_a.iter().filter(|_| !shows_ir).map(|(path, a)| (*path, a));
        for (path, binary) in vertex_a.chain([(code.path, &code.binary)]) {
            let text = if shows_ir { ir_of(&code, &profile, arguments.optimised)? } else { disassemble(binary) };
            let stage = binary.header.stage;
            if arguments.json {
                programs.push(json!({ "path": path.to_string_lossy(), "stage": stage.name(), "text": text }));
            } else if shows_ir {
                say!("{}", text.trim_end());
            } else {
                say!("# {}: {stage}\n{}", path.display(), text.trim_end());
            }
        }
    }
    if arguments.json {
        say_json(json!({ "programs": programs }));
    }
    Ok(Status::Clean)
}

fn ir_of(code: &MachineCode<'_>, profile: &Profile, is_optimised: bool) -> Result<String, FileError> {
    let translation = code.translate(profile)?;
    for diagnostic in &translation.diagnostics {
        tell!("warning: {}: {diagnostic}", code.path.display());
    }
    if !is_optimised {
        return Ok(translation.program.to_string());
    }
    let shader = Shader::new(translation.program, profile).map_err(|error| FileError::new(code.path, error))?;
    Ok(shader.program().to_string())
}
