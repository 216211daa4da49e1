//! Makes well-formed Maxwell programs from bytes, as the text of a case.
//!
//! Registers have fixed roles, so that floats mostly meet floats and no address leaves its memory. R0 to R23 are the
//! results: they start with values that differ between lanes, and at the end go to a buffer or to outputs.

mod arithmetic;
mod attributes;
mod edges;
mod ends;
mod flow;
mod frame;
mod games;
mod handles;
mod idioms;
mod images;
mod memory;

use crate::case::Case;
use crate::language::Source;
use crate::language::ir::generator::{BYTES, Options, host, loop_bound};
use arbitrary::{Arbitrary, Unstructured};
use attributes::Extras;
use shadewright_recompiler::ir::{InputTopology, Stage};
use shadewright_recompiler::target::{ColourType, CompareFunction, Feature, Features, Float, SpirvVersion};
use shadewright_recompiler::{Optimisation, Profile, RuntimeInfo};
use shadewright_spirv::dice::{Dice, Records};
use shadewright_spirv::machine::{Draw, Inputs};
use std::collections::{BTreeMap, BTreeSet};

/// Results that sources leave open go to these four registers, which nothing reads.
const EXHIBITS: u32 = 20;
/// The first of twelve registers that hold operands, for one statement.
const TEMPORARIES: u32 = 36;

/// The percentage of hosts without `int64`, and of those without `float64`.
const LACKS_WIDE_TYPE: u32 = 25;
/// The percentage of streams in which most float instructions flush, as in games.
const MOSTLY_FLUSHES: u32 = 20;

/// A first vertex program, with an input and an output that the second lacks. Its keys may start with `dksh=0`.
const VERTEX_A: &str = "\
inputs=0xb0..0xb8 outputs=0xe0..0xe8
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
    let mut records = Records::new(bytes.bytes(bytes.len().min(BYTES)).unwrap_or_default());
    let [mut layout, mut for_host, mut for_state] = [(); 3].map(|()| records.roll());
    let weights = [
        (40, Stage::Compute),
        (22, Stage::Fragment),
        (8, Stage::Vertex),
        (11, Stage::TessControl),
        (9, Stage::TessEval),
        (10, Stage::Geometry),
    ];
    let large = options.stage.unwrap_or_else(|| layout.weighted(&weights));
    let stages = pipeline(&mut layout, large);
    let runtime = runtime(&mut for_state, &stages);
    let stated = options.profile.and_then(|profile| profile.subgroup_size);
    let subgroup_size = stated.unwrap_or(layout.pick(&[8, 32, 32, 64])).clamp(4, 64);
    let has_edges = large == Stage::Compute && layout.chance(25);
    let mut workgroups = [1; 3];
    workgroups[layout.index(3)] += u32::from(!has_edges && layout.chance(20));
    let (first_instance, instance) = (layout.below(3), layout.below(3));
    let (first_vertex, draw_index) = (layout.pick(&[0, 0, 5]), layout.pick(&[0, 7]));
    let draw = Draw {
        subgroup_size,
        workgroups,
        vertices: 6,
        fragments: 8,
        first_vertex,
        first_instance,
        instance,
        draw_index,
        ..Draw::default()
    };

    let mut scripts: Vec<_> = (1..stages.len()).map(|_| records.split(layout.range(1..=3) as usize)).collect();
    let statements = if !has_edges && layout.chance(8) { layout.range(25..=60) } else { layout.range(4..=24) };
    scripts
        .insert(stages.iter().position(|&stage| stage == large).unwrap_or(0), records.split(statements as usize + 1));
    let (is_wild, is_in_files, extras) = (layout.chance(4), layout.chance(20), Extras::new(&mut layout, &stages));
    let flushing = if for_state.chance(MOSTLY_FLUSHES) { for_state.range(30..=120) } else { 0 };
    let programs = stages.iter().zip(scripts).map(|(&stage, mut records)| {
        let mut writer = Writer::new(stage, records.roll(), &draw, extras, has_edges);
        writer.may_end_early = stages.last() == Some(&stage);
        if stage == large {
            // Their number decides the module's mode, and the other instructions must then make up for it.
            (0..flushing).for_each(|_| writer.line("FMUL.FTZ RZ, RZ, RZ"));
        }
        while records.remaining() > 0 {
            writer.dice = records.roll();
            if is_wild && writer.dice.chance(15) { writer.any_instruction() } else { writer.statement() }
        }
        let start = is_in_files.then(|| 0x100 + 8 * layout.below(8));
        writer.finish(layout.fork(), start)
    });
    let mut text = programs.collect::<Vec<_>>().join("\n");
    if stages[0] == Stage::Vertex && layout.chance(15) {
        text = format!("maxwell vert {}{VERTEX_A}{text}", if is_in_files { "dksh=0 " } else { "" });
    }
    if !is_wild {
        crate::language::promise::add(&mut text);
    }

    Case {
        profile: options.profile.unwrap_or_else(|| profile(&mut for_host, &stages, subgroup_size)),
        runtime,
        optimisation: if for_state.chance(15) { Optimisation::AsWritten } else { Optimisation::Full },
        inputs: Inputs { seed: layout.bits() as u32, draw, ..Inputs::default() },
        source: Source::Maxwell(text),
        ..Case::default()
    }
}

pub fn pipeline(dice: &mut Dice, large: Stage) -> Vec<Stage> {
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
pub fn profile(dice: &mut Dice, stages: &[Stage], subgroup_size: u32) -> Profile {
    let mut profile = host::profile(dice, stages);
    profile.subgroup_size = dice.maybe(50, &[subgroup_size]);
    profile.storage_buffer_alignment = dice.pick(&[1, 1, 1, 16, 64, 256]);
    profile.robust_buffer_access2 = dice.chance(20);
    if dice.chance(92) {
        let needed = Feature::ALL.iter().copied().filter(|&feature| !host::is_lowered(feature));
        profile.features = needed.fold(profile.features, Features::with);
        profile.spirv_version = profile.spirv_version.max(SpirvVersion::V1_3);
        profile.max_clip_distances = 8;
        let lacking = [Feature::Int64, Feature::Float64].into_iter().filter(|_| dice.chance(LACKS_WIDE_TYPE));
        profile.features = lacking.fold(profile.features, Features::without);
        for (feature, percent) in [(Feature::VariableOffsets, 50), (Feature::GatherExtended, 15)] {
            if dice.chance(percent) {
                profile.features = profile.features.without(feature);
            }
        }
    }
    profile.max_loop_iterations = loop_bound::any_loop_bound(dice);
    profile
}

pub fn runtime(dice: &mut Dice, stages: &[Stage]) -> RuntimeInfo {
    let percent = if stages == [Stage::Compute] { 0 } else { 15 };
    RuntimeInfo {
        input_topology: stages.contains(&Stage::Geometry).then(|| dice.pick(InputTopology::ALL)),
        convert_depth_mode: dice.chance(percent),
        fixed_state_point_size: dice.maybe(percent, &[2.5]).map(Float),
        alpha_test_func: dice.maybe(percent, &[CompareFunction::Never, CompareFunction::Always]),
        y_negate: dice.chance(percent),
        force_early_z: dice.chance(percent),
        colour_types: (0..dice.maybe(2 * percent, &[1, 3, 8]).unwrap_or(0))
            .map(|_| dice.pick(ColourType::ALL))
            .collect(),
        dual_source_blend: dice.chance(percent),
        disable_viewport_transform: dice.chance(percent),
        lower_left_origin: dice.chance(percent),
        invariant_position: dice.chance(percent),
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
    Leniency,
    Interlock,
}

/// One program.
struct Writer {
    stage: Stage,
    dice: Dice,
    /// The lanes of a workgroup, and how many of them lie along y and z.
    workgroup_size: u32,
    rows: [u32; 2],
    workgroups: u32,
    /// The vertices that a control shader writes.
    patch_size: u32,
    emits_points: bool,
    extras: Extras,
    /// Each instruction gets new operands, from the edges of their types.
    has_edges: bool,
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
    /// By the type and the use of their images.
    handles: BTreeMap<String, u32>,
    next_handle: u32,
    /// The words of results that have been stored on the way.
    observed: u32,
}

/// Writes lines of code.
macro_rules! code {
    ($writer:expr, $($line:literal),+) => {{
        $($writer.line(&format!($line));)+
    }};
}
use code;

impl Writer {
    fn new(stage: Stage, mut dice: Dice, draw: &Draw, extras: Extras, has_edges: bool) -> Self {
        let workgroup_size = match dice.chance(7) {
            _ if has_edges => edges::LANES,
            true => dice.pick(&[32, 40, 64]),
            false => dice.pick(&[1, 4, 6, 8, 8]),
        };
        let directives = handles::host_directives(&mut dice);
        Self {
            stage,
            workgroup_size,
            rows: if workgroup_size % 4 == 0 { dice.pick(&[[1, 1], [1, 1], [2, 1], [1, 2], [2, 2]]) } else { [1, 1] },
            workgroups: draw.workgroups.iter().product(),
            patch_size: dice.range(1..=4),
            emits_points: dice.chance(40),
            dice,
            extras,
            has_edges,
            code: String::new(),
            scope: Scope::default(),
            has_lost_lanes: false,
            may_end_early: false,
            labels: 0,
            subroutines: Vec::new(),
            jump_targets: Vec::new(),
            needs: BTreeSet::new(),
            directives,
            vertices: 0,
            handles: BTreeMap::new(),
            next_handle: 1,
            observed: 0,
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
            0..6 if self.has_edges => self.warp(),
            _ if self.has_edges => self.arithmetic(),
            0..14 if self.stage != Stage::Compute => self.stage_specific(),
            0..2 => self.stage_specific(),
            2..8 => self.memory(),
            8..50 => self.arithmetic(),
            50..62 => self.idiom(),
            62..72 => self.memory(),
            72..77 => self.warp(),
            77..87 => self.image(),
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
