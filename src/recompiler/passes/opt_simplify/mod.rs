//! Folding, algebraic rules and common subexpressions, in one walk over an inlined program.
//!
//! What a rule builds is visited at once, before the next instruction, so one walk leaves nothing for a second.

mod algebra;
mod cse;

use super::rewrite::{Action, Forwarding};
use super::{Rewrite, Rewrites};
use crate::ir::{Block, Builder, Flags, FloatControls, Form, Function, Layouts, Op, Program, Value, Variables};
use std::mem::{replace, take};

pub use algebra::{fold, fold_constant_index};

pub fn opt_simplify(program: &mut Program) -> Rewrites {
    let known = cse::Known::new(program.main());
    simplify(program, Some(known))
}

/// For a program that has been simplified, and has new constants. To look for equal instructions again gains little.
pub fn opt_fold(program: &mut Program) -> Rewrites {
    simplify(program, None)
}

fn simplify(program: &mut Program, known: Option<cse::Known>) -> Rewrites {
    let func = &mut program.functions[Program::MAIN];
    let mut walk = Walk {
        rules: Rewrites::default(),
        variables: &program.variables,
        controls: program.modes.float_controls,
        known,
        layouts: &program.layouts,
        forwarding: Forwarding::default(),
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
    layouts: &'a Layouts,
    controls: FloatControls,
    known: Option<cse::Known>,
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
        let mut constants = 0;
        let (args, insts) = func.args_mut_of(&inst);
        for arg in args.iter_mut() {
            *arg = self.forwarding.resolve(*arg);
            constants += usize::from(insts[*arg].op == Op::Const);
        }
        let is_all_constant = constants == args.len();
        if algebra::may_simplify(func, &inst, constants) {
            let b = &mut Builder { func, block, flags: (inst.flags | Flags::UNCHECKED) - Flags::RELAXED };
            let found = match inst.op.row().form {
                Form::Access(_) => {
                    fold_constant_index(b, self.variables, self.layouts, value).then_some((Rewrite::FoldIndex, value))
                }
                _ => algebra::simplify(b, &self.controls, value, is_all_constant),
            };
            if let Some((rule, simpler)) = found {
                self.rules.insert(rule);
                if simpler != value {
                    return Action::Replace(simpler);
                }
                inst = *func.inst(value);
            }
        }
        let Some(known) = &mut self.known else { return Action::Keep };
        let Some(earlier) = known.earlier(func, self.variables, value, &inst, block) else { return Action::Keep };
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
