//! SSA construction: turns the scalars of locals that are only accessed at fixed places into values.
//!
//! Parameters go at the iterated dominance frontier of the stores (Cytron et al.), for the scalars that some block
//! reads before it writes them. A local that is accessed as vectors gets parameters of those. A scalar that would need far more arguments than it has accesses stays in memory, so the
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

/// One scalar of a local. What is known of a whole vector is in the cell of its first lane.
struct Cell {
    /// That of the vector.
    ty: Type,
    lane: u8,
    initial: u64,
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
    /// The most lanes of an access.
    lanes: u32,
    /// For each count of lanes from 2 up, a bit if an access lies in two such vectors.
    straddles: u8,
}

impl Span {
    /// The lanes of the vectors that the local is made of.
    fn vector_lanes(&self) -> u32 {
        if self.is_sparse() || self.straddles >> self.lanes & 1 != 0 { 1 } else { self.lanes }
    }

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
                let lanes = func.accessed_type(value).lanes();
                span.scalars = start..span.scalars.end.max(access.offset + lanes);
                span.lanes = span.lanes.max(lanes);
                if access.offset != 0 && lanes > 1 {
                    (2..=4)
                        .for_each(|width| span.straddles |= u8::from(access.offset % width + lanes > width) << width);
                }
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
        let cell = |var: Var, offset: u32, lanes: u32| {
            let variable = &program.variables[var];
            let ty = Type::new(variable.kind.scalar().expect("a local"), lanes);
            let initial = variable.contents.as_ref().and_then(|contents| contents.get(offset as usize).copied());
            let (lane, initial, stored_in) = ((offset % lanes) as u8, initial.unwrap_or(0), SmallVec::new());
            Cell { ty, lane, initial, stored_in, crosses_blocks: false, is_promoted: true, accesses: 0 }
        };
        let dense = spans.items().iter().filter(|span| span.has_cells() && !span.is_sparse());
        let mut all = Vec::with_capacity(sparse.len() + dense.map(|span| span.scalars.len()).sum::<usize>());
        all.extend(sparse.iter().map(|&(var, offset)| cell(var, offset, 1)));
        let mut layout = |var, span: &Span| {
            if span.is_sparse() {
                return Layout::Sparse;
            }
            let (first, lanes) = (all.len(), span.vector_lanes());
            let scalars = span.scalars.start / lanes * lanes..span.scalars.end.next_multiple_of(lanes);
            all.extend(scalars.clone().map(|offset| cell(var, offset, lanes)));
            Layout::Dense((first as u32).wrapping_sub(scalars.start))
        };
        let layouts = spans.iter().map(|(var, span)| span.has_cells().then(|| layout(var, span))).collect();
        Self { all, layouts, sparse }
    }

    /// The cells that an instruction loads or stores.
    #[inline(always)]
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
                let (is_store, mut id) = (func.op(value) == Op::Store, ids.start);
                while id < ids.end {
                    let first = self.first_of(id);
                    let cell = &mut self.all[first];
                    id = first + cell.ty.lanes() as usize;
                    cell.accesses += 1;
                    if cell.stored_in.last() != Some(&block) {
                        // A store to some lanes leaves the others as they came.
                        cell.crosses_blocks |= !is_store || first < ids.start || id > ids.end;
                        cell.stored_in.extend(is_store.then_some(block));
                    }
                }
            }
        }
    }

    /// The cell of the first lane of the vector that a cell is in.
    #[inline]
    fn first_of(&self, id: usize) -> usize {
        id - usize::from(self.all[id].lane)
    }

    #[inline]
    fn is_promoted(&self, id: usize) -> bool {
        self.all[self.first_of(id)].is_promoted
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

/// A lane of a value, so that a vector that is loaded as it was stored is never taken apart. `None` stands for the
/// local's contents or for zero, which is right for a zeroed local, and as good as any value for the others.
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
                let ty = cells.all[id as usize].ty;
                let param = func.add_param(block, ty);
                (0..ty.lanes()).for_each(|lane| self.assign(block, (id + lane) as usize, (param, lane)));
            }
            self.rename_block(func, block, cells);
            for position in 0..func.blocks[block].terminator.edges().len() {
                for &id in &joins[func.blocks[block].terminator.edges()[position].target] {
                    let arg =
                        self.value(&mut unchecked_builder(func, block), cells, id as usize, cells.all[id as usize].ty);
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
            None => b.constant(cells.all[id].ty.element(), cells.all[id].initial),
        }
    }

    /// What the promoted cells from `first` on hold.
    #[inline]
    fn value(&self, b: &mut Builder, cells: &Cells, first: usize, ty: Type) -> Value {
        if let Some((source, 0)) = self.current[first]
            && b.ty(source) == ty
            && (1..ty.lanes()).all(|lane| self.current[first + lane as usize] == Some((source, lane)))
        {
            return source;
        }
        let lanes = each_lane(ty.lanes(), |lane| self.scalar(b, cells, first + lane as usize));
        b.construct(&lanes)
    }

    fn rename_block(&mut self, func: &mut Function, block: Block, cells: &Cells) {
        let mut body = std::mem::take(&mut self.body);
        body.append(&mut func.blocks[block].body);
        let mut b = unchecked_builder(func, block);
        for value in body.drain(..) {
            self.forwarding.resolve_args(b.func, value);
            match cells.of(b.func, value).filter(|ids| ids.clone().any(|id| cells.is_promoted(id))) {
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
        let loaded = if ids.clone().all(|id| cells.is_promoted(id)) {
            self.value(b, cells, ids.start, ty)
        } else {
            let lanes = each_lane(ty.lanes(), |lane| match ids.start + lane as usize {
                id if cells.is_promoted(id) => self.scalar(b, cells, id),
                _ => b.load_at(ty.element(), access.var, access.offset + lane),
            });
            b.construct(&lanes)
        };
        self.forwarding.set(load, loaded);
        self.has_changed = true;
    }

    fn store(&mut self, b: &mut Builder, cells: &Cells, store: Value, ids: Range<usize>) {
        let (data, access) = (b.func.args(store)[1], b.func.inst(store).access());
        for (lane, id) in (0..).zip(ids) {
            if cells.is_promoted(id) {
                self.assign(b.block, id, (data, lane));
            } else {
                let scalar = b.extract(data, lane);
                b.store_at(access.var, access.offset + lane, scalar);
            }
        }
        self.has_changed = true;
    }
}
