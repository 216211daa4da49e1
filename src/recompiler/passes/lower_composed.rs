//! Composed operations that the host lacks, or that are checked, as the operations that define them.

use super::rewrite::{Action, rewrite_program};
use crate::ir::expand::{BuiltIns, expand, flat_index, move_across};
use crate::ir::{Builder, Flags, Form, Function, Mapping, Op, Program, Scalar, Scan, SubgroupRules, Traits, Value};
use crate::target::{Feature, Profile, SpirvVersion};

/// Before the guards, since a definition may have checked instructions.
pub fn lower_composed(program: &mut Program, profile: &Profile) -> bool {
    let has_core_subgroups =
        profile.spirv_version >= SpirvVersion::V1_3 && program.modes.subgroup_rules != SubgroupRules::Extensions;
    let host = Host { profile, has_core_subgroups };
    let has_expanded = expand_where(program, |func, value| !host.has_operation(func, value));
    let has_exchanges = rewrite_program(program, |b, _, value| host.exchange_as_words(b, value).into());
    has_expanded || has_exchanges
}

/// Whether [`lower_composed`] has nothing to do for an unchecked instruction, on any host that has all its types.
pub fn is_on_every_host(op: Op) -> bool {
    !matches!(op.row().form, Form::IntegerDot { .. }) && !matches!(op.row().spirv, Mapping::Subgroup(..))
}

impl Program {
    /// Leaves no composed operation, no matrix and no `position`. It is for the interpreter.
    #[doc(hidden)]
    pub fn expand_composed(&mut self) {
        self.functions.items_mut().iter_mut().for_each(super::rewrite::sort_blocks);
        rewrite_program(self, |b, _, value| match b.func.op(value).row().form {
            Form::Position => Action::Remove,
            Form::Access(_) => flatten_index(b, value),
            _ => Action::Keep,
        });
        expand_where(self, |_, _| true);
    }
}

/// Gives an access plain arithmetic in the place of a `position`.
pub fn flatten_index(b: &mut Builder, access: Value) -> Action {
    let index = b.func.args(access)[0];
    if b.func.op(index) != Op::Position {
        return Action::Keep;
    }
    b.func.args_mut(access)[0] = flat_index(b, index);
    Action::Changed
}

/// `picks` must choose all the operations on a matrix or none, unless it chooses only loads.
pub fn expand_where(program: &mut Program, picks: impl Fn(&Function, Value) -> bool) -> bool {
    let (stage, mut has_matrices) = (program.stage, false);
    let changed = rewrite_program(program, |b, variables, value| {
        let inst = *b.func.inst(value);
        if !inst.op.is(Traits::COMPOSED) || !picks(b.func, value) {
            return Action::Keep;
        }
        has_matrices |= inst.ty.is_matrix();
        b.flags = inst.flags - Flags::RELAXED;
        // The definition of a total operation gives each instruction only operands for which that is defined.
        b.flags.set(Flags::UNCHECKED, inst.flags.contains(Flags::UNCHECKED) || !inst.op.is(Traits::PARTIAL));
        Action::Replace(expand(b, &mut BuiltIns { variables, stage }, value))
    });
    if has_matrices {
        rewrite_program(program, |b, _, value| match b.func.op(value) {
            Op::Matrix if picks(b.func, value) => Action::Remove,
            _ => Action::Keep,
        });
    }
    changed
}

/// Whether it only carries a value from one invocation to another, which can be done word by word.
fn moves_value(op: Op) -> bool {
    use Op::*;
    matches!(op, BroadcastFirst | Broadcast | Shuffle | ShuffleXor | ShuffleUp | ShuffleDown | Rotate)
        || matches!(op, QuadBroadcast | QuadSwapX | QuadSwapY | QuadSwapDiagonal)
}

struct Host<'a> {
    profile: &'a Profile,
    has_core_subgroups: bool,
}

impl Host<'_> {
    fn has_operation(&self, func: &Function, value: Value) -> bool {
        let (inst, args) = (func.inst(value), func.args(value));
        let has_types = || args.iter().chain([&value]).all(|&it| self.has_arithmetic(func.ty(it).scalar()));
        let has = |feature| self.profile.has(feature);
        match (inst.op, inst.op.row().form) {
            // These belong to the variable's layout, and to the store that takes them.
            (Op::ArrayLength | Op::ToHalfNearest | Op::ToHalfTowardZero, _) => true,
            (Op::LoadMatrix, _) | (_, Form::Matrix) => has_types(),
            _ if inst.op.is(Traits::PARTIAL) && !inst.flags.contains(Flags::UNCHECKED) => false,
            (op, _) if !moves_value(op) && !has_types() => false,
            (op, _) if is_on_every_host(op) => true,
            (_, Form::IntegerDot { .. }) => has(Feature::IntegerDotProduct),
            _ if !self.has_core_subgroups => false,
            (op, _) if !moves_value(op) && args.first().is_some_and(|&it| !self.exchanges(func.ty(it).scalar())) => {
                false
            }
            (_, Form::Reduction(_)) if matches!(inst.scan(), Scan::Cluster(_)) => has(Feature::SubgroupClustered),
            (_, Form::Reduction(_)) => has(Feature::SubgroupArithmetic),
            (Op::Elect, _) => true,
            (Op::AllEqual, _) => has(Feature::SubgroupVote),
            (Op::ShuffleXor, _) => has(Feature::SubgroupShuffle),
            (Op::ShuffleUp | Op::ShuffleDown, _) => has(Feature::SubgroupShuffleRelative),
            (Op::Rotate, _) => has(Feature::SubgroupRotate),
            (Op::QuadBroadcast, _) => {
                let is_known = matches!(func.op(args[1]), Op::Const | Op::Specialised);
                has(Feature::SubgroupQuad) && (is_known || self.profile.spirv_version >= SpirvVersion::V1_5)
            }
            (Op::QuadSwapX | Op::QuadSwapY | Op::QuadSwapDiagonal, _) => has(Feature::SubgroupQuad),
            _ => has(Feature::SubgroupBallot),
        }
    }

    fn has_arithmetic(&self, scalar: Scalar) -> bool {
        !super::narrow::is_lacking(self.profile, scalar)
    }

    /// Whether its subgroup operations take the scalar as it is.
    fn exchanges(&self, scalar: Scalar) -> bool {
        match scalar {
            Scalar::I32 | Scalar::F32 => true,
            Scalar::Bool | Scalar::F64 => self.has_core_subgroups && self.has_arithmetic(scalar),
            _ => {
                self.has_core_subgroups
                    && self.has_arithmetic(scalar)
                    && self.profile.has(Feature::SubgroupExtendedTypes)
            }
        }
    }

    fn exchange_as_words(&self, b: &mut Builder, value: Value) -> Option<Value> {
        let inst = *b.func.inst(value);
        if !moves_value(inst.op) || self.exchanges(inst.ty.scalar()) {
            return None;
        }
        let (moved, lane) = (b.func.args(value)[0], b.func.args(value).get(1).copied());
        b.flags = inst.flags - Flags::RELAXED;
        Some(move_across(b, inst.op, moved, lane))
    }
}
