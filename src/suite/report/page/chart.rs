//! The charts over time, as inline SVG.

use super::html::{Html, duration, grouped, html, short};
use crate::report::Summary;

/// The plot's place in a picture of 520 by 190.
const LEFT: f64 = 48.0;
const RIGHT: f64 = 500.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 164.0;

struct Chart {
    title: &'static str,
    note: String,
    /// From left to right, with x from 0 to 1.
    points: Vec<(f64, f64)>,
    highest: f64,
    /// Each with its x.
    labels: Vec<(f64, String)>,
    marks: Vec<(f64, String)>,
}

pub fn throughput(summary: &Summary) -> Html {
    // A step that is shorter than the time between two samples would only show noise.
    let steps = (summary.timeline.points().len() / 3).min(summary.cases as usize / 20).clamp(1, 48);
    let (seconds, step) = (summary.seconds, summary.seconds / steps as f64);
    let cases_by = |index: usize| summary.timeline.cases_by(index as f64 * step);
    let rates: Vec<_> = (0..steps).map(|index| (cases_by(index + 1) - cases_by(index)) / step).collect();
    let middles = rates.iter().enumerate().map(|(index, &rate)| ((index as f64 + 0.5) / steps as f64, rate));
    Chart {
        title: "Throughput",
        note: format!("cases a second{}", if summary.findings.is_empty() { "" } else { "; a dot is a new finding" }),
        points: [(0.0, rates[0])].into_iter().chain(middles).chain([(1.0, rates[steps - 1])]).collect(),
        highest: rates.iter().copied().fold(0.0, f64::max),
        labels: time_labels(seconds),
        marks: summary.findings.iter().map(|it| (it.found_after / seconds, it.signature.clone())).collect(),
    }
    .draw()
}

/// Nothing unless the subject is instrumented.
pub fn edges(summary: &Summary) -> Html {
    let Some(edges) = &summary.edges else { return html!("") };
    let (mut points, mut reached) = (vec![(0.0, 0.0)], 0.0);
    for (seconds, total) in edges.growth() {
        points.push((seconds / summary.seconds, reached));
        reached = total as f64;
        points.push((seconds / summary.seconds, reached));
    }
    points.push((1.0, reached));
    let guidance = if edges.guided { "they guide the campaign" } else { "only counted" };
    let builds = match edges.builds.len() {
        0 | 1 => String::new(),
        count => format!(", in the best of {count} builds"),
    };
    Chart {
        title: "Edges",
        note: format!("{} of the subject reached{builds}; {guidance}", grouped(edges.reached)),
        points,
        highest: reached,
        labels: time_labels(summary.seconds),
        marks: Vec::new(),
    }
    .draw()
}

fn time_labels(seconds: f64) -> Vec<(f64, String)> {
    let unit = [3600.0, 60.0].into_iter().find(|unit| seconds >= 2.0 * unit).unwrap_or(1.0);
    let within = ticks(seconds / unit).take_while(|at| at * unit <= seconds);
    within.map(|at| (at * unit / seconds, format!("{} {}", short(at), unit_name(unit)))).collect()
}

fn unit_name(seconds: f64) -> &'static str {
    match seconds {
        3600.0.. => "h",
        60.0.. => "min",
        _ => "s",
    }
}

/// Time is logarithmic, since most is covered in the first seconds.
pub fn coverage(summary: &Summary) -> Html {
    let (covered, total) = super::coverage::totals(summary);
    let mut firsts: Vec<_> = summary.first_exercised.values().flat_map(|names| names.values().copied()).collect();
    firsts.sort_by(f64::total_cmp);
    let start = firsts.first().map_or(0.0, |first| first / 2.0).max(0.01);
    let end = summary.seconds.max(2.0 * start);
    let x = |seconds: f64| (seconds / start).max(1.0).ln() / (end / start).ln();
    let percent = |count: usize| 100.0 * count as f64 / total.max(1) as f64;
    let (mut points, mut count) = (vec![(0.0, 0.0)], 0);
    for together in firsts.chunk_by(|a, b| a == b) {
        points.push((x(together[0]), percent(count)));
        count += together.len();
        points.push((x(together[0]), percent(count)));
    }
    points.extend([(1.0, percent(count)), (1.0, percent(covered))]);
    let moments =
        [0.1, 1.0, 10.0, 60.0, 600.0, 7200.0, 86400.0].into_iter().filter(|seconds| (start..=end).contains(seconds));
    Chart {
        title: "Coverage",
        note: format!("per cent of {total} things to exercise; time is logarithmic"),
        points,
        highest: 100.0,
        labels: moments.map(|seconds| (x(seconds), duration(seconds))).collect(),
        marks: Vec::new(),
    }
    .draw()
}

/// Round numbers from 0, of which at most six reach `highest`.
fn ticks(highest: f64) -> impl Iterator<Item = f64> {
    let least = highest.max(0.05) / 5.0;
    let power = 10_f64.powf(least.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|&step| step >= least).unwrap_or(10.0 * power);
    (0..=((highest / step).ceil() as u8).clamp(1, 5)).map(move |index| f64::from(index) * step)
}

impl Chart {
    fn draw(&self) -> Html {
        let top = ticks(self.highest).last().unwrap_or(1.0);
        let x = |part: f64| format!("{:.1}", LEFT + part.clamp(0.0, 1.0) * (RIGHT - LEFT));
        let y = |value: f64| format!("{:.1}", BOTTOM - (value / top).clamp(0.0, 1.0) * (BOTTOM - TOP));
        let grid = ticks(self.highest).map(|value| {
            html!(r#"<path class="grid" d="M{0} {1}H{2}"/><text x="{0}" y="{1}" dx="-7" dy="4" text-anchor="end">{3}</text>"#, LEFT, y(value), RIGHT, short(value))
        });
        let labels = self.labels.iter().map(|(at, text)| {
            html!(r#"<text x="{}" y="{}" text-anchor="middle">{}</text>"#, x(*at), BOTTOM + 19.0, text)
        });
        let marks = self.marks.iter().map(|(at, text)| {
            html!(r#"<circle cx="{}" cy="{}" r="4"><title>{}</title></circle>"#, x(*at), BOTTOM, text)
        });
        let line: Vec<_> = self.points.iter().map(|&(at, value)| format!("{} {}", x(at), y(value))).collect();
        html!(
            r#"<figure class="card"><figcaption><b>{0}</b> <span class="dim">{1}</span></figcaption>
<svg viewBox="0 0 520 190" role="img" aria-label="{0} over time">{2}
<path class="area" d="M{3}V{4}H{5}Z"/><path class="line" d="M{3}"/>{6}</svg></figure>"#,
            self.title,
            self.note,
            grid.chain(labels).collect::<Html>(),
            line.join("L"),
            BOTTOM,
            LEFT,
            marks.collect::<Html>(),
        )
    }
}
