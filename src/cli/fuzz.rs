//! `shadewright fuzz`.

use super::cases::CaseArguments;
use super::lineup::LineupArguments;
use super::{Outcome, Status, counted, duration};
use indicatif::{ProgressBar, ProgressStyle};
use shadewright::suite::campaign::{Budget, Campaign, Event, Summary};
use shadewright::suite::check::Checker;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  shadewright fuzz
  shadewright fuzz --time 10m --stage tese -o night
  shadewright fuzz --cases 200000 --seed 1 --jobs 4
  shadewright fuzz --subject spirv-opt --device llvmpipe
  shadewright fuzz --subject cmd:'spirv-opt -O {in} -o {out}' --without images,float64";

/// How often progress is printed where there is no terminal.
const LOG_SECONDS: u64 = 10;

/// Generate cases and run every oracle on each; save findings and summary.json in DIR
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("devices", |devices| devices.conflicts_with("profile")))]
pub struct Arguments {
    /// How long to run, such as 90s or 2h
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    time: Duration,
    /// Run this many cases, however long they take
    #[arg(long = "cases", value_name = "N", conflicts_with = "time", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    #[command(flatten)]
    cases: CaseArguments,
    #[command(flatten)]
    lineup: LineupArguments,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR", default_value = "shadewright-out")]
    output: PathBuf,
}

pub fn run(arguments: Arguments) -> Outcome {
    let (mut cases, lineup) = (arguments.cases.cases()?, arguments.lineup.lineup()?);
    cases.fit(&lineup);
    let jobs = arguments.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
    let campaign = Campaign {
        cases,
        budget: arguments.count.map_or(Budget::Time(arguments.time), Budget::Cases),
        jobs: jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN),
        folder: arguments.output,
    };
    say!("seed {}, {}", campaign.cases.seed, counted(campaign.jobs.get() as u64, "job"));
    lineup.subject().into_iter().for_each(|subject| say!("subject {subject}"));
    lineup.devices().for_each(|device| say!("device {}, {}", device.name, device.driver));
    let bar = progress_bar(campaign.budget);
    let summary = campaign.run(&|| Checker::with_lineup(&lineup), &mut |event| show(event, &bar, campaign.budget));
    bar.finish_and_clear();
    let summary = summary?;
    print_summary(&summary);
    say!("details in {}", campaign.folder.join("summary.json").display());
    if summary.cases > 0 && summary.refused == summary.cases {
        return Err("every case was refused, so nothing was tested; the profile lacks what the stage needs".into());
    }
    if summary.declined > 0 && summary.passed + summary.failed == 0 {
        tell!("warning: cases were declined and none was compared, so little was tested");
    }
    Ok(if summary.findings.is_empty() { Status::Clean } else { Status::Findings })
}

/// It draws only on a terminal.
fn progress_bar(budget: Budget) -> ProgressBar {
    let length = match budget {
        Budget::Time(limit) => limit.as_millis().try_into().unwrap_or(u64::MAX),
        Budget::Cases(count) => count,
    };
    let style = ProgressStyle::with_template("{elapsed_precise} {bar:24} {wide_msg}").expect("the template is valid");
    ProgressBar::new(length).with_style(style)
}

fn show(event: Event<'_>, bar: &ProgressBar, budget: Budget) {
    match event {
        Event::Found(finding) => bar.suspend(|| tell!("found {}", finding.signature)),
        Event::Progress { cases, findings, inconclusive, elapsed } => {
            let (rate, findings) = (cases as f64 / elapsed.as_secs_f64(), counted(findings as u64, "finding"));
            let line = format!("{cases} cases, {rate:.0} a second, {findings}, {inconclusive} inconclusive");
            // A log gets a line now and then in place of the bar.
            if bar.is_hidden() && elapsed.as_secs() / LOG_SECONDS > bar.position() {
                bar.inc(1);
                tell!("{} s: {line}", elapsed.as_secs());
            } else if !bar.is_hidden() {
                bar.set_position(if matches!(budget, Budget::Cases(_)) { cases } else { elapsed.as_millis() as u64 });
                bar.set_message(line);
            }
        }
    }
}

/// Such as ` (data-race 3, out-of-fuel 1)`.
fn reasons(counts: &BTreeMap<impl Display, u64>) -> String {
    let items: Vec<_> = counts.iter().map(|(reason, count)| format!("{reason} {count}")).collect();
    if items.is_empty() { String::new() } else { format!(" ({})", items.join(", ")) }
}

fn print_declined(summary: &Summary) {
    const SHOWN: usize = 8;
    if summary.declined > 0 {
        say!("  declined      {}", summary.declined);
    }
    let mut reasons: Vec<_> = summary.declined_reasons.iter().collect();
    reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    reasons.iter().take(SHOWN).for_each(|(reason, count)| say!("    {count:>6}  {reason}"));
    if reasons.len() > SHOWN {
        say!("            and {}", counted((reasons.len() - SHOWN) as u64, "rarer reason"));
    }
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

fn print_summary(summary: &Summary) {
    let Summary { cases, seconds, passed, failed, median_instructions: median, .. } = *summary;
    say!("{} in {seconds:.1} s, {:.0} a second", counted(cases, "case"), cases as f64 / seconds);
    say!("  passed        {passed}, of which {} went back through the front end", summary.round_trips);
    say!("  failed        {failed}");
    say!("  inconclusive  {}{}", summary.inconclusive, reasons(&summary.inconclusive_reasons));
    say!("  refused       {}{}", summary.refused, reasons(&summary.refused_reasons));
    print_declined(summary);
    say!("  compared      {} values; {} more may be anything", summary.compared_cells, summary.skipped_cells);
    say!("  median module {} instructions, or {} over those fully optimised", median.all, median.optimised);
    print_shares(summary);
    say!("exercised by cases that passed");
    for (group, counts) in &summary.coverage {
        let (name, seen) = (group.replace('_', " "), counts.values().filter(|&&count| count > 0).count());
        let never = summary.never_exercised.get(group).map(|names| format!("; never {}", names.join(", ")));
        let total = if *group == "capabilities" { "declared".to_owned() } else { format!("of {}", counts.len()) };
        say!("  {name:21}{seen} {total}{}", never.unwrap_or_default());
    }
    say!("{}", counted(summary.findings.len() as u64, "finding"));
    for finding in &summary.findings {
        say!("  {} ({})", finding.signature, counted(finding.count, "case"));
        say!("    {}", finding.message.lines().next().unwrap_or_default());
        say!("    {}", finding.replay);
    }
}
