//! Scalarizing, folding, algebraic rules and common subexpressions, in one walk over an inlined program.
//!
//! What a rule builds is visited at once, before the next instruction, so one walk leaves nothing for a second.

mod algebra;
mod cse;
mod scalarize;

use super::limits::MAX_VALUES;
use super::rewrite::{Action, Forwarding};
use super::{Rewrite, Rewrites};
use crate::ir::{Block, Builder, Flags, FloatControls, Program, Value, Variables};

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
        pending: Vec::with_capacity(64),
    };
    for block in func.blocks.handles() {
        walk.block(&mut Builder::new(func, block), block);
    }
    walk.rules
}

struct Walk<'a> {
    variables: &'a Variables,
    controls: FloatControls,
    known: cse::Known,
    forwarding: Forwarding,
    /// The instructions that are yet to be visited in this block, the next one last.
    pending: Vec<Value>,
    rules: Rewrites,
}

impl Walk<'_> {
    fn block(&mut self, b: &mut Builder, block: Block) {
        self.pending.extend(b.func.blocks[block].body.drain(..).rev());
        while let Some(value) = self.pending.pop() {
            self.forwarding.resolve_args(b.func, value);
            let built_from = b.func.blocks[block].body.len();
            match self.visit(b, value) {
                Action::Keep | Action::Changed => {
                    b.func.blocks[block].body.push(value);
                    continue;
                }
                Action::Replace(replacement) => self.forwarding.set(value, replacement),
                Action::Remove => {}
            }
            let body = &mut b.func.blocks[block].body;
            body[built_from..].iter().rev().for_each(|&built| self.pending.push(built));
            body.truncate(built_from);
        }
        b.func.blocks[block].terminator.map_uses(|value| self.forwarding.resolve(value));
    }

    #[inline]
    fn visit(&mut self, b: &mut Builder, value: Value) -> Action {
        let inst = *b.func.inst(value);
        let (mut has_vector, mut is_all_constant) = (inst.ty.is_vector(), true);
        for operand in b.func.args(value).iter().map(|&arg| b.func.inst(arg)) {
            has_vector |= operand.ty.is_vector();
            is_all_constant &= operand.op == crate::ir::Op::Const;
        }
        if has_vector && b.func.value_count() <= MAX_VALUES {
            // The lanes of a checked operation would still need their guards.
            b.flags = inst.flags;
            let action = scalarize::scalarize(b, self.variables, value);
            if !matches!(action, Action::Keep) {
                self.rules.insert(Rewrite::ScalarizeInstructions);
                return action;
            }
        }
        b.flags = inst.flags | Flags::UNCHECKED;
        if let Some((rule, simpler)) = algebra::simplify(b, self.variables, &self.controls, value, is_all_constant) {
            self.rules.insert(rule);
            if simpler != value {
                return Action::Replace(simpler);
            }
        }
        let earlier = self.known.earlier(b.func, self.variables, value, b.block);
        self.rules |= Rewrite::CommonSubexpression.when(earlier.is_some());
        earlier.into()
    }
}
