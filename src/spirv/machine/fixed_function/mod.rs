//! Feeds each stage as a Vulkan device does, so that a run predicts one. docs/devices.md describes the model.
//!
//! Primitives are assembled, tessellated and rasterized by the specification, as far as it fixes the result. What it
//! leaves open gets one plausible value, or, given a [`Latitude`], a cell that allows them all.

mod feed;
mod primitives;
mod raster;
mod sampling;
mod tessellator;
mod texel;

pub(super) use feed::Feed;
pub use primitives::Primitive;
pub use raster::{FRAME, FRAME_LAYERS, Fragment};
pub use sampling::nearest_texels;
pub use texel::{Encoding, channel_widths};

use super::pipeline::{lane_count, run_group};
use super::{
    Executor, Group, GroupOutput, Inputs, Modes, Outcome, Reason, Resources, Stage, StageOutcome, Stop, Varyings,
};
use shadewright_vocabulary::named_enum;

named_enum! {
    /// What a draw's vertices make, unless a tessellation or geometry stage decides.
    pub enum Assembly {
        Points = "points",
        Triangles = "triangles",
    }
}

/// What one device is free to choose, besides what all are. Only the evaluator's range mode can be run with it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latitude {
    /// A workgroup's subgroups are known to take its invocations in order.
    pub subgroups_in_order: bool,
    /// A point whose centre is nearer or further than the view volume is known to be discarded.
    pub clips_points: bool,
    /// Indices of the buffers whose loads may give anything: those that a stage writes if its invocations may repeat.
    pub unsettled_buffers: Vec<usize>,
    /// Likewise, with the images whose texels the device cannot be given.
    pub unsettled_images: Vec<usize>,
    /// With it, what depends on the order of invocations is left open.
    pub order: Option<super::Order>,
}

/// What left the last stage before the rasterizer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Drawn {
    pub primitives: Vec<Primitive>,
    /// One for each lane of the fragment stage. `None` if Vulkan does not fix the coverage: that stage then has not run.
    pub fragments: Option<Vec<Fragment>>,
}

/// How many of a draw's vertices make one primitive of the first stage that takes any.
pub fn vertices_per_primitive(stages: impl IntoIterator<Item = Modes>, assembly: Assembly, patch_size: u32) -> u32 {
    let size = |modes: Modes| match modes.stage {
        Stage::TessControl => Some(patch_size),
        Stage::Geometry => Some(modes.input_topology.vertices()),
        _ => None,
    };
    stages.into_iter().find_map(size).unwrap_or(if assembly == Assembly::Points { 1 } else { 3 })
}

pub(super) fn run(
    stages: &mut [&mut dyn Executor],
    modes: &[Modes],
    inputs: &Inputs,
    assembly: Assembly,
) -> Result<Outcome, Stop> {
    let has = |stage| modes.iter().any(|modes| modes.stage == stage);
    if !has(Stage::Vertex) || has(Stage::TessControl) != has(Stage::TessEval) {
        return Err(Stop::new(
            Reason::Unsupported,
            "a draw needs a vertex stage, and both tessellation stages or none",
        ));
    }
    let size = vertices_per_primitive(modes.iter().copied(), assembly, inputs.draw.patch_size);
    let mut run = Run { inputs, resources: Resources::new(inputs)?, primitives: Vec::new(), is_ordered: true };
    let mut outcomes: Vec<StageOutcome> = Vec::with_capacity(stages.len());
    let mut lanes = None;
    let last = modes.iter().rposition(|modes| modes.stage.feeds_rasterizer());
    for (position, (executor, &modes)) in stages.iter_mut().zip(modes).enumerate() {
        let previous = outcomes.last().map_or(&[][..], |previous| &previous.groups);
        let groups = match modes.stage {
            Stage::TessControl => run.control(*executor, modes),
            Stage::TessEval => run.evaluation(*executor, modes, previous),
            Stage::Geometry => run.geometry(*executor, modes),
            Stage::Fragment => run.fragment(*executor, modes, lanes.as_deref().unwrap_or_default()),
            _ => run.vertex(*executor, modes, size),
        };
        let groups = groups.map_err(|stop| Stop { stage: Some(modes.stage), ..stop })?;
        outcomes.push(StageOutcome { modes, groups });
        if last == Some(position) {
            lanes = raster::rasterize(&run.primitives, run.is_ordered, inputs.latitude.as_ref());
        }
    }
    let fragments = lanes.map(|lanes| lanes.into_iter().map(|lane| lane.fragment).collect());
    let drawn = Drawn { primitives: run.primitives, fragments };
    Ok(Outcome { stages: outcomes, resources: run.resources, drawn: Some(drawn) })
}

struct Run<'a> {
    inputs: &'a Inputs,
    resources: Resources,
    /// What the stages so far have made.
    primitives: Vec<Primitive>,
    /// Vulkan fixes the order of the primitives, as it does until they are tessellated.
    is_ordered: bool,
}

type Groups = Result<Vec<GroupOutput>, Stop>;

/// `count` primitives of `lanes_per_primitive` lanes each, which share out `vertices`.
fn group<'a>(
    inputs: &'a Inputs,
    modes: Modes,
    [count, lanes_per_primitive]: [u32; 2],
    vertices: &'a [&'a Varyings],
    feed: Feed<'a>,
) -> Result<Group<'a>, Stop> {
    let lanes = lane_count(count, lanes_per_primitive)?;
    let (input_vertices, feed) = (vertices.len() as u32 / count, Some(feed));
    Ok(Group {
        inputs,
        modes,
        index: 0,
        lanes,
        lanes_per_primitive,
        input_vertices,
        vertices,
        patches: &[],
        producer: None,
        feed,
    })
}

impl Run<'_> {
    /// Vertices that make no whole primitive are not drawn.
    fn vertex(&mut self, executor: &mut dyn Executor, modes: Modes, size: u32) -> Groups {
        let count = self.inputs.draw.vertices / size * size;
        let group = group(self.inputs, modes, [count, 1], &[], Feed::default())?;
        let output = run_group(executor, &group, &mut self.resources)?;
        self.primitives = primitives::of_list(&output, size);
        Ok(vec![output])
    }

    fn control(&mut self, executor: &mut dyn Executor, modes: Modes) -> Groups {
        let patch = |(patch, index): (&Primitive, u32)| {
            let (vertices, ids) = (patch.varyings().collect::<Vec<_>>(), [patch.id]);
            let feed = Feed { ids: &ids, ..Feed::default() };
            let group = group(self.inputs, modes, [1, modes.output_vertices], &vertices, feed)?;
            run_group(executor, &Group { index, ..group }, &mut self.resources)
        };
        self.primitives.iter().zip(0..).map(patch).collect()
    }

    fn evaluation(&mut self, executor: &mut dyn Executor, modes: Modes, patches: &[GroupOutput]) -> Groups {
        let (mut groups, ids): (_, Vec<_>) = (Vec::new(), self.primitives.drain(..).map(|patch| patch.id).collect());
        self.is_ordered = false;
        for (patch, id) in patches.iter().zip(ids.chunks(1)) {
            let Some(mesh) = tessellator::tessellate(&modes, &patch.patch)? else { continue };
            let vertices: Vec<_> = patch.lanes.iter().map(|lane| &lane.vertex.varyings).collect();
            let feed = Feed { ids: id, coordinates: &mesh.points, ..Feed::default() };
            let group = group(self.inputs, modes, [1, mesh.points.len() as u32], &vertices, feed)?;
            let group = Group { index: groups.len() as u32, patches: &[&patch.patch], ..group };
            let output = run_group(executor, &group, &mut self.resources)?;
            self.primitives.extend(primitives::of_mesh(&output, &mesh.primitives));
            groups.push(output);
        }
        Ok(groups)
    }

    fn geometry(&mut self, executor: &mut dyn Executor, modes: Modes) -> Groups {
        let Some(size) = self.primitives.first().map(|first| first.vertices.len() as u32) else {
            return Ok(Vec::new());
        };
        if size != modes.input_topology.vertices() || !self.is_ordered && size > 1 {
            let detail = "after tessellation, Vulkan fixes what a geometry stage is given only if that is points";
            return Err(Stop::new(Reason::Unsupported, detail));
        }
        let vertices: Vec<_> = self.primitives.iter().flat_map(Primitive::varyings).collect();
        let ids: Vec<_> = self.primitives.iter().map(|primitive| primitive.id).collect();
        let feed = Feed { ids: &ids, ..Feed::default() };
        let group = group(self.inputs, modes, [ids.len() as u32, modes.invocations], &vertices, feed)?;
        let output = run_group(executor, &group, &mut self.resources)?;
        self.primitives = primitives::of_strips(&output, modes.output_topology);
        Ok(vec![output])
    }

    fn fragment(&mut self, executor: &mut dyn Executor, modes: Modes, lanes: &[raster::Lane]) -> Groups {
        if lanes.is_empty() {
            return Ok(Vec::new());
        }
        let quads = || lanes.iter().step_by(4).map(|lane| &self.primitives[lane.primitive]);
        let vertices: Vec<_> = quads().flat_map(|primitive| primitive.varyings().cycle().take(3)).collect();
        let ids: Vec<_> = quads().map(|primitive| primitive.id).collect();
        let feed = Feed { ids: &ids, lanes, ..Feed::default() };
        let group = group(self.inputs, modes, [ids.len() as u32, 4], &vertices, feed)?;
        Ok(vec![run_group(executor, &group, &mut self.resources)?])
    }
}
