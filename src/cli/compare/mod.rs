//! `shadewright compare`.

mod answer;
mod pairs;

use super::module_arguments::ModuleArguments;
use super::{CommandResult, Status, counted, printable, printable_lines, say_json};
use answer::{Answer, Difference};
use pairs::Pair;
use serde_json::{Value, json};
use shadewright::suite::files::FileError;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  shadewright compare shader.spv optimised.spv
  shadewright compare shader.spv optimised.spv --json

It exits with 0 if B computes what A allows, 1 if it does not, 125 if that cannot be told, and 2 on bad input.";

/// Tell whether the shader B computes what the shader A allows
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The reference: a SPIR-V binary, assembly or GLSL, or a folder of them
    a: PathBuf,
    /// What is to match it. The modules of two folders are one pipeline if they link, and are otherwise paired by name
    b: PathBuf,
    #[command(flatten)]
    module: ModuleArguments,
    /// Write the inputs that show the first difference to this file, for --inputs, and do not print them
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the answers as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let pairs = pairs::find(&arguments.a, &arguments.b)?;
    if let Some(output) = &arguments.output {
        refuse_to_overwrite(output, &pairs)?;
    }
    let (options, mut output) = (arguments.module.options(), arguments.output.as_deref());
    let (mut statuses, mut records) = (Vec::new(), Vec::new());
    for pair in &pairs {
        let answers = match answer::of_pair(pair, &options) {
            Ok(answers) => answers,
            Err(error) if pairs.len() == 1 => return Err(error.into()),
            Err(error) => {
                tell!("error: {}", printable_lines(&error.to_string()));
                statuses.push(Status::BadInput);
                records.push(
                    json!({"a": paths(&pair.a), "b": paths(&pair.b), "result": "error", "reason": error.to_string()}),
                );
                continue;
            }
        };
        for (entry, answer) in answers {
            let mut saved = None;
            if let Answer::Different(difference) = &answer
                && let Some(path) = output.take()
            {
                std::fs::write(path, &difference.inputs).map_err(|error| FileError::new(path, error))?;
                saved = Some(path);
            }
            if arguments.json {
                records.push(record(pair, entry.as_deref(), &answer));
            } else {
                let labels = pair.name.iter().chain(&entry).map(|label| format!("{}: ", printable(label)));
                print(&labels.collect::<String>(), &answer, saved, pairs.len() == 1);
            }
            statuses.push(answer.status());
        }
    }
    let status = statuses.iter().copied().max().unwrap_or(Status::Clean);
    if arguments.json {
        say_json(json!({"result": result_name(status), "comparisons": records}));
    } else if statuses.len() > 1 {
        let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
        let [equal, different, unknown, bad] =
            [Status::Clean, Status::Findings, Status::Undecided, Status::BadInput].map(count);
        say!("{equal} equal, {different} different, {unknown} cannot be told, {bad} bad input");
    }
    Ok(status)
}

fn refuse_to_overwrite(output: &Path, pairs: &[Pair]) -> Result<(), FileError> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    let mut modules = pairs.iter().flat_map(|pair| pair.a.iter().chain(&pair.b));
    if modules.any(|module| module.canonicalize().is_ok_and(|module| module == existing)) {
        return Err(FileError::new(output, "the output would overwrite one of the modules"));
    }
    Ok(())
}

fn print(label: &str, answer: &Answer, saved: Option<&Path>, shows_inputs: bool) {
    match answer {
        Answer::Equal(tally) => {
            let written = tally.written;
            let mut text = format!(
                "{label}equal: compared {} ({} exactly) on {} of inputs",
                counted(written.compared(), "value"),
                written.exact,
                counted(tally.sets, "set")
            );
            if written.skipped > 0 {
                text += &format!("; {} more may be anything", written.skipped);
            }
            if tally.undecided_sets > 0 {
                text += &format!("; nothing can be told on {}", counted(tally.undecided_sets, "further set"));
            }
            say!("{text}");
        }
        Answer::Unknown(reason) => say!("{label}cannot tell: {}", printable(reason)),
        Answer::Different(difference) => {
            let Difference { place, name, type_name, allowed, actual, inputs } = &**difference;
            match name.as_ref().zip(type_name.as_ref()) {
                Some((name, type_name)) => {
                    say!("{label}different: {} ({type_name}), at {}", printable(name), printable(place))
                }
                None => say!("{label}different: {}", printable(place)),
            }
            say!("  A allows {}\n  B gives  {}", printable(allowed), printable(actual));
            match saved {
                Some(path) => say!("The inputs that show it are in {}", printable(&path.to_string_lossy())),
                None if shows_inputs => {
                    say!("\n# These inputs show it. --inputs takes them as a file.\n{}", printable_lines(inputs))
                }
                None => {}
            }
        }
    }
}

fn record(pair: &Pair, entry: Option<&str>, answer: &Answer) -> Value {
    let mut record = match answer {
        Answer::Equal(tally) => json!({
            "compared": tally.written.compared(),
            "exact": tally.written.exact,
            "skipped": tally.written.skipped,
            "input_sets": tally.sets,
            "undecided_input_sets": tally.undecided_sets,
        }),
        Answer::Different(difference) => json!(difference),
        Answer::Unknown(reason) => json!({"reason": reason}),
    };
    record["a"] = paths(&pair.a);
    record["b"] = paths(&pair.b);
    record["entry_point"] = entry.into();
    record["result"] = result_name(answer.status()).into();
    record
}

fn paths(paths: &[PathBuf]) -> Value {
    paths.iter().map(|path| path.to_string_lossy()).collect()
}

fn result_name(status: Status) -> &'static str {
    match status {
        Status::Clean => "equal",
        Status::Undecided => "unknown",
        Status::Findings => "different",
        Status::BadInput => "error",
    }
}
