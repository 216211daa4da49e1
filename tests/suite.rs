//! The suite as a library: generators, oracles, the evaluator, the reducer, campaigns and devices.

mod campaign;
mod check;
mod corrected_rules;
mod device;
mod evaluator;
mod faults;
mod generator;
mod harness;
mod hosts;
mod inputs;
mod oracles;
mod oracles_meaning;
mod pipeline_oracles;
mod ranges;
mod reduce;
mod refusals;
mod targets;
mod validator_limits;
