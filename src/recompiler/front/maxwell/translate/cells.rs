//! The [cells](crate::front::cells) that only Maxwell's registers hold.

use super::Translator;
use crate::front::cells::{self, CellStore};
pub use crate::front::cells::{Cell, Cells, HoldsCells};
use crate::front::maxwell::BankPlace;
use crate::ir::{Block, Builder, Function, Op, Type, Value};

pub type Recipe = cells::Recipe<Own>;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Own {
    Bank(BankPlace),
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

impl HoldsCells for Translator<'_> {
    type Own = Own;

    #[inline]
    fn cell_store(&self) -> &CellStore<Own> {
        &self.cells
    }

    #[inline]
    fn cell_store_mut(&mut self) -> &mut CellStore<Own> {
        &mut self.cells
    }

    #[inline]
    fn function(&self) -> &Function {
        &self.func
    }

    #[inline]
    fn current_block(&mut self) -> &mut Block {
        &mut self.block
    }

    #[inline]
    fn checked(&mut self) -> Builder<'_> {
        Builder::new(&mut self.func, self.block)
    }

    #[inline]
    fn is_fixed(recipe: Own) -> bool {
        matches!(recipe, Own::Bank(_))
    }

    #[inline]
    fn follow_own(&mut self, recipe: Own) -> Value {
        match recipe {
            Own::Bank(place) => self.load_bank(place),
            Own::Halves(halves) => {
                let pair = self.checked().construct(&halves);
                self.bitcast(Type::I32, pair)
            }
            Own::Compare(op, x, y) if self.func.ty(x) == Type::I32 => self.int(op, x, y),
            Own::Compare(op, x, y) => self.op(op, &[x, y]),
            Own::Overflow { x, y, result, subtracts } => self.overflow(x, y, result, subtracts),
            Own::Product { x, y, addend, terms } => self.partial_product(x, y, addend, terms),
            Own::CrossTerm { x, y } => self.cross_term(x, y),
            Own::Neighbour { source, mask } => self.neighbour(source, mask),
        }
    }
}
