//! Profiles, and what a program may use on one without being refused.

use super::device::DeviceLimits;
use shadewright_recompiler::ir::{
    BuiltIn, DenormMode, FloatControls, FloatMode, Form, Format, Mapping, Op, RoundingMode, Scalar, Stage, Traits,
};
use shadewright_recompiler::target::{Feature, Features, Profile, SpirvVersion, Workaround, Workarounds};
use shadewright_spirv::dice::Dice;

/// A host that can run `stages`.
pub(crate) fn profile(dice: &mut Dice, stages: &[Stage]) -> Profile {
    let percent = dice.pick(&[60, 80, 90, 97]);
    let features: Features = Feature::ALL
        .iter()
        .copied()
        .filter(|&feature| dice.chance(if is_lowered(feature) { 55 } else { percent }))
        .collect();
    Profile {
        spirv_version: dice.pick(SpirvVersion::ALL),
        features: stages.iter().filter_map(|&stage| stage_feature(stage)).fold(features, Features::with),
        max_clip_distances: dice.pick(&[8, 8, 8, 6, 4, 1]),
        lower_ubo_vec4: dice.chance(40),
        per_vertex_block: dice.chance(50),
        unified_bindings: dice.chance(50),
        subgroup_size: None,
        storage_buffer_alignment: 1,
        robust_buffer_access2: false,
        workarounds: workarounds(dice),
        max_loop_iterations: None,
    }
}

/// A third of hosts have some.
pub(super) fn workarounds(dice: &mut Dice) -> Workarounds {
    let percent = dice.pick(&[0, 0, 0, 0, 30, 70]);
    Workaround::ALL.iter().copied().filter(|_| dice.chance(percent)).collect()
}

pub(super) fn stage_feature(stage: Stage) -> Option<Feature> {
    match stage {
        Stage::TessControl | Stage::TessEval => Some(Feature::Tessellation),
        Stage::Geometry => Some(Feature::Geometry),
        _ => None,
    }
}

/// Whether programs use it on hosts that lack it, which is then worth doing often.
pub(crate) fn is_lowered(feature: Feature) -> bool {
    use Feature::*;
    matches!(feature, Int8 | Int16 | Float16 | Demote | TerminateInvocation | TrinaryMinMax | IntegerDotProduct)
        || matches!(feature, Storage8 | Storage16 | UniformStorage8 | UniformStorage16 | PushConstant8 | PushConstant16)
        || matches!(feature, Float32AtomicAdd | Float64AtomicAdd | Float32AtomicMinMax | Float64AtomicMinMax)
        || matches!(feature, UniformStandardLayout | ScalarBlockLayout | VulkanMemoryModel | MemoryModelDeviceScope)
        || matches!(feature, SubgroupShuffleRelative | SubgroupArithmetic | SubgroupClustered | SubgroupRotate)
        || matches!(feature, SubgroupExtensions | SubgroupExtendedTypes | Maintenance5)
        || matches!(feature, LayerOutsideGeometry | MultiViewport | ViewportMask)
}

/// The last field says whether programs use the 64-bit types that it lacks. Comparable ones do not, since a float that
/// may lie anywhere in a range has no bits to compute with.
#[derive(Clone, Copy)]
pub(super) struct Host(pub Profile, pub Option<DeviceLimits>, pub bool);

impl Host {
    pub fn has(self, feature: Feature) -> bool {
        self.0.has(feature)
    }

    pub fn device(self) -> Option<DeviceLimits> {
        self.1
    }

    fn without(mut self, features: &[Feature]) -> Self {
        self.0.features = features.iter().copied().fold(self.0.features, Features::without);
        self
    }

    /// What it has in one stage.
    pub fn in_stage(self, stage: Stage) -> Self {
        use Feature::*;
        let has_subgroups = self.device().is_none_or(|limits| limits.has_subgroups_in(stage));
        if has_subgroups { self } else { self.without(&[SubgroupBasic, SubgroupVote, SubgroupBallot, SubgroupShuffle]) }
    }

    /// What it has in vertex attributes.
    pub fn in_attributes(self) -> Self {
        let is_wide = self.device().is_none_or(|limits| limits.wide_attributes);
        if is_wide { self } else { self.without(&[Feature::Int64, Feature::Float64]) }
    }

    fn has_all(self, features: &[Feature]) -> bool {
        features.iter().all(|&feature| self.has(feature))
    }

    fn takes_wide(self, scalar: Scalar) -> bool {
        self.has_arithmetic(scalar) || self.2 && self.device().is_none()
    }

    pub fn computes(self, scalar: Scalar, modes: &FloatControls) -> bool {
        match scalar {
            Scalar::I64 | Scalar::F64 => self.takes_wide(scalar),
            Scalar::F16 => self.has(Feature::Float16) || modes.f16.is_ieee_default() && modes.f32.is_ieee_default(),
            _ => true,
        }
    }

    /// Whether it has a type that programs compute with, so that it is not lowered.
    pub fn has_arithmetic(self, scalar: Scalar) -> bool {
        match scalar {
            Scalar::I8 => self.has(Feature::Int8),
            Scalar::I16 => self.has(Feature::Int16),
            Scalar::F16 => self.has(Feature::Float16),
            Scalar::I64 => self.has(Feature::Int64),
            Scalar::F64 => self.has(Feature::Float64),
            _ => true,
        }
    }

    /// Whether the type may lie at a device address. The word around a narrow scalar there need not exist.
    pub fn addresses(self, scalar: Scalar) -> bool {
        match scalar {
            Scalar::I8 => {
                self.has_all(&[Feature::Int8, Feature::Storage8]) && self.0.spirv_version >= SpirvVersion::V1_3
            }
            Scalar::I16 | Scalar::F16 => self.has_all(&[Feature::Int16, Feature::Storage16]),
            _ => true,
        }
    }

    /// Whether inputs and outputs may have the type.
    pub fn passes(self, scalar: Scalar) -> bool {
        match scalar {
            Scalar::Bool | Scalar::I8 => false,
            Scalar::I16 => self.has_all(&[Feature::InputOutput16, Feature::Int16]),
            Scalar::F16 => self.has_all(&[Feature::InputOutput16, Feature::Float16]),
            Scalar::I32 | Scalar::F32 => true,
            Scalar::I64 | Scalar::F64 => self.takes_wide(scalar),
        }
    }

    pub fn has_atomics(self, scalar: Scalar, in_buffer: bool) -> bool {
        scalar.bits() == 32
            || self.has_all(&[Feature::Int64, Feature::Int64Atomics])
                && (!in_buffer || self.has(Feature::DescriptorAliasing))
    }

    pub fn has_format(self, format: Format) -> bool {
        use Format::*;
        if self.device().is_some_and(|limits| limits.storage_formats >> format as u8 & 1 == 0) {
            return false;
        }
        if format.is_wide() {
            // A device is never given such texels.
            return self.device().is_none()
                && self.has_all(&[Feature::Int64, Feature::Int64Atomics, Feature::Int64Images]);
        }
        self.has(Feature::StorageImageExtendedFormats)
            || matches!(format, Rgba32f | Rgba16f | R32f | Rgba8 | Rgba8Snorm)
            || matches!(format, Rgba32i | Rgba16i | Rgba8i | R32i | Rgba32ui | Rgba16ui | Rgba8ui | R32ui)
    }

    /// Whether it has the subgroups of Vulkan 1.1, rather than the extensions before them.
    pub fn has_core_subgroups(self) -> bool {
        self.0.spirv_version >= SpirvVersion::V1_3 && self.has(Feature::SubgroupBasic)
    }

    /// SPIR-V 1.3 and 1.4 broadcast from a constant lane only, so any other takes a shuffle. A guard computes the lane.
    pub fn broadcasts_from_computed_lanes(self) -> bool {
        !matches!(self.0.spirv_version, SpirvVersion::V1_3 | SpirvVersion::V1_4) || self.has(Feature::SubgroupShuffle)
    }

    /// A composed operation counts if the host has all that its definition may take.
    pub fn runs(self, op: Op) -> bool {
        use Feature::{SubgroupBallot, SubgroupBasic, SubgroupShuffle, SubgroupVote};
        let Mapping::Subgroup(_, extension) = op.row().spirv else { return true };
        if op.is(Traits::COMPOSED) {
            let shuffles =
                matches!(op.row().form, Form::Reduction(_)) || (Op::ShuffleXor..=Op::QuadSwapDiagonal).contains(&op);
            return self.has_all(&[SubgroupBasic, SubgroupVote, SubgroupBallot])
                && (!shuffles || self.has_core_subgroups() && self.has(SubgroupShuffle));
        }
        let feature = match op {
            Op::VoteAll | Op::VoteAny | Op::VoteEqual => Feature::SubgroupVote,
            Op::Shuffle => Feature::SubgroupShuffle,
            _ => Feature::SubgroupBallot,
        };
        self.has_all(&[feature, Feature::SubgroupBasic]) && (extension.is_some() || self.has_core_subgroups())
    }

    pub fn has_builtin(self, builtin: BuiltIn, stage: Stage) -> bool {
        use {BuiltIn as B, Feature::*};
        let outside_geometry = matches!(stage, Stage::Vertex | Stage::TessEval);
        self.has_all(match builtin {
            B::PointSize if stage != Stage::Vertex => &[TessGeometryPointSize],
            B::ClipDistance => &[ClipDistance],
            B::CullDistance => &[CullDistance],
            // What the host lacks of these is dropped, or goes through a layer stage.
            B::Layer | B::ViewportIndex | B::ViewportMask if self.device().is_none() => &[Geometry],
            B::Layer | B::ViewportIndex if outside_geometry => &[Geometry, MultiViewport, LayerOutsideGeometry],
            B::Layer => &[Geometry],
            B::ViewportIndex => &[Geometry, MultiViewport],
            B::ViewportMask => &[Geometry, MultiViewport, LayerOutsideGeometry, ViewportMask],
            B::PrimitiveId if stage == Stage::Fragment => &[Geometry],
            B::BaseVertex | B::BaseInstance | B::DrawIndex => &[DrawParameters],
            B::ViewIndex => &[Multiview],
            B::SampleId | B::SamplePosition => &[SampleRateShading],
            B::ShadingRate | B::PrimitiveShadingRate => &[FragmentShadingRate],
            B::FragStencilRef => &[StencilExport],
            B::FragSize => &[FragmentDensity],
            B::BaryCoord | B::BaryCoordNoPerspective => &[FragmentBarycentric],
            B::NumSubgroups | B::SubgroupId => return self.has_core_subgroups(),
            B::SubgroupSize | B::SubgroupInvocationId if self.has_core_subgroups() => &[],
            B::SubgroupSize | B::SubgroupInvocationId => &[SubgroupBasic, SubgroupBallot],
            B::SubgroupEqMask | B::SubgroupGeMask | B::SubgroupGtMask | B::SubgroupLeMask | B::SubgroupLtMask => {
                &[SubgroupBasic, SubgroupBallot]
            }
            _ => &[],
        })
    }

    /// Float modes that the host can keep.
    pub fn float_controls(self, dice: &mut Dice, special_percent: u32) -> FloatControls {
        use Feature::*;
        let mut mode = |exists: bool, [preserve, flush, nearest, toward_zero, special]: [Feature; 5]| {
            let denorms = dice.maybe(50, &[(preserve, DenormMode::Preserve), (flush, DenormMode::Flush)]);
            let rounding =
                dice.maybe(40, &[(nearest, RoundingMode::NearestEven), (toward_zero, RoundingMode::TowardZero)]);
            let has = |feature| exists && self.has(feature);
            FloatMode {
                denorms: denorms.and_then(|(feature, mode)| has(feature).then_some(mode)),
                rounding: rounding.and_then(|(feature, mode)| has(feature).then_some(mode)),
                preserve_signed_zero_inf_nan: dice.chance(special_percent) && has(special),
            }
        };
        FloatControls {
            f16: mode(
                self.has(Float16),
                [DenormPreserve16, DenormFlush16, RoundNearestEven16, RoundTowardZero16, SignedZeroInfNan16],
            ),
            f32: mode(
                true,
                [DenormPreserve32, DenormFlush32, RoundNearestEven32, RoundTowardZero32, SignedZeroInfNan32],
            ),
            f64: mode(
                self.takes_wide(Scalar::F64),
                [DenormPreserve64, DenormFlush64, RoundNearestEven64, RoundTowardZero64, SignedZeroInfNan64],
            ),
        }
    }
}
