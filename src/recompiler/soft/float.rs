//! Floats of one word (`f32`) or two (`f64`). An operation unpacks its operands, computes a result that is exact or
//! has a sticky lowest bit, and packs that, which rounds once.

use super::{Int, Truth};
use crate::ir::{Builder, Op, Scalar, Type, Value, Values, each_lane};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
    /// Toward zero, with the last bit set if that lost anything, so that rounding again cannot go wrong.
    Odd,
}

#[derive(Clone, Copy)]
pub struct Mode {
    pub rounding: Rounding,
    /// Denormal operands, and results that are denormal once rounded, count as zeros of their signs.
    pub flushes: bool,
}

#[derive(Clone, Copy)]
struct Format {
    words: usize,
    fraction_bits: u32,
    bias: u64,
}

impl Format {
    fn of(words: usize) -> Self {
        if words == 1 {
            Self { words, fraction_bits: 23, bias: 127 }
        } else {
            Self { words, fraction_bits: 52, bias: 1023 }
        }
    }

    /// The bits of its words that a significand does not need.
    fn spare_bits(self) -> u32 {
        32 * self.words as u32 - self.fraction_bits - 1
    }

    fn sign(self) -> u64 {
        1 << (32 * self.words - 1)
    }

    fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    fn infinity(self) -> u64 {
        (2 * self.bias + 1) << self.fraction_bits
    }

    fn nan(self) -> u64 {
        self.infinity() | self.least_normal() >> 1
    }
}

/// The words of an `f32` or an `f64`. A computed NaN has no bits that one could count on, so each becomes the same one.
pub fn words_of(b: &mut Builder, value: Value) -> Values {
    let ty = b.ty(value);
    let words = ty.scalar().bits() / 32;
    if let Some(bits) = b.func.bits(value) {
        return (0..words).map(|at| b.word((bits >> (32 * at)) as u32)).collect();
    }
    let (is_nan, bits) = (b.op(Op::IsNan, &[value]), b.bitcast(Type::new(Scalar::I32, words), value));
    each_lane(words, |at| {
        let (nan, word) = (b.word((Format::of(words as usize).nan() >> (32 * at)) as u32), b.extract(bits, at));
        b.select(is_nan, nan, word)
    })
}

pub fn abs(x: Int) -> Int {
    x & (Format::of(x.length()).sign() - 1)
}

pub fn negated(x: Int) -> Int {
    x ^ Format::of(x.length()).sign()
}

fn signed_zero(x: Int) -> Int {
    x & Format::of(x.length()).sign()
}

pub fn is_nan(x: Int) -> Truth {
    abs(x).is_above(Format::of(x.length()).infinity())
}

pub fn is_infinite(x: Int) -> Truth {
    abs(x).equals(Format::of(x.length()).infinity())
}

/// Whether it is a denormal or a zero.
pub fn is_tiny(x: Int) -> Truth {
    (x & Format::of(x.length()).infinity()).is_zero()
}

pub fn flushed(x: Int) -> Int {
    is_tiny(x).select(signed_zero(x), x)
}

/// A signed integer that orders as the float does, unless that is a NaN.
pub fn rank(x: Int) -> Int {
    abs(x).negated_if(x.is_negative())
}

/// Whether a number of this sign gains in magnitude when a directed rounding loses anything.
fn grows(is_negative: Truth, rounding: Rounding) -> Truth {
    match rounding {
        Rounding::Down => is_negative,
        Rounding::Up => !is_negative,
        _ => is_negative.code.truth(false),
    }
}

/// The `f64` rounded to a whole number.
pub fn whole(x: Int, rounding: Rounding) -> Int {
    let format = Format::of(2);
    let (magnitude, grows) = (abs(x), grows(x.is_negative(), rounding));
    let exponent = (magnitude.top_word() >> 20) - format.bias;
    let dropped = x.like(format.least_normal() - 1).shifted_right(exponent.min(format.fraction_bits as u64));
    let (nudge, becomes_one) = if rounding == Rounding::Nearest {
        let is_odd = (magnitude & (dropped + 1)).is_not_zero();
        (((dropped >> 1) + is_odd.as_int(2)) & dropped, magnitude.is_above(0.5f64.to_bits()))
    } else {
        (dropped.zero_if(!grows), grows & magnitude.is_not_zero())
    };
    let below_one = becomes_one.select(x.like(1f64.to_bits()), x.like(0));
    exponent.is_negative().select(below_one, (magnitude + nudge) & !dropped) | signed_zero(x)
}

/// A float, taken apart.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    is_negative: Truth<'a>,
    /// One signed word: the power of two that the significand's top bit stands for.
    exponent: Int<'a>,
    significand: Int<'a>,
    is_infinite: Truth<'a>,
    /// It overrides all the rest.
    is_nan: Truth<'a>,
    /// It is known that the top bit is set, unless the number is zero.
    is_normalised: bool,
}

/// Far below every other exponent, even in a product with the greatest.
const EXPONENT_OF_ZERO: u64 = -16384i64 as u64;
/// The bits that one step of a division gains.
const DIGIT_BITS: u32 = 19;

impl<'a> Number<'a> {
    pub fn unpack(x: Int<'a>, mode: Mode) -> Self {
        let format = Format::of(x.length());
        let field = abs(x).top_word() >> (format.fraction_bits % 32);
        let (is_tiny, is_special) = (field.is_zero(), field.equals(2 * format.bias + 1));
        let fraction = (x & (format.least_normal() - 1)) << format.spare_bits();
        let has_fraction = fraction.is_not_zero();
        let (exponent, if_tiny) = if mode.flushes {
            (is_tiny.select(field.like(EXPONENT_OF_ZERO), field - format.bias), x.like(0))
        } else {
            (field.max(1) - format.bias, fraction)
        };
        Self {
            is_negative: x.is_negative(),
            exponent,
            significand: is_tiny.select(if_tiny, fraction | format.sign()),
            is_infinite: is_special,
            is_nan: is_special & has_fraction,
            is_normalised: mode.flushes,
        }
    }

    pub fn of_integer(x: Int<'a>, signed: bool) -> Self {
        let never = x.code.truth(false);
        let is_negative = if signed { x.is_negative() } else { never };
        Self {
            is_negative,
            exponent: x.code.constant(1, (x.bits() - 1).into()),
            significand: if signed { x.abs() } else { x },
            is_infinite: never,
            is_nan: never,
            is_normalised: false,
        }
    }

    /// Two words, rounded toward zero. They mean nothing if the number does not fit.
    pub fn to_integer(self) -> Int<'a> {
        let magnitude = self.with_words(2).significand.shifted_right(self.exponent.like(63) - self.exponent);
        magnitude.zero_if(self.exponent.is_negative()).negated_if(self.is_negative)
    }

    fn is_zero(self) -> Truth<'a> {
        self.significand.is_zero()
    }

    fn normalised(self) -> Self {
        if self.is_normalised {
            return self;
        }
        let zeros = self.significand.leading_zeros();
        let exponent = self.is_zero().select(zeros.like(EXPONENT_OF_ZERO), self.exponent - zeros);
        Self { exponent, significand: self.significand.shifted_left(zeros), is_normalised: true, ..self }
    }

    /// Adds low words of zeros, or drops low words into a sticky bit.
    fn with_words(self, words: usize) -> Self {
        let dropped = self.significand.length() as isize - words as isize;
        let mut significand = self.significand.part(dropped, words);
        if dropped > 0 {
            significand = significand | self.significand.resized(dropped as usize).is_not_zero().as_int(words);
        }
        Self { significand, ..self }
    }

    /// The nearest float of so many words in the mode's direction.
    pub fn pack(self, words: usize, mode: Mode) -> Int<'a> {
        let format = Format::of(words);
        let Self { exponent, significand, is_negative, .. } = self.normalised().with_words(words);
        // One less than the field, since the significand's top bit is added to it.
        let field = exponent + (format.bias - 1);
        let aligned = significand.shifted_right_sticky((-field).max(0));
        let (kept, half) = (aligned >> format.spare_bits(), 1 << (format.spare_bits() - 1));
        let (lost, grows) = (aligned.resized(1) & (2 * half - 1), grows(is_negative, mode.rounding));
        let rounded = match mode.rounding {
            Rounding::Nearest => kept + (lost + (kept.resized(1) & 1)).is_above(half).as_int(words),
            Rounding::Down | Rounding::Up => kept + (grows & lost.is_not_zero()).as_int(words),
            Rounding::TowardZero => kept,
            Rounding::Odd => kept | lost.is_not_zero().as_int(words),
        };
        let mut magnitude = (field.max(0).resized(words) << format.fraction_bits) + rounded;
        if mode.flushes {
            magnitude = magnitude.zero_if(is_tiny(magnitude));
        }
        let infinity = kept.like(format.infinity());
        let too_large = match mode.rounding {
            Rounding::Nearest => infinity,
            _ => grows.select(infinity, infinity - 1),
        };
        magnitude = exponent.like(format.bias).is_less(exponent).select(too_large, magnitude);
        magnitude = self.is_infinite.select(infinity, magnitude);
        self.is_nan.select(kept.like(format.nan()), is_negative.select(negated(magnitude), magnitude))
    }

    /// Exact, in twice the words. At most the top bit is clear.
    fn exact_product(self, other: Self) -> Self {
        let (x, y) = (self.normalised(), other.normalised());
        Self {
            is_negative: x.is_negative ^ y.is_negative,
            exponent: x.exponent + y.exponent + 1,
            significand: x.significand.full_product(y.significand),
            is_infinite: x.is_infinite | y.is_infinite,
            is_nan: x.is_nan | y.is_nan | x.is_infinite & other.is_zero() | y.is_infinite & self.is_zero(),
            is_normalised: false,
        }
    }

    pub fn times(self, other: Self) -> Self {
        self.exact_product(other).with_words(self.significand.length())
    }

    pub fn times_plus(self, factor: Self, addend: Self, rounding: Rounding) -> Self {
        self.exact_product(factor).plus(addend.with_words(2 * self.significand.length()), rounding)
    }

    /// The rounding only decides the sign of a zero. The lesser term loses bits only where it is too small to cancel
    /// more than the top of the other.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        let swaps = self.exponent.is_less(other.exponent);
        let exponent = self.exponent.max(other.exponent) + 1;
        let larger = swaps.select(other.significand, self.significand) >> 1;
        let distance = exponent - self.exponent.min(other.exponent);
        let smaller = swaps.select(self.significand, other.significand).shifted_right_sticky(distance);
        let subtracts = self.is_negative ^ other.is_negative;
        let total = subtracts.select(larger - smaller, larger + smaller);
        let turns = subtracts & total.is_negative();
        let mut is_negative = swaps.select_truth(other.is_negative, self.is_negative) ^ turns;
        let cancels = subtracts & total.is_zero();
        is_negative = cancels.select_truth(cancels.code.truth(rounding == Rounding::Down), is_negative);
        is_negative = other.is_infinite.select_truth(other.is_negative, is_negative);
        Self {
            is_negative: self.is_infinite.select_truth(self.is_negative, is_negative),
            exponent,
            significand: total.negated_if(turns),
            is_infinite: self.is_infinite | other.is_infinite,
            is_nan: self.is_nan | other.is_nan | self.is_infinite & other.is_infinite & subtracts,
            is_normalised: false,
        }
    }

    /// Of `f64`s, as are the remainder and the root.
    pub fn over(self, other: Self) -> Self {
        let (x, y) = (self.normalised(), other.normalised());
        let (divisor, reciprocal) = (y.significand >> 11, y.significand.top_word().reciprocal());
        let (mut quotient, mut remainder) = (divisor.like(0), x.significand >> 11);
        for _ in 0..3 {
            let digit = (first_quotient(remainder, reciprocal) >> (30 - DIGIT_BITS)).resized(2);
            quotient = (quotient << DIGIT_BITS) + digit;
            remainder = (remainder << DIGIT_BITS) - digit * divisor;
        }
        let (quotient, remainder) = Int::corrected(quotient, remainder, divisor);
        Self {
            is_negative: x.is_negative ^ y.is_negative,
            exponent: x.exponent - y.exponent + u64::from(63 - 3 * DIGIT_BITS),
            significand: (quotient | remainder.is_not_zero().as_int(2)).zero_if(y.is_infinite),
            is_infinite: x.is_infinite | y.is_zero(),
            is_nan: x.is_nan | y.is_nan | x.is_infinite & y.is_infinite | x.is_zero() & y.is_zero(),
            is_normalised: false,
        }
    }

    /// Exact, and with the dividend's sign.
    pub fn remainder(self, other: Self) -> Self {
        let (x, y) = (self.normalised(), other.normalised());
        let (divisor, reciprocal) = (y.significand >> 11, y.significand.top_word().reciprocal());
        let (is_nan, is_smaller) = (x.is_infinite | y.is_nan | y.is_zero(), x.exponent.is_less(y.exponent));
        let distance = (x.exponent - y.exponent).zero_if(is_nan | is_smaller);
        let [remainder, _] = divisor.code.repeat([x.significand >> 11, distance], |[remainder, distance]| {
            let bits = distance.min(u64::from(DIGIT_BITS));
            let digit = first_quotient(remainder, reciprocal).shifted_right(bits.like(30) - bits);
            let rest = distance - bits;
            ([remainder.shifted_left(bits) - digit.resized(2) * divisor, rest], rest.is_not_zero())
        });
        let remainder = remainder.is_below(divisor).select(remainder, remainder - divisor);
        Self {
            is_negative: x.is_negative,
            exponent: is_smaller.select(x.exponent, y.exponent),
            significand: is_smaller.select(x.significand, remainder << 11),
            is_infinite: is_nan.code.truth(false),
            is_nan,
            is_normalised: false,
        }
    }

    /// Digit by digit, as on paper.
    pub fn square_root(self) -> Self {
        const ROOT_BITS: u32 = 55;
        let x = self.normalised();
        let digits = (x.exponent & 1).is_zero().select(x.significand >> 1, x.significand);
        let start = [digits, digits.like(0), digits.like(0), x.exponent.like(ROOT_BITS.into())];
        let [_, root, remainder, _] = digits.code.repeat(start, |[digits, root, remainder, steps]| {
            let (remainder, trial) = (remainder << 2 | digits >> 62, root << 2 | 1);
            let (fits, steps) = (!remainder.is_below(trial), steps - 1);
            let remainder = fits.select(remainder - trial, remainder);
            ([digits << 2, root << 1 | fits.as_int(2), remainder, steps], steps.is_not_zero())
        });
        Self {
            exponent: x.exponent.shifted_right_signed(x.exponent.like(1)),
            significand: root << (64 - ROOT_BITS) | remainder.is_not_zero().as_int(2),
            is_nan: x.is_nan | x.is_negative & !x.is_zero(),
            ..x
        }
    }
}

/// A remainder below 2^54 over a divisor of 53 bits, with 30 bits after the point. It is never too large.
fn first_quotient<'a>(remainder: Int<'a>, reciprocal: Int<'a>) -> Int<'a> {
    (remainder >> 22).resized(1).high_product(reciprocal)
}
