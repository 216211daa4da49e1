//! Prints what a campaign has learned to leave out.

use super::{counted, printable};
use shadewright::suite::report::Lessons;

/// The page has them all.
const SHOWN: usize = 8;

pub fn print(lessons: &Lessons) {
    for (status, heading) in Lessons::headings() {
        let listed: Vec<_> = lessons.with_status(status).collect();
        if !listed.is_empty() {
            say!("{heading}");
        }
        for lesson in listed.iter().take(SHOWN) {
            say!("  {}", printable(&lesson.what()));
            say!("    {}", printable(&lesson.why()));
        }
        if listed.len() > SHOWN {
            say!("  and {}", counted((listed.len() - SHOWN) as u64, "rarer one"));
        }
    }
    if lessons.probes > 0 {
        say!("the subject was also shown {}, only to learn what it takes", counted(lessons.probes, "case"));
    }
}
