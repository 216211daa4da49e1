//! `shadewright run`.

use super::lineup::LineupArguments;
use super::module_arguments::ModuleArguments;
use super::{CommandResult, Status, printable, printable_lines, say_json};
use serde_json::json;
use shadewright::suite::case::Case;
use shadewright::suite::files::{FileError, OutputFile};
use shadewright::suite::input::{Input, ModuleInput, ModuleOptions, inputs_text, read_modules};
use shadewright::suite::run::{Run, Value};
use shadewright::suite::subject::Unobserved;
use shadewright_spirv::machine::{Reason, Stage, Stop};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  shadewright run blur.frag
  shadewright run vert.spv frag.spv --show-inputs
  shadewright run shader.spv --inputs inputs.toml --json
  shadewright run both.spv --entry pixel_main --spec 0=16
  shadewright run finding.case --device llvmpipe

It exits with 1 where behaviour is undefined or a driver fails, and with 125 if the shader cannot be run.";

/// The most values of one place that the text shows.
const MAX_SHOWN: usize = 256;

/// Run a shader, and print what it writes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The stages of one pipeline, as SPIR-V, assembly or GLSL, or a folder of them; or one case
    #[arg(value_name = "MODULE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    module: ModuleArguments,
    /// Print what this Vulkan device writes (see `devices`), in place of the reference run
    #[arg(long, value_name = "NAME|INDEX")]
    device: Option<String>,
    /// Also print the buffers, images and attributes that it starts with
    #[arg(long)]
    show_inputs: bool,
    /// Write all the inputs of the run to a file that --inputs takes
    #[arg(long, value_name = "FILE")]
    save_inputs: Option<PathBuf>,
    /// Print one JSON object, with every value
    #[arg(long)]
    json: bool,
}

/// Why a run gave no values.
#[derive(serde::Serialize)]
struct Halt {
    #[serde(skip)]
    ending: Ending,
    reason: &'static str,
    stage: Option<Stage>,
    detail: String,
}

#[derive(Clone, Copy)]
enum Ending {
    Undefined,
    DriverFailed,
    NotRun,
}

impl From<Stop> for Halt {
    fn from(Stop { reason, stage, detail }: Stop) -> Self {
        let ending = if matches!(reason, Reason::Undefined(_)) { Ending::Undefined } else { Ending::NotRun };
        Self { ending, reason: reason.name(), stage, detail }
    }
}

impl From<Unobserved> for Halt {
    fn from(unobserved: Unobserved) -> Self {
        match unobserved {
            Unobserved::NotRun(stop) => stop.into(),
            Unobserved::CannotRun(detail) => Self { ending: Ending::NotRun, reason: "device", stage: None, detail },
            Unobserved::Failed(detail) => Self { ending: Ending::DriverFailed, reason: "device", stage: None, detail },
        }
    }
}

pub fn run(arguments: Arguments) -> CommandResult {
    let path = &arguments.paths[0];
    let inputs = arguments.module.with_inputs_file(&arguments.paths);
    let saved = arguments.save_inputs.as_ref().map(|output| OutputFile::new(output, &inputs)).transpose()?;
    let lineup = arguments.device.map(|device| LineupArguments::of_device(device).lineup()).transpose()?;
    let (case, is_made_up) = read_case(&arguments.paths, &arguments.module.options())?;
    let run = Run::new(&case).map_err(|cause| printable_lines(&FileError::new(path, cause).to_string()))?;
    if let Some(saved) = saved {
        saved.write(inputs_text(&run.inputs).into_bytes())?;
    }
    let written = match (&run.outcome, lineup) {
        (Err(stop), _) => Err(Halt::from(stop.clone())),
        (Ok(outcome), None) => Ok(run.written_values(outcome)),
        (Ok(_), Some(lineup)) => lineup.observe(&case).map(|seen| run.written_values(&seen)).map_err(Halt::from),
    };
    let given = arguments.show_inputs.then(|| run.given_values());
    let (status, result, heading) = match written.as_ref().map_err(|halt| halt.ending) {
        Ok(_) => (Status::Clean, "ok", ""),
        Err(Ending::Undefined) => (Status::Findings, "undefined", "undefined behaviour"),
        Err(Ending::DriverFailed) => (Status::Findings, "driver-failed", "the driver failed"),
        Err(Ending::NotRun) => (Status::Undecided, "not-run", "cannot run it"),
    };
    if arguments.json {
        let (stop, written) = (written.as_ref().err(), written.as_deref().unwrap_or_default());
        say_json(json!({ "result": result, "stop": stop, "inputs": given, "written": written }));
        return Ok(status);
    }
    if let Some(given) = &given {
        say!("It starts with:");
        print_values(given);
        say!("\nIt writes:");
    }
    match &written {
        Ok(values) if values.is_empty() => say!("nothing is written"),
        Ok(values) => print_values(values),
        Err(Halt { reason, stage, detail, .. }) => {
            let stage = stage.map(|stage| format!("{stage}: ")).unwrap_or_default();
            say!("{heading}: {stage}{reason}: {}", printable_lines(detail));
        }
    }
    if is_made_up && status != Status::Undecided && given.is_none() && arguments.save_inputs.is_none() {
        tell!("note: inputs that were not given are made up; see them with --show-inputs or --save-inputs FILE");
    }
    Ok(status)
}

/// With whether its inputs are made up.
pub(super) fn read_case(paths: &[PathBuf], options: &ModuleOptions) -> Result<(Case, bool), FileError> {
    let modules = match paths {
        [path] if !path.is_dir() => {
            let modules = match Input::read(path)? {
                Input::Case(case) if options.is_empty() => return Ok((*case, false)),
                Input::Case(case) => case.source.modules().to_vec(),
                Input::Spirv(words) => vec![words],
            };
            if modules.is_empty() {
                return Err(FileError::new(path, "--inputs, --entry and --spec are only for SPIR-V"));
            }
            ModuleInput::new(modules.into_iter().map(|words| (path.clone(), words)).collect(), options)?
        }
        _ => read_modules(paths, options)?,
    };
    if !modules.open_entry_points.is_empty() {
        let cause = format!("choose one of its entry points with --entry: {:?}", modules.open_entry_points);
        return Err(FileError::new(&paths[0], cause));
    }
    Ok((modules.cases()?.swap_remove(0), true))
}

fn print_values(values: &[Value]) {
    for group in values.chunk_by(|a, b| (a.stage, &a.place) == (b.stage, &b.place)) {
        let stage = group[0].stage.map(|stage| format!("{stage} ")).unwrap_or_default();
        say!("{stage}{}", group[0].place);
        for Value { name, ty, lanes, .. } in group.iter().take(MAX_SHOWN) {
            let text = lanes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            say!("  {}: {ty} = {}", printable(name), if lanes.len() == 1 { text } else { format!("({text})") });
        }
        if group.len() > MAX_SHOWN {
            say!("  and {} more, which --json gives", group.len() - MAX_SHOWN);
        }
    }
}
