//! Gives each module a taste of its own, so that some lack a feature altogether and others are full of it.
//!
//! Optimisers give up on code that has anything which they do not handle. An even mix would nearly always have that.

use super::{Generator, ratios};
use crate::dice::Dice;

/// What the weights of a choice are multiplied by, in one module.
const FACTORS: [u32; 6] = [0, 0, 1, 1, 1, 4];

#[derive(Clone, Copy)]
pub(super) struct Mix {
    /// Without one, every weight stays as it is.
    taste: Option<u64>,
    /// No number is narrower or wider than 32 bits, but where a statement is about that.
    pub has_only_words: bool,
    /// Buffers have gaps that their layout does not ask for.
    pub has_gaps: bool,
    /// These are in percent: of operands, and of operations on floats.
    pub mixed_signedness: u32,
    pub relaxed_precision: u32,
    pub no_contraction: u32,
}

/// A list of choices whose weights vary from module to module.
#[derive(Clone, Copy)]
pub(super) enum Menu {
    Statements,
    Steps,
    Variables,
    Leaves,
    Shapes,
    Integers,
    Floats,
    Truths,
    Conditions,
    Loops,
}

impl Mix {
    pub fn new(dice: &mut Dice) -> Self {
        Self {
            taste: (!dice.chance(ratios::EVEN_MIX)).then(|| dice.bits()),
            has_only_words: dice.chance(ratios::ONLY_WORDS),
            has_gaps: dice.chance(ratios::GAPS),
            mixed_signedness: dice.pick(&ratios::MIXED_SIGNEDNESS),
            relaxed_precision: dice.pick(&ratios::RELAXED_PRECISION),
            no_contraction: dice.pick(&ratios::NO_CONTRACTION),
        }
    }

    fn factor(self, menu: Menu, position: usize) -> u32 {
        self.taste.map_or(1, |taste| Dice::keyed(&[taste, menu as u64, position as u64]).pick(&FACTORS))
    }
}

impl Generator {
    /// Each item has its weight, and says whether it applies. One must.
    pub fn choose<T: Copy>(&mut self, menu: Menu, items: &[(u32, bool, T)]) -> T {
        let plain: Vec<_> =
            items.iter().map(|&(weight, applies, item)| (if applies { weight } else { 0 }, item)).collect();
        let to_taste: Vec<_> =
            plain.iter().enumerate().map(|(at, &(weight, item))| (weight * self.mix.factor(menu, at), item)).collect();
        let is_left_a_choice = to_taste.iter().any(|&(weight, _)| weight > 0);
        self.dice.weighted(if is_left_a_choice { &to_taste } else { &plain })
    }
}
