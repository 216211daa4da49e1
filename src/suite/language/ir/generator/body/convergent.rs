//! Operations in which other invocations take part. They stand in uniform flow only.

use super::Body;
use super::rows::{Operands, signature};
use shadewright_recompiler::ir::{
    Barrier, BuiltIn, Flags, Form, Interlock, MemoryClasses, Op, Scope, Stage, Traits, Type, Value,
};
use shadewright_recompiler::target::Feature;

/// How many programs start with a part that keeps its flow uniform, and from which no invocation leaves.
pub(super) fn percent_of_programs(stage: Stage) -> u32 {
    match stage {
        Stage::Fragment => 70,
        Stage::Compute | Stage::TessControl => 55,
        _ => 30,
    }
}

impl Body<'_> {
    /// A derivative or a subgroup operation.
    pub(super) fn convergent_row(&mut self) {
        let (host, stage) = (self.host, self.program.stage);
        let usable = |op: &Op| {
            let is_plain = matches!(op.row().form, Form::Plain(_)) && !op.is(Traits::EFFECT);
            is_plain && op.is(Traits::CONVERGENT) && op.row().stages.has(stage) && host.runs(*op)
        };
        let Some(op) = self.dice.among(Op::ALL.iter().copied().filter(usable)) else { return self.expression() };
        let t = self.controlling_type(op).expect("every program has 32-bit types");
        let value = if matches!(op, Op::Broadcast | Op::Shuffle) {
            let unchecked = self.dice.chance(20) || !host.broadcasts_from_computed_lanes();
            let args = [self.varying(t), self.source_lane(op == Op::Broadcast || !self.knows_subgroups(), unchecked)];
            self.build_with(if unchecked { Flags::UNCHECKED } else { Flags::empty() }).op(op, &args)
        } else if signature(op).controlling_operand().is_none() && self.dice.chance(60) {
            // A fair coin would almost never make a vote unanimous.
            let (noise, threshold) = (self.noise(), self.dice.pick(&[1 << 29, 7 << 29]));
            let ballot = self.op_const(Op::ULt, noise, threshold);
            self.op(op, &[ballot])
        } else {
            self.any_row(&[op], Operands::Mixed)
        };
        self.keep_of_subgroup(value);
    }

    /// A lane that is active, at least modulo the size of the subgroup.
    fn source_lane(&mut self, uniform: bool, unchecked: bool) -> Value {
        let size = self.setting.inputs.draw.subgroup_size;
        // The last subgroup may be short, but its lanes count from 0.
        let active = self.invocation.group_lanes.map_or(1, |lanes| (lanes - 1) % size + 1);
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

    fn barrier(&mut self, op: Op, execution: Scope, memory: Scope, classes: MemoryClasses) {
        self.build().push(op, Type::VOID, Barrier { execution, memory, classes }.imm(), &[]);
    }

    /// One that orders workgroup memory, and perhaps more.
    pub(super) fn workgroup_barrier(&mut self) {
        let classes = self.dice.pick(&[MemoryClasses::WORKGROUP, MemoryClasses::WORKGROUP, MemoryClasses::all()]);
        let memory = self.dice.pick(&[Scope::Workgroup, Scope::Workgroup, Scope::Device]);
        self.barrier(Op::Barrier, Scope::Workgroup, memory, classes);
    }

    /// A barrier on which nothing depends, of any scope that the stage and the host have.
    pub(super) fn lone_barrier(&mut self) {
        let (is_compute, has_subgroups) = (self.program.stage == Stage::Compute, self.host.has_core_subgroups());
        let exists = |scope: &Scope| match scope {
            Scope::Subgroup => has_subgroups,
            Scope::Workgroup => is_compute,
            Scope::QueueFamily => false,
            Scope::Device => true,
        };
        let memory = self.dice.among(Scope::ALL.iter().copied().filter(exists)).unwrap_or(Scope::Device);
        let mut classes = MemoryClasses::from_bits_truncate(self.dice.range(1..=7) as u8);
        if !is_compute && classes.contains(MemoryClasses::WORKGROUP) {
            classes = MemoryClasses::BUFFER;
        }
        let execution = self.dice.among([Scope::Subgroup, Scope::Workgroup].into_iter().filter(exists));
        match execution.filter(|_| self.frame.scope.uniform) {
            Some(execution) if self.dice.chance(25) => {
                self.barrier(Op::Barrier, execution, Scope::Subgroup, MemoryClasses::empty())
            }
            Some(execution) if self.dice.chance(60) => self.barrier(Op::Barrier, execution, memory, classes),
            _ => self.barrier(Op::MemoryBarrier, Scope::Subgroup, memory, classes),
        }
    }

    /// Reads the outputs of any invocation of the patch, between barriers.
    pub(super) fn patch_exchange(&mut self) {
        self.barrier(Op::Barrier, Scope::Workgroup, Scope::Subgroup, MemoryClasses::empty());
        for _ in 0..self.dice.range(1..=2) {
            if let Some(var) = self.defined_output() {
                let value = self.load_attribute(var);
                self.keep(value);
            }
        }
        self.barrier(Op::Barrier, Scope::Workgroup, Scope::Subgroup, MemoryClasses::empty());
    }

    /// Every invocation must enter the one critical section exactly once.
    pub(super) fn can_interlock(&self) -> bool {
        let is_first = self.program.stage == Stage::Fragment && self.program.modes.interlock.is_none();
        is_first && self.frame.scope.uniform && self.frame.scope.depth == 0 && self.host.has(Feature::FragmentInterlock)
    }

    pub(super) fn critical_section(&mut self) {
        self.program.modes.interlock = Some(self.dice.pick(Interlock::ALL));
        self.op(Op::InterlockBegin, &[]);
        self.own_slot_access();
        self.statements(0..=2);
        self.op(Op::InterlockEnd, &[]);
    }
}
