//! How a case in the IR shrinks. The interpreter's trace guides the steps, and guards against undefined behaviour.

mod copy;
mod polish;
mod size;
mod steps;
mod tables;
mod tidy;

pub(crate) use tidy::name_resources;

use super::interpreter::{Trace, trace};
use crate::case::Case;
use crate::language::Standing;
use crate::panic;
use crate::reduce::{self, Guard, Search, Shrinker, Size};
use rustc_hash::FxBuildHasher;
use shadewright_recompiler::ir::verify;
use shadewright_spirv::shrink::Places;
use std::hash::BuildHasher;
use steps::{Edit, Step};

/// Steps that try every value on its own wait until a case is this small.
const SMALL: usize = 80;
/// How many invocations' inputs are tried as constants.
const MAX_LANES: usize = 16;

pub(crate) struct IrShrinker;

impl Shrinker for IrShrinker {
    fn shrink(&self, search: &mut dyn Search) {
        exhaust_each(search, steps::WHOLESALE);
        search.offer_step(&in_lane(steps::fewest_lanes, 0), Places::all());
        while cut(search) | bisect_lanes(search) | freeze_a_lane(search) | refine(search) {}
    }

    fn tidy(&self, candidate: &mut Case, sweeps: bool) {
        tidy::tidy(candidate, sweeps);
    }

    fn measure(&self, case: &Case) -> Option<(Size, u64)> {
        if case.source.programs().iter().any(|program| verify(program).is_err()) {
            return None;
        }
        let text = case.to_string();
        Some((size::size(case, &text), FxBuildHasher.hash_one(&text)))
    }

    fn examine(&self, case: &Case, best: &Standing, _: Guard) -> Option<Standing> {
        // Many steps make a loop endless, and little fuel shows that soon.
        let steps = traces(best).iter().map(|trace| trace.steps).max();
        let fuel = steps.map_or(usize::MAX, |steps| 4 * steps + 1000);
        match panic::catch(|| trace(case.source.programs(), &case.profile, &case.runtime, &case.inputs, fuel)) {
            Ok(Ok(traces)) => Some(Standing::Ir(traces)),
            _ => steps.is_none().then_some(Standing::Unknown),
        }
    }

    fn polish(&self, search: &mut dyn Search, was_cut_short: bool) {
        for polish in polish::ALL {
            if search.is_spent() {
                return;
            }
            let mut candidate = search.best().clone();
            if panic::catch(|| polish(&mut candidate)).is_ok() && candidate.to_string() != search.best().to_string() {
                search.restart_from(candidate);
            }
        }
        if was_cut_short {
            for &step in steps::LAST_RESORT {
                let _ = panic::catch(|| search.offer_step(&in_lane(step, 0), Places::all()));
            }
        }
    }
}

/// By stage. Empty if the interpreter does not run the case to its end.
fn traces(standing: &Standing) -> &[Trace] {
    if let Standing::Ir(traces) = standing { traces } else { &[] }
}

/// `lane` is the invocation whose values stand for all, counted from the last.
fn in_lane(step: Step, lane: usize) -> impl Fn(&mut Case, &Standing, &mut Places) {
    move |case, standing, places| step(case, &mut Edit::new(traces(standing), lane, places))
}

fn exhaust_each(search: &mut dyn Search, steps: &[Step]) -> bool {
    steps.iter().fold(false, |progress, &step| search.exhaust(&in_lane(step, 0)) | progress)
}

fn cut(search: &mut dyn Search) -> bool {
    let steps: Vec<_> = steps::INTERLEAVED.iter().map(|&(step, weight)| (in_lane(step, 0), weight)).collect();
    let steps: Vec<_> = steps.iter().map(|(step, weight)| (step as reduce::Step<'_>, *weight)).collect();
    exhaust_each(search, steps::STRUCTURAL) | search.interleave(&steps)
}

fn refine(search: &mut dyn Search) -> bool {
    let is_small = search.best().source.instruction_count() <= SMALL;
    (is_small && search.scan(&in_lane(steps::isolate_value, 0), 1)) | exhaust_each(search, steps::FINE)
}

/// Finds the fewest invocations that fail, so that the last of them is one that does.
fn bisect_lanes(search: &mut dyn Search) -> bool {
    let mut progress = false;
    for position in 0..steps::lane_counts(&mut search.best().clone()).len() {
        let (mut passes, mut fails) = (0, *steps::lane_counts(&mut search.best().clone())[position]);
        while passes + 1 < fails && !search.is_spent() {
            let count = if passes == 0 { 1 } else { passes.midpoint(fails) };
            let mut candidate = search.best().clone();
            *steps::lane_counts(&mut candidate)[position] = count;
            if search.offer(candidate) { (progress, fails) = (true, count) } else { passes = count }
        }
    }
    progress
}

/// Gives all invocations the inputs of one, which makes the traced values those of a failing invocation.
fn freeze_a_lane(search: &mut dyn Search) -> bool {
    let lanes = traces(search.standing()).iter().map(Trace::lanes).max().unwrap_or(0).min(MAX_LANES);
    (0..lanes).any(|lane| !search.is_spent() && search.offer_step(&in_lane(steps::freeze_inputs, lane), Places::all()))
}
