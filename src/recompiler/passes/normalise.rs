//! Brings any well-formed program to the order that the other passes expect.

use super::rewrite::sort_blocks;
use super::survey::Survey;
use crate::ir::{Arena, Func, Op, Program};

/// Sorts the blocks, and drops the blocks and functions that never run.
pub fn normalise(program: &mut Program) -> Survey {
    program.functions.items_mut().iter_mut().for_each(sort_blocks);
    drop_uncalled_functions(program);
    Survey::of(program)
}

fn drop_uncalled_functions(program: &mut Program) {
    if program.functions.len() == 1 {
        return;
    }
    let mut renumbered = Arena::filled(program.functions.len(), None);
    let mut order = vec![Program::MAIN];
    let (mut next, mut calls) = (0, Vec::new());
    while let Some(&caller) = order.get(next) {
        next += 1;
        let func = &mut program.functions[caller];
        func.instructions().for_each(|value| calls.extend((func.op(value) == Op::Call).then_some(value)));
        for call in calls.drain(..) {
            let callee = func.inst(call).callee();
            let number: &mut Func = renumbered[callee].get_or_insert_with(|| {
                order.push(callee);
                Func(order.len() as u32 - 1)
            });
            func.inst_mut(call).imm = number.0.into();
        }
    }
    let mut old: Arena<Func, _> = std::mem::take(&mut program.functions).into_items().into_iter().map(Some).collect();
    program.functions = order.into_iter().filter_map(|func| old[func].take()).collect();
}
