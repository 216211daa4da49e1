//! Integer operations that only move the halves of a word, as code without 16-bit floats does with those that it packs.

use crate::machine::Cell;
use spirv::Op;

pub(in crate::evaluate) fn may_move(op: Op) -> bool {
    matches!(op, Op::BitwiseAnd | Op::BitwiseOr | Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::UConvert)
}

/// `None` if it does more than that. The widths are those of `x` and of the result.
pub(super) fn moved(op: Op, widths: [u8; 2], x: Cell, y: Cell) -> Option<Cell> {
    let (zero, ones, is_half_shift) = (Cell::known(0), Cell::known(0xffff), y == Cell::known(16));
    let halves = |word: Cell| [0, 1].map(|index| word.half(16, index));
    let masked = |index: usize, neutral: Cell, absorbing: Cell| match [halves(x)[index], halves(y)[index]] {
        [mask, other] | [other, mask] if mask == neutral => Some(other),
        pair => pair.contains(&absorbing).then_some(absorbing),
    };
    let result = match (op, widths) {
        (Op::UConvert, [32, 16]) => return Some(halves(x)[0]),
        (Op::UConvert, [16, 32]) => [x, zero],
        (Op::ShiftLeftLogical, [32, 32]) if is_half_shift => [zero, halves(x)[0]],
        (Op::ShiftRightLogical, [32, 32]) if is_half_shift => [halves(x)[1], zero],
        (Op::BitwiseAnd, [32, 32]) => [masked(0, ones, zero)?, masked(1, ones, zero)?],
        (Op::BitwiseOr, [32, 32]) => [masked(0, zero, ones)?, masked(1, zero, ones)?],
        _ => return None,
    };
    Some(Cell::from_halves(result, 16))
}
