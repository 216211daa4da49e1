//! What a device wrote, for a reader rather than for a verdict.

use super::formats::{decode, texel_size};
use super::job::{BLANK, DrawJob, Observed, Resource, Work};
use super::judge::scalar;
use super::plan::Plan;
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::{BuiltIn, Stage};
use shadewright_spirv::machine::{
    Cell, FRAME, GroupOutput, Inputs, LaneOutput, Modes, Outcome, Port, Resources, StageOutcome, Stop,
};

/// As plain data, which a worker can send.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    /// The case's, with blanks for what it leaves out.
    inputs: Inputs,
    /// The buffer's index, an offset and a byte.
    bytes: Vec<(usize, u64, u8)>,
    /// The image's index, the texel's, and its channels.
    texels: Vec<(usize, usize, [u32; 4])>,
    outputs: Vec<(Stage, Vec<Lane>)>,
}

/// The outputs of a vertex or a fragment, each with its width and its bits.
type Lane = Vec<(Output, u32, u64)>;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Output {
    Generic { location: u32, component: u32 },
    Position(u32),
    Depth,
}

impl Output {
    fn of(port: Port) -> Option<Self> {
        match port {
            Port::Generic { location, component } => Some(Self::Generic { location, component }),
            Port::BuiltIn(BuiltIn::Position, lane) => Some(Self::Position(lane)),
            Port::BuiltIn(BuiltIn::FragDepth, _) => Some(Self::Depth),
            _ => None,
        }
    }

    fn port(self) -> Port {
        match self {
            Self::Generic { location, component } => Port::Generic { location, component },
            Self::Position(lane) => Port::BuiltIn(BuiltIn::Position, lane),
            Self::Depth => Port::BuiltIn(BuiltIn::FragDepth, 0),
        }
    }
}

impl Observation {
    pub(super) fn new(inputs: Inputs) -> Self {
        Self { inputs, ..Self::default() }
    }

    /// Memory counts as written where the evaluator stored to it, or where it has changed. `has_outputs` says that the last
    /// stage is the case's own.
    pub(super) fn add(&mut self, plan: &Plan, observed: &Observed, has_outputs: bool) {
        let expected = &plan.ranges.resources;
        let mut add_buffer = |index: usize, start: &[u8], found: &[u8]| {
            let is_written = |&at: &usize| expected.buffers[index].is_stored(at as u64) || start[at] != found[at];
            self.bytes.extend((0..start.len()).filter(is_written).map(|at| (index, at as u64, found[at])));
        };
        for pointee in plan.job.pointees.iter().filter(|pointee| pointee.writer.is_some()) {
            add_buffer(pointee.index, &pointee.bytes, &observed.heap[pointee.offset..]);
        }
        let written = plan.job.bindings.iter().zip(&observed.resources).filter(|(binding, _)| binding.is_written);
        for (resource, found) in written.flat_map(|(binding, found)| binding.elements.iter().zip(found)) {
            match *resource {
                Resource::Buffer(index, ref start) => add_buffer(index, start, found),
                // A multisampled image cannot be copied out.
                Resource::Image(index, ref picture) if picture.samples == 1 => {
                    let Some(format) = expected.images[index].format() else { continue };
                    let texels = picture.bytes.chunks(texel_size(format)).zip(found.chunks(texel_size(format)));
                    for (texel, (start, found)) in texels.enumerate() {
                        if expected.images[index].is_stored(texel) || start != found {
                            self.texels.push((index, texel, decode(format, found)));
                        }
                    }
                }
                _ => {}
            }
        }
        if let (Work::Draw(draw), true) = (&plan.job.work, has_outputs) {
            self.add_vertices(plan, observed);
            self.add_fragments(plan, draw, observed);
        }
    }

    fn add_vertices(&mut self, plan: &Plan, observed: &Observed) {
        let mut stages = plan.ranges.stages.iter().map(|stage| stage.modes.stage);
        let (Some(recorder), Some(stage)) = (&plan.recorder, stages.rfind(|stage| stage.feeds_rasterizer())) else {
            return;
        };
        let records = observed.captures[0].chunks(recorder.stride() as usize);
        let vertex = |record: &[u8]| {
            let output = |(port, offset)| Some((Output::of(port)?, 32, scalar(record, offset as usize, 32)));
            recorder.ports().filter_map(output).collect()
        };
        let filled = records.take_while(|record| record.iter().any(|&byte| byte != BLANK));
        self.outputs.push((stage, filled.map(vertex).collect()));
    }

    /// Each lane that the evaluator has gets what its pixel holds, unless a later fragment covers that.
    fn add_fragments(&mut self, plan: &Plan, draw: &DrawJob, observed: &Observed) {
        let Some(stage) = plan.ranges.stages.last().filter(|stage| stage.modes.stage == Stage::Fragment) else {
            return;
        };
        let Some(fragments) = plan.ranges.drawn.as_ref().and_then(|drawn| drawn.fragments.as_ref()) else { return };
        let lanes = stage.groups.iter().flat_map(|group| &group.lanes);
        let shaded: Vec<_> = lanes.zip(fragments).collect();
        let mut seen = Vec::new();
        for (position, &(lane, fragment)) in shaded.iter().enumerate() {
            let is_hidden = shaded[position + 1..].iter().any(|(later, other)| {
                other.is_covered && !later.discarded && (other.pixel, other.layer) == (fragment.pixel, fragment.layer)
            });
            let texel = ((fragment.layer * FRAME[1] + fragment.pixel[1]) * FRAME[0] + fragment.pixel[0]) as usize;
            let read = |(port, ..): (Port, u32, Cell)| {
                let (attachment, channel) = match Output::of(port)? {
                    Output::Generic { location, component } => (Some(location), component),
                    _ => (None, 0),
                };
                let (picture, found) =
                    draw.frame.iter().zip(&observed.frame).find(|it| it.0.attachment == attachment)?;
                let width = if attachment.is_some() { 2 * picture.texel_size } else { 32 };
                let offset = texel * picture.texel_size as usize + (channel * width / 8) as usize;
                Some((Output::of(port)?, width, scalar(found, offset, width)))
            };
            seen.push(lane.vertex.varyings.iter().filter(|_| !is_hidden).filter_map(read).collect());
        }
        self.outputs.push((Stage::Fragment, seen));
    }

    /// It has a stage for each whose outputs could be seen, with one group and no modes.
    pub fn into_outcome(self) -> Result<Outcome, Stop> {
        let mut resources = Resources::new(&self.inputs)?;
        for (index, offset, byte) in self.bytes {
            // Padding lies past the end.
            let _ = resources.buffers[index].store(offset, 8, Cell::known(byte.into()));
        }
        for (index, texel, channels) in self.texels {
            resources.images[index].store(texel, channels.map(Cell::word));
        }
        let lane = |outputs: Lane| {
            let mut lane = LaneOutput::default();
            for (output, width, bits) in outputs {
                lane.vertex.varyings.set(output.port(), width, Cell::known(bits));
            }
            lane
        };
        let stages = self.outputs.into_iter().map(|(stage, lanes)| {
            let group = GroupOutput { lanes: lanes.into_iter().map(lane).collect(), ..GroupOutput::default() };
            StageOutcome { modes: Modes::new(stage), groups: vec![group] }
        });
        Ok(Outcome { stages: stages.collect(), resources, drawn: None })
    }
}
