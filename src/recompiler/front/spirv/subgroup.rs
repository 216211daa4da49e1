//! Subgroup operations.

use super::error::{ErrorKind, Result, ensure, malformed, unsupported};
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::{Form, Mapping, Op, Scan, Type, Value};
use spirv::{GroupOperation, Op as Spv};

fn is_core(op: Spv) -> bool {
    (Spv::GroupNonUniformElect as u32..=Spv::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        || op == Spv::GroupNonUniformRotateKHR
}

pub(super) fn is_subgroup_instruction(op: Spv) -> bool {
    is_core(op)
        || matches!(
            op,
            Spv::SubgroupBallotKHR
                | Spv::SubgroupFirstInvocationKHR
                | Spv::SubgroupAllKHR
                | Spv::SubgroupAnyKHR
                | Spv::SubgroupAllEqualKHR
                | Spv::SubgroupReadInvocationKHR
        )
}

/// The first operation whose row has the instruction.
fn operation(source: Spv) -> Result<Op> {
    let maps =
        |op: &&Op| matches!(op.row().spirv, Mapping::Subgroup(core, old) if core == source || old == Some(source));
    Op::ALL[Op::VoteAll as usize..].iter().find(maps).copied().ok_or_else(|| ErrorKind::Instruction(source).into())
}

impl Translator<'_> {
    pub fn subgroup_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let ids = inst.rest(2 + usize::from(is_core(inst.op)));
        if is_core(inst.op) {
            let scope = self.constant_word(inst.word(2)?, "a scope")?;
            ensure!(scope == spirv::Scope::Subgroup as u32, "the scope is not the subgroup");
        }
        let (op, ty) = (operation(inst.op)?, self.result_type(inst)?);
        let value = match (op, ids) {
            (Op::VoteEqual, &[id]) => {
                let value = self.value(id)?;
                self.apply(if self.ty(value) == Type::BOOL { op } else { Op::AllEqual }, ty, ids)?
            }
            (Op::QuadSwapX, &[id, direction]) => {
                let swaps = [Op::QuadSwapX, Op::QuadSwapY, Op::QuadSwapDiagonal];
                let swap = swaps.get(self.constant_word(direction, "the direction of a swap")? as usize);
                self.apply(*swap.ok_or_else(|| malformed!("a quad has three directions"))?, ty, &[id])?
            }
            (Op::BallotCount, &[operation, mask]) => {
                let op = match self.scan(operation, &[])? {
                    Scan::Inclusive => Op::BallotCountInclusive,
                    Scan::Exclusive => Op::BallotCountExclusive,
                    _ => op,
                };
                self.count(op, ty, &[mask])?
            }
            (Op::BallotLsb | Op::BallotMsb, _) => self.count(op, ty, ids)?,
            (Op::Rotate, [_, _, _]) => return Err(unsupported!("a rotation within clusters")),
            (_, &[operation, id, ref cluster @ ..]) if matches!(op.row().form, Form::Reduction(_)) => {
                let (scan, value) = (self.scan(operation, cluster)?, self.value_of_type(id, ty)?);
                self.builder().push(op, ty, scan.imm(), &[value])
            }
            _ => self.apply(op, ty, ids)?,
        };
        self.finish(inst, &[value])
    }

    /// A number of lanes, as an integer of any width.
    fn count(&mut self, op: Op, ty: Type, ids: &[u32]) -> Result<Value> {
        ensure!(ty.scalar().is_int(), "{op} does not give {ty}");
        let count = self.apply(op, Type::I32, ids)?;
        Ok(self.resize(count, ty.scalar(), false))
    }

    fn scan(&mut self, operation: u32, cluster: &[u32]) -> Result<Scan> {
        match (GroupOperation::from_u32(operation), cluster) {
            (Some(GroupOperation::Reduce), _) => Ok(Scan::All),
            (Some(GroupOperation::InclusiveScan), _) => Ok(Scan::Inclusive),
            (Some(GroupOperation::ExclusiveScan), _) => Ok(Scan::Exclusive),
            (Some(GroupOperation::ClusteredReduce), &[size]) => {
                self.constant_word(size, "the size of a cluster").map(Scan::Cluster)
            }
            (Some(GroupOperation::ClusteredReduce), _) => Err(malformed!("a clustered reduction has no size")),
            (Some(operation), _) => Err(unsupported!("group operation {operation:?}")),
            (None, _) => Err(malformed!("{operation} is no group operation")),
        }
    }
}
