//! The bits of numbers that are worth trying.

use super::Dice;
use crate::machine::Words;
use shadewright_vocabulary::Scalar;

/// Halves that round either way, and the ends of the integer types and of `f16`.
const FLOAT_EDGES: &[f64] = &[
    0.5,
    1.0,
    1.5,
    2.5,
    127.0,
    128.0,
    128.5,
    129.0,
    255.5,
    256.0,
    2049.0,
    32767.5,
    32768.0,
    65504.0,
    65520.0,
    65536.0,
    16_777_217.0,
    2_147_483_648.0,
    4_294_967_296.0,
    9_223_372_036_854_775_808.0,
    18_446_744_073_709_551_616.0,
];

impl Dice {
    pub fn number(&mut self, scalar: Scalar) -> u64 {
        match self.below(10) {
            0..3 => self.boundary(scalar),
            3..8 => self.moderate(scalar),
            _ => self.bits() & scalar.mask(),
        }
    }

    /// A small number of either sign.
    pub fn moderate(&mut self, scalar: Scalar) -> u64 {
        if scalar.is_float() {
            let steps = f64::from(self.below(255)) - 127.0;
            scalar.float_bits(steps / self.pick(&[1.0, 4.0, 10.0, 64.0]))
        } else {
            u64::from(self.below(56)).wrapping_sub(16) & scalar.mask()
        }
    }

    /// What algebraic rules look for: zeros, ones and powers of two.
    pub fn neutral(&mut self, scalar: Scalar) -> u64 {
        if scalar.is_float() {
            return scalar.float_bits(self.pick(&[0.0, -0.0, 0.0, -0.0, 1.0, 1.0, -1.0, 2.0, 0.5, 8.0]));
        }
        let power = 1 << self.below(scalar.bits());
        self.pick(&[0, 0, 1, 1, u64::MAX, u64::MAX, 2, power, power, power - 1]) & scalar.mask()
    }

    pub fn boundary(&mut self, scalar: Scalar) -> u64 {
        if scalar.is_float() {
            return self.float_boundary(scalar);
        }
        let (sign, width) = (scalar.sign_bit(), u64::from(scalar.bits()));
        let near_power = (1u64 << self.below(scalar.bits())) + u64::from(self.below(3)) - 1;
        let ones = u64::MAX;
        self.pick(&[0, 0, 1, ones, ones, sign, sign, sign - 1, sign + 1, ones - 1, width, near_power, near_power])
            & scalar.mask()
    }

    fn float_boundary(&mut self, scalar: Scalar) -> u64 {
        let infinity = scalar.float_bits(f64::INFINITY);
        let least_normal = 1 << infinity.trailing_zeros();
        let magnitude = match self.below(14) {
            0 | 1 => 0,
            2 => infinity,
            3 => infinity | least_normal >> 1,
            4 => infinity | 1 | self.bits() & (least_normal - 1),
            5 => infinity - 1,
            6 => self.pick(&[1, least_normal - 1, least_normal >> 1]),
            7 => least_normal + u64::from(self.below(2)),
            8 => scalar.float_bits(1.0),
            9 => scalar.float_bits(self.pick(FLOAT_EDGES)) - 1,
            10 => scalar.float_bits(self.pick(FLOAT_EDGES)) + 1,
            _ => scalar.float_bits(self.pick(FLOAT_EDGES)),
        };
        magnitude | self.bits() & scalar.sign_bit()
    }

    /// A shift, a bit position or an index: mostly below `limit`, but also at it, past it, and where sums wrap.
    pub fn amount(&mut self, limit: u32) -> u32 {
        match self.below(10) {
            0..6 => self.below(limit),
            6..9 => self.pick(&[0, limit - 1, limit, limit + 1, 2 * limit]),
            _ => self.pick(&[u32::MAX, 1 << 31, (1 << 30) + 1, 1 << 28, 1 << 16, 256, limit.wrapping_neg()]),
        }
    }

    /// The contents of memory: numbers of one type, or of several.
    pub fn words(&mut self, count: u32, scalar: Option<Scalar>) -> Words {
        use Scalar::{F16, F32, F64, I16, I32, I64};
        let mut words = Vec::with_capacity(count as usize + 1);
        while words.len() < count as usize {
            let scalar = scalar.unwrap_or_else(|| self.pick(&[I32, I32, F32, F32, F32, F16, I16, F64, I64]));
            let mut pair = 0;
            for shift in (0..64).step_by(scalar.bits() as usize) {
                pair |= self.number(scalar) << shift;
            }
            words.extend([pair as u32, (pair >> 32) as u32]);
        }
        words.truncate(count as usize);
        Words(words)
    }
}
