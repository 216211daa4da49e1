//! Makes well-formed Maxwell programs from bytes, as the text of a case.
//!
//! Registers have fixed roles, so that floats mostly meet floats and no address leaves its memory. R0 to R23 are the
//! results: they start with values that differ between lanes, and at the end go to a buffer or to outputs.

mod arithmetic;
mod flow;
mod frame;
mod images;
mod memory;

use crate::ir::{InputTopology, Stage};
use crate::suite::case::Case;
use crate::suite::exec::{Draw, Inputs};
use crate::suite::generator::dice::{Dice, Script};
use crate::suite::generator::{BYTES, Options, host};
use crate::target::{CompareFunction, Feature, Features, Float, SpirvVersion};
use crate::{Optimisation, Profile, RuntimeInfo};
use arbitrary::{Arbitrary, Unstructured};
use std::collections::BTreeSet;

/// Results that sources leave open go to these four registers, which nothing reads.
const EXHIBITS: u32 = 20;

/// A first vertex program, with an input and an output that the second lacks.
const VERTEX_A: &str = "\
maxwell vert inputs=0xb0..0xb8 outputs=0xe0..0xe8
    ALD.64 R0, [0xb0], RZ
    ISETP.LT P0, R0, c[0x2][0x0]
    AST.64 [0xe0], RZ, R0
    @P0 EXIT
    AST [0xe4], RZ, R0
    EXIT

";

/// A case of Maxwell programs.
#[derive(Clone, Debug)]
pub struct Stream(pub Case);

impl<'a> Arbitrary<'a> for Stream {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Self(generate(bytes, &Options::default())))
    }

    fn size_hint(_depth: usize) -> (usize, Option<usize>) {
        (0, Some(BYTES))
    }
}

/// Makes a case from up to [`BYTES`] bytes. Of the options, it heeds the stage and the profile.
pub fn generate(bytes: &mut Unstructured<'_>, options: &Options) -> Case {
    let mut script = Script::new(bytes.bytes(bytes.len().min(BYTES)).unwrap_or_default());
    let [mut layout, mut for_host, mut for_state] = [(); 3].map(|()| script.roll());
    let large =
        options.stage.unwrap_or_else(|| if layout.chance(45) { Stage::Compute } else { layout.pick(Stage::ALL) });
    let stages = pipeline(&mut layout, large);
    let runtime = runtime(&mut for_state, &stages);
    let stated = options.profile.and_then(|profile| profile.subgroup_size);
    let subgroup_size = stated.unwrap_or(layout.pick(&[8, 32, 32, 64])).clamp(4, 64);
    let workgroups = [if layout.chance(15) { 2 } else { 1 }, 1, 1];
    let draw = Draw { subgroup_size, workgroups, vertices: 6, fragments: 8, ..Draw::default() };

    let mut scripts: Vec<_> = (1..stages.len()).map(|_| script.split(layout.range(1..=3) as usize)).collect();
    let statements = if layout.chance(10) { layout.range(25..=60) } else { layout.range(4..=24) };
    scripts.insert(stages.iter().position(|&stage| stage == large).unwrap_or(0), script.split(statements as usize + 1));
    let is_wild = layout.chance(4);
    let programs = stages.iter().zip(scripts).map(|(&stage, mut script)| {
        let mut writer = Writer::new(stage, script.roll(), &draw, stages.last() == Some(&stage));
        while script.remaining() > 0 {
            writer.dice = script.roll();
            if is_wild && writer.dice.chance(15) { writer.any_instruction() } else { writer.statement() }
        }
        writer.finish(layout.fork())
    });
    let mut text = programs.collect::<Vec<_>>().join("\n");
    if stages[0] == Stage::Vertex && layout.chance(15) {
        text.insert_str(0, VERTEX_A);
    }

    let case = Case {
        profile: options.profile.unwrap_or_else(|| profile(&mut for_host, &stages, subgroup_size)),
        runtime,
        optimisation: if for_state.chance(15) { Optimisation::AsWritten } else { Optimisation::Full },
        inputs: Inputs { seed: layout.bits() as u32, draw, ..Inputs::default() },
        guest: Some(text),
        ..Case::default()
    };
    super::with_translation(case)
}

fn pipeline(dice: &mut Dice, large: Stage) -> Vec<Stage> {
    use Stage::*;
    let mut has = |stage, percent| dice.chance(percent) || large == stage;
    let (tessellates, geometry, fragment) =
        (has(TessControl, 5) || large == TessEval, has(Geometry, 8), has(Fragment, 25));
    let stages = [
        (Vertex, true),
        (TessControl, tessellates),
        (TessEval, tessellates),
        (Geometry, geometry),
        (Fragment, fragment),
    ];
    if large == Compute {
        vec![Compute]
    } else {
        stages.into_iter().filter(|stage| stage.1).map(|stage| stage.0).collect()
    }
}

/// Most hosts have all that cannot be lowered. The rest test refusals.
fn profile(dice: &mut Dice, stages: &[Stage], subgroup_size: u32) -> Profile {
    let mut profile = host::profile(dice, stages);
    profile.subgroup_size = dice.maybe(50, &[subgroup_size]);
    if dice.chance(92) {
        let needed = Feature::ALL.iter().copied().filter(|&feature| !host::is_lowered(feature));
        profile.features = needed.fold(profile.features, Features::with);
        profile.spirv_version = profile.spirv_version.max(SpirvVersion::V1_3);
        profile.max_clip_distances = 8;
    }
    profile
}

fn runtime(dice: &mut Dice, stages: &[Stage]) -> RuntimeInfo {
    let percent = if stages == [Stage::Compute] { 0 } else { 15 };
    RuntimeInfo {
        input_topology: stages.contains(&Stage::Geometry).then(|| dice.pick(InputTopology::ALL)),
        convert_depth_mode: dice.chance(percent),
        fixed_state_point_size: dice.maybe(percent, &[2.5]).map(Float),
        alpha_test_func: dice.maybe(percent, &[CompareFunction::Never, CompareFunction::Always]),
        y_negate: dice.chance(percent),
        force_early_z: dice.chance(percent),
        ..RuntimeInfo::default()
    }
}

/// What surrounds the statement that is being written.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: u32,
    can_break: bool,
    can_continue: bool,
    can_return: bool,
}

/// What the start of the program has to set up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Local,
    Shared,
    Scratch,
    Tables,
}

/// One program.
struct Writer {
    stage: Stage,
    dice: Dice,
    workgroup_size: u32,
    workgroups: u32,
    code: String,
    scope: Scope,
    /// Some lanes may have ended, so they no longer all come to the same place.
    has_lost_lanes: bool,
    /// No later stage needs its outputs.
    may_end_early: bool,
    labels: u32,
    /// The label, the least depth that its loops count at, and the code.
    subroutines: Vec<(String, u32, String)>,
    jump_targets: Vec<String>,
    needs: BTreeSet<Need>,
    directives: BTreeSet<String>,
    vertices: u32,
}

/// Writes lines of code.
macro_rules! code {
    ($writer:expr, $($line:literal),+) => {{
        $($writer.line(&format!($line));)+
    }};
}
use code;

impl Writer {
    fn new(stage: Stage, mut dice: Dice, draw: &Draw, may_end_early: bool) -> Self {
        let workgroup_size = if dice.chance(5) { dice.pick(&[32, 40, 64]) } else { dice.pick(&[1, 4, 6, 8, 8]) };
        let (code, scope, has_lost_lanes, labels, subroutines, jump_targets, needs, directives, vertices) =
            Default::default();
        let workgroups = draw.workgroups[0];
        Self {
            stage,
            dice,
            workgroup_size,
            workgroups,
            code,
            scope,
            has_lost_lanes,
            may_end_early,
            labels,
            subroutines,
            jump_targets,
            needs,
            directives,
            vertices,
        }
    }

    fn line(&mut self, line: &str) {
        self.code.extend([if line.ends_with(':') { "" } else { "    " }, line, "\n"]);
    }

    fn is_uniform(&self) -> bool {
        self.scope.depth == 0 && !self.has_lost_lanes
    }

    fn statement(&mut self) {
        match self.dice.below(100) {
            0..56 => self.arithmetic(),
            56..64 => self.idiom(),
            64..76 => self.memory(),
            76..80 => self.stage_specific(),
            80..83 => self.warp(),
            83..87 => self.image(),
            87..90 => self.leave(),
            _ => self.construct(),
        }
    }

    /// A predicate or its opposite.
    fn condition(&mut self) -> String {
        format!("{}P{}", self.dice.pick(&["", "", "!"]), self.dice.below(5))
    }

    /// Mostly nothing.
    fn guard(&mut self) -> String {
        if self.dice.chance(12) { format!("@{} ", self.condition()) } else { String::new() }
    }

    /// One of the registers that hold integers.
    fn integer(&mut self) -> u32 {
        self.dice.below(8)
    }

    fn exhibit(&mut self) -> u32 {
        EXHIBITS + self.dice.below(4)
    }
}
