//! What counts as a regression.

use crate::Result;
use std::collections::BTreeMap;
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Instructions,
    Allocations,
    /// SPIR-V words, or IR instructions where the work emits none.
    Size,
    Nanoseconds,
}

impl Measure {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Allocations => "allocations",
            Self::Size => "size",
            Self::Nanoseconds => "ns",
        }
    }
}

pub type Figures = BTreeMap<(String, Measure), f64>;
/// Each benchmark's samples, in nanoseconds an iteration.
pub type Times = BTreeMap<String, Vec<f64>>;

/// The allocator's work depends a little on the heap's history, and so on the lengths of paths.
const INSTRUCTION_SLACK: f64 = 0.02;
/// Two builds of the same code differ by this much in time, through the placing of code alone.
const LEAST_NOISE: f64 = 0.10;
const REPEATS: usize = 2;
const GENERATOR: &str = "suite/generator";

pub struct Row {
    name: String,
    measure: Measure,
    before: Option<f64>,
    after: Option<f64>,
    allowance: f64,
    pub has_regressed: bool,
}

/// A new workload is only shown. One that has gone is a regression, or a lost `cfg` would open the gate.
pub fn compare_counts(before: &Figures, after: &Figures) -> Vec<Row> {
    let keys: std::collections::BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let generated = (GENERATOR.to_owned(), Measure::Size);
    let is_generator_unchanged = before.get(&generated) == after.get(&generated);
    let row = |key @ (name, measure): &(String, Measure)| {
        let (before, after) = (before.get(key).copied(), after.get(key).copied());
        let allowance = if *measure == Measure::Instructions { INSTRUCTION_SLACK } else { 0.0 };
        // A generator that makes larger cases has not got worse, and its figures then no longer compare.
        let is_gated = name != GENERATOR || is_generator_unchanged;
        let has_regressed =
            is_gated && before.zip(after).is_some_and(|(before, after)| after > before * (1.0 + allowance));
        let has_regressed = has_regressed || after.is_none();
        Row { name: name.clone(), measure: *measure, before, after, allowance, has_regressed }
    };
    keys.into_iter().map(row).collect()
}

fn quantile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// The base runs before and after the work tree. The noise is the spread of all its samples, and the work tree's
/// quickest sample must lie beyond it, since other work on the machine only ever adds time.
fn time_row(name: &str, base: &[f64], work: &[f64]) -> Row {
    let before = quantile(base, 0.5);
    let allowance = LEAST_NOISE.max((quantile(base, 0.9) - quantile(base, 0.1)) / before);
    let has_regressed = quantile(work, 0.0) > before * (1.0 + allowance);
    let after = Some(quantile(work, 0.5));
    Row { name: name.to_owned(), measure: Measure::Nanoseconds, before: Some(before), after, allowance, has_regressed }
}

/// Times both sides, and again whatever seems slower. The work tree's times are added to `figures`.
pub fn compare_times(
    mut base: impl FnMut(&str) -> Result<Times>,
    mut work: impl FnMut(&str) -> Result<Times>,
    figures: &mut Figures,
) -> Result<Vec<Row>> {
    let (mut rows, mut filter) = (BTreeMap::new(), ".".to_owned());
    for _ in 0..=REPEATS {
        let (first, after, second) = (base(&filter)?, work(&filter)?, base(&filter)?);
        for (name, samples) in after {
            figures.insert((name.clone(), Measure::Nanoseconds), quantile(&samples, 0.5));
            if let Some((first, second)) = first.get(&name).zip(second.get(&name)) {
                rows.insert(name.clone(), time_row(&name, &[&first[..], second].concat(), &samples));
            }
        }
        let slower: Vec<_> = rows.values().filter(|row| row.has_regressed).map(|row| row.name.as_str()).collect();
        if slower.is_empty() {
            break;
        }
        filter = format!("^({})$", slower.join("|"));
    }
    Ok(rows.into_values().collect())
}

/// In Markdown, so that it also suits the summary of a pull request.
pub fn table(rows: &[Row]) -> String {
    let mut text = String::new();
    let mut line = |[name, unit, before, after, change, allowed, verdict]: [&str; 7]| {
        _ = writeln!(
            text,
            "| {name:<30} | {unit:<12} | {before:>10} | {after:>10} | {change:>7} | {allowed:>7} | {verdict:<9} |"
        );
    };
    line(["workload", "measure", "base", "now", "change", "allowed", ""]);
    line(["---", "---", "--:", "--:", "--:", "--:", "---"]);
    for row in rows {
        let [before, after] = [row.before, row.after].map(|it| it.map_or("none".to_owned(), |it| format!("{it:.0}")));
        let change = row.before.zip(row.after).filter(|&(before, after)| before != after && before > 0.0);
        let change = change.map_or(String::new(), |(before, after)| format!("{:+.1}%", 100.0 * (after / before - 1.0)));
        let (allowed, verdict) =
            (format!("{:.0}%", 100.0 * row.allowance), if row.has_regressed { "REGRESSED" } else { "" });
        line([&row.name, row.measure.unit(), &before, &after, &change, &allowed, verdict]);
    }
    text + &format!("\n{} regressions", rows.iter().filter(|row| row.has_regressed).count())
}
