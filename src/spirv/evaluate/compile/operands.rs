//! Checked access to the parts of an instruction.

use super::{Id, Result, malformed};
use rspirv::dr::{Instruction, Operand};

pub(super) trait Operands {
    fn ty(&self) -> Result<Id>;
    fn result(&self) -> Result<Id>;
    fn id(&self, index: usize) -> Result<Id>;
    fn literal(&self, index: usize) -> Result<u64>;

    fn word(&self, index: usize) -> Result<u32> {
        self.literal(index).map(|literal| literal as u32)
    }
}

impl Operands for Instruction {
    fn ty(&self) -> Result<Id> {
        self.result_type.ok_or_else(|| malformed("the result type is missing"))
    }

    fn result(&self) -> Result<Id> {
        self.result_id.ok_or_else(|| malformed("the result id is missing"))
    }

    fn id(&self, index: usize) -> Result<Id> {
        self.operands
            .get(index)
            .and_then(Operand::id_ref_any)
            .ok_or_else(|| malformed(format!("operand {index} is no id")))
    }

    fn literal(&self, index: usize) -> Result<u64> {
        match self.operands.get(index) {
            Some(&(Operand::LiteralBit32(word) | Operand::LiteralExtInstInteger(word))) => Ok(word.into()),
            Some(&Operand::LiteralBit64(bits)) => Ok(bits),
            Some(&Operand::BuiltIn(builtin)) => Ok(builtin as u64),
            Some(&Operand::FPRoundingMode(mode)) => Ok(mode as u64),
            _ => Err(malformed(format!("operand {index} is no literal"))),
        }
    }
}
