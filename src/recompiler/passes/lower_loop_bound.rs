//! `max_loop_iterations`: makes every loop end, so that no shader can hang the GPU. docs/hosts.md gives the rule.
//!
//! It runs first, so that it counts the loops of the source, and not those that lowering adds. A loop is left by an edge
//! that it has already, which keeps every value defined. The optimiser then makes the counters values.

use super::limits::check_blocks;
use super::rewrite::{sort_blocks, unchecked_builder};
use crate::Error;
use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::{Access, Arena, Block, Builder, Function, LoopHint, Op, Program, Terminator, Type, Value, Var};

/// How one loop is made to end.
#[derive(Clone, Copy)]
enum Brake {
    /// The branch that ends this block is made to take its edge out of the loop.
    Test { block: Block, leaves_if: bool },
    /// The function returns at the loop's head.
    Return,
}

pub fn lower_loop_bound(program: &mut Program, bound: u32) -> Result<bool, Error> {
    check_blocks(program)?;
    let mut changed = false;
    for func in program.functions.items_mut() {
        for (head, brake) in find_brakes(func) {
            if program.variables.len() >= Access::MAX_VARIABLES {
                // The check after the pass refuses it.
                return Ok(true);
            }
            let counter = program.variables.declare_local(Type::I32, true);
            let promises_more = |hint| matches!(hint, LoopHint::MinIterations | LoopHint::IterationMultiple);
            func.blocks[head].loop_hints.retain(|&(hint, _)| !promises_more(hint));
            match brake {
                Brake::Test { block, leaves_if } => force_test(func, block, leaves_if, counter, bound),
                Brake::Return => return_at(func, head, counter, bound),
            }
            changed = true;
        }
        sort_blocks(func);
    }
    Ok(changed)
}

/// By the heads of their loops, inner ones first. The blocks are in reverse postorder.
fn find_brakes(func: &Function) -> Vec<(Block, Brake)> {
    let predecessors = Predecessors::new(func);
    let dominators = Dominators::new(func, &predecessors);
    let (mut nest, mut brakes) = (Nest::new(func), Vec::new());
    for head in (0..func.blocks.len() as u32).rev().map(Block) {
        let latches: Vec<Block> = predecessors.of(head).iter().map(|it| it.from).filter(|&it| it >= head).collect();
        let Some(&first_latch) = latches.first() else { continue };
        if !latches.iter().all(|&latch| dominators.dominates(head, latch)) {
            brakes.push((head, Brake::Return));
            continue;
        }
        // The last block that every iteration passes.
        let mut last = first_latch;
        for &latch in &latches {
            while !dominators.dominates(last, latch) {
                last = dominators.parent(last);
            }
        }
        let mut blocks = nest.add_loop(head, latches, &predecessors);
        blocks.retain(|&block| dominators.dominates(block, last));
        let goes_round = |block: Block| func.blocks[block].terminator.edges().iter().any(|edge| edge.target == head);
        blocks.sort_by_key(|&block| (!goes_round(block), block));
        let test = blocks.into_iter().find_map(|block| as_test(func, block, head, &mut nest));
        brakes.push((head, test.unwrap_or(Brake::Return)));
    }
    // A test is found by its block, from which a return would take it.
    brakes.sort_by_key(|(_, brake)| matches!(brake, Brake::Return));
    brakes
}

fn as_test(func: &Function, block: Block, head: Block, nest: &mut Nest) -> Option<Brake> {
    let Terminator::Branch { edges, .. } = &func.blocks[block].terminator else { return None };
    let leaving = edges.iter().position(|edge| nest.outermost(edge.target) != head)?;
    let exit = &func.blocks[edges[leaving].target];
    let is_dead_end = exit.body.is_empty() && exit.terminator == Terminator::Unreachable;
    (!is_dead_end).then_some(Brake::Test { block, leaves_if: leaving == 0 })
}

/// The loops that have been found so far, as disjoint sets of blocks.
struct Nest {
    /// A head of a loop around the block, or else the block itself.
    outer: Arena<Block, Block>,
    is_head: Arena<Block, bool>,
}

impl Nest {
    fn new(func: &Function) -> Self {
        Self { outer: func.blocks.handles().collect(), is_head: Arena::filled(func.blocks.len(), false) }
    }

    fn outermost(&mut self, mut block: Block) -> Block {
        while self.outer[block] != block {
            self.outer[block] = self.outer[self.outer[block]];
            block = self.outer[block];
        }
        block
    }

    /// Gives the blocks of the loop that are in no inner one.
    fn add_loop(&mut self, head: Block, latches: Vec<Block>, predecessors: &Predecessors) -> Vec<Block> {
        self.is_head[head] = true;
        let (mut own, mut rest) = (vec![head], latches);
        while let Some(block) = rest.pop() {
            let block = self.outermost(block);
            if block != head {
                self.outer[block] = head;
                own.extend((!self.is_head[block]).then_some(block));
                rest.extend(predecessors.of(block).iter().map(|incoming| incoming.from));
            }
        }
        own
    }
}

/// Counts one more visit, and says whether `bound` came before it.
fn count(b: &mut Builder, counter: Var, bound: u32) -> Value {
    let visits = b.load_at(Type::I32, counter, 0);
    let (is_spent, more) = (b.op_const(Op::UGe, visits, bound.into()), b.op_const(Op::IAdd, visits, 1));
    let kept = b.select(is_spent, visits, more);
    b.store_at(counter, 0, kept);
    is_spent
}

fn force_test(func: &mut Function, block: Block, leaves_if: bool, counter: Var, bound: u32) {
    let own = func.blocks[block].terminator.operand().expect("a branch has a condition");
    let mut b = unchecked_builder(func, block);
    let is_spent = count(&mut b, counter, bound);
    let forced = if leaves_if {
        b.op(Op::LOr, &[own, is_spent])
    } else {
        let may_stay = b.op(Op::LNot, &[is_spent]);
        b.op(Op::LAnd, &[own, may_stay])
    };
    if let Terminator::Branch { condition, .. } = &mut func.blocks[block].terminator {
        *condition = forced;
    }
}

fn return_at(func: &mut Function, head: Block, counter: Var, bound: u32) {
    let (giving_up, rest) = (func.add_block(), func.add_block());
    let (body, ending) = (std::mem::take(&mut func.blocks[head].body), func.blocks[head].take_ending());
    func.blocks[rest].body = body;
    func.blocks[rest].set_ending(ending);
    let result = func.result;
    let zero = (result != Type::VOID).then(|| func.constant(result, 0));
    func.blocks[giving_up].terminator = Terminator::Return(zero);
    let mut b = unchecked_builder(func, head);
    let is_spent = count(&mut b, counter, bound);
    b.branch(is_spent, giving_up, rest);
}
