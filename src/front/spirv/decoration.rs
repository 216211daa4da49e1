//! The decorations of ids and of struct members.

use super::error::{Result, malformed};
use super::id_map::{IdMap, IdRange};
use super::reader::Instruction;
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op as Spv};

/// How many of the [`slot`]s have an operand. They come first.
const WITH_OPERAND: usize = 15;

/// `None` for hints, and for decorations that need a capability that is refused.
const fn slot(decoration: Decoration) -> Option<usize> {
    Some(match decoration {
        Decoration::BuiltIn => 0,
        Decoration::Location => 1,
        Decoration::Component => 2,
        Decoration::Index => 3,
        Decoration::DescriptorSet => 4,
        Decoration::Binding => 5,
        Decoration::Offset => 6,
        Decoration::ArrayStride => 7,
        Decoration::MatrixStride => 8,
        Decoration::XfbBuffer => 9,
        Decoration::XfbStride => 10,
        Decoration::Stream => 11,
        Decoration::InputAttachmentIndex => 12,
        Decoration::SpecId => 13,
        Decoration::FPRoundingMode => 14,
        Decoration::BufferBlock => 15,
        Decoration::RowMajor => 16,
        Decoration::Flat => 17,
        Decoration::NoPerspective => 18,
        Decoration::Centroid => 19,
        Decoration::Sample => 20,
        Decoration::Patch => 21,
        Decoration::Invariant => 22,
        Decoration::PerVertexKHR => 23,
        Decoration::ViewportRelativeNV => 24,
        Decoration::Coherent => 25,
        Decoration::Volatile => 26,
        Decoration::NoContraction => 27,
        Decoration::NonUniform => 28,
        Decoration::Block => 29,
        _ => return None,
    })
}

/// The decorations of one id or member.
#[derive(Clone, Copy, Default)]
pub(super) struct Decorations {
    present: u32,
    operands: [u32; WITH_OPERAND],
}

impl Decorations {
    const NONE: Self = Self { present: 0, operands: [0; WITH_OPERAND] };

    pub fn has(&self, decoration: Decoration) -> bool {
        slot(decoration).is_some_and(|slot| self.present & 1 << slot != 0)
    }

    pub fn get(&self, decoration: Decoration) -> Option<u32> {
        self.operands.get(slot(decoration)?).copied().filter(|_| self.has(decoration))
    }

    /// Those of both; `other` wins where they differ.
    pub fn with(mut self, other: &Self) -> Self {
        for slot in (0..WITH_OPERAND).filter(|slot| other.present & 1 << slot != 0) {
            self.operands[slot] = other.operands[slot];
        }
        self.present |= other.present;
        self
    }

    /// The decoration that starts at operand `position`, if it matters.
    fn read(inst: &Instruction, position: usize) -> Result<Option<Self>> {
        let Some(slot) = Decoration::from_u32(inst.word(position)?).and_then(slot) else { return Ok(None) };
        let mut one = Self { present: 1 << slot, ..Self::NONE };
        if let Some(operand) = one.operands.get_mut(slot) {
            *operand = inst.word(position + 1)?;
        }
        Ok(Some(one))
    }
}

pub(super) struct DecorationTable {
    ids: IdMap<Decorations>,
    members: FxHashMap<(u32, u32), Decorations>,
}

impl DecorationTable {
    pub fn new(range: IdRange) -> Self {
        Self { ids: IdMap::new(range), members: FxHashMap::default() }
    }

    pub fn of(&self, id: u32) -> &Decorations {
        self.ids.get(id).unwrap_or(&Decorations::NONE)
    }

    pub fn of_member(&self, structure: u32, member: u32) -> &Decorations {
        self.members.get(&(structure, member)).unwrap_or(&Decorations::NONE)
    }

    pub fn read(&mut self, inst: &Instruction) -> Result<()> {
        let id = inst.word(0)?;
        match inst.op {
            Spv::Decorate => Decorations::read(inst, 1)?.map_or(Ok(()), |one| self.add(id, &one))?,
            Spv::MemberDecorate => {
                if let Some(one) = Decorations::read(inst, 2)? {
                    self.add_to_member(id, inst.word(1)?, &one);
                }
            }
            Spv::GroupDecorate => {
                let group = *self.of(id);
                inst.rest(1).iter().try_for_each(|&target| self.add(target, &group))?;
            }
            _ => {
                let group = *self.of(id);
                let (pairs, []) = inst.rest(1).as_chunks() else { return Err(malformed!("a target lacks its member")) };
                pairs.iter().for_each(|&[structure, member]| self.add_to_member(structure, member, &group));
            }
        }
        Ok(())
    }

    fn add(&mut self, id: u32, more: &Decorations) -> Result<()> {
        let known = self.ids.entry(id, Decorations::default)?;
        *known = known.with(more);
        Ok(())
    }

    fn add_to_member(&mut self, structure: u32, member: u32, more: &Decorations) {
        let known = self.members.entry((structure, member)).or_default();
        *known = known.with(more);
    }
}
