//! Constants of any data: edges, nulls, undefined parts, and those that can be specialised.

use super::editor::{Editor, ids};
use super::ratios;
use crate::module::Operands;
use rspirv::dr::Operand;
use shadewright_vocabulary::Scalar;
use spirv::{Decoration, Op, Word};

impl Editor {
    pub fn word(&mut self, number: u32) -> Word {
        let ty = self.word_type(false);
        self.splat(ty, number.into())
    }

    /// A scalar, or a vector with those bits in each lane.
    pub fn splat(&mut self, ty: Word, bits: u64) -> Word {
        let parts = self.parts(ty);
        if let Some(&lane) = parts.first() {
            let lanes = vec![self.splat(lane, bits); parts.len()];
            return self.declare(Op::ConstantComposite, Some(ty), ids(&lanes));
        }
        match self.literal(ty, bits) {
            Some(literal) => self.declare(Op::Constant, Some(ty), vec![literal]),
            None => self.declare(if bits & 1 == 1 { Op::ConstantTrue } else { Op::ConstantFalse }, Some(ty), vec![]),
        }
    }

    /// `None` for a Boolean.
    fn literal(&self, ty: Word, bits: u64) -> Option<Operand> {
        let numbers = self.numbers(ty).filter(|numbers| numbers.scalar != Scalar::Bool)?;
        let bits = bits & numbers.scalar.mask();
        Some(match numbers.scalar.bits() {
            64 => Operand::LiteralBit64(bits),
            _ if numbers.is_signed => Operand::LiteralBit32(numbers.scalar.signed(bits) as u32),
            _ => Operand::LiteralBit32(bits as u32),
        })
    }

    fn bits_for(&mut self, scalar: Scalar) -> u64 {
        match scalar {
            Scalar::Bool => self.dice.below(2).into(),
            _ if self.dice.chance(ratios::BOUNDARY_CONSTANT) => self.dice.boundary(scalar),
            _ if self.dice.chance(ratios::EITHER_WAY) => self.dice.neutral(scalar),
            _ => self.dice.moderate(scalar),
        }
    }

    pub fn null(&mut self, ty: Word) -> Word {
        self.declare(Op::ConstantNull, Some(ty), Vec::new())
    }

    fn is_too_large_to_spell(&self, ty: Word) -> bool {
        self.scalar_count(ty).is_none_or(|count| count > ratios::MOST_SPELT_SCALARS)
    }

    pub fn constant(&mut self, ty: Word) -> Word {
        let parts = self.parts(ty);
        if let Some(numbers) = self.numbers(ty).filter(|_| parts.is_empty() || self.dice.chance(ratios::SPLAT)) {
            let bits = self.bits_for(numbers.scalar);
            return self.splat(ty, bits);
        }
        if self.is_too_large_to_spell(ty) || self.dice.chance(ratios::NULL_COMPOSITE) {
            return self.null(ty);
        }
        if self.dice.chance(ratios::UNDEFINED_COMPOSITE) {
            return self.declare(Op::Undef, Some(ty), Vec::new());
        }
        let mut constants = Vec::new();
        for part in parts {
            let is_null = self.dice.chance(ratios::NULL_COMPOSITE);
            constants.push(if is_null { self.null(part) } else { self.constant(part) });
        }
        self.declare(Op::ConstantComposite, Some(ty), ids(&constants))
    }

    /// One whose integers are small enough for indices and trip counts, and that has a value throughout.
    pub fn tame_constant(&mut self, ty: Word) -> Word {
        let parts = self.parts(ty);
        if let Some(numbers) = self.numbers(ty).filter(|_| parts.is_empty()) {
            let bits = if numbers.scalar.is_float() {
                numbers.scalar.float_bits(f64::from(self.dice.range(1..=16)) / 8.0)
            } else {
                self.dice.range(1..=2).into()
            };
            return self.splat(ty, bits);
        }
        if self.is_too_large_to_spell(ty) {
            return self.null(ty);
        }
        let constants: Vec<_> = parts.into_iter().map(|part| self.tame_constant(part)).collect();
        self.declare(Op::ConstantComposite, Some(ty), ids(&constants))
    }

    /// A specialisation constant, or an operation on some, of the type of `like`.
    pub fn specialised(&mut self, like: Word) -> Option<Word> {
        let ty = self.type_of(like);
        let scalar = self.numbers(ty)?.scalar;
        let first = self.specialisable(ty)?;
        let (op, is_binary) = match scalar {
            Scalar::Bool => self.dice.pick(&[(Op::LogicalNot, false), (Op::LogicalAnd, true), (Op::LogicalOr, true)]),
            Scalar::F32 if self.dice.chance(ratios::QUANTISED) => (Op::QuantizeToF16, false),
            _ if scalar.is_float() => return Some(first),
            _ => {
                use Op::{BitwiseAnd, BitwiseOr, BitwiseXor, IAdd, IMul, ISub, Not, SNegate};
                let op = self.dice.pick(&[IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor, Not, SNegate]);
                (op, !matches!(op, Not | SNegate))
            }
        };
        let mut operands = vec![Operand::LiteralSpecConstantOpInteger(op), Operand::IdRef(first)];
        if is_binary {
            operands.push(Operand::IdRef(self.constant(ty)));
        }
        Some(self.declare_anew(Op::SpecConstantOp, Some(ty), operands))
    }

    pub fn specialisable(&mut self, ty: Word) -> Option<Word> {
        let numbers = self.numbers(ty)?;
        if numbers.lanes > 1 {
            let lanes = self.parts(ty).into_iter().map(|lane| self.specialisable(lane)).collect::<Option<Vec<_>>>()?;
            return Some(self.declare_anew(Op::SpecConstantComposite, Some(ty), ids(&lanes)));
        }
        let names_id = Operand::Decoration(Decoration::SpecId);
        let taken = self.module.annotations.iter().filter(|inst| inst.operands.get(1) == Some(&names_id));
        let spec_id = taken.filter_map(|inst| inst.literal(2)).max().map_or(Some(0), |last| last.checked_add(1))?;
        let bits = self.bits_for(numbers.scalar);
        let id = match self.literal(ty, bits) {
            Some(literal) => self.declare_anew(Op::SpecConstant, Some(ty), vec![literal]),
            None if bits == 1 => self.declare_anew(Op::SpecConstantTrue, Some(ty), Vec::new()),
            None => self.declare_anew(Op::SpecConstantFalse, Some(ty), Vec::new()),
        };
        self.decorate(id, Decoration::SpecId, Some(spec_id));
        Some(id)
    }
}
