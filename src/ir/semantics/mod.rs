//! The result of one operation on known operands, for constant folding and for the interpreter.

use super::{Inst, Type};

/// The bits of each lane, zero-extended; lanes past the type's are zero.
pub type LaneBits = [u64; 4];

/// The total result of `inst`, with denormals kept and rounding to nearest.
///
/// `None` for an operation that depends on more than its operands: memory, calls and convergent operations.
pub fn evaluate(_inst: &Inst, _operands: &[(Type, LaneBits)]) -> Option<LaneBits> {
    todo!()
}
