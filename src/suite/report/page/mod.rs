//! `report.html`: one page that loads nothing and runs no script.

mod builds;
mod chart;
mod coverage;
mod findings;
mod html;
mod lessons;

use super::Summary;
use html::{Html, duration, grouped, html, short};

pub fn render(summary: &Summary) -> String {
    let charts = [chart::edges, chart::throughput, chart::coverage]
        .into_iter()
        .filter(|_| summary.cases > 0 && summary.seconds > 0.0);
    let page = html!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Shadewright: {}</title><style>{}</style></head>
<body><main><h1>Shadewright campaign</h1><p class="dim">{}</p>
<div class="tiles">{}</div>
<div class="columns">{}</div>
{}
{}
{}
{}
<h2 id="cases">Cases</h2><div class="columns"><div class="card">{}</div><div class="card">{}</div></div>
</main></body></html>
"#,
        counted(summary.open_findings().count() as u64, "finding"),
        Html(include_str!("style.css").to_owned()),
        description(summary),
        tiles(summary),
        charts.map(|chart| chart(summary)).collect::<Html>(),
        findings::section(summary),
        builds::section(summary),
        lessons::section(summary),
        coverage::section(summary),
        verdicts(summary),
        facts(summary),
    );
    page.0
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

fn description(summary: &Summary) -> String {
    const SEEDS_SHOWN: usize = 6;
    let mut parts = Vec::new();
    if let Some(tools) = &summary.tested {
        let names: Vec<_> = tools.subject.iter().chain(&tools.devices).map(String::as_str).collect();
        parts.push(format!(
            "Testing {}",
            if names.is_empty() { "the recompiler".to_owned() } else { names.join(" and ") }
        ));
    }
    let baseline = summary.tested.as_ref().and_then(|tools| tools.baseline.as_ref());
    parts.extend(baseline.map(|baseline| format!("against {baseline}")));
    let seeds: std::collections::BTreeSet<_> = summary.runs.iter().map(|run| run.seed).chain([summary.seed]).collect();
    parts.push(match seeds.len() {
        1 => format!("seed {}", summary.seed),
        ..=SEEDS_SHOWN => format!("seeds {}", seeds.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")),
        count => format!("{count} seeds"),
    });
    match &summary.runs[..] {
        [run] if run.shard != super::Shard::WHOLE => parts.push(format!("shard {}", run.shard)),
        runs @ [_, _, ..] => parts.push(format!("{} runs, end to end", runs.len())),
        _ => {}
    }
    parts.join(" · ")
}

fn tiles(summary: &Summary) -> Html {
    let (open, (covered, total)) = (summary.open_findings().count() as u64, coverage::totals(summary));
    let tiles = [
        (if open == 0 { "good" } else { "bad" }, grouped(open), if open == 1 { "finding" } else { "findings" }),
        ("", grouped(summary.cases), "cases"),
        ("", duration(summary.seconds), "of fuzzing"),
        ("", short(summary.cases_per_second()), "cases a second"),
        ("", format!("{}%", 100 * covered / total.max(1)), "exercised"),
    ];
    let tile = |(class, figure, label)| html!(r#"<div class="card {}"><b>{}</b> {}</div>"#, class, figure, label);
    tiles.into_iter().map(tile).collect()
}

fn table(rows: impl IntoIterator<Item = (Html, String)>) -> Html {
    let rows = rows.into_iter().map(|(name, value)| html!("<tr><td>{}</td><td>{}</td></tr>", name, value));
    html!("<table>{}</table>", rows.collect::<Html>())
}

fn verdicts(summary: &Summary) -> Html {
    const REASONS_SHOWN: usize = 8;
    let mut rows = vec![(html!("Passed"), grouped(summary.passed))];
    let reason = |text: &str, count| (html!(r#"<span class="reason">{}</span>"#, text), grouped(count));
    rows.extend(
        (summary.only_compiled > 0).then(|| reason("only compiled, with no values compared", summary.only_compiled)),
    );
    rows.push((html!("Failed"), grouped(summary.failed)));
    rows.extend((summary.shared_cases() > 0).then(|| reason("as with the baseline", summary.shared_cases())));
    rows.extend((summary.unexamined > 0).then(|| reason("not reduced, so of unknown cause", summary.unexamined)));
    for (name, count, reasons) in [
        ("Inconclusive", summary.inconclusive, &summary.inconclusive_reasons),
        ("Refused", summary.refused, &summary.refused_reasons),
        ("Declined", summary.declined, &summary.declined_reasons),
    ] {
        let mut reasons: Vec<_> = reasons.iter().collect();
        reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        rows.push((html!("{}", name), grouped(count)));
        rows.extend(reasons.into_iter().take(REASONS_SHOWN).map(|(text, &count)| reason(text, count)));
    }
    rows.extend(summary.recent.map(|recent| (html!("{}", recent.sentence()), String::new())));
    table(rows)
}

fn facts(summary: &Summary) -> Html {
    let mut rows = vec![
        (html!("Values compared"), grouped(summary.compared_cells)),
        (html!("Translations not compared with their source"), grouped(summary.uncompared_sources)),
        (html!("Values that may be anything"), grouped(summary.skipped_cells)),
        (html!("Median module"), counted(summary.median_instructions.all.into(), "instruction")),
    ];
    for (place, stage, modes) in summary.compared_outputs.rows() {
        let shares: Vec<_> = modes.iter().map(|(mode, it)| format!("{mode} {:.1}%", 100.0 * it.share)).collect();
        rows.push((html!("Outputs compared: {}, {}", place, stage), shares.join(", ")));
    }
    if let Some(seeds) = &summary.seeds {
        rows.push((html!("Seeds"), format!("{} read, {} skipped", grouped(seeds.read), seeds.skipped.len())));
    }
    if let Some(edges) = &summary.edges {
        rows.extend(edges.builds.iter().map(|it| (html!("Edges of build {}", it.build), grouped(it.reached))));
        rows.extend(edges.guided.then(|| (html!("Cases kept for their edges"), grouped(edges.kept_cases))));
    }
    rows.extend(summary.versions.iter().map(|(name, version)| (html!("{}", name), version.clone())));
    table(rows)
}
