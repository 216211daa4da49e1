//! Which stored `cmd:` subjects may be run again without being named.
//!
//! A finding's folder may come from anyone, and its subject is a command line. So that line only runs if this user has
//! given it to `fuzz` before, in the same working folder, which decides what its relative paths mean. A line that
//! names no file of that folder means the same anywhere.

use std::io::Write;
use std::path::PathBuf;

/// A file outside any campaign's folder, with a line for each command.
#[derive(Clone, Debug)]
pub struct TrustedCommands(Option<PathBuf>);

impl TrustedCommands {
    /// `shadewright/commands` in `$XDG_STATE_HOME`, or else in `~/.local/state`.
    pub fn of_user() -> Self {
        let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let state =
            named.or_else(|| Some(std::env::home_dir().filter(|home| home.is_absolute())?.join(".local/state")));
        Self(state.map(|folder| folder.join("shadewright/commands")))
    }

    /// `subject` is as `--subject` takes it. Those that are built in are always allowed.
    pub fn allows(&self, subject: &str) -> bool {
        let text = || std::fs::read_to_string(self.0.as_ref()?).ok();
        !subject.starts_with("cmd:")
            || text().is_some_and(|text| {
                text.lines().filter_map(|line| serde_json::from_str(line).ok()).any(|entry| covers(&entry, subject))
            })
    }

    /// If that cannot be noted, the user only has to name the subject again.
    pub fn remember(&self, subject: &str) {
        if let Some((path, entry)) = self.0.as_ref().zip(entry(subject)).filter(|_| !self.allows(subject)) {
            let _ = std::fs::create_dir_all(path.with_file_name(""));
            let file = std::fs::File::options().create(true).append(true).open(path);
            let _ = file.and_then(|mut file| file.write_all(format!("{entry}\n").as_bytes()));
        }
    }
}

fn entry(subject: &str) -> Option<String> {
    serde_json::to_string(&(std::env::current_dir().ok()?, subject)).ok()
}

fn covers((folder, trusted): &(PathBuf, String), subject: &str) -> bool {
    let Ok(here) = std::env::current_dir() else { return false };
    let words = shlex::split(subject.trim_start_matches("cmd:")).unwrap_or_default();
    let is_local_file = |word: &String| {
        let path = std::path::Path::new(word.rsplit('=').next().unwrap_or(word));
        path.is_relative() && [folder, &here].iter().any(|base| base.join(path).exists())
    };
    trusted == subject && (*folder == here || !words.iter().any(is_local_file))
}
