//! Sets the subject's time and size against the baseline's, and measures again before it believes a difference.

use super::measure::{Costs, Measure};
use super::{Baseline, Builds, Novelty};
use crate::case::Case;
use crate::check::handed::Handed;
use crate::check::{Finding, Step, Verdict};
use crate::subject::rehearsal::empty_module;
use crate::subject::worker::{Fault, is_in_haste};
use crate::subject::{Cost, Product, RemoteSubject, Subject};
use shadewright_recompiler::ir::Stage;
use std::collections::VecDeque;

/// How often each build runs before the subject is called slower.
const RUNS_FOR_TIME: usize = 5;
/// The same for a size, and for any candidate of a reduction, whose result is measured again in full.
const FEW_RUNS: usize = 2;
const REMEMBERED_MODULES: usize = 8;

/// What is kept from case to case.
#[derive(Default)]
pub(super) struct Measurements {
    on_empty_shader: Option<Costs>,
    /// A reduction asks again about its best case, and would take the noise for flakiness.
    confirmed: VecDeque<(Subject, Vec<u32>, Costs)>,
}

/// A module that both builds have taken.
struct Measured<'a> {
    position: usize,
    words: &'a [u32],
    costs: Costs,
}

impl Baseline {
    /// Counts the case's modules, and gives the first that costs too much. A cost that every module has comes last, so
    /// that it hides no other.
    pub(super) fn compare_costs(
        &mut self,
        tool: &mut RemoteSubject,
        case: &Case,
        handed: &Handed<'_>,
        builds: &mut Builds,
    ) -> Step<Option<Finding>> {
        if Measure::ALL.iter().all(|&it| !self.wants(it, it.symptom()) && !self.wants(it, it.constant_symptom())) {
            return Ok(None);
        }
        let mut suspects = Vec::new();
        for (position, module) in handed.modules.iter().enumerate() {
            let Some(subject) = self.modules[position].subject_cost else { continue };
            let (Ok(Product::Module(_) | Product::Accepted), baseline) = self.answer(case, handed, position)? else {
                builds.unmeasured += 1;
                continue;
            };
            builds.count(subject, baseline);
            let costs = Costs { subject, baseline };
            if Measure::ALL.iter().any(|measure| measure.excess(costs).is_too_much()) {
                suspects.push(Measured { position, words: module.words, costs });
            }
        }
        // A build that drops code, or gives up half way, is quick and small for no good reason.
        if suspects.is_empty() || self.shared.is_none() && self.has_wrong_results(case, handed)? {
            return Ok(None);
        }
        let mut constant = None;
        for measure in Measure::ALL {
            for module in suspects.iter().filter(|module| measure.excess(module.costs).is_too_much()) {
                if self.returned(case, handed, module.position)?.is_err() {
                    continue;
                }
                if let Some(finding) = self.cost_of_module(tool, case, module, measure)? {
                    return Ok(Some(finding.about(handed.modules[module.position].stage)));
                }
                if constant.is_none() {
                    constant = self.constant_cost(tool, measure)?;
                }
            }
        }
        Ok(constant)
    }

    fn wants(&self, measure: Measure, symptom: &str) -> bool {
        self.sought.as_ref().is_none_or(|signature| signature.starts_with(&format!("{}: {symptom}", measure.kind())))
    }

    fn cost_of_module(
        &mut self,
        tool: &mut RemoteSubject,
        case: &Case,
        module: &Measured<'_>,
        measure: Measure,
    ) -> Step<Option<Finding>> {
        if !self.wants(measure, measure.symptom()) {
            return Ok(None);
        }
        let on_empty_shader = self.on_empty_shader(tool)?;
        let is_too_much = |costs| measure.excess(costs).beyond(on_empty_shader).is_too_much();
        let subject = tool.subject().for_case(case);
        let remembered = self.measurements.confirmed.iter().find(|it| it.0 == subject && it.1 == module.words);
        let (mut costs, runs) = match remembered {
            Some(&(.., costs)) if is_in_haste() => (costs, 1),
            _ if is_in_haste() || measure == Measure::Size => (module.costs, FEW_RUNS),
            _ => (module.costs, RUNS_FOR_TIME),
        };
        // The builds take turns, so that a change in the machine's load meets both.
        for _ in 1..runs {
            if !is_too_much(costs) {
                break;
            }
            let ours = cost_of(tool.transform_afresh(case, module.words))?;
            let theirs = cost_of(self.remote.transform_afresh(case, module.words))?;
            let Some((subject, baseline)) = ours.zip(theirs) else { return Ok(None) };
            costs = costs.least(Costs { subject, baseline });
        }
        if !is_too_much(costs) {
            return Ok(None);
        }
        // Starting may take longer now than when it was measured.
        if runs == RUNS_FOR_TIME && !measure.excess(costs).beyond(self.measure_empty_shader(tool)?).is_too_much() {
            return Ok(None);
        }
        self.measurements.confirmed.truncate(REMEMBERED_MODULES - 1);
        self.measurements.confirmed.push_front((subject, module.words.to_vec(), costs));
        let finding = Finding::new(measure.kind(), measure.symptom(), measure.excess(costs).to_string());
        let novelty = Novelty::Costs(measure.excess(costs).beyond(on_empty_shader));
        Ok(Some(Finding { novelty: Some(Box::new(novelty)), ..finding }))
    }

    fn constant_cost(&mut self, tool: &mut RemoteSubject, measure: Measure) -> Step<Option<Finding>> {
        let (excess, symptom) = (measure.excess(self.on_empty_shader(tool)?), measure.constant_symptom());
        let is_finding = excess.is_too_much() && self.wants(measure, symptom);
        Ok(is_finding.then(|| Finding::new(measure.kind(), symptom, format!("even for an empty shader, {excess}"))))
    }

    fn on_empty_shader(&mut self, tool: &mut RemoteSubject) -> Step<Costs> {
        let costs = match self.measurements.on_empty_shader {
            Some(costs) => costs,
            None => self.measure_empty_shader(tool)?,
        };
        Ok(*self.measurements.on_empty_shader.insert(costs))
    }

    /// With no flags, unless those are fixed. A tool that refuses the shader has started all the same.
    fn measure_empty_shader(&mut self, tool: &mut RemoteSubject) -> Step<Costs> {
        let mut subject = tool.subject().clone();
        if self.named.follows_steps() {
            subject = subject.with_steps(Vec::new());
        }
        let (baseline, words) = (self.named.in_step_with(&subject), empty_module(Stage::Compute));
        let mut least: Option<Costs> = None;
        for _ in 0..RUNS_FOR_TIME {
            let ours = unless_faulty(tool.run(&subject, &words, Box::default()))?;
            let theirs = unless_faulty(self.remote.run(&baseline, &words, Box::default()))?;
            let Some(((_, subject), (_, baseline))) = ours.zip(theirs) else { break };
            let costs = Costs { subject, baseline };
            least = Some(least.map_or(costs, |least| least.least(costs)));
        }
        Ok(least.unwrap_or_default())
    }
}

/// `None` unless the tool took the module.
fn cost_of(run: Result<(Product, Cost), Fault>) -> Step<Option<Cost>> {
    let taken = unless_faulty(run)?.filter(|(product, _)| matches!(product, Product::Module(_) | Product::Accepted));
    Ok(taken.map(|(_, cost)| cost))
}

/// Only the host's trouble is an error.
fn unless_faulty<T>(run: Result<T, Fault>) -> Step<Option<T>> {
    match run.map_err(Verdict::from) {
        Err(trouble @ Verdict::Trouble(_)) => Err(trouble),
        other => Ok(other.ok()),
    }
}
