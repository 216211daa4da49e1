//! Steps that need no parser, for a module that is invalid or newer than the embedded tools.

use super::Places;
use super::edit::is_annotation;
use crate::module::Framed;
use crate::text::{Numbering, Spelling, assemble, disassemble};
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};

const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caution {
    /// No validator can judge the result, so only what nothing can depend on goes.
    KeepValid,
    /// Any instruction may go.
    None,
}

/// As much of an instruction as can be told without knowing all of its operands.
struct Outline<'a> {
    words: &'a [u32],
    /// `None` if it is unknown.
    op: Option<Op>,
    result: Option<Word>,
    /// The words that may be ids which it needs.
    mentions: Vec<Word>,
}

impl Outline<'_> {
    /// The id that it names or decorates.
    fn target(&self) -> Option<Word> {
        self.words.get(1).copied().filter(|_| self.op.is_some_and(is_annotation))
    }
}

fn outlines(module: Framed<'_>) -> Vec<Outline<'_>> {
    let rows: FxHashMap<_, _> = INSTRUCTION_TABLE.iter().map(|row| (row.opcode as u32, row)).collect();
    let mut defined = FxHashSet::default();
    let outline = |words: &'_ [u32], defined: &FxHashSet<Word>| {
        let Some(row) = rows.get(&(words[0] & 0xffff)) else {
            // A result comes first, or after its type. A literal that looks like one only keeps the instruction.
            let is_new = |&position: &usize| words.get(position).is_some_and(|word| !defined.contains(word));
            return (None, [1, 2].into_iter().find(is_new), words.len());
        };
        let result = row.operands.iter().position(|operand| operand.kind == OperandKind::IdResult);
        let end = match row.opcode {
            Op::Capability | Op::Extension | Op::MemoryModel | Op::SourceExtension | Op::ModuleProcessed => 1,
            Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate | Op::ExecutionMode => 1,
            Op::TypeInt | Op::TypeFloat | Op::Constant | Op::SpecConstant | Op::String | Op::ExtInstImport => 2,
            Op::TypeVector | Op::TypeMatrix => 3,
            _ => words.len(),
        };
        (Some(row.opcode), result.map(|position| position + 1), end.min(words.len()))
    };
    let mut outlines = Vec::new();
    for words in module.instructions() {
        let (op, result_at, end) = outline(words, &defined);
        let result = result_at.and_then(|position| words.get(position).copied());
        let mentions = (1..end).filter(|&position| Some(position) != result_at).map(|at| words[at]).collect();
        defined.extend(result);
        outlines.push(Outline { words, op, result, mentions });
    }
    outlines
}

/// Drops instructions and whole functions, with their names and decorations.
pub fn drop_by_words(module: Framed<'_>, places: &mut Places, caution: Caution) -> Vec<u32> {
    let all = outlines(module);
    let mut goes = vec![false; all.len()];
    match caution {
        Caution::None => goes.fill_with(|| places.takes_next()),
        Caution::KeepValid => drop_the_unneeded(&all, places, &mut goes),
    }
    let gone: FxHashSet<_> = all.iter().zip(&goes).filter(|it| *it.1).filter_map(|it| it.0.result).collect();
    let mut words = module.words()[..HEADER_WORDS].to_vec();
    for (outline, goes) in all.iter().zip(goes) {
        if !goes && outline.target().is_none_or(|target| !gone.contains(&target)) {
            words.extend(outline.words);
        }
    }
    words
}

fn drop_the_unneeded(all: &[Outline<'_>], places: &mut Places, goes: &mut [bool]) {
    let mut mentions = FxHashMap::<Word, usize>::default();
    for &id in all.iter().flat_map(|outline| &outline.mentions) {
        *mentions.entry(id).or_default() += 1;
    }
    let code = all.iter().position(|outline| outline.op == Some(Op::Function)).unwrap_or(all.len());
    let is_place = |&position: &usize| {
        let is_terminator = all.get(position + 1).is_some_and(|it| matches!(it.op, Some(Op::Label | Op::FunctionEnd)));
        match all[position].op {
            Some(Op::Function) => true,
            Some(Op::Label | Op::FunctionParameter | Op::FunctionEnd | Op::SelectionMerge | Op::LoopMerge) => false,
            _ if position >= code => !is_terminator,
            op => all[position].result.is_some() || op.is_some_and(Op::is_debug),
        }
    };
    let chosen: Vec<_> = (0..all.len()).filter(is_place).filter(|_| places.takes_next()).collect();
    // From the end, so that an instruction's users are gone before it is looked at.
    for start in chosen.into_iter().rev() {
        if all[start].result.is_some_and(|id| mentions.get(&id).is_some_and(|&count| count > 0)) {
            continue;
        }
        let function_end = || (start..all.len()).find(|&position| all[position].op == Some(Op::FunctionEnd));
        let end = if all[start].op == Some(Op::Function) { function_end().unwrap_or(start) } else { start };
        for position in start..=end {
            if !std::mem::replace(&mut goes[position], true) {
                all[position].mentions.iter().for_each(|&id| *mentions.entry(id).or_default() -= 1);
            }
        }
    }
}

/// The same module as the assembler would write it, with ids in the order in which they first appear.
pub fn renumbered(module: Framed<'_>) -> Option<Vec<u32>> {
    let text = disassemble(module.words(), Spelling::Numbers).ok()?;
    assemble(&text, module.minor_version(), Numbering::Afresh).ok()
}
