//! `shadewright disasm`.

use super::maxwell::MaxwellArguments;
use super::{Status, say_json};
use serde_json::json;
use shadewright::front::assembly::Translation;
use shadewright::front::maxwell::disassemble;
use shadewright::ir::{Program, Stage};
use shadewright::suite::case::parse_profile;
use shadewright::suite::files::{FileError, read_text};
use shadewright::suite::input::assembly;
use shadewright::suite::input::machine_code::{MachineCode, read_runtime};
use shadewright::{Diagnostic, Profile, Shader};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  shadewright disasm frag.dksh
  shadewright disasm frag.dksh --ir --runtime runtime.toml
  shadewright disasm kernel.bin --workgroup-size 8,8 --shared-bytes 1024 --ir --optimised";

/// Print Maxwell code, or the IR of that, of TGSI or of an ARB program
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// .dksh files, or raw code after its shader program header; with --ir, TGSI and ARB programs too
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
    let mut show = |path: &Path, stage: Stage, text: String| {
        if arguments.json {
            programs.push(json!({ "path": path.to_string_lossy(), "stage": stage.name(), "text": text }));
        } else if shows_ir {
            say!("{}", text.trim_end());
        } else {
            say!("# {}: {stage}\n{}", path.display(), text.trim_end());
        }
    };
    let host = arguments.optimised.then_some(&profile);
    for path in &arguments.inputs {
        if let Some(Translation { program, diagnostics, .. }) = assembly::read(path, &Default::default())? {
            if !shows_ir {
                return Err(FileError::new(path, "this is text already; --ir prints its translation"));
            }
            show(path, program.stage, ir_of(path, program, &diagnostics, host)?);
            continue;
        }
        let code = MachineCode::read(path, &options)?;
        if shows_ir {
            // The IR of a pair is one program.
            let translation = code.translate(&profile)?;
            show(path, code.binary.header.stage, ir_of(path, translation.program, &translation.diagnostics, host)?);
            continue;
        }
        for (path, binary) in code.vertex_a.iter().map(|(path, a)| (*path, a)).chain([(code.path, &code.binary)]) {
            show(path, binary.header.stage, disassemble(binary));
        }
    }
    if arguments.json {
        say_json(json!({ "programs": programs }));
    }
    Ok(Status::Clean)
}

/// After the passes, if there is a host to run them for.
fn ir_of(
    path: &Path,
    program: Program,
    diagnostics: &[Diagnostic],
    host: Option<&Profile>,
) -> Result<String, FileError> {
    for diagnostic in diagnostics {
        tell!("warning: {}: {diagnostic}", path.display());
    }
    let Some(profile) = host else { return Ok(program.to_string()) };
    let shader = Shader::new(program, profile).map_err(|error| FileError::new(path, error))?;
    Ok(shader.program().to_string())
}
