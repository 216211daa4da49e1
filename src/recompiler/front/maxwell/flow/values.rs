//! Sets of 32-bit values, as the search for a jump's targets needs them.

/// A larger set is no jump table.
pub const MAX_LISTED: usize = 1024;

/// Unsigned ranges, each with both of its ends, in order and apart from each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Values(Vec<(u32, u32)>);

impl FromIterator<u32> for Values {
    fn from_iter<I: IntoIterator<Item = u32>>(values: I) -> Self {
        Self::of_ranges(values.into_iter().map(|value| (value, value)).collect())
    }
}

impl Values {
    pub const NONE: Self = Self(Vec::new());

    pub fn any() -> Self {
        Self(vec![(0, u32::MAX)])
    }

    pub fn one(value: u32) -> Self {
        Self(vec![(value, value)])
    }

    fn of_ranges(mut ranges: Vec<(u32, u32)>) -> Self {
        ranges.sort_unstable();
        let mut merged: Vec<(u32, u32)> = Vec::with_capacity(ranges.len());
        for (first, last) in ranges {
            match merged.last_mut() {
                Some(previous) if first <= previous.1.saturating_add(1) => previous.1 = previous.1.max(last),
                _ => merged.push((first, last)),
            }
        }
        Self(merged)
    }

    /// The words that stand for the numbers from `least` to `greatest`, of which some may be negative.
    pub fn between(least: i64, greatest: i64) -> Self {
        let parts = [(least, greatest.min(-1)), (least.max(0), greatest)];
        let filled = parts.into_iter().filter(|(first, last)| first <= last);
        Self::of_ranges(filled.map(|(first, last)| (first as u32, last as u32)).collect())
    }

    /// The least and the greatest of the numbers that they stand for. Of no values, the first is the greater.
    pub fn bounds(&self, signed: bool) -> (i64, i64) {
        let halves = [Self::between(0, i32::MAX.into()), Self::between(i32::MIN.into(), -1)];
        let (mut least, mut greatest) = (1 << 32, -(1 << 32));
        for (first, last) in halves.iter().flat_map(|half| self.intersection(half).0) {
            least = number(first, signed).min(least);
            greatest = number(last, signed).max(greatest);
        }
        (least, greatest)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::of_ranges([&self.0[..], &other.0[..]].concat())
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let (mut common, mut own, mut others) = (Vec::new(), &self.0[..], &other.0[..]);
        while let ([x, own_rest @ ..], [y, other_rest @ ..]) = (own, others) {
            let (first, last) = (x.0.max(y.0), x.1.min(y.1));
            if first <= last {
                common.push((first, last));
            }
            if x.1 < y.1 { own = own_rest } else { others = other_rest }
        }
        Self(common)
    }

    pub fn is_any(&self) -> bool {
        self.0 == [(0, u32::MAX)]
    }

    pub fn are_few(&self) -> bool {
        self.0.iter().map(|&(first, last)| u64::from(last - first) + 1).sum::<u64>() <= MAX_LISTED as u64
    }

    /// Each of them, if they are few.
    pub fn listed(&self) -> Option<Vec<u32>> {
        self.are_few().then(|| self.0.iter().flat_map(|&(first, last)| first..=last).collect())
    }

    /// What `operation` gives for any two, if the pairs are few enough to try.
    pub fn combined(&self, other: &Self, operation: impl Fn(u32, u32) -> u32) -> Option<Self> {
        let (own, others) = (self.listed()?, other.listed()?);
        let pairs = own.iter().flat_map(|&x| others.iter().map(move |&y| (x, y)));
        (own.len() * others.len() <= 4 * MAX_LISTED).then(|| pairs.map(|(x, y)| operation(x, y)).collect())
    }
}

pub fn number(word: u32, signed: bool) -> i64 {
    if signed { (word as i32).into() } else { word.into() }
}
