//! Common subexpressions: an instruction gives way to an equal one that dominates it.

use super::rewrite::{Action, rewrite};
use super::{Rewrite, Rewrites};
use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::{Block, Flags, Function, Op, Program, Traits, Type, Value, Variables};
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    ty: Type,
    flags: Flags,
    imm: u64,
    args: [Value; 4],
}

pub fn opt_cse(program: &mut Program) -> Rewrites {
    let func = &mut program.functions[Program::MAIN];
    let dominators = Dominators::new(func, &Predecessors::new(func));
    let mut known: FxHashMap<Expression, (Value, Block)> =
        FxHashMap::with_capacity_and_hasher(func.instruction_count(), FxBuildHasher);
    let changed = rewrite(func, |b, value| {
        let Some(expression) = expression(b.func, &program.variables, value) else { return Action::Keep };
        let (earlier, block) = known.entry(expression).or_insert((value, b.block));
        if *earlier != value && dominators.dominates(*block, b.block) {
            return Action::Replace(*earlier);
        }
        (*earlier, *block) = (value, b.block);
        Action::Keep
    });
    Rewrite::CommonSubexpression.when(changed)
}

/// `None` if an equal instruction could give another result.
fn expression(func: &Function, variables: &Variables, value: Value) -> Option<Expression> {
    let inst = func.inst(value);
    let repeatable = match inst.op {
        Op::Load => variables[inst.access().var].kind.is_read_only(),
        op => !op.is(Traits::READS | Traits::EFFECT | Traits::CONVERGENT),
    };
    let mut args = [Value(u32::MAX); 4];
    args.get_mut(..func.args(value).len()).filter(|_| repeatable)?.copy_from_slice(func.args(value));
    if inst.op.is(Traits::COMMUTATIVE) && args[0] > args[1] {
        args.swap(0, 1);
    }
    Some(Expression { op: inst.op, ty: inst.ty, flags: inst.flags, imm: inst.imm, args })
}
