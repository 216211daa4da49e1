//! Runs code that may crash, hang or use up memory in worker processes, which are this same program.
//!
//! A worker reads one request a line and answers each with one line, both JSON. It lives for many requests, and is
//! replaced after a [`Fault`]. When its input closes, as it does however its supervisor ends, it kills all that it has
//! started and removes its folder.

mod fault;
mod os;
mod serve;
mod worker;

pub(crate) use fault::{Fault, Transcript};
pub(crate) use os::{give_own_group, kill_children, kill_group};
pub(crate) use serve::serve;
pub(crate) use worker::Worker;

use signal_hook::consts::TERM_SIGNALS;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// The argument that makes [`Isolation::program`] a worker.
pub const WORKER_COMMAND: &str = "worker";

/// Comes before each answer, since a driver may print to the same stream.
const ANSWER_MARK: &str = "\u{1}answer ";

/// How workers are started, and what they may use.
#[derive(Clone, Debug)]
pub struct Isolation {
    /// Given [`WORKER_COMMAND`], it calls [`subjects::serve`](super::serve).
    pub program: PathBuf,
    /// For one module in a subject, or one case on a device.
    pub timeout: Duration,
    /// The resident memory of a worker and all that it has started. Only Linux says what that is.
    pub memory_bytes: u64,
}

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C and the like stop workers and end campaigns in good order. A second one ends the process.
pub fn catch_interrupts() -> std::io::Result<()> {
    TERM_SIGNALS.iter().try_for_each(|&signal| {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&INTERRUPTED))?;
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED)).map(drop)
    })
}

/// Once this is true, the result of a check that was under way means nothing.
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
