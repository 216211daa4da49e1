//! Making values matter: each is folded into a checksum that reaches an output.
//!
//! Every step is a bijection of the checksum, and nothing else depends on it, so a difference that gets in stays in.

use super::{Body, CHECKSUM};
use shadewright_recompiler::ir::{Op, Scalar, Stage, Type, Value, VariableKind};

/// How far back a value is traced to find that no operation computed it.
const MOVES_FOLLOWED: u32 = 3;

impl Body<'_> {
    /// Folds a value, and offers it to later statements.
    pub(super) fn keep(&mut self, value: Value) {
        self.fold(value);
        self.frame.pool.push(value);
    }

    pub(super) fn fold(&mut self, value: Value) {
        if self.is_doubtful(value) { self.exhibit(value) } else { self.fold_bits(value) }
    }

    fn fold_bits(&mut self, value: Value) {
        let ty = self.ty(value);
        let words = ty.with_scalar(Scalar::I32);
        match ty.scalar() {
            Scalar::I32 => {
                for lane in self.build().lanes(value) {
                    self.mix(lane);
                }
            }
            Scalar::Bool => {
                let [yes, no] = [self.dice.pick(&[1, u64::MAX, 77]), 0].map(|bits| self.build().constant(words, bits));
                let chosen = self.op(Op::Select, &[value, yes, no]);
                self.fold_bits(chosen);
            }
            Scalar::I8 | Scalar::I16 => {
                let signed = self.dice.chance(50);
                let wide = self.build().resize(value, Scalar::I32, signed);
                self.fold_bits(wide);
            }
            Scalar::F16 | Scalar::F32 => {
                let settled = self.settled(value);
                let bits = self.build().bitcast(ty.with_scalar(ty.scalar().as_int()), settled);
                self.fold_bits(bits);
            }
            Scalar::I64 | Scalar::F64 => {
                let settled = self.settled(value);
                for lane in self.build().lanes(settled) {
                    let halves = self.build().bitcast(Type::I32.with_lanes(2), lane);
                    self.fold_bits(halves);
                }
            }
        }
    }

    fn mix(&mut self, word: Value) {
        let multiplier = self.multiplier();
        let mut sum = self.op_const(Op::IMul, self.checksum(), multiplier);
        // Products and sums alone never move a difference down, so two in the top bit would cancel.
        if self.dice.chance(15) {
            sum = self.stir(sum);
        }
        let op = self.dice.pick(&[Op::IAdd, Op::Xor, Op::ISub]);
        self.frame.registers[CHECKSUM] = self.op(op, &[sum, word]);
    }

    pub(super) fn checksum(&self) -> Value {
        self.frame.registers[CHECKSUM]
    }

    /// `value` with no NaN of an unspecified payload, so that its bits can be used.
    pub(super) fn settled(&mut self, value: Value) -> Value {
        if self.setting.comparable && self.ty(value).scalar().is_float() && !self.is_doubtful(value) {
            return self.without_zero(value);
        }
        if self.has_known_bits(value, MOVES_FOLLOWED) { value } else { self.without_nan(value) }
    }

    /// Moves must keep a NaN's payload, so what only they have touched is checked bit for bit.
    fn has_known_bits(&self, value: Value, moves: u32) -> bool {
        let inst = self.frame.func.inst(value);
        match inst.op {
            _ if !inst.ty.scalar().is_float() => true,
            Op::Const | Op::Bitcast | Op::SToF | Op::UToF | Op::Fetch | Op::ImageLoad => true,
            Op::Load => match self.program.variables[inst.access().var].kind {
                VariableKind::Local(_) => true,
                VariableKind::Input(_) => self.program.stage != Stage::Fragment && !self.is_builtin(inst.access().var),
                _ => self.resources.tables.contains(&inst.access().var),
            },
            Op::Select
            | Op::Construct
            | Op::Concatenate
            | Op::Extract
            | Op::Insert
            | Op::Swizzle
            | Op::ExtractDynamic
            | Op::InsertDynamic
            | Op::Broadcast
            | Op::BroadcastFirst
            | Op::Shuffle => {
                moves > 0 && self.frame.func.args(value).iter().all(|&arg| self.has_known_bits(arg, moves - 1))
            }
            _ => false,
        }
    }

    pub(super) fn without_nan(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let (is_nan, stand_in) = (self.op(Op::IsNan, &[value]), self.build().float(ty, -77.25));
        self.op(Op::Select, &[is_nan, stand_in, value])
    }

    /// A value that may be stored where another type can read it.
    pub(super) fn storable(&mut self, ty: Type) -> Value {
        let value = if self.dice.chance(10) { self.constant(ty) } else { self.varying(ty) };
        self.settled(value)
    }
}
