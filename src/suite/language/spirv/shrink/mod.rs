//! How a case of SPIR-V modules shrinks. The steps on one module are those of [`shadewright_spirv::shrink`].

mod inputs;
mod standing;

pub(crate) use standing::SpirvStanding;

use crate::case::Case;
use crate::language::{Source, Standing};
use crate::panic;
use crate::reduce::{self, Guard, Search, Shrinker, Size, settings};
use shadewright_spirv::module::{Framed, Parsed};
use shadewright_spirv::shrink::{self, Caution, Places, Seen, Step, Sweep};
use standing::Validity;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// Of instructions or places: so few are not worth trying in chunks.
const FEW: usize = 12;

pub(crate) struct SpirvShrinker;

impl Shrinker for SpirvShrinker {
    fn shrink(&self, search: &mut dyn Search) {
        search.offer_step(&settings::to_defaults, Places::all());
        search.offer_step(&inputs::drop_all, Places::all());
        search.exhaust(&drop_stages);
        exhaust_each(search, shrink::WHOLESALE, Sweep::Orphans);
        search.offer_step(&inputs::fewest_lanes, Places::all());
        if shrink::HOLLOWING.iter().any(|&step| search.offer_step(&on_modules(step, Sweep::Nothing), Places::all())) {
            exhaust_each(search, shrink::TIDYING, Sweep::Orphans);
        }
        let bold: Vec<_> =
            shrink::BOLD.iter().map(|&(step, weight)| (on_modules(step, Sweep::Orphans), weight)).collect();
        let bold: Vec<_> = bold.iter().map(|(step, weight)| (step as reduce::Step<'_>, *weight)).collect();
        if search.best().source.instruction_count() > FEW {
            search.interleave(&bold);
        }
        loop {
            // Each group only gets its turn once those before it have nothing left to gain.
            while cut_boldly(search)
                | exhaust_each(search, shrink::TIDYING, Sweep::Orphans)
                | try_each(search, shrink::CODE, Sweep::Orphans)
                || try_each(search, shrink::LONG_SHOTS, Sweep::Orphans)
                || exhaust_each(search, shrink::DECLARATIONS, Sweep::Orphans)
                || shrink_the_rest(search)
            {}
            // What the failure needed earlier, it may do without by now.
            search.forget_edits();
            if !(cut_boldly(search) | exhaust_each(search, shrink::LAST_LOOK, Sweep::Orphans)) {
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
        let instructions =
            case.source.modules().iter().filter_map(|words| Framed::new(words).ok()).flat_map(Framed::instructions);
        let hashes = instructions.map(hash_of).chain([inputs::hash(&case.inputs), hash_of(settings::unusual(case))]);
        let hash = hashes.fold(0, u64::wrapping_add);
        (!case.source.modules().is_empty()).then_some((size, hash))
    }

    fn has_additive_hashes(&self) -> bool {
        true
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

/// Sums of the quicker hashes collide, since those are nearly linear.
fn hash_of(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn cut_boldly(search: &mut dyn Search) -> bool {
    let swept = shrink::BOLD.iter().map(|&(step, _)| on_modules(step, Sweep::Orphans));
    let unswept = shrink::UNSWEPT.iter().map(|&step| on_modules(step, Sweep::Nothing));
    swept.chain(unswept).fold(false, |progress, step| search.scan(&step, 1) | progress)
}

/// For steps that fail as often as not, so that a few places are best tried one by one.
fn try_each(search: &mut dyn Search, steps: &[Step], sweep: Sweep) -> bool {
    let mut progress = false;
    for step in steps.iter().map(|&step| on_modules(step, sweep)) {
        progress |= if search.count_places(&step) <= FEW { search.scan(&step, 1) } else { search.exhaust(&step) };
    }
    progress
}

fn shrink_the_rest(search: &mut dyn Search) -> bool {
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
        let seen = spirv_standing(standing).map_or(&[][..], |standing| standing.seen(case));
        let nothing = Seen::default();
        for (position, words) in modules_mut(case).iter_mut().enumerate() {
            let is_judged = validity(standing, position) != Validity::Unjudged;
            let Some(parsed) = Parsed::from_words(words).ok().filter(|_| is_judged) else { continue };
            let seen = seen.get(position).unwrap_or(&nothing);
            // An invalid module may break what a step takes for granted.
            if let Ok(Some(simpler)) = panic::catch(|| step.apply(&parsed, places, sweep, seen)) {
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
