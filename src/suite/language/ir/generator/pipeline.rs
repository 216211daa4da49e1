//! Which stages a case has, their modes, and the draw that runs them.

use super::device::Scene;
use super::host::{Host, stage_feature};
use super::interface::{Interface, VertexBuiltIns};
use super::{Construct, Options};
use shadewright_recompiler::ir::{
    DepthHint, DerivativeGroup, InputTopology, Modes, OutputTopology, Stage, SubgroupRules, TessPrimitive, TessSpacing,
};
use shadewright_recompiler::target::{Feature, SpirvVersion};
use shadewright_spirv::dice::{Dice, Records};
use shadewright_spirv::machine::Draw;

/// All that is settled about a stage before its program is written.
pub(super) struct Blueprint {
    pub stage: Stage,
    pub modes: Modes,
    /// Whether all that rounds is precise.
    pub strict: bool,
    pub interface: Interface,
    /// How many elements a per-vertex input has, once pipeline state is applied.
    pub input_vertices: u32,
    /// The size of the output patch, whichever stage declares it.
    pub patch_vertices: u32,
    /// Whether the checksum goes to a buffer, which is seen even if the outputs are dropped.
    pub reports_to_buffer: bool,
    /// Only for a device.
    pub scene: Option<Scene>,
    pub dice: Dice,
}

/// The stages, and the position of the large one.
pub(super) fn stages(dice: &mut Dice, options: &Options) -> (Vec<Stage>, usize) {
    use Stage::*;
    let runs = |stage| {
        options.without.allows_stage(stage)
            && options.profile.is_none_or(|profile| stage_feature(stage).is_none_or(|feature| profile.has(feature)))
    };
    let weights = [(3, Vertex), (2, TessControl), (2, TessEval), (3, Geometry), (5, Fragment), (5, Compute)];
    let weights = weights.map(|(weight, stage)| (if runs(stage) { weight } else { 0 }, stage));
    let chosen = if weights.iter().any(|&(weight, _)| weight > 0) { dice.weighted(&weights) } else { Compute };
    let wanted = options.stage.unwrap_or(chosen);
    if wanted == Compute {
        return (vec![Compute], 0);
    }
    let mut stages = vec![Vertex];
    for (group, percent) in [(&[TessControl, TessEval][..], 18), (&[Geometry], 22), (&[Fragment], 55)] {
        if dice.chance(percent) && runs(group[0]) || group.contains(&wanted) {
            stages.extend(group);
        }
    }
    let large = stages.iter().position(|&stage| stage == wanted).unwrap_or(0);
    (stages, large)
}

pub(super) fn draw(dice: &mut Dice) -> Draw {
    Draw {
        assembly: None,
        vertices: dice.pick(&[8, 12, 16, 16, 19]),
        patch_size: dice.pick(&[1, 2, 3, 3, 4, 5, 32]),
        fragments: dice.pick(&[16, 16, 20, 32]),
        workgroups: dice.pick(&[[1, 1, 1], [1, 1, 1], [2, 1, 1], [1, 2, 1], [1, 1, 2]]),
        subgroup_size: dice.pick(&[4, 4, 8, 8, 16, 32, 64]),
        first_vertex: dice.pick(&[0, 0, 5, 1000]),
        first_instance: dice.pick(&[0, 3]),
        instance: dice.below(3),
        draw_index: dice.below(3),
        view_index: dice.below(2),
    }
}

pub(super) fn blueprints(
    dice: &mut Dice,
    records: &mut Records<'_>,
    stages: &[Stage],
    host: Host,
    draw: &Draw,
    &Options { comparable, without, .. }: &Options,
    scene: Option<Scene>,
) -> Vec<Blueprint> {
    let builtins = VertexBuiltIns::new(dice, host);
    let patch_vertices = dice.pick(&[1, 2, 3, 4, 4, 7]);
    let mut tessellation = tessellation_modes(dice, patch_vertices);
    if !without.allows(Construct::UnsizedPatches) {
        tessellation[0].output_vertices = patch_vertices;
    }
    let mut blueprints: Vec<Blueprint> = Vec::new();
    for &stage in stages {
        let mut dice = records.roll();
        // Equal records, such as the missing ones, still give different stages.
        for _ in 0..stage as u32 {
            dice = dice.fork();
        }
        let mut modes = match stage {
            Stage::TessControl => tessellation[0],
            Stage::TessEval => tessellation[1],
            _ => modes(&mut dice, stage),
        };
        if let Some(scene) = scene {
            scene.fit_modes(stage, &mut modes);
        }
        choose_models(&mut dice, host, stage, &mut modes);
        let strict = dice.chance(55);
        if strict && (dice.chance(65) || comparable) {
            modes.float_controls = host.float_controls(&mut dice, if comparable { 90 } else { 60 });
        }
        let producer = blueprints.last().map(|previous| (previous.stage, &previous.interface));
        let mut interface = Interface::new(&mut dice.fork(), host, (stage, &modes), producer, &builtins);
        interface.inputs.retain(|input| !input.is_distance() || without.allows(Construct::DistanceInputs));
        if let Some((scene, limits)) = scene.zip(host.device()) {
            scene.fit_interface(stage, &mut interface, &limits);
        }
        let input_vertices = match stage {
            Stage::TessControl => draw.patch_size,
            Stage::TessEval => patch_vertices,
            Stage::Geometry => modes.input_topology.vertices(),
            _ => 3,
        };
        let reports_to_buffer = stage == Stage::Compute || dice.chance(if stage == Stage::Fragment { 50 } else { 15 });
        blueprints.push(Blueprint {
            stage,
            modes,
            strict,
            interface,
            input_vertices,
            patch_vertices,
            reports_to_buffer,
            scene,
            dice,
        });
    }
    blueprints
}

fn modes(dice: &mut Dice, stage: Stage) -> Modes {
    let default = Modes::default();
    match stage {
        Stage::Geometry => Modes {
            input_topology: dice.pick(InputTopology::ALL),
            output_topology: if dice.chance(25) { OutputTopology::Points } else { dice.pick(OutputTopology::ALL) },
            invocations: dice.pick(&[1, 1, 2, 3, 4]),
            ..default
        },
        Stage::Fragment => {
            Modes { early_fragment_tests: dice.chance(15), depth_hint: dice.maybe(25, DepthHint::ALL), ..default }
        }
        Stage::Compute => {
            let sizes = [[16, 1, 1], [16, 1, 1], [8, 1, 1], [4, 4, 1], [2, 2, 4], [3, 2, 2], [1, 13, 1], [32, 1, 1]];
            Modes { workgroup_size: dice.pick(&sizes), ..default }
        }
        _ => default,
    }
}

/// The memory model, the rules of subgroups, and the quads of a compute shader.
fn choose_models(dice: &mut Dice, host: Host, stage: Stage, modes: &mut Modes) {
    use Feature::{ComputeDerivativeLinear, ComputeDerivativeQuads, SubgroupBallot, SubgroupVote};
    modes.vulkan_memory_model = dice.chance(20);
    modes.subgroup_rules = match dice.below(6) {
        0 if host.has(SubgroupVote) && host.has(SubgroupBallot) => SubgroupRules::Extensions,
        // A device would then be free to choose another size than the draw's.
        1 | 2 if host.0.spirv_version == SpirvVersion::V1_6 && host.device().is_none() => SubgroupRules::Varying,
        _ => SubgroupRules::Core,
    };
    let [x, y, z] = modes.workgroup_size;
    modes.derivative_group = match dice.below(4) {
        _ if stage != Stage::Compute => None,
        0 | 1 if host.has(ComputeDerivativeQuads) && x % 2 == 0 && y % 2 == 0 => Some(DerivativeGroup::Quads),
        2 if host.has(ComputeDerivativeLinear) && x * y * z % 4 == 0 => Some(DerivativeGroup::Linear),
        _ => None,
    };
}

/// For the control and the evaluation stage. Either or both declare each mode.
fn tessellation_modes(dice: &mut Dice, patch_vertices: u32) -> [Modes; 2] {
    let (primitive, spacing) = (dice.pick(TessPrimitive::ALL), dice.pick(TessSpacing::ALL));
    let (clockwise, point_mode) = (dice.chance(50), dice.chance(20));
    let mut declarers =
        |usual: [bool; 2]| dice.weighted(&[(7, usual), (2, [true; 2]), (1, usual.map(|declares| !declares))]);
    let size = declarers([true, false]);
    let [has_primitive, has_spacing, has_order, has_point_mode] = [(); 4].map(|()| declarers([false, true]));
    [0, 1].map(|stage| Modes {
        output_vertices: if size[stage] { patch_vertices } else { 0 },
        tess_primitive: has_primitive[stage].then_some(primitive),
        tess_spacing: has_spacing[stage].then_some(spacing),
        tess_clockwise: has_order[stage].then_some(clockwise),
        tess_point_mode: has_point_mode[stage] && point_mode,
        ..Modes::default()
    })
}
