//! Decorations, by what they decorate.

use super::operands::Operands;
use super::{Id, Result, malformed, unsupported};
use rspirv::dr::{Module, Operand};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

/// Each has its first literal, or 0 if it has none.
pub(super) struct Decorations(FxHashMap<(Id, Option<u32>, Decoration), u32>);

impl Decorations {
    pub fn new(module: &Module) -> Result<Self> {
        let mut all = FxHashMap::with_capacity_and_hasher(module.annotations.len(), Default::default());
        for inst in &module.annotations {
            let (member, at) = match inst.class.opcode {
                Op::Decorate => (None, 1),
                Op::MemberDecorate => (Some(inst.word(1)?), 2),
                Op::DecorateString | Op::MemberDecorateString => continue,
                other => return Err(unsupported(format_args!("Op{other:?}"))),
            };
            let Some(&Operand::Decoration(decoration)) = inst.operands.get(at) else {
                return Err(malformed("a decoration is missing"));
            };
            let literal = if inst.operands.len() > at + 1 { inst.word(at + 1).unwrap_or(0) } else { 0 };
            all.insert((inst.id(0)?, member, decoration), literal);
        }
        Ok(Self(all))
    }

    pub fn get(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.on(id, None, decoration)
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.get(id, decoration).is_some()
    }

    pub fn on(&self, id: Id, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.0.get(&(id, member, decoration)).copied()
    }

    /// All that has the decoration, and its literal.
    pub fn all(&self, wanted: Decoration) -> impl Iterator<Item = (Id, Option<u32>, u32)> {
        self.0.iter().filter(move |(key, _)| key.2 == wanted).map(|(&(id, member, _), &literal)| (id, member, literal))
    }
}
