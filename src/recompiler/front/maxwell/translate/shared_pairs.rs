//! Shared memory in a program that has 64-bit atomics on it.
//!
//! A host's workgroup variable has one type, so that memory is an array of `i64`. Every other access then reaches its
//! word by atomics on the pair that holds it, since another invocation may be using the other word.

use super::Translator;
use super::cells::{Cells, HoldsCells};
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Place, Type, Value, Var};

/// One word of the memory.
#[derive(Clone, Copy)]
struct Half {
    pair: Place,
    is_high: Value,
}

impl Translator<'_> {
    fn half_at(&mut self, var: Var, address: Value) -> Half {
        Half { pair: self.place(var, address, 8), is_high: self.bit(address, 2) }
    }

    /// The word of a pair that `half` names, and the other.
    fn take_apart(&mut self, half: Half, pair: Value) -> [Value; 2] {
        let [low, high] = self.split_words(pair);
        [self.select(half.is_high, high, low), self.select(half.is_high, low, high)]
    }

    fn put_together(&mut self, half: Half, own: Value, other: Value) -> Value {
        let (low, high) = (self.select(half.is_high, other, own), self.select(half.is_high, own, other));
        self.join_words(Type::I64, low, high)
    }

    fn load_pair(&mut self, half: Half) -> [Value; 2] {
        let pair = self.unchecked().access(Op::AtomicLoad, Type::I64, half.pair, &[]);
        self.take_apart(half, pair)
    }

    /// The instruction's load or store.
    pub fn access_in_pairs(&mut self, var: Var, address: Value) -> Cells {
        let (bytes, mut loaded) = (self.access_bytes(), Cells::new());
        for word in 0..bytes.div_ceil(4) {
            let own_address = self.int_with(Op::IAdd, address, 4 * word);
            let half = self.half_at(var, own_address);
            if self.inst.has(Name::Dest) {
                let [value, _] = self.load_pair(half);
                loaded.push(self.cell(value));
            } else {
                let data = self.value(self.register(self.get(Name::Data) + word), Type::I32);
                self.store_in_pair(half, address, bytes, data);
            }
        }
        if loaded.is_empty() { loaded } else { self.narrow_load(loaded, address) }
    }

    fn store_in_pair(&mut self, half: Half, address: Value, bytes: u32, data: Value) {
        let (ones, zeros) = (self.word(u32::MAX), self.word(0));
        for (op, neutral, mut part) in [(Op::AtomicAnd, ones, zeros), (Op::AtomicOr, zeros, data)] {
            if bytes < 4 {
                let (offset, count) = (self.bit_offset(address, bytes), self.word(8 * bytes));
                part = self.op(Op::BitInsert, &[neutral, part, offset, count]);
            }
            let operand = self.put_together(half, part, neutral);
            self.unchecked().access(op, Type::I64, half.pair, &[operand]);
        }
    }

    /// Tries once to replace the word `guess` by `new`. It gives `guess` only if it has done so, and otherwise a guess
    /// for the next try.
    pub fn exchange_in_pair(&mut self, var: Var, address: Value, new: Value, guess: Value) -> Value {
        let half = self.half_at(var, address);
        let [_, neighbour] = self.load_pair(half);
        let operands = [new, guess].map(|own| self.put_together(half, own, neighbour));
        let found = self.unchecked().access(Op::AtomicCompareExchange, Type::I64, half.pair, &operands);
        let [own, other] = self.take_apart(half, found);
        let (is_undisturbed, wrong) = (self.int(Op::IEq, other, neighbour), self.complement(guess));
        self.select(is_undisturbed, own, wrong)
    }

    /// One of the IR's 32-bit atomics.
    pub fn atomic_in_pair(&mut self, op: Op, var: Var, address: Value, data: &[Value]) -> Value {
        self.until_stable(|this, old| {
            let new = match op {
                Op::AtomicExchange => data[0],
                Op::AtomicCompareExchange => {
                    let is_expected = this.int(Op::IEq, old, data[1]);
                    this.select(is_expected, data[0], old)
                }
                _ => this.int(combining(op), old, data[0]),
            };
            this.exchange_in_pair(var, address, new, old)
        })
    }
}

fn combining(atomic: Op) -> Op {
    match atomic {
        Op::AtomicAdd => Op::IAdd,
        Op::AtomicAnd => Op::And,
        Op::AtomicOr => Op::Or,
        Op::AtomicXor => Op::Xor,
        Op::AtomicUMin => Op::UMin,
        Op::AtomicUMax => Op::UMax,
        Op::AtomicSMin => Op::SMin,
        Op::AtomicSMax => Op::SMax,
        _ => unreachable!("{atomic} combines no integers"),
    }
}
