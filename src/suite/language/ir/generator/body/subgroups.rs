//! Subgroup operations. They stand in uniform flow, and read only lanes that are active.

use super::Body;
use super::rows::Operands;
use shadewright_recompiler::ir::{
    BuiltIn, Flags, Form, Mapping, Op, Scalar, ScalarSet, Scan, Stage, SubgroupRules, Traits, Type, Value,
};
use shadewright_recompiler::target::Feature;

const BALLOT: Type = Type::I32.with_lanes(4);

impl Body<'_> {
    pub(super) fn subgroup_operation(&mut self) {
        let is_usable = |&op: &Op| matches!(op.row().spirv, Mapping::Subgroup(..)) && self.can_exchange(op);
        let usable: Vec<Op> = Op::ALL.iter().copied().filter(is_usable).collect();
        let Some(op) = self.dice.among(usable.into_iter()) else { return self.expression() };
        let value = match (op, op.row().form) {
            (_, Form::Reduction(scalars)) => self.reduction(op, scalars),
            (Op::Elect, _) => self.op(op, &[]),
            (Op::VoteAll | Op::VoteAny | Op::VoteEqual | Op::Ballot, _) => {
                let vote = self.vote();
                self.op(op, &[vote])
            }
            (Op::AllEqual, _) => {
                let ty = self.any_type();
                let (vote, usual, other) = (self.vote(), self.constant(ty), self.varying(ty));
                let vote = self.build().splat(vote, ty.lanes());
                let value = self.op(Op::Select, &[vote, usual, other]);
                self.op(op, &[value])
            }
            _ if (Op::InverseBallot..=Op::BallotMsb).contains(&op) => self.ballot_query(op),
            _ if op.is(Traits::PARTIAL) => self.lane_read(op),
            _ => self.any_row(&[op], Operands::Mixed),
        };
        self.keep_of_subgroup(value);
    }

    /// How many lanes every subgroup has. The last may be short, but its lanes count from 0.
    fn active_lanes(&self) -> u32 {
        let size = self.setting.inputs.draw.subgroup_size;
        self.invocation.group_lanes.filter(|_| self.knows_subgroups()).map_or(1, |lanes| (lanes - 1) % size + 1)
    }

    fn can_exchange(&self, op: Op) -> bool {
        let has_lanes = match op {
            Op::ShuffleUp | Op::ShuffleDown | Op::Rotate => {
                self.active_lanes() == self.setting.inputs.draw.subgroup_size
            }
            Op::QuadBroadcast | Op::QuadSwapX | Op::QuadSwapY | Op::QuadSwapDiagonal => match self.program.stage {
                Stage::Compute => self.active_lanes().is_multiple_of(4),
                // The shuffles that stand in for them may not reach helper invocations.
                Stage::Fragment => self.active_lanes().is_multiple_of(4) && self.host.has(Feature::SubgroupQuad),
                _ => false,
            },
            // A lowered one is a loop, whose end is in doubt where the subgroups are not known.
            _ if matches!(op.row().form, Form::Reduction(_)) => self.knows_subgroups() || self.keeps_reductions(),
            _ => true,
        };
        has_lanes && self.host.runs(op)
    }

    /// Whether those of 32-bit values and bools stay one instruction.
    fn keeps_reductions(&self) -> bool {
        self.host.has(Feature::SubgroupArithmetic)
            && self.host.has(Feature::SubgroupClustered)
            && self.program.modes.subgroup_rules != SubgroupRules::Extensions
    }

    fn vote(&mut self) -> Value {
        if self.dice.chance(40) {
            return self.operand(Type::BOOL);
        }
        // A fair coin would almost never make a vote unanimous.
        let (noise, threshold) = (self.noise(), self.dice.pick(&[1 << 29, 7 << 29]));
        self.op_const(Op::ULt, noise, threshold)
    }

    fn ballot_query(&mut self, op: Op) -> Value {
        let size = self.setting.inputs.draw.subgroup_size;
        let mut mask = if self.dice.chance(70) {
            let vote = self.vote();
            self.op(Op::Ballot, &[vote])
        } else {
            self.constant(BALLOT)
        };
        if matches!(op, Op::BallotLsb | Op::BallotMsb) {
            // There must be a bit to find.
            let bit = 1 << self.dice.below(size.min(32));
            let bit = self.frame.func.constant_of_lanes(BALLOT, &[bit, 0, 0, 0]);
            mask = self.op(Op::Or, &[mask, bit]);
        }
        let mut args = vec![mask];
        if op == Op::BallotBit {
            args.push(self.fresh_below(1, size));
        }
        let flags = if self.dice.chance(70) { Flags::UNCHECKED } else { Flags::empty() };
        self.build_with(flags).op(op, &args)
    }

    /// Reads a value of the lane that the second operand leads to.
    fn lane_read(&mut self, op: Op) -> Value {
        let (ty, size) = (self.any_type(), self.setting.inputs.draw.subgroup_size);
        // A checked composed operation is always lowered, so most of those are unchecked.
        let percent = if op.is(Traits::COMPOSED) { 70 } else { 20 };
        let unchecked = self.dice.chance(percent) || !self.host.broadcasts_from_computed_lanes();
        let own = self.varying(ty);
        let operand = match op {
            Op::Broadcast | Op::Shuffle => self.source_lane(op == Op::Broadcast || !self.knows_subgroups(), unchecked),
            Op::ShuffleXor => self.uniform_below(1 << self.active_lanes().trailing_zeros()),
            Op::QuadBroadcast => self.uniform_below(4),
            _ => self.uniform_below(size),
        };
        let flags = if unchecked { Flags::UNCHECKED } else { Flags::empty() };
        let value = self.build_with(flags).op(op, &[own, operand]);
        if !unchecked || !matches!(op, Op::ShuffleUp | Op::ShuffleDown) {
            return value;
        }
        // The lanes at one end look past the subgroup.
        let lane = self.builtin(BuiltIn::SubgroupInvocationId, 0);
        let source = self.op(if op == Op::ShuffleUp { Op::ISub } else { Op::IAdd }, &[lane, operand]);
        let exists = self.op_const(Op::ULt, source, size.into());
        let exists = self.build().splat(exists, ty.lanes());
        self.op(Op::Select, &[exists, value, own])
    }

    fn uniform_below(&mut self, limit: u32) -> Value {
        if self.dice.chance(40) {
            return self.uniform_index(limit, true);
        }
        let number = self.dice.below(limit);
        self.build().word(number)
    }

    /// A lane that is active, at least modulo the size of the subgroup.
    fn source_lane(&mut self, uniform: bool, unchecked: bool) -> Value {
        let size = self.setting.inputs.draw.subgroup_size;
        let active = self.active_lanes();
        let lane = if uniform && (self.dice.chance(60) || !self.host.broadcasts_from_computed_lanes()) {
            let lane = self.dice.below(active);
            self.build().word(lane)
        } else if uniform {
            self.uniform_index(active, true)
        } else if active == size {
            self.fresh_below(1, size)
        } else {
            let (own, noise) = (self.builtin(BuiltIn::SubgroupInvocationId, 0), self.noise());
            let count = self.op_const(Op::IAdd, own, 1);
            self.op(Op::URem, &[noise, count])
        };
        let excess = u64::from(size) * self.dice.pick(&[0, 1, 3, 1 << 24]);
        match self.frame.func.bits(lane) {
            _ if unchecked || excess == 0 => lane,
            Some(bits) => self.build().constant(Type::I32, bits + excess),
            None => self.op_const(Op::IAdd, lane, excess),
        }
    }

    fn reduction(&mut self, op: Op, scalars: ScalarSet) -> Value {
        let may_be_lowered = self.knows_subgroups();
        let is_kept = |scalar| matches!(scalar, Scalar::Bool | Scalar::I32 | Scalar::F32);
        let ty = self.type_where(|scalar| scalars.contains(scalar) && (may_be_lowered || is_kept(scalar)));
        let term = if ty.scalar().is_float() { self.exact_term(op, ty) } else { self.varying(ty) };
        let cluster = Scan::Cluster(self.dice.pick(&[1, 2, 4]));
        let scan = self.dice.pick(&[Scan::All, Scan::Inclusive, Scan::Exclusive, cluster]);
        self.build().push(op, ty, scan.imm(), &[term])
    }

    /// Floats that a reduction combines exactly, in any order.
    fn exact_term(&mut self, op: Op, ty: Type) -> Value {
        if op == Op::ReduceFMul {
            let is_negative = self.fresh(ty.with_scalar(Scalar::Bool));
            let [negative, positive] = [-1.0, 1.0].map(|number| self.build().float(ty, number));
            return self.op(Op::Select, &[is_negative, negative, positive]);
        }
        let whole = self.fresh_below(ty.lanes(), 8);
        let whole = self.op_const(Op::IAdd, whole, 1);
        self.build().convert(Op::UToF, ty.scalar(), whole)
    }
}
