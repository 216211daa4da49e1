//! Shows a tool further cases while the jobs wait for a reduction, only to learn what it takes.
//!
//! A tool that rejects much has many findings to reduce, so its first minutes count few cases. A probe runs no oracle,
//! offers every stage, and follows a refusal up with variations of the case, which soon tell its features apart.

use super::sighting::{obstacle_of, outcome_of_offer};
use super::steering::{Draft, Module, Steering};
use super::{Learning, State};
use crate::case::Case;
use crate::check::{Checker, Verdict};
use crate::language::spirv::first_stage;
use crate::report::{Lesson, Obstacle, ObstacleKind};
use shadewright_spirv::dice::Dice;
use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

/// Each refusal that no lesson explains pays for so many probes. So they end once such refusals are rare.
const PROBES_FOR_REFUSAL: u32 = 24;
const MOST_CREDIT: u32 = 120;
/// In a run. A tool whose refusals follow no feature would otherwise slow every reduction.
const MOST_PROBES: u64 = 3000;
const VARIATIONS: u32 = 4;
const ATTEMPTS_AT_VARIATION: u32 = 12;
/// In percent of a refused module's features. A variation that has more of them tells none apart.
const MOST_SHARED: usize = 80;
const MOST_OWED: usize = 200;

#[derive(Default)]
pub struct Probes {
    pub count: u64,
    credit: u32,
    /// The signatures of the failures that the campaign has, or will have.
    met: BTreeSet<String>,
    /// Probes with a failure that the campaign has not met. Each will take the place of a case, and so be a finding.
    owed: VecDeque<(ObstacleKind, Case, u64)>,
}

impl Probes {
    pub fn note_refusal(&mut self) {
        self.credit = MOST_CREDIT.min(self.credit + PROBES_FOR_REFUSAL);
    }

    pub fn note_signature(&mut self, signature: &str) {
        if !self.met.contains(signature) {
            self.met.insert(signature.to_owned());
        }
    }

    /// With its number. A rejection waits for a trial's turn, and any other failure comes at once.
    pub fn take_owed(&mut self, is_trial: bool) -> Option<(Case, u64)> {
        let position = self.owed.iter().position(|(kind, ..)| is_trial || *kind == ObstacleKind::Failed)?;
        self.owed.remove(position).map(|(_, case, number)| (case, number))
    }

    fn owe(&mut self, obstacle: &Obstacle, draft: &Draft) {
        if self.owed.len() < MOST_OWED && self.met.insert(obstacle.reason.clone()) {
            self.owed.push_back((obstacle.kind, draft.case.clone(), draft.number));
        }
    }
}

/// One job's probes.
#[derive(Default)]
pub struct Prober {
    lead: Option<Lead>,
}

/// A case with a refusal that no lesson explained.
struct Lead {
    draft: Draft,
    /// The position of the module that was refused.
    refused: usize,
    variations_left: u32,
}

impl Prober {
    /// It says whether there was a probe to run.
    pub fn probe(&mut self, learning: &Learning<'_>, checker: &mut Checker) -> bool {
        let Some((turn, lessons)) = learning.begin_probe() else { return false };
        let cases = &learning.campaign.cases;
        // No campaign gets to these numbers.
        let index = Dice::keyed(&[cases.seed, learning.first_position, turn]).bits() >> 1;
        let mut steering = Steering::new(cases, index);
        if let Some(mut lead) = self.lead.take() {
            if let Some((variation, position)) = lead.variation(&mut steering, &lessons)
                && learning.offer(&variation, position..position + 1, checker).is_some()
            {
                (lead.draft, lead.refused) = (variation, position);
            }
            lead.variations_left -= 1;
            self.lead = (lead.variations_left > 0).then_some(lead);
            return true;
        }
        let heeded = steering.heeded(&lessons);
        let Ok(draft) = steering.case(&heeded) else { return true };
        let refused = learning.offer(&draft, 0..draft.modules.len(), checker);
        if let Some(refused) = refused.filter(|_| !lessons.iter().any(|lesson| draft.has(lesson))) {
            learning.state().probes.note_refusal();
            self.lead = Some(Lead { draft, refused, variations_left: VARIATIONS });
        }
        true
    }
}

impl Lead {
    /// With the position of the module that stands for the refused one. The others would only repeat what is known.
    fn variation(&self, steering: &mut Steering<'_>, lessons: &[Lesson]) -> Option<(Draft, usize)> {
        // A lesson that the lead has brought about is the one that is being tested.
        let others: Vec<_> = lessons.iter().filter(|lesson| !self.draft.has(lesson)).collect();
        let refused = &self.draft.modules[self.refused];
        let is_its_like = |module: &Module| {
            let shared = module.features.intersection(&refused.features).count();
            first_stage(&module.words) == first_stage(&refused.words)
                && 100 * shared <= MOST_SHARED * refused.features.len()
        };
        (0..ATTEMPTS_AT_VARIATION).find_map(|_| {
            let variation = steering.variation(&self.draft).filter(|variation| !variation.has_any(&others))?;
            let position = variation.modules.iter().position(is_its_like)?;
            Some((variation, position))
        })
    }
}

impl Learning<'_> {
    /// The probe's turn, and the lessons of the tool's refusals.
    fn begin_probe(&self) -> Option<(u64, Vec<Lesson>)> {
        let mut state = self.state();
        let State { probes, learner, .. } = &mut *state;
        if !self.is_live || self.campaign.tools.subject.is_none() || probes.credit == 0 || probes.count >= MOST_PROBES {
            return None;
        }
        probes.credit -= 1;
        probes.count += 1;
        let is_refusal = |lesson: &&Lesson| lesson.obstacle.is_refusal_by_subject();
        Some((probes.count, learner.lessons.iter().filter(is_refusal).cloned().collect()))
    }

    /// Offers the modules at these positions, and gives that of the first which the tool refuses.
    fn offer(&self, draft: &Draft, positions: Range<usize>, checker: &mut Checker) -> Option<usize> {
        let mut refused = None;
        for position in positions {
            let module = &draft.modules[position];
            let verdict = checker.offer(&draft.case, &module.words);
            if matches!(verdict, Verdict::Trouble(_)) || crate::subject::worker::is_interrupted() {
                break;
            }
            let (obstacle, mut state) = (obstacle_of(&verdict, None), self.state());
            if let Some(obstacle) = &obstacle {
                // A check of the case would not get past its first obstacle.
                if refused.is_none() && obstacle.kind != ObstacleKind::Declined && !self.campaign.known.names(obstacle)
                {
                    state.probes.owe(obstacle, draft);
                }
                if obstacle.kind == ObstacleKind::Failed {
                    break;
                }
                refused.get_or_insert(position);
            }
            let observation = state.learner.observation(module.features.clone(), outcome_of_offer(obstacle));
            self.observe(&mut state, observation);
        }
        refused
    }
}
