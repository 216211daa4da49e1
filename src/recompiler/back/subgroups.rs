//! Subgroup operations, by the core's instructions or by those of the extensions before it.

use super::{Id, Writer};
use crate::ir::{Form, Function, Op, Scan, SubgroupRules, Value};
use crate::target::{Feature, SpirvVersion};
use smallvec::SmallVec;
use spirv::{Capability, GroupOperation, Op as Spirv};

impl Writer<'_> {
    pub(super) fn has_core_subgroups(&self) -> bool {
        self.is_at_least(SpirvVersion::V1_3) && self.program.modes.subgroup_rules != SubgroupRules::Extensions
    }

    pub(super) fn subgroup_operation(&mut self, func: &Function, value: Value, core: Spirv, old: Option<Spirv>) -> Id {
        let (inst, args) = (func.inst(value), func.args(value));
        let (ty, mut operands) = (self.ty(inst.ty), SmallVec::<[Id; 6]>::new());
        operands.extend(args.iter().map(|&arg| self.operand(func, arg)));
        let is_vote = matches!(inst.op, Op::VoteAll | Op::VoteAny | Op::VoteEqual | Op::AllEqual);
        if let Some(old) = old.filter(|_| !self.has_core_subgroups()) {
            self.require(if is_vote { Capability::SubgroupVoteKHR } else { Capability::SubgroupBallotKHR });
            return self.value(old, ty, &operands[..]);
        }
        // Before 1.5, a broadcast takes only a constant lane.
        let shuffles = inst.op == Op::Broadcast
            && !matches!(func.op(args[1]), Op::Const | Op::Specialised)
            && !self.is_at_least(SpirvVersion::V1_5);
        let scan = match inst.op {
            Op::BallotCount => Some(Scan::All),
            Op::BallotCountInclusive => Some(Scan::Inclusive),
            Op::BallotCountExclusive => Some(Scan::Exclusive),
            op => matches!(op.row().form, Form::Reduction(_)).then(|| inst.scan()),
        };
        match (inst.op, scan) {
            (Op::QuadSwapX, _) => operands.push(self.word(0)),
            (Op::QuadSwapY, _) => operands.push(self.word(1)),
            (Op::QuadSwapDiagonal, _) => operands.push(self.word(2)),
            (_, Some(Scan::Cluster(size))) => operands.push(self.word(size)),
            _ => {}
        }
        if let Some(scan) = scan {
            operands.insert(0, group_operation(scan) as u32);
        }
        operands.insert(0, self.word(spirv::Scope::Subgroup as u32));
        self.require(match inst.op {
            _ if is_vote => Capability::GroupNonUniformVote,
            _ if shuffles => Capability::GroupNonUniformShuffle,
            _ => capability(inst.op, scan),
        });
        self.value(if shuffles { Spirv::GroupNonUniformShuffle } else { core }, ty, &operands[..])
    }

    /// Several capabilities allow the scope of a subgroup, and its size and the place in it. So this waits until it is known
    /// which of them the module has.
    pub(super) fn finish_subgroups(&mut self) {
        let needs = &self.e.needs;
        if !needs.has_subgroup_scope && !needs.has_subgroup_builtin {
            return;
        }
        let core = Capability::GroupNonUniform..=Capability::GroupNonUniformQuad;
        let only_votes = self.profile.has(Feature::SubgroupVote) && !self.profile.has(Feature::SubgroupBallot);
        let may_vote = only_votes || needs.capabilities.contains(&Capability::SubgroupVoteKHR);
        self.require(if self.has_core_subgroups() || needs.capabilities.iter().any(|it| core.contains(it)) {
            Capability::GroupNonUniform
        } else if may_vote && !needs.has_subgroup_builtin {
            Capability::SubgroupVoteKHR
        } else {
            Capability::SubgroupBallotKHR
        });
    }
}

fn group_operation(scan: Scan) -> GroupOperation {
    match scan {
        Scan::All => GroupOperation::Reduce,
        Scan::Inclusive => GroupOperation::InclusiveScan,
        Scan::Exclusive => GroupOperation::ExclusiveScan,
        Scan::Cluster(_) => GroupOperation::ClusteredReduce,
    }
}

fn capability(op: Op, scan: Option<Scan>) -> Capability {
    match op {
        Op::Elect => Capability::GroupNonUniform,
        Op::Shuffle | Op::ShuffleXor => Capability::GroupNonUniformShuffle,
        Op::ShuffleUp | Op::ShuffleDown => Capability::GroupNonUniformShuffleRelative,
        Op::Rotate => Capability::GroupNonUniformRotateKHR,
        Op::QuadBroadcast | Op::QuadSwapX | Op::QuadSwapY | Op::QuadSwapDiagonal => Capability::GroupNonUniformQuad,
        _ if matches!(scan, Some(Scan::Cluster(_))) => Capability::GroupNonUniformClustered,
        _ if matches!(op.row().form, Form::Reduction(_)) => Capability::GroupNonUniformArithmetic,
        _ => Capability::GroupNonUniformBallot,
    }
}
