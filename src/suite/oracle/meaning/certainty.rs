//! What no optimiser can take out of the source. Whatever is in doubt is left out, so a rule may miss a fault here, but
//! raises no false alarm.

use super::side::Side;
use rspirv::dr::{Block, Instruction, Operand};
use rustc_hash::{FxHashMap, FxHashSet};
use shadewright_spirv::module::{Access, Index, Operands, code_of};
use shadewright_vocabulary::Stage;
use spirv::{Op, StorageClass, Word};

/// Expressions are followed this deep.
const MAX_DEPTH: u32 = 10;
/// The stores to a variable are compared in pairs, so one that has more is left in doubt.
const MAX_STORES: usize = 64;

/// An instruction's identity, since not all have an id.
type Address = *const Instruction;

/// A selection or a loop that is surely reached, and whose condition is only known in a run.
pub(super) struct Construct<'a> {
    pub merge: &'a Instruction,
    /// What surely runs on one side of that condition.
    pub guarded: Vec<&'a Instruction>,
}

pub(super) struct Certainty<'a> {
    side: &'a Side<'a>,
    blocks: FxHashMap<Word, &'a Block>,
    /// The functions that may end the invocation.
    fatal: FxHashSet<Word>,
    /// The stores to buffers and outputs that no other can overwrite.
    lasting: FxHashSet<Address>,
    /// The loads that may only find what the module has stored.
    forwardable: FxHashSet<Address>,
    reached: FxHashSet<Address>,
    /// The values that a lasting store, which surely runs, cannot do without.
    needed: FxHashSet<Word>,
    pub constructs: Vec<Construct<'a>>,
}

pub(super) fn is_termination(inst: &Instruction) -> bool {
    matches!(inst.op(), Op::Kill | Op::TerminateInvocation)
}

impl<'a> Certainty<'a> {
    pub fn new(side: &'a Side<'a>) -> Self {
        let blocks = side.functions.iter().flat_map(|&function| &function.blocks);
        let mut sure = Self {
            side,
            blocks: blocks.filter_map(|block| Some((block.label_id()?, block))).collect(),
            fatal: FxHashSet::default(),
            lasting: FxHashSet::default(),
            forwardable: FxHashSet::default(),
            reached: FxHashSet::default(),
            needed: FxHashSet::default(),
            constructs: Vec::new(),
        };
        for function in side.functions.iter().rev() {
            if code_of(function).any(|inst| sure.may_end_invocation(inst)) {
                sure.fatal.extend(function.def_id());
            }
        }
        sure.sort_accesses();
        let mut called = FxHashSet::default();
        for (position, function) in side.functions.iter().enumerate() {
            if position == 0 || function.def_id().is_some_and(|id| called.contains(&id)) {
                sure.follow(function.blocks.first(), &mut called);
            }
        }
        let stores = side.with_op(Op::Store).filter(|store| sure.runs(store) && sure.lasts(store));
        sure.need(stores.map(|store| store.id(1)).collect());
        sure
    }

    /// Whether every invocation that ends has run it.
    pub fn runs(&self, inst: &Instruction) -> bool {
        self.reached.contains(&std::ptr::from_ref(inst))
    }

    pub fn lasts(&self, store: &Instruction) -> bool {
        self.lasting.contains(&std::ptr::from_ref(store))
    }

    pub fn needs(&self, inst: &Instruction) -> bool {
        inst.result_id.is_some_and(|id| self.needed.contains(&id))
    }

    /// Whether only a run can tell the value, so that nothing folds with it.
    pub fn is_unknown(&self, id: Word) -> bool {
        self.is_unknown_within(id, MAX_DEPTH)
    }

    fn is_unknown_within(&self, id: Word, depth: u32) -> bool {
        use Op::*;
        let Some(inst) = self.side.view.definition(id).filter(|_| depth > 0) else { return false };
        let is_unknown = |operand| self.is_unknown_within(inst.id(operand), depth - 1);
        let constant = |operand| self.side.view.constant(inst.id(operand));
        let has_one_unknown = || is_unknown(0) && constant(1).is_some() || is_unknown(1) && constant(0).is_some();
        match inst.op() {
            Load => {
                use StorageClass::{Input, PushConstant, StorageBuffer, Uniform};
                matches!(self.side.view.class_of(inst.id(0)), Some(Input | PushConstant | StorageBuffer | Uniform))
                    && !self.forwardable.contains(&std::ptr::from_ref(inst))
            }
            CopyObject | Bitcast | FConvert | ConvertSToF | ConvertUToF | LogicalNot => is_unknown(0),
            // The first value of a loop's counter.
            Phi => self.is_in_loop_header(inst) && is_unknown(0),
            UMod => is_unknown(0) && constant(1).is_some_and(|divisor| divisor > 2),
            IAdd | ISub | FAdd | FSub => has_one_unknown(),
            FOrdLessThan | FOrdGreaterThan | FOrdLessThanEqual | FOrdGreaterThanEqual => has_one_unknown(),
            // A range of values may decide a comparison with any other number.
            IEqual | INotEqual => is_unknown(0) && constant(1).is_some_and(|number| number <= 2),
            ULessThan | SLessThan => is_unknown(0) && constant(1).is_some_and(|number| (1..=2).contains(&number)),
            _ => false,
        }
    }

    /// Whether a phi has its first value from before a loop, and the other from the loop's continue target.
    fn is_in_loop_header(&self, phi: &Instruction) -> bool {
        let mut loops = self.side.with_op(Op::LoopMerge);
        phi.operands.len() == 4 && loops.any(|merge| merge.id(1) == phi.id(3))
    }

    fn may_end_invocation(&self, inst: &Instruction) -> bool {
        is_termination(inst) || inst.op() == Op::FunctionCall && self.fatal.contains(&inst.id(0))
    }

    fn sort_accesses(&mut self) {
        let side = self.side;
        // Variables at one binding are one piece of memory.
        let first_at = |binding| side.descriptors_at(binding).next().map_or(0, |first| first.variable.id);
        let homes: FxHashMap<_, _> =
            side.analysis.descriptors.iter().map(|it| (it.variable.id, first_at(it.binding))).collect();
        let home = |access: &Access<'_>| homes.get(&access.place.variable).copied().unwrap_or(access.place.variable);
        let emits = side.has_op(Op::EmitVertex) || side.has_op(Op::EmitStreamVertex);
        let are_outputs_seen = side.entry.stage() != Some(Stage::Geometry) || emits;

        let mut stores = FxHashMap::<Word, Vec<&Access<'_>>>::default();
        for access in &side.entry.accesses {
            if access.writes {
                stores.entry(home(access)).or_default().push(access);
            } else if stores.contains_key(&home(access)) {
                self.forwardable.insert(access.inst);
            }
        }
        for (home, stores) in stores.iter().filter(|(_, stores)| stores.len() <= MAX_STORES) {
            for (position, store) in stores.iter().enumerate() {
                let mut others = stores.iter().enumerate().filter(|&(other, _)| other != position);
                let is_seen = are_outputs_seen || homes.contains_key(home);
                if is_seen && side.is_traced && others.all(|(_, other)| are_apart(store, other)) {
                    self.lasting.insert(store.inst);
                }
            }
        }
    }

    /// Goes along the blocks that lie on every path through a function.
    fn follow(&mut self, mut next: Option<&'a Block>, called: &mut FxHashSet<Word>) {
        while let Some(block) = next {
            for inst in &block.instructions {
                if !self.reached.insert(inst) {
                    return;
                }
                if inst.op() == Op::FunctionCall {
                    called.insert(inst.id(0));
                }
                if self.may_end_invocation(inst) {
                    return;
                }
            }
            next = match merge_of(block) {
                Some(merge) => {
                    let construct = self.guarded_by(block, merge).map(|guarded| Construct { merge, guarded });
                    self.constructs.extend(construct);
                    self.block(merge.id(0)).filter(|_| self.always_merges(block, merge.id(0)))
                }
                None => self.sole_successor(block),
            };
        }
    }

    fn block(&self, label: Word) -> Option<&'a Block> {
        self.blocks.get(&label).copied()
    }

    fn sole_successor(&self, block: &Block) -> Option<&'a Block> {
        self.block(block.instructions.last().filter(|last| last.op() == Op::Branch)?.id(0))
    }

    fn always_merges(&self, header: &'a Block, merge: Word) -> bool {
        let (mut seen, mut stack) = (FxHashSet::default(), vec![header]);
        while let Some(block) = stack.pop() {
            let Some(last) = block.instructions.last() else { return false };
            if matches!(last.op(), Op::Return | Op::ReturnValue)
                || block.instructions.iter().any(|inst| self.may_end_invocation(inst))
            {
                return false;
            }
            let successors = last.ids_from(0).filter(|&label| seen.insert(label) && label != merge);
            stack.extend(successors.filter_map(|label| self.block(label)));
        }
        seen.contains(&merge)
    }

    /// `None` if the condition of the construct may be known.
    fn guarded_by(&self, header: &'a Block, merge: &Instruction) -> Option<Vec<&'a Instruction>> {
        let is_loop = merge.op() == Op::LoopMerge;
        // glslang tests in the block after a loop's header.
        let test = self.sole_successor(header).filter(|_| is_loop).unwrap_or(header).instructions.last()?;
        let targets = [test.id(1), test.id(2)];
        let is_test = test.op() == Op::BranchConditional && targets[0] != targets[1];
        if !is_test || !self.is_unknown(test.id(0)) || is_loop && !targets.contains(&merge.id(0)) {
            return None;
        }
        let arms = targets.into_iter().filter(|&label| label != merge.id(0)).filter_map(|label| self.block(label));
        Some(arms.flat_map(|arm| &arm.instructions).collect())
    }

    fn need(&mut self, mut values: Vec<Word>) {
        use Op::*;
        let view = self.side.view;
        while let Some(id) = values.pop() {
            let Some(inst) = view.definition(id).filter(|_| self.needed.insert(id)) else { continue };
            let (op, first) = match inst.operands.first() {
                Some(&Operand::LiteralSpecConstantOpInteger(op)) => (op, 1),
                _ => (inst.op(), 0),
            };
            match op {
                CopyObject
                | CopyLogical
                | Bitcast
                | CompositeConstruct
                | SpecConstantComposite
                | FConvert
                | ConvertSToF
                | ConvertUToF
                | IAdd
                | FAdd => values.extend(inst.ids_from(first)),
                Select => {
                    let arms = [1, 2].map(|arm| view.constant(inst.id(first + arm)));
                    if arms[0].is_some() && arms[1].is_some() && arms[0] != arms[1] {
                        values.push(inst.id(first));
                    }
                }
                _ => {}
            }
        }
    }
}

fn merge_of(block: &Block) -> Option<&Instruction> {
    block.instructions.iter().rev().find(|inst| matches!(inst.op(), Op::SelectionMerge | Op::LoopMerge))
}

fn are_apart(one: &Access<'_>, other: &Access<'_>) -> bool {
    let mut steps = one.place.path.iter().zip(&other.place.path);
    one.place.variable == other.place.variable
        && steps.any(|steps| matches!(steps, (Index::Constant(one), Index::Constant(other)) if one != other))
}
