//! Catches panics without printing them, and keeps where they happened.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, thiserror::Error)]
#[error("panic at {location}: {message}")]
pub struct Panic {
    /// The file and line.
    pub location: String,
    pub message: String,
}

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static CAUGHT: RefCell<Option<Panic>> = const { RefCell::new(None) };
}

/// Runs `work`. Panics outside it, and on other threads, still reach the hook that was there before.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| if CATCHING.get() { record(info) } else { earlier(info) }));
    });
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    result.map_err(|_| CAUGHT.take().unwrap_or_default())
}

fn record(info: &panic::PanicHookInfo<'_>) {
    let payload = info.payload();
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    let location = info.location().map(|location| format!("{}:{}", short_path(location.file()), location.line()));
    CAUGHT.set(Some(Panic { location: location.unwrap_or_default(), message: message.unwrap_or_default().to_owned() }));
}

/// A dependency's file from its crate's folder on, so that it is the same on every machine.
fn short_path(file: &str) -> &str {
    let crate_folder = file.rfind("/src/").and_then(|sources| file[..sources].rfind('/'));
    crate_folder.map_or(file, |slash| &file[slash + 1..])
}
