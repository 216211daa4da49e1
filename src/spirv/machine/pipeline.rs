//! Runs the stages of a pipeline in order, feeding each from the one before.

use super::{
    Draw, Drawn, Emission, Executor, Group, GroupOutput, Inputs, LaneOutput, Modes, Reason, Resources, Stage, Stop,
    Undefined, Varyings, fixed_function,
};

pub(super) const MAX_LANES: u32 = 1024;
/// What tessellation and geometry stages aim for. A single patch or primitive may need more.
const MODEST_LANES: u32 = 32;
/// How many points of each patch are evaluated, whatever its levels.
const TESS_POINTS: u32 = 4;

/// Everything that a run lets a host observe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub stages: Vec<StageOutcome>,
    /// As the last stage left them.
    pub resources: Resources,
    /// Only from a draw that is fed as on a device.
    pub drawn: Option<Drawn>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StageOutcome {
    /// For tessellation, those of both stages.
    pub modes: Modes,
    /// Empty for a fragment stage that no vertex reached.
    pub groups: Vec<GroupOutput>,
}

impl Outcome {
    /// Whether it is a draw for a device whose coverage Vulkan does not fix, so that no fragment stage has run.
    pub fn is_undrawn(&self) -> bool {
        self.drawn.as_ref().is_some_and(|drawn| drawn.fragments.is_none())
    }
}

impl StageOutcome {
    fn vertices(&self) -> Vec<&Varyings> {
        let lanes = self.groups.iter().flat_map(|group| &group.lanes);
        if self.modes.stage != Stage::Geometry {
            return lanes.map(|lane| &lane.vertex.varyings).collect();
        }
        let emitted = lanes.flat_map(|lane| &lane.emissions).filter_map(|emission| match emission {
            Emission::Vertex { stream: 0, vertex } => Some(&vertex.varyings),
            _ => None,
        });
        emitted.collect()
    }
}

/// Runs a compute stage, or graphics stages in pipeline order. The first need not be a vertex stage: its inputs are
/// then made up.
pub fn run_pipeline(stages: &mut [&mut dyn Executor], inputs: &Inputs) -> Result<Outcome, Stop> {
    check_draw(&inputs.draw)?;
    let modes = linked_modes(stages.iter().map(|stage| stage.modes()).collect())?;
    if let Some(assembly) = inputs.draw.assembly.filter(|_| modes.iter().all(|modes| modes.stage != Stage::Compute)) {
        return fixed_function::run(stages, &modes, inputs, assembly);
    }
    let mut outcome =
        Outcome { stages: Vec::with_capacity(stages.len()), resources: Resources::new(inputs)?, drawn: None };
    for (executor, modes) in stages.iter_mut().zip(modes) {
        let groups = run_stage(*executor, modes, outcome.stages.last(), inputs, &mut outcome.resources)
            .map_err(|stop| Stop { stage: Some(modes.stage), ..stop })?;
        outcome.stages.push(StageOutcome { modes, groups });
    }
    Ok(outcome)
}

fn run_stage(
    executor: &mut dyn Executor,
    modes: Modes,
    previous: Option<&StageOutcome>,
    inputs: &Inputs,
    resources: &mut Resources,
) -> Result<Vec<GroupOutput>, Stop> {
    let vertices = previous.map(StageOutcome::vertices).unwrap_or_default();
    if previous.is_some() && vertices.is_empty() {
        return Ok(Vec::new());
    }
    let control = previous.filter(|previous| previous.modes.stage == Stage::TessControl);
    let patches: Vec<_> = control.iter().flat_map(|control| &control.groups).map(|group| &group.patch).collect();
    let available = if previous.is_some() { vertices.len() as u32 } else { inputs.draw.vertices };
    let Plan { groups, primitives, lanes_per_primitive, input_vertices } = plan(&modes, &inputs.draw, available);
    let lanes = lane_count(primitives, lanes_per_primitive)?;
    let [width, height, _] = modes.workgroup_size;
    if modes.square_quads && (width % 2 != 0 || height % 2 != 0) {
        let detail = format!("a workgroup of {width} by {height} has no whole number of quads");
        return Err(Stop::undefined(Undefined::Divergence, detail));
    }
    let producer = previous.map(|previous| previous.modes.stage);
    let (vertices, patches) = (vertices.as_slice(), patches.as_slice());
    let first = Group {
        inputs,
        modes,
        index: 0,
        lanes,
        lanes_per_primitive,
        input_vertices,
        vertices,
        patches,
        producer,
        feed: None,
    };
    (0..groups).map(|index| run_group(executor, &Group { index, ..first }, resources)).collect()
}

pub(super) fn lane_count(primitives: u32, lanes_per_primitive: u32) -> Result<u32, Stop> {
    let lanes = primitives.saturating_mul(lanes_per_primitive);
    if !(1..=MAX_LANES).contains(&lanes) {
        return Err(Stop::new(Reason::Unsupported, format!("a group of {lanes} lanes")));
    }
    Ok(lanes)
}

pub(super) fn run_group(
    executor: &mut dyn Executor,
    group: &Group<'_>,
    resources: &mut Resources,
) -> Result<GroupOutput, Stop> {
    let mut output = GroupOutput { lanes: vec![LaneOutput::default(); group.lanes as usize], ..Default::default() };
    executor.run(group, resources, &mut output)?;
    for (output, lane) in output.lanes.iter_mut().zip(0..) {
        if group.is_helper(lane) || output.discarded {
            *output = LaneOutput { discarded: !group.is_helper(lane), ..Default::default() };
        }
    }
    Ok(output)
}

/// How a stage's work is cut into groups.
struct Plan {
    groups: u32,
    /// In each group.
    primitives: u32,
    lanes_per_primitive: u32,
    input_vertices: u32,
}

fn plan(modes: &Modes, draw: &Draw, vertices: u32) -> Plan {
    let primitives = |size: u32, lanes: u32| vertices.div_ceil(size).min(MODEST_LANES / lanes.max(1)).max(1);
    let patch = if modes.output_vertices == 0 { draw.patch_size } else { modes.output_vertices };
    let (groups, primitives, lanes_per_primitive, input_vertices) = match modes.stage {
        Stage::Vertex => (1, draw.vertices, 1, 0),
        Stage::TessControl => (primitives(draw.patch_size, patch.max(TESS_POINTS)), 1, patch, draw.patch_size),
        Stage::TessEval => (1, primitives(patch, TESS_POINTS), TESS_POINTS, patch),
        Stage::Geometry => {
            let size = modes.input_topology.vertices();
            (1, primitives(size, modes.invocations), modes.invocations, size)
        }
        Stage::Fragment => (1, draw.fragments.div_ceil(4), 4, 3),
        Stage::Compute => (volume(draw.workgroups), 1, volume(modes.workgroup_size), 0),
    };
    Plan { groups, primitives, lanes_per_primitive, input_vertices }
}

fn volume(size: [u32; 3]) -> u32 {
    size.into_iter().fold(1, u32::saturating_mul)
}

pub(super) fn check_draw(draw: &Draw) -> Result<(), Stop> {
    let counts = [
        ("vertices", draw.vertices, MAX_LANES),
        ("fragments", draw.fragments, MAX_LANES),
        ("workgroups", volume(draw.workgroups), MAX_LANES),
        ("patch_size", draw.patch_size, 32),
    ];
    if let Some((name, count, most)) = counts.into_iter().find(|&(_, count, most)| !(1..=most).contains(&count)) {
        return Err(Stop::new(Reason::BadInputs, format!("`{name}` comes to {count}, not 1 to {most}")));
    }
    match draw.subgroup_size {
        4 | 8 | 16 | 32 | 64 => Ok(()),
        size => Err(Stop::new(Reason::BadInputs, format!("`subgroup_size` is {size}, not 4, 8, 16, 32 or 64"))),
    }
}

/// Gives each tessellation stage the modes that either declares.
fn linked_modes(mut stages: Vec<Modes>) -> Result<Vec<Modes>, Stop> {
    if stages.windows(2).any(|pair| pair[0].stage >= pair[1].stage || pair[1].stage == Stage::Compute) {
        return Err(Stop::new(Reason::Malformed, "the stages are not one pipeline, in order"));
    }
    if stages.windows(2).any(|pair| pair[0].stage == Stage::Vertex && pair[1].stage == Stage::TessEval) {
        return Err(Stop::new(Reason::Malformed, "a tessellation evaluation stage needs a control stage before it"));
    }
    let control = stages.iter().position(|modes| modes.stage == Stage::TessControl);
    let Some([control, evaluation, ..]) = control.map(|index| &mut stages[index..]) else { return Ok(stages) };
    if evaluation.stage != Stage::TessEval {
        return Err(Stop::new(Reason::Malformed, "a tessellation control stage needs an evaluation stage after it"));
    }
    share(&mut control.tess_primitive, &mut evaluation.tess_primitive)?;
    share(&mut control.tess_spacing, &mut evaluation.tess_spacing)?;
    share(&mut control.tess_clockwise, &mut evaluation.tess_clockwise)?;
    share(&mut control.tess_point_mode, &mut evaluation.tess_point_mode)?;
    share(&mut control.output_vertices, &mut evaluation.output_vertices)?;
    Ok(stages)
}

/// The default value stands for a mode that is not declared.
fn share<T: Copy + Default + PartialEq>(a: &mut T, b: &mut T) -> Result<(), Stop> {
    if *a == T::default() {
        *a = *b;
    } else if *b == T::default() {
        *b = *a;
    }
    if a == b { Ok(()) } else { Err(Stop::new(Reason::Malformed, "the tessellation stages' modes disagree")) }
}
