//! The ends of an expression: constants, variables, earlier values and what the inputs give.

use super::{Leaves, Wanted};
use crate::dice::Dice;
use crate::generate::memory::{Place, Step};
use crate::generate::mix::Menu;
use crate::generate::types::{Home, Layout, Number, Shape, Ty};
use crate::generate::values::{Value, list};
use crate::generate::{Generator, ratios};
use shadewright_vocabulary::Scalar;

/// How many vectors a buffer of operands has.
const ROWS: u32 = 8;
/// Where comparisons differ from each other.
pub(super) const SPECIAL_FLOATS: [f64; 9] =
    [f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, 1.0, 1.0, -1.0];

/// A buffer of numbers of one kind, which all expressions read.
#[derive(Clone)]
pub(in crate::generate) struct Operands {
    rows: Place,
    are_special: bool,
}

#[derive(Clone, Copy)]
enum Source {
    Variable,
    Counter,
    Earlier,
    Constant,
    Input,
}

impl Generator {
    pub(super) fn leaf(&mut self, ty: &Ty) -> Value {
        match self.leaves {
            Leaves::Constants => self.edge_constant(ty),
            Leaves::SpecialisationConstants => self.specialised_leaf(ty),
            Leaves::Anything => self.runtime_leaf(ty),
        }
    }

    fn specialised_leaf(&mut self, ty: &Ty) -> Value {
        match ty.shape {
            _ if self.dice.chance(ratios::PLAIN_SPECIALISED_LEAF) => self.edge_constant(ty),
            Shape::Scalar(number) => {
                let (default, other) = (self.edge_number(number), self.edge_number(number));
                self.specialisation_constant(number, default, other)
            }
            _ => self.assembled(ty, 0),
        }
    }

    fn runtime_leaf(&mut self, ty: &Ty) -> Value {
        let variable = self.variable_of(ty);
        let earlier = self.dice.among(self.function.scope.values.iter().filter(|value| value.ty == *ty));
        let earlier = earlier.cloned();
        let is_word = matches!(ty.shape, Shape::Scalar(Number::U32 | Number::I32));
        let sources = [
            (12, variable.is_some(), Source::Variable),
            (4, is_word && !self.function.scope.counters.is_empty(), Source::Counter),
            (1, earlier.is_some(), Source::Earlier),
            (2, true, Source::Constant),
            (5, true, Source::Input),
        ];
        match (self.choose(Menu::Leaves, &sources), variable, earlier) {
            (Source::Variable, Some(place), _) => self.load(&place),
            (Source::Earlier, _, Some(value)) => value,
            (Source::Counter, ..) => self.any_counter(ty),
            (Source::Constant, ..) => self.edge_constant(ty),
            _ if !ty.is_leaf() => self.assembled(ty, 0),
            _ => {
                let wanted = Wanted { number: ty.number(), lanes: ty.count().max(1), depth: 0 };
                if wanted.number == Number::BOOL { self.comparison(wanted) } else { self.input_operand(wanted, false) }
            }
        }
    }

    pub(super) fn input_operand(&mut self, wanted: Wanted, are_special: bool) -> Value {
        let mut place = self.operands(wanted.number, are_special);
        let held = place.ty.number();
        if wanted.lanes == 1 {
            place.path.push(Step::Fixed(self.dice.below(4)));
            place.ty = place.ty.child(0);
        }
        let mut value = self.load(&place);
        if matches!(wanted.lanes, 2 | 3) {
            let lanes: Vec<_> = (0..wanted.lanes).map(|_| self.dice.below(4)).collect();
            let operands = format!("{value} {value} {}", list(&lanes));
            value = self.applied("VectorShuffle", Wanted { number: held, ..wanted }, operands);
        }
        if held == wanted.number { value } else { self.applied("Bitcast", wanted, value) }
    }

    /// A row of the buffer that has such numbers, of either signedness.
    fn operands(&mut self, number: Number, are_special: bool) -> Place {
        let fits = |it: &&Operands| it.rows.ty.number().scalar == number.scalar && it.are_special == are_special;
        if let Some(known) = self.operands.iter().find(fits) {
            return known.rows.clone();
        }
        let ty = self.vector(number, 4);
        let array = self.array(&ty, ROWS, Home::Buffer, false);
        let block = self.structure(&[array], Home::Buffer);
        let words = self.filled(&block, if are_special { special_float } else { input_number });
        let is_uniform = self.layout != Layout::Std430 && self.dice.chance(ratios::UNIFORM_BUFFER);
        let (class, kind) = if is_uniform { ("Uniform", "Block") } else { self.storage_buffer_form() };
        self.module.decorate(&block, kind);
        if !is_uniform {
            self.module.decorate_member(&block, 0, "NonWritable");
        }
        let base = self.bind_words("operands", class, &block, words);
        let rows = Place { base, class, path: vec![Step::Fixed(0), Step::Below(ROWS)], ty };
        self.operands.push(Operands { rows: rows.clone(), are_special });
        rows
    }

    /// Mostly what algebraic rules look for.
    pub fn edge_constant(&mut self, ty: &Ty) -> Value {
        if self.dice.chance(if ty.count() == 0 { ratios::NULL_SCALAR } else { ratios::NULL_PART }) {
            return self.declared(ty, "ConstantNull", "");
        }
        let parts: Vec<_> = match ty.shape {
            Shape::Scalar(number) => {
                let bits = self.edge_number(number);
                return self.literal(number, bits);
            }
            Shape::Vector(_, lanes) if self.dice.chance(ratios::SPLAT) => {
                vec![self.edge_constant(&ty.child(0)); lanes as usize]
            }
            _ => ty.children().map(|child| self.edge_constant(child)).collect(),
        };
        self.declared(ty, "ConstantComposite", &list(&parts))
    }

    fn edge_number(&mut self, Number { scalar, .. }: Number) -> u64 {
        match self.dice.below(20) {
            _ if scalar == Scalar::Bool => self.dice.bits() & 1,
            0..8 => self.dice.neutral(scalar),
            8..11 if scalar.is_int() => self.dice.boundary(scalar),
            8 if self.leaves != Leaves::Anything => special_float(&mut self.dice, scalar),
            _ => self.dice.moderate(scalar),
        }
    }
}

fn special_float(dice: &mut Dice, scalar: Scalar) -> u64 {
    scalar.float_bits(dice.pick(&SPECIAL_FLOATS))
}

/// Floats are normal and small, and all kinds repeat, so that some operands are equal.
fn input_number(dice: &mut Dice, scalar: Scalar) -> u64 {
    match dice.below(4) {
        0 => dice.neutral(scalar),
        _ if scalar.is_float() => dice.moderate(scalar),
        _ => dice.number(scalar),
    }
}
