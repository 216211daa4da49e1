//! The kinds of statement: how likely each is, and where it may stand.

use super::Body;
use crate::language::ir::generator::Construct::{self, *};
use shadewright_recompiler::ir::{Op, Stage};
use std::ops::RangeInclusive;

pub(super) const KINDS: usize = 34;
const MAX_DEPTH: u32 = 6;

/// A way to write something, and how likely it is.
pub(super) type Weighted<B, T> = (u32, fn(&mut B) -> T);

impl Body<'_> {
    /// Some statements, or fewer if the bytes run out.
    pub(super) fn statements(&mut self, count: RangeInclusive<u32>) {
        for _ in 0..self.dice.range(count) {
            if self.records.remaining() > 0 {
                self.statement();
            }
        }
    }

    pub(super) fn statement(&mut self) {
        let dice = self.records.roll();
        let outer = std::mem::replace(&mut self.dice, dice);
        let mut kinds = self.kinds();
        for ((weight, _), emphasis) in kinds.iter_mut().zip(self.emphasis).skip(1) {
            *weight *= emphasis;
        }
        self.work += self.frame.scope.repeats;
        self.dice.weighted(&kinds)(self);
        self.dice = outer;
    }

    pub(super) fn may_have(&self, construct: Construct) -> bool {
        self.setting.without.allows(construct)
    }

    /// The first is always possible.
    fn kinds(&self) -> [Weighted<Self, ()>; KINDS] {
        let (stage, scope) = (self.program.stage, self.frame.scope);
        let only = |possible: bool, weight: u32| if possible { weight } else { 0 };
        let has = |construct| self.may_have(construct);
        let nests = scope.depth < MAX_DEPTH;
        [
            (80, |body| body.perhaps_daring(Self::expression)),
            (34, |body| body.perhaps_daring(Self::idiom)),
            (7, Self::vector_shuffling),
            (only(self.frame.registers.len() > super::FREE, 8), Self::assignment),
            (only(nests, 13), Self::if_statement),
            (only(has(Switches) && nests, 5), Self::switch_statement),
            (only(nests, 3), Self::degenerate_branch),
            (only(has(Loops) && nests && self.can_loop(), 11), Self::loop_statement),
            (only(has(Loops) && has(Switches) && has(Irreducible) && nests && self.can_loop(), 4), Self::graph),
            (only(nests && self.can_escape(), 30), Self::escape),
            (
                only(has(EarlyExits) && nests && self.frame.may_return, if stage == Stage::Fragment { 7 } else { 4 }),
                Self::early_exit,
            ),
            (only(has(Calls) && nests, 7), Self::call),
            (only(has(LocalArrays), 9), Self::local_access),
            (12, Self::table_read),
            (9, Self::own_slot_access),
            (1, Self::stray_store),
            (only(has(Atomics) && !self.may_repeat(), 8), Self::buffer_atomic),
            (only(has(Images), 16), Self::image_operation),
            (only(has(SystemValues), 8), Self::system_value),
            (only(stage != Stage::Compute, 6), Self::input_read),
            (only(stage != Stage::Compute, 8), Self::output_update),
            (only(has(Workgroup) && stage == Stage::Compute, 12), Self::workgroup_access),
            (only(has(Convergent) && scope.uniform && self.stage_has(Op::DerivX), 22), Self::derivative),
            (only(scope.uniform && stage == Stage::TessControl, 20), Self::patch_exchange),
            (2, Self::lone_barrier),
            (only(stage == Stage::Geometry, 24), Self::emission),
            (only(stage == Stage::Fragment, 8), Self::helper_operation),
            (only(has(Convergent) && scope.uniform, 36), Self::subgroup_operation),
            (only(has(Matrices), 8), |body| body.perhaps_daring(Self::matrix_expression)),
            (4, Self::integer_dot),
            (only(has(Layouts), 12), Self::typed_access),
            (only(has(SpecialisationConstants), 4), Self::specialised_statement),
            (only(has(Loops), 1), Self::idle_loop),
            (only(self.can_interlock(), 6), Self::critical_section),
        ]
    }
}
