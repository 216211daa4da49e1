//! The shapes that optimisers rewrite.

use super::rows::{Operands, PURE, signature};
use super::statements::Weighted;
use super::{Body, Dice};
use shadewright_recompiler::ir::{Op, Rule, Scalar, Traits, Type, Value, Values};

/// The operations that most algebraic rules are about.
const ALGEBRA: &[Op] = {
    use Op::*;
    &[
        IAdd, IAdd, ISub, IMul, INeg, UDiv, SDiv, URem, SRem, SMod, UMin, UMax, SMin, SMax, Not, And, Or, Xor, Shl,
        UShr, SShr, FAdd, FSub, FMul, FDiv, FNeg, FAbs, LNot, LAnd, LOr, LEq, LNe,
    ]
};

/// An operation, and one that undoes, absorbs or distributes over it, at least in a careless rule.
const PAIRS: &[(Op, Op)] = {
    use Op::*;
    &[
        (IAdd, ISub),
        (ISub, IAdd),
        (Xor, Xor),
        (IMul, UDiv),
        (IMul, SDiv),
        (UDiv, IMul),
        (IMul, IAdd),
        (Shl, UShr),
        (Shl, SShr),
        (UShr, Shl),
        (And, Or),
        (Or, And),
        (INeg, INeg),
        (Not, Not),
        (INeg, IAbs),
        (IAbs, IAbs),
        (INeg, IAdd),
        (INeg, SDiv),
        (ISub, INeg),
        (UMin, UMax),
        (SMax, SMin),
        (BitReverse, BitReverse),
        (IAdd, ULt),
        (ISub, SLt),
        (ISub, IEq),
        (FAdd, FSub),
        (FSub, FAdd),
        (FMul, FDiv),
        (FDiv, FMul),
        (FMul, FAdd),
        (FMul, FSub),
        (FNeg, FNeg),
        (FNeg, FAbs),
        (FAbs, FAbs),
        (FNeg, FMul),
        (FNeg, FAdd),
        (FSub, FNeg),
        (FMax, FMin),
        (Floor, Ceil),
        (Exp2, Log2),
        (LNot, LNot),
        (LAnd, LOr),
        (LNot, LAnd),
        (ZeroExtend, Narrow),
        (SignExtend, Narrow),
        (Narrow, ZeroExtend),
        (Narrow, SignExtend),
        (ZeroExtend, SignExtend),
        (ZeroExtend, ZeroExtend),
        (FConvert, FConvert),
        (SToF, FToS),
        (FToU, UToF),
    ]
};

impl Body<'_> {
    pub(super) fn idiom(&mut self) {
        let idioms: [Weighted<Self, Value>; 9] = [
            (9, Self::family_chain),
            (1, Self::common_factor),
            (4, Self::constant_chain),
            (4, Self::identity),
            (4, Self::pair),
            (2, Self::negated_comparison),
            (3, Self::telling_select),
            (2, Self::repetition),
            (3, Self::bitcasts),
        ];
        let value = self.dice.weighted(&idioms)(self);
        self.keep(value);
    }

    fn constant_chain(&mut self) -> Value {
        let ty = self.numeric_type();
        let mut value = self.varying(ty);
        let mut previous = None;
        for _ in 0..self.dice.range(2..=4) {
            let again = previous.filter(|_| self.dice.chance(50));
            let ops = if again.is_some() { again.as_slice() } else { ALGEBRA };
            value = self.row_on(ops, value, Operands::Constant).unwrap_or(value);
            previous = Some(self.frame.func.op(value));
        }
        value
    }

    fn identity(&mut self) -> Value {
        let ops = if self.dice.chance(70) { ALGEBRA } else { &PURE };
        let style = self.dice.pick(&[Operands::Neutral, Operands::Neutral, Operands::Repeated]);
        self.any_row(ops, style)
    }

    /// Such as `(x + y) - y` and `-(-x)`.
    fn pair(&mut self) -> Value {
        let (first, second) = self.dice.pick(PAIRS);
        let style = self.dice.pick(&[Operands::Mixed, Operands::Neutral]);
        let Some(inner) = self.controlling_type(first).and_then(|t| self.row(first, t, None, style)) else {
            return self.identity();
        };
        let t = self.ty(inner);
        let shared = match signature(second).operands {
            [_, rule] => {
                let fitting =
                    self.frame.func.args(inner).iter().filter(|&&arg| rule.accepts(t, self.frame.func.ty(arg)));
                self.dice.among(fitting.copied())
            }
            _ => None,
        };
        match shared {
            Some(shared) if self.dice.chance(75) => self.op(second, &[inner, shared]),
            _ => self.row_on(&[second], inner, style).unwrap_or(inner),
        }
    }

    pub(super) fn comparison(&mut self, lanes: u32) -> Value {
        loop {
            let compares = |op: &Op| signature(*op).result == Rule::Bools && signature(*op).operands.len() == 2;
            let op = self.dice.among(PURE.iter().copied().filter(compares)).expect("the table has comparisons");
            let t = self.controlling_type(op).map(|t| t.with_lanes(lanes));
            if let Some(value) = t.and_then(|t| self.row(op, t, None, Operands::Mixed)) {
                return value;
            }
        }
    }

    fn negated_comparison(&mut self) -> Value {
        let lanes = self.lane_count();
        let comparison = self.comparison(lanes);
        self.op(Op::LNot, &[comparison])
    }

    /// A `select` whose operands say something about its result.
    fn telling_select(&mut self) -> Value {
        let ty = self.any_type();
        let bools = ty.with_scalar(Scalar::Bool);
        match self.dice.below(5) {
            0 => {
                let args = [self.constant(bools), self.varying(ty), self.operand(ty)];
                self.op(Op::Select, &args)
            }
            1 => self.any_row(&[Op::Select], Operands::Repeated),
            2 => {
                let comparison = self.comparison(ty.lanes());
                let mut arms = Values::from_slice(self.frame.func.args(comparison));
                self.dice.shuffle(&mut arms);
                self.op(Op::Select, &[comparison, arms[0], arms[1]])
            }
            3 => {
                let condition = self.varying(bools);
                let args = [condition, self.varying(ty), self.operand(ty)];
                let inner = self.op(Op::Select, &args);
                let args = [self.op(Op::LNot, &[condition]), inner, self.operand(ty)];
                self.op(Op::Select, &args)
            }
            _ => {
                let args =
                    [self.varying(bools), self.constant_by(ty, Dice::neutral), self.constant_by(ty, Dice::neutral)];
                let chosen = self.op(Op::Select, &args);
                let tests = [Op::IEq, Op::INe, Op::FOrdEq, Op::FUnordNe, Op::LEq];
                let test = self.dice.among(tests.into_iter().filter(|&op| signature(op).accepts(ty)));
                let arm = self.dice.pick(&args[1..]);
                test.filter(|_| self.dice.chance(60)).map_or(chosen, |test| self.op(test, &[chosen, arm]))
            }
        }
    }

    /// An earlier instruction again, or with two operands swapped, which may or may not be the same thing.
    fn repetition(&mut self) -> Value {
        let func = &self.frame.func;
        let pure = self.frame.pool.iter().copied().filter(|&value| PURE.contains(&func.op(value)));
        let Some(earlier) = self.dice.among(pure) else { return self.identity() };
        let (inst, mut args) = (*func.inst(earlier), Values::from_slice(func.args(earlier)));
        if args.len() > 1 && func.ty(args[0]) == func.ty(args[1]) && self.dice.chance(40) {
            args.swap(0, 1);
            if inst.op.is(Traits::PARTIAL) {
                return self.build().push(inst.op, inst.ty, 0, &args);
            }
        }
        self.build_with(inst.flags).push(inst.op, inst.ty, 0, &args)
    }

    fn bitcasts(&mut self) -> Value {
        let bits = |ty: Type| ty.lanes() * ty.scalar().bits();
        let start = self.numeric_type();
        let operand = self.operand(start);
        let mut value = self.settled(operand);
        for _ in 0..self.dice.range(1..=3) {
            let from = self.ty(value);
            let types = self.palette.iter().flat_map(|&scalar| (1..=4).map(move |lanes| Type::new(scalar, lanes)));
            let to = self.dice.among(types.filter(|&to| to != from && bits(to) == bits(from)));
            value = self.build().bitcast(to.unwrap_or(from), value);
        }
        value
    }
}
