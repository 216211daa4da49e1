//! `shadewright fuzz`.

use super::cases::CaseArguments;
use super::known::KnownArguments;
use super::lineup::LineupArguments;
use super::{CommandResult, counted, duration, duration_or_zero, printable, summary};
use indicatif::{ProgressBar, ProgressStyle};
use shadewright::suite::campaign::{Budget, Campaign, Event, Feedback, Inheritance, Start, WhyAfresh, try_out};
use shadewright::suite::check::Checker;
use shadewright::suite::report::Shard;
use shadewright::suite::subject::Lineup;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  shadewright fuzz
  shadewright fuzz --time 8h --known known.txt -o night
  shadewright fuzz --cases 200000 --seed 1 --shard 2/8 -o shard-2
  shadewright fuzz --seeds shaders --subject spirv-opt
  shadewright fuzz --subject spirv-opt --device llvmpipe --stage tese
  shadewright fuzz --subject cmd:'spirv-opt -O {in} -o {out}' --without images,float64

Run it again with the same -o to resume. Ctrl-C ends it with a summary.";

/// Generate cases and run every oracle on each; save a reduced finding for each cause, summary.json and report.html
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("devices", |devices| devices.conflicts_with("profile")))]
pub struct Arguments {
    /// How long to run, such as 90s or 2h
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    time: Duration,
    /// Run the first N cases of the seed, however long they take
    #[arg(long = "cases", value_name = "N", conflicts_with = "time", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    #[command(flatten)]
    cases: CaseArguments,
    /// Run only part I of N of the cases; `report` merges the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    lineup: LineupArguments,
    /// A command that prints the subject's version, for the findings' reports
    #[arg(long, value_name = "CMD", requires = "subject")]
    subject_version: Option<String>,
    /// Only count the edges of a subject that AFL++'s compilers built. By default they guide the campaign
    #[arg(long, requires = "subject")]
    unguided: bool,
    /// How often the reduction of one failure may run the subject. 0 reduces nothing
    #[arg(long, value_name = "N", default_value_t = Campaign::DEFAULT_REDUCE_CHECKS)]
    reduce_checks: u32,
    /// Also end each reduction after this long, and overrun --time by no more [default: no limit; an overrun of 30s]
    #[arg(long, value_name = "TIME", value_parser = duration_or_zero)]
    reduce_time: Option<Duration>,
    #[command(flatten)]
    known: KnownArguments,
    /// How many threads check cases [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The folder to write to, or to resume
    #[arg(short, long, value_name = "DIR", default_value = "shadewright-out")]
    output: PathBuf,
    /// Print summary.json and nothing else
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let budget = arguments.count.map_or(Budget::Time(arguments.time), Budget::Cases);
    let jobs = arguments.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
    let known = arguments.known.known()?;
    let lineup = arguments.lineup.clone().lineup()?;
    let mut campaign = Campaign::new(arguments.cases.cases(&lineup, &arguments.output)?, budget, arguments.output);
    campaign.is_seed_free = !arguments.cases.has_seed();
    campaign.shard = arguments.shard.unwrap_or(Shard::WHOLE);
    campaign.jobs = jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    campaign.reduce_time = arguments.reduce_time;
    campaign.known = known;
    campaign.replay_options = arguments.lineup.limit_options();

    campaign.reduce_checks = arguments.reduce_checks;
    campaign.fit(&lineup, arguments.subject_version.as_deref())?;
    if lineup.subject().is_some() {
        try_out(&campaign.cases, &lineup)?;
    }
    match Feedback::of(&lineup) {
        Ok(feedback) => campaign.feedback = feedback,
        Err(error) => tell!("warning: no edges are counted: {}", printable(&error.to_string())),
    }
    if let Some(feedback) = &mut campaign.feedback {
        feedback.is_guiding = !arguments.unguided;
    }

    let display = Display { campaign: &campaign, lineup: &lineup, bar: progress_bar(budget), is_quiet: arguments.json };
    let (mut earlier_cases, mut earlier_verdicts) = (0, 0);
    let summary = campaign.run(&|| Checker::with_lineup(&lineup), &mut |event| {
        match event {
            Event::Started(start) => (earlier_cases, earlier_verdicts) = (start.earlier_cases, start.earlier_verdicts),
            Event::Found(_) => arguments.lineup.trust_commands(),
            Event::Progress { .. } => {}
        }
        display.show(event);
    });
    display.bar.finish_and_clear();
    let summary = summary?;
    if !summary.findings.is_empty() {
        arguments.lineup.trust_commands();
    }

    let status = summary::print(&summary, &campaign.folder, arguments.json);
    super::known::mention_unmatched(&campaign.known);
    if summary.cases > 0 && summary.refused == summary.cases {
        return Err("every case was refused, so nothing was tested; the profile lacks what the stage needs".into());
    }
    // Sorting may show that earlier failures were known rejections.
    let verdicts = summary.verdicts().saturating_sub(earlier_verdicts);
    Ok(status.max(summary::thoroughness(verdicts, summary.cases - earlier_cases)))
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

struct Display<'a> {
    campaign: &'a Campaign,
    lineup: &'a Lineup,
    bar: ProgressBar,
    is_quiet: bool,
}

impl Display<'_> {
    fn show(&self, event: Event<'_>) {
        match event {
            Event::Started(start) => self.start(start),
            Event::Found(finding) if !self.is_quiet => {
                self.bar.suspend(|| tell!("found {} ({})", printable(&finding.signature), finding.size()));
            }
            Event::Progress { cases, findings, waiting, elapsed } if !self.bar.is_hidden() => {
                let (rate, findings) = (cases as f64 / elapsed.as_secs_f64(), counted(findings as u64, "finding"));
                let waiting = if waiting > 0 {
                    format!(", {} to sort", counted(waiting as u64, "failure"))
                } else {
                    String::new()
                };
                let is_timed = matches!(self.campaign.budget, Budget::Time(_));
                self.bar.set_position(if is_timed { elapsed.as_millis() as u64 } else { cases });
                self.bar.set_message(format!("{cases} cases, {rate:.0} a second, {findings}{waiting}"));
            }
            _ => {}
        }
    }

    fn start(&self, start: &Start) {
        let Campaign { jobs, shard, budget, folder, .. } = self.campaign;
        let spoilt = start.inheritance.iter().flat_map(|inheritance| &inheritance.warning);
        spoilt.for_each(|warning| tell!("warning: {}", printable(warning)));
        start.warning.iter().for_each(|warning| tell!("warning: {warning}"));
        if let Some((place, why)) = &start.set_aside {
            let why = if *why == WhyAfresh::Finished { "had run all these cases" } else { "tested something else" };
            tell!("note: the campaign in {} {why}, so it is now in {}", folder.display(), place.display());
        }
        if start.have_seeds_changed {
            tell!(
                "note: the seeds have changed since the last run in {}, so the cases are new ones, and add to its results",
                folder.display()
            );
        }
        if matches!(budget, Budget::Cases(_)) {
            self.bar.set_length(start.cases_left);
        }
        if self.is_quiet {
            return;
        }
        let shard = if *shard == Shard::WHOLE { String::new() } else { format!(", shard {shard}") };
        say!("seed {}{shard}, {}", start.seed, counted(jobs.get() as u64, "job"));
        self.lineup.subject().into_iter().for_each(|subject| say!("subject {subject}"));
        self.lineup.baseline().into_iter().for_each(|baseline| say!("baseline {baseline}"));
        self.lineup.devices().for_each(|device| say!("device {}, {}", device.name, device.driver));
        if start.earlier_cases > 0 {
            say!("resuming {} after {}", folder.display(), counted(start.earlier_cases, "case"));
        }
        if let Some((feedback, inheritance)) = self.campaign.feedback.as_ref().zip(start.inheritance.as_ref()) {
            announce_feedback(feedback, inheritance);
        }
    }
}

fn announce_feedback(feedback: &Feedback, inheritance: &Inheritance) {
    if !feedback.is_guiding {
        say!("the subject is built with AFL++; its edges are counted, and guide nothing");
        return;
    }
    say!("the subject is built with AFL++, so its edges guide the campaign; --unguided turns that off");
    if inheritance.kept_cases > 0 {
        say!("going on from {}", counted(inheritance.kept_cases as u64, "kept case"));
    }
    if inheritance.cases_to_run_again > 0 {
        say!("first running {} of another build again", counted(inheritance.cases_to_run_again as u64, "kept case"));
    }
}
