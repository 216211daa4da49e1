//! SPIR-V lets a conversion choose its rounding only on its way straight to a buffer or an output. The others are
//! computed.

use super::lower_composed::expand_where;
use super::narrow::must_lower_narrow_types;
use crate::ir::{Op, Program, Value, VariableKind};
use crate::target::Profile;
use rustc_hash::FxHashSet;

pub const ROUNDED_HALVES: [Op; 2] = [Op::ToHalfNearest, Op::ToHalfTowardZero];

pub fn lower_rounded_halves(program: &mut Program, profile: &Profile) -> bool {
    let are_all_stored = program.functions.items().iter().all(|func| {
        let is_rounded = |value| ROUNDED_HALVES.contains(&func.op(value));
        let is_fit = |value| {
            func.op(value) == Op::Store && {
                let variable = &program.variables[func.inst(value).access().var];
                let lanes = func.accessed_type(value).lanes();
                variable.layout.is_some()
                    || matches!(&variable.kind, VariableKind::Output(it) if it.shape.lanes == lanes || lanes == 1)
            }
        };
        func.blocks.items().iter().all(|block| {
            // A value that leaves its block might later go through a variable.
            let own: FxHashSet<Value> = block.body.iter().copied().filter(|&value| is_rounded(value)).collect();
            let is_allowed = |value, arg| !is_rounded(arg) || is_fit(value) && own.contains(&arg);
            !block.terminator.uses().any(is_rounded)
                && block.body.iter().all(|&value| func.args(value).iter().all(|&arg| is_allowed(value, arg)))
        })
    });
    (!are_all_stored || must_lower_narrow_types(program, profile))
        && expand_where(program, |func, value| ROUNDED_HALVES.contains(&func.op(value)))
}
