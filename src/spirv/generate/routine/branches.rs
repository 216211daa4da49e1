//! Selections, and the ways to leave a loop or a function early.

use super::Returns;
use crate::generate::constants::literal_text;
use crate::generate::expression::Leaves;
use crate::generate::mix::Menu;
use crate::generate::types::{Number, Ty};
use crate::generate::values::{Value, list};
use crate::generate::{Generator, ratios};

/// How many values the selector of a switch takes.
const SELECTORS: u32 = 5;

#[derive(Clone, Copy)]
enum Condition {
    Computed,
    OfLane,
    OfCounter,
    Called,
    Of(Leaves),
}

impl Generator {
    pub(super) fn any_condition(&mut self) -> Value {
        let truth = self.scalar(Number::BOOL);
        let conditions = [
            (8, true, Condition::Computed),
            (4, true, Condition::OfLane),
            (6, !self.function.scope.counters.is_empty(), Condition::OfCounter),
            (2, self.may_call(), Condition::Called),
            (3, true, Condition::Of(Leaves::Constants)),
            (1, true, Condition::Of(Leaves::SpecialisationConstants)),
        ];
        let depth = self.dice.range(1..=2);
        match self.choose(Menu::Conditions, &conditions) {
            Condition::Computed => self.expression(&truth, depth),
            Condition::OfLane => self.condition(),
            Condition::OfCounter => self.counter_condition(),
            Condition::Called => self.call_expression(&truth),
            Condition::Of(leaves) => self.with_leaves(leaves, |generator| generator.expression(&truth, depth - 1)),
        }
    }

    /// Ends the block with a choice between two labels.
    pub(super) fn branch_on(&mut self, condition: &Value, merge: &str, [first, second]: [&str; 2]) {
        self.merge_selection(merge);
        let weights = if self.dice.chance(ratios::BRANCH_WEIGHTS) { " 3 1" } else { "" };
        self.end_block(format_args!("BranchConditional {condition} {first} {second}{weights}"));
    }

    /// Says whether it reaches `next`.
    fn arm(&mut self, label: &str, next: &str) -> bool {
        self.label(label);
        self.scoped(|generator| {
            let leaves = generator.function.scope.exits.has_any() && generator.dice.chance(ratios::EXIT_FROM_ARM);
            generator.steps(u32::from(!leaves));
            if leaves && !generator.function.has_ended {
                generator.exit();
            }
        });
        let goes_on = !self.function.has_ended;
        self.fall_to(next);
        goes_on
    }

    pub(super) fn if_else(&mut self) {
        let [first, second, merge] = ["then", "else", "merge"].map(|stem| self.module.fresh(stem));
        let (condition, has_else) = (self.any_condition(), self.dice.chance(ratios::ELSE));
        self.branch_on(&condition, &merge, [&first, if has_else { &second } else { &merge }]);
        let first_goes_on = self.arm(&first, &merge);
        let second_goes_on = !has_else || self.arm(&second, &merge);
        self.label(&merge);
        if !first_goes_on && !second_goes_on {
            self.end_block("Unreachable");
        }
    }

    /// An `if` with no `else`.
    fn only_if(&mut self, condition: &Value, arm: impl FnOnce(&mut Self)) {
        let [label, merge] = ["then", "merge"].map(|stem| self.module.fresh(stem));
        self.branch_on(condition, &merge, [&label, &merge]);
        self.label(&label);
        self.scoped(arm);
        self.fall_to(&merge);
        self.label(&merge);
    }

    pub(super) fn conditional_exit(&mut self) {
        let condition = self.any_condition();
        let Some(label) = self.any_exit_label().filter(|_| self.dice.chance(ratios::BARE_EXIT)) else {
            return self.only_if(&condition, Self::exit);
        };
        // Such a branch needs no merge instruction, and DXC leaves it out.
        let rest = self.module.fresh("rest");
        let mut targets = [&label, &rest];
        self.dice.shuffle(&mut targets);
        self.end_block(format_args!("BranchConditional {condition} {}", list(&targets)));
        self.label(&rest);
    }

    fn any_exit_label(&mut self) -> Option<String> {
        let exits = &self.function.scope.exits;
        self.dice.among([&exits.break_to, &exits.continue_to].into_iter().flatten()).cloned()
    }

    pub(super) fn exit(&mut self) {
        match (self.any_exit_label(), self.function.scope.exits.returns.clone()) {
            (Some(label), None) => self.fall_to(&label),
            (Some(label), Some(_)) if !self.dice.chance(ratios::RETURN_FROM_CONSTRUCT) => self.fall_to(&label),
            (_, Some(returns)) => self.leave_function(&returns),
            (None, None) => {}
        }
    }

    pub(super) fn leave_function(&mut self, returns: &Returns) {
        match returns {
            Returns::Nothing => self.end_block("Return"),
            Returns::Value(ty) => {
                let depth = self.dice.below(3);
                let value = self.expression(ty, depth);
                self.end_block(format_args!("ReturnValue {value}"));
            }
        }
    }

    pub(super) fn switch(&mut self) {
        let selector = self.selector_below(SELECTORS);
        let mut literals: Vec<_> = (0..SELECTORS).collect();
        self.dice.shuffle(&mut literals);
        let mut arms: Vec<_> = (0..self.dice.below(4)).map(|_| self.module.fresh("case")).collect();
        let mut targets = Vec::new();
        for arm in &arms {
            for _ in 0..self.dice.pick(&[1, 1, 2]) {
                let literal = literals.pop().map(|literal| literal_text(selector.ty.number(), literal.into()));
                targets.extend(literal.map(|literal| format!("{literal} {arm}")));
            }
        }
        let merge = self.module.fresh("merge");
        let has_default = arms.is_empty() || self.dice.chance(ratios::ELSE);
        let default = if has_default { self.module.fresh("default") } else { merge.clone() };
        arms.extend(has_default.then(|| default.clone()));
        self.merge_selection(&merge);
        self.end_block(format_args!("Switch {selector} {default} {}", list(&targets)));
        self.scoped(|generator| {
            generator.function.scope.exits.break_to = Some(merge.clone());
            for (index, arm) in arms.iter().enumerate() {
                let next = arms.get(index + 1).filter(|_| generator.dice.chance(ratios::FALL_THROUGH));
                generator.arm(arm, next.unwrap_or(&merge));
            }
        });
        self.label(&merge);
    }

    fn selector_below(&mut self, end: u32) -> Value {
        let (word, constant) = (self.scalar(Number::U32), self.dice.below(end));
        match self.dice.below(6) {
            0 => self.word(constant),
            1 | 2 => self.varying(end),
            _ => {
                let (any, end) = (self.expression(&word, 1), self.word(end));
                let small = self.op("UMod", &word, format_args!("{any} {end}"));
                self.retyped(small)
            }
        }
    }

    /// `c ? a : b`, or `c && a`, in which only what is needed is computed.
    pub fn conditional_expression(&mut self, ty: &Ty, depth: u32) -> Value {
        let [first, second, merge] = ["then", "else", "merge"].map(|stem| self.module.fresh(stem));
        let (truth, mut incoming) = (self.scalar(Number::BOOL), Vec::new());
        let condition = self.expression(&truth, depth.max(1));
        let arms = if *ty == truth && self.dice.chance(ratios::SHORT_CIRCUIT) {
            incoming.push(format!("{condition} {}", self.function.block));
            let mut targets = [first.as_str(), &merge];
            self.dice.shuffle(&mut targets);
            self.branch_on(&condition, &merge, targets);
            vec![first]
        } else {
            self.branch_on(&condition, &merge, [&first, &second]);
            vec![first, second]
        };
        for arm in arms {
            self.label(&arm);
            let value = self.scoped(|generator| generator.expression(ty, depth));
            incoming.push(format!("{value} {}", self.function.block));
            self.fall_to(&merge);
        }
        self.label(&merge);
        self.op("Phi", ty, list(&incoming))
    }

    /// A value that one path leaves undefined, and that is only used on the other.
    pub(super) fn assign_only_where_read(&mut self) {
        let (target, condition) = (self.any_leaf_of_variable(), self.any_condition());
        if self.dice.chance(50) {
            let variable = self.blank_variable(&target.ty);
            self.only_if(&condition, |generator| {
                let value = generator.expression(&target.ty, 1);
                generator.store(&variable, &value);
            });
            return self.only_if(&condition, |generator| {
                let value = generator.load(&variable);
                generator.fold_into(&target, &value);
            });
        }
        let mut incoming = format!("{} {}", self.undefined(&target.ty), self.function.block);
        self.only_if(&condition, |generator| {
            incoming += &format!(" {} {}", generator.expression(&target.ty, 1), generator.function.block);
        });
        let value = self.op("Phi", &target.ty, incoming);
        self.only_if(&condition, |generator| generator.fold_into(&target, &value));
    }
}
