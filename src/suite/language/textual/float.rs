//! Floats of either width as cells, and the latitude that the specifications give to arithmetic on them.

use shadewright_spirv::machine::{Cell, State};

pub const OPEN: Cell = Cell::UNSPECIFIED;

/// The four channels of a register.
pub type Vector = [Cell; 4];

pub fn word(cell: Cell) -> Option<u32> {
    cell.is_known().then_some(cell.bits() as u32)
}

/// A float type, by its width in bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Float(u32);

pub const SINGLE: Float = Float(32);
pub const DOUBLE: Float = Float(64);

impl Float {
    /// `None` unless it is one number or a NaN.
    pub fn value(self, cell: Cell) -> Option<f64> {
        match cell.state() {
            State::Known if self == SINGLE => Some(f32::from_bits(cell.bits() as u32).into()),
            State::Known => Some(f64::from_bits(cell.bits())),
            _ => cell.is_nan(self.0).then_some(f64::NAN),
        }
    }

    /// The nearest float.
    pub fn rounded(self, value: f64) -> Cell {
        match self {
            _ if value.is_nan() => Cell::any_nan(self.0),
            SINGLE => Cell::float(value as f32),
            _ => Cell::known(value.to_bits()),
        }
    }

    /// As [`Float::rounded`], where nothing says which sign a zero has.
    pub fn of_any_zero(self, value: f64) -> Cell {
        if value == 0.0 { Cell::between(self.0, 1 << (self.0 - 1), 0) } else { self.rounded(value) }
    }

    /// Within some roundings of numbers as large as `scale`. It is open where one of those could overflow.
    pub fn near(self, value: f64, scale: f64, roundings: f64) -> Cell {
        let (epsilon, least, greatest) = match self {
            SINGLE => (f32::EPSILON.into(), f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (f64::EPSILON, f64::MIN_POSITIVE, f64::MAX),
        };
        let error = scale.abs() * epsilon * roundings + least;
        let fits = value.is_finite() && scale.abs() < greatest / 4.0;
        if fits { Cell::covering(self.0, value - error, value + error) } else { OPEN }
    }

    /// The result of a function that need not be rounded correctly.
    pub fn about(self, value: f64) -> Cell {
        self.near(value, value, 4.0)
    }

    /// A sum of products, in any order and fused or not.
    pub fn sum(self, terms: &[f64]) -> Cell {
        self.near(terms.iter().sum(), terms.iter().map(|term| term.abs()).sum(), terms.len() as f64)
    }

    pub fn negated(self, cell: Cell) -> Cell {
        match cell.bounds(self.0) {
            Some([low, high]) if !cell.is_known() => Cell::covering(self.0, -high, -low),
            _ => self.value(cell).map_or(OPEN, |value| self.rounded(-value)),
        }
    }

    pub fn absolute(self, cell: Cell) -> Cell {
        self.value(cell).map_or(OPEN, |value| self.rounded(value.abs()))
    }

    /// What becomes of a NaN, and of the sign of -0, is open.
    pub fn saturated(self, cell: Cell) -> Cell {
        let Some([low, high]) = cell.bounds(self.0) else { return OPEN };
        let least = if low <= 0.0 && high >= 0.0 && low.is_sign_negative() { -0.0 } else { low.clamp(0.0, 1.0) };
        Cell::covering(self.0, least, if high == 0.0 { 0.0 } else { high.clamp(0.0, 1.0) })
    }

    /// The lesser or the greater of two numbers.
    fn extreme(self, a: f64, b: f64, takes_first: bool) -> Cell {
        match if takes_first { a } else { b } {
            _ if a.is_nan() || b.is_nan() => OPEN,
            chosen if a == b && a.to_bits() != b.to_bits() => self.of_any_zero(chosen),
            chosen => self.rounded(chosen),
        }
    }

    /// One channel of an instruction that works on each by itself, by the name of its 32-bit form. `None` if there is
    /// no such instruction.
    pub fn channel(self, name: &str, [a, b, c]: [f64; 3]) -> Option<Cell> {
        let truth = |holds: bool| self.rounded(f64::from(u8::from(holds)));
        Some(match name {
            "ABS" => self.rounded(a.abs()),
            "NEG" => self.rounded(-a),
            "ADD" => self.rounded(a + b),
            "SUB" => self.rounded(a - b),
            "MUL" => self.rounded(a * b),
            "DIV" => self.about(a / b),
            "MAD" => self.sum(&[a * b, c]),
            "FMA" if self == SINGLE => self.rounded((a as f32).mul_add(b as f32, c as f32).into()),
            "FMA" => self.rounded(a.mul_add(b, c)),
            "LRP" => self.near(a * b + (1.0 - a) * c, (1.0 + a.abs()) * (1.0 + b.abs() + c.abs()), 4.0),
            "MIN" => self.extreme(a, b, a < b),
            "MAX" => self.extreme(a, b, a > b),
            "FRC" => self.fraction(a),
            "FLR" => self.rounded(a.floor()),
            "CEIL" => self.rounded(a.ceil()),
            "TRUNC" => self.rounded(a.trunc()),
            "ROUND" => self.rounded(a.round_ties_even()),
            "SSG" if a.is_nan() => OPEN,
            "SSG" => self.of_any_zero(if a == 0.0 { 0.0 } else { a.signum() }),
            "SLT" => truth(a < b),
            "SLE" => truth(a <= b),
            "SGT" => truth(a > b),
            "SGE" => truth(a >= b),
            "SEQ" => truth(a == b),
            "SNE" => truth(a != b),
            "RCP" => self.about(1.0 / a),
            "RSQ" => self.about(1.0 / a.sqrt()),
            "SQRT" => self.about(a.sqrt()),
            _ => return None,
        })
    }

    /// Just below a whole number the difference rounds to 1, which ARB programs must not give.
    fn fraction(self, value: f64) -> Cell {
        let fraction = self.rounded(value - value.floor());
        if fraction == self.rounded(1.0) { self.about(1.0) } else { fraction }
    }
}
