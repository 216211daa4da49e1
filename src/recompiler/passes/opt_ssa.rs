//! SSA construction: turns the scalars of locals that are only accessed at fixed places into values.
//!
//! Parameters go at the iterated dominance frontier of the stores (Cytron et al.), for the scalars that some block
//! reads before it writes them. A scalar that would need far more arguments than it has accesses stays in memory, so the
//! program grows linearly. Runs on an inlined program.

use super::rewrite::{Forwarding, unchecked_builder};
use super::{Rewrite, Rewrites};
use crate::ir::cfg::{Dominators, Predecessors};
use crate::ir::{Arena, Block, Builder, Function, Op, Program, Type, Value, Var, VariableKind, each_lane};
use smallvec::SmallVec;
use std::ops::Range;

/// How many edge arguments a cell may cost.
const FREE_ARGUMENTS: usize = 64;
const ARGUMENTS_PER_ACCESS: usize = 8;
/// A local that spans more scalars than this for each access has cells only for those that are accessed.
const CELLS_PER_ACCESS: usize = 8;
/// Frontiers grow with the square of the depth of loops. Past this many entries, the locals stay in memory.
const MAX_FRONTIER_ENTRIES: usize = 1 << 24;

type CellId = u32;

/// One scalar of a local.
struct Cell {
    ty: Type,
    stored_in: SmallVec<[Block; 4]>,
    crosses_blocks: bool,
    is_promoted: bool,
    accesses: usize,
}

struct Cells {
    all: Vec<Cell>,
    layouts: Arena<Var, Option<Layout>>,
    /// The scalars that are accessed in sparse locals, in order. Theirs are the first cells.
    sparse: Vec<(Var, u32)>,
}

#[derive(Clone, Copy)]
enum Layout {
    /// What to add to an offset to get its cell. It may wrap.
    Dense(u32),
    Sparse,
}

/// How the program accesses each local.
#[derive(Default)]
pub struct Locals {
    spans: Arena<Var, Span>,
    has_costly_cells: bool,
}

#[derive(Clone, Default)]
struct Span {
    scalars: Range<u32>,
    accesses: usize,
    is_indexed: bool,
}

impl Span {
    fn has_cells(&self) -> bool {
        self.accesses > 0 && !self.is_indexed
    }

    fn is_sparse(&self) -> bool {
        self.has_cells() && self.scalars.len() > CELLS_PER_ACCESS * self.accesses
    }
}

impl Locals {
    pub fn of(program: &Program) -> Self {
        let (func, variables) = (program.main(), &program.variables);
        let is_local = |var| matches!(variables[var].kind, VariableKind::Local(_));
        if !variables.handles().any(is_local) {
            return Self::default();
        }
        let mut spans = Arena::filled(variables.len(), Span::default());
        for &value in func.blocks.items().iter().flat_map(|block| &block.body) {
            let access = func.inst(value).access();
            if matches!(func.op(value), Op::Load | Op::Store) && is_local(access.var) {
                let span = &mut spans[access.var];
                let start = if span.accesses == 0 { access.offset } else { access.offset.min(span.scalars.start) };
                span.scalars = start..span.scalars.end.max(access.offset + func.accessed_type(value).lanes());
                span.accesses += 1;
                span.is_indexed |= access.stride != 0;
            }
        }
        Self { spans, has_costly_cells: false }
    }

    pub fn are_promotable(&self) -> bool {
        self.spans.items().iter().any(Span::has_cells)
    }

    /// Whether `opt_ssa` leaves an access that a later round might promote.
    pub fn are_any_left(&self) -> bool {
        self.has_costly_cells || self.spans.items().iter().any(|span| span.is_indexed)
    }
}

pub fn opt_ssa(program: &mut Program, locals: &mut Locals) -> Rewrites {
    let mut cells = Cells::new(program, &locals.spans);
    let func = program.main_mut();
    let mut renamer = Renamer::new(&cells);
    if func.blocks.len() == 1 {
        renamer.rename_block(func, Function::ENTRY, &cells);
        return Rewrite::PromoteLocals.when(true);
    }
    cells.note_accesses(func);
    let predecessors = Predecessors::new(func);
    let dominators = Dominators::new(func, &predecessors);
    let Some(frontiers) = frontiers(func, &predecessors, &dominators) else { return Rewrites::default() };
    let joins = place_params(&mut cells.all, &predecessors, &frontiers);
    locals.has_costly_cells = cells.all.iter().any(|cell| !cell.is_promoted);
    renamer.rename(func, &dominators, &cells, &joins);
    Rewrite::PromoteLocals.when(renamer.has_changed)
}

impl Cells {
    fn new(program: &Program, spans: &Arena<Var, Span>) -> Self {
        let (func, mut sparse) = (program.main(), Vec::new());
        if spans.items().iter().any(Span::is_sparse) {
            for value in func.instructions().filter(|&value| matches!(func.op(value), Op::Load | Op::Store)) {
                let (access, lanes) = (func.inst(value).access(), func.accessed_type(value).lanes());
                if spans[access.var].is_sparse() {
                    sparse.extend((0..lanes).map(|lane| (access.var, access.offset + lane)));
                }
            }
            sparse.sort_unstable();
            sparse.dedup();
        }
        let cell = |var: Var| {
            let ty = Type::of(program.variables[var].kind.scalar().expect("a local"));
            Cell { ty, stored_in: SmallVec::new(), crosses_blocks: false, is_promoted: true, accesses: 0 }
        };
        let dense = spans.items().iter().filter(|span| span.has_cells() && !span.is_sparse());
        let mut all = Vec::with_capacity(sparse.len() + dense.map(|span| span.scalars.len()).sum::<usize>());
        all.extend(sparse.iter().map(|&(var, _)| cell(var)));
        let mut layout = |var, span: &Span| {
            if span.is_sparse() {
                return Layout::Sparse;
            }
            let first = all.len();
            all.resize_with(first + span.scalars.len(), || cell(var));
            Layout::Dense((first as u32).wrapping_sub(span.scalars.start))
        };
        let layouts = spans.iter().map(|(var, span)| span.has_cells().then(|| layout(var, span))).collect();
        Self { all, layouts, sparse }
    }

    /// The cells that an instruction loads or stores.
    #[inline]
    fn of(&self, func: &Function, value: Value) -> Option<Range<usize>> {
        let access = Some(func.inst(value)).filter(|inst| matches!(inst.op, Op::Load | Op::Store))?.access();
        let first = match self.layouts[access.var]? {
            Layout::Dense(base) => base.wrapping_add(access.offset) as usize,
            Layout::Sparse => self.sparse.partition_point(|&scalar| scalar < (access.var, access.offset)),
        };
        Some(first..first + func.accessed_type(value).lanes() as usize)
    }

    fn note_accesses(&mut self, func: &Function) {
        for (block, data) in func.blocks.iter() {
            for &value in &data.body {
                let Some(ids) = self.of(func, value) else { continue };
                for cell in &mut self.all[ids] {
                    cell.accesses += 1;
                    if cell.stored_in.last() != Some(&block) {
                        if func.op(value) == Op::Store {
                            cell.stored_in.push(block)
                        } else {
                            cell.crosses_blocks = true
                        }
                    }
                }
            }
        }
    }
}

type Frontiers = Arena<Block, SmallVec<[Block; 2]>>;

fn frontiers(func: &Function, predecessors: &Predecessors, dominators: &Dominators) -> Option<Frontiers> {
    let mut room = MAX_FRONTIER_ENTRIES;
    let mut frontiers = Frontiers::filled(func.blocks.len(), SmallVec::new());
    for join in func.blocks.handles() {
        for incoming in predecessors.of(join) {
            let mut block = incoming.from;
            while block != dominators.parent(join) && frontiers[block].last() != Some(&join) {
                room = room.checked_sub(1)?;
                frontiers[block].push(join);
                block = dominators.parent(block);
            }
        }
    }
    Some(frontiers)
}

type Joins = Arena<Block, SmallVec<[CellId; 4]>>;

/// The cells for which each block gets a parameter.
fn place_params(cells: &mut [Cell], predecessors: &Predecessors, frontiers: &Frontiers) -> Joins {
    let mut joins = Joins::filled(frontiers.len(), SmallVec::new());
    let mut reached = Vec::new();
    for (id, cell) in (0..).zip(cells).filter(|(_, cell)| cell.crosses_blocks) {
        let (mut next, mut arguments) = (0, 0);
        reached.clear();
        reached.extend_from_slice(&cell.stored_in);
        while let Some(&block) = reached.get(next).filter(|_| cell.is_promoted) {
            next += 1;
            for &join in &frontiers[block] {
                if joins[join].last() != Some(&id) {
                    joins[join].push(id);
                    reached.push(join);
                    arguments += predecessors.of(join).len();
                }
            }
            cell.is_promoted = arguments <= FREE_ARGUMENTS + ARGUMENTS_PER_ACCESS * cell.accesses;
        }
        if !cell.is_promoted {
            reached[cell.stored_in.len()..].iter().for_each(|&join| _ = joins[join].pop());
        }
    }
    joins
}

/// A lane of a value, so that a vector that is loaded as it was stored is never taken apart. `None` stands for zero,
/// which is right for a zeroed local, and as good as any value for the others.
type Content = Option<(Value, u32)>;

struct Renamer {
    current: Vec<Content>,
    undo: Vec<(Block, CellId, Content)>,
    forwarding: Forwarding,
    body: Vec<Value>,
    has_changed: bool,
}

impl Renamer {
    fn new(cells: &Cells) -> Self {
        let (undo, forwarding, body) = Default::default();
        Self { current: vec![None; cells.all.len()], undo, forwarding, body, has_changed: false }
    }

    fn rename(&mut self, func: &mut Function, dominators: &Dominators, cells: &Cells, joins: &Joins) {
        let mut preorder = vec![Function::ENTRY; func.blocks.len()];
        func.blocks.handles().for_each(|block| preorder[dominators.preorder(block) as usize] = block);
        for block in preorder {
            while let Some((_, id, earlier)) = self.undo.pop_if(|(owner, ..)| !dominators.dominates(*owner, block)) {
                self.current[id as usize] = earlier;
            }
            for &id in &joins[block] {
                let param = func.add_param(block, cells.all[id as usize].ty);
                self.assign(block, id as usize, (param, 0));
            }
            self.rename_block(func, block, cells);
            for position in 0..func.blocks[block].terminator.edges().len() {
                for &id in &joins[func.blocks[block].terminator.edges()[position].target] {
                    let arg = self.scalar(&mut unchecked_builder(func, block), cells, id as usize);
                    func.blocks[block].terminator.edges_mut()[position].args.push(arg);
                }
            }
        }
    }

    fn assign(&mut self, block: Block, id: usize, content: (Value, u32)) {
        let earlier = self.current[id].replace(content);
        // The entry dominates all blocks.
        if block != Function::ENTRY {
            self.undo.push((block, id as CellId, earlier));
        }
    }

    fn scalar(&self, b: &mut Builder, cells: &Cells, id: usize) -> Value {
        match self.current[id] {
            Some((value, lane)) => b.extract(value, lane),
            None => b.constant(cells.all[id].ty, 0),
        }
    }

    fn rename_block(&mut self, func: &mut Function, block: Block, cells: &Cells) {
        let mut body = std::mem::take(&mut self.body);
        body.append(&mut func.blocks[block].body);
        let mut b = unchecked_builder(func, block);
        for value in body.drain(..) {
            self.forwarding.resolve_args(b.func, value);
            match cells.of(b.func, value).filter(|ids| cells.all[ids.clone()].iter().any(|cell| cell.is_promoted)) {
                None => b.func.blocks[block].body.push(value),
                Some(ids) if b.func.op(value) == Op::Load => self.load(&mut b, cells, value, ids),
                Some(ids) => self.store(&mut b, cells, value, ids),
            }
        }
        self.body = body;
        func.blocks[block].terminator.map_uses(|value| self.forwarding.resolve(value));
    }

    fn load(&mut self, b: &mut Builder, cells: &Cells, load: Value, ids: Range<usize>) {
        let (ty, access) = (b.ty(load), b.func.inst(load).access());
        let is_whole = |&source: &Value| {
            let is_in_place = |(lane, id): (u32, usize)| self.current[id] == Some((source, lane));
            b.ty(source) == ty && (0..).zip(ids.clone()).all(is_in_place)
        };
        let loaded = self.current[ids.start].map(|(source, _)| source).filter(is_whole).unwrap_or_else(|| {
            let lanes = each_lane(ty.lanes(), |lane| match ids.start + lane as usize {
                id if cells.all[id].is_promoted => self.scalar(b, cells, id),
                _ => b.load_at(ty.element(), access.var, access.offset + lane),
            });
            b.construct(&lanes)
        });
        self.forwarding.set(load, loaded);
        self.has_changed = true;
    }

    fn store(&mut self, b: &mut Builder, cells: &Cells, store: Value, ids: Range<usize>) {
        let (data, access) = (b.func.args(store)[1], b.func.inst(store).access());
        for (lane, id) in (0..).zip(ids) {
            if cells.all[id].is_promoted {
                self.assign(b.block, id, (data, lane));
            } else {
                let scalar = b.extract(data, lane);
                b.store_at(access.var, access.offset + lane, scalar);
            }
        }
        self.has_changed = true;
    }
}
