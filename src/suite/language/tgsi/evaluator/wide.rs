//! The instructions on doubles and 64-bit integers. A register holds two: one in xy and one in zw.

use super::arithmetic::{compare, signed, truth, unsigned};
use crate::language::textual::float::{DOUBLE, OPEN, SINGLE, Vector, word};
use shadewright_recompiler::front::tgsi::syntax::Opcode::{self, *};
use shadewright_spirv::machine::Cell;
use std::array::from_fn;

pub fn is_wide(opcode: Opcode) -> bool {
    (F2d..=U64mod).contains(&opcode)
}

/// The type of a source of 64 bits.
#[derive(PartialEq, Eq)]
pub enum Wide {
    Double,
    Integer,
}

/// `None` if an instruction's nth source has 32 bits.
pub fn source_type(opcode: Opcode, nth: usize) -> Option<Wide> {
    match opcode {
        _ if !is_wide(opcode) => None,
        F2d | I2d | U2d | F2u64 | F2i64 | U2i64 | I2i64 => None,
        Dldexp | U64shl | I64shr | U64shr if nth == 1 => None,
        _ if opcode.name().starts_with('D') => Some(Wide::Double),
        _ => Some(Wide::Integer),
    }
}

pub fn join(vector: Vector) -> [Cell; 2] {
    from_fn(|pair| Cell::from_halves([vector[2 * pair], vector[2 * pair + 1]], 32))
}

pub fn split(pairs: [Cell; 2]) -> Vector {
    from_fn(|channel| pairs[channel / 2].half(32, channel % 2))
}

/// The register of results, of which `mask` says which are written.
pub fn compute(opcode: Opcode, sources: [Vector; 4], mask: u8) -> Vector {
    let results = [0, 1].map(|pair| {
        let operand = |nth: usize| match (source_type(opcode, nth), nth) {
            (Some(_), _) => join(sources[nth])[pair],
            (None, 0) => sources[0][pair],
            // Gallium's documentation takes a shift's second count from y, and its interpreter from z.
            (None, _) if opcode != Dldexp && pair == 1 && sources[nth][1] != sources[nth][2] => OPEN,
            (None, _) => sources[nth][2 * pair],
        };
        one_result(opcode, from_fn(operand)).unwrap_or(OPEN)
    });
    let nth_written = |channel: usize| (mask % (1 << channel)).count_ones() as usize;
    let in_order = |channel: usize| results.get(nth_written(channel)).copied().unwrap_or(OPEN);
    match opcode {
        D2f | D2i | D2u | U642f | I642f => from_fn(in_order),
        // The documentation has the results in x and z. For other masks, hosts differ on which pair a channel takes.
        Dslt | Dsge | Dseq | Dsne | U64seq | U64sne | I64slt | U64slt | I64sge | U64sge => {
            from_fn(|channel| if in_order(channel) == results[channel / 2] { in_order(channel) } else { OPEN })
        }
        _ => split(results),
    }
}

/// What DFRACEXP gives its second destination.
pub fn exponent(source: Vector) -> Vector {
    let value = DOUBLE.value(join(source)[0]).filter(|value| value.is_normal() || *value == 0.0);
    [value.map_or(OPEN, |value| Cell::word(libm::frexp(value).1 as u32)); 4]
}

/// `None` if it is open.
fn one_result(opcode: Opcode, [a, b, c]: [Cell; 3]) -> Option<Cell> {
    let (double, long) = (|cell| DOUBLE.value(cell), |cell: Cell| cell.is_known().then_some(cell.bits()));
    let is_ordinary = |value: f64| value.is_normal() || value == 0.0;
    Some(match opcode {
        F2d => DOUBLE.rounded(SINGLE.value(a)?),
        I2d => DOUBLE.rounded((word(a)? as i32).into()),
        U2d => DOUBLE.rounded(word(a)?.into()),
        D2f => SINGLE.rounded(double(a)?),
        D2i => signed(double(a)?)?,
        D2u => unsigned(double(a)?)?,
        F2i64 => signed_long(SINGLE.value(a)?)?,
        D2i64 => signed_long(double(a)?)?,
        F2u64 => unsigned_long(SINGLE.value(a)?)?,
        D2u64 => unsigned_long(double(a)?)?,
        U2i64 => Cell::known(word(a)?.into()),
        I2i64 => Cell::known(i64::from(word(a)? as i32) as u64),
        U642f => Cell::float(long(a)? as f32),
        I642f => Cell::float(long(a)? as i64 as f32),
        U642d => DOUBLE.rounded(long(a)? as f64),
        I642d => DOUBLE.rounded(long(a)? as i64 as f64),
        Dslt | Dsge | Dseq | Dsne => compare(opcode, double(a)?, double(b)?),
        Dldexp => {
            let (value, exponent) = (double(a)?, word(b)? as i32);
            let result = libm::scalbn(value, exponent);
            let is_defined =
                exponent.unsigned_abs() <= 1022 && (value == 0.0 || value.is_normal() && result.is_normal());
            is_defined.then(|| DOUBLE.rounded(result))?
        }
        Dfracexp => DOUBLE.of_any_zero(libm::frexp(double(a).filter(|&value| is_ordinary(value))?).0),
        Dfrac => DOUBLE.channel("FRC", [double(a)?; 3])?,
        _ => match opcode.name().strip_prefix('D') {
            Some(name) => DOUBLE.channel(name, [double(a)?, double(b)?, double(c)?])?,
            None => Cell::known(integer(opcode, long(a)?, long(b)?)?),
        },
    })
}

fn signed_long(value: f64) -> Option<Cell> {
    (i64::MIN as f64..i64::MAX as f64).contains(&value).then_some(Cell::known(value as i64 as u64))
}

fn unsigned_long(value: f64) -> Option<Cell> {
    (0.0..u64::MAX as f64).contains(&value).then_some(Cell::known(value as u64))
}

fn integer(opcode: Opcode, a: u64, b: u64) -> Option<u64> {
    let (signed_a, signed_b) = (a as i64, b as i64);
    Some(match opcode {
        I64abs => signed_a.unsigned_abs(),
        I64ssg => signed_a.signum() as u64,
        I64neg => a.wrapping_neg(),
        U64seq => truth(a == b).into(),
        U64sne => truth(a != b).into(),
        I64slt => truth(signed_a < signed_b).into(),
        U64slt => truth(a < b).into(),
        I64sge => truth(signed_a >= signed_b).into(),
        U64sge => truth(a >= b).into(),
        I64min => signed_a.min(signed_b) as u64,
        U64min => a.min(b),
        I64max => signed_a.max(signed_b) as u64,
        U64max => a.max(b),
        U64add => a.wrapping_add(b),
        U64mul => a.wrapping_mul(b),
        U64shl => a << (b % 64),
        I64shr => (signed_a >> (b % 64)) as u64,
        U64shr => a >> (b % 64),
        I64div => signed_a.checked_div(signed_b)? as u64,
        U64div => a.checked_div(b)?,
        I64mod => signed_a.checked_rem(signed_b)? as u64,
        U64mod => a.checked_rem(b)?,
        _ => return None,
    })
}
