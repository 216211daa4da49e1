//! Pointer parameters: which of them a function only reads through, and what their decorations say of their memory.
//!
//! glslang passes every argument by a pointer. A callee that gets the values instead needs one instance for all its calls.

use super::error::Result;
use super::pointer::{Pointer, Space};
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::{VariableKind, Visibility};
use smallvec::SmallVec;
use spirv::{Decoration, GlslStd450Op, Op as Spv};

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

    /// Calls are inlined, so the decorations of the parameter `id` go to the variable that it leads to.
    pub fn qualify_parameter(&mut self, id: u32, pointer: &Pointer) -> Result<()> {
        let has = |decoration| self.decorations.of(id).has(decoration);
        let (visibility, is_volatile) =
            (has(Decoration::Coherent).then(Visibility::default), has(Decoration::Volatile));
        let is_aliased = has(Decoration::Aliased);
        if visibility.is_none() && !is_volatile && !is_aliased {
            return Ok(());
        }
        self.qualify_memory(pointer, visibility, is_volatile)?;
        let roots = if pointer.root == Pointer::ANY_ROOT { self.target_roots(pointer.space)? } else { vec![*pointer] };
        for root in roots.into_iter().filter(|root| matches!(root.space, Space::Bytes | Space::Opaque)) {
            let var = self.part_variable(root.root, 0)?;
            self.qualify_image(var, visibility, is_volatile);
            match &mut self.program.variables[var].kind {
                VariableKind::Storage(buffer) => buffer.aliased |= is_aliased,
                VariableKind::Image(image) => image.aliased |= is_aliased && image.is_storage(),
                _ => {}
            }
        }
        Ok(())
    }
}

fn has_output(code: u32) -> bool {
    code == GlslStd450Op::Modf as u32 || code == GlslStd450Op::Frexp as u32
}
