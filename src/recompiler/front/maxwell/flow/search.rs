//! Works out the values that a register can hold at a point, by following every way to that point backward.
//!
//! Each instruction that may have written the register gives the values that its own operands allow, less those that
//! the branches in between rule out. Whatever is too deep, too far or unknown may be any value, so the answer is never
//! too small, unless [`Search::is_open`] says so.

use super::facts::{Comparisons, Facts};
use super::results::{bit_field, converted, extreme, logic_of_three, masked, sum_of_three};
use super::scan::Item;
use super::tables::read_constant;
use super::values::Values;
use super::{ALWAYS, Graph, guard_and_test, written_registers};
use crate::front::maxwell::encoding::{Kind, Mnemonic, Name};
use crate::front::maxwell::{BankPlace, Environment, ErrorKind};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// How many instructions a value is followed through, which bounds the recursion and ends it in a loop.
const MAX_DEPTH: u32 = 16;
/// The same, where an instruction has bounded the value already and its operands can only narrow that.
const NARROWING_DEPTH: u32 = 3;
/// The instructions that one search passes: in all, and only to narrow a bound.
const MAX_STEPS: usize = 1 << 20;
const MAX_NARROWING_STEPS: usize = 1 << 12;
/// Where the compiler keeps its own constants. Other banks change from draw to draw.
const COMPILER_BANK: u32 = 1;

/// For each node, the nodes that lead to it, each with the position of that edge.
pub type Predecessors = Vec<SmallVec<[(usize, usize); 2]>>;

/// Just before an item of a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub node: usize,
    pub item: usize,
}

/// What a value is wanted for, which decides the constants that are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Target,
    Index,
    Narrowing,
    /// An operand of a comparison. The search for it looks for no further ones.
    Limit,
}

#[derive(Clone, Copy)]
struct Goal {
    purpose: Purpose,
    depth: u32,
}

impl Goal {
    fn narrowing(self) -> Self {
        let purpose = if self.purpose == Purpose::Limit { Purpose::Limit } else { Purpose::Narrowing };
        Self { purpose, depth: self.depth.min(NARROWING_DEPTH) }
    }

    fn only_narrows(self) -> bool {
        matches!(self.purpose, Purpose::Narrowing | Purpose::Limit)
    }

    fn reads(self, bank: u32) -> bool {
        self.purpose == Purpose::Target || self.purpose == Purpose::Index && bank == COMPILER_BANK
    }
}

pub struct Search<'a> {
    pub items: &'a [Item],
    pub graph: &'a Graph,
    pub predecessors: &'a Predecessors,
    pub environment: &'a dyn Environment,
    pub constants: &'a mut Vec<(BankPlace, u32)>,
    /// A number that has a signed upper bound is taken not to be negative.
    pub trusts_signs: bool,
    /// A limit may be in a register or in the compiler's bank. That costs steps, and ties the translation to more words.
    pub seeks_limits: bool,
    /// The values of A and B of the comparisons that were met.
    pub compared: BTreeMap<Point, [Values; 2]>,
    /// Some value was left out, since it is no place in a bank.
    pub is_open: bool,
    pub steps: usize,
    pub narrowing_steps: usize,
}

/// What a walk finds.
#[derive(Default)]
struct Writers {
    /// With what is known just after each.
    points: BTreeMap<Point, Facts>,
    /// The values that the register may have had since the program's start.
    initial: Option<Values>,
}

/// Adds one more way to a place, and says whether less is known there now.
fn arrive<K: Ord>(places: &mut BTreeMap<K, Facts>, place: K, facts: Facts) -> bool {
    match places.entry(place) {
        Entry::Occupied(mut known) => known.get_mut().join(&facts),
        Entry::Vacant(vacancy) => {
            vacancy.insert(facts);
            true
        }
    }
}

impl Search<'_> {
    /// The values of the register A of the branch at `point`, in the invocations that take it.
    pub fn selectors(&mut self, point: Point, purpose: Purpose) -> Result<Values, ErrorKind> {
        let (branch, mut facts) = (self.items[point.item].inst, Facts::default());
        facts.assume(branch.get(Name::Guard), true);
        facts.assume_test(&branch, true);
        self.values(branch.get(Name::A), point, &facts, Goal { purpose, depth: MAX_DEPTH })
    }

    /// The word that holds a byte of a bank, or `None` if the bank has no `bytes` aligned bytes there.
    pub fn load(&mut self, bank: u32, offset: u32, bytes: u32) -> Result<Option<u32>, ErrorKind> {
        if offset >= 1 << 16 || !offset.is_multiple_of(bytes) {
            self.is_open = true;
            return Ok(None);
        }
        self.steps += 1;
        read_constant(self.environment, BankPlace { bank, offset: offset & !3 }, self.constants).map(Some)
    }

    fn values(&mut self, register: u32, point: Point, facts: &Facts, goal: Goal) -> Result<Values, ErrorKind> {
        if register == 255 {
            return Ok(Values::one(0));
        }
        let writers = if goal.depth == 0 { None } else { self.writers(register, point, facts, goal) };
        let Some(Writers { points, initial }) = writers else { return Ok(facts.values_of(register)) };
        let mut all = initial.unwrap_or(Values::NONE);
        for (point, mut facts) in points {
            if all.is_any() {
                break;
            }
            let (inst, allowed) = (self.items[point.item].inst, facts.values_of(register));
            let comparisons = facts.undo(&inst);
            self.apply(comparisons, point, &mut facts, goal);
            if facts.assume(inst.get_or(Name::Guard, ALWAYS.0), true) {
                let goal = Goal { depth: goal.depth - 1, ..if allowed.are_few() { goal.narrowing() } else { goal } };
                let written = self.results(register, point, &facts, goal)?.unwrap_or_else(Values::any);
                all = all.union(&written.intersection(&allowed));
            }
        }
        Ok(all)
    }

    /// The instructions that can be the last to write `register` before `start`. `None` if the steps run out.
    fn writers(&mut self, register: u32, start: Point, facts: &Facts, goal: Goal) -> Option<Writers> {
        let (mut writers, mut at_ends, mut pending) = (Writers::default(), BTreeMap::new(), Vec::new());
        let mut next = Some((start, facts.clone()));
        while let Some((point, facts)) = next {
            let steps_before = self.steps;
            let at_start = self.walk_node(register, point, facts, goal, &mut writers);
            self.steps += 1 + self.predecessors[point.node].len();
            if goal.only_narrows() {
                self.narrowing_steps += self.steps - steps_before;
            }
            if self.steps > MAX_STEPS || goal.only_narrows() && self.narrowing_steps > MAX_NARROWING_STEPS {
                return None;
            }
            if let Some(facts) = at_start {
                if point.node == Graph::ENTRY {
                    writers.initial = Some(facts.values_of(register).union(&writers.initial.unwrap_or(Values::NONE)));
                }
                for &(from, edge) in &self.predecessors[point.node] {
                    let before = self.before_edge(from, edge, facts.clone());
                    if before.is_some_and(|facts| arrive(&mut at_ends, from, facts)) {
                        pending.push(from);
                    }
                }
            }
            let end_of = |node: usize| Point { node, item: self.graph.nodes[node].items.end };
            next = pending.pop().map(|node| (end_of(node), at_ends[&node].clone()));
        }
        Some(writers)
    }

    /// Gives what is known at the node's start, unless the register is surely written between there and `point`.
    fn walk_node(
        &mut self,
        register: u32,
        point: Point,
        mut facts: Facts,
        goal: Goal,
        writers: &mut Writers,
    ) -> Option<Facts> {
        for item in (self.graph.nodes[point.node].items.start..point.item).rev() {
            self.steps += 1;
            let inst = &self.items[item].inst;
            if !written_registers(inst).any(|written| written == register) {
                let comparisons = facts.pass(inst);
                self.apply(comparisons, Point { item, ..point }, &mut facts, goal);
                continue;
            }
            arrive(&mut writers.points, Point { item, ..point }, facts.clone());
            if !facts.assume(inst.get_or(Name::Guard, ALWAYS.0), false) {
                return None;
            }
        }
        Some(facts)
    }

    /// Adds what follows from the comparisons that the instruction at `point` has made.
    fn apply(&mut self, comparisons: Comparisons, point: Point, facts: &mut Facts, goal: Goal) {
        for comparison in comparisons.into_iter().flatten() {
            let operands = self.compared_values(point, goal);
            facts.apply(&self.items[point.item].inst, comparison, &operands, self.trusts_signs);
        }
    }

    fn compared_values(&mut self, point: Point, goal: Goal) -> [Values; 2] {
        if let Some(known) = self.compared.get(&point) {
            return known.clone();
        }
        // At no depth, only immediates and RZ are known.
        let follows_registers = self.seeks_limits && goal.purpose != Purpose::Limit && self.steps <= MAX_STEPS;
        let goal = Goal { purpose: Purpose::Limit, depth: if follows_registers { NARROWING_DEPTH } else { 0 } };
        let narrowing_steps = self.narrowing_steps;
        let operands = [Name::A, Name::B].map(|name| {
            self.narrowing_steps = 0;
            // The comparison may have nothing to do with the table, so a word that the host lacks is no error.
            self.operand(name, point, &Facts::default(), goal).unwrap_or_else(|_| Values::any())
        });
        self.narrowing_steps = narrowing_steps;
        if follows_registers {
            self.compared.insert(point, operands.clone());
        }
        operands
    }

    fn before_edge(&self, from: usize, edge: usize, mut facts: Facts) -> Option<Facts> {
        let node = &self.graph.nodes[from];
        if !node.is_conditional {
            return Some(facts);
        }
        let branch = &self.items[node.items.end - 1].inst;
        let (guard, test) = guard_and_test(branch);
        let is_taken = edge + 1 < node.successors.len();
        // A branch that has both a guard and a test may be passed for either.
        if is_taken || guard == ALWAYS.0 {
            facts.assume_test(branch, is_taken);
        }
        let tells_guard = is_taken || test == ALWAYS.1;
        (!tells_guard || facts.assume(guard, is_taken)).then_some(facts)
    }

    /// Whether a word at a fixed place of the bank is read.
    fn reads_fixed(&self, bank: u32, goal: Goal) -> bool {
        goal.reads(bank) || self.seeks_limits && bank == COMPILER_BANK
    }

    fn operands(&mut self, point: Point, facts: &Facts, goal: Goal) -> Result<[Values; 3], ErrorKind> {
        let mut operand = |name| self.operand(name, point, facts, goal);
        Ok([operand(Name::A)?, operand(Name::B)?, operand(Name::C)?])
    }

    /// Of SEL. Its predicate may bound the operand that it chooses.
    fn selected(&mut self, point: Point, facts: &Facts, goal: Goal) -> Result<Values, ErrorKind> {
        let mut all = Values::NONE;
        for (name, holds) in [(Name::A, true), (Name::B, false)] {
            let mut facts = facts.clone();
            if facts.assume(self.items[point.item].inst.get(Name::PredC), holds) {
                all = all.union(&self.operand(name, point, &facts, goal)?);
            }
        }
        Ok(all)
    }

    fn operand(&mut self, name: Name, point: Point, facts: &Facts, goal: Goal) -> Result<Values, ErrorKind> {
        let inst = self.items[point.item].inst;
        let field = inst.get(name);
        Ok(match inst.form.field(name).map(|field| field.kind) {
            Some(Kind::Register) => self.values(field, point, facts, goal)?,
            Some(Kind::Constant) if self.reads_fixed(field >> 14, goal) => {
                self.load(field >> 14, (field & 0x3fff) * 4, 4)?.into_iter().collect()
            }
            Some(Kind::Constant) => Values::any(),
            _ => Values::one(inst.immediate(name)),
        })
    }

    /// What the instruction at `point` can write to `register`, if anything is known of that.
    fn results(&mut self, register: u32, point: Point, facts: &Facts, goal: Goal) -> Result<Option<Values>, ErrorKind> {
        use Mnemonic::*;
        use Name::{A, B, Extended, High, NegA, NegB, NotA, NotB, Reverse, Saturate, Wrap};
        let (inst, trusts_signs) = (self.items[point.item].inst, self.trusts_signs);
        let is_modified = [NotA, NotB, Extended, Saturate, Reverse, Wrap, High].into_iter().any(|name| inst.is(name));
        if is_modified || inst.is(NegA) && inst.is(NegB) {
            return Ok(None);
        }
        let (signed, narrowing) = (inst.is(Name::Signed), goal.narrowing());
        let mut operand = |name, goal| self.operand(name, point, facts, goal);
        Ok(match inst.mnemonic() {
            Mov | Mov32i if inst.get(Name::Mask) == 15 => Some(operand(B, goal)?),
            Icmp | Fcmp => Some(operand(A, goal)?.union(&operand(B, goal)?)),
            Iset | Fset | Dset | Pset | Cset => {
                Some([0, if inst.is(Name::BoolFloat) { 1f32.to_bits() } else { u32::MAX }].into_iter().collect())
            }
            I2i if !inst.is(NegB) && !inst.is(Name::AbsB) => converted(&inst, &operand(B, goal)?),
            Imnmx => extreme(&inst, [operand(A, narrowing)?, operand(B, narrowing)?], trusts_signs),
            Lop | Lop32i if inst.spelling(Name::Op) == "AND" => {
                Some(masked(&operand(A, narrowing)?, &operand(B, narrowing)?))
            }
            Shr | Bfe => {
                let field = operand(B, narrowing)?.listed().filter(|all| all.len() == 1);
                let source = operand(A, narrowing)?;
                field.and_then(|field| match inst.mnemonic() {
                    Shr => bit_field(&source, field[0], 32u32.checked_sub(field[0])?, signed),
                    _ => bit_field(&source, field[0] & 0xff, field[0] >> 8 & 0xff, signed),
                })
            }
            Sel => Some(self.selected(point, facts, goal)?),
            // What is known of this invocation's way says nothing of another's.
            Shfl => Some(self.operand(A, point, &Facts::default(), goal)?),
            Iadd3 | Imad | Xmad => sum_of_three(&inst, &self.operands(point, facts, goal)?),
            Lop3 => Some(logic_of_three(&inst, &self.operands(point, facts, narrowing)?)),
            Lea if inst.has(High) => None,
            Lop | Lop32i | Shl | Iadd | Iadd32i | Iscadd | Iscadd32i | Lea | Imul | Imul32i => {
                self.arithmetic(point, facts, goal)?
            }
            Ldc if !inst.is(Name::Mode) => self.loaded(register, point, facts, goal)?,
            _ => None,
        })
    }

    fn arithmetic(&mut self, point: Point, facts: &Facts, goal: Goal) -> Result<Option<Values>, ErrorKind> {
        let inst = self.items[point.item].inst;
        let second = self.operand(Name::B, point, facts, goal)?;
        if !second.are_few() {
            return Ok(None);
        }
        let term = |word: u32, negation| if inst.is(negation) { word.wrapping_neg() } else { word };
        let operation = |x: u32, y: u32| match (inst.mnemonic(), inst.spelling(Name::Op)) {
            (Mnemonic::Shl, _) => x.checked_shl(y).unwrap_or(0),
            (Mnemonic::Imul | Mnemonic::Imul32i, _) => x.wrapping_mul(y),
            (_, "OR") => x | y,
            (_, "XOR") => x ^ y,
            (_, "PASS_B") => y,
            _ => term(x << inst.get(Name::Shift), Name::NegA).wrapping_add(term(y, Name::NegB)),
        };
        Ok(self.operand(Name::A, point, facts, goal)?.combined(&second, operation))
    }

    fn loaded(&mut self, register: u32, point: Point, facts: &Facts, goal: Goal) -> Result<Option<Values>, ErrorKind> {
        let inst = self.items[point.item].inst;
        let (bank, size) = (inst.get(Name::Bank), inst.spelling(Name::Size));
        let bytes = match size {
            "U8" | "S8" => 1,
            "U16" | "S16" => 2,
            _ => 4,
        };
        let part = |words: &Values, byte: u32| bit_field(words, 8 * byte, 8 * bytes, size.starts_with('S'));
        let is_read = if inst.get(Name::A) == 255 { self.reads_fixed(bank, goal) } else { goal.reads(bank) };
        let bases = match is_read {
            true => self.operand(Name::A, point, facts, Goal { purpose: Purpose::Index, ..goal })?.listed(),
            false => None,
        };
        let Some(bases) = bases else { return Ok(part(&Values::any(), 0)) };
        let mut distance = inst.immediate(Name::Offset);
        if inst.get(Name::A) == 255 {
            distance %= 1 << 16;
        }
        let mut all = Vec::new();
        for base in bases {
            let offset = base.wrapping_add(distance).wrapping_add(4 * (register - inst.get(Name::Dest)));
            if let Some(word) = self.load(bank, offset, bytes)? {
                all.extend(part(&Values::one(word), offset % 4).and_then(|one| one.listed()).unwrap_or_default());
            }
        }
        Ok(Some(all.into_iter().collect()))
    }
}
