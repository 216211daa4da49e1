//! The findings, each with its reduced program.

use super::html::{Html, grouped, html};
use super::{counted, table};
use crate::case::Case;
use crate::report::folder::read_plain_file;
use crate::report::{SavedFinding, Summary};
use shadewright_recompiler::ir::Stage;
use std::path::Path;

/// A case that could not be reduced has thousands.
const MAX_LINES: usize = 400;
/// With more findings than this, each starts folded.
const MAX_UNFOLDED: usize = 3;

pub fn section(summary: &Summary) -> Html {
    let mut findings: Vec<_> = summary.findings.iter().collect();
    // Wrong code does more harm than a crash.
    findings.sort_by_key(|finding| (finding.fixed, finding.kind != "wrong-result", std::cmp::Reverse(finding.count)));
    let is_open = |position| position == 0 || summary.findings.len() <= MAX_UNFOLDED;
    let mut parts: Vec<_> = findings.iter().enumerate().map(|(at, finding)| card(finding, is_open(at))).collect();
    if findings.is_empty() {
        parts.push(html!(r#"<p class="card">No findings in {}.</p>"#, counted(summary.cases, "case")));
    }
    if !summary.known.is_empty() {
        let rows =
            summary.known.iter().map(|(signature, &count)| (html!("<code>{}</code>", signature), grouped(count)));
        parts.push(html!(r#"<div class="card"><h3>Known, and so only counted</h3>{}</div>"#, table(rows)));
    }
    html!(r#"<h2 id="findings">Findings</h2>{}"#, parts.into_iter().collect::<Html>())
}

fn card(finding: &SavedFinding, is_open: bool) -> Html {
    let cause = finding.signature.strip_prefix(&finding.kind).and_then(|rest| rest.strip_prefix(": "));
    let caveats: Html = finding.caveats().map(|words| html!(r#" <span class="tag note">{}</span>"#, words)).collect();
    let values = finding.mismatch.iter().map(|it| {
        html!(
            "<dt>Expected</dt><dd><code>{}</code></dd><dt>Actual</dt><dd><code>{}</code></dd>",
            it.expected,
            it.actual
        )
    });
    let relatives = finding.relatives.iter().map(|it| html!("<dt>Also seen as</dt><dd><code>{}</code></dd>", it));
    let versions: Vec<_> = finding.versions.iter().map(|(name, version)| format!("{name} {version}")).collect();
    html!(
        r#"<details class="card finding"{}><summary><span class="cause"><span class="tag">{}:</span> {}{}</span>
<span class="dim size">{} · {}</span></summary>
<div class="columns"><div><pre class="message">{}</pre><dl>{}{}<dt>Replay</dt><dd><code class="command">{}</code></dd>
<dt>Found in</dt><dd>case {}{}</dd><dt>Versions</dt><dd>{}</dd></dl></div><div>{}</div></div></details>
"#,
        if is_open { " open" } else { "" },
        finding.kind,
        cause.unwrap_or(&finding.signature),
        caveats,
        counted(finding.count, "case"),
        finding.size() + &finding.doubt().map(|doubt| format!(" · {doubt}")).unwrap_or_default(),
        shortened(
            &[&finding.message]
                .into_iter()
                .chain(&finding.backtrace)
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join("\n")
        ),
        values.collect::<Html>(),
        relatives.collect::<Html>(),
        finding.replay,
        finding.case,
        finding.seed.map(|seed| format!(" of seed {seed}")).unwrap_or_default(),
        if versions.is_empty() { "not recorded".to_owned() } else { versions.join("; ") },
        listings(finding),
    )
}

fn listings(finding: &SavedFinding) -> Html {
    let read = |path: &Path| read_plain_file(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let text = match read(&finding.path) {
        _ if !finding.has_case() => return html!(r#"<p class="dim">The generator failed, so there is no case.</p>"#),
        Ok(text) => text,
        Err(error) => return html!(r#"<p class="dim">{}</p>"#, error),
    };
    let (header, program) = text.split_at(Case::header_length(&text));
    let folded = |title: &str, text: &str| {
        html!(r#"<details class="more"><summary>{}</summary><pre>{}</pre></details>"#, title, shortened(text))
    };
    let names = Stage::ALL.iter().flat_map(|stage| [format!("{stage}.spvasm"), format!("{stage}.subject.spvasm")]);
    let modules = names.filter_map(|name| Some(folded(&name, &read(&finding.path.with_file_name(&name)).ok()?)));
    html!(
        r#"<pre class="program">{}</pre>{}{}"#,
        shortened(program),
        folded("Profile, state and inputs", header),
        modules.collect::<Html>()
    )
}

fn shortened(text: &str) -> String {
    let mut lines = text.trim_end().lines();
    let shown = lines.by_ref().take(MAX_LINES).collect::<Vec<_>>().join("\n");
    match lines.count() {
        0 => shown,
        rest => format!("{shown}\n… and {}", counted(rest as u64, "more line")),
    }
}
