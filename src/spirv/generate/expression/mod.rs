//! Trees of operations, in the shapes that folding rules look for.
//!
//! An integer or a truth value never depends on a float that Vulkan leaves in doubt, so either can steer a branch.

mod floats;
mod integers;
mod leaves;
mod shapes;
mod truths;

pub(super) use leaves::Operands;

use super::types::{Number, Shape, Ty};
use super::values::{Value, list};
use super::{Generator, ratios};
use std::fmt::Display;

/// What operands are made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leaves {
    Anything,
    /// A compiler can fold all of the tree.
    Constants,
    /// The operations are `OpSpecConstantOp`, which allows only some.
    SpecialisationConstants,
}

/// A scalar or a vector that is to be computed, and how many operations may lie between an operand and a leaf.
#[derive(Clone, Copy)]
struct Wanted {
    number: Number,
    lanes: u32,
    depth: u32,
}

type Rule = fn(&mut Generator, Wanted) -> Value;

impl Generator {
    /// Several expressions, each of which is shown.
    pub fn formulas(&mut self) {
        let known = self.function.scope.values.len();
        let mut number = self.any_number(|_| true);
        let mut results = Vec::new();
        for _ in 0..self.dice.range(ratios::FORMULAS) {
            if self.dice.chance(ratios::OTHER_FORMULA_TYPE) {
                number = if self.dice.chance(ratios::TRUTH_FORMULA) { Number::BOOL } else { self.any_number(|_| true) };
            }
            let (lanes, depth) = (self.dice.pick(&[1, 1, 2, 3, 4]), self.dice.pick(&[0, 1, 1, 2]));
            results.push(self.operation(Wanted { number, lanes, depth }));
        }
        self.function.scope.values.truncate(known);
        self.observe_all(results);
    }

    pub fn specialised_formulas(&mut self) {
        self.with_leaves(Leaves::SpecialisationConstants, Self::formulas);
    }

    /// A statement whose operands are all constants.
    pub fn foldable(&mut self) {
        let statement = self.dice.weighted(&[
            (5, Self::formulas as fn(&mut Self)),
            (3, Self::linear_algebra),
            (1, Self::composite),
            (u32::from(self.is_compute()), Self::core),
            (1, Self::extended),
        ]);
        self.with_leaves(Leaves::Constants, statement);
    }

    pub fn with_leaves<T>(&mut self, leaves: Leaves, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.leaves, leaves);
        let made = make(self);
        self.leaves = outer;
        made
    }

    /// At most `depth` operations lie between it and any of its leaves.
    pub fn expression(&mut self, ty: &Ty, depth: u32) -> Value {
        if depth == 0 || self.dice.chance(ratios::EARLY_LEAF) {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        match ty.shape {
            Shape::Scalar(number) => self.operation(Wanted { number, lanes: 1, depth }),
            Shape::Vector(_, lanes) => self.operation(Wanted { number: ty.number(), lanes, depth }),
            _ => self.assembled(ty, depth),
        }
    }

    fn operation(&mut self, wanted: Wanted) -> Value {
        let value = if self.dice.chance(ratios::RESHAPING) {
            self.reshaped(wanted)
        } else if wanted.number == Number::BOOL {
            self.truth_operation(wanted)
        } else if wanted.number.scalar.is_int() {
            self.integer_operation(wanted)
        } else {
            self.float_operation(wanted)
        };
        if self.leaves == Leaves::Anything {
            self.function.scope.values.push(value.clone());
        }
        value
    }

    fn type_of(&mut self, wanted: Wanted) -> Ty {
        self.vector(wanted.number, wanted.lanes)
    }

    fn operand(&mut self, wanted: Wanted) -> Value {
        let ty = self.type_of(wanted);
        self.expression(&ty, wanted.depth)
    }

    /// Often one is a constant, and at times both are the same.
    fn operand_pair(&mut self, wanted: Wanted, operand: Rule) -> String {
        let first = operand(self, wanted);
        let second = if self.dice.chance(ratios::CONSTANT_OPERAND) {
            let ty = self.type_of(wanted);
            self.edge_constant(&ty)
        } else if self.dice.chance(ratios::SAME_OPERAND) {
            first.clone()
        } else {
            operand(self, wanted)
        };
        let mut pair = [first, second];
        self.dice.shuffle(&mut pair);
        list(&pair)
    }

    /// Whether any instruction may be used.
    fn is_code(&self) -> bool {
        self.leaves != Leaves::SpecialisationConstants
    }

    fn apply(&mut self, op: &str, ty: &Ty, operands: impl Display) -> Value {
        match op {
            _ if self.is_code() => self.op(op, ty, operands),
            "CompositeConstruct" => self.declared(ty, "SpecConstantComposite", &operands.to_string()),
            _ => self.declared(ty, "SpecConstantOp", &format!("{op} {operands}")),
        }
    }

    fn applied(&mut self, op: &str, wanted: Wanted, operands: impl Display) -> Value {
        let ty = self.type_of(wanted);
        self.apply(op, &ty, operands)
    }

    fn glsl_applied(&mut self, name: &str, wanted: Wanted, operands: impl Display) -> Value {
        let ty = self.type_of(wanted);
        self.glsl(name, &ty, operands)
    }

    fn among(&mut self, wanted: Wanted, choices: &[u64]) -> Value {
        if self.dice.chance(ratios::SPLAT) {
            let one = self.dice.pick(choices);
            return self.lanes_among(wanted.number, wanted.lanes, &[one]);
        }
        self.lanes_among(wanted.number, wanted.lanes, choices)
    }
}
