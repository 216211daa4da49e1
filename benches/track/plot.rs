//! The history as one picture: a small chart for each figure, with the commits from left to right.

use crate::Result;
use crate::history::History;
use std::collections::BTreeMap;
use std::fmt::Write;

const COLUMNS: usize = 4;
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 90.0;

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

pub fn svg(history: &History) -> Result<String> {
    let runs = history.runs();
    let mut series: BTreeMap<&str, Vec<(usize, f64)>> = BTreeMap::new();
    for (position, run) in runs.iter().enumerate() {
        let benches = run["benches"].as_array().into_iter().flatten();
        for (name, value) in benches.filter_map(|bench| bench["name"].as_str().zip(bench["value"].as_f64())) {
            series.entry(name).or_default().push((position, value));
        }
    }
    if series.is_empty() {
        return Err("the history is empty; `ci/bench BASE` adds to it".into());
    }
    let (width, height) = (COLUMNS as f64 * WIDTH, series.len().div_ceil(COLUMNS) as f64 * HEIGHT);
    let mut text = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' \
         font-size='11'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    for (nth, (name, points)) in series.iter().enumerate() {
        // From zero, so that noise looks as small as it is.
        let (top, last) = (points.iter().fold(1.0, |top, point| point.1.max(top)), points[points.len() - 1].1);
        let step = (WIDTH - 30.0) / (runs.len() - 1).max(1) as f64;
        let place = |&(position, value): &(usize, f64)| (10.0 + step * position as f64, 78.0 - 52.0 * value / top);
        let line: String = points.iter().map(place).map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        writeln!(
            text,
            "<g transform='translate({},{})'>",
            (nth % COLUMNS) as f64 * WIDTH,
            (nth / COLUMNS) as f64 * HEIGHT
        )?;
        writeln!(text, "<text x='10' y='16'>{}: {last}</text><path d='M10 78h270' stroke='#bbb'/>", escaped(name))?;
        writeln!(text, "<polyline points='{line}' fill='none' stroke='#2563a8' stroke-width='1.5'/>")?;
        for point in points {
            let ((x, y), commit) = (place(point), &runs[point.0]["commit"]);
            let [id, message] = ["id", "message"].map(|key| commit[key].as_str().unwrap_or_default());
            let title = escaped(&format!("{}: {id:.10} {message}", point.1));
            writeln!(text, "<circle cx='{x:.1}' cy='{y:.1}' r='2.5' fill='#2563a8'><title>{title}</title></circle>")?;
        }
        text += "</g>\n";
    }
    Ok(text + "</svg>\n")
}
