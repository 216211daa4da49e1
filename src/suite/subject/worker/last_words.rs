//! Has a worker print its stack when a signal ends it, so that a driver's crashes can be told apart.

use std::ffi::{CStr, c_int, c_void};
use std::io::Write;

/// What a supervisor sends to learn where a worker hangs.
pub const ASKS_FOR_STACK: c_int = libc::SIGQUIT;
const FATAL: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT, ASKS_FOR_STACK];
/// For the handler, since the thread's own stack may be what has run out.
const SPARE_STACK_BYTES: usize = 1 << 18;
const MAX_FRAMES: usize = 40;
/// Stands for this program in a frame, whose function the supervisor can then name.
const OWN_PROGRAM: &str = "worker";

pub fn install() {
    // The unwinder sets itself up on first use, which a handler must not do.
    backtrace::trace(|_| true);
    let spare = vec![0_u8; SPARE_STACK_BYTES].leak();
    // SAFETY: both structs are plain data for which zeros are valid, and the spare stack is never freed.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        (stack.ss_sp, stack.ss_size) = (spare.as_mut_ptr().cast(), spare.len());
        libc::sigaltstack(&stack, std::ptr::null_mut());
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = print_stack as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
        for signal in FATAL {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// The library that holds an address, and where it is loaded.
fn library_of(address: *const c_void) -> Option<(&'static CStr, usize)> {
    // SAFETY: `dladdr` takes any address, and fills the struct with a name that lives as long as the library does.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| (CStr::from_ptr(info.dli_fname), info.dli_fbase as usize))
    }
}

fn own_base() -> usize {
    library_of(own_base as *const c_void).map_or(0, |(_, base)| base)
}

/// It allocates nothing and takes no lock, since the heap may be what is broken.
extern "C" fn print_stack(signal: c_int) {
    let mut number = 0;
    let print = |frame: &backtrace::Frame| {
        // This handler's own frames come before the system's that called it.
        if number == 0 && library_of(frame.ip()).is_some_and(|(_, base)| base == own_base()) {
            return true;
        }
        let mut line = std::io::Cursor::new([0_u8; 256]);
        let _ = match library_of(frame.ip()) {
            Some((path, base)) => {
                let name = if base == own_base() { OWN_PROGRAM } else { path.to_str().unwrap_or_default() };
                let name = name.rsplit('/').next().unwrap_or(name);
                write!(line, "\n#{number} {name}+{:#x}\n", frame.ip() as usize - base)
            }
            None => write!(line, "\n#{number} ??\n"),
        };
        // SAFETY: the cursor's position is within its buffer.
        unsafe { libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize) };
        number += 1;
        number < MAX_FRAMES
    };
    // SAFETY: only the crate's own lock is skipped, and nothing else in a worker unwinds through the crate. The
    // handler has been reset, so the signal that is raised again ends the process.
    unsafe {
        backtrace::trace_unsynchronized(print);
        libc::raise(signal);
    }
}

/// A worker is this same program, so its frames have the names that the same offsets have here.
pub fn with_symbol(frame: &str) -> String {
    let offset =
        frame.strip_prefix(OWN_PROGRAM).and_then(|rest| usize::from_str_radix(rest.strip_prefix("+0x")?, 16).ok());
    let mut name = None;
    if let Some(offset) = offset {
        backtrace::resolve(own_base().wrapping_add(offset) as *mut c_void, |symbol| {
            name = symbol.name().map(|name| format!("{name:#}"));
        });
    }
    name.unwrap_or_else(|| frame.to_owned())
}
