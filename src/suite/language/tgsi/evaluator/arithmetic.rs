//! The instructions on 32-bit channels that take or give integers.

use crate::language::textual::float::{OPEN, SINGLE, Vector, word};
use half::f16;
use shadewright_recompiler::front::tgsi::syntax::Opcode::{self, *};
use shadewright_spirv::machine::Cell;
use std::array::from_fn;

pub fn truth(holds: bool) -> u32 {
    if holds { u32::MAX } else { 0 }
}

/// Whether the modifiers of an instruction's nth source are those of an integer.
pub fn takes_integer(opcode: Opcode, nth: usize) -> bool {
    match opcode {
        Ucmp => nth == 0,
        Ldexp | Dldexp | InterpSample => nth == 1,
        Uarl | I2f | U2f | I2d | U2d | I2i64 | U2i64 | Uif | Switch | Txf | TxfLz | Txq | Up2h | Up2us | Up4b
        | Up4ub => true,
        _ => (Not..=Bfi).contains(&opcode) || opcode.is_memory() && (opcode, nth) != (Atomfadd, 2),
    }
}

/// `None` if it is not one of these instructions.
pub fn compute(opcode: Opcode, sources: [Vector; 4]) -> Option<Vector> {
    let [a, b, c, _] = sources;
    let each = |channel: &dyn Fn(usize) -> Option<Cell>| from_fn(|n| channel(n).unwrap_or(OPEN));
    Some(match opcode {
        Uarl => a,
        Ucmp => each(&|n| Some(if word(a[n])? != 0 { b[n] } else { c[n] })),
        Fseq | Fsne | Fslt | Fsge => each(&|n| Some(compare(opcode, SINGLE.value(a[n])?, SINGLE.value(b[n])?))),
        Arl => each(&|n| signed(SINGLE.value(a[n])?.floor())),
        Arr => each(&|n| signed(SINGLE.value(a[n])?.round_ties_even())),
        F2i => each(&|n| signed(SINGLE.value(a[n])?)),
        F2u => each(&|n| unsigned(SINGLE.value(a[n])?)),
        I2f => each(&|n| Some(Cell::float(word(a[n])? as i32 as f32))),
        U2f => each(&|n| Some(Cell::float(word(a[n])? as f32))),
        Ldexp => each(&|n| scaled(SINGLE.value(a[n])?, word(b[n])? as i32)),
        Pk2h => {
            each(&|_| pack(&a[..2], |x| Some(f16::from_f64(x)).filter(|it| !it.is_nan()).map(|it| it.to_bits().into())))
        }
        Pk2us => each(&|_| pack(&a[..2], |x| normalised(x, 0.0, 65535.0))),
        Pk4b => each(&|_| pack(&a, |x| normalised(x, -1.0, 127.0))),
        Pk4ub => each(&|_| pack(&a, |x| normalised(x, 0.0, 255.0))),
        Up2h => each(&|n| Some(SINGLE.rounded(f16::from_bits((word(a[0])? >> (n % 2 * 16)) as u16).into()))),
        Up2us => each(&|n| Some(SINGLE.about(f64::from((word(a[0])? >> (n % 2 * 16)) as u16) / 65535.0))),
        Up4b => each(&|n| Some(SINGLE.about((f64::from((word(a[0])? >> (n * 8)) as i8) / 127.0).max(-1.0)))),
        Up4ub => each(&|n| Some(SINGLE.about(f64::from((word(a[0])? >> (n * 8)) as u8) / 255.0))),
        _ if (Not..=Bfi).contains(&opcode) => each(&|n| {
            let [a, b, c, d] = sources.map(|source| word(source[n]));
            integer(opcode, [a?, b?, c?, d?]).map(Cell::word)
        }),
        _ => return None,
    })
}

pub fn compare(opcode: Opcode, a: f64, b: f64) -> Cell {
    Cell::word(truth(match opcode {
        Fseq | Dseq => a == b,
        Fsne | Dsne => a != b,
        Fslt | Dslt => a < b,
        _ => a >= b,
    }))
}

pub fn signed(value: f64) -> Option<Cell> {
    (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&value.trunc()).then_some(Cell::word(value as i32 as u32))
}

pub fn unsigned(value: f64) -> Option<Cell> {
    (0.0..=f64::from(u32::MAX)).contains(&value).then_some(Cell::word(value as u32))
}

/// As in GLSL, what overflows or becomes a denormal is open.
fn scaled(value: f64, exponent: i32) -> Option<Cell> {
    let result = libm::scalbn(value, exponent);
    let is_ordinary = value == 0.0 || (value as f32).is_normal() && (result as f32).is_normal();
    (is_ordinary && exponent.unsigned_abs() <= 126).then(|| SINGLE.rounded(result))
}

/// Which way a half rounds is open.
fn normalised(value: f64, least: f64, scale: f64) -> Option<u32> {
    let steps = value.clamp(least, 1.0) * scale;
    ((steps.abs().fract() - 0.5).abs() > 0.01).then_some(steps.round() as i32 as u32)
}

/// The first is in the lowest bits.
fn pack(cells: &[Cell], encode: impl Fn(f64) -> Option<u32>) -> Option<Cell> {
    let (width, mut packed) = (32 / cells.len(), 0);
    for (index, &cell) in cells.iter().enumerate() {
        packed |= (encode(SINGLE.value(cell)?)? & ((1 << width) - 1)) << (index * width);
    }
    Some(Cell::word(packed))
}

/// `None` if the result is undefined.
fn integer(opcode: Opcode, [a, b, c, d]: [u32; 4]) -> Option<u32> {
    let (signed_a, signed_b) = (a as i32, b as i32);
    let highest = |bits: u32| bits.checked_ilog2().unwrap_or(u32::MAX);
    let field =
        |offset: u32, bits: u32| (offset.checked_add(bits)? <= 32).then(|| (((1u64 << bits) - 1) << offset) as u32);
    Some(match opcode {
        Not => !a,
        Ineg => a.wrapping_neg(),
        Iabs => signed_a.unsigned_abs(),
        Issg => signed_a.signum() as u32,
        Brev => a.reverse_bits(),
        Popc => a.count_ones(),
        Lsb => highest(a & a.wrapping_neg()),
        Imsb => highest(if signed_a < 0 { !a } else { a }),
        Umsb => highest(a),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << (b % 32),
        Ishr => (signed_a >> (b % 32)) as u32,
        Ushr => a >> (b % 32),
        Uadd => a.wrapping_add(b),
        Umul => a.wrapping_mul(b),
        Umad => a.wrapping_mul(b).wrapping_add(c),
        ImulHi => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
        UmulHi => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Idiv => signed_a.checked_div(signed_b)? as u32,
        Mod => signed_a.checked_rem(signed_b)? as u32,
        Udiv => a.checked_div(b).unwrap_or(u32::MAX),
        Umod => a.checked_rem(b).unwrap_or(u32::MAX),
        Imin => signed_a.min(signed_b) as u32,
        Imax => signed_a.max(signed_b) as u32,
        Umin => a.min(b),
        Umax => a.max(b),
        Islt => truth(signed_a < signed_b),
        Isge => truth(signed_a >= signed_b),
        Uslt => truth(a < b),
        Usge => truth(a >= b),
        Useq => truth(a == b),
        Usne => truth(a != b),
        Ibfe | Ubfe if field(b, c)? == 0 => 0,
        Ibfe => (signed_a << (32 - b - c) >> (32 - c)) as u32,
        Ubfe => a << (32 - b - c) >> (32 - c),
        Bfi => b.unbounded_shl(c) & field(c, d)? | a & !field(c, d)?,
        _ => return None,
    })
}
