//! Gives any control-flow graph the structure that SPIR-V demands, without copying an instruction.
//!
//! 1. `reducible` gives each loop one entry.
//! 2. `loops` finds the loops, and gives each a header and a latch of its own.
//! 3. `placement` puts each block inside the construct of an earlier block, or after it.
//! 4. `scopes` turns that tree into nested constructs, and decides how each edge gets out of them.
//! 5. `routes` rewires the edges. SPIR-V can leave only the innermost loop or switch, so an edge that goes further
//!    notes its target in one variable, which each construct on its way tests once.
//! 6. `repair` passes a value through a variable wherever its definition has stopped dominating a use.
//! 7. `tidy` takes out the blocks and selections that a loop can do without.
//!
//! The output grows by a constant for each block, edge and use: no value is threaded through the levels of a nest.

mod arms;
mod loops;
mod placement;
mod reducible;
mod repair;
mod routes;
mod scopes;
mod spill;
mod tidy;

use super::rewrite::{any_instruction, sort_blocks};
use crate::Error;
use crate::ir::{Edge, Function, Merge, Program, Terminator, Traits, cfg};

/// SPIR-V's limit.
const MAX_SWITCH_CASES: usize = 16_383;

pub fn structurize(program: &mut Program) -> Result<bool, Error> {
    let has_branches = program.functions.items().iter().any(|func| func.blocks.len() > 1);
    // Not the survey's answer, since the optimiser may have removed them all.
    let is_convergent = has_branches && any_instruction(program, |func, value| func.op(value).is(Traits::CONVERGENT));
    let Program { functions, variables, .. } = program;
    for func in functions.items_mut() {
        if func.blocks.len() == 1 {
            func.blocks[Function::ENTRY].merge = Merge::None;
            continue;
        }
        let has_dispatcher = reducible::make_reducible(func, variables);
        split_wide_switches(func);
        loops::isolate_headers_and_latches(func);
        let loops = loops::Loops::new(func);
        let mut placement = placement::Placement::new(func, &loops, is_convergent);
        let scopes = scopes::Scopes::new(func, &loops, &mut placement)?;
        let has_routes = routes::rewire(func, variables, &placement, &scopes);
        if has_dispatcher || has_routes {
            sort_structured(func);
            repair::repair_dominance(func, variables);
        }
        tidy::tidy_loops(func);
        sort_structured(func);
    }
    Ok(true)
}

/// Orders the blocks of a structured function as its source would be written: each construct, then its merge block.
pub fn sort_structured(func: &mut Function) {
    let order = cfg::reverse_postorder_by(func.blocks.len(), |block, nth| {
        let data = &func.blocks[block];
        let (merge, latch) = match data.merge {
            Merge::None => (block, block),
            Merge::Selection(merge) => (merge, block),
            Merge::Loop { exit, latch } => (exit, latch.unwrap_or(block)),
        };
        match nth {
            0 => Some(merge),
            1 => Some(latch),
            _ => data.terminator.edges().iter().nth_back(nth - 2).map(|edge| edge.target),
        }
    });
    func.reorder_blocks(&order);
}

/// The cases past the limit go to another switch, behind the default.
fn split_wide_switches(func: &mut Function) {
    let count = func.blocks.len();
    for block in func.blocks.handles() {
        while func.blocks[block].terminator.edges().len() > MAX_SWITCH_CASES + 1 {
            let overflow = func.add_block();
            let Terminator::Switch { selector, cases, edges } = &mut func.blocks[block].terminator else { break };
            let kept = cases.len() - MAX_SWITCH_CASES;
            let mut moved = vec![std::mem::replace(&mut edges[0], Edge::from(overflow))];
            moved.extend(edges.drain(kept + 1..));
            func.blocks[overflow].terminator =
                Terminator::Switch { selector: *selector, cases: cases.split_off(kept), edges: moved };
        }
    }
    if func.blocks.len() != count {
        sort_blocks(func);
    }
}
