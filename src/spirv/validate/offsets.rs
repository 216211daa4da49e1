//! With `maintenance8`, any lookup may have an offset that is not constant. The bindings have no switch for that, so
//! a copy is validated in which each such offset is a constant of the same type.

use super::Rejection;
use super::draft::{Draft, instruction};
use crate::module::{Operands, View};
use rspirv::dr::{Instruction, Operand};
use rustc_hash::FxHashMap;
use spirv::{ImageOperands, Op};

pub(super) const MESSAGES: &[&str] = &["Offset-10213"];

/// The result's type and id come before the operands.
const FIRST_OPERAND: usize = 2;

/// The positions among its operands of a lookup's mask and of its `Offset`.
fn variable_offset(inst: &Instruction) -> Option<(usize, usize)> {
    let (position, mask) = inst.operands.iter().enumerate().find_map(|(position, operand)| match *operand {
        Operand::ImageOperands(mask) => Some((position, mask)),
        _ => None,
    })?;
    if !mask.contains(ImageOperands::OFFSET) || mask.contains(ImageOperands::CONST_OFFSET) {
        return None;
    }
    let earlier = [(ImageOperands::BIAS, 1), (ImageOperands::LOD, 1), (ImageOperands::GRAD, 2)];
    let count: usize = earlier.iter().filter(|&&(bit, _)| mask.contains(bit)).map(|(_, ids)| ids).sum();
    Some((position, position + 1 + count))
}

pub(super) fn make_constant(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    let lookups: FxHashMap<_, _> =
        view.code().filter_map(|inst| Some((inst.result_id?, (inst, variable_offset(inst)?)))).collect();
    let mut constants = Vec::new();
    draft.replace(|op, words, ids| {
        let &(inst, (mask, offset)) = lookups.get(words.get(1)?).filter(|(inst, _)| inst.op() == op)?;
        let (ty, zero, mut words) = (view.type_of(inst.id(offset)), ids.fresh(), words.to_vec());
        *words.get_mut(FIRST_OPERAND + offset)? = zero;
        words[FIRST_OPERAND + mask] ^= (ImageOperands::OFFSET | ImageOperands::CONST_OFFSET).bits();
        constants.push(instruction(Op::ConstantNull, &[ty, zero]));
        // The offset must still be defined where it is used.
        Some(vec![instruction(Op::CopyObject, &[ty, ids.fresh(), inst.id(offset)]), instruction(op, &words)])
    });
    draft.replace(|op, words, _| {
        (op == Op::Function).then(|| constants.drain(..).chain([instruction(op, words)]).collect())
    });
    Ok(())
}
