//! Atomics and barriers.

use super::error::{Result, ensure, malformed, unsupported};
use super::pointer::{Pointer, Space};
use super::reader::Instruction;
use super::translator::{Meaning, Translator};
use crate::ir::{AccessForm, Barrier, Flags, Form, MemoryClasses, Op, Scope, Stage, Type, Values};
use smallvec::smallvec;
use spirv::{MemorySemantics as Semantics, Op as Spv};

pub(super) fn is_atomic(op: Spv) -> bool {
    (Spv::AtomicLoad as u32..=Spv::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Spv::AtomicFAddEXT | Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT)
}

const BOTH_WAYS: Semantics = Semantics::ACQUIRE_RELEASE.union(Semantics::SEQUENTIALLY_CONSISTENT);

/// Vulkan ignores the memory of subgroups, of several workgroups and of counters. A control shader's barrier always
/// orders its outputs, and under Vulkan's memory model every barrier makes writes available and visible.
fn classes_of(semantics: Semantics) -> MemoryClasses {
    let mut classes = MemoryClasses::empty();
    classes.set(MemoryClasses::BUFFER, semantics.contains(Semantics::UNIFORM_MEMORY));
    classes.set(MemoryClasses::WORKGROUP, semantics.contains(Semantics::WORKGROUP_MEMORY));
    classes.set(MemoryClasses::IMAGE, semantics.contains(Semantics::IMAGE_MEMORY));
    classes
}

/// What an atomic works on.
#[derive(Clone, Copy)]
enum Target<'a> {
    Memory(Pointer),
    /// An `OpImageTexelPointer`.
    Texel(Instruction<'a>),
}

impl Translator<'_> {
    /// `None` for the invocation itself.
    pub fn scope_operand(&mut self, id: u32) -> Result<Option<Scope>> {
        let code = self.constant_word(id, "a scope")?;
        match spirv::Scope::from_u32(code).ok_or_else(|| unsupported!("scope {code}"))? {
            spirv::Scope::Invocation => Ok(None),
            spirv::Scope::Subgroup => Ok(Some(Scope::Subgroup)),
            spirv::Scope::Workgroup => Ok(Some(Scope::Workgroup)),
            spirv::Scope::Device => Ok(Some(Scope::Device)),
            spirv::Scope::QueueFamily => Ok(Some(Scope::QueueFamily)),
            scope => Err(unsupported!("scope {scope:?}")),
        }
    }

    fn semantics(&mut self, id: u32) -> Result<Semantics> {
        let bits = self.constant_word(id, "the semantics of an atomic or a barrier")?;
        Semantics::from_bits(bits).ok_or_else(|| unsupported!("the memory semantics {bits:#x}"))
    }

    /// The barrier that orders as much of `classes` as the stage has.
    fn fit_barrier(&self, execution: Scope, memory: Option<Scope>, mut classes: MemoryClasses) -> Barrier {
        let is_compute = self.program.stage == Stage::Compute;
        classes.set(MemoryClasses::WORKGROUP, is_compute && classes.contains(MemoryClasses::WORKGROUP));
        match memory.filter(|_| !classes.is_empty()) {
            None => Barrier { execution, memory: Scope::Subgroup, classes: MemoryClasses::empty() },
            Some(Scope::Workgroup) if !is_compute => Barrier { execution, memory: Scope::QueueFamily, classes },
            Some(memory) => Barrier { execution, memory, classes },
        }
    }

    fn memory_barrier(&mut self, memory: Option<Scope>, classes: MemoryClasses) {
        let barrier = self.fit_barrier(Scope::Subgroup, memory, classes);
        if !barrier.classes.is_empty() {
            self.builder().push(Op::MemoryBarrier, Type::VOID, barrier.imm(), &[]);
        }
    }

    pub fn barrier(&mut self, inst: &Instruction) -> Result<()> {
        let waits = inst.op == Spv::ControlBarrier;
        let execution = if waits { self.scope_operand(inst.word(0)?)? } else { None };
        let memory = self.scope_operand(inst.word(waits.into())?)?;
        let classes = classes_of(self.semantics(inst.word(1 + usize::from(waits))?)?);
        match execution {
            None => self.memory_barrier(memory, classes),
            Some(Scope::Device | Scope::QueueFamily) => return Err(malformed!("a barrier waits for the whole device")),
            Some(execution) => {
                let barrier = self.fit_barrier(execution, memory, classes);
                self.builder().push(Op::Barrier, Type::VOID, barrier.imm(), &[]);
            }
        }
        Ok(())
    }

    /// The IR's atomics are relaxed, so release semantics become a barrier before and acquire semantics one after.
    pub fn atomic(&mut self, inst: &Instruction) -> Result<()> {
        let first = if inst.op == Spv::AtomicStore { 0 } else { 2 };
        let (pointer, scope) = (inst.word(first)?, self.scope_operand(inst.word(first + 1)?)?);
        let mut semantics = self.semantics(inst.word(first + 2)?)?;
        if matches!(inst.op, Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak) {
            semantics |= self.semantics(inst.word(first + 3)?)?;
        }
        let object = self.object(pointer)?;
        let ty =
            self.types.pointee(object.ty).and_then(|pointee| self.types[pointee].leaf).filter(|ty| !ty.is_vector());
        let ty = ty.ok_or_else(|| malformed!("%{pointer} does not point to a scalar"))?;
        let target = match object.meaning {
            Meaning::Texel(offset) => Target::Texel(Instruction::at(self.words, offset as usize)?),
            _ => Target::Memory(self.pointer(pointer)?),
        };
        let classes = classes_of(semantics)
            | match target {
                Target::Texel(_) => MemoryClasses::IMAGE,
                Target::Memory(Pointer { space: Space::Bytes, .. }) => MemoryClasses::BUFFER,
                Target::Memory(_) => MemoryClasses::WORKGROUP,
            };
        if semantics.intersects(BOTH_WAYS | Semantics::RELEASE) {
            self.memory_barrier(scope, classes);
        }
        let (op, data) = self.atomic_operation(inst, ty, inst.rest(first + 3))?;
        let (result, is_volatile) =
            (if op == Op::AtomicStore { Type::VOID } else { ty }, semantics.contains(Semantics::VOLATILE));
        self.flags |= self.scope_flag(scope, matches!(target, Target::Memory(Pointer { space: Space::Arrays, .. })));
        let old = match target {
            Target::Texel(texel) => self.image_atomic(op, ty, &texel, &data, is_volatile)?,
            Target::Memory(pointer) => {
                ensure!(
                    matches!(pointer.space, Space::Bytes | Space::Arrays),
                    "an atomic is not on a buffer or workgroup memory"
                );
                self.qualify_memory(&pointer, None, is_volatile)?;
                self.access(op, result, &pointer, &data)?
            }
        };
        if semantics.intersects(BOTH_WAYS | Semantics::ACQUIRE) {
            self.memory_barrier(scope, classes);
        }
        if inst.op == Spv::AtomicStore { Ok(()) } else { self.finish(inst, &[old]) }
    }

    /// No flag stands for the scope that such memory mostly has.
    fn scope_flag(&self, scope: Option<Scope>, is_workgroup_memory: bool) -> Flags {
        match scope {
            None => Flags::INVOCATION_SCOPE,
            Some(Scope::Subgroup) => Flags::SUBGROUP_SCOPE,
            Some(Scope::Workgroup) if self.program.stage == Stage::Compute && !is_workgroup_memory => {
                Flags::WORKGROUP_SCOPE
            }
            Some(Scope::Device) if self.program.modes.vulkan_memory_model || is_workgroup_memory => Flags::DEVICE_SCOPE,
            Some(_) => Flags::empty(),
        }
    }

    /// The operation on memory that an instruction amounts to, and its data.
    fn atomic_operation(&mut self, inst: &Instruction, ty: Type, ids: &[u32]) -> Result<(Op, Values)> {
        let op = match inst.op {
            Spv::AtomicISub | Spv::AtomicIIncrement | Spv::AtomicIDecrement => Op::AtomicAdd,
            Spv::AtomicCompareExchangeWeak => Op::AtomicCompareExchange,
            source => {
                let mapping = crate::ir::Mapping::Core(source);
                let row =
                    Op::ALL.iter().find(|op| op.row().spirv == mapping && matches!(op.row().form, Form::Access(_)));
                *row.ok_or(super::ErrorKind::Instruction(source))?
            }
        };
        let fits = match op.row().form {
            Form::Access(AccessForm::Atomic(scalars)) => scalars.contains(ty.scalar()),
            Form::Access(AccessForm::AtomicLoad | AccessForm::AtomicStore) => ty.scalar().bits() >= 32,
            _ => ty == Type::I32 || ty == Type::I64,
        };
        if !fits {
            return Err(unsupported!("Op{:?} on {ty}", inst.op));
        }
        let data = match (inst.op, ids) {
            (Spv::AtomicLoad, []) => Values::new(),
            (Spv::AtomicIIncrement, []) => smallvec![self.builder().constant(ty, 1)],
            (Spv::AtomicIDecrement, []) => smallvec![self.builder().constant(ty, u64::MAX)],
            (Spv::AtomicISub, &[id]) => {
                let value = self.value_of_type(id, ty)?;
                smallvec![self.builder().op(Op::INeg, &[value])]
            }
            (_, &[_, new, expected]) if op == Op::AtomicCompareExchange => {
                smallvec![self.value_of_type(new, ty)?, self.value_of_type(expected, ty)?]
            }
            (_, &[id]) if !matches!(op, Op::AtomicCompareExchange | Op::AtomicLoad) => {
                smallvec![self.value_of_type(id, ty)?]
            }
            (source, _) => return Err(malformed!("Op{source:?} has the wrong number of operands")),
        };
        Ok((op, data))
    }
}
