//! A bound on loops for a finished case.

use crate::case::Case;
use crate::language::ir::interpreter::interpret;
use shadewright_spirv::dice::Dice;

const PERCENT: u32 = 6;
/// Small enough to cut the generators' loops short, but for the one that emulators use.
const BOUNDS: [u32; 6] = [0, 1, 1, 2, 3, 8192];

pub(crate) fn any_loop_bound(dice: &mut Dice) -> Option<u32> {
    dice.maybe(PERCENT, &BOUNDS)
}

/// A loop that ends early may leave something undefined that the program counts on. Such a case gets a bound that it
/// does not reach.
pub(super) fn bound_loops(dice: &mut Dice, case: &mut Case) {
    case.profile.max_loop_iterations = any_loop_bound(dice);
    let is_bounded = case.profile.max_loop_iterations.is_some();
    if is_bounded && interpret(case.source.programs(), &case.profile, &case.runtime, &case.inputs).is_err() {
        case.profile.max_loop_iterations = Some(u32::MAX);
    }
}
