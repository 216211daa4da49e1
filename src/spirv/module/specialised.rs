//! The values that integer constants have when every specialisation constant keeps its default.

use super::layout::Number;
use super::view::{Operands, View};
use rspirv::dr::{Instruction, Operand};
use spirv::{BuiltIn, ExecutionMode, Op, Word};

/// An expression of more operations than this has no value.
const MAX_OPERATIONS: u32 = 4096;
const MAX_DEPTH: u32 = 64;

impl View<'_> {
    /// As [`View::length`], but also where specialisation constants decide.
    pub fn specialised_length(&self, array: &Instruction) -> Option<u32> {
        self.specialised_value(array.id(1))
    }

    pub fn specialised_value(&self, id: Word) -> Option<u32> {
        Folder { view: self, operations: 0 }.value(id, 0)?.try_into().ok()
    }

    /// That of the entry point with these execution modes.
    pub fn workgroup_size(&self, modes: &[&Instruction]) -> Option<[u32; 3]> {
        let sizes = if let Some(ids) = self.workgroup_size_ids(modes) {
            ids.map(|id| self.specialised_value(id))
        } else {
            let mode = modes.iter().find(|inst| super::mode_of(inst) == Some(ExecutionMode::LocalSize))?;
            [2, 3, 4].map(|axis| mode.literal(axis))
        };
        Some([sizes[0]?, sizes[1]?, sizes[2]?])
    }

    /// The constants that give that size, unless literals do.
    pub fn workgroup_size_ids(&self, modes: &[&Instruction]) -> Option<[Word; 3]> {
        let is_size = |inst: &&Instruction| {
            inst.op().is_constant() && self.builtin((inst.result_id.unwrap_or(0), None)) == Some(BuiltIn::WorkgroupSize)
        };
        if let Some(constant) = self.module.types_global_values.iter().find(is_size) {
            return Some([0, 1, 2].map(|axis| constant.id(axis)));
        }
        let mode = modes.iter().find(|inst| super::mode_of(inst) == Some(ExecutionMode::LocalSizeId))?;
        Some([2, 3, 4].map(|axis| mode.id(axis)))
    }
}

struct Folder<'v, 'a> {
    view: &'v View<'a>,
    operations: u32,
}

impl Folder<'_, '_> {
    /// The bits, zero-extended.
    fn value(&mut self, id: Word, depth: u32) -> Option<u64> {
        self.operations += 1;
        let inst = self.view.definition(id).filter(|_| self.operations <= MAX_OPERATIONS && depth <= MAX_DEPTH)?;
        let bits = match (inst.op(), inst.operands.first()) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => 1,
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => 0,
            (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit32(bits))) => bits.into(),
            (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit64(bits))) => bits,
            (_, Some(&Operand::LiteralSpecConstantOpInteger(op))) => self.operation(op, inst, depth + 1)?,
            _ => return None,
        };
        Some(bits & self.number(id)?.scalar.mask())
    }

    fn number(&self, id: Word) -> Option<Number> {
        Number::of(self.view.definition(self.view.type_of(id))?)
    }

    fn operation(&mut self, op: Op, inst: &Instruction, depth: u32) -> Option<u64> {
        if op == Op::CompositeExtract {
            let is_composite = |it: &&Instruction| matches!(it.op(), Op::ConstantComposite | Op::SpecConstantComposite);
            let mut part = inst.id(1);
            for at in 2..inst.operands.len() {
                part = self.view.definition(part).filter(is_composite)?.id(inst.literal(at)? as usize);
            }
            return self.value(part, depth);
        }
        let a = self.value(inst.id(1), depth)?;
        if op == Op::Select {
            return self.value(inst.id(if a != 0 { 2 } else { 3 }), depth);
        }
        let b = if inst.operands.len() > 2 { self.value(inst.id(2), depth)? } else { 0 };
        let scalar = self.number(inst.id(1))?.scalar;
        let (signed_a, signed_b) = (scalar.signed(a), scalar.signed(b));
        Some(match op {
            Op::UConvert => a,
            Op::SConvert => signed_a as u64,
            Op::SNegate => a.wrapping_neg(),
            Op::Not | Op::LogicalNot => !a,
            Op::IAdd => a.wrapping_add(b),
            Op::ISub => a.wrapping_sub(b),
            Op::IMul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b)?,
            Op::UMod => a.checked_rem(b)?,
            Op::SDiv => signed_a.checked_div(signed_b)? as u64,
            Op::SRem => signed_a.checked_rem(signed_b)? as u64,
            Op::SMod => signed_a.checked_rem(signed_b)?.checked_add(signed_b)?.checked_rem(signed_b)? as u64,
            Op::ShiftLeftLogical => a.checked_shl(b.try_into().ok()?)?,
            Op::ShiftRightLogical => a.checked_shr(b.try_into().ok()?)?,
            Op::ShiftRightArithmetic => signed_a.checked_shr(b.try_into().ok()?)? as u64,
            Op::BitwiseAnd | Op::LogicalAnd => a & b,
            Op::BitwiseOr | Op::LogicalOr => a | b,
            Op::BitwiseXor => a ^ b,
            Op::IEqual | Op::LogicalEqual => (a == b).into(),
            Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
            Op::ULessThan => (a < b).into(),
            Op::ULessThanEqual => (a <= b).into(),
            Op::UGreaterThan => (a > b).into(),
            Op::UGreaterThanEqual => (a >= b).into(),
            Op::SLessThan => (signed_a < signed_b).into(),
            Op::SLessThanEqual => (signed_a <= signed_b).into(),
            Op::SGreaterThan => (signed_a > signed_b).into(),
            Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
            _ => return None,
        })
    }
}
