//! Atomics, barriers, and what the memory model has other accesses say.

use super::memory::Pointer;
use super::{Id, Writer};
use crate::ir::{Barrier, Flags, MemoryClasses, Op, Scalar, Scope, Stage, VariableKind, Visibility};
use crate::target::Feature;
use smallvec::SmallVec;
use spirv::{Capability, MemoryAccess, MemorySemantics, Op as Spirv};

impl Writer<'_> {
    /// A relaxed atomic; barriers do the ordering.
    pub(super) fn atomic(
        &mut self,
        op: Spirv,
        kind: &VariableKind,
        flags: Flags,
        pointer: Pointer,
        data: [Id; 2],
    ) -> Id {
        let scope = match flags & Flags::SCOPES {
            Flags::INVOCATION_SCOPE => self.word(spirv::Scope::Invocation as u32),
            Flags::SUBGROUP_SCOPE => self.scope(Scope::Subgroup),
            Flags::WORKGROUP_SCOPE => self.scope(Scope::Workgroup),
            Flags::DEVICE_SCOPE => self.scope(Scope::Device),
            _ if matches!(kind, VariableKind::Workgroup(_)) => self.scope(Scope::Workgroup),
            _ => self.scope(Scope::QueueFamily),
        };
        let is_volatile = kind.is_volatile() && self.has_memory_model();
        let semantics = self.word(if is_volatile { MemorySemantics::VOLATILE.bits() } else { 0 });
        let Pointer { id, pointee } = pointer;
        match op {
            Spirv::AtomicLoad => self.value(op, pointee, &[id, scope, semantics]),
            Spirv::AtomicStore => {
                self.e.code.put(op, &[id, scope, semantics, data[0]]);
                0
            }
            Spirv::AtomicCompareExchange => {
                self.value(op, pointee, &[id, scope, semantics, semantics, data[0], data[1]])
            }
            _ => self.value(op, pointee, &[id, scope, semantics, data[0]]),
        }
    }

    pub(super) fn require_for_atomic(&mut self, op: Spirv, scalar: Scalar) {
        self.require(match (op, scalar) {
            (Spirv::AtomicFAddEXT, Scalar::F32) => Capability::AtomicFloat32AddEXT,
            (Spirv::AtomicFAddEXT, _) => Capability::AtomicFloat64AddEXT,
            (Spirv::AtomicFMinEXT | Spirv::AtomicFMaxEXT, Scalar::F32) => Capability::AtomicFloat32MinMaxEXT,
            (Spirv::AtomicFMinEXT | Spirv::AtomicFMaxEXT, _) => Capability::AtomicFloat64MinMaxEXT,
            (_, Scalar::I64) => Capability::Int64Atomics,
            _ => return,
        });
    }

    pub(super) fn barrier(&mut self, op: Op, barrier: Barrier) {
        let mut semantics = MemorySemantics::empty();
        semantics.set(MemorySemantics::UNIFORM_MEMORY, barrier.classes.contains(MemoryClasses::BUFFER));
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, barrier.classes.contains(MemoryClasses::WORKGROUP));
        semantics.set(MemorySemantics::IMAGE_MEMORY, barrier.classes.contains(MemoryClasses::IMAGE));
        let mut memory = barrier.memory;
        // Only GLSL's model orders a patch's outputs without being told.
        if self.has_memory_model() && self.program.stage == Stage::TessControl && barrier.execution == Scope::Workgroup
        {
            semantics |= MemorySemantics::OUTPUT_MEMORY;
            memory = memory.max(Scope::Workgroup);
        }
        let memory = if semantics.is_empty() {
            self.word(spirv::Scope::Invocation as u32)
        } else {
            semantics |= MemorySemantics::ACQUIRE_RELEASE;
            semantics.set(MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE, self.has_memory_model());
            self.scope(memory)
        };
        let semantics = self.word(semantics.bits());
        if op == Op::Barrier {
            // No extension lets a subgroup wait before 1.3.
            if barrier.execution == Scope::Subgroup {
                self.require(Capability::GroupNonUniform);
            }
            let execution = self.scope(barrier.execution);
            self.e.code.put(Spirv::ControlBarrier, &[execution, memory, semantics]);
        } else {
            self.e.code.put(Spirv::MemoryBarrier, &[memory, semantics]);
        }
    }

    fn scope(&mut self, scope: Scope) -> Id {
        let scope = match scope {
            Scope::Device | Scope::QueueFamily if !self.has_memory_model() => spirv::Scope::Device,
            Scope::Device if self.profile.has(Feature::MemoryModelDeviceScope) => {
                self.require(Capability::VulkanMemoryModelDeviceScope);
                spirv::Scope::Device
            }
            Scope::Device | Scope::QueueFamily => spirv::Scope::QueueFamily,
            Scope::Workgroup => spirv::Scope::Workgroup,
            Scope::Subgroup => {
                self.e.needs.has_subgroup_scope = true;
                spirv::Scope::Subgroup
            }
        };
        self.word(scope as u32)
    }

    /// The scope in which a coherent access is made available or visible, if there is one.
    pub(super) fn visibility_scope(&mut self, visibility: Visibility) -> Option<Id> {
        Some(self.scope(match visibility {
            Visibility::NonPrivate => return None,
            Visibility::Subgroup => Scope::Subgroup,
            Visibility::Workgroup => Scope::Workgroup,
            Visibility::QueueFamily => Scope::QueueFamily,
            Visibility::Device => Scope::Device,
        }))
    }

    /// The last operands of a load or a store of `scalar`s.
    #[inline]
    pub(super) fn memory_operands(&mut self, kind: &VariableKind, scalar: Scalar, is_load: bool) -> SmallVec<[u32; 4]> {
        let mut operands = SmallVec::new();
        let is_volatile_array = matches!(kind, VariableKind::Workgroup(array) if array.volatile);
        if !self.program.modes.vulkan_memory_model && !kind.is_addressed() && !is_volatile_array {
            return operands;
        }
        let (mut mask, mut visibility) = (MemoryAccess::empty(), None);
        operands.push(0);
        match kind {
            VariableKind::Workgroup(array) => {
                visibility = Some(Visibility::Workgroup);
                mask.set(MemoryAccess::VOLATILE, array.volatile);
            }
            VariableKind::Storage(buffer) => {
                visibility = buffer.coherent.then_some(buffer.visibility);
                mask.set(MemoryAccess::VOLATILE, buffer.volatile);
                mask.set(MemoryAccess::ALIGNED, kind.is_addressed());
                operands.extend(buffer.address_alignment.map(|alignment| alignment.max(scalar.bytes())));
            }
            _ => {}
        }
        if let Some(visibility) = visibility.filter(|_| self.has_memory_model()) {
            mask |= MemoryAccess::NON_PRIVATE_POINTER;
            if let Some(scope) = self.visibility_scope(visibility) {
                mask |= if is_load { MemoryAccess::MAKE_POINTER_VISIBLE } else { MemoryAccess::MAKE_POINTER_AVAILABLE };
                operands.push(scope);
            }
        }
        operands[0] = mask.bits();
        operands.truncate(if mask.is_empty() { 0 } else { operands.len() });
        operands
    }
}
