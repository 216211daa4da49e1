//! Gives each cycle that has several entries a single one: a switch that all edges to the old entries go through.

use super::spill::Spill;
use crate::ir::cfg::{Dominators, Incoming, Predecessors};
use crate::ir::{Arena, Block, Edge, Function, Terminator, Type, Variables};
use crate::passes::rewrite::{sort_blocks, unchecked_builder};

/// Says whether there was such a cycle.
pub fn make_reducible(func: &mut Function, variables: &mut Variables) -> bool {
    if func.blocks.iter().all(|(block, data)| data.terminator.edges().iter().all(|edge| edge.target > block)) {
        return false;
    }
    let predecessors = Predecessors::new(func);
    let dominators = Dominators::new(func, &predecessors);
    let closes_a_natural_loop = |block, edge: &Incoming| edge.from < block || dominators.dominates(block, edge.from);
    if func.blocks.handles().all(|block| predecessors.of(block).iter().all(|edge| closes_a_natural_loop(block, edge))) {
        return false;
    }
    for entries in cycles_with_several_entries(func, &predecessors) {
        add_dispatcher(func, variables, &predecessors, &entries);
    }
    sort_blocks(func);
    true
}

/// The entries of each strongly connected component that has several, then likewise within each component once the
/// edges to its entries are gone. No block is an entry twice.
fn cycles_with_several_entries(func: &Function, predecessors: &Predecessors) -> Vec<Vec<Block>> {
    let mut search = Components { region: Arena::filled(func.blocks.len(), 0), regions: 1 };
    let mut pending = vec![func.blocks.handles().collect::<Vec<_>>()];
    let mut found = Vec::new();
    while let Some(blocks) = pending.pop() {
        for component in search.split(func, predecessors, &blocks).into_iter().filter(|component| component.len() > 1) {
            let region = search.region[component[0]];
            let is_entry =
                |&block: &Block| predecessors.of(block).iter().any(|edge| search.region[edge.from] != region);
            let (mut entries, inner): (Vec<Block>, Vec<Block>) = component.into_iter().partition(is_entry);
            pending.push(inner);
            if entries.len() > 1 {
                entries.sort_unstable();
                found.push(entries);
            }
        }
    }
    found
}

/// Kosaraju's algorithm, on one subset of the blocks at a time.
struct Components {
    /// Tells the subsets apart, and the blocks that a search has seen from those that it has not.
    region: Arena<Block, u32>,
    regions: u32,
}

impl Components {
    fn new_region(&mut self) -> u32 {
        self.regions += 1;
        self.regions
    }

    /// Leaves each component in a region of its own.
    fn split(&mut self, func: &Function, predecessors: &Predecessors, blocks: &[Block]) -> Vec<Vec<Block>> {
        let (unseen, seen) = (self.new_region(), self.new_region());
        blocks.iter().for_each(|&block| self.region[block] = unseen);
        let (mut finished, mut stack) = (Vec::new(), Vec::new());
        for &root in blocks {
            if self.claim(root, unseen, seen) {
                stack.push((root, func.blocks[root].terminator.edges().iter()));
            }
            while let Some((block, edges)) = stack.last_mut() {
                match edges.find(|edge| self.claim(edge.target, unseen, seen)) {
                    Some(edge) => stack.push((edge.target, func.blocks[edge.target].terminator.edges().iter())),
                    None => {
                        finished.push(*block);
                        stack.pop();
                    }
                }
            }
        }
        let mut components = Vec::new();
        for root in finished.into_iter().rev() {
            let region = self.new_region();
            if !self.claim(root, seen, region) {
                continue;
            }
            let (mut component, mut next) = (vec![root], 0);
            while let Some(&block) = component.get(next) {
                next += 1;
                let sources = predecessors.of(block).iter().map(|edge| edge.from);
                component.extend(sources.filter(|&source| self.claim(source, seen, region)));
            }
            components.push(component);
        }
        components
    }

    fn claim(&mut self, block: Block, from: u32, to: u32) -> bool {
        let is_free = self.region[block] == from;
        if is_free {
            self.region[block] = to;
        }
        is_free
    }
}

fn add_dispatcher(func: &mut Function, variables: &mut Variables, predecessors: &Predecessors, entries: &[Block]) {
    let dispatcher = func.add_block();
    let selector = func.add_param(dispatcher, Type::I32);
    for (number, &entry) in (0..).zip(entries) {
        let spill = Spill::params_of(func, variables, entry);
        let mut onward = Edge::new(dispatcher, &[func.constant(Type::I32, number)]);
        let to_dispatcher = onward.clone();
        for &incoming in predecessors.of(entry) {
            let args = incoming.get(func).args.clone();
            if !args.is_empty() {
                onward = Edge::from(func.add_block());
                let mut b = unchecked_builder(func, onward.target);
                spill.store(&mut b, &args);
                b.terminate(Terminator::Jump(to_dispatcher.clone()));
            }
            func.blocks[incoming.from].terminator.edges_mut()[incoming.edge as usize] = onward.clone();
        }
    }
    let (cases, edges) = ((1..entries.len() as u32).collect(), entries.iter().map(|&entry| entry.into()).collect());
    func.blocks[dispatcher].terminator = Terminator::Switch { selector, cases, edges };
}
