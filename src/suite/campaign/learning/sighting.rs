//! Says what became of each module of a case.

use super::features::Features;
use super::learner::Outcome;
use super::steering::{Draft, Module};
use crate::cause::Kind;
use crate::check::{Report, Verdict};
use crate::report::{Obstacle, ObstacleKind};

/// What a checked case can teach.
#[derive(Default)]
pub struct Sighting {
    pub(super) parts: Vec<(Features, Outcome)>,
    pub(super) standing: Standing,
}

/// How a case counts among the recent ones.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Standing {
    Verdict,
    Rejected,
    #[default]
    Neither,
}

/// `device` is the one that the verdict is about, if it is not about the subject. Our own faults are no obstacles.
pub(super) fn obstacle_of(verdict: &Verdict, device: Option<&str>) -> Option<Obstacle> {
    let (kind, reason, device) = match verdict {
        Verdict::Declined { cause, .. } => (ObstacleKind::Declined, cause.clone(), device),
        Verdict::Failed(finding) | Verdict::Shared(finding) if finding.cause.blame.is_subject() => {
            let kind = if finding.kind() == Kind::Rejected { ObstacleKind::Rejected } else { ObstacleKind::Failed };
            (kind, finding.signature(), finding.cause.blame.device())
        }
        _ => return None,
    };
    Some(Obstacle { kind, reason, device: device.map(str::to_owned) })
}

/// That of a module of which nothing is known but whether the subject took it.
pub(super) fn outcome_of_offer(obstacle: Option<Obstacle>) -> Outcome {
    Outcome { is_taken: obstacle.is_none(), is_passed: false, obstacle, device: None }
}

pub(super) fn together(modules: impl IntoIterator<Item = Module>) -> Features {
    modules.into_iter().flat_map(|module| module.features).collect()
}

impl Sighting {
    pub(super) fn of(modules: Vec<Module>, report: &Report, has_tool: bool, device: Option<&str>) -> Self {
        let standing = match &report.verdict {
            Verdict::Failed(finding) | Verdict::Shared(finding) if finding.kind() == Kind::Rejected => {
                Standing::Rejected
            }
            Verdict::Pass | Verdict::Failed(_) | Verdict::Shared(_) | Verdict::BadCase(_) => Standing::Verdict,
            _ => Standing::Neither,
        };
        let mut parts = Vec::new();
        if has_tool && report.modules_taken < modules.len() {
            // The tool saw the modules in turn, and none after the one that it stopped at.
            let mut modules = modules.into_iter();
            let taken = modules.by_ref().take(report.modules_taken);
            parts.extend(taken.map(|module| (module.features, outcome_of_offer(None))));
            if let (Some(module), obstacle @ Some(_)) = (modules.next(), obstacle_of(&report.verdict, None)) {
                parts.push((module.features, outcome_of_offer(obstacle)));
            }
        } else if !modules.is_empty() {
            let outcome = Outcome {
                obstacle: obstacle_of(&report.verdict, device),
                is_taken: true,
                is_passed: matches!(report.verdict, Verdict::Pass),
                device: device.map(str::to_owned),
            };
            parts.push((together(modules), outcome));
        }
        Self { parts, standing }
    }

    /// Takes in what sorting has shown: the failure's signature, and its reproducer if it is a new one. That has few
    /// features besides those that are to blame.
    pub fn add_cause(&mut self, signature: &str, reproducer: Option<crate::case::Case>) {
        let Some((_, outcome)) = self.parts.last_mut() else { return };
        let Some(obstacle) = &mut outcome.obstacle else { return };
        // A probe is never sorted, so a rejection goes by the tool's own words.
        if obstacle.kind == ObstacleKind::Failed {
            signature.clone_into(&mut obstacle.reason);
        }
        let outcome = Outcome { is_taken: false, ..outcome.clone() };
        self.parts.extend(reproducer.map(|case| (together(Draft::of(case, 0).modules), outcome)));
    }
}
