//! Attributes: the words that pass from stage to stage, each at an address.

use super::float::{from_cell, saturated};
use super::lane::{Lane, RZ};
use super::{Machine, decided, not_modelled, result_registers};
use crate::front::maxwell::encoding::{Instruction, Name::*};
use crate::suite::exec::{BuiltIn, Cell, Emission, Port, SamplePoint, Stage, Stop};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Single;

fn generic(offset: u32) -> Port {
    Port::Generic { location: offset / 16, component: offset / 4 % 4 }
}

/// What belongs to a vertex.
fn vertex_port(address: u32) -> Option<Port> {
    match address {
        0x6c => Some(Port::BuiltIn(BuiltIn::PointSize, 0)),
        0x70..0x80 => Some(Port::BuiltIn(BuiltIn::Position, (address - 0x70) / 4)),
        0x80..0x280 => Some(generic(address - 0x80)),
        0x2c0..0x2e0 => Some(Port::BuiltIn(BuiltIn::ClipDistance, (address - 0x2c0) / 4)),
        _ => None,
    }
}

fn patch_port(address: u32) -> Option<Port> {
    match address {
        0x00..0x10 => Some(Port::BuiltIn(BuiltIn::TessLevelOuter, address / 4)),
        0x10..0x18 => Some(Port::BuiltIn(BuiltIn::TessLevelInner, (address - 0x10) / 4)),
        0x20..0x200 => Some(generic(address - 0x20)),
        _ => None,
    }
}

impl Lane<'_> {
    /// But for patch data, a register holds the whole address, and compilers give only generic attributes that way.
    fn attribute(&self, inst: &Instruction) -> Option<u32> {
        let address = self.word(inst, A)?.wrapping_add(inst.immediate(Offset));
        let is_known = match (inst.get(A) == RZ && !inst.is(Indexed), inst.is(Patch)) {
            (true, _) => true,
            (false, true) => (0x20..0x200).contains(&address),
            (false, false) => !inst.is(Offset) && (0x80..0x280).contains(&address),
        };
        (is_known && address.is_multiple_of(4)).then_some(address)
    }

    /// The hardware gives handles of its own. An attribute's address and a vertex's number serve as well.
    pub fn attribute_address(&mut self, inst: &Instruction) -> Option<()> {
        self.set_predicate(inst, PredDest, None);
        self.write(inst, self.word(inst, A)?.wrapping_add(inst.immediate(Offset)))
    }
}

impl Machine<'_> {
    fn input(&self, lane: &Lane<'_>, inst: &Instruction, address: u32) -> Option<Cell> {
        let keys = &self.program.keys;
        let own = |port| self.group.input(lane.index, port, None, 32);
        let builtin = |builtin, scalar| own(Port::BuiltIn(builtin, scalar));
        Some(match (keys.modes.stage, address) {
            (Stage::TessEval, 0x2f0 | 0x2f4) if !inst.is(Patch) => builtin(BuiltIn::TessCoord, (address - 0x2f0) / 4),
            (Stage::TessEval, _) if inst.is(Patch) => own(patch_port(address)?),
            _ if inst.is(Output) || inst.is(Patch) || !keys.inputs.contains(&address) => return None,
            (Stage::Vertex, 0x80..0x280) => own(vertex_port(address)?),
            (Stage::Vertex, 0x2fc) => builtin(BuiltIn::VertexIndex, 0),
            (Stage::Vertex | Stage::Fragment | Stage::Compute, _) => return None,
            (_, 0x60) => builtin(BuiltIn::PrimitiveId, 0),
            _ => self.group.input(lane.index, vertex_port(address)?, Some(lane.word(inst, C)?), 32),
        })
    }

    pub(super) fn load_attribute(&self, lane: &mut Lane<'_>, inst: &Instruction) -> Option<()> {
        let address = lane.attribute(inst)?;
        let cells: Vec<_> =
            (0..result_registers(inst)).map(|index| self.input(lane, inst, address + 4 * index)).collect();
        for (cell, index) in cells.into_iter().zip(0..) {
            lane.set_register(inst.get(Dest) + index, cell.unwrap_or(Cell::UNSPECIFIED));
        }
        Some(())
    }

    /// An attribute that the header does not list goes nowhere.
    pub(super) fn store_attribute(&mut self, lane: &Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        let (keys, start) = (&self.program.keys, decided(lane.attribute(inst), inst)?);
        for index in 0..result_registers(inst) {
            let address = start + 4 * index;
            let (varyings, port) = if inst.is(Patch) {
                (&mut self.output.patch, patch_port(address).filter(|_| address / 4 < keys.patch_words))
            } else {
                let vertex = &mut self.output.lanes[lane.index as usize].vertex;
                (&mut vertex.varyings, vertex_port(address).filter(|_| keys.outputs.contains(&address)))
            };
            if let Some(port) = port {
                varyings.set(port, 32, lane.cell_at(inst, Data, index));
            }
        }
        Ok(())
    }

    /// Inputs in perspective are left unspecified: the guest divides them by w in steps that hosts do not show.
    pub(super) fn interpolate(&self, lane: &mut Lane<'_>, inst: &Instruction) -> Option<()> {
        let keys = &self.program.keys;
        let address = if inst.is(Indexed) { lane.attribute(inst)? } else { inst.get(Offset) };
        let port = vertex_port(address).filter(|port| matches!(port, Port::Generic { .. }))?;
        let is_linear = keys.no_perspective.contains(&address);
        let is_flat = keys.inputs.contains(&address) && !is_linear && !keys.smooth.contains(&address);
        let cell = match (inst.spelling(Op), inst.spelling(Mode)) {
            _ if inst.get(PredC) != 7 || !address.is_multiple_of(4) => return None,
            ("CONSTANT", "") if is_flat => self.group.input(lane.index, port, None, 32),
            ("PASS", "") if is_linear => self.group.interpolate(lane.index, port, 32, false, SamplePoint::Center),
            ("PASS", "CENTROID") if is_linear => {
                self.group.interpolate(lane.index, port, 32, false, SamplePoint::Centroid)
            }
            _ => return None,
        };
        lane.write_cell(
            inst,
            if inst.is(Saturate) {
                saturated(inst, from_cell::<Single>(cell).filter(|value| !value.is_denormal())?)
            } else {
                cell
            },
        )
    }

    /// A vertex has only what was stored since the one before.
    pub(super) fn emit(&mut self, lane: &Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        if self.program.keys.modes.stage != Stage::Geometry || decided(lane.word(inst, B), inst)? != 0 {
            return Err(not_modelled(inst));
        }
        let output = &mut self.output.lanes[lane.index as usize];
        if inst.spelling(Op).starts_with("EMIT") {
            let vertex = std::mem::take(&mut output.vertex);
            output.emissions.push(Emission::Vertex { stream: 0, vertex });
        }
        if inst.spelling(Op).ends_with("CUT") {
            output.emissions.push(Emission::EndPrimitive { stream: 0 });
        }
        Ok(())
    }

    /// Each target that is written has four registers, from R0 on. The sample mask comes next, and then the depth.
    pub(super) fn write_fragment(&mut self, lane: &Lane<'_>) {
        let (keys, varyings) = (&self.program.keys, &mut self.output.lanes[lane.index as usize].vertex.varyings);
        let mut next = 0;
        for location in (0..8).filter(|location| keys.colours >> (4 * location) & 15 != 0) {
            for component in (0..4).filter(|component| keys.colours >> (4 * location + component) & 1 != 0) {
                varyings.set(Port::Generic { location, component }, 32, lane.register(next + component));
            }
            next += 4;
        }
        for (is_written, builtin, register) in
            [(keys.sample_mask, BuiltIn::SampleMask, next), (keys.depth, BuiltIn::FragDepth, next + 1)]
        {
            if is_written {
                varyings.set(Port::BuiltIn(builtin, 0), 32, lane.register(register));
            }
        }
    }
}
