//! Steps that keep an instruction, with simpler operands.

use super::values::number_bits;
use super::{Edit, Site, each_instruction, functions, rebuild};
use crate::case::Case;
use shadewright_recompiler::ir::semantics::LaneBits;
use shadewright_recompiler::ir::{
    Access, Builder, Flags, Form, Function, ImageOperand, ImageOperands, Op, Type, Value,
};

/// Makes a computed place a fixed one: where the traced invocation went, or else that of index 0.
pub fn fix_places(case: &mut Case, edit: &mut Edit<'_>, as_traced: bool) {
    each_instruction(case, |site, func, value| {
        let Some(place) = func.place(value) else { return };
        let known = |value| traced_index(func, edit, site, value).filter(|_| as_traced);
        let [index, element] = [Some(place.index), place.element].map(|it| it.and_then(known).unwrap_or_default());
        if (place.access.stride != 0 || func.bits(place.index) != Some(0)) && edit.takes_next() {
            let Access { var, stride, offset } = place.access;
            func.inst_mut(value).imm =
                Access::fixed(var, offset.wrapping_add((index[0] * u64::from(stride)) as u32)).imm();
            func.args_mut(value)[0] = func.constant(Type::I32, 0);
        }
        if place.element.is_some_and(|element| !func.is_constant(element)) && edit.takes_next() {
            let last = func.args(value).len() - 1;
            func.args_mut(value)[last] = func.constant_of_lanes(func.ty(func.args(value)[last]), &element);
        }
    });
}

/// No run computes a `position`, so that is worked out from its operands.
fn traced_index(func: &Function, edit: &Edit<'_>, site: Site, index: Value) -> Option<LaneBits> {
    let known = |value| func.lane_bits(value).or_else(|| edit.traced(site, value));
    let (mut outer, mut factor, mut sum) = (index, 1u32, 0u32);
    while func.op(outer) == Op::Position {
        let [outer_factor, inner_factor] = func.inst(outer).factors();
        let inner = known(func.args(outer)[1])?[0] as u32;
        sum = sum.wrapping_add(inner.wrapping_mul(inner_factor).wrapping_mul(factor));
        factor = factor.wrapping_mul(outer_factor);
        outer = func.args(outer)[0];
    }
    let mut bits = known(outer)?;
    bits[0] = (bits[0] as u32).wrapping_mul(factor).wrapping_add(sum).into();
    Some(bits)
}

/// Makes a computed place count from the variable's start.
pub fn drop_offsets(case: &mut Case, edit: &mut Edit<'_>) {
    each_instruction(case, |_, func, value| {
        if let Some(mut access) = func.place(value).map(|place| place.access).filter(|access| access.stride != 0) {
            edit.reset(&mut access.offset);
            func.inst_mut(value).imm = access.imm();
        }
    });
}

/// A store of a `construct` becomes a store of one of its computed lanes, at the first lane's place.
pub fn store_one_lane(case: &mut Case, edit: &mut Edit<'_>) {
    for (_, func) in functions(case) {
        for store in func.instructions().filter(|&value| func.op(value) == Op::Store).collect::<Vec<_>>() {
            let vector = func.args(store)[1];
            let lanes = if matches!(func.op(vector), Op::Construct | Op::Const) { func.args(vector) } else { &[] };
            let mut distinct = lanes.to_vec();
            distinct.dedup();
            if let Some(&lane) = distinct.iter().filter(|_| edit.takes_next()).last() {
                func.args_mut(store)[1] = lane;
            }
        }
    }
}

pub fn drop_image_operands(case: &mut Case, edit: &mut Edit<'_>) {
    use ImageOperand::{Bias, MinLevel, Offset, OffsetsX, OffsetsY};
    each_instruction(case, |_, func, value| {
        for optional in [&[Bias][..], &[Offset], &[OffsetsX, OffsetsY], &[MinLevel]] {
            let is_image = matches!(func.op(value).row().form, Form::Image(_));
            if is_image && func.image_operand(value, optional[0]).is_some() && edit.takes_next() {
                without_image_operands(func, value, optional);
            }
        }
    });
}

pub fn without_image_operands(func: &mut Function, value: Value, dropped: &[ImageOperand]) {
    let mut access = func.inst(value).image_access();
    let operands = access.operands.iter().zip(func.args(value).iter().copied());
    let (kept, args): (Vec<_>, Vec<_>) = operands.filter(|(operand, _)| !dropped.contains(operand)).unzip();
    access.operands = kept.into_iter().fold(ImageOperands::default(), ImageOperands::with);
    rebuild(func, value, access.imm(), &args);
}

/// `unchecked` stays, since without it there would be a guard.
pub fn drop_flags(case: &mut Case, edit: &mut Edit<'_>) {
    each_instruction(case, |_, func, value| {
        let flags = &mut func.inst_mut(value).flags;
        // Helper invocations may name other descriptors, and a run need not have those.
        edit.set(flags, *flags & (Flags::UNCHECKED | Flags::NON_UNIFORM));
    });
}

/// Makes a constant operand `number`, unless it is 0 or 1.
pub fn simplify_constants(case: &mut Case, edit: &mut Edit<'_>, number: u8) {
    for (_, func) in functions(case) {
        let mut simplify = |func: &mut Function, operand: Value| {
            let ty = func.ty(operand);
            let constant = |func: &mut Function, number| func.constant(ty, number_bits(ty.scalar(), number));
            let is_plain = !func.is_constant(operand) || [0, 1].iter().any(|&number| constant(func, number) == operand);
            if is_plain || !edit.takes_next() { operand } else { constant(func, number) }
        };
        for block in func.blocks.handles() {
            for value in func.blocks[block].body.clone() {
                for position in 0..func.args(value).len() {
                    func.args_mut(value)[position] = simplify(func, func.args(value)[position]);
                }
            }
            let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
            terminator.map_uses(|operand| simplify(func, operand));
            Builder::new(func, block).terminate(terminator);
        }
    }
}
