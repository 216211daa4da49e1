//! Scalarizing, folding, algebraic rules and common subexpressions, in one walk over an inlined program.
//!
//! What a rule builds is visited at once, before the next instruction, so one walk leaves nothing for a second.

mod algebra;
mod cse;
mod scalarize;

use super::limits::MAX_VALUES;
use super::rewrite::{Action, Forwarding};
use super::{Rewrite, Rewrites};
use crate::ir::{Block, Builder, Flags, FloatControls, Function, Inst, Op, Program, Type, Value, Variables};
use std::mem::{replace, take};

pub use algebra::{fold, fold_constant_index};

pub fn opt_simplify(program: &mut Program) -> Rewrites {
    let func = &mut program.functions[Program::MAIN];
    let mut forwarding = Forwarding::default();
    let mut walk = Walk {
        rules: Rewrite::ScalarizeParams.when(scalarize::split_params(func, &mut forwarding)),
        variables: &program.variables,
        controls: program.modes.float_controls,
        known: cse::Known::new(func),
        forwarding,
        pending: Vec::new(),
        built: Vec::new(),
    };
    for block in func.blocks.handles() {
        walk.block(func, block);
    }
    walk.rules
}

struct Walk<'a> {
    variables: &'a Variables,
    controls: FloatControls,
    known: cse::Known,
    forwarding: Forwarding,
    /// What rules have built and is yet to be visited, the next one last.
    pending: Vec<Value>,
    /// Stands in for the body of the block, to take what rules build.
    built: Vec<Value>,
    rules: Rewrites,
}

impl Walk<'_> {
    /// The body is compacted in place, and so is copied only if rules put more in it than they take out.
    #[inline(never)]
    fn block(&mut self, func: &mut Function, block: Block) {
        let mut body = replace(&mut func.blocks[block].body, take(&mut self.built));
        let (mut kept, mut next) = (0, 0);
        loop {
            let value = match self.pending.pop() {
                Some(built) => built,
                None if next < body.len() => {
                    next += 1;
                    body[next - 1]
                }
                None => break,
            };
            match self.visit(func, block, value) {
                Action::Keep | Action::Changed => {
                    if kept == next {
                        next += make_room(&mut body, next);
                    }
                    body[kept] = value;
                    kept += 1;
                    continue;
                }
                Action::Replace(replacement) => self.forwarding.set(value, replacement),
                Action::Remove => {}
            }
            while let Some(built) = func.blocks[block].body.pop() {
                self.pending.push(built);
            }
        }
        body.truncate(kept);
        self.built = replace(&mut func.blocks[block].body, body);
        func.blocks[block].terminator.map_uses(|value| self.forwarding.resolve(value));
    }

    #[inline(always)]
    fn visit(&mut self, func: &mut Function, block: Block, value: Value) -> Action {
        let mut inst = *func.inst(value);
        let (mut widest, mut constants) = (inst.ty.index(), 0);
        let (args, insts) = func.args_mut_of(&inst);
        for arg in args.iter_mut() {
            let resolved = self.forwarding.resolve(*arg);
            let Inst { op, ty, .. } = insts[resolved];
            *arg = resolved;
            widest = widest.max(ty.index());
            constants += usize::from(op == Op::Const);
        }
        let (has_vector, is_all_constant) = (widest >= Type::FIRST_VECTOR, constants == args.len());
        if has_vector && scalarize::may_split(func, self.variables, &inst) && func.value_count() <= MAX_VALUES {
            // The lanes of a checked operation would still need their guards.
            let action = scalarize::scalarize(&mut Builder { func, block, flags: inst.flags }, self.variables, value);
            if !matches!(action, Action::Keep) {
                self.rules.insert(Rewrite::ScalarizeInstructions);
                return action;
            }
        }
        if algebra::may_simplify(func, &inst, constants) {
            let b = &mut Builder { func, block, flags: inst.flags | Flags::UNCHECKED };
            if let Some((rule, simpler)) = algebra::simplify(b, self.variables, &self.controls, value, is_all_constant)
            {
                self.rules.insert(rule);
                if simpler != value {
                    return Action::Replace(simpler);
                }
                inst = *func.inst(value);
            }
        }
        let Some(earlier) = self.known.earlier(func, self.variables, value, &inst, block) else { return Action::Keep };
        self.rules.insert(Rewrite::CommonSubexpression);
        Action::Replace(earlier)
    }
}

/// Opens a gap before `position`, and gives its length.
#[cold]
fn make_room(body: &mut Vec<Value>, position: usize) -> usize {
    let (end, gap) = (body.len(), body.len().max(8));
    body.resize(end + gap, Value(0));
    body.copy_within(position..end, position + gap);
    gap
}
