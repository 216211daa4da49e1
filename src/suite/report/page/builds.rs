//! The subject beside its baseline.

use super::html::{Html, grouped, html};
use super::{Summary, table};
use crate::check::Spent;

const CAUSES_SHOWN: usize = 8;

/// It is empty for a campaign with no baseline.
pub fn section(summary: &Summary) -> Html {
    let Some(builds) = &summary.builds else { return Html::default() };
    let spent = |name: &str, spent: Spent| {
        let size = if spent.bytes > 0 { format!(", {} bytes", grouped(spent.bytes)) } else { String::new() };
        (html!("{}", name), format!("{:.3} s{size}", spent.seconds))
    };
    let mut costs = vec![
        (html!("Modules that both builds took"), grouped(builds.modules)),
        spent("The subject's time and size", builds.subject),
        spent("The baseline's time and size", builds.baseline),
    ];
    costs.extend(builds.time_ratio().map(|ratio| (html!("Time against the baseline"), format!("{ratio:.2} times"))));
    costs.extend(builds.size_ratio().map(|ratio| (html!("Size against the baseline"), format!("{ratio:.2} times"))));
    costs.push((html!("Modules that only the subject took"), grouped(builds.unmeasured)));

    let mut causes: Vec<_> = summary.shared.iter().collect();
    causes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut shared = vec![(html!("Cases that both builds fail alike"), grouped(summary.shared_cases()))];
    for (signature, &count) in causes.into_iter().take(CAUSES_SHOWN) {
        shared.push((html!(r#"<span class="reason">{}</span>"#, signature), grouped(count)));
    }
    html!(
        r#"<h2 id="baseline">Against the baseline</h2>
<div class="columns"><div class="card">{}</div><div class="card">{}</div></div>"#,
        table(costs),
        table(shared),
    )
}
