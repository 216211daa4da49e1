//! Buffers and push constants, each a block of one array, and what all descriptors have in common.
//!
//! A uniform buffer is an array of 16-byte rows, the one layout that every Vulkan host takes. A storage buffer is an
//! array of words, and is declared again for each other scalar by which it is accessed.

use super::memory::{Number, Pointer, View};
use super::{Id, Writer};
use crate::Error;
use crate::ir::{Count, Flags, Function, Place, Scalar, Type, Value, Var, VariableKind};
use crate::target::{DescriptorKind, Feature, SpirvVersion};
use spirv::{Capability, Decoration, Op, StorageClass};

const ROW: Type = Type::new(Scalar::I32, 4);

impl Writer<'_> {
    /// `ty` is a scalar, or a whole row of a uniform buffer.
    pub(super) fn buffer_pointer(&mut self, func: &Function, place: Place, flags: Flags, ty: Type) -> Pointer {
        let var = place.access.var;
        let View { id, mut pointer } = self.buffer_view(var, ty.scalar());
        let (mut chain, mut length) = ([id, 0, 0, 0, 0], 1);
        if let Some(element) = place.element {
            (chain[1], length) = (self.descriptor_element(func, var, element, flags), 2);
        }
        let pointee = self.ty(ty);
        let (position, component) = match self.program.variables[var].kind {
            VariableKind::Uniform(_) if ty == ROW => {
                pointer = self.pointer(StorageClass::Uniform, pointee);
                (self.position(func, place, 0, 16), None)
            }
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
        (chain[length], chain[length + 1]) = (self.word(0), self.index(position));
        length += 2;
        if let Some(component) = component {
            chain[length] = self.index(component);
            length += 1;
        }
        let id = self.value(Op::AccessChain, pointer, &chain[..length]);
        self.mark_non_uniform(id, func, place.element, flags);
        Pointer { id, pointee }
    }

    #[inline(always)]
    pub(super) fn word_pointer<const N: usize>(&mut self, var: Var, mut indices: [u32; N]) -> Id {
        let (view, member) = (self.buffer_view(var, Scalar::I32), self.word(0));
        indices.iter_mut().for_each(|index| *index = self.word(*index));
        let id = self.id();
        self.e.code.put_parts(Op::AccessChain, &[view.pointer, id, view.id, member], &indices);
        id
    }

    pub(super) fn buffer_size(&mut self, func: &Function, place: Place, flags: Flags) -> Id {
        let var = place.access.var;
        let mut block = self.buffer_view(var, Scalar::I32).id;
        if let Some(element) = place.element {
            let (class, ty) = self.block_type(var, Scalar::I32);
            let (pointer, index) = (self.pointer(class, ty), self.descriptor_element(func, var, element, flags));
            block = self.value(Op::AccessChain, pointer, &[block, index]);
            self.mark_non_uniform(block, func, place.element, flags);
        }
        let word = self.ty(Type::I32);
        let words = self.value(Op::ArrayLength, word, &[block, 0]);
        self.arithmetic(Op::IMul, words, 4)
    }

    #[inline(always)]
    pub(super) fn buffer_view(&mut self, var: Var, scalar: Scalar) -> View {
        if self.e.variables[var].views[scalar as usize].id == 0 {
            self.e.variables[var].views[scalar as usize] = self.declare_buffer(var, scalar);
        }
        self.e.variables[var].views[scalar as usize]
    }

    #[inline(never)]
    fn declare_buffer(&mut self, var: Var, scalar: Scalar) -> View {
        let (class, block) = self.block_type(var, scalar);
        let id = match class {
            StorageClass::PushConstant => self.global(class, block, None),
            _ => self.declare_descriptor(var, class, block),
        };
        match scalar {
            Scalar::I8 => self.require(Capability::StorageBuffer8BitAccess),
            Scalar::I16 => self.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let element = self.ty(Type::of(scalar));
        View { id, pointer: self.pointer(class, element) }
    }

    fn block_type(&mut self, var: Var, scalar: Scalar) -> (StorageClass, Id) {
        let kind = &self.program.variables[var].kind;
        let (class, element, length, start) = match *kind {
            VariableKind::Uniform(buffer) => (StorageClass::Uniform, ROW, Some(buffer.size.div_ceil(16)), 0),
            VariableKind::PushConstants { start, end } => {
                (StorageClass::PushConstant, Type::I32, Some((end - start) / 4), start)
            }
            _ if self.is_at_least(SpirvVersion::V1_3) => (StorageClass::StorageBuffer, Type::of(scalar), None, 0),
            _ => (StorageClass::Uniform, Type::of(scalar), None, 0),
        };
        let element_id = self.ty(element);
        let array = self.strided_array(element_id, length, element.lanes() * element.scalar().bytes());
        let block = self.interned(Op::TypeStruct, &[array, 0, 1 + var.0], |w| {
            let block = w.new_type(Op::TypeStruct, &[array]);
            let is_old_storage = class == StorageClass::Uniform && length.is_none();
            w.decorate(block, if is_old_storage { Decoration::BufferBlock } else { Decoration::Block }, &[]);
            w.decorate_member(block, 0, Decoration::Offset, &[start]);
            if let VariableKind::Storage(buffer) = kind {
                let qualifiers = [
                    // Drivers take this to mean that the memory does not change at all.
                    (Decoration::NonWritable, !w.usage.var(var).written && !buffer.aliased),
                    (Decoration::Coherent, buffer.coherent),
                    (Decoration::Volatile, buffer.volatile),
                ];
                for (decoration, _) in qualifiers.into_iter().filter(|&(_, applies)| applies) {
                    w.decorate_member(block, 0, decoration, &[]);
                }
            }
            block
        });
        (class, block)
    }

    /// Declares a descriptor, or an array of them, at its binding.
    pub(super) fn declare_descriptor(&mut self, var: Var, class: StorageClass, element: Id) -> Id {
        let ty = match self.program.variables[var].kind.descriptor().map(|descriptor| descriptor.count) {
            Some(Count::Array(count)) => self.array(element, count),
            Some(Count::Unbounded) => {
                self.require(Capability::RuntimeDescriptorArray);
                self.shared_type(Op::TypeRuntimeArray, &[element])
            }
            Some(Count::Single) | None => element,
        };
        let id = self.global(class, ty, None);
        let position = self.descriptors.binary_search_by_key(&var, |&(var, _)| var).expect("a descriptor in use");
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
            if !kind.is_byte_addressed() {
                self.image_view(var);
            } else if self.e.variables[var].views.iter().all(|view| view.id == 0) {
                self.buffer_view(var, Scalar::I32);
            }
            let views = self.e.variables[var].views.map(|view| view.id);
            let is_storage = |kind: &VariableKind| {
                matches!(kind, VariableKind::Storage(_)) || kind.image().is_some_and(|image| image.is_storage())
            };
            let shares_binding = |&(other, at): &(Var, _)| {
                other != var && at == binding && is_storage(&self.program.variables[other].kind)
            };
            let has_views = views.iter().filter(|&&id| id != 0).count() > 1;
            let is_declared_twice = has_views || (is_storage(kind) && self.descriptors.iter().any(shares_binding));
            if !is_declared_twice && !kind.is_aliased() {
                continue;
            }
            if is_declared_twice && !self.profile.has(Feature::DescriptorAliasing) {
                let purpose = "declaring one binding twice, for 64-bit atomics or because the shader does";
                self.refuse(Error::MissingFeature { feature: Feature::DescriptorAliasing, purpose });
            }
            views.into_iter().filter(|&id| id != 0).for_each(|id| self.decorate(id, Decoration::Aliased, &[]));
        }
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
