//! Numbers at the edges of their types, and streams that give them to one instruction after another.

use super::{Writer, code};
use shadewright_recompiler::ir::Scalar;
use shadewright_spirv::dice::Dice;

/// The lanes of such a stream. Each reads a pair of words that is one further into a table.
pub const LANES: u32 = 32;
const PAIRS: u32 = 2 * LANES;
const TABLES: [Scalar; 4] = [Scalar::I32, Scalar::F32, Scalar::F64, Scalar::F16];
const BUFFER: u32 = 5;

/// Near where it, a product or a conversion overflows, underflows or starts to round.
fn float(dice: &mut Dice, exponent_bits: u32, fraction_bits: u32) -> u64 {
    let (top, digits) = ((1i64 << exponent_bits) - 1, i64::from(fraction_bits));
    let bias = top / 2;
    let exponent = match dice.below(10) {
        0..3 => dice.pick(&[0, 0, 1, 2, digits, digits + 1, top - 1, top - 1, top]),
        3..5 => bias + dice.pick(&[0, -1, 1, digits, -digits, -digits - 1, -bias / 2, bias / 2 + 1]),
        5..7 => bias + dice.pick(&[7, 15, 16, 31, 32, 63, 64, -14, -24, -126, -149, 127, 128]),
        _ => bias + i64::from(dice.below(11)) - 4,
    };
    let exponent = if (0..=top).contains(&exponent) { exponent } else { bias };
    let (ones, bits) = ((1 << fraction_bits) - 1, dice.bits());
    let fraction = dice.pick(&[0, 0, 1, ones, ones / 2 + 1, bits & ones, bits & ones, bits & ones & !(ones >> 3)]);
    (bits >> 63 << exponent_bits | exponent as u64) << fraction_bits | fraction
}

fn integer(dice: &mut Dice) -> u64 {
    let field = (dice.below(40) << 8 | dice.below(40)).into();
    let (boundary, bits, small) = (dice.boundary(Scalar::I32), dice.bits() >> 32, dice.below(70).into());
    dice.pick(&[boundary, boundary, boundary, bits, bits, bits & 0xffff, bits & 0x8080_8080, small, field])
}

/// Two words of numbers of one type.
pub fn pair(dice: &mut Dice, scalar: Scalar) -> u64 {
    match scalar {
        Scalar::F64 => float(dice, 11, 52),
        Scalar::F32 => float(dice, 8, 23) << 32 | float(dice, 8, 23),
        Scalar::F16 => (0..4).fold(0, |pair, _| pair << 16 | float(dice, 5, 10)),
        _ => integer(dice) << 32 | integer(dice),
    }
}

impl Writer {
    /// Points R48 and R49 at the lane's first pair. R26 must hold the lane's number.
    pub(super) fn set_up_edges(&mut self) {
        let pairs = TABLES.iter().flat_map(|&scalar| [scalar; PAIRS as usize]).map(|it| pair(&mut self.dice, it));
        let words: String = pairs.map(|pair| format!(" {:#x} {:#x}", pair as u32, pair >> 32)).collect();
        self.directives.insert(format!(".buffer {BUFFER}{words}"));
        let [low, high] = self.address_of(BUFFER);
        code!(self, "LOP.AND R31, R26, 31", "ISCADD.CC R48, R31, {low}, 3", "IADD.X R49, RZ, {high}");
    }

    /// Fills an even register and the next.
    pub(super) fn load_edges(&mut self, register: u32, scalar: Scalar) {
        let table = TABLES.iter().position(|&own| own == scalar).unwrap_or(0) as u32;
        let offset = 8 * (PAIRS * table + self.dice.below(PAIRS - LANES));
        code!(self, "LDG.E.64 R{register}, [R48+{offset:#x}]");
    }
}
