//! Copies a function of another module, so that it runs in any stage and needs nothing from the host.
//!
//! Its buffers, inputs and outputs become private variables. What cannot come along, such as an image or an atomic, is
//! left out, and a constant stands in for its result.

use super::editor::{Editor, GLSL, ids};
use super::opcodes::is_pure;
use super::ratios;
use super::types::scalar_of;
use crate::module::{Operands, View, code_of};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::grammar::reflect::is_block_terminator;
use rustc_hash::FxHashMap;
use spirv::{FunctionControl, GlslStd450Op, LoopControl, Op, StorageClass, Word};

pub struct Importer<'a, 'm> {
    editor: &'a mut Editor,
    donor: &'a View<'m>,
    /// What each of the donor's ids has become, or `None` if it is left out.
    copies: FxHashMap<Word, Option<Word>>,
    instructions_left: usize,
    /// The private variables that the code uses, and those of them that it writes.
    pub variables: Vec<Word>,
    pub written: Vec<Word>,
}

impl<'a, 'm> Importer<'a, 'm> {
    pub fn new(editor: &'a mut Editor, donor: &'a View<'m>) -> Self {
        let (copies, variables, written) = Default::default();
        Self { editor, donor, copies, instructions_left: ratios::MOST_SPLICED_INSTRUCTIONS, variables, written }
    }

    /// Copies a type, a constant, a variable or a function, with all that it needs.
    pub fn copy(&mut self, id: Word) -> Option<Word> {
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        // A type may lead back to itself.
        self.copies.insert(id, None);
        let copy = self.copy_global(self.donor.definition(id)?);
        self.copies.insert(id, copy);
        copy
    }

    fn copy_operands(&mut self, operands: &[Operand]) -> Option<Vec<Operand>> {
        let mut operands = operands.to_vec();
        for id in operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            *id = self.copy(*id)?;
        }
        Some(operands)
    }

    fn copy_global(&mut self, inst: &Instruction) -> Option<Word> {
        let ty = match inst.result_type {
            Some(ty) => Some(self.copy(ty)?),
            None => None,
        };
        let op = match inst.op() {
            Op::TypeInt | Op::TypeFloat if !self.editor.computes_with(scalar_of(inst)?) => return None,
            Op::TypeVector if inst.literal(1)? > 4 => return None,
            op @ (Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix) => op,
            Op::TypeFunction => Op::TypeFunction,
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => return self.copy_aggregate_type(inst),
            Op::TypePointer => {
                let class = match inst.operands.first()? {
                    Operand::StorageClass(StorageClass::Function) => StorageClass::Function,
                    Operand::StorageClass(StorageClass::PhysicalStorageBuffer) => return None,
                    _ => StorageClass::Private,
                };
                let pointee = self.copy(inst.id(1)).filter(|&pointee| self.editor.is_data(pointee))?;
                return Some(self.editor.pointer_type(class, pointee));
            }
            Op::Constant | Op::SpecConstant => Op::Constant,
            Op::ConstantTrue | Op::SpecConstantTrue => Op::ConstantTrue,
            Op::ConstantFalse | Op::SpecConstantFalse => Op::ConstantFalse,
            Op::ConstantComposite | Op::SpecConstantComposite => Op::ConstantComposite,
            op @ (Op::ConstantNull | Op::Undef) if self.editor.is_data(ty?) => op,
            Op::SpecConstantOp => return Some(self.editor.tame_constant(ty?)),
            Op::Variable => return self.copy_variable(inst, ty?),
            Op::ExtInstImport if inst.string(0) == GLSL => return Some(self.editor.glsl()),
            Op::Function => return self.copy_function(inst.result_id?),
            _ => return None,
        };
        let operands = self.copy_operands(&inst.operands)?;
        Some(self.editor.declare(op, ty, operands))
    }

    fn copy_aggregate_type(&mut self, inst: &Instruction) -> Option<Word> {
        let ty = if inst.op() == Op::TypeStruct {
            let members = self.copy_operands(&inst.operands)?;
            self.editor.declare_anew(Op::TypeStruct, None, members)
        } else {
            // A length that can be specialised has its default. One that is computed from such is not known.
            let length = match self.donor.definition(inst.id(1)) {
                Some(length) => length.literal(0)?,
                None => ratios::RUNTIME_ARRAY_LENGTH,
            };
            let element = self.copy(inst.id(0))?;
            self.editor.array_type(element, length.max(1))
        };
        self.editor.is_data(ty).then_some(ty)
    }

    fn copy_variable(&mut self, inst: &Instruction, pointer: Word) -> Option<Word> {
        let ty = self.editor.global(pointer)?.id(1);
        let initialiser = self.copy(inst.id(1)).unwrap_or_else(|| self.editor.tame_constant(ty));
        let variable = self.editor.variable(StorageClass::Private, ty, Some(initialiser));
        self.variables.push(variable);
        Some(variable)
    }

    fn copy_function(&mut self, id: Word) -> Option<Word> {
        let function = self.donor.module.functions.iter().find(|function| function.def_id() == Some(id))?;
        let head = function.def.as_ref().filter(|_| !function.blocks.is_empty())?;
        let (ty, signature) = (self.copy(head.result_type?)?, self.copy(head.id(1))?);
        self.instructions_left = self.instructions_left.checked_sub(code_of(function).count())?;
        // Phis and branches name what is defined after them.
        for inst in function.all_inst_iter().skip(1) {
            let Some(result) = inst.result_id else { continue };
            let copy = match inst.result_type {
                Some(ty) => self.copy(ty).map(|ty| self.editor.fresh_value(ty)),
                None => Some(self.editor.fresh_id()),
            };
            self.copies.insert(result, copy);
        }
        let parameters = function.parameters.iter().map(|inst| self.copy_as_it_is(inst)).collect::<Option<_>>()?;
        let mut blocks = Vec::new();
        for block in &function.blocks {
            let label = Some(self.copy_as_it_is(block.label.as_ref()?)?);
            let instructions = block.instructions.iter().filter_map(|inst| self.copy_or_stand_in(inst, ty)).collect();
            blocks.push(Block { label, instructions });
        }
        let (id, control) = (self.editor.fresh_id(), Operand::FunctionControl(FunctionControl::NONE));
        let def = Some(Instruction::new(Op::Function, Some(ty), Some(id), vec![control, Operand::IdRef(signature)]));
        self.editor.module.functions.push(Function { def, parameters, blocks, end: function.end.clone() });
        Some(id)
    }

    fn copy_as_it_is(&mut self, inst: &Instruction) -> Option<Instruction> {
        let mut copy = inst.clone();
        for id in copy.result_id.iter_mut().chain(&mut copy.result_type) {
            *id = self.copy(*id)?;
        }
        copy.operands = self.copy_operands(&inst.operands)?;
        Some(copy)
    }

    /// The instruction without the operands that the module may lack a capability for, if it can come along at all.
    fn portable(&mut self, inst: &Instruction) -> Option<Instruction> {
        let is_as_new = self.editor.minor_version() >= 4 || self.donor.minor_version() < 4;
        let gives_data = inst.result_type.and_then(|ty| self.copy(ty)).is_some_and(|ty| self.editor.is_data(ty));
        let mut inst = inst.clone();
        match inst.op() {
            Op::Load => inst.operands.truncate(1),
            Op::Store | Op::CopyMemory => inst.operands.truncate(2),
            Op::LoopMerge => {
                let &Operand::LoopControl(control) = inst.operands.get(2)? else { return None };
                inst.operands.splice(2.., [Operand::LoopControl(control & LoopControl::UNROLL)]);
            }
            Op::ExtInst => {
                use GlslStd450Op::{InterpolateAtCentroid, InterpolateAtOffset};
                if (InterpolateAtCentroid as u32..=InterpolateAtOffset as u32).contains(&inst.literal(1)?) {
                    return None;
                }
            }
            Op::Select if !is_as_new && self.donor.defined_by(inst.result_type?, Op::TypeVector).is_some() => {
                self.donor.defined_by(self.donor.type_of(inst.id(0)), Op::TypeVector)?;
            }
            Op::Select if !is_as_new => drop(scalar_of(self.donor.definition(inst.result_type?)?)?),
            Op::CopyLogical if is_as_new => {}
            Op::Variable | Op::AccessChain | Op::InBoundsAccessChain | Op::FunctionCall | Op::SelectionMerge => {}
            Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable => {}
            op if gives_data && (is_pure(op) || matches!(op, Op::Phi | Op::Undef)) => {}
            _ => return None,
        }
        Some(inst)
    }

    /// `returned` is the type of the function's result.
    fn copy_or_stand_in(&mut self, inst: &Instruction, returned: Word) -> Option<Instruction> {
        if let Some(copy) = self.portable(inst).and_then(|inst| self.copy_as_it_is(&inst)) {
            if matches!(inst.op(), Op::Store | Op::CopyMemory) {
                self.note_written(inst.id(0));
            }
            return Some(copy);
        }
        if is_block_terminator(inst.op()) {
            let result = self.editor.is_data(returned).then(|| self.editor.tame_constant(returned));
            let op = if result.is_some() { Op::ReturnValue } else { Op::Return };
            return Some(Instruction::new(op, None, None, ids(result.as_slice())));
        }
        let copy = self.copy(inst.result_id?)?;
        let ty = self.editor.type_of(copy);
        if !self.editor.is_data(ty) {
            self.copies.insert(inst.result_id?, None);
            return None;
        }
        Some(Instruction::new(Op::CopyObject, Some(ty), Some(copy), ids(&[self.editor.tame_constant(ty)])))
    }

    fn note_written(&mut self, mut pointer: Word) {
        let is_chain = |inst: &&Instruction| matches!(inst.op(), Op::AccessChain | Op::InBoundsAccessChain);
        while let Some(chain) = self.donor.definition(pointer).filter(is_chain) {
            pointer = chain.id(0);
        }
        let variable = self.copy(pointer).filter(|copy| self.variables.contains(copy) && !self.written.contains(copy));
        self.written.extend(variable);
    }
}
