//! Prints a campaign's summary, for `fuzz` and `report`.

use super::{Status, counted, printable};
use shadewright::suite::check::Builds;
use shadewright::suite::report::{EdgeCoverage, PAGE_FILE, SeedList, Summary};
use std::collections::BTreeMap;
use std::path::Path;

/// How many reasons, or names of what was never exercised, are listed. The page has them all.
const SHOWN: usize = 8;

/// Gives the status that the findings call for.
pub fn print(summary: &Summary, folder: &Path, as_json: bool) -> Status {
    if as_json {
        say!("{}", serde_json::to_string_pretty(summary).unwrap_or_default());
    } else {
        summary.seeds.iter().for_each(print_seeds);
        print_counts(summary);
        summary.lessons.iter().for_each(super::lessons::print);
        print_shares(summary);
        print_coverage(summary);
        print_baseline(summary);
        summary.edges.iter().for_each(print_edges);
        print_findings(summary);
        say!("details in {}", folder.join(PAGE_FILE).display());
    }
    if summary.open_findings().next().is_none() { Status::Clean } else { Status::Findings }
}

/// No finding only means that all is well if most cases got a verdict.
pub fn thoroughness(verdicts: u64, cases: u64) -> Status {
    if cases > 0 && verdicts >= cases.div_ceil(2) {
        return Status::Clean;
    }
    tell!("warning: only {verdicts} of {} got a verdict, so too little was tested", counted(cases, "case"));
    Status::Undecided
}

/// Such as ` (data-race 3, out-of-fuel 1)`.
fn reasons(counts: &BTreeMap<String, u64>) -> String {
    let items: Vec<_> = counts.iter().map(|(reason, count)| format!("{} {count}", printable(reason))).collect();
    if items.is_empty() { String::new() } else { format!(" ({})", items.join(", ")) }
}

fn print_commonest(counts: &BTreeMap<String, u64>) {
    let mut reasons: Vec<_> = counts.iter().collect();
    reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    reasons.iter().take(SHOWN).for_each(|(reason, count)| say!("    {count:>6}  {}", printable(reason)));
    if reasons.len() > SHOWN {
        say!("            and {}", counted((reasons.len() - SHOWN) as u64, "rarer one"));
    }
}

pub fn print_seeds(seeds: &SeedList) {
    say!("{} read, {} skipped", counted(seeds.read, "seed"), seeds.skipped.len());
    for skipped in seeds.skipped.iter().take(SHOWN) {
        say!("  {}: {}", printable(&skipped.file), printable(skipped.reason.lines().next().unwrap_or_default()));
    }
    if seeds.skipped.len() > SHOWN {
        say!("  and {} more, which --json lists", seeds.skipped.len() - SHOWN);
    }
}

fn print_counts(summary: &Summary) {
    let Summary { cases, seconds, passed, failed, unexamined, median_instructions: median, .. } = *summary;
    say!("{} in {seconds:.1} s, {:.0} a second", counted(cases, "case"), summary.cases_per_second());
    say!("  passed        {passed}, of which {} went back through the front end", summary.round_trips);
    if summary.uncompared_sources > 0 {
        say!(
            "                and {} could not be compared with their Maxwell or SPIR-V source",
            summary.uncompared_sources
        );
    }
    if summary.only_compiled > 0 {
        say!("                and {} were only compiled, with no values compared", summary.only_compiled);
    }
    match unexamined {
        0 => say!("  failed        {failed}"),
        _ => say!("  failed        {failed}, of which {unexamined} were not reduced, so their causes are not known"),
    }
    if summary.shared_cases() > 0 {
        say!("                and {} of those fail alike with the baseline", summary.shared_cases());
    }
    say!("  inconclusive  {}{}", summary.inconclusive, reasons(&summary.inconclusive_reasons));
    say!("  refused       {}{}", summary.refused, reasons(&summary.refused_reasons));
    if summary.declined > 0 {
        say!("  declined      {}", summary.declined);
        print_commonest(&summary.declined_reasons);
    }
    summary.recent.iter().for_each(|recent| say!("  lately        {}", recent.sentence()));
    say!("  compared      {} values; {} more may be anything", summary.compared_cells, summary.skipped_cells);
    say!("  median module {} instructions, or {} over those fully optimised", median.all, median.optimised);
}

fn print_shares(summary: &Summary) {
    for (row, (place, stage, modes)) in summary.compared_outputs.rows().enumerate() {
        if row == 0 {
            say!("share of outputs compared");
        }
        let shares: Vec<_> = modes.iter().map(|(mode, it)| format!("{mode} {:.1}%", 100.0 * it.share)).collect();
        say!("  {place:8}{stage}  {}", shares.join(", "));
    }
}

fn print_coverage(summary: &Summary) {
    say!("exercised by cases that passed");
    for (group, counts) in &summary.coverage {
        let never = summary.never_exercised.get(group).map_or(&[][..], Vec::as_slice);
        let names = if never.is_empty() || never.len() > SHOWN {
            String::new()
        } else {
            format!("; never {}", never.join(", "))
        };
        let seen = counts.values().filter(|&&count| count > 0).count();
        say!("  {:21}{seen} of {}{names}", group.replace('_', " "), counts.len());
    }
}

fn print_baseline(summary: &Summary) {
    let Some(builds) = &summary.builds else { return };
    say!("against the baseline, over the {} that both took", counted(builds.modules, "module"));
    costs(builds).iter().for_each(|line| say!("  {line}"));
    if !summary.shared.is_empty() {
        say!("shared with the baseline, and so only counted");
        print_commonest(&summary.shared);
    }
}

/// Such as `time 1.204 s against 1.100 s, 1.09 times`.
pub fn costs(builds: &Builds) -> Vec<String> {
    let (ours, theirs, mut lines) = (builds.subject, builds.baseline, Vec::new());
    if let Some(ratio) = builds.time_ratio() {
        lines.push(format!("time {:.3} s against {:.3} s, {ratio:.2} times", ours.seconds, theirs.seconds));
    }
    if let Some(ratio) = builds.size_ratio() {
        lines.push(format!("size {} bytes against {}, {ratio:.2} times", ours.bytes, theirs.bytes));
    }
    if builds.unmeasured > 0 {
        lines.push(format!("the baseline did not take {} that the subject took", counted(builds.unmeasured, "module")));
    }
    lines
}

fn print_edges(edges: &EdgeCoverage) {
    let reached = counted(edges.reached, "edge");
    if edges.guided {
        say!("{reached} of the subject reached, guided by them; {} kept", counted(edges.kept_cases, "case"));
    } else {
        say!("{reached} of the subject reached, unguided");
    }
    for other in edges.builds.iter().skip(1) {
        say!("  and {} of another build, {}", other.reached, printable(&other.build));
    }
}

fn print_findings(summary: &Summary) {
    if !summary.known.is_empty() {
        say!("known, and so only counted");
        print_commonest(&summary.known);
    }
    say!("{}", counted(summary.open_findings().count() as u64, "finding"));
    for finding in summary.open_findings() {
        let caveats: String = finding.caveats().flat_map(|words| ["; ", words]).collect();
        say!("  {}", printable(&finding.signature));
        say!("    {}; {}{caveats}", counted(finding.count, "case"), finding.size());
        say!("    {}", printable(finding.message.lines().next().unwrap_or_default()));
        finding.doubt().iter().for_each(|doubt| say!("    {doubt}"));
        for relative in &finding.relatives {
            say!("    also seen as {}", printable(relative));
        }
        say!("    {}", printable(&finding.replay));
    }
    for finding in summary.findings.iter().filter(|finding| finding.fixed) {
        say!("fixed since it was found: {}", printable(&finding.signature));
    }
}
