//! Arguments and printing. The work itself is in the library.

/// As `println!`, but a closed pipe or a full disk lets the command finish its work, and is then its error. No
/// control character gets through.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        if let Err(error) = writeln!(std::io::stdout(), "{}", shadewright::suite::text::printable_lines(&format!($($text)*))) {
            let _ = $crate::cli::OUTPUT_ERROR.set(error);
        }
    }};
}

/// As `eprintln!`, but it never panics.
macro_rules! tell {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), "{}", shadewright::suite::text::printable_lines(&format!($($text)*)));
    }};
}

mod cases;
mod check;
mod compare;
mod devices;
mod disasm;
mod export;
mod fuzz;
mod generate;
mod known;
mod lessons;
mod lineup;
mod maxwell;
mod module_arguments;
mod recompile;
mod reduce;
mod report;
mod run;
mod summary;

use clap::{CommandFactory, Parser};
use shadewright::suite::subject::worker;
use shadewright::suite::text::{printable, printable_lines};
use shadewright::suite::{panic, subject};
use std::error::Error;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  shadewright fuzz
  shadewright recompile shader.spv -o out
  shadewright check --help

Every command exits with 0 when clean, 1 on findings, 2 on bad input or usage, and 125 when too little could be tested.";

/// A shader recompiler to Vulkan SPIR-V, and the fuzzing suite that checks it.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
enum Command {
    Recompile(recompile::Arguments),
    Disasm(disasm::Arguments),
    Run(run::Arguments),
    Fuzz(fuzz::Arguments),
    Generate(generate::Arguments),
    Check(check::Arguments),
    Compare(compare::Arguments),
    Reduce(reduce::Arguments),
    Report(report::Arguments),
    Export(export::Arguments),
    Devices(devices::Arguments),
    /// Print a script that completes these commands in a shell
    #[command(
        after_help = "Examples:\n  shadewright completions bash > ~/.local/share/bash-completion/completions/shadewright"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// In rising order of precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean,
    /// Too little got a verdict to say that all is well.
    Undecided,
    Findings,
    BadInput,
}

impl Status {
    fn code(self) -> u8 {
        match self {
            Self::Clean => 0,
            // What `git bisect run` takes for "cannot be tested".
            Self::Undecided => 125,
            Self::Findings => 1,
            Self::BadInput => 2,
        }
    }
}

/// The first failure to write to standard output.
static OUTPUT_ERROR: OnceLock<std::io::Error> = OnceLock::new();

/// An error is bad input.
type CommandResult = Result<Status, Box<dyn Error>>;

/// What shells give for Ctrl-C.
const INTERRUPTED: u8 = 130;

pub fn run() -> ExitCode {
    // It is no command of clap's, whose completions would offer it even if hidden.
    let is_worker = std::env::args_os().nth(1).is_some_and(|first| first == worker::WORKER_COMMAND);
    let command = (!is_worker).then(Command::parse);
    // A limit on the size of files then gives an error, as a full disk does, and does not kill the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::<std::sync::atomic::AtomicBool>::default(),
    );
    let outcome = panic::catch(|| match command {
        Some(Command::Recompile(arguments)) => Ok(recompile::run(arguments)?),
        Some(Command::Disasm(arguments)) => Ok(disasm::run(arguments)?),
        Some(Command::Run(arguments)) => run::run(arguments),
        Some(Command::Devices(arguments)) => devices::run(arguments),
        Some(Command::Fuzz(arguments)) => fuzz::run(arguments),
        Some(Command::Generate(arguments)) => generate::run(arguments),
        Some(Command::Check(arguments)) => check::run(arguments),
        Some(Command::Compare(arguments)) => compare::run(arguments),
        Some(Command::Reduce(arguments)) => reduce::run(arguments),
        Some(Command::Report(arguments)) => report::run(arguments),
        Some(Command::Export(arguments)) => export::run(arguments),
        Some(Command::Completions { shell }) => Ok(print_completions(shell)),
        None => Ok(subject::serve().map(|()| Status::Clean)?),
    });
    subject::rehearsal::finish();
    let mut status = match outcome {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            tell!("error: {error}");
            Status::BadInput
        }
        Err(panic) => {
            tell!("internal error, which is a bug in Shadewright: {}: {}", panic.location, panic.message);
            Status::Findings
        }
    };
    if let Some(error) = OUTPUT_ERROR.get() {
        tell!("error: cannot write to standard output: {error}");
        status = Status::BadInput;
    }
    ExitCode::from(if worker::is_interrupted() { INTERRUPTED } else { status.code() })
}

fn print_completions(shell: clap_complete::Shell) -> Status {
    // The generator panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), env!("CARGO_BIN_NAME"), &mut script);
    say!("{}", String::from_utf8_lossy(&script).trim_end());
    Status::Clean
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, String> {
    let time = duration_or_zero(text)?;
    if time.is_zero() { Err("it must be more than 0".to_owned()) } else { Ok(time) }
}

fn duration_or_zero(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    }
}

/// Prints what `--json` gives, with the version of its format.
fn say_json(mut object: serde_json::Value) {
    object["version"] = 1.into();
    say!("{object:#}");
}

/// Such as `1 case` or `2 cases`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
