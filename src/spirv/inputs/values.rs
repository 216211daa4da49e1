//! The kinds of number that a set of inputs is made of.

use super::roles::Compared;
use crate::dice::Dice;
use crate::module::Number;
use shadewright_vocabulary::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Floats {
    /// Between 0 and 1, as colours and coordinates are.
    Unit,
    /// Between 0 and 4.
    Positive,
    /// Between -2 and 2.
    Signed,
    /// Up to 127 in size, many of them whole.
    Wide,
    /// Half are zeros, ones and powers of two.
    Neutral,
    /// A quarter are infinities, NaNs, denormals and the ends of types.
    Boundary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Integers {
    Zero,
    One,
    /// What ends a list, and a count that is signed.
    AllOnes,
    /// 0 or 1.
    Flags,
    /// 1 to 3.
    Small,
    /// 0 to 7.
    Low,
    /// 8 to 64, so that most lanes pass a test against a count.
    Counts,
    /// 256, which is a whole number of most tiles and blocks.
    Tile,
    /// At or next to what the code compares with.
    Compared,
    /// Up to 40, and some negative.
    Moderate,
    Any,
    Boundary,
}

/// What the numbers of one set are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Style {
    pub floats: Floats,
    /// The integers that indices and loops depend on.
    pub steering: Integers,
    pub data: Integers,
}

impl Style {
    pub const fn new(floats: Floats, steering: Integers, data: Integers) -> Self {
        Self { floats, steering, data }
    }

    pub fn number(self, dice: &mut Dice, number: Number, steers: bool, compared: &Compared) -> u64 {
        match (number.scalar.is_float(), steers, self.floats) {
            (true, true, Floats::Wide | Floats::Neutral | Floats::Boundary) => Floats::Unit.draw(dice, number.scalar),
            (true, _, Floats::Wide) if !compared.floats.is_empty() && dice.chance(40) => {
                number.scalar.float_bits(dice.pick(&compared.floats) * dice.pick(&[0.75, 1.25, 1.25, 5.0]))
            }
            (true, _, floats) => floats.draw(dice, number.scalar),
            (false, true, _) => self.steering.draw(dice, number.scalar, compared),
            (false, false, _) => self.data.draw(dice, number.scalar, compared),
        }
    }

    /// A matrix of moderate numbers is near the identity, so that it has an inverse and keeps points in view.
    pub fn matrix_element(self, dice: &mut Dice, scalar: Scalar, is_on_diagonal: bool) -> u64 {
        let bits = self.floats.draw(dice, scalar);
        let value = scalar.float_value(bits);
        match self.floats {
            Floats::Wide | Floats::Neutral | Floats::Boundary => bits,
            _ if is_on_diagonal => scalar.float_bits(0.75 + value.abs() / 2.0),
            _ => scalar.float_bits(value / 8.0),
        }
    }
}

impl Floats {
    pub fn draw(self, dice: &mut Dice, scalar: Scalar) -> u64 {
        // An odd multiple of 1/1024 fits every float type, and is never what a shader's thresholds are.
        let unit = f64::from(2 * dice.range(16..=495) + 1) / 1024.0;
        match self {
            Self::Unit => scalar.float_bits(unit),
            Self::Positive => scalar.float_bits(4.0 * unit),
            Self::Wide => dice.moderate(scalar),
            Self::Neutral if dice.chance(50) => dice.neutral(scalar),
            Self::Boundary if dice.chance(25) => dice.boundary(scalar),
            Self::Signed | Self::Neutral | Self::Boundary => scalar.float_bits(4.0 * unit - 2.0),
        }
    }
}

impl Integers {
    pub fn draw(self, dice: &mut Dice, scalar: Scalar, compared: &Compared) -> u64 {
        let bits = match self {
            Self::Zero => 0,
            Self::One => 1,
            Self::AllOnes => u64::MAX,
            Self::Flags => dice.below(2).into(),
            Self::Small => dice.range(1..=3).into(),
            Self::Compared if !compared.integers.is_empty() => {
                dice.pick(&compared.integers).wrapping_add_signed(dice.pick(&[0, 0, 0, 0, 1, -1]))
            }
            Self::Low | Self::Compared => dice.below(8).into(),
            Self::Counts => dice.range(8..=64).into(),
            Self::Tile => 256,
            Self::Moderate => dice.moderate(scalar),
            Self::Any => dice.bits(),
            Self::Boundary => dice.boundary(scalar),
        };
        bits & scalar.mask()
    }

    /// A kind that is likelier to keep an index in range and a loop short.
    pub fn tamer(self) -> Self {
        match self {
            Self::Any | Self::Boundary => Self::Moderate,
            Self::Moderate | Self::Tile | Self::Counts | Self::Compared | Self::Low => Self::Small,
            Self::Small => Self::Flags,
            Self::Flags | Self::Zero => Self::One,
            Self::One | Self::AllOnes => Self::Zero,
        }
    }
}
