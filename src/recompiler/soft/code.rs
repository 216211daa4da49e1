//! A builder that its values share, so that algorithms can be written as expressions. It folds what is known.

use super::Int;
use crate::ir::semantics::LaneOperation;
use crate::ir::{Block, Builder, Edge, Flags, Function, Merge, Op, Scalar, Type, Value};
use std::cell::RefCell;
use std::ops::{BitAnd, BitOr, BitXor, Not};

const ONES: u64 = u32::MAX as u64;

pub struct Code<'a>(RefCell<Builder<'a>>);

/// A `bool` of the program.
#[derive(Clone, Copy)]
pub struct Truth<'a> {
    pub(super) code: &'a Code<'a>,
    pub value: Value,
}

impl<'a> Code<'a> {
    /// Stands at the end of `block`.
    pub fn new(func: &'a mut Function, block: Block) -> Self {
        Self(RefCell::new(Builder { func, block, flags: Flags::UNCHECKED | Flags::PRECISE }))
    }

    pub fn build<T>(&self, build: impl FnOnce(&mut Builder) -> T) -> T {
        build(&mut self.0.borrow_mut())
    }

    pub(super) fn word(&self, bits: u32) -> Value {
        self.build(|b| b.word(bits))
    }

    pub fn truth(&'a self, holds: bool) -> Truth<'a> {
        Truth { code: self, value: self.build(|b| b.constant(Type::BOOL, holds.into())) }
    }

    fn known(&self, value: Value) -> Option<u64> {
        self.build(|b| b.func.bits(value))
    }

    /// An operation on two `i32`s or two `bool`s.
    pub(super) fn op(&self, op: Op, x: Value, y: Value) -> Value {
        match (op, self.known(x), self.known(y)) {
            (_, Some(x_bits), Some(y_bits)) => self.build(|b| {
                let from = b.ty(x).scalar();
                let to = if (Op::IEq..=Op::SGe).contains(&op) { Scalar::Bool } else { from };
                b.constant(Type::of(to), LaneOperation { op, from, to }.evaluate([x_bits, y_bits, 0, 0]))
            }),
            (_, Some(_), None) if op.is(crate::ir::Traits::COMMUTATIVE) => self.op(op, y, x),
            (Op::IAdd | Op::ISub | Op::Or | Op::Xor | Op::Shl | Op::UShr | Op::LOr | Op::LNe, _, Some(0)) => x,
            (Op::And, _, Some(ONES)) | (Op::LAnd, _, Some(1)) | (Op::Shl | Op::UShr, Some(0), _) => x,
            (Op::And | Op::IMul | Op::UMulHigh | Op::UAddCarry | Op::USubBorrow | Op::LAnd, _, Some(0)) => y,
            (Op::LOr, _, Some(1)) => y,
            (Op::ULt, _, Some(0)) => self.build(|b| b.constant(Type::BOOL, 0)),
            _ => self.build(|b| b.op(op, &[x, y])),
        }
    }

    pub(super) fn op_with(&self, op: Op, x: Value, bits: u32) -> Value {
        self.op(op, x, self.word(bits))
    }

    pub(super) fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        match self.known(condition) {
            Some(0) => no,
            None if yes != no => self.build(|b| b.select(condition, yes, no)),
            _ => yes,
        }
    }

    /// A loop that runs `step` at least once, and again while it gives true. The result is the last state.
    pub(super) fn repeat<const N: usize>(
        &'a self,
        start: [Int<'a>; N],
        step: impl FnOnce([Int<'a>; N]) -> ([Int<'a>; N], Truth<'a>),
    ) -> [Int<'a>; N] {
        let words = |state: &[Int]| -> Vec<Value> { state.iter().flat_map(|int| int.words()).copied().collect() };
        let (body, exit) = self.build(|b| {
            let (body, exit) = (b.func.add_block(), b.func.add_block());
            b.jump(body, &words(&start));
            b.block = body;
            b.func.blocks[body].merge = Merge::Loop { exit, latch: None };
            (body, exit)
        });
        let (next, goes_on) = step(start.map(|int| int.each(|_| self.build(|b| b.func.add_param(body, Type::I32)))));
        self.build(|b| {
            b.branch(goes_on.value, Edge::new(body, &words(&next)), exit);
            b.block = exit;
        });
        next
    }
}

impl<'a> Truth<'a> {
    pub fn select(self, yes: Int<'a>, no: Int<'a>) -> Int<'a> {
        yes.each(|at| self.code.select(self.value, yes.words()[at], no.words()[at]))
    }

    pub fn select_truth(self, yes: Self, no: Self) -> Self {
        Self { value: self.code.select(self.value, yes.value, no.value), ..self }
    }

    /// 1 or 0, in so many words.
    pub fn as_int(self, length: usize) -> Int<'a> {
        self.select(self.code.constant(length, 1), self.code.constant(length, 0))
    }

    fn with(self, op: Op, other: Self) -> Self {
        Self { value: self.code.op(op, self.value, other.value), ..self }
    }
}

impl BitAnd for Truth<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.with(Op::LAnd, other)
    }
}

impl BitOr for Truth<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.with(Op::LOr, other)
    }
}

impl BitXor for Truth<'_> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        self.with(Op::LNe, other)
    }
}

impl Not for Truth<'_> {
    type Output = Self;

    fn not(self) -> Self {
        match self.code.known(self.value) {
            Some(bits) => self.code.truth(bits == 0),
            None => Self { value: self.code.build(|b| b.op(Op::LNot, &[self.value])), ..self },
        }
    }
}
