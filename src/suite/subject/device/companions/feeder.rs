//! A vertex or tessellation stage that gives the stage after it constants: the case's attributes, or made-up ones.

use super::writer::{FLOAT, Variable, WORD, Writer, array, variables, vector};
use crate::subject::device::Halt;
use crate::subject::device::reflect::Reflection;
use crate::subject::device::stages::Part;
use shadewright_spirv::machine::{self, FRAME, Inputs, Port, vertex_attribute};
use shadewright_spirv::module::{Layout, Number};
use spirv::{BuiltIn, Decoration, ExecutionMode as Mode, ExecutionModel as Model};

/// The most that a companion draws: the largest patch, and as many points as the frame has quads.
pub(super) const VERTICES: u32 = 32;
const POINT_SIZE: u32 = 2;

struct Output {
    /// To the invocation's own part of the variable.
    pointer: String,
    layout: Layout,
    source: Source,
}

enum Source {
    /// The attribute at each scalar's port.
    Ports(Vec<Port>),
    /// The same for all vertices, as the lanes of a patch must agree on.
    PatchPorts(Vec<Port>),
    Float(f32),
    /// A quad of the frame for each vertex.
    Quad,
}

pub(super) fn feeder(
    model: Model,
    earlier: &[Reflection<'_>],
    next: Option<&Reflection<'_>>,
    inputs: &Inputs,
) -> Result<Part, Halt> {
    let mut writer = Writer::new(model, 3);
    let (index, count) = match model {
        Model::Vertex => (Some("VertexIndex"), inputs.draw.vertices),
        Model::TessellationControl => (Some("InvocationId"), tessellation_modes(&mut writer, next, inputs)),
        _ => {
            tessellation_modes(&mut writer, earlier.last(), inputs);
            (None, 1)
        }
    };
    let index = match index {
        Some(name) => {
            let variable = writer.builtin("Input", name, &vector(WORD, 1), None);
            writer.value("Load", &vector(WORD, 1), variable)
        }
        None => writer.word(0),
    };
    let vertices = (model == Model::TessellationControl).then_some(count.min(VERTICES));
    let mut feeder = Feeder { writer, index, vertices, outputs: Vec::new() };
    feeder.builtins(model, next);
    if let Some(next) = next {
        for variable in variables(next, false)? {
            feeder.generic(next, variable)?;
        }
    }
    feeder.store(count.min(VERTICES), inputs);
    feeder.writer.finish()
}

/// Declares those that the other tessellation stage leaves open, and gives the size of a patch.
pub(super) fn tessellation_modes(writer: &mut Writer, other: Option<&Reflection<'_>>, inputs: &Inputs) -> u32 {
    writer.require("Tessellation", None);
    let choices: [&[Mode]; 3] = [
        &[Mode::Triangles, Mode::Quads, Mode::Isolines],
        &[Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd],
        &[Mode::VertexOrderCw, Mode::VertexOrderCcw],
    ];
    for modes in choices {
        let declared = modes.iter().find(|&&mode| other.is_some_and(|other| other.entry().has_mode(mode)));
        writer.mode(format_args!("{:?}", declared.unwrap_or(&modes[0])));
    }
    let size =
        other.and_then(|other| other.entry().mode_number(Mode::OutputVertices)).unwrap_or(inputs.draw.patch_size);
    writer.mode(format_args!("OutputVertices {size}"));
    size
}

struct Feeder {
    writer: Writer,
    /// Which vertex the invocation makes.
    index: String,
    /// Of a control stage's patch.
    vertices: Option<u32>,
    outputs: Vec<Output>,
}

impl Feeder {
    fn add(&mut self, variable: String, layout: Layout, vertices: Option<u32>, source: Source) {
        let pointer = match vertices {
            Some(_) => self.writer.element("Output", &layout, &variable, &self.index),
            None => variable,
        };
        self.outputs.push(Output { pointer, layout, source });
    }

    fn builtin(&mut self, builtin: BuiltIn, layout: Layout, source: Source) {
        let is_level = matches!(builtin, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner);
        let vertices = self.vertices.filter(|_| !is_level);
        let variable = self.writer.builtin("Output", format_args!("{builtin:?}"), &layout, vertices);
        if is_level {
            self.writer.decorate(&variable, "Patch");
        }
        self.add(variable, layout, vertices, source);
    }

    fn builtins(&mut self, model: Model, next: Option<&Reflection<'_>>) {
        let float = || vector(FLOAT, 1);
        let read = |builtin| {
            let entry = next?.entry();
            entry.inputs().find(|port| port.builtin == Some(builtin) && entry.is_used(port))
        };
        let lanes = (0..4).map(|lane| Port::BuiltIn(machine::BuiltIn::Position, lane));
        let is_last = next.is_none_or(|next| next.part.model == Model::Fragment);
        self.builtin(
            BuiltIn::Position,
            vector(FLOAT, 4),
            if is_last { Source::Quad } else { Source::Ports(lanes.collect()) },
        );
        if model == Model::Vertex || read(BuiltIn::PointSize).is_some() {
            if model != Model::Vertex {
                self.writer.require("TessellationPointSize", None);
            }
            self.builtin(BuiltIn::PointSize, float(), Source::Float(POINT_SIZE as f32));
        }
        for (builtin, capability) in [(BuiltIn::ClipDistance, "ClipDistance"), (BuiltIn::CullDistance, "CullDistance")]
        {
            if let Some(port) = read(builtin) {
                self.writer.require(capability, None);
                self.builtin(builtin, array(float(), port.length().max(1)), Source::Float(0.5));
            }
        }
        if model == Model::TessellationControl {
            // The finest division for which Vulkan fixes the points.
            let has = |mode| next.is_some_and(|next| next.entry().has_mode(mode));
            let level = if has(Mode::Quads) && has(Mode::SpacingEqual) { 2.0 } else { 1.0 };
            self.builtin(BuiltIn::TessLevelOuter, array(float(), 4), Source::Float(level));
            self.builtin(BuiltIn::TessLevelInner, array(float(), 2), Source::Float(level));
        }
    }

    fn generic(&mut self, next: &Reflection<'_>, theirs: Variable) -> Result<(), Halt> {
        if next.view().has((theirs.id, None), Decoration::PerPrimitiveEXT) {
            return Err(Halt::cannot("link", "a fragment stage with inputs for each primitive needs its mesh stage"));
        }
        let varyings = next.varyings.iter().filter(|varying| varying.variable == theirs.id);
        let ports = varyings.flat_map(|varying| &varying.ports).copied().collect();
        let vertices = self.vertices.filter(|_| !theirs.is_patch);
        let variable = self.writer.counterpart("Output", next.view(), &theirs, vertices);
        let source = if theirs.is_patch { Source::PatchPorts(ports) } else { Source::Ports(ports) };
        self.add(variable, theirs.layout, vertices, source);
        Ok(())
    }

    /// A switch, with a case for each vertex.
    fn store(&mut self, count: u32, inputs: &Inputs) {
        let cases: String = (0..count).map(|vertex| format!(" {vertex} %vertex{vertex}")).collect();
        self.writer.line(format_args!("OpSelectionMerge %end None\nOpSwitch {} %end{cases}", self.index));
        for vertex in 0..count {
            self.writer.line(format_args!("%vertex{vertex} = OpLabel"));
            for Output { pointer, layout, source } in &self.outputs {
                let mut scalars = 0..;
                let mut bits = |number| source.bits(vertex, scalars.next().unwrap_or(0), number, inputs);
                let value = self.writer.constant(layout, &mut bits);
                self.writer.line(format_args!("OpStore {pointer} {value}"));
            }
            self.writer.line("OpBranch %end");
        }
        self.writer.line("%end = OpLabel");
    }
}

impl Source {
    fn bits(&self, vertex: u32, scalar: usize, number: Number, inputs: &Inputs) -> u64 {
        let attribute = |vertex, ports: &[Port]| match ports.iter().cycle().nth(scalar) {
            Some(&port) => vertex_attribute(inputs, vertex, port, number.scalar.bits()).bits(),
            None => 0,
        };
        match self {
            Self::Ports(ports) => attribute(vertex, ports),
            Self::PatchPorts(ports) => attribute(0, ports),
            Self::Float(value) => value.to_bits().into(),
            Self::Quad => {
                let columns = FRAME[0] / POINT_SIZE;
                let centre = |quad: u32, size: u32| (2 * quad + 1) as f32 * POINT_SIZE as f32 / size as f32 - 1.0;
                let position = [centre(vertex % columns, FRAME[0]), centre(vertex / columns, FRAME[1]), 0.5, 1.0];
                position[scalar].to_bits().into()
            }
        }
    }
}
