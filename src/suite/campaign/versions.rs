//! The versions of what a campaign tests, and tests with.

use crate::subject::{Lineup, SetupError};
use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

/// What the crate `spirv-tools-sys` holds. Cargo.toml pins its version, since it does not tell.
const SPIRV_TOOLS: &str = "v2025.3";

/// By name.
pub type Versions = BTreeMap<String, String>;

pub fn of_this_program() -> Versions {
    let own = [("shadewright", env!("CARGO_PKG_VERSION")), ("SPIRV-Tools", SPIRV_TOOLS)];
    own.into_iter().map(|(name, version)| (name.to_owned(), version.to_owned())).collect()
}

/// `command` prints the subject's version.
pub fn of_lineup(lineup: &Lineup, command: Option<&str>) -> Result<Versions, SetupError> {
    let mut versions = of_this_program();
    if let Some(subject) = lineup.subject() {
        let name = subject.program().map_or(subject.to_string(), crate::text::without_paths);
        let version = command.map(printed_by).transpose()?.or_else(|| file_of(subject.program()?));
        versions.extend(version.map(|version| (name, version)));
    }
    if let Some(program) = lineup.baseline().and_then(|baseline| baseline.program()) {
        let name = format!("baseline {}", crate::text::without_paths(program));
        versions.extend(file_of(program).map(|version| (name, version)));
    }
    versions.extend(lineup.devices().map(|it| (it.name.clone(), format!("{}, Vulkan {}", it.driver, it.api_version))));
    Ok(versions)
}

fn printed_by(line: &str) -> Result<String, SetupError> {
    const MAX_LINES: usize = 3;
    const PATIENCE: Duration = Duration::from_secs(20);
    let fail = |why: String| SetupError::Worker(format!("--subject-version `{line}` {why}"));
    let words = shlex::split(line).filter(|words| !words.is_empty()).ok_or_else(|| fail("is no command".to_owned()))?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).stdin(Stdio::null());
    let (sender, answer) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(command.output()));
    let output = answer.recv_timeout(PATIENCE).map_err(|_| fail(format!("does not end within {PATIENCE:?}")))?;
    let output = output.map_err(|error| fail(format!("cannot be run: {error}")))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let lines: Vec<_> = printed.lines().map(str::trim).filter(|line| !line.is_empty()).take(MAX_LINES).collect();
    match lines.join("; ") {
        version if output.status.success() && !version.is_empty() => Ok(version),
        words => Err(fail(format!("gives no version ({}): {words}", output.status))),
    }
}

/// A command is only ever run as the user wrote it, so without more its program is known by its file.
fn file_of(program: &str) -> Option<String> {
    let file = which::which(program).ok()?.metadata().ok()?;
    let changed = file.modified().ok().filter(|&time| time >= std::time::UNIX_EPOCH)?;
    let changed = humantime::format_rfc3339_seconds(changed.min(std::time::SystemTime::now()));
    Some(format!("a file of {} bytes, changed {changed}", file.len()))
}
