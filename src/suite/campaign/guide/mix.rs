//! Shares the cases out among the ways to make one, by the new edges that each has brought of late.

use super::pool::OVERHEAD_WORDS;
use shadewright_spirv::dice::Dice;

/// In percent. No way is ever given up, since each finds what the others cannot.
const LEAST_SHARE: u32 = 6;
/// What is left of a result's weight after each further case of its way.
const MEMORY: f64 = 0.99;
/// One case may open a whole pass, which says little about the next.
const MOST_EDGES_COUNTED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// The case of its number, as an unguided campaign has it.
    Fresh,
    /// A kept case that its generator makes again, with other statements among its own.
    Variation,
    /// A kept case with a few mutations, which stays near that one's edges.
    LightMutant,
    /// One with dozens, which has more that is new for the cost of a run.
    HeavyMutant,
}

impl Way {
    const ALL: [Self; 4] = [Self::Fresh, Self::Variation, Self::LightMutant, Self::HeavyMutant];

    /// For each word of a module. A mutant is also validated and run while it is made.
    fn cost(self) -> f64 {
        match self {
            Self::Fresh | Self::Variation => 1.0,
            Self::LightMutant => 1.5,
            Self::HeavyMutant => 1.8,
        }
    }
}

/// Work is reckoned from words and not by the clock, so that the machine's load decides nothing.
#[derive(Clone, Copy, Default)]
struct Yield {
    edges: f64,
    work: f64,
}

#[derive(Default)]
pub struct Mix([Yield; Way::ALL.len()]);

impl Mix {
    pub fn add(&mut self, way: Way, new_edges: usize, words: usize) {
        let Yield { edges, work } = &mut self.0[way as usize];
        *edges = *edges * MEMORY + new_edges.min(MOST_EDGES_COUNTED) as f64;
        *work = *work * MEMORY + way.cost() * (words + OVERHEAD_WORDS) as f64;
    }

    pub fn choose(&self, dice: &mut Dice) -> Way {
        // A way that has not been tried, or has long found nothing, still has one edge to its name.
        let rates = self.0.map(|Yield { edges, work }| (edges + 1.0) / (work + OVERHEAD_WORDS as f64));
        // The square gives the best way most of the cases.
        let weights = rates.map(|rate| rate * rate);
        let for_each = f64::from(100 - LEAST_SHARE * Way::ALL.len() as u32) / weights.iter().sum::<f64>();
        dice.weighted(&Way::ALL.map(|way| (LEAST_SHARE + (for_each * weights[way as usize]) as u32, way)))
    }
}

#[cfg(test)]
mod tests {
    use super::{Mix, Way};
    use shadewright_spirv::dice::Dice;

    #[test]
    fn most_cases_go_to_the_way_that_finds_edges_now_and_some_to_each_other() {
        let (mut mix, mut dice) = (Mix::default(), Dice::keyed(&[1]));
        for fruitful in [Way::Fresh, Way::HeavyMutant] {
            let mut counts = [0; Way::ALL.len()];
            for _ in 0..2000 {
                let way = mix.choose(&mut dice);
                mix.add(way, usize::from(way == fruitful), 1000);
                counts[way as usize] += 1;
            }
            assert!(counts[fruitful as usize] > 1000 && counts.iter().all(|&count| count > 60), "{counts:?}");
        }
    }
}
