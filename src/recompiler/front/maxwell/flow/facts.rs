//! What is known at a point of the code, given that control goes on from there to a certain later point.
//!
//! Facts travel backward. A branch that was taken says what its predicate held, and the comparison that wrote the
//! predicate then says what a register held.

use super::values::{Values, number};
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

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Facts {
    predicates: [Option<bool>; PT as usize],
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

    /// Keeps what holds on another way too, and says whether anything was lost.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = self.clone();
        for (own, other) in self.predicates.iter_mut().zip(other.predicates) {
            own.take_if(|truth| Some(*truth) != other);
        }
        self.registers.retain(|register, values| {
            *values = values.union(&other.values_of(*register));
            !values.is_any()
        });
        *self != before
    }

    /// Moves from after an instruction to before it, whether or not its guard lets it run.
    pub fn pass(&mut self, inst: &Instruction, trusts_signs: bool) {
        let guard = inst.get_or(Name::Guard, PT);
        let is_overwritten = guard & 7 != PT && writes_predicate(inst, guard & 7);
        match self.truth(guard).filter(|_| !is_overwritten) {
            Some(true) => self.undo(inst, trusts_signs),
            Some(false) => {}
            None => self.forget_results(inst),
        }
    }

    /// Moves from after an instruction that has run to before it.
    pub fn undo(&mut self, inst: &Instruction, trusts_signs: bool) {
        let outcome = if inst.mnemonic() == Mnemonic::Isetp { self.outcome(inst) } else { None };
        let joined = if inst.mnemonic() == Mnemonic::Isetp { self.joined_condition(inst) } else { None };
        let copied = if is_copy(inst) { self.registers.get(&inst.get(Name::Dest)).cloned() } else { None };
        self.forget_results(inst);
        if let Some((condition, holds)) = joined {
            self.assume(condition, holds);
        }
        if let Some(values) = copied {
            self.restrict(inst.get(Name::B), &values);
        }
        if let (Some(holds), Some(limit)) = (outcome, immediate_or_zero(inst)) {
            let relation = if holds { inst.get(Name::Compare) } else { inst.get(Name::Compare) ^ 7 };
            self.restrict(inst.get(Name::A), &related(relation, limit, inst.is(Name::Signed), trusts_signs));
        }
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
    }

    /// What the comparison of an ISETP must have given. Its second predicate has the opposite.
    fn outcome(&self, inst: &Instruction) -> Option<bool> {
        if inst.is(Name::Extended) || inst.get(Name::PredDest) == inst.get(Name::PredDest2) {
            return None;
        }
        let revealed = |name| {
            let result = (*self.predicates.get(inst.get(name) as usize)?)?;
            match (inst.spelling(Name::Combine), result, inst.get(Name::PredC)) {
                ("AND", true, _) | ("AND", _, PT) | ("OR", false, _) | ("OR", _, NOT_PT) => Some(result),
                _ => None,
            }
        };
        revealed(Name::PredDest).or(revealed(Name::PredDest2).map(|opposite| !opposite))
    }

    /// The predicate that an ISETP joins with its comparison, if the result reveals that too.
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

fn is_copy(inst: &Instruction) -> bool {
    inst.mnemonic() == Mnemonic::Mov
        && inst.get(Name::Mask) == 15
        && inst.form.field(Name::B).is_some_and(|field| field.kind == Kind::Register)
}

fn immediate_or_zero(inst: &Instruction) -> Option<u32> {
    match inst.form.field(Name::B)?.kind {
        Kind::Signed | Kind::Unsigned => Some(inst.immediate(Name::B)),
        Kind::Register if inst.get(Name::B) == RZ => Some(0),
        _ => None,
    }
}

/// The values that stand in `relation` to `limit`. With `trusts_signs`, those below a limit are not negative.
fn related(relation: u32, limit: u32, signed: bool, trusts_signs: bool) -> Values {
    let (limit, (mut least, greatest)) = (number(limit, signed), Values::any().bounds(signed));
    if trusts_signs && relation & GREATER == 0 {
        least = 0;
    }
    let parts = [(LESS, least, limit - 1), (EQUAL, limit, limit), (GREATER, limit + 1, greatest)];
    let chosen = parts.into_iter().filter(|(bit, ..)| relation & bit != 0);
    chosen.fold(Values::NONE, |all, (_, first, last)| all.union(&Values::between(first, last)))
}
