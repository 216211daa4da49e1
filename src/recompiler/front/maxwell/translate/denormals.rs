//! `f32` instructions without `.FTZ`, in a module whose mode flushes. Only moves and integers keep a denormal there, so
//! sums and comparisons scale small operands out of that range, and products are computed in integers.

use super::Translator;
use super::cells::HoldsCells;
use super::survey::cost_of_keeping_denormals;
use crate::front::maxwell::encoding::Name;
use crate::ir::{Op, Type, Value};
use crate::soft::float::{self, words_of};
use crate::soft::{Code, Int};

const SIGN: u64 = 1 << 31;
const LEAST_NORMAL: u64 = 1 << 23;
/// To add this to the bits multiplies by 2^149, which makes 1 of the least denormal.
const MAGNIFICATION: u64 = 149 << 23;
/// A number without these bits is below 2^-95. Beside any other, a denormal is too small to change a sum.
const LARGE: u64 = 0x7000_0000;

impl Translator<'_> {
    /// Whether the current instruction needs denormals of this type that the module's mode would flush.
    #[inline]
    pub fn keeps_by_hand(&self, value: Value) -> bool {
        self.survey.keeps_by_hand
            && self.func.ty(value) == Type::F32
            && !self.is(Name::Flush)
            && cost_of_keeping_denormals(&self.inst).is_some()
    }

    /// The absolute value and the negation, as operations on the sign bit.
    pub fn with_sign_bit(&mut self, value: Value, absolute: bool, negate: bool) -> Value {
        self.in_integers(Type::F32, [value], |[x]| {
            let x = if absolute { float::abs(x) } else { x };
            if negate { float::negated(x) } else { x }
        })
    }

    /// For an instruction that tells a denormal from zero, but not from the least normal numbers.
    pub fn without_denormal(&mut self, value: Value) -> Value {
        if !self.keeps_by_hand(value) {
            return value;
        }
        self.in_integers(Type::F32, [value], |[x]| {
            (float::is_tiny(x) & float::abs(x).is_not_zero()).select(x | LEAST_NORMAL, x)
        })
    }

    /// Operands that compare as these would if denormals were kept.
    #[inline]
    pub fn comparable(&mut self, x: Value, y: Value) -> [Value; 2] {
        if self.keeps_by_hand(x) { self.magnified(x, y).0 } else { [x, y] }
    }

    /// Multiplies both by 2^149 if both are small, and says whether they are.
    fn magnified(&mut self, x: Value, y: Value) -> ([Value; 2], Value) {
        let words = [x, y].map(|value| words_of(&mut self.unchecked(), value));
        let code = Code::new(&mut self.func, self.block);
        let [x, y] = words.map(|word| code.int(&word));
        let are_small = ((x | y) & LARGE).is_zero();
        let scaled = [x, y].map(|x: Int| {
            let count = float::abs(x).words()[0];
            let converted = code.build(|b| {
                let number = b.convert(Op::UToF, Type::F32.scalar(), count);
                b.bitcast(Type::I32, number)
            });
            let large = float::is_tiny(x).select(code.int(&[converted]) | x & SIGN, x + MAGNIFICATION);
            are_small.select(large, x).words()[0]
        });
        let are_small = are_small.value;
        (scaled.map(|word| self.bitcast(Type::F32, word)), are_small)
    }

    pub fn sum_with_denormals(&mut self, x: Value, y: Value) -> Value {
        let (terms, are_small) = self.magnified(x, y);
        let sum = self.op(Op::FAdd, &terms);
        // A sum that will be denormal is a whole number below 2^23, and this makes a fraction field of it.
        let magnitude = self.op(Op::FAbs, &[sum]);
        let (is_denormal, raised) = (
            self.float_with(Op::FOrdLt, magnitude, LEAST_NORMAL as f64),
            self.float_with(Op::FAdd, magnitude, LEAST_NORMAL as f64),
        );
        let [bits, raised] = [sum, raised].map(|value| self.bitcast(Type::I32, value));
        let (fraction, sign) =
            (self.int_with(Op::And, raised, LEAST_NORMAL as u32 - 1), self.int_with(Op::And, bits, SIGN as u32));
        let (denormal, normal) =
            (self.int(Op::Or, fraction, sign), self.int_with(Op::ISub, bits, MAGNIFICATION as u32));
        let small = self.select(is_denormal, denormal, normal);
        let small = self.bitcast(Type::F32, small);
        self.select(are_small, small, sum)
    }

    /// `NMin` or `NMax`, as a choice between the operands themselves.
    pub fn extreme_with_denormals(&mut self, op: Op, x: Value, y: Value) -> Value {
        let (scaled, _) = self.magnified(x, y);
        let is_beaten = self.op(if op == Op::NMin { Op::FOrdGt } else { Op::FOrdLt }, &scaled);
        let is_nan = self.op(Op::IsNan, &[x]);
        let takes_second = self.or(is_nan, is_beaten);
        self.select(takes_second, y, x)
    }

    /// `saturated`, unless that has flushed a positive denormal.
    pub fn saturated_with_denormals(&mut self, value: Value, saturated: Value) -> Value {
        self.in_integers(Type::F32, [value, saturated], |[x, saturated]| x.is_below(LEAST_NORMAL).select(x, saturated))
    }
}
