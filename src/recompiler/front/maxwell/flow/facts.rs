//! What is known at a point of the code, given that control goes on from there to a certain later point.
//!
//! Facts travel backward. A branch that was taken says what its predicate held, and the comparison that wrote the
//! predicate then says what a register held. A test of the flags and the subtraction that set them do the same.

use super::values::Values;
use super::written_registers;
use crate::front::maxwell::encoding::{Instruction, Kind, Mnemonic, Name};
use std::collections::BTreeMap;

const PT: u32 = 7;
const NOT_PT: u32 = 15;
const RZ: u32 = 255;

/// The bits of an integer comparison.
const LESS: u32 = 1;
const EQUAL: u32 = 2;
const GREATER: u32 = 4;
const ANY_ORDER: u32 = LESS | EQUAL | GREATER;

/// How an instruction's A must have compared with its B.
#[derive(Clone, Copy)]
pub struct Comparison {
    relation: u32,
    signed: bool,
    /// It was with the opposite of B, which is an immediate.
    negates_b: bool,
}

/// An unsigned one and a signed one.
pub type Comparisons = [Option<Comparison>; 2];

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Facts {
    predicates: [Option<bool>; PT as usize],
    /// If a subtraction set the flags, the orders that its operands were not in: as unsigned and as signed numbers.
    excluded_orders: [u32; 2],
    registers: BTreeMap<u32, Values>,
}

impl Facts {
    pub fn values_of(&self, register: u32) -> Values {
        self.registers.get(&register).cloned().unwrap_or_else(Values::any)
    }

    /// Of a predicate field, which may be negated.
    fn truth(&self, condition: u32) -> Option<bool> {
        let truth = if condition & 7 == PT { true } else { self.predicates[condition as usize & 7]? };
        Some(truth == (condition <= PT))
    }

    /// Gives false if the opposite is known, so that no invocation comes this way.
    pub fn assume(&mut self, condition: u32, holds: bool) -> bool {
        let known = self.truth(condition);
        if known.is_none() {
            self.predicates[condition as usize & 7] = Some(holds == (condition < PT));
        }
        known != Some(!holds)
    }

    /// Of the instruction's test of the flags.
    pub fn assume_test(&mut self, inst: &Instruction, holds: bool) {
        let (relation, signed) = match inst.spelling(Name::Test) {
            "EQ" | "EQU" => (EQUAL, false),
            "NE" | "NEU" => (LESS | GREATER, false),
            "LO" => (LESS, false),
            "LS" => (LESS | EQUAL, false),
            "HI" => (GREATER, false),
            "HS" => (GREATER | EQUAL, false),
            "LT" | "LTU" => (LESS, true),
            "LE" | "LEU" => (LESS | EQUAL, true),
            "GT" | "GTU" => (GREATER, true),
            "GE" | "GEU" => (GREATER | EQUAL, true),
            _ => return,
        };
        self.excluded_orders[usize::from(signed)] |= if holds { relation ^ ANY_ORDER } else { relation };
    }

    /// Keeps what holds on another way too, and says whether anything was lost.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = self.clone();
        for (own, other) in self.predicates.iter_mut().zip(other.predicates) {
            own.take_if(|truth| Some(*truth) != other);
        }
        for (own, other) in self.excluded_orders.iter_mut().zip(other.excluded_orders) {
            *own &= other;
        }
        self.registers.retain(|register, values| {
            *values = values.union(&other.values_of(*register));
            !values.is_any()
        });
        *self != before
    }

    /// Moves from after an instruction to before it, whether or not its guard lets it run.
    pub fn pass(&mut self, inst: &Instruction) -> Comparisons {
        let guard = inst.get_or(Name::Guard, PT);
        let is_overwritten = guard & 7 != PT && writes_predicate(inst, guard & 7);
        match self.truth(guard).filter(|_| !is_overwritten) {
            Some(true) => return self.undo(inst),
            Some(false) => {}
            None => self.forget_results(inst),
        }
        [None; 2]
    }

    /// Moves from after an instruction that has run to before it. What it gives is for [`Facts::apply`].
    pub fn undo(&mut self, inst: &Instruction) -> Comparisons {
        let mnemonic = inst.mnemonic();
        let sets_predicates = matches!(mnemonic, Mnemonic::Isetp | Mnemonic::Psetp | Mnemonic::Csetp);
        let (outcome, joined) =
            if sets_predicates { (self.outcome(inst), self.joined_condition(inst)) } else { (None, None) };
        let copied = if is_copy(inst) { self.registers.get(&inst.get(Name::Dest)).cloned() } else { None };
        let mut comparisons = self.subtraction(inst);
        self.forget_results(inst);
        if let Some((condition, holds)) = joined {
            self.assume(condition, holds);
        }
        if let Some(values) = copied {
            self.restrict(inst.get(Name::B), &values);
        }
        match (mnemonic, outcome) {
            (Mnemonic::Isetp, Some(holds)) => {
                let relation = if holds { inst.get(Name::Compare) } else { inst.get(Name::Compare) ^ ANY_ORDER };
                let signed = inst.is(Name::Signed);
                comparisons[usize::from(signed)] = Some(Comparison { relation, signed, negates_b: false });
            }
            (Mnemonic::Csetp, Some(holds)) => self.assume_test(inst, holds),
            (Mnemonic::Psetp, Some(holds)) => {
                let (x, y) = (inst.get(Name::PredA), inst.get(Name::PredB));
                for (operand, other) in [(x, y), (y, x)] {
                    if reveals(inst.spelling(Name::Op), holds, other) {
                        self.assume(operand, holds);
                    }
                }
            }
            _ => {}
        }
        comparisons
    }

    /// Bounds each register that an instruction has compared by the values of the other operand.
    pub fn apply(&mut self, inst: &Instruction, comparison: Comparison, [x, y]: &[Values; 2], trusts_signs: bool) {
        let Comparison { relation, signed, negates_b } = comparison;
        let y = if negates_b { &Values::one(inst.immediate(Name::B).wrapping_neg()) } else { y };
        if !y.is_any() {
            self.restrict(inst.get(Name::A), &related(relation, y, signed, trusts_signs));
        }
        if !x.is_any() && has_kind(inst, Name::B, Kind::Register) {
            self.restrict(inst.get(Name::B), &related(mirrored(relation), x, signed, trusts_signs));
        }
    }

    /// What the flags say of the operands, if the instruction sets them as a subtraction does.
    fn subtraction(&self, inst: &Instruction) -> Comparisons {
        let is_plain_sum = matches!(inst.mnemonic(), Mnemonic::Iadd | Mnemonic::Iadd32i)
            && !inst.is(Name::Extended)
            && !inst.is(Name::Saturate);
        if !is_plain_sum || !inst.is(Name::SetCc) {
            return [None; 2];
        }
        let is_immediate = !has_kind(inst, Name::B, Kind::Register) && !has_kind(inst, Name::B, Kind::Constant);
        let (is_mirrored, negates_b) = match (inst.is(Name::NegA), inst.is(Name::NegB)) {
            (false, true) => (false, false),
            (true, false) => (true, false),
            // The two numbers that are their own opposites set other flags when added than when subtracted.
            (false, false) if is_immediate && !matches!(inst.immediate(Name::B), 0 | 0x8000_0000) => (false, true),
            _ => return [None; 2],
        };
        [false, true].map(|signed| {
            let relation = self.excluded_orders[usize::from(signed)] ^ ANY_ORDER;
            let relation = if is_mirrored { mirrored(relation) } else { relation };
            (relation != ANY_ORDER).then_some(Comparison { relation, signed, negates_b })
        })
    }

    fn restrict(&mut self, register: u32, values: &Values) {
        if register != RZ {
            self.registers.insert(register, self.values_of(register).intersection(values));
        }
    }

    fn forget_results(&mut self, inst: &Instruction) {
        for register in written_registers(inst) {
            self.registers.remove(&register);
        }
        for (truth, predicate) in self.predicates.iter_mut().zip(0..) {
            truth.take_if(|_| writes_predicate(inst, predicate));
        }
        if inst.is(Name::SetCc) || inst.mnemonic() == Mnemonic::R2p {
            self.excluded_orders = [0; 2];
        }
    }

    /// What an instruction's own test must have given. Its second predicate has the opposite, except in PSETP.
    fn outcome(&self, inst: &Instruction) -> Option<bool> {
        if inst.is(Name::Extended) || inst.get(Name::PredDest) == inst.get(Name::PredDest2) {
            return None;
        }
        let revealed = |name| {
            let result = (*self.predicates.get(inst.get(name) as usize)?)?;
            reveals(inst.spelling(Name::Combine), result, inst.get(Name::PredC)).then_some(result)
        };
        let opposite = revealed(Name::PredDest2).filter(|_| inst.mnemonic() != Mnemonic::Psetp);
        revealed(Name::PredDest).or(opposite.map(|opposite| !opposite))
    }

    /// The predicate that an instruction joins with its own test, if the result reveals that too.
    fn joined_condition(&self, inst: &Instruction) -> Option<(u32, bool)> {
        let result = (*self.predicates.get(inst.get(Name::PredDest) as usize)?)?;
        matches!((inst.spelling(Name::Combine), result), ("AND", true) | ("OR", false))
            .then(|| (inst.get(Name::PredC), result))
    }
}

fn writes_predicate(inst: &Instruction, predicate: u32) -> bool {
    inst.mnemonic() == Mnemonic::R2p
        || [Name::PredDest, Name::PredDest2].into_iter().any(|name| inst.get_or(name, PT) == predicate)
}

/// Whether an operand of a logical operation must have been the same as its result, given the other operand.
fn reveals(operation: &str, result: bool, other: u32) -> bool {
    matches!((operation, result, other), ("AND", true, _) | ("AND", _, PT) | ("OR", false, _) | ("OR", _, NOT_PT))
}

fn has_kind(inst: &Instruction, name: Name, kind: Kind) -> bool {
    inst.form.field(name).is_some_and(|field| field.kind == kind)
}

fn is_copy(inst: &Instruction) -> bool {
    inst.mnemonic() == Mnemonic::Mov && inst.get(Name::Mask) == 15 && has_kind(inst, Name::B, Kind::Register)
}

/// The relation with its operands swapped.
fn mirrored(relation: u32) -> u32 {
    relation & EQUAL | (relation & LESS) << 2 | (relation & GREATER) >> 2
}

/// The values that stand in `relation` to one of `limits`. With `trusts_signs`, those below a limit are not negative.
fn related(relation: u32, limits: &Values, signed: bool, trusts_signs: bool) -> Values {
    let ((lowest, highest), (mut least, greatest)) = (limits.bounds(signed), Values::any().bounds(signed));
    if trusts_signs && relation & GREATER == 0 {
        least = 0;
    }
    let parts = [(LESS, least, highest - 1), (EQUAL, lowest, highest), (GREATER, lowest + 1, greatest)];
    let chosen = parts.into_iter().filter(|(bit, ..)| relation & bit != 0);
    chosen.fold(Values::NONE, |all, (_, first, last)| all.union(&Values::between(first, last)))
}
