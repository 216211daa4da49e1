//! The fuzzing and differential-testing suite. It is public only for the program, the fuzz targets and the tests, and
//! may change in any version.

#![deny(unsafe_code)]

pub mod amber;
pub mod campaign;
pub mod case;
pub mod cause;
pub mod check;
pub mod files;
pub mod harness;
pub mod input;
pub mod language;
pub mod libfuzzer;
pub mod oracle;
pub mod panic;
pub mod recompile;
pub mod reduce;
pub mod report;
pub mod run;
pub mod subject;
pub mod text;
mod texture_info;
mod topology;
pub mod triage;
mod verdict;
