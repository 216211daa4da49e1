//! Edits of a SPIR-V module that keep its instructions whole, and mostly name ids that exist.

use super::{Random, pick};
use crate::libfuzzer::module::{SETTINGS_WORD, split};
use rand::RngExt;
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction, OperandKind};
use rustc_hash::FxHashMap;
use spirv::Op;
use std::sync::LazyLock;

const BOUND_WORD: usize = 3;

/// `rspirv` searches its table from the start.
static GRAMMAR: LazyLock<FxHashMap<u32, &Instruction<'_>>> =
    LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|row| (row.opcode as u32, row)).collect());

#[derive(Clone)]
struct Inst {
    opcode: u32,
    operands: Vec<u32>,
}

impl Inst {
    fn kinds(&self) -> impl Iterator<Item = OperandKind> + use<> {
        GRAMMAR.get(&self.opcode).copied().into_iter().flat_map(|row| row.operands).map(|operand| operand.kind)
    }

    /// Where its result's id is among the operands. The result's type is before it.
    fn result_position(&self) -> Option<usize> {
        self.kinds().position(|kind| kind == OperandKind::IdResult).filter(|&position| position < self.operands.len())
    }

    fn result(&self) -> Option<u32> {
        self.result_position().map(|position| self.operands[position])
    }

    /// Whether an operand is an id. A list at the end counts as its first item.
    fn takes_id(&self, position: usize) -> bool {
        use OperandKind::*;
        let kind = self.kinds().take(position + 1).last();
        matches!(kind, Some(IdResultType | IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef))
    }

    /// Whether both are types, or both are labels, and so on, or both have one type.
    fn resembles(&self, other: &Self) -> bool {
        let position = self.result_position();
        position == other.result_position()
            && (self.opcode == other.opcode || position == Some(1) && self.operands[0] == other.operands[0])
    }
}

struct Module {
    header: [u32; 5],
    insts: Vec<Inst>,
}

pub(super) fn mutate(words: &[u32], random: &mut Random) -> Option<Vec<u32>> {
    let (header, insts) = split(words);
    let insts = insts.map(|words| Inst { opcode: words[0] & 0xffff, operands: words[1..].to_vec() }).collect();
    let mut module = Module { header: header.try_into().ok()?, insts };
    let at = pick(0..module.insts.len(), random)?;
    match random.random_range(0..20) {
        0..8 => module.replace_operand(at, random)?,
        8..11 => module.replace_opcode(at, random)?,
        11..14 => module.vary_copy(at, random)?,
        14 => module.annotate(at, random)?,
        15 => module.resize(at, random)?,
        16 | 17 => drop(module.insts.drain(at..module.insts.len().min(at + random.random_range(1..=4)))),
        18 => {
            let inst = module.insts.remove(at);
            module.insts.insert(random.random_range(at.saturating_sub(8)..=module.insts.len().min(at + 8)), inst);
        }
        _ => module.header[SETTINGS_WORD] = random.random(),
    }
    let words = module.insts.iter().flat_map(|inst| {
        std::iter::once((inst.operands.len() as u32 + 1) << 16 | inst.opcode).chain(inst.operands.iter().copied())
    });
    Some(module.header.into_iter().chain(words).collect())
}

fn literal(random: &mut Random) -> u32 {
    let power = 1u32 << random.random_range(0..32);
    match random.random_range(0..8) {
        0..3 => random.random_range(0..5),
        3..6 => random.random_range(0..82),
        _ => [power, power - 1, u32::MAX, power.wrapping_neg()][random.random_range(0..4)],
    }
}

impl Module {
    /// An id that is defined before `at`, and usually is like `old`.
    fn id_like(&self, old: u32, at: usize, random: &mut Random) -> Option<u32> {
        let model = self.insts.iter().find(|inst| inst.result() == Some(old)).filter(|_| random.random_ratio(3, 4));
        let is_before = model.is_none_or(|model| model.opcode != Op::Label as u32) && random.random_ratio(7, 8);
        let candidates = if is_before { &self.insts[..at] } else { &self.insts };
        let alike = candidates.iter().filter(|inst| model.is_none_or(|model| model.resembles(inst)));
        pick(alike.filter_map(Inst::result).filter(|&id| id != old), random)
    }

    fn replace_operand(&mut self, at: usize, random: &mut Random) -> Option<()> {
        let inst = &self.insts[at];
        let position = pick((0..inst.operands.len()).filter(|&nth| Some(nth) != inst.result_position()), random)?;
        let id = inst.takes_id(position).then(|| self.id_like(inst.operands[position], at, random)).flatten();
        self.insts[at].operands[position] = id.unwrap_or_else(|| literal(random));
        Some(())
    }

    /// Takes another of the same operands.
    fn replace_opcode(&mut self, at: usize, random: &mut Random) -> Option<()> {
        let inst = &mut self.insts[at];
        if inst.opcode == Op::ExtInst as u32 {
            *inst.operands.get_mut(3)? = random.random_range(1..=81);
            return Some(());
        }
        let old = GRAMMAR.get(&inst.opcode)?;
        // Most of the extensions' many instructions are refused.
        let end = if random.random_ratio(7, 8) { Op::PtrDiff as u32 } else { u32::MAX };
        let alike = INSTRUCTION_TABLE.iter().filter(|row| row.operands == old.operands).map(|row| row.opcode as u32);
        inst.opcode = pick(alike.filter(|&opcode| opcode < end), random)?;
        Some(())
    }

    /// Adds a changed copy with an id of its own, which a later instruction takes in place of the original's.
    fn vary_copy(&mut self, at: usize, random: &mut Random) -> Option<()> {
        let (mut copy, id) = (self.insts[at].clone(), self.header[BOUND_WORD]);
        if let Some(position) = copy.result_position() {
            let old = std::mem::replace(&mut copy.operands[position], id);
            self.header[BOUND_WORD] = id.checked_add(1)?;
            let later = self.insts[at + 1..].iter_mut().flat_map(|inst| &mut inst.operands);
            *pick(later.filter(|operand| **operand == old), random)? = id;
        }
        self.insts.insert(at + 1, copy);
        self.replace_operand(at + 1, random)
    }

    /// Adds a decoration or an execution mode.
    fn annotate(&mut self, at: usize, random: &mut Random) -> Option<()> {
        let (op, mut operands) = match self.insts[at].result() {
            Some(id) if self.insts[at].opcode == Op::TypeStruct as u32 => {
                (Op::MemberDecorate, vec![id, random.random_range(0..4)])
            }
            Some(id) if self.insts[at].opcode == Op::Function as u32 => (Op::ExecutionMode, vec![id]),
            id => (Op::Decorate, vec![id?]),
        };
        operands.push(random.random_range(0..48));
        operands.extend(random.random::<bool>().then(|| literal(random)));
        let before = self.insts.iter().position(|inst| inst.opcode == Op::Decorate as u32)?;
        self.insts.insert(before, Inst { opcode: op as u32, operands });
        Some(())
    }

    fn resize(&mut self, at: usize, random: &mut Random) -> Option<()> {
        let operands = &mut self.insts[at].operands;
        if random.random() {
            return operands.pop().map(drop);
        }
        let more = pick([*operands.last()?, literal(random)], random)?;
        operands.push(more);
        Some(())
    }
}
