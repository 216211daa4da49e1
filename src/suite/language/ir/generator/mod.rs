//! Makes cases from bytes: whole linked pipelines, with a host, pipeline state and inputs.
//!
//! Any bytes give a case that verifies, ends, and does nothing that docs/ir.md leaves undefined. The host is chosen
//! first, and the programs use only what it has or can have lowered. Then come the stages' interfaces, the state that
//! is valid for those, and last the programs, a statement for every four bytes.

mod body;
mod capture;
mod damage;
mod device;
pub(crate) mod host;
mod interface;
pub(crate) mod loop_bound;
mod mutate;
mod pipeline;
mod state;
mod varyings;
mod without;

pub(crate) use damage::damage;
pub use device::DeviceLimits;
pub use mutate::mutate_one_operation;
pub(crate) use mutate::{substitute_operation, substitutes};
pub use without::{Construct, Omission, Without};

use crate::case::Case;
use crate::language::Source;
use arbitrary::{Arbitrary, Unstructured};
use body::Setting;
use device::Scene;
use host::Host;
use shadewright_recompiler::Optimisation;
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::{Feature, Features, Profile};
use shadewright_spirv::dice::{Dice, RECORD, Records};
use shadewright_spirv::machine::Inputs;
use std::ops::RangeInclusive;

/// How many bytes a campaign should supply for each case. Fewer give smaller programs, and more are not read.
pub const BYTES: usize = 128 * RECORD;

/// How many statements a stage has, if the bytes last. Most are short, since a second then tries more hosts and states.
const SMALL_STAGE: RangeInclusive<u32> = 1..=4;
const LARGE_STAGE: RangeInclusive<u32> = 8..=28;
const RARE_LARGE_STAGE: RangeInclusive<u32> = 29..=80;

/// What cases are to be like. The default allows everything.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Options {
    /// A stage that every case has, usually as its largest.
    pub stage: Option<Stage>,
    /// The host that every case fits, in place of one made up for each.
    pub profile: Option<Profile>,
    /// For a device or another compiler: no float that Vulkan leaves in doubt reaches a branch, an address or the
    /// checksum. See docs/floats.md.
    pub comparable: bool,
    /// The rest of what a device with that profile can do. Cases are then fed as it feeds them: see docs/devices.md.
    #[serde(skip)]
    pub device: Option<DeviceLimits>,
    /// What no case has. `stage` prevails over it, and if it leaves no stage the cases are compute shaders.
    pub without: Without,
}

/// Makes a case from up to [`BYTES`] bytes.
pub fn generate(bytes: &mut Unstructured<'_>, options: &Options) -> Case {
    let mut records = Records::new(bytes.bytes(bytes.len().min(BYTES)).unwrap_or_default());
    let [mut layout, mut for_host, mut for_state, mut for_options] = [(); 4].map(|()| records.roll());

    let (stages, large) = pipeline::stages(&mut layout, options);
    let profile = options.without.restrict(options.profile.unwrap_or_else(|| host::profile(&mut for_host, &stages)));
    let profile = options.device.map_or(profile, |limits| device::weaken(&mut for_host, profile, &limits));
    let host = Host(profile, options.device, !options.comparable);
    let mut draw = pipeline::draw(&mut layout);
    let scene = options.device.map(|limits| Scene::new(&mut layout, &stages, &mut draw, &limits));
    let mut blueprints = pipeline::blueprints(&mut layout, &mut records, &stages, host, &draw, options, scene);
    let mut runtime = state::runtime(&mut for_state, host, &mut blueprints);
    if options.comparable {
        state::keep_alpha_test_certain(&mut runtime, &blueprints);
    }
    if let Some(scene) = scene {
        scene.settle(&mut for_state, host, &mut runtime, &mut blueprints);
    }

    let inputs = Inputs { seed: layout.bits() as u32, draw, ..Inputs::default() };
    let mut setting = Setting {
        host,
        comparable: options.comparable,
        without: options.without,
        inputs,
        next_binding: for_options.chance(50).then_some(0),
    };
    state::attributes(&mut for_state, &blueprints[0], &mut setting.inputs);
    state::add_emulation(&mut for_state, host, &mut runtime, &mut blueprints);
    // The large stage comes last in the bytes, so that it is what grows as a fuzzer appends to them.
    let mut scripts: Vec<Records<'_>> =
        (1..stages.len()).map(|_| records.split(layout.range(SMALL_STAGE) as usize)).collect();
    let statements = if layout.chance(6) { RARE_LARGE_STAGE } else { LARGE_STAGE };
    scripts.insert(large, records.split(layout.range(statements) as usize));
    let stages = blueprints
        .into_iter()
        .zip(scripts)
        .map(|(blueprint, records)| body::program(blueprint, records, &mut setting))
        .collect();

    let optimisation = if for_options.chance(25) { Optimisation::AsWritten } else { Optimisation::Full };
    let round_trip = for_options.chance(25);
    let profile = if options.profile.is_none() && scene.is_none() {
        perhaps_too_weak(&mut for_options, profile)
    } else {
        profile
    };
    let mut case = Case {
        profile,
        runtime,
        optimisation,
        round_trip,
        source: Source::Ir(stages),
        inputs: setting.inputs,
        ..Case::default()
    };
    case.supply_draw_values();
    if options.profile.is_none() && scene.is_none() {
        loop_bound::bound_loops(&mut for_options, &mut case);
    }
    case
}

/// Rarely takes away features that the programs may need, so that refusals are fuzzed too.
fn perhaps_too_weak(dice: &mut Dice, mut profile: Profile) -> Profile {
    if dice.below(300) == 0 {
        // This one changes what programs mean, and a program that reads the point size without it has no meaning.
        let spared = Feature::TessGeometryPointSize;
        let lost = [(); 8].map(|()| dice.pick(Feature::ALL)).into_iter().filter(|&feature| feature != spared);
        profile.features = lost.fold(profile.features, Features::without);
    }
    profile
}

impl<'a> Arbitrary<'a> for Case {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(generate(bytes, &Options::default()))
    }

    fn size_hint(_depth: usize) -> (usize, Option<usize>) {
        (0, Some(BYTES))
    }
}
