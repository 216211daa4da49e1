//! Constants, both ways: `7` is an `i32`, `1.5` an `f32`, and the rest name their type, as in `f16x2(0.5, 0x7e01)`.

use super::lexer::{Cursor, Parsed, Token, unsigned};
use crate::ir::{Scalar, Type};
use std::fmt::{self, Write};

/// Integers further from zero than this read better as bits.
const DECIMAL_LIMIT: i64 = 0xffff;

pub fn print(out: &mut impl Write, ty: Type, lanes: &[u64]) -> fmt::Result {
    let scalar = ty.scalar();
    if ty == Type::BOOL || ty == Type::I32 || ty == Type::F32 && !scalar.float_value(lanes[0]).is_nan() {
        return print_lane(out, scalar, lanes[0]);
    }
    let is_splat = lanes.iter().all(|&bits| bits == lanes[0]);
    write!(out, "{ty}(")?;
    for (lane, &bits) in lanes.iter().enumerate().take(if is_splat { 1 } else { lanes.len() }) {
        out.write_str(if lane == 0 { "" } else { ", " })?;
        print_lane(out, scalar, bits)?;
    }
    out.write_char(')')
}

pub fn print_lane(out: &mut impl Write, scalar: Scalar, bits: u64) -> fmt::Result {
    let value = scalar.float_value(bits);
    match scalar {
        _ if bits > scalar.mask() => write!(out, "{bits:#x}"),
        Scalar::Bool => write!(out, "{}", bits != 0),
        _ if scalar.is_int() && (-DECIMAL_LIMIT..=DECIMAL_LIMIT).contains(&scalar.signed(bits)) => {
            write!(out, "{}", scalar.signed(bits))
        }
        _ if scalar.is_int() || value.is_nan() => write!(out, "{bits:#x}"),
        Scalar::F16 => {
            let rounded = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse::<f64>().ok());
            let shortest = rounded.into_iter().find(|&short| scalar.float_bits(short) == bits);
            write!(out, "{:?}", shortest.unwrap_or(value))
        }
        Scalar::F32 => write!(out, "{:?}", value as f32),
        _ => write!(out, "{value:?}"),
    }
}

/// The type of a constant and the bits of its lanes.
pub fn parse(cursor: &mut Cursor<'_>) -> Parsed<(Type, [u64; 4])> {
    let first = cursor.take();
    let Some(ty) = first.as_type().filter(|ty| !ty.is_matrix()) else {
        let magnitude = first.text.strip_prefix('-').unwrap_or(first.text);
        let scalar = match magnitude {
            "true" | "false" => Scalar::Bool,
            _ if magnitude.starts_with("0x") || is_digits(magnitude) => Scalar::I32,
            _ if magnitude.parse::<f32>().is_ok() => Scalar::F32,
            _ => return Err(first.unexpected("a value or a constant")),
        };
        return Ok((Type::of(scalar), [parse_lane(first, scalar)?; 4]));
    };
    cursor.expect("(")?;
    let mut lanes = [parse_lane(cursor.take(), ty.scalar())?; 4];
    if !cursor.peek().is(")") {
        for lane in &mut lanes[1..ty.lanes() as usize] {
            cursor.expect(",")?;
            *lane = parse_lane(cursor.take(), ty.scalar())?;
        }
    }
    cursor.expect(")")?;
    Ok((ty, lanes))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn parse_lane(token: Token<'_>, scalar: Scalar) -> Parsed<u64> {
    let bits = match (scalar, token.text.strip_prefix('-')) {
        (Scalar::Bool, _) => token.text.parse::<bool>().ok().map(u64::from),
        (_, None) if scalar.is_int() || token.text.starts_with("0x") => {
            unsigned(token.text).filter(|&bits| bits <= scalar.mask())
        }
        (_, Some(magnitude)) if scalar.is_int() => unsigned(magnitude)
            .filter(|&magnitude| magnitude <= scalar.sign_bit())
            .map(|magnitude| magnitude.wrapping_neg() & scalar.mask()),
        _ => parse_float(token.text, scalar),
    };
    bits.ok_or_else(|| token.unexpected(&format!("a constant that fits `{scalar}`")))
}

/// `None` also for digits that would round to infinity.
fn parse_float(text: &str, scalar: Scalar) -> Option<u64> {
    let value = if scalar == Scalar::F32 { text.parse::<f32>().ok()?.into() } else { text.parse::<f64>().ok()? };
    if value.is_nan() {
        // Spelt out, since the language leaves the bits of a NaN open.
        let infinity = scalar.float_bits(f64::INFINITY);
        let sign = if text.starts_with('-') { scalar.sign_bit() } else { 0 };
        return Some(sign | infinity | infinity >> 1);
    }
    let bits = scalar.float_bits(value);
    let overflows = scalar.float_value(bits).is_infinite() && text.contains(|c: char| c.is_ascii_digit());
    (!overflows).then_some(bits)
}
