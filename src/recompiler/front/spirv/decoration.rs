//! The decorations of ids and of struct members.

use super::error::{Result, malformed, unsupported};
use super::id_map::{IdMap, IdRange};
use super::reader::Instruction;
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op as Spv};

/// How many of the [`slot`]s have an operand. They come first.
const WITH_OPERAND: usize = 15;

/// Where each decoration that is kept or honoured is noted.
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
        Decoration::Aliased => 30,
        Decoration::RelaxedPrecision => 31,
        _ => return None,
    })
}

/// Whether every shader that is right with it is right without it.
const fn is_safe_to_drop(decoration: Decoration) -> bool {
    use Decoration::*;
    match decoration {
        // Promises and permissions, which only help a compiler. The emitter works out anew what is read and written.
        Restrict | NonWritable | NonReadable | Uniform | UniformId | NoSignedWrap | NoUnsignedWrap => true,
        // What the layout is without them, or what its offsets say already.
        ColMajor | GLSLShared | GLSLPacked => true,
        // For tools that reflect on the source.
        CounterBuffer | UserSemantic | UserTypeGOOGLE => true,
        // Memory at a device address is always taken to be aliased, and each access states its own alignment.
        RestrictPointer | AliasedPointer | Alignment => true,
        _ => false,
    }
}

/// `None` for one that is dropped. Any that is neither noted nor safe to drop is refused.
fn slot_of_code(code: u32) -> Result<Option<usize>> {
    match Decoration::from_u32(code) {
        Some(decoration) if slot(decoration).is_some() || is_safe_to_drop(decoration) => Ok(slot(decoration)),
        Some(decoration) => Err(unsupported!("decoration {decoration:?}")),
        None => Err(unsupported!("decoration {code}")),
    }
}

/// The decorations of one id or member.
#[derive(Clone, Copy, Default)]
pub(super) struct Decorations {
    present: u32,
    operands: [u32; WITH_OPERAND],
}

impl Decorations {
    const NONE: Self = Self { present: 0, operands: [0; WITH_OPERAND] };

    #[inline]
    pub fn has(&self, decoration: Decoration) -> bool {
        slot(decoration).is_some_and(|slot| self.present & 1 << slot != 0)
    }

    #[inline]
    pub fn get(&self, decoration: Decoration) -> Option<u32> {
        self.operands.get(slot(decoration)?).copied().filter(|_| self.has(decoration))
    }

    /// Those of both; `other` wins where they differ.
    pub fn with(mut self, other: &Self) -> Self {
        let mut slots = other.present & ((1 << WITH_OPERAND) - 1);
        while slots != 0 {
            let slot = slots.trailing_zeros() as usize;
            self.operands[slot] = other.operands[slot];
            slots &= slots - 1;
        }
        self.present |= other.present;
        self
    }

    /// Takes in the decoration that starts at operand `position`, and has this slot.
    fn read(&mut self, slot: usize, inst: &Instruction, position: usize) -> Result<()> {
        self.present |= 1 << slot;
        if let Some(operand) = self.operands.get_mut(slot) {
            *operand = inst.word(position + 1)?;
        }
        Ok(())
    }
}

/// The tables give positions in `all`.
pub(super) struct DecorationTable {
    ids: IdMap<u32>,
    members: FxHashMap<(u32, u32), u32>,
    all: Vec<Decorations>,
}

impl DecorationTable {
    pub fn new(range: IdRange) -> Self {
        Self { ids: IdMap::new(range), members: FxHashMap::default(), all: Vec::with_capacity(range.share(64)) }
    }

    #[inline]
    pub fn of(&self, id: u32) -> &Decorations {
        self.ids.get(id).map_or(&Decorations::NONE, |&position| &self.all[position as usize])
    }

    pub fn of_member(&self, structure: u32, member: u32) -> &Decorations {
        self.members.get(&(structure, member)).map_or(&Decorations::NONE, |&position| &self.all[position as usize])
    }

    pub fn read(&mut self, inst: &Instruction) -> Result<()> {
        let id = inst.word(0)?;
        let slot_at = |position| inst.word(position).and_then(slot_of_code);
        match inst.op {
            Spv::Decorate => slot_at(1)?.map_or(Ok(()), |slot| self.of_mut(id)?.read(slot, inst, 1))?,
            Spv::MemberDecorate => {
                slot_at(2)?.map_or(Ok(()), |slot| self.of_member_mut(id, inst.word(1)?).read(slot, inst, 2))?;
            }
            // No decoration that is noted takes an id or a string.
            Spv::DecorateId | Spv::DecorateString => drop(slot_at(1)?),
            Spv::MemberDecorateString => drop(slot_at(2)?),
            Spv::GroupDecorate => {
                let group = *self.of(id);
                for &target in inst.rest(1) {
                    let known = self.of_mut(target)?;
                    *known = known.with(&group);
                }
            }
            _ => {
                let group = *self.of(id);
                let (pairs, []) = inst.rest(1).as_chunks() else { return Err(malformed!("a target lacks its member")) };
                for &[structure, member] in pairs {
                    let known = self.of_member_mut(structure, member);
                    *known = known.with(&group);
                }
            }
        }
        Ok(())
    }

    fn of_mut(&mut self, id: u32) -> Result<&mut Decorations> {
        let position = *self.ids.entry(id, || add(&mut self.all))?;
        Ok(&mut self.all[position as usize])
    }

    fn of_member_mut(&mut self, structure: u32, member: u32) -> &mut Decorations {
        if self.members.is_empty() {
            self.members.reserve(self.all.capacity());
        }
        let position = *self.members.entry((structure, member)).or_insert_with(|| add(&mut self.all));
        &mut self.all[position as usize]
    }
}

fn add(all: &mut Vec<Decorations>) -> u32 {
    all.push(Decorations::NONE);
    all.len() as u32 - 1
}
