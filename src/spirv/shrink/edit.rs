//! What a step knows of the module as it was, and the changes that it leaves to be made everywhere.

use super::{Places, Seen};
use crate::module::{Operands, View};
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};

/// A declaration without its id.
pub type Shape = (Op, Option<Word>, Vec<Operand>);

pub struct Edit<'a, 'm> {
    /// Of the module before the step.
    pub view: &'a View<'m>,
    pub places: &'a mut Places,
    pub seen: &'a Seen,
    next_id: Word,
    added: Vec<Instruction>,
    /// Filled when it is first needed.
    declared: FxHashMap<Shape, Word>,
    replaced: FxHashMap<Word, Word>,
    removed: FxHashSet<Word>,
    /// The types that have a null constant.
    nullable: FxHashMap<Word, ()>,
}

impl<'a, 'm> Edit<'a, 'm> {
    pub fn new(view: &'a View<'m>, places: &'a mut Places, seen: &'a Seen) -> Self {
        let nullable = view.fold_types(|ty, known| match ty.op() {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix => Some(()),
            Op::TypeArray | Op::TypeCooperativeMatrixKHR => known.get(&ty.id(0)).copied(),
            Op::TypeStruct => ty.ids_from(0).all(|member| known.contains_key(&member)).then_some(()),
            _ => None,
        });
        Self {
            view,
            places,
            seen,
            next_id: view.module.header.as_ref().map_or(1, |header| header.bound),
            added: Vec::new(),
            declared: FxHashMap::default(),
            replaced: FxHashMap::default(),
            removed: FxHashSet::default(),
            nullable,
        }
    }

    pub fn takes_next(&mut self) -> bool {
        self.places.takes_next()
    }

    /// The definition of `old` goes, with its names and decorations, and its users get `new`.
    pub fn replace(&mut self, old: Word, new: Word) {
        if self.resolve(new) != old {
            self.replaced.insert(old, new);
            self.removed.insert(old);
        }
    }

    /// The definition goes. Its users get a zero, or go too.
    pub fn remove(&mut self, id: Word) {
        self.removed.insert(id);
    }

    pub fn is_removed(&self, id: Word) -> bool {
        self.removed.contains(&id)
    }

    pub fn resolve(&self, mut id: Word) -> Word {
        while let Some(&new) = self.replaced.get(&id) {
            id = new;
        }
        id
    }

    pub fn fresh_id(&mut self) -> Word {
        self.next_id += 1;
        self.next_id - 1
    }

    /// The id of a type or constant, which is added unless the module has it.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        if self.declared.is_empty() {
            for inst in self.view.module.types_global_values.iter().rev() {
                let shape = (inst.op(), inst.result_type, inst.operands.clone());
                self.declared.extend(inst.result_id.map(|id| (shape, id)));
            }
        }
        let shape = (op, ty, operands);
        if let Some(&id) = self.declared.get(&shape) {
            return id;
        }
        let id = self.fresh_id();
        self.added.push(Instruction::new(op, ty, Some(id), shape.2.clone()));
        self.declared.insert(shape, id);
        id
    }

    pub fn has_constants(&self, ty: Word) -> bool {
        self.nullable.contains_key(&ty)
    }

    pub fn zero(&mut self, ty: Word) -> Option<Word> {
        self.scalar(ty, 0).or_else(|| self.has_constants(ty).then(|| self.declare(Op::ConstantNull, Some(ty), vec![])))
    }

    /// `None` unless `ty` is a number or a Boolean.
    pub fn scalar(&mut self, ty: Word, bits: u64) -> Option<Word> {
        let definition = self.view.definition(ty)?;
        let literal = match (definition.op(), definition.literal(0)) {
            (Op::TypeBool, _) => {
                return Some(self.declare(
                    if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue },
                    Some(ty),
                    vec![],
                ));
            }
            (Op::TypeInt | Op::TypeFloat, Some(64)) => Operand::LiteralBit64(bits),
            (Op::TypeInt, Some(width @ 1..32)) if definition.literal(1) == Some(1) => {
                let spare = 32 - width;
                Operand::LiteralBit32(((bits as i32) << spare >> spare) as u32)
            }
            (Op::TypeInt | Op::TypeFloat, _) => Operand::LiteralBit32(bits as u32),
            _ => return None,
        };
        Some(self.declare(Op::Constant, Some(ty), vec![literal]))
    }

    /// Makes the changes that were asked for so far.
    pub fn settle(&mut self, module: &mut Module) {
        module.types_global_values.append(&mut self.added);
        if let Some(header) = &mut module.header {
            header.bound = self.next_id;
        }
        if self.removed.is_empty() {
            return;
        }
        retain_definitions(module, |id| !self.removed.contains(&id));
        module.all_inst_iter_mut().for_each(|inst| self.substitute(inst));
    }

    pub fn substitute(&self, inst: &mut Instruction) {
        let used = used_operands(inst);
        let ids = inst.operands[used].iter_mut().filter_map(Operand::id_ref_any_mut);
        for id in ids.chain(&mut inst.result_type) {
            *id = self.resolve(*id);
        }
    }
}

/// Whether all that an instruction does is to say something about its first operand.
pub fn is_annotation(op: Op) -> bool {
    use Op::*;
    matches!(op, Name | MemberName | ExecutionMode | ExecutionModeId | TypeForwardPointer)
        || matches!(op, Decorate | DecorateId | DecorateString | MemberDecorate | MemberDecorateString)
}

/// The operands that an instruction needs. The others are ids that it only describes or lists.
pub fn used_operands(inst: &Instruction) -> std::ops::Range<usize> {
    let count = inst.operands.len();
    match inst.op() {
        Op::EntryPoint => 0..count.min(3),
        Op::GroupDecorate | Op::GroupMemberDecorate => 0..count.min(1),
        op if is_annotation(op) => count.min(1)..count,
        _ => 0..count,
    }
}

/// Each list of instructions outside functions.
pub fn sections(module: &mut Module) -> [&mut Vec<Instruction>; 10] {
    [
        &mut module.capabilities,
        &mut module.extensions,
        &mut module.ext_inst_imports,
        &mut module.entry_points,
        &mut module.execution_modes,
        &mut module.debug_string_source,
        &mut module.debug_names,
        &mut module.debug_module_processed,
        &mut module.annotations,
        &mut module.types_global_values,
    ]
}

/// The instructions in blocks.
pub fn code_mut(module: &mut Module) -> impl Iterator<Item = &mut Instruction> {
    module.functions.iter_mut().flat_map(|function| &mut function.blocks).flat_map(|block| &mut block.instructions)
}

pub fn retain_code(module: &mut Module, mut stays: impl FnMut(&mut Instruction) -> bool) {
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.instructions.retain_mut(&mut stays);
    }
}

/// Over the instructions outside functions, and those in blocks.
pub fn retain(module: &mut Module, mut stays: impl FnMut(&mut Instruction) -> bool) {
    sections(module).into_iter().for_each(|section| section.retain_mut(&mut stays));
    retain_code(module, stays);
}

/// Labels and parameters are not asked about.
pub fn retain_definitions(module: &mut Module, stays: impl Fn(Word) -> bool) {
    module.functions.retain(|function| function.def_id().is_none_or(&stays));
    retain(module, |inst| inst.result_id.is_none_or(&stays));
}
