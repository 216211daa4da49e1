//! The walk that most passes share: visit each instruction, and keep, replace or remove it.
//!
//! Between passes, blocks are in an order in which each definition comes before its uses, so one walk is enough.

use super::limits::{MAX_VALUES, value_count};
pub use crate::ir::cfg::sort_blocks;
use crate::ir::{Builder, Flags, Function, Handle, Program, Value, Variables};

pub enum Action {
    /// It stays, after whatever the visitor built.
    Keep,
    /// It stays likewise, but the visitor has changed it.
    Changed,
    Replace(Value),
    Remove,
}

impl From<Option<Value>> for Action {
    fn from(replacement: Option<Value>) -> Self {
        replacement.map_or(Self::Keep, Self::Replace)
    }
}

/// Which values stand for which. It allocates nothing until one does.
#[derive(Default)]
pub struct Forwarding(Vec<Value>);

impl Forwarding {
    const NONE: Value = Value(u32::MAX);

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        if old.index() >= self.0.len() {
            self.0.resize((2 * old.index()).max(128), Self::NONE);
        }
        self.0[old.index()] = if new == old { Self::NONE } else { new };
    }

    #[inline(always)]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(value.index()).filter(|&&next| next != Self::NONE) {
            value = next;
        }
        value
    }

    #[inline(always)]
    pub fn resolve_args(&self, func: &mut Function, value: Value) {
        if !self.0.is_empty() {
            func.args_mut(value).iter_mut().for_each(|arg| *arg = self.resolve(*arg));
        }
    }

    /// Resolves every use in the function.
    pub fn apply(&self, func: &mut Function) {
        for block in func.blocks.handles() {
            for position in 0..func.blocks[block].body.len() {
                self.resolve_args(func, func.blocks[block].body[position]);
            }
            func.blocks[block].terminator.map_uses(|value| self.resolve(value));
        }
    }
}

/// Visits each instruction with its operands already replaced, and says whether anything changed.
///
/// The builder stands before the instruction, and marks what it builds as unchecked and with the instruction's own
/// flags, but never as relaxed: the steps of a lowering need all their bits. Before the structurizer, a visitor may split the block.
pub fn rewrite(func: &mut Function, visit: impl FnMut(&mut Builder, Value) -> Action) -> bool {
    rewrite_within(func, MAX_VALUES, visit)
}

/// Visits no more once the function has over `room` values, and then says that it has changed.
fn rewrite_within(func: &mut Function, room: usize, mut visit: impl FnMut(&mut Builder, Value) -> Action) -> bool {
    let mut forwarding = Forwarding::default();
    let (block_count, mut changed) = (func.blocks.len(), false);
    let mut body = Vec::new();
    for block in func.blocks.handles() {
        let data = &mut func.blocks[block];
        body.clear();
        body.append(&mut data.body);
        let mut ending = data.take_ending();
        let mut b = Builder::new(func, block);
        for &value in &body {
            forwarding.resolve_args(b.func, value);
            b.flags = (b.func.inst(value).flags | Flags::UNCHECKED) - Flags::RELAXED;
            let action = if b.func.value_count() > room { Action::Changed } else { visit(&mut b, value) };
            changed |= !matches!(action, Action::Keep);
            match action {
                Action::Keep | Action::Changed => b.func.blocks[b.block].body.push(value),
                Action::Replace(replacement) => forwarding.set(value, replacement),
                Action::Remove => {}
            }
        }
        ending.terminator.map_uses(|value| forwarding.resolve(value));
        b.func.blocks[b.block].set_ending(ending);
    }
    if func.blocks.len() != block_count {
        sort_blocks(func);
    }
    changed
}

/// [`rewrite`] on every function.
pub fn rewrite_program(
    program: &mut Program,
    mut visit: impl FnMut(&mut Builder, &mut Variables, Value) -> Action,
) -> bool {
    let (mut total, mut changed) = (value_count(program), false);
    for func in program.functions.items_mut() {
        let elsewhere = total - func.value_count();
        let room = MAX_VALUES.saturating_sub(elsewhere);
        changed |= rewrite_within(func, room, |b, value| visit(b, &mut program.variables, value));
        total = elsewhere + func.value_count();
    }
    changed
}

/// Builds instructions at the start of a block.
pub fn prepend(func: &mut Function, block: crate::ir::Block, build: impl FnOnce(&mut Builder)) {
    let rest = func.blocks[block].body.len();
    build(&mut unchecked_builder(func, block));
    func.blocks[block].body.rotate_left(rest);
}

/// A builder for code whose operands need no guards.
pub fn unchecked_builder(func: &mut Function, block: crate::ir::Block) -> Builder<'_> {
    Builder { func, block, flags: Flags::UNCHECKED }
}

/// Whether `test` holds of any instruction of the program.
pub fn any_instruction(program: &Program, mut test: impl FnMut(&Function, Value) -> bool) -> bool {
    program.functions.items().iter().any(|func| func.instructions().any(|value| test(func, value)))
}
