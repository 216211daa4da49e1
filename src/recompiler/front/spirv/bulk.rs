//! Large aggregates, and those of a specialised size. They stay in memory, and are copied and cleared by loops.

use super::error::{Result, ensure};
use super::pointer::{Index, Pointer, Space};
use super::reader::{HEADER_WORDS, Instruction};
use super::translator::{Meaning, Translator};
use super::types::{Kind, Ty};
use crate::ir::{Edge, Merge, Op, Type, Value, Values};
use spirv::Op as Spv;

/// A value with more leaves than this stays in memory.
const MAX_LEAVES: u32 = 64;
/// One in a buffer does with more than this, if that takes no copy.
const MAX_BUFFER_LEAVES: u32 = 8;
/// Within such a value, an array with more leaves than this gets a loop.
const MAX_UNROLLED_LEAVES: u32 = 8;

impl Translator<'_> {
    #[inline]
    pub fn is_bulk(&self, ty: Ty) -> bool {
        let info = &self.types[ty];
        info.is_data && (info.counts.leaves > MAX_LEAVES || info.specialised.is_some())
    }

    /// Whether a load through the pointer should wait until its value is used.
    #[inline]
    pub fn may_stay_in_memory(&self, pointer: &Pointer) -> bool {
        let info = &self.types[pointer.ty];
        match pointer.space {
            Space::Interface => false,
            Space::Bytes => self.is_bulk(pointer.ty) || info.is_data && info.counts.leaves > MAX_BUFFER_LEAVES,
            Space::Arrays | Space::Opaque => self.is_bulk(pointer.ty),
        }
    }

    /// Defines the result of `inst` as what `source` holds now. It is copied only if that may change before it is used.
    pub fn define_stored(&mut self, inst: &Instruction, source: Pointer, mut is_stable: bool) -> Result<()> {
        let [ty, id] = inst.words()?;
        let (ty, mut pointer) = (self.types.get(ty)?, source);
        ensure!(self.may_stay_in_memory(&Pointer { ty, ..source }), "%{id} does not fit its type");
        if !is_stable && !self.is_used_before_any_write(inst, id)? {
            if !self.is_bulk(ty) {
                let leaves = self.load(source)?;
                return self.finish_checked(inst, &leaves);
            }
            (pointer, is_stable) = (self.temporary(ty)?, true);
            self.copy(pointer, Some(source))?;
        }
        self.define_in_memory(id, ty, pointer, is_stable)
    }

    pub fn define_in_memory(&mut self, id: u32, ty: Ty, pointer: Pointer, is_stable: bool) -> Result<()> {
        self.scope.pointers.push(pointer);
        self.define(id, ty, Meaning::Stored { pointer: self.scope.pointers.len() as u32 - 1, is_stable })
    }

    pub fn extract_stored(&mut self, inst: &Instruction, pointer: u32, is_stable: bool, indices: &[u32]) -> Result<()> {
        let mut pointer = self.scope.pointers[pointer as usize];
        for &index in indices {
            let info = &self.types[pointer.ty];
            let is_specialised = matches!(info.kind, Kind::Array { specialised: Some(_), .. });
            ensure!(index < info.children() || is_specialised, "index {index} is outside its composite");
            pointer = self.fixed_child(pointer, index)?;
        }
        if self.may_stay_in_memory(&pointer) {
            return self.define_stored(inst, pointer, is_stable);
        }
        let leaves = self.load(pointer)?;
        self.finish_checked(inst, &leaves)
    }

    /// Stores a value that is in memory or is zero, and says whether it was.
    pub fn store_bulk(&mut self, target: Pointer, id: u32) -> Result<bool> {
        let object = self.object(id)?;
        let source = match object.meaning {
            _ if !self.may_stay_in_memory(&target) => return Ok(false),
            Meaning::Stored { pointer, .. } => Some(self.scope.pointers[pointer as usize]),
            Meaning::Zero => None,
            _ => return Ok(false),
        };
        ensure!(self.types.agree(object.ty, target.ty), "%{id} has the wrong type");
        self.copy(target, source).map(|()| true)
    }

    /// Without a source, it stores zeros. The types need only match logically.
    pub fn copy(&mut self, target: Pointer, source: Option<Pointer>) -> Result<()> {
        let info = self.types[target.ty];
        self.budget.spend(2)?;
        if info.leaf.is_some() || info.counts.leaves <= MAX_UNROLLED_LEAVES && info.specialised.is_none() {
            let leaves: Values = match source {
                Some(source) => self.load(source)?,
                None => self.leaf_types(target.ty)?.into_iter().map(|ty| self.scope.func.constant(ty, 0)).collect(),
            };
            return self.store(target, &leaves);
        }
        ensure!(source.is_none_or(|it| self.types[it.ty].children() == info.children()), "the copy has another type");
        let copy_child = |this: &mut Self, index: Index| {
            let (target, source) = (this.child(target, index)?, source.map(|it| this.child(it, index)).transpose()?);
            this.copy(target, source)
        };
        let count = match info.kind {
            Kind::Array { specialised: Some(spec), .. } => {
                self.builder().push(Op::Specialised, Type::I32, spec.0.into(), &[])
            }
            Kind::Array { length: Some(length @ 2..), .. } => self.builder().word(length),
            _ => return (0..info.children()).try_for_each(|index| copy_child(self, Index::Fixed(index))),
        };
        self.repeat(count, |this, index| copy_child(this, Index::Dynamic(index)))
    }

    /// Runs `body` for each index below `count`, which is at least 1.
    fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value) -> Result<()>) -> Result<()> {
        let mut b = self.builder();
        let (header, exit, zero) = (b.func.add_block(), b.func.add_block(), b.word(0));
        let index = b.func.add_param(header, Type::I32);
        b.func.blocks[header].merge = Merge::Loop { exit, latch: None };
        b.jump(header, &[zero]);
        self.block = header;
        body(self, index)?;
        let mut b = self.builder();
        let next = b.op_const(Op::IAdd, index, 1);
        let goes_on = b.op(Op::ULt, &[next, count]);
        b.branch(goes_on, Edge::new(header, &[next]), exit);
        self.block = exit;
        Ok(())
    }

    /// Whether all uses of `id` follow `inst` in its block, with nothing before the last that could write memory.
    fn is_used_before_any_write(&mut self, inst: &Instruction, id: u32) -> Result<bool> {
        if self.last_mentions.is_empty() {
            self.last_mentions = last_mentions(self.words)?;
        }
        let last = self.last_mentions.get(id as usize).map_or(usize::MAX, |&last| last as usize);
        let mut next = Instruction::at(self.words, inst.end())?;
        while next.offset < last {
            self.budget.spend(1)?;
            let only_reads =
                matches!(next.op, Spv::Load | Spv::AccessChain | Spv::InBoundsAccessChain | Spv::Line | Spv::NoLine)
                    || (Spv::VectorExtractDynamic..=Spv::Transpose).contains(&next.op)
                    || (Spv::ConvertFToU..=Spv::BitCount).contains(&next.op)
                    || next.op == Spv::CopyLogical;
            if !only_reads {
                return Ok(false);
            }
            next = Instruction::at(self.words, next.end())?;
        }
        Ok(true)
    }
}

/// A literal may look like an id, which only makes a value seem to live longer. One that a phi takes lives for ever.
fn last_mentions(words: &[u32]) -> Result<Vec<u32>> {
    let (mut mentions, mut offset) = (vec![0; words.len()], HEADER_WORDS);
    while offset < words.len() {
        let inst = Instruction::at(words, offset)?;
        let place = if inst.op == Spv::Phi { u32::MAX } else { offset as u32 };
        for &word in inst.operands {
            if let Some(last) = mentions.get_mut(word as usize) {
                *last = place.max(*last);
            }
        }
        offset = inst.end();
    }
    Ok(mentions)
}
