//! Division of two-word integers by an estimate of the reciprocal, which is never too large. Each partial quotient
//! therefore leaves a remainder that is not negative, and the next one makes up for what it missed.

use super::Int;

impl<'a> Int<'a> {
    /// For a word `d` with its top bit set: at most 2^63 / (d + 1), and less by at most one part in 2^25.
    pub(super) fn reciprocal(self) -> Self {
        // The tangent of 1 / x at 3/4 is 8/3 - 16/9 x. It lies below the curve, by at most a ninth.
        let mut estimate = self.like(0x5555_5550) - self.high_product(0xe38e_38e3);
        // Each of Newton's steps squares the error, and stays below.
        for _ in 0..3 {
            let error = (self.like(0x7fff_ffff) - self.high_product(estimate)) << 1;
            estimate = estimate + estimate.high_product(error);
        }
        estimate - 2
    }

    /// The unsigned quotient and remainder. They mean nothing for a divisor of zero.
    pub fn divided_by(self, divisor: Self) -> (Self, Self) {
        let zeros = divisor.leading_zeros();
        let reciprocal = divisor.shifted_left(zeros).top_word().reciprocal();
        let scale = zeros.like(63) - zeros;
        let (mut quotient, mut remainder) = (self.like(0), self);
        // Each gains 25 bits.
        for _ in 0..3 {
            let part = remainder.full_product(reciprocal).part(1, 2).shifted_right(scale);
            (quotient, remainder) = (quotient + part, remainder - part * divisor);
        }
        Self::corrected(quotient, remainder, divisor)
    }

    /// For a quotient that may be one too small.
    pub(super) fn corrected(quotient: Self, remainder: Self, divisor: Self) -> (Self, Self) {
        let is_right = remainder.is_below(divisor);
        (quotient + (!is_right).as_int(2), is_right.select(remainder, remainder - divisor))
    }
}
