//! Routed edges add paths that no invocation takes, and those can bypass a definition. Such values go through variables.

use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::{Arena, Array, Block, Builder, Function, Op, Value, Var, VariableKind, Variables, each_lane};
use crate::passes::rewrite::unchecked_builder;

struct Repair {
    dominators: Dominators,
    defined_in: Arena<Value, Block>,
    home: Arena<Value, Option<Var>>,
}

pub fn repair_dominance(func: &mut Function, variables: &mut Variables) {
    let mut repair = Repair {
        dominators: Dominators::new(func, &Predecessors::new(func)),
        defined_in: Arena::filled(func.value_count(), Function::ENTRY),
        home: Arena::filled(func.value_count(), None),
    };
    for (block, data) in func.blocks.iter() {
        data.params.iter().chain(&data.body).for_each(|&value| repair.defined_in[value] = block);
    }
    let (order, mut is_needed) = (repair.dominators.order().to_vec(), false);
    for &block in &order {
        let data = &func.blocks[block];
        for value in data.body.iter().flat_map(|&value| func.args(value)).copied().chain(data.terminator.uses()) {
            is_needed |= repair.find_home(func, variables, value, block);
        }
    }
    for block in order.into_iter().filter(|_| is_needed) {
        repair.rewrite(func, block);
    }
}

/// No variable can hold it, or it must stay a constant, so it is made again where it is used.
fn is_made_again(op: Op) -> bool {
    matches!(op, Op::Position | Op::Specialised)
}

impl Repair {
    fn is_bypassed(&self, value: Value, block: Block) -> bool {
        self.defined_in.get(value).is_some_and(|&own| !self.dominators.dominates(own, block))
    }

    /// Says whether `value` is bypassed on the way to `block`.
    fn find_home(&mut self, func: &Function, variables: &mut Variables, value: Value, block: Block) -> bool {
        let (mut pending, mut is_any_bypassed) = (smallvec::SmallVec::<[Value; 4]>::from_slice(&[value]), false);
        while let Some(value) = pending.pop() {
            let (ty, is_bypassed) = (func.ty(value), self.is_bypassed(value, block));
            is_any_bypassed |= is_bypassed;
            if is_made_again(func.op(value)) {
                pending.extend_from_slice(func.args(value));
            } else if is_bypassed && self.home[value].is_none() {
                let array = Array::new(ty.scalar(), ty.lanes() * ty.columns());
                self.home[value] = Some(variables.declare(VariableKind::Local(array)));
            }
        }
        is_any_bypassed
    }

    fn rewrite(&self, func: &mut Function, block: Block) {
        let data = &mut func.blocks[block];
        let (params, body, mut terminator) =
            (data.params.clone(), std::mem::take(&mut data.body), std::mem::take(&mut data.terminator));
        let mut b = unchecked_builder(func, block);
        params.into_iter().for_each(|param| self.save(&mut b, param));
        // Each use of a position gets a copy of its own.
        for value in body {
            if b.func.op(value) == Op::Position {
                continue;
            }
            for position in 0..b.func.args(value).len() {
                let arg = b.func.args(value)[position];
                b.func.args_mut(value)[position] = self.reach(&mut b, arg);
            }
            b.func.blocks[block].body.push(value);
            self.save(&mut b, value);
        }
        terminator.map_uses(|value| self.reach(&mut b, value));
        b.terminate(terminator);
    }

    fn save(&self, b: &mut Builder, value: Value) {
        let (Some(var), ty) = (self.home[value], b.ty(value)) else { return };
        for column in 0..ty.columns() {
            let part = if ty.is_matrix() { b.column(value, column) } else { value };
            b.store_at(var, column * ty.lanes(), part);
        }
    }

    fn reach(&self, b: &mut Builder, value: Value) -> Value {
        let inst = *b.func.inst(value);
        if inst.op == Op::Position {
            return self.rebuild_position(b, value);
        } else if !self.is_bypassed(value, b.block) {
            return value;
        }
        let Some(var) = self.home[value] else { return b.push(inst.op, inst.ty, inst.imm, &[]) };
        let columns = each_lane(inst.ty.columns(), |column| b.load_at(inst.ty.column(), var, column * inst.ty.lanes()));
        if inst.ty.is_matrix() { b.matrix(&columns) } else { columns[0] }
    }

    fn rebuild_position(&self, b: &mut Builder, position: Value) -> Value {
        let (mut chain, mut outermost) = (Vec::new(), position);
        while b.func.op(outermost) == Op::Position {
            chain.push(outermost);
            outermost = b.func.args(outermost)[0];
        }
        let outermost = self.reach(b, outermost);
        chain.into_iter().rfold(outermost, |outer, link| {
            let (inst, inner) = (*b.func.inst(link), b.func.args(link)[1]);
            let inner = self.reach(b, inner);
            b.push(Op::Position, inst.ty, inst.imm, &[outer, inner])
        })
    }
}
