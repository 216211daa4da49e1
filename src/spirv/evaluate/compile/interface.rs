//! Which port each scalar of the inputs and outputs is, by Vulkan's rules for locations and components.

use super::operands::Operands;
use super::types::Kind;
use super::{Compiler, Id, Result, malformed, modes, unsupported};
use crate::evaluate::code::{Capture, Reg, Slot};
use crate::machine::{BuiltIn, Port, SamplePoint, Stage};
use crate::module::Target;
use rspirv::dr::{Instruction, Operand};
use spirv::{Decoration, ExecutionMode, StorageClass};

/// A variable, or a member of one that is a struct, for one vertex.
#[derive(Clone, Copy)]
struct Part {
    variable: Id,
    member: Option<(Id, u32)>,
    ty: Id,
    register: Reg,
    vertex: Option<u32>,
    is_output: bool,
}

impl Part {
    /// What may hold its decorations: the member first, and then its variable.
    fn targets(self) -> impl Iterator<Item = Target> {
        self.member.map(|(ty, index)| (ty, Some(index))).into_iter().chain([(self.variable, None)])
    }
}

impl Compiler<'_> {
    pub(super) fn interface(&mut self, entry: &Instruction) -> Result<()> {
        for variable in entry.operands.iter().skip(3).filter_map(Operand::id_ref_any) {
            let class = self.view.global(variable).map(|global| global.class);
            if matches!(class, Some(StorageClass::Input | StorageClass::Output)) {
                let pointer = self.pointer(variable)?;
                let (register, is_output) = (self.constant_of(variable)? as Reg, pointer.class == StorageClass::Output);
                self.interface_variable(Part {
                    variable,
                    member: None,
                    ty: pointer.pointee,
                    register,
                    vertex: None,
                    is_output,
                })?;
            }
        }
        let captures = modes::declared(self.module, entry.id(1)?).any(|(mode, _)| mode == ExecutionMode::Xfb);
        for output in &mut self.code.outputs {
            output.capture = output.capture.filter(|_| captures);
        }
        // A block declares built-ins that the shader does not use, and those do not exist.
        self.code.outputs.retain(|output| {
            let is_used = |member| self.stores_whole_block || self.accessed_members.contains(&member);
            output.capture.is_some() || output.member.is_none_or(is_used)
        });
        self.code.inputs.sort_by_key(|input| input.register);
        self.code.outputs.sort_by_key(|output| output.port);
        Ok(())
    }

    fn interface_variable(&mut self, whole: Part) -> Result<()> {
        if !self.is_per_vertex(whole)? {
            return self.members(whole);
        }
        let vertices = self.types.elements(whole.ty, None)?;
        (0..vertices.length).try_for_each(|vertex| {
            let register = whole.register + vertex * vertices.stride as Reg;
            self.members(Part { ty: vertices.ty, register, vertex: Some(vertex), ..whole })
        })
    }

    fn is_per_vertex(&self, whole: Part) -> Result<bool> {
        let first_member = Part { member: Some((whole.ty, 0)), ..whole };
        let is_arrayed = match self.code.modes.stage {
            Stage::TessControl => true,
            Stage::TessEval | Stage::Geometry => !whole.is_output,
            _ => return Ok(self.is_decorated(whole, Decoration::PerVertexKHR)),
        };
        Ok(match self.builtin(whole)? {
            Some(BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance) => is_arrayed,
            Some(_) => false,
            None => is_arrayed && !self.is_decorated(first_member, Decoration::Patch),
        })
    }

    fn members(&mut self, whole: Part) -> Result<()> {
        let mut location = self.decoration(whole, Decoration::Location);
        let Kind::Struct { members, .. } = self.types.get(whole.ty)?.kind.clone() else {
            return self.slots(whole, &mut location);
        };
        members.iter().zip(0..).try_for_each(|(member, index)| {
            location = self.view.number((whole.ty, Some(index)), Decoration::Location).or(location);
            let register = whole.register + member.first_scalar;
            self.slots(Part { member: Some((whole.ty, index)), ty: member.ty, register, ..whole }, &mut location)
        })
    }

    /// A member's own, or else its variable's.
    fn decoration(&self, part: Part, decoration: Decoration) -> Option<u32> {
        part.targets().find_map(|target| self.view.number(target, decoration))
    }

    fn is_decorated(&self, part: Part, decoration: Decoration) -> bool {
        part.targets().any(|target| self.view.has(target, decoration))
    }

    /// Adds a part's scalars, and moves `location` past them.
    fn slots(&mut self, part: Part, location: &mut Option<u32>) -> Result<()> {
        let builtin = self.builtin(part)?;
        let scalars = match builtin {
            Some(builtin) => {
                let leaves = self.types.leaves(part.ty, None)?;
                leaves.iter().map(|&(scalar, width)| (Port::BuiltIn(builtin, scalar), width.into())).collect()
            }
            None => self.generic_ports(part, location.as_mut().ok_or_else(|| malformed("a location is missing"))?)?,
        };
        let is_interpolated = matches!(builtin, None | Some(BuiltIn::ClipDistance | BuiltIn::CullDistance));
        let interpolation = self.interpolation(part).filter(|_| is_interpolated);
        let stream = self.decoration(part, Decoration::Stream).unwrap_or(0);
        let (member, mut next_capture) = (builtin.and(part.member), self.capture(part)?);
        let slots = if part.is_output { &mut self.code.outputs } else { &mut self.code.inputs };
        for ((port, width), register) in scalars.into_iter().zip(part.register..) {
            let capture = next_capture;
            slots.push(Slot { register, port, width, vertex: part.vertex, interpolation, stream, capture, member });
            next_capture =
                capture.map(|capture| Capture { offset: capture.offset.saturating_add(width / 8), ..capture });
        }
        Ok(())
    }

    /// Each scalar or vector starts a location, at the part's component.
    fn generic_ports(&self, part: Part, next_location: &mut u32) -> Result<Vec<(Port, u32)>> {
        let first_component = self.decoration(part, Decoration::Component).unwrap_or(0) % 4;
        let is_second_source = self.decoration(part, Decoration::Index) == Some(1);
        let (mut ports, mut pending) = (Vec::new(), vec![part.ty]);
        while let Some(id) = pending.pop() {
            let ty = self.types.get(id)?;
            match ty.kind {
                Kind::Struct { ref members, .. } => pending.extend(members.iter().rev().map(|member| member.ty)),
                Kind::Array { element, length, .. } | Kind::Matrix { column: element, length } => {
                    pending.extend(std::iter::repeat_n(element, length as usize));
                }
                _ => {
                    let width = u32::from(self.types.number(id)?.width);
                    let end = first_component + ty.scalars * width.div_ceil(32);
                    for at in (first_component..end).step_by(width.div_ceil(32) as usize) {
                        let (location, component) = (next_location.saturating_add(at / 4), at % 4);
                        let port = match is_second_source {
                            true => Port::SecondSource { location, component },
                            false => Port::Generic { location, component },
                        };
                        ports.push((port, width));
                    }
                    *next_location = next_location.saturating_add(end.div_ceil(4));
                }
            }
        }
        Ok(ports)
    }

    fn interpolation(&self, part: Part) -> Option<(bool, SamplePoint)> {
        let has = |decoration| self.is_decorated(part, decoration);
        if self.code.modes.stage != Stage::Fragment || part.is_output || part.vertex.is_some() || has(Decoration::Flat)
        {
            return None;
        }
        let point = match (has(Decoration::Sample), has(Decoration::Centroid)) {
            (true, _) => SamplePoint::OwnSample,
            (_, true) => SamplePoint::Centroid,
            _ => SamplePoint::Center,
        };
        Some((!has(Decoration::NoPerspective), point))
    }

    fn capture(&self, part: Part) -> Result<Option<Capture>> {
        let (Some(offset), Some(buffer)) =
            (self.decoration(part, Decoration::Offset), self.decoration(part, Decoration::XfbBuffer))
        else {
            return Ok(None);
        };
        if part.member.is_some() && self.view.has((part.variable, None), Decoration::Offset) {
            return Err(unsupported("the capture of a whole struct"));
        }
        let whole = self.view.global(part.variable).map(|global| global.pointee);
        if part.member.is_some() && whole.is_some_and(|ty| self.view.defined_by(ty, spirv::Op::TypeArray).is_some()) {
            return Err(unsupported("the capture of an array of blocks"));
        }
        // One output may give the stride for all in its buffer.
        let of_buffer = |&target: &Target| self.view.number(target, Decoration::XfbBuffer) == Some(buffer);
        let shared =
            || self.view.number(self.view.decorated(Decoration::XfbStride).find(of_buffer)?, Decoration::XfbStride);
        let stride = self.decoration(part, Decoration::XfbStride).or_else(shared);
        Ok(Some(Capture { buffer, offset, stride: stride.ok_or_else(|| malformed("a capture has no stride"))? }))
    }

    fn builtin(&self, part: Part) -> Result<Option<BuiltIn>> {
        macro_rules! named {
            ($declared:expr; $($same:ident)*; $($theirs:ident $ours:ident,)*) => {
                match $declared {
                    $(spirv::BuiltIn::$same => Ok(Some(BuiltIn::$same)),)*
                    $(spirv::BuiltIn::$theirs => Ok(Some(BuiltIn::$ours)),)*
                    other => Err(unsupported(format_args!("the built-in {other:?}"))),
                }
            };
        }
        let Some(declared) = part.targets().find_map(|target| self.view.builtin(target)) else {
            return Ok(None);
        };
        named! {
            declared;
            Position PointSize ClipDistance CullDistance Layer ViewportIndex PrimitiveId VertexIndex InstanceIndex
            BaseVertex BaseInstance DrawIndex ViewIndex InvocationId TessLevelOuter TessLevelInner TessCoord FragCoord
            PointCoord FrontFacing HelperInvocation SampleId SamplePosition SampleMask FragDepth NumWorkgroups
            WorkgroupId LocalInvocationId GlobalInvocationId LocalInvocationIndex NumSubgroups SubgroupId SubgroupSize
            SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask DeviceIndex;
            ViewportMaskNV ViewportMask,
            PatchVertices InputVertices,
            ShadingRateKHR ShadingRate,
            PrimitiveShadingRateKHR PrimitiveShadingRate,
            FragStencilRefEXT FragStencilRef,
            FragSizeEXT FragSize,
            BaryCoordKHR BaryCoord,
            BaryCoordNoPerspKHR BaryCoordNoPerspective,
            SubgroupLocalInvocationId SubgroupInvocationId,
        }
    }
}
