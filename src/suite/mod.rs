//! The fuzzing and differential-testing suite. The recompiler never imports it.

pub mod amber;
pub mod campaign;
pub mod case;
mod case_file;
pub mod check;
pub mod device;
pub mod evaluator;
pub mod exec;
pub mod files;
pub mod foreign;
pub mod generator;
mod guest;
pub mod input;
pub mod interpreter;
pub mod isolation;
pub mod maxwell;
pub mod oracles;
pub mod panic;
pub mod recompile;
pub mod reduce;
pub mod report;
pub mod subjects;
pub mod targets;
pub mod triage;
mod verdict;
