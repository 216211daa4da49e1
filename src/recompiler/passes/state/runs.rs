//! Checks the runs that transform feedback captures, and finds the outputs that hold them.

use crate::ir::{Capture, Program, Role, Slot, Stage, Var};
use crate::target::XfbVarying;

const BUFFERS: u32 = 4;
const STREAMS: u32 = 4;

/// The part of a run that lies in one output.
#[derive(Clone, Copy)]
pub struct Segment {
    pub var: Var,
    pub first: u32,
    pub count: u32,
    pub capture: Capture,
    pub stream: u32,
}

impl Segment {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.var == other.var && self.first < other.first + other.count && other.first < self.first + self.count
    }
}

/// The error says which run is wrong, and why.
pub fn find_segments(program: &Program, runs: &[XfbVarying]) -> Result<Vec<Segment>, String> {
    let mut segments = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        check_layout(program.stage, run, &runs[..index])
            .and_then(|()| add_segments(program, run, &mut segments))
            .map_err(|reason| format!("run {index} {reason}"))?;
    }
    Ok(segments)
}

fn end_of(run: &XfbVarying) -> u64 {
    u64::from(run.offset) + 4 * u64::from(run.components)
}

fn check_layout(stage: Stage, run: &XfbVarying, earlier: &[XfbVarying]) -> Result<(), String> {
    let XfbVarying { buffer, stride, offset, stream, .. } = *run;
    let mut neighbours = earlier.iter().filter(|other| other.buffer == buffer);
    Err(if run.components == 0 {
        "has no components".into()
    } else if buffer >= BUFFERS {
        format!("goes to buffer {buffer}, but there are {BUFFERS}")
    } else if stream >= STREAMS || (stream != 0 && stage != Stage::Geometry) {
        format!("is on stream {stream}, which this stage does not have")
    } else if offset % 4 != 0 || stride % 4 != 0 {
        format!("has offset {offset} and stride {stride}, which must be multiples of 4")
    } else if end_of(run) > stride.into() {
        format!("ends at byte {}, past its stride of {stride}", end_of(run))
    } else if neighbours.clone().any(|other| (other.stride, other.stream) != (stride, stream)) {
        format!("gives buffer {buffer} a second stride or stream")
    } else if neighbours.any(|other| u64::from(other.offset) < end_of(run) && u64::from(offset) < end_of(other)) {
        format!("overlaps an earlier run in buffer {buffer}")
    } else {
        return Ok(());
    })
}

fn add_segments(program: &Program, run: &XfbVarying, segments: &mut Vec<Segment>) -> Result<(), String> {
    let segment = |var, first, count, skipped: u32| {
        let capture = Capture { buffer: run.buffer, stride: run.stride, offset: run.offset + 4 * skipped };
        Segment { var, first, count, capture, stream: run.stream }
    };
    let end = run.component.saturating_add(run.components);
    let location = match (run.location, run.builtin) {
        (Some(location), None) if end <= 4 => location,
        (Some(_), None) => return Err("runs past the end of its location".into()),
        (None, Some(builtin)) => {
            let var = program.variables.find_output(builtin).ok_or(format!("names `{builtin}`, which is no output"))?;
            if end > program.variables[var].kind.extent() {
                return Err(format!("runs past the end of `{builtin}`"));
            }
            segments.push(segment(var, run.component, run.components, 0));
            return Ok(());
        }
        _ => return Err("needs either a `location` or a `builtin`".into()),
    };
    let mut slot = Slot { location, component: run.component };
    while slot.component < end {
        let covering = program.variables.outputs().find_map(|(var, output)| match output.role {
            Role::Generic(first) => Some((var, first, &output.shape, output.shape.scalar_at(first, slot)?)),
            Role::BuiltIn(_) => None,
        });
        let Some((var, start, shape, first)) = covering else {
            return Err(format!("names component {} of location {location}, which is no output", slot.component));
        };
        let size = shape.components_per_scalar();
        let count = ((end - slot.component) / size).min(shape.lanes - first % shape.lanes);
        let found = segment(var, first, count, slot.component - run.component);
        if shape.scalar.bits() < 32 {
            return Err(format!("captures an output of type {}", shape.scalar));
        } else if count == 0 || shape.slot_of(start, first) != slot {
            return Err("captures half of a 64-bit scalar".into());
        } else if !(found.capture.offset | run.stride).is_multiple_of(4 * size) {
            return Err("captures a 64-bit scalar, so its offset and stride must be multiples of 8".into());
        }
        segments.push(found);
        slot.component += count * size;
    }
    Ok(())
}
