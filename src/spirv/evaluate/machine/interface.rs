//! Inputs and outputs.

use super::memory::wild_pointer;
use super::{Machine, Result};
use crate::evaluate::code::{Capture, InterpolateAt, Reg, Slot};
use crate::machine::{
    BuiltIn, Captured, Cell, Emission, Port, SamplePoint, Stage, State, Stop, Undefined, Varyings, Vertex,
};

impl Machine<'_> {
    pub(super) fn take_inputs(&mut self) {
        let lanes = self.lanes.len();
        for &(register, cell) in &self.code.initial {
            self.cells[register as usize * lanes..][..lanes].fill(cell);
        }
        let vertices = self.group.input_vertices();
        for input in self.code.inputs.iter().filter(|input| input.vertex.is_none_or(|vertex| vertex < vertices)) {
            for lane in 0..lanes {
                self.set(input.register, lane, self.input(input, lane, None));
            }
        }
    }

    /// At `point`, or else where its decorations say.
    fn input(&self, input: &Slot, lane: usize, point: Option<SamplePoint>) -> Cell {
        let cell = match input.interpolation {
            Some((perspective, declared)) => {
                self.group.interpolate(lane as u32, input.port, input.width, perspective, point.unwrap_or(declared))
            }
            None => self.group.input(lane as u32, input.port, input.vertex, input.width),
        };
        // The nominal mode is one implementation, in which each NaN has some bits.
        if cell.state() == State::AnyNan && !self.code.ranges { Cell::known(cell.bits()) } else { cell }
    }

    pub(super) fn interpolate(&self, pointer: Reg, offset: u32, at: InterpolateAt, lane: usize) -> Result<Cell> {
        let register = self.defined(pointer, lane, "address")?.saturating_add(offset.into());
        let index = self.code.inputs.binary_search_by_key(&register, |input| input.register.into());
        let point = match at {
            InterpolateAt::Centroid => SamplePoint::Centroid,
            InterpolateAt::Sample(sample) => SamplePoint::Sample(self.get(sample, lane)),
            InterpolateAt::Offset(offset) => SamplePoint::Offset(offset.map(|axis| self.get(axis, lane))),
        };
        Ok(self.input(&self.code.inputs[index.map_err(|_| wild_pointer())?], lane, Some(point)))
    }

    pub(super) fn demote(&mut self, lane: usize) {
        self.lanes[lane].is_helper = true;
        self.output.lanes[lane].discarded = true;
        for input in self.code.inputs.iter().filter(|input| input.port == Port::BuiltIn(BuiltIn::HelperInvocation, 0)) {
            self.set(input.register, lane, Cell::word(1));
        }
    }

    pub(super) fn emit_vertex(&mut self, stream: u32, lane: usize) -> Result {
        self.lanes[lane].emitted += 1;
        let most = self.code.modes.output_vertices;
        if self.lanes[lane].emitted > most {
            return Err(Stop::undefined(Undefined::TooManyVertices, format!("lane {lane} emits more than {most}")));
        }
        let vertex = self.vertex(lane, |output| output.stream == stream);
        self.output.lanes[lane].emissions.push(Emission::Vertex { stream, vertex });
        for output in &self.code.outputs {
            self.set(output.register, lane, Cell::UNDEFINED);
        }
        Ok(())
    }

    pub(super) fn give_outputs(&mut self) {
        let stage = self.code.modes.stage;
        for lane in 0..self.lanes.len() {
            self.output.lanes[lane].vertex = match stage {
                Stage::Geometry | Stage::Compute => return,
                Stage::TessControl => self.vertex(0, |output| output.vertex == Some(lane as u32)),
                _ => self.vertex(lane, |_| true),
            };
        }
        if stage == Stage::TessControl {
            self.output.patch = self.vertex(0, |output| output.vertex.is_none()).varyings;
        }
    }

    fn vertex(&self, lane: usize, includes: impl Fn(&Slot) -> bool) -> Vertex {
        let is_lost = self.probe.is_lost(self.group, lane);
        let mut vertex = Vertex { varyings: Varyings::with_capacity(self.code.outputs.len()), captures: Vec::new() };
        for &Slot { register, port, width, capture, .. } in self.code.outputs.iter().filter(|output| includes(output)) {
            let cell = if is_lost { Cell::UNSPECIFIED } else { self.get(register, lane) };
            vertex.varyings.set(port, width, cell);
            if let Some(Capture { buffer, stride, offset }) = capture {
                vertex.captures.push(Captured { buffer, stride, offset, width, cell });
            }
        }
        vertex
    }
}
