//! `shadewright export`.

use super::module_arguments::ModuleArguments;
use super::run::read_case;
use super::{CommandResult, Status, counted, say_json};
use shadewright::suite::amber;
use shadewright::suite::files::{FileError, OutputFile};
use shadewright::suite::subject::Subject;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  shadewright export finding.case --amber -o finding.amber && amber -v 1.3 finding.amber
  shadewright export blur.comp.spv --amber --inputs inputs.toml
  shadewright export finding.case --amber --subject spirv-opt:-O";

/// Write a case or a module as a test that runs without Shadewright. Exits with 2, and says why, if it cannot be expressed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A case; or the stages of one pipeline, as SPIR-V, assembly or GLSL
    #[arg(value_name = "CASE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    module: ModuleArguments,
    /// As a self-checking AmberScript
    #[arg(long, required = true)]
    amber: bool,
    /// Have Amber put each module through spirv-opt first: spirv-opt:-O, spirv-opt:-Os or spirv-opt:PASS,...
    #[arg(long, value_name = "S")]
    subject: Option<Subject>,
    /// Do not add stores to the shaders for outputs that Amber cannot see. They might hide a driver's crash
    #[arg(long)]
    no_mirror: bool,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON object, with the script, its notes and how many results it checks
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let path = &arguments.paths[0];
    let (case, _) = read_case(&arguments.paths, &arguments.module.options())?;
    let flags =
        arguments.subject.map(|subject| subject.optimiser_flags(&case).ok_or("Amber runs no subject but spirv-opt"));
    let mut options = amber::Options::default();
    (options.optimiser_flags, options.no_mirror) = (flags.transpose()?.unwrap_or_default(), arguments.no_mirror);
    let script = amber::export(&case, &options).map_err(|refusal| FileError::new(path, refusal))?;
    if let Some(output) = &arguments.output {
        OutputFile::new(output, &arguments.module.with_inputs_file(&arguments.paths))?
            .write(script.text.clone().into_bytes())?;
    }
    if arguments.json {
        let path = arguments.output.as_ref().map(|path| path.to_string_lossy());
        say_json(
            serde_json::json!({ "path": path, "script": script.text, "notes": script.notes, "checked": script.checked }),
        );
        return Ok(Status::Clean);
    }
    script.notes.iter().for_each(|note| tell!("note: {note}"));
    match arguments.output {
        Some(output) => say!("{}: checks {}", output.display(), counted(script.checked, "result")),
        None => say!("{}", script.text.trim_end()),
    }
    Ok(Status::Clean)
}
