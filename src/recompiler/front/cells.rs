//! What registers hold, for the front ends whose registers have no types.
//!
//! Much that is written to a guest register is never read. So a register holds a *cell*: 32 bits, or a truth, that become
//! IR only when an instruction reads them, in the type that it wants. A move copies the cell, a constant is made in the
//! type of its reader, and a block gets a parameter only for what is read.
//! The IR goes at the end of the block where the cell was made, which dominates every reader.

use crate::ir::{Block, Builder, Function, Op, Scalar, Type, Value};
use smallvec::SmallVec;

/// Recipes refer to other cells no deeper than this, which bounds the recursion here.
const MAX_DEPTH: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell(u32);

pub type Cells = SmallVec<[Cell; 4]>;

impl Cell {
    pub const ZERO: Self = Self(0);
    pub const FALSE: Self = Self(1);
    pub const TRUE: Self = Self(2);
    /// For a back edge that is not yet translated.
    pub const UNKNOWN: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Recipe<Own> {
    /// It was given as a value.
    Given,
    Constant(u32),
    Select {
        condition: Value,
        yes: Cell,
        no: Cell,
    },
    /// One input for each edge of the junction, from `first_input` on.
    Join {
        junction: u32,
        first_input: u32,
    },
    /// Half of a 64-bit value.
    Word {
        whole: Value,
        high: bool,
    },
    /// One that only this language has.
    Own(Own),
}

#[derive(Clone, Copy)]
pub struct CellData<Own> {
    pub recipe: Recipe<Own>,
    pub block: Block,
    /// The type that costs no cast, or `VOID` if any will do.
    natural: Type,
    depth: u8,
    /// As an `i32` or a `bool`, and as an `f32`.
    pub values: [Option<Value>; 2],
}

/// A block that several edges lead to: each is a block and a position in its terminator.
pub struct Junction {
    pub block: Block,
    pub edges: SmallVec<[(Block, u32); 2]>,
    pub inputs_per_join: u32,
}

/// A block parameter whose arguments are still to be given. An `f64` stands for two cells.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub value: Value,
    pub junction: u32,
    pub first_inputs: [u32; 2],
}

/// All the cells of one translation.
pub struct CellStore<Own> {
    cells: Vec<CellData<Own>>,
    pub junctions: Vec<Junction>,
    pub join_inputs: Vec<Cell>,
    pub parameters: Vec<Parameter>,
}

impl<Own> CellStore<Own> {
    pub fn with_capacity(capacity: usize) -> Self {
        let constant = |bits, natural| CellData {
            recipe: Recipe::Constant(bits),
            block: Function::ENTRY,
            natural,
            depth: 0,
            values: [None; 2],
        };
        let mut cells = Vec::with_capacity(capacity);
        cells.extend([constant(0, Type::VOID), constant(0, Type::BOOL), constant(1, Type::BOOL)]);
        Self { cells, junctions: Vec::new(), join_inputs: Vec::new(), parameters: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.cells.len()
    }
}

/// A translator whose registers hold cells.
pub trait HoldsCells: Sized {
    /// The recipes that only its language has.
    type Own: Copy + Eq;

    fn cell_store(&self) -> &CellStore<Self::Own>;
    fn cell_store_mut(&mut self) -> &mut CellStore<Self::Own>;
    fn function(&self) -> &Function;
    /// The block where instructions go.
    fn current_block(&mut self) -> &mut Block;
    /// It stands at the end of that block, and builds checked instructions.
    fn checked(&mut self) -> Builder<'_>;
    fn follow_own(&mut self, recipe: Self::Own) -> Value;
    /// Whether every cell with this recipe holds the same bits, wherever it is made.
    fn is_fixed(recipe: Self::Own) -> bool;

    #[inline]
    fn known(&self, value: Value) -> Option<u32> {
        self.function().bits(value).map(|bits| bits as u32)
    }

    #[inline]
    fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        match self.function().bits(value) {
            Some(bits) if !ty.is_vector() => self.checked().constant(ty, bits),
            _ => self.checked().bitcast(ty, value),
        }
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.known(condition) {
            Some(0) => no,
            None if yes != no => self.checked().op(Op::Select, &[condition, yes, no]),
            _ => yes,
        }
    }

    /// The `i64` or `f64` with these halves.
    fn join_words(&mut self, ty: Type, low: Value, high: Value) -> Value {
        if let (Some(low), Some(high)) = (self.known(low), self.known(high)) {
            return self.checked().constant(ty, u64::from(high) << 32 | u64::from(low));
        }
        let pair = self.checked().construct(&[low, high]);
        self.bitcast(ty, pair)
    }

    #[inline]
    fn data(&self, cell: Cell) -> &CellData<Self::Own> {
        &self.cell_store().cells[cell.0 as usize]
    }

    #[inline]
    fn recipe(&self, cell: Cell) -> Recipe<Self::Own> {
        self.data(cell).recipe
    }

    /// A cell whose recipe reads no other.
    #[inline]
    fn lazy(&mut self, recipe: Recipe<Self::Own>, natural: Type) -> Cell {
        add_cell(self, recipe, natural, 0, [None; 2])
    }

    /// A cell whose recipe reads `sources`.
    fn derived(&mut self, recipe: Recipe<Self::Own>, natural: Type, sources: &[Cell]) -> Cell {
        let depth = sources.iter().fold(0, |depth, &source| depth.max(self.data(source).depth)) + 1;
        let cell = add_cell(self, recipe, natural, depth, [None; 2]);
        if depth > MAX_DEPTH {
            self.any_value(cell);
        }
        cell
    }

    /// Of an `i32`, an `f32` or a `bool`.
    #[inline]
    fn cell(&mut self, value: Value) -> Cell {
        let ty = self.function().ty(value);
        match (self.known(value), ty) {
            (Some(0), Type::BOOL) => Cell::FALSE,
            (Some(_), Type::BOOL) => Cell::TRUE,
            (Some(bits), _) => self.constant_cell(bits),
            (None, Type::F32) => add_cell(self, Recipe::Given, ty, 0, [None, Some(value)]),
            (None, _) => add_cell(self, Recipe::Given, ty, 0, [Some(value), None]),
        }
    }

    #[inline]
    fn constant_cell(&mut self, bits: u32) -> Cell {
        if bits == 0 { Cell::ZERO } else { self.lazy(Recipe::Constant(bits), Type::VOID) }
    }

    #[inline]
    fn constant_of(&self, cell: Cell) -> Option<u32> {
        if let Recipe::Constant(bits) = self.recipe(cell) { Some(bits) } else { None }
    }

    /// Whether two cells surely hold the same bits.
    fn same(&self, x: Cell, y: Cell) -> bool {
        let is_fixed = || match self.recipe(x) {
            Recipe::Own(own) => Self::is_fixed(own),
            other => matches!(other, Recipe::Constant(_)),
        };
        x == y || is_fixed() && self.recipe(x) == self.recipe(y)
    }

    /// What `cell` holds where `condition` is `holds`.
    #[inline]
    fn assuming(&self, cell: Cell, condition: Value, holds: bool) -> Cell {
        match self.recipe(cell) {
            Recipe::Select { condition: own, yes, no } if own == condition => [no, yes][usize::from(holds)],
            _ => cell,
        }
    }

    fn choice(&mut self, condition: Value, yes: Cell, no: Cell) -> Cell {
        let (yes, no) = (self.assuming(yes, condition, true), self.assuming(no, condition, false));
        match self.known(condition) {
            Some(0) => no,
            None if !self.same(yes, no) => {
                let natural = natural_type(self, &[yes, no]);
                self.derived(Recipe::Select { condition, yes, no }, natural, &[yes, no])
            }
            _ => yes,
        }
    }

    /// Makes the current block one.
    fn add_junction(&mut self, edges: SmallVec<[(Block, u32); 2]>, inputs_per_join: u32) -> u32 {
        let block = *self.current_block();
        let junctions = &mut self.cell_store_mut().junctions;
        junctions.push(Junction { block, edges, inputs_per_join });
        junctions.len() as u32 - 1
    }

    /// The cell that is `inputs[n]` after edge n of a junction.
    fn join(&mut self, junction: u32, inputs: &[Cell]) -> Cell {
        if inputs[1..].iter().all(|&other| other == inputs[0]) {
            return inputs[0];
        }
        let first_input = self.cell_store().join_inputs.len() as u32;
        self.cell_store_mut().join_inputs.extend_from_slice(inputs);
        self.lazy(Recipe::Join { junction, first_input }, natural_type(self, inputs))
    }

    fn inputs_of(&self, junction: u32, first_input: u32) -> &[Cell] {
        let store = self.cell_store();
        &store.join_inputs[first_input as usize..][..store.junctions[junction as usize].inputs_per_join as usize]
    }

    #[inline]
    fn value(&mut self, cell: Cell, ty: Type) -> Value {
        match self.data(cell).values[usize::from(ty == Type::F32)] {
            Some(value) => value,
            None => make(self, cell, ty),
        }
    }

    /// In whichever type is cheapest.
    fn any_value(&mut self, cell: Cell) -> Value {
        let natural = self.data(cell).natural;
        self.value(cell, if natural == Type::VOID { Type::I32 } else { natural })
    }

    /// The two cells of a 64-bit value.
    fn words(&mut self, whole: Value) -> [Cell; 2] {
        [false, true].map(|high| match self.function().bits(whole) {
            Some(bits) => self.constant_cell((bits >> (32 * u32::from(high))) as u32),
            None => self.lazy(Recipe::Word { whole, high }, Type::I32),
        })
    }

    /// The `f64` or `i64` in two cells. Halves that have travelled together do so as one value.
    fn wide_value(&mut self, cells: [Cell; 2], ty: Type) -> Value {
        let [low, high] = cells.map(|cell| *self.data(cell));
        let are_unmade = low.block == high.block && low.values == [None; 2] && high.values == [None; 2];
        let outer = *self.current_block();
        let whole = match (low.recipe, high.recipe) {
            (Recipe::Word { whole, high: false }, Recipe::Word { whole: other, high: true }) if whole == other => {
                return self.bitcast(ty, whole);
            }
            (
                Recipe::Select { condition, yes, no },
                Recipe::Select { condition: other, yes: yes_high, no: no_high },
            ) if are_unmade && condition == other => {
                *self.current_block() = low.block;
                let (yes, no) = (self.wide_value([yes, yes_high], ty), self.wide_value([no, no_high], ty));
                self.select(condition, yes, no)
            }
            (Recipe::Join { junction, first_input }, Recipe::Join { junction: other, first_input: second })
                if are_unmade && junction == other =>
            {
                parameter(self, ty, junction, [first_input, second])
            }
            _ => {
                let [low, high] = cells.map(|cell| self.value(cell, Type::I32));
                return self.join_words(ty, low, high);
            }
        };
        *self.current_block() = outer;
        for (cell, high) in cells.into_iter().zip([false, true]) {
            let data = &mut self.cell_store_mut().cells[cell.0 as usize];
            (data.recipe, data.depth) = (Recipe::Word { whole, high }, 0);
        }
        whole
    }

    /// Gives every block parameter its arguments, which may call for more parameters.
    fn finish_parameters(&mut self) {
        let mut next = 0;
        while let Some(&Parameter { value, junction, first_inputs }) = self.cell_store().parameters.get(next) {
            next += 1;
            let ty = self.function().ty(value);
            for edge in 0..self.cell_store().junctions[junction as usize].edges.len() {
                let (from, position) = self.cell_store().junctions[junction as usize].edges[edge];
                let inputs = first_inputs.map(|first| self.cell_store().join_inputs[first as usize + edge]);
                *self.current_block() = from;
                let argument =
                    if ty.scalar().bits() == 64 { self.wide_value(inputs, ty) } else { self.value(inputs[0], ty) };
                self.checked().func.blocks[from].terminator.edges_mut()[position as usize].args.push(argument);
            }
        }
    }
}

#[inline]
fn add_cell<T: HoldsCells>(
    t: &mut T,
    recipe: Recipe<T::Own>,
    natural: Type,
    depth: u8,
    values: [Option<Value>; 2],
) -> Cell {
    let block = *t.current_block();
    let cells = &mut t.cell_store_mut().cells;
    cells.push(CellData { recipe, block, natural, depth, values });
    Cell(cells.len() as u32 - 1)
}

fn natural_type(t: &impl HoldsCells, cells: &[Cell]) -> Type {
    let known = cells.iter().filter(|&&cell| cell != Cell::UNKNOWN);
    known.map(|&cell| t.data(cell).natural).find(|&ty| ty != Type::VOID).unwrap_or(Type::VOID)
}

fn make(t: &mut impl HoldsCells, cell: Cell, ty: Type) -> Value {
    // A constant needs no block and no cast.
    if let Recipe::Constant(bits) = t.recipe(cell) {
        let value = t.checked().constant(ty, bits.into());
        t.cell_store_mut().cells[cell.0 as usize].values[usize::from(ty == Type::F32)] = Some(value);
        return value;
    }
    make_in_block(t, cell, ty)
}

#[inline(never)]
fn make_in_block(t: &mut impl HoldsCells, cell: Cell, ty: Type) -> Value {
    let data = *t.data(cell);
    let outer = std::mem::replace(t.current_block(), data.block);
    let own = if data.natural == Type::VOID { ty } else { data.natural };
    let made = data.values[0].or(data.values[1]).unwrap_or_else(|| follow(t, data.recipe, own));
    let (made_ty, value) = (t.function().ty(made), t.bitcast(ty, made));
    let slot = &mut t.cell_store_mut().cells[cell.0 as usize];
    slot.values[usize::from(made_ty == Type::F32)] = Some(made);
    slot.values[usize::from(ty == Type::F32)] = Some(value);
    (slot.depth, slot.natural) = (0, made_ty);
    *t.current_block() = outer;
    value
}

fn follow<T: HoldsCells>(t: &mut T, recipe: Recipe<T::Own>, ty: Type) -> Value {
    match recipe {
        Recipe::Given | Recipe::Constant(_) => unreachable!("these have their values"),
        Recipe::Select { condition, yes, no } => {
            let (yes, no) = (t.value(yes, ty), t.value(no, ty));
            t.select(condition, yes, no)
        }
        Recipe::Join { junction, first_input } => parameter(t, ty, junction, [first_input; 2]),
        Recipe::Word { whole, high } => {
            let pair = t.bitcast(Type::new(Scalar::I32, 2), whole);
            t.checked().extract(pair, high.into())
        }
        Recipe::Own(own) => t.follow_own(own),
    }
}

fn parameter(t: &mut impl HoldsCells, ty: Type, junction: u32, first_inputs: [u32; 2]) -> Value {
    let block = t.cell_store().junctions[junction as usize].block;
    let value = t.checked().func.add_param(block, ty);
    t.cell_store_mut().parameters.push(Parameter { value, junction, first_inputs });
    value
}
