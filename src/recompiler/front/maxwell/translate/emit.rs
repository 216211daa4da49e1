//! Appends IR, folding what is known as it goes, so that the passes get little to remove.

use super::Translator;
use super::cells::HoldsCells;
use crate::ir::semantics::LaneOperation;
use crate::ir::{Builder, BuiltIn, Flags, Function, Op, Scalar, Type, Value};

/// How far [`known_bits`] looks.
const DEPTH: u32 = 3;

/// The bits of an `i32` that are surely zeros, and those that are surely ones.
pub fn known_bits(func: &Function, value: Value) -> (u32, u32) {
    known_bits_within(func, value, DEPTH)
}

fn known_bits_within(func: &Function, value: Value, depth: u32) -> (u32, u32) {
    if let Some(bits) = func.bits(value) {
        return (!bits as u32, bits as u32);
    } else if depth == 0 {
        return (0, 0);
    }
    let args = func.args(value);
    let of = |position: usize| known_bits_within(func, args[position], depth - 1);
    let amount = |position: usize| func.bits(args[position]).filter(|&bits| bits < 32).map(|bits| bits as u32);
    let known = || match func.op(value) {
        Op::And => Some((of(0), of(1))).map(|(x, y)| (x.0 | y.0, x.1 & y.1)),
        Op::Or => Some((of(0), of(1))).map(|(x, y)| (x.0 & y.0, x.1 | y.1)),
        Op::IAdd => Some((low_mask(of(0).0.trailing_ones().min(of(1).0.trailing_ones())), 0)),
        Op::IMul => Some((low_mask(of(0).0.trailing_ones() + of(1).0.trailing_ones()), 0)),
        Op::Shl => amount(1).map(|amount| (amount, of(0))).map(|(by, x)| (!(!x.0 << by), x.1 << by)),
        Op::UShr => amount(1).map(|amount| (amount, of(0))).map(|(by, x)| (!(!x.0 >> by), x.1 >> by)),
        Op::UBitExtract => Some((!low_mask(amount(2)?), 0)),
        Op::BitInsert => {
            let (offset, base, part) = (amount(2)?, of(0), of(1));
            let field = low_mask(amount(3)?) << offset;
            Some((base.0 & !field | part.0 << offset & field, base.1 & !field | part.1 << offset & field))
        }
        _ => None,
    };
    known().unwrap_or((0, 0))
}

pub fn low_mask(count: u32) -> u32 {
    !u32::MAX.checked_shl(count).unwrap_or(0)
}

impl Translator<'_> {
    /// For instructions whose operands are known to be in range. Guest code is never rearranged, so all is precise.
    #[inline]
    pub fn unchecked(&mut self) -> Builder<'_> {
        let mut builder = Builder::new(&mut self.func, self.block);
        builder.flags = Flags::UNCHECKED | Flags::PRECISE;
        builder
    }

    #[inline]
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.unchecked().op(op, args)
    }

    #[inline]
    pub fn word(&mut self, bits: u32) -> Value {
        self.func.constant(Type::I32, bits.into())
    }

    pub fn truth(&mut self, holds: bool) -> Value {
        self.func.constant(Type::BOOL, holds.into())
    }

    pub fn number(&mut self, ty: Type, number: f64) -> Value {
        self.func.constant(ty, ty.scalar().float_bits(number))
    }

    pub fn convert(&mut self, op: Op, to: Type, value: Value) -> Value {
        self.checked().convert(op, to.scalar(), value)
    }

    /// An operation on two integers of one width that is defined for all of them.
    pub fn int(&mut self, op: Op, x: Value, y: Value) -> Value {
        let ty = self.func.ty(x);
        let ones = ty.scalar().mask();
        match (op, self.func.bits(x), self.func.bits(y)) {
            (_, Some(x), Some(y)) => {
                let is_comparison = (Op::IEq..=Op::SGe).contains(&op);
                let result = if is_comparison { Type::BOOL } else { ty };
                let bits = LaneOperation { op, from: ty.scalar(), to: result.scalar() }.evaluate([x, y, 0, 0]);
                self.func.constant(result, bits)
            }
            (Op::IAdd | Op::IMul | Op::And | Op::Or | Op::Xor, Some(_), None) => self.int(op, y, x),
            (Op::IAdd | Op::ISub | Op::Or | Op::Xor, _, Some(0)) | (Op::IMul, _, Some(1)) => x,
            (Op::IMul | Op::And, _, Some(0)) => y,
            (Op::And, _, Some(mask)) if mask == ones => x,
            (Op::And, _, Some(mask)) if ty == Type::I32 => match known_bits(&self.func, x).0 {
                zeros if mask as u32 & !zeros == 0 => self.word(0),
                zeros if mask as u32 | zeros == u32::MAX => x,
                _ => self.op(op, &[x, y]),
            },
            (Op::ISub, ..) if x == y => self.func.constant(ty, 0),
            (Op::ISub, Some(0), _) => self.op(Op::INeg, &[y]),
            _ => self.op(op, &[x, y]),
        }
    }

    pub fn int_with(&mut self, op: Op, x: Value, bits: u32) -> Value {
        let y = self.func.constant(self.func.ty(x), bits.into());
        self.int(op, x, y)
    }

    pub fn complement(&mut self, x: Value) -> Value {
        match self.func.bits(x) {
            Some(bits) => self.func.constant(self.func.ty(x), !bits),
            None => self.op(Op::Not, &[x]),
        }
    }

    pub fn negative(&mut self, x: Value) -> Value {
        let zero = self.func.constant(self.func.ty(x), 0);
        self.int(Op::ISub, zero, x)
    }

    /// Of an `i32`, by any amount: all bits can be shifted out.
    pub fn shift(&mut self, op: Op, x: Value, amount: Value) -> Value {
        match self.known(amount) {
            Some(amount) => self.shift_by(op, x, amount),
            None if self.known(x) == Some(0) => x,
            None if !known_bits(&self.func, amount).0 < 32 => self.op(op, &[x, amount]),
            None => self.checked().op(op, &[x, amount]),
        }
    }

    pub fn shift_by(&mut self, op: Op, x: Value, amount: u32) -> Value {
        match amount {
            0 => x,
            32.. if op != Op::SShr => self.word(0),
            _ => self.int_with(op, x, amount.min(31)),
        }
    }

    /// Bits of an `i32` that lie within it.
    pub fn field(&mut self, x: Value, offset: u32, count: u32, signed: bool) -> Value {
        let (zeros, ones) = known_bits(&self.func, x);
        if count == 0 {
            self.word(0)
        } else if ((zeros | ones) >> offset).trailing_ones() >= count {
            let top = ones << (32 - offset - count);
            self.word(if signed { (top as i32 >> (32 - count)) as u32 } else { top >> (32 - count) })
        } else if offset + count == 32 {
            self.shift_by(if signed { Op::SShr } else { Op::UShr }, x, offset)
        } else if offset == 0 && !signed {
            self.int_with(Op::And, x, low_mask(count))
        } else {
            let args = [x, self.word(offset), self.word(count)];
            self.op(if signed { Op::SBitExtract } else { Op::UBitExtract }, &args)
        }
    }

    /// `base` with the low bits of `part` in a field that lies within it.
    pub fn insert(&mut self, base: Value, part: Value, offset: u32, count: u32) -> Value {
        if let (Some(base), Some(part)) = (self.known(base), self.known(part)) {
            let field = low_mask(count) << offset;
            return self.word(base & !field | part << offset & field);
        }
        let args = [base, part, self.word(offset), self.word(count)];
        self.op(Op::BitInsert, &args)
    }

    pub fn not(&mut self, x: Value) -> Value {
        match (self.func.op(x), self.known(x)) {
            (_, Some(bits)) => self.truth(bits == 0),
            (Op::LNot, _) => self.func.args(x)[0],
            _ => self.op(Op::LNot, &[x]),
        }
    }

    pub fn not_if(&mut self, negate: bool, x: Value) -> Value {
        if negate { self.not(x) } else { x }
    }

    /// `LAnd`, `LOr` or `LNe`.
    pub fn logic(&mut self, op: Op, x: Value, y: Value) -> Value {
        match (op, self.known(x), self.known(y)) {
            (_, Some(_), None) => self.logic(op, y, x),
            (Op::LAnd, _, Some(1)) | (Op::LOr | Op::LNe, _, Some(0)) => x,
            (Op::LNe, _, Some(_)) => self.not(x),
            (_, _, Some(_)) => y,
            _ => self.op(op, &[x, y]),
        }
    }

    pub fn and(&mut self, x: Value, y: Value) -> Value {
        self.logic(Op::LAnd, x, y)
    }

    pub fn or(&mut self, x: Value, y: Value) -> Value {
        self.logic(Op::LOr, x, y)
    }

    pub fn select_words(&mut self, condition: Value, yes: u32, no: u32) -> Value {
        let (yes, no) = (self.word(yes), self.word(no));
        self.select(condition, yes, no)
    }

    pub fn bit(&mut self, x: Value, position: u32) -> Value {
        let masked = self.int_with(Op::And, x, 1 << position);
        self.int_with(Op::INe, masked, 0)
    }

    /// An operation on a float and a constant.
    pub fn float_with(&mut self, op: Op, x: Value, number: f64) -> Value {
        let y = self.number(self.func.ty(x), number);
        self.op(op, &[x, y])
    }

    pub fn split_words(&mut self, value: Value) -> [Value; 2] {
        let pair = self.bitcast(Type::new(Scalar::I32, 2), value);
        [0, 1].map(|lane| self.checked().extract(pair, lane))
    }

    /// One scalar of a built-in input that is not per vertex.
    pub fn builtin(&mut self, builtin: BuiltIn, lane: u32) -> Value {
        let var = self.variables.builtin_input(builtin, self.stage);
        self.unchecked().load_at(builtin.row().ty.element(), var, lane)
    }
}
