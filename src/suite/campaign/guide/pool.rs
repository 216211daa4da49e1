//! Which cases are kept, and which is mutated next.
//!
//! Each edge that a passing case has reached belongs to exactly one kept case: the first that reached it, until a
//! clearly smaller one reaches all that this one was kept for.

use crate::subject::Edges;
use rustc_hash::{FxHashMap, FxHashSet};
use shadewright_spirv::dice::Dice;

/// A case takes another's place if it has at most so many percent of its words.
const CLEARLY_SMALLER: usize = 80;
/// What any run costs besides its module, in words.
pub const OVERHEAD_WORDS: usize = 500;
/// A case that has been picked so often has half its weight, since its mutants may never reach its rare edges.
const PATIENCE: f64 = 8.0;

struct Entry<T> {
    case: T,
    edges: Edges,
    words: usize,
    picks: u32,
}

impl<T> Entry<T> {
    fn is_needless_beside(&self, reached: &Edges, words: usize) -> bool {
        100 * words <= CLEARLY_SMALLER * self.words && reached.includes(&self.edges)
    }
}

pub struct Pool<T> {
    entries: Vec<Entry<T>>,
    taken: FxHashSet<u32>,
    /// How many runs have reached each edge, whatever came of them.
    runs: FxHashMap<u32, u32>,
}

impl<T> Pool<T> {
    pub fn new() -> Self {
        Self { entries: Vec::new(), taken: FxHashSet::default(), runs: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// It gives the edges that no run had reached.
    pub fn count_run(&mut self, edges: &Edges) -> Vec<u32> {
        let mut new = Vec::new();
        for edge in edges.iter() {
            let runs = self.runs.entry(edge).or_default();
            if *runs == 0 {
                new.push(edge);
            }
            *runs = runs.saturating_add(1);
        }
        new
    }

    /// Those of the edges that no case is kept for.
    pub fn untaken(&self, edges: &Edges) -> Edges {
        edges.iter().filter(|edge| !self.taken.contains(edge)).collect()
    }

    /// Whether a module of this size reaches an edge that no case is kept for, or makes one needless.
    pub fn has_use_for(&self, reached: &Edges, words: usize) -> bool {
        !self.untaken(reached).is_empty() || self.entries.iter().any(|entry| entry.is_needless_beside(reached, words))
    }

    /// Takes out the cases that a module of this size makes needless. It gives them, and the edges to keep it for.
    pub fn make_room(&mut self, reached: &Edges, words: usize) -> (Vec<T>, Edges) {
        let is_needless = |entry: &mut Entry<T>| entry.is_needless_beside(reached, words);
        let needless: Vec<_> = self.entries.extract_if(.., is_needless).collect();
        for edge in needless.iter().flat_map(|entry| entry.edges.iter()) {
            self.taken.remove(&edge);
        }
        (needless.into_iter().map(|entry| entry.case).collect(), self.untaken(reached))
    }

    pub fn insert(&mut self, case: T, edges: Edges, words: usize) {
        self.taken.extend(edges.iter());
        self.entries.push(Entry { case, edges, words, picks: 0 });
    }

    pub fn any(&self, dice: &mut Dice) -> Option<&T> {
        self.entries.get(dice.index(self.entries.len())).map(|entry| &entry.case)
    }

    /// It favours small cases whose edges few runs have reached.
    pub fn pick(&mut self, is_fit: impl Fn(&T) -> bool, dice: &mut Dice) -> Option<&T> {
        let fit: Vec<_> = (0..self.entries.len()).filter(|&position| is_fit(&self.entries[position].case)).collect();
        let weights: Vec<_> = fit.iter().map(|&position| self.weight(&self.entries[position])).collect();
        let mut rest = weights.iter().sum::<f64>() * (dice.bits() as f64 / u64::MAX as f64);
        let mut position = 0;
        while position + 1 < weights.len() && rest >= weights[position] {
            rest -= weights[position];
            position += 1;
        }
        let entry = &mut self.entries[*fit.get(position)?];
        entry.picks += 1;
        Some(&entry.case)
    }

    fn weight(&self, entry: &Entry<T>) -> f64 {
        let rarity = |edge| 1.0 / f64::from(self.runs.get(&edge).copied().unwrap_or(1));
        // Edges come in long chains, so many are not that many times as promising as one.
        let promise = entry.edges.iter().map(rarity).sum::<f64>().sqrt();
        promise / entry.words.saturating_add(OVERHEAD_WORDS) as f64 / (1.0 + f64::from(entry.picks) / PATIENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::Pool;
    use shadewright_spirv::dice::Dice;

    #[test]
    fn a_clearly_smaller_case_takes_over_the_edges_that_it_reaches_in_full() {
        let mut pool = Pool::new();
        pool.insert("first", (0..4).collect(), 1000);
        pool.insert("second", (4..8).collect(), 1000);
        assert!(!pool.has_use_for(&(0..6).collect(), 900));
        assert!(pool.has_use_for(&(0..6).collect(), 500) && pool.has_use_for(&(0..9).collect(), 2000));
        assert_eq!(pool.make_room(&(0..6).collect(), 900), (vec![], (0..0).collect()));
        assert_eq!(pool.make_room(&(0..6).chain([9]).collect(), 500), (vec!["first"], (0..4).chain([9]).collect()));
    }

    #[test]
    fn rare_edges_and_small_cases_are_favoured() {
        let mut pool = Pool::new();
        for (case, words) in [(0, 1000), (1, 1000), (2, 20_000)] {
            pool.insert(case, [case].into_iter().collect(), words);
        }
        for _ in 0..200 {
            pool.count_run(&[1].into_iter().collect());
        }
        let (mut dice, mut picks) = (Dice::keyed(&[1]), [0; 3]);
        for _ in 0..300 {
            picks[*pool.pick(|_| true, &mut dice).unwrap() as usize] += 1;
        }
        assert!(picks[0] > 2 * picks[1].max(picks[2]) && !picks.contains(&0), "{picks:?}");
    }
}
