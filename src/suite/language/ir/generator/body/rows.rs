//! Instructions made from their rows in the opcode table alone.

use super::{Body, Dice};
use crate::language::ir::generator::Construct;
use shadewright_recompiler::ir::{Flags, Form, Lanes, Op, Rule, Scalar, Signature, Traits, Type, Value, Values};
use std::sync::LazyLock;

/// The plain operations whose result depends on their operands only.
pub(super) static PURE: LazyLock<Vec<Op>> = LazyLock::new(|| {
    let impure = Traits::READS | Traits::EFFECT | Traits::CONVERGENT;
    // Only an image operation makes the operand of `is_resident`.
    let is_pure = |op: &Op| matches!(op.row().form, Form::Plain(_)) && !op.is(impure) && *op != Op::IsResident;
    Op::ALL.iter().copied().filter(is_pure).collect()
});

/// How the operands of one instruction are chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operands {
    Mixed,
    /// For the constant folder.
    Constant,
    /// All but one are zeros, ones or powers of two.
    Neutral,
    /// One value wherever its type fits.
    Repeated,
}

pub(super) fn signature(op: Op) -> &'static Signature {
    let Form::Plain(signature) = &op.row().form else { unreachable!("{op} is not plain") };
    signature
}

impl Body<'_> {
    /// One operation, and often others on its result.
    pub(super) fn expression(&mut self) {
        let style = self.dice.weighted(&[(16, Operands::Mixed), (2, Operands::Constant), (1, Operands::Repeated)]);
        let mut value = self.any_row(&PURE, style);
        while self.dice.chance(35) {
            if self.dice.chance(50) {
                self.fold(value);
            }
            let Some(next) = self.row_on(&PURE, value, Operands::Mixed) else { break };
            value = next;
        }
        self.keep(value);
    }

    /// One of `ops`, some of which must work on 32-bit types.
    pub(super) fn any_row(&mut self, ops: &[Op], style: Operands) -> Value {
        loop {
            let op = self.dice.pick(ops);
            if let Some(value) = self.controlling_type(op).and_then(|t| self.row(op, t, None, style)) {
                return value;
            }
        }
    }

    /// One of `ops` with `value` as an operand, if any takes it.
    pub(super) fn row_on(&mut self, ops: &[Op], value: Value, style: Operands) -> Option<Value> {
        let t = self.ty(value);
        let takes = |op: &Op| signature(*op).accepts(t) && signature(*op).controlling_operand().is_some();
        let op = self.dice.among(ops.iter().copied().filter(takes))?;
        self.row(op, t, Some(value), style)
    }

    pub(super) fn controlling_type(&mut self, op: Op) -> Option<Type> {
        let signature = signature(op);
        let lanes = match signature.lanes {
            Lanes::Any => self.lane_count(),
            Lanes::Scalar => 1,
            Lanes::Three => 3,
            Lanes::Vector => self.dice.range(2..=4),
        };
        Some(Type::new(self.scalar_in(signature.scalars)?, lanes))
    }

    /// `None` if the stage lacks the operation, or the program has no type to convert to.
    pub(super) fn row(&mut self, op: Op, t: Type, given: Option<Value>, style: Operands) -> Option<Value> {
        let is_omitted = (Op::Exp2..=Op::Atanh).contains(&op) && !self.may_have(Construct::Transcendentals);
        if is_omitted || !self.stage_has(op) {
            return None;
        }
        let rule = signature(op).result;
        let result = match rule.resolve(t) {
            Some(ty) => ty,
            None => t.with_scalar(self.scalar_where(|scalar| rule.accepts(t, t.with_scalar(scalar)))?),
        };
        let mut args = self.row_operands(op, t, given, style);
        if op == Op::PackHalf {
            args[0] = self.without_nan(args[0]);
        }
        if self.setting.comparable {
            self.favour_domain(op, &mut args);
        }
        // A checked composed operation is always lowered, so most of those are unchecked.
        let percent = if op.is(Traits::COMPOSED) { 60 } else { 15 };
        let unchecked = op.is(Traits::PARTIAL) && self.dice.chance(percent) && self.make_safe(op, t, &mut args);
        let mut flags = if unchecked { Flags::UNCHECKED } else { Flags::empty() };
        // Only the nominal result of a relaxed operation is known.
        if result.scalar() == Scalar::F32 && !self.setting.comparable && self.dice.chance(4) {
            flags |= Flags::RELAXED;
        }
        Some(self.build_with(flags).push(op, result, 0, &args))
    }

    fn row_operands(&mut self, op: Op, t: Type, given: Option<Value>, style: Operands) -> Values {
        if matches!(op, Op::SDiv | Op::SRem | Op::SMod) && given.is_none() && self.dice.chance(20) {
            let overflowing = [t.scalar().sign_bit(), u64::MAX].map(|bits| self.build().constant(t, bits));
            let vary = |constant| if style == Operands::Constant { constant } else { self.sometimes(constant) };
            return overflowing.into_iter().map(vary).collect();
        }
        let rules = signature(op).operands;
        let subject = self.dice.among((0..rules.len()).filter(|&position| rules[position] == Rule::T));
        let subject_value = subject.map(|_| match (given, style) {
            (Some(given), _) => given,
            (None, Operands::Constant) => self.constant(t),
            (None, _) if self.dice.chance(if op.is(Traits::PARTIAL) { 35 } else { 15 }) => self.edgy(t),
            (None, _) => self.varying(t),
        });
        let operand = |(position, &rule): (usize, &Rule)| match subject_value {
            Some(value) if subject == Some(position) || style == Operands::Repeated && rule == Rule::T => value,
            _ => self.other_operand(op, rule, t, style),
        };
        rules.iter().enumerate().map(operand).collect()
    }

    fn other_operand(&mut self, op: Op, rule: Rule, t: Type, style: Operands) -> Value {
        let ty = rule.resolve(t).expect("operands have known types");
        // A word beside the operands proper of a partial operation counts lanes or bits.
        let counts = op.is(Traits::PARTIAL) && matches!(rule, Rule::Words | Rule::Fixed(Type::I32));
        let limit = if signature(op).lanes == Lanes::Vector { t.lanes() } else { t.scalar().bits() };
        match style {
            Operands::Constant | Operands::Neutral if counts => {
                self.constant_by(ty, |dice, _| dice.amount(limit).into())
            }
            _ if counts => self.wild(ty.lanes(), limit),
            Operands::Constant => self.constant(ty),
            Operands::Neutral => self.constant_by(ty, Dice::neutral),
            _ if op.is(Traits::PARTIAL) && self.dice.chance(30) => self.edgy(ty),
            _ if ty.scalar() == Scalar::Bool && self.dice.chance(80) => self.varying(ty),
            _ => self.operand(ty),
        }
    }

    /// Brings the operands into the range where SPIR-V defines `op`, if it is known how.
    fn make_safe(&mut self, op: Op, t: Type, args: &mut [Value]) -> bool {
        let width = t.scalar().bits();
        match op {
            Op::UDiv | Op::URem => args[1] = self.op_const(Op::UMax, args[1], 1),
            Op::SDiv if self.dice.chance(40) => args[1] = self.op_const(Op::SMin, args[1], 2u64.wrapping_neg()),
            Op::SDiv => args[1] = self.op_const(Op::SMax, args[1], 1),
            Op::SRem | Op::SMod => {
                args[0] = self.op_const(Op::UShr, args[0], 1);
                args[1] = self.op_const(Op::SMax, args[1], 1);
            }
            Op::Shl | Op::UShr | Op::SShr => args[1] = self.below(args[1], width),
            Op::BitInsert | Op::UBitExtract | Op::SBitExtract => {
                let [.., offset, count] = args else { return false };
                let most = self.dice.below(width + 1);
                *offset = self.below(*offset, most + 1);
                *count = self.below(*count, width - most + 1);
            }
            Op::ExtractDynamic => args[1] = self.below(args[1], t.lanes()),
            Op::InsertDynamic => args[2] = self.below(args[2], t.lanes()),
            Op::UClamp => args[2] = self.op(Op::UMax, &[args[1], args[2]]),
            Op::SClamp => args[2] = self.op(Op::SMax, &[args[1], args[2]]),
            Op::FMin | Op::FMax | Op::FMin3 | Op::FMax3 | Op::FMid3 | Op::FClamp => {
                for arg in args.iter_mut() {
                    *arg = self.without_nan(*arg);
                }
                if op == Op::FClamp {
                    args[2] = self.op(Op::NMax, &[args[1], args[2]]);
                }
            }
            Op::FSign | Op::PackSnorm4 | Op::PackUnorm4 | Op::PackSnorm2 | Op::PackUnorm2 => {
                args[0] = self.without_nan(args[0])
            }
            Op::NClamp => {
                args[1] = self.without_nan(args[1]);
                args[2] = self.op(Op::NMax, &[args[1], args[2]]);
            }
            Op::SmoothStep => {
                args[0] = self.within(args[0], -8.0, 0.0);
                args[1] = self.within(args[1], 0.5, 8.0);
                args[2] = self.without_nan(args[2]);
            }
            Op::Ldexp => {
                args[0] = self.within(args[0], -100.0, 100.0);
                let exponent = self.below(args[1], 16);
                args[1] = self.op_const(Op::ISub, exponent, 8);
            }
            Op::FRem | Op::FMod | Op::Atan2 => args[1] = self.within(args[1], 0.25, 1000.0),
            Op::Sqrt | Op::InverseSqrt | Op::Log | Op::Log2 | Op::Pow => args[0] = self.within(args[0], 0.125, 1000.0),
            Op::Acosh => args[0] = self.within(args[0], 1.0, 1000.0),
            Op::Asin | Op::Acos | Op::Atanh => args[0] = self.within(args[0], -0.875, 0.875),
            Op::FToU => args[0] = self.within(args[0], 0.0, 255.5),
            Op::FToS => args[0] = self.within(args[0], -127.5, 127.5),
            _ => return false,
        }
        true
    }

    /// Floats from `low` to `high`, and so no NaN.
    pub(super) fn within(&mut self, value: Value, low: f64, high: f64) -> Value {
        let scalar = self.ty(value).scalar();
        let raised = self.op_const(Op::NMax, value, scalar.float_bits(low));
        self.op_const(Op::NMin, raised, scalar.float_bits(high))
    }
}
