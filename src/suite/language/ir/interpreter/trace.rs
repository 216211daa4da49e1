//! What the values of a program were, so that the reducer can put constants in their place.

use super::machine::{Operand, Registers};
use shadewright_recompiler::ir::semantics::LaneBits;
use shadewright_recompiler::ir::{Arena, Block, Func, Value};

/// One stage's run.
#[derive(Clone, Default)]
pub(crate) struct Trace {
    /// As the last group left them.
    pub(super) registers: Registers,
    pub(super) operands: Arena<Func, Arena<Value, Operand>>,
    pub(super) reached: Arena<Func, Arena<Block, bool>>,
    /// The most instructions that a group stepped through.
    pub steps: usize,
}

impl Trace {
    /// Those of the last group.
    pub fn lanes(&self) -> usize {
        self.registers.lanes()
    }

    /// What a lane of the last group, counted from its end, last computed for `value`. If that is not known, it is the
    /// nearest lane's that is.
    pub fn last_value(&self, func: Func, value: Value, lane_from_end: usize) -> Option<LaneBits> {
        let operand = *self.operands.get(func)?.get(value)?;
        let known = |lane| {
            let mut bits = [0; 4];
            for (bits, cell) in bits.iter_mut().zip(self.registers.vector(operand, lane)) {
                *bits = cell.is_specified().then(|| cell.bits())?;
            }
            Some(bits)
        };
        (0..self.lanes()).rev().cycle().skip(lane_from_end).take(self.lanes()).find_map(known)
    }

    /// By any invocation.
    pub fn was_reached(&self, func: Func, block: Block) -> bool {
        self.reached.get(func).and_then(|blocks| blocks.get(block)).is_none_or(|&reached| reached)
    }
}
