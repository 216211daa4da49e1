//! What changes for cases that are to run on a device.

use super::capture;
use super::host::{self, Host};
use super::interface::{Interface, Usage};
use super::pipeline::Blueprint;
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::{
    BuiltIn, InputTopology, Modes, OutputTopology, Role, Stage, TessPrimitive, TessSpacing,
};
use shadewright_recompiler::target::{Feature, Float, Profile, RuntimeInfo, SpirvVersion, Workaround};
use shadewright_spirv::dice::Dice;
use shadewright_spirv::machine::{Assembly, Draw};

/// So that the points of all have tiles.
const MAX_PATCHES: u32 = 3;

/// What a device can do that its [`Profile`] does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceLimits {
    pub subgroup_size: u32,
    /// Bit `stage as u8` is set for each stage that has subgroup operations.
    pub subgroup_stages: u8,
    /// It has the votes and ballots of the extensions before Vulkan 1.1.
    pub subgroup_extensions: bool,
    /// Bit `format as u8` is set for each format of storage images and storage texel buffers.
    pub storage_formats: u64,
    /// Vertex attributes may have 64-bit scalars.
    pub wide_attributes: bool,
    pub dual_source: bool,
    #[serde(default)]
    pub scalar_block_layout: bool,
    /// It discards a point whose centre is nearer or further than the view volume.
    pub clips_points: bool,
    /// Floats of each width may have denormal and rounding modes of their own.
    pub independent_float_modes: bool,
}

impl DeviceLimits {
    pub fn has_subgroups_in(&self, stage: Stage) -> bool {
        self.subgroup_stages >> stage as u8 & 1 == 1
    }
}

/// A host that the device can stand in for: any version that it has, any forms, and without some of what can be lowered.
pub(super) fn weaken(dice: &mut Dice, device: Profile, limits: &DeviceLimits) -> Profile {
    use Feature::*;
    let spirv_version = dice.pick(SpirvVersion::ALL).min(device.spirv_version);
    let percent = dice.pick(&[100, 100, 60]);
    let is_kept = |&feature: &Feature| match feature {
        SubgroupVote | SubgroupBallot => limits.subgroup_extensions || spirv_version >= SpirvVersion::V1_3,
        DenormPreserve16 | DenormFlush16 | RoundNearestEven16 | RoundTowardZero16 | DenormPreserve64
        | DenormFlush64 | RoundNearestEven64 | RoundTowardZero64 => limits.independent_float_modes,
        // A device's programs only use these where it has them.
        LayerOutsideGeometry | MultiViewport | ViewportMask => true,
        _ => !host::is_lowered(feature) || dice.chance(percent),
    };
    Profile {
        spirv_version,
        features: device.features.iter().filter(is_kept).collect(),
        lower_ubo_vec4: dice.chance(30),
        per_vertex_block: dice.chance(50),
        unified_bindings: dice.chance(50),
        // The evaluator's ranges for a division would leave open which texels are gathered.
        workarounds: host::workarounds(dice).without(Workaround::GatherRounding),
        ..device
    }
}

/// How a draw keeps to what Vulkan fixes. Each primitive that is to be seen gets a tile of the frame to itself.
#[derive(Clone, Copy)]
pub(super) struct Scene {
    /// What the last stage before the rasterizer puts in tiles. `None` leaves its positions to chance.
    pub tiled: Option<Assembly>,
    pub last: Stage,
    pub tessellates: bool,
    pub has_geometry: bool,
    /// Some stage writes the layer.
    pub is_layered: bool,
    /// The tessellation levels whose coordinates are exact.
    pub levels: &'static [f64],
}

impl Scene {
    /// Also fits `draw` to the stages.
    pub fn new(dice: &mut Dice, stages: &[Stage], draw: &mut Draw, limits: &DeviceLimits) -> Self {
        let last = stages.iter().copied().rfind(|stage| stage.feeds_rasterizer()).unwrap_or(Stage::Compute);
        let (tessellates, has_geometry) = (stages.contains(&Stage::TessEval), last == Stage::Geometry);
        let assembly = if last == Stage::Vertex && dice.chance(50) { Assembly::Triangles } else { Assembly::Points };
        let vertices = match last {
            _ if tessellates => draw.patch_size * dice.range(1..=if draw.patch_size > 8 { 1 } else { MAX_PATCHES }),
            Stage::Geometry => 12,
            _ => dice.pick(&[12, 18, 24]),
        };
        let subgroup_size = limits.subgroup_size.clamp(4, 64);
        *draw = Draw {
            assembly: Some(assembly),
            vertices,
            subgroup_size,
            instance: 0,
            draw_index: 0,
            view_index: 0,
            ..*draw
        };
        let tiled = (stages.contains(&Stage::Fragment) || dice.chance(40)).then_some(assembly);
        Self { tiled, last, tessellates, has_geometry, is_layered: false, levels: &[1.0] }
    }

    pub fn fit_modes(self, stage: Stage, modes: &mut Modes) {
        match stage {
            Stage::TessEval => modes.tess_point_mode |= self.has_geometry || self.tiled.is_some(),
            Stage::Geometry if self.tiled.is_some() => modes.output_topology = OutputTopology::Points,
            _ => {}
        }
        if stage == Stage::Geometry && self.tessellates {
            modes.input_topology = InputTopology::Points;
        }
    }

    pub fn fit_interface(self, stage: Stage, interface: &mut Interface, limits: &DeviceLimits) {
        interface.outputs.retain(|output| output.attribute.blend_index == 0 || limits.dual_source);
        // A coarser rate would change which fragments there are.
        interface.outputs.retain(|output| !output.is(BuiltIn::PrimitiveShadingRate));
        if let Some(mask) = interface.outputs.iter_mut().find(|output| output.is(BuiltIn::SampleMask)) {
            (mask.attribute.shape, mask.written) = (BuiltIn::SampleMask.shape(1), 1);
        }
        interface.lacks_primitive_id |=
            self.tessellates && (stage == Stage::Geometry || stage == Stage::Fragment && !self.has_geometry);
        if stage == Stage::TessControl {
            interface.require(BuiltIn::TessLevelOuter, stage, Usage::Live);
            interface.require(BuiltIn::TessLevelInner, stage, Usage::Live);
        } else if stage == self.last && stage != Stage::Compute && self.tiled.is_some() {
            interface.require(BuiltIn::Position, stage, Usage::Tile);
            let builtins =
                interface.outputs.iter_mut().filter(|output| matches!(output.attribute.role, Role::BuiltIn(_)));
            builtins.for_each(|output| output.attribute.stream = 0);
        }
    }

    /// Brings the state into line, and hands the finished scene to the stages.
    pub fn settle(mut self, dice: &mut Dice, host: Host, state: &mut RuntimeInfo, stages: &mut [Blueprint]) {
        if let [_, control, evaluation, rest @ ..] = stages
            && self.tessellates
        {
            self.levels = exact_levels(state, [&control.modes, &evaluation.modes]);
            if let Some(geometry) = rest.first_mut().filter(|_| self.has_geometry) {
                state.input_topology = state.input_topology.and(Some(InputTopology::Points));
                geometry.input_vertices = 1;
                Interface::pass_id(&mut evaluation.interface, &mut geometry.interface);
            }
        }
        self.is_layered = stages.iter().flat_map(|stage| &stage.interface.outputs).any(|port| port.is(BuiltIn::Layer));
        if let Some(last) = stages.iter_mut().find(|stage| stage.stage == self.last && self.last != Stage::Compute) {
            state.rasterizes_points |= self.tiled != Some(Assembly::Triangles);
            if self.tiled.is_some() {
                // A size that is declared but never written is undefined, whatever the host's default.
                let is_dead =
                    last.interface.outputs.iter().any(|port| port.is(BuiltIn::PointSize) && port.usage == Usage::Dead);
                let is_fixed = state.fixed_state_point_size.is_some() || is_dead && host.has(Feature::Maintenance5);
                state.fixed_state_point_size = is_fixed.then_some(Float(2.0));
            }
            if state.xfb_varyings.is_empty() && host.has(Feature::TransformFeedback) && dice.chance(40) {
                state.xfb_varyings = capture::runs(dice, host, last);
            }
        }
        for blueprint in stages {
            blueprint.reports_to_buffer |= dice.chance(75);
            blueprint.scene = Some(self);
        }
    }
}

/// A triangle's centre is not exact, and even spacing always has one, so state takes that spacing away.
fn exact_levels(state: &mut RuntimeInfo, [control, evaluation]: [&Modes; 2]) -> &'static [f64] {
    let primitive = state.tess_primitive.or(control.tess_primitive).or(evaluation.tess_primitive);
    match (primitive, state.tess_spacing.or(control.tess_spacing).or(evaluation.tess_spacing)) {
        (Some(TessPrimitive::Triangles), Some(TessSpacing::FractionalEven)) => {
            state.tess_spacing = Some(TessSpacing::Equal);
            &[1.0, 0.5]
        }
        (Some(TessPrimitive::Triangles), _) | (_, Some(TessSpacing::FractionalOdd)) => &[1.0, 0.5],
        _ => &[0.5, 1.0, 1.0, 1.5, 2.0],
    }
}
