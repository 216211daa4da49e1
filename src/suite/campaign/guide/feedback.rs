//! Whether a campaign's subject can tell its edges.

use crate::report::fingerprint;
use crate::subject::{Instrumentation, Lineup, SetupError};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A subject that AFL++'s compilers have built.
#[derive(Clone, Debug)]
pub struct Feedback {
    /// Otherwise the edges are only counted, and the cases stay a function of the seed.
    pub is_guiding: bool,
    pub(in crate::campaign) build: String,
    /// A hash of the build and the command line.
    pub(super) tool: String,
    pub(super) takes_flags: bool,
    program: PathBuf,
    stamp: Option<(u64, SystemTime)>,
}

fn stamp(program: &Path) -> Option<(u64, SystemTime)> {
    let metadata = program.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl Feedback {
    /// `None` for any other subject. After an error the subject can still be tested as an ordinary command.
    pub fn of(lineup: &Lineup) -> Result<Option<Self>, SetupError> {
        let Some(subject) = lineup.subject() else { return Ok(None) };
        let Some(program) = subject.program().and_then(|name| which::which(name).ok()) else { return Ok(None) };
        let stamp = stamp(&program);
        match lineup.instrumentation() {
            Instrumentation::Absent => Ok(None),
            Instrumentation::Unusable(why) => Err(SetupError::NoForkServer(program.display().to_string(), why)),
            Instrumentation::Build(build) => Ok(Some(Self {
                is_guiding: true,
                tool: fingerprint(format!("{build} {:?}", subject.options())),
                build,
                takes_flags: subject.takes_flags(),
                program,
                stamp,
            })),
        }
    }

    /// The edges of another build would mix with this one's.
    pub(super) fn check_unchanged(&self) -> Result<(), String> {
        if stamp(&self.program) == self.stamp {
            return Ok(());
        }
        Err(format!("{} has changed while its edges were being counted", self.program.display()))
    }
}
