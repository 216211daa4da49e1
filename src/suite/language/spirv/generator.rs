//! Cases around the SPIR-V generator's modules.

use crate::case::Case;
use crate::language::Source;
use crate::language::ir::generator::{BYTES, Construct, Options, host};
use arbitrary::Unstructured;
use shadewright_recompiler::ir::Scalar;
use shadewright_recompiler::target::{Feature, Features, SpirvVersion};
use shadewright_recompiler::{Optimisation, Profile};
use shadewright_spirv::dice::{Dice, Records};
use shadewright_spirv::generate::{self, Generated, Optional};
use shadewright_spirv::text::{Numbering, assemble};

// In percent of the cases.
const AS_WRITTEN: u32 = 20;
/// The host has every feature, so the output may need nothing that the source does not.
const COMPLETE_HOST: u32 = 40;
/// Any other host lacks each feature that can be lowered so often.
const LACKING_FEATURE: u32 = 30;
const UNIFORM_ROWS: u32 = 30;
const PER_VERTEX_BLOCK: u32 = 50;

/// Makes a case from up to [`BYTES`] bytes. Of the options, the stage, the profile and the device count, and
/// of what is to be left out, whatever is [`Optional`].
pub fn generate(bytes: &mut Unstructured<'_>, options: &Options) -> Case {
    let mut records = Records::new(bytes.bytes(bytes.len().min(BYTES)).unwrap_or_default());
    let mut dice = records.roll();
    let profile = options.profile.unwrap_or_else(|| profile(&mut dice));
    let optimisation = if dice.chance(AS_WRITTEN) { Optimisation::AsWritten } else { Optimisation::Full };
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
        without: lacking_optionals(&profile, options),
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

/// What the recompiler lowers is only left out for a host that must run the module itself.
fn lacking_optionals(profile: &Profile, options: &Options) -> u32 {
    use Feature::*;
    let float_modes = [DenormPreserve32, DenormFlush32, SignedZeroInfNan32, RoundNearestEven32, RoundTowardZero32];
    let needs: [(Optional, &[Feature]); 12] = [
        (Optional::VulkanMemoryModel, &[VulkanMemoryModel, MemoryModelDeviceScope]),
        (Optional::FloatModes, &float_modes),
        (Optional::InputOutput16, &[InputOutput16]),
        (Optional::Terminate, &[TerminateInvocation]),
        (Optional::Demote, &[Demote]),
        (Optional::DeviceAddresses, &[DeviceAddress]),
        (Optional::DotProducts, &[IntegerDotProduct]),
        (Optional::StencilExport, &[StencilExport]),
        (Optional::SparseResidency, &[SparseResidency]),
        (Optional::WideTexels, &[Int64Images]),
        (Optional::VariableOffsets, &[VariableOffsets]),
        (Optional::ComputeDerivatives, &[ComputeDerivativeQuads, ComputeDerivativeLinear]),
    ];
    let wanted = options.without.restrict(Profile { features: Features::ALL, ..*profile });
    let is_lacking = |&feature: &Feature| {
        !wanted.has(feature) || !profile.has(feature) && (options.device.is_some() || !is_lowered(feature))
    };
    let lacking = needs.into_iter().filter(|(_, features)| features.iter().any(is_lacking));
    let pointers = (!options.without.allows(Construct::VariablePointers)).then_some(Optional::VariablePointers);
    // A device is only known to take such instructions from Vulkan 1.3 on.
    let is_old_device = options.device.is_some() && profile.spirv_version < SpirvVersion::V1_6;
    let notes = is_old_device.then_some(Optional::NonSemanticInfo);
    lacking.map(|(optional, _)| optional).chain(pointers).chain(notes).map(|optional| 1 << optional as u32).sum()
}

fn is_lowered(feature: Feature) -> bool {
    use Feature::*;
    host::is_lowered(feature)
        || matches!(feature, UniformStorage8 | UniformStorage16 | PushConstant8 | PushConstant16)
        || matches!(feature, UniformStandardLayout | ScalarBlockLayout | VulkanMemoryModel | MemoryModelDeviceScope)
        || matches!(feature, SubgroupShuffleRelative | SubgroupArithmetic | SubgroupClustered | SubgroupQuad)
        || matches!(feature, SubgroupExtendedTypes | IntegerDotProduct | TerminateInvocation)
}

/// It has all that cannot be lowered.
fn profile(dice: &mut Dice) -> Profile {
    let percent = if dice.chance(COMPLETE_HOST) { 0 } else { LACKING_FEATURE };
    let lacking = Feature::ALL.iter().copied().filter(|&feature| is_lowered(feature) && dice.chance(percent));
    Profile {
        features: lacking.fold(Features::ALL, Features::without),
        spirv_version: dice.pick(&[SpirvVersion::V1_3, SpirvVersion::V1_5, SpirvVersion::V1_6]),
        lower_ubo_vec4: dice.chance(UNIFORM_ROWS),
        per_vertex_block: dice.chance(PER_VERTEX_BLOCK),
        ..Profile::default()
    }
}
