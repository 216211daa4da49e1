//! Inputs and outputs: their declarations, alone or in `gl_PerVertex`, and pointers into them.

use super::memory::{Number, Pointer, View};
use super::{Id, Writer};
use crate::ir::{
    Attribute, BuiltIn, Capture, Function, Interpolation, Modes, Place, Role, Sampling, Shape, Stage, Type, Value, Var,
    VariableKind,
};
use crate::target::{Feature, SpirvVersion};
use spirv::{Capability, Decoration, Op, StorageClass};

const VERTEX_MEMBERS: [BuiltIn; 4] =
    [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

/// What takes an attribute's decorations.
#[derive(Clone, Copy)]
pub enum Target {
    Variable(Id),
    Member(Id, u32),
}

/// The `gl_PerVertex` variable of one direction.
#[derive(Clone, Copy, Default)]
pub struct VertexBlock(Id);

impl Writer<'_> {
    /// Whether the attribute is a variable of one vector, whose lanes are as values have them, and `ty` is one scalar or
    /// all of it.
    #[inline(always)]
    pub(super) fn is_plain(&self, Attribute { shape, role, member, .. }: &Attribute, ty: Type) -> bool {
        let stands_alone = member.is_none() && (!self.profile.per_vertex_block || matches!(role, Role::Generic(_)));
        let is_as_value = !shape.signed && !self.usage.only_stores(shape.scalar);
        stands_alone && is_as_value && shape.dims.is_empty() && (ty.lanes() == 1 || ty.lanes() == shape.lanes)
    }

    #[inline(always)]
    pub(super) fn plain_attribute_pointer(
        &mut self,
        func: &Function,
        var: Var,
        attribute: &Attribute,
        ty: Type,
        lane: u32,
        vertex: Option<Value>,
    ) -> Id {
        let view = self.attribute_view(var, attribute);
        match (vertex.map(|vertex| self.operand(func, vertex)), ty.lanes() == attribute.shape.lanes) {
            (None, true) => view.id,
            (None, false) => {
                let lane = self.word(lane);
                self.value(Op::AccessChain, view.pointer, &[view.id, lane])
            }
            (Some(vertex), true) => {
                let pointee = self.ty(ty);
                let pointer = self.pointer(self.class_of(var), pointee);
                self.value(Op::AccessChain, pointer, &[view.id, vertex])
            }
            (Some(vertex), false) => {
                let lane = self.word(lane);
                self.value(Op::AccessChain, view.pointer, &[view.id, vertex, lane])
            }
        }
    }

    /// `ty` is one scalar or one whole vector of the attribute.
    pub(super) fn attribute_pointer(
        &mut self,
        func: &Function,
        place: Place,
        attribute: &Attribute,
        ty: Type,
    ) -> Pointer {
        let (var, shape) = (place.access.var, &attribute.shape);
        let View { id: base, mut pointer } = self.attribute_view(var, attribute);
        let pointee = self.ty_with_sign(ty, shape.signed);
        if ty.is_vector() {
            pointer = self.pointer(self.class_of(var), pointee);
        }
        let (mut vector, lane) = if u32::from(place.access.stride).is_multiple_of(shape.lanes) {
            (self.position(func, place, 0, shape.lanes), Number::Known(place.access.offset % shape.lanes))
        } else {
            let scalar = self.position(func, place, 0, 1);
            if shape.dims.is_empty() { (Number::Known(0), scalar) } else { self.divide(scalar, shape.lanes) }
        };
        // Innermost first.
        let mut chain = smallvec::SmallVec::<[Id; 8]>::new();
        if ty.lanes() < shape.lanes {
            chain.push(self.index(lane));
        }
        for (level, &length) in shape.dims.iter().enumerate().rev() {
            let within;
            (vector, within) = if level == 0 { (vector, vector) } else { self.divide(vector, length) };
            chain.push(self.index(within));
        }
        if let Some(member) = self.member_of_block(var, attribute) {
            chain.push(self.word(member));
        } else if let Some([start, end]) = self.e.variables[var].path {
            chain.extend((start..end).rev().map(|at| self.word(self.e.member_paths[at as usize])));
        }
        if let Some(vertex) = place.element {
            chain.push(self.operand(func, vertex));
        }
        chain.push(base);
        chain.reverse();
        Pointer {
            id: if chain.len() == 1 { base } else { self.shared_value(Op::AccessChain, pointer, &chain) },
            pointee,
        }
    }

    /// Declares the outputs that belong to the interface even though nothing writes them.
    pub(super) fn finish_outputs(&mut self) {
        for (var, output) in self.program.variables.outputs().filter(|&(var, output)| self.usage.declares(var, output))
        {
            self.attribute_view(var, output);
        }
    }

    fn class_of(&self, var: Var) -> StorageClass {
        match self.program.variables[var].kind {
            VariableKind::Output(_) => StorageClass::Output,
            _ => StorageClass::Input,
        }
    }

    #[inline(always)]
    fn attribute_view(&mut self, var: Var, attribute: &Attribute) -> View {
        if self.e.variables[var].views[0].id == 0 {
            self.e.variables[var].views[0] = self.new_attribute_view(var, attribute);
        }
        self.e.variables[var].views[0]
    }

    #[inline(never)]
    fn new_attribute_view(&mut self, var: Var, attribute: &Attribute) -> View {
        let class = self.class_of(var);
        let block = match self.member_of_block(var, attribute) {
            Some(_) => Some(self.vertex_block(class, attribute)),
            None => self.source_block(var, class, attribute),
        };
        // A built-in in a block needs its capability only if it is accessed.
        if block.is_none() || matches!(attribute.role, Role::Generic(_)) || self.usage.var(var).named {
            self.require_for_attribute(attribute);
        }
        let id = block.unwrap_or_else(|| self.declare_attribute(class, attribute));
        let scalar = self.ty_with_sign(Type::of(attribute.shape.scalar), attribute.shape.signed);
        View { id, pointer: self.pointer(class, scalar) }
    }

    /// A block goes to one buffer, so outputs that are captured to several stand alone. No later stage has a block then.
    #[inline(always)]
    fn member_of_block(&self, var: Var, attribute: &Attribute) -> Option<u32> {
        let has_blocks = self.profile.per_vertex_block && self.program.stage != Stage::Fragment;
        if has_blocks { self.find_member(var, attribute) } else { None }
    }

    fn find_member(&self, var: Var, attribute: &Attribute) -> Option<u32> {
        let member = VERTEX_MEMBERS.iter().position(|&member| attribute.role == Role::BuiltIn(member))?;
        let mut buffers = self.block_captures(self.class_of(var)).map(|capture| capture.buffer);
        let first = buffers.next();
        let is_loose = |builtin| self.block_member(self.class_of(var), builtin).is_some_and(|it| it.1.member.is_none());
        // A source's own block stays as it is, since the stages beside it have the same.
        let needs_block = attribute.member.is_none() || VERTEX_MEMBERS.into_iter().any(is_loose);
        (needs_block && buffers.all(|buffer| Some(buffer) == first)).then_some(member as u32)
    }

    fn block_member(&self, class: StorageClass, builtin: BuiltIn) -> Option<(Var, &Attribute)> {
        let variables = &self.program.variables;
        let var =
            if class == StorageClass::Output { variables.find_output(builtin) } else { variables.find_input(builtin) }?;
        variables[var]
            .kind
            .attribute()
            .map(|member| (var, member))
            .filter(|(_, member)| self.usage.declares(var, member))
    }

    fn block_captures(&self, class: StorageClass) -> impl Iterator<Item = Capture> {
        VERTEX_MEMBERS.into_iter().filter_map(move |builtin| self.block_member(class, builtin)?.1.capture)
    }

    /// All four members are there, so that the blocks of two stages agree. Only an access needs a capability.
    fn vertex_block(&mut self, class: StorageClass, first_member: &Attribute) -> Id {
        let direction = usize::from(class == StorageClass::Output);
        if let VertexBlock(known @ 1..) = self.e.vertex_blocks[direction] {
            return known;
        }
        let members = VERTEX_MEMBERS.map(|builtin| {
            let member = self.block_member(class, builtin).map(|(_, member)| member);
            let producer = self.previous_stage.filter(|_| class == StorageClass::Input);
            let unread = producer.and_then(|layout| layout.distances(builtin)).unwrap_or(0).max(1);
            let length = member.map_or(unread, |member| member.shape.vectors());
            let qualifiers = member.map_or((false, None), |member| (member.invariant, member.capture));
            (self.shape_type(&builtin.shape(length)), qualifiers)
        });
        let block = self.new_type(Op::TypeStruct, &members.map(|(ty, _)| ty));
        self.decorate(block, Decoration::Block, &[]);
        for ((member, builtin), (_, (invariant, capture))) in (0..).zip(VERTEX_MEMBERS).zip(members) {
            self.decorate_member(block, member, Decoration::BuiltIn, &[spirv_builtin(builtin)]);
            if invariant {
                self.decorate_member(block, member, Decoration::Invariant, &[]);
            }
            if let Some(capture) = capture {
                self.decorate_member(block, member, Decoration::Offset, &[capture.offset]);
            }
        }
        let ty = self.per_vertex(class, first_member, block);
        let id = self.global(class, ty, None);
        let capture = self.block_captures(class).next();
        self.decorate_destination(id, first_member.stream, capture);
        self.e.vertex_blocks[direction] = VertexBlock(id);
        id
    }

    #[inline(always)]
    pub(super) fn shape_type(&mut self, shape: &Shape) -> Id {
        let mut ty = self.ty_with_sign(shape.vector(), shape.signed);
        for (level, &length) in shape.dims.iter().rev().enumerate() {
            ty = if level == 0 && shape.matrix {
                self.ty(shape.vector().with_columns(length))
            } else {
                self.array(ty, length)
            };
        }
        ty
    }

    /// `ty`, or the array of it over vertices.
    #[inline(always)]
    pub(super) fn per_vertex(&mut self, class: StorageClass, attribute: &Attribute, ty: Id) -> Id {
        let vertices = match self.program.stage {
            _ if !attribute.per_vertex => return ty,
            Stage::Geometry => self.program.modes.input_topology.vertices(),
            Stage::Fragment => 3,
            _ if class == StorageClass::Output => self.program.modes.patch_size(),
            _ => Modes::MAX_PATCH_SIZE,
        };
        self.array(ty, vertices)
    }

    fn declare_attribute(&mut self, class: StorageClass, attribute: &Attribute) -> Id {
        let element = self.shape_type(&attribute.shape);
        let ty = self.per_vertex(class, attribute, element);
        let id = self.global(class, ty, None);
        self.decorate_role(Target::Variable(id), attribute.role);
        self.qualify(Target::Variable(id), class, attribute);
        self.decorate_destination(id, attribute.stream, attribute.capture);
        id
    }

    #[inline(always)]
    fn decorate_target<const N: usize>(&mut self, target: Target, decoration: Decoration, operands: &[u32; N]) {
        match target {
            Target::Variable(id) => self.decorate(id, decoration, operands),
            Target::Member(block, member) => self.decorate_member(block, member, decoration, operands),
        }
    }

    pub(super) fn decorate_role(&mut self, target: Target, role: Role) {
        match role {
            Role::BuiltIn(builtin) => self.decorate_target(target, Decoration::BuiltIn, &[spirv_builtin(builtin)]),
            Role::Generic(slot) => {
                self.decorate_target(target, Decoration::Location, &[slot.location]);
                if slot.component != 0 {
                    self.decorate_target(target, Decoration::Component, &[slot.component]);
                }
            }
        }
    }

    /// The decorations that the members of a block have for themselves.
    pub(super) fn qualify(&mut self, target: Target, class: StorageClass, attribute: &Attribute) {
        let is_level = matches!(attribute.role, Role::BuiltIn(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner));
        let is_fragment_input = self.program.stage == Stage::Fragment && class == StorageClass::Input;
        let is_integer_input = is_fragment_input && attribute.shape.scalar.is_int() && !attribute.per_vertex;
        let mut add_if = |applies: bool, decoration| {
            if applies {
                self.decorate_target(target, decoration, &[]);
            }
        };
        add_if(attribute.patch || is_level, Decoration::Patch);
        add_if(attribute.interpolation == Interpolation::Flat || is_integer_input, Decoration::Flat);
        add_if(attribute.interpolation == Interpolation::NoPerspective, Decoration::NoPerspective);
        add_if(attribute.sampling == Sampling::Centroid, Decoration::Centroid);
        add_if(attribute.sampling == Sampling::Sample, Decoration::Sample);
        add_if(is_fragment_input && attribute.per_vertex, Decoration::PerVertexKHR);
        add_if(attribute.relaxed, Decoration::RelaxedPrecision);
        add_if(attribute.invariant, Decoration::Invariant);
        add_if(attribute.viewport_relative, Decoration::ViewportRelativeNV);
        if attribute.blend_index != 0 {
            self.decorate_target(target, Decoration::Index, &[attribute.blend_index]);
        }
        if let Some(capture) = attribute.capture {
            self.decorate_target(target, Decoration::Offset, &[capture.offset]);
        }
    }

    #[inline(always)]
    pub(super) fn decorate_destination(&mut self, id: Id, stream: u32, capture: Option<Capture>) {
        if stream != 0 {
            self.require(Capability::GeometryStreams);
            self.decorate(id, Decoration::Stream, &[stream]);
        }
        if let Some(capture) = capture {
            self.decorate(id, Decoration::XfbBuffer, &[capture.buffer]);
            self.decorate(id, Decoration::XfbStride, &[capture.stride]);
        }
    }

    pub(super) fn require_for_attribute(&mut self, attribute: &Attribute) {
        if attribute.shape.scalar.bits() == 16 {
            self.require(Capability::StorageInputOutput16);
        }
        if attribute.sampling == Sampling::Sample {
            self.require(Capability::SampleRateShading);
        }
        if attribute.per_vertex && self.program.stage == Stage::Fragment {
            self.require(Capability::FragmentBarycentricKHR);
        }
        if attribute.viewport_relative {
            self.require(Capability::ShaderViewportMaskNV);
        }
        if let Role::BuiltIn(builtin) = attribute.role {
            self.require_for_builtin(builtin);
        }
    }

    fn require_for_builtin(&mut self, builtin: BuiltIn) {
        use {BuiltIn as B, Capability as C};
        let stage = self.program.stage;
        let is_early = matches!(stage, Stage::Vertex | Stage::TessEval);
        if builtin == B::ViewportIndex {
            self.require_feature(C::MultiViewport, Feature::MultiViewport);
        }
        self.require(match builtin {
            B::PointSize if stage == Stage::Geometry => C::GeometryPointSize,
            B::PointSize if stage != Stage::Vertex => C::TessellationPointSize,
            B::ClipDistance => C::ClipDistance,
            B::CullDistance => C::CullDistance,
            B::Layer | B::ViewportIndex if is_early && !self.is_at_least(SpirvVersion::V1_5) => {
                C::ShaderViewportIndexLayerEXT
            }
            B::Layer if is_early => C::ShaderLayer,
            B::ViewportIndex if is_early => C::ShaderViewportIndex,
            B::Layer => C::Geometry,
            B::ViewportIndex => C::MultiViewport,
            B::ViewportMask => C::ShaderViewportMaskNV,
            B::PrimitiveId if stage != Stage::Fragment => return,
            B::PrimitiveId if !self.profile.has(Feature::Geometry) && self.profile.has(Feature::Tessellation) => {
                C::Tessellation
            }
            B::PrimitiveId => C::Geometry,
            B::BaseVertex | B::BaseInstance | B::DrawIndex => C::DrawParameters,
            B::ViewIndex => C::MultiView,
            B::SampleId | B::SamplePosition => C::SampleRateShading,
            B::ShadingRate | B::PrimitiveShadingRate => C::FragmentShadingRateKHR,
            B::FragStencilRef => C::StencilExportEXT,
            B::DeviceIndex => C::DeviceGroup,
            B::FragSize => C::FragmentDensityEXT,
            B::BaryCoord | B::BaryCoordNoPerspective => C::FragmentBarycentricKHR,
            B::NumSubgroups | B::SubgroupId => C::GroupNonUniform,
            B::SubgroupSize | B::SubgroupInvocationId => {
                self.e.needs.has_subgroup_builtin = true;
                return;
            }
            B::SubgroupEqMask | B::SubgroupGeMask | B::SubgroupGtMask | B::SubgroupLeMask | B::SubgroupLtMask => {
                if self.has_core_subgroups() { C::GroupNonUniformBallot } else { C::SubgroupBallotKHR }
            }
            _ => return,
        });
    }
}

fn spirv_builtin(builtin: BuiltIn) -> u32 {
    builtin.row().spirv.expect("pipeline state has replaced it") as u32
}
