//! What the fuzz target needs to know of naga: how to run it, what it does not support, and its known bugs.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{back, front};
use shadewright::harness::{Config, Failure};
use shadewright::target::Feature;
use std::error::Error;
use std::sync::LazyLock;

const SUPPORTED: [Feature; 2] = [Feature::Int64, Feature::Float64];

pub static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let features = Feature::ALL.iter().filter(|feature| !SUPPORTED.contains(feature)).map(|feature| feature.name());
    let statements =
        ["atomics", "convergent", "images", "layouts", "matrices", "specialisation_constants", "system_values"];
    Config::default().without(features.chain(statements)).expect("the names are Shadewright's")
});

/// Parts of the signatures of bugs that have been seen, so that a run goes on to new ones.
const KNOWN: [&str; 2] = ["VUID-StandaloneSpirv-None-10684", "VUID-StandaloneSpirv-OpControlBarrier-04650"];

pub fn is_known(failure: &Failure) -> bool {
    KNOWN.iter().any(|part| failure.signature().contains(part))
}

pub fn round_trip(words: &[u32]) -> Result<Vec<u32>, Box<dyn Error>> {
    // The defaults adapt a module to WebGPU, which changes what it computes.
    let reading = front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
    let [_, major, minor, _] = words[1].to_be_bytes();
    let writing = back::spv::Options {
        lang_version: (major, minor),
        flags: back::spv::WriterFlags::empty(),
        ..Default::default()
    };
    let module = front::spv::Frontend::new(words.iter().copied(), &reading).parse()?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    if !module.overrides.is_empty() {
        // naga's caller must give them their values. With the defaults, a case that sets one would get a wrong result.
        return Err("specialisation constants are not supported, since naga writes none".into());
    }
    Ok(back::spv::write_vec(&module, &info, &writing, None)?)
}
