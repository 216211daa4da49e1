//! What was and was not exercised.

use super::html::{Html, grouped, html};
use crate::report::Summary;
use std::collections::BTreeMap;

/// The key and title of each group, in the order in which they are shown. Any other comes after, under its key.
const GROUPS: [(&str, &str); 7] = [
    ("stages", "Stages"),
    ("opcodes", "Opcodes"),
    ("capabilities", "Capabilities"),
    ("rewrite_rules", "Rewrite rules"),
    ("state_fields", "Pipeline state"),
    ("profile_flags", "Profile flags"),
    ("builtin_capabilities", "Built-ins' capabilities"),
];

const NO_REWRITES: &str = "a subject gets its modules as written, so Shadewright's optimiser does not run";

/// How many things were exercised, and how many there are.
pub fn totals(summary: &Summary) -> (usize, usize) {
    let counts = || summary.coverage.values().flat_map(BTreeMap::values);
    (counts().filter(|&&count| count > 0).count(), counts().count())
}

pub fn section(summary: &Summary) -> Html {
    let mut groups: Vec<_> = summary.coverage.iter().collect();
    let known = |key: &str| GROUPS.iter().position(|(known, _)| *known == key);
    groups.sort_by_key(|(key, _)| known(key).unwrap_or(GROUPS.len()));
    let has_subject = summary.tested.as_ref().is_some_and(|tools| tools.subject.is_some());
    let groups = groups.into_iter().map(|(key, counts)| {
        let title = known(key).map_or(key.as_str(), |at| GROUPS[at].1);
        group(title, counts, (has_subject && key == "rewrite_rules").then_some(NO_REWRITES))
    });
    html!(
        r#"<h2 id="coverage">What was exercised</h2>
<p class="dim">Only cases that passed count. The number beside a name says how many of them exercised it.</p>
<div class="card">{}</div>"#,
        groups.collect::<Html>()
    )
}

/// With an `excuse`, that stands in place of what was never exercised, which is folded away.
fn group(title: &str, counts: &BTreeMap<String, u64>, excuse: Option<&str>) -> Html {
    let (seen, never): (Vec<_>, Vec<_>) = counts.iter().partition(|(_, count)| **count > 0);
    let missing: Html = never.iter().map(|(name, _)| html!("<li>{}</li>", name)).collect();
    let missing = html!(r#"<ul class="chips never"><li class="label">never</li>{}</ul>"#, missing);
    let (folded, shown) = match excuse {
        _ if never.is_empty() => Default::default(),
        Some(excuse) => (missing, html!(r#"<p class="dim excuse">{}</p>"#, excuse)),
        None => (Html::default(), missing),
    };
    let exercised = seen.iter().map(|(name, count)| html!("<li>{} <i>{}</i></li>", name, grouped(**count)));
    html!(
        r#"<div class="group"><details><summary><b>{}</b><span class="bar"><span style="width:{}%"></span></span>
<span class="share">{} of {}</span></summary><ul class="chips">{}</ul>{}</details>{}</div>
"#,
        title,
        100 * seen.len() / counts.len().max(1),
        seen.len(),
        counts.len(),
        exercised.collect::<Html>(),
        folded,
        shown,
    )
}
