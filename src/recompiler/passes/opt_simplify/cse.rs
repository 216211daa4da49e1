//! Common subexpressions: an instruction gives way to an equal one that dominates it.

use crate::interner::{Hash, Interner};
use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::{Block, Function, Inst, Op, Traits, Value, Variables};

/// The latest instruction of each expression.
pub struct Known {
    /// The numbers of the value and of its block.
    table: Interner<(u32, u32)>,
    /// Worked out when two blocks first have the same expression.
    dominators: Option<Dominators>,
}

impl Known {
    pub fn new(func: &Function) -> Self {
        // Stores and the like never enter.
        Self { table: Interner::with_capacity(func.instruction_count() * 7 / 8 + 8), dominators: None }
    }

    /// An instruction that `value`, which is `inst`, can give way to. Without one, `value` is remembered.
    #[inline(always)]
    pub fn earlier(
        &mut self,
        func: &Function,
        variables: &Variables,
        value: Value,
        inst: &Inst,
        block: Block,
    ) -> Option<Value> {
        match self.table.find(hash(func, variables, inst)?, |&(known, _)| are_equal(func, Value(known), value)) {
            Ok(position) => self.reuse(func, position, value, block),
            Err(vacancy) => {
                self.table.insert(vacancy, (value.0, block.0));
                None
            }
        }
    }

    fn reuse(&mut self, func: &Function, position: usize, value: Value, block: Block) -> Option<Value> {
        let (known, own_block) = (Value(self.table[position].0), Block(self.table[position].1));
        let dominators = || Dominators::new(func, &Predecessors::new(func));
        if own_block == block
            || own_block == Function::ENTRY
            || self.dominators.get_or_insert_with(dominators).dominates(own_block, block)
        {
            return Some(known);
        }
        self.table[position] = (value.0, block.0);
        None
    }
}

/// `None` if an equal instruction could give another result.
#[inline(always)]
fn hash(func: &Function, variables: &Variables, inst: &Inst) -> Option<Hash> {
    let is_repeatable = match inst.op {
        Op::Load | Op::LoadMatrix => variables[inst.access().var].kind.is_read_only(),
        op => !op.is(Traits::READS | Traits::EFFECT | Traits::CONVERGENT),
    };
    if !is_repeatable {
        return None;
    }
    let operands = match *func.args_of(inst) {
        // The order of the first two must not matter, in case they can swap.
        [x, y, ref rest @ ..] => {
            let pair = u64::from(x.min(y).0) << 32 | u64::from(x.max(y).0);
            rest.iter().fold(pair, |key, arg| Hash::mix(key, arg.0.into()))
        }
        [x] => x.0.into(),
        [] => 0,
    };
    // An immediate is often an offset that steps evenly, so it is part of the key that is mixed.
    Some(Hash::of(operands ^ inst.imm.rotate_left(16), (inst.op as u64) << 8 | inst.ty.index() as u64))
}

fn are_equal(func: &Function, first: Value, second: Value) -> bool {
    let (a, b) = (func.inst(first), func.inst(second));
    (a.op, a.ty, a.flags, a.imm) == (b.op, b.ty, b.flags, b.imm)
        && match (func.args_of(a), func.args_of(b)) {
            ([x, y, rest @ ..], [u, v, others @ ..]) if (x, y) == (v, u) && a.op.is(Traits::COMMUTATIVE) => {
                rest.iter().eq(others)
            }
            (args, others) => args.iter().eq(others),
        }
}
