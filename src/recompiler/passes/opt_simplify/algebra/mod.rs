//! Constant folding and algebraic rules, on scalars and on vectors whose constants have equal lanes. Every rule keeps the nominal result for all operands, NaN and the
//! sign of zero included, and builds only instructions that are defined wherever the original was.

mod access;
mod float;
mod integer;
mod logic;
mod matrix;
mod vector;

use crate::ir::expand::expand_alone;
use crate::ir::semantics::{self, LaneBits};
use crate::ir::{Builder, FloatControls, Form, Function, Inst, Op, Traits, Type, Value};
use crate::passes::Rewrite;
use smallvec::SmallVec;

pub use access::fold_constant_index;

/// The rule that applies, and what it puts in the instruction's place.
type Simpler = Option<(Rewrite, Value)>;

/// A quick no for an access to a fixed place, and for most arithmetic: rules need a constant, equal operands, or an
/// operand that they can look through.
#[inline(always)]
pub fn may_simplify(func: &Function, inst: &Inst, constant_operands: usize) -> bool {
    match (&inst.op.row().form, func.args_of(inst)) {
        (Form::Access(_), &[index, ..]) => inst.access().stride != 0 || func.bits(index) != Some(0),
        (Form::Plain(_), &[x, y]) => constant_operands > 0 || x == y || func.op(y) == Op::FNeg,
        (Form::Plain(_), &[_, _, _]) => constant_operands == 3 || inst.op == Op::Select,
        (Form::Bitcast, &[x]) => matches!(func.op(x), Op::Const | Op::Bitcast),
        (Form::Extract, &[x]) => vector::is_made_of_parts(func.op(x)),
        (Form::Image(_), _) => false,
        (_, args) => !args.is_empty(),
    }
}

/// Gives `value` itself if a rule has changed it in place.
#[inline]
pub fn simplify(b: &mut Builder, controls: &FloatControls, value: Value, has_constant_operands: bool) -> Simpler {
    let row = b.func.op(value).row();
    if has_constant_operands && let Some(constant) = fold(b.func, value, controls) {
        return Some((Rewrite::FoldConstants, constant));
    }
    if has_constant_operands && folds_by_definition(b.func, value, controls) {
        return Some((Rewrite::FoldComposed, expand_alone(b, value)));
    }
    // With constants on the right, each rule has one shape to look for.
    if row.traits.contains(Traits::COMMUTATIVE) && b.func.is_constant(b.func.args(value)[0]) {
        b.func.args_mut(value).swap(0, 1);
    }
    apply_rules(b, value, controls)
}

/// Whether a composed operation on constants is defined by instructions that all fold.
fn folds_by_definition(func: &Function, value: Value, controls: &FloatControls) -> bool {
    let op = func.op(value);
    op.is(Traits::COMPOSED)
        && !op.is(Traits::CONVERGENT)
        && matches!(op.row().form, Form::Plain(_) | Form::IntegerDot { .. })
        && [controls.f16, controls.f32, controls.f64].iter().all(|mode| mode.is_ieee_default())
}

/// The result of an instruction whose operands are all constants.
pub fn fold(func: &mut Function, value: Value, controls: &FloatControls) -> Option<Value> {
    let (inst, args) = (*func.inst(value), func.args(value));
    if args.is_empty() || !args.iter().all(|&arg| func.is_constant(arg)) {
        return None;
    }
    let operands: SmallVec<[(Type, LaneBits); 4]> =
        args.iter().map(|&arg| Some((func.ty(arg), func.lane_bits(arg)?))).collect::<Option<_>>()?;
    let is_move = !matches!(inst.op.row().form, Form::Plain(_)) || inst.op == Op::Select;
    let halves = if matches!(inst.op, Op::PackHalf | Op::UnpackHalf) { Type::F16 } else { Type::VOID };
    if !is_move && [inst.ty, operands[0].0, halves].iter().any(|ty| !controls.of(ty.scalar()).is_ieee_default()) {
        return None;
    }
    let bits = semantics::evaluate(&inst, &operands)?;
    Some(func.constant_of_lanes(inst.ty, &bits))
}

#[inline]
fn apply_rules(b: &mut Builder, value: Value, controls: &FloatControls) -> Simpler {
    let inst = *b.func.inst(value);
    let first = b.ty(*b.func.args(value).first()?);
    match inst.op.row().form {
        Form::Extract | Form::Construct | Form::Concatenate | Form::Insert | Form::Swizzle | Form::Bitcast => {
            vector::simplify(b, value)
        }
        Form::Matrix => matrix::simplify(b, value),
        Form::Plain(_) if inst.op.is(Traits::CONVERGENT) => None,
        Form::Plain(_) if matches!(inst.op, Op::ExtractDynamic | Op::InsertDynamic) => vector::known_lane(b, value),
        Form::Plain(_) if first.lanes() != inst.ty.lanes() => None,
        Form::Plain(_) if first.scalar().is_int() => integer::simplify(b, value),
        Form::Plain(_) if first.scalar().is_float() => float::simplify(b, value, controls),
        Form::Plain(_) => logic::simplify(b, value),
        _ => None,
    }
}

/// The first operand of `value`, if that is an `op`.
fn operand_of(func: &Function, op: Op, value: Value) -> Option<Value> {
    (func.op(value) == op).then(|| func.args(value)[0])
}

/// `x` and `c`, if `value` is `x op c` with a constant `c`.
fn with_constant(func: &Function, op: Op, value: Value) -> Option<(Value, u64)> {
    let operand = operand_of(func, op, value)?;
    Some((operand, func.splat_bits(func.args(value)[1])?))
}
