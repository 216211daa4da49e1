//! ATOM, ATOMS and RED, and the part of SUATOM and SURED that is alike.

use super::cells::{Cell, Cells, HoldsCells};
use super::operands::RZ;
use super::{Outcome, Translator};
use crate::front::maxwell::ErrorKind;
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Scalar, Stage, Type, Value, Values, Var};

impl Translator<'_> {
    /// The first register of the data. A compare-and-swap has the expected value there, and then the new one.
    pub fn atomic_register(&self) -> u32 {
        self.inst.get_or(Name::B, self.get(Name::Data))
    }

    /// The IR's operation on memory and on images, where it has one for integers.
    pub fn integer_atomic(&self, signed: bool) -> Option<[Op; 2]> {
        Some(match (self.inst.spelling(Name::Op), signed) {
            ("", _) => [Op::AtomicCompareExchange, Op::ImageAtomicCompareExchange],
            ("ADD", _) => [Op::AtomicAdd, Op::ImageAtomicAdd],
            ("MIN", false) => [Op::AtomicUMin, Op::ImageAtomicUMin],
            ("MIN", true) => [Op::AtomicSMin, Op::ImageAtomicSMin],
            ("MAX", false) => [Op::AtomicUMax, Op::ImageAtomicUMax],
            ("MAX", true) => [Op::AtomicSMax, Op::ImageAtomicSMax],
            ("AND", _) => [Op::AtomicAnd, Op::ImageAtomicAnd],
            ("OR", _) => [Op::AtomicOr, Op::ImageAtomicOr],
            ("XOR", _) => [Op::AtomicXor, Op::ImageAtomicXor],
            ("EXCH", _) => [Op::AtomicExchange, Op::ImageAtomicExchange],
            _ => return None,
        })
    }

    pub fn atomic(&mut self, var: Var, address: Value) -> Outcome<Cells> {
        let kind = self.inst.spelling(Name::Type);
        let ty = if self.access_bytes() == 8 { Type::I64 } else { Type::I32 };
        let is_half_of_pair = ty == Type::I32 && self.variables[var].kind.scalar() == Some(Scalar::I64);
        let Some([op, _]) = self.integer_atomic(kind.starts_with('S')).filter(|_| !kind.starts_with('F')) else {
            return self.atomic_by_loop(|this, new, guess| {
                if is_half_of_pair {
                    return this.exchange_in_pair(var, address, new, guess);
                }
                let place = this.place(var, address, 4);
                this.unchecked().access(Op::AtomicCompareExchange, Type::I32, place, &[new, guess])
            });
        };
        let data = self.atomic_operands(op, ty);
        let mut result = if is_half_of_pair {
            self.atomic_in_pair(op, var, address, &data)
        } else {
            let place = self.place(var, address, ty.scalar().bytes());
            self.unchecked().access(op, ty, place, &data)
        };
        // A compare and store gives only whether it has stored.
        if self.inst.spelling(Name::Mode).starts_with("CAST") {
            let has_stored = self.int(Op::IEq, result, data[1]);
            let (one, zero) = (self.func.constant(ty, 1), self.func.constant(ty, 0));
            result = self.select(has_stored, one, zero);
        }
        Ok(if ty == Type::I64 {
            Cells::from_slice(&self.words(result))
        } else {
            Cells::from_slice(&[self.cell(result)])
        })
    }

    /// In the IR's order: for a compare-and-swap, the new value and then the expected one.
    fn atomic_operands(&mut self, op: Op, ty: Type) -> Values {
        let first = self.atomic_register();
        let second = first + ty.scalar().bytes() / 4;
        let registers: &[u32] = match self.inst.spelling(Name::Merge) {
            _ if op != Op::AtomicCompareExchange => &[first],
            "RZ_NEW" => &[RZ, first],
            "RZ_EXPECTED" => &[first, RZ],
            _ => &[second, first],
        };
        let operand = |&register: &u32| match ty {
            Type::I64 => self.wide_value([self.register(register), self.register(register + 1)], ty),
            _ => self.value(self.register(register), ty),
        };
        registers.iter().map(operand).collect()
    }

    /// For operations that SPIR-V lacks. `exchange` takes the new word and the expected one.
    pub fn atomic_by_loop(&mut self, exchange: impl FnOnce(&mut Self, Value, Value) -> Value) -> Outcome<Cells> {
        let (kind, op) = (self.inst.spelling(Name::Type), self.inst.spelling(Name::Op));
        if !matches!((kind, op), ("", "INC" | "DEC") | ("F32", "ADD") | ("F16X2", "ADD" | "MIN" | "MAX")) {
            return Err(ErrorKind::Illegal("the operation does not take this type"));
        }
        let data = self.register(self.atomic_register());
        let repeat = |this: &mut Self| {
            let old = this.until_stable(|this, guess| {
                let new = this.updated(guess, data);
                exchange(this, new, guess)
            });
            Ok(Cells::from_slice(&[this.cell(old)]))
        };
        if self.stage != Stage::Fragment {
            return repeat(self);
        }
        // A helper's exchange never succeeds.
        let is_helper = self.op(Op::IsHelper, &[]);
        let is_real = self.not(is_helper);
        self.only_if(is_real, repeat)
    }

    fn updated(&mut self, old: Value, data: Cell) -> Value {
        let (old_cell, op) = (self.cell(old), self.inst.spelling(Name::Op));
        let new = match self.inst.spelling(Name::Type) {
            "F32" => {
                let terms = [old_cell, data].map(|cell| {
                    let term = self.value(cell, Type::F32);
                    self.flush(term)
                });
                let sum = self.op(Op::FAdd, &terms);
                let flushed = self.flush(sum);
                self.cell(flushed)
            }
            "F16X2" => {
                let op = [Op::FAdd, Op::NMin, Op::NMax][self.get(Name::Op) as usize];
                let halves = [0, 1].map(|lane| {
                    let operands = [old_cell, data].map(|cell| self.half(cell, lane));
                    self.op(op, &operands)
                });
                self.halves_cell(halves)
            }
            _ => return self.counted(old, data, op == "INC"),
        };
        self.value(new, Type::I32)
    }

    /// One up or down, within 0 to the limit and round again.
    fn counted(&mut self, old: Value, limit: Cell, upward: bool) -> Value {
        let limit = self.value(limit, Type::I32);
        let next = self.int_with(if upward { Op::IAdd } else { Op::ISub }, old, 1);
        let wraps = self.int(Op::UGe, if upward { old } else { next }, limit);
        let restart = if upward { self.word(0) } else { limit };
        self.select(wraps, restart, next)
    }
}
