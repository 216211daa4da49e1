//! Runs a program that AFL++'s compilers have built through its fork server, which tells the edges of each run.
//!
//! It is for workers, whose supervisor watches the time and the memory as it does for any command. A worker has at most
//! one server, which lives for as long as the command line stays the same.

#[cfg(target_os = "linux")]
mod marks;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod server;

#[cfg(not(target_os = "linux"))]
pub(super) use elsewhere::{instrumentation, run, stop};
#[cfg(target_os = "linux")]
pub(super) use server::{instrumentation, run, stop};

use super::Edges;
use std::path::Path;
use std::process::ExitStatus;

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct Invocation<'a> {
    pub line: Vec<String>,
    /// What the program reads from standard input, if anything.
    pub input: Option<Vec<u8>>,
    /// For its temporary files.
    pub folder: &'a Path,
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct Run {
    pub status: ExitStatus,
    /// The end of what it printed to either stream.
    pub output: String,
    pub edges: Edges,
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use super::{Invocation, Run};
    use crate::subject::Instrumentation;

    pub fn instrumentation(_: &Invocation<'_>) -> Instrumentation {
        Instrumentation::Absent
    }

    pub fn run(_: &Invocation<'_>) -> Result<Run, String> {
        Err("edges are only counted on Linux".to_owned())
    }

    pub fn stop() {}
}
