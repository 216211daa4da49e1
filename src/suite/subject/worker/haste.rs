//! A reduction asks about hundreds of cases that fail, and checks its result at leisure. In between it may hurry.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// In haste a request has hung once it takes this many times as long as any that was answered.
const MARGIN: u32 = 4;
const LEAST_WAIT: Duration = Duration::from_secs(1);

static SLOWEST_ANSWER_MICROSECONDS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_IN_HASTE: Cell<bool> = const { Cell::new(false) };
}

/// Meanwhile this thread's workers give up on a hang sooner, and a driver that fails but lives is not restarted.
pub(crate) fn in_haste<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_IN_HASTE.set(self.0);
        }
    }
    let _restore = Restore(IS_IN_HASTE.replace(true));
    work()
}

pub(crate) fn is_in_haste() -> bool {
    IS_IN_HASTE.get()
}

pub(super) fn note_answer(time: Duration) {
    SLOWEST_ANSWER_MICROSECONDS.fetch_max(time.as_micros() as u64, Ordering::Relaxed);
}

pub(super) fn patience(timeout: Duration) -> Duration {
    match Duration::from_micros(SLOWEST_ANSWER_MICROSECONDS.load(Ordering::Relaxed)) {
        slowest if is_in_haste() && !slowest.is_zero() => (slowest * MARGIN).max(LEAST_WAIT).min(timeout),
        _ => timeout,
    }
}
