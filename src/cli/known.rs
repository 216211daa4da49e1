//! The argument that silences filed bugs.

use shadewright::suite::files::FileError;
use shadewright::suite::report::Known;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct KnownArguments {
    /// Only count these bugs: a signature on each line, with * for any text, or an earlier summary.json. Repeat it for more
    #[arg(long = "known", value_name = "FILE")]
    known_files: Vec<PathBuf>,
}

impl KnownArguments {
    pub fn known(&self) -> Result<Known, FileError> {
        let mut known = Known::default();
        self.known_files.iter().try_for_each(|file| known.read(file)).map(|()| known)
    }
}

/// Such a line may be a slip, or its bug may be fixed.
pub fn mention_unmatched(known: &Known) {
    for line in known.unmatched() {
        tell!("note: nothing matched the known bug `{}`", super::printable(line));
    }
}
