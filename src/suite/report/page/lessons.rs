//! What the campaign has learned to leave out.

use super::html::{Html, grouped, html};
use crate::report::{Lesson, Lessons, Summary};

pub fn section(summary: &Summary) -> Html {
    let Some(lessons) = &summary.lessons else { return Html::default() };
    let row = |lesson: &Lesson| {
        html!(r#"<tr><td><b>{}</b><br><span class="dim">{}</span></td><td></td></tr>"#, lesson.what(), lesson.why())
    };
    let mut tables = Vec::new();
    for (status, heading) in Lessons::headings() {
        let rows: Vec<_> = lessons.with_status(status).map(row).collect();
        if !rows.is_empty() {
            let rows: Html = rows.into_iter().collect();
            tables.push(html!(
                r#"<p>These features are {}.</p><div class="card"><table>{}</table></div>"#,
                heading,
                rows
            ));
        }
    }
    if tables.is_empty() {
        return Html::default();
    }
    let probes = match lessons.probes {
        0 => Html::default(),
        count => html!(" The subject was shown {} further cases, only to learn what it takes.", grouped(count)),
    };
    html!(
        r#"<h2 id="lessons">What is left out</h2>
<p class="dim">The campaign learns this from declined cases, rejections and known bugs. The remaining cases keep these
features, so that a fix is noticed.{}</p>{}"#,
        probes,
        tables.into_iter().collect::<Html>()
    )
}
