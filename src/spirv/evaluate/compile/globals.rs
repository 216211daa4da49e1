//! Constants and variables.

use super::operands::Operands;
use super::types::Kind;
use super::{Compiler, Id, MAX_REGISTERS, Result, malformed, unsupported};
use crate::evaluate::code::{Binding, BindingKind, Handle, NULL, Reg, Step, UNDEFINED, ZERO};
use crate::machine::{Cell, SamplerId};
use rspirv::dr::{Instruction, Operand};
use spirv::{Decoration, Op, StorageClass};

impl Compiler<'_> {
    pub(super) fn global(&mut self, inst: &Instruction) -> Result<()> {
        let bits = match inst.class.opcode {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::Constant | Op::SpecConstant => inst.literal(0)? & self.result_number(inst)?.mask(),
            Op::ConstantComposite | Op::SpecConstantComposite => return self.construct(inst),
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => return self.replicate(inst),
            Op::ConstantNull => return self.define_null(inst),
            Op::Undef => return self.define_filled(inst, UNDEFINED),
            Op::SpecConstantOp => return self.specialised(inst),
            Op::Variable => return self.variable(inst),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => return self.extended_instruction(inst),
            Op::Line | Op::NoLine => return Ok(()),
            _ if self.declare_type(inst)? => return Ok(()),
            _ => return Err(unsupported(format_args!("Op{}", inst.class.opname))),
        };
        let register = self.constant(bits);
        self.define(inst, [register])
    }

    fn define_null(&mut self, inst: &Instruction) -> Result<()> {
        let register = match self.types.get(inst.ty()?)?.kind {
            Kind::Pointer { class, .. } if class != StorageClass::PhysicalStorageBuffer => self.constant(NULL),
            _ => ZERO,
        };
        self.define_filled(inst, register)
    }

    pub(super) fn define_filled(&mut self, inst: &Instruction, register: Reg) -> Result<()> {
        let scalars = self.types.get(inst.ty()?)?.scalars;
        if scalars > MAX_REGISTERS {
            return Err(unsupported("so many scalars"));
        }
        self.define(inst, std::iter::repeat_n(register, scalars as usize))
    }

    /// A composite whose parts are all the one operand.
    pub(super) fn replicate(&mut self, inst: &Instruction) -> Result<()> {
        let scalars = self.types.get(inst.ty()?)?.scalars;
        if scalars > MAX_REGISTERS {
            return Err(unsupported("so many scalars"));
        }
        let part = self.regs(inst, 0)?;
        self.define(inst, part.iter().copied().cycle().take(scalars as usize))
    }

    fn specialised(&mut self, inst: &Instruction) -> Result<()> {
        let [Operand::LiteralSpecConstantOpInteger(op), operands @ ..] = &inst.operands[..] else {
            return Err(malformed("the operation is missing"));
        };
        self.instruction(&Instruction::new(*op, inst.result_type, inst.result_id, operands.to_vec()))
    }

    pub(super) fn variable(&mut self, inst: &Instruction) -> Result<()> {
        use StorageClass::*;
        let address = match self.types.pointer(inst.ty()?)? {
            (Function | Private | Workgroup | Input | Output, ty) => self.in_registers(inst, ty)?.into(),
            (class @ (Uniform | StorageBuffer | PushConstant | UniformConstant), ty) => {
                self.bind(inst.result()?, class, ty)?.0
            }
            (class, _) => return Err(unsupported(format_args!("the {class:?} storage class"))),
        };
        let pointer = self.constant(address);
        self.define(inst, [pointer])
    }

    /// Gives the first register.
    fn in_registers(&mut self, inst: &Instruction, ty: Id) -> Result<Reg> {
        let registers = self.registers_for(ty)?;
        self.code.variables.push(registers.clone());
        let initial = if inst.operands.len() > 1 { Some(self.regs(inst, 1)?) } else { None };
        match initial {
            Some(initial) if self.in_function => self.copy(registers.clone(), &initial),
            Some(initial) => {
                for (register, source) in registers.clone().zip(initial) {
                    self.code.initial.push((register, self.constant_in(source).map_or(Cell::UNDEFINED, Cell::known)));
                }
            }
            // An earlier call may have left something there.
            None if self.in_function => self.emit(Step::Forget(registers.clone())),
            None => {}
        }
        Ok(registers.start)
    }

    fn bind(&mut self, variable: Id, class: StorageClass, mut ty: Id) -> Result<Handle> {
        if let Kind::Array { element, .. } = self.types.get(ty)?.kind {
            ty = element;
        }
        let place =
            [Decoration::DescriptorSet, Decoration::Binding].map(|name| self.view.number((variable, None), name));
        let is_sampler = matches!(self.types.get(ty)?.kind, Kind::Sampler);
        let candidates = self.descriptors.iter().filter(|bound| [Some(bound.set), Some(bound.binding)] == place);
        let descriptor = candidates.min_by_key(|bound| bound.is_sampler != is_sampler);
        let label = descriptor.map(|descriptor| descriptor.name.clone());
        let kind = match (class, &self.types.get(ty)?.kind) {
            (StorageClass::PushConstant, _) => BindingKind::PushConstants,
            (StorageClass::Uniform, _) if !self.view.has((ty, None), Decoration::BufferBlock) => BindingKind::Uniform,
            (_, Kind::Struct { .. }) => BindingKind::Storage,
            (_, Kind::Image(image) | Kind::SampledImage(image)) => BindingKind::Image(*image),
            // A combined descriptor may also be declared as an image and a sampler.
            (_, Kind::Sampler) if descriptor.is_some_and(|bound| !bound.is_sampler) => {
                BindingKind::Sampler(SamplerId::COMBINED)
            }
            (_, Kind::Sampler) => BindingKind::Sampler(SamplerId::named(label.as_deref().unwrap_or_default())),
            _ => return Err(unsupported("a descriptor of this type")),
        };
        if self.code.bindings.len() == Handle::MAX_BINDINGS {
            return Err(unsupported("so many descriptors"));
        }
        self.code.bindings.push(Binding { kind, label });
        Ok(Handle::new(self.code.bindings.len() - 1))
    }
}
