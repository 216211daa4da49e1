//! A round trip through naga's IR.

use super::{Product, Rejection};
use crate::language::ir::generator::{Construct, Omission};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{back, front};
use shadewright_recompiler::target::Feature;
use shadewright_spirv::module::Framed;
use std::error::Error;

/// What naga's front end declines always or nearly so. A case is large, so with these hardly one would get through.
pub(super) fn omissions() -> impl Iterator<Item = Omission> {
    use Feature::*;
    const TAKEN: [Feature; 11] = [
        Int64,
        Float64,
        Int64Atomics,
        Float32AtomicAdd,
        DynamicIndexing,
        Maintenance5,
        ClipDistance,
        CullDistance,
        Multiview,
        SampleRateShading,
        FragmentBarycentric,
    ];
    let features = Feature::ALL.iter().copied().filter(|feature| !TAKEN.contains(feature)).map(Omission::Feature);
    features.chain([Construct::Images, Construct::Convergent].map(Omission::Construct))
}

/// Words of its errors that only say that WebGPU, and so naga, has no such thing.
const UNSUPPORTED: [&str; 12] = [
    "unsupported",
    "not supported",
    "unknown",
    "not implemented",
    "unimplemented",
    "not allowed",
    "capabilit",
    "nan",
    "infinit",
    "atomic",
    "align",
    "host-shareable",
];

pub(super) fn transform(input: Framed<'_>) -> Product {
    match round_trip(input) {
        Ok(words) => Product::Module(words),
        Err(message) if UNSUPPORTED.iter().any(|words| message.to_lowercase().contains(words)) => {
            Product::Declined(message)
        }
        Err(message) => Product::Rejected(Rejection::new(&message)),
    }
}

fn round_trip(input: Framed<'_>) -> Result<Vec<u32>, String> {
    // The defaults adapt a module to WebGPU, which changes what it computes.
    let reading = front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
    let writing = back::spv::Options {
        lang_version: (1, input.minor_version()),
        flags: back::spv::WriterFlags::empty(),
        ..Default::default()
    };
    let module = front::spv::Frontend::new(input.words().iter().copied(), &reading).parse().map_err(root_cause)?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).map_err(root_cause)?;
    back::spv::write_vec(&module, &info, &writing, None).map_err(root_cause)
}

fn root_cause(error: impl Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}
