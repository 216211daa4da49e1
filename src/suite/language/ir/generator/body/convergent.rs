//! Operations in which other invocations take part. They stand in uniform flow only.

use super::Body;
use super::rows::Operands;
use shadewright_recompiler::ir::{Barrier, Form, Interlock, MemoryClasses, Op, Scope, Stage, Type};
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
    pub(super) fn derivative(&mut self) {
        let ops =
            Op::ALL.iter().copied().filter(|op| op.takes_derivatives() && matches!(op.row().form, Form::Plain(_)));
        let value = self.any_row(&ops.collect::<Vec<_>>(), Operands::Mixed);
        self.keep_of_subgroup(value);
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
            Scope::QueueFamily | Scope::Device => true,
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
