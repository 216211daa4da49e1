//! SSA construction: turns the scalars of locals that are only accessed at fixed places into values.
//!
//! Parameters go at the iterated dominance frontier of the stores (Cytron et al.), for the scalars that some block
//! reads before it writes them. A scalar that would need far more arguments than it has accesses stays in memory, so the
//! program grows linearly. Runs on an inlined, scalarized program.

use super::rewrite::Forwarding;
use super::{Rewrite, Rewrites};
use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::{Arena, Block, Function, Op, Program, Type, Value, Var, VariableKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// One scalar of a local.
struct Cell {
    ty: Type,
    stored_in: SmallVec<[Block; 4]>,
    crosses_blocks: bool,
    accesses: usize,
}

type CellId = usize;

/// How many edge arguments a cell may cost.
const FREE_ARGUMENTS: usize = 64;
const ARGUMENTS_PER_ACCESS: usize = 8;

pub fn opt_ssa(program: &mut Program) -> Rewrites {
    let promotable = promotable_locals(program);
    let func = program.main_mut();
    let (cells, mut cell_of) = find_cells(func, &promotable);
    if cells.is_empty() {
        return Rewrites::default();
    }
    let predecessors = Predecessors::new(func);
    let dominators = Dominators::new(func, &predecessors);
    let (joins, is_promoted) = place_params(&cells, &predecessors, &frontiers(func, &predecessors, &dominators));
    if !is_promoted.contains(&true) {
        return Rewrites::default();
    }
    cell_of.items_mut().iter_mut().for_each(|cell| *cell = cell.filter(|&id| is_promoted[id]));
    rename(func, &dominators, &cells, &cell_of, &joins);
    Rewrite::PromoteLocals.when(true)
}

fn promotable_locals(program: &Program) -> Arena<Var, bool> {
    let is_local = program.variables.items().iter().map(|variable| matches!(variable.kind, VariableKind::Local(_)));
    let mut promotable: Arena<Var, bool> = is_local.collect();
    let func = program.main();
    for value in func.instructions().filter(|&value| matches!(func.op(value), Op::Load | Op::Store)) {
        let access = func.inst(value).access();
        promotable[access.var] &= access.stride == 0 && !func.accessed_type(value).is_vector();
    }
    promotable
}

fn find_cells(func: &Function, promotable: &Arena<Var, bool>) -> (Vec<Cell>, Arena<Value, Option<CellId>>) {
    let (mut cells, mut by_place) = (Vec::<Cell>::new(), FxHashMap::default());
    let mut cell_of = Arena::filled(func.value_count(), None);
    for (block, data) in func.blocks.iter() {
        for &value in &data.body {
            let inst = func.inst(value);
            if !matches!(inst.op, Op::Load | Op::Store) || !promotable[inst.access().var] {
                continue;
            }
            let id = *by_place.entry(inst.imm).or_insert_with(|| {
                cells.push(Cell {
                    ty: func.accessed_type(value),
                    stored_in: SmallVec::new(),
                    crosses_blocks: false,
                    accesses: 0,
                });
                cells.len() - 1
            });
            cell_of[value] = Some(id);
            let cell = &mut cells[id];
            cell.accesses += 1;
            if cell.stored_in.last() != Some(&block) {
                if inst.op == Op::Store { cell.stored_in.push(block) } else { cell.crosses_blocks = true }
            }
        }
    }
    (cells, cell_of)
}

type Frontiers = Arena<Block, SmallVec<[Block; 2]>>;

fn frontiers(func: &Function, predecessors: &Predecessors, dominators: &Dominators) -> Frontiers {
    let mut frontiers = Frontiers::filled(func.blocks.len(), SmallVec::new());
    for join in func.blocks.handles() {
        for incoming in predecessors.of(join) {
            let mut block = incoming.from;
            while block != dominators.parent(join) && frontiers[block].last() != Some(&join) {
                frontiers[block].push(join);
                block = dominators.parent(block);
            }
        }
    }
    frontiers
}

/// The cells for which each block gets a parameter, and whether each cell becomes values at all.
fn place_params(
    cells: &[Cell],
    predecessors: &Predecessors,
    frontiers: &Frontiers,
) -> (Arena<Block, Vec<CellId>>, Vec<bool>) {
    let mut joins: Arena<Block, Vec<CellId>> = Arena::filled(frontiers.len(), Vec::new());
    let mut is_promoted = vec![true; cells.len()];
    let mut reached = Vec::new();
    for (id, cell) in cells.iter().enumerate().filter(|(_, cell)| cell.crosses_blocks) {
        let (mut next, mut arguments) = (0, 0);
        reached.clear();
        reached.extend_from_slice(&cell.stored_in);
        while let Some(&block) = reached.get(next).filter(|_| is_promoted[id]) {
            next += 1;
            for &join in &frontiers[block] {
                if joins[join].last() != Some(&id) {
                    joins[join].push(id);
                    reached.push(join);
                    arguments += predecessors.of(join).len();
                }
            }
            is_promoted[id] = arguments <= FREE_ARGUMENTS + ARGUMENTS_PER_ACCESS * cell.accesses;
        }
        if !is_promoted[id] {
            reached[cell.stored_in.len()..].iter().for_each(|&join| _ = joins[join].pop());
        }
    }
    (joins, is_promoted)
}

fn rename(
    func: &mut Function,
    dominators: &Dominators,
    cells: &[Cell],
    cell_of: &Arena<Value, Option<CellId>>,
    joins: &Arena<Block, Vec<CellId>>,
) {
    let mut forwarding = Forwarding::new(func);
    // Zero is right for a zeroed local, and as good as any value for the others.
    let mut current: Vec<Value> = cells.iter().map(|cell| func.constant(cell.ty, 0)).collect();
    let mut undo: Vec<(Block, CellId, Value)> = Vec::new();
    let mut preorder = vec![Function::ENTRY; func.blocks.len()];
    func.blocks.handles().for_each(|block| preorder[dominators.preorder(block) as usize] = block);
    for block in preorder {
        while let Some((_, id, earlier)) = undo.pop_if(|(owner, ..)| !dominators.dominates(*owner, block)) {
            current[id] = earlier;
        }
        for &id in &joins[block] {
            let param = func.add_param(block, cells[id].ty);
            undo.push((block, id, std::mem::replace(&mut current[id], param)));
        }
        let mut data = std::mem::take(&mut func.blocks[block]);
        data.body.retain(|&value| {
            forwarding.resolve_args(func, value);
            match cell_of[value] {
                None => return true,
                Some(id) if func.op(value) == Op::Load => forwarding.set(value, current[id]),
                Some(id) => undo.push((block, id, std::mem::replace(&mut current[id], func.args(value)[1]))),
            }
            false
        });
        data.terminator.map_uses(|value| forwarding.resolve(value));
        for edge in data.terminator.edges_mut() {
            edge.args.extend(joins[edge.target].iter().map(|&id| current[id]));
        }
        func.blocks[block] = data;
    }
}
