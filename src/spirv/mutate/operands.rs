//! Finds the operands that may have any value, and gives them another.

use super::editor::{Editor, Site, gaps};
use super::opcodes::is_pure;
use super::ratios;
use crate::module::Operands;
use rspirv::dr::Operand;
use spirv::{Op, StorageClass, Word};

impl Editor {
    /// Indices, scopes and the operands of images have rules that no validator checks, so they are not among them.
    fn free_operands(&self, site: Site) -> impl Iterator<Item = usize> + Clone {
        let inst = self.at(site);
        let count = inst.operands.len();
        let positions = match inst.op() {
            Op::Store => 1..2,
            Op::ImageWrite => 2..3,
            Op::ReturnValue | Op::BranchConditional | Op::Switch => 0..1,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => 0..count - 1,
            Op::FunctionCall => 1..count,
            Op::ExtInst if Some(inst.id(0)) == self.imported_glsl() => 2..count,
            op if is_pure(op) => 0..count,
            _ => 0..0,
        };
        positions.filter(move |&position| self.is_data(self.type_of(inst.id(position))))
    }

    /// `replacement` drafts the code that makes a new value of the old one's type.
    pub fn replace_operand(&mut self, replacement: impl FnOnce(&mut Self, Word) -> Option<Word>) -> Option<()> {
        let user = self.site(|editor, site| editor.free_operands(site).next().is_some())?;
        let positions: Vec<_> = self.free_operands(user).collect();
        let position = self.dice.pick(&positions);
        let site = Site { position: user.position.min(*gaps(self.block(user)).end()), ..user };
        self.begin(site);
        let old = self.at(user).id(position);
        let new = replacement(self, old).filter(|&new| new != old)?;
        self.at_mut(user).operands[position] = Operand::IdRef(new);
        self.insert(site);
        Some(())
    }

    fn value_in_scope(&mut self, ty: Word, other_than: Word) -> Option<Word> {
        let alike = self.draft.scope.iter().copied().filter(|&id| id != other_than && self.type_of(id) == ty);
        let alike: Vec<_> = alike.collect();
        self.dice.among(alike.iter().copied())
    }

    pub fn other_value(&mut self, old: Word) -> Option<Word> {
        self.value_in_scope(self.type_of(old), old)
    }

    /// A constant or an earlier value.
    pub fn operand(&mut self, ty: Word) -> Word {
        match self.value_in_scope(ty, 0) {
            Some(value) if !self.dice.chance(ratios::CONSTANT_OPERAND) => value,
            _ => self.constant(ty),
        }
    }

    /// A part of any earlier value.
    pub fn scalar_in_scope(&mut self) -> Option<Word> {
        let value = self.dice.among(self.draft.scope.iter().copied())?;
        Some(self.any_scalar_of(value))
    }

    /// Changes a variable, or a part of one, that the invocation has to itself.
    pub fn add_store(&mut self) -> Option<()> {
        let site = self.site(|editor, site| gaps(editor.block(site)).contains(&site.position))?;
        let own_data = |pointer| {
            let (class, ty) = self.pointee(pointer)?;
            (matches!(class, StorageClass::Function | StorageClass::Private) && self.is_data(ty))
                .then_some((pointer, ty))
        };
        let places: Vec<_> = self.earlier(site).into_iter().filter_map(own_data).collect();
        let (target, ty) = self.dice.among(places.iter().copied())?;
        self.begin(site);
        let source = self.dice.among(places.iter().filter(|&&(other, its_type)| other != target && its_type == ty));
        if let Some(&(source, _)) = source.filter(|_| self.dice.chance(ratios::COPIED_VARIABLE)) {
            self.effect(Op::CopyMemory, &[target, source]);
        } else if self.dice.chance(ratios::EITHER_WAY) {
            let value = self.operand(ty);
            self.effect(Op::Store, &[target, value]);
        } else {
            let old = self.value(Op::Load, ty, &[target]);
            let new = self.expression(old);
            self.effect(Op::Store, &[target, new]);
        }
        self.insert(site);
        Some(())
    }
}
