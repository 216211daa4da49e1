//! The operations on matrices.

use super::error::{Result, ensure, malformed};
use super::reader::Instruction;
use super::translator::{Meaning, Translator};
use crate::ir::{Op, Type, Value, Values, matrix_result};
use smallvec::SmallVec;
use spirv::Op as Spv;

impl Translator<'_> {
    pub fn linear_algebra(&mut self, inst: &Instruction) -> Result<()> {
        let op = match inst.op {
            Spv::Transpose => Op::Transpose,
            Spv::OuterProduct => Op::OuterProduct,
            Spv::MatrixTimesScalar => Op::MatrixTimesScalar,
            Spv::VectorTimesMatrix => Op::VectorTimesMatrix,
            Spv::MatrixTimesVector => Op::MatrixTimesVector,
            _ => Op::MatrixTimesMatrix,
        };
        self.matrix_operation(inst, op, inst.rest(2))
    }

    pub fn matrix_operation(&mut self, inst: &Instruction, op: Op, ids: &[u32]) -> Result<()> {
        ensure!(ids.len() <= 2, "{op} has too many operands");
        let args = ids.iter().map(|&id| self.matrix_or_value(id)).collect::<Result<Values>>()?;
        let types: SmallVec<[Type; 2]> = args.iter().map(|&arg| self.ty(arg)).collect();
        let ty = matrix_result(op, 0, &types).ok_or_else(|| malformed!("the operands do not fit {op}"))?;
        let value = self.builder().push(op, ty, 0, &args);
        if !ty.is_matrix() {
            return self.finish(inst, &[value]);
        }
        let [declared, id] = inst.words()?;
        let declared = self.types.get(declared)?;
        ensure!(self.types.matrix(declared) == Some(ty), "%{id} does not fit its type");
        self.define(id, declared, Meaning::Matrix(value))
    }

    fn matrix_or_value(&mut self, id: u32) -> Result<Value> {
        let object = self.object(id)?;
        match object.meaning {
            Meaning::Matrix(matrix) => Ok(matrix),
            _ if self.types.matrix(object.ty).is_some() => {
                let columns = self.leaves(object)?;
                Ok(self.builder().matrix(&columns))
            }
            _ => self.value(id),
        }
    }
}
