//! The sizes of a campaign's modules, kept so that medians stay exact when campaigns are added up.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The median size of a module in SPIR-V instructions, or 0 if there was none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MedianSizes {
    pub all: u32,
    pub optimised: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Sizes {
    all: Histogram,
    optimised: Histogram,
}

impl Sizes {
    pub fn count(&mut self, sizes: &[u32], is_optimised: bool) {
        let once = || sizes.iter().map(|&size| (size, 1));
        self.all.add(once());
        self.optimised.add(once().filter(|_| is_optimised));
    }

    pub fn add(&mut self, other: Self) {
        self.all.add(other.all.0);
        self.optimised.add(other.optimised.0);
    }

    pub fn medians(&self) -> MedianSizes {
        MedianSizes { all: self.all.median(), optimised: self.optimised.median() }
    }
}

/// How many modules had each size. It is stored as one line of `SIZE:COUNT`s, and not as thousands of lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Histogram(BTreeMap<u32, u64>);

impl Histogram {
    fn add(&mut self, counts: impl IntoIterator<Item = (u32, u64)>) {
        for (size, count) in counts {
            super::summary::add(self.0.entry(size).or_default(), count);
        }
    }

    /// The lower one, if there are two.
    fn median(&self) -> u32 {
        let (half, mut seen) = (self.0.values().copied().map(u128::from).sum::<u128>().div_ceil(2), 0);
        let reaches_half = |(&size, &count): (&u32, &u64)| {
            seen += u128::from(count);
            (seen >= half).then_some(size)
        };
        self.0.iter().find_map(reaches_half).unwrap_or(0)
    }
}

impl From<Histogram> for String {
    fn from(histogram: Histogram) -> Self {
        histogram.0.iter().map(|(size, count)| format!("{size}:{count}")).collect::<Vec<_>>().join(" ")
    }
}

impl TryFrom<String> for Histogram {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let pair = |word: &str| {
            let (size, count) = word.split_once(':')?;
            Some((size.parse().ok()?, count.parse().ok()?))
        };
        text.split_whitespace().map(pair).collect::<Option<_>>().map(Self).ok_or("expected SIZE:COUNT pairs")
    }
}

#[cfg(test)]
mod tests {
    use super::Sizes;

    #[test]
    fn the_median_counts_repeats_and_survives_storing() {
        let mut sizes = Sizes::default();
        assert_eq!(sizes.medians().all, 0);
        sizes.count(&[900, 5, 70], true);
        let mut more = Sizes::default();
        more.count(&[900, 900], false);
        sizes.add(serde_json::from_str(&serde_json::to_string(&more).unwrap()).unwrap());
        assert_eq!((sizes.medians().all, sizes.medians().optimised), (900, 70));
    }
}
