//! What a stage's outputs hold before its code runs, and what a pass-through geometry shader emits after it.

use super::Machine;
use super::lane::{Lane, RZ};
use super::result_registers;
use crate::language::maxwell::header::Keys;
use crate::language::maxwell::linking::is_varying;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Mnemonic, Name};
use shadewright_spirv::machine::{BuiltIn, Cell, Emission, GroupOutput, InputTopology, Port};

/// The position and the listed varyings start as (0, 0, 0, 1).
pub(super) fn start_outputs(keys: &Keys, output: &mut GroupOutput) {
    let links = &keys.links;
    for &address in links.outputs.difference(&links.passed) {
        let port = links.output_port(address).filter(|_| is_varying(address) || (0x70..0x80).contains(&address));
        let Some(port) = port else { continue };
        let cell = Cell::float(if address % 16 == 12 { 1.0 } else { 0.0 });
        output.lanes.iter_mut().for_each(|lane| lane.vertex.varyings.set(port, 32, cell));
    }
}

impl Machine<'_> {
    /// Whether any word of the code could be a store to an attribute.
    fn may_store(&self, address: u32) -> bool {
        let instructions = self.program.binary.code.iter().filter_map(|&word| Instruction::decode(0, word));
        instructions.filter(|inst| inst.mnemonic() == Mnemonic::Ast).any(|inst| {
            let first = inst.get(Name::Offset);
            inst.get(Name::A) != RZ || (first..first + 4 * result_registers(&inst)).contains(&address)
        })
    }

    /// Each vertex of the primitive itself leaves with what the program stored, and with its own passed attributes.
    pub(super) fn pass_primitive_on(&mut self, lane: &Lane<'_>) {
        let links = &self.program.keys.links;
        let topology = InputTopology::ALL.iter().find(|topology| topology.vertices() == self.group.input_vertices());
        let vertices: &[u32] = match topology {
            Some(InputTopology::Points) => &[0],
            Some(InputTopology::Lines) => &[0, 1],
            Some(InputTopology::LinesAdjacency) => &[1, 2],
            Some(InputTopology::TrianglesAdjacency) => &[0, 2, 4],
            _ => &[0, 1, 2],
        };
        let copied: Vec<u32> = links.passed.iter().copied().filter(|&address| !self.may_store(address)).collect();
        let mut common = self.output.lanes[lane.index as usize].vertex.clone();
        if !self.may_store(0x60) {
            let number = Port::BuiltIn(BuiltIn::PrimitiveId, 0);
            common.varyings.set(number, 32, self.group.input(lane.index, number, None, 32));
        }
        for &index in vertices {
            let mut vertex = common.clone();
            for &address in &copied {
                let given = links.input_port(address).map(|port| self.group.input(lane.index, port, Some(index), 32));
                if let Some(port) = links.output_port(address) {
                    vertex.varyings.set(port, 32, given.unwrap_or(Cell::UNSPECIFIED));
                }
            }
            self.output.lanes[lane.index as usize].emissions.push(Emission::Vertex { stream: 0, vertex });
        }
    }
}
