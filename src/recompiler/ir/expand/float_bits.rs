//! Functions of floats that work on their bits. None uses 16- or 64-bit integers, which the host may lack.

use crate::ir::{Builder, Flags, Op, Scalar, Type, Value, Values};

/// The layout of the 32 bits of a float that hold its sign and exponent.
#[derive(Clone, Copy)]
struct HighWord {
    /// An `f16` is worked on as an `f32`, which holds all of its values as normal numbers.
    ty: Type,
    fraction_bits: u64,
    bias: i32,
}

const HALVES: Type = Type::new(Scalar::I32, 2);

impl HighWord {
    fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F64 => Self { ty: Type::F64, fraction_bits: 20, bias: 1023 },
            _ => Self { ty: Type::F32, fraction_bits: 23, bias: 127 },
        }
    }

    /// The low word, if there is one, and the high word.
    fn split(self, b: &mut Builder, x: Value) -> (Option<Value>, Value) {
        if self.ty == Type::F32 {
            return (None, b.bitcast(Type::I32, x));
        }
        let halves = b.bitcast(HALVES, x);
        (Some(b.extract(halves, 0)), b.extract(halves, 1))
    }

    fn join(self, b: &mut Builder, low: Option<Value>, high: Value) -> Value {
        let bits = low.map_or(high, |low| b.construct(&[low, high]));
        b.bitcast(self.ty, bits)
    }

    /// For an exponent in the normal range.
    fn power_of_two(self, b: &mut Builder, exponent: Value) -> Value {
        let biased = b.op_const(Op::IAdd, exponent, self.bias as u64);
        let high = b.op_const(Op::Shl, biased, self.fraction_bits);
        let low = (self.ty == Type::F64).then(|| b.word(0));
        self.join(b, low, high)
    }
}

fn clamp_signed(b: &mut Builder, value: Value, low: i32, high: i32) -> Value {
    let value = b.op_const(Op::SMax, value, i64::from(low) as u64);
    b.op_const(Op::SMin, value, high as u64)
}

/// `x * 2^exponent`, rounded once, for an exponent of any size.
pub(super) fn ldexp(b: &mut Builder, x: Value, exponent: Value) -> Value {
    // The order of the products matters.
    b.flags |= Flags::PRECISE;
    let scalar = b.ty(x).scalar();
    let format = HighWord::of(scalar);
    let mut rest = exponent;
    // Three normal powers span the whole range. With the most extreme one last, a product can only be rounded twice
    // on its way to zero.
    let mut steps = [rest; 3];
    for step in &mut steps {
        *step = clamp_signed(b, rest, 1 - format.bias, format.bias);
        rest = b.op(Op::ISub, &[rest, *step]);
    }
    let mut product = b.convert_float(format.ty.scalar(), x);
    for step in steps.into_iter().rev() {
        let powers: Values = b.lanes(step).into_iter().map(|lane| format.power_of_two(b, lane)).collect();
        let powers = b.construct(&powers);
        product = b.op(Op::FMul, &[product, powers]);
    }
    b.convert_float(scalar, product)
}

/// The significand, of a magnitude from 0.5 up to 1, and the `i32` exponent. Zero gives itself and 0.
pub(crate) fn frexp(b: &mut Builder, x: Value) -> [Value; 2] {
    let scalar = b.ty(x).scalar();
    let format = HighWord::of(scalar);
    let x = b.convert_float(format.ty.scalar(), x);
    let (significands, exponents): (Values, Values) = b.lanes(x).into_iter().map(|x| frexp_lane(b, format, x)).unzip();
    let significand = b.construct(&significands);
    [b.convert_float(scalar, significand), b.construct(&exponents)]
}

fn frexp_lane(b: &mut Builder, format: HighWord, x: Value) -> (Value, Value) {
    /// Enough to make any denormal a normal number.
    const LIFT: i32 = 64;
    let exponent_mask = (2 * format.bias as u64 + 1) << format.fraction_bits;
    let fields = |b: &mut Builder, x: Value| {
        let (low, high) = format.split(b, x);
        let exponent = b.op_const(Op::And, high, exponent_mask);
        (low, high, exponent, b.op_const(Op::IEq, exponent, 0))
    };
    let (.., is_tiny) = fields(b, x);
    let lift = b.float(format.ty, 2f64.powi(LIFT));
    let lifted = b.op(Op::FMul, &[x, lift]);
    let x = b.select(is_tiny, lifted, x);
    let (low, high, exponent, is_zero) = fields(b, x);

    let high = b.op_const(Op::And, high, !exponent_mask);
    let high = b.op_const(Op::Or, high, (format.bias as u64 - 1) << format.fraction_bits);
    let significand = format.join(b, low, high);

    let [if_tiny, otherwise, zero] = [format.bias - 1 + LIFT, format.bias - 1, 0].map(|word| b.word(word as u32));
    let bias = b.select(is_tiny, if_tiny, otherwise);
    let exponent = b.op_const(Op::UShr, exponent, format.fraction_bits);
    let exponent = b.op(Op::ISub, &[exponent, bias]);
    (b.select(is_zero, x, significand), b.select(is_zero, zero, exponent))
}

/// Rounds `f32`s to the nearest `f16`, ties to even, and makes zeros of those too small to be normal there.
pub(super) fn quantize_to_f16(b: &mut Builder, x: Value) -> Value {
    const DROPPED_BITS: u64 = 13;
    const LEAST_NORMAL: u64 = 0x3880_0000;
    const OVERFLOW: u64 = 0x4780_0000;
    const INFINITY: u64 = 0x7f80_0000;
    const QUIET_NAN: u64 = 0x7fc0_0000;
    let (ty, words) = (b.ty(x), b.ty(x).with_scalar(Scalar::I32));
    let bits = b.bitcast(words, x);
    let magnitude = b.op_const(Op::And, bits, 0x7fff_ffff);
    let kept = b.op_const(Op::UShr, magnitude, DROPPED_BITS);
    let odd = b.op_const(Op::And, kept, 1);
    let nudge = b.op_const(Op::IAdd, odd, (1 << (DROPPED_BITS - 1)) - 1);
    let nudged = b.op(Op::IAdd, &[magnitude, nudge]);
    let rounded = b.op_const(Op::And, nudged, u64::MAX << DROPPED_BITS);
    let exceptions = [
        (Op::ULt, magnitude, LEAST_NORMAL, 0),
        (Op::UGe, rounded, OVERFLOW, INFINITY),
        (Op::UGt, magnitude, INFINITY, QUIET_NAN),
    ];
    let result = exceptions.into_iter().fold(rounded, |result, (compare, value, bound, instead)| {
        let (applies, instead) = (b.op_const(compare, value, bound), b.constant(words, instead));
        b.select(applies, instead, result)
    });
    let sign = b.op_const(Op::And, bits, 0x8000_0000);
    let signed = b.op(Op::Or, &[result, sign]);
    b.bitcast(ty, signed)
}

/// Rounds to a number that `f16` holds exactly, so that the conversion after it has nothing left to round.
pub(super) fn round_to_half(b: &mut Builder, x: Value, rounding: Op) -> Value {
    const FRACTION_BITS: i64 = 10;
    const GREATEST: f64 = 65504.0;
    b.flags |= Flags::PRECISE;
    let (ty, format) = (b.ty(x), HighWord::of(b.ty(x).scalar()));
    let lanes = b.lanes(x);
    let round_lane = |lane| {
        let (_, high) = format.split(b, lane);
        let magnitude = b.op_const(Op::And, high, 0x7fff_ffff);
        let biased = b.op_const(Op::UShr, magnitude, format.fraction_bits);
        let exponent = b.op_const(Op::ISub, biased, format.bias as u64);
        let exponent = clamp_signed(b, exponent, -14, 15);
        let last_place = b.op_const(Op::ISub, exponent, FRACTION_BITS as u64);
        let lift = b.op(Op::INeg, &[last_place]);
        let [up, down] = [lift, last_place].map(|exponent| format.power_of_two(b, exponent));
        let lifted = b.op(Op::FMul, &[lane, up]);
        let whole = b.op(rounding, &[lifted]);
        b.op(Op::FMul, &[whole, down])
    };
    let lanes: Values = lanes.into_iter().map(round_lane).collect();
    let rounded = b.construct(&lanes);
    let (magnitude, greatest, zero) = (b.op(Op::FAbs, &[rounded]), b.float(ty, GREATEST), b.float(ty, 0.0));
    let (overflows, is_negative) = (b.op(Op::FOrdGt, &[magnitude, greatest]), b.op(Op::FOrdLt, &[x, zero]));
    let limit = if rounding == Op::Trunc { GREATEST } else { f64::INFINITY };
    let [above, below] = [limit, -limit].map(|limit| b.float(ty, limit));
    let limit = b.select(is_negative, below, above);
    let (limited, is_infinite) = (b.select(overflows, limit, rounded), b.op(Op::IsInf, &[x]));
    let exact = b.select(is_infinite, x, limited);
    b.convert(Op::FConvert, Scalar::F16, exact)
}
