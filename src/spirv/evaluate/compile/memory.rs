//! Accesses through pointers.

use super::operands::Operands;
use super::ranges::Environment;
use super::types::{Kind, Units};
use super::{Compiler, Id, MAX_REGISTERS, Result, Value, malformed, unsupported};
use crate::evaluate::code::{Place, Reg, Regs, Space, Step, ZERO};
use crate::evaluate::ranges::{Format, Rule};
use crate::evaluate::scalar;
use crate::machine::Stage;
use rspirv::dr::Instruction;
use smallvec::SmallVec;
use spirv::{Decoration, Op, StorageClass};

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub register: Reg,
    pub class: StorageClass,
    pub pointee: Id,
    pub space: Space,
    pub units: Units,
}

impl Compiler<'_> {
    pub(super) fn memory(&mut self, inst: &Instruction) -> Result<bool> {
        match inst.class.opcode {
            Op::Variable => self.variable(inst)?,
            Op::Load => self.load(inst.id(0)?).and_then(|value| self.define_as(inst, value))?,
            Op::Store => self.store(inst.id(0)?, &self.regs(inst, 1)?)?,
            Op::CopyMemory => self.load(inst.id(1)?).and_then(|value| self.store(inst.id(0)?, &value.regs))?,
            Op::ArrayLength => self.array_length(inst)?,
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange => self.atomic(inst)?,
            op if scalar::atomic(op).is_some() => self.atomic(inst)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn pointer(&self, id: Id) -> Result<Pointer> {
        let value = self.value(id)?;
        let (class, pointee) = self.types.pointer(value.ty)?;
        let space = match class {
            StorageClass::Workgroup => Space::Shared,
            StorageClass::Output if self.code.modes.stage == Stage::TessControl => Space::Shared,
            StorageClass::Function | StorageClass::Private | StorageClass::Input | StorageClass::Output => Space::Lane,
            StorageClass::Image => Space::Texel,
            StorageClass::PhysicalStorageBuffer => Space::Physical,
            _ => Space::Descriptor,
        };
        let units = space.is_buffer().then_some(value.matrix);
        Ok(Pointer { register: self.scalar(id)?, class, pointee, space, units })
    }

    /// Vulkan wants `NonUniform` on the very operand through which lanes use different descriptors.
    pub(super) fn require_uniform(&mut self, id: Id) -> Result<()> {
        let value = self.value(id)?;
        if value.dynamic_descriptor && !self.view.has((id, None), Decoration::NonUniform) {
            for register in value.regs.clone() {
                self.emit(Step::RequireUniform(register));
            }
        }
        Ok(())
    }

    /// Prepares an access to all that a pointer points to.
    fn places(&mut self, id: Id) -> Result<SmallVec<[Place; 4]>> {
        let Pointer { register: pointer, pointee, space, units, .. } = self.pointer(id)?;
        if self.types.get(pointee)?.scalars > MAX_REGISTERS {
            return Err(unsupported("so many scalars"));
        }
        self.require_uniform(id)?;
        let leaves = self.types.leaves(pointee, units)?;
        Ok(leaves.into_iter().map(|(offset, width)| Place { space, width, pointer, offset }).collect())
    }

    /// The register that a place is, if it is the same for all lanes and all their own.
    fn fixed_register(&self, place: Place) -> Option<Reg> {
        let address = self.constant_in(place.pointer).filter(|_| place.space == Space::Lane)?;
        Reg::try_from(address).ok()?.checked_add(place.offset).filter(|&register| register < self.code.registers)
    }

    fn load(&mut self, id: Id) -> Result<Value> {
        let pointer = self.pointer(id)?;
        if pointer.class == StorageClass::UniformConstant {
            if !self.types.is_descriptor(pointer.pointee)? {
                return Err(unsupported("a load of several descriptors"));
            }
            // A combined image is its own sampler.
            let regs = Regs::from_elem(pointer.register, self.types.get(pointer.pointee)?.scalars as usize);
            return Ok(Value { regs, ..self.value(id)?.clone() });
        }
        let places = self.places(id)?;
        let registers = self.registers_for(pointer.pointee)?;
        for (place, dst) in places.into_iter().zip(registers.clone()) {
            self.emit(self.fixed_register(place).map_or(Step::Load { place, dst }, |src| Step::Move { dst, src }));
        }
        Ok(Value { regs: registers.collect(), ..Value::default() })
    }

    pub(super) fn store(&mut self, id: Id, regs: &[Reg]) -> Result<()> {
        let pointer = self.pointer(id)?;
        self.note_write(pointer);
        self.stores_whole_block |=
            pointer.class == StorageClass::Output && self.types.is_descriptor(pointer.pointee)?;
        for (place, &src) in self.places(id)?.into_iter().zip(regs) {
            self.emit(self.fixed_register(place).map_or(Step::Store { place, src }, |dst| Step::Move { dst, src }));
        }
        Ok(())
    }

    fn note_write(&mut self, pointer: Pointer) {
        self.code.writes |=
            !matches!(pointer.class, StorageClass::Function | StorageClass::Private | StorageClass::Workgroup);
    }

    fn atomic(&mut self, inst: &Instruction) -> Result<()> {
        let op = inst.class.opcode;
        let [place] = self.places(inst.id(0)?)?[..] else { return Err(unsupported("an atomic on several scalars")) };
        let number = self.types.number(self.pointer(inst.id(0)?)?.pointee)?;
        let args = match op {
            Op::AtomicLoad | Op::AtomicIIncrement | Op::AtomicIDecrement => [ZERO; 2],
            Op::AtomicCompareExchange => [self.scalar(inst.id(4)?)?, self.scalar(inst.id(5)?)?],
            _ => [self.scalar(inst.id(3)?)?, ZERO],
        };
        if op != Op::AtomicLoad {
            self.note_write(self.pointer(inst.id(0)?)?);
        }
        let dst = self.register();
        let rule = match op {
            Op::AtomicFAddEXT => Some(Rule::Add),
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => scalar::atomic(op).map(Rule::Monotonic),
            _ => None,
        };
        if let Some(rule) = rule.filter(|_| self.code.ranges) {
            // Lanes may come in any order, and no float mode binds them.
            let operation = Environment::of(Format::plain(number.width), true).operation(rule, &args[..1]);
            self.emit(Step::BoundAtomic { place, op, operation, dst });
        } else {
            self.emit(Step::Atomic { place, op, function: scalar::atomic(op), number, dst, args });
        }
        if op == Op::AtomicStore { Ok(()) } else { self.define(inst, [dst]) }
    }

    fn array_length(&mut self, inst: &Instruction) -> Result<()> {
        let block = self.pointer(inst.id(0)?)?;
        let (array, offset, _) = self.types.part(block.pointee, inst.word(1)?, block.units)?;
        let Kind::Array { length: 0, stride: Some(stride @ 1..), .. } = self.types.get(array)?.kind else {
            return Err(malformed("the member is not a runtime array with a stride"));
        };
        self.require_uniform(inst.id(0)?)?;
        let dst = self.register();
        self.emit(Step::ArrayLength { dst, pointer: block.register, offset: offset as u32, stride });
        self.define(inst, [dst])
    }
}
