//! What registers hold.
//!
//! A guest register has no type, and much that is written to one is never read. So a register holds a *cell*: 32 bits,
//! or a truth, that become IR only when an instruction reads them, in the type that it wants. A move copies the cell, a
//! constant is made in the type of its reader, and a block gets a parameter only for what is read.
//! The IR goes at the end of the block where the cell was made, which dominates every reader.

use super::Translator;
use crate::front::maxwell::BankPlace;
use crate::ir::{Block, Op, Scalar, Type, Value};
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
pub enum Recipe {
    /// It was given as a value.
    Given,
    Constant(u32),
    Bank(BankPlace),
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
    /// Two `f16`s.
    Halves([Value; 2]),
    Compare(Op, Value, Value),
    /// Whether `x + y`, or `x - y`, overflowed as signed numbers.
    Overflow {
        x: Value,
        y: Value,
        result: Value,
        subtracts: bool,
    },
    /// `addend` and some of the three 16-bit products that make up `x * y`.
    Product {
        x: Cell,
        y: Cell,
        addend: Cell,
        terms: u8,
    },
    /// The low half of `y` above the low half of `x.low * y.high`.
    CrossTerm {
        x: Cell,
        y: Cell,
    },
    /// The cell of the invocation whose lane differs in the bits of `mask`, within a quad.
    Neighbour {
        source: Cell,
        mask: u32,
    },
}

#[derive(Clone, Copy)]
pub struct CellData {
    pub recipe: Recipe,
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

pub fn first_cells(capacity: usize) -> Vec<CellData> {
    let constant = |bits, natural| CellData {
        recipe: Recipe::Constant(bits),
        block: crate::ir::Function::ENTRY,
        natural,
        depth: 0,
        values: [None; 2],
    };
    let mut cells = Vec::with_capacity(capacity);
    cells.extend([constant(0, Type::VOID), constant(0, Type::BOOL), constant(1, Type::BOOL)]);
    cells
}

impl Translator<'_> {
    #[inline]
    pub fn data(&self, cell: Cell) -> &CellData {
        &self.cells[cell.0 as usize]
    }

    #[inline]
    pub fn recipe(&self, cell: Cell) -> Recipe {
        self.data(cell).recipe
    }

    #[inline]
    fn add_cell(&mut self, recipe: Recipe, natural: Type, depth: u8, values: [Option<Value>; 2]) -> Cell {
        self.cells.push(CellData { recipe, block: self.block, natural, depth, values });
        Cell(self.cells.len() as u32 - 1)
    }

    /// A cell whose recipe reads no other.
    #[inline]
    pub fn lazy(&mut self, recipe: Recipe, natural: Type) -> Cell {
        self.add_cell(recipe, natural, 0, [None; 2])
    }

    /// A cell whose recipe reads `sources`.
    pub fn derived(&mut self, recipe: Recipe, natural: Type, sources: &[Cell]) -> Cell {
        let depth = sources.iter().fold(0, |depth, &source| depth.max(self.data(source).depth)) + 1;
        let cell = self.add_cell(recipe, natural, depth, [None; 2]);
        if depth > MAX_DEPTH {
            self.any_value(cell);
        }
        cell
    }

    /// Of an `i32`, an `f32` or a `bool`.
    #[inline]
    pub fn cell(&mut self, value: Value) -> Cell {
        let ty = self.func.ty(value);
        match (self.known(value), ty) {
            (Some(0), Type::BOOL) => Cell::FALSE,
            (Some(_), Type::BOOL) => Cell::TRUE,
            (Some(bits), _) => self.constant_cell(bits),
            (None, Type::F32) => self.add_cell(Recipe::Given, ty, 0, [None, Some(value)]),
            (None, _) => self.add_cell(Recipe::Given, ty, 0, [Some(value), None]),
        }
    }

    #[inline]
    pub fn constant_cell(&mut self, bits: u32) -> Cell {
        if bits == 0 { Cell::ZERO } else { self.lazy(Recipe::Constant(bits), Type::VOID) }
    }

    #[inline]
    pub fn constant_of(&self, cell: Cell) -> Option<u32> {
        if let Recipe::Constant(bits) = self.recipe(cell) { Some(bits) } else { None }
    }

    /// Whether two cells surely hold the same bits.
    pub fn same(&self, x: Cell, y: Cell) -> bool {
        x == y || matches!(self.recipe(x), Recipe::Constant(_) | Recipe::Bank(_)) && self.recipe(x) == self.recipe(y)
    }

    /// What `cell` holds where `condition` is `holds`.
    #[inline]
    pub fn assuming(&self, cell: Cell, condition: Value, holds: bool) -> Cell {
        match self.recipe(cell) {
            Recipe::Select { condition: own, yes, no } if own == condition => [no, yes][usize::from(holds)],
            _ => cell,
        }
    }

    pub fn choice(&mut self, condition: Value, yes: Cell, no: Cell) -> Cell {
        let (yes, no) = (self.assuming(yes, condition, true), self.assuming(no, condition, false));
        match self.known(condition) {
            Some(0) => no,
            None if !self.same(yes, no) => {
                let natural = self.natural_type(&[yes, no]);
                self.derived(Recipe::Select { condition, yes, no }, natural, &[yes, no])
            }
            _ => yes,
        }
    }

    fn natural_type(&self, cells: &[Cell]) -> Type {
        let known = cells.iter().filter(|&&cell| cell != Cell::UNKNOWN);
        known.map(|&cell| self.data(cell).natural).find(|&ty| ty != Type::VOID).unwrap_or(Type::VOID)
    }

    /// The cell that is `inputs[n]` after edge n of a junction.
    pub fn join(&mut self, junction: u32, inputs: &[Cell]) -> Cell {
        if inputs[1..].iter().all(|&other| other == inputs[0]) {
            return inputs[0];
        }
        let first_input = self.join_inputs.len() as u32;
        self.join_inputs.extend_from_slice(inputs);
        self.lazy(Recipe::Join { junction, first_input }, self.natural_type(inputs))
    }

    pub fn inputs_of(&self, junction: u32, first_input: u32) -> &[Cell] {
        &self.join_inputs[first_input as usize..][..self.junctions[junction as usize].inputs_per_join as usize]
    }

    #[inline]
    pub fn value(&mut self, cell: Cell, ty: Type) -> Value {
        match self.data(cell).values[usize::from(ty == Type::F32)] {
            Some(value) => value,
            None => self.make(cell, ty),
        }
    }

    /// In whichever type is cheapest.
    pub fn any_value(&mut self, cell: Cell) -> Value {
        let natural = self.data(cell).natural;
        self.value(cell, if natural == Type::VOID { Type::I32 } else { natural })
    }

    fn make(&mut self, cell: Cell, ty: Type) -> Value {
        // A constant needs no block and no cast.
        if let Recipe::Constant(bits) = self.recipe(cell) {
            let value = self.func.constant(ty, bits.into());
            self.cells[cell.0 as usize].values[usize::from(ty == Type::F32)] = Some(value);
            return value;
        }
        self.make_in_block(cell, ty)
    }

    #[inline(never)]
    fn make_in_block(&mut self, cell: Cell, ty: Type) -> Value {
        let data = *self.data(cell);
        let outer = std::mem::replace(&mut self.block, data.block);
        let own = if data.natural == Type::VOID { ty } else { data.natural };
        let made = data.values[0].or(data.values[1]).unwrap_or_else(|| self.follow(data.recipe, own));
        let (made_ty, value) = (self.func.ty(made), self.bitcast(ty, made));
        let slot = &mut self.cells[cell.0 as usize];
        slot.values[usize::from(made_ty == Type::F32)] = Some(made);
        slot.values[usize::from(ty == Type::F32)] = Some(value);
        (slot.depth, slot.natural) = (0, made_ty);
        self.block = outer;
        value
    }

    fn follow(&mut self, recipe: Recipe, ty: Type) -> Value {
        match recipe {
            Recipe::Given | Recipe::Constant(_) => unreachable!("these have their values"),
            Recipe::Bank(place) => self.load_bank(place),
            Recipe::Select { condition, yes, no } => {
                let (yes, no) = (self.value(yes, ty), self.value(no, ty));
                self.select(condition, yes, no)
            }
            Recipe::Join { junction, first_input } => self.parameter(ty, junction, [first_input; 2]),
            Recipe::Word { whole, high } => {
                let pair = self.bitcast(Type::new(Scalar::I32, 2), whole);
                self.checked().extract(pair, high.into())
            }
            Recipe::Halves(halves) => {
                let pair = self.checked().construct(&halves);
                self.bitcast(Type::I32, pair)
            }
            Recipe::Compare(op, x, y) if self.func.ty(x) == Type::I32 => self.int(op, x, y),
            Recipe::Compare(op, x, y) => self.op(op, &[x, y]),
            Recipe::Overflow { x, y, result, subtracts } => self.overflow(x, y, result, subtracts),
            Recipe::Product { x, y, addend, terms } => self.partial_product(x, y, addend, terms),
            Recipe::CrossTerm { x, y } => self.cross_term(x, y),
            Recipe::Neighbour { source, mask } => self.neighbour(source, mask),
        }
    }

    fn parameter(&mut self, ty: Type, junction: u32, first_inputs: [u32; 2]) -> Value {
        let value = self.func.add_param(self.junctions[junction as usize].block, ty);
        self.parameters.push(Parameter { value, junction, first_inputs });
        value
    }

    /// The two cells of a 64-bit value.
    pub fn words(&mut self, whole: Value) -> [Cell; 2] {
        [false, true].map(|high| match self.func.bits(whole) {
            Some(bits) => self.constant_cell((bits >> (32 * u32::from(high))) as u32),
            None => self.lazy(Recipe::Word { whole, high }, Type::I32),
        })
    }

    /// The `f64` or `i64` in two cells. Halves that have travelled together do so as one value.
    pub fn wide_value(&mut self, cells: [Cell; 2], ty: Type) -> Value {
        let [low, high] = cells.map(|cell| *self.data(cell));
        let are_unmade = low.block == high.block && low.values == [None; 2] && high.values == [None; 2];
        let outer = self.block;
        let whole = match (low.recipe, high.recipe) {
            (Recipe::Word { whole, high: false }, Recipe::Word { whole: other, high: true }) if whole == other => {
                return self.bitcast(ty, whole);
            }
            (
                Recipe::Select { condition, yes, no },
                Recipe::Select { condition: other, yes: yes_high, no: no_high },
            ) if are_unmade && condition == other => {
                self.block = low.block;
                let (yes, no) = (self.wide_value([yes, yes_high], ty), self.wide_value([no, no_high], ty));
                self.select(condition, yes, no)
            }
            (Recipe::Join { junction, first_input }, Recipe::Join { junction: other, first_input: second })
                if are_unmade && junction == other =>
            {
                self.parameter(ty, junction, [first_input, second])
            }
            _ => {
                let [low, high] = cells.map(|cell| self.value(cell, Type::I32));
                return self.join_words(ty, low, high);
            }
        };
        self.block = outer;
        for (cell, high) in cells.into_iter().zip([false, true]) {
            let data = &mut self.cells[cell.0 as usize];
            (data.recipe, data.depth) = (Recipe::Word { whole, high }, 0);
        }
        whole
    }

    /// Gives every block parameter its arguments, which may call for more parameters.
    pub fn finish_parameters(&mut self) {
        let mut next = 0;
        while let Some(&Parameter { value, junction, first_inputs }) = self.parameters.get(next) {
            next += 1;
            let ty = self.func.ty(value);
            for edge in 0..self.junctions[junction as usize].edges.len() {
                let (from, position) = self.junctions[junction as usize].edges[edge];
                let inputs = first_inputs.map(|first| self.join_inputs[first as usize + edge]);
                self.block = from;
                let argument =
                    if ty.scalar().bits() == 64 { self.wide_value(inputs, ty) } else { self.value(inputs[0], ty) };
                self.func.blocks[from].terminator.edges_mut()[position as usize].args.push(argument);
            }
        }
    }
}
