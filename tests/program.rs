//! The `shadewright` program, as users run it.

mod baseline;
mod cli;
#[cfg(target_os = "linux")]
mod cpp_host;
mod examples;
#[cfg(target_os = "linux")]
mod feedback;
#[cfg(target_os = "linux")]
mod learning;
mod mutate;
#[cfg(target_os = "linux")]
mod planted;
#[cfg(unix)]
mod raw_modules;
#[cfg(unix)]
mod seeds;
mod stored;
mod subjects;
mod workflows;

// The benchmark history is kept by a program that only `ci/bench` builds.
#[allow(dead_code)]
#[path = "../benches/track/gate.rs"]
mod gate;
#[allow(dead_code)]
#[path = "../benches/track/history.rs"]
mod history;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
