//! Reading `IN` and `SV`, and a control shader's `OUT`.

use super::interface::Meaning;
use super::{Lanes, Translator, X, XY, XYZW, ZEROS, lanes_of};
use crate::front::assembly::Outcome;
use crate::front::cells::{Cell, HoldsCells};
use crate::front::tgsi::limits;
use crate::front::tgsi::syntax::{File, Opcode, Operand, PropertyName, Semantic};
use crate::ir::{BuiltIn, Interpolation, Op, Place, Type, Value};

impl Translator<'_> {
    /// What `read` gives for the port that an operand names. An index that names none gives zeros.
    pub fn read_ports(
        &mut self,
        operand: &Operand,
        lanes: u8,
        mut read: impl FnMut(&mut Self, usize) -> Outcome<Lanes>,
    ) -> Outcome<Lanes> {
        let ports = self.named_ports(operand)?;
        if operand.index.indirect.is_none() {
            return read(self, ports[0]);
        }
        let (index, mut result) = (self.index_from(operand, operand.index, 0)?, ZEROS);
        for port in ports {
            let (is_named, cells) = (self.is_port(index, port), read(self, port)?);
            lanes_of(lanes).for_each(|lane| result[lane] = self.choice(is_named, cells[lane], result[lane]));
        }
        Ok(result)
    }

    /// There is at least one.
    pub fn named_ports(&self, operand: &Operand) -> Outcome<smallvec::SmallVec<[usize; 4]>> {
        let ports = self.candidates(operand);
        if ports.is_empty() { Err(self.undeclared(operand)) } else { Ok(ports) }
    }

    pub fn is_port(&mut self, index: Value, port: usize) -> Value {
        self.op_bits(Op::IEq, index, self.interface.ports[port].register.into())
    }

    pub fn read_input(&mut self, operand: &Operand, lanes: u8) -> Outcome<Lanes> {
        self.read_ports(operand, lanes, |t, port| {
            let vertex = t.vertex(operand, port)?;
            Ok(t.input_lanes(port, vertex, lanes))
        })
    }

    /// The vertex that an operand names, if the port has any. With no index it is the first, or an output's own.
    pub fn vertex(&mut self, operand: &Operand, port: usize) -> Outcome<Option<Value>> {
        match operand.dimension {
            _ if !self.interface.ports[port].per_vertex => Ok(None),
            Some(index) if index.indirect.is_none() && index.offset >= limits::VERTICES as i32 => {
                Err(self.at(operand).illegal(format!("a vertex's number must be below {}", limits::VERTICES)))
            }
            Some(index) => self.index_from(operand, index, 0).map(Some),
            None if operand.file == File::Output => Ok(Some(self.system_word(BuiltIn::InvocationId))),
            None => Ok(Some(self.word(0))),
        }
    }

    pub fn system_word(&mut self, builtin: BuiltIn) -> Value {
        let var = self.variables.builtin_input(builtin, self.stage);
        self.unchecked().load_at(builtin.row().ty, var, 0)
    }

    fn input_lanes(&mut self, position: usize, vertex: Option<Value>, lanes: u8) -> Lanes {
        let port = self.interface.ports[position];
        match (port.semantic.0, port.meaning) {
            (Semantic::BlockSize, _) => {
                use PropertyName::{CsFixedBlockDepth, CsFixedBlockHeight, CsFixedBlockWidth};
                let [x, y, z] = [CsFixedBlockWidth, CsFixedBlockHeight, CsFixedBlockDepth]
                    .map(|name| self.constant_cell(self.shader.property(name).unwrap_or(1)));
                [x, y, z, Cell::ZERO]
            }
            (Semantic::Face, _) => {
                let (is_front, one) = (self.system_word(BuiltIn::FrontFacing), self.number_cell(1.0));
                if port.declaration.file == File::SystemValue {
                    return [self.truth_cell(is_front), Cell::ZERO, Cell::ZERO, self.constant_cell(1)];
                }
                let minus_one = self.number_cell(-1.0);
                [self.choice(is_front, one, minus_one), Cell::ZERO, Cell::ZERO, one]
            }
            // A program that demotes may not load the built-in.
            (Semantic::HelperInvocation, _) => self.read_helper(),
            (Semantic::InstanceId, _) => self.without_base(BuiltIn::InstanceIndex, BuiltIn::BaseInstance),
            (Semantic::VertexIdNoBase, _) => self.without_base(BuiltIn::VertexIndex, BuiltIn::BaseVertex),
            (_, Meaning::BuiltIn(BuiltIn::FragCoord, _)) => self.window_position(position, lanes),
            (Semantic::PointSize | Semantic::PointCoord, _) => {
                let [x, y, z, _] = self.load_port(position, vertex, lanes);
                [x, y, z, self.number_cell(1.0)]
            }
            (_, Meaning::BuiltIn(builtin, _)) if builtin.row().ty == Type::I32 && builtin != BuiltIn::SampleMask => {
                [self.load_port(position, vertex, X)[0]; 4]
            }
            _ => self.load_port(position, vertex, lanes),
        }
    }

    fn without_base(&mut self, index: BuiltIn, base: BuiltIn) -> Lanes {
        let args = [self.system_word(index), self.system_word(base)];
        let difference = self.op(Op::ISub, &args);
        [self.cell(difference); 4]
    }

    fn window_position(&mut self, port: usize, lanes: u8) -> Lanes {
        let mut cells = self.load_port(port, None, lanes);
        self.resources.counts_rows_from_top = self.shader.property(PropertyName::FsCoordOrigin) != Some(1);
        if self.shader.property(PropertyName::FsCoordPixelCenter) == Some(1) {
            for lane in lanes_of(lanes & XY) {
                let centre = self.value(cells[lane], Type::F32);
                let corner = self.op_number(Op::FSub, centre, 0.5);
                cells[lane] = self.cell(corner);
            }
        }
        cells
    }

    /// Loads only the lanes that are asked for, so that the module reads no more than the shader does.
    pub fn load_port(&mut self, port: usize, element: Option<Value>, lanes: u8) -> Lanes {
        let is_vector = matches!(
            self.interface.ports[port].meaning,
            Meaning::Generic { .. } | Meaning::BuiltIn(BuiltIn::Position | BuiltIn::FragCoord, _)
        );
        let is_run = (lanes + (1 << lanes.trailing_zeros())) & lanes == 0;
        let (mut cells, count) = (ZEROS, if is_vector && is_run { lanes.count_ones() } else { 1 });
        for lane in lanes_of(lanes).step_by(count as usize) {
            let Some(scalar) = self.scalar_of(port, lane as u32) else { continue };
            let place = Place { element, ..self.checked().fixed_place(scalar.var, scalar.offset) };
            let value = self.builder_for(place).load(scalar.ty.with_lanes(count), place);
            if count > 1 {
                return self.spread(value, lanes);
            }
            cells[lane] = self.cell(value);
        }
        cells
    }

    /// `INTERP_CENTROID`, `INTERP_SAMPLE` and `INTERP_OFFSET`.
    pub fn interpolate(&mut self) -> Outcome<Lanes> {
        let (operand, mask) = (&self.sources[0], self.mask);
        if operand.file != File::Input {
            return Err(self.misuse("takes an input"));
        }
        let (op, data) = match self.inst.opcode {
            Opcode::InterpSample => (Op::InterpolateAtSample, Some(self.source(1, X, Type::I32)?)),
            Opcode::InterpOffset => (Op::InterpolateAtOffset, Some(self.source(1, XY, Type::F32)?)),
            _ => (Op::InterpolateAtCentroid, None),
        };
        let cells = self.read_ports(operand, XYZW, |t, position| {
            let port = t.interface.ports[position];
            let is_generic = matches!(port.meaning, Meaning::Generic { .. });
            // What is not interpolated is the same everywhere.
            if !is_generic || t.generic_attribute(&port).interpolation == Interpolation::Flat {
                return Ok(t.input_lanes(position, None, XYZW));
            }
            let var = t.generic(position);
            let place = t.checked().fixed_place(var, 0);
            let value = t.unchecked().access(op, Type::F32.with_lanes(4), place, data.as_slice());
            Ok(t.spread(value, XYZW))
        })?;
        let value = self.gather(operand.swizzle.map(|lane| cells[usize::from(lane)]), mask, Type::F32);
        let value = self.modified(operand, value);
        Ok(self.spread(value, mask))
    }
}
