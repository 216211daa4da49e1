//! Finds the pointer parameters that a function only reads through. glslang passes every argument so, and a callee that
//! gets the values instead needs one instance for all its calls.

use super::error::Result;
use super::reader::Instruction;
use super::translator::Translator;
use smallvec::SmallVec;
use spirv::{GlslStd450Op, Op as Spv};

/// A bit for each of the first parameters of a function.
pub(super) type ParameterSet = u32;

/// Empty for a parameter that is too far back for a set.
pub(super) fn bit(position: usize) -> ParameterSet {
    ParameterSet::unbounded_shl(1, position as u32)
}

/// Past this many pointers into its parameters, a function is taken to write them all.
const MAX_POINTERS: usize = 64;

impl Translator<'_> {
    /// Those of `params` through which the code from `offset` to the end of its function writes nothing.
    pub fn read_only_parameters(&mut self, params: impl Iterator<Item = u32>, offset: usize) -> Result<ParameterSet> {
        let bits = (0..ParameterSet::BITS as usize).map(bit);
        let mut pointers: SmallVec<[(u32, ParameterSet); 16]> = params.zip(bits).collect();
        let mut read_only = pointers.iter().fold(0, |all, &(_, bit)| all | bit);
        let mut inst = Instruction::at(self.words, offset)?;
        while inst.op != Spv::FunctionEnd && read_only != 0 {
            let leading_to = |id: &u32| pointers.iter().find(|(pointer, _)| pointer == id).map_or(0, |&(_, bit)| bit);
            let written = match (inst.op, inst.operands) {
                (Spv::AccessChain | Spv::InBoundsAccessChain | Spv::CopyObject, [_, id, base, ..]) => {
                    match leading_to(base) {
                        0 => {}
                        _ if pointers.len() == MAX_POINTERS => return Ok(0),
                        bit => pointers.push((*id, bit)),
                    }
                    0
                }
                (Spv::Store | Spv::CopyMemory, [target, ..]) => leading_to(target),
                (Spv::FunctionCall, [_, _, _, args @ ..]) => args.iter().fold(0, |all, arg| all | leading_to(arg)),
                (Spv::ExtInst, [_, _, _, code, _, pointer]) if has_output(*code) => leading_to(pointer),
                // No other instruction of a shader takes a pointer to a local and writes through it.
                _ => 0,
            };
            read_only &= !written;
            inst = Instruction::at(self.words, inst.end())?;
        }
        Ok(read_only)
    }
}

fn has_output(code: u32) -> bool {
    code == GlslStd450Op::Modf as u32 || code == GlslStd450Op::Frexp as u32
}
