//! Decides how a campaign goes on from what its folder holds. docs/fuzzing.md gives the rules.

use super::{Campaign, Inheritance, Summary};
use crate::files::FileError;
use crate::report::{Folder, Run};
use std::path::PathBuf;

/// How a campaign has begun.
#[derive(Clone, Debug)]
pub struct Start {
    pub seed: u64,
    /// What the folder has counted so far, with any seed.
    pub earlier_cases: u64,
    /// How many of those passed or failed.
    pub earlier_verdicts: u64,
    /// Of a summary that had to be made again.
    pub warning: Option<String>,
    /// The folder's last campaign on seeds had other ones.
    pub have_seeds_changed: bool,
    /// How many cases a budget of cases leaves to run.
    pub cases_left: u64,
    /// Where the folder's campaign went, if this one does not add to it.
    pub set_aside: Option<(PathBuf, WhyAfresh)>,
    /// Only for an instrumented subject.
    pub inheritance: Option<Inheritance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhyAfresh {
    /// It tested another subject or other devices.
    OtherTools,
    /// It had run all the cases that are asked for, so the user wants them run again.
    Finished,
}

/// The summary to add to, and the run to go on with, which is not among the summary's.
pub fn open(campaign: &Campaign, folder: &Folder) -> Result<(Summary, Run, Start), FileError> {
    let mut options = campaign.cases.fingerprint();
    if campaign.feedback.as_ref().is_some_and(|feedback| feedback.is_guiding) {
        // The same numbers stand for other cases.
        options += "-guided";
    }
    let mut run = Run::new(campaign.cases.seed, options, campaign.shard);
    let (mut summary, mut set_aside, mut warning) = (Summary::new(), None, None);
    if let Some(mut earlier) = folder.summary()?.filter(|earlier| earlier.cases > 0 || !earlier.findings.is_empty()) {
        warning = earlier.warning.take();
        // A finding whose files the user has removed is forgotten.
        earlier.findings.retain(|finding| finding.path.exists());
        match resumed_run(campaign, &earlier, &run) {
            Ok(resumed) => (run, summary) = (resumed, earlier),
            Err(why) => {
                summary.lessons = earlier.lessons.clone().filter(|_| why == WhyAfresh::Finished);
                set_aside = Some((folder.set_aside(earlier, &summary)?, why));
            }
        }
    }
    summary.runs.retain(|other| !other.is_same_sequence(&run));
    summary.silence(&campaign.known);
    (summary.seed, summary.merged, summary.tested) = (run.seed, false, Some(campaign.tools.clone()));
    summary.versions.clone_from(&campaign.versions);
    match &campaign.feedback {
        Some(feedback) => summary.edges.get_or_insert_default().go_on_with(&feedback.build),
        None => summary.edges = None,
    }
    let mut have_seeds_changed = false;
    if let Some(seeds) = &campaign.cases.seeds {
        let earlier = summary.seeds.replace(seeds.list().clone());
        have_seeds_changed = earlier.is_some_and(|earlier| earlier.digest != seeds.list().digest);
    }
    let cases_left = campaign.end().saturating_sub(run.next) + run.unfinished.range(..campaign.end()).count() as u64;
    let start = Start {
        seed: run.seed,
        earlier_cases: summary.cases,
        earlier_verdicts: summary.verdicts(),
        warning,
        have_seeds_changed,
        cases_left,
        set_aside,
        inheritance: None,
    };
    Ok((summary, run, start))
}

fn resumed_run(campaign: &Campaign, earlier: &Summary, fresh: &Run) -> Result<Run, WhyAfresh> {
    let findings_fit = || !earlier.merged && earlier.findings.iter().all(|finding| finding.fits(&campaign.tools));
    if !earlier.tested.as_ref().map_or_else(findings_fit, |tools| *tools == campaign.tools) {
        return Err(WhyAfresh::OtherTools);
    }
    let is_wanted = |run: &&Run| {
        let may_take_seed = campaign.is_seed_free && run.has_work_before(campaign.end());
        run.is_same_sequence(&Run { seed: if may_take_seed { run.seed } else { fresh.seed }, ..fresh.clone() })
    };
    match earlier.runs.iter().rfind(is_wanted) {
        Some(run) if run.has_work_before(campaign.end()) => Ok(run.clone()),
        Some(_) => Err(WhyAfresh::Finished),
        None => Ok(fresh.clone()),
    }
}
