//! Keeping a case comparable where floats may be anywhere in the ranges that Vulkan allows.
//!
//! Statements take only tame operands (see [`super::grades`]), so branches, addresses, registers and the checksum are
//! certain. *Daring* expressions take any floats at all. A doubtful result, theirs or another's, is not folded but
//! stored in a place of its own, where it is compared with its range and taints nothing else.

use super::Body;
use super::grades::{Grade, Terms};
use shadewright_recompiler::ir::{Access, Flags, Op, Place, Scalar, Type, Value, VariableKind};

/// Tame at every width.
const STAND_IN_FOR_ZERO: f64 = -7.5;
/// Finite at every width, as is the next.
const MARK_OF_NAN: f64 = -77.25;
const MARK_OF_INFINITY: f64 = 12288.0;

impl Body<'_> {
    pub(super) fn wants_tame_floats(&self) -> bool {
        self.setting.comparable && !self.is_daring
    }

    /// Runs a statement that only computes, now and then as a daring one. Without `NoContraction`, little that is
    /// inexact has a range.
    pub(super) fn perhaps_daring(&mut self, compute: impl FnOnce(&mut Self)) {
        let percent = if self.flags.contains(Flags::PRECISE) { 60 } else { 12 };
        let is_daring = self.setting.comparable && self.dice.chance(percent);
        let outer = std::mem::replace(&mut self.is_daring, is_daring);
        compute(self);
        self.is_daring = outer;
    }

    pub(super) fn grade_up_to(&mut self, value: Value) {
        self.frame.grades.update(&self.program, &self.frame.func, value);
    }

    pub(super) fn is_doubtful(&mut self, value: Value) -> bool {
        self.setting.comparable && {
            self.grade_up_to(value);
            self.frame.grades.get(value) == Grade::Doubtful
        }
    }

    /// `bits`, or another float if that one is not tame.
    pub(super) fn tame_bits(&mut self, scalar: Scalar, bits: u64) -> u64 {
        if Terms::of_constant(scalar, bits).is_some_and(|terms| terms.is_tame(scalar)) {
            return bits;
        }
        let steps = f64::from(self.dice.below(33)) - 16.0;
        let scales: &[f64] = if scalar == Scalar::F16 { &[0.5, 1.0] } else { &[0.0625, 0.25, 0.5, 1.0, 1.0, 7.0] };
        scalar.float_bits(steps * self.dice.pick(scales))
    }

    /// An exact float with no zero, whose sign would be in doubt, so that its bits can be used.
    pub(super) fn without_zero(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let (is_zero, stand_in) = (self.op_const(Op::FOrdEq, value, 0), self.build().float(ty, STAND_IN_FOR_ZERO));
        self.op(Op::Select, &[is_zero, stand_in, value])
    }

    /// Mostly brings an operand to where Vulkan bounds the error of `op`.
    pub(super) fn favour_domain(&mut self, op: Op, args: &mut [Value]) {
        let (low, high) = match op {
            Op::Sin | Op::Cos => (-3.125, 3.125),
            Op::Tan => (-1.5, 1.5),
            Op::Exp | Op::Exp2 | Op::Sinh | Op::Cosh | Op::Tanh | Op::Asinh => (-9.0, 9.0),
            Op::Asin | Op::Acos | Op::Atanh => (-0.875, 0.875),
            Op::Acosh => (1.125, 200.0),
            Op::Sqrt | Op::InverseSqrt | Op::Log | Op::Log2 | Op::Pow => {
                if self.dice.chance(85) {
                    args[0] = self.op(Op::FAbs, &[args[0]]);
                }
                return;
            }
            _ => return,
        };
        if self.dice.chance(85) {
            args[0] = self.within(args[0], low, high);
        }
    }

    /// Stores a value in scalars of 32 bits or more, which no host has to piece together with its neighbours'.
    pub(super) fn exhibit(&mut self, value: Value) {
        let mode = self.program.modes.float_controls.of(self.ty(value).scalar());
        let value = if self.is_daring && mode.preserve_signed_zero_inf_nan { self.mark_specials(value) } else { value };
        let words = self.ty(value).with_scalar(Scalar::I32);
        let value = match self.ty(value).scalar() {
            Scalar::Bool => {
                let [yes, no] = [1, 2].map(|bits| self.build().constant(words, bits));
                self.op(Op::Select, &[value, yes, no])
            }
            Scalar::I8 | Scalar::I16 => self.build().resize(value, Scalar::I32, false),
            Scalar::F16 => self.build().convert(Op::FConvert, Scalar::F32, value),
            _ => value,
        };
        let place = self.exhibit_place(self.ty(value));
        self.build_with(Flags::UNCHECKED).store(place, value);
    }

    /// A float reaches a buffer through a cast, which need not keep a NaN, an infinity or the sign of a zero. So
    /// operations that must respect them first turn each into a number of its own.
    fn mark_specials(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        // A zero's mark is tiny, so that it hardly widens a range that only may be zero.
        let tiny = if ty.scalar() == Scalar::F16 { 2f64.powi(-14) } else { f32::MIN_POSITIVE.into() };
        let one = self.build().float(ty, 1.0);
        let reciprocal = self.op(Op::FDiv, &[one, value]);
        let (is_zero, is_infinite) = (self.op_const(Op::FOrdEq, value, 0), self.op(Op::IsInf, &[value]));
        let mut marked = value;
        for (applies, signed, size) in [(is_zero, reciprocal, tiny), (is_infinite, value, MARK_OF_INFINITY)] {
            let is_negative = self.op_const(Op::FOrdLt, signed, 0);
            let [below, above] = [-size, size].map(|mark| self.build().float(ty, mark));
            let mark = self.op(Op::Select, &[is_negative, below, above]);
            marked = self.op(Op::Select, &[applies, mark, marked]);
        }
        let (is_nan, mark) = (self.op(Op::IsNan, &[value]), self.build().float(ty, MARK_OF_NAN));
        self.op(Op::Select, &[is_nan, mark, marked])
    }

    fn exhibit_place(&mut self, ty: Type) -> Place {
        let var = self.resources.exhibits.unwrap_or_else(|| {
            let var = self.declare_storage(0, 0);
            self.resources.zeroed.push(var);
            *self.resources.exhibits.insert(var)
        });
        let VariableKind::Storage(buffer) = &mut self.program.variables[var].kind else {
            unreachable!("it is storage")
        };
        let (offset, stride) = (buffer.size.next_multiple_of(8), ty.lanes() * ty.scalar().bytes());
        buffer.size = offset + stride * self.invocation.id_limit;
        Place { access: Access { var, stride: stride as u16, offset }, index: self.own_id(), element: None }
    }
}
