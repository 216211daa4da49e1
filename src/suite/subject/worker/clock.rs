//! How long a tool takes, in a way that the machine's load has little effect on.
//!
//! That is its processor time, and the time for which all its threads sleep. Time spent waiting for a processor or for
//! a disk does not count. Only Linux shows who sleeps, and only Unix has processor time; elsewhere the wall clock serves.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(10);

/// For work that this process does itself.
pub(crate) fn time_own<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let before = processor::own();
    let result = work();
    (result, processor::own().saturating_sub(before))
}

/// For work that waits for other processes, which descend from this one.
pub(crate) fn time_children<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    // A fork server outlives the work, and holds the time of the children that it has waited for.
    let used = || processor::of_ended_children() + processor::of_ticks(Family::now().ticks);
    let before = used();
    let (result, asleep) = std::thread::scope(|scope| {
        let (working, end) = mpsc::channel();
        let watcher = scope.spawn(move || time_asleep(&end));
        let result = work();
        drop(working);
        (result, watcher.join().unwrap_or_default())
    });
    (result, used().saturating_sub(before) + asleep)
}

/// Adds up the gaps between samples that both find everything asleep, until the channel closes.
fn time_asleep(end: &Receiver<()>) -> Duration {
    let (mut total, mut asleep_at) = (Duration::ZERO, None);
    while end.recv_timeout(SAMPLE_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let now = Family::now().is_asleep().then(Instant::now);
        if let (Some(before), Some(now)) = (asleep_at, now) {
            total += now - before;
        }
        asleep_at = now;
    }
    total
}

/// This process and its descendants.
#[derive(Default)]
struct Family {
    descendants: usize,
    awake_threads: usize,
    /// The processor time of the descendants, and of the children that they have waited for.
    ticks: u64,
}

impl Family {
    fn now() -> Self {
        let (mut family, mut pending) = (Self::default(), Vec::new());
        family.visit_threads(Path::new("/proc/self"), &mut pending);
        while let Some(process) = pending.pop() {
            family.descendants += 1;
            // `utime`, `stime`, `cutime` and `cstime`. See proc_pid_stat(5).
            let fields = fields_after_name(&process);
            let times = fields.split_whitespace().skip(11).take(4).filter_map(|field| field.parse::<u64>().ok());
            family.ticks += times.sum::<u64>();
            family.visit_threads(&process, &mut pending);
        }
        family
    }

    fn visit_threads(&mut self, process: &Path, children: &mut Vec<PathBuf>) {
        for thread in fs::read_dir(process.join("task")).into_iter().flatten().flatten().map(|entry| entry.path()) {
            self.awake_threads += usize::from(!fields_after_name(&thread).starts_with('S'));
            let ids = fs::read_to_string(thread.join("children")).unwrap_or_default();
            children.extend(ids.split_whitespace().map(|id| Path::new("/proc").join(id)));
        }
    }

    /// The thread that asks is awake.
    fn is_asleep(&self) -> bool {
        self.descendants > 0 && self.awake_threads == 1
    }
}

/// They start with the state. The name may itself hold anything.
fn fields_after_name(folder: &Path) -> String {
    let stat = fs::read(folder.join("stat")).unwrap_or_default();
    String::from_utf8_lossy(&stat).rsplit_once(") ").map(|(_, fields)| fields.to_owned()).unwrap_or_default()
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod processor {
    use std::time::Duration;

    pub fn own() -> Duration {
        usage(libc::RUSAGE_SELF)
    }

    pub fn of_ended_children() -> Duration {
        usage(libc::RUSAGE_CHILDREN)
    }

    pub fn of_ticks(ticks: u64) -> Duration {
        Duration::from_secs_f64(ticks as f64 / rustix::param::clock_ticks_per_second().max(1) as f64)
    }

    fn usage(whose: libc::c_int) -> Duration {
        // SAFETY: the struct holds only integers, so zeros are valid for it, and the call writes nowhere else.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(whose, &mut usage);
            usage
        };
        let duration =
            |time: libc::timeval| Duration::from_micros(time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64);
        duration(usage.ru_utime) + duration(usage.ru_stime)
    }
}

#[cfg(not(unix))]
mod processor {
    use std::sync::LazyLock;
    use std::time::{Duration, Instant};

    pub fn own() -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    pub fn of_ended_children() -> Duration {
        own()
    }

    pub fn of_ticks(_: u64) -> Duration {
        Duration::ZERO
    }
}
