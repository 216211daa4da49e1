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
const UNSUPPORTED: [&str; 11] = [
    "unsupported",
    "not supported",
    "unknown",
    "not implemented",
    "unimplemented",
    "not allowed",
    "capabilit",
    "infinit",
    "atomic",
    "align",
    "host-shareable",
];

pub(super) fn transform(input: Framed<'_>) -> Product {
    match round_trip(input) {
        Ok(words) => Product::Module(words),
        Err(message) if is_unsupported(&message) => Product::Declined(message),
        Err(message) => Product::Rejected(Rejection::new(&message)),
    }
}

fn is_unsupported(message: &str) -> bool {
    // In lower case it would also be a part of `Determinant`.
    message.contains("NaN") || UNSUPPORTED.iter().any(|words| message.to_lowercase().contains(words))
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
    if !module.overrides.is_empty() {
        // naga's caller must give them their values. With the defaults, a case that sets one would get a wrong result.
        return Err("specialisation constants are not supported, since naga writes none".to_owned());
    }
    back::spv::write_vec(&module, &info, &writing, None).map_err(root_cause)
}

fn root_cause(error: impl Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_has_nan_in_it_is_no_decline() {
        assert!(is_unsupported("Float literal is NaN"));
        assert!(!is_unsupported("Argument [0] to Determinant as expression [3] has an invalid type."));
    }

    #[test]
    fn naga_is_not_blamed_for_a_specialisation_constant() {
        let words = [
            [0x0723_0203, 0x1_0000, 0, 3, 0].as_slice(),
            &[0x2_0011, 1],        // OpCapability Shader
            &[0x3_000e, 0, 1],     // OpMemoryModel Logical GLSL450
            &[0x4_0047, 2, 1, 0],  // OpDecorate %2 SpecId 0
            &[0x4_0015, 1, 32, 0], // %1 = OpTypeInt 32 0
            &[0x4_0032, 1, 2, 7],  // %2 = OpSpecConstant %1 7
        ]
        .concat();
        let product = transform(Framed::new(&words).unwrap());
        assert!(matches!(product, Product::Declined(why) if why.starts_with("specialisation constants")));
    }
}
