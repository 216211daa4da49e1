//! Attributes: the words that pass from stage to stage, each at an address.

use super::lane::{Lane, RZ, known};
use super::{Machine, decided, not_modelled, result_registers};
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_spirv::machine::{BuiltIn, Cell, Emission, OutputTopology, Port, Stage, Stop};

/// The header has no bit for it.
const VIEWPORT_MASK: u32 = 0x3a0;

fn generic(offset: u32) -> Port {
    Port::Generic { location: offset / 16, component: offset / 4 % 4 }
}

/// What belongs to a vertex. Fixed-function colours, and then texture coordinates, count down from location 31.
pub fn vertex_port(address: u32) -> Option<Port> {
    let from_last = |vector: u32| Some(Port::Generic { location: 31 - vector, component: address / 4 % 4 });
    match address {
        0x60 => Some(Port::BuiltIn(BuiltIn::PrimitiveId, 0)),
        0x64 => Some(Port::BuiltIn(BuiltIn::Layer, 0)),
        0x68 => Some(Port::BuiltIn(BuiltIn::ViewportIndex, 0)),
        0x280..0x2c0 => from_last((address - 0x280) / 16),
        0x300..0x3a0 => from_last(4 + (address - 0x300) / 16),
        VIEWPORT_MASK => Some(Port::BuiltIn(BuiltIn::ViewportMask, 0)),
        0x6c => Some(Port::BuiltIn(BuiltIn::PointSize, 0)),
        0x70..0x80 => Some(Port::BuiltIn(BuiltIn::Position, (address - 0x70) / 4)),
        0x80..0x280 => Some(generic(address - 0x80)),
        0x2c0..0x2e0 => Some(Port::BuiltIn(BuiltIn::ClipDistance, (address - 0x2c0) / 4)),
        _ => None,
    }
}

fn patch_port(address: u32, first_location: u32) -> Option<Port> {
    match address {
        0x00..0x10 => Some(Port::BuiltIn(BuiltIn::TessLevelOuter, address / 4)),
        0x10..0x18 => Some(Port::BuiltIn(BuiltIn::TessLevelInner, (address - 0x10) / 4)),
        0x20..0x200 => Some(generic(address - 0x20 + 16 * first_location)),
        _ => None,
    }
}

impl Lane<'_> {
    /// But for patch data, a register holds the whole address, and compilers give only arrays that way.
    pub fn attribute(&self, inst: &Instruction) -> Option<u32> {
        let address = self.word(inst, A)?.wrapping_add(inst.immediate(Offset));
        let is_known = match (inst.get(A) == RZ && !inst.is(Indexed), inst.is(Patch)) {
            (true, _) => true,
            (false, true) => (0x20..0x200).contains(&address),
            (false, false) => !inst.is(Offset) && matches!(address, 0x80..0x2e0 | 0x300..0x3a0),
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
    /// The invocations of a patch run in step, so such a load waits for the stores of all.
    pub(super) fn reads_outputs(&self, inst: &Instruction) -> bool {
        self.program.keys.modes.stage == Stage::TessControl && inst.is(Output)
    }

    /// A vertex is named by the lane that writes it.
    fn output_of_patch(&self, lane: &Lane<'_>, inst: &Instruction, address: u32) -> Option<Cell> {
        let found = if inst.is(Patch) {
            self.output.patch.get(patch_port(address, self.program.keys.first_patch_location)?)
        } else {
            self.output.lanes.get(lane.word(inst, C)? as usize)?.vertex.varyings.get(vertex_port(address)?)
        };
        found.map(|(_, cell)| cell)
    }

    fn input(&self, lane: &Lane<'_>, inst: &Instruction, address: u32) -> Option<Cell> {
        let keys = &self.program.keys;
        let own = |port| self.group.input(lane.index, port, None, 32);
        let builtin = |builtin, scalar| own(Port::BuiltIn(builtin, scalar));
        Some(match (keys.modes.stage, address) {
            (Stage::TessEval, 0x2f0 | 0x2f4) if !inst.is(Patch) => builtin(BuiltIn::TessCoord, (address - 0x2f0) / 4),
            (Stage::TessEval, _) if inst.is(Patch) => own(patch_port(address, keys.first_patch_location)?),
            _ if self.reads_outputs(inst) => self.output_of_patch(lane, inst, address)?,
            _ if inst.is(Output) || inst.is(Patch) || !keys.inputs.contains(&address) => return None,
            (Stage::Vertex, 0x80..0x280) => own(vertex_port(address)?),
            // The guest counts instances from the draw's first.
            (Stage::Vertex, 0x2f8) => {
                let [index, first] = [BuiltIn::InstanceIndex, BuiltIn::BaseInstance].map(|it| known(builtin(it, 0)));
                Cell::word(index?.wrapping_sub(first?))
            }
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

    /// What later stages get for an attribute that the header does not list is open.
    pub(super) fn store_attribute(&mut self, lane: &Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        let (keys, start) = (&self.program.keys, decided(lane.attribute(inst), inst)?);
        for index in 0..result_registers(inst) {
            let address = start + 4 * index;
            let (varyings, port, is_listed) = if inst.is(Patch) {
                (&mut self.output.patch, patch_port(address, keys.first_patch_location), address / 4 < keys.patch_words)
            } else {
                let vertex = &mut self.output.lanes[lane.index as usize].vertex;
                (
                    &mut vertex.varyings,
                    vertex_port(address),
                    keys.outputs.contains(&address) || address == VIEWPORT_MASK,
                )
            };
            if let Some(port) = port {
                varyings.set(port, 32, if is_listed { lane.cell_at(inst, Data, index) } else { Cell::UNSPECIFIED });
            }
        }
        Ok(())
    }

    /// What was not stored since the vertex before is open.
    pub(super) fn emit(&mut self, lane: &Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        let (modes, stream) = (&self.program.keys.modes, decided(lane.word(inst, B), inst)?);
        let streams = if modes.output_topology == OutputTopology::Points { 4 } else { 1 };
        if modes.stage != Stage::Geometry || stream >= streams {
            return Err(not_modelled(inst));
        }
        let output = &mut self.output.lanes[lane.index as usize];
        if inst.spelling(Op).starts_with("EMIT") {
            let vertex = std::mem::take(&mut output.vertex);
            vertex
                .varyings
                .iter()
                .for_each(|(port, width, _)| output.vertex.varyings.set(port, width, Cell::UNSPECIFIED));
            output.emissions.push(Emission::Vertex { stream, vertex });
        }
        if inst.spelling(Op).ends_with("CUT") {
            output.emissions.push(Emission::EndPrimitive { stream });
        }
        Ok(())
    }
}
