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
mod recompile;

use clap::Parser;
use shadewright::suite::panic;
use std::process::ExitCode;

/// A shader recompiler to Vulkan SPIR-V, and the fuzzing suite that checks it.
#[derive(Parser)]
#[command(version, after_help = "Every command exits with 0 when clean, 1 on findings, and 2 on bad input or usage.")]
enum Command {
    Recompile(recompile::Arguments),
    Fuzz(fuzz::Arguments),
    Generate(generate::Arguments),
    Check(check::Arguments),
    Devices(devices::Arguments),
}

/// In rising order of precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean,
    Findings,
    BadInput,
}

pub fn run() -> ExitCode {
    let command = Command::parse();
    let outcome = panic::catch(|| match command {
        Command::Recompile(arguments) => recompile::run(arguments),
        Command::Devices(arguments) => Ok(devices::run(arguments)),
        Command::Fuzz(arguments) => fuzz::run(arguments),
        Command::Generate(arguments) => generate::run(arguments),
        Command::Check(arguments) => Ok(check::run(arguments)),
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
    ExitCode::from(status as u8)
}

/// Such as `1 case` or `2 cases`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
