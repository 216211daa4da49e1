//! Doubles and 64-bit integers, each in a pair of lanes: xy, or zw.

use super::{Lanes, Translator, XY, ZEROS, lanes_of};
use crate::front::assembly::Outcome;
use crate::front::cells::HoldsCells;
use crate::ir::{Op, Type, Value, Values};

/// Where a source has its operand for each pair.
#[derive(Clone, Copy)]
pub enum Width {
    /// In that pair.
    Wide(Type),
    /// In x for the first, and in this lane for the second.
    Narrow(Type, usize),
}

const EXPONENT_SHIFT: u64 = 20;
const EXPONENT_MASK: u32 = 0x7ff;
/// The biased exponent of the numbers from 0.5 up to 1.
const HALF_EXPONENT: u32 = 1022;
/// It makes any denormal a normal number.
const DENORMAL_SHIFT: u32 = 54;

impl Translator<'_> {
    fn pair_source(&mut self, position: usize, pair: usize, width: Width) -> Outcome<Value> {
        let ty = match width {
            Width::Narrow(ty, second) => return self.source(position, 1 << (pair * second), ty),
            Width::Wide(ty) => ty,
        };
        let operand = &self.sources[position];
        let cells = self.swizzled(operand, XY << (2 * pair))?;
        let value = self.wide_value([cells[2 * pair], cells[2 * pair + 1]], ty);
        Ok(self.modified(operand, value))
    }

    /// A comparison goes to both lanes of its pair.
    pub fn pairwise(&mut self, widths: &[Width], compute: impl Fn(&mut Self, &[Value]) -> Value) -> Outcome<Lanes> {
        let (mask, mut result) = (self.mask, ZEROS);
        for pair in (0..2).filter(|pair| mask >> (2 * pair) & XY != 0) {
            let args = widths.iter().enumerate().map(|(position, &width)| self.pair_source(position, pair, width));
            let args = args.collect::<Outcome<Values>>()?;
            let value = compute(self, &args);
            result[2 * pair..][..2].copy_from_slice(&self.pair_of(value));
        }
        Ok(result)
    }

    fn pair_of(&mut self, value: Value) -> [crate::front::cells::Cell; 2] {
        match self.func.ty(value) {
            Type::BOOL => [self.truth_cell(value); 2],
            Type::F64 if self.inst.saturate => {
                let value = self.saturated(value);
                self.words(value)
            }
            _ => self.words(value),
        }
    }

    pub fn plain_pairs(&mut self, ty: Type, op: Op) -> Outcome<Lanes> {
        self.pairwise(&[Width::Wide(ty); 3][..self.sources.len()], |t, args| t.op(op, args))
    }

    pub fn convert_to_pairs(&mut self, from: Width, op: Op, to: Type) -> Outcome<Lanes> {
        self.pairwise(&[from], |t, args| t.checked().convert(op, to.scalar(), args[0]))
    }

    /// The first lane of the mask gets xy, and the second zw.
    pub fn convert_from_pairs(&mut self, from: Type, op: Op, to: Type) -> Outcome<Lanes> {
        let mut result = ZEROS;
        for (pair, lane) in lanes_of(self.mask).take(2).enumerate() {
            let wide = self.pair_source(0, pair, Width::Wide(from))?;
            let narrow = self.checked().convert(op, to.scalar(), wide);
            result[lane] = self.cell(narrow);
        }
        Ok(result)
    }

    /// `frexp` of xy. It writes the exponent to the second destination, and gives the fraction in both pairs.
    pub fn fraction_and_exponent(&mut self) -> Outcome<Lanes> {
        let x = self.pair_source(0, 0, Width::Wide(Type::F64))?;
        let size = self.op(Op::FAbs, &[x]);
        let is_small = self.op_number(Op::FOrdLt, size, f64::MIN_POSITIVE);
        let scaled = self.op_number(Op::FMul, x, (1u64 << DENORMAL_SHIFT) as f64);
        let normal = self.select(is_small, scaled, x);
        let [low, high] = self.words(normal).map(|cell| self.value(cell, Type::I32));

        let shifted = self.op_bits(Op::UShr, high, EXPONENT_SHIFT);
        let biased = self.op_bits(Op::And, shifted, EXPONENT_MASK.into());
        let biases = [self.word(HALF_EXPONENT + DENORMAL_SHIFT), self.word(HALF_EXPONENT)];
        let bias = self.select(is_small, biases[0], biases[1]);
        let exponent = self.op(Op::ISub, &[biased, bias]);
        let cleared = self.op_bits(Op::And, high, (!(EXPONENT_MASK << EXPONENT_SHIFT)).into());
        let high = self.op_bits(Op::Or, cleared, (HALF_EXPONENT << EXPONENT_SHIFT).into());
        let fraction = self.join_words(Type::F64, low, high);

        // Zeros, infinities and NaNs stay, with the exponent 0.
        let limits = [0, EXPONENT_MASK].map(|limit| self.op_bits(Op::IEq, biased, limit.into()));
        let (stays, zero) = (self.op(Op::LOr, &limits), self.word(0));
        let (fraction, exponent) = (self.select(stays, x, fraction), self.select(stays, zero, exponent));
        let exponent = self.cell(exponent);
        self.write(&self.shader.destinations(self.inst)[1], [exponent; 4])?;
        let [low, high] = self.pair_of(fraction);
        Ok([low, high, low, high])
    }
}
