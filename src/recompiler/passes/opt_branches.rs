//! Branch simplification: decided branches, empty blocks, parameters with one value and straight chains of blocks.
//!
//! Nothing is copied or speculated, and the source's merge points stay blocks of their own.

use super::opt_dead_code::retain_params;
use super::rewrite::{Forwarding, sort_blocks};
use super::{Rewrite, Rewrites};
use crate::ir::cfg::Predecessors;
use crate::ir::{Arena, Block, Builder, Edge, Function, Merge, Op, Program, Terminator, Value};

pub fn opt_branches(program: &mut Program) -> Rewrites {
    let func = program.main_mut();
    if func.blocks.len() == 1 {
        return Rewrites::default();
    }
    let mut rules = skip_empty_blocks_and_decide(func);
    if !rules.is_empty() {
        sort_blocks(func);
    }
    rules |= Rewrite::BlockForwardParams.when(forward_single_valued_params(func));
    if join_chains(func) {
        sort_blocks(func);
        rules.insert(Rewrite::BlockJoin);
    }
    rules
}

/// How many blocks name each as their merge point.
fn merge_points(func: &Function) -> Arena<Block, u32> {
    let mut headers = Arena::filled(func.blocks.len(), 0);
    func.blocks.items().iter().filter_map(|block| block.merge.block()).for_each(|merge| headers[merge] += 1);
    headers
}

/// From the last block back, so that one step takes an edge past a whole chain of empty blocks.
fn skip_empty_blocks_and_decide(func: &mut Function) -> Rewrites {
    let headers = merge_points(func);
    let mut rules = Rewrites::default();
    for block in func.blocks.handles().rev() {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target > block && headers[edge.target] == 0) {
            let next = &func.blocks[edge.target];
            if let Terminator::Jump(onward) = &next.terminator
                && onward.target != edge.target
                && next.body.is_empty()
                && next.params.is_empty()
                && next.merge == Merge::None
            {
                *edge = onward.clone();
                rules.insert(Rewrite::BranchSkipEmpty);
            }
        }
        let may_flatten = func.blocks[block].flatten != Some(false);
        let mut b = Builder::new(func, block);
        if let Some(rule) = decide(&mut b, &mut terminator, may_flatten) {
            rules.insert(rule);
        }
        b.terminate(terminator);
    }
    rules
}

fn decide(b: &mut Builder, terminator: &mut Terminator, may_flatten: bool) -> Option<Rewrite> {
    let (rule, only) = match terminator {
        Terminator::Branch { condition, edges } => match b.func.bits(*condition) {
            Some(bits) => (Rewrite::BranchKnown, edges[usize::from(bits == 0)].clone()),
            None if edges[0].target == edges[1].target && (may_flatten || edges[0] == edges[1]) => {
                let choose = |(&x, &y): (&Value, &Value)| {
                    if x == y {
                        return x;
                    }
                    let conditions = b.splat(*condition, b.ty(x).lanes());
                    b.select(conditions, x, y)
                };
                let args = edges[0].args.iter().zip(&edges[1].args).map(choose).collect();
                (Rewrite::BranchOneTarget, Edge { target: edges[0].target, args })
            }
            None if b.func.op(*condition) == Op::LNot => {
                *condition = b.func.args(*condition)[0];
                edges.swap(0, 1);
                return Some(Rewrite::BranchNegated);
            }
            None => return None,
        },
        Terminator::Switch { selector, cases, edges } => match b.func.bits(*selector) {
            Some(bits) => {
                let taken = cases.iter().position(|&case| u64::from(case) == bits).map_or(0, |at| at + 1);
                (Rewrite::SwitchKnown, edges[taken].clone())
            }
            None if edges[1..].iter().all(|edge| *edge == edges[0]) => (Rewrite::SwitchOneTarget, edges[0].clone()),
            None if edges[1..].contains(&edges[0]) => {
                let mut others = edges[1..].iter();
                cases.retain(|_| others.next() != Some(&edges[0]));
                let default = edges[0].clone();
                edges.retain(|edge| *edge != default);
                edges.insert(0, default);
                return Some(Rewrite::SwitchCaseAsDefault);
            }
            None => return None,
        },
        _ => return None,
    };
    *terminator = Terminator::Jump(only);
    Some(rule)
}

/// Optimistic, so that it sees through parameters that only hand a value round a loop to each other.
fn forward_single_valued_params(func: &mut Function) -> bool {
    if func.blocks.items().iter().all(|block| block.params.is_empty()) {
        return false;
    }
    let predecessors = Predecessors::new(func);
    let params =
        || func.blocks.iter().flat_map(|(block, data)| data.params.iter().enumerate().map(move |param| (block, param)));
    // What each value is known to equal: nothing yet, another value, or for good only itself.
    let mut equals: Arena<Value, Option<Value>> =
        (0..func.value_count() as u32).map(|value| Some(Value(value))).collect();
    params().for_each(|(_, (_, &param))| equals[param] = None);
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for (block, (position, &param)) in params() {
            if equals[param] == Some(param) {
                continue;
            }
            let args = predecessors.of(block).iter().map(|edge| edge.get(func).args[position]);
            let known = args.filter(|&arg| arg != param).filter_map(|arg| equals[arg]);
            let value = known.reduce(|a, b| if a == b { a } else { param });
            is_settled &= std::mem::replace(&mut equals[param], value) == value;
        }
    }
    let mut forwarding = Forwarding::default();
    params().for_each(|(_, (_, &param))| forwarding.set(param, equals[param].unwrap_or(param)));
    let changed = retain_params(func, |param| forwarding.resolve(param) == param);
    if changed {
        forwarding.apply(func);
    }
    changed
}

fn join_chains(func: &mut Function) -> bool {
    let (mut headers, mut sources) = (merge_points(func), Arena::filled(func.blocks.len(), 0u32));
    func.blocks.items().iter().flat_map(|block| block.terminator.edges()).for_each(|edge| sources[edge.target] += 1);
    let mut changed = false;
    for block in func.blocks.handles() {
        while let Terminator::Jump(Edge { target, args }) = &func.blocks[block].terminator {
            let (target, has_merge) = (*target, func.blocks[block].merge != Merge::None);
            let merges_collide = has_merge && func.blocks[target].merge != Merge::None;
            if sources[target] > 1 || !args.is_empty() || merges_collide {
                break;
            }
            // A construct that has become straight code needs its merge point no longer.
            if func.blocks[block].merge.block() == Some(target) {
                func.blocks[block].merge = Merge::None;
                headers[target] -= 1;
                changed = true;
                continue;
            } else if headers[target] > 0 {
                break;
            }
            let next = std::mem::take(&mut func.blocks[target]);
            let data = &mut func.blocks[block];
            data.body.extend(next.body);
            (data.terminator, data.flatten) = (next.terminator, next.flatten);
            if !has_merge {
                data.merge = next.merge;
            }
            changed = true;
        }
    }
    changed
}
