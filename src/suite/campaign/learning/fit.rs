//! Finds the few features that best tell the modules that met an obstacle from those that got past it.

/// A rule's log-likelihood ratio must exceed this. Among thousands of features, some fit a few modules by chance.
const SIGNIFICANT: f64 = 9.0;
/// The same for each further feature of a rule.
const COST_OF_FEATURE: f64 = 4.0;
const MOST_FEATURES: usize = 3;
const LEAST_STOPPED: u32 = 2;
/// In percent of the modules with a rule's features. With fewer, more good cases than bad ones would be left out.
const LEAST_SHARE_STOPPED: u32 = 40;
/// Where most modules meet some obstacle, many features have never passed. Of those, the one that comes least often with
/// other obstacles is the likeliest cause, and costs least if it is not.
const WEIGHT_OF_NARROWNESS: f64 = 0.5;
/// How many of the best rules are tried with one more feature.
const EXTENDED: usize = 4;

/// A set of the rows of a table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows(Vec<u64>);

impl FromIterator<usize> for Rows {
    fn from_iter<I: IntoIterator<Item = usize>>(rows: I) -> Self {
        let mut set = Self::default();
        rows.into_iter().for_each(|row| set.insert(row));
        set
    }
}

impl Rows {
    pub fn insert(&mut self, row: usize) {
        if self.0.len() <= row / 64 {
            self.0.resize(row / 64 + 1, 0);
        }
        self.0[row / 64] |= 1 << (row % 64);
    }

    pub fn contains(&self, row: usize) -> bool {
        self.0.get(row / 64).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a & b).collect())
    }

    pub fn count_common(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a & b).count_ones()).sum()
    }

    pub fn remove_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= !b);
    }
}

/// A feature, and the rows that have it.
pub struct Column<'a> {
    pub name: &'a str,
    pub rows: Rows,
}

pub struct Rule<'a> {
    pub features: Vec<&'a str>,
    /// The rows that have all its features: those of each kind, and all of them.
    pub stopped: Rows,
    pub passed: Rows,
    all: Rows,
    merit: f64,
}

/// A rule with one more feature.
struct Candidate<'a, 'b> {
    base: &'b Rule<'a>,
    column: &'b Column<'a>,
    hits: u32,
    misses: u32,
    significance: f64,
    merit: f64,
}

impl<'a> Candidate<'a, '_> {
    fn is_convincing(&self) -> bool {
        self.significance > SIGNIFICANT && 100 * self.hits >= LEAST_SHARE_STOPPED * (self.hits + self.misses)
    }

    fn rule(&self) -> Rule<'a> {
        let Self { base, column, merit, .. } = *self;
        Rule {
            features: [&base.features[..], &[column.name]].concat(),
            stopped: base.stopped.and(&column.rows),
            passed: base.passed.and(&column.rows),
            all: base.all.and(&column.rows),
            merit,
        }
    }
}

/// Rules that each explain some of the `stopped` rows. The table has `rows` in all. Of columns that do equally well, the
/// first is taken.
pub fn rules<'a>(columns: &[Column<'a>], rows: usize, stopped: Rows, passed: Rows) -> Vec<Rule<'a>> {
    let mut rest = Rule { features: Vec::new(), stopped, passed, all: (0..rows).collect(), merit: 0.0 };
    let mut rules = Vec::new();
    while let Some(rule) = best_rule(columns, &rest) {
        rest.stopped.remove_all(&rule.stopped);
        rest.all.remove_all(&rule.stopped);
        rules.push(rule);
    }
    rules
}

/// `whole` has no features, and so every row.
fn best_rule<'a>(columns: &[Column<'a>], whole: &Rule<'a>) -> Option<Rule<'a>> {
    if whole.stopped.count() < LEAST_STOPPED || whole.passed.count() == 0 {
        return None;
    }
    let is_possible = |column: &&Column<'a>| column.rows.count_common(&whole.stopped) >= LEAST_STOPPED;
    let columns: Vec<_> = columns.iter().filter(is_possible).collect();
    let (mut best, mut bases) = (None::<Rule<'a>>, Vec::new());
    for length in 0..MOST_FEATURES {
        let shorter = if length == 0 { std::slice::from_ref(whole) } else { &bases };
        let mut longer: Vec<_> = shorter.iter().flat_map(|base| candidates(base, &columns, whole)).collect();
        longer.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        let convincing = longer.iter().find(|candidate| candidate.is_convincing());
        if let Some(better) = convincing.filter(|it| best.as_ref().is_none_or(|best| it.merit > best.merit)) {
            best = Some(better.rule());
        }
        // One that nothing passes with is exact already, and those with equal counts are mostly one thing's names.
        longer.retain(|candidate| candidate.misses > 0);
        longer.dedup_by_key(|candidate| (candidate.hits, candidate.misses));
        bases = longer.iter().take(EXTENDED).map(Candidate::rule).collect();
    }
    best
}

/// Those that are better than `base`.
fn candidates<'a, 'b>(base: &'b Rule<'a>, columns: &[&'b Column<'a>], whole: &Rule<'a>) -> Vec<Candidate<'a, 'b>> {
    let (stopped, passed, all) = (whole.stopped.count(), whole.passed.count(), whole.all.count());
    let cost = COST_OF_FEATURE * base.features.len() as f64;
    let mut candidates = Vec::new();
    for &column in columns {
        let hits = column.rows.count_common(&base.stopped);
        if hits < LEAST_STOPPED {
            continue;
        }
        let (misses, with_feature) = (column.rows.count_common(&base.passed), column.rows.count_common(&base.all));
        let significance = likelihood_ratio((hits, misses), (stopped, passed)) - cost;
        let narrowness = likelihood_ratio((hits, with_feature - hits), (stopped, all - stopped)) - cost;
        let merit = significance + WEIGHT_OF_NARROWNESS * narrowness;
        if merit > base.merit {
            candidates.push(Candidate { base, column, hits, misses, significance, merit });
        }
    }
    candidates
}

/// How much likelier the counts are if the rule's rows have a share of their own that is stopped. It is a logarithm, and
/// 0 unless that share is the higher one.
fn likelihood_ratio((hits, misses): (u32, u32), (stopped, passed): (u32, u32)) -> f64 {
    let likelihood = |a: u32, b: u32| {
        let term = |count: u32| if count == 0 { 0.0 } else { f64::from(count) * libm::log(f64::from(count)) };
        term(a) + term(b) - term(a + b)
    };
    if u64::from(hits) * u64::from(passed) <= u64::from(misses) * u64::from(stopped) {
        return 0.0;
    }
    likelihood(hits, misses) + likelihood(stopped - hits, passed - misses) - likelihood(stopped, passed)
}
