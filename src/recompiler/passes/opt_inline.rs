//! Inlines every call, which leaves only the entry point.

use super::rewrite::{Forwarding, sort_blocks};
use super::{Rewrite, Rewrites};
use crate::Error;
use crate::ir::{Arena, Block, Builder, Edge, Func, Function, Merge, Op, Program, Terminator, Type, Value, Values};

/// Each level of calls can double the size, so a small module could otherwise fill memory.
const MAX_INSTRUCTIONS: usize = 2_000_000;

pub fn opt_inline(program: &mut Program) -> Result<Rewrites, Error> {
    if program.functions.len() == 1 {
        return Ok(Rewrites::default());
    }
    if inlined_size(program) > MAX_INSTRUCTIONS {
        return Err(Error::TooLarge { what: "instructions once its calls are inlined", limit: MAX_INSTRUCTIONS });
    }
    let mut main = std::mem::replace(program.main_mut(), Function::placeholder());
    // Copied blocks go to the end, so this reaches the calls in them too.
    let mut results = Vec::new();
    let mut next = Block(0);
    while main.blocks.get(next).is_some() {
        inline_calls_of(&mut main, next, &program.functions, &mut results);
        next.0 += 1;
    }
    let mut forwarding = Forwarding::default();
    results.into_iter().for_each(|(call, result)| forwarding.set(call, result));
    forwarding.apply(&mut main);
    sort_blocks(&mut main);
    program.functions = std::iter::once(main).collect();
    Ok(Rewrite::InlineCalls.when(true))
}

fn inlined_size(program: &Program) -> usize {
    let mut sizes: Arena<Func, Option<usize>> = Arena::filled(program.functions.len(), None);
    let mut stack = vec![Program::MAIN];
    while let Some(&top) = stack.last() {
        let func = &program.functions[top];
        let callees = || func.instructions().filter(|&v| func.op(v) == Op::Call).map(|call| func.inst(call).callee());
        let depth = stack.len();
        if sizes[top].is_none() {
            stack.extend(callees().filter(|&callee| sizes[callee].is_none()));
            if stack.len() > depth {
                continue;
            }
            // The whole arena counts, since a copy makes a table that long.
            let own = func.value_count() + func.blocks.len();
            sizes[top] = Some(callees().filter_map(|callee| sizes[callee]).fold(own, usize::saturating_add));
        }
        stack.pop();
    }
    sizes[Program::MAIN].unwrap_or(0)
}

fn inline_calls_of(
    main: &mut Function,
    block: Block,
    functions: &Arena<Func, Function>,
    results: &mut Vec<(Value, Value)>,
) {
    if main.blocks[block].body.iter().all(|&value| main.op(value) != Op::Call) {
        return;
    }
    let data = &mut main.blocks[block];
    let (body, ending) = (std::mem::take(&mut data.body), data.take_ending());
    let mut b = Builder::new(main, block);
    for value in body {
        if b.func.op(value) != Op::Call {
            b.func.blocks[b.block].body.push(value);
            continue;
        }
        let callee = &functions[b.func.inst(value).callee()];
        let after = b.func.add_block();
        if callee.result != Type::VOID {
            results.push((value, b.func.add_param(after, callee.result)));
        }
        // Invocations that return at different places meet again after the call.
        if !returns_only_at_its_end(callee) {
            let start = b.func.add_block();
            b.jump(start, &[]);
            b.block = start;
            b.func.blocks[start].merge = Merge::Selection(after);
        }
        let args = Values::from_slice(b.func.args(value));
        let entry = copy_body(b.func, callee, after);
        b.jump(entry, &args);
        b.block = after;
    }
    b.func.blocks[b.block].set_ending(ending);
}

/// Whether its one return comes after all its constructs, and is in none.
fn returns_only_at_its_end(func: &Function) -> bool {
    let mut last = Function::ENTRY;
    loop {
        let data = &func.blocks[last];
        let jump = if let Terminator::Jump(edge) = &data.terminator { Some(edge.target) } else { None };
        match data.merge.block().or(jump).filter(|&next| next > last) {
            Some(next) => last = next,
            None => break,
        }
    }
    func.blocks.iter().all(|(block, data)| block == last || !matches!(data.terminator, Terminator::Return(_)))
}

/// Copies `callee` into `main`, with its returns jumping to `after`, and gives the copy's entry.
fn copy_body(main: &mut Function, callee: &Function, after: Block) -> Block {
    let first = main.blocks.len() as u32;
    let copy_of = |block: Block| Block(first + block.0);
    let mut copies = Arena::filled(callee.value_count(), Value(0));
    let mapped = |main: &mut Function, copies: &Arena<Value, Value>, value| match callee.lane_bits(value) {
        Some(bits) => main.constant_of_lanes(callee.ty(value), &bits),
        None => copies[value],
    };
    let mut args = Vec::new();
    for data in callee.blocks.items() {
        let block = main.add_block();
        main.blocks[block].body.reserve(data.body.len());
        for &param in &data.params {
            copies[param] = main.add_param(block, callee.ty(param));
        }
        for &value in &data.body {
            let inst = callee.inst(value);
            args.clear();
            args.extend(callee.args(value).iter().map(|&arg| mapped(main, &copies, arg)));
            copies[value] = main.create(inst.op, inst.ty, inst.flags, inst.imm, &args);
            main.blocks[block].body.push(copies[value]);
        }
        let mut terminator = data.terminator.clone();
        terminator.map_uses(|value| mapped(main, &copies, value));
        terminator.edges_mut().iter_mut().for_each(|edge| edge.target = copy_of(edge.target));
        if let Terminator::Return(result) = terminator {
            terminator = Terminator::Jump(Edge::new(after, result.as_slice()));
        }
        main.blocks[block].terminator = terminator;
        main.blocks[block].loop_hints.clone_from(&data.loop_hints);
        main.blocks[block].flatten = data.flatten;
        main.blocks[block].merge = match data.merge {
            Merge::None => Merge::None,
            Merge::Selection(merge) => Merge::Selection(copy_of(merge)),
            Merge::Loop { exit, .. } => Merge::Loop { exit: copy_of(exit), latch: None },
        };
    }
    copy_of(Function::ENTRY)
}
