//! The shapes on which the validator is far from linear, measured in one pass each so that it never sees them.
//!
//! The module may be invalid, so nothing is taken for granted. Each budget of steps is a few seconds of the validator.

use super::parse::{Framed, Malformed};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Decoration, Op, Word};

/// As in the front end.
pub(super) const MAX_WORDS: usize = 1 << 22;
/// The validator visits each member of a struct for each way to it, so a short module could keep it busy for ever.
pub(super) const MAX_MEMBERS: u64 = 1 << 20;
pub(super) const MAX_MEMBERS_OF_ALL_TYPES: u64 = 1 << 24;
/// Room for SPIR-V's 255 levels of structs, each in an array. A type's name holds those of all the levels below it.
pub(super) const MAX_TYPE_DEPTH: u32 = 512;
const MAX_NAMING_STEPS: u64 = 1 << 26;
const MAX_FLOW_STEPS: u64 = 1 << 30;
const MAX_CALL_STEPS: u64 = 1 << 26;

impl Framed<'_> {
    /// For a module that may be anyone's.
    pub fn within_limits(self) -> Result<Self, Malformed> {
        if self.words().len() > MAX_WORDS {
            return Err(Malformed::TooLong);
        }
        check_type_depths(self)?;
        check_members(self)?;
        check_names(self)?;
        check_flow(self)?;
        check_calls(self)?;
        Ok(self)
    }
}

/// Each known instruction's operation, and its words after the first.
fn operations(framed: Framed<'_>) -> impl Iterator<Item = (Op, &[u32])> {
    framed.instructions().filter_map(|words| Some((Op::from_u32(words[0] & 0xffff)?, &words[1..])))
}

fn check_type_depths(framed: Framed<'_>) -> Result<(), Malformed> {
    let mut depths = FxHashMap::<Word, u32>::default();
    for (op, operands) in operations(framed) {
        let (id, parts) = match (op, operands) {
            (Op::TypeStruct, [id, members @ ..]) => (*id, members),
            (Op::TypeArray | Op::TypeRuntimeArray, [id, part, ..]) | (Op::TypePointer, [id, _, part]) => {
                (*id, std::slice::from_ref(part))
            }
            _ => continue,
        };
        let depth = 1 + parts.iter().filter_map(|part| depths.get(part)).max().unwrap_or(&0);
        if depth > MAX_TYPE_DEPTH {
            return Err(Malformed::TypeTooDeep);
        }
        depths.insert(id, depth);
    }
    Ok(())
}

fn check_members(framed: Framed<'_>) -> Result<(), Malformed> {
    const ARRAY_STRIDE: u32 = Decoration::ArrayStride as u32;
    // The validator checks the layout of an array's element at each offset modulo 16 that the stride leads to.
    let mut offsets = FxHashMap::<Word, u64>::default();
    let mut pointees = FxHashMap::<Word, Word>::default();
    let mut members = FxHashMap::<Word, u64>::default();
    let mut constants = FxHashMap::<Word, u64>::default();
    let mut members_of_all = 0;
    for (op, operands) in operations(framed) {
        let members_of = |ty: &Word| members.get(ty).copied().unwrap_or(1);
        let (id, count) = match (op, operands) {
            (Op::Decorate, &[array, ARRAY_STRIDE, stride]) => {
                offsets.insert(array, 16 >> stride.trailing_zeros().min(4));
                continue;
            }
            (Op::Constant, &[_, id, value]) => {
                constants.insert(id, value.into());
                continue;
            }
            (Op::TypePointer, &[id, _, pointee]) => {
                pointees.insert(id, pointee);
                continue;
            }
            (Op::TypeStruct, [id, parts @ ..]) => (*id, 1 + parts.iter().map(members_of).sum::<u64>()),
            (Op::TypeArray | Op::TypeRuntimeArray, [id, element, length @ ..]) => {
                let length = length.first().and_then(|length| constants.get(length)).copied().unwrap_or(1);
                let visits = offsets.get(id).map_or(1, |&offsets| length.clamp(1, offsets));
                (*id, 1 + visits * members_of(element))
            }
            (Op::Variable, [pointer, id, ..]) => (*id, pointees.get(pointer).map_or(1, members_of)),
            _ => continue,
        };
        if count > MAX_MEMBERS {
            return Err(Malformed::TypeTooLarge);
        }
        members.insert(id, count);
        members_of_all += count;
        if members_of_all > MAX_MEMBERS_OF_ALL_TYPES {
            return Err(Malformed::TypesTooLarge);
        }
    }
    Ok(())
}

/// The validator names ids after their `OpName`, type or value. Where a name is taken, it tries each suffix in turn.
fn check_names(framed: Framed<'_>) -> Result<(), Malformed> {
    /// About what `_arr_` or `_ptr_Function_` adds to the name of the type within.
    const PREFIX_BYTES: u64 = 16;
    const BYTES_OF_A_STEP: u64 = 64;
    let mut lengths = FxHashMap::<Word, u64>::default();
    let mut bearers = FxHashMap::<(Op, Word, &[u32]), u64>::default();
    let mut steps = 0;
    for (op, operands) in operations(framed) {
        let around = |part: &Word| PREFIX_BYTES + lengths.get(part).unwrap_or(&0);
        let (id, name, length) = match (op, operands) {
            (Op::Name, [id, text @ ..]) => (*id, (op, 0, text), 4 * text.len() as u64),
            (Op::TypeArray | Op::TypeRuntimeArray, [id, part, rest @ ..]) => (*id, (op, *part, rest), around(part)),
            (Op::TypePointer, [id, _, part]) => (*id, (op, 0, &operands[1..]), around(part)),
            (Op::Constant | Op::ConstantTrue | Op::ConstantFalse, [ty, id, value @ ..]) => {
                (*id, (op, *ty, value), around(ty))
            }
            _ => continue,
        };
        lengths.entry(id).or_insert(length);
        let earlier = bearers.entry(name).or_default();
        steps += length + *earlier * (1 + length / BYTES_OF_A_STEP);
        *earlier += 1;
        if steps > MAX_NAMING_STEPS {
            return Err(Malformed::TooManyNames);
        }
    }
    Ok(())
}

#[derive(Default)]
struct Block<'a> {
    instructions: u64,
    merge: Option<Word>,
    targets: SmallVec<[Word; 3]>,
    /// The literals and labels of an `OpSwitch`.
    cases: &'a [u32],
}

/// The validator climbs the tree of dominators from a block for each construct around it, and for each operand in it.
fn check_flow(framed: Framed<'_>) -> Result<(), Malformed> {
    const STEPS_OF_A_CONSTRUCT: u64 = 8;
    let (mut blocks, entries) = blocks_of(framed);
    let (mut steps, mut deepest, mut longest) = (0u64, 0, 0);
    // A block is placed below the first that leads to it. For a merge block, that is its header.
    let mut placed: FxHashSet<Word> = entries.iter().copied().collect();
    let mut pending: Vec<(Word, u64, u64)> = entries.iter().map(|&entry| (entry, 0, 0)).collect();
    while let Some((label, dominators, nesting)) = pending.pop() {
        let Some(block) = blocks.remove(&label) else { continue };
        steps = steps.saturating_add(dominators * (block.instructions + nesting * STEPS_OF_A_CONSTRUCT));
        deepest = deepest.max(nesting);
        longest = longest.max(dominators);
        if let Some(merge) = block.merge.filter(|&merge| placed.insert(merge)) {
            pending.push((merge, dominators + 1, nesting));
        }
        // A case's literal has one word or two.
        let is_label = |word: &Word| blocks.contains_key(word) || placed.contains(word);
        let is_narrow = block.cases.chunks(2).all(|case| case.get(1).is_some_and(is_label));
        let cases = block.cases.chunks(if is_narrow { 2 } else { 3 }).filter_map(|case| case.last());
        for &target in block.targets.iter().chain(cases) {
            if placed.insert(target) {
                pending.push((target, dominators + 1, nesting + u64::from(block.merge.is_some())));
            }
        }
    }
    if steps > MAX_FLOW_STEPS {
        return Err(Malformed::FlowTooLarge { nesting: deepest, path: longest + 1 });
    }
    Ok(())
}

/// The blocks by their labels, and the first label of each function.
fn blocks_of(framed: Framed<'_>) -> (FxHashMap<Word, Block<'_>>, Vec<Word>) {
    let mut blocks = FxHashMap::<Word, Block<'_>>::default();
    let mut entries = Vec::new();
    let mut current = None;
    for (op, operands) in operations(framed) {
        match (op, operands) {
            (Op::FunctionEnd, _) => current = None,
            (Op::Label, &[label]) => {
                if current.is_none() {
                    entries.push(label);
                }
                current = Some(label);
            }
            _ => {}
        }
        let Some(label) = current else { continue };
        let block = blocks.entry(label).or_default();
        block.instructions += 1;
        match (op, operands) {
            (Op::SelectionMerge, &[merge, ..]) => block.merge = Some(merge),
            (Op::LoopMerge, &[merge, continue_target, ..]) => {
                block.merge = Some(merge);
                block.targets.push(continue_target);
            }
            (Op::Branch, &[target]) => block.targets.push(target),
            (Op::BranchConditional, &[_, then, otherwise, ..]) => block.targets.extend([then, otherwise]),
            (Op::Switch, [_, default, cases @ ..]) => {
                block.targets.push(*default);
                block.cases = cases;
            }
            _ => {}
        }
    }
    (blocks, entries)
}

/// The validator walks the call graph anew from each function that calls another.
fn check_calls(framed: Framed<'_>) -> Result<(), Malformed> {
    let mut callers = FxHashSet::default();
    let mut calls = FxHashSet::default();
    let mut caller = 0;
    for (op, operands) in operations(framed) {
        match (op, operands) {
            (Op::Function, &[_, id, ..]) => caller = id,
            (Op::FunctionCall, &[_, _, callee, ..]) => {
                callers.insert(caller);
                calls.insert((caller, callee));
            }
            _ => {}
        }
    }
    if callers.len() as u64 * calls.len() as u64 > MAX_CALL_STEPS {
        return Err(Malformed::TooManyCalls { callers: callers.len() });
    }
    Ok(())
}
