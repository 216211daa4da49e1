//! Inputs, outputs and system values, by their semantics.

use super::arithmetic::truth;
use super::registers::{Registers, modified, out_of_range};
use super::{Lane, Machine, decided, modes};
use crate::language::textual::PRIVATE_LOCATIONS;
use crate::language::textual::float::{OPEN, SINGLE, Vector, word};
use shadewright_recompiler::front::tgsi::syntax::{
    Declaration, File, Instruction, Interpolation, Location, Opcode, PropertyName, Semantic,
};
use shadewright_spirv::machine::{BuiltIn, Cell, Emission, Port, SamplePoint, Stage, Stop, Varyings, Vertex};
use std::array::from_fn;

pub fn is_per_patch(semantic: Semantic) -> bool {
    matches!(semantic, Semantic::Patch | Semantic::TessOuter | Semantic::TessInner)
}

/// The built-in that a semantic is, and how many channels it has.
fn built_in(semantic: Semantic) -> Option<(BuiltIn, u32)> {
    Some(match semantic {
        Semantic::Position => (BuiltIn::Position, 4),
        Semantic::PointSize => (BuiltIn::PointSize, 1),
        Semantic::PrimitiveId => (BuiltIn::PrimitiveId, 1),
        Semantic::Layer => (BuiltIn::Layer, 1),
        Semantic::ViewportIndex => (BuiltIn::ViewportIndex, 1),
        Semantic::ViewportMask => (BuiltIn::ViewportMask, 1),
        Semantic::TessOuter => (BuiltIn::TessLevelOuter, 4),
        Semantic::TessInner => (BuiltIn::TessLevelInner, 2),
        Semantic::TessCoord => (BuiltIn::TessCoord, 3),
        Semantic::PointCoord => (BuiltIn::PointCoord, 2),
        Semantic::VertexId => (BuiltIn::VertexIndex, 1),
        Semantic::BaseVertex => (BuiltIn::BaseVertex, 1),
        Semantic::BaseInstance => (BuiltIn::BaseInstance, 1),
        Semantic::DrawId => (BuiltIn::DrawIndex, 1),
        Semantic::InvocationId => (BuiltIn::InvocationId, 1),
        Semantic::VerticesIn => (BuiltIn::InputVertices, 1),
        Semantic::SampleId => (BuiltIn::SampleId, 1),
        Semantic::SamplePosition => (BuiltIn::SamplePosition, 2),
        Semantic::SampleMask => (BuiltIn::SampleMask, 1),
        Semantic::GridSize => (BuiltIn::NumWorkgroups, 3),
        Semantic::BlockId => (BuiltIn::WorkgroupId, 3),
        Semantic::ThreadId => (BuiltIn::LocalInvocationId, 3),
        Semantic::SubgroupSize => (BuiltIn::SubgroupSize, 1),
        Semantic::SubgroupInvocation => (BuiltIn::SubgroupInvocationId, 1),
        Semantic::SubgroupEqMask => (BuiltIn::SubgroupEqMask, 2),
        Semantic::SubgroupGeMask => (BuiltIn::SubgroupGeMask, 2),
        Semantic::SubgroupGtMask => (BuiltIn::SubgroupGtMask, 2),
        Semantic::SubgroupLeMask => (BuiltIn::SubgroupLeMask, 2),
        Semantic::SubgroupLtMask => (BuiltIn::SubgroupLtMask, 2),
        _ => return None,
    })
}

/// That of one register of a declaration, with its index.
fn semantic_of(declaration: &Declaration, register: u32) -> Option<(Semantic, u32)> {
    declaration.semantic.map(|(semantic, first)| (semantic, first + register - declaration.first))
}

impl Machine<'_> {
    /// Where a channel passes from one stage to the next.
    fn port(&self, file: File, (semantic, index): (Semantic, u32), channel: u32) -> Option<Port> {
        let element = 4 * index + channel;
        let clipping = self.shader.property(PropertyName::NumClipdistEnabled);
        let culling = self.shader.property(PropertyName::NumCulldistEnabled);
        match (semantic, built_in(semantic)) {
            (_, Some((builtin, channels))) => (channel < channels).then_some(Port::BuiltIn(builtin, channel)),
            (Semantic::CullDistance, _) => Some(Port::BuiltIn(BuiltIn::CullDistance, element)),
            (Semantic::ClipDistance, _) => match element.checked_sub(clipping.or(culling.map(|_| 0)).unwrap_or(8)) {
                None => Some(Port::BuiltIn(BuiltIn::ClipDistance, element)),
                Some(rest) => (rest < culling?).then_some(Port::BuiltIn(BuiltIn::CullDistance, rest)),
            },
            (Semantic::Generic, _) if index < 32 => Some(Port::Generic { location: index, component: channel }),
            _ if file == File::Input && self.bindings.is_first => None,
            _ => {
                let location = PRIVATE_LOCATIONS * (1 + semantic as u32) + index;
                Some(Port::Generic { location, component: channel })
            }
        }
    }

    fn fragment_port((semantic, index): (Semantic, u32), channel: u32) -> Option<Port> {
        match (semantic, channel) {
            (Semantic::Color, _) => Some(Port::Generic { location: index, component: channel }),
            (Semantic::Position, 2) => Some(Port::BuiltIn(BuiltIn::FragDepth, 0)),
            (Semantic::Stencil, 1) => Some(Port::BuiltIn(BuiltIn::FragStencilRef, 0)),
            (Semantic::SampleMask, 0) => Some(Port::BuiltIn(BuiltIn::SampleMask, 0)),
            _ => None,
        }
    }

    /// What a vertex, a fragment or a patch leaves with.
    pub(super) fn varyings(&self, registers: &Registers, of_patch: bool) -> Varyings {
        let mut varyings = Varyings::default();
        for declaration in self.shader.declarations.iter().filter(|declared| declared.file == File::Output) {
            for register in declaration.first..=declaration.last {
                let semantic = semantic_of(declaration, register).filter(|it| is_per_patch(it.0) == of_patch);
                let Some(semantic) = semantic else { continue };
                for (cell, channel) in registers.get(register).into_iter().zip(0..) {
                    let port = match self.shader.stage {
                        _ if declaration.mask >> channel & 1 == 0 || declaration.streams[channel as usize] != 0 => None,
                        Stage::Fragment => Self::fragment_port(semantic, channel),
                        _ => self.port(File::Output, semantic, channel),
                    };
                    port.into_iter().for_each(|port| varyings.set(port, 32, cell));
                }
            }
        }
        varyings
    }

    /// Outputs are undefined once a vertex has left.
    pub(super) fn emit(&mut self, lane: &Lane, inst: &Instruction) -> Result<(), Stop> {
        let (stream, index) = (decided(word(self.sources(lane, inst)?[0][0]))?, lane.index as usize);
        let emission = if inst.opcode == Opcode::Emit {
            let registers = std::mem::take(&mut self.outputs[index]);
            Emission::Vertex {
                stream,
                vertex: Vertex { varyings: self.varyings(&registers, false), ..Vertex::default() },
            }
        } else {
            Emission::EndPrimitive { stream }
        };
        let emissions = &mut self.output.lanes[index].emissions;
        emissions.push(emission);
        let vertices = emissions.iter().filter(|emission| matches!(emission, Emission::Vertex { .. })).count();
        if vertices > modes::of(self.shader).output_vertices as usize {
            return Err(out_of_range("the vertices that it may emit"));
        }
        Ok(())
    }

    /// `point` replaces the declaration's own, for a fragment's input.
    pub(super) fn input(
        &self,
        lane: &Lane,
        declaration: &Declaration,
        register: u32,
        vertex: Option<u32>,
        point: Option<SamplePoint>,
    ) -> Result<Vector, Stop> {
        let (stage, group) = (self.shader.stage, self.group);
        if stage == Stage::Vertex {
            let port = |component: usize| Port::Generic { location: register, component: component as u32 };
            return Ok(from_fn(|channel| group.input(lane.index, port(channel), None, 32)));
        }
        let Some(semantic) = semantic_of(declaration, register) else { return Ok([OPEN; 4]) };
        match semantic.0 {
            Semantic::PrimitiveId => return Ok(self.system_value(lane, declaration)),
            Semantic::Position if stage == Stage::Fragment => return Ok(self.system_value(lane, declaration)),
            Semantic::Face => {
                let is_front = word(self.built_in(lane, BuiltIn::FrontFacing, 0)) == Some(1);
                return Ok([Cell::float(if is_front { 1.0 } else { -1.0 }), OPEN, OPEN, OPEN]);
            }
            _ if vertex.is_some_and(|vertex| vertex >= group.input_vertices()) => {
                return Err(out_of_range("its vertices"));
            }
            _ => {}
        }
        let point = point.unwrap_or(match declaration.location {
            Location::Center => SamplePoint::Center,
            Location::Centroid => SamplePoint::Centroid,
            Location::Sample => SamplePoint::OwnSample,
        });
        let is_varying = built_in(semantic.0).is_none() && stage == Stage::Fragment;
        let mode = declaration.interpolation.filter(|&mode| is_varying && mode != Interpolation::Constant);
        Ok(from_fn(|channel| match (self.port(File::Input, semantic, channel as u32), mode) {
            (None, _) => OPEN,
            (Some(port), None) => group.input(lane.index, port, vertex, 32),
            (Some(port), Some(mode)) => group.interpolate(lane.index, port, 32, mode != Interpolation::Linear, point),
        }))
    }

    pub(super) fn interpolate_at(&self, lane: &Lane, inst: &Instruction) -> Result<Vector, Stop> {
        let (operand, place) = (&self.shader.sources(inst)[0], self.sources(lane, inst)?[1]);
        let point = match inst.opcode {
            Opcode::InterpSample => SamplePoint::Sample(place[0]),
            Opcode::InterpOffset => SamplePoint::Offset([place[0], place[1]]),
            _ => SamplePoint::Centroid,
        };
        let (register, declaration) = self.declared(lane, operand)?;
        Ok(modified(self.input(lane, declaration, register, None, Some(point))?, operand, inst.opcode, 0))
    }

    fn built_in(&self, lane: &Lane, builtin: BuiltIn, channel: u32) -> Cell {
        self.group.input(lane.index, Port::BuiltIn(builtin, channel), None, 32)
    }

    pub(super) fn system_value(&self, lane: &Lane, declaration: &Declaration) -> Vector {
        let Some((semantic, _)) = declaration.semantic else { return [OPEN; 4] };
        let number = |builtin| word(self.built_in(lane, builtin, 0));
        let difference = |a, b| number(a).zip(number(b)).map(|(a, b)| a.wrapping_sub(b));
        let in_x = |value: Option<u32>| [value.map_or(OPEN, Cell::word), OPEN, OPEN, OPEN];
        match semantic {
            Semantic::Position => self.fragment_position(lane),
            Semantic::InstanceId => in_x(difference(BuiltIn::InstanceIndex, BuiltIn::BaseInstance)),
            Semantic::VertexIdNoBase => in_x(difference(BuiltIn::VertexIndex, BuiltIn::BaseVertex)),
            Semantic::Face => in_x(number(BuiltIn::FrontFacing).map(|flag| truth(flag != 0))),
            Semantic::HelperInvocation => in_x(Some(truth(self.group.is_helper(lane.index)))),
            Semantic::BlockSize => {
                let [x, y, z] = modes::of(self.shader).workgroup_size.map(Cell::word);
                [x, y, z, OPEN]
            }
            _ => from_fn(|channel| match built_in(semantic) {
                Some((builtin, channels)) if (channel as u32) < channels => {
                    self.built_in(lane, builtin, channel as u32)
                }
                _ => OPEN,
            }),
        }
    }

    /// The host sees to it that row 0 is where the shader has its origin.
    fn fragment_position(&self, lane: &Lane) -> Vector {
        let mut position: Vector = from_fn(|channel| self.built_in(lane, BuiltIn::FragCoord, channel as u32));
        if self.shader.property(PropertyName::FsCoordPixelCenter) == Some(1) {
            for cell in &mut position[..2] {
                *cell = SINGLE.value(*cell).map_or(OPEN, |centre| SINGLE.rounded(centre - 0.5));
            }
        }
        position
    }
}
