//! Routed edges add paths that no invocation takes, and those can bypass a definition. Such values go through variables.

use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::{Arena, Builder, Function, Value, Var, Variables};
use crate::passes::rewrite::unchecked_builder;

pub fn repair_dominance(func: &mut Function, variables: &mut Variables) {
    let dominators = Dominators::new(func, &Predecessors::new(func));
    let mut defined_in = Arena::filled(func.value_count(), Function::ENTRY);
    for (block, data) in func.blocks.iter() {
        data.params.iter().chain(&data.body).for_each(|&value| defined_in[value] = block);
    }
    let is_bypassed = |value, block| !dominators.dominates(defined_in[value], block);

    let mut home: Arena<Value, Option<Var>> = Arena::filled(func.value_count(), None);
    let count = variables.len();
    for &block in dominators.order() {
        let data = &func.blocks[block];
        let uses = data.body.iter().flat_map(|&value| func.args(value)).copied().chain(data.terminator.uses());
        for value in uses.filter(|&value| is_bypassed(value, block)) {
            home[value].get_or_insert_with(|| variables.declare_local(func.ty(value), false));
        }
    }
    if variables.len() == count {
        return;
    }

    for &block in dominators.order() {
        let save = |b: &mut Builder, value| home[value].into_iter().for_each(|var| b.store_at(var, 0, value));
        let reach = |b: &mut Builder, value| match home[value] {
            Some(var) if is_bypassed(value, block) => b.load_at(b.ty(value), var, 0),
            _ => value,
        };
        let data = &mut func.blocks[block];
        let (params, body, mut terminator) =
            (data.params.clone(), std::mem::take(&mut data.body), std::mem::take(&mut data.terminator));
        let mut b = unchecked_builder(func, block);
        params.into_iter().for_each(|param| save(&mut b, param));
        for value in body {
            for position in 0..b.func.args(value).len() {
                let arg = b.func.args(value)[position];
                b.func.args_mut(value)[position] = reach(&mut b, arg);
            }
            b.func.blocks[block].body.push(value);
            save(&mut b, value);
        }
        terminator.map_uses(|value| reach(&mut b, value));
        b.terminate(terminator);
    }
}
