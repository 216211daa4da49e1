//! Buffers and push constants, and what all descriptors have in common.
//!
//! One without a layout is a block of one array. A uniform buffer is then an array of 16-byte rows, which every Vulkan
//! host takes. A storage buffer is an array of words, and is declared again for each other scalar by which it is
//! accessed.

use super::memory::{Number, Pointer, View};
use super::{Id, Writer, layouts};
use crate::Error;
use crate::ir::{Count, Flags, Function, LayoutData, Place, Scalar, Type, Value, Var, VariableKind};
use crate::target::{DescriptorKind, Feature, SpirvVersion};
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op, StorageClass};

const ROW: Type = Type::new(Scalar::I32, 4);

impl<'a> Writer<'a> {
    /// For a buffer without a layout. `ty` is a scalar, or a whole row of a uniform buffer.
    pub(super) fn buffer_pointer(&mut self, func: &Function, place: Place, flags: Flags, ty: Type) -> Pointer {
        let var = place.access.var;
        let mut chain = SmallVec::<[Id; 12]>::new();
        let class = self.start_buffer_chain(func, place, flags, Some(ty.scalar()), &mut chain);
        let (position, component) = match self.program.variables[var].kind {
            VariableKind::Uniform(_) if ty == ROW => (self.position(func, place, 0, 16), None),
            VariableKind::Uniform(_) if place.access.stride.is_multiple_of(16) => {
                (self.position(func, place, 0, 16), Some(Number::Known(place.access.offset % 16 / 4)))
            }
            VariableKind::Uniform(_) => {
                let word = self.position(func, place, 0, 4);
                let (row, component) = self.divide(word, 4);
                (row, Some(component))
            }
            VariableKind::PushConstants { start, .. } => (self.position(func, place, start, 4), None),
            _ => (self.position(func, place, 0, ty.scalar().bytes()), None),
        };
        chain.extend([self.word(0), self.index(position)]);
        chain.extend(component.map(|component| self.index(component)));
        let pointee = self.ty(ty);
        let pointer = self.pointer(class, pointee);
        Pointer { id: self.buffer_chain(func, var, place.element, flags, pointer, &chain), pointee }
    }

    /// Adds the operands of an access chain that lead to the block: its layout, or else its view of `scalar`s.
    #[inline]
    pub(super) fn start_buffer_chain(
        &mut self,
        func: &Function,
        place: Place,
        flags: Flags,
        scalar: Option<Scalar>,
        chain: &mut SmallVec<[Id; 12]>,
    ) -> StorageClass {
        let var = place.access.var;
        let view = self.buffer_view(var, scalar.unwrap_or(Scalar::I32));
        let class = self.e.variables[var].class;
        match place.element {
            None => chain.push(view.id),
            Some(address) if class == StorageClass::PhysicalStorageBuffer => {
                let (pointer, address) = (self.pointer(class, view.id), self.operand(func, address));
                chain.push(self.shared_value(Op::Bitcast, pointer, &[address]));
            }
            Some(element) => chain.extend([view.id, self.descriptor_element(func, var, element, flags)]),
        }
        class
    }

    #[inline]
    pub(super) fn buffer_chain(
        &mut self,
        func: &Function,
        var: Var,
        element: Option<Value>,
        flags: Flags,
        pointer: Id,
        chain: &[Id],
    ) -> Id {
        // Equal loads of the others are one already.
        if matches!(self.program.variables[var].kind, VariableKind::Storage(_)) && !flags.contains(Flags::NON_UNIFORM) {
            return self.shared_value(Op::AccessChain, pointer, chain);
        }
        let id = self.value(Op::AccessChain, pointer, chain);
        self.mark_non_uniform(id, func, element, flags);
        id
    }

    #[inline(always)]
    pub(super) fn word_pointer<const N: usize>(&mut self, var: Var, mut indices: [u32; N]) -> Id {
        let (view, member) = (self.buffer_view(var, Scalar::I32), self.word(0));
        indices.iter_mut().for_each(|index| *index = self.word(*index));
        let id = self.id();
        self.e.code.put_parts(Op::AccessChain, &[view.pointer, id, view.id, member], &indices);
        id
    }

    pub(super) fn row_pointer(&mut self, var: Var, row: u32) -> Id {
        let (block, pointee) = (self.buffer_view(var, Scalar::I32).id, self.ty(ROW));
        let (pointer, member, row) = (self.pointer(StorageClass::Uniform, pointee), self.word(0), self.word(row));
        self.value(Op::AccessChain, pointer, &[block, member, row])
    }

    /// The elements of the last member of the block.
    pub(super) fn array_length(&mut self, func: &Function, place: Place, flags: Flags) -> Id {
        let var = place.access.var;
        let mut block = self.buffer_view(var, Scalar::I32).id;
        if let Some(element) = place.element {
            let pointer = self.pointer(self.e.variables[var].class, self.e.variables[var].block);
            let index = self.descriptor_element(func, var, element, flags);
            block = self.value(Op::AccessChain, pointer, &[block, index]);
            self.mark_non_uniform(block, func, place.element, flags);
        }
        let (word, last) = (self.ty(Type::I32), self.layout_members(var).map_or(0, |members| members.len() - 1));
        self.value(Op::ArrayLength, word, &[block, last as u32])
    }

    fn layout_members(&self, var: Var) -> Option<&'a [(u32, crate::ir::Layout)]> {
        match &self.program.layouts[self.program.variables[var].layout?] {
            LayoutData::Struct { members, .. } => Some(members),
            _ => None,
        }
    }

    /// The view of `I32` stands for the layout, if there is one. That of a buffer at an address is the block's type.
    #[inline(always)]
    pub(super) fn buffer_view(&mut self, var: Var, scalar: Scalar) -> View {
        if self.e.variables[var].views[scalar as usize].id == 0 {
            self.e.variables[var].views[scalar as usize] = self.declare_buffer(var, scalar);
        }
        self.e.variables[var].views[scalar as usize]
    }

    #[inline(never)]
    fn declare_buffer(&mut self, var: Var, scalar: Scalar) -> View {
        let (kind, members) = (&self.program.variables[var].kind, self.layout_members(var));
        let block = match members {
            Some(members) => self.new_struct(members),
            None => self.block_of_one_array(kind, scalar),
        };
        let (class, decoration) = match kind {
            VariableKind::PushConstants { .. } => (StorageClass::PushConstant, Decoration::Block),
            VariableKind::Uniform(_) => (StorageClass::Uniform, Decoration::Block),
            _ if kind.is_addressed() => (StorageClass::PhysicalStorageBuffer, Decoration::Block),
            _ if self.is_at_least(SpirvVersion::V1_3) => (StorageClass::StorageBuffer, Decoration::Block),
            // Bytes in the older kind of block would need what those in a uniform buffer do.
            _ if block.has_narrow[0] => {
                self.require_extension("SPV_KHR_storage_buffer_storage_class");
                (StorageClass::StorageBuffer, Decoration::Block)
            }
            _ => (StorageClass::Uniform, Decoration::BufferBlock),
        };
        self.decorate(block.id, decoration, &[]);
        self.qualify_members(var, block.id, members.map_or(1, <[_]>::len));
        self.require_narrow_storage(kind, block.has_narrow);
        self.e.variables[var].class = class;
        if scalar == Scalar::I32 {
            self.e.variables[var].block = block.id;
        }
        let id = match class {
            StorageClass::PushConstant => self.global(class, block.id, None),
            StorageClass::PhysicalStorageBuffer => {
                self.require(Capability::PhysicalStorageBufferAddresses);
                self.declare_address_pointer(block.id);
                block.id
            }
            _ => self.declare_descriptor(var, class, block.id),
        };
        let element = members.is_none().then(|| self.ty(Type::of(scalar)));
        View { id, pointer: element.map_or(0, |element| self.pointer(class, element)) }
    }

    fn block_of_one_array(&mut self, kind: &VariableKind, scalar: Scalar) -> layouts::Declared {
        let (element, length, start) = match *kind {
            VariableKind::Uniform(buffer) => (ROW, Some(buffer.size.div_ceil(16)), 0),
            VariableKind::PushConstants { start, end } => (Type::I32, Some((end - start) / 4), start),
            _ => (Type::of(scalar), None, 0),
        };
        let (element_id, length) = (self.ty(element), length.map(|length| self.word(length)));
        let array = self.strided_array(element_id, length, element.lanes() * element.scalar().bytes());
        let id = self.new_type(Op::TypeStruct, &[array]);
        self.decorate_member(id, 0, Decoration::Offset, &[start]);
        layouts::Declared { id, has_narrow: [8, 16].map(|bits| scalar.bits() == bits) }
    }

    fn qualify_members(&mut self, var: Var, block: Id, members: usize) {
        let kind @ VariableKind::Storage(buffer) = &self.program.variables[var].kind else { return };
        let principal = self.program.variables.principal(var);
        let may_change = self.usage.var(principal).written
            || self.program.variables[principal].kind.is_aliased()
            || buffer.aliased
            || kind.is_addressed()
            || self.usage.writes_by_address;
        let qualifiers = [
            // Drivers take this to mean that the memory does not change at all.
            (Decoration::NonWritable, !may_change || self.only_reads_outside_compute()),
            (Decoration::Coherent, buffer.coherent && !self.has_memory_model()),
            (Decoration::Volatile, buffer.volatile && !self.has_memory_model()),
        ];
        for (decoration, _) in qualifiers.into_iter().filter(|&(_, applies)| applies) {
            (0..members as u32).for_each(|member| self.decorate_member(block, member, decoration, &[]));
        }
    }

    /// Such a stage needs no feature for stores, as long as all its buffers and images say that they are not written.
    pub(super) fn only_reads_outside_compute(&self) -> bool {
        self.program.stage != crate::ir::Stage::Compute && !self.usage.writes_memory
    }

    fn require_narrow_storage(&mut self, kind: &VariableKind, has_narrow: [bool; 2]) {
        use Capability as C;
        let capabilities = match kind {
            VariableKind::PushConstants { .. } => [C::StoragePushConstant8, C::StoragePushConstant16],
            VariableKind::Uniform(_) => [C::UniformAndStorageBuffer8BitAccess, C::UniformAndStorageBuffer16BitAccess],
            _ => [C::StorageBuffer8BitAccess, C::StorageBuffer16BitAccess],
        };
        for (capability, _) in capabilities.into_iter().zip(has_narrow).filter(|&(_, is_needed)| is_needed) {
            self.require(capability);
        }
    }

    /// Declares a descriptor, or an array of them, at its binding.
    pub(super) fn declare_descriptor(&mut self, var: Var, class: StorageClass, element: Id) -> Id {
        let ty = match self.program.variables[var].kind.descriptor().map(|it| (it.count, it.specialised_count)) {
            Some((_, Some(spec))) => {
                let count = self.spec_constant(spec);
                self.array_with_length(element, count)
            }
            Some((Count::Array(count), _)) => self.array(element, count),
            Some((Count::Unbounded, _)) => {
                self.require(Capability::RuntimeDescriptorArray);
                self.shared_type(Op::TypeRuntimeArray, &[element])
            }
            Some((Count::Single, _)) | None => element,
        };
        let id = self.global(class, ty, None);
        let principal = self.program.variables.principal(var);
        let position = self.descriptors.binary_search_by_key(&principal, |&(var, _)| var).expect("a descriptor in use");
        let binding = self.descriptors[position].1;
        self.decorate(id, Decoration::DescriptorSet, &[binding.set]);
        self.decorate(id, Decoration::Binding, &[binding.binding]);
        id
    }

    /// The id of an index into an array of descriptors, with the capabilities that it takes.
    pub(super) fn descriptor_element(&mut self, func: &Function, var: Var, element: Value, flags: Flags) -> Id {
        let kind = self.program.variables[var].kind.descriptor_kind().filter(|_| !func.is_constant(element));
        if let Some([dynamic, non_uniform]) = kind.map(indexing_capabilities) {
            self.require(dynamic);
            if flags.contains(Flags::NON_UNIFORM) {
                self.require(non_uniform);
            }
        }
        self.operand(func, element)
    }

    /// Declares the descriptors that this pipeline state left unused, so that every state has the same layout, and marks
    /// the variables that share a binding or may share memory.
    pub(super) fn finish_descriptors(&mut self) {
        for &(var, binding) in self.descriptors {
            let kind = &self.program.variables[var].kind;
            let mut views = self.views_of(var);
            if views.is_empty() {
                let view =
                    if kind.is_byte_addressed() { self.buffer_view(var, Scalar::I32) } else { self.image_view(var) };
                views.push(view.id);
            }
            let is_storage = |kind: &VariableKind| {
                matches!(kind, VariableKind::Storage(_)) || kind.image().is_some_and(|image| image.is_storage())
            };
            let shares_binding = |&(other, at): &(Var, _)| {
                other != var && at == binding && is_storage(&self.program.variables[other].kind)
            };
            let is_declared_twice =
                views.len() > 1 || (is_storage(kind) && self.descriptors.iter().any(shares_binding));
            if !is_declared_twice && !kind.is_aliased() {
                continue;
            }
            if is_declared_twice && !self.profile.has(Feature::DescriptorAliasing) {
                let purpose = "declaring one binding twice, for 64-bit atomics or because the shader does";
                self.refuse(Error::MissingFeature { feature: Feature::DescriptorAliasing, purpose });
            }
            views.into_iter().filter(|_| is_storage(kind)).for_each(|id| self.decorate(id, Decoration::Aliased, &[]));
        }
    }

    /// What has been declared for a descriptor and for its aliases.
    fn views_of(&self, var: Var) -> SmallVec<[Id; 8]> {
        let variables = &self.program.variables;
        let searched = if self.usage.var(var).has_aliases { variables.len() } else { 0 };
        let aliases = variables.handles().take(searched).filter(|&other| variables[other].alias_of == Some(var));
        let mut views = SmallVec::new();
        for declaration in std::iter::once(var).chain(aliases) {
            views.extend(self.e.variables[declaration].views.iter().map(|view| view.id).filter(|&id| id != 0));
        }
        views
    }
}

fn indexing_capabilities(kind: DescriptorKind) -> [Capability; 2] {
    use Capability as C;
    match kind {
        DescriptorKind::UniformBuffer => {
            [C::UniformBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing]
        }
        DescriptorKind::StorageBuffer => {
            [C::StorageBufferArrayDynamicIndexing, C::StorageBufferArrayNonUniformIndexing]
        }
        DescriptorKind::CombinedImageSampler | DescriptorKind::SampledImage | DescriptorKind::Sampler => {
            [C::SampledImageArrayDynamicIndexing, C::SampledImageArrayNonUniformIndexing]
        }
        DescriptorKind::StorageImage => [C::StorageImageArrayDynamicIndexing, C::StorageImageArrayNonUniformIndexing],
        DescriptorKind::InputAttachment => {
            [C::InputAttachmentArrayDynamicIndexing, C::InputAttachmentArrayNonUniformIndexing]
        }
        DescriptorKind::UniformTexelBuffer => {
            [C::UniformTexelBufferArrayDynamicIndexing, C::UniformTexelBufferArrayNonUniformIndexing]
        }
        DescriptorKind::StorageTexelBuffer => {
            [C::StorageTexelBufferArrayDynamicIndexing, C::StorageTexelBufferArrayNonUniformIndexing]
        }
    }
}
