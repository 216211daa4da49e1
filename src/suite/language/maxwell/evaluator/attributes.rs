//! Attributes: the words that pass from stage to stage, each at an address.

use super::lane::{Lane, RZ, known};
use super::{Machine, decided, not_modelled, result_registers};
use crate::language::maxwell::linking::{VIEWPORT_MASK, is_fixed_function};
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_spirv::machine::{BuiltIn, Cell, Emission, OutputTopology, Port, Stage, Stop};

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
        let links = &self.program.keys.links;
        let found = if inst.is(Patch) {
            self.output.patch.get(links.patch_port(address, true)?)
        } else {
            self.output.lanes.get(lane.word(inst, C)? as usize)?.vertex.varyings.get(links.output_port(address)?)
        };
        found.map(|(_, cell)| cell)
    }

    fn own_output(&self, lane: &Lane<'_>, address: u32) -> Option<Cell> {
        let varyings = &self.output.lanes[lane.index as usize].vertex.varyings;
        varyings.get(self.program.keys.links.output_port(address)?).map(|(_, cell)| cell)
    }

    fn input(&self, lane: &Lane<'_>, inst: &Instruction, address: u32) -> Option<Cell> {
        let keys = &self.program.keys;
        let own = |port| self.group.input(lane.index, port, None, 32);
        let builtin = |builtin, scalar| own(Port::BuiltIn(builtin, scalar));
        Some(match (keys.modes.stage, address) {
            (Stage::TessEval, 0x2f0 | 0x2f4) if !inst.is(Patch) => builtin(BuiltIn::TessCoord, (address - 0x2f0) / 4),
            (Stage::TessEval, _) if inst.is(Patch) => own(keys.links.patch_port(address, false)?),
            _ if self.reads_outputs(inst) => self.output_of_patch(lane, inst, address)?,
            _ if inst.is(Patch) => return None,
            (Stage::Vertex | Stage::TessEval, _) if inst.is(Output) => self.own_output(lane, address)?,
            _ if inst.is(Output) => return None,
            // Built-ins that the stage lacks.
            (Stage::Vertex, 0x60..0x70 | 0x2f0 | 0x2f4) => Cell::word(0),
            (Stage::TessControl | Stage::TessEval | Stage::Geometry, 0x64 | 0x68 | 0x2f8 | 0x2fc) => Cell::word(0),
            (Stage::Vertex, 0x80..0x280)
                if !keys.inputs.contains(&address) && keys.links.of_program_a.contains(&address) =>
            {
                self.own_output(lane, address)?
            }
            _ if !keys.inputs.contains(&address) => return None,
            (Stage::Vertex, 0x80..0x280) => own(keys.links.input_port(address)?),
            // The guest counts instances from the draw's first.
            (Stage::Vertex, 0x2f8) => {
                let [index, first] = [BuiltIn::InstanceIndex, BuiltIn::BaseInstance].map(|it| known(builtin(it, 0)));
                Cell::word(index?.wrapping_sub(first?))
            }
            (Stage::Vertex, 0x2fc) => builtin(BuiltIn::VertexIndex, 0),
            (Stage::Vertex | Stage::Fragment | Stage::Compute, _) => return None,
            (_, 0x60) => builtin(BuiltIn::PrimitiveId, 0),
            _ => self.group.input(lane.index, keys.links.input_port(address)?, Some(lane.word(inst, C)?), 32),
        })
    }

    pub(super) fn load_attribute(&self, lane: &mut Lane<'_>, inst: &Instruction) -> Option<()> {
        let address = lane.attribute(inst)?;
        let cells: Vec<_> =
            (0..result_registers(inst)).map(|index| self.input(lane, inst, address + 4 * index)).collect();
        for (cell, index) in cells.into_iter().zip(0..) {
            let cell = self.unscaled(inst, address + 4 * index, cell.unwrap_or(Cell::UNSPECIFIED));
            lane.set_register(inst.get(Dest) + index, cell);
        }
        Some(())
    }

    /// What later stages get for an attribute that the header does not list is open.
    pub(super) fn store_attribute(&mut self, lane: &Lane<'_>, inst: &Instruction) -> Result<(), Stop> {
        let (keys, start) = (&self.program.keys, decided(lane.attribute(inst), inst)?);
        for index in 0..result_registers(inst) {
            let address = start + 4 * index;
            let (varyings, port, is_listed) = if inst.is(Patch) {
                (&mut self.output.patch, keys.links.patch_port(address, true), address / 4 < keys.patch_words)
            } else {
                let is_lacking = matches!(
                    (keys.modes.stage, address),
                    (Stage::TessControl, 0x60..0x6c | VIEWPORT_MASK) | (Stage::Vertex | Stage::TessEval, 0x60)
                );
                (
                    &mut self.output.lanes[lane.index as usize].vertex.varyings,
                    keys.links.output_port(address).filter(|_| !is_lacking),
                    keys.outputs.contains(&address) || address == VIEWPORT_MASK,
                )
            };
            // The locations that are known here are those of code that keeps to its header.
            if !is_listed && port.map_or(is_fixed_function(address), |port| keys.links.is_given_away(port)) {
                return Err(not_modelled(inst));
            }
            if let Some(port) = port {
                let cell = lane.scaled(inst, address, lane.cell_at(inst, Data, index));
                varyings.set(port, 32, if is_listed { cell } else { Cell::UNSPECIFIED });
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
        if self.program.keys.pass_through {
            return Ok(());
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
