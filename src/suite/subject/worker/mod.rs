//! Runs code that may crash, hang or use up memory in worker processes, which are this same program.
//!
//! A worker reads one request a line and answers each with one line, both JSON. It lives for many requests, and is
//! replaced after a [`Fault`]. When its input closes, as it does however its supervisor ends, it kills all that it has
//! started and removes its folder.

mod clock;
mod fault;
mod haste;
#[cfg(unix)]
#[allow(unsafe_code)]
mod last_words;
mod os;
mod process;
mod serve;
pub(crate) mod stack;

pub(crate) use clock::{time_children, time_own};
pub(crate) use fault::{Fault, Transcript};
pub(crate) use haste::{in_haste, is_in_haste};
#[cfg(target_os = "linux")]
pub(crate) use os::children;
pub(crate) use os::{give_own_group, interrupt, kill_children, kill_group};
pub(crate) use process::Worker;
pub(crate) use serve::serve;

use signal_hook::consts::{SIGINT, TERM_SIGNALS};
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
    /// Given [`WORKER_COMMAND`], it calls [`subject::serve`](super::serve).
    pub program: PathBuf,
    /// For one module in a subject, or one case on a device.
    pub timeout: Duration,
    /// The resident memory of a worker and all that it has started. Only Linux says what that is.
    pub memory_bytes: u64,
}

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C and the like stop workers and end campaigns in good order. A second Ctrl-C ends the process. A
/// second SIGTERM does not, since `timeout` and service managers send it to the process and then to its group.
pub fn catch_interrupts() -> std::io::Result<()> {
    static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
    if IS_CAUGHT.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&INTERRUPTED))?;
    TERM_SIGNALS.iter().try_for_each(|&signal| signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED)).map(drop))
}

/// Once this is true, the result of a check that was under way means nothing.
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
