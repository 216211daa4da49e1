//! The instructions that compute pointers, or compute with them.

use super::memory::Pointer;
use super::operands::Operands;
use super::types::{Elements, Kind};
use super::{Compiler, Id, Result, Value, malformed};
use crate::evaluate::code::{Handle, Reg, Regs, Step, ZERO};
use crate::evaluate::scalar::Function;
use rspirv::dr::Instruction;
use spirv::{Decoration, Op, StorageClass};

impl Compiler<'_> {
    pub(super) fn pointer_operation(&mut self, inst: &Instruction) -> Result<bool> {
        let (function, third): (Function, Reg) = match inst.class.opcode {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                return self.access_chain(inst).map(|()| true);
            }
            Op::ConvertUToPtr | Op::ConvertPtrToU => (|a| Some(a.u(0)), ZERO),
            Op::PtrEqual => (|a| Some((a.u(0) == a.u(1)).into()), ZERO),
            Op::PtrNotEqual => (|a| Some((a.u(0) != a.u(1)).into()), ZERO),
            Op::PtrDiff => {
                let stride = self.pointer_stride(inst.id(0)?)?;
                (|a| a.s(0).wrapping_sub(a.s(1)).checked_div(a.s(2)).map(i64::cast_unsigned), self.constant(stride))
            }
            _ => return Ok(false),
        };
        let (from, to) = (self.operand_number(inst, 0)?, self.result_number(inst)?);
        let rows = self.rows(inst, 0)?;
        let regs: Regs = rows.iter().map(|row| self.apply(function, from, to, &[row[0], row[1], third])).collect();
        self.define(inst, regs).map(|()| true)
    }

    /// How far apart the elements are of the array that a pointer points into, in registers or in bytes.
    fn pointer_stride(&self, id: Id) -> Result<u64> {
        let Pointer { pointee, units, .. } = self.pointer(id)?;
        if units.is_none() {
            return Ok(self.types.get(pointee)?.scalars.into());
        }
        match self.view.number((self.value(id)?.ty, None), Decoration::ArrayStride) {
            Some(stride) => Ok(stride.into()),
            None if self.types.is_descriptor(pointee)? => Ok(Handle::ELEMENT_STRIDE),
            None => Err(malformed(format!("the type of %{id} has no stride"))),
        }
    }

    fn access_chain(&mut self, inst: &Instruction) -> Result<()> {
        let Pointer { register: mut base, class, pointee: mut ty, mut units, space } = self.pointer(inst.id(0)?)?;
        let (mut offset, mut dynamic_descriptor) = (0u64, self.value(inst.id(0)?)?.dynamic_descriptor);
        let has_element = matches!(inst.class.opcode, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        if has_element {
            let (index, width) = (self.scalar(inst.id(1)?)?, self.operand_number(inst, 1)?.width);
            let (dst, stride) = (self.register(), self.pointer_stride(inst.id(0)?)?);
            self.emit(Step::Advance { dst, base, space, index, width, stride });
            base = dst;
        }
        for operand in 1 + usize::from(has_element)..inst.operands.len() {
            let index = self.scalar(inst.id(operand)?)?;
            if let Kind::Struct { .. } = self.types.get(ty)?.kind {
                let member = self.constant_of(inst.id(operand)?)? as u32;
                if class == StorageClass::Output {
                    self.accessed_members.insert((ty, member));
                }
                let within;
                (ty, within, units) = self.types.part(ty, member, units)?;
                offset = offset.wrapping_add(within);
                continue;
            }
            let Elements { ty: element, length, stride } = self.types.elements(ty, units)?;
            let number = self.operand_number(inst, operand)?;
            match self.constant_in(index).filter(|&at| (0..length.into()).contains(&number.signed(at))) {
                Some(at) => offset = offset.wrapping_add(at * stride),
                None => {
                    let dst = self.register();
                    self.emit(Step::Index { dst, base, offset, index, width: number.width, length, stride });
                    (base, offset) = (dst, 0);
                    dynamic_descriptor |= stride == Handle::ELEMENT_STRIDE;
                }
            }
            ty = element;
        }
        let regs = Regs::from_elem(self.displace(base, offset), 1);
        self.define_as(inst, Value { regs, matrix: units.unwrap_or_default(), dynamic_descriptor, ty: 0 })
    }

    fn displace(&mut self, base: Reg, offset: u64) -> Reg {
        match self.constant_in(base) {
            _ if offset == 0 => base,
            Some(address) => self.constant(address.wrapping_add(offset)),
            None => {
                let dst = self.register();
                self.emit(Step::Index { dst, base, offset, index: ZERO, width: 32, length: 1, stride: 0 });
                dst
            }
        }
    }
}
