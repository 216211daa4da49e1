//! Operations that only move lanes and parts about, or choose between values.

use super::{Leaves, Rule, Wanted};
use crate::generate::mix::Menu;
use crate::generate::types::{Home, Number, Ty};
use crate::generate::values::{Value, list};
use crate::generate::{Generator, ratios};

/// As a component of a shuffle, it gives an undefined lane.
const NO_LANE: u32 = u32::MAX;

impl Generator {
    pub(super) fn reshaped(&mut self, wanted: Wanted) -> Value {
        let (is_scalar, is_code) = (wanted.lanes == 1, self.is_code());
        let may_branch = self.leaves == Leaves::Anything && self.function.scope.may_branch;
        let rules = [
            (6, is_scalar, Self::extracted as Rule),
            (1, is_scalar && is_code, Self::extracted_anywhere),
            (2, true, Self::member),
            (4, !is_scalar, Self::shuffled),
            (4, !is_scalar, Self::constructed),
            (3, !is_scalar, Self::inserted),
            (1, !is_scalar && is_code, Self::inserted_anywhere),
            (1, wanted.lanes < 4 && is_code, Self::beside_undefined_lane),
            (4, true, Self::selected),
            (3, may_branch, Self::branched),
            (3, may_branch && self.may_call(), Self::called),
        ];
        self.choose(Menu::Shapes, &rules)(self, wanted)
    }

    fn any_vector_like(&mut self, wanted: Wanted) -> Value {
        let lanes = self.dice.range(2..=4);
        // Moves are cheap, and rules about them need a chain.
        let depth = wanted.depth + u32::from(self.dice.chance(ratios::LONGER_CHAIN));
        self.operand(Wanted { lanes, depth, ..wanted })
    }

    fn extracted(&mut self, wanted: Wanted) -> Value {
        let vector = self.any_vector_like(wanted);
        let lane = self.dice.below(vector.ty.count());
        self.applied("CompositeExtract", wanted, format_args!("{vector} {lane}"))
    }

    fn any_index(&mut self, end: u32) -> Value {
        let index = self.dice.below(end);
        if self.leaves == Leaves::Anything && self.dice.chance(70) { self.varying(end) } else { self.word(index) }
    }

    fn extracted_anywhere(&mut self, wanted: Wanted) -> Value {
        let vector = self.any_vector_like(wanted);
        let index = self.any_index(vector.ty.count());
        self.applied("VectorExtractDynamic", wanted, format_args!("{vector} {index}"))
    }

    /// Puts it into a struct or an array, and takes it out again.
    fn member(&mut self, wanted: Wanted) -> Value {
        let ty = self.type_of(wanted);
        let (mut outer, mut path) = (ty.clone(), Vec::new());
        for _ in 0..self.dice.range(1..=2) {
            outer = match self.dice.chance(50) {
                true => self.array(&outer, 2, Home::Local, false),
                false => self.structure(&[outer.clone(), outer], Home::Local),
            };
            path.insert(0, self.dice.below(2));
        }
        let whole = self.assembled(&outer, wanted.depth.min(1));
        self.apply("CompositeExtract", &ty, format_args!("{whole} {}", list(&path)))
    }

    fn shuffled(&mut self, wanted: Wanted) -> Value {
        let first = self.any_vector_like(wanted);
        let second = if self.dice.chance(50) { first.clone() } else { self.any_vector_like(wanted) };
        let lanes: Vec<_> = (0..wanted.lanes).map(|_| self.dice.below(first.ty.count() + second.ty.count())).collect();
        self.applied("VectorShuffle", wanted, format_args!("{first} {second} {}", list(&lanes)))
    }

    fn constructed(&mut self, wanted: Wanted) -> Value {
        let (mut parts, mut missing) = (Vec::new(), wanted.lanes);
        while missing > 0 {
            let most = if self.is_code() { missing.min(wanted.lanes - 1) } else { 1 };
            let lanes = self.dice.range(1..=most);
            parts.push(self.operand(Wanted { lanes, ..wanted }));
            missing -= lanes;
        }
        self.applied("CompositeConstruct", wanted, list(&parts))
    }

    fn inserted(&mut self, wanted: Wanted) -> Value {
        let mut vector = self.operand(wanted);
        for _ in 0..self.dice.range(1..=3) {
            let (part, lane) = (self.operand(Wanted { lanes: 1, ..wanted }), self.dice.below(wanted.lanes));
            vector = self.applied("CompositeInsert", wanted, format_args!("{part} {vector} {lane}"));
        }
        vector
    }

    fn inserted_anywhere(&mut self, wanted: Wanted) -> Value {
        let (vector, part) = (self.operand(wanted), self.operand(Wanted { lanes: 1, ..wanted }));
        let index = self.any_index(wanted.lanes);
        self.applied("VectorInsertDynamic", wanted, format_args!("{vector} {part} {index}"))
    }

    /// Widens a vector by a lane that is undefined, and leaves that lane out again.
    fn beside_undefined_lane(&mut self, wanted: Wanted) -> Value {
        let (vector, wide) = (self.any_vector_like(wanted), Wanted { lanes: wanted.lanes + 1, ..wanted });
        let (undefined, count) = (self.undefined(&vector.ty), vector.ty.count());
        let mut lanes: Vec<_> = (0..wanted.lanes).map(|_| self.dice.below(count)).collect();
        lanes.push(self.dice.pick(&[NO_LANE, count]));
        let widened = self.applied("VectorShuffle", wide, format_args!("{vector} {undefined} {}", list(&lanes)));
        if wanted.lanes == 1 {
            return self.applied("CompositeExtract", wanted, format_args!("{widened} 0"));
        }
        let kept: Vec<_> = (0..wanted.lanes).rev().collect();
        self.applied("VectorShuffle", wanted, format_args!("{widened} {widened} {}", list(&kept)))
    }

    fn selected(&mut self, wanted: Wanted) -> Value {
        let lanes = if self.module.minor >= 4 { self.dice.pick(&[1, wanted.lanes]) } else { wanted.lanes };
        let condition = self.operand(Wanted { number: Number::BOOL, lanes, ..wanted });
        let choices = self.operand_pair(wanted, Self::operand);
        self.applied("Select", wanted, format_args!("{condition} {choices}"))
    }

    fn branched(&mut self, wanted: Wanted) -> Value {
        let ty = self.type_of(wanted);
        self.conditional_expression(&ty, wanted.depth)
    }

    fn called(&mut self, wanted: Wanted) -> Value {
        let ty = self.type_of(wanted);
        self.call_expression(&ty)
    }

    /// A composite from its parts.
    pub(super) fn assembled(&mut self, ty: &Ty, depth: u32) -> Value {
        if depth > 0 && self.dice.chance(ratios::CHANGED_COMPOSITE) {
            let (whole, (part, path)) = (self.expression(ty, depth), self.any_path(ty));
            let part = self.expression(&part, depth);
            return self.apply("CompositeInsert", ty, format_args!("{part} {whole} {path}"));
        }
        let mut part = |child: &Ty| match self.dice.chance(ratios::CONSTANT_OPERAND) {
            true => self.edge_constant(child),
            false => self.expression(child, depth.saturating_sub(1)),
        };
        let parts: Vec<_> = ty.children().map(&mut part).collect();
        if self.is_code() { self.joined(ty, &parts) } else { self.apply("CompositeConstruct", ty, list(&parts)) }
    }
}
