//! Operations across the lanes of a subgroup.

use super::operands::Operands;
use super::{Compiler, Result, malformed, unsupported};
use crate::evaluate::code::{Fold, Reg, Regs, Scope, Step, SubgroupOperation as Subgroup, ZERO};
use crate::evaluate::number::Number;
use crate::evaluate::scalar::{self, Function};
use rspirv::dr::{Instruction, Operand};
use spirv::{GlslStd450Op as Glsl, GroupOperation, Op};

/// Those that are one step for each scalar.
fn simple(op: Op) -> Option<Subgroup> {
    Some(match op {
        Op::GroupNonUniformElect => Subgroup::Elect,
        Op::SubgroupAllKHR | Op::GroupNonUniformAll => Subgroup::All,
        Op::SubgroupAnyKHR | Op::GroupNonUniformAny => Subgroup::Any,
        Op::SubgroupAllEqualKHR | Op::GroupNonUniformAllEqual => Subgroup::AllEqual,
        Op::SubgroupBallotKHR | Op::GroupNonUniformBallot => Subgroup::Ballot(0),
        Op::SubgroupFirstInvocationKHR | Op::GroupNonUniformBroadcastFirst => Subgroup::First,
        Op::SubgroupReadInvocationKHR | Op::GroupNonUniformBroadcast => Subgroup::Broadcast,
        Op::GroupNonUniformShuffle => Subgroup::Shuffle,
        Op::GroupNonUniformShuffleXor => Subgroup::ShuffleXor,
        Op::GroupNonUniformShuffleUp => Subgroup::ShuffleUp,
        Op::GroupNonUniformShuffleDown => Subgroup::ShuffleDown,
        Op::GroupNonUniformQuadBroadcast => Subgroup::QuadBroadcast,
        Op::GroupNonUniformQuadSwap => Subgroup::QuadSwap,
        _ => return None,
    })
}

/// What an arithmetic instruction combines terms with, and the result of no terms.
fn combination(op: Op, number: Number) -> Option<(Function, u64)> {
    let float = |value: f64| number.encode(value);
    Some(match op {
        Op::GroupNonUniformIAdd => (scalar::core(Op::IAdd)?, 0),
        Op::GroupNonUniformIMul => (scalar::core(Op::IMul)?, 1),
        Op::GroupNonUniformUMin => (scalar::glsl(Glsl::UMin)?, number.mask()),
        Op::GroupNonUniformUMax => (scalar::glsl(Glsl::UMax)?, 0),
        Op::GroupNonUniformSMin => (scalar::glsl(Glsl::SMin)?, number.mask() >> 1),
        Op::GroupNonUniformSMax => (scalar::glsl(Glsl::SMax)?, number.sign_bit()),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => (scalar::core(Op::BitwiseAnd)?, number.mask()),
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => (scalar::core(Op::BitwiseOr)?, 0),
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => (scalar::core(Op::BitwiseXor)?, 0),
        Op::GroupNonUniformFAdd => (scalar::ADD, 0),
        Op::GroupNonUniformFMul => (scalar::MULTIPLY, float(1.0)),
        Op::GroupNonUniformFMin => (scalar::glsl(Glsl::NMin)?, float(f64::INFINITY)),
        Op::GroupNonUniformFMax => (scalar::glsl(Glsl::NMax)?, float(f64::NEG_INFINITY)),
        _ => return None,
    })
}

fn group_operation(inst: &Instruction) -> Result<GroupOperation> {
    match inst.operands.get(1) {
        Some(&Operand::GroupOperation(operation)) if operation as u32 <= GroupOperation::ClusteredReduce as u32 => {
            Ok(operation)
        }
        _ => Err(unsupported("this group operation")),
    }
}

impl Compiler<'_> {
    pub(super) fn subgroup(&mut self, inst: &Instruction) -> Result<bool> {
        let op = inst.class.opcode;
        if matches!(op, Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR) {
            return self.quad_vote(inst).map(|()| true);
        }
        let rotates = op == Op::GroupNonUniformRotateKHR;
        let has_scope = rotates || (Op::GroupNonUniformElect..=Op::GroupNonUniformQuadSwap).contains(&op);
        if !has_scope && simple(op).is_none() {
            return Ok(false);
        } else if has_scope && self.scope(inst)? != Scope::Subgroup {
            return Err(malformed("the execution scope is not the subgroup"));
        }
        self.emit(Step::Gather);
        let first = usize::from(has_scope);
        let regs = match (simple(op), combination(op, self.result_number(inst)?)) {
            _ if rotates => {
                let cluster = if inst.operands.len() > 3 { Some(self.constant_of(inst.id(3)?)? as u32) } else { None };
                self.each_scalar(inst, Subgroup::Rotate(cluster), first)?
            }
            (Some(Subgroup::AllEqual), _) if self.value(inst.id(first)?)?.ty != inst.ty()? => {
                Regs::from_elem(self.all_equal(inst, first)?, 1)
            }
            (Some(operation), _) => self.each_scalar(inst, operation, first)?,
            (_, Some(combination)) => self.fold(inst, combination)?,
            _ => Regs::from_elem(self.read_ballot(inst)?, 1),
        };
        self.define(inst, regs).map(|()| true)
    }

    fn quad_vote(&mut self, inst: &Instruction) -> Result<()> {
        let (function, identity): (Function, _) = match inst.class.opcode {
            Op::GroupNonUniformQuadAllKHR => (|a| Some(a.u(0) & a.u(1)), 1),
            _ => (|a| Some(a.u(0) | a.u(1)), 0),
        };
        let operation = GroupOperation::ClusteredReduce;
        let fold = Fold { function, number: Number::BOOL, identity, operation, cluster: 4, depends_on_order: false };
        let (dst, value) = (self.register(), self.scalar(inst.id(0)?)?);
        self.emit(Step::Gather);
        self.emit(Step::Fold { fold: Box::new(fold), dst, value });
        self.define(inst, [dst])
    }

    fn across(&mut self, operation: Subgroup, value: Reg, operand: Reg) -> Reg {
        let dst = self.register();
        self.emit(Step::Subgroup { operation, dst, value, operand });
        dst
    }

    fn each_scalar(&mut self, inst: &Instruction, operation: Subgroup, first: usize) -> Result<Regs> {
        let (rows, scalars) = (self.rows(inst, first)?, self.types.get(inst.ty()?)?.scalars.min(4) as u8);
        let scalar = |lane: u8| {
            let [value, operand, ..] = rows.get(usize::from(lane)).or(rows.first()).copied().unwrap_or([ZERO; 4]);
            self.across(
                if operation == Subgroup::Ballot(0) { Subgroup::Ballot(lane) } else { operation },
                value,
                operand,
            )
        };
        Ok((0..scalars).map(scalar).collect())
    }

    fn all_equal(&mut self, inst: &Instruction, operand: usize) -> Result<Reg> {
        let (number, is_float) =
            (self.operand_number(inst, operand)?, self.types.is_float(self.value(inst.id(operand)?)?.ty));
        let equal: Function =
            if is_float { |a| Some((a.f(0) == a.f(1)).into()) } else { |a| Some((a.u(0) == a.u(1)).into()) };
        let mut agrees = self.constant(1);
        for own in self.regs(inst, operand)? {
            let first = self.across(Subgroup::First, own, ZERO);
            let is_equal = self.apply(equal, number, Number::BOOL, &[own, first]);
            agrees = self.select(is_equal, agrees, ZERO);
        }
        Ok(self.across(Subgroup::All, agrees, ZERO))
    }

    fn fold(&mut self, inst: &Instruction, (function, identity): (Function, u64)) -> Result<Regs> {
        let (operation, number) = (group_operation(inst)?, self.result_number(inst)?);
        let is_clustered = operation == GroupOperation::ClusteredReduce;
        let cluster = if is_clustered { self.constant_of(inst.id(3)?)?.max(1) as usize } else { 1 };
        let depends_on_order = matches!(inst.class.opcode, Op::GroupNonUniformFAdd | Op::GroupNonUniformFMul);
        let values = self.regs(inst, 2)?;
        let scalar = |value| {
            let (fold, dst) =
                (Fold { function, number, identity, operation, cluster, depends_on_order }, self.register());
            self.emit(Step::Fold { fold: Box::new(fold), dst, value });
            dst
        };
        Ok(values.into_iter().map(scalar).collect())
    }

    /// A subgroup here has at most 64 lanes, so only the first two words of a ballot count.
    fn read_ballot(&mut self, inst: &Instruction) -> Result<Reg> {
        fn mask(a: &scalar::Args) -> u128 {
            u128::from(a.u(0) | a.u(1) << 32)
        }
        fn below(a: &scalar::Args) -> u128 {
            mask(a) & ((1 << a.u(2).min(64)) - 1)
        }
        let op = inst.class.opcode;
        let [lane, size] = [Subgroup::Lane, Subgroup::Size].map(|operation| self.across(operation, ZERO, ZERO));
        let bit: Function = |a| (a.u(2) < a.u(3)).then(|| (mask(a) >> a.u(2)) as u64 & 1);
        let (function, position): (Function, _) = match op {
            Op::GroupNonUniformInverseBallot => (bit, lane),
            Op::GroupNonUniformBallotBitExtract => (bit, self.scalar(inst.id(2)?)?),
            Op::GroupNonUniformBallotFindLSB => (|a| (below(a) != 0).then(|| below(a).trailing_zeros().into()), size),
            Op::GroupNonUniformBallotFindMSB => (|a| below(a).checked_ilog2().map(u64::from), size),
            _ => (
                |a| Some(below(a).count_ones().into()),
                match group_operation(inst)? {
                    GroupOperation::ExclusiveScan => lane,
                    GroupOperation::InclusiveScan => {
                        self.apply(|a| Some(a.u(0) + 1), Number::WORD, Number::WORD, &[lane])
                    }
                    _ => size,
                },
            ),
        };
        let ballot = self.regs(inst, 1 + usize::from(op == Op::GroupNonUniformBallotBitCount))?;
        let [low, high, _, _] = ballot[..] else { return Err(malformed("the ballot is not four words")) };
        Ok(self.apply(function, Number::WORD, self.result_number(inst)?, &[low, high, position, size]))
    }
}
