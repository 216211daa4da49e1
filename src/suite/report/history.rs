//! Which cases a campaign has run, and when.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

/// One of several equal parts of a campaign: every `count`th case. It is written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    first: u32,
    count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { first: 0, count: 1 };

    /// The number in the campaign of the shard's own case at `position`.
    pub fn case_at(self, position: u64) -> u64 {
        position.wrapping_mul(self.count.into()).wrapping_add(self.first.into())
    }

    /// How many of a campaign's first `cases` are this shard's.
    pub fn share_of(self, cases: u64) -> u64 {
        cases.saturating_sub(self.first.into()).div_ceil(self.count.into())
    }

    /// All the shards of the same campaign.
    pub(super) fn siblings(self) -> impl Iterator<Item = Self> {
        (0..self.count).map(move |first| Self { first, ..self })
    }

    /// Whether the two have a case in common, given time.
    pub(super) fn overlaps(self, other: Self) -> bool {
        let (mut divisor, mut rest) = (self.count, other.count);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        self.first % divisor == other.first % divisor
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    /// `0/N` is `N/N`, since some CI systems count from 0 and some from 1.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((number, count @ 1..=65536_u32)) if number <= count => {
                Ok(Self { first: u32::checked_sub(number, 1).unwrap_or(count - 1), count })
            }
            _ => Err("expected I/N, such as 2/8, with I from 1 to N and N at most 65536"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.first + 1, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// How far a campaign has got in one sequence of cases. Positions count the shard's own cases.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub seed: u64,
    /// A hash of all else that decides what the cases are.
    pub options: String,
    pub shard: Shard,
    /// No case from this position on has been counted.
    pub next: u64,
    /// Nor have those at these earlier ones.
    pub unfinished: BTreeSet<u64>,
}

impl Run {
    pub(crate) fn new(seed: u64, options: String, shard: Shard) -> Self {
        Self { seed, options, shard, next: 0, unfinished: BTreeSet::new() }
    }

    pub(crate) fn is_same_sequence(&self, other: &Self) -> bool {
        (self.seed, &self.options, self.shard) == (other.seed, &other.options, other.shard)
    }

    /// Whether a case before `end` has still to be counted.
    pub(crate) fn has_work_before(&self, end: u64) -> bool {
        self.unfinished.first().copied().unwrap_or(self.next) < end
    }

    /// The case has been checked, but is not counted until it is taken from `unfinished`.
    pub(crate) fn reach(&mut self, position: u64) {
        self.unfinished.extend(self.next..=position);
        self.next = self.next.max(position + 1);
    }

    /// How many cases have been counted.
    pub fn cases(&self) -> u64 {
        self.next.saturating_sub(self.unfinished.len() as u64)
    }
}

/// How many cases had been run by each of some moments, in seconds. Their number is bounded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Timeline(Vec<(f64, u64)>);

impl Timeline {
    const KEPT: usize = 100;

    pub fn push(&mut self, seconds: f64, cases: u64) {
        if self.0.len() >= 2 * Self::KEPT {
            let (gap, mut last) = (seconds / Self::KEPT as f64, 0.0);
            self.0.retain(|&(at, _)| at - last > gap && std::mem::replace(&mut last, at) <= at);
        }
        self.0.push((seconds, cases));
    }

    pub fn points(&self) -> &[(f64, u64)] {
        &self.0
    }

    /// Between two moments, cases are taken to have come evenly.
    pub fn cases_by(&self, seconds: f64) -> f64 {
        let after = self.0.partition_point(|&(at, _)| at < seconds);
        let (start, before) = after.checked_sub(1).map_or((0.0, 0), |index| self.0[index]);
        match self.0.get(after) {
            Some(&(end, cases)) if end > start => {
                before as f64 + cases.saturating_sub(before) as f64 * (seconds - start) / (end - start)
            }
            _ => before as f64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Shard, Timeline};

    #[test]
    fn shards_counted_from_zero_or_one_split_the_cases() {
        for numbers in [0..3, 1..4] {
            let shards = numbers.map(|number| format!("{number}/3").parse::<Shard>().unwrap());
            let mut cases: Vec<_> = shards.flat_map(|it| (0..it.share_of(10)).map(move |at| it.case_at(at))).collect();
            cases.sort_unstable();
            assert!(cases.into_iter().eq(0..10));
        }
        assert!(["4/3", "0/0", "1", "a/b", "-1/2"].iter().all(|text| text.parse::<Shard>().is_err()));
        let overlap = |a: &str, b: &str| a.parse::<Shard>().unwrap().overlaps(b.parse().unwrap());
        assert!(overlap("1/2", "3/4") && overlap("1/1", "2/2") && !overlap("1/2", "2/4") && !overlap("1/2", "2/2"));
    }

    #[test]
    fn a_long_timeline_stays_short_and_true() {
        let mut timeline = Timeline::default();
        (1..100_000_u32).for_each(|second| timeline.push(second.into(), u64::from(second.min(50_000)) * 10));
        assert!(timeline.points().len() <= 2 * Timeline::KEPT);
        assert_eq!([20_000.0, 70_000.0].map(|at| timeline.cases_by(at).round()), [200_000.0, 500_000.0]);
    }
}
