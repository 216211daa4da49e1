//! Cases around the SPIR-V generator's modules.

use crate::case::Case;
use crate::language::Source;
use crate::language::ir::generator::{BYTES, Options, host};
use arbitrary::Unstructured;
use shadewright_recompiler::ir::Scalar;
use shadewright_recompiler::target::{Feature, Features, SpirvVersion};
use shadewright_recompiler::{Optimisation, Profile};
use shadewright_spirv::dice::{Dice, Records};
use shadewright_spirv::generate::{self, Generated};
use shadewright_spirv::text::{Numbering, assemble};

/// Makes a case from up to [`BYTES`] bytes. Of the options, only the stage, the profile and the device count.
pub fn generate(bytes: &mut Unstructured<'_>, options: &Options) -> Case {
    let mut records = Records::new(bytes.bytes(bytes.len().min(BYTES)).unwrap_or_default());
    let mut dice = records.roll();
    let profile = options.profile.unwrap_or_else(|| profile(&mut dice));
    let optimisation = if dice.chance(20) { Optimisation::AsWritten } else { Optimisation::Full };
    // Our front end takes every layout. A subject's host is only known to have the standard ones.
    let scalar_block_layout = options.device.map_or(!options.comparable, |device| device.scalar_block_layout);
    let device = options.device.map(|device| generate::Device {
        minor: profile.spirv_version as u32,
        subgroup_size: device.subgroup_size,
        has_geometry: profile.has(Feature::Geometry),
        has_tessellation: profile.has(Feature::Tessellation),
        has_trinary_min_max: profile.has(Feature::TrinaryMinMax),
        lacking_scalars: lacking_scalars(&profile),
    });
    let shape = generate::Options {
        stage: options.stage,
        scalar_block_layout,
        device,
        without: if device.is_some() { u32::MAX } else { 0 },
    };
    let Generated { minor, assembly, inputs } = generate::generate(&mut records, shape);
    let words = assemble(&assembly, minor, Numbering::Afresh).expect("the generator writes assembly");
    Case { profile, optimisation, inputs, source: Source::Spirv(vec![words]), ..Case::default() }
}

fn lacking_scalars(profile: &Profile) -> u32 {
    let needs: [(Scalar, &[Feature]); 5] = [
        (Scalar::I8, &[Feature::Int8, Feature::Storage8]),
        (Scalar::I16, &[Feature::Int16, Feature::Storage16]),
        (Scalar::F16, &[Feature::Float16, Feature::Storage16]),
        (Scalar::I64, &[Feature::Int64, Feature::Int64Atomics]),
        (Scalar::F64, &[Feature::Float64]),
    ];
    let lacking = needs.into_iter().filter(|(_, features)| !features.iter().all(|&feature| profile.has(feature)));
    lacking.map(|(scalar, _)| 1 << scalar as u32).sum()
}

/// It has all that cannot be lowered.
fn profile(dice: &mut Dice) -> Profile {
    let lacking = Feature::ALL.iter().copied().filter(|&feature| host::is_lowered(feature) && dice.chance(30));
    Profile {
        features: lacking.fold(Features::ALL, Features::without),
        spirv_version: dice.pick(&[SpirvVersion::V1_3, SpirvVersion::V1_5, SpirvVersion::V1_6]),
        lower_ubo_vec4: dice.chance(30),
        per_vertex_block: dice.chance(50),
        ..Profile::default()
    }
}
