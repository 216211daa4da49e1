//! How valid and how defined a case of modules is. No step may lower either.

use crate::case::Case;
use crate::oracle::{self, Complaint, ComplaintKind};
use crate::reduce::Guard;
use rustc_hash::FxBuildHasher;
use shadewright_spirv::evaluate::{run_within, seen_values};
use shadewright_spirv::inputs;
use shadewright_spirv::machine::{Inputs, Reason, compare};
use shadewright_spirv::module::{Framed, Parsed};
use shadewright_spirv::pipeline::Pipeline;
use shadewright_spirv::shrink::{Breach, Seen, breaches};
use shadewright_spirv::validate::{Rules, validate};
use std::cell::OnceCell;
use std::hash::BuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Validity {
    Invalid,
    /// It is newer than the validator.
    Unjudged,
    /// It needs a relaxed layout, or a newer Vulkan than its version does.
    Lenient,
    Strict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Run {
    /// It stops, is beyond the evaluator, or was not run.
    Unfinished,
    /// One run that Vulkan allows ends, but others take other paths.
    Nominal,
    Defined,
}

#[derive(Clone)]
pub(crate) struct SpirvStanding {
    modules: Vec<ModuleStanding>,
    run: Run,
    /// How many of the values that it writes may be anything.
    open_results: u64,
    /// The steps that the run took.
    work: u64,
    /// By module. Only the best case is ever asked for them.
    seen: OnceCell<Vec<Seen>>,
}

#[derive(Clone)]
struct ModuleStanding {
    hash: u64,
    validity: Validity,
    /// What the oracles find beyond the validator, such as a missing capability.
    flaws: Vec<Complaint>,
    breaches: Vec<Breach>,
}

impl SpirvStanding {
    /// `None` if it is worse than `best`.
    pub(super) fn of(case: &Case, best: Option<&Self>, guard: Guard) -> Option<Self> {
        let before = best.map_or(&[][..], |best| &best.modules);
        let mut modules = Vec::new();
        for (position, words) in case.source.modules().iter().enumerate() {
            let hash = FxBuildHasher.hash_one(words);
            modules.push(match before.iter().find(|module| module.hash == hash) {
                Some(unchanged) => unchanged.clone(),
                None => ModuleStanding::of(words, hash, before.get(position))?,
            });
        }
        let is_valid = modules.iter().all(|module| module.validity >= Validity::Lenient);
        let least = best.map_or(Run::Unfinished, |best| best.run);
        // Many steps make a loop endless, and little fuel shows that soon.
        let work_limit = best.filter(|_| least > Run::Unfinished).map(|best| 4 * best.work + 10_000);
        let finished = (is_valid && guard != Guard::Nothing && (best.is_none() || least > Run::Unfinished))
            .then(|| run(case, least, work_limit))
            .flatten();
        let (run, open_results, work) = finished.unwrap_or((Run::Unfinished, 0, 0));
        let opens_more = best.is_some_and(|best| run == best.run && open_results > best.open_results);
        let is_worse = run < least || guard == Guard::Results && opens_more;
        (!is_worse).then_some(Self { modules, run, open_results, work, seen: OnceCell::new() })
    }

    /// What a run computes in each module of `case`, which is the one that this is the standing of.
    pub(super) fn seen(&self, case: &Case) -> &[Seen] {
        let observe = || {
            let (modules, inputs) = runnable(case).filter(|_| self.run > Run::Unfinished)?;
            let pipeline = Pipeline::new(&modules, &inputs).ok()?;
            seen_values(&pipeline, &inputs).ok().filter(|stages| stages.len() == modules.len())
        };
        self.seen.get_or_init(|| observe().unwrap_or_default())
    }

    pub(super) fn validity(&self, module: usize) -> Validity {
        self.modules.get(module).map_or(Validity::Invalid, |module| module.validity)
    }
}

impl ModuleStanding {
    fn of(words: &[u32], hash: u64, before: Option<&Self>) -> Option<Self> {
        let framed = Framed::new(words).and_then(Framed::within_limits).ok()?;
        let least = before.map_or(Validity::Invalid, |before| before.validity);
        let is_strict = validate(framed, Rules::Strict, true).is_ok();
        if least == Validity::Strict && !is_strict {
            return None;
        }
        let assessment = oracle::check_module(words, false).ok()?;
        let says = |kind, rule: Option<&str>| {
            assessment.complaints.iter().any(|it| it.kind == kind && rule.is_none_or(|rule| it.rule == rule))
        };
        let validity = if is_strict {
            Validity::Strict
        } else if says(ComplaintKind::InvalidModule, None) {
            Validity::Invalid
        } else if says(ComplaintKind::Unjudged, Some("validator")) {
            Validity::Unjudged
        } else {
            Validity::Lenient
        };
        let flaws: Vec<_> = assessment.findings().cloned().collect();
        let breaches: Vec<_> = assessment.modules.iter().flat_map(breaches).collect();
        let has_new_flaw = before.filter(|before| before.validity >= Validity::Lenient).is_some_and(|before| {
            flaws.iter().any(|flaw| !before.flaws.iter().any(|old| old.breaks_same_rule(flaw)))
                || breaches.iter().any(|breach| !before.breaches.contains(breach))
        });
        (validity >= least && !has_new_flaw).then_some(Self { hash, validity, flaws, breaches })
    }
}

fn runnable(case: &Case) -> Option<(Vec<Parsed>, Inputs)> {
    let modules = case.source.modules().iter().map(|words| Parsed::from_words(words).ok());
    let modules = modules.collect::<Option<Vec<_>>>()?;
    let inputs = inputs::complete(&modules, &case.inputs).ok()?;
    Some((modules, inputs))
}

/// With the number of its open results, and its work. No run below `least` is tried.
fn run(case: &Case, least: Run, work_limit: Option<u64>) -> Option<(Run, u64, u64)> {
    let (modules, inputs) = runnable(case)?;
    let pipeline = Pipeline::new(&modules, &inputs).ok()?;
    let (run, (outcome, work)) = match run_within(&pipeline, &inputs, true, work_limit) {
        Ok(finished) => (Run::Defined, finished),
        Err(stop) if stop.reason == Reason::Unspecified && least < Run::Defined => {
            (Run::Nominal, run_within(&pipeline, &inputs, false, work_limit).ok()?)
        }
        Err(_) => return None,
    };
    Some((run, compare(&outcome, &outcome).skipped, work))
}
