//! Operands: where values of any type come from.

use super::Body;
use shadewright_recompiler::ir::{Op, Scalar, ScalarSet, Type, Value};

/// Odd, so that multiplying by one loses nothing.
const MULTIPLIERS: [u32; 4] = [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f];
/// How far back in the pool operands are sought.
const REACH: usize = 24;

impl Body<'_> {
    /// One of the program's scalar types, if `accept` takes any.
    pub(super) fn scalar_where(&mut self, accept: impl Fn(Scalar) -> bool) -> Option<Scalar> {
        self.dice.among(self.palette.iter().copied().filter(|&scalar| accept(scalar)))
    }

    pub(super) fn scalar_in(&mut self, set: ScalarSet) -> Option<Scalar> {
        self.scalar_where(|scalar| set.contains(scalar))
    }

    pub(super) fn lane_count(&mut self) -> u32 {
        self.dice.weighted(&[(13, 1), (3, 2), (2, 3), (2, 4)])
    }

    pub(super) fn type_where(&mut self, accept: impl Fn(Scalar) -> bool) -> Type {
        Type::new(self.scalar_where(accept).unwrap_or(Scalar::I32), self.lane_count())
    }

    pub(super) fn any_type(&mut self) -> Type {
        self.type_where(|_| true)
    }

    pub(super) fn numeric_type(&mut self) -> Type {
        self.type_where(|scalar| scalar != Scalar::Bool)
    }

    pub(super) fn multiplier(&mut self) -> u64 {
        self.dice.pick(&MULTIPLIERS).into()
    }

    /// A constant whose lanes `draw` gives; those of a vector are often equal.
    pub(super) fn constant_by(&mut self, ty: Type, mut draw: impl FnMut(&mut super::Dice, Scalar) -> u64) -> Value {
        let mut bits = [draw(&mut self.dice, ty.scalar()); 4];
        if ty.is_vector() && self.dice.chance(65) {
            bits[1..].fill_with(|| draw(&mut self.dice, ty.scalar()));
        }
        if ty.scalar().is_float() && self.wants_tame_floats() {
            let first = (bits[0], self.tame_bits(ty.scalar(), bits[0]));
            bits = bits.map(|lane| if lane == first.0 { first.1 } else { self.tame_bits(ty.scalar(), lane) });
        }
        self.frame.func.constant_of_lanes(ty, &bits)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        self.constant_by(ty, super::Dice::number)
    }

    /// Folds the high bits of a word into its low ones, reversibly.
    pub(super) fn stir(&mut self, word: Value) -> Value {
        let high = self.op_const(Op::UShr, word, 15);
        self.op(Op::Xor, &[word, high])
    }

    /// A word that looks random, and differs between invocations and between iterations.
    pub(super) fn noise(&mut self) -> Value {
        let multiplier = self.multiplier();
        let mut word = self.op_const(Op::IMul, self.frame.registers[super::NOISE], multiplier);
        if self.dice.chance(40) {
            word = self.stir(word);
        }
        self.frame.registers[super::NOISE] = word;
        word
    }

    fn noise_lanes(&mut self, lanes: u32) -> Value {
        let word = self.noise();
        if lanes == 1 {
            return word;
        }
        let splat = self.build().splat(word, lanes);
        let factors = self.frame.func.constant_of_lanes(Type::I32.with_lanes(lanes), &MULTIPLIERS.map(u64::from));
        self.op(Op::IMul, &[splat, factors])
    }

    /// A new value that varies.
    pub(super) fn fresh(&mut self, ty: Type) -> Value {
        let takes_any_bits = !self.wants_tame_floats();
        if ty == Type::F64 && takes_any_bits && self.dice.chance(15) {
            let halves = self.noise_lanes(2);
            return self.build().bitcast(ty, halves);
        }
        let words = self.noise_lanes(ty.lanes());
        let scalar = ty.scalar();
        match scalar {
            Scalar::Bool => self.op_const(Op::SLt, words, 0),
            Scalar::F16 | Scalar::F32 if takes_any_bits && self.dice.chance(15) => {
                let bits = self.build().resize(words, scalar.as_int(), false);
                self.build().bitcast(ty, bits)
            }
            Scalar::F16 | Scalar::F32 | Scalar::F64 => self.fresh_float(words, scalar),
            Scalar::I64 if self.dice.chance(70) => {
                let wide = self.build().resize(words, scalar, true);
                self.op_const(Op::IMul, wide, 0x9e37_79b9_7f4a_7c15)
            }
            Scalar::I32 if self.dice.chance(65) => words,
            _ => {
                let shift = self.dice.pick(&[16, 24, 28]);
                let small = self.op_const(Op::SShr, words, shift);
                self.build().resize(small, scalar, true)
            }
        }
    }

    /// Small whole numbers and halves often, since they tie and are equal; otherwise fractions of various sizes.
    fn fresh_float(&mut self, words: Value, scalar: Scalar) -> Value {
        let most = if scalar == Scalar::F16 { 12 } else { 26 };
        let kinds: &[(u64, f64)] = match scalar {
            _ if !self.wants_tame_floats() => &[(4, 8.0), (5, 8.0), (10, 1.25), (most, 2.0), (most, 300.0)],
            Scalar::F16 => &[(4, 8.0), (4, 4.0), (5, 8.0)],
            _ => &[(4, 8.0), (5, 8.0), (6, 2.0), (8, 8.0), (11, 64.0)],
        };
        let (bits, range) = self.dice.pick(kinds);
        let whole = self.op_const(Op::SShr, words, 32 - bits);
        let float = self.build().convert(Op::SToF, scalar, whole);
        let scale = range / f64::from(1 << (bits - 1));
        if scale == 1.0 { float } else { self.op_const(Op::FMul, float, scalar.float_bits(scale)) }
    }

    /// An earlier value that dominates this point, if `accept` takes the type of any.
    pub(super) fn recall(&mut self, accept: impl Fn(Type) -> bool) -> Option<Value> {
        let wants_tame = self.wants_tame_floats();
        if let Some(&newest) = self.frame.pool.iter().chain(&self.frame.registers).filter(|_| wants_tame).max() {
            self.grade_up_to(newest);
        }
        let frame = &self.frame;
        let is_fit =
            |value: Value| accept(frame.func.ty(value)) && (!wants_tame || frame.grades.is_tame(&frame.func, value));
        let known = frame.pool.iter().rev().take(REACH).chain(&frame.registers[super::FREE..]);
        self.dice.among(known.copied().filter(|&value| is_fit(value)))
    }

    /// A value that is no constant.
    pub(super) fn varying(&mut self, ty: Type) -> Value {
        let related = self.recall(|known| known.scalar() == ty.scalar());
        match (self.dice.below(10), self.recall(|known| known == ty), related) {
            (0..5, Some(known), _) => known,
            (0..6, _, Some(related)) => self.reshape(related, ty.lanes()),
            _ => self.fresh(ty),
        }
    }

    /// Some lanes of `value`, in any order.
    pub(super) fn reshape(&mut self, value: Value, lanes: u32) -> Value {
        let ty = self.ty(value);
        let sources = [(); 4].map(|()| self.dice.below(ty.lanes()));
        match (ty.is_vector(), lanes) {
            (false, _) => self.build().splat(value, lanes),
            (true, 1) => self.build().push(Op::Extract, ty.element(), sources[0].into(), &[value]),
            (true, _) => self.swizzle([value, value], &sources[..lanes as usize]),
        }
    }

    /// A boundary value in some invocations.
    pub(super) fn edgy(&mut self, ty: Type) -> Value {
        let boundary = self.constant_by(ty, super::Dice::boundary);
        self.sometimes(boundary)
    }

    /// `special` in about half of the invocations.
    pub(super) fn sometimes(&mut self, special: Value) -> Value {
        let ty = self.ty(special);
        let (condition, usual) = (self.fresh(ty.with_scalar(Scalar::Bool)), self.varying(ty));
        self.op(Op::Select, &[condition, special, usual])
    }

    pub(super) fn operand(&mut self, ty: Type) -> Value {
        match self.dice.below(10) {
            0 | 1 => self.constant(ty),
            2 => self.edgy(ty),
            _ => self.varying(ty),
        }
    }

    /// Words below `limit`, which is at least 1.
    pub(super) fn below(&mut self, words: Value, limit: u32) -> Value {
        if limit.is_power_of_two() {
            self.op_const(Op::And, words, u64::from(limit - 1))
        } else {
            self.op_const(Op::URem, words, limit.into())
        }
    }

    /// Varying words below `limit`, taken from the high bits of the noise, which are the good ones.
    pub(super) fn fresh_below(&mut self, lanes: u32, limit: u32) -> Value {
        let words = self.noise_lanes(lanes);
        if limit.is_power_of_two() && limit > 1 {
            self.op_const(Op::UShr, words, (32 - limit.ilog2()).into())
        } else {
            self.op_const(Op::URem, words, limit.into())
        }
    }

    /// Words that a guard is to bring below `limit`: most are already, and some are just or far past it.
    pub(super) fn wild(&mut self, lanes: u32, limit: u32) -> Value {
        let ty = Type::I32.with_lanes(lanes);
        match self.dice.below(10) {
            0 | 1 => self.constant_by(ty, |dice, _| dice.amount(limit).into()),
            2..7 => self.fresh_below(lanes, limit + limit / 2 + 1),
            7 => {
                let near = self.fresh_below(lanes, limit + 3);
                self.op_const(Op::ISub, near, 1)
            }
            _ => {
                let condition = self.fresh(ty.with_scalar(Scalar::Bool));
                let (near, far) = (self.fresh_below(lanes, limit + 1), self.operand(ty));
                self.op(Op::Select, &[condition, near, far])
            }
        }
    }

    /// A word that looks random, but is the same in all invocations that run in step.
    pub(super) fn uniform_word(&mut self) -> Value {
        let mut word = self.load_uniform_word();
        if let Some(counter) = self.dice.among(self.frame.uniform_counters.iter().copied()) {
            word = self.op(Op::IAdd, &[word, counter]);
        }
        let (salt, multiplier) = (self.dice.bits(), self.multiplier());
        let salted = self.op_const(Op::Xor, word, salt);
        self.op_const(Op::IMul, salted, multiplier)
    }
}
