//! Backtraces, as sanitizers, debuggers and our own workers print them: `#3 0x4a2f in fold(int) fold.c:7`.

use crate::text::without_paths;

const MAX_FRAMES: usize = 32;
/// Enough to tell the callers of a shared helper apart, and few enough to be the same from any entry point.
const TELLING_FRAMES: usize = 3;
/// How the names start of what only reports or delivers a crash.
const MESSENGERS: [&str; 13] = [
    "__",
    "abort",
    "raise",
    "gsignal",
    "pthread_kill",
    "libc.so",
    "libc-",
    "libstdc++",
    "libgcc",
    "std::terminate",
    "_Unwind",
    "std::sys::",
    "std::process::abort",
];

fn frame(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.trim_start().strip_prefix('#')?.split_once(' ')?;
    let rest = rest.trim_start();
    let after_address = rest.strip_prefix("0x").map_or(rest, |rest| rest.split_once(' ').map_or("", |(_, rest)| rest));
    Some((number.parse().ok()?, after_address.trim().trim_start_matches("in ")))
}

pub fn is_frame(line: &str) -> bool {
    frame(line).is_some()
}

/// Those of the first backtrace in what a process printed.
pub fn frames(output: &str) -> Vec<String> {
    let numbered = output.lines().filter_map(frame).skip_while(|&(number, _)| number != 0);
    let first = numbered.enumerate().take_while(|&(position, (number, _))| position == number);
    first.take(MAX_FRAMES).map(|(_, (_, text))| without_paths(&super::os::with_symbol(text))).collect()
}

/// The function, or where it has no name the library and the offset.
fn function(frame: &str) -> &str {
    let frame = frame.trim_start_matches("(anonymous namespace)::").trim_start_matches('(');
    frame.split([' ', '(', ')', '<']).next().unwrap_or_default()
}

/// The innermost functions. There are none if the crash is in code that was made at run time, or if a worker was
/// killed while it waited for a command. That signal may also come to the thread that waits for requests.
pub fn telling(frames: &[String]) -> Vec<String> {
    if frames.iter().any(|frame| frame.contains("subject::command::") || frame.contains("StdinLock")) {
        return Vec::new();
    }
    let is_messenger = |name: &&str| MESSENGERS.iter().any(|start| name.starts_with(start));
    let names = frames.iter().map(|frame| function(frame)).skip_while(is_messenger);
    names.take_while(|name| !matches!(*name, "" | "??")).take(TELLING_FRAMES).map(str::to_owned).collect()
}

/// Where a debugger saw a program fault, down to the instruction. `None` where many faults would look alike there: in
/// an interpreter, or in a call that sends a signal.
pub fn site(output: &str) -> Option<String> {
    const DEPTH: usize = 5;
    const SHARED: [&str; 8] = ["Py", "Perl_", "ffi_", "rb_", "v8::", "kill", "raise", "abort"];
    let lines: Vec<_> = output.lines().filter(|line| is_frame(line)).collect();
    let names: Vec<_> = lines.iter().filter_map(|line| frame(line)).map(|(_, text)| function(text)).collect();
    let is_shared = names.iter().any(|name| SHARED.iter().any(|part| name.contains(part)));
    let place = |line: &&str| match line.split_whitespace().nth(1) {
        Some(address) if address.starts_with("0x") => address.to_owned(),
        _ => line.rsplit(" at ").next().unwrap_or_default().to_owned(),
    };
    let is_telling = !is_shared && names.len() >= TELLING_FRAMES && names[0] != "??";
    is_telling.then(|| lines.iter().take(DEPTH).map(place).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::{frames, telling};

    #[test]
    fn a_sanitizers_first_stack_names_the_place() {
        let report = "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60
    #0 0x4c1 in __interceptor_memcpy (/opt/tool+0x4c1)
    #1 0x5a0 in opt::Fold(int) /home/me/fold.cpp:7:3
    #2 0x5f0  (/opt/tool+0x5f0)
freed by thread T0 here:
    #0 0x4d0 in free";
        assert_eq!(frames(report)[1..], ["opt::Fold(int) fold.cpp:7:3", "(tool+0x5f0)"]);
        assert_eq!(telling(&frames(report)), ["opt::Fold", "tool+0x5f0"]);
        assert_eq!(telling(&frames("#0  0x7f01 in ?? ()\n#1  0x55 in main () at a.c:3")), [""; 0]);
    }

    #[test]
    fn the_thread_that_waits_for_requests_names_no_place() {
        let waiting = ["libc.so.6+0xf7a0c", "std::io::read_until", "<std::io::stdio::StdinLock as BufRead>::read_line"];
        assert_eq!(telling(&waiting.map(str::to_owned)), [""; 0]);
    }
}
