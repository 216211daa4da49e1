//! A routine's variables, and the steps that change them.

use crate::generate::memory::{Place, Step};
use crate::generate::mix::Menu;
use crate::generate::types::{Home, Number, Shape, Ty};
use crate::generate::values::{Value, list};
use crate::generate::{Generator, ratios};
use shadewright_vocabulary::Scalar;

#[derive(Clone, Copy)]
enum Kind {
    Word,
    Truth,
    Float,
    Vector,
    Array,
    Anything,
    LikeAnother,
}

impl Generator {
    pub(super) fn variable_type(&mut self) -> Ty {
        let other = self.dice.among(self.function.scope.variables.iter()).map(|place| place.ty.clone());
        let kinds = [
            (10, true, Kind::Word),
            (1, true, Kind::Truth),
            (2, true, Kind::Float),
            (3, true, Kind::Vector),
            (2, true, Kind::Array),
            (3, true, Kind::Anything),
            (6, other.is_some(), Kind::LikeAnother),
        ];
        let word = self.dice.pick(&[Number::U32, Number::I32]);
        match (self.choose(Menu::Variables, &kinds), other) {
            (Kind::LikeAnother, Some(other)) => other,
            (Kind::Truth, _) => self.scalar(Number::BOOL),
            (Kind::Float, _) => {
                let (number, lanes) = (self.any_number(Scalar::is_float), self.dice.range(1..=4));
                self.vector(number, lanes)
            }
            (Kind::Vector, _) => {
                let (number, lanes) = (self.any_number(|_| true), self.dice.range(2..=4));
                self.vector(number, lanes)
            }
            (Kind::Array, _) => {
                let (element, length) = (self.scalar(word), self.dice.pick(&[2, 4, 5]));
                self.array(&element, length, Home::Local, false)
            }
            (Kind::Anything, _) => {
                let depth = self.dice.below(3);
                self.nested_type(Home::Local, depth)
            }
            _ => self.scalar(word),
        }
    }

    /// It may be global, and so be changed by the functions that the routine calls.
    pub(super) fn declare_outer_variable(&mut self) {
        let ty = self.variable_type();
        let is_number = ty.is_leaf() && ty.size.is_some();
        let place = match self.dice.below(20) {
            0..3 if is_number && self.is_compute() => self.visible_variable(&ty),
            3..6 => self.own_variable(&ty),
            6..8 => {
                let place = self.global_variable(&ty, None);
                self.initialise(&place);
                place
            }
            _ => return self.declare_variable(&ty),
        };
        self.function.scope.variables.push(place);
    }

    pub(super) fn declare_inner_variable(&mut self) {
        let ty = self.variable_type();
        self.declare_variable(&ty);
    }

    fn declare_variable(&mut self, ty: &Ty) {
        let place = self.blank_variable(ty);
        self.initialise(&place);
        self.function.scope.variables.push(place);
    }

    /// An element of a storage buffer that is the invocation's own.
    fn visible_variable(&mut self, ty: &Ty) -> Place {
        let array = self.array(ty, self.lanes, Home::Buffer, false);
        let (block, (class, kind)) = (self.structure(&[array], Home::Buffer), self.storage_buffer_form());
        self.module.decorate(&block, kind);
        let words = self.filled(&block, |dice, scalar| dice.moderate(scalar));
        let base = self.bind_words("state", class, &block, words);
        Place { base, class, path: vec![Step::Fixed(0), Step::Lane], ty: ty.clone() }
    }

    fn initialise(&mut self, place: &Place) {
        if place.ty.is_aggregate() && self.dice.chance(ratios::INITIALISED_IN_PARTS) {
            return (0..place.ty.count()).for_each(|index| self.initialise(&place.child(index)));
        }
        let value = match self.dice.chance(ratios::CONSTANT_START) {
            true => self.edge_constant(&place.ty),
            false => self.expression(&place.ty, 1),
        };
        self.store(place, &value);
    }

    /// A variable or a part of one, of just that type.
    pub fn variable_of(&mut self, ty: &Ty) -> Option<Place> {
        let holds = |outer: &Ty| outer.has(&|inner| inner.id == ty.id);
        let mut place = self.dice.among(self.function.scope.variables.iter().filter(|it| holds(&it.ty)))?.clone();
        while place.ty != *ty {
            let index = self.dice.among((0..place.ty.count()).filter(|&at| holds(&place.ty.child(at))))?;
            place.path.push(self.any_step(&place.ty, index));
            place.ty = place.ty.child(index);
        }
        Some(place)
    }

    pub(super) fn any_variable(&mut self) -> Place {
        if self.function.scope.variables.is_empty() {
            self.declare_inner_variable();
        }
        let index = self.dice.index(self.function.scope.variables.len());
        self.function.scope.variables[index].clone()
    }

    /// A scalar or a vector within a variable.
    pub(super) fn any_leaf_of_variable(&mut self) -> Place {
        let mut place = self.any_variable();
        while !place.ty.is_leaf() {
            place = self.any_part(&place);
        }
        place
    }

    pub(super) fn assign(&mut self) {
        let variable = self.any_variable();
        let (place, depth) = (self.any_part(&variable), self.dice.pick(&[0, 0, 1, 2]));
        let value = match self.dice.chance(ratios::CONSTANT_ASSIGNMENT) {
            true => self.edge_constant(&place.ty),
            false => self.expression(&place.ty, depth),
        };
        self.store(&place, &value);
    }

    /// `x += y` and the like, which keep what came before alive.
    pub(super) fn update(&mut self) {
        let (place, depth) = (self.any_leaf_of_variable(), self.dice.pick(&[0, 0, 1, 2]));
        let value = self.expression(&place.ty, depth);
        self.fold_into(&place, &value);
    }

    pub(super) fn fold_into(&mut self, place: &Place, value: &Value) {
        let (scalar, pointer) = (place.ty.number().scalar, self.pointer_to(place));
        let old = self.op("Load", &place.ty, &pointer);
        let op = self.dice.pick::<&str>(match scalar {
            Scalar::Bool => &["LogicalNotEqual", "LogicalEqual", "LogicalOr"],
            _ if scalar.is_float() => &["FAdd", "FAdd", "FSub", "FMul"],
            _ => &["IAdd", "IAdd", "IAdd", "ISub", "BitwiseXor", "BitwiseOr", "IMul"],
        });
        let mut new = self.op(op, &place.ty, format_args!("{old} {value}"));
        if scalar.is_float() {
            new = self.graded(new);
        }
        self.effect(format_args!("Store {pointer} {new}"));
    }

    /// `v.zx = e`, by a shuffle.
    pub(super) fn assign_lanes(&mut self) {
        let place = self.any_leaf_of_variable();
        let Shape::Vector(_, count) = place.ty.shape else { return self.update() };
        let pair = self.vector(place.ty.number(), 2);
        let (new, pointer) = (self.expression(&pair, 1), self.pointer_to(&place));
        let mut lanes: Vec<_> = (0..count).collect();
        for source in [count, count + 1] {
            lanes[self.dice.index(count as usize)] = source;
        }
        let old = self.op("Load", &place.ty, &pointer);
        let mixed = self.op("VectorShuffle", &place.ty, format_args!("{old} {new} {}", list(&lanes)));
        self.effect(format_args!("Store {pointer} {mixed}"));
    }
}
