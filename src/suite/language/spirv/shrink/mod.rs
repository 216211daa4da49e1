//! How a case of SPIR-V modules shrinks. The steps on one module are those of [`shadewright_spirv::shrink`].

mod inputs;
mod standing;

pub(crate) use standing::SpirvStanding;

use crate::case::Case;
use crate::language::{Source, Standing};
use crate::panic;
use crate::reduce::{self, Guard, Search, Shrinker, Size, settings};
use rustc_hash::FxBuildHasher;
use shadewright_spirv::module::{Framed, Parsed};
use shadewright_spirv::shrink::{self, Caution, Places, Seen, Step, Sweep};
use standing::Validity;
use std::hash::BuildHasher;

pub(crate) struct SpirvShrinker;

impl Shrinker for SpirvShrinker {
    fn shrink(&self, search: &mut dyn Search) {
        search.offer_step(&settings::to_defaults, Places::all());
        search.offer_step(&inputs::drop_all, Places::all());
        search.exhaust(&drop_stages);
        exhaust_each(search, shrink::WHOLESALE, Sweep::Orphans);
        search.offer_step(&inputs::fewest_lanes, Places::all());
        let bold: Vec<_> =
            shrink::BOLD.iter().map(|&(step, weight)| (on_modules(step, Sweep::Orphans), weight)).collect();
        let bold: Vec<_> = bold.iter().map(|(step, weight)| (step as reduce::Step<'_>, *weight)).collect();
        search.interleave(&bold);
        loop {
            let mut progress = exhaust_each(search, shrink::CODE, Sweep::Orphans);
            progress |= exhaust_each(search, shrink::DECLARATIONS, Sweep::Orphans);
            for &(step, _) in &bold {
                progress |= search.scan(step, 1);
            }
            for &step in shrink::UNSWEPT {
                progress |= search.scan(&on_modules(step, Sweep::Nothing), 1);
            }
            // These have the least to gain, so they wait until the modules are small.
            if !progress && !finish_round(search) {
                break;
            }
        }
    }

    fn tidy(&self, candidate: &mut Case, _: bool) {
        inputs::drop_unbound(candidate);
    }

    fn measure(&self, case: &Case) -> Option<(Size, u64)> {
        let mut size = [0, 0, 0, 0, inputs::size(&case.inputs), settings::unusual(case)];
        for words in case.source.modules() {
            let own = shrink::size(Framed::new(words).ok()?);
            size.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
        let hash = FxBuildHasher.hash_one((case.source.modules(), inputs::hash(&case.inputs), size));
        (!case.source.modules().is_empty()).then_some((size, hash))
    }

    fn examine(&self, case: &Case, best: &Standing, guard: Guard) -> Option<Standing> {
        SpirvStanding::of(case, spirv_standing(best), guard).map(Standing::Spirv)
    }

    fn polish(&self, search: &mut dyn Search, was_cut_short: bool) {
        if was_cut_short {
            for &step in shrink::LAST_RESORT {
                search.offer_step(&on_modules(step, Sweep::Orphans), Places::all());
            }
        }
        let mut candidate = search.best().clone();
        for words in modules_mut(&mut candidate) {
            if let Some(renumbered) = Framed::new(words).ok().and_then(shrink::renumbered) {
                *words = renumbered;
            }
        }
        if candidate.source.modules() != search.best().source.modules() {
            search.restart_from(candidate);
        }
    }
}

fn finish_round(search: &mut dyn Search) -> bool {
    let mut progress = search.exhaust(&drop_stages);
    for caution in [Caution::KeepValid, Caution::None] {
        progress |= search.exhaust(&|case, standing, places| drop_by_words(case, standing, places, caution));
    }
    for step in inputs::STEPS {
        progress |= search.exhaust(&step);
    }
    progress | search.exhaust(&settings::to_defaults)
}

fn spirv_standing(standing: &Standing) -> Option<&SpirvStanding> {
    if let Standing::Spirv(standing) = standing { Some(standing) } else { None }
}

fn validity(standing: &Standing, module: usize) -> Validity {
    spirv_standing(standing).map_or(Validity::Invalid, |standing| standing.validity(module))
}

fn modules_mut(case: &mut Case) -> &mut [Vec<u32>] {
    if let Source::Spirv(modules) = &mut case.source { modules } else { &mut [] }
}

fn exhaust_each(search: &mut dyn Search, steps: &[Step], sweep: Sweep) -> bool {
    steps.iter().fold(false, |progress, &step| search.exhaust(&on_modules(step, sweep)) | progress)
}

/// A step may spoil a module, so it keeps away from one that the validator cannot judge.
fn on_modules(step: Step, sweep: Sweep) -> impl Fn(&mut Case, &Standing, &mut Places) {
    move |case, standing, places| {
        for (position, words) in modules_mut(case).iter_mut().enumerate() {
            let is_judged = validity(standing, position) != Validity::Unjudged;
            let Some(parsed) = Parsed::from_words(words).ok().filter(|_| is_judged) else { continue };
            let seen = Seen::default();
            // An invalid module may break what a step takes for granted.
            if let Ok(Some(simpler)) = panic::catch(|| step.apply(&parsed, places, sweep, &seen)) {
                *words = simpler;
            }
        }
    }
}

/// For the modules on which the other steps can do little or nothing.
fn drop_by_words(case: &mut Case, standing: &Standing, places: &mut Places, caution: Caution) {
    for (position, words) in modules_mut(case).iter_mut().enumerate() {
        let is_wanted = match validity(standing, position) {
            Validity::Invalid => true,
            Validity::Unjudged => caution == Caution::KeepValid,
            Validity::Lenient | Validity::Strict => Parsed::from_words(words).is_err(),
        };
        if is_wanted && let Ok(module) = Framed::new(words) {
            *words = shrink::drop_by_words(module, places, caution);
        }
    }
}

fn drop_stages(case: &mut Case, _: &Standing, places: &mut Places) {
    if let Source::Spirv(modules) = &mut case.source {
        modules.retain(|_| !places.takes_next());
    }
}
