//! Arguments and printing. The work itself is in the library.

/// As `println!`, but a closed pipe is no reason to panic.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), $($text)*);
    }};
}

/// As [`say!`], to standard error.
macro_rules! tell {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($text)*);
    }};
}

mod cases;
mod check;
mod devices;
mod fuzz;
mod generate;
mod lineup;
mod recompile;
mod reduce;

use clap::Parser;
use shadewright::suite::{isolation, panic, subjects};
use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

/// A shader recompiler to Vulkan SPIR-V, and the fuzzing suite that checks it.
#[derive(Parser)]
#[command(version, after_help = "Every command exits with 0 when clean, 1 on findings, and 2 on bad input or usage.")]
enum Command {
    Recompile(recompile::Arguments),
    Fuzz(fuzz::Arguments),
    Generate(generate::Arguments),
    Check(check::Arguments),
    Reduce(reduce::Arguments),
    Devices(devices::Arguments),
    #[command(name = isolation::WORKER_COMMAND, hide = true)]
    Worker,
}

/// In rising order of precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean,
    Findings,
    BadInput,
}

/// An error is bad input.
type Outcome = Result<Status, Box<dyn Error>>;

/// What shells give for Ctrl-C.
const INTERRUPTED: u8 = 130;

pub fn run() -> ExitCode {
    let command = Command::parse();
    let outcome = panic::catch(|| match command {
        Command::Recompile(arguments) => Ok(recompile::run(arguments)?),
        Command::Devices(arguments) => Ok(devices::run(arguments)),
        Command::Fuzz(arguments) => fuzz::run(arguments),
        Command::Generate(arguments) => generate::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Reduce(arguments) => reduce::run(arguments),
        Command::Worker => Ok(subjects::serve().map(|()| Status::Clean)?),
    });
    let status = match outcome {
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
    ExitCode::from(if isolation::is_interrupted() { INTERRUPTED } else { status as u8 })
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, String> {
    match text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text)) {
        Ok(Duration::ZERO) => Err("no case would run".to_owned()),
        result => result.map_err(|error| error.to_string()),
    }
}

/// Such as `1 case` or `2 cases`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
