//! Steps on stages, functions and blocks.

use super::{Edit, each_instruction, functions, rebuild};
use crate::case::Case;
use crate::language::ir::shrink::copy::append_blocks;
use crate::language::ir::shrink::tidy::replace_values;
use shadewright_recompiler::ir::{
    Block, BlockData, Edge, Func, Function, Merge, Op, Stage, Terminator, Traits, Type, Value,
};

pub fn drop_stages(case: &mut Case, edit: &mut Edit<'_>) {
    if case.source.programs().len() < 2 {
        return;
    }
    let (first, control) =
        (case.source.programs()[0].clone(), case.source.programs().iter().find(|it| it.stage == Stage::TessControl));
    let shared = control.map(|control| control.modes);
    case.source.programs_mut().retain(|_| !edit.takes_next());
    let has = |case: &Case, stage| case.source.programs().iter().any(|program| program.stage == stage);
    if !has(case, Stage::TessEval) {
        case.source.programs_mut().retain(|program| program.stage != Stage::TessControl);
    } else if let Some(shared) = shared.filter(|_| !has(case, Stage::TessControl)) {
        // Either tessellation stage may have declared the modes of both.
        for program in case.source.programs_mut().iter_mut().filter(|program| program.stage == Stage::TessEval) {
            let modes = &mut program.modes;
            modes.tess_primitive = modes.tess_primitive.or(shared.tess_primitive);
            modes.output_vertices = modes.output_vertices.max(shared.output_vertices);
        }
    }
    if case.source.programs().is_empty() {
        case.source.programs_mut().push(first);
    }
}

/// An effect whose result is in use stays.
pub fn drop_effects(case: &mut Case, edit: &mut Edit<'_>) {
    for (_, func) in functions(case) {
        let mut is_used = vec![false; func.value_count()];
        let operands = func.instructions().flat_map(|value| func.args(value).iter().copied());
        let uses = operands.chain(func.blocks.items().iter().flat_map(|block| block.terminator.uses()));
        uses.for_each(|value| is_used[value.0 as usize] = true);
        for block in func.blocks.handles() {
            let mut body = std::mem::take(&mut func.blocks[block].body);
            body.retain(|&value| is_used[value.0 as usize] || !func.op(value).is(Traits::EFFECT) || !edit.takes_next());
            func.blocks[block].body = body;
        }
    }
}

/// Leaves only the blocks that some invocation ran, which changes no value.
pub fn drop_untaken_edges(case: &mut Case, edit: &mut Edit<'_>) {
    for (site, func) in functions(case) {
        for block in func.blocks.items_mut() {
            let edges = block.terminator.edges();
            let taken: Vec<Edge> = edges.iter().filter(|edge| edit.was_reached(site, edge.target)).cloned().collect();
            if let [only] = &taken[..]
                && edges.len() > 1
                && edit.takes_next()
            {
                decide(block, only.clone());
            }
        }
    }
}

/// `choose` picks the edge that stays, given how many there are.
pub fn decide_branches(case: &mut Case, edit: &mut Edit<'_>, choose: fn(usize) -> usize) {
    for block in functions(case).flat_map(|(_, func)| func.blocks.items_mut()) {
        let edges = block.terminator.edges();
        if block.terminator.operand().is_some() && !edges.is_empty() && edit.takes_next() {
            decide(block, edges[choose(edges.len())].clone());
        }
    }
}

fn decide(block: &mut BlockData, edge: Edge) {
    (block.terminator, block.merge) = (Terminator::Jump(edge), Merge::None);
}

pub fn drop_switch_cases(case: &mut Case, edit: &mut Edit<'_>) {
    for block in functions(case).flat_map(|(_, func)| func.blocks.items_mut()) {
        if let Terminator::Switch { cases, edges, .. } = &mut block.terminator {
            for position in (0..cases.len()).rev().filter(|_| edit.takes_next()) {
                cases.remove(position);
                edges.remove(position + 1);
            }
        }
    }
}

/// On a back edge, this leaves the first round of a loop.
pub fn return_early(case: &mut Case, edit: &mut Edit<'_>) {
    for (_, func) in functions(case) {
        let result = (func.result != Type::VOID).then(|| func.constant(func.result, 0));
        for block in func.blocks.items_mut() {
            if !matches!(block.terminator, Terminator::Return(_)) && edit.takes_next() {
                (block.terminator, block.merge) = (Terminator::Return(result), Merge::None);
            }
        }
    }
}

/// Sends the edges to a block that only jumps on to where it leads.
pub fn skip_empty_blocks(case: &mut Case, edit: &mut Edit<'_>) {
    for (_, func) in functions(case) {
        for empty in func.blocks.handles().skip(1) {
            let BlockData { params, body, terminator: Terminator::Jump(onward), .. } = func.blocks[empty].clone()
            else {
                continue;
            };
            if !body.is_empty() || !edit.takes_next() {
                continue;
            }
            let edges = func.blocks.items_mut().iter_mut().flat_map(|block| block.terminator.edges_mut());
            for edge in edges.filter(|edge| edge.target == empty) {
                let passed =
                    |arg: &Value| params.iter().position(|param| param == arg).map_or(*arg, |at| edge.args[at]);
                *edge = Edge { target: onward.target, args: onward.args.iter().map(passed).collect() };
            }
        }
    }
}

pub fn drop_merges(case: &mut Case, edit: &mut Edit<'_>) {
    functions(case).flat_map(|(_, func)| func.blocks.items_mut()).for_each(|block| edit.reset(&mut block.merge));
}

pub fn inline_calls(case: &mut Case, edit: &mut Edit<'_>) {
    for program in case.source.programs_mut() {
        let callees = program.functions.clone();
        for func in program.functions.items_mut() {
            let calls: Vec<Value> = func.instructions().filter(|&value| func.op(value) == Op::Call).collect();
            for call in calls.into_iter().filter(|_| edit.takes_next()) {
                inline(func, call, &callees[func.inst(call).callee()]);
            }
        }
    }
}

fn inline(func: &mut Function, call: Value, callee: &Function) {
    let locate = |(block, data): (Block, &BlockData)| Some((block, data.body.iter().position(|&it| it == call)?));
    let Some((block, position)) = func.blocks.iter().find_map(locate) else { return };
    let (rest, entry) = (func.add_block(), append_blocks(callee, func));
    for copied in &mut func.blocks.items_mut()[entry.0 as usize..] {
        if let Terminator::Return(result) = copied.terminator {
            copied.terminator = Terminator::Jump(Edge::new(rest, result.as_slice()));
        }
    }
    let jump = Terminator::Jump(Edge::new(entry, func.args(call)));
    let head = &mut func.blocks[block];
    let body = head.body.drain(position..).skip(1).collect();
    let terminator = std::mem::replace(&mut head.terminator, jump);
    let merge = if matches!(head.merge, Merge::Selection(_)) { std::mem::take(&mut head.merge) } else { Merge::None };
    func.blocks[rest] = BlockData { body, terminator, merge, ..BlockData::default() };
    if callee.result != Type::VOID {
        // As a parameter of the new block it is listed again, and its uses stay as they are.
        let result = func.create(Op::Param, callee.result, Default::default(), 0, &[]);
        *func.inst_mut(call) = *func.inst(result);
        func.blocks[rest].params.push(call);
    }
}

/// Makes a function's parameter a constant, and takes it out of the calls.
pub fn drop_parameters(case: &mut Case, edit: &mut Edit<'_>) {
    let mut dropped: Vec<(usize, Func, usize)> = Vec::new();
    for (site, func) in functions(case) {
        for position in (0..func.blocks[Function::ENTRY].params.len()).rev() {
            if edit.takes_next() {
                let param = func.blocks[Function::ENTRY].params.remove(position);
                let constant = func.constant_of_lanes(func.ty(param), &edit.traced(site, param).unwrap_or_default());
                replace_values(func, &[(param, constant)].into_iter().collect());
                dropped.push((site.stage, site.func, position));
            }
        }
    }
    each_instruction(case, |site, func, value| {
        let inst = *func.inst(value);
        if inst.op == Op::Call {
            let stays = |(position, _): &(usize, Value)| !dropped.contains(&(site.stage, inst.callee(), *position));
            let args: Vec<_> = func.args(value).iter().copied().enumerate().filter(stays).map(|(_, arg)| arg).collect();
            rebuild(func, value, inst.imm, &args);
        }
    });
}

/// What a source asks of its loops and selections, and of its discards.
pub fn drop_controls(case: &mut Case, edit: &mut Edit<'_>) {
    for block in functions(case).flat_map(|(_, func)| func.blocks.items_mut()) {
        edit.reset(&mut block.loop_hints);
        edit.reset(&mut block.flatten);
        if matches!(block.terminator, Terminator::Terminate) && edit.takes_next() {
            block.terminator = Terminator::Discard;
        }
    }
}
