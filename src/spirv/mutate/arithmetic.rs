//! Short expressions over a value, of the sorts that folding rules look for.

use super::editor::{Editor, ids};
use super::opcodes::*;
use super::ratios::{self, operations};
use super::types::Numbers;
use rspirv::dr::Operand;
use shadewright_vocabulary::Scalar;
use spirv::{GlslStd450Op, Op, Word};

type Operation = fn(&mut Editor, Word, Numbers) -> Word;

impl Editor {
    /// Another value of the same type.
    pub fn expression(&mut self, mut value: Word) -> Word {
        if self.dice.chance(ratios::CONSTANT_EXPRESSION) {
            value = self.constant(self.type_of(value));
        }
        for _ in 0..self.dice.range(1..=ratios::MOST_OPERATIONS) {
            value = self.operation(value);
        }
        value
    }

    fn operation(&mut self, value: Word) -> Word {
        let ty = self.type_of(value);
        let Some(numbers) = self.numbers(ty) else { return self.change_part(value) };
        let (is_float, is_int, is_bool) =
            (numbers.scalar.is_float(), numbers.scalar.is_int(), numbers.scalar == Scalar::Bool);
        let is_vector = numbers.lanes > 1;
        let all: [(u32, bool, Operation); 18] = [
            (operations::SELECT, true, Self::select),
            (operations::ONE_LANE, is_vector, |editor, value, _| editor.change_part(value)),
            (operations::SHUFFLE, is_vector, Self::shuffle),
            (operations::PRODUCT, is_vector && is_float, Self::product),
            (operations::UNARY, is_float, |editor, value, _| editor.unary(&[Op::FNegate], value)),
            (operations::UNARY, is_int, |editor, value, _| editor.unary(INTEGER_UNARY, value)),
            (operations::UNARY, is_bool, |editor, value, _| editor.unary(&[Op::LogicalNot], value)),
            (operations::BINARY, is_float, |editor, value, _| editor.binary(FLOAT_BINARY, value)),
            (operations::BINARY, is_int, |editor, value, _| editor.binary(INTEGER_BINARY, value)),
            (operations::BINARY, is_bool, |editor, value, _| editor.binary(LOGICAL, value)),
            (operations::EXTENDED, is_float, |editor, value, _| editor.extended(GLSL_FLOAT_UNARY, value, 1)),
            (operations::EXTENDED, is_float, |editor, value, _| editor.extended(GLSL_FLOAT_BINARY, value, 2)),
            (operations::EXTENDED, is_float, |editor, value, _| editor.extended(GLSL_FLOAT_TERNARY, value, 3)),
            (operations::EXTENDED, is_int, |editor, value, _| editor.extended(GLSL_INTEGER_UNARY, value, 1)),
            (operations::EXTENDED, is_int, |editor, value, _| editor.extended(GLSL_INTEGER_BINARY, value, 2)),
            (operations::DIVISION, is_int, Self::division),
            (operations::SHIFT, is_int, Self::shift),
            (operations::MIXED_SIGNEDNESS, is_int, Self::mixed_signedness),
        ];
        let weighted = all.map(|(weight, applies, operation)| (if applies { weight } else { 0 }, operation));
        self.dice.weighted(&weighted)(self, value, numbers)
    }

    fn select(&mut self, value: Word, numbers: Numbers) -> Word {
        let ty = self.type_of(value);
        let (other, alternative) = (self.operand(ty), self.operand(ty));
        let condition = self.compare(value, other, numbers);
        self.value(Op::Select, ty, &[condition, value, alternative])
    }

    fn shuffle(&mut self, vector: Word, Numbers { lanes, .. }: Numbers) -> Word {
        let ty = self.type_of(vector);
        let mut operands = ids(&[vector, self.operand(ty)]);
        operands.extend((0..lanes).map(|_| Operand::LiteralBit32(self.dice.below(2 * lanes))));
        self.value_with(Op::VectorShuffle, ty, operands)
    }

    fn unary(&mut self, family: &[Op], value: Word) -> Word {
        let op = self.dice.pick(family);
        self.value(op, self.type_of(value), &[value])
    }

    fn change_part(&mut self, value: Word) -> Word {
        let parts = self.parts(self.type_of(value));
        let index = self.dice.index(parts.len());
        let part = self.extract(value, &[index as u32], parts[index]);
        let changed = self.operation(part);
        self.with_part(value, &[index as u32], changed)
    }

    fn binary(&mut self, family: &[Op], value: Word) -> Word {
        let ty = self.type_of(value);
        let mut operands = [value, self.operand(ty)];
        self.dice.shuffle(&mut operands);
        let op = self.dice.pick(family);
        self.value(op, ty, &operands)
    }

    fn extended(&mut self, family: &[GlslStd450Op], value: Word, count: usize) -> Word {
        let ty = self.type_of(value);
        let mut arguments: Vec<_> = (1..count).map(|_| self.operand(ty)).chain([value]).collect();
        self.dice.shuffle(&mut arguments);
        let mut operands =
            vec![Operand::IdRef(self.glsl()), Operand::LiteralExtInstInteger(self.dice.pick(family) as u32)];
        operands.extend(ids(&arguments));
        self.value_with(Op::ExtInst, ty, operands)
    }

    fn product(&mut self, vector: Word, numbers: Numbers) -> Word {
        let ty = self.type_of(vector);
        let op = self.dice.pick(&[Op::VectorTimesScalar, Op::MatrixTimesVector, Op::VectorTimesMatrix]);
        if op == Op::VectorTimesScalar || numbers.lanes > 4 {
            let lane = self.number_type(Numbers { lanes: 1, ..numbers });
            let factor = self.operand(lane);
            return self.value(Op::VectorTimesScalar, ty, &[vector, factor]);
        }
        let square = self.declare(Op::TypeMatrix, None, vec![Operand::IdRef(ty), Operand::LiteralBit32(numbers.lanes)]);
        let matrix = self.operand(square);
        if op == Op::MatrixTimesVector {
            self.value(Op::MatrixTimesVector, ty, &[matrix, vector])
        } else {
            self.value(Op::VectorTimesMatrix, ty, &[vector, matrix])
        }
    }

    fn division(&mut self, value: Word, numbers: Numbers) -> Word {
        let op = self.dice.pick(if numbers.is_signed { SIGNED_DIVISIONS } else { UNSIGNED_DIVISIONS });
        let (ty, divisor) = (self.type_of(value), self.dice.pick(&[1, 2, 3, 4, 7, 16]));
        let divisor = self.splat(ty, divisor);
        self.value(op, ty, &[value, divisor])
    }

    fn shift(&mut self, value: Word, numbers: Numbers) -> Word {
        let (ty, op, amount) = (self.type_of(value), self.dice.pick(SHIFTS), self.dice.below(numbers.scalar.bits()));
        let amount = self.splat(ty, amount.into());
        self.value(op, ty, &[value, amount])
    }

    /// An operation's types need not agree in their signedness.
    fn mixed_signedness(&mut self, value: Word, numbers: Numbers) -> Word {
        let other = self.number_type(Numbers { is_signed: !numbers.is_signed, ..numbers });
        let (op, operand) = (self.dice.pick(INTEGER_BINARY), self.operand(other));
        let result = self.value(op, other, &[value, operand]);
        self.value(Op::Bitcast, self.type_of(value), &[result])
    }

    fn compare(&mut self, left: Word, right: Word, numbers: Numbers) -> Word {
        let op = self.dice.pick(match numbers.scalar {
            Scalar::Bool => LOGICAL,
            scalar if scalar.is_float() => FLOAT_COMPARISONS,
            _ => INTEGER_COMPARISONS,
        });
        let ty = self.bool_type(numbers.lanes);
        self.value(op, ty, &[left, right])
    }

    /// With `is_rare`, one that seldom holds.
    pub fn condition(&mut self, is_rare: bool) -> Word {
        let ty = self.bool_type(1);
        let value = if self.dice.chance(ratios::CONSTANT_CONDITION) { None } else { self.scalar_in_scope() };
        let Some((value, numbers)) = value.and_then(|value| Some((value, self.numbers(self.type_of(value))?))) else {
            let specialised =
                if is_rare || self.dice.chance(ratios::EITHER_WAY) { None } else { self.specialisable(ty) };
            return specialised.unwrap_or_else(|| self.splat(ty, (!is_rare).into()));
        };
        let other = self.constant(self.type_of(value));
        match numbers.scalar {
            scalar if is_rare && scalar.is_float() => self.value(Op::FOrdEqual, ty, &[value, other]),
            scalar if is_rare && scalar.is_int() => self.value(Op::IEqual, ty, &[value, other]),
            _ => self.compare(value, other, numbers),
        }
    }

    /// A scalar of the type `ty` that depends on the scalar `value`, and is defined whatever that is.
    pub fn convert(&mut self, value: Word, ty: Word) -> Option<Word> {
        let (from, to) = (self.numbers(self.type_of(value))?, self.numbers(ty)?);
        if self.type_of(value) == ty {
            return Some(value);
        }
        if from.scalar.is_int() && from.scalar == to.scalar {
            return Some(self.value(Op::Bitcast, ty, &[value]));
        }
        if from.scalar.is_int() && to.scalar == Scalar::F32 {
            return Some(self.value(Op::ConvertSToF, ty, &[value]));
        }
        let other = self.tame_constant(self.type_of(value));
        let operands = [self.compare(value, other, from), self.tame_constant(ty), self.splat(ty, 0)];
        Some(self.value(Op::Select, ty, &operands))
    }

    /// `value`, with one of its scalars changed by the scalar `ingredient`.
    pub fn blend(&mut self, value: Word, ingredient: Word) -> Option<Word> {
        let (path, ty) = self.path_to_scalar(self.type_of(value));
        let op = match self.numbers(ty)?.scalar {
            Scalar::Bool => Op::LogicalNotEqual,
            scalar if scalar.is_float() => Op::FAdd,
            _ => Op::BitwiseXor,
        };
        let operands = [self.extract(value, &path, ty), self.convert(ingredient, ty)?];
        let blended = self.value(op, ty, &operands);
        Some(self.with_part(value, &path, blended))
    }
}
