//! The edges of an instrumented subject that a campaign has reached, and when.

use crate::subject::Edges;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// Edges share a moment with those that came less than this part of the campaign's age before, so moments stay few.
const RESOLUTION: f64 = 0.02;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EdgeCoverage {
    /// In the first of the builds.
    pub reached: u64,
    /// Whether they chose the cases of any run.
    pub guided: bool,
    pub kept_cases: u64,
    /// The one with the most edges comes first. Only a merged summary has several.
    pub builds: Vec<BuildEdges>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildEdges {
    /// A hash of the program.
    pub build: String,
    pub reached: u64,
    /// After how many seconds. Each edge stands once.
    first_reached: Vec<(f64, Edges)>,
}

impl EdgeCoverage {
    /// What is known of other builds no longer holds.
    pub(crate) fn go_on_with(&mut self, build: &str) {
        self.builds.retain(|edges| edges.build == build);
        self.guided &= !self.builds.is_empty();
        self.add(build, []);
    }

    /// The moments are in order, and no earlier than those so far. Edges that are known already do not count again.
    pub(crate) fn add(&mut self, build: &str, moments: impl IntoIterator<Item = (f64, Edges)>) {
        let position = self.builds.iter().position(|edges| edges.build == build).unwrap_or_else(|| {
            self.builds.push(BuildEdges { build: build.to_owned(), ..BuildEdges::default() });
            self.builds.len() - 1
        });
        self.builds[position].add(moments);
        self.builds.sort_by_key(|edges| std::cmp::Reverse(edges.reached));
        self.reached = self.builds[0].reached;
    }

    /// Adds a campaign that began after `seconds` of this one.
    pub(super) fn append(&mut self, later: Self, seconds: f64) {
        self.guided |= later.guided;
        self.kept_cases = self.kept_cases.saturating_add(later.kept_cases);
        for BuildEdges { build, first_reached, .. } in later.builds {
            self.add(&build, first_reached.into_iter().map(|(after, edges)| (seconds + after, edges)));
        }
    }

    /// How many edges of the first build had been reached by each moment.
    pub(super) fn growth(&self) -> Vec<(f64, u64)> {
        let (mut points, mut total) = (Vec::new(), 0);
        for (seconds, edges) in self.builds.first().into_iter().flat_map(|edges| &edges.first_reached) {
            total += edges.len() as u64;
            points.push((*seconds, total));
        }
        points
    }
}

impl BuildEdges {
    fn add(&mut self, moments: impl IntoIterator<Item = (f64, Edges)>) {
        let mut known: FxHashSet<u32> = self.first_reached.iter().flat_map(|(_, edges)| edges.iter()).collect();
        for (seconds, edges) in moments {
            let new: Edges = edges.iter().filter(|&edge| known.insert(edge)).collect();
            match self.first_reached.last_mut() {
                _ if new.is_empty() => {}
                Some((last, edges)) if seconds - *last < RESOLUTION * seconds => {
                    *edges = edges.iter().chain(new.iter()).collect();
                }
                _ => self.first_reached.push((super::summary::rounded(seconds), new)),
            }
        }
        self.reached = known.len() as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::EdgeCoverage;

    fn reaching(build: &str, edges: std::ops::Range<u32>) -> EdgeCoverage {
        let mut coverage = EdgeCoverage::default();
        coverage.add(build, [(1.0, edges.collect())]);
        coverage
    }

    #[test]
    fn shards_of_one_build_give_their_union_and_other_builds_stay_apart() {
        let mut merged = reaching("a", 0..10);
        merged.append(reaching("b", 0..12), 10.0);
        merged.append(reaching("a", 5..15), 20.0);
        assert_eq!(Vec::from_iter(merged.builds.iter().map(|it| (&*it.build, it.reached))), [("a", 15), ("b", 12)]);
        assert_eq!(merged.growth(), [(1.0, 10), (21.0, 15)]);
        merged.go_on_with("b");
        assert_eq!((merged.reached, merged.builds.len()), (12, 1));
    }

    #[test]
    fn a_long_campaign_has_few_moments() {
        let mut coverage = EdgeCoverage::default();
        coverage.add("a", (1..100_000).map(|second| (second.into(), [second].into_iter().collect())));
        assert!(coverage.reached == 99_999 && coverage.growth().len() < 500);
    }
}
