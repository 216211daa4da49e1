//! `OUT`. A control shader's invocations share theirs, so those are variables all along. Any other stage has them in cells.

use super::interface::Meaning;
use super::{Lanes, Translator, XYZW, ZEROS, lanes_of};
use crate::front::assembly::Outcome;
use crate::front::cells::HoldsCells;
use crate::front::tgsi::syntax::{Operand, PropertyName, Semantic};
use crate::ir::{Attribute, BuiltIn, Place, Role, Shape, Slot, Stage, Type, Value};
use smallvec::SmallVec;

impl Translator<'_> {
    pub fn output_slots(&self) -> impl Iterator<Item = u32> {
        let outputs = self.interface.ports.iter().filter(|port| port.is_output());
        outputs.flat_map(|port| lanes_of(port.written).map(|lane| port.slot + lane as u32))
    }

    /// The first slot of each output that a destination can name.
    pub fn slots_of_outputs(&self, destination: &Operand) -> SmallVec<[u32; 1]> {
        self.candidates(destination).into_iter().map(|port| self.interface.ports[port].slot).collect()
    }

    pub fn read_output(&mut self, operand: &Operand, lanes: u8) -> Outcome<Lanes> {
        self.read_ports(operand, lanes, |t, position| {
            let port = t.interface.ports[position];
            if t.stage != Stage::TessControl {
                return Ok(t.registers.get(port.slot));
            }
            let vertex = t.vertex(operand, position)?;
            Ok(t.load_port(position, vertex, lanes))
        })
    }

    /// An index that names no output writes none.
    pub fn write_output(&mut self, operand: &Operand, cells: Lanes) -> Outcome {
        let (ports, mask) = (self.named_ports(operand)?, operand.mask);
        if operand.index.indirect.is_none() {
            self.write_port(ports[0], mask, cells);
            return Ok(());
        }
        let index = self.index_from(operand, operand.index, 0)?;
        for port in ports {
            let is_named = self.is_port(index, port);
            if self.stage == Stage::TessControl {
                self.only_if(is_named, |t| {
                    t.write_port(port, mask, cells);
                    Ok(ZEROS)
                })?;
            } else {
                let mut chosen = self.registers.get(self.interface.ports[port].slot);
                lanes_of(mask).for_each(|lane| chosen[lane] = self.choice(is_named, cells[lane], chosen[lane]));
                self.write_port(port, mask, chosen);
            }
        }
        Ok(())
    }

    fn write_port(&mut self, position: usize, mask: u8, cells: Lanes) {
        let port = self.interface.ports[position];
        if self.stage == Stage::TessControl {
            // An invocation can write only its own vertex, whichever the text names.
            let vertex = port.per_vertex.then(|| self.system_word(BuiltIn::InvocationId));
            return self.store_port(position, vertex, mask, cells);
        }
        self.registers.set(port.slot, mask, cells);
        // Where no store reaches the point size, it has the one from pipeline state.
        if port.semantic.0 == Semantic::PointSize {
            self.store_port(position, None, mask, cells);
        }
    }

    fn store_port(&mut self, port: usize, element: Option<Value>, mask: u8, cells: Lanes) {
        let meaning = self.interface.ports[port].meaning;
        let is_whole =
            mask == XYZW && matches!(meaning, Meaning::Generic { .. } | Meaning::BuiltIn(BuiltIn::Position, _));
        for lane in lanes_of(if is_whole { 1 } else { mask }) {
            let Some(scalar) = self.scalar_of(port, lane as u32) else { continue };
            let value = self.gather(cells, if is_whole { XYZW } else { 1 << lane }, scalar.ty);
            let place = Place { element, ..self.checked().fixed_place(scalar.var, scalar.offset) };
            self.unchecked().store(place, value);
        }
    }

    /// For a vertex or a fragment that leaves.
    pub fn store_outputs(&mut self) {
        if self.stage == Stage::TessControl {
            return;
        }
        for position in 0..self.interface.ports.len() {
            let port = self.interface.ports[position];
            if port.written == 0 {
                continue;
            }
            let cells = self.registers.get(port.slot);
            let mut streams = lanes_of(port.written).map(|lane| port.streams[lane]);
            let is_split = self.stage == Stage::Geometry && streams.next().is_some_and(|a| streams.any(|b| b != a));
            match port.meaning {
                Meaning::Generic { .. } if is_split => self.store_by_stream(position, cells),
                Meaning::Generic { .. } | Meaning::BuiltIn(BuiltIn::Position, _) => {
                    self.store_port(position, None, XYZW, cells);
                }
                Meaning::BuiltIn(BuiltIn::PointSize, _) => {}
                _ => self.store_port(position, None, port.written, cells),
            }
            if self.stage == Stage::Fragment && port.semantic == (Semantic::Color, 0) {
                self.copy_to_other_targets(position, cells);
            }
        }
    }

    /// Each lane is an output of its own, since an output has one stream.
    fn store_by_stream(&mut self, position: usize, cells: Lanes) {
        let port = self.interface.ports[position];
        let whole = self.generic_attribute(&port);
        let Role::Generic(slot) = whole.role else { return };
        for lane in lanes_of(port.written) {
            let role = Role::Generic(Slot { component: lane as u32, ..slot });
            let known = self.variables.outputs().find(|(_, output)| output.role == role).map(|(var, _)| var);
            let var = known.unwrap_or_else(|| {
                let (shape, stream) = (Shape::of(Type::F32), port.streams[lane].into());
                self.declare_attribute(Attribute { role, shape, stream, ..whole.clone() }, true)
            });
            let value = self.value(cells[lane], Type::F32);
            self.unchecked().store_at(var, 0, value);
        }
    }

    fn copy_to_other_targets(&mut self, position: usize, cells: Lanes) {
        if self.shader.property(PropertyName::FsColor0WritesAllCbufs).is_none_or(|value| value == 0) {
            return;
        }
        for location in 1..self.options.colour_targets {
            let mut outputs = self.interface.ports.iter().filter(|port| port.is_output());
            if !outputs.any(|port| port.semantic == (Semantic::Color, location)) {
                let first = self.generic_attribute(&self.interface.ports[position]);
                let role = Role::Generic(Slot { location, component: 0 });
                let var = self.declare_attribute(Attribute { role, ..first }, true);
                let colour = self.gather(cells, XYZW, Type::F32);
                self.unchecked().store_at(var, 0, colour);
            }
        }
    }
}
