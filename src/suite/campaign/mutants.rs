//! Makes a case of a seed: a mutant that is valid, and if it can be, defined on the seed's inputs.

use super::seeds::{Seed, Seeds};
use crate::case::Case;
use crate::check::{Report, Verdict, assess};
use crate::language::Source;
use shadewright_recompiler::{Optimisation, Profile};
use shadewright_spirv::dice::Dice;
use shadewright_spirv::inputs::{Outlook, outlook};
use shadewright_spirv::machine::{Inputs, Reason};
use shadewright_spirv::module::Parsed;
use shadewright_spirv::mutate::{self, Donors};
use std::sync::OnceLock;

/// The most mutations of each attempt at a case. Fewer are less likely to spoil a mutant.
const ATTEMPTS: [u32; 6] = [u32::MAX, u32::MAX, 5, 3, 2, 1];
/// In steps of all lanes. A mutant that takes far more than its seed is taken to be endless.
const LEAST_STEPS: u64 = 1 << 17;
const GROWTH_OF_STEPS: u64 = 8;
const MOST_STEPS: u64 = 1 << 22;
/// In percent of the cases, for this recompiler.
const AS_WRITTEN: u32 = 15;

/// Inputs of one module, and how it does on them. That takes a run, which all its mutants share.
pub(super) struct Footing {
    pub inputs: Inputs,
    outlook_and_steps: OnceLock<(Outlook, u64)>,
}

impl Footing {
    pub fn new(inputs: Inputs) -> Self {
        Self { inputs, outlook_and_steps: OnceLock::new() }
    }

    /// `module` must be the same each time.
    pub fn outlook_and_steps(&self, module: &Parsed) -> (Outlook, u64) {
        *self.outlook_and_steps.get_or_init(|| outlook(module, &self.inputs, MOST_STEPS))
    }
}

impl Seeds {
    /// The first use of a case's dice.
    pub(super) fn choose(&self, dice: &mut Dice) -> &Seed {
        &self.modules[dice.index(self.modules.len())]
    }

    /// Without a `profile`, the host is the one that the seed was written for.
    pub(super) fn case(&self, mut dice: Dice, profile: Option<Profile>) -> Case {
        let seed = self.choose(&mut dice);
        let footings = seed.footings();
        let footing = &footings[dice.index(footings.len())];
        let optimisation = if dice.chance(AS_WRITTEN) { Optimisation::AsWritten } else { Optimisation::Full };
        let parsed = Parsed::from_words(&seed.words).expect("it was parsed when it was read");
        let donors = |dice: &mut Dice| Parsed::from_words(&self.choose(dice).words).ok();
        let words = mutant(&seed.words, &parsed, footing, &donors, 1, &mut dice).unwrap_or_else(|| seed.words.clone());
        let profile = profile.unwrap_or_else(|| Profile::for_module(&words));
        let inputs = footing.inputs.clone();
        Case { profile, optimisation, inputs, source: Source::Spirv(vec![words]), ..Case::default() }
    }
}

/// The first that does as well on the inputs as its seed, which comes both as `words` and `parsed`. Failing that it is
/// the best, since an undefined mutant still tests for crashes and validity. The first attempt has so many `rounds` of
/// mutations, and each later one half as many.
pub(super) fn mutant(
    words: &[u32],
    parsed: &Parsed,
    footing: &Footing,
    donors: Donors<'_>,
    mut rounds: u32,
    dice: &mut Dice,
) -> Option<Vec<u32>> {
    let (wanted, steps) = footing.outlook_and_steps(parsed);
    let most_steps = MOST_STEPS.min(LEAST_STEPS + GROWTH_OF_STEPS * steps);
    let mut best = (Outlook::Endless, None);
    for most in ATTEMPTS {
        let mut changed = mutate::mutant(parsed, donors, most, dice);
        for _ in 1..rounds {
            let Ok(so_far) = Parsed::from_words(&changed) else { break };
            changed = mutate::mutant(&so_far, donors, most, dice);
        }
        rounds /= 2;
        if changed[5..] == words[5..] {
            continue;
        }
        let Some(mutant) = flawless(&changed) else { continue };
        if wanted == Outlook::Endless {
            return Some(changed);
        }
        let (reached, _) = outlook(&mutant, &footing.inputs, most_steps);
        if reached >= wanted {
            return Some(changed);
        }
        if reached > best.0 {
            best = (reached, Some(changed));
        }
    }
    best.1
}

fn flawless(words: &[u32]) -> Option<Parsed> {
    let mut assessment = assess(words, false).ok()?;
    if assessment.findings().next().is_some() {
        return None;
    }
    assessment.modules.pop()
}

/// The generators keep to what the recompiler takes and the evaluator runs. A user's module need not.
pub(super) fn allow_for_seed(mut report: Report) -> Report {
    match &report.verdict {
        Verdict::Failed(finding) if finding.is_refusal_by_name => {
            report.verdict = Verdict::declined(&finding.cause.symptom, finding.message.clone());
        }
        Verdict::Inconclusive(stop) if stop.reason == Reason::Unsupported && report.is_compiled => {
            report.uncompared_source = Some(stop.reason);
            report.verdict = Verdict::Pass;
        }
        _ => {}
    }
    report
}
