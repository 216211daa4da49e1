//! Replays a saved finding with the subject and the device that found it.

use super::results::{Entry, State};
use crate::cli::lineup::LineupArguments;
use shadewright::suite::check::Checker;
use shadewright::suite::files::FileError;
use shadewright::suite::report::{Known, Replay, SavedFinding, Standing};
use std::path::Path;

pub fn replay(finding: &SavedFinding, named: &LineupArguments, known: &Known) -> Result<Entry, FileError> {
    let replay = Replay::of_all(finding, |file| replay_case(finding, file, &finding.options, named))?;
    let is_known = known.covers(finding) && replay.is_unchanged;
    let mut messages = Vec::from_iter(Some(replay.message).filter(|message| !message.is_empty()));
    let state = match replay.standing {
        Standing::Fixed => State::Fixed,
        Standing::StillFails => State::StillFails,
        Standing::Shared => State::Shared,
        _ => State::Undecided,
    };
    // The original is large enough to meet other bugs, so it is only worth a note.
    if let Some(original) = finding.original().filter(|_| state == State::Fixed)
        && let Ok(replay) = replay_case(finding, &original, &finding.original_options, named)
        && replay.standing == Standing::StillFails
    {
        messages.push(format!("but the original case meets a fault: {}", replay.message));
    }
    Ok(Entry::of_finding(finding, state, messages).known_if(is_known))
}

fn replay_case(
    finding: &SavedFinding,
    file: &Path,
    options: &[String],
    named: &LineupArguments,
) -> Result<Replay, FileError> {
    if !finding.has_case() {
        return Ok(Replay::undecided("the generator failed, so there is no case to replay"));
    }
    let lineup = match named.for_finding(options).and_then(LineupArguments::lineup) {
        Ok(lineup) => lineup,
        Err(error) => return Ok(Replay::undecided(error)),
    };
    // An index may mean another device by now. What follows the first word often changes with the driver's version.
    let is_recorded =
        |name: &str| finding.versions.keys().any(|known| known.split(' ').next() == name.split(' ').next());
    let may_differ = !named.names_devices() && !finding.versions.is_empty();
    if let Some(other) = lineup.devices().find(|device| may_differ && !is_recorded(&device.name)) {
        return Ok(Replay::undecided(format!("it was not found on {}; name the device with --device", other.name)));
    }
    Replay::of(finding, file, &mut Checker::with_lineup(&lineup))
}
