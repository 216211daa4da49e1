//! Stages that show the outputs of the stage before them, whose own words stay as they are.

use super::feeder::tessellation_modes;
use super::writer::{FLOAT, WORD, Writer, variables, vector};
use crate::subject::device::Halt;
use crate::subject::device::reflect::Reflection;
use crate::subject::device::stages::Part;
use shadewright_spirv::machine::{self, Captured, Cell, Drawn, Inputs, Port};
use shadewright_spirv::module::{Layout, Step};
use spirv::{BuiltIn, ExecutionModel};

/// With the built-ins, they fit the least limits on a geometry stage's outputs and on a captured vertex.
const MAX_VECTORS: usize = 28;
const VECTOR_BYTES: u32 = 16;

/// A geometry stage that captures them.
pub(crate) struct Recorder {
    pub part: Part,
    /// The ports of each vector that is captured, in order.
    vectors: Vec<Vec<Port>>,
}

/// A vector of the stage before.
struct Recorded {
    /// Which input it is in, and the indices that lead to it there.
    input: usize,
    path: String,
    layout: Layout,
    ports: Vec<Port>,
}

impl Recorder {
    /// For primitives of `size` vertices. `None` if the stage has no output of 32-bit scalars.
    pub fn new(stage: &Reflection<'_>, size: u32, needs_point_size: bool) -> Option<Self> {
        let mut writer = Writer::new(ExecutionModel::Geometry, 3);
        let (inputs, recorded) = declare_inputs(&mut writer, stage, size)?;
        if recorded.is_empty() {
            return None;
        }
        writer.require("Geometry", None);
        writer.require("TransformFeedback", None);
        let topologies = match size {
            1 => ["InputPoints", "OutputPoints"],
            2 => ["InputLines", "OutputLineStrip"],
            _ => ["Triangles", "OutputTriangleStrip"],
        };
        for mode in topologies.into_iter().chain(["Xfb", "Invocations 1", &format!("OutputVertices {size}")]) {
            writer.mode(mode);
        }
        let mut outputs = Vec::new();
        for (vector, location) in recorded.iter().zip(0..) {
            let output = writer.variable("Output", &vector.layout, None);
            writer.decorate(&output, format_args!("Location {location}"));
            writer.decorate(&output, format_args!("Offset {}", location * VECTOR_BYTES));
            writer.decorate(&output, format_args!("XfbStride {}", recorded.len() as u32 * VECTOR_BYTES));
            writer.decorate(&output, "XfbBuffer 0");
            outputs.push(output);
        }
        let point_size = (size == 1 && needs_point_size).then(|| {
            writer.require("GeometryPointSize", None);
            writer.builtin("Output", "PointSize", &vector(FLOAT, 1), None)
        });
        for vertex in 0..size {
            let index = writer.word(vertex);
            for (vector, output) in recorded.iter().zip(&outputs) {
                let value = vector.load(&mut writer, &inputs, &index);
                writer.line(format_args!("OpStore {output} {value}"));
            }
            if let Some(output) = &point_size {
                let one = writer.constant(&vector(FLOAT, 1), &mut |_| 1f32.to_bits().into());
                writer.line(format_args!("OpStore {output} {one}"));
            }
            writer.line("OpEmitVertex");
        }
        Some(Self { part: writer.finish().ok()?, vectors: recorded.into_iter().map(|vector| vector.ports).collect() })
    }

    pub fn stride(&self) -> u32 {
        self.vectors.len() as u32 * VECTOR_BYTES
    }

    /// Each port with its offset in a captured vertex.
    pub fn ports(&self) -> impl Iterator<Item = (Port, u32)> {
        let starts = self.vectors.iter().zip((0..).step_by(VECTOR_BYTES as usize));
        starts.flat_map(|(ports, start)| ports.iter().copied().zip((start..).step_by(4)))
    }

    /// Adds what it captures to a prediction that was made without it.
    pub fn predict(&self, drawn: &mut Drawn) {
        for vertex in drawn.primitives.iter_mut().flat_map(|primitive| &mut primitive.vertices) {
            let captured = |(port, offset)| {
                let cell = vertex.varyings.get(port).map_or(Cell::UNDEFINED, |(_, cell)| cell);
                Captured { buffer: 0, stride: self.stride(), offset, width: 32, cell }
            };
            vertex.captures = self.ports().map(captured).collect();
        }
    }
}

/// An evaluation stage that passes a control stage's outputs on to a [`Recorder`], from another vertex at each corner.
pub(super) fn relay(control: &Reflection<'_>, given: &Inputs) -> Result<Part, Halt> {
    let mut writer = Writer::new(ExecutionModel::TessellationEvaluation, 3);
    let size = tessellation_modes(&mut writer, Some(control), given);
    let (inputs, recorded) = declare_inputs(&mut writer, control, size).unwrap_or_default();
    let coordinate = writer.builtin("Input", "TessCoord", &vector(FLOAT, 3), None);
    let coordinate = writer.value("Load", &vector(FLOAT, 3), coordinate);
    let corner = writer.value("ConvertFToU", &vector(WORD, 3), coordinate);
    let [u, v] = [0, 1].map(|axis| writer.value("CompositeExtract", &vector(WORD, 1), format_args!("{corner} {axis}")));
    let (mut index, size) = (u, writer.word(size));
    for (op, operand) in [("IAdd", &v), ("IAdd", &v), ("UMod", &size)] {
        index = writer.value(op, &vector(WORD, 1), format_args!("{index} {operand}"));
    }
    for (vector, location) in recorded.iter().zip(0..) {
        let output = writer.variable("Output", &vector.layout, None);
        writer.decorate(&output, format_args!("Location {location}"));
        let value = vector.load(&mut writer, &inputs, &index);
        writer.line(format_args!("OpStore {output} {value}"));
    }
    writer.finish()
}

struct Input {
    variable: String,
    /// That of one vertex.
    layout: Layout,
    is_patch: bool,
}

impl Recorded {
    fn load(&self, writer: &mut Writer, inputs: &[Input], vertex: &str) -> String {
        let Input { variable, layout, is_patch } = &inputs[self.input];
        let pointer = if *is_patch { variable.clone() } else { writer.element("Input", layout, variable, vertex) };
        let whole = writer.value("Load", layout, pointer);
        if self.path.is_empty() {
            return whole;
        }
        writer.value("CompositeExtract", &self.layout, format_args!("{whole}{}", self.path))
    }
}

fn declare_inputs(writer: &mut Writer, stage: &Reflection<'_>, size: u32) -> Option<(Vec<Input>, Vec<Recorded>)> {
    let (mut inputs, mut recorded, entry) = (Vec::new(), Vec::new(), stage.entry());
    if entry.written(BuiltIn::Position).is_some() {
        let layout = vector(FLOAT, 4);
        let variable = writer.builtin("Input", "Position", &layout, Some(size));
        inputs.push(Input { variable, layout: layout.clone(), is_patch: false });
        let ports = (0..4).map(|lane| Port::BuiltIn(machine::BuiltIn::Position, lane)).collect();
        recorded.push(Recorded { input: 0, path: String::new(), layout, ports });
    }
    for theirs in variables(stage, true).ok()? {
        let varyings: Vec<_> = stage.varyings.iter().filter(|varying| varying.variable == theirs.id).collect();
        let mut paths = Vec::new();
        theirs.layout.visit(u64::MAX, &mut |field| paths.push(field.path.iter().map(index).collect::<String>()));
        // An array of blocks has more vectors than are listed.
        let is_written = entry.outputs().any(|port| port.variable.id == theirs.id && entry.is_used(port));
        if !is_written || paths.len() != varyings.len() {
            continue;
        }
        for (varying, path) in varyings.into_iter().zip(paths).filter(|(it, _)| it.number.scalar.bits() == 32) {
            let layout = vector(varying.number, varying.ports.len() as u32);
            recorded.push(Recorded { input: inputs.len(), path, layout, ports: varying.ports.clone() });
        }
        let variable = writer.counterpart("Input", stage.view(), &theirs, (!theirs.is_patch).then_some(size));
        inputs.push(Input { variable, layout: theirs.layout, is_patch: theirs.is_patch });
    }
    recorded.truncate(MAX_VECTORS);
    Some((inputs, recorded))
}

fn index(step: &Step<'_>) -> String {
    let (Step::Member { index, .. } | Step::Element(index) | Step::Column(index)) = step;
    format!(" {index}")
}
