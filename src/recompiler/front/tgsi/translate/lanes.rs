//! Between vectors and the cells of their lanes, and the small helpers for building IR.

use super::{Lanes, Translator, ZEROS, lanes_of};
use crate::front::cells::{Cell, CellStore, HoldsCells, Recipe};
use crate::ir::{Block, Builder, Flags, Function, Inst, Op, Type, Value};

/// The recipe of one lane of a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lane {
    vector: Value,
    lane: u32,
}

impl HoldsCells for Translator<'_> {
    type Own = Lane;

    #[inline]
    fn cell_store(&self) -> &CellStore<Lane> {
        &self.cells
    }

    #[inline]
    fn cell_store_mut(&mut self) -> &mut CellStore<Lane> {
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
        let mut builder = Builder::new(&mut self.func, self.block);
        builder.flags.set(Flags::PRECISE, self.inst.precise);
        builder
    }

    fn follow_own(&mut self, Lane { vector, lane }: Lane) -> Value {
        self.checked().extract(vector, lane)
    }

    fn is_fixed(_: Lane) -> bool {
        true
    }
}

impl Translator<'_> {
    /// For instructions whose operands are known to be in range.
    #[inline]
    pub fn unchecked(&mut self) -> Builder<'_> {
        let mut builder = self.checked();
        builder.flags |= Flags::UNCHECKED;
        builder
    }

    /// A checked operation, since the guest is not trusted.
    #[inline]
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.checked().op(op, args)
    }

    /// An operation on integers and a constant.
    pub fn op_bits(&mut self, op: Op, x: Value, bits: u64) -> Value {
        self.checked().op_const(op, x, bits)
    }

    /// An operation on floats and a constant.
    pub fn op_number(&mut self, op: Op, x: Value, number: f64) -> Value {
        let y = self.number_like(x, number);
        self.op(op, &[x, y])
    }

    pub fn number_like(&mut self, like: Value, number: f64) -> Value {
        let ty = self.func.ty(like);
        self.checked().float(ty, number)
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.func.constant(Type::I32, bits.into())
    }

    pub fn number_cell(&mut self, number: f32) -> Cell {
        self.constant_cell(number.to_bits())
    }

    /// (0, 0, 0, 1)
    pub fn default_lanes(&mut self) -> Lanes {
        [Cell::ZERO, Cell::ZERO, Cell::ZERO, self.number_cell(1.0)]
    }

    /// The lanes of `mask`, of which there is at least one, as a vector of `ty` or as one such scalar.
    #[inline]
    pub fn gather(&mut self, cells: Lanes, mask: u8, ty: Type) -> Value {
        match mask.is_power_of_two() {
            true => self.value(cells[mask.trailing_zeros() as usize], ty),
            false => self.gather_several(cells, mask, ty),
        }
    }

    fn gather_several(&mut self, cells: Lanes, mask: u8, ty: Type) -> Value {
        let count = mask.count_ones();
        let Some((vector, chosen)) = self.common_vector(cells, mask) else {
            let mut values = [Value(0); 4];
            lanes_of(mask).zip(&mut values).for_each(|(lane, value)| *value = self.value(cells[lane], ty));
            return self.checked().construct(&values[..count as usize]);
        };
        let (own, chosen) = (self.func.ty(vector), &chosen[..count as usize]);
        let swizzled = match own.lanes() == count && chosen.iter().copied().eq(0..count) {
            true => vector,
            false => self.checked().push(Op::Swizzle, own.with_lanes(count), Inst::swizzle_imm(chosen), &[vector; 2]),
        };
        self.checked().bitcast(ty.with_lanes(count), swizzled)
    }

    /// The vector that all the lanes of `mask` come from, if one does, and which of its lanes they are.
    fn common_vector(&self, cells: Lanes, mask: u8) -> Option<(Value, [u32; 4])> {
        let (mut common, mut chosen) = (None, [0; 4]);
        for (position, own) in lanes_of(mask).enumerate() {
            let Recipe::Own(Lane { vector, lane }) = self.recipe(cells[own]) else { return None };
            if *common.get_or_insert(vector) != vector {
                return None;
            }
            chosen[position] = lane;
        }
        Some((common?, chosen))
    }

    /// Puts a vector's lanes in those of `mask`, as far as it has any. A scalar goes in all.
    #[inline]
    pub fn spread(&mut self, value: Value, mask: u8) -> Lanes {
        let ty = self.func.ty(value);
        if !ty.is_vector() {
            return [self.cell(value); 4];
        }
        let mut cells = ZEROS;
        for (own, lane) in lanes_of(mask).zip(0..ty.lanes()) {
            cells[own] = self.lazy(Recipe::Own(Lane { vector: value, lane }), ty.element());
        }
        cells
    }

    /// All ones where `truth` holds, and zero elsewhere.
    pub fn truth_cell(&mut self, truth: Value) -> Cell {
        self.choice(truth, self.ones, Cell::ZERO)
    }

    /// The truth that a cell was made of, if it was.
    pub fn truth_behind(&self, cell: Cell) -> Option<Value> {
        match self.recipe(cell) {
            Recipe::Select { condition, yes, no } if yes == self.ones && no == Cell::ZERO => Some(condition),
            _ => None,
        }
    }

    /// Whether any bit is set.
    pub fn truth(&mut self, cell: Cell) -> Value {
        self.truth_behind(cell).unwrap_or_else(|| {
            let bits = self.value(cell, Type::I32);
            self.op_bits(Op::INe, bits, 0)
        })
    }
}
