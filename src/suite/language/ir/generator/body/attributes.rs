//! Reading inputs and writing outputs.

use super::invocation::belongs_to_patch;
use super::{Body, Dice};
use crate::language::ir::generator::Construct;
use crate::language::ir::generator::interface::{Interface, Usage};
use shadewright_recompiler::ir::{
    Access, AccessForm, Attribute, BuiltIn, Flags, Form, Op, Place, Program, Role, Scalar, Stage, Type, Value, Var,
    VariableKind,
};
use shadewright_recompiler::target::Feature;

#[derive(Clone, Copy)]
pub(super) struct Output {
    var: Var,
    written: u32,
    /// Every scalar is defined from the start of the entry point on.
    is_defined: bool,
    /// Stored at each exit, and not at the start.
    is_late: bool,
}

/// The declared inputs and outputs, by what the program does with them.
#[derive(Default)]
pub(super) struct Ports {
    inputs: Vec<Var>,
    outputs: Vec<Output>,
    dead: Vec<Var>,
    digest: Option<Var>,
    /// See [`Usage::Tile`] and [`Usage::Id`].
    tile: Option<Var>,
    id_input: Option<Var>,
    id_output: Option<Var>,
    input_vertices: u32,
    pub has_streams: bool,
    pub lacks_primitive_id: bool,
}

impl Ports {
    pub fn declare(dice: &mut Dice, program: &mut Program, interface: Interface, input_vertices: u32) -> Self {
        let Interface { inputs, outputs, has_streams, lacks_primitive_id } = interface;
        let mut ports = Self { input_vertices, has_streams, lacks_primitive_id, ..Self::default() };
        for input in inputs {
            let var = program.variables.declare(VariableKind::Input(input.attribute));
            match input.usage {
                Usage::Dead => ports.dead.push(var),
                Usage::Id => ports.id_input = Some(var),
                _ => ports.inputs.push(var),
            }
        }
        for output in outputs {
            let is_late = program.stage != Stage::Geometry && !belongs_to_patch(&output.attribute) && dice.chance(25);
            let is_defined = output.is_distance() || output.is_wholly_written() && !is_late;
            let var = program.variables.declare(VariableKind::Output(output.attribute));
            match output.usage {
                Usage::Live => ports.outputs.push(Output { var, written: output.written, is_defined, is_late }),
                Usage::Dead => ports.dead.push(var),
                Usage::Digest => ports.digest = Some(var),
                Usage::Tile => ports.tile = Some(var),
                Usage::Id => ports.id_output = Some(var),
            }
        }
        ports
    }
}

impl Body<'_> {
    fn attribute(&self, var: Var) -> &Attribute {
        self.program.variables[var].kind.attribute().expect("ports are attributes")
    }

    pub(super) fn is_builtin(&self, var: Var) -> bool {
        matches!(self.attribute(var).role, Role::BuiltIn(_))
    }

    fn is_output(&self, var: Var) -> bool {
        matches!(self.program.variables[var].kind, VariableKind::Output(_))
    }

    /// Reads each input, and writes each output that is not left for the exits.
    pub(super) fn open_ports(&mut self) {
        if let Some(output) = self.ports.id_output {
            let id = self.own_id();
            self.build().store_at(output, 0, id);
        }
        for position in 0..self.ports.inputs.len() {
            self.read_input(self.ports.inputs[position]);
        }
        for position in 0..self.ports.dead.len() {
            self.touch_in_vain(self.ports.dead[position]);
        }
        for position in 0..self.ports.outputs.len() {
            let output = self.ports.outputs[position];
            if !output.is_late {
                self.as_owner(output.var, |body| body.write_output(output));
            }
        }
        if self.program.stage == Stage::Geometry {
            self.store_digest();
            // For the vertex that every exit emits.
            self.program.modes.output_vertices = 1;
        }
    }

    pub(super) fn store_late_outputs(&mut self) {
        for position in 0..self.ports.outputs.len() {
            let output = self.ports.outputs[position];
            if output.is_late {
                self.write_output(output);
            }
        }
    }

    /// The primitive's id, or after tessellation for a device, that of the point.
    pub(super) fn primitive_id(&mut self) -> Value {
        let Some(input) = self.ports.id_input else { return self.builtin(BuiltIn::PrimitiveId, 0) };
        let place = Place { element: Some(self.build().word(0)), ..self.build().fixed_place(input, 0) };
        self.build().load(Type::I32, place)
    }

    pub(super) fn store_tile(&mut self) {
        if let Some(position) = self.ports.tile {
            self.place_vertex(position);
        }
    }

    pub(super) fn store_digest(&mut self) {
        if let Some(digest) = self.ports.digest {
            let (place, checksum) = (self.own_place(digest, 0), self.checksum());
            self.build().store(place, checksum);
        }
    }

    /// One invocation of a patch writes what all share.
    fn as_owner(&mut self, var: Var, write: impl FnOnce(&mut Self)) {
        if !belongs_to_patch(self.attribute(var)) {
            return write(self);
        }
        let invocation = self.builtin(BuiltIn::InvocationId, 0);
        let is_owner = self.op_const(Op::IEq, invocation, (var.0 % self.invocation.patch_vertices).into());
        self.when(is_owner, write);
    }

    fn own_element(&mut self, output: Var) -> Option<Value> {
        self.attribute(output).per_vertex.then(|| self.builtin(BuiltIn::InvocationId, 0))
    }

    fn own_place(&mut self, output: Var, offset: u32) -> Place {
        Place { element: self.own_element(output), ..self.build().fixed_place(output, offset) }
    }

    /// Stores each run of written scalars, whole or in pieces.
    fn write_output(&mut self, Output { var, written, .. }: Output) {
        let shape = self.attribute(var).shape.clone();
        let mut offset = 0;
        while offset < shape.scalars() {
            let run = (written >> offset).trailing_ones().min(shape.lanes - offset % shape.lanes);
            let lanes = if run > 1 && self.dice.chance(15) { self.dice.range(1..=run) } else { run };
            if lanes > 0 {
                let (value, place) =
                    (self.output_value(var, Type::new(shape.scalar, lanes)), self.own_place(var, offset));
                self.build().store(place, value);
            }
            offset += lanes.max(1);
        }
    }

    fn output_value(&mut self, var: Var, ty: Type) -> Value {
        if let Role::BuiltIn(builtin) = self.attribute(var).role
            && let Some(value) = self.fixed_function_value(builtin, ty)
        {
            return value;
        }
        match self.attribute(var).role {
            Role::BuiltIn(BuiltIn::Layer | BuiltIn::ViewportIndex | BuiltIn::ViewportMask) => self.fresh_below(1, 4),
            // No later stage reads these as integers, so they may be NaNs of any payload.
            Role::BuiltIn(_) => self.operand(ty),
            Role::Generic(_) if self.program.stage == Stage::Fragment => self.operand(ty),
            Role::Generic(_) => self.storable(ty),
        }
    }

    /// Any lanes of any vector, at a fixed or a computed place, still without its element.
    fn any_place(&mut self, var: Var, unchecked: bool) -> (Type, Place) {
        let shape = &self.attribute(var).shape;
        let (scalar, width, vectors) = (shape.scalar, shape.lanes, shape.vectors());
        let lanes = if self.dice.chance(55) { width } else { self.dice.range(1..=width) };
        let offset = self.dice.below(width - lanes + 1)
            + if self.dice.chance(50) { width * self.dice.below(vectors) } else { 0 };
        let stride = if lanes == 1 && self.dice.chance(70) { 1 } else { width };
        let places = (width * vectors - offset - lanes) / stride + 1;
        let may_index = !self.is_builtin(var) || self.may_have(Construct::IndexedBuiltIns);
        let place = if places > 1 && may_index && self.dice.chance(55) {
            Place {
                access: Access { var, stride: stride as u16, offset },
                index: self.index(places, unchecked),
                element: None,
            }
        } else {
            self.build().fixed_place(var, offset)
        };
        (Type::new(scalar, lanes), place)
    }

    /// A place in an input, or in the outputs of any invocation of the patch.
    fn readable_place(&mut self, var: Var) -> (Type, Place, Flags) {
        let is_output = self.is_output(var);
        // A stage that leaves the size of the patch to the other does not know its last vertex.
        let unchecked = self.dice.chance(20) || is_output && self.program.modes.output_vertices == 0;
        let (ty, mut place) = self.any_place(var, unchecked);
        if self.attribute(var).per_vertex {
            let vertices = if is_output { self.invocation.patch_vertices } else { self.ports.input_vertices };
            let vertex = self.dice.below(vertices);
            place.element =
                Some(if self.dice.chance(40) { self.build().word(vertex) } else { self.index(vertices, unchecked) });
        }
        (ty, place, if unchecked { Flags::UNCHECKED } else { Flags::empty() })
    }

    pub(super) fn load_attribute(&mut self, var: Var) -> Value {
        let (ty, place, flags) = self.readable_place(var);
        self.build_with(flags).load(ty, place)
    }

    pub(super) fn input_read(&mut self) {
        match self.dice.among(self.ports.inputs.iter().copied()) {
            Some(var) => self.read_input(var),
            None => self.system_value(),
        }
    }

    fn read_input(&mut self, var: Var) {
        let input = self.attribute(var);
        let interpolates = self.program.stage == Stage::Fragment
            && input.shape.scalar == Scalar::F32
            && !input.per_vertex
            && self.may_have(Construct::InterpolationFunctions);
        let value = if interpolates && self.host.has(Feature::SampleRateShading) && self.dice.chance(30) {
            self.interpolate(var)
        } else {
            self.load_attribute(var)
        };
        self.keep(value);
    }

    fn interpolate(&mut self, var: Var) -> Value {
        let rows = Op::ALL.iter().filter_map(|&op| match op.row().form {
            Form::Access(AccessForm::Interpolate(operand)) => Some((op, operand)),
            _ => None,
        });
        let (op, operand) = self.dice.among(rows).expect("the table has interpolations");
        let operand = operand.map(|ty| {
            if ty == Type::I32 {
                // A device draws with one sample a pixel.
                return if self.invocation.scene.is_some() { self.build().word(0) } else { self.fresh_below(1, 4) };
            }
            let offset = self.operand(ty);
            self.within(offset, -0.5, 0.4375)
        });
        let (ty, place, flags) = self.readable_place(var);
        self.build_with(flags).access(op, ty, place, operand.as_slice())
    }

    /// Reads part of an output back, and mostly stores something else there.
    pub(super) fn output_update(&mut self) {
        let Some(var) = self.defined_output() else { return self.expression() };
        self.as_owner(var, |body| {
            let unchecked = body.dice.chance(20);
            let flags = if unchecked { Flags::UNCHECKED } else { Flags::empty() };
            let (ty, place) = body.any_place(var, unchecked);
            let place = Place { element: body.own_element(var), ..place };
            if body.dice.chance(75) {
                let old = body.build_with(flags).load(ty, place);
                body.keep(old);
            }
            if body.dice.chance(80) {
                let value = body.output_value(var, ty);
                body.build_with(flags).store(place, value);
            }
        });
    }

    pub(super) fn defined_output(&mut self) -> Option<Var> {
        self.dice.among(self.ports.outputs.iter().filter(|output| output.is_defined)).map(|output| output.var)
    }

    /// A load that nothing uses, or an access under a branch that is never taken.
    fn touch_in_vain(&mut self, var: Var) {
        let is_output = self.is_output(var);
        let load = |body: &mut Self| {
            if !is_output {
                return body.load_attribute(var);
            }
            let place = body.own_place(var, 0);
            body.build().load(Type::F32, place)
        };
        let is_undefined = is_output && self.attribute(var).role == Role::BuiltIn(BuiltIn::PointSize);
        if !is_undefined && self.dice.chance(45) {
            load(self);
            return;
        }
        self.dead_code(|body| {
            if is_output && body.dice.chance(80) {
                let (ty, place) = body.any_place(var, false);
                let (place, value) = (Place { element: body.own_element(var), ..place }, body.constant(ty));
                body.build().store(place, value);
            } else {
                let value = load(body);
                body.fold(value);
            }
        });
    }
}
