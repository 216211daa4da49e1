//! Common subexpressions: an instruction gives way to an equal one that dominates it.

use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::{Block, Function, Op, Traits, Value, Variables};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// The latest instruction of each expression.
pub struct Known {
    table: HashTable<Expression>,
    /// Worked out when two blocks first have the same expression.
    dominators: Option<Dominators>,
}

struct Expression {
    hash: u64,
    value: Value,
    block: Block,
}

impl Known {
    pub fn new(func: &Function) -> Self {
        // Scalarizing adds to the count, and growing costs more than room does.
        Self { table: HashTable::with_capacity(func.instruction_count() + 24), dominators: None }
    }

    /// An instruction that `value` can give way to. Without one, `value` is remembered.
    #[inline]
    pub fn earlier(&mut self, func: &Function, variables: &Variables, value: Value, block: Block) -> Option<Value> {
        let hash = hash(func, variables, value)?;
        let is_equal = |known: &Expression| known.hash == hash && are_equal(func, known.value, value);
        let known = match self.table.entry(hash, is_equal, |known| known.hash) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                vacant.insert(Expression { hash, value, block });
                return None;
            }
        };
        let dominators = || Dominators::new(func, &Predecessors::new(func));
        if known.block == block
            || known.block == Function::ENTRY
            || self.dominators.get_or_insert_with(dominators).dominates(known.block, block)
        {
            return Some(known.value);
        }
        (known.value, known.block) = (value, block);
        None
    }
}

/// `None` if an equal instruction could give another result.
#[inline]
fn hash(func: &Function, variables: &Variables, value: Value) -> Option<u64> {
    let inst = func.inst(value);
    let is_repeatable = match inst.op {
        Op::Load => variables[inst.access().var].kind.is_read_only(),
        op => !op.is(Traits::READS | Traits::EFFECT | Traits::CONVERGENT),
    };
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    let start = mix(inst.imm, (inst.op as u64) << 56 | (inst.ty.index() as u64) << 24);
    is_repeatable.then(|| match *func.args(value) {
        // The order of the first two must not matter, in case they can swap.
        [x, y, ref rest @ ..] => {
            let pair = mix(start, u64::from(x.min(y).0) << 32 | u64::from(x.max(y).0));
            rest.iter().fold(pair, |hash, arg| mix(hash, arg.0.into()))
        }
        [x] => mix(start, x.0.into()),
        [] => start,
    })
}

fn are_equal(func: &Function, first: Value, second: Value) -> bool {
    let (a, b) = (func.inst(first), func.inst(second));
    (a.op, a.ty, a.flags, a.imm) == (b.op, b.ty, b.flags, b.imm)
        && match (func.args(first), func.args(second)) {
            ([x, y, rest @ ..], [u, v, others @ ..]) if (x, y) == (v, u) && a.op.is(Traits::COMMUTATIVE) => {
                rest.iter().eq(others)
            }
            (args, others) => args.iter().eq(others),
        }
}
