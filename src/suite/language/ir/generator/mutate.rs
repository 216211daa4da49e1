//! Planting a fault in a case, to measure whether its outputs would show one.

use crate::case::Case;
use rand::{Rng, RngExt};
use shadewright_recompiler::ir::{Flags, Form, Function, Op, Stage, Traits, Type, Value};

/// Makes one instruction another operation of the same signature. It is chosen uniformly from those for which there is
/// one, and the result is `None` if there are none.
///
/// The mutant is well-formed, but may do what is undefined.
pub fn mutate_one_operation(case: &Case, rng: &mut impl Rng) -> Option<Case> {
    let mut sites = Vec::new();
    for (position, program) in case.source.programs().iter().enumerate() {
        for (handle, func) in program.functions.iter() {
            let mutable = func.instructions().filter(|&value| substitutes(func, value, program.stage).next().is_some());
            sites.extend(mutable.map(|value| (position, handle, value)));
        }
    }
    let &(position, handle, value) = sites.get(rng.random_range(0..sites.len().max(1)))?;
    let mut mutant = case.clone();
    let program = &mut mutant.source.programs_mut()[position];
    let func = &mut program.functions[handle];
    let ops: Vec<Op> = substitutes(func, value, program.stage).collect();
    substitute_operation(func, value, ops[rng.random_range(0..ops.len())]);
    Some(mutant)
}

/// `op` is one of its [`substitutes`].
pub(crate) fn substitute_operation(func: &mut Function, value: Value, op: Op) {
    let inst = func.inst_mut(value);
    inst.op = op;
    if matches!(inst.op.row().form, Form::Plain(_)) {
        inst.flags.remove(Flags::UNCHECKED);
    }
    if !inst.op.is(Traits::ROUNDS) {
        inst.flags.remove(Flags::PRECISE);
    }
}

/// The other operations that could take the same operands to the same type.
pub(crate) fn substitutes(func: &Function, value: Value, stage: Stage) -> impl Iterator<Item = Op> {
    let old = func.op(value);
    let behaviour = |op: Op| op.row().traits & (Traits::READS | Traits::EFFECT | Traits::CONVERGENT);
    Op::ALL.iter().copied().filter(move |&op| {
        op != old && behaviour(op) == behaviour(old) && op.row().stages.has(stage) && fits(op, func, value)
    })
}

/// Whether `op` takes the operands of `value` and gives its type.
fn fits(op: Op, func: &Function, value: Value) -> bool {
    let args = func.args(value);
    match (op.row().form, func.op(value).row().form) {
        (Form::Plain(signature), Form::Plain(_)) if signature.operands.len() == args.len() && !args.is_empty() => {
            let t = signature.controlling_operand().map(|position| func.ty(args[position]));
            let controlling = t.unwrap_or(Type::BOOL);
            t.is_none_or(|t| signature.accepts(t))
                && signature.operands.iter().zip(args).all(|(rule, &arg)| rule.accepts(controlling, func.ty(arg)))
                && signature.result.accepts(controlling, func.ty(value))
        }
        (Form::Access(new), Form::Access(old)) => new == old,
        (Form::Image(new), Form::Image(old)) => new == old,
        _ => false,
    }
}
