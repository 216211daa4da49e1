//! How a call ends: its status, the text of its error, and the fence that no panic passes.

use shadewright_recompiler::front::maxwell;
use shadewright_recompiler::{Error, cache};
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// SW_OK, or an SW_ERROR. A later version may add errors.
pub type SwStatus = u32;

pub const SW_OK: SwStatus = 0;
/// A pointer is NULL, or a size, an index, a number or a profile is not valid.
pub const SW_ERROR_ARGUMENT: SwStatus = 1;
/// The shader is malformed or unsupported, needs what the host lacks, or does not suit the pipeline's state.
pub const SW_ERROR_REFUSED: SwStatus = 2;
/// Two attributes would share a location. In a tessellation stage, sw_first_patch_location is the cure.
pub const SW_ERROR_SHARED_LOCATION: SwStatus = 3;
/// A cache entry is stale or damaged: translate the shader again.
pub const SW_ERROR_STALE: SwStatus = 4;
/// The recompiler has a bug. Every handle can still be used.
pub const SW_ERROR_INTERNAL: SwStatus = 5;

pub(crate) struct Failure {
    status: SwStatus,
    message: String,
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn new(status: SwStatus, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn argument(message: impl Display) -> Self {
        Self::new(SW_ERROR_ARGUMENT, message)
    }
}

impl From<maxwell::Error> for Failure {
    fn from(error: maxwell::Error) -> Self {
        match error.kind {
            maxwell::ErrorKind::SharedLocation(_) => Self::new(SW_ERROR_SHARED_LOCATION, error),
            _ => Self::new(SW_ERROR_REFUSED, error),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Maxwell(error) => error.into(),
            _ => Self::new(SW_ERROR_REFUSED, error),
        }
    }
}

impl From<cache::Error> for Failure {
    fn from(error: cache::Error) -> Self {
        Self::new(SW_ERROR_STALE, error)
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// A message may quote a shader's names, which may hold a zero.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no zero is left")
}

/// Runs the body of a call.
pub(crate) fn call(body: impl FnOnce() -> Outcome) -> SwStatus {
    let failure = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return SW_OK,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Failure::new(SW_ERROR_INTERNAL, format!("the recompiler panicked: {}", text.unwrap_or("no reason given")))
        }
    };
    // It is gone when a destructor calls us at the end of a thread.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&failure.message)));
    failure.status
}

/// Runs the body of a call that makes a handle.
pub(crate) fn make<T>(out: Option<&mut *mut T>, body: impl FnOnce() -> Outcome<T>) -> SwStatus {
    call(|| {
        let out = required(out, "out")?;
        *out = std::ptr::null_mut();
        *out = Box::into_raw(Box::new(body()?));
        Ok(())
    })
}

pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| Failure::argument(format!("`{name}` is NULL")))
}

/// Why the last call that failed on this thread did so. It is never NULL, and lives until another fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn sw_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_leaves_no_handle() {
        let mut handle = std::ptr::dangling_mut::<u8>();
        assert_eq!(make(Some(&mut handle), || panic!("planted\0{}", 1 + 1)), SW_ERROR_INTERNAL);
        assert!(handle.is_null());
        LAST_ERROR.with_borrow(|text| assert_eq!(text.to_str(), Ok("the recompiler panicked: planted\\02")));
    }
}
