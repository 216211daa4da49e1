//! Sends a value on a detour: through structs, arrays, their twins, variables and functions.

use super::editor::{Editor, ids};
use super::ratios;
use crate::module::Operands;
use rspirv::dr::{Block, Function, Instruction, Operand};
use spirv::{Op, StorageClass, Word};

#[derive(Clone, Copy)]
pub enum Detour {
    Copy,
    Function,
    Twin,
    Variable,
}

fn with_indices(operands: &[Word], path: &[u32]) -> Vec<Operand> {
    ids(operands).into_iter().chain(path.iter().copied().map(Operand::LiteralBit32)).collect()
}

impl Editor {
    pub fn extract(&mut self, value: Word, path: &[u32], ty: Word) -> Word {
        if path.is_empty() {
            return value;
        }
        self.value_with(Op::CompositeExtract, ty, with_indices(&[value], path))
    }

    pub fn with_part(&mut self, value: Word, path: &[u32], part: Word) -> Word {
        if path.is_empty() {
            return part;
        }
        self.value_with(Op::CompositeInsert, self.type_of(value), with_indices(&[part, value], path))
    }

    pub fn any_scalar_of(&mut self, value: Word) -> Word {
        let (path, ty) = self.path_to_scalar(self.type_of(value));
        self.extract(value, &path, ty)
    }

    /// A pointer to the part of a variable that has the type `ty`.
    pub fn pointer_into(&mut self, variable: Word, path: &[u32], ty: Word) -> Option<Word> {
        if path.is_empty() {
            return Some(variable);
        }
        let pointer = self.pointer_type(self.pointee(variable)?.0, ty);
        let operands: Vec<_> = [variable].into_iter().chain(path.iter().map(|&index| self.word(index))).collect();
        Some(self.value(Op::AccessChain, pointer, &operands))
    }

    /// Packs the value into an aggregate, copies that about, and takes the value out again.
    pub fn through_aggregate(&mut self, value: Word) -> Option<Word> {
        let ty = self.type_of(value);
        if !self.fits_variable(ty) || self.scalar_count(ty)? > ratios::MOST_SPELT_SCALARS {
            return None;
        }
        let (mut whole, mut path) = (value, Vec::new());
        for _ in 0..self.dice.range(1..=2) {
            let index;
            (whole, index) = self.pack(whole);
            path.insert(0, index);
        }
        for _ in 0..self.dice.range(1..=ratios::MOST_DETOURS) {
            whole = match self.dice.weighted(&ratios::DETOURS) {
                Detour::Copy => self.value(Op::CopyObject, self.type_of(whole), &[whole]),
                Detour::Function => self.through_function(whole),
                Detour::Twin => self.as_twin(whole)?,
                Detour::Variable => {
                    let variable = self.stored(whole, &path, value)?;
                    self.value(Op::Load, self.type_of(whole), &[variable])
                }
            };
        }
        if self.dice.chance(ratios::EITHER_WAY) {
            return Some(self.extract(whole, &path, ty));
        }
        let variable = self.stored(whole, &path, value)?;
        let pointer = self.pointer_into(variable, &path, ty)?;
        Some(self.value(Op::Load, ty, &[pointer]))
    }

    /// A new struct or array, and the index at which it has the value.
    fn pack(&mut self, value: Word) -> (Word, u32) {
        let (part, count) = (self.type_of(value), self.dice.range(1..=3));
        let index = self.dice.below(count);
        let ty = if self.dice.chance(ratios::EITHER_WAY) {
            self.array_type(part, count)
        } else {
            let word = self.word_type(true);
            let members: Vec<_> =
                (0..count).map(|at| if at == index { part } else { self.dice.pick(&[part, word]) }).collect();
            self.declare_anew(Op::TypeStruct, None, ids(&members))
        };
        if self.dice.chance(ratios::EITHER_WAY) {
            let rest = if self.dice.chance(ratios::EITHER_WAY) {
                self.constant(ty)
            } else {
                self.declare(Op::Undef, Some(ty), vec![])
            };
            return (self.with_part(rest, &[index], value), index);
        }
        let mut parts: Vec<_> = self.parts(ty).into_iter().map(|part| self.operand(part)).collect();
        parts[index as usize] = value;
        (self.value(Op::CompositeConstruct, ty, &parts), index)
    }

    /// The same parts, in a second type that is declared just like the first.
    fn as_twin(&mut self, whole: Word) -> Option<Word> {
        let ty = self.global(self.type_of(whole))?.clone();
        let twin = self.declare_anew(ty.op(), None, ty.operands);
        if self.minor_version() >= 4 && self.dice.chance(ratios::EITHER_WAY) {
            return Some(self.value(Op::CopyLogical, twin, &[whole]));
        }
        let parts: Vec<_> = (0..).zip(self.parts(twin)).map(|(at, part)| self.extract(whole, &[at], part)).collect();
        Some(self.value(Op::CompositeConstruct, twin, &parts))
    }

    /// A variable that has `part` at `path`, as `whole` does.
    fn stored(&mut self, whole: Word, path: &[u32], part: Word) -> Option<Word> {
        let ty = self.type_of(whole);
        let initialiser = self.dice.chance(ratios::EITHER_WAY).then(|| self.tame_constant(ty));
        let variable = self.own_variable(ty, initialiser);
        if initialiser.is_some() && self.dice.chance(ratios::EITHER_WAY) {
            let part = self.extract(whole, path, self.type_of(part));
            let pointer = self.pointer_into(variable, path, self.type_of(part))?;
            self.effect(Op::Store, &[pointer, part]);
        } else {
            self.effect(Op::Store, &[variable, whole]);
        }
        if self.dice.chance(ratios::EITHER_WAY) {
            return Some(variable);
        }
        let copy = self.own_variable(ty, None);
        self.effect(Op::CopyMemory, &[copy, variable]);
        // The copy must not follow what becomes of its source.
        if self.dice.chance(ratios::EITHER_WAY) {
            let other = self.constant(ty);
            self.effect(Op::Store, &[variable, other]);
        }
        Some(copy)
    }

    fn own_variable(&mut self, ty: Word, initialiser: Option<Word>) -> Word {
        let is_private = self.dice.chance(ratios::PRIVATE_VARIABLE);
        self.variable(if is_private { StorageClass::Private } else { StorageClass::Function }, ty, initialiser)
    }

    /// The result of a new function that takes the value, and has loops and early returns.
    pub fn through_function(&mut self, value: Word) -> Word {
        let ty = self.type_of(value);
        let mut argument = value;
        if self.fits_variable(ty) && self.dice.chance(ratios::BY_POINTER) {
            argument = self.variable(StorageClass::Function, ty, None);
            self.effect(Op::Store, &[argument, value]);
        }
        let callers_draft = std::mem::take(&mut self.draft);
        let function = self.add_function(self.type_of(argument), ty);
        let position = self.module.functions.len() - 1;
        for _ in 0..self.dice.range(0..=ratios::MOST_CONSTRUCTS_OF_HELPER) {
            self.add_any_flow(position);
        }
        self.draft = callers_draft;
        self.value(Op::FunctionCall, ty, &[function, argument])
    }

    /// The parameter is of the result's type, or points to that.
    fn add_function(&mut self, parameter_type: Word, ty: Word) -> Word {
        let signature = self.declare(Op::TypeFunction, None, ids(&[ty, parameter_type]));
        let (id, entry, parameter) = (self.fresh_id(), self.fresh_id(), self.fresh_value(parameter_type));
        let is_pointer = parameter_type != ty;
        let given = if is_pointer { self.value(Op::Load, ty, &[parameter]) } else { parameter };
        self.draft.scope.push(given);
        let result = self.expression(given);
        if is_pointer {
            self.effect(Op::Store, &[parameter, result]);
        }
        self.effect(Op::ReturnValue, &[result]);
        let head = vec![self.function_control(), Operand::IdRef(signature)];
        let label = Some(Instruction::new(Op::Label, None, Some(entry), Vec::new()));
        self.module.functions.push(Function {
            def: Some(Instruction::new(Op::Function, Some(ty), Some(id), head)),
            parameters: vec![Instruction::new(Op::FunctionParameter, Some(parameter_type), Some(parameter), vec![])],
            blocks: vec![Block { label, instructions: std::mem::take(&mut self.draft.code) }],
            end: Some(Instruction::new(Op::FunctionEnd, None, None, Vec::new())),
        });
        id
    }
}
